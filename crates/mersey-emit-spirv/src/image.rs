//! Images and samplers.

use mersey_interface::{Access, Features, ImageView, NumberClass, Resource, ViewFormat};
use mersey_ir::{Inst, Lod, Op, ResourceId, Sampling, TexelOffset, Type, Value};
use mersey_spv::Id;
use mersey_spv::raw::Operand;
use mersey_spv::spirv::{
    Capability, Decoration, Dim, ImageFormat, ImageOperands, Op as Spv, StorageClass,
};
use smallvec::SmallVec;

use crate::Writer;

/// Which of a resource's ids is its variable, and which its type.
const VARIABLE: usize = 0;
const TYPE: usize = 1;

/// The operands of an image instruction. The optional ones follow a mask, in the order of its bits.
struct Operands {
    words: SmallVec<[u32; 10]>,
    mask_at: Option<usize>,
}

impl Operands {
    fn new(required: &[Id]) -> Self {
        Self {
            words: required.iter().map(|id| id.word()).collect(),
            mask_at: None,
        }
    }

    fn add(&mut self, kind: ImageOperands, ids: &[Id]) {
        let at = *self.mask_at.get_or_insert_with(|| {
            self.words.push(0);
            self.words.len() - 1
        });
        self.words[at] |= kind.bits();
        self.words.extend(ids.iter().map(|id| id.word()));
    }
}

/// A view's dimensionality, and whether it is an array.
fn shape(view: ImageView) -> (Dim, bool) {
    match view {
        ImageView::D1 => (Dim::Dim1D, false),
        ImageView::D1Array => (Dim::Dim1D, true),
        ImageView::D2Array | ImageView::D2MultisampledArray => (Dim::Dim2D, true),
        ImageView::D3 => (Dim::Dim3D, false),
        ImageView::Cube => (Dim::Cube, false),
        ImageView::CubeArray => (Dim::Cube, true),
        _ => (Dim::Dim2D, false),
    }
}

/// The coordinates of a texel in a view that is no cube, with any layer and without the sample.
fn axes(view: ImageView) -> usize {
    match shape(view) {
        (Dim::Dim1D, is_array) => 1 + usize::from(is_array),
        (Dim::Dim2D, is_array) => 2 + usize::from(is_array),
        _ => 3,
    }
}

fn is_multisampled(view: ImageView) -> bool {
    matches!(
        view,
        ImageView::D2Multisampled | ImageView::D2MultisampledArray
    )
}

impl Writer<'_> {
    fn view(&self, id: ResourceId) -> ImageView {
        match self.resource(id).element() {
            Resource::SampledImage { view, .. } | Resource::StorageImage { view, .. } => view,
            other => unreachable!("{other:?} is no image"),
        }
    }

    fn class(&self, id: ResourceId) -> NumberClass {
        match self.resource(id).element() {
            Resource::SampledImage { class, .. } | Resource::StorageImage { class, .. } => class,
            _ => NumberClass::Float,
        }
    }

    fn image_ty(&mut self, id: ResourceId) -> Id {
        let (view, is_depth, storage) = match self.resource(id).element() {
            Resource::SampledImage { view, compare, .. } => (view, compare, None),
            Resource::StorageImage { view, format, .. } => {
                (view, false, Some(self.storage_format(id, format)))
            }
            _ => return self.spv.ty(Spv::TypeSampler, Id::NONE),
        };
        let (dim, is_array) = shape(view);
        if dim == Dim::Dim1D {
            self.spv
                .capability(storage.map_or(Capability::Sampled1D, |_| Capability::Image1D));
        } else if view == ImageView::CubeArray {
            self.require(Features::CUBE_ARRAY);
            self.spv.capability(Capability::SampledCubeArray);
        } else if is_multisampled(view) && storage.is_some() {
            self.require(Features::STORAGE_MULTISAMPLE);
            self.spv.capability(Capability::StorageImageMultisample);
            if is_array {
                self.spv.capability(Capability::ImageMSArray);
            }
        }
        let operands = [
            self.class_ty(self.class(id)).word(),
            dim as u32,
            is_depth.into(),
            is_array.into(),
            is_multisampled(view).into(),
            1 + u32::from(storage.is_some()),
            storage.unwrap_or(ImageFormat::Unknown) as u32,
        ];
        self.spv.ty(Spv::TypeImage, &operands)
    }

    fn storage_format(&mut self, id: ResourceId, format: ViewFormat) -> ImageFormat {
        let extended = match format {
            ViewFormat::R32Uint => return ImageFormat::R32ui,
            ViewFormat::Rgba32Uint => return ImageFormat::Rgba32ui,
            ViewFormat::R8Uint => ImageFormat::R8ui,
            ViewFormat::R16Uint => ImageFormat::R16ui,
            ViewFormat::Rg32Uint => ImageFormat::Rg32ui,
            _ => {
                let access = self.e.layout.uses[usize::from(id.0)].access;
                if access.contains(Access::READ) {
                    self.require(Features::STORAGE_READ_WITHOUT_FORMAT);
                    self.spv
                        .capability(Capability::StorageImageReadWithoutFormat);
                }
                if access.contains(Access::WRITE) {
                    self.require(Features::STORAGE_WRITE_WITHOUT_FORMAT);
                    self.spv
                        .capability(Capability::StorageImageWriteWithoutFormat);
                }
                return ImageFormat::Unknown;
            }
        };
        // Every device takes this capability. Whether it has the format is the view's concern.
        self.spv.capability(Capability::StorageImageExtendedFormats);
        extended
    }

    /// The variable of an image or a sampler, and its type.
    fn opaque_variable(&mut self, id: ResourceId) -> (Id, Id) {
        let index = usize::from(id.0);
        if self.e.layout.uses[index].variables[VARIABLE] == Id::default() {
            let ty = self.image_ty(id);
            let held = match self.resource(id) {
                Resource::HeapArray {
                    length: Some(length),
                    ..
                } => self.array_ty(ty, length),
                Resource::HeapArray { .. } => self.descriptor_array(id, ty),
                _ => ty,
            };
            let variable = self.bind(id, StorageClass::UniformConstant, held);
            if let Resource::StorageImage { .. } = self.resource(id).element() {
                // Two descriptors may name one image, so what is stored through one may be read
                // through another.
                let layout = &self.e.layout;
                let is_read = layout.uses[index].access != Access::WRITE;
                let decorations = [
                    (!is_read, Decoration::NonReadable),
                    (is_read || layout.shares_writes, Decoration::Coherent),
                    (layout.writes_images, Decoration::Aliased),
                ];
                for (_, decoration) in decorations.into_iter().filter(|it| it.0) {
                    self.spv.decorate(variable, decoration, &[]);
                }
            }
            let ids = &mut self.e.layout.uses[index].variables;
            (ids[VARIABLE], ids[TYPE]) = (variable, ty);
        }
        let ids = self.e.layout.uses[index].variables;
        (ids[VARIABLE], ids[TYPE])
    }

    fn descriptor_array(&mut self, id: ResourceId, element: Id) -> Id {
        self.spv.extension("SPV_EXT_descriptor_indexing");
        self.use_feature(
            Features::DESCRIPTOR_ARRAYS,
            Capability::RuntimeDescriptorArray,
        );
        self.spv.capability(Capability::ShaderNonUniform);
        self.spv.capability(match self.resource(id).element() {
            Resource::StorageImage { .. } => Capability::StorageImageArrayNonUniformIndexing,
            _ => Capability::SampledImageArrayNonUniformIndexing,
        });
        self.spv.ty(Spv::TypeRuntimeArray, &[element])
    }

    /// The elements of arrays of images and of samplers that go with some coordinates.
    #[inline]
    fn elements(&self, coordinates: Value) -> [Value; 2] {
        match self.function[coordinates] {
            Inst {
                op: Op::InArrays,
                args: [_, image, sampler, _],
                ..
            } => [image, sampler],
            _ => [Value::NONE; 2],
        }
    }

    /// An index may be the same in a wave, but Vulkan wants it so in a whole draw. Without descriptor
    /// arrays it is a constant.
    #[inline]
    fn varying_if(&mut self, is_indexed: bool, id: Id) -> Id {
        if is_indexed && self.host.has(Features::DESCRIPTOR_ARRAYS) {
            self.spv.decorate(id, Decoration::NonUniform, &[]);
        }
        id
    }

    /// A pointer to an image or a sampler, and the type of that.
    #[inline]
    fn opaque_pointer(&mut self, id: ResourceId, element: Value) -> (Id, Id) {
        let (variable, ty) = self.opaque_variable(id);
        if element == Value::NONE {
            return (variable, ty);
        }
        let path = &[variable, self.id(element)];
        let pointer = self.chain(StorageClass::UniformConstant, ty, path);
        (self.varying_if(true, pointer), ty)
    }

    fn load_opaque(&mut self, id: ResourceId, element: Value) -> Id {
        let (pointer, ty) = self.opaque_pointer(id, element);
        let loaded = self.spv.value(Spv::Load, ty, &[pointer]);
        self.varying_if(element != Value::NONE, loaded)
    }

    fn sampled_image(&mut self, sampling: Sampling, coordinates: Value) -> Id {
        let Sampling { image, sampler, .. } = sampling;
        let elements = self.elements(coordinates);
        if elements == [Value::NONE; 2] {
            self.note_pair(image, sampler);
        }
        let parts = [
            self.load_opaque(image, elements[0]),
            self.load_opaque(sampler, elements[1]),
        ];
        let (_, image_ty) = self.opaque_variable(image);
        let ty = self.spv.ty(Spv::TypeSampledImage, &[image_ty]);
        let sampled = self.spv.value(Spv::SampledImage, ty, &parts);
        self.varying_if(elements != [Value::NONE; 2], sampled)
    }

    fn require_robustness(&mut self) {
        if self.host.has(Features::ROBUST_IMAGE_ACCESS) {
            self.require(Features::ROBUST_IMAGE_ACCESS);
        }
    }

    /// The first `count` components of a vector, and the one after them.
    fn split_last(&mut self, vector: Id, scalar: Type, count: u32) -> (Id, Id) {
        let last = self.extract(scalar, vector, count);
        if count == 1 {
            return (self.extract(scalar, vector, 0), last);
        }
        let ty = self.ty(scalar.times(count as usize));
        let operands = [vector.word(), vector.word(), 0, 1, 2];
        let front = self
            .spv
            .value(Spv::VectorShuffle, ty, &operands[..2 + count as usize]);
        (front, last)
    }

    /// A texel's coordinates, and its sample if the image has samples.
    fn split_sample(&mut self, id: ResourceId, coordinates: Id) -> (Id, Option<Id>) {
        self.require_robustness();
        let view = self.view(id);
        if !is_multisampled(view) {
            return (coordinates, None);
        }
        let (coordinates, sample) = self.split_last(coordinates, Type::U32, axes(view) as u32);
        // GLSL wants it signed, and SPIRV-Cross does not convert that of a store.
        let signed = self.class_ty(NumberClass::Sint);
        (
            coordinates,
            Some(self.spv.value(Spv::Bitcast, signed, &[sample])),
        )
    }

    pub(crate) fn texel_pointer(&mut self, id: ResourceId, at: Value) -> Id {
        let (coordinates, sample) = self.split_sample(id, self.id(at));
        let sample = sample.unwrap_or_else(|| self.uint(0));
        let (variable, _) = self.opaque_pointer(id, self.elements(at)[0]);
        let uint = self.ty(Type::U32);
        let ty = self.pointer_ty(StorageClass::Image, uint);
        let pointer = self
            .spv
            .value(Spv::ImageTexelPointer, ty, &[variable, coordinates, sample]);
        self.varying_if(self.elements(at)[0] != Value::NONE, pointer)
    }

    pub(crate) fn store_texel(&mut self, inst: &Inst) {
        let Op::ImageStore(id) = inst.op else {
            unreachable!("{:?} stores no texel", inst.op);
        };
        let (coordinates, sample) = self.split_sample(id, self.id(inst.args[1]));
        let texel = self.texel_for_format(self.class(id), self.id(inst.args[2]));
        let write = |writer: &mut Self, coordinates| {
            let image = writer.load_opaque(id, writer.elements(inst.args[1])[0]);
            let mut operands = Operands::new(&[image, coordinates, texel]);
            if let Some(sample) = sample {
                operands.add(ImageOperands::SAMPLE, &[sample]);
            }
            writer.spv.statement(Spv::ImageWrite, &operands.words);
        };
        match self.argument(inst, 3) {
            Some(size) => self.for_block(self.view(id), [coordinates, size], write),
            None => write(self, coordinates),
        }
    }

    /// Loops over the coordinates of a block of texels, which is not empty, row by row.
    #[cold]
    fn for_block(
        &mut self,
        view: ImageView,
        [first, size]: [Id; 2],
        body: impl FnOnce(&mut Self, Id),
    ) {
        let [width, height] = [0, 1].map(|axis| self.extract(Type::U32, size, axis));
        let (uint, zero, before) = (self.ty(Type::U32), self.uint(0), self.label);
        let [header, latch, merge] = [(); 3].map(|()| self.spv.id());
        self.jump(header);
        self.start(header);
        let [x, y] = [(); 2].map(|()| self.spv.phi(uint, 2));

        let ty = Type::U32.times(axes(view));
        let step = match shape(view) {
            (Dim::Dim1D, false) => x.id,
            (Dim::Dim1D, true) => self.value(Spv::CompositeConstruct, ty, &[x.id, zero]),
            _ => self.value(
                Spv::CompositeConstruct,
                ty,
                &[x.id, y.id, zero][..axes(view)],
            ),
        };
        let coordinates = self.value(Spv::IAdd, ty, &[first, step]);
        body(self, coordinates);

        let [right, below] = [x, y].map(|it| self.with(Spv::IAdd, it.id, 1));
        let wraps = self.value(Spv::UGreaterThanEqual, Type::Bool, &[right, width]);
        let next = [[zero, right], [below, y.id]]
            .map(|[a, b]| self.value(Spv::Select, Type::U32, &[wraps, a, b]));
        let is_done = self.value(Spv::UGreaterThanEqual, Type::Bool, &[next[1], height]);
        self.spv
            .statement(Spv::LoopMerge, &[merge.word(), latch.word(), 0]);
        self.spv
            .statement(Spv::BranchConditional, &[is_done, merge, latch]);
        self.start(latch);
        self.jump(header);
        self.start(merge);
        for (phi, next) in [x, y].into_iter().zip(next) {
            self.spv.set_incoming(phi, 0, zero, before);
            self.spv.set_incoming(phi, 1, next, latch);
        }
    }

    #[cold]
    fn image_size(&mut self, inst: &Inst, id: ResourceId) -> Id {
        self.spv.capability(Capability::ImageQuery);
        let (view, image) = (
            self.view(id),
            self.load_opaque(id, self.elements(inst.args[0])[0]),
        );
        let ty = Type::U32.times(axes(view));
        let size = match self.resource(id).element() {
            Resource::SampledImage { .. } if !is_multisampled(view) => {
                self.value(Spv::ImageQuerySizeLod, ty, &[image, self.id(inst.args[0])])
            }
            _ => self.value(Spv::ImageQuerySize, ty, &[image]),
        };
        let sides = match shape(view) {
            (Dim::Dim1D, false) => [size, self.uint(1)],
            (Dim::Dim1D, true) => [self.extract(Type::U32, size, 0), self.uint(1)],
            _ => [0, 1].map(|axis| self.extract(Type::U32, size, axis)),
        };
        self.value(Spv::CompositeConstruct, Type::U32x2, &sides)
    }

    pub(crate) fn image_operation(&mut self, value: Value) -> Id {
        let inst = &self.function[value];
        match self.function[inst.args[0]] {
            Inst {
                op: Op::InArrays,
                args: [.., mask],
                ..
            } if mask != Value::NONE => {
                self.flush_stores();
                self.when(self.condition(mask), inst.ty, |writer| {
                    writer.access_image(value)
                })
            }
            _ => self.access_image(value),
        }
    }

    fn access_image(&mut self, value: Value) -> Id {
        let inst = &self.function[value];
        let (id, (op, operands)) = match inst.op {
            Op::Sample(sampling, lod) => (sampling.image, self.sample(inst, sampling, lod)),
            Op::Gather(sampling, component) => {
                (sampling.image, self.gather(inst, sampling, component))
            }
            Op::QueryLod(sampling) => {
                self.spv.capability(Capability::ImageQuery);
                let operands = Operands::new(&[
                    self.sampled_image(sampling, inst.args[0]),
                    self.id(inst.args[0]),
                ]);
                (sampling.image, (Spv::ImageQueryLod, operands))
            }
            Op::ImageLoad(id) => (id, self.load_texel(inst, id)),
            Op::ImageSize(id) => return self.image_size(inst, id),
            _ => {
                self.queue_store(value);
                return Id::default();
            }
        };
        if inst.ty != Type::U32x4 {
            let ty = self.ty(inst.ty);
            return self.spv.value(op, ty, &operands.words);
        }
        let ty = self.texel_ty(self.class(id));
        let texel = self.spv.value(op, ty, &operands.words);
        self.texel_for_ir(self.class(id), texel)
    }

    /// An argument that may be absent.
    fn argument(&self, inst: &Inst, at: usize) -> Option<Id> {
        (inst.args[at] != Value::NONE).then(|| self.id(inst.args[at]))
    }

    fn load_texel(&mut self, inst: &Inst, id: ResourceId) -> (Spv, Operands) {
        self.flush_stores();
        let (coordinates, sample) = self.split_sample(id, self.id(inst.args[0]));
        let mut operands = Operands::new(&[
            self.load_opaque(id, self.elements(inst.args[0])[0]),
            coordinates,
        ]);
        if let Some(level) = self.argument(inst, 1) {
            operands.add(ImageOperands::LOD, &[level]);
        }
        if let Some(sample) = sample {
            operands.add(ImageOperands::SAMPLE, &[sample]);
        }
        match self.resource(id).element() {
            Resource::StorageImage { .. } => (Spv::ImageRead, operands),
            _ => (Spv::ImageFetch, operands),
        }
    }

    fn gather(&mut self, inst: &Inst, sampling: Sampling, component: u8) -> (Spv, Operands) {
        let (op, last) = match self.argument(inst, 1) {
            Some(reference) => (Spv::ImageDrefGather, reference),
            None => (Spv::ImageGather, self.uint(component.into())),
        };
        let image = self.sampled_image(sampling, inst.args[0]);
        let mut operands = Operands::new(&[image, self.id(inst.args[0]), last]);
        if sampling.offset != TexelOffset::NONE {
            // Without it, a device's range of offsets for gathers may be empty.
            self.require(Features::GATHER_EXTENDED);
            operands.add(ImageOperands::CONST_OFFSET, &[self.offset(sampling)]);
        }
        (op, operands)
    }

    fn sample(&mut self, inst: &Inst, sampling: Sampling, lod: Lod) -> (Spv, Operands) {
        let mut operands = Operands::new(&[
            self.sampled_image(sampling, inst.args[0]),
            self.id(inst.args[0]),
        ]);
        let [reference, a, mut floor] = [1, 2, 3].map(|at| self.argument(inst, at));
        operands.words.extend(reference.map(Id::word));
        match (lod, a, floor) {
            (Lod::Gradient, Some(x), Some(mut y)) => {
                let [count, given] =
                    [2, 3].map(|at| self.function[inst.args[at]].ty.components().1);
                floor = (given > count).then(|| {
                    let (front, last) = self.split_last(y, Type::F32, count as u32);
                    y = front;
                    last
                });
                operands.add(ImageOperands::GRAD, &[x, y]);
            }
            (Lod::Implicit, Some(bias), _) => operands.add(ImageOperands::BIAS, &[bias]),
            (_, Some(lod), _) => operands.add(ImageOperands::LOD, &[lod]),
            (_, None, _) => {}
        }
        if sampling.offset != TexelOffset::NONE {
            operands.add(ImageOperands::CONST_OFFSET, &[self.offset(sampling)]);
        }
        if let Some(floor) = floor {
            self.require(Features::MIN_LOD);
            self.spv.capability(Capability::MinLod);
            operands.add(ImageOperands::MIN_LOD, &[floor]);
        }
        let op = match (reference, lod) {
            (None, Lod::Implicit) => Spv::ImageSampleImplicitLod,
            (None, _) => Spv::ImageSampleExplicitLod,
            (Some(_), Lod::Implicit) => Spv::ImageSampleDrefImplicitLod,
            (Some(_), _) => Spv::ImageSampleDrefExplicitLod,
        };
        (op, operands)
    }

    /// The offset as a constant with a component for each of the image's dimensions.
    fn offset(&mut self, sampling: Sampling) -> Id {
        let count = match shape(self.view(sampling.image)).0 {
            Dim::Dim1D => 1,
            Dim::Dim2D => 2,
            _ => 3,
        };
        let int = self.class_ty(NumberClass::Sint);
        let parts: SmallVec<[Id; 3]> = sampling.offset.axes()[..count]
            .iter()
            .map(|&texels| self.spv.constant(Spv::Constant, int, &[texels as u32]))
            .collect();
        if let [only] = parts[..] {
            return only;
        }
        let ty = self.vector_ty(int, count as u32);
        self.spv.constant(Spv::ConstantComposite, ty, &parts)
    }
}
