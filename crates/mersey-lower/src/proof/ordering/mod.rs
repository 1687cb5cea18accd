//! Puts back the barriers that a wave does not need.
//!
//! A wave runs in step, so its lanes can pass data through any memory with no barrier:
//!
//! ```text
//! buffer_store_dword  v2, v1, s[8:11], 0 idxen    ; each lane writes its own record
//! v_xor_b32           v3, 63, v1
//! buffer_load_dword   v4, v3, s[8:11], 0 idxen    ; and reads that of another
//! ```
//!
//! In the lane form nothing keeps invocations in step, so a barrier goes between any two accesses
//! that [`conflict`]. A forward data flow carries the accesses since the last barrier along the
//! wave's paths. A barrier goes where all lanes are present and outside loops, if it can. Where
//! lanes have parted, the caller makes the group vote together.

mod access;
mod affine;
pub(crate) mod conflict;
mod gap;
mod polling;
mod simulation;
mod traffic;

use mersey_interface::HostStage;
use mersey_ir::{Aliasing, Block, Dominators, Graph, Overlap, Table};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::access::{Access, Event, Events, Kind};
use self::affine::Affine;
use self::conflict::{Conflicts, Pair};
use self::simulation::LdsSimulation;
use super::bdd::Formula;
use super::{Facts, Subject, Verdicts};

/// The most accesses that are told apart between two barriers.
const MAX_PENDING: usize = 64;

/// What has happened since the last barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Earlier {
    /// The event with this number.
    Access(u32),
    /// More reads than are told apart, or more of the other kinds.
    Reads,
    Writes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pending {
    earlier: Earlier,
    /// It is more than a read.
    writes: bool,
    /// The outermost loop that has gone round since.
    carried_by: Option<Block>,
    /// The best block so far at whose end a barrier would follow it.
    fork: Option<Block>,
    /// A fence has followed it, so that all later global accesses must.
    is_fenced: bool,
}

impl Pending {
    /// Joins what is known of the same access along another way. True if that says anything new.
    fn merge(&mut self, other: Self) -> bool {
        let joined = Self {
            carried_by: self.carried_by.into_iter().chain(other.carried_by).min(),
            fork: self.fork.filter(|_| self.fork == other.fork),
            is_fenced: self.is_fenced || other.is_fenced,
            ..*self
        };
        std::mem::replace(self, joined) != joined
    }
}

type Pendings = Vec<Pending>;

/// What is pending as each block starts. Only a loop's header keeps its list from one round to the
/// next, so few lists are alive at once, and their memory is used again.
#[derive(Debug, Default)]
struct Entries {
    lists: Table<Block, Pendings>,
    spare: Vec<Pendings>,
}

impl Entries {
    fn list(&mut self, block: Block) -> &mut Pendings {
        if self.lists[block].capacity() == 0 {
            self.lists[block] = self.spare.pop().unwrap_or_default();
        }
        &mut self.lists[block]
    }

    fn release(&mut self, block: Block) {
        let mut list = std::mem::take(&mut self.lists[block]);
        list.clear();
        self.spare.extend((list.capacity() > 0).then_some(list));
    }
}

#[derive(Debug, Default)]
pub(super) struct Ordering {
    events: Events,
    entries: Entries,
    /// By event, whether it can conflict with any other.
    matters: Vec<bool>,
    known: FxHashMap<(u32, u32, Option<Block>), bool>,
    simulation: LdsSimulation,
}

struct Placement<'a> {
    graph: Graph<'a>,
    events: &'a Events,
    known: &'a mut FxHashMap<(u32, u32, Option<Block>), bool>,
    conflicts: Conflicts<'a>,
    verdicts: &'a mut Verdicts,
    /// By block, whether a barrier can go there as it is.
    is_whole: Vec<bool>,
    /// Otherwise there is one round, and nothing is asked twice.
    has_loops: bool,
}

/// Adds an access to those that are pending. True if that says anything new.
fn join(all: &mut Pendings, new: Pending) -> bool {
    if let Some(old) = all.iter_mut().find(|it| it.earlier == new.earlier) {
        return old.merge(new);
    }
    all.push(new);
    true
}

impl Ordering {
    /// Decides where barriers go. Some may be in blocks that only some lanes reach.
    pub fn place_barriers(
        &mut self,
        subject: Subject<'_>,
        (facts, dominators): (&mut Facts, &Dominators),
        state: &mut dyn Aliasing,
        verdicts: &mut Verdicts,
    ) {
        let (Subject { graph, module, .. }, builder) = (subject, &subject.shader.code);
        self.events
            .collect(graph, module, facts, &subject.shader.footprints);
        // A subgroup's barrier waits only for the invocations that are there.
        let is_whole = |block| {
            facts.reach[block] != Formula::FALSE
                && (module.stage == HostStage::Fragment || !verdicts.is_partial[block])
        };
        let is_whole = graph.function.block_numbers().map(is_whole).collect();
        let affine = Affine {
            graph,
            builder,
            module,
            dominators,
            facts,
        };
        let mut conflicts =
            Conflicts::new(affine, state, &mut self.simulation, verdicts.lanes_drift);
        find_what_matters(&self.events, &mut conflicts, &mut self.matters);
        self.known.clear();
        self.entries
            .lists
            .reset(graph.function.block_count(), Pendings::new());
        verdicts
            .barrier_before
            .reset(graph.function.value_count(), false);
        let mut placement = Placement {
            graph,
            events: &self.events,
            known: &mut self.known,
            conflicts,
            verdicts,
            is_whole,
            has_loops: graph
                .function
                .block_numbers()
                .any(|it| graph.loops.last(it).is_some()),
        };
        while placement.round(&mut self.entries, &self.matters) {}
        graph
            .function
            .block_numbers()
            .for_each(|it| self.entries.release(it));
    }
}

/// A read matters only if the program writes to its memory, or has a fence.
fn find_what_matters(events: &Events, conflicts: &mut Conflicts<'_>, matters: &mut Vec<bool>) {
    let has_fence = events.all.iter().any(|it| matches!(it, Event::Fence));
    let mut written = SmallVec::<[_; 8]>::new();
    for access in events.accesses().filter(|it| it.kind != Kind::Read) {
        if written.len() <= MAX_PENDING && !written.contains(&access.footprint.region) {
            written.push(access.footprint.region);
        }
    }
    matters.clear();
    // Reads come in runs of one region.
    let mut last = (None, false);
    for event in &events.all {
        let Event::Access(Access {
            kind: Kind::Read,
            footprint,
            ..
        }) = event
        else {
            matters.push(true);
            continue;
        };
        let region = footprint.region;
        if last.0 != Some(region) {
            let overlaps = |&it: &_| conflicts.overlap(it, region) != Overlap::Apart;
            let is_fenced = has_fence && region.is_global();
            last = (
                Some(region),
                is_fenced || written.len() > MAX_PENDING || written.iter().any(overlaps),
            );
        }
        matters.push(last.1);
    }
}

impl<'a> Placement<'a> {
    fn access(&self, earlier: Earlier) -> Option<&'a Access> {
        match earlier {
            Earlier::Access(number) => match &self.events.all[number as usize] {
                Event::Access(access) => Some(access),
                _ => None,
            },
            Earlier::Reads | Earlier::Writes => None,
        }
    }

    fn depth(&self, block: Block) -> usize {
        self.graph.loops.around(block).count()
    }

    /// One pass over the function. True if it must be done again.
    fn round(&mut self, entries: &mut Entries, matters: &[bool]) -> bool {
        let mut again = false;
        let mut pending = entries.spare.pop().unwrap_or_default();
        for (block, data) in self.graph.function.blocks() {
            pending.clone_from(&entries.lists[block]);
            if self.graph.loops.innermost(block) != Some(block) {
                entries.release(block);
            }
            for number in self.events.blocks[block]
                .clone()
                .filter(|&it| matters[it as usize])
            {
                match &self.events.all[number as usize] {
                    Event::Barrier => pending.clear(),
                    Event::Fence => pending.iter_mut().for_each(|it| it.is_fenced = true),
                    Event::Access(access) => {
                        self.order(&mut pending, number, access);
                        let earlier = Earlier::Access(number);
                        let entry = Pending {
                            earlier,
                            writes: access.kind != Kind::Read,
                            carried_by: None,
                            fork: None,
                            is_fenced: false,
                        };
                        // Only a loop brings an access to itself.
                        match self.graph.loops.innermost(block) {
                            Some(_) => _ = join(&mut pending, entry),
                            None => pending.push(entry),
                        }
                        self.blur(&mut pending);
                    }
                }
            }
            self.leave(block, &mut pending);
            for edge in data.exit.edges().iter().filter(|_| !pending.is_empty()) {
                let (entry, is_back) = (entries.list(edge.to), edge.to <= block);
                let is_first = entry.is_empty();
                if is_first && !is_back {
                    entry.extend_from_slice(&pending);
                    continue;
                }
                for (at, &(mut it)) in pending.iter().enumerate() {
                    it.carried_by = it
                        .carried_by
                        .into_iter()
                        .chain(is_back.then_some(edge.to))
                        .min();
                    // The lists of two ways are mostly in the same order, which saves a search.
                    let is_news = match entry.get_mut(at) {
                        Some(old) if old.earlier == it.earlier => old.merge(it),
                        _ if is_first => {
                            entry.push(it);
                            true
                        }
                        _ => join(entry, self.as_in(entry, it)),
                    };
                    again |= is_news && is_back;
                }
                self.blur(entry);
            }
        }
        pending.clear();
        entries.spare.push(pending);
        again
    }

    /// Sets the forks of what is pending as a block ends.
    fn leave(&self, block: Block, pending: &mut Pendings) {
        let is_ordered = |it: &Pending| {
            it.fork
                .is_some_and(|fork| self.verdicts.barrier_after[fork])
        };
        pending.retain(|it| !self.verdicts.barrier_after[block] && !is_ordered(it));
        if self.is_whole[block.as_u32() as usize] && !pending.is_empty() {
            let depth = self.depth(block);
            for it in pending
                .iter_mut()
                .filter(|it| it.fork.is_none_or(|fork| self.depth(fork) >= depth))
            {
                it.fork = Some(block);
            }
        }
    }

    /// An access as it counts among `all`, which may no longer tell accesses apart.
    fn as_in(&self, all: &Pendings, access: Pending) -> Pending {
        let blurred = self.blurred(access);
        if all.iter().any(|it| it.earlier == blurred.earlier) {
            blurred
        } else {
            access
        }
    }

    fn blurred(&self, pending: Pending) -> Pending {
        let earlier = match self.access(pending.earlier) {
            Some(access) if access.kind == Kind::Read => Earlier::Reads,
            Some(_) => Earlier::Writes,
            None => pending.earlier,
        };
        Pending { earlier, ..pending }
    }

    /// Keeps the work for each access bounded.
    fn blur(&self, pending: &mut Pendings) {
        if pending.len() > MAX_PENDING {
            let all = SmallVec::<[_; MAX_PENDING + 2]>::from_iter(pending.drain(..));
            for it in all {
                join(pending, self.blurred(it));
            }
        }
    }

    fn must_precede(&mut self, pending: Pending, number: u32, access: &Access) -> bool {
        let is_ordered_by_fence = pending.is_fenced && access.footprint.region.is_global();
        let (Earlier::Access(other), Some(earlier)) =
            (pending.earlier, self.access(pending.earlier))
        else {
            let may_conflict = pending.earlier == Earlier::Writes || access.kind != Kind::Read;
            return is_ordered_by_fence || may_conflict;
        };
        let pair = Pair {
            accesses: [earlier, access],
            carried_by: pending.carried_by,
        };
        if is_ordered_by_fence && earlier.footprint.region.is_global() {
            return !self.conflicts.is_by_one_lane(pair);
        }
        // The parts of one guest instruction are not ordered among themselves.
        let is_same =
            earlier.footprint.origin == access.footprint.origin && pending.carried_by.is_none();
        if is_same || !earlier.kind.conflicts_with(access.kind) {
            return false;
        }
        if !self.has_loops {
            return self.conflicts.conflicts(pair);
        }
        *self
            .known
            .entry((other, number, pending.carried_by))
            .or_insert_with(|| self.conflicts.conflicts(pair))
    }

    /// Places the barriers that an access needs.
    fn order(&mut self, pending: &mut Pendings, number: u32, access: &Access) {
        let block = self.graph.function[access.first].block;
        let mut forks = SmallVec::<[Block; 2]>::new();
        let mut is_here = self.verdicts.barrier_before[access.first];
        let writes = access.kind != Kind::Read;
        for &it in pending
            .iter()
            .filter(|it| writes || it.writes || it.is_fenced)
        {
            let is_ordered = it
                .fork
                .is_some_and(|fork| self.verdicts.barrier_after[fork] || forks.contains(&fork));
            if !is_here && !is_ordered && self.must_precede(it, number, access) {
                let is_better = |&fork: &Block| {
                    !self.is_whole[block.as_u32() as usize] || self.depth(fork) < self.depth(block)
                };
                match it.fork.filter(is_better) {
                    Some(fork) => forks.push(fork),
                    None => is_here = true,
                }
            }
        }
        if is_here {
            self.verdicts.barrier_before[access.first] = true;
            self.verdicts.has_barrier[block] = true;
            // The other parts of the instruction follow the barrier too.
            return pending.retain(|it| {
                it.carried_by.is_none()
                    && self
                        .access(it.earlier)
                        .is_some_and(|it| it.first == access.first)
            });
        }
        for fork in forks {
            (
                self.verdicts.barrier_after[fork],
                self.verdicts.has_barrier[fork],
            ) = (true, true);
        }
    }
}
