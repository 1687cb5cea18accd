//! Registers, types, and the sources of the ALU.

use std::f32::consts::{E, FRAC_1_PI, LN_2, LOG2_10, LOG2_E, LOG10_2, PI};
use std::fmt;

use crate::field::Field;

/// One component of a register or a constant: four times its number, plus 0 for `x` to 3 for `w`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u32);

impl Register {
    /// The first that is one for the whole wave. Those below are one for each lane.
    pub const SHARED: u32 = 192;
    /// `a0.x`, the index of relative operands.
    pub const ADDRESS: u32 = 244;
    /// `p0.x`, the first of four predicates.
    pub const PREDICATE: u32 = 248;
    /// Stands for no register.
    pub const NONE: u32 = 252;
}

/// Without its prefix, as in `12.y`.
impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let component = ['x', 'y', 'z', 'w'][self.0 as usize % 4];
        write!(f, "{}.{}", self.0 / 4, component)
    }
}

/// The type of a move or an access, with its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the type of its name")]
pub enum Type {
    F16,
    F32,
    U16,
    U32,
    S16,
    S32,
    U8,
    U8In32,
}

impl Type {
    pub(crate) const NAMES: [&str; 8] = ["f16", "f32", "u16", "u32", "s16", "s32", "u8", "u8_32"];
    pub(crate) const ALL: [Self; 8] = [
        Self::F16,
        Self::F32,
        Self::U16,
        Self::U32,
        Self::S16,
        Self::S32,
        Self::U8,
        Self::U8In32,
    ];

    /// The type in a field of a word.
    pub fn at(field: Field, word: u64) -> Self {
        Self::ALL[field.get(word) as usize % 8]
    }

    /// Whether it lives in half registers.
    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::U16 | Self::S16 | Self::U8)
    }

    /// Its size in memory.
    pub fn bytes(self) -> u32 {
        [2, 4, 2, 4, 2, 4, 1, 1][self as usize]
    }
}

/// The floats that category 2 can name, and their names.
pub const FLOATS: [(f32, &str); 12] = [
    (0.0, "0.0"),
    (0.5, "0.5"),
    (1.0, "1.0"),
    (2.0, "2.0"),
    (E, "e"),
    (PI, "pi"),
    (FRAC_1_PI, "1/pi"),
    (LN_2, "1/log2(e)"),
    (LOG2_E, "log2(e)"),
    (LOG10_2, "1/log2(10)"),
    (LOG2_10, "log2(10)"),
    (4.0, "4.0"),
];

/// Where a source of categories 1 to 4 is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// This register.
    Register(u32),
    /// This constant.
    Constant(u32),
    /// The register at `a0.x` plus this.
    RelativeRegister(i32),
    /// The constant at `a0.x` plus this.
    RelativeConstant(i32),
    /// These bits.
    Immediate(u32),
    /// This entry of [`FLOATS`].
    Float(u32),
}

const NUMBER: Field = Field::bits(0, 10);
const OFFSET: Field = Field::bits(0, 9);
const IS_CONSTANT: u32 = 1 << 10;
const IS_RELATIVE: u32 = 1 << 11;
/// In category 3, a constant; for its shifts, an immediate.
const IS_SPECIAL: u32 = 1 << 12;

impl Place {
    /// The low 12 bits of any source.
    fn plain(bits: u32) -> Self {
        match (bits & IS_RELATIVE, bits & IS_CONSTANT) {
            (0, _) => Self::Register(bits & 0xff),
            (_, 0) => Self::RelativeRegister(OFFSET.signed(bits.into())),
            _ => Self::RelativeConstant(OFFSET.signed(bits.into())),
        }
    }

    fn bits(self) -> u32 {
        match self {
            Self::Register(bits)
            | Self::Constant(bits)
            | Self::Immediate(bits)
            | Self::Float(bits) => bits,
            Self::RelativeRegister(offset) => IS_RELATIVE | OFFSET.put(offset as u32) as u32,
            Self::RelativeConstant(offset) => IS_CONSTANT | Self::RelativeRegister(offset).bits(),
        }
    }

    /// The source of a move, from its kind and its bits.
    pub fn of_move(kind: u32, bits: u32) -> Self {
        match kind {
            0 => Self::plain(bits),
            1 => Self::Constant(NUMBER.get(bits.into())),
            _ => Self::Immediate(bits),
        }
    }

    /// The reverse of [`Place::of_move`].
    pub fn for_move(self) -> (u32, u32) {
        match self {
            Self::Constant(bits) => (1, bits),
            Self::Immediate(bits) => (2, bits),
            _ => (0, self.bits()),
        }
    }

    /// A source of category 3. `special` is what its top bit makes of the rest.
    pub fn of_three(bits: u32, special: fn(u32) -> Self) -> Self {
        if bits & IS_SPECIAL == 0 {
            Self::plain(bits)
        } else {
            special(bits - IS_SPECIAL)
        }
    }

    /// The reverse of [`Place::of_three`].
    pub fn for_three(self) -> u32 {
        self.bits()
            | if matches!(self, Self::Constant(_) | Self::Immediate(_)) {
                IS_SPECIAL
            } else {
                0
            }
    }
}

/// A source of category 2 or 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the absolute value is taken first")]
pub struct Source {
    pub place: Place,
    pub negates: bool,
    pub is_absolute: bool,
}

impl Source {
    /// The source with these 16 bits.
    pub fn of(bits: u32) -> Self {
        let place = match bits >> 11 & 7 {
            2 => Place::Constant(NUMBER.get(bits.into())),
            4 => Place::Immediate(NUMBER.signed(bits.into()) as u32),
            5 => Place::Float(OFFSET.get(bits.into())),
            _ => Place::plain(bits),
        };
        Self {
            place,
            negates: bits >> 14 & 1 != 0,
            is_absolute: bits >> 15 & 1 != 0,
        }
    }

    /// The reverse of [`Source::of`].
    pub fn bits(self) -> u32 {
        let place = match self.place {
            Place::Constant(number) => 2 << 11 | number,
            Place::Immediate(bits) => 4 << 11 | NUMBER.put(bits) as u32,
            Place::Float(index) => 5 << 11 | index,
            other => other.bits(),
        };
        place | u32::from(self.negates) << 14 | u32::from(self.is_absolute) << 15
    }
}
