//! The inputs and outputs of a stage.

use mersey_interface::{Cause, Features, Interpolation, NumberClass, Target, Varying};
use mersey_ir::{DepthBound, Input, Inst, Output, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op as Spv, StorageClass};

use crate::{Complaint, Writer};

/// What an interface variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Port {
    BuiltIn(StorageClass, BuiltIn),
    Location(StorageClass, u8),
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    port: Port,
    variable: Id,
    /// For an input, its whole value, once the entry block has loaded it.
    loaded: Id,
    /// For an output: how often it is exported, and a bit for each component that ever is.
    exports: u32,
    components: u8,
}

#[derive(Debug, Default)]
pub(crate) struct Interface {
    slots: Vec<Slot>,
    variables: Vec<Id>,
}

/// The variable of an output, and the components of it that are written.
fn port_of(output: Output) -> (Port, u8) {
    let built_in = |built_in| Port::BuiltIn(StorageClass::Output, built_in);
    match output {
        Output::Position => (built_in(BuiltIn::Position), 0xf),
        Output::PointSize => (built_in(BuiltIn::PointSize), 1),
        Output::ClipDistance(at) => (built_in(BuiltIn::ClipDistance), 1 << at),
        Output::CullDistance(at) => (built_in(BuiltIn::CullDistance), 1 << at),
        Output::Depth => (built_in(BuiltIn::FragDepth), 1),
        Output::SampleMask => (built_in(BuiltIn::SampleMask), 1),
        Output::Varying(location, components) | Output::Color(location, components) => {
            (Port::Location(StorageClass::Output, location), components)
        }
    }
}

impl Interface {
    pub fn reset(&mut self) {
        self.slots.clear();
        self.variables.clear();
    }

    pub fn variables(&self) -> &[Id] {
        &self.variables
    }

    fn slot(&mut self, port: Port) -> usize {
        self.slots
            .iter()
            .position(|slot| slot.port == port)
            .unwrap_or_else(|| {
                let none = Id::default();
                self.slots.push(Slot {
                    port,
                    variable: none,
                    loaded: none,
                    exports: 0,
                    components: 0,
                });
                self.slots.len() - 1
            })
    }

    pub fn note_export(&mut self, output: Output) {
        let (port, components) = port_of(output);
        let at = self.slot(port);
        let slot = &mut self.slots[at];
        slot.exports += u32::from(slot.exports == 0 || slot.components & components != 0);
        slot.components |= components;
    }
}

impl Writer<'_> {
    /// The variable of a port, and whether it has just been declared.
    fn port(&mut self, port: Port, ty: Id) -> (Id, bool) {
        let at = self.e.interface.slot(port);
        if self.e.interface.slots[at].variable != Id::default() {
            return (self.e.interface.slots[at].variable, false);
        }
        let (class, decoration, operand) = match port {
            Port::BuiltIn(class, built_in) => (class, Decoration::BuiltIn, built_in as u32),
            Port::Location(class, location) => (class, Decoration::Location, location.into()),
        };
        let variable = self.e.spv.variable(class, ty, None);
        self.e.spv.decorate(variable, decoration, &[operand]);
        self.e.interface.slots[at].variable = variable;
        self.e.interface.variables.push(variable);
        self.name(variable, || match port {
            Port::BuiltIn(_, built_in) => format!("{built_in:?}"),
            Port::Location(StorageClass::Input, location) => format!("in{location}"),
            Port::Location(_, location) => format!("out{location}"),
        });
        (variable, true)
    }

    /// Loads a built-in input here.
    fn load_built_in(&mut self, built_in: BuiltIn, ty: Id) -> Id {
        let (variable, is_new) = self.port(Port::BuiltIn(StorageClass::Input, built_in), ty);
        let is_fragment = self.source.module.stage == mersey_interface::HostStage::Fragment;
        let is_integer = matches!(
            built_in,
            BuiltIn::SampleId | BuiltIn::SampleMask | BuiltIn::SubgroupLocalInvocationId
        );
        if is_new && is_fragment && is_integer {
            self.e.spv.decorate(variable, Decoration::Flat, &[]);
        }
        self.e.spv.value(Spv::Load, ty, &[variable])
    }

    /// Loads an input that is one scalar. Unlike [`Writer::read_input`], it works in any block.
    pub(crate) fn load_input(&mut self, input: Input, ty: Type) -> Id {
        let built_in = match input {
            Input::SubgroupLane => BuiltIn::SubgroupLocalInvocationId,
            Input::SubgroupIndex => BuiltIn::SubgroupId,
            Input::ThreadIndex => BuiltIn::LocalInvocationIndex,
            Input::VertexIndex => BuiltIn::VertexIndex,
            Input::InstanceIndex => BuiltIn::InstanceIndex,
            Input::FrontFacing => BuiltIn::FrontFacing,
            Input::Helper => BuiltIn::HelperInvocation,
            Input::SampleIndex => BuiltIn::SampleId,
            _ => unreachable!("{input:?} is not one scalar of thread IR"),
        };
        match input {
            Input::SubgroupLane | Input::SubgroupIndex => {
                self.use_subgroups(Capability::GroupNonUniform)
            }
            Input::SampleIndex => self.use_sample_rate(),
            _ => {}
        }
        let ty = self.ty(ty);
        self.load_built_in(built_in, ty)
    }

    fn use_sample_rate(&mut self) {
        self.require(Features::SAMPLE_RATE_SHADING);
        self.e.spv.capability(Capability::SampleRateShading);
    }

    /// Reads an input in the entry block. A vector is loaded once.
    pub(crate) fn read_input(&mut self, input: Input, ty: Type) -> Id {
        self.origin = None;
        let built_in = |built_in| Port::BuiltIn(StorageClass::Input, built_in);
        let (port, component) = match input {
            Input::GroupId(axis) => (built_in(BuiltIn::WorkgroupId), axis),
            Input::GroupCount(axis) => (built_in(BuiltIn::NumWorkgroups), axis),
            Input::ThreadId(axis) => (built_in(BuiltIn::LocalInvocationId), axis),
            Input::FragCoord(component) => (built_in(BuiltIn::FragCoord), component),
            Input::SampleMask => (built_in(BuiltIn::SampleMask), 0),
            Input::Attribute(location, component) => {
                (Port::Location(StorageClass::Input, location), component)
            }
            Input::Varying(location, component, mode) => {
                self.note_varying(location, component, mode);
                (Port::Location(StorageClass::Input, location), component)
            }
            _ => return self.load_input(input, ty),
        };
        let at = self.e.interface.slot(port);
        if self.e.interface.slots[at].loaded == Id::default() {
            self.e.interface.slots[at].loaded = self.load_vector(input, port);
        }
        self.extract(ty, self.e.interface.slots[at].loaded, component.into())
    }

    fn load_vector(&mut self, input: Input, port: Port) -> Id {
        if let Port::BuiltIn(_, built_in) = port {
            let ty = match input {
                Input::FragCoord(_) => self.ty(Type::F32x4),
                Input::SampleMask => self.sample_mask_ty(),
                _ => self.ty(Type::U32x3),
            };
            return self.load_built_in(built_in, ty);
        }
        let mut class = NumberClass::Float;
        if let Input::Attribute(location, _) = input {
            let attribute = self.source.module.vertex_inputs[usize::from(location)];
            self.reflection.vertex_inputs.push(attribute);
            class = attribute.class;
        }
        let ty = self.texel_ty(class);
        let (variable, _) = self.port(port, ty);
        if let Input::Varying(_, _, mode) = input {
            self.interpolate(variable, mode);
        }
        let loaded = self.e.spv.value(Spv::Load, ty, &[variable]);
        self.texel_for_ir(class, loaded)
    }

    fn sample_mask_ty(&mut self) -> Id {
        let uint = self.ty(Type::U32);
        self.array_ty(uint, 1)
    }

    fn interpolate(&mut self, variable: Id, mode: Interpolation) {
        use Decoration::{Centroid, Flat, NoPerspective, Sample};
        let decorations: &[Decoration] = match mode {
            Interpolation::Flat => &[Flat],
            Interpolation::PerspectiveSample => &[Sample],
            Interpolation::PerspectiveCentroid => &[Centroid],
            Interpolation::LinearSample => &[NoPerspective, Sample],
            Interpolation::LinearCenter => &[NoPerspective],
            Interpolation::LinearCentroid => &[NoPerspective, Centroid],
            _ => &[],
        };
        decorations
            .iter()
            .for_each(|&decoration| self.e.spv.decorate(variable, decoration, &[]));
        if decorations.contains(&Sample) {
            self.use_sample_rate();
        }
    }

    fn note_varying(&mut self, location: u8, component: u8, mode: Interpolation) {
        let (inputs, location) = (&mut self.reflection.inputs, u32::from(location));
        let at = inputs.partition_point(|input| input.location < location);
        if inputs
            .get(at)
            .is_none_or(|input| input.location != location)
        {
            inputs.insert(at, Varying::new(location, 0, Some(mode)));
        }
        inputs[at].components |= 1 << component;
        if inputs[at].interpolation != Some(mode) {
            let message = format!(
                "parameter {location} is interpolated in two ways, and only the first is used"
            );
            let complaint = Complaint {
                origin: None,
                cause: Cause::UnsupportedState,
                message,
            };
            if !self.e.approximations.contains(&complaint) {
                self.e.approximations.push(complaint);
            }
        }
    }

    /// An output that is exported once is undefined in the lanes that are off, so those may write it.
    pub(crate) fn export(&mut self, output: Output, inst: &Inst) {
        let (port, components) = port_of(output);
        let at = self.e.interface.slot(port);
        let Slot {
            exports,
            components: all,
            ..
        } = self.e.interface.slots[at];
        let (mut value, mut class) = (self.id(inst.args[1]), NumberClass::Float);
        let ty = match output {
            Output::Color(target, _) => {
                class = self.source.module.target_classes[usize::from(target)];
                value = self.texel_for_format(class, value);
                self.texel_ty(class)
            }
            Output::ClipDistance(_) | Output::CullDistance(_) => {
                let float = self.ty(Type::F32);
                self.array_ty(float, all.ilog2() + 1)
            }
            Output::SampleMask => self.sample_mask_ty(),
            _ => self.ty(self.function[inst.args[1]].ty),
        };
        let (variable, is_new) = self.port(port, ty);
        if is_new {
            self.declare_output(output, variable, all, class);
        }

        let is_scalar = self.function[inst.args[1]].ty.components().1 == 1;
        let is_array = matches!(
            output,
            Output::ClipDistance(_) | Output::CullDistance(_) | Output::SampleMask
        );
        self.when(
            self.condition(inst.args[0]).filter(|_| exports > 1),
            Type::Void,
            |writer| {
                if components == all && !is_array {
                    writer.e.spv.statement(Spv::Store, &[variable, value]);
                    return Id::default();
                }
                let scalar = if output == Output::SampleMask {
                    writer.ty(Type::U32)
                } else {
                    writer.class_ty(class)
                };
                for component in (0..8).filter(|component| components >> component & 1 != 0) {
                    let index = writer.uint(component);
                    let pointer = writer.chain(StorageClass::Output, scalar, &[variable, index]);
                    let part = if is_scalar {
                        value
                    } else {
                        writer
                            .e
                            .spv
                            .value(Spv::VectorExtractDynamic, scalar, &[value, index])
                    };
                    writer.e.spv.statement(Spv::Store, &[pointer, part]);
                }
                Id::default()
            },
        );
    }

    fn declare_output(&mut self, output: Output, variable: Id, components: u8, class: NumberClass) {
        match output {
            // A depth prepass and the main pass must compute the same position.
            Output::Position => self.e.spv.decorate(variable, Decoration::Invariant, &[]),
            Output::ClipDistance(_) => {
                self.require(Features::CLIP_DISTANCE);
                self.e.spv.capability(Capability::ClipDistance);
            }
            Output::CullDistance(_) => {
                self.require(Features::CULL_DISTANCE);
                self.e.spv.capability(Capability::CullDistance);
            }
            Output::Varying(location, _) => {
                let outputs = &mut self.reflection.outputs;
                let at = outputs.partition_point(|output| output.location < location.into());
                outputs.insert(at, Varying::new(location.into(), components, None));
            }
            Output::Color(location, _) => {
                self.reflection
                    .targets
                    .push(Target::new(location.into(), components, class))
            }
            Output::Depth => self.reflection.writes_depth = true,
            Output::PointSize | Output::SampleMask => {}
        }
    }

    pub(crate) fn write_fragment_modes(&mut self, main: Id) {
        let (module, writes_depth) = (self.source.module, self.reflection.writes_depth);
        let modes = [
            (true, ExecutionMode::OriginUpperLeft),
            (module.early_tests, ExecutionMode::EarlyFragmentTests),
            (writes_depth, ExecutionMode::DepthReplacing),
            (
                writes_depth && module.depth_bound == DepthBound::Less,
                ExecutionMode::DepthLess,
            ),
            (
                writes_depth && module.depth_bound == DepthBound::Greater,
                ExecutionMode::DepthGreater,
            ),
        ];
        for (_, mode) in modes.into_iter().filter(|&(applies, _)| applies) {
            self.e.spv.execution_mode(main, mode, &[]);
        }
    }
}
