//! Atomics. One that the hardware lacks is a loop around `cmpxchg`.

use mersey_adreno_isa::Opcode::{self, *};
use mersey_adreno_isa::Type;
use mersey_adreno_isa::field::memory::{FIRST, SECOND, TYPE};
use mersey_ir::{AtomicOp, Relation, Space, Type as IrType, Value};

use super::memory::Target;
use super::slots::same_atomic;
use super::{Parts, Selector, one};
use crate::code::{Home, Inst, Order};
use crate::operand::Operand;

/// The instruction of local memory.
fn native(op: AtomicOp) -> Option<(Opcode, Type)> {
    Some(match op {
        AtomicOp::Swap => (AtomicXchg, Type::U32),
        AtomicOp::CompareSwap => (AtomicCmpxchg, Type::U32),
        AtomicOp::Add => (AtomicAdd, Type::U32),
        AtomicOp::Sub => (AtomicSub, Type::U32),
        AtomicOp::SMin => (AtomicMin, Type::S32),
        AtomicOp::UMin => (AtomicMin, Type::U32),
        AtomicOp::SMax => (AtomicMax, Type::S32),
        AtomicOp::UMax => (AtomicMax, Type::U32),
        AtomicOp::And => (AtomicAnd, Type::U32),
        AtomicOp::Or => (AtomicOr, Type::U32),
        AtomicOp::Xor => (AtomicXor, Type::U32),
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn atomic(&mut self, value: Value, space: Space, op: AtomicOp) -> Parts {
        let inst = &self.function[value];
        let ([mask, address, ..], data) = (inst.args, [2, 3].map(|at| self.scalar(inst.args[at])));
        match space {
            _ if inst.ty == IrType::U32x2 => return [self.lacks("64-bit atomics"); 4],
            Space::Guest(_) if !self.is_a6xx() => {
                return one(self.lacks("atomics, or stores of less than a dword, at raw addresses"));
            }
            Space::Private(array) => {
                let old = self.load_private(array, mask, address);
                let new = self.updated(op, old, data);
                self.store_private(array, mask, address, new);
                return one(old);
            }
            _ => {}
        }
        let target = self.target(space, address, Value::TRUE);
        if op == AtomicOp::Await {
            return one(self.wait_for(target, mask, data[0]));
        }
        let Some(operation) = native(op) else {
            return one(self.swap_until_it_holds(target, mask, |s, old| s.updated(op, old, data)));
        };
        self.guard_by(mask);
        let (is_guarded, first) = (self.guard.is_some(), self.code.insts.len());
        let data = &data[..1 + usize::from(op == AtomicOp::CompareSwap)];
        let old = self.native_atomic(target, operation, data);
        if is_guarded && self.source.schedule.is_used(value) {
            self.code.insts.insert(first, Inst::copy(old, 0.into()));
        } else if let Some(inst) = self.code.insts.last_mut() {
            inst.is_unread = true;
        }
        one(old)
    }

    fn native_atomic(
        &mut self,
        target: Target,
        (opcode, ty): (Opcode, Type),
        data: &[Operand],
    ) -> Operand {
        let (opcode, address) = match target {
            Target::Slot(element) => return self.slots.atomic(self, element, (opcode, ty), data),
            Target::Local(bytes, offset) => {
                let address = self.with(AddU, bytes, offset);
                (opcode, self.register(address))
            }
            Target::Global(address) => (same_atomic(AtomicGAdd, opcode), address),
        };
        let (data, old) = (self.collect(data), self.fresh(1));
        let inst = Inst::run(opcode, old, [address, data]).with(TYPE.put(ty as u32));
        self.access(inst, &[FIRST, SECOND], Order::Effect);
        old
    }

    /// The first guess at the old value is 0, which is also the result outside the mask.
    fn swap_until_it_holds(
        &mut self,
        target: Target,
        mask: Value,
        update: impl Fn(&mut Self, Operand) -> Operand,
    ) -> Operand {
        let guess = self.code.variable(1, Home::Anywhere);
        let [again, done] = [(); 2].map(|()| self.code.label());
        self.assign(guess, &[0.into()]);
        self.guard_by(mask);
        if let Some(guard) = self.guard.take() {
            self.branch(Br, Some(!guard), done);
        }
        self.place(again);
        let [old, ..] = self.copy_of(guess);
        let new = update(self, old);
        let seen = self.native_atomic(target, (AtomicCmpxchg, Type::U32), &[new, old]);
        let has_failed = self.test(CmpsU, Relation::NE, [seen, old]);
        self.assign(guess, &[seen]);
        self.branch(Br, Some(has_failed), again);
        self.place(done);
        self.copy_of(guess)[0]
    }

    fn wait_for(&mut self, target: Target, mask: Value, value: Operand) -> Operand {
        let [again, done] = [(); 2].map(|()| self.code.label());
        self.guard_by(mask);
        if let Some(guard) = self.guard.take() {
            self.branch(Br, Some(!guard), done);
        }
        self.place(again);
        let seen = self.native_atomic(target, (AtomicOr, Type::U32), &[0.into()]);
        let differs = self.test(CmpsU, Relation::NE, [seen, value]);
        self.branch(Br, Some(differs), again);
        self.place(done);
        value
    }

    /// What an atomic stores.
    fn updated(&mut self, op: AtomicOp, old: Operand, [value, extra]: [Operand; 2]) -> Operand {
        let plain = match op {
            AtomicOp::Swap => return value,
            AtomicOp::ReverseSub => return self.alu(SubU, [value, old]),
            AtomicOp::MaskOr => {
                let kept = self.alu(NotB, [extra]);
                let rest = self.alu(AndB, [old, kept]);
                return self.alu(OrB, [rest, value]);
            }
            AtomicOp::ClampedSub => {
                let larger = self.alu(MaxU, [old, value]);
                return self.alu(SubU, [larger, value]);
            }
            AtomicOp::FAdd => AddF,
            AtomicOp::Add => AddU,
            AtomicOp::Sub => SubU,
            AtomicOp::SMin => MinS,
            AtomicOp::UMin => MinU,
            AtomicOp::SMax => MaxS,
            AtomicOp::UMax => MaxU,
            AtomicOp::And => AndB,
            AtomicOp::Or => OrB,
            AtomicOp::Xor => XorB,
            _ => return self.chosen(op, old, [value, extra]),
        };
        self.alu(plain, [old, value])
    }

    /// The same, for one that chooses.
    fn chosen(&mut self, op: AtomicOp, old: Operand, [value, extra]: [Operand; 2]) -> Operand {
        let (test, sides) = match op {
            AtomicOp::Increment => (
                (CmpsU, Relation::GE, [old, value]),
                [0.into(), self.with(AddU, old, 1)],
            ),
            // Zero less one is the largest number.
            AtomicOp::Decrement => {
                let less = self.with(SubU, old, 1);
                ((CmpsU, Relation::GE, [less, value]), [value, less])
            }
            AtomicOp::Wrap => (
                (CmpsU, Relation::GE, [old, value]),
                [self.alu(SubU, [old, value]), self.alu(AddU, [old, extra])],
            ),
            AtomicOp::FMin => ((CmpsF, Relation::LT, [value, old]), [value, old]),
            AtomicOp::FMax => ((CmpsF, Relation::GT, [value, old]), [value, old]),
            AtomicOp::FCompareSwap => ((CmpsF, Relation::EQ, [old, extra]), [value, old]),
            _ => ((CmpsU, Relation::EQ, [old, extra]), [value, old]),
        };
        let holds = self.compare(test.0, test.1, test.2);
        self.select(holds, sides[0], sides[1])
    }
}
