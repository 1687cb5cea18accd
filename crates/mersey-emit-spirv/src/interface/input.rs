//! Built-in inputs and vertex attributes.

use mersey_interface::heap::{DRY_RUN_CONSTANT, WAYS_CONSTANT};
use mersey_interface::{Cause, Features, HostStage, SpirvVersion};
use mersey_ir::{Input, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{BuiltIn, Capability, Decoration, Op as Spv, StorageClass};

use super::Name;
use crate::Writer;

impl Writer<'_> {
    fn specialisable(&mut self, number: u32, default: u32, name: &str) -> Id {
        let ty = self.ty(Type::U32);
        let id = self.spv.constant(Spv::SpecConstant, ty, &[default]);
        self.spv.decorate(id, Decoration::SpecId, &[number]);
        self.name(id, || name.into());
        id
    }

    /// Loads a built-in input here.
    pub(crate) fn load_built_in(&mut self, built_in: BuiltIn, ty: Id) -> Id {
        let (variable, is_new) = self.variable(Name::BuiltIn(StorageClass::Input, built_in), ty);
        let is_integer = matches!(
            built_in,
            BuiltIn::SampleId
                | BuiltIn::SampleMask
                | BuiltIn::SubgroupLocalInvocationId
                | BuiltIn::Layer
                | BuiltIn::PrimitiveId
        );
        if is_new && is_integer && self.module.stage == HostStage::Fragment {
            self.spv.decorate(variable, Decoration::Flat, &[]);
        }
        // From 1.6 on, a module that may demote must say that this can change.
        if is_new
            && built_in == BuiltIn::HelperInvocation
            && self.options.spirv_version >= SpirvVersion::V1_6
        {
            self.spv.decorate(variable, Decoration::Volatile, &[]);
        }
        self.spv.value(Spv::Load, ty, &[variable])
    }

    /// Loads an input that is one scalar. Unlike [`Writer::read_input`], it works in any block.
    pub(crate) fn load_input(&mut self, input: Input, ty: Type) -> Id {
        let built_in = match input {
            Input::SubgroupLane => BuiltIn::SubgroupLocalInvocationId,
            Input::SubgroupIndex => BuiltIn::SubgroupId,
            Input::ThreadIndex => BuiltIn::LocalInvocationIndex,
            Input::VertexIndex => BuiltIn::VertexIndex,
            Input::InstanceIndex => BuiltIn::InstanceIndex,
            Input::BaseVertex => BuiltIn::BaseVertex,
            Input::BaseInstance => BuiltIn::BaseInstance,
            Input::Primitive => BuiltIn::PrimitiveId,
            Input::Invocation => BuiltIn::InvocationId,
            Input::FrontFacing => BuiltIn::FrontFacing,
            Input::Helper => BuiltIn::HelperInvocation,
            Input::SampleIndex => BuiltIn::SampleId,
            Input::Layer => BuiltIn::Layer,
            _ => unreachable!("{input:?} is not one scalar of thread IR"),
        };
        match input {
            Input::SubgroupLane | Input::SubgroupIndex => {
                self.use_subgroups(Capability::GroupNonUniform)
            }
            Input::BaseVertex | Input::BaseInstance => {
                self.use_feature(Features::DRAW_PARAMETERS, Capability::DrawParameters)
            }
            Input::SampleIndex => self.use_sample_rate(),
            Input::Layer if self.host.has(Features::GEOMETRY) => {
                self.use_feature(Features::GEOMETRY, Capability::Geometry)
            }
            Input::Layer => self.use_vertex_layer(),
            Input::Primitive if self.module.stage == HostStage::Fragment => {
                match self.host.has(Features::GEOMETRY) {
                    true => self.use_feature(Features::GEOMETRY, Capability::Geometry),
                    false => self.use_feature(Features::TESSELLATION, Capability::Tessellation),
                }
            }
            _ => {}
        }
        let ty = self.ty(ty);
        self.load_built_in(built_in, ty)
    }

    pub(super) fn use_sample_rate(&mut self) {
        self.use_feature(Features::SAMPLE_RATE_SHADING, Capability::SampleRateShading);
    }

    /// A component of an input that is loaded whole, and once.
    #[inline]
    pub(super) fn component(
        &mut self,
        name: Name,
        ty: Type,
        component: u8,
        load: impl FnOnce(&mut Self) -> Id,
    ) -> Id {
        let at = self.e.interface.slot(name);
        if self.e.interface.slots[at].loaded == Id::default() {
            self.e.interface.slots[at].loaded = load(self);
        }
        self.extract(ty, self.e.interface.slots[at].loaded, component.into())
    }

    /// Reads an input in the entry block.
    pub(crate) fn read_input(&mut self, input: Input, ty: Type) -> Id {
        self.origin = None;
        let (built_in, whole, component) = match input {
            Input::Varying(parameter, component, mode) => {
                return self.read_varying(parameter, component, mode);
            }
            Input::Attribute(location, component) => {
                return self.read_attribute(location, component, ty);
            }
            Input::Corner(parameter, component, corner) => {
                return self.read_corner(parameter, component, corner);
            }
            Input::SubgroupLane if self.lacks_quads() => return self.place_in_quad(),
            Input::Weight(mode, axis) => return self.read_weight(mode, axis),
            Input::Primitive if self.module.stage == HostStage::Vertex => {
                self.approximate(
                    Cause::UnsupportedState,
                    "a vertex shader is not told its primitive, which reads as 0".into(),
                );
                return self.uint(0);
            }
            Input::Ways => return self.specialisable(WAYS_CONSTANT, u32::MAX, "ways"),
            Input::DryRun => return self.specialisable(DRY_RUN_CONSTANT, 0, "dry_run"),
            Input::GroupId(axis) => (BuiltIn::WorkgroupId, Type::U32x3, axis),
            Input::GroupCount(axis) => (BuiltIn::NumWorkgroups, Type::U32x3, axis),
            Input::ThreadId(axis) => (BuiltIn::LocalInvocationId, Type::U32x3, axis),
            Input::TessCoord(axis) => (BuiltIn::TessCoord, Type::F32x3, axis),
            Input::FragCoord(component) => (BuiltIn::FragCoord, Type::F32x4, component),
            Input::PointCoord(axis) => (BuiltIn::PointCoord, Type::F32x2, axis),
            Input::SamplePosition(axis) => {
                self.use_sample_rate();
                (BuiltIn::SamplePosition, Type::F32x2, axis)
            }
            Input::SampleMask => (BuiltIn::SampleMask, Type::U32, 0),
            _ => return self.load_input(input, ty),
        };
        self.component(
            Name::BuiltIn(StorageClass::Input, built_in),
            ty,
            component,
            |writer| {
                let whole = writer.ty(whole);
                let whole = if input == Input::SampleMask {
                    writer.array_ty(whole, 1)
                } else {
                    whole
                };
                writer.load_built_in(built_in, whole)
            },
        )
    }

    fn read_attribute(&mut self, location: u8, component: u8, ty: Type) -> Id {
        let name = Name::Location(StorageClass::Input, location);
        self.component(name, ty, component, |writer| {
            let attribute = writer.module.vertex_inputs[usize::from(location)];
            let all = writer.module.vertex_inputs.len();
            let inputs = &mut writer.reflection.vertex_inputs;
            inputs.reserve_exact(all.saturating_sub(inputs.len()));
            inputs.push(attribute);
            let ty = writer.texel_ty(attribute.class);
            let (variable, _) = writer.variable(name, ty);
            let loaded = writer.spv.value(Spv::Load, ty, &[variable]);
            writer.texel_for_ir(attribute.class, loaded)
        })
    }
}
