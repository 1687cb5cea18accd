//! What a shader starts with, and the varyings of a fragment shader.

use mersey_adreno_isa::Opcode::*;
use mersey_adreno_isa::field::memory;
use mersey_adreno_isa::{Register, Type};
use mersey_interface::adreno::{self, Content as Driver, Placed, Varying as Packed};
use mersey_interface::{Cause, Content, HostStage, Interpolation, Varying};
use mersey_ir::{Input, Relation};
use smallvec::SmallVec;

use super::Selector;
use crate::WAVE_SIZE;
use crate::code::{Action, Home, Inst, Order};
use crate::operand::{Operand, Width};

/// A fragment's position counts these parts of a pixel.
const SUBPIXELS: u32 = 16;
const MAX_VARYINGS: usize = 128;

/// The fields of the header, by their first bit and their mask.
pub(super) const PRIMITIVE: (u32, u32) = (0, 63);
pub(super) const VERTEX: (u32, u32) = (6, 31);
pub(super) const INVOCATION: (u32, u32) = (11, 31);
pub(super) const THREAD: (u32, u32) = (16, 1023);

/// The registers of each of the program's inputs.
#[derive(Default)]
pub(super) struct Inputs {
    groups: SmallVec<[Operand; 16]>,
    /// The lane's number in its wave, once it is known.
    lane: Operand,
    /// There has been a label, a branch or a kill.
    pub is_past_start: bool,
    /// The fetches of varyings since then.
    late: Vec<Inst>,
}

impl Selector<'_> {
    /// The registers in which the hardware leaves an input.
    pub(super) fn preloaded(&mut self, what: adreno::Input, home: Home) -> Operand {
        use adreno::Input::*;
        if let Some(at) = self.program.inputs.iter().position(|it| it.what == what) {
            return self.inputs.groups[at];
        }
        let count = match what {
            Attribute(_) | FragCoord => 4,
            LocalId | GroupId => 3,
            Prefetch(it) => it.components.into(),
            TessCoord | Barycentric(_) => 2,
            _ => 1,
        };
        let is_half = matches!(what, Face | SampleId);
        let number = self.program.inputs.len() as u32;
        let group = if what == GroupId {
            Operand::cell(Register::SHARED).part(0, count)
        } else {
            let width = if is_half { Width::Half } else { Width::Full };
            self.code.group(count, width, home)
        };
        self.program
            .inputs
            .push(Placed::new(what, (0, count as u32), is_half));
        let enter = Inst {
            destination: group,
            ..Inst::new(Action::Enter(number))
        };
        self.s.prologue.insert(number as usize, enter);
        self.inputs.groups.push(group);
        group
    }

    pub(super) fn system(&mut self, what: adreno::Input) -> Operand {
        self.preloaded(what, Home::Registers)
    }

    pub(super) fn header(&mut self, (first, mask): (u32, u32)) -> Operand {
        let header = self.system(adreno::Input::Header);
        if first == 0 {
            self.with(AndB, header, mask)
        } else {
            self.shift_and(Shrm, [header, first.into(), mask.into()])
        }
    }

    pub(super) fn input(&mut self, input: Input) -> Operand {
        use adreno::Input as In;
        let (stage, is_a6xx) = (self.source.module.stage, self.is_a6xx());
        match input {
            Input::ThreadId(axis) => self.system(In::LocalId).at(axis.into()),
            // Machine code is never specialised.
            Input::Ways => u32::MAX.into(),
            Input::DryRun => self.constant(Driver::DryRun),
            Input::ThreadIndex => self.thread_index(),
            // Pixels have no subgroups here but their quads.
            Input::SubgroupLane if self.source.module.stage == HostStage::Fragment => {
                self.quad_lane()
            }
            Input::SubgroupLane if self.inputs.lane != Operand::NONE => self.inputs.lane,
            Input::SubgroupLane | Input::SubgroupIndex => {
                let index = self.thread_index();
                let is_one_wave = self.source.module.threads() <= WAVE_SIZE;
                if input == Input::SubgroupIndex {
                    return self.with(ShrB, index, WAVE_SIZE.ilog2());
                }
                let lane = if is_one_wave {
                    index
                } else {
                    self.with(AndB, index, WAVE_SIZE - 1)
                };
                if self.current == mersey_ir::Block::ENTRY {
                    self.inputs.lane = lane;
                }
                lane
            }
            Input::GroupId(axis) if is_a6xx => self.system(In::GroupId).at(axis.into()),
            Input::GroupId(axis) => self.group_id_constant(axis),
            Input::GroupCount(axis) => self.constant(Driver::GroupCount(axis)),
            Input::VertexIndex if is_a6xx => self.system(In::VertexId),
            Input::VertexIndex => self.with_base(In::VertexId, Driver::BaseVertex),
            Input::InstanceIndex => self.with_base(In::InstanceId, Driver::BaseInstance),
            Input::BaseVertex => self.constant(Driver::BaseVertex),
            Input::BaseInstance => self.constant(Driver::BaseInstance),
            Input::Attribute(location, component) => {
                let attribute = self.source.module.vertex_inputs[usize::from(location)];
                if !self.reflection.vertex_inputs.contains(&attribute) {
                    self.reflection.vertex_inputs.push(attribute);
                }
                self.system(In::Attribute(location.into()))
                    .at(component.into())
            }
            Input::Primitive if stage == HostStage::Fragment => self.flat(Packed::PrimitiveId),
            Input::Primitive if stage == HostStage::Vertex => {
                self.approximate(
                    Cause::UnsupportedState,
                    "a vertex shader is not told its primitive, which reads as 0".into(),
                );
                0.into()
            }
            Input::Primitive => self.system(In::PrimitiveId),
            Input::Invocation => self.header(INVOCATION),
            Input::TessCoord(axis @ ..2) => self.system(In::TessCoord).at(axis.into()),
            Input::TessCoord(_)
                if self.source.module.tessellation.domain == mersey_ir::Domain::Triangles =>
            {
                let pair = self.system(In::TessCoord);
                let rest = self.alu(AddF, [1f32.into(), -pair.at(0)]);
                self.alu(AddF, [rest, -pair.at(1)])
            }
            Input::TessCoord(_) => 0.into(),
            _ => self.fragment_input(input),
        }
    }

    fn with_base(&mut self, input: adreno::Input, base: Driver) -> Operand {
        let terms = [self.system(input), self.constant(base)];
        self.alu(AddU, terms)
    }

    fn thread_index(&mut self) -> Operand {
        let position = self.system(adreno::Input::LocalId);
        let size = self.source.module.group_size;
        [(1, size[0]), (2, size[0] * size[1])]
            .into_iter()
            .filter(|it| size[it.0] > 1)
            .fold(position.at(0), |index, (axis, step)| {
                self.alu3(MadU24, [step.into(), position.at(axis), index])
            })
    }

    /// The lane's number in its quad.
    pub(super) fn quad_lane(&mut self) -> Operand {
        if self.source.module.stage != HostStage::Fragment {
            let lane = self.input(Input::SubgroupLane);
            return self.with(AndB, lane, 3);
        }
        let position = self.system(adreno::Input::FragCoord);
        let bits = [0, 1].map(|axis| {
            let sources = [
                position.at(axis as usize),
                (SUBPIXELS.ilog2() - axis).into(),
                (1 << axis).into(),
            ];
            self.shift_and(Shrm, sources)
        });
        self.alu(OrB, bits)
    }

    fn fragment_input(&mut self, input: Input) -> Operand {
        use adreno::Input as In;
        let in_pixels = |s: &mut Self, parts| {
            let float = s.round(parts, Type::U32, Type::F32);
            s.alu(MulF, [float, (SUBPIXELS as f32).recip().into()])
        };
        self.program.per_sample |= matches!(input, Input::SampleIndex | Input::SamplePosition(_));
        match input {
            Input::Varying(parameter, component, Interpolation::Flat) => {
                self.flat(Packed::Flat(parameter, component))
            }
            Input::Varying(parameter, component, mode) => {
                let weights = self.weights(mode);
                self.interpolate(Packed::Smooth(parameter, component), weights)
            }
            // A corner is where one weight is 1.
            Input::Corner(parameter, component, corner) => {
                let weights = [1, 2].map(|it| f32::from(corner == it).into());
                let weights = self.at_start(|s| s.collect(&weights));
                self.interpolate(Packed::Smooth(parameter, component), weights)
            }
            Input::Weight(mode, axis) => self.weights(mode).at(axis.into()),
            Input::PointCoord(axis) => {
                let weights = self.weights(Interpolation::PerspectiveCenter);
                self.interpolate(Packed::PointCoord(axis), weights)
            }
            Input::Layer => self.flat(Packed::Layer),
            Input::FragCoord(axis @ ..2) => {
                let parts = self.system(In::FragCoord).at(axis.into());
                in_pixels(self, parts)
            }
            Input::FragCoord(component) => self.system(In::FragCoord).at(component.into()),
            Input::SamplePosition(axis) => {
                let position = self.system(In::FragCoord).at(axis.into());
                let parts = self.with(AndB, position, SUBPIXELS - 1);
                in_pixels(self, parts)
            }
            Input::FrontFacing => {
                let face = self.system(In::Face);
                self.compare(CmpsS, Relation::EQ, [face, 0.into()])
            }
            Input::SampleIndex => {
                let number = self.system(In::SampleId);
                self.truncate(number, Type::U16, Type::U32)
            }
            Input::SampleMask => self.system(In::SampleMask),
            Input::Helper => {
                let samples = self.system(In::SampleMask);
                self.compare(CmpsU, Relation::EQ, [samples, 0.into()])
            }
            _ => unreachable!("{input:?} is not in thread IR"),
        }
    }

    fn weights(&mut self, mode: Interpolation) -> Operand {
        self.program.per_sample |= matches!(
            mode,
            Interpolation::PerspectiveSample | Interpolation::LinearSample
        );
        self.system(adreno::Input::Barycentric(mode))
    }

    /// Components are packed in the order of their first use. One location serves every mode of
    /// interpolation.
    pub(super) fn location(&mut self, varying: Packed) -> u32 {
        if let Packed::Smooth(parameter, component) | Packed::Flat(parameter, component) = varying {
            Varying::new(parameter.into(), Content::Parameter(parameter), None)
                .note_in(&mut self.reflection.inputs, 1 << component);
        }
        let known = &mut self.program.varyings;
        let location = known
            .iter()
            .position(|&it| it == varying)
            .unwrap_or(known.len());
        known.extend((location == known.len()).then_some(varying));
        if location == MAX_VARYINGS {
            self.fail(
                Cause::Limit,
                &format!("it reads more than {MAX_VARYINGS} components of varyings"),
            );
        }
        location as u32
    }

    /// Has what `emit` adds run in the straight code that the shader starts with. Each wave must
    /// release its varyings once, with all its lanes, and before any kill.
    fn at_start<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.code.insts.len();
        let result = emit(self);
        if self.inputs.is_past_start {
            self.inputs.late.extend(self.code.insts.drain(first..));
        }
        result
    }

    /// Puts the late fetches at the end of that code.
    pub(super) fn place_fetches(&mut self) {
        let is_stop = |it: &Inst| !matches!(it.action, Action::Run(opcode) if opcode != Kill);
        if !self.inputs.late.is_empty() {
            let end = self.code.insts.iter().position(is_stop).unwrap_or(0);
            self.code.insts.splice(end..end, self.inputs.late.drain(..));
        }
    }

    /// As a load, a fetch stays before a kill.
    fn fetch_varying(&mut self, inst: Inst) -> Operand {
        self.at_start(|s| {
            s.push(Inst {
                order: Order::Load,
                ..inst
            })
        });
        inst.destination
    }

    fn interpolate(&mut self, varying: Packed, weights: Operand) -> Operand {
        let (location, result) = (self.location(varying), self.fresh(1));
        self.fetch_varying(Inst::run(BaryF, result, [location.into(), weights]))
    }

    fn flat(&mut self, varying: Packed) -> Operand {
        let (location, result) = (self.location(varying), self.fresh(1));
        if self.is_a6xx() {
            self.fetch_varying(Inst::run(FlatB, result, [location.into(); 2]))
        } else {
            let bits = memory::TYPE.put(Type::U32 as u32)
                | memory::COUNT.put(1)
                | memory::LOAD_OFFSET.put(location);
            self.fetch_varying(Inst::run(Ldlv, result, []).with(bits))
        }
    }
}
