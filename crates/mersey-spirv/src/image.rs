//! Images and samplers.

use mersey_interface::{Access, Features, ImageView, NumberClass, Resource};
use mersey_ir::{Inst, Lod, Op, ResourceId, Sampling, Type, Value};
use mersey_spv::spirv::{
    Capability, Decoration, Dim, ImageFormat, ImageOperands, Op as Spv, StorageClass,
};
use mersey_spv::{Id, Operand};
use smallvec::{SmallVec, smallvec};

use crate::Writer;

/// Which of a resource's ids is its variable, and which its type.
const VARIABLE: usize = 0;
const TYPE: usize = 1;

impl Writer<'_> {
    fn class(&self, id: ResourceId) -> NumberClass {
        match self.resource(id) {
            Resource::SampledImage { class, .. } | Resource::StorageImage { class, .. } => class,
            _ => NumberClass::Float,
        }
    }

    fn image_ty(&mut self, id: ResourceId) -> Id {
        let access = self.e.layout.uses[usize::from(id.0)].access;
        let (view, is_depth, is_storage) = match self.resource(id) {
            Resource::SampledImage { view, compare, .. } => (view, compare, false),
            Resource::StorageImage { view, .. } => (view, false, true),
            _ => return self.e.spv.ty(Spv::TypeSampler, Id::NONE),
        };
        let (dim, is_array) = match view {
            ImageView::D1 => (Dim::Dim1D, false),
            ImageView::D1Array => (Dim::Dim1D, true),
            ImageView::D2Array => (Dim::Dim2D, true),
            ImageView::D3 => (Dim::Dim3D, false),
            ImageView::Cube => (Dim::DimCube, false),
            ImageView::CubeArray => (Dim::DimCube, true),
            _ => (Dim::Dim2D, false),
        };
        if dim == Dim::Dim1D {
            self.e.spv.capability(if is_storage {
                Capability::Image1D
            } else {
                Capability::Sampled1D
            });
        } else if view == ImageView::CubeArray {
            self.require(Features::CUBE_ARRAY);
            self.e.spv.capability(Capability::SampledCubeArray);
        }
        let format = if access.contains(Access::ATOMIC) {
            ImageFormat::R32ui
        } else {
            ImageFormat::Unknown
        };
        let unformatted = [
            (
                Access::READ,
                Features::STORAGE_READ_WITHOUT_FORMAT,
                Capability::StorageImageReadWithoutFormat,
            ),
            (
                Access::WRITE,
                Features::STORAGE_WRITE_WITHOUT_FORMAT,
                Capability::StorageImageWriteWithoutFormat,
            ),
        ];
        for (kind, feature, capability) in unformatted {
            if is_storage && format == ImageFormat::Unknown && access.contains(kind) {
                self.require(feature);
                self.e.spv.capability(capability);
            }
        }
        let scalar = self.class_ty(self.class(id)).word();
        let operands = [
            scalar,
            dim as u32,
            is_depth.into(),
            is_array.into(),
            0,
            1 + u32::from(is_storage),
            format as u32,
        ];
        self.e.spv.ty(Spv::TypeImage, &operands)
    }

    /// The variable of an image or a sampler, and its type.
    fn opaque_variable(&mut self, id: ResourceId) -> (Id, Id) {
        let index = usize::from(id.0);
        if self.e.layout.uses[index].variables[VARIABLE] == Id::default() {
            let ty = self.image_ty(id);
            let variable = self.bind(id, StorageClass::UniformConstant, ty);
            if let Resource::StorageImage { .. } = self.resource(id) {
                if self.e.layout.uses[index].access == Access::WRITE {
                    self.e.spv.decorate(variable, Decoration::NonReadable, &[]);
                } else {
                    self.e.spv.decorate(variable, Decoration::Coherent, &[]);
                }
            }
            let ids = &mut self.e.layout.uses[index].variables;
            (ids[VARIABLE], ids[TYPE]) = (variable, ty);
        }
        let ids = self.e.layout.uses[index].variables;
        (ids[VARIABLE], ids[TYPE])
    }

    fn load_opaque(&mut self, id: ResourceId) -> Id {
        let (variable, ty) = self.opaque_variable(id);
        self.e.spv.value(Spv::Load, ty, &[variable])
    }

    fn sampled_image(&mut self, Sampling { image, sampler }: Sampling) -> Id {
        let parts = [image, sampler].map(|id| self.load_opaque(id));
        let (_, image_ty) = self.opaque_variable(image);
        let ty = self.e.spv.ty(Spv::TypeSampledImage, &[image_ty]);
        self.e.spv.value(Spv::SampledImage, ty, &parts)
    }

    fn require_robustness(&mut self) {
        if self.host.has(Features::ROBUST_IMAGE_ACCESS) {
            self.require(Features::ROBUST_IMAGE_ACCESS);
        }
    }

    pub(crate) fn texel_pointer(&mut self, id: ResourceId, coordinates: Id) -> Id {
        self.require_robustness();
        let ((variable, _), uint, sample) =
            (self.opaque_variable(id), self.ty(Type::U32), self.uint(0));
        let ty = self.pointer_ty(StorageClass::Image, uint);
        self.e
            .spv
            .value(Spv::ImageTexelPointer, ty, &[variable, coordinates, sample])
    }

    pub(crate) fn store_texel(&mut self, inst: &Inst) {
        let Op::ImageStore(id) = inst.op else {
            unreachable!("{:?} stores no texel", inst.op);
        };
        self.require_robustness();
        let (image, texel) = (
            self.load_opaque(id),
            self.texel_for_format(self.class(id), self.id(inst.args[2])),
        );
        self.e
            .spv
            .statement(Spv::ImageWrite, &[image, self.id(inst.args[1]), texel]);
    }

    pub(crate) fn image_operation(&mut self, value: Value) -> Id {
        let inst = &self.function[value];
        let [coordinates, second, a, b] = inst.args.map(|arg| self.id(arg).word());
        let has = |at: usize| inst.args[at] != Value::NONE;
        let (id, image) = match inst.op {
            Op::Sample(sampling, _) | Op::Gather(sampling, _) | Op::QueryLod(sampling) => {
                (sampling.image, self.sampled_image(sampling))
            }
            Op::ImageLoad(id) => {
                self.flush_stores();
                self.require_robustness();
                (id, self.load_opaque(id))
            }
            _ => {
                self.queue_store(value);
                return Id::default();
            }
        };
        let mut operands: SmallVec<[u32; 8]> = smallvec![image.word(), coordinates];
        let op = match inst.op {
            Op::ImageLoad(_) if has(1) => {
                operands.extend([ImageOperands::LOD.bits(), second]);
                Spv::ImageFetch
            }
            Op::ImageLoad(_) => Spv::ImageRead,
            Op::Gather(_, component) => {
                operands.push(if has(1) {
                    second
                } else {
                    self.uint(component.into()).word()
                });
                if has(1) {
                    Spv::ImageDrefGather
                } else {
                    Spv::ImageGather
                }
            }
            Op::Sample(_, lod) => {
                operands.extend(has(1).then_some(second));
                match lod {
                    Lod::Implicit if has(2) => operands.extend([ImageOperands::BIAS.bits(), a]),
                    Lod::Implicit => {}
                    Lod::Explicit => operands.extend([ImageOperands::LOD.bits(), a]),
                    Lod::Gradient => operands.extend([ImageOperands::GRAD.bits(), a, b]),
                }
                match (has(1), lod == Lod::Implicit) {
                    (false, true) => Spv::ImageSampleImplicitLod,
                    (false, false) => Spv::ImageSampleExplicitLod,
                    (true, true) => Spv::ImageSampleDrefImplicitLod,
                    (true, false) => Spv::ImageSampleDrefExplicitLod,
                }
            }
            _ => {
                self.e.spv.capability(Capability::ImageQuery);
                Spv::ImageQueryLod
            }
        };
        if inst.ty != Type::U32x4 {
            let ty = self.ty(inst.ty);
            return self.e.spv.value(op, ty, &operands);
        }
        let ty = self.texel_ty(self.class(id));
        let texel = self.e.spv.value(op, ty, &operands);
        self.texel_for_ir(self.class(id), texel)
    }
}
