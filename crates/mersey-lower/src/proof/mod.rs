//! The proof that a function can take the lane form: that every lane, run as if it were the only
//! one, has the effects that it has in the wave.
//!
//! - [`facts`] finds what a lane knows of its masks when it runs alone, as formulas of [`bdd`]
//!   whose atoms [`comparison`] and [`flag`] share;
//! - [`absence`] follows a lane that the wave carries against its own vote;
//! - [`independence`] finds the votes for which that can happen, and shows that nothing that
//!   depends on other lanes is ever seen;
//! - [`waterfall`] finds the loops that serve each lane in a turn of its own;
//! - [`ordering`] puts back the barriers that a wave does not need.
//!
//! A [`Grouping`] may let some lanes take an operation together. That operation is then *joint*, and
//! the proof finds the votes that must be joint too, so that all those lanes get there.
//!
//! The proof errs only one way: what it cannot show, it takes to be false.

mod absence;
mod bdd;
mod comparison;
mod conclusion;
mod demand;
mod facts;
mod flag;
mod independence;
pub(crate) mod ordering;
mod waterfall;

use mersey_interface::{Features, Host, HostStage};
use mersey_ir::{
    Aliasing, AtomicOp, Block, BlockData, Caching, Dominators, Exit, Graph, Input, Module, Op,
    Shader, Space, Table, Value,
};

use self::facts::Facts;
use crate::idle::Idle;
use crate::plan::{Grouping, Voters};

/// The dwords of workgroup memory through which a group votes. They may be one wide element.
pub(crate) const VOTE_DWORDS: u32 = 2;

/// How many times more votes may be found that lanes must take together.
const MAX_ATTEMPTS: u32 = 32;

/// What a proof is about.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub shader: &'a Shader,
    pub graph: Graph<'a>,
    pub module: &'a Module,
    pub census: Census,
    pub host: &'a Host,
    pub grouping: Grouping,
}

/// Why the lane form is ruled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    ReadsLanes,
    SeesVote,
    GuardsEffect,
    WakesIdleLanes,
    MissingBarrier,
    PartialBarrier,
    StaleHelpers,
    TakesTurns,
    TooComplex,
}

impl Reason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::ReadsLanes => "a lane's result depends on other lanes",
            Self::SeesVote => "a lane's result depends on whether other lanes pass this test",
            Self::GuardsEffect => "whether other lanes pass this test decides what a lane does",
            Self::WakesIdleLanes => "it may run in lanes that have no thread",
            Self::MissingBarrier => "lanes may pass data through memory here, with no barrier",
            Self::PartialBarrier => "only some waves of a workgroup may take this way to a barrier",
            Self::StaleHelpers => "it may read what helper lanes did not compute",
            Self::TakesTurns => "its waves wait for one another",
            Self::TooComplex => "the masks are too involved to show that lanes are independent",
        }
    }
}

/// A reason, the value that gives it, and the effect or the branch that sees that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Obstacle {
    pub reason: Reason,
    pub value: Option<Value>,
    pub seen_by: Option<Value>,
}

impl Obstacle {
    fn new(reason: Reason, value: Option<Value>) -> Self {
        Self {
            reason,
            value,
            seen_by: None,
        }
    }

    fn seen_by(self, effect: Value) -> Self {
        Self {
            seen_by: Some(effect),
            ..self
        }
    }
}

/// What the stage and the function allow.
#[derive(Clone, Copy, Debug)]
struct Setting<'a> {
    /// In a wave that is partly filled, which masks may hold lanes that have no invocation.
    idle: Option<&'a Idle>,
    is_pixel: bool,
    has_lane_numbers: bool,
    has_idle_lanes: bool,
    discards: bool,
    demotes: bool,
}

/// What the lane form must do about each block.
#[derive(Debug, Default)]
pub(crate) struct Verdicts {
    pub voters: Table<Block, Voters>,
    /// A lane that loses its vote is bound to be discarded.
    pub is_early_exit: Table<Block, bool>,
    /// Lanes may part at its vote.
    diverges: Table<Block, bool>,
    /// Only some of the wave's lanes may be here.
    pub is_partial: Table<Block, bool>,
    /// Lanes that run together may be in different turns of a loop.
    lanes_drift: bool,
    /// The headers of the loops in which a lane alone skips the turns that serve others.
    waterfalls: Vec<Block>,
    /// It has a barrier to put back. Only then are the next two valid.
    pub has_barrier: Table<Block, bool>,
    pub barrier_before: Table<Value, bool>,
    pub barrier_after: Table<Block, bool>,
    /// A value that is not known, and that an effect may see.
    pub unknown: Option<Value>,
}

impl Verdicts {
    pub fn has_new_barriers(&self) -> bool {
        self.has_barrier.as_slice().contains(&true)
    }

    pub fn has_group_votes(&self) -> bool {
        self.voters.as_slice().contains(&Voters::Group)
    }

    fn forget_barriers(&mut self, blocks: usize) {
        self.has_barrier.reset(blocks, false);
        self.barrier_after.reset(blocks, false);
        let voters = self.voters.as_mut_slice().iter_mut();
        voters
            .filter(|it| **it > Voters::Cluster)
            .for_each(|it| *it = Voters::Lane);
    }
}

/// The kinds of operation that a function has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Census {
    /// Anything that could keep lanes from being independent.
    needs_proof: bool,
    has_launched: bool,
    has_wave_index: bool,
    waits: bool,
    /// It writes memory that other lanes may reach, or has a fence.
    pub has_share: bool,
    /// It has a select or a phi.
    has_merges: bool,
    /// It has something that may be part of a reduction, an election or a waterfall.
    pub has_idioms: bool,
    /// The smallest cluster within which it moves values.
    pub least_cluster: Option<u32>,
    pub has_barrier: bool,
    pub has_quads: bool,
    pub discards: bool,
}

impl Census {
    pub fn of(graph: Graph<'_>) -> Self {
        let mut census = Self::default();
        for &value in graph.schedule.special() {
            match graph.function[value].op {
                Op::Input(Input::Launched) => census.has_launched = true,
                Op::Input(Input::WaveIndex) => census.has_wave_index = true,
                Op::Barrier(_) => census.has_barrier = true,
                Op::Discard => census.discards = true,
                Op::Atomic(_, AtomicOp::Await) => census.waits = true,
                Op::Store(Space::Private(_)) | Op::Atomic(Space::Private(_), _) => {}
                Op::Store(_) | Op::Atomic(..) | Op::ImageStore(_) | Op::Fence => {
                    census.has_share = true
                }
                Op::Select | Op::Phi(_) => census.has_merges = true,
                Op::Input(Input::Covered) => {}
                op @ (Op::Sample(..) | Op::QueryLod(_)) => census.has_quads |= op.reads_quad(),
                Op::Any => census.needs_proof = true,
                op if op.is_wave_only() || op.is_convergent() => census.note_lanes(op),
                _ => {}
            }
        }
        census
    }

    fn note_lanes(&mut self, op: Op) {
        let is_quad_swizzle = matches!(op, Op::QuadSwizzle(_));
        self.has_quads |= is_quad_swizzle;
        self.needs_proof |= !is_quad_swizzle;
        self.has_idioms |= op.reads_wave();
        self.least_cluster = op.cluster().into_iter().chain(self.least_cluster).min();
    }
}

#[derive(Debug, Default)]
pub(crate) struct Prover {
    facts: Facts,
    pub verdicts: Verdicts,
    dominators: Dominators,
    independence: independence::Independence,
    ordering: ordering::Ordering,
    demand: demand::Demand,
    tainted: Table<Value, bool>,
    idle: Option<Idle>,
}

impl Prover {
    /// Tries the proof. Whether or not it succeeds, the facts and the verdicts can be lowered.
    pub fn prove(&mut self, subject: Subject<'_>, draw: &mut dyn Aliasing) -> Result<(), Obstacle> {
        let (graph, blocks) = (subject.graph, subject.graph.function.block_count());
        self.dominators.compute(graph.function);
        self.verdicts.voters.reset(blocks, Voters::Lane);
        self.verdicts.forget_barriers(blocks);
        self.idle = (subject.grouping == Grouping::PartialWaves).then(|| Idle::of(graph));
        self.facts.prepare(subject, self.idle.as_ref());
        let mut result = self.attempt(subject, draw);
        if self.facts.bdd.is_exhausted() {
            self.verdicts.voters.reset(blocks, Voters::Lane);
            self.verdicts.is_early_exit.reset(blocks, false);
            self.facts.know_nothing(graph);
            result = Err(Obstacle::new(Reason::TooComplex, None));
        }
        if result.is_err_and(|it| it.reason != Reason::MissingBarrier) {
            self.verdicts.forget_barriers(blocks);
        }
        result
    }

    fn attempt(&mut self, subject: Subject<'_>, state: &mut dyn Aliasing) -> Result<(), Obstacle> {
        let (graph, module, census) = (subject.graph, subject.module, subject.census);
        self.check_independence(subject)?;
        if census.waits {
            let wait = graph.find(|op| matches!(op, Op::Atomic(_, AtomicOp::Await)));
            return Err(Obstacle::new(Reason::TakesTurns, wait));
        }
        let is_pixel = module.stage == HostStage::Fragment;
        if census.has_quads && census.has_merges && is_pixel && !subject.grouping.has_waves() {
            self.check_helpers(graph)?;
        }
        if census.has_share
            && (is_pixel || module.stage == HostStage::Compute || module.shared_ports != 0)
        {
            let analyses = (&mut self.facts, &self.dominators);
            self.ordering
                .place_barriers(subject, analyses, state, &mut self.verdicts);
        }
        let mut turns = self
            .verdicts
            .waterfalls
            .iter()
            .flat_map(|&it| graph.loops.blocks(it));
        if let Some(block) = turns.find(|&it| self.verdicts.has_barrier[it]) {
            return Err(self.missing_barrier(graph, block));
        }
        if !is_pixel && (census.has_barrier || self.verdicts.has_new_barriers()) {
            self.gather_at_barriers(subject)?;
            if !subject.grouping.has_waves() {
                self.check_barriers_are_reached(subject)?;
            }
        }
        Ok(())
    }

    fn check_independence(&mut self, subject: Subject<'_>) -> Result<(), Obstacle> {
        let (graph, module, census) = (subject.graph, subject.module, subject.census);
        let is_compute = module.stage == HostStage::Compute;
        let setting = Setting {
            idle: self.idle.as_ref(),
            is_pixel: module.stage == HostStage::Fragment,
            has_lane_numbers: is_compute || subject.grouping.has_waves(),
            has_idle_lanes: is_compute
                && census.has_launched
                && subject.grouping == Grouping::Lanes,
            discards: census.discards && !subject.grouping.has_waves(),
            demotes: subject.host.has(Features::DEMOTE),
        };
        let needs_proof =
            census.needs_proof || setting.has_idle_lanes || (census.has_quads && !setting.is_pixel);
        for _ in 0..MAX_ATTEMPTS {
            let verdicts = &mut self.verdicts;
            verdicts.waterfalls.clear();
            (verdicts.lanes_drift, verdicts.unknown) = (false, None);
            for table in [
                &mut verdicts.is_early_exit,
                &mut verdicts.diverges,
                &mut verdicts.is_partial,
            ] {
                table.reset(graph.function.block_count(), false);
            }
            self.facts
                .compute(graph, &self.dominators, &verdicts.voters);
            if self.facts.bdd.is_exhausted() {
                break;
            }
            if !needs_proof
                || self
                    .independence
                    .check(graph, setting, &mut self.facts, verdicts)?
            {
                return Ok(());
            }
        }
        Err(Obstacle::new(Reason::TooComplex, None))
    }

    fn missing_barrier(&self, graph: Graph<'_>, block: Block) -> Obstacle {
        let mut body = graph.schedule.body(block).iter().copied();
        Obstacle::new(
            Reason::MissingBarrier,
            body.find(|&it| self.verdicts.barrier_before[it]),
        )
    }

    /// Brings all invocations to the new barriers, by having them take votes together.
    fn gather_at_barriers(&mut self, subject: Subject<'_>) -> Result<(), Obstacle> {
        let (graph, module, host) = (subject.graph, subject.module, subject.host);
        let verdicts = &mut self.verdicts;
        let is_apart = |it: &Verdicts, block: Block| it.has_barrier[block] && it.is_partial[block];
        let Some(block) = graph
            .function
            .block_numbers()
            .find(|&it| is_apart(verdicts, it))
        else {
            return Ok(());
        };
        let missing = Err(self.missing_barrier(graph, block));
        let verdicts = &mut self.verdicts;
        if module.stage != HostStage::Compute {
            for block in graph.function.block_numbers() {
                verdicts.has_barrier[block] &= !verdicts.is_partial[block];
            }
            return missing;
        }
        let has_room = 4 * (module.all_shared_dwords() + VOTE_DWORDS) <= host.max_shared_bytes;
        if self.check_independence(subject).is_ok()
            && (has_room || !self.verdicts.has_group_votes())
        {
            return Ok(());
        }
        self.verdicts.forget_barriers(graph.function.block_count());
        self.check_independence(subject).and(missing)
    }

    /// Fails if the invocations of a group may disagree on the way to a barrier: by their wave's
    /// number, or by what other groups store meanwhile. Fails too if a wave may be waiting for one
    /// that a new barrier holds back.
    fn check_barriers_are_reached(&mut self, subject: Subject<'_>) -> Result<(), Obstacle> {
        let (graph, module, census) = (subject.graph, subject.module, subject.census);
        let (function, obstacle) = (graph.function, |at| {
            Err(Obstacle::new(Reason::PartialBarrier, Some(at)))
        });
        if census.has_wave_index || module.is_coherent {
            let is_source = |value: Value| match function[value].op {
                Op::Load(Space::Buffer(_) | Space::Guest(_), Caching::Coherent) => {
                    module.is_coherent && function[value].uniform
                }
                op => op == Op::Input(Input::WaveIndex),
            };
            // ACO makes a thread's number of its wave's and its lane's. That varies as any position in the
            // group does, so a vote that depends on it diverges.
            let is_lane = |&it: &Value| function[it].op.is(Op::Input(Input::Lane));
            graph.taint(&mut self.tainted, is_source, |it| {
                !it.args.iter().any(is_lane)
            });
            let is_by_wave = |block: Block| !self.verdicts.diverges[block];
            if let Some(condition) = self.tainted_branch_around_barrier(graph, is_by_wave) {
                return obstacle(condition);
            }
        }
        let has_waves = module.threads() > function.lanes();
        let polls = if has_waves && self.verdicts.has_new_barriers() {
            self.ordering.polls(graph)
        } else {
            Vec::new()
        };
        if !polls.is_empty() {
            let is_poll = |it: Value| {
                matches!(
                    function[it].op,
                    Op::Load(..) | Op::Atomic(..) | Op::ImageLoad(_)
                ) && polls.binary_search(&function[it].origin).is_ok()
            };
            graph.taint(&mut self.tainted, is_poll, |_| true);
            let waits = |(block, data): (Block, &BlockData)| match data.exit {
                Exit::Branch(condition, edges) if self.tainted[condition] => {
                    let mut left = edges
                        .iter()
                        .filter_map(|it| graph.loops.outermost_left(block, it.to));
                    let is_guests = |it: Value| matches!(function[it].op, Op::Barrier(_));
                    // A loop that only counts down what was read before it waits for nothing.
                    left.any(|header| {
                        let body = || {
                            graph
                                .loops
                                .blocks(header)
                                .flat_map(|it| graph.schedule.body(it))
                                .copied()
                        };
                        body().any(is_poll) && !body().any(is_guests)
                    })
                    .then_some(condition)
                }
                _ => None,
            };
            return function.blocks().find_map(waits).map_or(Ok(()), obstacle);
        }
        Ok(())
    }

    /// Helpers run as if they were covered, so they compute more than on the hardware. That can be
    /// told only if a quad reads something that was written under the mask of covered pixels.
    fn check_helpers(&mut self, graph: Graph<'_>) -> Result<(), Obstacle> {
        let function = graph.function;
        let is_coverage = |it: Value| matches!(function[it].op, Op::Input(Input::Covered));
        graph.taint(&mut self.tainted, is_coverage, |it| {
            !matches!(it.op, Op::QuadAny | Op::Any)
        });
        let is_stale = |&&value: &&Value| {
            let inst = &function[value];
            inst.op.reads_quad() && !inst.op.is(Op::QuadAny) && self.tainted[inst.args[0]]
        };
        match graph.schedule.special().iter().find(is_stale) {
            Some(&value) => Err(Obstacle::new(Reason::StaleHelpers, Some(value))),
            None => Ok(()),
        }
    }

    /// Whether a barrier may depend on a branch that differs between waves, in a function whose
    /// control flow is that of the wave.
    pub fn may_miss_barrier(&mut self, graph: Graph<'_>) -> bool {
        self.verdicts.forget_barriers(graph.function.block_count());
        let differs = |op: Op| op.reads_wave() || op == Op::Input(Input::WaveIndex);
        let is_source = |it: Value| differs(graph.function[it].op);
        graph.taint(&mut self.tainted, is_source, |_| true);
        self.tainted_branch_around_barrier(graph, |_| true)
            .is_some()
    }

    /// The condition of a tainted branch, among those that `count`, whose ways have not all met
    /// again at some barrier.
    fn tainted_branch_around_barrier(
        &self,
        graph: Graph<'_>,
        counts: impl Fn(Block) -> bool,
    ) -> Option<Value> {
        let function = graph.function;
        let verdicts = &self.verdicts;
        let has_barrier = |block: Block| {
            let is_barrier = |&value: &Value| matches!(function[value].op, Op::Barrier(_));
            verdicts.has_barrier[block] || graph.schedule.body(block).iter().any(is_barrier)
        };
        // The branch whose ways are still apart, and the block before which they cannot have met.
        let mut open: Option<(Value, Option<Block>)> = None;
        for (block, data) in function.blocks() {
            open = open.filter(|&(_, until)| until.is_none_or(|until| block < until));
            if let Some((condition, _)) = open.filter(|_| has_barrier(block)) {
                return Some(condition);
            }
            let parts = match data.exit {
                Exit::Branch(condition, _) if self.tainted[condition] && counts(block) => {
                    Some(condition)
                }
                _ => None,
            };
            let Some(condition) = open.map(|(condition, _)| condition).or(parts) else {
                continue;
            };
            let mut until = open
                .map_or(Some(block), |(_, until)| until)
                .filter(|_| data.exit != Exit::Return);
            for edge in data.exit.edges() {
                // Waves that part over a way out of a loop, or round it, take different turns.
                let left = graph
                    .loops
                    .outermost_left(block, edge.to)
                    .or((edge.to <= block).then_some(edge.to));
                if left.is_some_and(|header| graph.loops.blocks(header).any(has_barrier)) {
                    return Some(condition);
                }
                until = until.map(|until| until.max(edge.to));
            }
            open = Some((condition, until));
        }
        None
    }
}
