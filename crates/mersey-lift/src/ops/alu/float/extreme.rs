//! Minima, maxima, medians and clamps. On GFX7 they give one of their sources as it is, even a
//! denormal in a mode that flushes.

use mersey_gcn::Opcode;
use mersey_ir::{Op, Relation, Shape, Value};

use super::{Flag, is_in_classes};
use crate::ops::alu::Alu;

/// How many instructions deep a value is searched for a signalling NaN.
const DEPTH: u32 = 4;

impl Alu<'_> {
    pub(super) fn extreme(
        &mut self,
        opcode: Opcode,
        sources @ [x, y, z]: [Value; 3],
    ) -> Option<Value> {
        use Opcode::*;
        Some(match opcode {
            VMinF32 | VMinF64 => self.of_two(Op::FMin, x, y),
            VMaxF32 | VMaxF64 => self.of_two(Op::FMax, x, y),
            VMin3F32 | VMax3F32 => {
                let op = if opcode == VMin3F32 {
                    Op::FMin
                } else {
                    Op::FMax
                };
                let first = self.pick(op, x, y);
                self.pick(op, first, z)
            }
            VMinLegacyF32 | VMaxLegacyF32 => {
                let relation = if opcode == VMinLegacyF32 {
                    Relation::LT
                } else {
                    Relation::GE
                };
                let b = &mut self.w.b;
                // Sony's compiler bounds a fraction with a minimum, as `fraction` has done already.
                // The host's modifiers may lose a denormal, so those need the correction.
                if relation == Relation::LT
                    && !matches!(b[y].op, Op::FNeg | Op::FAbs)
                    && b.as_constant(x).is_some()
                    && b.interval(x).low >= b.interval(y).high
                {
                    return Some(y);
                }
                let takes_first = b.test(Op::FCmp(relation), x, y);
                let picked = b.select(takes_first, x, y);
                self.with_denormals(picked, relation, [x, y])
            }
            VMed3F32 => self.median(sources),
            _ => return None,
        })
    }

    fn pick(&mut self, op: Op, x: Value, y: Value) -> Value {
        let picked = self.w.b.apply(op, [x, y]);
        let relation = if op == Op::FMin {
            Relation::LT
        } else {
            Relation::GE
        };
        self.with_denormals(picked, relation, [x, y])
    }

    /// Under `IEEE_MODE`, a signalling NaN is not ignored.
    fn of_two(&mut self, op: Op, x: Value, y: Value) -> Value {
        let mut result = self.pick(op, x, y);
        for source in [x, y] {
            if self.sees_signalling(source) {
                let (is_ieee, b) = (self.flag(Flag::Ieee), &mut self.w.b);
                let (ty, bits, class) = (b.ty(source), b.split_exactly(source), b.uint(1));
                let signals = is_in_classes(b, Shape::of(ty), bits, class);
                let (signals, nan) = (b.and(is_ieee, signals), b.real(ty, f64::NAN));
                result = b.select(signals, nan, result);
            }
        }
        result
    }

    /// Whether a value may be a signalling NaN, in a mode in which that may matter.
    pub(super) fn sees_signalling(&mut self, value: Value) -> bool {
        self.flag(Flag::Ieee) != Value::FALSE
            && !self.floats.is_relaxed
            && !self.floats.are_halves
            && self.may_signal(value, DEPTH)
    }

    fn may_signal(&self, value: Value, depth: u32) -> bool {
        let inst = &self.w.b[value];
        let arg = |at: usize| depth == 0 || self.may_signal(inst.args[at], depth - 1);
        match inst.op {
            Op::Const(bits) => f32::from_bits(bits).is_nan(),
            Op::FNeg | Op::FAbs | Op::Flush => arg(0),
            Op::Select => arg(1) || arg(2),
            Op::FMin | Op::FMax | Op::FClamp | Op::Pick(_) => false,
            op => !super::denormal::computes(op),
        }
    }

    /// `x` within two constants, in order. A NaN gives the first.
    pub(super) fn between(&mut self, x: Value, [low, high]: [Value; 2]) -> Value {
        let clamped = self.w.b.apply(Op::FClamp, [x, low, high]);
        if !self.may_lose_denormal(&[x, low, high]) {
            return clamped;
        }
        let raised = self.pick(Op::FMax, x, low);
        self.with_denormals(clamped, Relation::LT, [raised, high])
    }

    fn median(&mut self, [x, y, z]: [Value; 3]) -> Value {
        let number = |value| self.w.b.as_constant(value).map(f32::from_bits);
        let orders = [
            [x, y, z],
            [z, x, y],
            [y, x, z],
            [x, z, y],
            [z, y, x],
            [y, z, x],
        ];
        let is_clamp = |&[_, low, high]: &[Value; 3]| {
            number(low)
                .zip(number(high))
                .is_some_and(|(low, high)| low <= high)
        };
        if let Some([x, low, high]) = orders.into_iter().find(is_clamp) {
            return self.between(x, [low, high]);
        }
        // With any NaN, the result is the minimum.
        let (low, high) = (self.pick(Op::FMin, x, y), self.pick(Op::FMax, x, y));
        let raised = self.pick(Op::FMax, low, z);
        let b = &mut self.w.b;
        let has_nan = b.test(Op::FCmp(Relation::UNORDERED), x, y);
        // A host's sign modifiers may flush.
        let bits = b.split_exactly(z);
        let z = b.join(b.ty(z), bits);
        let third = b.select(has_nan, z, raised);
        self.pick(Op::FMin, high, third)
    }
}
