//! What a branch shows of a number. Behind `if x < 16`, the address `4 * x` needs no check against 64.

use crate::{Function, Op, Relation, Value};

/// What the latest tests on the way to a block have shown: that some integers are at most so large.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds([(Value, u32); 2]);

impl Bounds {
    /// Those that hold behind a branch of thread IR whose `condition` is as `holds` says.
    pub fn given(self, function: &Function, condition: Value, holds: bool) -> Self {
        let [a, b, ..] = function[condition].args;
        let relation = match function[condition].op {
            Op::Not => return self.given(function, a, !holds),
            Op::UCmp(relation) if holds => relation,
            Op::UCmp(relation) => Relation(relation.0 ^ Relation::ORDERED.0),
            _ => return self,
        };
        let bound = match (relation, function.as_constant(a), function.as_constant(b)) {
            (Relation::LT, _, Some(limit @ 1..)) => (a, limit - 1),
            (Relation::LE, _, Some(limit)) => (a, limit),
            (Relation::GT, Some(limit @ 1..), _) => (b, limit - 1),
            (Relation::GE, Some(limit), _) => (b, limit),
            _ => return self,
        };
        Self([bound, self.0[0]])
    }

    /// The most that a value can be, if that is known.
    #[inline(always)]
    pub(crate) fn of(&self, value: Value) -> Option<u32> {
        self.0.iter().find(|it| it.0 == value).map(|it| it.1)
    }

    /// Those that two ways both have.
    pub fn common(self, other: Self) -> Self {
        Self(self.0.map(|it| {
            if other.0.contains(&it) {
                it
            } else {
                Default::default()
            }
        }))
    }
}
