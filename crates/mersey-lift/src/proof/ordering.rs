//! Puts back the barriers that a wave does not need.
//!
//! A wave runs in step, so its lanes can pass data through LDS with no barrier, and a compiler
//! drops every barrier from a workgroup of one wave. In the lane form a barrier goes between two
//! accesses that conflict, at a place where all invocations are present. If there is none, the lane
//! form is ruled out, unless a rehearsal shows that the addresses never meet.
//!
//! In a group of several waves, and in a hull shader that has any, the compiler has kept the
//! barriers that the source asked for. There, only a read after a write counts as a conflict,
//! unless a rehearsal finds two lanes that do meet. In a group of one wave, a `glc` load from a
//! buffer counts too.

use mersey_interface::Resource;
use mersey_ir::{Block, Caching, Module, Op, Space, Table, Value};

use super::bdd::Formula;
use super::facts::Facts;
use super::rehearsal::{Rehearsal, Setback};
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
    /// The policy has let two accesses pass that could conflict.
    has_unordered: bool,
    rehearsal: Rehearsal,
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

/// Which accesses are put in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Policy {
    /// Any two in a data share, or just a read there after a write.
    Shares,
    ReadsOfShares,
    /// A coherent load from a buffer, and any write to one.
    Buffers,
}

impl Policy {
    /// The kind of an access that counts, and the kinds that must come before a barrier.
    fn judge(self, op: Op, module: &Module) -> Option<(Kinds, Kinds)> {
        let kind = match (self, share_access(op, module), op) {
            (
                Self::Buffers,
                None,
                Op::Load(Space::Buffer(_) | Space::Guest(_), Caching::Coherent),
            ) => Kinds::READ,
            (Self::Buffers, None, Op::Store(Space::Buffer(_) | Space::Guest(_))) => Kinds::WRITE,
            (Self::Buffers, None, Op::Atomic(Space::Buffer(_) | Space::Guest(_), _)) => {
                Kinds::ATOMIC
            }
            (Self::Buffers, ..) => return None,
            (_, kind, _) => kind?,
        };
        Some((
            kind,
            match self {
                _ if kind == Kinds::READ => conflicts_with(kind),
                Self::Shares => conflicts_with(kind),
                Self::ReadsOfShares => Kinds::empty(),
                Self::Buffers => Kinds::READ,
            },
        ))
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
        let has = |test: &dyn Fn(Op) -> bool| {
            graph
                .schedule
                .all()
                .iter()
                .any(|&value| test(graph.function[value].op))
        };
        let is_one_wave = module.group_size.iter().product::<u32>() <= 64;
        let has_kept_barriers =
            !is_one_wave || module.shared_ports != 0 && has(&|op| matches!(op, Op::Barrier(_)));
        verdicts
            .barrier_before
            .reset(graph.function.insts.len(), false);
        let settle = |ordering: &mut Self, policy, verdicts: &mut Verdicts| {
            ordering
                .entries
                .reset(graph.function.blocks.len(), Pending::default());
            ordering.has_unordered = false;
            while ordering.round(graph, module, policy, facts, verdicts)? {}
            Ok(ordering.has_unordered)
        };

        let policy = if has_kept_barriers {
            Policy::ReadsOfShares
        } else {
            Policy::Shares
        };
        let mut placed = if has(&|op| share_access(op, module).is_some()) {
            settle(self, policy, verdicts)
        } else {
            Ok(false)
        };
        if matches!(placed, Ok(true))
            && self.rehearsal.run(graph, module, 1) == Err(Setback::Conflict)
        {
            placed = settle(self, Policy::Shares, verdicts);
        }
        if let Err(obstacle) = placed {
            self.rehearsal
                .run(graph, module, u32::MAX)
                .map_err(|_| obstacle)?;
            verdicts.has_new_barriers = false;
            verdicts.barrier_before.as_mut_slice().fill(false);
            verdicts.barrier_after.as_mut_slice().fill(false);
        }
        if is_one_wave
            && module.shared_ports == 0
            && has(&|op| matches!(Policy::Buffers.judge(op, module), Some((Kinds::READ, _))))
        {
            settle(self, Policy::Buffers, verdicts)?;
        }
        Ok(())
    }

    /// True if it must be done again.
    fn round(
        &mut self,
        graph: Graph<'_>,
        module: &Module,
        policy: Policy,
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
                let Some((kind, conflicts)) = policy.judge(op, module) else {
                    continue;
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
                self.has_unordered |=
                    (before.inner | pending.outer).intersects(conflicts_with(kind) - conflicts);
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
