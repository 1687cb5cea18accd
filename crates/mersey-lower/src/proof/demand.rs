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
//! So what is needed is carried backwards. Whatever reads other lanes needs its arguments in all. A lane
//! that does not need a load may make it from any address, since each access checks its own.

use mersey_ir::{Block, Exit, Function, Graph, Op, Table, Type, Value};

use super::bdd::{Formula, MAX_HEIGHT};
use super::facts::Facts;

/// How many times a loop may be gone over before it must have settled.
const MAX_ROUNDS: u32 = 8;

#[derive(Debug, Default)]
pub(super) struct Demand {
    /// It has been computed for the function that is being concluded.
    pub is_known: bool,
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
        self.lanes[Value::NONE] = Formula::TRUE;
        // Each outermost loop settles before the code ahead of it is visited.
        let mut end = function.block_count() as u32;
        while let Some(last) = end.checked_sub(1).map(Block::from_u32) {
            let first = graph.loops.around(last).last().unwrap_or(last).as_u32();
            let mut has_grown = || {
                let blocks = (first..end).rev().map(Block::from_u32);
                blocks.fold(false, |has_grown, block| {
                    has_grown
                        | (facts.reach[block] != Formula::FALSE && self.visit(graph, facts, block))
                })
            };
            if (0..MAX_ROUNDS).all(|_| has_grown()) {
                return false;
            }
            end = first;
        }
        !facts.bdd.is_exhausted()
    }

    /// True if that is news.
    #[inline(always)]
    fn add(&mut self, graph: Graph<'_>, facts: &mut Facts, value: Value, lanes: Formula) -> bool {
        let old = self.lanes[value];
        if old == Formula::TRUE || old == lanes || lanes == Formula::FALSE {
            return false;
        }
        self.widen(graph, facts, value, lanes)
    }

    fn widen(&mut self, graph: Graph<'_>, facts: &mut Facts, value: Value, lanes: Formula) -> bool {
        let old = self.lanes[value];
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
    fn visit(&mut self, graph: Graph<'_>, facts: &mut Facts, block: Block) -> bool {
        let (function, mut has_grown) = (graph.function, false);
        if let Exit::Branch(condition, _) = function[block].exit {
            self.lanes[condition] = Formula::TRUE;
        }
        for &value in graph.schedule.block(block).iter().rev() {
            let inst = &function[value];
            let own = if inst.op.has_effect() {
                Formula::TRUE
            } else {
                self.lanes[value]
            };
            if std::mem::replace(&mut self.passed[value], own) == own {
                continue;
            }
            if inst.op.is_arithmetic() || inst.op.is(Op::Cast) {
                for &arg in inst.args.iter().filter(|&&it| it != Value::NONE) {
                    let is_first =
                        self.lanes[arg] == Formula::FALSE && function[arg].block == block;
                    if is_first || own == Formula::TRUE {
                        self.lanes[arg] = own;
                    } else {
                        self.add(graph, facts, arg, own);
                    }
                }
                continue;
            }
            let (bdd, mask, all) = (&mut facts.bdd, facts.truth[inst.args[0]], Formula::TRUE);
            let needs = match inst.op {
                Op::Phi(_) => {
                    for (&pred, &arg) in function[block].preds.iter().zip(function.args(value)) {
                        let lanes = facts.before_edge(graph, (pred, block), own);
                        has_grown |= self.add(graph, facts, arg, lanes) && pred >= block;
                    }
                    continue;
                }
                Op::Select if has_own_test(function, value) => [own; 4],
                Op::Select => [own, bdd.and(own, mask), bdd.and(own, !mask), own],
                Op::And | Op::Load(..) => [own, bdd.and(own, mask), own, own],
                Op::Or => [own, bdd.and(own, !mask), own, own],
                Op::Expect(_) => [own, Formula::FALSE, Formula::FALSE, own],
                op if op.is_masked_effect() => [all, mask, mask, mask],
                op if op.is_convergent() || op.is(Op::InArrays) => [all; 4],
                _ => [own; 4],
            };
            for (&arg, lanes) in inst.args.iter().zip(needs) {
                self.add(graph, facts, arg, lanes);
            }
        }
        has_grown
    }
}

/// Whether a select and its condition are parts of one guest instruction. A phi only has the origin of
/// its first reader.
fn has_own_test(function: &Function, select: Value) -> bool {
    let test = &function[function[select].args[0]];
    test.origin == function[select].origin && !matches!(test.op, Op::Phi(_))
}

/// Whether a select may be the check of an address or of a divisor, which every lane needs.
pub(super) fn may_guard(function: &Function, select: Value) -> bool {
    let (inst, is_constant) = (&function[select], |&it: &Value| {
        function.as_constant(it).is_some()
    });
    has_own_test(function, select)
        || inst.ty == Type::U32 && inst.args[1..3].iter().any(is_constant)
}
