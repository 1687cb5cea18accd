//! The fields of a T# and an S# that reach the shader as numbers, so that they split no variant.

use mersey_gcn::{
    DataFormat, DescriptorKind, Field, Generation, Image, ImageDescriptor, ImageType, NumberFormat,
    UnifiedFormat,
};
use mersey_interface::{Constant, Slot};
use mersey_ir::{Op, Relation, Type, Value};

use super::{Handle, Target, Texel};
use crate::ops::Lifter;
use crate::ops::alu::float;
use crate::ops::format::pick;
use crate::ops::image::{IMAGE, SAMPLER};

/// A level of detail in a descriptor has eight bits after the point.
const LOD_STEP: f64 = 1.0 / 256.0;

impl Lifter<'_, '_> {
    /// The dword of a descriptor that has a field.
    pub(super) fn word_with(&mut self, handle: Handle, field: Field) -> Value {
        match handle.subject {
            Some(slot) => self
                .w
                .b
                .word(Constant::Word(Slot(slot.0 + u32::from(field.dword)))),
            None => self
                .look_ups()
                .words(field.descriptor.unwrap_or(DescriptorKind::Image))[usize::from(field.dword)],
        }
    }

    pub(super) fn descriptor_field(&mut self, handle: Handle, field: Field) -> Value {
        let word = self.word_with(handle, field);
        self.w.b.field(word, field.low, field.width())
    }

    /// A bound on the level of detail, as a float.
    pub(super) fn lod_bound(&mut self, handle: Handle, field: Field) -> Value {
        let steps = self.descriptor_field(handle, field);
        let steps = self.w.b.op(Op::UToF, Type::F32, [steps]);
        float::with(&mut self.w.b, Op::FMul, steps, LOD_STEP)
    }

    /// An image's least level of detail, counting from the first level that is visible.
    pub(super) fn image_floor(&mut self, image: Handle) -> Value {
        let least = self.lod_bound(image, IMAGE.min_lod_steps);
        let base = self.descriptor_field(image, IMAGE.base_level);
        let base = self.w.b.op(Op::UToF, Type::F32, [base]);
        self.w.b.apply(Op::FSub, [least, base])
    }

    pub(super) fn lod_bias(&mut self, sampler: Handle) -> Value {
        let field = SAMPLER.lod_bias_steps;
        let (word, b) = (self.word_with(sampler, field), &mut self.w.b);
        let steps = b.signed_field(word, field.low, field.width());
        let steps = b.op(Op::SToF, Type::F32, [steps]);
        float::with(b, Op::FMul, steps, LOD_STEP)
    }

    /// The width, height or depth of level 0.
    pub(super) fn full_extent(&mut self, image: Handle, axis: usize) -> Value {
        let last = match (axis, self.guest.generation()) {
            (0, Generation::Gfx10) => {
                let [low, high] = ImageDescriptor::WIDTH.map(|it| self.descriptor_field(image, it));
                let high = self
                    .w
                    .b
                    .with(Op::Shl, high, ImageDescriptor::WIDTH[0].width());
                self.w.b.apply(Op::BitOr, [low, high])
            }
            _ => self.descriptor_field(
                image,
                [IMAGE.gfx7_width, IMAGE.height, IMAGE.gfx7_depth][axis],
            ),
        };
        self.w.b.with(Op::Add, last, 1)
    }

    /// The field that tells how a texel's bits are divided, and what each of its values says.
    pub(super) fn data_formats(&self) -> (Field, Vec<DataFormat>) {
        match self.guest.generation() {
            Generation::Gfx7 => (
                IMAGE.gfx7_data_format,
                (0..64).map(DataFormat::from_bits).collect(),
            ),
            Generation::Gfx10 => (
                ImageDescriptor::FORMAT,
                UnifiedFormat::PAIRS.map(|it| it.0).into(),
            ),
        }
    }

    /// 1 if `code` is the index of one of `flags` that is set, or else 0.
    pub(super) fn flag_at(&mut self, code: Value, flags: impl Iterator<Item = bool>) -> Value {
        let (b, flags) = (&mut self.w.b, Vec::from_iter(flags));
        let dword = |flags: &[bool]| flags.iter().rfold(0, |bits, &it| bits << 1 | u32::from(it));
        let masks = Vec::from_iter(flags.chunks(32).map(|it| b.uint(dword(it))));
        let (index, place) = (b.with(Op::Shr, code, 5), b.with(Op::BitAnd, code, 31));
        let mask = pick(b, index, &masks);
        let own = b.apply(Op::Shr, [mask, place]);
        b.with(Op::BitAnd, own, 1)
    }

    /// Whether the number format of an image passes a test.
    pub(super) fn number_format_is(
        &mut self,
        image: Handle,
        test: fn(NumberFormat) -> bool,
    ) -> Value {
        let (field, formats): (_, Vec<_>) = match self.guest.generation() {
            Generation::Gfx7 => (
                IMAGE.gfx7_number_format,
                (0..16).map(NumberFormat::from_bits).collect(),
            ),
            Generation::Gfx10 => (
                ImageDescriptor::FORMAT,
                UnifiedFormat::PAIRS.map(|it| it.1).into(),
            ),
        };
        let (code, flags) = (
            self.descriptor_field(image, field),
            formats.into_iter().map(test),
        );
        let flag = self.flag_at(code, flags);
        self.w.b.is(flag, Relation::NE, 0)
    }

    /// The width, height or depth of a level.
    pub(super) fn extent(&mut self, target: Target, axis: usize, level: Value) -> Value {
        let full = self.full_extent(target.handle, axis);
        if target.shape.is_multisampled() {
            return full;
        }
        let base = self.descriptor_field(target.handle, IMAGE.base_level);
        let b = &mut self.w.b;
        let level = b.with(Op::UMin, level, 16);
        let level = b.apply(Op::Add, [base, level]);
        let size = b.apply(Op::Shr, [full, level]);
        b.with(Op::UMax, size, 1)
    }

    /// As [`Lifter::extent`], as a float.
    pub(super) fn float_extent(&mut self, target: Target, axis: usize, level: Value) -> Value {
        let size = self.extent(target, axis, level);
        self.w.b.op(Op::UToF, Type::F32, [size])
    }

    /// How far one field is above another, or 0.
    fn field_distance(&mut self, handle: Handle, ends: [Field; 2]) -> Value {
        let [first, last] = ends.map(|end| self.descriptor_field(handle, end));
        let last = self.w.b.apply(Op::UMax, [first, last]);
        self.w.b.apply(Op::Sub, [last, first])
    }

    /// The number of the last level, counting from the first that is visible.
    pub(super) fn last_level(&mut self, target: Target) -> Value {
        match target.shape.is_multisampled() {
            true => Value::ZERO,
            false => self.field_distance(target.handle, [IMAGE.base_level, IMAGE.last_level]),
        }
    }

    /// The same for layers. Each face of a cube counts.
    pub(super) fn last_layer(&mut self, target: Target) -> Value {
        self.field_distance(
            target.handle,
            ImageDescriptor::layer_fields(self.guest.generation()),
        )
    }

    /// The sample that a number stands for: the hardware ignores the bits that it does not need.
    pub(super) fn wrap_sample(&mut self, target: Target, sample: Value) -> Value {
        let bits = self.descriptor_field(target.handle, IMAGE.last_level);
        self.w.b.apply(Op::UField, [sample, Value::ZERO, bits])
    }

    /// `image_get_resinfo`: a level's size, with any layers as the next axis, and how many levels
    /// there are. A level that does not exist has size 0.
    pub(super) fn query_size(&mut self, image: &Image, target: Target) -> Texel {
        let level = self.queried_level(image);
        let mut sizes = [self.w.b.uint(1); 3];
        for (axis, size) in sizes[..target.dimensions()].iter_mut().enumerate() {
            *size = self.extent(target, axis, level);
        }
        if target.shape.is_array() || target.shape == ImageType::Cube {
            let last = self.last_layer(target);
            sizes[target.dimensions()] = self.w.b.with(Op::Add, last, 1);
        }
        let kind = self.descriptor_field(target.handle, IMAGE.image_type);
        let last = self.last_level(target);
        let b = &mut self.w.b;
        let (is_image, levels) = (b.is(kind, Relation::NE, 0), b.with(Op::Add, last, 1));
        let levels = b.select(is_image, levels, Value::ZERO);
        let exists = match level {
            Value::ZERO => is_image,
            _ => b.test(Op::UCmp(Relation::LT), level, levels),
        };
        let [x, y, z] = sizes.map(|size| b.select(exists, size, Value::ZERO));
        [x, y, z, levels]
    }
}
