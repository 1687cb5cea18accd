//! One spelling for each comparison. A compiler that needs a test and its opposite often computes
//! both, as `x > 4` and `x < 5`.

use mersey_ir::{Function, Op, Relation, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Term {
    Value(Value),
    Bits(u32),
}

/// A comparison that is false when its first term is the greater, and has any constant second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Comparison(Op, Value, Term);

/// The relation that holds with the operands swapped.
fn mirrored(Relation(outcomes): Relation) -> Relation {
    Relation(outcomes & 0b1010 | (outcomes & 1) << 2 | outcomes >> 2 & 1)
}

impl Comparison {
    /// The comparison that `value` is, or that it is the negation of.
    pub fn of(function: &Function, value: Value) -> (Self, bool) {
        let inst = &function[value];
        let [mut a, mut b, ..] = inst.args;
        let (kind, mut relation, all, greatest): (fn(Relation) -> Op, _, _, _) = match inst.op {
            Op::UCmp(relation) => (Op::UCmp, relation, 7, Some(u32::MAX)),
            Op::SCmp(relation) => (Op::SCmp, relation, 7, Some(i32::MAX as u32)),
            Op::FCmp(relation) => (Op::FCmp, relation, 15, None),
            op => unreachable!("{op:?} is no comparison"),
        };
        let rank = |value| (function.as_constant(value).is_some(), value);
        if rank(a) > rank(b) {
            (a, b, relation) = (b, a, mirrored(relation));
        }
        let is_negated = relation.0 & Relation::GT.0 != 0;
        if is_negated {
            relation.0 ^= all;
        }
        let term = function.as_constant(b).map_or(Term::Value(b), Term::Bits);
        let test = match (relation, term, greatest) {
            (Relation::EQ, _, Some(_)) => Self(Op::UCmp(relation), a, term),
            (Relation::LE, Term::Bits(bound), Some(greatest)) if bound != greatest => {
                Self(kind(Relation::LT), a, Term::Bits(bound.wrapping_add(1)))
            }
            _ => Self(kind(relation), a, term),
        };
        (test, is_negated)
    }
}

#[cfg(test)]
mod tests {
    use mersey_ir::{Builder, Input, Level, Type, evaluate};

    use super::*;

    #[test]
    fn comparisons_with_one_spelling_agree_on_every_value() {
        const VALUES: [u32; 8] = [0, 1, 2, 0x7fff_fffe, 0x7fff_ffff, 1 << 31, !1, !0];
        let mut b = Builder::default();
        b.reset(Level::Wave, 32, 0);
        let x = b.input(Input::VertexIndex, Type::U32);
        let mut tests = Vec::new();
        for op in (1..7)
            .map(Relation)
            .flat_map(|it| [Op::UCmp(it), Op::SCmp(it), Op::FCmp(it)])
        {
            for (bits, swaps) in VALUES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
                let constant = b.uint(bits);
                let value = if swaps {
                    b.test(op, constant, x)
                } else {
                    b.test(op, x, constant)
                };
                let (test, is_negated) = Comparison::of(&b, value);
                let truth = VALUES.map(|x| {
                    let args = if swaps { [bits, x, 0] } else { [x, bits, 0] };
                    (evaluate(op, args) == Some(1)) != is_negated
                });
                tests.push((test, truth));
            }
        }
        for (test, truth) in &tests {
            let alike = Vec::from_iter(tests.iter().filter(|other| other.0 == *test));
            assert!(alike.len() >= 2, "{test:?}");
            assert!(alike.iter().all(|other| other.1 == *truth), "{test:?}");
        }
    }
}
