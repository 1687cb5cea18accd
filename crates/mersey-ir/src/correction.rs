//! Corrections: the operations that mend a float where the host's differs from the guest's.
//!
//! Each is one instruction of wave IR, so that it costs little to make and can be dropped if nothing
//! sees the difference. In thread IR it is spelt out.

use crate::{Builder, Level, Op, Relation, SIGN, Shape, Type, Value};

/// How many instructions deep a constant is looked for.
const DEPTH: u32 = 4;
/// An interpolated value snaps to a corner's if they differ by at most this much of it.
const SNAP_DISTANCE: f32 = 1.0 / (1 << 16) as f32;

impl Builder {
    /// Whether a float is a denormal, or a choice that has one, for all to see. A driver folds what
    /// is computed from those, and need not flush as it does.
    #[inline]
    pub fn is_plainly_denormal(&self, value: Value) -> bool {
        match self[value].op {
            Op::Const(bits) => f32::from_bits(bits).is_subnormal(),
            Op::Cast | Op::Select | Op::Phi(_) | Op::FNeg | Op::FAbs => {
                self.has_tiny_bits(value, Shape::of(self.ty(value)), DEPTH)
            }
            _ => false,
        }
    }

    /// Whether one of some values is a phi to which an edge brings such a float.
    pub fn has_denormal_phi(&self, values: &[Value]) -> bool {
        let brings = |&arg: &Value| self.is_plainly_denormal(arg);
        self.has_denormal
            && values.iter().any(|&it| {
                matches!((self[it].op, self.ty(it)), (Op::Phi(_), Type::F32))
                    && self.args(it).iter().any(brings)
            })
    }

    /// Takes every phi for such a float, since its arguments are yet to come.
    pub fn suspect_phis(&mut self) {
        self.suspects_phis = true;
    }

    /// The operands of `op` as the host's arithmetic would read them. When code is rebuilt, one may turn
    /// out to be a constant denormal, which neither we nor a driver would flush as we fold.
    #[cold]
    pub(crate) fn flush_constants<const N: usize>(
        &mut self,
        op: Op,
        args: [Value; N],
    ) -> [Value; N] {
        use Op::*;
        let computes = matches!(
            op,
            FAdd | FSub
                | FMul
                | FDiv
                | Fma
                | FCmp(_)
                | FConvert
                | Fract
                | Floor
                | Ceil
                | Trunc
                | RoundEven
                | Sqrt
                | InverseSqrt
                | Exp2
                | Log2
                | Sin
                | Cos
        );
        args.map(|arg| match (self[arg].op, self.ty(arg)) {
            (Const(bits), Type::F32)
                if computes && self.host_flushes && f32::from_bits(bits).is_subnormal() =>
            {
                self.constant(Type::F32, bits & SIGN)
            }
            _ => arg,
        })
    }

    fn has_tiny_bits(&self, value: Value, shape: Shape, depth: u32) -> bool {
        let inst = &self[value];
        let arg = |at: usize| depth > 0 && self.has_tiny_bits(inst.args[at], shape, depth - 1);
        match inst.op {
            Op::Cast | Op::FNeg | Op::FAbs => arg(0),
            Op::Select => arg(1) || arg(2),
            Op::Phi(_) => self.suspects_phis,
            Op::Vector => {
                arg(1)
                    || self.possible_bits(inst.args[1]) & !SIGN == 0 && inst.args[0] != Value::ZERO
            }
            Op::Const(bits) => bits & shape.exponent_mask() == 0 && bits & !SIGN != 0,
            _ => inst.ty == Type::U32 && self.possible_bits(value) & shape.exponent_mask() == 0,
        }
    }

    pub(crate) fn correct(&mut self, op: Op, args @ [x, y, z, _]: [Value; 4]) -> Value {
        let (ty, inst) = (self.ty(x), self[x]);
        let is_wave = self.level == Level::Wave;
        match (op, inst.op) {
            (Op::Flush, op) if matches!(op, Op::Const(_)) || self.is_plainly_denormal(x) => {
                self.flushed(x)
            }
            // A derivative is known by its two swizzles of one value.
            (Op::Flush, Op::QuadSwizzle(_)) if self[inst.args[0]].op != inst.op => {
                let flushed = self.share_if_wave(op, inst.args[0]);
                let origin = std::mem::replace(&mut self.origin, inst.origin);
                let moved = self.apply(inst.op, [flushed]);
                self.origin = origin;
                moved
            }
            (Op::Flush, _) => self.share_if_wave(op, x),
            _ if is_wave => self.push(op, ty, args),
            (Op::Pick(_), op @ (Op::FMin | Op::FMax))
                if ty == Type::F32 && inst.args[..2] == [y, z] =>
            {
                self.extreme(op, [y, z])
            }
            (Op::Pick(relation), _) => self.picked(relation, x, [y, z]),
            _ => self.snapped(x, y),
        }
    }

    fn share_if_wave(&mut self, op: Op, x: Value) -> Value {
        match self.level {
            Level::Wave => self.share_beside(op, self.ty(x), x),
            _ => self.flushed(x),
        }
    }

    /// Whether a float is a zero or a denormal.
    fn is_tiny(&mut self, x: Value) -> Value {
        let [_, high] = self.split(x);
        let exponent = self.with(Op::BitAnd, high, Shape::of(self.ty(x)).exponent_mask());
        self.is(exponent, Relation::EQ, 0)
    }

    fn flushed(&mut self, x: Value) -> Value {
        let (is_tiny, zero) = (self.is_tiny(x), self.signed_zero(x));
        self.select(is_tiny, zero, x)
    }

    /// The lesser or the greater of two singles, from their bits. Those are ordered as signed integers
    /// are, but that two negative numbers have the reverse order.
    fn extreme(&mut self, op: Op, pair: [Value; 2]) -> Value {
        let [a, b] = pair.map(|it| self.split_exactly(it)[1]);
        let mut without_nan = |own: Value, other: Value, number: Value| {
            if !self.interval(number).may_be_nan {
                return own;
            }
            let is_nan = self.test(Op::FCmp(Relation::UNORDERED), number, number);
            self.select(is_nan, other, own)
        };
        let a = without_nan(a, b, pair[0]);
        let b = without_nan(b, a, pair[1]);
        let (plain, reverse) = if op == Op::FMin {
            (Op::SMin, Op::UMax)
        } else {
            (Op::SMax, Op::UMin)
        };
        let mut result = self.apply(plain, [a, b]);
        if self.possible_bits(a) & self.possible_bits(b) & SIGN != 0 {
            let is_negative = self.test(Op::SCmp(Relation::LT), result, Value::ZERO);
            let other = self.apply(reverse, [a, b]);
            result = self.select(is_negative, other, result);
        }
        self.cast(result, Type::F32)
    }

    /// If the host's pick is tiny, so is the right one. Against anything else a tiny number has
    /// won, and two of them are compared as integers.
    fn picked(&mut self, relation: Relation, picked: Value, pair: [Value; 2]) -> Value {
        let ty = self.ty(picked);
        let [a, b] = pair.map(|it| self.split_exactly(it));
        let floats = [a, b].map(|it| self.join(ty, it));
        let [a_is_tiny, b_is_tiny] = floats.map(|it| self.is_tiny(it));
        let [a, b] = [a, b].map(|it| self.rank(it));
        let is_tied = self.test(Op::UCmp(Relation::EQ), a[1], b[1]);
        let by_half = [
            self.test(Op::UCmp(relation), a[0], b[0]),
            self.test(Op::SCmp(relation), a[1], b[1]),
        ];
        let holds = match ty {
            Type::F64 => self.select(is_tied, by_half[0], by_half[1]),
            _ => by_half[1],
        };
        let wins = self.select(b_is_tiny, holds, Value::TRUE);
        let takes_a = self.and(a_is_tiny, wins);
        let exact = self.select(takes_a, floats[0], floats[1]);
        let is_tiny = self.is_tiny(picked);
        self.select(is_tiny, exact, picked)
    }

    /// A signed integer of two dwords that is ordered as the float is.
    fn rank(&mut self, [low, high]: [Value; 2]) -> [Value; 2] {
        let size = self.with(Op::BitAnd, high, !SIGN);
        let is_negative = self.is(high, Relation::GE, SIGN);
        let borrow = self.with(Op::UMin, low, 1);
        let raised = self.apply(Op::Add, [size, borrow]);
        let negated = [low, raised].map(|it| self.apply(Op::Sub, [Value::ZERO, it]));
        [
            self.select(is_negative, negated[0], low),
            self.select(is_negative, negated[1], size),
        ]
    }

    fn snapped(&mut self, interpolated: Value, corner: Value) -> Value {
        let error = self.apply(Op::FSub, [interpolated, corner]);
        let [error, size] = [error, corner].map(|it| self.apply(Op::FAbs, [it]));
        let share = self.float(SNAP_DISTANCE);
        let bound = self.apply(Op::FMul, [size, share]);
        let is_near = self.test(Op::FCmp(Relation::LT), error, bound);
        self.select(is_near, corner, interpolated)
    }
}
