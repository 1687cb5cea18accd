//! Image instructions.
//!
//! The address registers come in this order: offset, bias, reference, derivatives, coordinates,
//! then the level or its clamp. How many there are of each depends on the type in the T#.

use mersey_gcn::{
    self as gcn, Family, Image, ImageKind, ImageModifiers as Has, ImageOperation, ImageType,
    Select, Stage, Vgpr,
};
use mersey_interface::{Cause, Constant, Features, ImageView, NumberClass, Resource, Slot};
use mersey_ir::{Builder, Lod, Op, Relation, Sampling, Space, Type, Value};
use smallvec::SmallVec;

use super::memory::Place;
use super::{Lifter, float, format};

type Values = SmallVec<[Value; 4]>;

/// An image, as one instruction sees it.
#[derive(Clone, Copy)]
struct Target {
    slot: Slot,
    /// An array is one layer unless the instruction says otherwise.
    shape: ImageType,
    class: NumberClass,
}

impl Target {
    fn texel_type(self) -> Type {
        if self.class == NumberClass::Float {
            Type::F32x4
        } else {
            Type::U32x4
        }
    }

    /// The view through which texels are read and written by their coordinates.
    fn texel_view(self) -> ImageView {
        match self.shape {
            ImageType::D1 => ImageView::D1,
            ImageType::D3 => ImageView::D3,
            ImageType::D1Array => ImageView::D1Array,
            ImageType::D2Array | ImageType::Cube => ImageView::D2Array,
            _ => ImageView::D2,
        }
    }
}

/// Reads an instruction's address registers in order.
struct Addresses {
    next: Vgpr,
    lanes: Value,
}

/// The direction that the guest projected to `s` and `t`, from 1 to 2, on a face of a cube.
fn cube_direction(b: &mut Builder, [s, t]: [Value; 2], face: Value) -> [Value; 3] {
    let [s, t] = [s, t].map(|coordinate| float::with(b, Op::FSub, coordinate, 1.5));
    let (minus_s, minus_t) = (b.apply(Op::FNeg, [s]), b.apply(Op::FNeg, [t]));
    let (half, minus_half) = (b.float(0.5), b.float(-0.5));
    let faces = [
        [half, minus_t, minus_s],
        [minus_half, minus_t, s],
        [s, half, t],
        [s, minus_half, minus_t],
        [s, minus_t, half],
    ];
    faces.into_iter().zip(0..).fold(
        [minus_s, minus_t, minus_half],
        |other, (direction, number)| {
            let is_this = b.is(face, Relation::EQ, number);
            [0, 1, 2].map(|axis| b.select(is_this, direction[axis], other[axis]))
        },
    )
}

impl Lifter<'_, '_> {
    pub(super) fn image(&mut self, image: &Image, operation: ImageOperation) {
        let site = self.site();
        let (Some(slot), true) = (
            site.descriptor,
            site.words.is_some() == operation.uses_sampler(),
        ) else {
            return self.fail(
                Cause::UnknownDescriptor,
                "its T# or S# is chosen at run time",
            );
        };
        let if_null = if image.da {
            ImageType::D2Array
        } else {
            ImageType::D2
        };
        let shape = match self.state.image_type(slot, if_null) {
            ImageType::D1Array if !image.da => ImageType::D1,
            ImageType::D2Array if !image.da => ImageType::D2,
            shape => shape,
        };
        if operation.kind == ImageKind::ResourceInfo {
            return self.query_size(image, slot, shape);
        }
        if shape.is_multisampled()
            || image.tfe
            || image.lwe
            || operation.modifiers.contains(Has::PACKED)
        {
            return self.unsupported("multisampling, residency and packed texels");
        }
        let count = operation.address_dwords(shape.coordinates(), shape.dimensions());
        if image.vaddr.index() + usize::from(count) > 256 {
            return self.fail(Cause::BadCode, "its address runs past the last VGPR");
        }
        if !self.state.image_converts_on_host(slot) {
            return self.unsupported("images with scaled or biased numbers");
        }
        let target = Target {
            slot,
            shape,
            class: self.state.image_class(slot),
        };
        match site.words {
            Some(sampler) => self.sample(image, operation, target, sampler),
            None => self.access_texel(image, operation, target),
        }
    }

    fn addresses(&mut self, from: &mut Addresses, count: u8, ty: Type) -> Values {
        let first = from.next;
        from.next = first.plus(count);
        (0..count)
            .map(|at| self.w.vector_in(first.plus(at), ty, from.lanes))
            .collect()
    }

    /// Writes the components of `texel` that the instruction's mask selects.
    fn set_texel(&mut self, image: &Image, texel: [Value; 4]) {
        let chosen = (0..4).filter(|at| image.dmask.max(1) >> at & 1 != 0);
        let values: Values = chosen.map(|at| texel[at]).collect();
        self.set_vectors(image.vdata, &values);
    }

    fn texel_of(&mut self, vector: Value) -> [Value; 4] {
        [0, 1, 2, 3].map(|at| self.w.b.extract(vector, at))
    }

    /// A field of a T#.
    fn image_field(&mut self, slot: Slot, dword: u32, offset: u32, count: u32) -> Value {
        let word = self.constant(Constant::Word(Slot(slot.0 + dword)));
        self.w.b.field(word, offset, count)
    }

    /// The width, height or depth of a level of an image.
    fn extent(&mut self, slot: Slot, axis: usize, level: Value) -> Value {
        let (dword, offset, count) = [(2, 0, 14), (2, 14, 14), (4, 0, 13)][axis];
        let (last, base) = (
            self.image_field(slot, dword, offset, count),
            self.image_field(slot, 3, 12, 4),
        );
        let b = &mut self.w.b;
        let (full, level) = (b.with(Op::Add, last, 1), b.with(Op::UMin, level, 16));
        let level = b.apply(Op::Add, [base, level]);
        let size = b.apply(Op::Shr, [full, level]);
        b.with(Op::UMax, size, 1)
    }

    fn query_size(&mut self, image: &Image, slot: Slot, shape: ImageType) {
        let level = self.w.vector(image.vaddr, Type::U32);
        let mut span = |dword, first, last, count| {
            let ends = [last, first].map(|offset| self.image_field(slot, dword, offset, count));
            let difference = self.w.b.apply(Op::Sub, ends);
            self.w.b.with(Op::Add, difference, 1)
        };
        let (layers, levels) = (span(5, 0, 13, 13), span(3, 12, 16, 4));
        let one = self.w.b.uint(1);
        let mut sizes = [
            one,
            one,
            one,
            if shape.is_multisampled() { one } else { levels },
        ];
        let dimensions = usize::from(shape.dimensions());
        for (axis, size) in sizes[..dimensions].iter_mut().enumerate() {
            *size = self.extent(slot, axis, level);
        }
        if shape.is_array() || shape == ImageType::Cube {
            sizes[dimensions] = layers;
        }
        let kind = self.image_field(slot, 3, 28, 4);
        let exists = self.w.b.is(kind, Relation::NE, 0);
        let sizes = sizes.map(|size| self.w.b.select(exists, size, Value::ZERO));
        self.set_texel(image, sizes);
    }

    /// Whether any instruction changes the image of a T#.
    fn is_written(&self, slot: Slot) -> bool {
        self.program.sites.iter().any(|site| {
            let writes = |kind| matches!(kind, ImageKind::Store | ImageKind::Atomic(_));
            site.descriptor == Some(slot)
                && matches!(site.instruction.opcode.family(), Family::Image(image) if writes(image.kind))
        })
    }

    fn access_texel(&mut self, image: &Image, operation: ImageOperation, target: Target) {
        if !self.host.has(Features::ROBUST_IMAGE_ACCESS) {
            self.approximate(
                Cause::MissingFeature,
                "the host does not check texel coordinates",
            );
        }
        let exec = self.w.exec();
        let mut from = Addresses {
            next: image.vaddr,
            lanes: exec,
        };
        let coordinates = self.addresses(&mut from, target.shape.coordinates(), Type::U32);
        let coordinates = self.w.b.vector(&coordinates);
        let has_level = operation.modifiers.contains(Has::MIP);
        let level = if has_level {
            self.addresses(&mut from, 1, Type::U32)[0]
        } else {
            Value::ZERO
        };
        let Target { slot, class, .. } = target;
        let (view, ty) = (target.texel_view(), target.texel_type());

        if operation.kind == ImageKind::Load && !self.is_written(slot) {
            let resource = self
                .module
                .declare(Resource::sampled_image(slot, view, class, false));
            let texel = self
                .w
                .b
                .op(Op::ImageLoad(resource), ty, [coordinates, level]);
            let texel = self.texel_of(texel);
            return self.set_texel(image, texel);
        }
        if level != Value::ZERO {
            return self.unsupported("a level other than the first of an image that is written");
        }
        if let ImageKind::Atomic(op) = operation.kind {
            return self.texel_atomic(image, op, target, coordinates);
        }
        // A storage view cannot select components, so the shader does.
        let selection = self.state.image_selection(slot);
        let resource = self
            .module
            .declare(Resource::storage_image(slot, view, class));
        let scalar = ty.components().0;
        if operation.kind == ImageKind::Load {
            let stored = self.w.b.op(Op::ImageLoad(resource), ty, [coordinates]);
            let b = &mut self.w.b;
            let texel = selection.map(|select: Select| match select.component() {
                Some(component) => b.extract(stored, component as u8),
                None => format::fixed(b, select, scalar),
            });
            return self.set_texel(image, texel);
        }
        let mut stored = [self.w.b.zero(scalar); 4];
        let given = (0..4).filter(|at| image.dmask.max(1) >> at & 1 != 0);
        for (at, register) in given.zip(0..) {
            if let Some(component) = selection[at]
                .component()
                .filter(|_| !selection[..at].contains(&selection[at]))
            {
                stored[component] = self.w.vector(image.vdata.plus(register), scalar);
            }
        }
        let stored = self.w.b.vector(&stored);
        self.w.b.op(
            Op::ImageStore(resource),
            Type::Void,
            [exec, coordinates, stored],
        );
    }

    fn texel_atomic(&mut self, image: &Image, op: gcn::AtomicOp, target: Target, address: Value) {
        if image.dmask.count_ones() != op.operands().into() {
            return self.unsupported("atomics on texels of 64 bits");
        }
        let view = Resource::storage_image(target.slot, target.texel_view(), NumberClass::Uint);
        let space = Space::Image(self.module.declare(view));
        let operands = [0, 1].map(|at| match at < op.operands() {
            true => self.w.vector(image.vdata.plus(at), Type::U32),
            false => Value::NONE,
        });
        let old = self.atomic(
            Place {
                space,
                address,
                in_range: Value::TRUE,
                byte: Value::ZERO,
            },
            op,
            operands,
        );
        if image.glc {
            self.set_vectors(image.vdata, &old);
        }
    }

    fn sample(&mut self, image: &Image, operation: ImageOperation, target: Target, sampler: Slot) {
        let has = |modifier| operation.modifiers.contains(modifier);
        let is_implicit = operation.has_implicit_derivatives() && self.program.stage == Stage::Ps;
        let exec = self.w.exec();
        let lanes = if is_implicit {
            self.w.b.apply(Op::QuadAny, [exec])
        } else {
            exec
        };
        let mut from = Addresses {
            next: image.vaddr,
            lanes,
        };
        let mut read =
            |wanted: bool, count: u8, ty| self.addresses(&mut from, count * u8::from(wanted), ty);
        let dimensions = target.shape.dimensions();
        let offset = read(has(Has::OFFSET), 1, Type::U32).pop();
        let bias = read(has(Has::BIAS), 1, Type::F32).pop();
        let reference = read(has(Has::COMPARE), 1, Type::F32)
            .pop()
            .unwrap_or_default();
        let mut gradients = [(); 2].map(|()| read(has(Has::DERIVATIVES), dimensions, Type::F32));
        let mut coordinates = read(true, target.shape.coordinates(), Type::F32);
        let level = read(has(Has::LOD), 1, Type::F32).pop();

        let mode = self.state.sampler_mode(sampler);
        if has(Has::CLAMP) || mode.forces_srgb {
            let message = "a clamp on the level of detail, or a sampler's forced sRGB, is ignored";
            self.approximate(Cause::UnsupportedInstruction, message);
        }
        let is_gather = operation.kind == ImageKind::Gather;
        if (is_gather || offset.is_some()) && !has(Has::LOD_ZERO) {
            let message = "gathers and offsets are only right for the first level";
            self.approximate(Cause::UnsupportedInstruction, message);
        }
        let in_texels = mode.in_texels || image.unorm;
        if in_texels || offset.is_some() {
            for axis in 0..usize::from(dimensions) {
                let size = self.extent(target.slot, axis, Value::ZERO);
                let b = &mut self.w.b;
                let size = b.op(Op::UToF, Type::F32, [size]);
                let lengths = gradients
                    .iter_mut()
                    .filter_map(|gradient| gradient.get_mut(axis));
                for length in lengths
                    .chain([&mut coordinates[axis]])
                    .filter(|_| in_texels)
                {
                    *length = b.apply(Op::FDiv, [*length, size]);
                }
                if let Some(offset) = offset {
                    let texels = b.signed_field(offset, 8 * axis as u32, 6);
                    let texels = b.op(Op::SToF, Type::F32, [texels]);
                    let shift = b.apply(Op::FDiv, [texels, size]);
                    coordinates[axis] = b.apply(Op::FAdd, [coordinates[axis], shift]);
                }
            }
        }

        let view = self.sampling_view(target, &mut coordinates);
        let is_flat = matches!(view, ImageView::D2 | ImageView::D2Array);
        let is_cube = target.shape == ImageType::Cube;
        if (is_cube && has(Has::DERIVATIVES)) || (is_gather && !is_flat && !is_cube) {
            return self
                .unsupported("derivatives for a cube, and gathers in one or three dimensions");
        }
        let compare = has(Has::COMPARE);
        if compare && (view == ImageView::D3 || target.class != NumberClass::Float) {
            return self.unsupported("depth comparison in a volume or with integers");
        }
        let sampling = Sampling {
            image: self.module.declare(Resource::sampled_image(
                target.slot,
                view,
                target.class,
                compare,
            )),
            sampler: self.module.declare(Resource::sampler(sampler, compare)),
        };
        let b = &mut self.w.b;
        if operation.kind == ImageKind::Lod {
            let layerless = usize::from(dimensions) + usize::from(is_cube);
            let (coordinates, zero) = (b.vector(&coordinates[..layerless]), b.float(0.0));
            let levels = match is_implicit {
                true => b.op(Op::QueryLod(sampling), Type::F32x2, [coordinates]),
                false => b.zero(Type::F32x2),
            };
            let texel = [b.extract(levels, 0), b.extract(levels, 1), zero, zero];
            return self.set_texel(image, texel);
        }
        let coordinates = b.vector(&coordinates);
        if is_gather {
            let op = Op::Gather(sampling, image.dmask.max(1).trailing_zeros() as u8);
            let texels = b.op(op, target.texel_type(), [coordinates, reference]);
            let texels = self.texel_of(texels);
            return self.set_vectors(image.vdata, &texels);
        }
        let (lod, first, second) = match level.or(bias) {
            _ if has(Has::DERIVATIVES) => (
                Lod::Gradient,
                b.vector(&gradients[0]),
                b.vector(&gradients[1]),
            ),
            _ if is_implicit => (Lod::Implicit, bias.unwrap_or_default(), Value::NONE),
            level => (
                Lod::Explicit,
                level.unwrap_or_else(|| b.float(0.0)),
                Value::NONE,
            ),
        };
        let ty = if compare {
            Type::F32
        } else {
            target.texel_type()
        };
        let texel = b.op(
            Op::Sample(sampling, lod),
            ty,
            [coordinates, reference, first, second],
        );
        let texel = self.texel_of(texel);
        self.set_texel(image, texel);
    }

    /// The view to sample through. Turns the guest's `coordinates` into that view's.
    fn sampling_view(&mut self, target: Target, coordinates: &mut Values) -> ImageView {
        let b = &mut self.w.b;
        match (target.shape, &mut coordinates[..]) {
            // The third coordinate is the face plus eight times the layer.
            (ImageType::Cube, &mut [s, t, third]) => {
                let third = float::clamp(b, third, 0.0, 65535.0);
                let third = b.op(Op::FToU, Type::U32, [third]);
                let (face, layer) = (b.with(Op::BitAnd, third, 7), b.with(Op::Shr, third, 3));
                *coordinates = cube_direction(b, [s, t], face).into_iter().collect();
                if !self.state.image_has_cubes(target.slot) {
                    return ImageView::Cube;
                }
                coordinates.push(b.op(Op::UToF, Type::F32, [layer]));
                ImageView::CubeArray
            }
            // The guest truncates a layer, where Vulkan rounds it.
            (shape, [.., layer]) if shape.is_array() => {
                *layer = b.apply(Op::Trunc, [*layer]);
                target.texel_view()
            }
            _ => target.texel_view(),
        }
    }
}
