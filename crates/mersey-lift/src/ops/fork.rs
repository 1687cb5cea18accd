//! Forks and joins, which keep the side that waits on a stack in the first SGPRs: its `EXEC`, then
//! its address. Also `s_setvskip`, the other way to pass over code without a plain branch.

use mersey_gcn::{self as gcn, Instruction, Opcode, Operand, ScalarAlu, Sgpr};
use mersey_ir::{Builder, Op, Relation, Type, Value, wide};

use super::Lifter;
use crate::cfg::{Location, vector_writes};
use crate::registers::Register;

/// The depth of the stack is kept modulo eight.
const DEPTH_BITS: u32 = 7;

fn count_lanes(b: &mut Builder, mask: Value) -> Value {
    let halves = [0, 1].map(|half| {
        let bits = b.op(Op::Ballot(half), Type::U32, [mask]);
        b.apply(Op::BitCount, [bits])
    });
    b.apply(Op::Add, halves)
}

impl Lifter<'_, '_> {
    /// The side with fewer lanes goes first. The block's branch follows.
    pub(super) fn fork(&mut self, opcode: Opcode, alu: &ScalarAlu) {
        let next = self.inst().location.plus(4 * i32::from(self.inst().size));
        let target = match opcode {
            Opcode::SCbranchIFork => self.w.address_of(next.plus(4 * i32::from(alu.imm as i16))),
            _ => self.w.pair(alu.src[1], gcn::Type::B64),
        };
        let next = self.w.address_of(next);
        let depth = self.w.read(Register::FORK_DEPTH, Type::U32);
        let (exec, test) = (self.w.exec(), self.w.mask(alu.src[0]));
        let b = &mut self.w.b;
        let others = b.not(test);
        let sides @ [passing, failing] = [test, others].map(|lanes| b.and(exec, lanes));
        let [passed, failed] = sides.map(|side| count_lanes(b, side));
        let [some_pass, some_fail] = [passed, failed].map(|count| b.is(count, Relation::NE, 0));
        let splits = b.and(some_pass, some_fail);
        let fewer_pass = b.test(Op::UCmp(Relation::LE), passed, failed);
        let none_fail = b.not(some_fail);
        let taken = b.select(splits, fewer_pass, none_fail);

        let now = b.select(taken, passing, failing);
        let later = b.select(taken, failing, passing);
        let lanes = [0, 1].map(|half| b.op(Op::Ballot(half), Type::U32, [later]));
        let entry = [lanes, wide::select(b, taken, next, target)];
        let step = b.bit(splits);
        let deeper = b.apply(Op::Add, [depth, step]);
        let deeper = b.with(Op::BitAnd, deeper, DEPTH_BITS);
        for level in 0..self.program.fork_levels {
            let is_top = self.w.b.is(depth, Relation::EQ, level.into());
            let pushes = self.w.b.and(splits, is_top);
            for (&word, at) in entry.as_flattened().iter().zip(4 * level..) {
                let old = self.w.operand(Operand::Sgpr(Sgpr(at)), Type::U32);
                let new = self.w.b.select(pushes, word, old);
                self.w.set_scalar(Sgpr(at), new);
            }
        }
        self.w.set_mask(Sgpr::EXEC_LO, now);
        self.w.write(Register::FORK_DEPTH, deeper);
        self.w.write(Register::LEAPS, taken);
    }

    /// Takes up the side that waits, unless the stack is back at the depth that is given.
    pub(super) fn join(&mut self, alu: &ScalarAlu) {
        let saved = self.w.operand(alu.src[0], Type::U32);
        let depth = self.w.read(Register::FORK_DEPTH, Type::U32);
        let pops = self.w.b.test(Op::UCmp(Relation::NE), depth, saved);
        let top = self.w.b.with(Op::Sub, depth, 1);
        let top = self.w.b.with(Op::BitAnd, top, DEPTH_BITS);
        let mut entry = [Value::ZERO; 3];
        for level in 0..self.program.fork_levels {
            let is_top = self.w.b.is(top, Relation::EQ, level.into());
            for (word, at) in entry.iter_mut().zip(4 * level..) {
                let stacked = self.w.operand(Operand::Sgpr(Sgpr(at)), Type::U32);
                *word = self.w.b.select(is_top, stacked, *word);
            }
        }
        let exec = self.w.exec();
        let b = &mut self.w.b;
        let waiting = b.op(Op::InverseBallot, Type::Bool, [entry[0], entry[1]]);
        let (exec, depth) = (b.select(pops, waiting, exec), b.select(pops, top, depth));
        self.w.set_mask(Sgpr::EXEC_LO, exec);
        self.w.write(Register::FORK_DEPTH, depth);
        self.w.write(Register::RESUMES_AT, entry[2]);
        self.w.write(Register::LEAPS, pops);
    }

    /// Whether the side that a join took up starts at `location`.
    pub(super) fn resumes_at(&mut self, location: Location) -> Value {
        let address = self.w.read(Register::RESUMES_AT, Type::U32);
        let [low, _] = self.w.address_of(location);
        self.w.b.test(Op::UCmp(Relation::EQ), address, low)
    }

    pub(super) fn set_vector_skip(&mut self, alu: &ScalarAlu) {
        let [bits, number] = alu.src.map(|source| self.w.operand(source, Type::U32));
        let b = &mut self.w.b;
        let shifted = wide::shift_dword(b, Op::Shr, bits, number);
        let bit = b.with(Op::BitAnd, shifted, 1);
        let skips = b.is(bit, Relation::NE, 0);
        self.w.write(Register::VECTOR_SKIP, skips);
    }

    /// Lifts a vector instruction that does nothing while `s_setvskip` is in force: it runs with no
    /// lane on, and what it writes regardless of `EXEC` is put back.
    pub(crate) fn unless_skipped(&mut self, inst: &Instruction, lift: impl FnOnce(&mut Self)) {
        let skips = self.w.read(Register::VECTOR_SKIP, Type::Bool);
        if skips == Value::FALSE {
            return lift(self);
        }
        let scalars = inst
            .scalar_writes()
            .iter()
            .chain([Sgpr::EXEC_LO, Sgpr::EXEC_HI])
            .map(Register::sgpr);
        let lane_write = vector_writes(inst).filter(|_| inst.opcode == Opcode::VWritelaneB32);
        let spilled = lane_write.map(|number| Register::vgpr(gcn::Vgpr(number as u8)));
        let before = Vec::from_iter(
            scalars
                .chain(spilled)
                .map(|reg| (reg, self.w.read(reg, Type::U32))),
        );
        let (exec, runs) = (self.w.exec(), self.w.b.not(skips));
        let lanes = self.w.b.and(exec, runs);
        self.w.set_mask(Sgpr::EXEC_LO, lanes);
        lift(self);
        for (reg, old) in before {
            let new = self.w.read(reg, Type::U32);
            let kept = self.w.b.select(skips, old, new);
            self.w.write(reg, kept);
        }
    }
}
