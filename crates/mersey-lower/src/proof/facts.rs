//! What a lane knows when it runs alone.
//!
//! Alone, a lane's vote is its own bit. Each boolean of the function gets a formula over *atoms*:
//! the comparisons, and whatever else cannot be seen through. Each block gets a formula that holds
//! whenever the lane is there. That is how `EXEC` is known to be true inside a skipped region, and
//! again after it.
//!
//! A loop is seen as one turn. A boolean phi of its header is first taken to keep the value that it
//! entered with; if a back edge does not bear that out, it becomes an atom and all is done again.
//!
//! ```text
//! v_cmp_gt_u32        vcc, 8, v0      ; the atom a
//! s_and_saveexec_b64  s[8:9], vcc     ; EXEC is a
//! s_cbranch_execz     done            ; the next block has the formula a, so there EXEC is true
//! ```

use mersey_ir::{Block, Dominators, Exit, Graph, Input, Op, Table, Type, Value};
use rustc_hash::FxHashMap;

use super::Voters;
use super::bdd::{Bdd, Formula, MAX_HEIGHT};
use super::comparison::Comparison;

/// How many times the phis of headers may be found to change before all are taken to.
const MAX_ROUNDS: u32 = 12;
/// From this height on, a join forgets how it was reached.
const JOIN_HEIGHT: u32 = 32;
/// The steps of work on formulas that are allowed for each instruction, and besides.
const FUEL: (usize, usize) = (512, 1 << 16);

#[derive(Debug, Default)]
pub(crate) struct Facts {
    pub bdd: Bdd,
    /// What each boolean is, wherever it is available.
    pub truth: Table<Value, Formula>,
    /// What holds in each block, and on each edge that leaves it. False where the lane never is.
    pub reach: Table<Block, Formula>,
    pub edges: Table<Block, [Formula; 2]>,
    /// The value of each atom, by its number. Some stand for no value.
    pub atoms: Vec<Value>,
    comparisons: FxHashMap<Comparison, Formula>,
    changes: Table<Value, bool>,
}

/// The mask that a block's branch votes on. Its first edge is taken if any lane is set.
pub(crate) fn vote(graph: Graph<'_>, block: Block) -> Option<(Value, Value)> {
    let Exit::Branch(condition, _) = graph.function[block].exit else {
        return None;
    };
    graph
        .function
        .made_by(condition, Op::Any)
        .map(|[mask, _]| (condition, mask))
}

/// Whether `block` is a join that no way from its dominator passes by, as far as a short look
/// shows.
fn ends_branch(graph: Graph<'_>, dominator: Block, block: Block) -> bool {
    const MAX_BLOCKS: usize = 16;
    let blocks = graph.function;
    let is_join = blocks[block]
        .preds
        .iter()
        .filter(|&&pred| pred < block)
        .count()
        > 1;
    let passes_by = |number| {
        blocks[Block::from_u32(number)]
            .exit
            .edges()
            .iter()
            .any(|edge| edge.to > block)
    };
    is_join
        && !(dominator.as_u32()..block.as_u32())
            .rev()
            .take(MAX_BLOCKS)
            .any(passes_by)
}

impl Facts {
    /// Finds the facts. At the blocks of `voters`, a quad votes and not a lane.
    pub fn compute(&mut self, graph: Graph<'_>, tree: &Dominators, voters: &Table<Block, Voters>) {
        self.changes.reset(graph.function.value_count(), false);
        if !(0..MAX_ROUNDS).any(|_| self.round(graph, tree, voters)) {
            self.changes.reset(graph.function.value_count(), true);
            self.round(graph, tree, voters);
        }
    }

    /// Knows only that every block may be reached, and that the lane exists.
    pub fn know_nothing(&mut self, graph: Graph<'_>) {
        self.start(graph, Formula::TRUE);
        for &value in graph
            .schedule
            .all()
            .iter()
            .filter(|&&value| graph.function[value].ty == Type::Bool)
        {
            self.truth[value] = match graph.function[value].op {
                Op::Const(_) | Op::Input(_) | Op::QuadAny => self.formula(graph, value),
                _ => self.atom(value),
            };
        }
    }

    fn start(&mut self, graph: Graph<'_>, reach: Formula) {
        let function = graph.function;
        self.bdd.reset(FUEL.0 * graph.schedule.all().len() + FUEL.1);
        self.truth.reset(function.value_count(), Formula::FALSE);
        self.truth[Value::TRUE] = Formula::TRUE;
        self.reach.reset(function.block_count(), reach);
        self.edges.reset(function.block_count(), [reach; 2]);
        self.comparisons.clear();
        self.atoms.clear();
        self.atoms.push(Value::NONE);
    }

    fn atom(&mut self, value: Value) -> Formula {
        self.atoms.push(value);
        self.bdd.variable()
    }

    /// What holds on the edge from `from` to `to`.
    #[inline]
    pub fn on_edge(&self, graph: Graph<'_>, from: Block, to: Block) -> Formula {
        self.edges[from][usize::from(graph.function[from].exit.edges()[0].to != to)]
    }

    /// What a boolean is where `care` holds.
    #[inline]
    pub fn given(&mut self, value: Value, care: Formula) -> Formula {
        self.bdd.restrict(self.truth[value], care)
    }

    /// One pass over the function. True if it bore out what it took the phis of headers to be.
    fn round(
        &mut self,
        graph: Graph<'_>,
        tree: &Dominators,
        voters: &Table<Block, Voters>,
    ) -> bool {
        let function = graph.function;
        self.start(graph, Formula::FALSE);
        let mut is_settled = true;
        for (block, data) in function.blocks() {
            let reach = self.enter(graph, tree, block);
            if reach == Formula::FALSE {
                continue;
            }
            self.reach[block] = reach;
            for &value in graph.schedule.body(block) {
                if function[value].ty == Type::Bool {
                    let formula = self.formula(graph, value);
                    self.define(value, formula, reach);
                }
            }
            self.edges[block] = match data.exit {
                Exit::Branch(condition, _) => {
                    let mut taken = self.given(condition, reach);
                    if voters[block] != Voters::Lane {
                        let neighbours = self.atom(Value::NONE);
                        taken = self.bdd.or(taken, neighbours);
                    }
                    [taken, !taken].map(|side| self.bdd.and(reach, side))
                }
                _ => [reach, Formula::FALSE],
            };
            for (edge, along) in data.exit.edges().iter().zip(self.edges[block]) {
                if edge.to > block || along == Formula::FALSE {
                    continue;
                }
                for &phi in graph.schedule.phis(edge.to) {
                    let old = self.truth[phi];
                    let new = self.truth[function.args(phi)[edge.index as usize]];
                    if function[phi].ty == Type::Bool && !self.changes[phi] && old != new {
                        let (old, new) = (self.bdd.and(old, along), self.bdd.and(new, along));
                        self.changes[phi] = old != new;
                        is_settled &= old == new;
                    }
                }
            }
        }
        is_settled || self.bdd.is_exhausted()
    }

    fn define(&mut self, value: Value, formula: Formula, reach: Formula) {
        let simple = self.bdd.restrict(formula, reach);
        self.truth[value] = if self.bdd.height(simple) > MAX_HEIGHT {
            self.atom(value)
        } else {
            simple
        };
    }

    /// Defines the phis of a block, and gives what holds in it.
    fn enter(&mut self, graph: Graph<'_>, dominators: &Dominators, block: Block) -> Formula {
        if block == Block::ENTRY {
            return Formula::TRUE;
        }
        let function = graph.function;
        let is_boolean = |&&phi: &&Value| function[phi].ty == Type::Bool;
        let phis = || graph.schedule.phis(block).iter().filter(is_boolean);
        let mut reach = Formula::FALSE;
        for (at, &pred) in function[block].preds.iter().enumerate() {
            let along = if pred < block {
                self.on_edge(graph, pred, block)
            } else {
                Formula::FALSE
            };
            if along == Formula::FALSE {
                continue;
            }
            let either = self.bdd.or(reach, along);
            if phis().next().is_some() {
                let mut taken = self.bdd.restrict(along, either);
                // What was forgotten may leave two edges possible at once.
                if self.bdd.meet(along, reach) {
                    let choice = self.atom(Value::NONE);
                    let wins = self.bdd.or(!reach, choice);
                    taken = self.bdd.and(taken, wins);
                }
                for &phi in phis() {
                    let arg = self.given(function.args(phi)[at], along);
                    self.truth[phi] = self.bdd.select(taken, arg, self.truth[phi]);
                }
            }
            reach = either;
        }
        if reach == Formula::FALSE {
            return reach;
        }
        for &phi in phis() {
            let changes = graph.loops.last(block).is_some() && self.changes[phi];
            let formula = if changes {
                self.atom(phi)
            } else {
                self.truth[phi]
            };
            self.define(phi, formula, reach);
        }

        if self.bdd.height(reach) > JOIN_HEIGHT {
            let parent = dominators.parent(block);
            let left = graph.loops.outermost_left(parent, block);
            if left.is_some() || ends_branch(graph, parent, block) {
                reach = self.reach[left.unwrap_or(parent)];
            }
        }
        if self.bdd.height(reach) > MAX_HEIGHT {
            self.bdd.forget(reach, MAX_HEIGHT / 2)
        } else {
            reach
        }
    }

    fn formula(&mut self, graph: Graph<'_>, value: Value) -> Formula {
        let inst = &graph.function[value];
        let [a, b, c, _] = inst.args.map(|arg| self.truth[arg]);
        match inst.op {
            Op::Const(0) => Formula::FALSE,
            // A helper runs as if it were covered, and a quad as if it had a live pixel. The proof
            // shows that neither can be told from what the hardware does.
            Op::Const(_) | Op::Input(Input::Launched | Input::Covered) | Op::QuadAny => {
                Formula::TRUE
            }
            Op::Any => a,
            Op::Not => !a,
            Op::And => self.bdd.and(a, b),
            Op::Or => self.bdd.or(a, b),
            Op::Xor => self.bdd.select(a, !b, b),
            Op::Select => self.bdd.select(a, b, c),
            Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_) => self.comparison(graph, value),
            _ => self.atom(value),
        }
    }

    /// The formula of a comparison, if a lane makes it anywhere.
    pub fn known_comparison(&self, graph: Graph<'_>, value: Value) -> Option<Formula> {
        let (test, is_negated) = Comparison::of(graph.function, value);
        self.comparisons
            .get(&test)
            .map(|&known| if is_negated { !known } else { known })
    }

    /// Comparisons that say the same, or the opposite, share an atom.
    fn comparison(&mut self, graph: Graph<'_>, value: Value) -> Formula {
        let (test, is_negated) = Comparison::of(graph.function, value);
        let polarity = |formula: Formula| if is_negated { !formula } else { formula };
        if let Some(&known) = self.comparisons.get(&test) {
            return polarity(known);
        }
        let atom = self.atom(value);
        self.comparisons.insert(test, polarity(atom));
        atom
    }
}
