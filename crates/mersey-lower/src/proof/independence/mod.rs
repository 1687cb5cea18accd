//! The pass that ties the proof together: which votes diverge, and which values are tainted.
//!
//! A value is *varying* if two lanes that run together may differ in it. A vote *diverges* if some
//! lane may be outvoted, which takes a varying mask or a lane that is absent but counted. The
//! *taint* of a value is the condition under which a lane alone may compute it otherwise than
//! it would in the wave. No effect and no branch may see a value that is tainted.
//!
//! Say that `s4` is set in a region that the lanes with `x >= 8` would skip alone. Its taint is
//! `x >= 8`. A later store of `s4` under the mask `x < 4` is harmless, since taint and mask cannot
//! both hold. Under `x < 16`, it rules out the lane form.

mod atomics;
mod copies;
mod votes;

use mersey_ir::{Block, Exit, Graph, Input, Op, Table, Type, Value};

use smallvec::SmallVec;

use self::atomics::Aggregate;
use super::absence::{Absence, Goal, Start};
use super::bdd::{Formula, MAX_HEIGHT};
use super::facts::Facts;
use super::{Obstacle, Reason, Setting, Verdicts};

/// How many times a loop may be gone over before it must have settled.
const MAX_ROUNDS: u32 = 32;
/// How many phis deep the search for a varying argument goes.
const PHI_DEPTH: u32 = 2;

bitflags::bitflags! {
    /// What most instructions need to know of their arguments.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct Marks: u8 {
        const VARYING = 1;
        /// A varying phi that all lanes reach in the same turn, so that it varies only through its edges.
        const CHOICE = 2;
        const TAINTED = 4;
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Notes {
    /// A vote or a first-lane read that an absent lane may take part in.
    is_joined: bool,
    /// For a phi, the taint that absence and back edges bring to it.
    inherent: Formula,
    /// Where the taint comes from.
    cause: Value,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockNotes {
    /// Lanes that went different ways meet here: going forward, and going back.
    is_meeting: [bool; 2],
    /// The lanes that were last followed from its vote.
    followed: Formula,
}

/// An edge into a block that a lane may take.
struct Way {
    index: usize,
    along: Formula,
    is_back: bool,
    is_meeting: bool,
}

#[derive(Debug, Default)]
pub(super) struct Independence {
    absence: Absence,
    taints: Table<Value, Formula>,
    marks: Table<Value, Marks>,
    values: Table<Value, Notes>,
    blocks: Table<Block, BlockNotes>,
    aggregates: Vec<Aggregate>,
    copies: copies::Copies,
}

struct Pass<'a> {
    state: &'a mut Independence,
    graph: Graph<'a>,
    facts: &'a mut Facts,
    verdicts: &'a mut Verdicts,
    setting: Setting<'a>,
    round: u32,
    block: Block,
    reach: Formula,
    survivors: Formula,
    /// Something was learnt about a place that this round has passed.
    is_unsettled: bool,
    /// The taint of a boolean has grown, so earlier walks may have trusted it too much.
    walks_are_stale: bool,
    /// A vote has been found that some lanes must take together.
    needs_new_facts: bool,
}

impl Independence {
    /// Checks the function. `Ok(false)` if `verdicts` has new voters, which change the facts.
    pub fn check(
        &mut self,
        graph: Graph<'_>,
        setting: Setting<'_>,
        facts: &mut Facts,
        verdicts: &mut Verdicts,
    ) -> Result<bool, Obstacle> {
        let function = graph.function;
        self.taints.reset(function.value_count(), Formula::FALSE);
        self.marks.reset(function.value_count(), Marks::empty());
        self.values.reset(function.value_count(), Notes::default());
        self.blocks
            .reset(function.block_count(), BlockNotes::default());
        self.absence.reset(graph);
        self.aggregates.clear();
        self.copies.clear();
        let mut pass = Pass {
            state: self,
            graph,
            facts,
            verdicts,
            setting,
            round: 0,
            block: Block::ENTRY,
            reach: Formula::TRUE,
            survivors: Formula::TRUE,
            is_unsettled: false,
            walks_are_stale: false,
            needs_new_facts: false,
        };
        if setting.discards {
            pass.survivors = pass.find_survivors();
        }
        if setting.has_idle_lanes {
            let obstacle = |at| Obstacle::new(Reason::WakesIdleLanes, at);
            pass.follow(Start::Unlaunched, Formula::TRUE, Goal::End)
                .map_err(obstacle)?;
            pass.note_joined();
        }
        let result = pass.run();
        // What is found with stale facts may not hold once more is joint.
        if !(pass.needs_new_facts && pass.facts.grouping.has_waves()) {
            result?;
        }
        Ok(!pass.needs_new_facts)
    }
}

impl Pass<'_> {
    /// Visits the blocks in order, and each outermost loop until nothing more is learnt about it.
    fn run(&mut self) -> Result<(), Obstacle> {
        let mut blocks = self.graph.function.block_numbers();
        while let Some(first) = blocks.next() {
            if self.graph.loops.last(first).is_none() {
                self.visit(first)?;
                continue;
            }
            let (known, end) = (self.state.aggregates.len(), self.round + MAX_ROUNDS);
            loop {
                (self.is_unsettled, self.walks_are_stale) = (false, false);
                self.graph
                    .loops
                    .blocks(first)
                    .try_for_each(|block| self.visit(block))?;
                self.round += 1;
                if self.needs_new_facts || !self.is_unsettled {
                    break;
                }
                if self.round == end {
                    return Err(Obstacle::new(Reason::TooComplex, None));
                }
                self.state.aggregates.truncate(known);
                self.state.copies.clear();
            }
            blocks
                .by_ref()
                .take(self.graph.loops.blocks(first).count() - 1)
                .for_each(drop);
        }
        Ok(())
    }

    fn is_varying(&self, value: Value) -> bool {
        self.state.marks[value].contains(Marks::VARYING)
    }

    fn follow(&mut self, start: Start, given: Formula, goal: Goal) -> Result<(), Option<Value>> {
        let (absence, taints) = (&mut self.state.absence, &mut self.state.taints);
        absence.follow(self.graph, (self.facts, taints), (start, given), goal)
    }

    fn visit(&mut self, block: Block) -> Result<(), Obstacle> {
        (self.block, self.reach) = (block, self.facts.reach[block]);
        if self.reach == Formula::FALSE {
            return Ok(());
        }
        let (function, schedule) = (self.graph.function, self.graph.schedule);
        self.phis();
        for (at, &value) in schedule.body(block).iter().enumerate() {
            let (inst, marks) = (&function[value], &mut self.state.marks);
            let brought = inst
                .args
                .iter()
                .fold(Marks::empty(), |all, &arg| all | marks[arg]);
            match inst.op {
                _ if brought.contains(Marks::TAINTED) => self.instruction(value, at)?,
                op if op.is_arithmetic() && brought.bits() <= Marks::VARYING.bits() => {
                    marks[value] |= brought
                }
                // It is the same in all lanes, and no source of taint.
                Op::Cast | Op::Load(..) | Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_)
                    if inst.uniform => {}
                Op::Cast | Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_) if brought == Marks::VARYING => {
                    marks[value] |= brought
                }
                Op::Load(..) if marks[inst.args[1]] == Marks::VARYING => {
                    marks[value] |= Marks::VARYING
                }
                // An earlier round has found all that there is.
                Op::Select | Op::Cast | Op::Load(..) | Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_)
                    if marks[value] == Marks::VARYING => {}
                Op::Store(_) => {}
                _ => self.instruction(value, at)?,
            }
        }
        if let Some((any, mask)) = self.facts.vote(self.graph, block) {
            self.observe(mask, Formula::TRUE, any)?;
            self.vote(any, mask)?;
        } else if let Exit::Branch(condition, _) = function[block].exit {
            self.observe(condition, Formula::TRUE, condition)?;
        }
        for (edge, along) in function[block]
            .exit
            .edges()
            .iter()
            .zip(self.facts.edges[block])
        {
            if edge.to <= block && along != Formula::FALSE {
                for &phi in schedule.phis(edge.to) {
                    self.carry(phi, function.phi_arg(phi, edge.index as usize), along);
                }
            }
        }
        Ok(())
    }

    /// Whether some lane that runs with this one may have `formula` true.
    fn in_some_lane(&mut self, formula: Formula) -> Formula {
        let (atoms, marks) = (&self.facts.atoms, &self.state.marks);
        let varies = |atom: u32| {
            atoms[atom as usize] == Value::NONE
                || marks[atoms[atom as usize]].contains(Marks::VARYING)
        };
        self.facts.bdd.relax(formula, self.round, &varies)
    }

    /// Whether a value varies among the lanes where `care` holds.
    fn varies(&mut self, value: Value, care: Formula) -> bool {
        self.varies_within(value, care, PHI_DEPTH)
    }

    fn varies_within(&mut self, value: Value, care: Formula, depth: u32) -> bool {
        let (function, marks) = (self.graph.function, self.state.marks[value]);
        let inst = &function[value];
        if inst.uniform || inst.ty != Type::Bool {
            if !(marks.contains(Marks::CHOICE) && depth > 0) {
                return marks.contains(Marks::VARYING);
            }
            // A compiler leaves any old value in a register on a way that will not read it.
            let (is_meeting, mut first) = (self.state.blocks[inst.block].is_meeting[0], None);
            let mut ways = function[inst.block].preds.iter().zip(function.args(value));
            return ways.any(|(&pred, &arg)| {
                let along = self.facts.on_edge(self.graph, pred, inst.block);
                let care = self.facts.bdd.and(care, along);
                care != Formula::FALSE
                    && ((is_meeting && *first.get_or_insert(arg) != arg)
                        || self.varies_within(arg, care, depth - 1))
            });
        }
        let formula = self.facts.given(value, care);
        self.in_some_lane(formula) != formula
    }

    /// The value that a chain of selects comes down to where `care` holds, as far as no condition
    /// on the way is tainted.
    fn chosen(&mut self, mut value: Value, care: Formula) -> Value {
        loop {
            let inst = &self.graph.function[value];
            value = match inst.op {
                Op::Cast => inst.args[0],
                Op::Select if !self.facts.bdd.meet(self.state.taints[inst.args[0]], care) => {
                    match self.facts.given(inst.args[0], care).constant() {
                        Some(condition) => inst.args[if condition { 1 } else { 2 }],
                        None => return value,
                    }
                }
                _ => return value,
            };
        }
    }

    fn set_taint(&mut self, value: Value, taint: Formula, cause: Value) {
        let taint = self.facts.bdd.restrict(taint, self.reach);
        let taint = if self.facts.bdd.height(taint) > MAX_HEIGHT {
            Formula::TRUE
        } else {
            taint
        };
        let is_boolean = self.graph.function[value].ty == Type::Bool;
        self.walks_are_stale |= is_boolean && self.state.taints[value] != taint;
        self.state.taints[value] = taint;
        self.state.marks[value].set(Marks::TAINTED, taint != Formula::FALSE);
        self.state.values[value].cause = if taint == Formula::FALSE {
            Value::NONE
        } else {
            cause
        };
    }

    /// The graver of two causes of taint. A value that was never known is the lesser.
    fn graver(&self, a: Value, b: Value) -> Value {
        if a == Value::NONE || (b != Value::NONE && self.is_unknown(a)) {
            b
        } else {
            a
        }
    }

    fn is_unknown(&self, value: Value) -> bool {
        matches!(
            self.graph.function[value].op,
            Op::Unknown | Op::Expect(_) | Op::Input(Input::Barycentric(..))
        )
    }

    fn phis(&mut self) {
        let (function, block) = (self.graph.function, self.block);
        let phis = self.graph.schedule.phis(block);
        if phis.is_empty() {
            return;
        }
        let is_meeting = self.state.blocks[block].is_meeting;
        let (mut ways, mut mixes_turns) = (SmallVec::<[Way; 4]>::new(), false);
        for (index, &pred) in function[block].preds.iter().enumerate() {
            let (along, is_back) = (self.facts.on_edge(self.graph, pred, block), pred >= block);
            if along != Formula::FALSE {
                let is_meeting = is_meeting[usize::from(is_back)];
                // Lanes that leave a loop in different turns bring different values along one edge.
                mixes_turns |= is_meeting && self.graph.loops.outermost_left(pred, block).is_some();
                ways.push(Way {
                    index,
                    along,
                    is_back,
                    is_meeting,
                });
            }
        }
        let is_choice = !mixes_turns && self.graph.loops.last(block).is_none();
        let varying = if is_choice {
            Marks::VARYING | Marks::CHOICE
        } else {
            Marks::VARYING
        };
        for &phi in phis {
            let args = function.args(phi);
            if !function[phi].uniform
                && (self.is_varying(phi) || mixes_turns || self.phi_varies(args, &ways))
            {
                self.state.marks[phi] = self.state.marks[phi] & Marks::TAINTED | varying;
            }
            let Notes {
                inherent: mut taint,
                mut cause,
                ..
            } = self.state.values[phi];
            for way in ways.iter().filter(|it| !it.is_back) {
                let brought = self
                    .facts
                    .bdd
                    .and(self.state.taints[args[way.index]], way.along);
                if brought != Formula::FALSE {
                    taint = self.facts.bdd.or(taint, brought);
                    cause = self.graver(cause, self.state.values[args[way.index]].cause);
                }
            }
            if taint != self.state.taints[phi] || taint != Formula::FALSE {
                self.set_taint(phi, taint, cause);
            }
        }
    }

    fn phi_varies(&mut self, args: &[Value], ways: &[Way]) -> bool {
        let mut first = [None; 2];
        let mut differs = |way: &Way| {
            *first[usize::from(way.is_back)].get_or_insert(args[way.index]) != args[way.index]
        };
        ways.iter().filter(|it| it.is_meeting).any(&mut differs)
            || ways
                .iter()
                .any(|way| !way.is_back && self.varies(args[way.index], way.along))
    }

    /// Brings `arg` round a loop to a phi that this round has passed.
    fn carry(&mut self, phi: Value, arg: Value, along: Formula) {
        let notes = self.state.values[phi];
        if !self.is_varying(phi) && !self.graph.function[phi].uniform && self.varies(arg, along) {
            self.state.marks[phi] |= Marks::VARYING;
            self.is_unsettled = true;
        }
        if self.state.taints[arg] == Formula::FALSE {
            return;
        }
        // The phi's taint speaks only of what is the same in every turn, unless it is total.
        let fresh = self
            .facts
            .bdd
            .and(self.state.taints[arg], !self.state.taints[phi]);
        let cause = self.graver(notes.cause, self.state.values[arg].cause);
        if self.facts.bdd.meet(fresh, along) {
            self.state.values[phi] = Notes {
                inherent: Formula::TRUE,
                cause,
                ..self.state.values[phi]
            };
            self.is_unsettled = true;
        } else if cause != notes.cause && self.facts.bdd.meet(self.state.taints[arg], along) {
            self.state.values[phi].cause = cause;
            self.is_unsettled = true;
        }
    }

    #[inline(never)]
    fn instruction(&mut self, value: Value, at: usize) -> Result<(), Obstacle> {
        let inst = &self.graph.function[value];
        if !inst.uniform && !self.is_varying(value) && self.result_varies(value) {
            self.state.marks[value] |= Marks::VARYING;
        }
        let is_source = match inst.op {
            Op::Input(Input::Lane) | Op::InverseBallot => !self.setting.has_lane_numbers,
            Op::Unknown | Op::Expect(_) | Op::Input(Input::Barycentric(..)) => true,
            op => op.is_convergent(),
        };
        if is_source
            || inst
                .args
                .iter()
                .any(|&arg| self.state.taints[arg] != Formula::FALSE)
        {
            self.spread_taint(value, at)?;
        }
        Ok(())
    }

    #[inline]
    fn result_varies(&mut self, value: Value) -> bool {
        let inst = &self.graph.function[value];
        match inst.op {
            // These are seen through, and are no atoms unless their formula grew too large.
            Op::Not | Op::And | Op::Or | Op::Xor => true,
            Op::Input(_)
            | Op::Unknown
            | Op::InverseBallot
            | Op::Atomic(..)
            | Op::Rank
            | Op::Elect
            | Op::Scan(..) => true,
            Op::Load(space, _) if space.is_per_lane() => true,
            Op::Select => match self.facts.given(inst.args[0], self.reach).constant() {
                Some(condition) => {
                    self.varies(inst.args[if condition { 1 } else { 2 }], self.reach)
                }
                None => inst.args.iter().any(|&arg| self.varies(arg, self.reach)),
            },
            Op::Load(..) => inst.args.iter().any(|&arg| self.varies(arg, self.reach)),
            _ => {
                let is_plain =
                    |&arg: &Value| self.state.marks[arg] & !Marks::TAINTED == Marks::VARYING;
                inst.args.iter().any(is_plain)
                    || inst
                        .args
                        .iter()
                        .any(|&arg| self.is_varying(arg) && self.varies(arg, self.reach))
            }
        }
    }

    fn spread_taint(&mut self, value: Value, at: usize) -> Result<(), Obstacle> {
        let inst = &self.graph.function[value];
        let [a, b, ..] = inst.args;
        match inst.op {
            Op::Atomic(_, op) if let Some(elected) = self.aggregate(value, op) => {
                self.set_taint(value, Formula::TRUE, elected);
                return Ok(());
            }
            Op::Add | Op::Sub if let Some((taint, cause)) = self.ticket(value) => {
                self.set_taint(value, taint, cause);
                return Ok(());
            }
            _ => {}
        }
        if inst.op.is_masked_effect() {
            self.observe(a, Formula::TRUE, value)?;
            let lanes = self.facts.truth[a];
            inst.args[1..]
                .iter()
                .try_for_each(|&arg| self.observe(arg, lanes, value))?;
        }
        // The taint of each argument counts where the others let it through.
        let ([truth_a, truth_b], always) = ([a, b].map(|arg| self.facts.truth[arg]), Formula::TRUE);
        let counts = match inst.op {
            Op::And => [
                self.facts.bdd.or(truth_b, self.state.taints[b]),
                truth_a,
                always,
                always,
            ],
            Op::Or => [
                self.facts.bdd.or(!truth_b, self.state.taints[b]),
                !truth_a,
                always,
                always,
            ],
            Op::Select => [always, truth_a, !truth_a, always],
            Op::Load(..) | Op::Atomic(..) => [always, truth_a, truth_a, truth_a],
            Op::ReadFirstLane if !self.facts.is_joint[value] => {
                [always, always, Formula::FALSE, always]
            }
            Op::Expect(_) => [always, Formula::FALSE, always, always],
            _ => [always; 4],
        };
        let (mut taint, mut cause) = (Formula::FALSE, Value::NONE);
        for (arg, counts) in inst.args.into_iter().zip(counts) {
            let brought = self.facts.bdd.and(self.state.taints[arg], counts);
            if self.facts.bdd.meet(brought, self.reach) {
                taint = self.facts.bdd.or(taint, brought);
                cause = self.graver(cause, self.state.values[arg].cause);
            }
        }

        let waterfall = self
            .facts
            .waterfalls
            .iter()
            .find(|it| it.read == value)
            .copied();
        let own = match inst.op {
            Op::ReadFirstLane if !self.facts.is_joint[value] && self.is_shared(value, taint) => {
                !truth_b
            }
            _ if let Some(waterfall) = waterfall => {
                // Which lane is read does not matter, but whether this one waits for its turn does.
                (taint, cause) = (self.state.taints[a], self.state.values[a].cause);
                let is_sure = !self
                    .facts
                    .bdd
                    .meet(self.state.taints[waterfall.mask], self.reach);
                match is_sure && self.waits_unharmed(waterfall) {
                    true => !self.facts.truth[waterfall.mask],
                    false => Formula::TRUE,
                }
            }
            // Another lane's taint is taint for this one too.
            op if op.is_convergent() && op != Op::ReadFirstLane && taint != Formula::FALSE => {
                self.set_taint(value, Formula::TRUE, cause);
                return Ok(());
            }
            _ if self.facts.is_joint[value] => Formula::from(taint != Formula::FALSE),
            Op::Any => self.outvoted(value, a),
            Op::Elect => truth_a,
            Op::Expect(input) => {
                let care = self
                    .facts
                    .bdd
                    .and(self.reach, self.facts.truth[inst.args[2]]);
                match self.is_copy(b, input, care) {
                    true => !self.facts.truth[inst.args[2]],
                    false => Formula::TRUE,
                }
            }
            Op::QuadAny => {
                let dead = self.facts.bdd.and(self.reach, !truth_a);
                let start = Start::Within(self.block, at);
                let is_doomed = dead == Formula::FALSE
                    || (self.setting.is_pixel && self.follow(start, dead, Goal::Discard).is_ok());
                if is_doomed { Formula::FALSE } else { dead }
            }
            op if op.reads_quad() && self.setting.is_pixel => Formula::FALSE,
            Op::Barrier(_) => Formula::FALSE,
            Op::Input(Input::Lane) | Op::InverseBallot if self.setting.has_lane_numbers => {
                Formula::FALSE
            }
            Op::Input(_) | Op::InverseBallot | Op::Unknown => Formula::TRUE,
            op if op.is_convergent() => Formula::TRUE,
            _ => Formula::FALSE,
        };
        if own != Formula::FALSE {
            cause = self.graver(cause, value);
        }
        let taint = self.facts.bdd.or(taint, own);
        self.set_taint(value, taint, cause);
        Ok(())
    }

    /// Whether the lanes among which `read` picks the first all have one value. `taint` is that of
    /// its arguments.
    fn is_shared(&mut self, read: Value, taint: Formula) -> bool {
        let [value, mask, ..] = self.graph.function[read].args;
        let care = self.facts.bdd.and(self.reach, self.facts.truth[mask]);
        let chosen = self.chosen(value, care);
        !self.state.values[read].is_joined
            && !self.is_varying(chosen)
            && !self.facts.bdd.meet(taint, care)
    }

    /// Has the whole wave take a vote or a read of its first lane together, if the host can.
    fn make_joint(&mut self, value: Value) -> bool {
        let function = self.graph.function;
        let can = self.facts.grouping.has_waves()
            && matches!(function[value].op, Op::Any | Op::ReadFirstLane)
            && self
                .setting
                .idle
                .is_none_or(|it| !it.is_missed_by(function, value));
        self.facts.is_joint[value] |= can;
        self.needs_new_facts |= can;
        can
    }

    /// When the lane's own bit of `mask` is clear although the vote `any` may pass.
    fn outvoted(&mut self, any: Value, mask: Value) -> Formula {
        let own = self.facts.given(mask, self.reach);
        let mut others = if self.state.values[any].is_joined {
            Formula::TRUE
        } else {
            self.in_some_lane(own)
        };
        let function = self.graph.function;
        for factor in function.made_by(mask, Op::And).into_iter().flatten() {
            if function[factor].uniform && self.state.taints[factor] == Formula::FALSE {
                others = self.facts.bdd.and(others, self.facts.truth[factor]);
            }
        }
        self.facts.bdd.and(!own, others)
    }

    /// Fails if `value`, which an `effect` sees, may be tainted in `lanes`.
    fn observe(&mut self, value: Value, lanes: Formula, effect: Value) -> Result<(), Obstacle> {
        let seen = self.facts.bdd.and(self.state.taints[value], lanes);
        if !self.facts.bdd.meet(seen, self.reach) {
            return Ok(());
        }
        let cause = self.state.values[value].cause;
        if self.is_unknown(cause) {
            self.verdicts.unknown.get_or_insert(cause);
            return Ok(());
        }
        if self.make_joint(cause) {
            return Ok(());
        }
        let is_vote = self.graph.function[cause].op == Op::Any;
        let reason = if is_vote {
            Reason::SeesVote
        } else {
            Reason::ReadsLanes
        };
        Err(Obstacle::new(reason, Some(cause)).seen_by(effect))
    }
}
