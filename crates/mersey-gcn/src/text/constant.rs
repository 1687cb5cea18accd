//! How a number in the text becomes an operand: inline where it can be, as `llvm-mc` does it.

use crate::instruction::{InlineFloat, Isa, Operand, Type};

/// A number as it was written.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Int(i64),
    Float(f64),
    /// An expression with labels in it. It is always a literal, so that an instruction's size
    /// never depends on where the labels land.
    Symbolic(i64),
}

impl Number {
    /// The number as one dword.
    pub(super) fn dword(self) -> Result<u32, &'static str> {
        match self {
            Self::Int(value) | Self::Symbolic(value) => (u32::try_from(value))
                .or(i32::try_from(value).map(i32::cast_unsigned))
                .map_err(|_| "the number does not fit in 32 bits"),
            Self::Float(value) if (value as f32).is_finite() => Ok((value as f32).to_bits()),
            Self::Float(_) => Err("the number is too large for a float"),
        }
    }

    /// The shortest operand of type `ty` that means this number.
    pub(super) fn operand(self, ty: Type, isa: Isa) -> Result<Operand, &'static str> {
        let wide = ty.dwords() > 1;
        let is_half = matches!(ty, Type::F16 | Type::F16x2);
        let inline = match self {
            Self::Symbolic(_) => None,
            Self::Int(value) if ty == Type::F16 => {
                let bits = (u16::try_from(value).or(i16::try_from(value).map(i16::cast_unsigned)))
                    .map_err(|_| "the number does not fit in 16 bits")?;
                let literal = Operand::Literal(bits.into());
                let inline = inline(isa, (bits as i16).into(), |float| float.half_bits() == bits);
                return Ok(inline.unwrap_or(literal));
            }
            Self::Int(_) if ty == Type::F16x2 => {
                let bits = self.dword()?;
                inline(isa, (bits as i32).into(), |float| {
                    u32::from(float.half_bits()) == bits
                })
            }
            Self::Int(value) if wide => inline(isa, value, |float| {
                // A literal is the high half of a double.
                let bits = float.double().to_bits();
                bits == value as u64 || ty == Type::F64 && bits.rotate_left(32) == value as u64
            }),
            Self::Float(value) if wide => {
                inline(isa, value.to_bits() as i64, |float| float.double() == value)
            }
            Self::Float(value) if is_half => inline(isa, value.to_bits() as i64, |float| {
                float.value() == value as f32
            }),
            _ => {
                let bits = self.dword()?;
                inline(isa, (bits as i32).into(), |float| {
                    float.value().to_bits() == bits
                })
            }
        };
        match (inline, self, ty) {
            (Some(operand), ..) => Ok(operand),
            (_, Self::Float(value), Type::F64) if value.to_bits() as u32 == 0 => {
                Ok(Operand::Literal((value.to_bits() >> 32) as u32))
            }
            (_, Self::Float(_), Type::F64) => Err("a literal holds only the high half of a double"),
            (_, Self::Float(_), _) if wide || is_half => {
                Err("this operand takes such a float only as its bits, in hexadecimal")
            }
            _ => self.dword().map(Operand::Literal),
        }
    }
}

/// The inline constant that is `integer`, or else the inline float that `matches`.
fn inline(isa: Isa, integer: i64, matches: impl Fn(InlineFloat) -> bool) -> Option<Operand> {
    if (-16..=64).contains(&integer) {
        return Some(Operand::Int(integer as i8));
    }
    (InlineFloat::Half.bits()..)
        .map_while(InlineFloat::from_bits)
        .filter(|&float| isa != Isa::Base || float != InlineFloat::InverseTau)
        .find(|&float| matches(float))
        .map(Operand::Float)
}
