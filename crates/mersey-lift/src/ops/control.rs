//! Scalar instructions that do more than compute: barriers, the mode register.

use mersey_gcn::{Family, Instruction, Opcode, ScalarAlu, Sgpr};
use mersey_interface::Cause;
use mersey_ir::{Op, Type, Value};

use super::Lifter;
use super::alu::float::MODE_BITS;
use crate::registers::Register;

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
        self.alu(Opcode::SSetregB32)
            .set_mode_bits(mask & MODE_BITS, placed);
    }

    fn get_register(&mut self, dst: Sgpr, imm: u16) {
        let (register, offset, mask) = hardware_field(imm);
        if register != MODE || mask & !(MODE_BITS | u32::MAX << SKIP_BIT) != 0 {
            let message = "state that describes the chip or its exceptions reads as zero";
            self.approximate(Cause::UnsupportedInstruction, message);
        }
        let skips = self.w.read(Register::VECTOR_SKIP, Type::Bool);
        let depth = self.w.read(Register::FORK_DEPTH, Type::U32);
        let floats = self.alu(Opcode::SGetregB32).mode_bits(mask & MODE_BITS);
        let b = &mut self.w.b;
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
}
