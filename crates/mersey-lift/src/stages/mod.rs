//! What ties a program to its stage: the registers that it starts with, and the instructions through
//! which it talks to the rest of the pipeline.

mod centroid;
mod compute;
mod describe;
mod export;
mod generated;
mod geometry;
mod groups;
mod interpolate;
mod message;
mod passing;
mod pattern;
mod pixel;
mod vertex;
mod weights;

use mersey_gcn::{Family, Fields, Opcode, Role, Sgpr, SystemSgpr, SystemVgpr};
use mersey_interface::{Cause, Host, Options};
use mersey_ir::{Diagnostics, Input, Launch, Module, Type, Value};
use mersey_resolve::State;

pub use self::describe::{describe, describe_words};
pub use self::generated::plan_generated_stages;
pub(crate) use self::groups::restarts;
pub use self::groups::{MESH_THREADS, fits_mesh};
pub use self::pattern::pattern;
pub(crate) use self::weights::Parameters;
pub use self::weights::Weights;
use crate::cfg::{GuestInst, Program, Route, is_hint};
use crate::ops::Lifter;
use crate::registers::RegisterFile;
use crate::rings::Links;

/// What a lifting knows of its stage's inputs and outputs.
pub(crate) struct Io<'a> {
    pub links: Links<'a>,
    pub weights: Weights,
    pub parameters: Parameters,
    exported: export::Exported,
    group: Option<Box<groups::Group>>,
    /// A primitive shader has turned out to do more than pass its vertices through.
    pub sees_group: bool,
    /// Whether a vertex that is replayed belongs to a primitive.
    is_kept: Value,
}

impl<'a> Io<'a> {
    pub fn new(links: Links<'a>, weights: Weights, parameters: Parameters) -> Self {
        Self {
            links,
            weights,
            parameters,
            exported: Default::default(),
            group: None,
            sees_group: false,
            is_kept: Value::TRUE,
        }
    }
}

/// A lifter, as the rules of a stage see it.
pub(crate) struct Interface<'l, 'a, 's> {
    w: &'l mut RegisterFile,
    program: &'l Program,
    state: &'l mut State<'s>,
    host: &'l Host,
    options: &'l Options,
    module: &'l mut Module,
    approximations: &'l mut Diagnostics,
    errors: &'l mut Diagnostics,
    io: &'l mut Io<'a>,
}

impl<'l, 'a, 's> Interface<'l, 'a, 's> {
    pub fn new(lifter: &'l mut Lifter<'_, 's>, io: &'l mut Io<'a>) -> Self {
        Self {
            w: lifter.w,
            program: lifter.program,
            state: lifter.state,
            host: lifter.host,
            options: lifter.options,
            module: lifter.module,
            approximations: lifter.approximations,
            errors: &mut lifter.errors,
            io,
        }
    }

    /// Lifts an instruction with these rules if it is one of theirs, and otherwise with the lifter's.
    #[inline(always)]
    pub fn lift(lifter: &mut Lifter<'_, 's>, io: &mut Io<'a>, inst: &GuestInst) {
        let opcode = inst.opcode;
        match &inst.fields {
            Fields::Interp(it) if let Some(long) = it.long => {
                interpolate::interpolate_long(lifter, io, opcode, it, long)
            }
            Fields::Interp(it) => Interface::new(lifter, io).interpolate(opcode, it),
            Fields::Export(it) => Interface::new(lifter, io).export(it),
            Fields::ScalarAlu(it) if matches!(opcode, Opcode::SSendmsg | Opcode::SSendmsghalt) => {
                Interface::new(lifter, io).send_message(it.imm)
            }
            // The block's end has its branch.
            Fields::ScalarAlu(_)
                if is_hint(opcode) || matches!(opcode.family(), Family::Branch(_)) => {}
            _ => lifter.instruction(inst),
        }
    }

    /// Sets up the module and the registers, unless the state rules out a translation.
    pub fn start_wave(&mut self, launch: Launch) {
        self.w.load_user_data(self.program);
        match self.program.role {
            Role::Compute => self.start_compute(launch),
            _ if self.program.has_workgroup() => self.start_group(launch),
            _ if self.program.route == Route::Replay => self.start_replay(),
            Role::Pixel => self.start_pixel(),
            Role::Vertex => self.start_vertex(),
            Role::Hull => self.start_hull(),
            Role::Domain => self.start_domain(),
            Role::Geometry => self.start_geometry(),
            Role::Copy => self.start_copy(),
        }
        for (system, sgpr) in self.program.system_sgprs() {
            let value = match system {
                SystemSgpr::GroupId(axis) => self.input(Input::GroupId(axis)),
                SystemSgpr::GroupInformation => self.group_information(),
                // It is lifted as the first wave.
                SystemSgpr::Offset(_) => Value::ZERO,
                // Its one vertex, which the host drops if there is no room for it.
                SystemSgpr::StreamState => self.w.b.uint(self.io.links.stream().state()),
                SystemSgpr::Zero => continue,
            };
            self.w.set_scalar(sgpr, value);
        }
    }

    fn fail(&mut self, cause: Cause, message: &str) {
        self.errors.note(self.w.b.origin(), cause, message);
    }

    fn approximate(&mut self, cause: Cause, message: &str) {
        self.approximations.note(self.w.b.origin(), cause, message);
    }

    /// As [`Interface::approximate`], with no instruction to blame.
    fn concede(&mut self, cause: Cause, message: &str) {
        self.approximations.note(None, cause, message);
    }

    fn input(&mut self, input: Input) -> Value {
        self.w.b.input(input, Type::U32)
    }

    fn preload(&mut self, vgpr: SystemVgpr, value: Value) {
        let vgpr = self.program.system_vgpr(vgpr);
        self.w.write_lanes(vgpr, self.w.hold(value), Value::TRUE);
    }

    /// Lanes without a thread do not exist on the host in a graphics stage.
    fn start_graphics(&mut self, active: Input) {
        self.w.whole = self.w.b.input(Input::Launched, Type::Bool);
        let exec = self.w.b.input(active, Type::Bool);
        self.w.set_mask(Sgpr::EXEC_LO, exec);
    }
}
