//! What each guest instruction means for a wave, as wave IR. The instructions through which a stage
//! talks to the rest of the pipeline are in [`crate::stages`].

pub(crate) mod alu;
mod attribute;
mod barrier;
mod buffer;
mod choice;
mod control;
mod corrections;
pub(crate) mod counters;
mod d16;
mod data_share;
mod denormals;
mod dry_run;
mod fence;
mod flat;
mod fork;
pub(crate) mod format;
mod image;
mod indexed;
mod lds;
mod memory;
mod misses;
mod ordered;
mod own_stores;
mod paging;
mod permute;
mod private_lds;
mod ray;
mod ring;
mod scalar_load;
mod scalar_store;

use mersey_gcn::{
    self as gcn, BranchCondition, Family, Fields, Guest, Instruction, Opcode, ScalarAlu, Sgpr,
    VectorAlu,
};
use mersey_interface::{Cause, Host, Options, Slot};
use mersey_ir::{Diagnostics, Extent, Footprint, Module, Op, Relation, Type, Value};
use mersey_resolve::{Lacking, State};
use rustc_hash::FxHashSet;

use self::alu::Alu;
use self::alu::float::Floats;
pub(crate) use self::corrections::{Corrections, Snaps};
pub(crate) use self::dry_run::review_misses;
pub(crate) use self::image::{in_guest_pixels, in_host_pixels};
pub(crate) use self::indexed::MAX_SELECTS;
pub(crate) use self::lds::group_number;
pub(crate) use self::private_lds::place_lds;
use crate::cfg::{Epilogue, GuestInst, Program, Test};
use crate::registers::{Register, RegisterFile};

/// One lifting of one program.
pub(crate) struct Lifter<'a, 's> {
    pub w: &'a mut RegisterFile,
    pub program: &'a Program,
    pub guest: &'static Guest,
    pub state: &'a mut State<'s>,
    pub host: &'a Host,
    pub options: &'a Options,
    pub module: &'a mut Module,
    pub footprints: &'a mut Vec<Footprint>,
    pub approximations: &'a mut Diagnostics,
    pub errors: Diagnostics,
    pub floats: Floats,
    pub memory: MemoryUse,
    pub images: ImageUse,
}

/// What is known of the program's use of memory.
#[derive(Default)]
pub(crate) struct MemoryUse {
    /// It has a list of misses, and so a dry run.
    pub can_miss: bool,
    /// It may store to memory that is no ring, and a store that outlives it has been lifted.
    pub is_written: bool,
    /// All that its stores can reach, once that is asked, if it is known and not too much.
    pub reached: Option<Option<Vec<Extent>>>,
    pub has_effects: bool,
    /// The instructions that a fence comes before, in order.
    pub fences: Vec<u32>,
    /// It has those only for its atomics, which may be no more than counters.
    pub may_only_count: bool,
    /// The loaded values whose words the CPU has too.
    pub resolved: Vec<(Value, Slot)>,
    /// How many VGPRs the indexed moves that have many have picked among.
    pub selects: u32,
    /// It is a graphics stage, and has an access to LDS of its own.
    pub has_private_lds: bool,
    /// The wave's number in the dispatch and that of the next, if waves take turns.
    turn: Option<[Value; 2]>,
    /// What the program stores to, once that is needed.
    stored: Option<Vec<Extent>>,
    stores_to_heap: Option<bool>,
}

/// The same for images.
#[derive(Default)]
pub(crate) struct ImageUse {
    /// The samples that have a general way.
    pub filtered: FxHashSet<u32>,
    uses: image::Uses,
    look_ups: Option<Box<image::LookUps>>,
    lacking: Option<Lacking>,
    /// The instruction being lifted makes values that a null image would not give.
    invents_values: bool,
}

impl<'a> Lifter<'a, '_> {
    pub fn alu(&mut self, opcode: Opcode) -> Alu<'_> {
        Alu::new(self.w, &mut self.floats, opcode)
    }

    pub fn epilogue(&mut self, epilogue: Epilogue) {
        let (reg, number) = match epilogue {
            Epilogue::SetSelector(entry) => (Register::SELECTOR, entry),
            Epilogue::SetSegment(segment) => (Register::SEGMENT, segment),
            Epilogue::Launch(_) => unreachable!("a stage launches its own groups"),
            Epilogue::LookUp(origin, part) => {
                self.w.b.set_origin(origin);
                return self
                    .unless_skipped(&self.inst().instruction, |it| it.go_on_with_look_up(part));
            }
        };
        let number = self.w.b.uint(number);
        self.w.write(reg, number);
    }

    /// Ends the block with a branch. Its condition is never a negation, so that a vote is plain to
    /// see and its first edge is the one for "some lane".
    pub fn branch(&mut self, test: Test) {
        use BranchCondition::{Execnz, Execz, Scc0, Vccnz, Vccz};
        let is_below = |w: &mut RegisterFile, reg, bound| {
            let number = w.read(reg, Type::U32);
            w.b.is(number, Relation::LT, bound)
        };
        let condition = match test {
            Test::Guest(Vccz | Vccnz) => self.w.is_zero(Sgpr::VCC_LO),
            Test::Guest(Execz | Execnz) => self.w.is_zero(Sgpr::EXEC_LO),
            Test::Guest(_) => self.w.scc(),
            Test::SelectorBelow(bound) => is_below(self.w, Register::SELECTOR, bound),
            Test::SegmentBelow(bound) => is_below(self.w, Register::SEGMENT, bound),
            Test::Leaps => self.w.read(Register::LEAPS, Type::Bool),
            Test::ResumesAt(location) => self.resumes_at(location),
            Test::Rendezvous => self.rendezvous(),
            Test::OfEpilogue => return,
        };
        let (block, b) = (self.w.b.block(), &mut self.w.b);
        let negated = b.made_by(condition, Op::Not).map(|[inner, _]| inner);
        b.set_condition(block, negated.unwrap_or(condition));
        if negated.is_some() != matches!(test, Test::Guest(Scc0 | Vccnz | Execnz)) {
            b.swap_edges(block);
        }
    }

    #[inline(always)]
    pub fn instruction(&mut self, inst: &GuestInst) {
        match &inst.fields {
            Fields::VectorAlu(alu) => self.vector_alu(inst.opcode, alu),
            Fields::ScalarAlu(alu) => self.scalar_alu(inst, alu),
            _ => self.memory_access(inst),
        }
    }

    #[inline(never)]
    fn vector_alu(&mut self, opcode: Opcode, alu: &VectorAlu) {
        if alu
            .src
            .iter()
            .any(|it| matches!(it, gcn::Operand::LdsDirect))
        {
            self.w.lds_direct = self.read_lds_directly();
        }
        let is_indexed = matches!(
            opcode,
            Opcode::VMovreldB32
                | Opcode::VMovrelsB32
                | Opcode::VMovrelsdB32
                | Opcode::VMovrelsd2B32
                | Opcode::VSwaprelB32
        );
        match alu.vdst {
            Some(dst) if is_indexed => self.move_indexed(opcode, dst, alu),
            _ if self.alu(opcode).run(alu) => {}
            _ => self.unsupported("no rule for this opcode"),
        }
    }

    #[inline(never)]
    fn scalar_alu(&mut self, inst: &GuestInst, alu: &ScalarAlu) {
        if !(self.control(inst.opcode, alu) || self.w.scalar_alu(inst, alu, inst.location)) {
            self.unsupported("no rule for this opcode");
        }
    }

    #[inline(never)]
    fn memory_access(&mut self, instruction: &Instruction) {
        let opcode = instruction.opcode;
        match (&instruction.fields, opcode.family()) {
            (Fields::ScalarMemory(load), Family::ScalarLoad(kind)) => self.scalar_load(load, kind),
            (Fields::ScalarMemory(fields), Family::ScalarAccess(base, access)) => {
                self.scalar_access(fields, base, access)
            }
            (Fields::Buffer(buffer), Family::Memory(access)) => self.buffer(buffer, access),
            (Fields::Flat(flat), Family::Memory(access)) => self.flat(flat, access),
            (Fields::DataShare(share), Family::DataShare(kind)) => self.data_share(share, kind),
            (Fields::Image(image), Family::Image(operation))
                if operation.kind == gcn::ImageKind::Ray =>
            {
                self.intersect_ray(image, operation)
            }
            (Fields::Image(image), Family::Image(operation)) => self.image(image, operation),
            (Fields::ScalarMemory(it), _) if opcode == Opcode::SGetWaveidInWorkgroup => {
                self.read_wave_number(it.sdst)
            }
            _ if matches!(opcode, Opcode::SMemtime | Opcode::SMemrealtime) => {
                self.read_clock(instruction)
            }
            // What is left invalidates caches, and has become a fence.
            _ => {}
        }
    }

    /// The instruction being lifted.
    fn inst(&self) -> &'a GuestInst {
        &self.program.insts[self.w.b.origin() as usize]
    }

    pub fn fail(&mut self, cause: Cause, message: &str) {
        self.errors.note(self.w.b.origin(), cause, message);
    }

    pub fn unsupported(&mut self, reason: &str) {
        self.fail(
            Cause::UnsupportedInstruction,
            &format!("not translated: {reason}"),
        );
    }

    pub fn approximate(&mut self, cause: Cause, message: &str) {
        self.approximations.note(self.w.b.origin(), cause, message);
    }
}
