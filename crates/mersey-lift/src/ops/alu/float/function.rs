//! Reciprocals, roots and transcendentals. They have the precision that Vulkan gives them, and the
//! hardware's results outside the domains for which Vulkan gives any.

use std::f32::consts::TAU;

use mersey_gcn::Opcode;
use mersey_interface::Features;
use mersey_ir::{Builder, Function, Op, Relation, SIGN, Type, Value};

use super::{clamp, is, is_infinite, with};
use crate::ops::alu::Alu;

/// The hardware takes a finite angle of more turns than this for 0.
const MAX_TURNS: f64 = 256.0;

fn reciprocal(b: &mut Builder, x: Value) -> Value {
    let one = b.real(b.ty(x), 1.0);
    b.apply(Op::FDiv, [one, x])
}

/// The angle of which `turns` is the product with 1/2π.
fn scaled_angle(function: &Function, turns: Value) -> Option<Value> {
    let [x, y] = function.made_by(turns, Op::FMul)?;
    let is_scale = |it| function.as_constant(it) == Some((1.0 / TAU).to_bits());
    let angle = is_scale(y).then_some(x).or(is_scale(x).then_some(y))?;
    // A legacy product first clears the sign of a zero.
    let sum = function
        .made_by(angle, Op::FAdd)
        .filter(|it| function.as_constant(it[1]) == Some(0));
    Some(sum.map_or(angle, |it| it[0]))
}

/// The angle that Sony's compiler has made `turns` of: it scales the angle, takes the fraction of
/// its size, and puts its sign back.
fn signed_angle(function: &Function, turns: Value) -> Option<Value> {
    let first = |value, op| function.made_by(value, op).map(|[first, _]| first);
    let signed = |[sign, size]: [Value; 2]| {
        let angle = scaled_angle(
            function,
            first(first(first(size, Op::Cast)?, Op::Fract)?, Op::FAbs)?,
        )?;
        let [bits, mask] = function.made_by(sign, Op::BitAnd)?;
        let is_its_sign =
            first(bits, Op::Cast) == Some(angle) || first(angle, Op::Cast) == Some(bits);
        (is_its_sign && function.as_constant(mask) == Some(SIGN)).then_some(angle)
    };
    let [x, y] = function.made_by(first(turns, Op::Cast)?, Op::BitOr)?;
    signed([x, y]).or_else(|| signed([y, x]))
}

/// A fraction without its bound below 1. That moves an angle by far less than a sine's own error.
fn unbounded(function: &Function, turns: Value) -> Value {
    let [is_whole, bound, fraction, _] = function[turns].args;
    let is_bounded = function[turns].op == Op::Select
        && function.as_constant(bound) == Some(1f32.next_down().to_bits())
        && function[fraction].op == Op::Fract
        && function
            .made_by(is_whole, Op::FCmp(Relation::GE))
            .is_some_and(|[x, one]| {
                x == fraction && function.as_constant(one) == Some(1f32.to_bits())
            });
    if is_bounded { fraction } else { turns }
}

/// An angle in radians that is as good as `turns` to a host which reduces its range by itself.
fn unreduced_angle(b: &mut Builder, turns: Value) -> Value {
    let whole = b.made_by(turns, Op::Fract).map_or(turns, |it| it[0]);
    let angle = signed_angle(b, turns).or_else(|| scaled_angle(b, whole));
    angle.unwrap_or_else(|| with(b, Op::FMul, turns, TAU.into()))
}

impl Alu<'_> {
    pub(super) fn function(&mut self, opcode: Opcode, x: Value) -> Option<Value> {
        use Opcode::*;
        let b = &mut self.w.b;
        Some(match opcode {
            VSqrtF32 | VSqrtF64 => self.in_domain(Op::Sqrt, x),
            VRsqF32 | VRsqF64 => self.in_domain(Op::InverseSqrt, x),
            VLogF32 | VLogLegacyF32 => self.in_domain(Op::Log2, x),
            VExpF32 | VExpLegacyF32 => {
                let power = b.apply(Op::Exp2, [x]);
                let direction = self.direction(Type::F32);
                direction.map_or(power, |it| it.overflow(&mut self.w.b, x, power))
            }
            VSinF32 | VCosF32 => {
                let radians = self.radians(x);
                let op = if opcode == VSinF32 { Op::Sin } else { Op::Cos };
                self.w.b.apply(op, [radians])
            }
            // Older compilers divide integers with the plain opcode.
            VRcpF32 if b.made_by(x, Op::UToF).is_some() => self.close_reciprocal(x),
            VRcpF32 | VRcpF64 => reciprocal(b, x),
            VRcpIflagF32 => self.close_reciprocal(x),
            VRcpClampF32 | VRcpClampF64 | VRcpLegacyF32 => {
                let result = reciprocal(b, x);
                let overflows = is_infinite(b, result);
                self.without_infinity(opcode, result, overflows)
            }
            VRsqClampF32 | VRsqClampF64 | VRsqLegacyF32 => {
                // Mesa takes a root for positive, which that of -0 is not.
                let overflows = is(b, x, Relation::EQ, 0.0);
                let result = self.in_domain(Op::InverseSqrt, x);
                self.without_infinity(opcode, result, overflows)
            }
            VLogClampF32 => {
                let result = self.in_domain(Op::Log2, x);
                let overflows = is_infinite(&mut self.w.b, result);
                self.without_infinity(opcode, result, overflows)
            }
            _ => return None,
        })
    }

    /// A root or a logarithm, which Vulkan defines only above zero.
    fn in_domain(&mut self, op: Op, x: Value) -> Value {
        let b = &mut self.w.b;
        let (ty, result) = (b.ty(x), b.apply(op, [x]));
        if self.floats.features.contains(Features::WIDE_DOMAINS) || self.floats.is_relaxed {
            return result;
        }
        let of_zero = match op {
            Op::Sqrt => x,
            Op::InverseSqrt => reciprocal(b, x),
            _ => b.real(ty, f64::NEG_INFINITY),
        };
        let [is_inside, is_zero] = [Relation::GT, Relation::EQ].map(|it| is(b, x, it, 0.0));
        let nan = b.real(ty, f64::NAN);
        let outside = b.select(is_zero, of_zero, nan);
        b.select(is_inside, result, outside)
    }

    /// An angle within the host's domain. Compilers take its fraction first, and then this is free.
    fn radians(&mut self, mut turns: Value) -> Value {
        let b = &mut self.w.b;
        if self.floats.is_relaxed {
            return unreduced_angle(b, turns);
        }
        turns = unbounded(b, turns);
        let is_wide = self.floats.features.contains(Features::WIDE_DOMAINS);
        if let Some(angle) = signed_angle(b, turns).filter(|_| is_wide) {
            // This differs from it by a whole turn, if at all.
            let all = with(b, Op::FMul, angle, (1.0 / TAU).into());
            turns = b.apply(Op::Fract, [all]);
        }
        let known = b.interval(turns);
        let most = known.high.max(-known.low);
        if most > if is_wide { 1.0 } else { 0.5 } {
            let mut whole = b.apply(Op::RoundEven, [turns]);
            // GFX10 takes any number of turns.
            if f64::from(most) > MAX_TURNS && !self.w.isa.is_rdna() {
                // Taking the angle from itself leaves 0, or a NaN if it is infinite.
                let size = b.apply(Op::FAbs, [turns]);
                let is_beyond = is(b, size, Relation::GT, MAX_TURNS);
                whole = b.select(is_beyond, turns, whole);
            }
            turns = b.apply(Op::FSub, [turns, whole]);
        }
        with(b, Op::FMul, turns, TAU.into())
    }

    /// Integer division counts on a reciprocal within 1 ulp, where Vulkan allows 2.5. One step of
    /// Newton's method mends that, but only if the residue is computed without rounding.
    fn close_reciprocal(&mut self, x: Value) -> Value {
        let b = &mut self.w.b;
        let estimate = reciprocal(b, x);
        if !self.floats.features.contains(Features::FUSED_FMA) {
            return estimate;
        }
        let (minus_x, one) = (b.apply(Op::FNeg, [x]), b.float(1.0));
        let residue = b.apply(Op::Fma, [minus_x, estimate, one]);
        let refined = b.apply(Op::Fma, [estimate, residue, estimate]);
        let size = b.apply(Op::FAbs, [residue]);
        let is_finite = is(b, size, Relation::LT, 0.5);
        b.select(is_finite, refined, estimate)
    }

    /// Turns an infinity into zero for a `_legacy` opcode, and into the largest float for `_clamp`.
    fn without_infinity(&mut self, opcode: Opcode, value: Value, overflows: Value) -> Value {
        let b = &mut self.w.b;
        let ty = b.ty(value);
        let finite = if matches!(opcode, Opcode::VRcpLegacyF32 | Opcode::VRsqLegacyF32) {
            b.signed_zero(value)
        } else if self.floats.is_relaxed && ty == Type::F32 {
            return clamp(b, value, f32::MIN.into(), f32::MAX.into());
        } else {
            let below = b.split(value).map(|dword| b.with(Op::Sub, dword, 1));
            b.join(ty, below)
        };
        b.select(overflows, finite, value)
    }
}
