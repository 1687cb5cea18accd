//! The sources and the destination of an instruction.

use std::ops::Range;

use mersey_adreno_isa::Register;

/// Until registers are allocated, only the shared and special ones are named by their numbers, and the
/// cells start at [`FIRST_VIRTUAL`]. Afterwards each is a register.
pub(crate) type Cell = u32;

/// On a4xx, the first half register. On a6xx a half is a part of a full one.
pub(crate) const FIRST_HALF: Cell = 256;
pub(crate) const REGISTERS: Cell = FIRST_HALF + Register::SHARED;
pub(crate) const FIRST_VIRTUAL: Cell = 256;

/// Fills a table that has an entry for each of `count` cells. It skips the registers that no code
/// names before they are allocated.
pub(crate) fn reset_cells<T: Clone>(table: &mut Vec<T>, count: usize, blank: T) {
    table.truncate(Register::SHARED as usize);
    table.resize(count, blank);
}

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
pub(crate) enum Width {
    Full,
    /// A half register. On a6xx that is the low half of its cell.
    Half,
    /// On a6xx, the other half.
    HighHalf,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Modifiers: u8 {
        const NEGATE = 1;
        const ABSOLUTE = 2;
        /// In selection, a boolean that has yet to be inverted.
        const INVERT = 4;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(8))]
pub(crate) struct Operand {
    /// The first cell, the constant's number, or the bits.
    pub number: u32,
    pub kind: Kind,
    /// How many cells it has.
    pub count: u8,
    pub width: Width,
    pub modifiers: Modifiers,
}

impl Operand {
    pub const NONE: Self = Self::new(Kind::None, 0);
    pub const ADDRESS: Self = Self::cell(Register::ADDRESS).at_width(Width::Half);

    pub const fn new(kind: Kind, number: u32) -> Self {
        Self {
            number,
            kind,
            count: 0,
            width: Width::Full,
            modifiers: Modifiers::empty(),
        }
    }

    pub const fn cell(cell: Cell) -> Self {
        Self {
            count: 1,
            ..Self::new(Kind::Cells, cell)
        }
    }

    pub const fn at_width(self, width: Width) -> Self {
        Self { width, ..self }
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

    /// One of the half registers in a row of an a6xx's cells.
    pub fn half_at(self, half: usize) -> Self {
        self.at(half / 2)
            .at_width([Width::Half, Width::HighHalf][half % 2])
    }

    pub fn bits(self) -> Option<u32> {
        (self.kind == Kind::Immediate).then_some(self.number)
    }

    #[inline]
    pub fn cells(&self) -> Range<Cell> {
        self.number..self.number + u32::from(self.count)
    }

    pub fn is_half(&self) -> bool {
        self.width != Width::Full
    }

    pub fn is_virtual(&self) -> bool {
        self.count > 0 && self.number >= FIRST_VIRTUAL
    }

    pub fn is_shared(&self) -> bool {
        (Register::SHARED..Register::ADDRESS).contains(&self.number) && self.kind == Kind::Cells
    }

    /// Whether it is a register that each lane has.
    pub fn is_register(&self) -> bool {
        self.kind == Kind::Cells && !(Register::SHARED..FIRST_HALF).contains(&self.number)
    }

    pub fn is_modified(&self) -> bool {
        !self.modifiers.is_empty()
    }

    pub fn negates(&self) -> bool {
        self.modifiers.contains(Modifiers::NEGATE)
    }

    pub fn is_inverted(&self) -> bool {
        self.modifiers.contains(Modifiers::INVERT)
    }

    /// The same, with these modifiers and no others.
    pub fn modified(self, modifiers: Modifiers) -> Self {
        Self { modifiers, ..self }
    }

    pub fn unmodified(self) -> Self {
        self.modified(Modifiers::empty())
    }

    pub fn abs(self) -> Self {
        let absolute = self.modified(Modifiers::ABSOLUTE);
        self.bits()
            .map_or(absolute, |bits| (bits & i32::MAX as u32).into())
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
        let negated = self.modified(self.modifiers ^ Modifiers::NEGATE);
        self.bits().map_or(negated, |bits| (bits ^ 1 << 31).into())
    }
}

/// The complement of a boolean.
impl std::ops::Not for Operand {
    type Output = Self;

    fn not(self) -> Self {
        let inverted = self.modified(self.modifiers ^ Modifiers::INVERT);
        self.bits().map_or(inverted, |bits| (bits ^ 1).into())
    }
}
