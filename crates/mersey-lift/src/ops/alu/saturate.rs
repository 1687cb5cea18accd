//! GFX10's `clamp` on 32-bit integers, which gives the nearest number that the type has.

use mersey_gcn::Opcode;
use mersey_ir::wide::{self, Pair};
use mersey_ir::{Builder, Op, Relation, SIGN, Value};

use super::Alu;
use super::integer::sum_of_differences;

/// How the bits of a dword are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Unsigned,
    Signed,
}

impl Sign {
    pub fn of(opcode: Opcode) -> Self {
        match opcode.signature().dst {
            Some(ty) if ty.is_signed() => Self::Signed,
            _ => Self::Unsigned,
        }
    }

    pub fn field(self, b: &mut Builder, x: Value, offset: u32, count: u32) -> Value {
        match self {
            Self::Unsigned => b.field(x, offset, count),
            Self::Signed => b.signed_field(x, offset, count),
        }
    }

    fn extend(self, b: &mut Builder, x: Value) -> Pair {
        match self {
            Self::Unsigned => [x, Value::ZERO],
            Self::Signed => [x, b.with(Op::Sar, x, 31)],
        }
    }

    /// The dword that is nearest to `first` plus all the `terms`.
    pub fn sum(self, b: &mut Builder, first: Pair, terms: &[Value]) -> Value {
        let [low, high] = terms.iter().fold(first, |sum, &term| {
            let term = self.extend(b, term);
            wide::add(b, sum, term)
        });
        let [_, expected] = self.extend(b, low);
        let (fits, side) = (
            b.test(Op::UCmp(Relation::EQ), high, expected),
            b.with(Op::Sar, high, 31),
        );
        let extreme = b.with(
            Op::BitXor,
            side,
            if self == Self::Signed {
                !SIGN
            } else {
                u32::MAX
            },
        );
        b.select(fits, low, extreme)
    }
}

fn unsigned_sum(b: &mut Builder, x: Value, y: Value) -> Value {
    let room = b.apply(Op::BitNot, [y]);
    let added = b.apply(Op::UMin, [x, room]);
    b.apply(Op::Add, [added, y])
}

fn unsigned_difference(b: &mut Builder, x: Value, y: Value) -> Value {
    let larger = b.apply(Op::UMax, [x, y]);
    b.apply(Op::Sub, [larger, y])
}

impl Alu<'_> {
    /// The result under `clamp`, if that does anything.
    #[cold]
    pub(super) fn saturated_integer(
        &mut self,
        opcode: Opcode,
        [x, y, z]: [Value; 3],
    ) -> Option<Value> {
        use Opcode::*;
        self.w.isa.is_rdna().then_some(())?;
        let (b, sign) = (&mut self.w.b, Sign::of(opcode));
        Some(match opcode {
            VAddNcU32 | VAddCoU32 => unsigned_sum(b, x, y),
            VSubNcU32 | VSubCoU32 => unsigned_difference(b, x, y),
            VSubrevNcU32 | VSubrevCoU32 => unsigned_difference(b, y, x),
            VAddcU32 | VSubbU32 | VSubbrevU32 => {
                let step = if opcode == VAddcU32 {
                    unsigned_sum
                } else {
                    unsigned_difference
                };
                let (x, y) = if opcode == VSubbrevU32 {
                    (y, x)
                } else {
                    (x, y)
                };
                let (first, carry) = (step(b, x, y), b.bit(z));
                step(b, first, carry)
            }
            VAddNcI32 => sign.sum(b, [Value::ZERO; 2], &[x, y]),
            VSubNcI32 => {
                let (one, inverse) = (wide::constant(b, 1), b.apply(Op::BitNot, [y]));
                sign.sum(b, one, &[x, inverse])
            }
            // A 16-bit source has been widened, and so fits in 24 bits.
            VMulU32U24 | VMulI32I24 | VMadU32U24 | VMadI32I24 | VMadU32U16 | VMadI32I16 => {
                let factors = [x, y].map(|factor| sign.field(b, factor, 0, 24));
                let high = if sign == Sign::Signed {
                    Op::SMulHigh
                } else {
                    Op::UMulHigh
                };
                let product = [Op::Mul, high].map(|op| b.apply(op, factors));
                sign.sum(b, product, (z != Value::NONE).then_some(z).as_slice())
            }
            VSadU8 | VSadHiU8 | VSadU16 | VSadU32 | VMsadU8 => {
                let sum = sum_of_differences(b, opcode, x, y);
                unsigned_sum(b, sum, z)
            }
            _ => return None,
        })
    }
}
