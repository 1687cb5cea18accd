//! What happens to a lane that the wave carries where it would not go alone.
//!
//! At a vote, a lane whose bit is clear goes one way when alone, while the wave may take it the
//! other. This follows the lane along both ways at once, over every path that its own masks do not
//! rule out, and always advances the path that is furthest behind. When one path is left, the two
//! have met. The lane must have had no effect on the way, and a phi at the meeting place is
//! reliable only if all paths bring it the same value.
//!
//! ```text
//!     s_cbranch_execz done            ; alone, a lane that is off jumps; the wave may not
//!     v_mov_b32       v1, 7           ; under its clear bit, so both ways bring the old v1
//!     s_mov_b32       s4, 7           ; one way brings 7 and the other the old s4
//! done:                               ; the phi of v1 is reliable, and that of s4 is tainted
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mersey_ir::{
    Block, Caching, Edge, Exit, Graph, Input, Op, Relation, Space, Table, Type, Value,
};

use super::bdd::Formula;
use super::facts::Facts;
use super::flag::copied_flag;
use super::waterfall::Waterfall;

/// What the lane holds in a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Held {
    /// A boolean, in terms of what the lane knew at the start.
    Formula(Formula),
    /// The bits of a constant.
    Bits(u32),
    /// What this value was at the start.
    Same(Value),
    #[default]
    Unknown,
}

const FALSE: Held = Held::Formula(Formula::FALSE);
const TRUE: Held = Held::Formula(Formula::TRUE);

#[derive(Clone, Copy, Debug, Default)]
struct Visit {
    /// The last turn in which a path came here. Each walk starts a turn, and so does each loop
    /// around its start that it goes round.
    turn: u32,
    is_pending: bool,
    /// The way that the lane takes alone is among those that wait here.
    is_own: bool,
    /// Every path that waits here has discarded the lane's pixel.
    is_discarded: bool,
}

/// A block at which paths wait. They are ordered by their place, and a back edge waits behind its whole
/// loop, the innermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Waiting(u64);

impl Waiting {
    fn new(block: Block, end_of_loop: Option<Block>) -> Self {
        let place = 2 * end_of_loop.unwrap_or(block).as_u32() + u32::from(end_of_loop.is_some());
        Self(u64::from(place) << 32 | u64::from(!block.as_u32()))
    }

    fn block(self) -> Block {
        Block::from_u32(!self.0 as u32)
    }

    fn is_back(self) -> bool {
        self.0 >> 32 & 1 != 0
    }
}

/// Where a walk starts.
#[derive(Clone, Copy)]
pub(super) enum Start {
    /// On both edges of this block's vote.
    Vote(Block),
    /// Before instruction number `.1` of this block's body.
    Within(Block, usize),
    /// At the entry, for a lane that has no thread.
    Unlaunched,
    /// At the header of a waterfall, for a lane that fails its test.
    Unserved(Waterfall),
}

impl Start {
    fn block(self) -> Block {
        match self {
            Self::Vote(block) | Self::Within(block, _) => block,
            Self::Unlaunched => Block::ENTRY,
            Self::Unserved(waterfall) => waterfall.header,
        }
    }
}

/// How far a walk goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// Until the paths meet.
    Meeting,
    /// To the end.
    End,
    /// To the end, and every path must discard the lane's pixel.
    Discard,
    /// Once round the loop with this header, which no path may leave.
    Turn(Block),
}

/// What a walk saw.
#[derive(Debug, Default)]
pub(super) struct Trail {
    /// Where the paths met, unless the shader ended first.
    pub meeting: Option<Block>,
    /// They met on the way back to the header of a loop.
    pub met_going_back: bool,
    /// The phis there that the paths disagree about, or those that a turn changes.
    pub unreliable: Vec<Value>,
    /// The lane's own way went round a loop, so what it knew at the start no longer holds.
    pub went_round: bool,
    /// The blocks that were passed.
    pub blocks: Vec<Block>,
    /// The votes and first-lane reads that the lane may have taken part in.
    pub joined: Vec<Value>,
    /// The first vote on the way that the lane may win or lose, depending on this.
    pub open_question: Option<Formula>,
    /// An operation on quads or other clusters was passed.
    pub reads_cluster: bool,
}

#[derive(Debug, Default)]
pub(super) struct Absence {
    /// For each value, the walk that last computed it, and the result.
    held: Table<Value, (u32, Held)>,
    /// What the paths that wait at a block bring to its phis.
    arriving: Table<Value, Held>,
    visits: Table<Block, Visit>,
    queue: BinaryHeap<Reverse<Waiting>>,
    turn: u32,
    /// How many more instructions may be looked at.
    fuel: usize,
    pub trail: Trail,
}

/// One walk.
struct Walk<'a> {
    state: &'a mut Absence,
    graph: Graph<'a>,
    facts: &'a mut Facts,
    taints: &'a Table<Value, Formula>,
    /// What the lane knows at the start.
    given: Formula,
    goal: Goal,
    /// The block in which it starts.
    first: Block,
    id: u32,
    path: Visit,
    has_ended: bool,
    /// The test of a waterfall that the lane fails.
    failed: Value,
}

impl Absence {
    pub fn reset(&mut self, graph: Graph<'_>) {
        /// How often each instruction may be looked at, on average. It bounds the work for deep
        /// nests.
        const PASSES: usize = 512;
        let function = graph.function;
        // What is left in the tables is of earlier turns, until their numbers run out.
        if self.turn > u32::MAX / 2 {
            self.turn = 0;
            self.held.reset(0, Default::default());
        }
        self.held.grow(function.value_count(), Default::default());
        self.arriving.grow(function.value_count(), Held::Unknown);
        self.visits.reset(function.block_count(), Visit::default());
        self.fuel = PASSES * (graph.schedule.all().len() + function.block_count());
    }

    /// Follows a lane that knows `given`. `taints` says where it may be wrong about a value. Fails
    /// with the instruction that has an effect, or with none if the goal was missed otherwise.
    pub fn follow(
        &mut self,
        graph: Graph<'_>,
        (facts, taints): (&mut Facts, &Table<Value, Formula>),
        (start, given): (Start, Formula),
        goal: Goal,
    ) -> Result<(), Option<Value>> {
        self.turn += 1;
        let trail = &mut self.trail;
        (trail.meeting, trail.went_round, trail.reads_cluster) = (None, false, false);
        trail.open_question = None;
        trail.unreliable.clear();
        trail.blocks.clear();
        trail.joined.clear();

        let (id, path) = (self.turn, Visit::default());
        let mut walk = Walk {
            state: self,
            graph,
            facts,
            taints,
            given,
            goal,
            first: start.block(),
            id,
            path,
            has_ended: false,
            failed: Value::NONE,
        };
        let result = walk.run(start);
        for Reverse(waiting) in self.queue.drain() {
            self.visits[waiting.block()].is_pending = false;
        }
        result
    }
}

impl Walk<'_> {
    fn run(&mut self, start: Start) -> Result<(), Option<Value>> {
        let first = self.first;
        match start {
            Start::Vote(_) => {
                for (at, &edge) in self.graph.function[first].exit.edges().iter().enumerate() {
                    self.path.is_own = at == 1;
                    self.take(first, edge);
                }
            }
            Start::Within(_, at) => self.pass(first, at)?,
            Start::Unlaunched => self.pass(first, 0)?,
            Start::Unserved(waterfall) => {
                self.failed = waterfall.test;
                self.state.trail.blocks.push(first);
                self.pass(first, 0)?;
            }
        }
        while let Some(Reverse(waiting)) = self.state.queue.pop() {
            let (block, is_back) = (waiting.block(), waiting.is_back());
            self.state.visits[block].is_pending = false;
            self.path = self.state.visits[block];
            let phis = self.graph.schedule.phis(block);
            let is_around = is_back && self.graph.loops.contains(block, first);
            self.state.trail.went_round |= is_around && self.path.is_own;
            if self.goal == Goal::Meeting && self.state.queue.is_empty() && !self.has_ended {
                let (trail, arriving) = (&mut self.state.trail, &mut self.state.arriving);
                (trail.meeting, trail.met_going_back) = (Some(block), is_back);
                trail
                    .unreliable
                    .extend(phis.iter().filter(|&&phi| arriving[phi] == Held::Unknown));
                return Ok(());
            }
            if is_around && self.path.turn == 0 {
                self.state.turn += 1;
            }
            self.state.visits[block].turn = self.state.turn;
            for &phi in phis {
                self.state.held[phi] = (self.id, self.state.arriving[phi]);
            }
            self.state.trail.blocks.push(block);
            self.pass(block, 0)?;
        }
        match self.goal {
            Goal::Turn(_) if self.has_ended => Err(None),
            _ => Ok(()),
        }
    }

    /// Ends the current path at the header from which the walk started.
    fn end_turn(&mut self, edge: Edge) {
        for &phi in self.graph.schedule.phis(edge.to) {
            let brought = self.graph.function.phi_arg(phi, edge.index as usize);
            let is_kept = match (self.held(phi), self.held(brought)) {
                (Held::Formula(old), Held::Formula(new)) => {
                    self.facts.bdd.and(old, self.given) == self.facts.bdd.and(new, self.given)
                }
                (old, new) => old == new && old != Held::Unknown,
            };
            self.state
                .trail
                .unreliable
                .extend((!is_kept).then_some(phi));
        }
    }

    /// Sends the current path along an edge.
    fn take(&mut self, from: Block, edge: Edge) {
        match self.goal {
            Goal::Turn(header) if edge.to == header => return self.end_turn(edge),
            Goal::Turn(header) if !self.graph.loops.contains(header, edge.to) => {
                return self.has_ended = true;
            }
            _ => {}
        }
        let mut visit = self.state.visits[edge.to];
        let was_passed =
            visit.turn == self.state.turn || (edge.to <= from && visit.turn >= self.id);
        let is_first = !visit.is_pending && !was_passed;
        let mut is_new = is_first || edge.to > from;
        let enters_loop =
            is_first && self.is_ahead(edge.to) && self.graph.loops.last(edge.to).is_some();
        for &phi in self.graph.schedule.phis(edge.to) {
            if !is_first && self.state.arriving[phi] == Held::Unknown {
                continue;
            }
            if enters_loop && self.is_counter(phi) {
                self.state.arriving[phi] = Held::Unknown;
                continue;
            }
            let held = self.held(self.graph.function.phi_arg(phi, edge.index as usize));
            let arriving = &mut self.state.arriving[phi];
            if is_first {
                *arriving = held;
            } else if *arriving != held {
                *arriving = Held::Unknown;
                is_new = true;
            }
        }
        if is_first {
            visit = Visit {
                turn: 0,
                is_pending: false,
                ..self.path
            };
        }
        is_new |=
            (self.path.is_own && !visit.is_own) || (visit.is_discarded && !self.path.is_discarded);
        visit.is_own |= self.path.is_own;
        visit.is_discarded &= self.path.is_discarded;
        if is_new && !std::mem::replace(&mut visit.is_pending, true) {
            let end = self.graph.loops.last(edge.to).filter(|_| edge.to <= from);
            self.state.queue.push(Reverse(Waiting::new(edge.to, end)));
        }
        self.state.visits[edge.to] = visit;
    }

    /// Whether a phi of a loop's header is a scalar that each turn computes afresh. To know that at
    /// once spares a second pass through the loop.
    fn is_counter(&self, phi: Value) -> bool {
        let function = self.graph.function;
        let is_step = |&arg: &Value| {
            function[arg].op.is_arithmetic() && function[arg].block >= function[phi].block
        };
        function[phi].uniform
            && function[phi].ty != Type::Bool
            && function.args(phi).iter().any(is_step)
    }

    /// Whether all that a block computes is new to the lane. Its arithmetic then gives nothing that is known.
    #[inline(always)]
    fn is_ahead(&self, block: Block) -> bool {
        block > self.first && !matches!(self.goal, Goal::Turn(_))
    }

    /// Runs a block from instruction number `first` of its body, and leaves it.
    fn pass(&mut self, block: Block, first: usize) -> Result<(), Option<Value>> {
        let (schedule, is_ahead) = (self.graph.schedule, self.is_ahead(block));
        let body = match is_ahead {
            true => &schedule.special_in(block)[schedule.phis(block).len()..],
            false => &schedule.body(block)[first..],
        };
        self.state.fuel = self.state.fuel.checked_sub(body.len() + 1).ok_or(None)?;
        for &value in body {
            let inst = &self.graph.function[value];
            let held = match inst.op {
                Op::Load(..) if is_ahead => Held::Unknown,
                Op::Select if self.held(inst.args[0]) == FALSE => self.held(inst.args[2]),
                op if op.is_arithmetic() && !inst.uniform => Held::Unknown,
                _ => self.execute(value)?,
            };
            self.state.held[value] = (self.id, held);
        }
        match self.graph.function[block].exit {
            Exit::Return if self.goal == Goal::Discard && !self.path.is_discarded => {
                return Err(None);
            }
            Exit::Return => self.has_ended = true,
            Exit::Jump(edge) => self.take(block, edge),
            Exit::Branch(condition, edges) => {
                let held = self.held(condition);
                for (edge, ruled_out_by) in edges.into_iter().zip([FALSE, TRUE]) {
                    if held != ruled_out_by {
                        self.take(block, edge);
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn execute(&mut self, value: Value) -> Result<Held, Option<Value>> {
        let inst = &self.graph.function[value];
        let [a, b, c, _] = inst.args;
        if self.facts.is_joint[value] {
            if self.facts.grouping.has_waves() {
                return Err(Some(value));
            }
            self.state.trail.reads_cluster = true;
        }
        Ok(match inst.op {
            Op::UCmp(relation) | Op::SCmp(relation) if value == self.failed => {
                if relation == Relation::EQ {
                    FALSE
                } else {
                    TRUE
                }
            }
            Op::Elect if self.held(a) == FALSE => FALSE,
            Op::Select => match self.held(a) {
                TRUE => self.held(b),
                FALSE => self.held(c),
                _ => copied_flag(self.graph.function, value)
                    .map_or(Held::Unknown, |flag| self.held(flag)),
            },
            Op::Cast => self.held(a),
            Op::Not | Op::And | Op::Or | Op::Xor => self.logic(inst.op, a, b),
            Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_) => self.comparison(value),
            Op::Const(_) => self.held_at_start(value),
            Op::Input(Input::Launched) => FALSE,
            Op::Any | Op::ReadFirstLane => {
                let is_vote = inst.op.is(Op::Any);
                let mask = self.held(if is_vote { a } else { b });
                if mask != FALSE {
                    self.state.trail.joined.push(value);
                }
                if let (Op::Any, Held::Formula(own)) = (inst.op, mask)
                    && own.constant().is_none()
                {
                    self.state.trail.open_question.get_or_insert(own);
                }
                if is_vote && mask == TRUE {
                    TRUE
                } else {
                    Held::Unknown
                }
            }
            Op::Barrier(_) if matches!(self.goal, Goal::Meeting | Goal::Turn(_)) => {
                return Err(Some(value));
            }
            Op::Discard if self.goal == Goal::Discard => {
                self.path.is_discarded |= self.held(a) == TRUE;
                Held::Unknown
            }
            op if op.is_masked_effect() && self.held(a) != FALSE => return Err(Some(value)),
            // A compiler may compute a scalar afresh in each turn of a loop.
            _ if inst.uniform && self.is_repeatable(value) => Held::Same(value),
            op => {
                self.state.trail.reads_cluster |= op.reads_quad() && !op.is(Op::QuadAny);
                Held::Unknown
            }
        })
    }

    /// Whether an instruction gives what it did, or would have, before the walk.
    fn is_repeatable(&mut self, value: Value) -> bool {
        let inst = &self.graph.function[value];
        if self.is_ahead(inst.block) {
            return false;
        }
        let is_pure = match inst.op {
            Op::Load(Space::Buffer(_), Caching::Cached) => !self.facts.writes_memory,
            op => op.is_arithmetic() || matches!(op, Op::UDiv | Op::Input(_)),
        };
        is_pure
            && inst.ty != Type::Bool
            && inst
                .args
                .iter()
                .all(|&arg| self.taints[arg] == Formula::FALSE && self.is_kept(arg))
    }

    #[inline]
    fn is_kept(&mut self, value: Value) -> bool {
        self.graph.function.as_constant(value).is_some() || self.held(value) == Held::Same(value)
    }

    /// A comparison of what the lane held at the start is the same on every path.
    fn comparison(&mut self, value: Value) -> Held {
        let is_from_start = self.graph.function[value].args[..2]
            .iter()
            .all(|&arg| self.is_kept(arg) && !self.facts.bdd.meet(self.taints[arg], self.given));
        let formula = is_from_start
            .then(|| self.facts.known_comparison(self.graph, value))
            .flatten();
        formula.map_or(Held::Unknown, |it| {
            Held::Formula(self.facts.bdd.restrict(it, self.given))
        })
    }

    fn logic(&mut self, op: Op, a: Value, b: Value) -> Held {
        let a = self.held(a);
        if op.is(Op::And) && a == FALSE {
            return FALSE;
        }
        let b = if op.is(Op::Not) { TRUE } else { self.held(b) };
        let bdd = &mut self.facts.bdd;
        match (op, a, b) {
            (_, Held::Formula(a), Held::Formula(b)) => {
                let result = match op {
                    Op::And => bdd.and(a, b),
                    Op::Or => bdd.or(a, b),
                    _ => bdd.select(a, !b, b),
                };
                Held::Formula(bdd.restrict(result, self.given))
            }
            (Op::And, _, FALSE) => FALSE,
            (Op::Or, TRUE, _) | (Op::Or, _, TRUE) => TRUE,
            (Op::And, TRUE, other) | (Op::And, other, TRUE) => other,
            (Op::Or | Op::Xor, FALSE, other) | (Op::Or | Op::Xor, other, FALSE) => other,
            _ => Held::Unknown,
        }
    }

    #[inline(always)]
    fn held(&mut self, value: Value) -> Held {
        match self.state.held[value] {
            (walk, held) if walk == self.id => held,
            _ => self.find_held(value),
        }
    }

    #[inline(never)]
    fn find_held(&mut self, value: Value) -> Held {
        let inst = &self.graph.function[value];
        if self.is_ahead(inst.block) {
            return if inst.op.is(Op::Cast) {
                self.held(inst.args[0])
            } else {
                Held::Unknown
            };
        }
        let held = self.held_at_start(value);
        self.state.held[value] = (self.id, held);
        held
    }

    /// What the lane knows of a boolean at the start, unless the wave may see it otherwise.
    fn formula_at_start(&mut self, value: Value) -> Option<Formula> {
        let is_tainted = self.facts.bdd.meet(self.taints[value], self.given);
        (!is_tainted).then(|| self.facts.given(value, self.given))
    }

    fn held_at_start(&mut self, mut value: Value) -> Held {
        loop {
            let inst = &self.graph.function[value];
            value = match inst.op {
                _ if inst.ty == Type::Bool => {
                    return self
                        .formula_at_start(value)
                        .map_or(Held::Same(value), Held::Formula);
                }
                Op::Const(bits) => return Held::Bits(bits),
                Op::Cast => inst.args[0],
                Op::Select => match self
                    .formula_at_start(inst.args[0])
                    .and_then(Formula::constant)
                {
                    Some(condition) => inst.args[if condition { 1 } else { 2 }],
                    None => match copied_flag(self.graph.function, value) {
                        Some(flag) => flag,
                        None => return Held::Same(value),
                    },
                },
                _ => return Held::Same(value),
            };
        }
    }
}
