//! Follows the lanes that lose a vote or wait for their turn, and notes what that means for the rest.

use mersey_ir::{Block, Exit, Graph, Op, Value};

use super::{Independence, Marks, Notes, Pass};
use crate::plan::Voters;
use crate::proof::absence::{Goal, Start};
use crate::proof::bdd::{Formula, MAX_HEIGHT};
use crate::proof::waterfall::Waterfall;
use crate::proof::{Obstacle, Reason};

/// How many questions deep the lanes that lose a vote may be split into cases.
const MAX_SPLITS: u32 = 3;

impl Pass<'_> {
    /// Whether a lane is as it was after each turn of a waterfall that does not serve it. What such a
    /// turn does change is tainted.
    pub(super) fn waits_unharmed(&mut self, waterfall: Waterfall) -> bool {
        let (header, function) = (waterfall.header, self.graph.function);
        let given = self
            .facts
            .bdd
            .and(self.reach, self.facts.truth[waterfall.mask]);
        let result = self.follow(Start::Unserved(waterfall), given, Goal::Turn(header));
        if result.is_err() || self.state.absence.trail.reads_cluster {
            return false;
        }
        self.note_joined();
        // Lanes that the wave runs together may have been served more or less often.
        for &phi in self
            .graph
            .schedule
            .phis(header)
            .iter()
            .filter(|&&it| !function[it].uniform)
        {
            self.is_unsettled |= !self.is_varying(phi);
            self.state.marks[phi] |= Marks::VARYING;
        }
        for &phi in &self.state.absence.trail.unreliable {
            let notes = &mut self.state.values[phi];
            self.is_unsettled |=
                std::mem::replace(&mut notes.inherent, Formula::TRUE) != Formula::TRUE;
            notes.cause = waterfall.read;
        }
        self.verdicts.lanes_drift = true;
        self.graph
            .loops
            .blocks(header)
            .for_each(|it| self.verdicts.is_partial[it] = true);
        if !self.verdicts.waterfalls.contains(&header) {
            self.verdicts.waterfalls.push(header);
        }
        true
    }

    pub(super) fn note_joined(&mut self) {
        for &value in &self.state.absence.trail.joined {
            let was_joined = std::mem::replace(&mut self.state.values[value].is_joined, true);
            self.is_unsettled |= !was_joined && self.graph.function[value].block <= self.block;
        }
    }

    pub(super) fn vote(&mut self, any: Value, mask: Value) -> Result<(), Obstacle> {
        let (block, outvoted) = (self.block, self.outvoted(any, mask));
        let given = self.facts.bdd.and(self.facts.edges[block][1], outvoted);
        let is_fresh = std::mem::replace(&mut self.state.blocks[block].followed, given) != given;
        if given == Formula::FALSE || !(is_fresh || self.walks_are_stale) {
            return Ok(());
        }
        // A walk to the end is long, so it comes first only where the lane seems bound to be discarded.
        let seems_doomed = self.setting.discards && !self.facts.bdd.meet(self.survivors, given);
        if seems_doomed && self.exits_early(given) {
            return Ok(());
        }
        self.verdicts.is_early_exit[block] = false;
        match self.follow_to_meeting(any, given, MAX_SPLITS) {
            Err(_) if self.setting.discards && !seems_doomed && self.exits_early(given) => {
                return Ok(());
            }
            result => result?,
        }
        // Not every lane that loses was followed, so the first edge is safe only if a lane wants it.
        if self.verdicts.voters[block] == Voters::Nobody && given != self.facts.edges[block][1] {
            self.verdicts.voters[block] = Voters::Group;
        }
        self.verdicts.diverges[block] = self.verdicts.voters[block] <= Voters::Cluster;
        Ok(())
    }

    /// Notes what a lane that lost the vote has passed, and who must vote with it.
    fn note_passed(&mut self) {
        let (trail, verdicts, block) = (&self.state.absence.trail, &mut *self.verdicts, self.block);
        let passes = |test: &dyn Fn(Block) -> bool| trail.blocks.iter().copied().any(test);
        let passes_loop = passes(&|it| self.graph.loops.last(it).is_some());
        let needed = match passes(&|it| verdicts.has_barrier[it]) {
            true if passes_loop => Voters::Group,
            true => Voters::Nobody,
            false if trail.reads_cluster => Voters::Cluster,
            false => Voters::Lane,
        };
        if needed > verdicts.voters[block] {
            (verdicts.voters[block], self.needs_new_facts) = (needed, true);
        }
        verdicts.lanes_drift |= trail.went_round && passes_loop;
        if verdicts.voters[block] <= Voters::Cluster {
            trail
                .blocks
                .iter()
                .for_each(|&passed| verdicts.is_partial[passed] = true);
        }
    }

    /// Follows the lanes that lose the vote `any` and know `given`. Where a later vote would part
    /// them, each side is followed by itself.
    fn follow_to_meeting(
        &mut self,
        any: Value,
        given: Formula,
        splits: u32,
    ) -> Result<(), Obstacle> {
        let block = self.block;
        let result = self.follow(Start::Vote(block), given, Goal::Meeting);
        let trail = &self.state.absence.trail;
        let is_needed = self.facts.grouping.has_waves()
            && match result {
                Err(Some(effect)) => {
                    self.facts.is_joint[effect]
                        || matches!(self.graph.function[effect].op, Op::Barrier(_))
                }
                _ => {
                    trail.blocks.iter().any(|&it| self.verdicts.has_barrier[it])
                        && !self.setting.is_pixel
                }
            };
        if (is_needed || self.facts.is_joint[any]) && self.make_joint(any) {
            return Ok(());
        }
        let trail = &self.state.absence.trail;
        let can_improve = splits > 0 && (result.is_err() || !trail.unreliable.is_empty());
        if let Some(question) = trail.open_question.filter(|_| can_improve) {
            return [question, !question].into_iter().try_for_each(|answer| {
                match self.facts.bdd.and(given, answer) {
                    Formula::FALSE => Ok(()),
                    case => self.follow_to_meeting(any, case, splits - 1),
                }
            });
        }
        if result.is_err() && self.make_joint(any) {
            return Ok(());
        }
        result.map_err(|effect| match effect {
            Some(effect) => Obstacle::new(Reason::GuardsEffect, Some(any)).seen_by(effect),
            None => Obstacle::new(Reason::TooComplex, Some(any)),
        })?;
        self.note_joined();
        self.note_passed();
        let Independence {
            absence,
            values,
            blocks,
            ..
        } = self.state;
        let trail = &absence.trail;

        let Some(meeting) = trail.meeting else {
            return Ok(());
        };
        let is_meeting = &mut blocks[meeting].is_meeting[usize::from(trail.met_going_back)];
        let mut is_news = !std::mem::replace(is_meeting, true);
        let taint = if trail.went_round {
            Formula::TRUE
        } else {
            given
        };
        for &phi in &trail.unreliable {
            let inherent = self.facts.bdd.or(values[phi].inherent, taint);
            is_news |= inherent != values[phi].inherent;
            values[phi] = Notes {
                inherent,
                cause: any,
                ..values[phi]
            };
        }
        self.is_unsettled |= is_news && meeting <= block;
        Ok(())
    }

    /// Whether all lanes that lose this block's vote know `given`, and are bound to be discarded. They
    /// can then go on along the first edge as helpers, on a host that demotes.
    fn exits_early(&mut self, given: Formula) -> bool {
        let (block, [alive, dead]) = (self.block, self.facts.edges[self.block]);
        self.verdicts.is_early_exit[block] = self.setting.demotes
            && given == dead
            && alive != Formula::FALSE
            && (self.is_already_doomed(given)
                || self
                    .follow(Start::Vote(block), given, Goal::Discard)
                    .is_ok());
        self.verdicts.is_early_exit[block]
    }

    /// Whether nothing is stored, and each end that lies ahead discards by a mask in which a lane that knows
    /// `given` is set already. That spares a walk through the rest of the shader.
    fn is_already_doomed(&mut self, given: Formula) -> bool {
        let Graph {
            function,
            schedule,
            loops,
        } = self.graph;
        let mut ends = function
            .blocks()
            .filter(|(block, data)| *block > self.block && data.exit == Exit::Return);
        !self.facts.writes_memory
            && ends.all(|(end, _)| {
                let mut masks = schedule
                    .body(end)
                    .iter()
                    .filter_map(|&it| function.made_by(it, Op::Discard));
                masks.any(|[mask, _]| {
                    let factors = function.made_by(mask, Op::And).unwrap_or([mask; 2]);
                    factors.into_iter().all(|factor| {
                        let made_in = function[factor].block;
                        made_in <= self.block
                            && loops.innermost(made_in).is_none()
                            && !self.facts.bdd.meet(self.state.taints[factor], given)
                            && self.facts.given(factor, given) == Formula::TRUE
                    })
                })
            })
    }

    /// Roughly, what a lane knows that gets to the end without being discarded.
    pub(super) fn find_survivors(&mut self) -> Formula {
        let (function, facts) = (self.graph.function, &mut *self.facts);
        let mut survivors = Formula::TRUE;
        for inst in self
            .graph
            .schedule
            .special()
            .iter()
            .map(|&it| &function[it])
            .filter(|it| it.op.is(Op::Discard))
        {
            let discarded = match facts.truth[inst.args[0]] {
                Formula::TRUE => facts.reach[inst.block],
                mask => mask,
            };
            survivors = facts.bdd.and(survivors, !discarded);
            survivors = facts.bdd.forget(survivors, MAX_HEIGHT);
        }
        survivors
    }
}
