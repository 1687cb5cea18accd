//! The fields of a T# and an S# that reach the shader as numbers, so that they split no variant.

use mersey_gcn::{Image, ImageType};
use mersey_interface::{Constant, Slot};
use mersey_ir::{Op, Relation, Type, Value};

use super::{Handle, Target, Texel};

use crate::lift::{Lifter, float};
use crate::resolve::DescriptorKind;

/// A field's descriptor, its dword, its lowest bit and its width.
#[derive(Clone, Copy)]
pub(super) struct Field(DescriptorKind, u32, u32, u32);

impl Field {
    pub const LAST_TEXELS: [Self; 3] = [
        Self(DescriptorKind::Image, 2, 0, 14),
        Self(DescriptorKind::Image, 2, 14, 14),
        Self(DescriptorKind::Image, 4, 0, 13),
    ];
    pub const LAST_LEVEL: Self = Self(DescriptorKind::Image, 3, 16, 4);
    pub const DATA_FORMAT: Self = Self(DescriptorKind::Image, 1, 20, 6);
    pub const NUMBER_FORMAT: Self = Self(DescriptorKind::Image, 1, 26, 4);
    pub const TYPE: Self = Self(DescriptorKind::Image, 3, 28, 4);
    const BASE_LAYER: Self = Self(DescriptorKind::Image, 5, 0, 13);
    const LAST_LAYER: Self = Self(DescriptorKind::Image, 5, 13, 13);
    pub const BASE_LEVEL: Self = Self(DescriptorKind::Image, 3, 12, 4);
    pub const IMAGE_MIN_LOD: Self = Self(DescriptorKind::Image, 1, 8, 12);

    const LOD_BIAS: Self = Self(DescriptorKind::Sampler, 2, 0, 14);
    pub const DEPTH_COMPARE: Self = Self(DescriptorKind::Sampler, 0, 12, 3);
    pub const MIN_LOD: Self = Self(DescriptorKind::Sampler, 1, 0, 12);
    pub const MAX_LOD: Self = Self(DescriptorKind::Sampler, 1, 12, 12);
    pub const MAGNIFIES_LINEARLY: Self = Self(DescriptorKind::Sampler, 2, 20, 1);
    pub const MINIFIES_LINEARLY: Self = Self(DescriptorKind::Sampler, 2, 22, 1);
    pub const ADDRESS_MODES: [Self; 3] = [
        Self(DescriptorKind::Sampler, 0, 0, 3),
        Self(DescriptorKind::Sampler, 0, 3, 3),
        Self(DescriptorKind::Sampler, 0, 6, 3),
    ];
    pub const MAX_ANISOTROPY: Self = Self(DescriptorKind::Sampler, 0, 9, 3);
    pub const IN_TEXELS: Self = Self(DescriptorKind::Sampler, 0, 15, 1);
    pub const FORCES_SRGB: Self = Self(DescriptorKind::Sampler, 0, 20, 1);
    pub const TRUNCATES: Self = Self(DescriptorKind::Sampler, 0, 27, 1);
    pub const STAYS_ON_FACE: Self = Self(DescriptorKind::Sampler, 0, 28, 1);
    pub const REDUCTION: Self = Self(DescriptorKind::Sampler, 0, 29, 2);
    pub const IS_ANISOTROPIC: Self = Self(DescriptorKind::Sampler, 2, 23, 1);
    pub const Z_FILTER: Self = Self(DescriptorKind::Sampler, 2, 24, 2);
    pub const MIP_FILTER: Self = Self(DescriptorKind::Sampler, 2, 26, 2);
    pub const BORDER_COLOR: Self = Self(DescriptorKind::Sampler, 3, 30, 2);
}

/// A level of detail in a descriptor has eight bits after the point.
const LOD_STEP: f64 = 1.0 / 256.0;

impl Lifter<'_, '_> {
    pub(super) fn descriptor_word(
        &mut self,
        handle: Handle,
        kind: DescriptorKind,
        dword: u32,
    ) -> Value {
        match handle.subject {
            Some(slot) => self.w.b.word(Constant::Word(Slot(slot.0 + dword))),
            None => self.look_ups().words(kind)[dword as usize],
        }
    }

    pub(super) fn descriptor_field(
        &mut self,
        handle: Handle,
        Field(kind, dword, offset, count): Field,
    ) -> Value {
        let word = self.descriptor_word(handle, kind, dword);
        self.w.b.field(word, offset, count)
    }

    /// A bound on the level of detail, as a float.
    pub(super) fn lod_bound(&mut self, handle: Handle, field: Field) -> Value {
        let steps = self.descriptor_field(handle, field);
        let steps = self.w.b.op(Op::UToF, Type::F32, [steps]);
        float::with(&mut self.w.b, Op::FMul, steps, LOD_STEP)
    }

    pub(super) fn lod_bias(&mut self, sampler: Handle) -> Value {
        let Field(kind, dword, offset, count) = Field::LOD_BIAS;
        let word = self.descriptor_word(sampler, kind, dword);
        let b = &mut self.w.b;
        let steps = b.signed_field(word, offset, count);
        let steps = b.op(Op::SToF, Type::F32, [steps]);
        float::with(b, Op::FMul, steps, LOD_STEP)
    }

    /// The width, height or depth of a level.
    pub(super) fn extent(&mut self, target: Target, axis: usize, level: Value) -> Value {
        let last = self.descriptor_field(target.handle, Field::LAST_TEXELS[axis]);
        let full = self.w.b.with(Op::Add, last, 1);
        if target.shape.is_multisampled() {
            return full;
        }
        let base = self.descriptor_field(target.handle, Field::BASE_LEVEL);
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
            false => self.field_distance(target.handle, [Field::BASE_LEVEL, Field::LAST_LEVEL]),
        }
    }

    /// The same for layers. Each face of a cube counts.
    pub(super) fn last_layer(&mut self, target: Target) -> Value {
        self.field_distance(target.handle, [Field::BASE_LAYER, Field::LAST_LAYER])
    }

    /// The sample that a number stands for: the hardware ignores the bits that it does not need.
    pub(super) fn wrap_sample(&mut self, target: Target, sample: Value) -> Value {
        let bits = self.descriptor_field(target.handle, Field::LAST_LEVEL);
        self.w.b.apply(Op::UField, [sample, Value::ZERO, bits])
    }

    /// `image_get_resinfo`: a level's size, with any layers as the next axis, and how many levels
    /// there are. A level that does not exist has size 0.
    pub(super) fn query_size(&mut self, image: &Image, target: Target) -> Texel {
        let level = self.w.vector(image.vaddr, Type::U32);
        let mut sizes = [self.w.b.uint(1); 3];
        for (axis, size) in sizes[..target.dimensions()].iter_mut().enumerate() {
            *size = self.extent(target, axis, level);
        }
        if target.shape.is_array() || target.shape == ImageType::Cube {
            let last = self.last_layer(target);
            sizes[target.dimensions()] = self.w.b.with(Op::Add, last, 1);
        }
        let (kind, last) = (
            self.descriptor_field(target.handle, Field::TYPE),
            self.last_level(target),
        );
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
