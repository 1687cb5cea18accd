//! 16-bit arithmetic, done with 32-bit operations on widened sources.
//!
//! A single has more than twice the precision of a half, so rounding a sum, product, quotient or
//! root to one and then to the other gives the same as rounding once (Figueroa, 1995).

use mersey_gcn::{self as gcn, Opcode, OutputModifier, VectorAlu};
use mersey_ir::{Builder, Op, Relation, Type, Value};

use super::Alu;
use super::convert::normalised_short;
use crate::ops::alu::float::{Flag, is, with};
use crate::ops::alu::integer::signed_clamp;

/// The largest half that is less than 1.
const BELOW_ONE: f64 = 1.0 - 1.0 / 2048.0;

/// The 32-bit opcode whose result, from widened sources, needs no rounding.
fn exact_twin(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match opcode {
        VMinF16 | VPkMinF16 => VMinF32,
        VMaxF16 | VPkMaxF16 => VMaxF32,
        VMin3F16 => VMin3F32,
        VMax3F16 => VMax3F32,
        VMed3F16 => VMed3F32,
        VFloorF16 => VFloorF32,
        VCeilF16 => VCeilF32,
        VTruncF16 => VTruncF32,
        VRndneF16 => VRndneF32,
        VDivFixupF16 => VDivFixupF32,
        VFrexpMantF16 => VFrexpMantF32,
        VFrexpExpI16F16 => VFrexpExpI32F32,
        // A widened integer of either kind is right as a signed one.
        VMinI16 | VMinU16 | VMin3I16 | VMin3U16 | VPkMinI16 | VPkMinU16 => VMinI32,
        VMaxI16 | VMaxU16 | VMax3I16 | VMax3U16 | VPkMaxI16 | VPkMaxU16 => VMaxI32,
        VMed3I16 | VMed3U16 => VMed3I32,
        VMulLoU16 | VPkMulLoU16 => VMulLoU32,
        _ => return None,
    })
}

/// The 32-bit opcode whose result, from widened sources, only needs rounding to a half.
fn rounded_twin(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match opcode {
        VAddF16 | VPkAddF16 => VAddF32,
        VSubF16 => VSubF32,
        VSubrevF16 => VSubrevF32,
        VMulF16 | VPkMulF16 => VMulF32,
        VLdexpF16 => VLdexpF32,
        VRcpF16 => VRcpF32,
        VSqrtF16 => VSqrtF32,
        VRsqF16 => VRsqF32,
        VLogF16 => VLogF32,
        VExpF16 => VExpF32,
        VCvtF16U16 | VCvtF16I16 => VCvtF32I32,

        _ => return None,
    })
}

/// `x + y` rounded to odd, so that rounding it to a half is the only rounding that shows (Boldo and
/// Melquiond, 2008). The error of the sum comes from Knuth's TwoSum.
fn sum_to_odd(b: &mut Builder, x: Value, y: Value) -> Value {
    let sum = b.apply(Op::FAdd, [x, y]);
    let y_share = b.apply(Op::FSub, [sum, x]);
    let x_share = b.apply(Op::FSub, [sum, y_share]);
    let errors = [[x, x_share], [y, y_share]].map(|pair| b.apply(Op::FSub, pair));
    let error = b.apply(Op::FAdd, errors);

    let [bits, error_bits] = [sum, error].map(|float| b.cast(float, Type::U32));
    let signs = b.apply(Op::BitXor, [bits, error_bits]);
    let excess = b.with(Op::Shr, signs, 31);
    let truncated = b.apply(Op::Sub, [bits, excess]);
    let odd = b.with(Op::BitOr, truncated, 1);
    let (is_inexact, odd) = (is(b, error, Relation::NE, 0.0), b.cast(odd, Type::F32));
    b.select(is_inexact, odd, sum)
}

fn saturate(b: &mut Builder, ty: gcn::Type, x: Value) -> Value {
    match ty {
        gcn::Type::I16 => signed_clamp(b, x, i16::MIN.into(), i16::MAX.into()),
        _ => signed_clamp(b, x, 0, u16::MAX.into()),
    }
}

impl Alu<'_> {
    /// A result of 16 bits, after its modifiers: a single that a half can hold, or an integer whose
    /// high half is of no account.
    pub(super) fn narrow_operation(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        sources: [Value; 3],
    ) -> Option<Value> {
        let ty = opcode.signature().dst?;
        self.floats.are_halves = true;
        let result = match exact_twin(opcode) {
            Some(twin) => self.operate(twin, alu, sources),
            None if ty.is_float() => self
                .half_operation(opcode, alu, sources)
                .map(|it| self.round_to_half(it)),
            None => self.short_operation(opcode, alu, ty, sources),
        };
        let result = result.map(|it| {
            if ty.is_float() {
                self.modify_half(alu, it)
            } else {
                it
            }
        });
        self.floats.are_halves = false;
        result
    }

    fn modify_half(&mut self, alu: &VectorAlu, mut half: Value) -> Value {
        let is_ieee = self.flag(Flag::Ieee);
        if alu.omod != OutputModifier::None && is_ieee != Value::TRUE {
            let factor = [1.0, 2.0, 4.0, 0.5][alu.omod as usize];
            let scaled = with(&mut self.w.b, Op::FMul, half, factor);
            let scaled = self.round_to_half(scaled);
            half = self.w.b.select(is_ieee, half, scaled);
        }
        if alu.clamp {
            self.saturated(half)
        } else {
            half
        }
    }

    fn half_operation(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        sources @ [x, y, z]: [Value; 3],
    ) -> Option<Value> {
        use Opcode::*;
        let b = &mut self.w.b;
        Some(match opcode {
            // The product of two halves is exact.
            VMadF16 | VFmaF16 | VPkFmaF16 | VFmacF16 | VFmamkF16 | VFmaakF16 => {
                let product = b.apply(Op::FMul, [x, y]);
                if opcode == VMadF16 || self.floats.is_relaxed {
                    let product = self.round_to_half(product);
                    self.rounded(Op::FAdd, [product, z])
                } else if self.direction(Type::F32).is_some() {
                    self.half_sum(product, z)
                } else {
                    sum_to_odd(&mut self.w.b, product, z)
                }
            }
            VMadMixloF16 | VMadMixhiF16 | VFmaMixloF16 | VFmaMixhiF16 => {
                let is_fused = matches!(opcode, VFmaMixloF16 | VFmaMixhiF16);
                self.floats.are_halves = false;
                let single = self.operate(if is_fused { VFmaF32 } else { VMadF32 }, alu, sources);
                self.floats.are_halves = true;
                self.flushed(single?)
            }
            VFractF16 => {
                let (fraction, b) = (self.unbounded_fraction(x), &mut self.w.b);
                let is_above = is(b, fraction, Relation::GT, BELOW_ONE);
                let most = b.real(Type::F32, BELOW_ONE);
                b.select(is_above, most, fraction)
            }
            VSinF16 | VCosF16 => {
                let whole = b.apply(Op::RoundEven, [x]);
                let turns = b.apply(Op::FSub, [x, whole]);
                let twin = if opcode == VSinF16 { VSinF32 } else { VCosF32 };
                self.operate(twin, alu, [turns, y, z])?
            }
            _ => self.operate(rounded_twin(opcode)?, alu, sources)?,
        })
    }

    /// A sum that can be rounded to a half, in a mode that may be nearest or not. Rounding twice in
    /// one direction is as rounding once.
    fn half_sum(&mut self, x: Value, y: Value) -> Value {
        let (directed, field) = (self.rounded(Op::FAdd, [x, y]), self.mode_bits(0xc));
        let b = &mut self.w.b;
        let (is_nearest, odd) = (b.is(field, Relation::EQ, 0), sum_to_odd(b, x, y));
        b.select(is_nearest, odd, directed)
    }

    fn short_operation(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        ty: gcn::Type,
        sources @ [x, y, z]: [Value; 3],
    ) -> Option<Value> {
        use Opcode::*;
        let b = &mut self.w.b;
        let mut shift = |op| {
            let count = b.with(Op::BitAnd, x, 15);
            Some(b.apply(op, [y, count]))
        };
        let exact = match opcode {
            VLshlrevB16 | VPkLshlrevB16 => return shift(Op::Shl),
            VLshrrevB16 | VPkLshrrevB16 => return shift(Op::Shr),
            VAshrrevI16 | VPkAshrrevI16 => return shift(Op::Sar),
            VCvtU16F16 | VCvtI16F16 => {
                let whole = self.operate(VCvtI32F32, alu, sources)?;
                return Some(saturate(&mut self.w.b, ty, whole));
            }
            VCvtNormU16F16 | VCvtNormI16F16 => return Some(normalised_short(b, ty, x)),
            VSatPkU8I16 => {
                let [low, high] = [0, 16].map(|offset| {
                    let short = b.signed_field(x, offset, 16);
                    signed_clamp(b, short, 0, u8::MAX.into())
                });
                let high = b.with(Op::Shl, high, 8);
                return Some(b.apply(Op::BitOr, [low, high]));
            }
            VAddU16 | VAddI16 | VPkAddU16 | VPkAddI16 => b.apply(Op::Add, [x, y]),
            VSubU16 | VSubI16 | VPkSubU16 | VPkSubI16 => b.apply(Op::Sub, [x, y]),
            VMadU16 | VMadI16 | VPkMadU16 | VPkMadI16 => {
                let product = b.apply(Op::Mul, [x, y]);
                let sum = b.apply(Op::Add, [product, z]);
                // An unsigned sum may need all 32 bits.
                if alu.clamp && !ty.is_signed() {
                    return Some(b.with(Op::UMin, sum, u16::MAX.into()));
                }
                sum
            }
            _ => return None,
        };
        Some(if alu.clamp {
            saturate(b, ty, exact)
        } else {
            exact
        })
    }
}
