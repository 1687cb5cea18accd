//! Instructions that pick one of a few bindings as the shader runs.
//!
//! Such an instruction is lifted once for each, under a condition that holds for just one of them.

use mersey_gcn::{DescriptorKind, Operand, Sgpr};
use mersey_interface::Slot;
use mersey_ir::{Op, Relation, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Lifter;
use crate::cfg::{Captured, Conditions};
use crate::registers::Cell;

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
        self.w.cell(Cell::variable(self.program, number), Type::U32)
    }

    /// Lifts the site with `lift`, and sets the variables that it defines.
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
                .set_cell(Cell::variable(self.program, capture.variable), value);
        }
    }

    /// What the site's V#, T# or S# may be. `None` if that is not known.
    pub(super) fn cases(&mut self, kind: DescriptorKind) -> Option<Cases> {
        let site = self.site();
        let fixed = if kind == DescriptorKind::Sampler {
            site.words
        } else {
            site.descriptor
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
        let cells = [Sgpr::EXEC_LO, Sgpr::EXEC_HI].map(Cell::sgpr);
        let (saved, exec) = (cells.map(|cell| self.w.get(cell)), self.w.exec());
        let lanes = self.w.b.and(exec, holds);
        self.w.set_mask(Sgpr::EXEC_LO, lanes);
        lift(self);
        cells
            .into_iter()
            .zip(saved)
            .for_each(|(cell, def)| self.w.set(cell, def));
    }

    /// Lifts a load of `count` SGPRs for each case, and keeps what the one that holds has loaded.
    pub(super) fn scalar_cases(
        &mut self,
        cases: &[Case],
        (first, count): (Sgpr, u8),
        lift: impl Fn(&mut Self, Slot),
    ) {
        let cells = || (0..count).map(|at| Cell::sgpr(first.plus(at)));
        let before = Vec::from_iter(cells().map(|cell| self.w.get(cell)));
        let mut values = vec![Value::ZERO; before.len()];
        for case in cases {
            cells()
                .zip(&before)
                .for_each(|(cell, &def)| self.w.set(cell, def));
            lift(self, case.descriptor);
            for (cell, value) in cells().zip(&mut values) {
                let loaded = self.w.cell(cell, Type::U32);
                *value = self.w.b.select(case.holds, loaded, *value);
            }
        }
        cells()
            .zip(values)
            .for_each(|(cell, value)| self.w.set_cell(cell, value));
    }
}
