//! Puts back the barriers that a wave does not need.
//!
//! A wave runs in step, so its lanes can pass data through LDS with no barrier, and a compiler drops
//! every barrier from a workgroup of one wave. In the lane form a barrier goes between two accesses
//! that conflict, at a place where all invocations are present. If there is none, the lane form is
//! ruled out, unless a rehearsal shows that the addresses never meet.
//!
//! In a group of several waves, and in a hull shader that has any, the compiler has kept the barriers
//! that the source asked for. There, only a read after a write counts as a conflict.

use mersey_interface::Resource;
use mersey_ir::{Block, Module, Op, Space, Table, Value};

use super::bdd::Formula;
use super::facts::Facts;
use super::rehearsal::lanes_keep_apart;
use super::{Graph, Obstacle, Reason, Verdicts};

bitflags::bitflags! {
    /// Kinds of access.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(super) struct Kinds: u8 {
        const READ = 1;
        const WRITE = 2;
        const ATOMIC = 4;
    }
}

/// The accesses since the last barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Pending {
    /// Those since all invocations were last present.
    inner: Kinds,
    /// Those from before, and the block at whose end a barrier would order them.
    outer: Kinds,
    fork: Option<Block>,
}

#[derive(Debug, Default)]
pub(super) struct Ordering {
    entries: Table<Block, Pending>,
}

/// The kind of an access, if it is to a data share, or to an output that threads share.
pub(super) fn share_access(op: Op, module: &Module) -> Option<Kinds> {
    let (space, kind) = match op {
        Op::Load(space, _) => (space, Kinds::READ),
        Op::Store(space) => (space, Kinds::WRITE),
        Op::Atomic(space, _) => (space, Kinds::ATOMIC),
        _ => return None,
    };
    let is_share = match space {
        Space::Buffer(id) => matches!(
            module.resources[usize::from(id.0)],
            Resource::Gds | Resource::LdsOverflow { .. }
        ),
        Space::Output(port) => module
            .shared_ports
            .checked_shr(port.dword.into())
            .is_some_and(|it| it & 1 != 0),
        _ => space == Space::Shared,
    };
    is_share.then_some(kind)
}

/// The kinds of access whose order with one of `kind` matters.
pub(super) fn conflicts_with(kind: Kinds) -> Kinds {
    if kind == Kinds::WRITE {
        Kinds::all()
    } else {
        !kind
    }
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
        loop {
            match self.round(graph, module, facts, verdicts) {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(obstacle) if !lanes_keep_apart(graph, module) => return Err(obstacle),
                Err(_) => {
                    verdicts.has_new_barriers = false;
                    verdicts.barrier_after.as_mut_slice().fill(false);
                    return Ok(());
                }
            }
        }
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
        let is_barrier = |&value: &Value| matches!(function[value].op, Op::Barrier(_));
        let has_kept_barriers = module.group_size.iter().product::<u32>() > 64
            || module.shared_ports != 0 && graph.schedule.all().iter().any(is_barrier);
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
                let Some(kind) = share_access(op, module) else {
                    continue;
                };
                let conflicts = match !has_kept_barriers || kind == Kinds::READ {
                    true => conflicts_with(kind),
                    false => Kinds::empty(),
                };
                if last == Value::NONE || function[last].origin != function[value].origin {
                    before = pending;
                }
                last = value;
                if before.inner.intersects(conflicts) || verdicts.barrier_before[value] {
                    if is_partial {
                        return Err(Obstacle::new(Reason::MissingBarrier, Some(value)));
                    }
                    (verdicts.barrier_before[value], verdicts.has_new_barriers) = (true, true);
                    (pending, before) = Default::default();
                }
                if let Some(fork) = pending.fork.filter(|_| pending.outer.intersects(conflicts)) {
                    (verdicts.barrier_after[fork], verdicts.has_new_barriers) = (true, true);
                    pending.outer = Kinds::empty();
                }
                pending.inner |= kind;
            }

            for edge in function.blocks[block].exit.edges() {
                let mut leaving = pending;
                if !is_partial && verdicts.barrier_after[block] {
                    leaving = Pending::default();
                } else if !is_partial {
                    leaving = Pending {
                        inner: Kinds::empty(),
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
