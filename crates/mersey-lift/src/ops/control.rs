//! Scalar instructions that do more than compute: jumps, traps, the mode register.

use mersey_gcn::{Family, Instruction, Opcode, Rsrc2, ScalarAlu, Sgpr};
use mersey_interface::Cause;
use mersey_ir::{Op, Relation, Type, Value};
use mersey_resolve::Question;

use super::Lifter;
use super::alu::float::MODE_BITS;
use crate::cfg::{MODE, SKIP_BIT, hardware_field};
use crate::registers::Register;

impl Lifter<'_, '_> {
    /// Lifts a scalar instruction that the scalar ALU leaves alone. False if it is not one.
    pub(super) fn control(&mut self, opcode: Opcode, alu: &ScalarAlu) -> bool {
        use Opcode::*;
        match (opcode, alu.sdst) {
            (SNop | SWaitcnt | SSleep | SSetprio | SIcacheInv, _)
            | (SIncperflevel | SDecperflevel | STtracedata | SSethalt, _) => {}
            (SEndpgm, _) => self.end_wave(),
            (SSetkill, _) if alu.imm & 1 != 0 => self.end_wave(),
            (SSetkill, _) => {}
            (STrap, _) => self.trap(),
            (SSetpcB64 | SRfeB64 | SSwappcB64, _) => {
                self.choose_target(alu);
                return opcode != SSwappcB64;
            }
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

    fn end_wave(&mut self) {
        if let Some(fault) = self.program.fault_at(self.w.b.origin())
            && fault
                .guard
                .is_none_or(|guard| self.state.holds(Question::Reaches(guard)))
        {
            let message = format!("{}; a wave that gets here ends", fault.diagnostic.message);
            self.approximate(fault.diagnostic.cause, &message);
        }
    }

    /// Without a handler, a trap does nothing.
    fn trap(&mut self) {
        if self
            .state
            .bits(self.program.stage.rsrc2().field(Rsrc2::FIELDS.trap_present))
            != 0
        {
            let message =
                "Vulkan cannot stop a wave for a debugger, so the trap handler does not run";
            self.approximate(Cause::UnsupportedState, message);
        }
    }

    fn choose_target(&mut self, alu: &ScalarAlu) {
        let jumps = self.program.jumps.as_deref();
        if let Some(targets) = jumps.and_then(|it| it.switches.get(&self.w.b.origin())) {
            let address = self.w.pair(alu.src[0], mersey_gcn::Type::B64);
            self.w.select_target(address, targets);
        }
    }

    /// The other registers are read-only or the debugger's.
    fn set_register(&mut self, alu: &ScalarAlu) {
        let (MODE, offset, mask) = hardware_field(alu.imm) else {
            return;
        };
        let value = self.w.operand(alu.src[0], Type::U32);
        let placed = self.w.b.with(Op::Shl, value, offset);
        self.alu(Opcode::SSetregB32)
            .set_mode_bits(mask & MODE_BITS, placed);
        if mask >> SKIP_BIT & 1 != 0 {
            let bit = self.w.b.field(placed, SKIP_BIT, 1);
            let skips = self.w.b.is(bit, Relation::NE, 0);
            self.w.write(Register::VECTOR_SKIP, skips);
        }
        if let bits @ 1.. = mask >> (SKIP_BIT + 1) {
            let (old, b) = (self.w.read(Register::FORK_DEPTH, Type::U32), &mut self.w.b);
            let new = b.with(Op::Shr, placed, SKIP_BIT + 1);
            let parts = [
                b.with(Op::BitAnd, new, bits),
                b.with(Op::BitAnd, old, !bits),
            ];
            let depth = b.apply(Op::BitOr, parts);
            self.w.write(Register::FORK_DEPTH, depth);
        }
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
