//! Numbers whose encoding depends on a type.

use crate::spirv::Op;
use crate::words::Instruction;
use crate::{Builder, Type};

/// The value of a constant. Rust's numbers convert to it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Literal {
    /// For an integer type that can hold it, as signed or as unsigned.
    Int(i128),
    /// For a float of 32 or 64 bits.
    F32(f32),
    /// For a float of 64 bits, or rounded for one of 32.
    F64(f64),
    /// The bits of any number, such as a half.
    Bits(u64),
}

/// The types of 32 bits.
#[derive(Clone, Copy, Debug)]
pub(crate) enum WordType {
    Int,
    Float,
}

impl Literal {
    /// The commonest cases of [`bits`](Self::bits).
    #[inline(always)]
    pub(crate) fn word(self, ty: WordType) -> Option<u32> {
        match (self, ty) {
            (Self::Int(value), WordType::Int) => value.try_into().ok(),
            (Self::F32(value), WordType::Float) => Some(value.to_bits()),
            (Self::F64(value), WordType::Float) => Some((value as f32).to_bits()),
            _ => None,
        }
    }

    /// Its bits and their number of words, if it is a value of the type that `ty` declares.
    pub(crate) fn bits(self, ty: Instruction<'_>) -> Option<(u128, u32)> {
        let (is_int, width) = (ty.is(Op::TypeInt), ty.word(2));
        if !(is_int || ty.is(Op::TypeFloat)) || !(1..=128).contains(&width) {
            return None;
        }
        let spare = 128 - width;
        let bits = match (self, is_int, width) {
            (Self::F32(value), false, 32) => value.to_bits().into(),
            (Self::F64(value), false, 32) => (value as f32).to_bits().into(),
            (Self::F32(value), false, 64) => f64::from(value).to_bits().into(),
            (Self::F64(value), false, 64) => value.to_bits().into(),
            (Self::Int(value), true, _) if value >= 0 => value as u128,
            (Self::Int(value), true, _) if value << spare >> spare == value => {
                (value as u128) << spare >> spare
            }
            (Self::Bits(bits), ..) => bits.into(),
            _ => return None,
        };
        // The rest of the last word holds the sign if the type has one, and otherwise zeros.
        let is_signed = is_int && ty.word(3) != 0;
        let extended = if is_signed {
            ((bits << spare) as i128 >> spare) as u128
        } else {
            bits
        };
        (bits.leading_zeros() >= spare).then_some((extended, width.div_ceil(32)))
    }
}

/// A Rust number that SPIR-V has a type for.
pub trait Scalar: Into<Literal> {
    /// Declares that type.
    fn declare(builder: &mut Builder) -> Type;
}

macro_rules! scalars {
    ($($ty:ty: $variant:ident, $declare:ident($last:expr);)*) => {$(
        impl From<$ty> for Literal {
            #[inline]
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }

        impl Scalar for $ty {
            #[inline]
            fn declare(builder: &mut Builder) -> Type {
                builder.$declare(8 * size_of::<$ty>() as u32, $last)
            }
        }
    )*};
}

scalars! {
    u8: Int, type_int(0);
    u16: Int, type_int(0);
    u32: Int, type_int(0);
    u64: Int, type_int(0);
    i8: Int, type_int(1);
    i16: Int, type_int(1);
    i32: Int, type_int(1);
    i64: Int, type_int(1);
    f32: F32, type_float(None);
    f64: F64, type_float(None);
}
