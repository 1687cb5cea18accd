//! Instructions that pick one of a few bindings as the shader runs.
//!
//! Such an instruction is lifted once for each, under a condition that holds for just one of them.

use mersey_gcn::{DescriptorKind, Operand, Sgpr};
use mersey_interface::Slot;
use mersey_ir::{Op, Relation, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Lifter;
use crate::cfg::{Captured, Conditions};
use crate::registers::Register;

/// One descriptor that an instruction may use.
#[derive(Clone)]
pub(super) struct Case {
    pub descriptor: Slot,
    pub holds: Value,
    /// What is known of variables where it holds.
    when: Conditions,
}

impl Case {
    pub fn excludes(&self, other: &Self) -> bool {
        self.when
            .iter()
            .any(|a| other.when.iter().any(|b| a.0 == b.0 && a.1 != b.1))
    }
}

pub(super) type Cases = SmallVec<[Case; 2]>;

impl Lifter<'_, '_> {
    fn variable(&mut self, number: u8) -> Value {
        self.w
            .read(Register::variable(self.program, number), Type::U32)
    }

    /// Lifts the instruction with `lift`, and sets the variables that it defines.
    pub(crate) fn capturing(&mut self, lift: impl FnOnce(&mut Self)) {
        lift(self);
        for capture in self.program.choices.captures_at(self.w.b.origin()) {
            let value = match capture.captured {
                Captured::Number(number) => self.w.b.uint(number),

                Captured::Scc => {
                    let scc = self.w.scc();
                    self.w.b.bit(scc)
                }
                Captured::Quotient(sgpr, step) => {
                    let value = self.w.operand(Operand::Sgpr(sgpr), Type::U32);
                    self.w.b.with(Op::Shr, value, step.ilog2())
                }
            };
            self.w
                .write(Register::variable(self.program, capture.variable), value);
        }
    }

    /// What the instruction's V#, T# or S# may be. `None` if that is not known.
    pub(super) fn cases(&mut self, kind: DescriptorKind) -> Option<Cases> {
        let inst = self.inst();
        let fixed = if kind == DescriptorKind::Sampler {
            inst.words
        } else {
            inst.descriptor
        };
        if let Some(descriptor) = fixed {
            return Some(smallvec![self.case(descriptor, Conditions::new())]);
        }
        let all = self.program.choices.get(self.w.b.origin(), kind)?;
        Some(
            all.iter()
                .map(|it| self.case(it.descriptor, it.when.clone()))
                .collect(),
        )
    }

    fn case(&mut self, descriptor: Slot, when: Conditions) -> Case {
        let holds = when.iter().fold(Value::TRUE, |holds, &(variable, number)| {
            let value = self.variable(variable);
            let is_so = self.w.b.is(value, Relation::EQ, number);
            self.w.b.and(holds, is_so)
        });
        Case {
            descriptor,
            holds,
            when,
        }
    }

    /// Lifts a vector instruction for the active lanes, if `holds`.
    #[inline]
    pub(super) fn provided(&mut self, holds: Value, lift: impl FnOnce(&mut Self)) {
        if holds == Value::TRUE {
            return lift(self);
        }
        let exec = self.w.exec();
        let lanes = self.w.b.and(exec, holds);
        self.with_exec(lanes, lift);
    }

    /// Lifts something for these lanes.
    #[inline]
    pub(super) fn with_exec(&mut self, lanes: Value, lift: impl FnOnce(&mut Self)) {
        let regs = [Sgpr::EXEC_LO, Sgpr::EXEC_HI].map(Register::sgpr);
        let saved = regs.map(|reg| self.w.get(reg));
        self.w.set_mask(Sgpr::EXEC_LO, lanes);
        lift(self);
        regs.into_iter()
            .zip(saved)
            .for_each(|(reg, def)| self.w.set(reg, def));
    }

    /// Lifts a load of `count` SGPRs for each case, and keeps what the one that holds has loaded.
    pub(super) fn scalar_cases(
        &mut self,
        cases: &[Case],
        (first, count): (Sgpr, u8),
        lift: impl Fn(&mut Self, Slot),
    ) {
        let regs = || (0..count).map(|at| Register::sgpr(first.plus(at)));
        let before = Vec::from_iter(regs().map(|reg| self.w.get(reg)));
        let mut values = vec![Value::ZERO; before.len()];
        for case in cases {
            regs()
                .zip(&before)
                .for_each(|(reg, &def)| self.w.set(reg, def));
            lift(self, case.descriptor);
            for (reg, value) in regs().zip(&mut values) {
                let loaded = self.w.read(reg, Type::U32);
                *value = self.w.b.select(case.holds, loaded, *value);
            }
        }
        regs()
            .zip(values)
            .for_each(|(reg, value)| self.w.write(reg, value));
    }
}
