//! Scalar instructions that do more than compute: jumps, traps, the mode register.

use mersey_gcn::{Family, Instruction, Opcode, Operand, Rsrc2, ScalarAlu, Sgpr};
use mersey_interface::Cause;
use mersey_ir::{Builder, Input, Op, Relation, Type, Value};
use mersey_resolve::Question;

use super::Lifter;
use super::alu::float::MODE_BITS;
use crate::cfg::{HardwareField, SKIP_BIT, is_hint};
use crate::registers::Register;

/// `old` with those bits of `new` that a mask has.
fn with_bits(b: &mut Builder, old: Value, new: Value, mask: u32) -> Value {
    let parts = [
        b.with(Op::BitAnd, new, mask),
        b.with(Op::BitAnd, old, !mask),
    ];
    b.apply(Op::BitOr, parts)
}

impl Lifter<'_, '_> {
    /// Lifts a scalar instruction that the scalar ALU leaves alone. False if it is not one.
    pub(super) fn control(&mut self, opcode: Opcode, alu: &ScalarAlu) -> bool {
        use Opcode::*;
        match (opcode, alu.sdst) {
            (SIcacheInv | SIncperflevel | SDecperflevel | SSethalt, _)
            | (STtracedata | STtracedataImm, _) => {}
            (SEndpgm | SEndpgmSaved | SEndpgmOrderedPsDone | SCodeEnd, _) => self.end_wave(),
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
            (SSubvectorLoopBegin | SSubvectorLoopEnd, _) => self.subvector_loop(opcode, alu.sdst),
            (SSetregB32 | SSetregImm32B32, _) => self.set_register(alu.src[0]),
            (SRoundMode | SDenormMode, _) => self.set_register(Operand::Literal(alu.imm.into())),
            (SGetregB32, Some(dst)) => self.get_register(dst),
            (SMovrelsB32 | SMovrelsB64 | SMovreldB32 | SMovreldB64 | SMovrelsd2B32, Some(dst)) => {
                self.move_indexed_scalar(opcode, dst, alu.src[0]);
            }
            _ => return is_hint(opcode) || matches!(opcode.family(), Family::Branch(_)),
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
    fn set_register(&mut self, source: Operand) {
        let Some(field) = HardwareField::of(self.inst()) else {
            return;
        };
        let value = self.w.operand(source, Type::U32);
        let (placed, mask) = (
            self.w.b.with(Op::Shl, value, field.offset),
            field.mode_bits(),
        );
        if let Some(half) = field.flat_scratch_half() {
            let old = self.w.read(Register::FLAT_SCRATCH[half], Type::U32);
            let new = with_bits(&mut self.w.b, old, placed, field.mask);
            self.w.write(Register::FLAT_SCRATCH[half], new);
        }
        if mask != 0 {
            self.alu(Opcode::SSetregB32)
                .set_mode_bits(mask & MODE_BITS, placed);
        }
        if mask >> SKIP_BIT & 1 != 0 {
            let bit = self.w.b.field(placed, SKIP_BIT, 1);
            let skips = self.w.b.is(bit, Relation::NE, 0);
            self.w.write(Register::VECTOR_SKIP, skips);
        }
        if let bits @ 1.. = mask >> (SKIP_BIT + 1) {
            let (old, b) = (self.w.read(Register::FORK_DEPTH, Type::U32), &mut self.w.b);
            let new = b.with(Op::Shr, placed, SKIP_BIT + 1);
            let depth = with_bits(b, old, new, bits);
            self.w.write(Register::FORK_DEPTH, depth);
        }
    }

    fn get_register(&mut self, dst: Sgpr) {
        let Some(field) = HardwareField::of(self.inst()) else {
            return;
        };
        let whole = match field.flat_scratch_half() {
            Some(half) => self.w.read(Register::FLAT_SCRATCH[half], Type::U32),
            None if field.is_of_apertures() => self.w.apertures(),
            None => self.read_mode(field),
        };
        let bits = self.w.b.with(Op::BitAnd, whole, field.mask);
        let value = self.w.b.with(Op::Shr, bits, field.offset);
        self.w.set_scalar(dst, value);
    }

    /// Those bits of a field that are of `MODE`, in their places.
    fn read_mode(&mut self, field: HardwareField) -> Value {
        let mask = field.mode_bits();
        if mask == 0 || mask & !(MODE_BITS | u32::MAX << SKIP_BIT) != 0 {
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
        b.with(Op::BitAnd, mode, mask)
    }

    /// A subvector loop runs its body for each half of the wave that has lanes, while the other half of
    /// `EXEC` waits in an SGPR. The block's branch follows.
    fn subvector_loop(&mut self, opcode: Opcode, sgpr: Option<Sgpr>) {
        let [low, high] = self
            .w
            .pair(Operand::Sgpr(Sgpr::EXEC_LO), mersey_gcn::Type::B64);
        let saved = self
            .w
            .operand(sgpr.map_or(Operand::Null, Operand::Sgpr), Type::U32);
        let b = &mut self.w.b;
        let [no_low, no_high] = [low, high].map(|it| b.is(it, Relation::EQ, 0));
        let (leaps, exec, saved) = if opcode == Opcode::SSubvectorLoopBegin {
            let is_idle = b.and(no_low, no_high);
            let waiting = b.select(no_low, Value::ZERO, high);
            let exec = [low, b.select(no_low, high, Value::ZERO)];
            (is_idle, exec, b.select(is_idle, saved, waiting))
        } else {
            let waits = b.is(saved, Relation::NE, 0);
            let repeats = b.and(no_high, waits);
            let after_low = b.select(waits, Value::ZERO, low);
            let exec = [
                b.select(no_high, after_low, saved),
                b.select(no_high, saved, high),
            ];
            (repeats, exec, b.select(repeats, low, saved))
        };
        self.w.set_scalar(sgpr.unwrap_or(Sgpr::NULL), saved);
        self.w.set_pair(Sgpr::EXEC_LO, exec);
        self.w.write(Register::LEAPS, leaps);
    }

    pub(super) fn read_wave_number(&mut self, dst: Sgpr) {
        let has_waves = self.program.has_workgroup() && self.module.threads() > self.guest.lanes;
        let number = match has_waves {
            true => self.w.b.input(Input::WaveIndex, Type::U32),
            false => Value::ZERO,
        };
        self.w.set_scalar(dst, number);
    }

    pub(super) fn read_clock(&mut self, instruction: &Instruction) {
        self.approximate(Cause::UnsupportedInstruction, "the clock reads as zero");
        instruction
            .scalar_writes()
            .iter()
            .for_each(|sgpr| self.w.set_scalar(sgpr, Value::ZERO));
    }
}
