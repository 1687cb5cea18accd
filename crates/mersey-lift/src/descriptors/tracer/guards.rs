//! What must hold for a block to be reached, as far as the CPU can tell before the draw.
//!
//! On a path that a draw does not take, pointers dangle and descriptors are garbage. So each block
//! gets a *guard*: a boolean over resolved words that is false only if the wave cannot get there.
//! A load under a false guard is left out, and a descriptor whose uses all have one is null.
//!
//! GCN compares floats only in the vector unit, so even a branch on a constant goes through a mask.
//! Masks are followed as booleans of the IR, in which whatever differs between lanes is opaque.
//!
//! ```text
//! s_load_dword    s4, s[0:1], 0       ; a flag
//! v_cmp_eq_f32    vcc, s4, 0
//! s_cbranch_vccnz done                ; the next block's guard is that s4 is not 0.0
//! s_load_dwordx8  s[8:15], s[2:3], 0  ; so s[2:3] may dangle when it is
//! ```

use mersey_gcn::{
    BranchCondition, Condition, DescriptorKind, Effects, Family, Fields, Instruction, Opcode,
    Operand, ScalarAlu, ScalarBase, Sgpr, VectorAlu, VectorCompare, VectorForm,
};
use mersey_interface::Slot;
use mersey_ir::{EntityRef, Input, Op, Relation, Type, Value};
use mersey_resolve::Veto;

use super::Tracer;
use crate::cfg::{GuestBlock, GuestInst, Mode, Program, Test, vector_writes};
use crate::registers::{Def, Register};

/// How deep a mask's formula is looked into, and how far back the copy of a scalar is looked for.
const MAX_DEPTH: usize = 8;
const EXEC: Operand = Operand::Sgpr(Sgpr::EXEC_LO);

#[derive(Debug, Default)]
pub(super) struct Guards {
    /// The guard of the block that is being run.
    pub reach: Value,
    are_wanted: bool,
    trusts_buffers: bool,
    /// The shader may have loaded what the CPU would not see.
    is_stale: bool,
    blocks: Vec<Value>,
    /// Each use of a descriptor.
    uses: Vec<(Slot, DescriptorKind, Value)>,
    /// Those of each mask that has been asked about.
    bounds: Vec<Option<Bounds>>,
}

/// What uniform data say about a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Bounds {
    /// False only if no lane is set.
    may: Value,
    /// True only if some lane is.
    some: Value,
    /// True only if every lane is.
    all: Value,
}

impl Bounds {
    const OPAQUE: Self = Self {
        may: Value::TRUE,
        some: Value::FALSE,
        all: Value::FALSE,
    };
}

impl Guards {
    pub fn prepare(&mut self, program: &Program, mode: Mode) {
        let is_later = |at: &u32| !program.blocks[0].insts.contains(at);
        self.are_wanted = !program.skips_vectors
            && (!program.faults.is_empty() || program.accesses.iter().any(is_later));
        self.trusts_buffers = !mode.constants_on_gpu;
    }

    pub fn enter(&mut self, number: usize) {
        if self.are_wanted {
            self.reach = self.blocks[number];
        }
    }

    pub fn note_load(&mut self, inst: &GuestInst, base: ScalarBase) {
        self.is_stale |= inst.is_late || base == ScalarBase::Buffer && !self.trusts_buffers;
    }
}

impl Tracer {
    pub(super) fn start_guards(&mut self, program: &Program) {
        let guards = &mut self.guards;
        (guards.reach, guards.is_stale) = (Value::TRUE, false);
        guards.uses.clear();
        if guards.are_wanted {
            guards.blocks.clear();
            guards.blocks.resize(program.blocks.len(), Value::FALSE);
            guards.bounds.clear();
            let exec = self.regs.b.input(Input::Covered, Type::Bool);
            self.regs.set_mask(Sgpr::EXEC_LO, exec);
        }
    }

    #[inline]
    fn is_known_mask(&self, operand: Operand) -> bool {
        self.is_known(operand, self.regs.isa.mask_dwords())
    }

    /// Gives an operand an opaque mask, unless it is known.
    fn name_mask(&mut self, operand: Operand) {
        if let (Operand::Sgpr(first), false) = (operand, self.is_known_mask(operand)) {
            let mask = self.regs.b.unknown(Type::Bool, [Value::NONE; 2]);
            self.regs.set_mask(first, mask);
        }
    }

    /// Whether an instruction combines masks. If it does, those that it reads become known.
    #[inline]
    pub(super) fn reads_masks(&mut self, instruction: &Instruction, alu: &ScalarAlu) -> bool {
        if !self.guards.are_wanted {
            return false;
        }
        let signature = instruction.opcode.signature();
        let sources = &alu.src[..signature.src.len().min(2)];
        let is_plain = |it: &Operand| matches!(it, Operand::Sgpr(_) | Operand::Int(0 | -1));
        let is_mask = |&it: &Operand| it == EXEC || self.is_known_mask(it) && self.regs.is_mask(it);
        let has_width = || {
            signature
                .dst
                .is_some_and(|ty| ty.dwords() == instruction.isa.mask_dwords())
        };
        let combines = match instruction.opcode.family() {
            Family::SaveExec(_) | Family::WriteExec(_) => has_width(),
            Family::ScalarLogic(_) => has_width() && sources.iter().any(is_mask),
            _ => false,
        };
        if !combines || !sources.iter().all(is_plain) {
            return false;
        }
        let exec = signature
            .effects
            .contains(Effects::WRITES_EXEC)
            .then_some(EXEC);
        sources
            .iter()
            .copied()
            .chain(exec)
            .for_each(|source| self.name_mask(source));
        true
    }

    /// The scalar that an operand holds in the active lanes. `before` is the block so far.
    fn uniform(&self, operand: Operand, before: &[GuestInst]) -> Option<Operand> {
        let Operand::Vgpr(vgpr) = operand else {
            return self.is_known(operand, 1).then_some(operand);
        };
        let mut changed = 0;
        for GuestInst { instruction, .. } in before.iter().rev().take(MAX_DEPTH) {
            changed |= instruction.scalar_writes().registers;
            if vector_writes(instruction).contains(&vgpr.index()) {
                let (Opcode::VMovB32, Fields::VectorAlu(alu)) =
                    (instruction.opcode, instruction.fields)
                else {
                    return None;
                };
                let is_kept = |sgpr: Sgpr| changed >> (sgpr.0 % 128) & 1 == 0;
                let holds = match alu.src[0] {
                    Operand::Sgpr(sgpr) => is_kept(sgpr) && self.is_known(alu.src[0], 1),
                    other => other.constant32().is_some(),
                };
                let same_lanes = is_kept(Sgpr::EXEC_LO) && is_kept(Sgpr::EXEC_HI);
                return (holds && same_lanes && alu.form == VectorForm::Short)
                    .then_some(alu.src[0]);
            }
        }
        None
    }

    /// Runs a vector compare, if it compares two known scalars.
    pub(super) fn compare(
        &mut self,
        compare: VectorCompare,
        alu: &VectorAlu,
        before: &[GuestInst],
    ) -> Option<()> {
        use mersey_gcn::Type::{F32, I32, U32};
        let is_plain = self.guards.are_wanted
            && matches!(alu.form, VectorForm::Short | VectorForm::Long)
            && alu.abs | alu.neg == 0
            && !matches!(
                compare.condition,
                Condition::Class | Condition::Never | Condition::Always
            );
        let relation = Relation(compare.condition as u8);
        let (op, ty) = match compare.ty {
            F32 if is_plain => (Op::FCmp(relation), Type::F32),
            I32 if is_plain => (Op::SCmp(relation), Type::U32),
            U32 if is_plain => (Op::UCmp(relation), Type::U32),
            _ => return None,
        };
        let sources = [
            self.uniform(alu.src[0], before)?,
            self.uniform(alu.src[1], before)?,
        ];
        let [x, y] = sources.map(|it| self.regs.operand(it, ty));
        let mut test = self.regs.b.test(op, x, y);
        if ty == Type::F32 {
            // Whether a denormal counts as zero is up to the float mode and the host.
            let bits = sources.map(|it| self.regs.operand(it, Type::U32));
            let lanes = self.regs.b.unknown(Type::Bool, [Value::NONE; 2]);
            let b = &mut self.regs.b;
            let [x, y] = bits.map(|bits| {
                let size = b.with(Op::BitAnd, bits, u32::MAX >> 1);
                let below = b.with(Op::Sub, size, 1);
                b.is(below, Relation::LT, 0x7f_ffff)
            });
            let is_open = b.or(x, y);
            let is_decided = b.not(is_open);
            let cases = [b.and(is_decided, test), b.and(is_open, lanes)];
            test = b.or(cases[0], cases[1]);
        }
        self.name_mask(EXEC);
        let exec = self.regs.exec();
        let mask = self.regs.b.and(exec, test);
        let exec = compare.writes_exec.then_some(Sgpr::EXEC_LO);
        for dst in alu.sdst.into_iter().chain(exec) {
            self.regs.set_mask(dst, mask);
        }
        Some(())
    }

    fn bounds(&mut self, mask: Value, depth: usize) -> Bounds {
        if let Some(&Some(known)) = self.guards.bounds.get(mask.index()) {
            return known;
        }
        let (found, all) = (self.find_bounds(mask, depth), &mut self.guards.bounds);
        all.resize(all.len().max(mask.index() + 1), None);
        *all[mask.index()].insert(found)
    }

    fn find_bounds(&mut self, mask: Value, depth: usize) -> Bounds {
        let inst = self.regs.b[mask];
        let arity = match inst.op {
            Op::Input(Input::Covered) => {
                return Bounds {
                    some: Value::TRUE,
                    ..Bounds::OPAQUE
                };
            }
            Op::InverseBallot | Op::Unknown => return Bounds::OPAQUE,
            _ if inst.uniform
                && self
                    .computed(mask)
                    .is_some_and(|word| self.actions.is_fixed(word)) =>
            {
                return Bounds {
                    may: mask,
                    some: mask,
                    all: mask,
                };
            }
            Op::Not | Op::Any | Op::QuadAny if depth > 0 => 1,
            Op::And | Op::Or if depth > 0 => 2,
            _ => return Bounds::OPAQUE,
        };
        let x = self.bounds(inst.args[0], depth - 1);
        let y = if arity == 2 {
            self.bounds(inst.args[1], depth - 1)
        } else {
            x
        };
        let b = &mut self.regs.b;
        match inst.op {
            _ if [x, y] == [Bounds::OPAQUE; 2] => x,
            Op::Not => Bounds {
                may: b.not(x.all),
                some: b.not(x.may),
                all: b.not(x.may),
            },
            Op::Any => Bounds { all: x.some, ..x },
            Op::And => {
                let ways = [b.and(x.some, y.all), b.and(x.all, y.some)];
                Bounds {
                    may: b.and(x.may, y.may),
                    some: b.or(ways[0], ways[1]),
                    all: b.and(x.all, y.all),
                }
            }
            Op::Or => Bounds {
                may: b.or(x.may, y.may),
                some: b.or(x.some, y.some),
                all: b.or(x.all, y.all),
            },
            _ => x,
        }
    }

    /// The guards of the two ways out of a block that has been run.
    pub(super) fn edge_guards(&mut self, block: &GuestBlock) -> [Value; 2] {
        use BranchCondition::*;
        let reach = self.guards.reach;
        let condition = match block
            .test
            .filter(|_| self.guards.are_wanted && !self.guards.is_stale)
        {
            Some(Test::Guest(condition)) => condition,
            Some(Test::SelectorBelow(bound))
                if self.regs.get(Register::SELECTOR) != Def::UNKNOWN =>
            {
                let selector = self.regs.read(Register::SELECTOR, Type::U32);
                let test = self.regs.b.is(selector, Relation::LT, bound);
                return self.ways(test);
            }
            _ => return [reach; 2],
        };
        let pair = if matches!(condition, Vccz | Vccnz) {
            Sgpr::VCC_LO
        } else {
            Sgpr::EXEC_LO
        };
        let test = match condition {
            Scc0 | Scc1 if self.is_known(Operand::Scc, 1) => {
                self.regs.read(Register::SCC, Type::Bool)
            }
            Vccz | Vccnz | Execz | Execnz if self.is_known_mask(Operand::Sgpr(pair)) => {
                self.regs.is_zero(pair)
            }
            _ => return [reach; 2],
        };
        let mut ways = self.ways(test);
        if matches!(condition, Scc0 | Vccnz | Execnz) {
            ways.reverse();
        }
        ways
    }

    /// The guards of the way on which a test holds, and of the other.
    fn ways(&mut self, test: Value) -> [Value; 2] {
        let (bounds, b) = (self.bounds(test, MAX_DEPTH), &mut self.regs.b);
        [bounds.may, b.not(bounds.all)].map(|way| b.and(self.guards.reach, way))
    }

    pub(super) fn arrive_at(&mut self, block: usize, guard: Value) {
        if self.guards.are_wanted {
            self.guards.blocks[block] = self.regs.b.or(self.guards.blocks[block], guard);
        }
    }

    /// The guard of an access by the active lanes.
    #[inline]
    pub(super) fn vector_guard(&mut self) -> Value {
        if !self.guards.are_wanted || self.guards.is_stale || !self.is_known_mask(EXEC) {
            return self.guards.reach;
        }
        let exec = self.regs.exec();
        let may = self.bounds(exec, MAX_DEPTH).may;
        self.regs.b.and(self.guards.reach, may)
    }

    /// The word that holds a guard, unless that is always true.
    #[inline]
    pub(super) fn guard_word(&mut self, guard: Value) -> Option<Slot> {
        if guard == Value::TRUE {
            None
        } else {
            self.computed(guard)
        }
    }

    /// As [`Self::guard_word`], for a load. Linking needs the V#s and the strides of rings whether
    /// or not they are used.
    #[inline]
    pub(super) fn load_guard(&mut self, guard: Value) -> Option<Slot> {
        if self.has_rings {
            None
        } else {
            self.guard_word(guard)
        }
    }

    #[inline]
    pub(super) fn guard_descriptor(&mut self, slot: Slot, kind: DescriptorKind, guard: Value) {
        if self.guards.are_wanted && !(self.has_rings && kind == DescriptorKind::Buffer) {
            self.guards.uses.push((slot, kind, guard));
        }
    }

    /// Adds a veto for each descriptor whose uses may all be ruled out.
    pub(super) fn veto(&mut self, vetoes: &mut Vec<Veto>) {
        let mut uses = std::mem::take(&mut self.guards.uses);
        uses.sort_unstable_by_key(|&(descriptor, _, guard)| (descriptor, guard));
        for group in uses.chunk_by(|a, b| a.0 == b.0) {
            let (descriptor, kind, _) = group[0];
            let any = group
                .iter()
                .fold(Value::FALSE, |any, it| self.regs.b.or(any, it.2));
            vetoes.extend(self.guard_word(any).map(|guard| Veto {
                descriptor,
                kind,
                guard,
            }));
        }
        self.guards.uses = uses;
    }
}
