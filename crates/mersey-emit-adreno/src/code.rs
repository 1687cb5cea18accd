//! The form of the code from selection to encoding.
//!
//! A [`Cell`] is one component of a register. A vector is a [`Group`] of cells that must lie in a
//! row: a collect copies into a new group, and a split just names one of its cells. The allocator
//! removes the copies that it can. Most cells are written once. Those that stand for phis, locals,
//! arrays and outputs are written often, and a guarded write leaves the other lanes as they were.

use mersey_adreno_isa::field::{Field, mov};
use mersey_adreno_isa::{Opcode, Register, Type};

use crate::operand::{Cell, FIRST_VIRTUAL, Kind, Operand, Width, reset_cells};

/// A test of a predicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Guard {
    /// 0 for `p0.x` to 3 for `p0.w`.
    pub predicate: u8,
    pub negates: bool,
    /// The whole wave passes if any lane does.
    pub is_vote: bool,
}

impl std::ops::Not for Guard {
    type Output = Self;

    fn not(self) -> Self {
        Self {
            negates: !self.negates,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// Runs, in the lanes that pass any guard.
    Run(Opcode),
    /// Goes there, by its guard if it tests one.
    Branch(Opcode, Label),
    Label(Label),
    /// No instruction: the destination is this input of the program, or the source this output.
    Enter(u32),
    Leave(u32),
}

/// What an instruction must not be moved past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Free,
    /// Effects.
    Load,
    /// Loads and effects.
    Effect,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst {
    pub action: Action,
    /// The fields of the word that are no operands.
    pub bits: u64,
    pub destination: Operand,
    pub sources: [Operand; 3],
    /// In categories 5 and 6, where each source goes. One without a field is implied.
    pub fields: &'static [Field],
    pub guard: Option<Guard>,
    pub order: Order,
    /// It leaves some lanes of its destination as they were, although it has no guard.
    pub is_partial: bool,
    /// Nothing reads its result.
    pub is_unread: bool,
    /// What is added to `a0.x`.
    pub offset: i16,
}

pub(crate) fn move_types(from: Type, to: Type) -> u64 {
    mov::SOURCE_TYPE.put(from as u32) | mov::DESTINATION_TYPE.put(to as u32)
}

impl Inst {
    pub const fn new(action: Action) -> Self {
        Self {
            action,
            bits: 0,
            destination: Operand::NONE,
            sources: [Operand::NONE; 3],
            fields: &[],
            guard: None,
            order: Order::Free,
            is_partial: false,
            is_unread: false,
            offset: 0,
        }
    }

    pub fn run<const N: usize>(opcode: Opcode, result: Operand, sources: [Operand; N]) -> Self {
        let mut inst = Self {
            destination: result,
            ..Self::new(Action::Run(opcode))
        };
        inst.sources[..N].copy_from_slice(&sources);
        inst
    }

    pub fn copy(to: Operand, from: Operand) -> Self {
        let ty = if to.is_half() { Type::U16 } else { Type::U32 };
        Self::run(Opcode::Mov, to, [from]).with(move_types(ty, ty))
    }

    pub fn with(self, bits: u64) -> Self {
        Self {
            bits: self.bits | bits,
            ..self
        }
    }

    #[inline]
    pub fn opcode(&self) -> Option<Opcode> {
        match self.action {
            Action::Run(opcode) | Action::Branch(opcode, _) => Some(opcode),
            _ => None,
        }
    }

    /// Whether it only copies one full register of each lane to another.
    #[inline]
    pub fn is_copy(&self) -> bool {
        self.action == Action::Run(Opcode::Mov)
            && self.bits == move_types(Type::U32, Type::U32)
            && self.guard.is_none()
            && self.destination.is_register()
            && self.sources[0].is_register()
    }

    /// Whether control goes on to the next instruction.
    pub fn falls_through(&self) -> bool {
        self.opcode() != Some(Opcode::Jump)
    }

    #[inline]
    pub fn is_indexed(&self) -> bool {
        self.destination.kind == Kind::Indexed || self.sources[0].kind == Kind::Indexed
    }

    /// Whether some of what its destination held is left.
    #[inline]
    pub fn keeps_destination(&self) -> bool {
        self.is_partial
            || self.guard.is_some() && !self.is_unread
            || self.destination.kind == Kind::Indexed
    }

    /// Gives each cell that it reads, with the number of the source. For a guard and an index that
    /// is 3.
    #[inline(always)]
    pub fn for_each_read(&self, mut read: impl FnMut(Cell, usize)) {
        for (at, source) in self.sources.iter().enumerate() {
            // Most have one cell or none, and so need no loop.
            if source.count > 0 {
                read(source.number, at);
                if source.count > 1 {
                    std::hint::cold_path();
                    (source.number + 1..source.cells().end).for_each(|cell| read(cell, at));
                }
            }
        }
        if let Some(guard) = self.guard {
            std::hint::cold_path();
            read(Register::PREDICATE + u32::from(guard.predicate), 3);
        }
        if self.is_indexed() {
            std::hint::cold_path();
            read(Register::ADDRESS, 3);
        }
    }

    #[inline]
    pub fn timing(&self) -> Timing {
        let timing = self
            .opcode()
            .map_or(Timing::NONE, |it| TIMINGS[it as usize]);
        match self.destination.is_shared() {
            true => Timing {
                wait: Some(Wait::Ss),
                ..timing
            },
            false => timing,
        }
    }
}

/// The most slots that a reader has to wait for the ALU. It needs them all at the other width.
pub(crate) const LONGEST_DELAY: u8 = 6;

#[derive(Clone, Copy, Debug)]
#[repr(align(8))]
pub(crate) struct Timing {
    /// The flag that waits for its result, unless that comes after a fixed delay.
    pub wait: Option<Wait>,
    /// For each source, the slots that must lie between a result of categories 1 to 3 and its read.
    pub delays: [u8; 4],
    pub category: u8,
}

impl Timing {
    const NONE: Self = Self {
        wait: None,
        delays: [0; 4],
        category: 0,
    };

    const fn of(opcode: Opcode) -> Self {
        use Opcode::*;
        let category = opcode.category() as u8;
        let is_local_atomic = opcode as u8 >= AtomicAdd as u8 && opcode as u8 <= AtomicXor as u8;
        Self {
            wait: match (opcode, category) {
                (Ldl | Ldlw | Ldlv | Shfl, _) | (_, 4) => Some(Wait::Ss),
                _ if is_local_atomic => Some(Wait::Ss),
                (_, 5 | 6) => Some(Wait::Sy),
                _ => None,
            },
            delays: match (opcode, category) {
                (MadF32 | MadU24 | MadS24 | MadshM16, _) => [3, 3, 1, LONGEST_DELAY],
                (_, 1..=3) => [3, 3, 3, LONGEST_DELAY],
                _ => [LONGEST_DELAY; 4],
            },
            category,
        }
    }
}

static TIMINGS: [Timing; 256] = {
    let (mut all, mut at) = ([Timing::NONE; 256], 0);
    while at < Opcode::ALL.len() {
        all[at] = Timing::of(Opcode::ALL[at]);
        at += 1;
    }
    all
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    Ss,
    Sy,
}

/// How freely a group may be placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Anywhere,
    /// Not in memory.
    Registers,
    /// In the first 64 registers, which are all that a prefetch can name.
    Low,
    /// From this register on.
    Fixed(u8),
}

/// Cells that lie in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub first: Cell,
    pub count: u8,
    /// Half registers name it.
    pub is_half: bool,
    pub home: Home,
}

#[derive(Debug, Default)]
pub(crate) struct Code {
    pub insts: Vec<Inst>,
    /// For a step that builds the list anew.
    pub spare: Vec<Inst>,
    pub groups: Vec<Group>,
    /// The group of each cell.
    pub owners: Vec<u32>,
    pub labels: u32,
    /// Once it is pruned, how often each cell is read.
    pub reads: Vec<u32>,
    variables: Vec<Operand>,
}

impl Code {
    pub fn reset(&mut self, labels: u32) {
        self.insts.clear();
        self.groups.clear();
        self.variables.clear();
        self.owners.resize(FIRST_VIRTUAL as usize, u32::MAX);
        self.labels = labels;
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    #[inline]
    pub fn group(&mut self, count: usize, width: Width, home: Home) -> Operand {
        let first = self.owners.len() as Cell;
        (0..count).for_each(|_| self.owners.push(self.groups.len() as u32));
        self.groups.push(Group {
            first,
            count: count as u8,
            is_half: width != Width::Full,
            home,
        });
        Operand::cell(first).part(0, count).at_width(width)
    }

    /// Replaces each instruction by those that `rewrite` pushes.
    pub fn rebuild(&mut self, mut rewrite: impl FnMut(&mut Self, Inst)) {
        let mut old = std::mem::replace(&mut self.insts, std::mem::take(&mut self.spare));
        self.insts.clear();
        old.drain(..).for_each(|inst| rewrite(self, inst));
        self.spare = old;
    }

    /// Cells that are written more than once, and so may be read before a write in the list.
    pub fn variable(&mut self, count: usize, home: Home) -> Operand {
        let group = self.group(count, Width::Full, home);
        self.variables.push(group);
        group
    }

    /// Drops the instructions whose results were folded into others.
    pub fn prune(&mut self) {
        reset_cells(&mut self.reads, self.owners.len(), 0);
        let (reads, insts) = (&mut self.reads[..], &mut self.insts[..]);
        // A variable may be read further up, so it counts as read for now.
        let variables = || self.variables.iter().flat_map(Operand::cells);
        variables().for_each(|cell| reads[cell as usize] += 1);
        let mut first = insts.len();
        for at in (0..insts.len()).rev() {
            let inst = &insts[at];
            let is_idle = inst.destination.is_virtual()
                && reads[inst.destination.number as usize] == 0
                && inst.destination.cells().all(|it| reads[it as usize] == 0)
                && inst.order != Order::Effect
                && matches!(inst.action, Action::Run(_));
            if !is_idle {
                inst.for_each_read(|cell, _| reads[cell as usize] += 1);
                first -= 1;
                insts[first] = insts[at];
            }
        }
        variables().for_each(|cell| reads[cell as usize] -= 1);
        self.insts.drain(..first);
    }
}
