//! Booleans, which are 0 or 1 in a full register, and the predicates that branches and guards test.

use mersey_adreno_isa::field::alu;
use mersey_adreno_isa::{Opcode, Register};
use mersey_ir::{Inst as Ir, Op, Relation, Value};

use super::Selector;
use crate::code::{Guard, Inst, Label};
use crate::operand::{Modifiers, Operand};

/// The bits of a comparison's condition. For floats, `NE` holds for a NaN too.
fn condition(relation: Relation) -> u64 {
    let order = [
        Relation::LT,
        Relation::LE,
        Relation::GT,
        Relation::GE,
        Relation::EQ,
    ];
    let code = order.iter().position(|&it| it == relation);
    alu::CONDITION.put(code.unwrap_or(order.len()) as u32)
}

/// The one instruction for a comparison, if there is one, and whether its result must be inverted.
fn native(op: Op) -> Option<(Opcode, Relation, bool)> {
    const ANY: u8 = 15;
    match op {
        Op::UCmp(relation @ Relation(1..7)) => Some((Opcode::CmpsU, relation, false)),
        Op::SCmp(relation @ Relation(1..7)) => Some((Opcode::CmpsS, relation, false)),
        Op::FCmp(Relation(13)) => Some((Opcode::CmpsF, Relation::NE, false)),
        Op::FCmp(relation @ Relation(1..=4 | 6)) => Some((Opcode::CmpsF, relation, false)),
        Op::FCmp(Relation(outcomes @ (9 | 11 | 12 | 14))) => {
            Some((Opcode::CmpsF, Relation(outcomes ^ ANY), true))
        }
        _ => None,
    }
}

impl Selector<'_> {
    pub(super) fn compare(
        &mut self,
        opcode: Opcode,
        relation: Relation,
        sources: [Operand; 2],
    ) -> Operand {
        self.alu_with(opcode, condition(relation), sources)
    }

    pub(super) fn is_nan(&mut self, x: Operand) -> Operand {
        self.compare(Opcode::CmpsF, Relation::NE, [x, x])
    }

    pub(super) fn boolean(&mut self, inst: &Ir) -> Operand {
        let [a, b] = [0, 1].map(|at| self.scalar(inst.args[at]));
        if let Some((opcode, relation, inverts)) = native(inst.op) {
            let result = self.compare(opcode, relation, [a, b]);
            return if inverts { !result } else { result };
        }
        match inst.op {
            Op::Not => !a,
            Op::And => self.and(a, b),
            Op::Or => self.or(a, b),
            Op::Xor => {
                let plain = [a, b].map(Operand::unmodified);
                let result = self.alu(Opcode::XorB, plain);
                result.modified(a.modifiers ^ b.modifiers)
            }
            Op::FCmp(Relation(5)) => self.differ(a, b),
            Op::FCmp(Relation(10)) => !self.differ(a, b),
            Op::FCmp(Relation::ORDERED) => !self.either_is_nan(a, b),
            Op::FCmp(Relation::UNORDERED) => self.either_is_nan(a, b),
            Op::UCmp(relation) | Op::SCmp(relation) | Op::FCmp(relation) => {
                u32::from(relation.0 != 0).into()
            }
            op => unreachable!("{op:?} gives no boolean"),
        }
    }

    fn differ(&mut self, a: Operand, b: Operand) -> Operand {
        let [below, above] =
            [Relation::LT, Relation::GT].map(|it| self.compare(Opcode::CmpsF, it, [a, b]));
        self.or(below, above)
    }

    fn either_is_nan(&mut self, a: Operand, b: Operand) -> Operand {
        let first = self.is_nan(a);
        let second = if a == b { 0.into() } else { self.is_nan(b) };
        self.or(first, second)
    }

    pub(super) fn and(&mut self, a: Operand, b: Operand) -> Operand {
        match (a, b) {
            _ if a.bits() == Some(1) || b.bits() == Some(0) => b,
            _ if b.bits() == Some(1) || a.bits() == Some(0) => a,
            _ if a.is_inverted() && b.is_inverted() => !self.alu(Opcode::OrB, [!a, !b]),
            _ => {
                // A negation inverts every bit, and the other side clears all but the lowest.
                let sources = self.sources(Opcode::AndB, [a, b].map(Operand::unmodified));
                let sources = [0, 1].map(|at| match [a, b][at].is_inverted() {
                    true => sources[at].modified(Modifiers::NEGATE),
                    false => sources[at],
                });
                let result = self.fresh(1);
                self.push(Inst::run(Opcode::AndB, result, sources));
                result
            }
        }
    }

    pub(super) fn or(&mut self, a: Operand, b: Operand) -> Operand {
        !self.and(!a, !b)
    }

    /// A predicate to overwrite.
    pub(super) fn next_predicate(&mut self) -> u8 {
        let predicate = self.recent.next_predicate;
        self.recent.next_predicate = if self.is_a6xx() {
            (predicate + 1) % 4
        } else {
            0
        };
        self.recent.predicates[usize::from(predicate)] = None;
        predicate
    }

    /// Compares into a predicate.
    pub(super) fn test(
        &mut self,
        opcode: Opcode,
        relation: Relation,
        sources: [Operand; 2],
    ) -> Guard {
        let (sources, predicate) = (self.sources(opcode, sources), self.next_predicate());
        let result = Operand::cell(Register::PREDICATE + u32::from(predicate));
        self.push(Inst::run(opcode, result, sources).with(condition(relation)));
        Guard {
            predicate,
            negates: false,
            is_vote: false,
        }
    }

    pub(super) fn test_operand(&mut self, boolean: Operand) -> Guard {
        let relation = if boolean.is_inverted() {
            Relation::EQ
        } else {
            Relation::NE
        };
        let sources = [boolean.unmodified(), 0.into()];
        self.test(Opcode::CmpsU, relation, sources)
    }

    /// A boolean in a predicate. A comparison nearby is made again there.
    pub(super) fn predicate(&mut self, value: Value) -> Guard {
        if let Some(&(_, guard)) = self
            .recent
            .predicates
            .iter()
            .flatten()
            .find(|it| it.0 == value)
        {
            return guard;
        }
        let inst = &self.function[value];
        let [a, b] = [0, 1].map(|at| self.scalar(inst.args[at]));
        let is_near = inst.block == self.current;
        let guard = match (inst.op, native(inst.op)) {
            _ if self.maker(value).is_none() => self.test_operand(self.scalar(value)),
            (Op::Not, _) => return !self.predicate(inst.args[0]),
            (_, Some((opcode, relation, inverts))) if is_near => Guard {
                negates: inverts,
                ..self.test(opcode, relation, [a, b])
            },
            (Op::And, _) if is_near && !(a.is_inverted() || b.is_inverted()) => {
                self.test_both(a, b)
            }
            _ => self.test_operand(self.scalar(value)),
        };
        self.recent.predicates[usize::from(guard.predicate)] = Some((value, guard));
        guard
    }

    /// The conjunction of two plain booleans in a predicate.
    fn test_both(&mut self, a: Operand, b: Operand) -> Guard {
        if !self.is_a6xx() {
            let both = self.and(a, b);
            return self.test_operand(both);
        }
        let (sources, predicate) = (self.sources(Opcode::AndB, [a, b]), self.next_predicate());
        let result = Operand::cell(Register::PREDICATE + u32::from(predicate));
        self.push(Inst::run(Opcode::AndB, result, sources));
        Guard {
            predicate,
            negates: false,
            is_vote: false,
        }
    }

    /// The guard for a mask, unless that is always set.
    pub(super) fn guard_of(&mut self, mask: Value) -> Option<Guard> {
        (mask != Value::TRUE).then(|| self.predicate(mask))
    }

    /// A vote that only decides a branch is the branch.
    pub(super) fn branch_if(&mut self, condition: Value, to: Label) {
        let (opcode, tested) = match self.function.made_by(condition, Op::Any) {
            Some([mask, _]) if self.is_a6xx() => (Opcode::Bany, mask),
            _ => (Opcode::Br, condition),
        };
        let guard = self.predicate(tested);
        self.branch(opcode, Some(guard), to);
    }
}
