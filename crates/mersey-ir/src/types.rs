//! The types of values.

use serde::Deserialize;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[allow(missing_docs, reason = "each variant is the type of its name")]
pub enum Type {
    Void,
    Bool,
    F64,
    U32,
    U32x2,
    U32x3,
    U32x4,
    F32,
    F32x2,
    F32x3,
    F32x4,
}

impl Type {
    /// How many types there are, for dense tables.
    pub const COUNT: usize = Self::F32x4 as usize + 1;

    /// The type of a component, and how many there are.
    pub fn components(self) -> (Type, usize) {
        match self {
            Self::U32x2 | Self::U32x3 | Self::U32x4 => {
                (Self::U32, self as usize - Self::U32 as usize + 1)
            }
            Self::F32x2 | Self::F32x3 | Self::F32x4 => {
                (Self::F32, self as usize - Self::F32 as usize + 1)
            }
            scalar => (scalar, 1),
        }
    }

    /// One to four of this type, which is `U32` or `F32`.
    pub fn times(self, count: usize) -> Type {
        match self {
            Self::F32 => [Self::F32, Self::F32x2, Self::F32x3, Self::F32x4][count - 1],
            _ => [Self::U32, Self::U32x2, Self::U32x3, Self::U32x4][count - 1],
        }
    }
}

/// The sign, in the dword of a float that has the exponent.
pub const SIGN: u32 = 1 << 31;
