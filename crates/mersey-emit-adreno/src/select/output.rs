//! What a shader ends with. The hardware reads each output from registers at `end`. Mostly every lane
//! makes all its exports in the last block. Otherwise each output is a variable.
//!
//! A geometry shader has a lane for each vertex that it may emit. Every lane runs the whole shader,
//! takes only the exports for its own vertex, and is killed if there is none.

use mersey_adreno_isa::Opcode::*;
use mersey_interface::adreno::{self, Geometry, Placed, Tessellation};
use mersey_interface::{Cause, Content, Features, Host, HostStage, Varying, Workgroup};
use mersey_ir::{Block, Exit, Op, Output, Relation, Value};
use smallvec::SmallVec;

use super::input::{INVOCATION, THREAD};
use super::{Parts, Selector, one, split};
use crate::code::{Action, Home, Inst, Order};
use crate::operand::{Operand, Width};

/// The flag of a vertex that starts a strip.
const STARTS_STRIP: u32 = 4;

/// What one of the program's outputs holds.
#[derive(Clone, Copy)]
struct Held {
    parts: Parts,
    /// A bit for each component that is exported.
    components: u8,
    /// What is exported, if that is a colour and all that it holds.
    color: Option<Value>,
}

#[derive(Default)]
pub(super) struct Outputs {
    held: SmallVec<[Held; 8]>,
    are_variables: bool,
    /// In a geometry shader: the lane's vertex, how many are emitted, whether the next is the
    /// lane's, and its flags.
    own: Operand,
    emitted: Operand,
    is_due: Operand,
    flags: Operand,
}

impl Selector<'_> {
    pub(super) fn open_stage(&mut self) {
        use adreno::Input::{Header, PatchId, PrimitiveId};
        let module = self.source.module;
        self.program.early_tests = module.early_tests;
        self.outputs.are_variables = !self.exports_last();
        let kept: &[_] = match self.source.feeds.unwrap_or(module.stage) {
            HostStage::Geometry => &[Header, PrimitiveId],
            HostStage::TessellationControl => &[Header, PatchId, PrimitiveId],
            _ => &[],
        };
        for (&input, register) in kept.iter().zip(0..) {
            let group = self.preloaded(input, Home::Fixed(register));
            if self.source.feeds.is_some() {
                self.add_output(adreno::Output::Kept(input), one(group), 1);
            }
        }
        match module.stage {
            HostStage::Compute => self.open_group(),
            HostStage::Vertex | HostStage::Fragment if kept.is_empty() => {}
            _ if !self.is_a6xx() => _ = self.lacks("geometry or tessellation shaders"),
            HostStage::Geometry => self.open_geometry(),
            HostStage::TessellationControl => {
                self.program.group_size = module.group_size;
                let point = self.header(INVOCATION);
                let is_spare = self.test(CmpsU, Relation::GE, [point, module.group_size[0].into()]);
                self.end_early(Br, Some(is_spare));
            }
            HostStage::TessellationEvaluation => {
                let (modes, mut it) = (module.tessellation, Tessellation::default());
                (it.edges, it.spacing, it.makes_points, it.is_clockwise) = (
                    modes.domain as u32 + 2,
                    modes.spacing as u32,
                    modes.makes_points,
                    modes.is_clockwise,
                );
                self.program.tessellation = Some(it);
            }
            _ => {}
        }
    }

    /// Whether all lanes end with one block, and no other has anything to do with outputs.
    fn exports_last(&self) -> bool {
        let Some((&last, others)) = self.function.layout().split_last() else {
            return false;
        };
        let is_output = |&it: &Value| {
            matches!(
                self.function[it].op,
                Op::Export(_) | Op::EmitVertex(_) | Op::EndStrip
            )
        };
        let is_aloof = |&it: &Block| {
            self.function[it].exit != Exit::Return
                && !self.source.schedule.body(it).iter().any(is_output)
        };
        (self.options.loop_turns.is_none() || self.has_no_loops)
            && self.function[last].exit == Exit::Return
            && others.iter().all(is_aloof)
    }

    /// A number that exports change.
    fn start_state(&mut self, first: u32) -> Operand {
        if !self.outputs.are_variables {
            return first.into();
        }
        let variable = self.code.variable(1, Home::Anywhere);
        self.s.prologue.push(Inst::copy(variable, first.into()));
        variable
    }

    /// Gives what holds such a number from now on.
    fn change_state(&mut self, state: Operand, value: Operand) -> Operand {
        if !self.outputs.are_variables {
            return value;
        }
        self.assign(state, &[value]);
        state
    }

    fn open_group(&mut self) {
        let module = self.source.module;
        self.program.group_size = module.group_size;
        if module.margin_zeros > 0 {
            let zeros = self.collect(&[0.into(); mersey_ir::SHARED_MARGIN as usize / 2]);
            self.store_at(Stl, ((4 * module.shared_dwords).into(), 0), zeros);
            self.use_local_memory();
        }
    }

    pub(super) fn use_local_memory(&mut self) {
        let module = self.source.module;
        let bytes = 4 * module.all_shared_dwords();
        self.program.local_bytes = bytes.next_multiple_of(1024);
        self.reflection
            .workgroup
            .get_or_insert_with(Workgroup::default)
            .shared_bytes = bytes;
    }

    fn open_geometry(&mut self) {
        let (shape, mut it) = (self.source.module.geometry, Geometry::default());
        (
            it.input_vertices,
            it.output_vertices,
            it.lanes,
            it.invocations,
        ) = (
            shape.input.vertices(),
            shape.output.vertices(),
            shape.vertices,
            shape.invocations,
        );
        self.program.geometry = Some(it);
        self.outputs.own = self.header(THREAD);
        [
            self.outputs.emitted,
            self.outputs.is_due,
            self.outputs.flags,
        ] = [0, 0, STARTS_STRIP].map(|it| self.start_state(it));
        self.find_due_lane();
    }

    fn find_due_lane(&mut self) {
        let counts = [self.outputs.emitted, self.outputs.own];
        let is_due = self.compare(CmpsU, Relation::EQ, counts);
        self.outputs.is_due = self.change_state(self.outputs.is_due, is_due);
    }

    fn add_output(&mut self, what: adreno::Output, parts: Parts, components: u8) {
        self.program.outputs.push(Placed::new(what, (0, 1), false));
        self.outputs.held.push(Held {
            parts,
            components,
            color: None,
        });
    }

    /// Writes some components of an output in the lanes of `mask`.
    fn write_output(
        &mut self,
        what: adreno::Output,
        components: u8,
        mask: Operand,
        (parts, color): (&[Operand], Option<Value>),
    ) {
        let known = self.program.outputs.iter().position(|it| it.what == what);
        if known.is_none() {
            let zeros = match self.outputs.are_variables {
                true => split(self.zeroed(parts.len(), Home::Anywhere)),
                false => [0.into(); 4],
            };
            self.add_output(what, zeros, 0);
        }
        let number = known.unwrap_or(self.program.outputs.len() - 1);
        let mut held = self.outputs.held[number];
        // A lane that is off has no use for the first export.
        let runs_once = self.has_no_loops || !self.outputs.are_variables;
        for (at, &part) in parts.iter().enumerate() {
            if components >> at & 1 != 0 {
                let value = match held.components >> at & 1 == 0 && runs_once {
                    true => part,
                    false => self.select(mask, part, held.parts[at]),
                };
                held.parts[at] = self.change_state(held.parts[at], value);
            }
        }
        held.components |= components;
        held.color = color.filter(|_| known.is_none() && !self.outputs.are_variables);
        self.outputs.held[number] = held;
    }

    /// Those of a parameter's components that the fragment shader reads, or all if it reads none.
    fn wanted(&self, location: u8, components: u8) -> u8 {
        let inputs = self.source.next.filter(|_| self.source.feeds.is_none());
        let own = inputs
            .into_iter()
            .flatten()
            .filter(|it| it.location == location.into());
        match components & own.fold(0, |all, it| all | it.components) {
            0 => components,
            wanted => wanted,
        }
    }

    pub(super) fn export(&mut self, output: Output, mask: Value, value: Value) {
        use adreno::Output as Out;
        let (parts, features) = (self.s.values[value], Host::from(self.adreno).features);
        let (what, components, feature) = match output {
            Output::TessFactor(factor) => return self.store_factor(factor, mask, parts[0]),
            Output::Position => (Out::Position, 0xf, Features::empty()),
            Output::PointSize => (Out::PointSize, 1, Features::empty()),
            Output::ClipDistance(at) => (Out::ClipDistance(at), 1, Features::CLIP_DISTANCE),
            Output::CullDistance(at) => (Out::CullDistance(at), 1, Features::CULL_DISTANCE),
            Output::Layer => (Out::Layer, 1, Features::VERTEX_LAYER),
            Output::Viewport => (Out::Viewport, 1, Features::MULTI_VIEWPORT),
            Output::Stream(..) => (Out::Position, 1, Features::TRANSFORM_FEEDBACK),
            Output::Varying(location, components) => (
                Out::Parameter(location),
                self.wanted(location, components),
                Features::empty(),
            ),
            Output::Color(number, components) => {
                let is_second = self.source.module.targets[usize::from(number)].second_source;
                (
                    Out::Color(0),
                    components,
                    if is_second {
                        Features::DUAL_SOURCE
                    } else {
                        Features::empty()
                    },
                )
            }
            Output::Corners => unreachable!("an Adreno has no mesh shaders"),
            Output::Depth => (Out::Depth, 1, Features::empty()),
            Output::Stencil => (Out::Stencil, 1, Features::STENCIL_EXPORT),
            Output::SampleMask => (Out::SampleMask, 1, Features::empty()),
        };
        if !features.contains(feature) {
            let message = format!(
                "an output is dropped, since the host lacks the feature `{}`",
                feature.names()
            );
            return self.approximate(Cause::MissingFeature, message);
        }
        let what = self.reflect(output, components).unwrap_or(what);
        let is_due = if self.source.module.stage == HostStage::Geometry {
            self.outputs.is_due
        } else {
            1.into()
        };
        let lanes = self.and(self.scalar(mask), is_due);
        let parts = &parts[..self.function[value].ty.components().1];
        let color = matches!(what, Out::Color(_)).then_some(value);
        self.write_output(what, components, lanes, (parts, color));
    }

    /// Notes an output in the reflection. Gives what a colour then is.
    fn reflect(&mut self, output: Output, components: u8) -> Option<adreno::Output> {
        let reflection = &mut *self.reflection;
        match output {
            Output::Varying(location, _) => {
                Varying::new(location.into(), Content::Parameter(location), None)
                    .note_in(&mut reflection.outputs, components)
            }
            Output::Depth => reflection.writes_depth = true,
            Output::Stencil => reflection.writes_stencil = true,
            Output::SampleMask => reflection.writes_sample_mask = true,
            Output::Color(number, _) => {
                let mut target = self.source.module.targets[usize::from(number)];
                let known = &mut reflection.targets;
                let at = known
                    .iter()
                    .position(|it| {
                        (it.location, it.second_source) == (target.location, target.second_source)
                    })
                    .unwrap_or(known.len());
                target.components = 0;
                known.extend((at == known.len()).then_some(target));
                known[at].components |= components;
                return Some(adreno::Output::Color(at as u8));
            }
            _ => {}
        }
        None
    }

    pub(super) fn discard(&mut self, mask: Value) {
        self.reflection.discards = true;
        self.kill(self.scalar(mask));
    }

    /// Only `p0.x` is known to work, and only as it is.
    fn kill(&mut self, lanes: Operand) {
        self.recent.next_predicate = 0;
        self.inputs.is_past_start = true;
        self.guard = Some(self.test_operand(lanes));
        self.access(Inst::run(Kill, Operand::NONE, []), &[], Order::Effect);
    }

    pub(super) fn emit_vertex(&mut self, mask: Value) {
        let (emitted, flags, mask) = (self.outputs.emitted, self.outputs.flags, self.scalar(mask));
        let is_due = self.outputs.is_due;
        self.write_output(adreno::Output::VertexFlags, 1, is_due, (&[flags], None));
        let count = match emitted.bits() {
            Some(count) => self.with(AddU, mask, count),
            None => self.alu(AddU, [emitted, mask]),
        };
        let next = self.select(mask, 0.into(), flags);
        self.outputs.emitted = self.change_state(emitted, count);
        self.outputs.flags = self.change_state(flags, next);
        self.find_due_lane();
    }

    pub(super) fn end_strip(&mut self, mask: Value) {
        let next = self.select(self.scalar(mask), STARTS_STRIP.into(), self.outputs.flags);
        self.outputs.flags = self.change_state(self.outputs.flags, next);
    }

    pub(super) fn close_stage(&mut self) {
        if self.program.geometry.is_some() {
            let counts = [self.outputs.emitted, self.outputs.own];
            let is_spare = self.compare(CmpsU, Relation::LE, counts);
            self.kill(is_spare);
        }
        let mut rows = SmallVec::<[Operand; 16]>::new();
        for at in 0..self.outputs.held.len() {
            let held = self.outputs.held[at];
            let count = held.components.max(1).ilog2() as usize + 1;
            let halves = held.color.and_then(|it| self.color_in_halves(it, count));
            let output = &mut self.program.outputs[at];
            (output.count, output.is_half) = (count as u32, halves.is_some());
            rows.push(match halves {
                Some(halves) => halves,
                None if matches!(output.what, adreno::Output::Kept(_)) => held.parts[0],
                None => {
                    // What is copied can be spilled.
                    let row = self.code.group(count, Width::Full, Home::Registers);
                    self.assign(row, &held.parts);
                    row
                }
            });
        }
        for (row, number) in rows.into_iter().zip(0..) {
            self.push(Inst {
                sources: [row, Operand::NONE, Operand::NONE],
                ..Inst::new(Action::Leave(number))
            });
        }
        for &opcode in if self.source.feeds.is_some() {
            &[Chmask, Chsh][..]
        } else {
            &[End]
        } {
            self.push(Inst::run(opcode, Operand::NONE, []));
        }
    }
}
