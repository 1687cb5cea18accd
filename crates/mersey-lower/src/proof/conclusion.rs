//! Turns the formulas of a proof into a plan, so that lowering needs none.

use mersey_ir::{Block, Exit, Graph, Op, Type, Value};

use super::Prover;
use super::bdd::Formula;
use super::demand::may_guard;

use crate::plan::{BlockPlan, Known, LanePlan, Voters};

impl Prover {
    /// Fills in the plan for the function of the last proof, whether or not that succeeded.
    pub fn conclude(&mut self, graph: Graph<'_>, plan: &mut LanePlan) {
        let function = graph.function;
        plan.blocks
            .reset(function.block_count(), BlockPlan::default());
        plan.starts.reset(function.value_count(), u32::MAX);
        plan.known.clear();
        std::mem::swap(&mut plan.barrier_before, &mut self.verdicts.barrier_before);
        let are_together = self
            .verdicts
            .voters
            .as_slice()
            .iter()
            .any(|&it| it != Voters::Lane)
            || self.facts.grouping.has_waves();
        self.demand.is_known = are_together && self.demand.compute(graph, &mut self.facts);
        for block in function.block_numbers() {
            if self.facts.reach[block] != Formula::FALSE {
                self.conclude_values(graph, block, plan);
                plan.blocks[block] = self.conclude_block(graph, block);
            }
        }
        plan.grouping = self.facts.grouping;
        std::mem::swap(&mut plan.is_joint, &mut self.facts.is_joint);
    }

    fn conclude_values(&mut self, graph: Graph<'_>, block: Block, plan: &mut LanePlan) {
        let (function, reach) = (graph.function, self.facts.reach[block]);
        let mut last = (Value::NONE, Formula::FALSE, Known::default());
        for &value in graph.schedule.special_in(block) {
            let inst = &function[value];
            let is_boolean = inst.ty == Type::Bool;
            if !is_boolean && inst.args[0] == Value::NONE {
                continue;
            }
            let is_narrowed = self.demand.is_known
                && !is_boolean
                && match inst.op {
                    Op::Select => !may_guard(function, value),
                    op => op.is(Op::Count) && !self.facts.is_joint[value],
                };
            let care = if is_narrowed {
                self.facts.bdd.and(reach, self.demand.lanes[value])
            } else {
                reach
            };
            if !is_boolean && (care == Formula::TRUE || function[inst.args[0]].ty != Type::Bool) {
                continue;
            }
            plan.starts[value] = plan.known.len() as u32;
            if !is_boolean {
                // Selects come in runs under one mask.
                if (last.0, last.1) != (inst.args[0], care) {
                    last = (
                        inst.args[0],
                        care,
                        self.known_in(graph, inst.args[0], block, care),
                    );
                }
                plan.known.extend([Known::default(), last.2]);
                continue;
            }
            plan.known
                .push(self.known(graph, self.facts.truth[value], block));
            match inst.op {
                Op::Phi(_) => {
                    for (&pred, &arg) in function[block].preds.iter().zip(function.args(value)) {
                        let along = self.facts.on_edge(graph, pred, block);
                        plan.known.push(self.known_in(graph, arg, pred, along));
                    }
                }
                Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_) => plan.known.extend([Known::default(); 3]),
                _ => {
                    let [a, b, c, _] = inst.args;
                    plan.known
                        .extend([a, b, c].map(|arg| self.known_in(graph, arg, block, care)));
                }
            }
        }
    }

    fn conclude_block(&mut self, graph: Graph<'_>, block: Block) -> BlockPlan {
        let tested = match graph.function[block].exit {
            Exit::Branch(condition, _) => self
                .facts
                .vote(graph, block)
                .map_or(condition, |(_, mask)| mask),
            _ => Value::NONE,
        };
        let known = self.known_in(graph, tested, block, self.facts.reach[block]);
        let [first, second] = self.facts.edges[block].map(|along| along != Formula::FALSE);
        let verdicts = &self.verdicts;
        let (voters, is_early_exit) = (verdicts.voters[block], verdicts.is_early_exit[block]);
        let may_part = tested != Value::NONE && !is_early_exit && voters != Voters::Nobody;
        let has_barrier = verdicts.has_barrier[block];
        let barrier_after = has_barrier && verdicts.barrier_after[block];
        BlockPlan {
            taken: [first, second && may_part],
            tested,
            known,
            voters,
            is_early_exit,
            is_partial: verdicts.is_partial[block],
            has_barrier,
            barrier_after,
        }
    }

    /// What a formula is in `block`, if it is a constant or an atom that is made before, in every lane.
    fn known(&self, graph: Graph<'_>, formula: Formula, block: Block) -> Known {
        let literal = self
            .facts
            .bdd
            .as_literal(formula)
            .map(|(atom, is_negated)| Known(self.facts.atoms[atom as usize], !is_negated));
        let is_here = |it: &Known| {
            let is_whole = !self.demand.is_known || self.demand.lanes[it.0] == Formula::TRUE;
            is_whole && self.dominators.dominates(graph.function[it.0].block, block)
        };
        let constant = formula.constant().map(|holds| Known(Value::TRUE, holds));
        constant.or(literal.filter(is_here)).unwrap_or_default()
    }

    /// The same for a value, where `care` holds.
    #[inline]
    fn known_in(&mut self, graph: Graph<'_>, value: Value, block: Block, care: Formula) -> Known {
        if value == Value::NONE
            || care.constant().is_some()
            || graph.function[value].ty != Type::Bool
        {
            return Known::default();
        }
        let formula = self.facts.given(value, care);
        match self.facts.bdd.is_exhausted() {
            true => Known::default(),
            false => self.known(graph, formula, block),
        }
    }
}
