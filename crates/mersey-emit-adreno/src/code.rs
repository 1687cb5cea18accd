//! The form of the code from selection to encoding.
//!
//! A [`Cell`] is one component of a register. A vector is a [`Group`] of cells that must lie in a
//! row: a collect copies into a new group, and a split just names one of its cells. The allocator
//! removes the copies that it can. Most cells are written once. Those that stand for phis, locals,
//! arrays and outputs are written often, and a guarded write leaves the other lanes as they were.

use std::ops::Range;

use mersey_adreno_isa::field::{Field, mov};
use mersey_adreno_isa::{Opcode, Register, Type};

/// Below [`FIRST_VIRTUAL`], the register of that number.
pub(crate) type Cell = u32;

/// On a4xx, the first half register. On a6xx a half is the low part of a full one.
pub(crate) const FIRST_HALF: Cell = 256;
pub(crate) const FIRST_VIRTUAL: Cell = 448;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    None,
    Cells,
    /// The one of its cells that `a0.x` and the instruction's offset name.
    Indexed,
    Constant,
    Immediate,
    /// An entry of the table of floats.
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub kind: Kind,
    /// The first cell, the constant's number, or the bits.
    pub number: u32,
    pub count: u8,
    pub is_half: bool,
    pub negates: bool,
    pub is_absolute: bool,
    /// In selection, a boolean that has yet to be inverted.
    pub is_inverted: bool,
}

impl Operand {
    pub const NONE: Self = Self::new(Kind::None, 0);
    pub const ADDRESS: Self = Self::cell(Register::ADDRESS).half();

    pub const fn new(kind: Kind, number: u32) -> Self {
        Self {
            kind,
            number,
            count: 1,
            is_half: false,
            negates: false,
            is_absolute: false,
            is_inverted: false,
        }
    }

    pub const fn cell(cell: Cell) -> Self {
        Self::new(Kind::Cells, cell)
    }

    pub const fn half(self) -> Self {
        Self {
            is_half: true,
            ..self
        }
    }

    /// `count` of its cells, from number `first`.
    pub fn part(self, first: usize, count: usize) -> Self {
        Self {
            number: self.number + first as u32,
            count: count as u8,
            ..self
        }
    }

    pub fn at(self, component: usize) -> Self {
        self.part(component, 1)
    }

    pub fn bits(self) -> Option<u32> {
        (self.kind == Kind::Immediate).then_some(self.number)
    }

    #[inline]
    pub fn cells(&self) -> Range<Cell> {
        match self.kind {
            Kind::Cells | Kind::Indexed => self.number..self.number + u32::from(self.count),
            _ => 0..0,
        }
    }

    pub fn is_shared(&self) -> bool {
        self.kind == Kind::Cells && (Register::SHARED..Register::ADDRESS).contains(&self.number)
    }

    /// Whether it is a register that each lane has.
    pub fn is_register(&self) -> bool {
        self.kind == Kind::Cells && !(Register::SHARED..FIRST_HALF).contains(&self.number)
    }

    pub fn is_modified(&self) -> bool {
        self.negates || self.is_absolute || self.is_inverted
    }
}

impl Default for Operand {
    fn default() -> Self {
        Self::NONE
    }
}

impl From<u32> for Operand {
    fn from(bits: u32) -> Self {
        Self::new(Kind::Immediate, bits)
    }
}

impl From<f32> for Operand {
    fn from(float: f32) -> Self {
        float.to_bits().into()
    }
}

impl std::ops::Neg for Operand {
    type Output = Self;

    fn neg(self) -> Self {
        let negated = Self {
            negates: !self.negates,
            ..self
        };
        self.bits().map_or(negated, |bits| (bits ^ 1 << 31).into())
    }
}

/// The complement of a boolean.
impl std::ops::Not for Operand {
    type Output = Self;

    fn not(self) -> Self {
        let inverted = Self {
            is_inverted: !self.is_inverted,
            ..self
        };
        self.bits().map_or(inverted, |bits| (bits ^ 1).into())
    }
}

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
        let ty = if to.is_half { Type::U16 } else { Type::U32 };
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

    fn is_indexed(&self) -> bool {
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
            source.cells().for_each(|cell| read(cell, at));
        }
        if let Some(guard) = self.guard {
            read(Register::PREDICATE + u32::from(guard.predicate), 3);
        }
        if self.is_indexed() {
            read(Register::ADDRESS, 3);
        }
    }

    /// The flag that waits for its result, unless that comes after a fixed delay.
    #[inline]
    pub fn wait(&self) -> Option<Wait> {
        use Opcode::*;
        match self.opcode()? {
            _ if self.destination.is_shared() => Some(Wait::Ss),
            opcode if !(4..=6).contains(&opcode.category()) => None,
            Ldl | Ldlw | Ldlv | Shfl => Some(Wait::Ss),
            opcode
                if opcode.category() == 4
                    || (AtomicAdd as u8..=AtomicXor as u8).contains(&(opcode as u8)) =>
            {
                Some(Wait::Ss)
            }
            _ => Some(Wait::Sy),
        }
    }

    /// The slots that must lie between a result of categories 1 to 3 and this read of it.
    #[inline]
    pub fn delay(&self, source: usize) -> u32 {
        use Opcode::*;
        match self.opcode() {
            None => 0,
            Some(MadF32 | MadU24 | MadS24 | MadshM16) if source == 2 => 1,
            Some(opcode) if source < 3 && (1..=3).contains(&opcode.category()) => 3,
            _ => 6,
        }
    }
}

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
    variables: Vec<Operand>,
    is_needed: Vec<bool>,
}

impl Code {
    pub fn reset(&mut self, labels: u32) {
        self.insts.clear();
        self.groups.clear();
        self.variables.clear();
        self.owners.clear();
        self.owners.resize(FIRST_VIRTUAL as usize, u32::MAX);
        self.labels = labels;
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    #[inline]
    pub fn group(&mut self, count: usize, is_half: bool, home: Home) -> Operand {
        let (first, count) = (self.owners.len() as Cell, count as u8);
        self.owners
            .extend(std::iter::repeat_n(self.groups.len() as u32, count.into()));
        self.groups.push(Group {
            first,
            count,
            is_half,
            home,
        });
        Operand {
            count,
            is_half,
            ..Operand::cell(first)
        }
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
        let group = self.group(count, false, home);
        self.variables.push(group);
        group
    }

    /// Drops the instructions whose results were folded into others.
    pub fn prune(&mut self) {
        let needed = &mut self.is_needed;
        needed.clear();
        needed.resize(self.owners.len(), false);
        needed[..FIRST_VIRTUAL as usize].fill(true);
        self.variables
            .drain(..)
            .flat_map(|it| it.cells())
            .for_each(|cell| needed[cell as usize] = true);
        self.spare.clear();
        for inst in self.insts.drain(..).rev() {
            let mut cells = inst.destination.cells();
            let is_pure = inst.order != Order::Effect
                && matches!(inst.action, Action::Run(_))
                && !cells.is_empty();
            if !is_pure || cells.any(|cell| needed[cell as usize]) {
                inst.for_each_read(|cell, _| needed[cell as usize] = true);
                self.spare.push(inst);
            }
        }
        self.insts.extend(self.spare.drain(..).rev());
    }
}
