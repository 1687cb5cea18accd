//! Atomics that one lane does for its wave.
//!
//! ```text
//! %n    = count %m
//! %old  = atomic(add) (elect %m), address, %n     ; the first lane adds for all
//! %base = read_first_lane %old, %m
//! %slot = add %base, (rank %m)                    ; and each takes its own slot
//! ```
//!
//! A compiler makes that of a plain `atomicAdd(counter, 1)`, and it is right for any grouping of the
//! lanes. Run alone, a lane is elected, counts 1 and has rank 0, so the plain atomic comes back. The
//! memory ends as it would have, and the lanes get the same slots, in some order.
//!
//! So the atomic may see the election and the count, and `%slot` is not tainted. The election, the
//! count, the base and the rank all are, and any other use of them rules out the lane form.

use mersey_ir::{AtomicOp, Function, Lanes, Op, Prefix, Reduction, Value};

use super::Pass;
use crate::masked::{offering_lanes, within};
use crate::proof::bdd::Formula;

/// How many instructions a factor, a term or a copy is followed through.
const MAX_STEPS: usize = 8;

/// `base` times a constant, and times a value that all lanes share, unless that is `NONE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Multiple {
    base: Value,
    factor: (u32, Value),
}

/// An addition that one lane does for all.
#[derive(Clone, Copy, Debug)]
pub(super) struct Aggregate {
    atomic: Value,
    elected: Value,
    /// What it adds: a multiple of a count or of a sum.
    total: Multiple,
}

impl Multiple {
    fn of(function: &Function, mut base: Value) -> Self {
        let is_total = |it: Value| {
            matches!(
                function[it].op,
                Op::Count | Op::Rank | Op::Reduce(..) | Op::Scan(..)
            )
        };
        let (mut constant, mut shared) = (1u32, Value::NONE);
        for _ in 0..MAX_STEPS {
            let [a, b, ..] = function[base].args;
            match (function[base].op, function.as_constant(b)) {
                (Op::Mul, Some(by)) => (base, constant) = (a, constant.wrapping_mul(by)),
                (Op::Shl, Some(by)) => (base, constant) = (a, constant.wrapping_shl(by)),
                (Op::Sub, _) if a == Value::ZERO => (base, constant) = (b, constant.wrapping_neg()),
                (Op::Mul, _) if shared == Value::NONE => {
                    (base, shared) = if is_total(a) { (a, b) } else { (b, a) }
                }
                _ => break,
            }
        }
        Self {
            base,
            factor: (constant, shared),
        }
    }

    fn negated_if(self, is_negated: bool) -> Self {
        let (constant, shared) = self.factor;
        Self {
            factor: (
                if is_negated {
                    constant.wrapping_neg()
                } else {
                    constant
                },
                shared,
            ),
            ..self
        }
    }
}

/// Whether two masks are one, or two leaves of sums have the same in each lane.
fn is_same_part(function: &Function, a: Value, b: Value) -> bool {
    let offered = |leaf| {
        offering_lanes(function, leaf, Reduction::Add)
            .map(|mask| (mask, within(function, leaf, mask)))
    };
    a == b || offered(a).is_some_and(|it| Some(it) == offered(b))
}

fn reduction_of(op: AtomicOp) -> Option<Reduction> {
    Some(match op {
        AtomicOp::Add | AtomicOp::Sub => Reduction::Add,
        AtomicOp::SMin => Reduction::SMin,
        AtomicOp::UMin => Reduction::UMin,
        AtomicOp::SMax => Reduction::SMax,
        AtomicOp::UMax => Reduction::UMax,
        AtomicOp::And => Reduction::BitAnd,
        AtomicOp::Or => Reduction::BitOr,
        AtomicOp::Xor => Reduction::BitXor,
        _ => return None,
    })
}

impl Pass<'_> {
    fn is_sure(&mut self, value: Value, care: Formula) -> bool {
        !self.facts.bdd.meet(self.state.taints[value], care)
    }

    /// Whether the lanes where `care` holds all have a value, each by itself.
    fn is_common(&mut self, value: Value, care: Formula) -> bool {
        self.is_sure(value, care) && !self.varies(value, care)
    }

    /// The election of an atomic, if it has one and each lane may as well do its own part.
    pub(super) fn aggregate(&mut self, atomic: Value, op: AtomicOp) -> Option<Value> {
        let function = self.graph.function;
        let [mask, address, data, _] = function[atomic].args;
        let [a, b] = function
            .made_by(mask, Op::And)
            .unwrap_or([Value::TRUE, mask]);
        let (elected, other) = if function[b].op == Op::Elect {
            (b, a)
        } else {
            (a, b)
        };
        let [voters, _] = function
            .made_by(elected, Op::Elect)
            .filter(|_| !self.facts.is_joint[elected])?;
        let (reduction, care) = (
            reduction_of(op)?,
            self.facts.bdd.and(self.reach, self.facts.truth[voters]),
        );
        (self.is_sure(voters, self.reach)
            && self.is_common(other, care)
            && self.is_common(address, care))
        .then_some(())?;
        if reduction.is_idempotent() && self.is_common(data, care) {
            return Some(elected);
        }
        let is_sum = reduction == Reduction::Add;
        let total = match is_sum {
            true => Multiple::of(function, data).negated_if(op == AtomicOp::Sub),
            false => Multiple {
                base: data,
                factor: (1, Value::NONE),
            },
        };
        let part = function[total.base].args[0];
        let givers = match function[total.base].op {
            Op::Count if is_sum => part,
            Op::Reduce(own, Lanes::All) if own == reduction => {
                offering_lanes(function, part, own).unwrap_or(Value::TRUE)
            }
            _ => return None,
        };
        // A lane that gives a part must be one that gets here.
        (function.implies(givers, voters)
            && self.is_sure(part, self.reach)
            && self.is_common(total.factor.1, care))
        .then_some(())?;
        self.state.aggregates.extend(is_sum.then_some(Aggregate {
            atomic,
            elected,
            total,
        }));
        Some(elected)
    }

    /// The taint of a sum and its cause, if that is what an aggregate found, plus the parts of the lanes
    /// before this one.
    pub(super) fn ticket(&mut self, sum: Value) -> Option<(Formula, Value)> {
        let (function, block) = (self.graph.function, self.block);
        let ([a, b, ..], is_difference) = (function[sum].args, function[sum].op == Op::Sub);
        self.state.aggregates.first()?;
        [(a, b), (b, a)]
            .into_iter()
            .take(2 - usize::from(is_difference))
            .find_map(|(base, before)| {
                let before = Multiple::of(function, before).negated_if(is_difference);
                let Aggregate {
                    atomic,
                    elected,
                    total,
                } = self.aggregate_behind(base)?;
                let part = function[total.base].args[0];
                let (prefix, lanes) = match function[total.base].op {
                    Op::Count => (Op::Rank, part),
                    _ => (
                        Op::Scan(Reduction::Add, Prefix::Exclusive),
                        function[elected].args[0],
                    ),
                };
                let is_same_turn = self.graph.loops.innermost(function[atomic].block)
                    == self.graph.loops.innermost(block);
                let is_prefix = function
                    .made_by(before.base, prefix)
                    .is_some_and(|it| is_same_part(function, it[0], part));
                (is_same_turn && is_prefix && before.factor == total.factor)
                    .then(|| (!self.facts.truth[lanes], before.base))
            })
    }

    /// The aggregate whose result `base` has spread to all lanes, and maybe moved by a constant.
    fn aggregate_behind(&mut self, base: Value) -> Option<Aggregate> {
        let function = self.graph.function;
        let read = match function[base].op {
            Op::Add | Op::Sub if function.as_constant(function[base].args[1]).is_some() => {
                function[base].args[0]
            }
            _ => base,
        };
        let [mut value, voters] = function.made_by(read, Op::ReadFirstLane)?;
        let care = self.facts.bdd.and(self.reach, self.facts.truth[voters]);
        for _ in 0..MAX_STEPS {
            let inst = &function[value];
            let is_election = |it: Value| {
                function
                    .made_by(it, Op::Elect)
                    .is_some_and(|it| it[0] == voters)
            };
            value = match inst.op {
                Op::Cast => inst.args[0],
                Op::Select
                    if is_election(inst.args[0]) || function.implies(voters, inst.args[0]) =>
                {
                    inst.args[1]
                }
                Op::Phi(_) if self.graph.loops.last(inst.block).is_none() => {
                    let is_reliable = !self.facts.bdd.meet(self.state.values[value].inherent, care);
                    let mut ways = function[inst.block]
                        .preds
                        .iter()
                        .zip(function.args(value))
                        .filter(|way| {
                            let along = self.facts.on_edge(self.graph, *way.0, inst.block);
                            self.facts.bdd.meet(along, care)
                        });
                    *ways
                        .next()
                        .filter(|_| is_reliable && ways.next().is_none())?
                        .1
                }
                _ => {
                    return self
                        .state
                        .aggregates
                        .iter()
                        .copied()
                        .find(|it| it.atomic == value && is_election(it.elected));
                }
            };
        }
        None
    }
}
