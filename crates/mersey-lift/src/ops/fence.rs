//! Where a shader orders its accesses for other workgroups to see.
//!
//! GCN has no fence. It has the parts of one, which LLVM's memory model for GFX7 puts together so:
//!
//! ```text
//! buffer_store_dword   v1, ...        ; the data
//! s_waitcnt            vmcnt(0)       ; release: the data has reached the L2 cache
//! buffer_atomic_add    v2, ... glc    ; the flag
//! s_waitcnt            vmcnt(0)
//! buffer_wbinvl1                      ; acquire: the L1 cache is emptied
//! buffer_load_dword    v3, ...        ; the data of other groups
//! ```
//!
//! Every shader waits for its loads, and that waits for its stores too. So a wait alone is no fence.
//! It becomes one where the next access could be a flag, or could be the data behind one.
//!
//! GFX10 counts stores apart, and waits for them with `s_waitcnt_vscnt`. The waves of one workgroup may have
//! two L0 caches there, so compilers empty that behind each barrier, which tells nothing of other groups.

use mersey_gcn::{Access, Family, Fields, ImageKind, Instruction, Opcode};

use super::Lifter;
use crate::cfg::{GuestInst, Program, invalidates, is_hint};

/// What an instruction does, as far as the order of global accesses goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Load {
        glc: bool,
    },
    Store {
        glc: bool,
    },
    Atomic {
        returns: bool,
    },
    /// It waits until at most so many of some accesses are under way.
    Wait(Counter, u16),
    Invalidate,
    Barrier,
}

/// The accesses that a wait is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counter {
    All,
    /// Those that return data.
    Loads,
    Stores,
}

bitflags::bitflags! {
    /// What a wave may have done since its last fence.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Progress: u8 {
        /// It has started a load, a store, or a read that goes past the L1 cache.
        const LOADING = 1;
        const STORING = 2;
        const LISTENING = 4;
        /// It has waited for such a store, or for such a read.
        const STORED = 8;
        const HEARD = 16;
    }
}

/// What is known of the other side.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Audience {
    /// The program has no way to hear another group, so only a wait that no load needs counts.
    Unknown,
    /// It has one, so every wait counts.
    OtherGroups,
}

impl Event {
    fn of(instruction: &Instruction) -> Option<Self> {
        let glc = match instruction.fields {
            Fields::Buffer(it) => it.glc,
            Fields::Flat(it) => it.glc,
            Fields::Image(it) => it.glc,
            Fields::ScalarMemory(it) => it.glc,
            Fields::ScalarAlu(alu) if is_hint(instruction.opcode) => {
                return Self::of_wait(instruction, alu.imm);
            }
            _ => false,
        };
        Some(match instruction.opcode.family() {
            Family::Memory(access) | Family::ScalarAccess(_, access) => match access {
                Access::Load(_) | Access::LoadFormat(_) => Self::Load { glc },
                Access::Store(_) | Access::StoreFormat(_) => Self::Store { glc },
                Access::Atomic(..) => Self::Atomic { returns: glc },
            },
            Family::ScalarLoad(_) if glc => Self::Load { glc },
            _ if instruction.opcode == Opcode::SDcacheWb => Self::Wait(Counter::Stores, 0),
            Family::Image(operation) => match operation.kind {
                ImageKind::Store => Self::Store { glc },
                ImageKind::Atomic(_) => Self::Atomic { returns: glc },
                kind => Self::Load {
                    glc: glc && kind == ImageKind::Load,
                },
            },
            _ if invalidates(instruction.opcode) => Self::Invalidate,
            _ if instruction.opcode == Opcode::SBarrier => Self::Barrier,
            _ => return None,
        })
    }

    fn of_wait(instruction: &Instruction, imm: u16) -> Option<Self> {
        let (counter, left, most) = match instruction.opcode {
            Opcode::SWaitcnt if !instruction.isa.is_rdna() => (Counter::All, imm & 15, 15),
            Opcode::SWaitcnt => (Counter::Loads, imm & 15 | imm >> 14 << 4, 63),
            Opcode::SWaitcntVmcnt => (Counter::Loads, imm & 63, 63),
            Opcode::SWaitcntVscnt => (Counter::Stores, imm & 63, 63),
            Opcode::SWaitIdle => (Counter::All, 0, 63),
            _ => return None,
        };
        (left < most).then_some(Self::Wait(counter, left))
    }

    fn needs_fence(self, progress: Progress, audience: Audience) -> bool {
        match (self, audience) {
            (Self::Wait(..), _) => false,
            (Self::Invalidate, _) => true,
            (Self::Atomic { .. } | Self::Store { glc: true }, Audience::Unknown)
            | (Self::Store { .. }, Audience::OtherGroups) => progress.contains(Progress::STORED),
            (_, Audience::Unknown) => false,
            (Self::Load { glc: false }, _) => progress.contains(Progress::HEARD),
            _ => progress.intersects(Progress::STORED | Progress::HEARD),
        }
    }

    fn advance(self, mut progress: Progress, audience: Audience) -> Progress {
        if self.needs_fence(progress, audience) {
            progress -= Progress::STORED | Progress::HEARD;
        }
        progress
            | match self {
                Self::Load { glc: false } => Progress::LOADING,
                Self::Load { glc: true } => Progress::LOADING | Progress::LISTENING,
                Self::Store { .. } | Self::Atomic { returns: false } => Progress::STORING,
                Self::Atomic { returns: true } => {
                    Progress::LOADING | Progress::LISTENING | Progress::STORING
                }
                Self::Wait(counter, left) => return wait(progress, counter, left, audience),
                Self::Invalidate | Self::Barrier => Progress::empty(),
            }
    }
}

fn wait(before: Progress, counter: Counter, left: u16, audience: Audience) -> Progress {
    let (loads, is_heard) = (
        Progress::LOADING | Progress::LISTENING,
        audience == Audience::OtherGroups,
    );
    let (awaited, stores_count) = match counter {
        Counter::All => (
            loads | Progress::STORING,
            is_heard || !before.contains(Progress::LOADING),
        ),
        // An atomic that returns is counted among the loads.
        Counter::Loads => (loads, is_heard && before.contains(Progress::LISTENING)),
        Counter::Stores => (Progress::STORING, true),
    };
    let mut after = if left == 0 { before - awaited } else { before };
    if stores_count && before.contains(Progress::STORING) {
        after |= Progress::STORED;
    }
    if (before & awaited).contains(Progress::LISTENING) {
        after |= Progress::HEARD;
    }
    after
}

/// Whether the last of some instructions empties the L0 cache right behind a barrier.
fn completes_barrier(code: &[GuestInst]) -> bool {
    let mut opcodes = code.iter().rev().map(|it| it.opcode);
    opcodes.next() == Some(Opcode::BufferGl0Inv)
        && opcodes.find(|&it| !is_hint(it)) == Some(Opcode::SBarrier)
}

/// The instructions that need a fence before them, in order, given the event of each.
fn fences(program: &Program, events: &[(u32, Event)], audience: Audience) -> Vec<u32> {
    let (mut entries, mut fences) = (vec![Progress::empty(); program.blocks.len()], Vec::new());
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for (number, block) in program.blocks.iter().enumerate() {
            let mut progress = entries[number];
            let own = &events[events.partition_point(|it| it.0 < block.insts.start)..];
            for &(at, event) in own.iter().take_while(|it| it.0 < block.insts.end) {
                fences.extend(event.needs_fence(progress, audience).then_some(at));
                progress = event.advance(progress, audience);
            }
            for to in block.successors.iter().map(|&to| to as usize) {
                is_settled &= to > number || entries[to].contains(progress);
                entries[to] |= progress;
            }
        }
    }
    fences.sort_unstable();
    fences.dedup();
    fences
}

impl Lifter<'_, '_> {
    #[inline(never)]
    pub(crate) fn find_fences(&mut self) {
        let program = self.program;
        let events = Vec::from_iter(program.insts.iter().zip(0..).filter_map(|(inst, at)| {
            (!matches!(inst.fields, Fields::VectorAlu(_))).then_some(())?;
            (!completes_barrier(&program.insts[..=at as usize])).then_some(())?;
            Some((
                at,
                Event::of(inst).filter(|_| inst.is_global(program, self.state))?,
            ))
        }));
        let count = |wanted| events.iter().filter(|it| it.1 == wanted).count();
        // One atomic that returns is a counter. Two may be a flag and its data.
        self.module.listens = count(Event::Invalidate) + count(Event::Load { glc: true }) > 0;
        let publishes =
            self.module.listens || !fences(program, &events, Audience::Unknown).is_empty();
        self.memory.may_only_count = !publishes && count(Event::Atomic { returns: true }) > 1;
        if publishes || self.memory.may_only_count {
            self.memory.fences = fences(program, &events, Audience::OtherGroups);
            self.module.is_coherent = true;
        }
    }
}
