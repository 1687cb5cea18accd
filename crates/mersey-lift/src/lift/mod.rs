//! GCN to wave IR, in one walk over the program's nodes.
//!
//! Afterwards the builder holds a function with one block for each node, in which every guest
//! instruction has its exact meaning for a wave of 64 lanes, or the [`Report`] says why not.

mod attribute;
mod barrier;
mod buffer;
mod choice;
mod control;
mod convert;
mod data_share;
mod division;
mod entry;
mod export;
mod float;
mod fork;
mod format;
mod image;
mod integer;
mod interpolate;
mod lds;
mod memory;
mod message;
mod pattern;
mod ring;
mod scalar_load;
mod vector;

use mersey_gcn::{self as gcn, BranchCondition, Family, Fields, Rsrc1, Sgpr};
use mersey_interface::{Cause, Diagnostic, Host, Options, Reflection};
use mersey_ir::{Block, Edge, EntityRef, Exit, Level, Loops, Module, Relation, Type, Value};

pub(crate) use self::entry::Launch;
pub(crate) use self::interpolate::Weights;
pub(crate) use self::pattern::pattern;
pub(crate) use self::ring::RingUse;
use crate::link::Links;
use crate::link::generate::Followers;
use crate::program::{Chore, Program, Site, Test};
use crate::state::State;
use crate::wave::{Cell, Def, Wave};

/// The most diagnostics of one kind that are kept.
const MAX_DIAGNOSTICS: usize = 256;

/// The bits of `RSRC1` that govern floats.
const FLOAT_MODE: u32 = 0xaf_f000;

/// What lifting finds, besides the code.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub errors: Vec<Diagnostic>,
    pub approximations: Vec<Diagnostic>,
    /// A bit for each parameter that is read otherwise than by plain interpolation, and for each
    /// that is interpolated in several ways.
    pub irregular: u32,
    pub mixed: u32,
    /// The stages that are generated behind this one.
    pub followers: Followers,
}

/// All that one lifting depends on, but for the guest's state.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub program: &'a Program,
    pub host: &'a Host,
    pub options: &'a Options,
    pub links: Links<'a>,
    pub launch: Launch,
    pub rings: RingUse<'a>,
    pub weights: Weights,
}

/// Adds a diagnostic to a list, unless that has it or is full.
pub(crate) fn note(list: &mut Vec<Diagnostic>, diagnostic: impl FnOnce() -> Diagnostic) {
    if list.len() < MAX_DIAGNOSTICS {
        let diagnostic = diagnostic();
        if !list.contains(&diagnostic) {
            list.push(diagnostic);
        }
    }
}

pub(crate) struct Lifter<'a, 's> {
    w: &'a mut Wave,
    program: &'a Program,
    state: &'a mut State<'s>,
    host: &'a Host,
    options: &'a Options,
    task: &'a Task<'a>,
    module: &'a mut Module,
    reflection: &'a mut Reflection,
    report: &'a mut Report,
    /// The float mode that the shader starts in, and the one in force.
    first_mode: Rsrc1,
    mode: Rsrc1,
    divisions: division::Divisions,
    /// The bytes that each lane has in a row of spilled registers, once one is seen.
    spill_step: Option<u32>,
    /// It may store to memory that is no ring.
    writes_memory: bool,
    /// The last instruction that named dwords of a ring, and how many.
    probed: (u32, u8),
    exported: export::Exported,
    /// For each parameter, a bit for each way in which it is interpolated.
    modes: [u8; 32],
    image_uses: image::Uses,
    /// The image instruction being lifted makes values that a null image would not give.
    invents_values: bool,
}

impl<'a, 's> Lifter<'a, 's> {
    pub fn new(
        wave: &'a mut Wave,
        task: &'a Task<'a>,
        state: &'a mut State<'s>,
        module: &'a mut Module,
        reflection: &'a mut Reflection,
        report: &'a mut Report,
    ) -> Self {
        let Task {
            program,
            host,
            options,
            ..
        } = *task;
        let mode = Rsrc1(state.bits(program.stage.rsrc1(), FLOAT_MODE));
        Self {
            w: wave,
            program,
            state,
            host,
            options,
            task,
            module,
            reflection,
            report,
            first_mode: mode,
            mode,
            divisions: Default::default(),
            spill_step: None,
            writes_memory: task.rings.leaves_stores(program),
            probed: (0, 0),
            exported: export::Exported::default(),
            modes: [0; 32],
            image_uses: image::Uses::default(),
            invents_values: false,
        }
    }

    /// Lifts the program, and finds the `loops` of the result. Gives the float mode that it starts
    /// in.
    pub fn run(mut self, loops: &mut Loops) -> Rsrc1 {
        self.w.reset(self.program, Def::BLANK);
        self.w.b.reset_for(Level::Wave, self.program.sites.len());
        self.add_blocks();
        loops.compute(&self.w.b.function);
        if !self.start_wave() {
            return self.first_mode;
        }
        let is_straight = self.program.nodes.len() == 1;
        let is_plain = !self.program.skips_vectors && self.program.choices.variables == 0;
        for (number, node) in self.program.nodes.iter().enumerate() {
            if number > 0 {
                self.w.enter(self.program, loops, Block::new(number));
            }
            for origin in node.sites.clone() {
                self.w.b.origin = origin;
                let site = &self.program.sites[origin as usize];
                match site.instruction.fields {
                    _ if is_plain => self.instruction(site),
                    Fields::ScalarAlu(_) | Fields::ScalarMemory(_) => {
                        self.capturing(|it| it.instruction(site))
                    }
                    _ => self.capturing(|it| {
                        it.unless_skipped(&site.instruction, |it| it.instruction(site))
                    }),
                }
            }
            if let Some(chore) = node.chore {
                let (cell, number) = match chore {
                    Chore::Select(entry) => (Cell::SELECTOR, entry),
                    Chore::Pause(stretch) => (Cell::STRETCH, stretch),
                };
                let number = self.w.b.uint(number);
                self.w.set_cell(cell, number);
            }
            if let Some(test) = node.test {
                self.branch(test);
            }
            if !is_straight {
                self.leave_mode(node.successors.is_empty());
                self.w.leave(self.program);
            }
        }
        self.w.seal();
        self.pad_outputs();
        self.first_mode
    }

    fn add_blocks(&mut self) {
        let function = &mut self.w.b.function;
        (1..self.program.nodes.len()).for_each(|_| _ = function.add_block());
        for (number, node) in self.program.nodes.iter().enumerate() {
            let from = Block::new(number);
            let mut edge = |to: u32| -> Edge { function.add_edge(from, Block::from_u32(to)) };
            let exit = match node.successors[..] {
                [to] => Exit::Jump(edge(to)),
                [taken, next] => Exit::Branch(Value::NONE, [edge(taken), edge(next)]),
                _ => Exit::Return,
            };
            function.blocks[from].exit = exit;
        }
    }

    /// Ends the block with a branch. Its condition is never a negation, so that a vote is plain to
    /// see and its first edge is the one for "some lane".
    fn branch(&mut self, test: Test) {
        use BranchCondition::{Execnz, Execz, Scc0, Vccnz, Vccz};
        let is_below = |w: &mut Wave, cell, bound| {
            let number = w.cell(cell, Type::U32);
            w.b.is(number, Relation::LT, bound)
        };
        let condition = match test {
            Test::Guest(Vccz | Vccnz) => self.w.is_zero(Sgpr::VCC_LO),
            Test::Guest(Execz | Execnz) => self.w.is_zero(Sgpr::EXEC_LO),
            Test::Guest(_) => self.w.scc(),
            Test::SelectorBelow(bound) => is_below(self.w, Cell::SELECTOR, bound),
            Test::StretchBelow(bound) => is_below(self.w, Cell::STRETCH, bound),
            Test::Leaps => self.w.cell(Cell::LEAPS, Type::Bool),
            Test::ResumesAt(location) => self.resumes_at(location),
            Test::Meeting => self.meet(),
        };
        let w = &mut *self.w;
        let negated =
            w.b.function
                .made_by(condition, mersey_ir::Op::Not)
                .map(|[inner, _]| inner);
        if let Exit::Branch(slot, edges) = &mut w.b.function.blocks[w.b.block].exit {
            *slot = negated.unwrap_or(condition);
            if negated.is_some() != matches!(test, Test::Guest(Scc0 | Vccnz | Execnz)) {
                edges.reverse();
            }
        }
    }

    fn instruction(&mut self, site: &Site) {
        let instruction = &site.instruction;
        let opcode = instruction.opcode;
        match (&instruction.fields, opcode.family()) {
            (Fields::VectorAlu(alu), _) => {
                if matches!(alu.src[0], gcn::Operand::LdsDirect) {
                    self.w.lds_direct = self.read_lds_directly();
                }
                self.vector_alu(opcode, alu);
            }
            (Fields::ScalarAlu(alu), _) => {
                let is_lifted =
                    self.control(opcode, alu) || self.w.scalar_alu(instruction, alu, site.location);
                if !is_lifted {
                    self.unsupported("it is for traps or for debugging");
                }
            }
            (Fields::ScalarMemory(load), Family::ScalarLoad(kind)) => self.scalar_load(load, kind),
            (Fields::Interp(interp), _) => self.interpolate(opcode, interp),
            (Fields::Export(export), _) => self.export(export),
            (Fields::Buffer(buffer), Family::Memory(access)) => self.buffer(buffer, access),
            (Fields::Flat(flat), Family::Memory(access)) => self.flat(flat, access),
            (Fields::DataShare(share), Family::DataShare(kind)) => self.data_share(share, kind),
            (Fields::Image(image), _) if image.a16 || image.d16 => {
                self.unsupported("its address or data have 16-bit components")
            }
            (Fields::Image(image), Family::Image(operation)) => self.image(image, operation),
            _ if opcode == gcn::Opcode::SMemtime => self.read_clock(instruction),
            // What is left invalidates caches, which the host keeps coherent by itself.
            _ => {}
        }
    }

    /// The instruction being lifted.
    fn site(&self) -> &'a Site {
        &self.program.sites[self.w.b.origin as usize]
    }

    fn fail(&mut self, cause: Cause, message: &str) {
        let site = self.site();
        note(&mut self.report.errors, || site.diagnose(cause, message));
    }

    fn unsupported(&mut self, reason: &str) {
        self.fail(
            Cause::UnsupportedInstruction,
            &format!("not translated: {reason}"),
        );
    }

    fn approximate(&mut self, cause: Cause, message: &str) {
        let site = self.site();
        note(&mut self.report.approximations, || {
            site.diagnose(cause, message)
        });
    }
}
