//! GCN to wave IR, in one walk over the program's nodes.
//!
//! Afterwards the builder holds a function with one block for each node, in which every guest
//! instruction has its exact meaning for a wave of 64 lanes, or the [`Report`] says why not.

mod attribute;
mod barrier;
pub(crate) mod buffer;
mod choice;
mod control;
mod convert;
mod data_share;
mod division;
mod entry;
mod export;
mod fence;
mod flat;
mod float;
mod fork;
mod format;
mod image;
mod integer;
mod interpolate;
mod lds;
mod memory;
mod message;
mod misses;
mod own_stores;
mod paging;
mod pattern;
mod ring;
mod scalar_load;
mod vector;

use mersey_gcn::{self as gcn, BranchCondition, Family, Fields, Rsrc1, Sgpr};
use mersey_interface::{Cause, Denormals, Diagnostic, Host, Options, Reflection};
use mersey_ir::{Block, EntityRef, Extent, Footprint, Level, Loops, Module, Op, Relation, Type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) use self::entry::Launch;
pub(crate) use self::float::{FloatPlan, Need, size_of_constant, width};
pub(crate) use self::interpolate::Weights;
pub(crate) use self::pattern::pattern;
pub(crate) use self::ring::RingUse;
use crate::link::Links;
use crate::link::generate::Followers;
use crate::program::{Chore, Program, Site, Test};
use crate::state::{Lacking, State};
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
    /// What the host does with denormal singles and doubles. `None` if that is left to it.
    pub denormals: [Option<Denormals>; 2],
    /// What instructions need and the host does not give, by their origins.
    pub needs: Vec<(u32, Need)>,
    /// The plan that lifting should have had, as far as it can tell.
    pub floats: FloatPlan,
    pub has_corrections: bool,
    /// How many locations the parameters take, and a bit for each that is read flat.
    pub locations: (u32, u32),
    /// What instructions touch, if the program has a way to pass data between lanes in memory.
    pub footprints: Vec<Footprint>,
    /// The samples that have a general way.
    pub filtered: FxHashSet<u32>,
    /// It stores to memory that outlives it.
    pub has_effects: bool,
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
    pub floats: FloatPlan,
    /// It has a list of misses, and so a dry run.
    pub can_miss: bool,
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
    floats: float::Floats,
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
    look_ups: Option<Box<image::LookUps>>,
    lacking: Option<Lacking>,
    /// The instructions that a fence comes before, in order.
    fences: Vec<u32>,
    /// What the program stores to, once that is needed.
    stored: Option<Vec<Extent>>,
    stores_to_heap: Option<bool>,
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
            floats: float::Floats::new(mode),
            divisions: Default::default(),
            spill_step: None,
            writes_memory: task.rings.leaves_stores(program),
            probed: (0, 0),
            exported: export::Exported::default(),
            modes: [0; 32],
            image_uses: image::Uses::default(),
            look_ups: None,
            lacking: None,
            fences: Vec::new(),
            stored: None,
            stores_to_heap: None,
            invents_values: false,
        }
    }

    /// Lifts the program, and finds the `loops` of the result.
    pub fn run(mut self, loops: &mut Loops) {
        self.w.reset(self.program, Def::BLANK);
        self.w.b.reset(Level::Wave, 64, self.program.sites.len());
        self.add_blocks();
        loops.compute(&self.w.b);
        self.start_mode();
        if !self.start_wave() {
            return;
        }
        if self.program.synchronises {
            self.find_fences();
        }
        let is_straight = self.program.nodes.len() == 1;
        let is_plain = !self.program.skips_vectors && self.program.choices.variables == 0;
        for (number, node) in self.program.nodes.iter().enumerate() {
            if number > 0 {
                self.w.enter(self.program, loops, Block::new(number));
            }
            if self.program.sets_mode {
                self.enter_mode(Block::new(number));
            }
            for origin in node.sites.clone() {
                self.w.b.set_origin(origin);
                let site = &self.program.sites[origin as usize];
                if self.fences.binary_search(&origin).is_ok() {
                    self.w.b.effect(Op::Fence, []);
                }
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
                self.chore(chore);
            }
            if let Some(test) = node.test {
                self.branch(test);
            }
            if self.program.sets_mode {
                self.leave_mode(Block::new(number));
            }
            if !is_straight {
                self.w.leave(self.program);
            }
        }
        self.w.seal();
        self.pad_outputs();
        self.count_locations();
    }

    fn chore(&mut self, chore: Chore) {
        let (cell, number) = match chore {
            Chore::Select(entry) => (Cell::SELECTOR, entry),
            Chore::Pause(stretch) => (Cell::STRETCH, stretch),
            Chore::LookUp(origin, part) => {
                self.w.b.set_origin(origin);
                return self
                    .unless_skipped(&self.site().instruction, |it| it.go_on_with_look_up(part));
            }
        };
        let number = self.w.b.uint(number);
        self.w.set_cell(cell, number);
    }

    fn add_blocks(&mut self) {
        let function = &mut self.w.b;
        (1..self.program.nodes.len()).for_each(|_| _ = function.add_block());
        for (number, node) in self.program.nodes.iter().enumerate() {
            let targets = SmallVec::<[_; 2]>::from_iter(
                node.successors.iter().map(|&to| Block::from_u32(to)),
            );
            function.set_exit(Block::new(number), &targets);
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
            Test::OfLookUp => return,
        };
        let (block, b) = (self.w.b.block(), &mut self.w.b);
        let negated = b.made_by(condition, Op::Not).map(|[inner, _]| inner);
        b.set_condition(block, negated.unwrap_or(condition));
        if negated.is_some() != matches!(test, Test::Guest(Scc0 | Vccnz | Execnz)) {
            b.swap_edges(block);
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
            // What is left invalidates caches, and has become a fence.
            _ => {}
        }
    }

    /// The instruction being lifted.
    fn site(&self) -> &'a Site {
        &self.program.sites[self.w.b.origin() as usize]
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
