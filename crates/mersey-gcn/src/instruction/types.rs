//! The types of operands.

/// The type of an operand, as its opcode uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// 32 bits of no particular type, or packed integers.
    B32,
    /// A signed 32-bit integer.
    I32,
    /// An unsigned 32-bit integer.
    U32,
    /// A single-precision float.
    F32,
    /// A signed integer in 16 bits of a dword.
    I16,
    /// An unsigned integer in 16 bits of a dword.
    U16,
    /// A half-precision float in 16 bits of a dword.
    F16,
    /// Two half-precision floats.
    F16x2,
    /// 64 bits of no particular type.
    B64,
    /// A signed 64-bit integer.
    I64,
    /// An unsigned 64-bit integer.
    U64,
    /// A double-precision float.
    F64,
    /// One bit for each lane, in one scalar register or two.
    Mask,
    /// Three dwords.
    B96,
    /// Four dwords.
    B128,
    /// Eight dwords.
    B256,
    /// Sixteen dwords.
    B512,
}

impl Type {
    /// How many registers hold a value of this type.
    #[inline]
    pub const fn dwords(self) -> u8 {
        match self {
            Self::I16 | Self::U16 | Self::F16 => 1,
            Self::B32 | Self::I32 | Self::U32 | Self::F32 | Self::F16x2 => 1,
            Self::B64 | Self::I64 | Self::U64 | Self::F64 | Self::Mask => 2,
            Self::B96 => 3,
            Self::B128 => 4,
            Self::B256 => 8,
            Self::B512 => 16,
        }
    }

    /// Whether the type has 16 bits.
    #[inline]
    pub const fn is_narrow(self) -> bool {
        matches!(self, Self::I16 | Self::U16 | Self::F16)
    }

    /// Whether the type holds floats.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F16x2 | Self::F32 | Self::F64)
    }

    /// Whether the type is a signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }

    pub(super) const fn untyped(dwords: u8) -> Self {
        match dwords {
            1 => Self::B32,
            2 => Self::B64,
            3 => Self::B96,
            4 => Self::B128,
            8 => Self::B256,
            16 => Self::B512,
            _ => panic!("no operand has this width"),
        }
    }
}
