//! The lanes in which each value is needed.
//!
//! Behind a vote that lanes take together, a lane may be off, so a write to a VGPR is still a select.
//! But a compiler seldom reads a register in lanes that it has not written:
//!
//! ```text
//! %v = select %m, %new, %old      ; %old is whatever the register last held
//! store %m, address, %v           ; only the lanes of %m need %v, so %v is %new
//! ```
//!
//! So what is needed is carried backwards, through arithmetic, selects and phis. Whatever reads other
//! lanes, or may fail on a wrong argument, needs its arguments in all.

use mersey_ir::{Block, Exit, Graph, Op, Table, Type, Value};

use super::bdd::{Formula, MAX_HEIGHT};
use super::facts::Facts;

/// How many times the function may be gone over before its loops must have settled.
const MAX_ROUNDS: u32 = 8;

#[derive(Debug, Default)]
pub(super) struct Demand {
    pub lanes: Table<Value, Formula>,
    /// What has been passed on from each value.
    passed: Table<Value, Formula>,
}

impl Demand {
    /// False if it gives up.
    pub fn compute(&mut self, graph: Graph<'_>, facts: &mut Facts) -> bool {
        let function = graph.function;
        self.lanes.reset(function.value_count(), Formula::FALSE);
        self.passed.reset(function.value_count(), Formula::FALSE);
        let is_settled = (0..MAX_ROUNDS).any(|round| {
            let mut has_grown = false;
            for block in function.block_numbers().rev() {
                has_grown |=
                    facts.reach[block] != Formula::FALSE && self.visit(graph, facts, block, round);
            }
            !has_grown
        });
        is_settled && !facts.bdd.is_exhausted()
    }

    /// True if that is news.
    #[inline]
    fn add(&mut self, graph: Graph<'_>, facts: &mut Facts, value: Value, lanes: Formula) -> bool {
        let old = self.lanes[value];
        if old == Formula::TRUE || old == lanes {
            return false;
        }
        let lanes = facts
            .bdd
            .before(lanes, facts.new_atoms[graph.function[value].block][1]);
        let all = facts.bdd.or(old, lanes);
        self.lanes[value] = if facts.bdd.height(all) > MAX_HEIGHT {
            Formula::TRUE
        } else {
            all
        };
        self.lanes[value] != old
    }

    /// True if more is needed of a value that this round has passed.
    fn visit(&mut self, graph: Graph<'_>, facts: &mut Facts, block: Block, round: u32) -> bool {
        let (function, mut has_grown) = (graph.function, false);
        if let Exit::Branch(condition, _) = function[block].exit {
            self.lanes[condition] = Formula::TRUE;
        }
        for &value in graph.schedule.block(block).iter().rev() {
            let inst = &function[value];
            // The formulas of booleans hold in all lanes, so what they compare must too.
            let is_total = inst.ty == Type::Bool || inst.op.has_effect();
            let own = if is_total && round == 0 {
                Formula::TRUE
            } else {
                self.lanes[value]
            };
            if is_total && round > 0 || std::mem::replace(&mut self.passed[value], own) == own {
                continue;
            }
            let [first, second, third, _] = inst.args;
            let (mask, rest) = (facts.truth[first], &inst.args[1..]);
            match inst.op {
                Op::Phi(_) => {
                    for (&pred, &arg) in function[block].preds.iter().zip(function.args(value)) {
                        let lanes = facts.before_edge(graph, (pred, block), own);
                        has_grown |= self.add(graph, facts, arg, lanes) && pred >= block;
                    }
                }
                Op::Select => {
                    for (arg, side) in [(second, mask), (third, !mask)] {
                        let lanes = facts.bdd.and(own, side);
                        self.add(graph, facts, arg, lanes);
                    }
                }
                op if op.is_masked_effect() || matches!(op, Op::Load(..)) => {
                    rest.iter()
                        .for_each(|&arg| _ = self.add(graph, facts, arg, mask));
                }
                op => {
                    let is_safe = !(op.is_convergent()
                        || matches!(op, Op::UDiv | Op::InArrays | Op::ImageLoad(_)));
                    let lanes = if is_safe { own } else { Formula::TRUE };
                    inst.args
                        .iter()
                        .for_each(|&arg| _ = self.add(graph, facts, arg, lanes));
                }
            }
        }
        has_grown
    }
}
