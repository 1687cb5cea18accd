//! What a lane knows when it runs alone.
//!
//! Alone, a lane's vote is its own bit. Each boolean of the function gets a formula over *atoms*:
//! the comparisons, and whatever else cannot be seen through. Each block gets a formula that holds
//! whenever the lane is there. That is how `EXEC` is known to be true inside a skipped region, and
//! again after it.
//!
//! A loop is seen as one turn. A boolean phi of its header is first taken to keep the value that it
//! entered with. If a back edge does not bear that out, it becomes an atom, which is taken to imply
//! that value if it seems to, and all is done again.
//!
//! ```text
//! v_cmp_gt_u32        vcc, 8, v0      ; the atom a
//! s_and_saveexec_b64  s[8:9], vcc     ; EXEC is a
//! s_cbranch_execz     done            ; the next block has the formula a, so there EXEC is true
//! ```

use mersey_ir::{Block, Dominators, Exit, Graph, Input, Op, Table, Type, Value};
use rustc_hash::FxHashMap;

use super::bdd::{Bdd, Formula, MAX_HEIGHT};
use super::comparison::Comparison;
use super::waterfall::Waterfall;
use super::{Subject, Voters, waterfall};
use crate::idle::Idle;
use crate::plan::Grouping;

/// How many times the phis of headers may be found to change before all are taken to.
const MAX_ROUNDS: u32 = 12;
/// From this height on, a join forgets how it was reached.
const JOIN_HEIGHT: u32 = 32;
/// The steps that a whole proof may take for each instruction, and besides. Each pass over the function
/// costs one for an instruction, and mostly about as many again in work on formulas.
const FUEL: (usize, usize) = (16, 1 << 20);

/// What the turns of a loop are taken to do to a boolean phi of its header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    #[default]
    None,
    /// It is set only where it was as the loop was entered, as `EXEC` is.
    Narrows,
    Any,
}

#[derive(Debug, Default)]
pub(crate) struct Facts {
    pub grouping: Grouping,
    /// The operations that the lanes of the grouping take together.
    pub is_joint: Table<Value, bool>,
    /// A lane alone passes the tests of these.
    pub waterfalls: Vec<Waterfall>,
    /// The function may change what it loads.
    pub writes_memory: bool,
    pub bdd: Bdd,
    /// What each boolean is, wherever it is available.
    pub truth: Table<Value, Formula>,
    /// What holds in each block, and on each edge that leaves it. False where the lane never is.
    pub reach: Table<Block, Formula>,
    pub edges: Table<Block, [Formula; 2]>,
    /// The value of each atom, by its number. Some stand for no value.
    pub atoms: Vec<Value>,
    /// The numbers of the atoms that each block makes.
    pub new_atoms: Table<Block, [u32; 2]>,
    comparisons: FxHashMap<Comparison, Formula>,
    changes: Table<Value, Change>,
    /// What each phi that narrows was as its loop was entered.
    entries: FxHashMap<Value, Formula>,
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
    /// Starts a proof, with the operations that are joint from the start.
    pub fn prepare(&mut self, subject: Subject<'_>, idle: Option<&Idle>) {
        let (graph, function) = (subject.graph, subject.graph.function);
        (self.grouping, self.writes_memory) = (subject.grouping, subject.census.has_share);
        self.refuel(graph);
        self.is_joint.reset(function.value_count(), false);
        // Those groupings are tried second, and what the first proof has seen a loop change still counts.
        if !self.grouping.has_waves() {
            self.changes.reset(function.value_count(), Change::None);
        }
        self.waterfalls.clear();
        if subject.census.has_idioms && !self.grouping.has_waves() {
            self.waterfalls.extend(waterfall::candidates(graph));
        }
        if self.grouping == Grouping::Lanes {
            return;
        }
        for &value in graph.schedule.special() {
            self.is_joint[value] = match (function[value].op, self.grouping) {
                (op, Grouping::Clusters(size)) => op.cluster().is_some_and(|it| it <= size),
                // A lane's own may do for these.
                (Op::Any | Op::ReadFirstLane, _) => false,
                (op, _) => {
                    (op.reads_wave() || op.cluster().is_some())
                        && idle.is_none_or(|it| !it.is_missed_by(function, value))
                }
            };
        }
        if self.grouping.has_waves() {
            self.join_plain_votes(graph, idle);
        }
    }

    /// A vote that skips a joint operation must be joint too. The proof would find that, but only by
    /// starting again for each that lies around another.
    fn join_plain_votes(&mut self, graph: Graph<'_>, idle: Option<&Idle>) {
        let (function, mut next_joint) = (graph.function, None);
        for block in function.block_numbers().rev() {
            if let (Some((vote, mask)), [some, none]) =
                (self.vote(graph, block), function[block].exit.edges())
                && next_joint.is_some_and(|it| (some.to..none.to).contains(&it) && block < some.to)
                && !function[mask].uniform
                && idle.is_none_or(|it| !it.is_missed_by(function, vote))
            {
                self.is_joint[vote] = true;
            }
            if graph
                .schedule
                .special_in(block)
                .iter()
                .any(|&it| self.is_joint[it])
            {
                next_joint = Some(block);
            }
        }
    }

    /// The vote of a block's branch and its mask, if the lane takes it alone. The first edge is taken
    /// if any lane is set.
    pub fn vote(&self, graph: Graph<'_>, block: Block) -> Option<(Value, Value)> {
        let Exit::Branch(condition, _) = graph.function[block].exit else {
            return None;
        };
        let [mask, _] = graph.function.made_by(condition, Op::Any)?;
        (!self.is_joint[condition]).then_some((condition, mask))
    }

    /// Finds the facts. At the blocks of `voters`, a cluster votes and not a lane. What an earlier call
    /// has seen a loop change is still taken to change.
    pub fn compute(&mut self, graph: Graph<'_>, tree: &Dominators, voters: &Table<Block, Voters>) {
        if !(0..MAX_ROUNDS).any(|_| self.round(graph, tree, voters)) {
            self.changes
                .reset(graph.function.value_count(), Change::Any);
            self.round(graph, tree, voters);
        }
    }

    /// Knows only that every block may be reached, and that the lane exists.
    pub fn know_nothing(&mut self, graph: Graph<'_>) {
        self.refuel(graph);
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

    fn refuel(&mut self, graph: Graph<'_>) {
        self.bdd.fuel = FUEL.0 * graph.schedule.all().len() + FUEL.1;
    }

    fn start(&mut self, graph: Graph<'_>, reach: Formula) {
        let function = graph.function;
        let fuel = self.bdd.fuel.saturating_sub(graph.schedule.all().len());
        self.bdd.reset(fuel);
        self.truth.reset(function.value_count(), Formula::FALSE);
        self.truth[Value::TRUE] = Formula::TRUE;
        self.reach.reset(function.block_count(), reach);
        self.edges.reset(function.block_count(), [reach; 2]);
        self.new_atoms.reset(function.block_count(), [1; 2]);
        self.comparisons.clear();
        for it in &self.waterfalls {
            let (test, _) = Comparison::of(function, it.test);
            self.comparisons.insert(test, Formula::TRUE);
        }
        self.entries.clear();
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

    /// What is known, as the lane comes from `pred`, if `care` holds in `block`. Of an earlier turn,
    /// that is only what is the same in every turn.
    pub fn before_edge(
        &mut self,
        graph: Graph<'_>,
        (pred, block): (Block, Block),
        mut care: Formula,
    ) -> Formula {
        if pred >= block {
            care = self.bdd.before(care, self.new_atoms[block][0]);
        }
        self.bdd.and(care, self.on_edge(graph, pred, block))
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
            let first = self.atoms.len() as u32;
            let reach = self.enter(graph, tree, block);
            if reach == Formula::FALSE {
                continue;
            }
            self.reach[block] = reach;
            for &value in &graph.schedule.special_in(block)[graph.schedule.phis(block).len()..] {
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
            self.new_atoms[block] = [first, self.atoms.len() as u32];
            for (edge, along) in data.exit.edges().iter().zip(self.edges[block]) {
                if edge.to > block || along == Formula::FALSE {
                    continue;
                }
                for &phi in graph.schedule.phis(edge.to) {
                    if function[phi].ty == Type::Bool {
                        let new = self.truth[function.phi_arg(phi, edge.index as usize)];
                        is_settled &= self.bears_out(phi, new, along);
                    }
                }
            }
        }
        is_settled || self.bdd.is_exhausted()
    }

    /// Whether what a back edge brings to a phi is as it was taken to be. If not, less is taken.
    fn bears_out(&mut self, phi: Value, new: Formula, along: Formula) -> bool {
        let old = self.changes[phi];
        if old == Change::Any || old == Change::None && new == self.truth[phi] {
            return true;
        }
        let entry = self.entries.get(&phi).copied().unwrap_or(self.truth[phi]);
        let (entry, new) = (self.bdd.and(entry, along), self.bdd.and(new, along));
        self.changes[phi] = old.max(match () {
            _ if entry == new => Change::None,
            _ if self.bdd.meet(new, !entry) => Change::Any,
            _ => Change::Narrows,
        });
        self.changes[phi] == old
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
                    let arg = self.given(function.phi_arg(phi, at), along);
                    self.truth[phi] = self.bdd.select(taken, arg, self.truth[phi]);
                }
            }
            reach = either;
        }
        if reach == Formula::FALSE {
            return reach;
        }
        for &phi in phis() {
            let formula = match self.changes[phi] {
                Change::None => self.truth[phi],
                Change::Narrows => {
                    let (entry, own) = (self.truth[phi], self.atom(phi));
                    self.entries.insert(phi, entry);
                    self.bdd.and(entry, own)
                }
                Change::Any if graph.loops.last(block).is_none() => self.truth[phi],
                Change::Any => self.atom(phi),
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
            Op::Any | Op::QuadAny if self.is_joint[value] => {
                let own = self.atom(value);
                self.bdd.or(a, own)
            }
            Op::Elect if self.is_joint[value] => {
                let own = self.atom(value);
                self.bdd.and(a, own)
            }
            Op::Input(Input::Covered) if self.grouping == Grouping::PartialWaves => {
                self.atom(value)
            }
            Op::Input(Input::Launched)
                if matches!(self.grouping, Grouping::Clusters(_) | Grouping::Waves) =>
            {
                self.atom(value)
            }
            // A helper runs as if it were covered, and a quad as if it had a live pixel. The proof
            // shows that neither can be told from what the hardware does.
            Op::Const(_) | Op::Input(Input::Launched | Input::Covered) | Op::QuadAny => {
                Formula::TRUE
            }
            Op::Any | Op::Elect => a,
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
