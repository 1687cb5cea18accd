//! Sums, products and conversions in the guest's rounding mode.
//!
//! Vulkan has no mode that rounds up or down, and none that changes within a shader. So unless the
//! mode is known to be nearest, a result is computed exactly in integers and rounded there. That
//! asks nothing of the host's floats. Bits that an alignment shifts out leave a sticky bit.

use mersey_gcn::Rounding;
use mersey_ir::{Builder, Op, Relation, SIGN, Shape, Type, Value};

use super::limbs::{self, Limbs};
use crate::ops::alu::Alu;
use crate::ops::alu::integer::signed_clamp;

/// An exponent far below that of any number, which a zero is given so that it is never the larger.
const LOWEST: u32 = (-1i32 << 20) as u32;

/// The two bits of a [`Rounding`].
#[derive(Clone, Copy)]
pub(crate) struct Direction(pub(super) Value);

impl Direction {
    /// A positive single that was made of `x`. Rounded down or to zero, no finite `x` gives infinity.
    pub fn overflow(self, b: &mut Builder, x: Value, result: Value) -> Value {
        let [is_nearest, is_up] = [Rounding::NearestEven, Rounding::Up].map(|it| self.is(b, it));
        let is_unbounded = b.or(is_nearest, is_up);
        let tests = [b.not(is_unbounded), is_finite(b, x)];
        let (is_bounded, bits) = (b.and(tests[0], tests[1]), b.cast(result, Type::U32));
        let least = b.with(Op::UMin, bits, f32::MAX.to_bits());
        let bits = b.select(is_bounded, least, bits);
        b.cast(bits, Type::F32)
    }

    fn is(self, b: &mut Builder, rounding: Rounding) -> Value {
        b.is(self.0, Relation::EQ, rounding.bits())
    }

    /// `x` as a whole number.
    pub fn whole(self, b: &mut Builder, x: Value) -> Value {
        let ways = [
            (Rounding::Up, Op::Ceil),
            (Rounding::Down, Op::Floor),
            (Rounding::TowardZero, Op::Trunc),
        ];
        let nearest = b.apply(Op::RoundEven, [x]);
        ways.into_iter().fold(nearest, |other, (rounding, op)| {
            let (is_so, whole) = (self.is(b, rounding), b.apply(op, [x]));
            b.select(is_so, whole, other)
        })
    }
}

/// A float's dwords, the top one of which has `shape`, with its sign at bit `sign`.
#[derive(Clone, Copy)]
struct Format {
    dwords: usize,
    shape: Shape,
    sign: u32,
}

impl Format {
    const HALF: Self = Self {
        dwords: 1,
        shape: Shape {
            fraction: 10,
            bias: 15,
        },
        sign: 15,
    };

    fn of(ty: Type) -> Self {
        Self {
            dwords: 1 + super::width(ty),
            shape: Shape::of(ty),
            sign: 31,
        }
    }

    fn fraction(self) -> u32 {
        32 * (self.dwords as u32 - 1) + self.shape.fraction
    }
}

/// A finite number: its significand, times two to its signed exponent.
#[derive(Clone)]
struct Number {
    is_negative: Value,
    exponent: Value,
    significand: Limbs,
}

fn is_finite(b: &mut Builder, x: Value) -> Value {
    let ([_, high], mask) = (b.split_exactly(x), Shape::of(b.ty(x)).exponent_mask());
    let exponent = b.with(Op::BitAnd, high, mask);
    b.is(exponent, Relation::NE, mask)
}

impl Number {
    fn of_float(b: &mut Builder, x: Value) -> Self {
        let (format, [low, high]) = (Format::of(b.ty(x)), b.split_exactly(x));
        let bits = format.shape.fraction;
        let (field, fraction) = (b.field(high, bits, 31 - bits), b.field(high, 0, bits));
        let (is_normal, exponent) = (b.with(Op::UMin, field, 1), b.with(Op::UMax, field, 1));
        let hidden = b.with(Op::Shl, is_normal, bits);
        let top = b.apply(Op::BitOr, [fraction, hidden]);
        Self {
            is_negative: b.is(high, Relation::GE, SIGN),
            exponent: b.with(Op::Sub, exponent, format.shape.bias + format.fraction()),
            significand: Limbs::from_slice(&[low, top][2 - format.dwords..]),
        }
    }

    fn of_integer(b: &mut Builder, x: Value, is_negative: Value) -> Self {
        let negated = b.apply(Op::Sub, [Value::ZERO, x]);
        let size = b.select(is_negative, negated, x);
        Self {
            is_negative,
            exponent: Value::ZERO,
            significand: Limbs::from_slice(&[size]),
        }
    }

    fn select(b: &mut Builder, condition: Value, x: &Self, y: &Self) -> Self {
        Self {
            is_negative: b.select(condition, x.is_negative, y.is_negative),
            exponent: b.select(condition, x.exponent, y.exponent),
            significand: limbs::select(b, condition, &x.significand, &y.significand),
        }
    }

    /// The same number, whose significand has `length` bits in so many `dwords`.
    fn normalised(&self, b: &mut Builder, dwords: usize, length: u32) -> Self {
        let (wanted, actual) = (b.uint(length), limbs::length(b, &self.significand));
        let count = b.apply(Op::Sub, [wanted, actual]);
        let count = b.with(Op::UMin, count, 32 * dwords as u32 - 1);
        let (exponent, lowest) = (b.apply(Op::Sub, [self.exponent, count]), b.uint(LOWEST));
        let is_zero = b.is(actual, Relation::EQ, 0);
        Self {
            is_negative: self.is_negative,
            exponent: b.select(is_zero, lowest, exponent),
            significand: limbs::shift(
                b,
                Op::Shl,
                &limbs::widened(&self.significand, dwords),
                count,
            ),
        }
    }

    fn times(&self, b: &mut Builder, other: &Self) -> Self {
        Self {
            is_negative: b.xor(self.is_negative, other.is_negative),
            exponent: b.apply(Op::Add, [self.exponent, other.exponent]),
            significand: limbs::product(b, &self.significand, &other.significand),
        }
    }

    /// Each significand leaves at least eight bits of its dwords free. So the smaller term loses
    /// bits only if it is too small to cancel more than one of the larger's.
    fn plus(&self, b: &mut Builder, other: &Self, direction: Direction) -> Self {
        let dwords = self.significand.len();
        let [x, y] = [self, other].map(|it| it.normalised(b, dwords, 32 * dwords as u32 - 1));
        let (_, has_less) = limbs::with_carry(b, Op::Sub, &x.significand, &y.significand);
        let [is_tied, is_lower] =
            [Relation::EQ, Relation::LT].map(|it| b.test(Op::SCmp(it), x.exponent, y.exponent));
        let swaps = b.select(is_tied, has_less, is_lower);
        let [large, small] = [[&y, &x], [&x, &y]].map(|[x, y]| Self::select(b, swaps, x, y));
        let gap = b.apply(Op::Sub, [large.exponent, small.exponent]);
        let aligned = limbs::shift_sticky(b, &small.significand, gap);
        let [difference, sum] =
            [Op::Sub, Op::Add].map(|op| limbs::with_carry(b, op, &large.significand, &aligned).0);
        let are_opposed = b.xor(x.is_negative, y.is_negative);
        let significand = limbs::select(b, are_opposed, &difference, &sum);
        // Terms that cancel give +0, or -0 when rounding down.
        let is_left = limbs::is_nonzero(b, &difference);
        let is_down = direction.is(b, Rounding::Down);
        let of_difference = b.select(is_left, large.is_negative, is_down);
        Self {
            is_negative: b.select(are_opposed, of_difference, large.is_negative),
            exponent: large.exponent,
            significand,
        }
    }

    /// The low and the high dword of the float that it rounds to.
    fn round(&self, b: &mut Builder, format: Format, direction: Direction) -> [Value; 2] {
        let (dwords, shape) = (self.significand.len(), format.shape);
        let bits = 32 * dwords as u32;
        let number = self.normalised(b, dwords, bits);
        let field = b.with(Op::Add, number.exponent, bits - 1 + shape.bias);
        let normal_field = b.with(Op::SMax, field, 1);
        // Two bits stay below the fraction: the half, and whether there is more.
        let deficit = b.apply(Op::Sub, [normal_field, field]);
        let count = b.with(Op::Add, deficit, bits - 3 - format.fraction());
        let kept = limbs::shift_sticky(b, &number.significand, count);
        let two = b.uint(2);
        let mut size = limbs::shift(b, Op::Shr, &kept, two);
        size.truncate(format.dwords);

        let [is_nearest, is_up, is_down] =
            [Rounding::NearestEven, Rounding::Up, Rounding::Down].map(|it| direction.is(b, it));
        let is_outward = b.select(self.is_negative, is_down, is_up);
        let rest = b.with(Op::BitAnd, kept[0], 3);
        let odd = b.with(Op::BitAnd, size[0], 1);
        let leaning = b.apply(Op::Add, [rest, odd]);
        let is_past_half = b.is(leaning, Relation::GT, 2);
        let is_inexact = b.is(rest, Relation::NE, 0);
        let directed = b.and(is_outward, is_inexact);
        let grows = b.select(is_nearest, is_past_half, directed);

        // The significand's top bit adds one to the exponent's field, and so may the rounding.
        let top = format.dwords - 1;
        let below = b.with(Op::Sub, normal_field, 1);
        let placed = b.with(Op::Shl, below, shape.fraction);
        size[top] = b.apply(Op::Add, [size[top], placed]);
        let mut largest = Limbs::from_elem(b.uint(u32::MAX), format.dwords);
        largest[top] = b.uint(shape.exponent_mask() - 1);
        let most = b.uint(2 * shape.bias);
        let overflows = b.test(Op::SCmp(Relation::GT), field, most);
        let is_unbounded = b.or(is_nearest, is_outward);
        let size = limbs::select(b, overflows, &largest, &size);
        let grows = b.select(overflows, is_unbounded, grows);
        let step = limbs::widened(&[b.bit(grows)], format.dwords);
        let (size, _) = limbs::with_carry(b, Op::Add, &size, &step);
        let sign = b.bit(self.is_negative);
        let sign = b.with(Op::Shl, sign, format.sign);
        [size[0], b.apply(Op::BitOr, [size[top], sign])]
    }

    fn float(&self, b: &mut Builder, ty: Type, direction: Direction) -> Value {
        let dwords = self.round(b, Format::of(ty), direction);
        b.join(ty, dwords)
    }
}

/// The single that holds the half which `x` rounds to.
pub(crate) fn half_toward(b: &mut Builder, x: Value, direction: Direction) -> Value {
    let [_, half] = Number::of_float(b, x).round(b, Format::HALF, direction);
    let halves = b.op(Op::UnpackHalves, Type::F32x2, [half]);
    let (is_finite, rounded) = (is_finite(b, x), b.extract(halves, 0));
    b.select(is_finite, rounded, x)
}

/// `x` times two to the power of `exponent`.
pub(crate) fn scale_toward(
    b: &mut Builder,
    x: Value,
    exponent: Value,
    direction: Direction,
) -> Value {
    let mut number = Number::of_float(b, x);
    let exponent = signed_clamp(b, exponent, -4096, 4096);
    number.exponent = b.apply(Op::Add, [number.exponent, exponent]);
    let (is_finite, scaled) = (is_finite(b, x), number.float(b, b.ty(x), direction));
    b.select(is_finite, scaled, x)
}

/// A sum, a difference, a product or a fused multiply-add. With an infinity or a NaN among the
/// sources, there is nothing to round.
#[cold]
fn arithmetic(b: &mut Builder, op: Op, sources: &[Value], direction: Direction) -> Value {
    let [x, mut y] = [0, 1].map(|at| Number::of_float(b, sources[at]));
    let finite = [0, 1].map(|at| is_finite(b, sources[at]));
    let mut are_finite = b.and(finite[0], finite[1]);
    let mut special = b.apply(
        if op == Op::Fma { Op::FMul } else { op },
        [sources[0], sources[1]],
    );
    let exact = match (op, sources) {
        (Op::FMul, _) => x.times(b, &y),
        (Op::Fma, &[.., z]) => {
            let (sum, is_last_finite) = (b.apply(Op::FAdd, [special, z]), is_finite(b, z));
            special = b.select(are_finite, z, sum);
            are_finite = b.and(are_finite, is_last_finite);
            let addend = Number::of_float(b, z);
            x.times(b, &y).plus(b, &addend, direction)
        }
        _ => {
            y.is_negative = b.xor(y.is_negative, Value::from(op == Op::FSub));
            x.plus(b, &y, direction)
        }
    };
    let rounded = exact.float(b, b.ty(sources[0]), direction);
    b.select(are_finite, rounded, special)
}

impl Alu<'_> {
    /// `FAdd`, `FSub`, `FMul` or `Fma` in the guest's mode.
    #[inline(always)]
    pub(crate) fn rounded<const N: usize>(&mut self, op: Op, sources: [Value; N]) -> Value {
        if let Some(direction) = self.direction(self.w.b.ty(sources[0])) {
            return arithmetic(&mut self.w.b, op, &sources, direction);
        }
        let b = &mut self.w.b;
        // A driver that computes with constants need not flush the result.
        if N == 2
            && let Some(x) = b.as_constant(sources[0]).map(f32::from_bits)
            && let Some(y) = b.as_constant(sources[1]).map(f32::from_bits)
        {
            return b.float(match op {
                Op::FAdd => x + y,
                Op::FSub => x - y,
                _ => x * y,
            });
        }
        match sources[..] {
            [x, y] => b.fold_float(op, b.ty(x), x, y),
            _ => b.apply(op, sources),
        }
    }

    /// `UToF`, `SToF` or `FConvert` to a single, in the guest's mode.
    pub(crate) fn rounded_to_single(&mut self, op: Op, x: Value) -> Value {
        let (direction, b) = (self.direction(Type::F32), &mut self.w.b);
        let nearest = b.op(op, Type::F32, [x]);
        let Some(direction) = direction else {
            return nearest;
        };
        let (number, is_finite) = match op {
            Op::FConvert => (Number::of_float(b, x), is_finite(b, x)),
            Op::SToF => {
                let is_negative = b.is(x, Relation::GE, SIGN);
                (Number::of_integer(b, x, is_negative), Value::TRUE)
            }
            _ => (Number::of_integer(b, x, Value::FALSE), Value::TRUE),
        };
        let rounded = number.float(b, Type::F32, direction);
        b.select(is_finite, rounded, nearest)
    }
}
