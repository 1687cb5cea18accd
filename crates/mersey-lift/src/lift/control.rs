//! Scalar instructions that do more than compute: barriers, the mode register, indexed registers.

use mersey_gcn::{Family, Instruction, Opcode, Operand, ScalarAlu, Sgpr};
use mersey_interface::Cause;
use mersey_ir::{Op, Relation, Type, Value};
use smallvec::SmallVec;

use super::Lifter;
use super::float::MODE_BITS;
use crate::wave::Cell;

/// The number of the `MODE` hardware register.
const MODE: u16 = 1;
/// Where `MODE` has the flag of `s_setvskip`, and above it the depth of the stack of forks.
const SKIP_BIT: u32 = 28;

/// The register, the lowest bit and the mask of bits that `s_getreg` or `s_setreg` names.
fn hardware_field(imm: u16) -> (u16, u32, u32) {
    let offset = u32::from(imm >> 6 & 31);
    (imm & 63, offset, u32::MAX >> (31 - (imm >> 11)) << offset)
}

impl Lifter<'_, '_> {
    /// Lifts a scalar instruction that the scalar ALU leaves alone. False if it is not one.
    pub(super) fn control(&mut self, opcode: Opcode, alu: &ScalarAlu) -> bool {
        use Opcode::*;
        match (opcode, alu.sdst) {
            (SNop | SWaitcnt | SSleep | SSetprio | SIcacheInv, _)
            | (SIncperflevel | SDecperflevel | STtracedata | SEndpgm | SSetpcB64, _) => {}
            (SBarrier, _) => self.barrier(),
            (SCbranchIFork | SCbranchGFork, _) => self.fork(opcode, alu),
            (SCbranchJoin, _) => self.join(alu),
            (SSetvskip, _) => self.set_vector_skip(alu),
            (SSendmsg, _) => self.send_message(alu.imm),
            (SSetregB32 | SSetregImm32B32, _) => self.set_register(alu),
            (SGetregB32, Some(dst)) => self.get_register(dst, alu.imm),
            (SMovrelsB32 | SMovrelsB64 | SMovreldB32 | SMovreldB64, Some(dst)) => {
                self.move_indexed_scalar(opcode, dst, alu.src[0]);
            }
            _ => return matches!(opcode.family(), Family::Branch(_)),
        }
        true
    }

    fn set_register(&mut self, alu: &ScalarAlu) {
        let (register, offset, mask) = hardware_field(alu.imm);
        if register != MODE || mask >> SKIP_BIT != 0 {
            return self.unsupported("only the float and exception bits of MODE can be written");
        }
        let value = self.w.operand(alu.src[0], Type::U32);
        let placed = self.w.b.with(Op::Shl, value, offset);
        self.set_mode_bits(mask & MODE_BITS, placed);
    }

    fn get_register(&mut self, dst: Sgpr, imm: u16) {
        let (register, offset, mask) = hardware_field(imm);
        if register != MODE || mask & !(MODE_BITS | u32::MAX << SKIP_BIT) != 0 {
            let message = "state that describes the chip or its exceptions reads as zero";
            self.approximate(Cause::UnsupportedInstruction, message);
        }
        let (skips, depth) = (
            self.w.cell(Cell::VECTOR_SKIP, Type::Bool),
            self.w.cell(Cell::FORK_DEPTH, Type::U32),
        );
        let (floats, b) = (self.mode_bits(mask & MODE_BITS), &mut self.w.b);
        let parts = [b.bit(skips), b.with(Op::Shl, depth, 1)];
        let top = b.apply(Op::BitOr, parts);
        let top = b.with(Op::Shl, top, SKIP_BIT);
        let mode = b.apply(Op::BitOr, [top, floats]);
        let bits = b.with(Op::BitAnd, mode, if register == MODE { mask } else { 0 });
        let value = b.with(Op::Shr, bits, offset);
        self.w.set_scalar(dst, value);
    }

    pub(super) fn read_clock(&mut self, instruction: &Instruction) {
        self.approximate(Cause::UnsupportedInstruction, "the clock reads as zero");
        instruction
            .scalar_writes()
            .iter()
            .for_each(|sgpr| self.w.set_scalar(sgpr, Value::ZERO));
    }

    /// The values from 0 to below `count` that `M0` may have, each with the test for it.
    pub(super) fn indices(&mut self, count: u32) -> SmallVec<[(u8, Value); 256]> {
        let m0 = self.w.operand(Operand::Sgpr(Sgpr::M0), Type::U32);
        let b = &mut self.w.b;
        let possible = b.possible_bits(m0);
        let candidates = (0..count).filter(|index| index & !possible == 0);
        let tests = candidates.map(|index| (index as u8, b.is(m0, Relation::EQ, index)));
        tests.filter(|&(_, test)| test != Value::FALSE).collect()
    }

    /// Beyond the registers, an indexed source reads `s0` and an indexed destination is not
    /// written.
    fn move_indexed_scalar(&mut self, opcode: Opcode, dst: Sgpr, source: Operand) {
        let dwords = opcode.signature().src[0].dwords();
        let room = |first: Sgpr| u32::from((Sgpr::GENERAL + 1).saturating_sub(first.0 + dwords));
        let read = |lifter: &mut Self, sgpr: Sgpr| lifter.w.operand(Operand::Sgpr(sgpr), Type::U32);

        if matches!(opcode, Opcode::SMovreldB32 | Opcode::SMovreldB64) {
            let values = match dwords {
                1 => [self.w.operand(source, Type::U32); 2],
                _ => self.w.pair(source, mersey_gcn::Type::B64),
            };
            for (index, test) in self.indices(room(dst)) {
                for half in 0..dwords {
                    let old = read(self, dst.plus(index + half));
                    let new = self.w.b.select(test, values[usize::from(half)], old);
                    self.w.set_scalar(dst.plus(index + half), new);
                }
            }
            return;
        }
        let Operand::Sgpr(first) = source else {
            return self.unsupported("its source is not a register");
        };
        let mut values = [0, 1].map(|half| read(self, Sgpr(half)));
        for (index, test) in self.indices(room(first)) {
            for half in 0..dwords {
                let (new, old) = (
                    read(self, first.plus(index + half)),
                    &mut values[usize::from(half)],
                );
                *old = self.w.b.select(test, new, *old);
            }
        }
        (0..dwords).for_each(|half| self.w.set_scalar(dst.plus(half), values[usize::from(half)]));
    }
}
