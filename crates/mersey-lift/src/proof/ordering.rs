//! Puts back the barriers that a wave does not need.
//!
//! A wave runs in step, so its lanes can pass data through LDS with no barrier, and a compiler drops
//! every barrier from a workgroup of one wave. In the lane form a barrier goes between two accesses
//! that conflict, at a place where all invocations are present. If there is none, the lane form is
//! ruled out.
//!
//! In a group of several waves the compiler has kept the barriers that the source asked for. There,
//! only a read after a write counts as a conflict.

use mersey_interface::Resource;
use mersey_ir::{Block, Module, Op, Space, Table, Value};

use super::bdd::Formula;
use super::facts::Facts;
use super::{Graph, Obstacle, Reason, Verdicts};

const READ: u8 = 1;
const WRITE: u8 = 2;
const ATOMIC: u8 = 4;

/// The accesses since the last barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Pending {
    /// Those since all invocations were last present.
    inner: u8,
    /// Those from before, and the block at whose end a barrier would order them.
    outer: u8,
    fork: Option<Block>,
}

#[derive(Debug, Default)]
pub(super) struct Ordering {
    entries: Table<Block, Pending>,
}

/// The kind of an access to a data share, and the kinds of earlier access that it conflicts with.
fn conflicts(op: Op, module: &Module) -> Option<(u8, u8)> {
    let (space, kind, all) = match op {
        Op::Load(space, _) => (space, READ, WRITE | ATOMIC),
        Op::Store(space) => (space, WRITE, READ | WRITE | ATOMIC),
        Op::Atomic(space, _) => (space, ATOMIC, READ | WRITE),
        _ => return None,
    };
    let is_share = match space {
        Space::Buffer(id) => matches!(
            module.resources[usize::from(id.0)],
            Resource::Gds | Resource::LdsOverflow { .. }
        ),
        _ => space == Space::Shared,
    };
    let is_one_wave = module.group_size.iter().product::<u32>() <= 64;
    is_share.then_some((kind, if is_one_wave || kind == READ { all } else { 0 }))
}

impl Ordering {
    pub fn place_barriers(
        &mut self,
        graph: Graph<'_>,
        module: &Module,
        facts: &Facts,
        verdicts: &mut Verdicts,
    ) -> Result<(), Obstacle> {
        self.entries
            .reset(graph.function.blocks.len(), Pending::default());
        verdicts
            .barrier_before
            .reset(graph.function.insts.len(), false);
        while self.round(graph, module, facts, verdicts)? {}
        Ok(())
    }

    /// True if it must be done again.
    fn round(
        &mut self,
        graph: Graph<'_>,
        module: &Module,
        facts: &Facts,
        verdicts: &mut Verdicts,
    ) -> Result<bool, Obstacle> {
        let function = graph.function;
        let mut again = false;
        for block in function
            .block_numbers()
            .filter(|&block| facts.reach[block] != Formula::FALSE)
        {
            let is_partial = verdicts.is_partial[block];
            let mut pending = self.entries[block];
            if !is_partial {
                pending = Pending {
                    inner: pending.inner | pending.outer,
                    ..Pending::default()
                };
            }
            // The dwords of one guest instruction are not ordered among themselves.
            let mut last = Value::NONE;
            let mut before = pending;
            for &value in graph.schedule.body(block) {
                let op = function[value].op;
                if matches!(op, Op::Barrier(_)) {
                    pending = Pending::default();
                }
                let Some((kind, conflicts)) = conflicts(op, module) else {
                    continue;
                };
                if last == Value::NONE || function[last].origin != function[value].origin {
                    before = pending;
                }
                last = value;
                if before.inner & conflicts != 0 || verdicts.barrier_before[value] {
                    if is_partial {
                        return Err(Obstacle::new(Reason::MissingBarrier, Some(value)));
                    }
                    (verdicts.barrier_before[value], verdicts.has_new_barriers) = (true, true);
                    (pending, before) = Default::default();
                }
                if let Some(fork) = pending.fork.filter(|_| pending.outer & conflicts != 0) {
                    (verdicts.barrier_after[fork], verdicts.has_new_barriers) = (true, true);
                    pending.outer = 0;
                }
                pending.inner |= kind;
            }

            for edge in function.blocks[block].exit.edges() {
                let mut leaving = pending;
                if !is_partial && verdicts.barrier_after[block] {
                    leaving = Pending::default();
                } else if !is_partial {
                    leaving = Pending {
                        inner: 0,
                        outer: pending.inner,
                        fork: Some(block),
                    };
                }
                let entry = &mut self.entries[edge.to];
                let mut joined = Pending {
                    inner: entry.inner | leaving.inner,
                    ..*entry
                };
                match (entry.fork, leaving.fork) {
                    (Some(a), Some(b)) if a != b => joined.inner |= leaving.outer,
                    (a, b) => (joined.outer, joined.fork) = (entry.outer | leaving.outer, a.or(b)),
                }
                again |= edge.to <= block && joined != *entry;
                *entry = joined;
            }
        }
        Ok(again)
    }
}
