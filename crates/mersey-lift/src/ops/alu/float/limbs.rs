//! Unsigned integers of one to four dwords, low first: the significands of [`super::rounding`].

use mersey_ir::{Builder, Op, Relation, Value, wide};
use smallvec::SmallVec;

pub(super) type Limbs = SmallVec<[Value; 4]>;

/// `x` with so many dwords.
pub(super) fn widened(x: &[Value], dwords: usize) -> Limbs {
    (0..dwords)
        .map(|at| x.get(at).copied().unwrap_or(Value::ZERO))
        .collect()
}

pub(super) fn select(b: &mut Builder, condition: Value, x: &[Value], y: &[Value]) -> Limbs {
    x.iter()
        .zip(y)
        .map(|(&x, &y)| b.select(condition, x, y))
        .collect()
}

pub(super) fn is_nonzero(b: &mut Builder, x: &[Value]) -> Value {
    let bits = x
        .iter()
        .fold(Value::ZERO, |bits, &limb| b.apply(Op::BitOr, [bits, limb]));
    b.is(bits, Relation::NE, 0)
}

/// `x + y` or `x - y`, and the carry that comes out.
pub(super) fn with_carry(b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> (Limbs, Value) {
    let mut carry = Value::FALSE;
    let limbs = x.iter().zip(y).map(|(&x, &y)| {
        let limb;
        [limb, carry] = wide::with_carry(b, op, x, y, carry);
        limb
    });
    (limbs.collect(), carry)
}

/// The product of two integers of one length, with twice as many dwords.
pub(super) fn product(b: &mut Builder, x: &[Value], y: &[Value]) -> Limbs {
    let mut total = widened(&[], 2 * x.len());
    for (i, &x) in x.iter().enumerate() {
        for (j, &y) in y.iter().enumerate() {
            let mut part = widened(&[], total.len());
            part[i + j] = b.apply(Op::Mul, [x, y]);
            part[i + j + 1] = b.apply(Op::UMulHigh, [x, y]);
            total = with_carry(b, Op::Add, &total, &part).0;
        }
    }
    total
}

/// How many bits it has up to the highest that is set.
pub(super) fn length(b: &mut Builder, x: &[Value]) -> Value {
    x.iter().zip(0..).fold(Value::ZERO, |below, (&limb, at)| {
        let top = b.apply(Op::FindUMsb, [limb]);
        let is_set = b.is(limb, Relation::NE, 0);
        let own = b.with(Op::Add, top, 32 * at + 1);
        b.select(is_set, own, below)
    })
}

/// Shifts by a `count` that is below the number of bits.
pub(super) fn shift(b: &mut Builder, op: Op, x: &[Value], count: Value) -> Limbs {
    // The dword that moves into number `at` from so many away.
    let source = |x: &[Value], at: usize, away: usize| {
        let from = if op == Op::Shl {
            at.checked_sub(away)
        } else {
            Some(at + away)
        };
        from.and_then(|from| x.get(from).copied())
            .unwrap_or(Value::ZERO)
    };
    let mut x = Limbs::from_slice(x);
    for away in [1, 2] {
        if away < x.len() {
            let moved: Limbs = (0..x.len()).map(|at| source(&x, at, away)).collect();
            let bit = b.with(Op::BitAnd, count, 32 * away as u32);
            let moves = b.is(bit, Relation::NE, 0);
            x = select(b, moves, &moved, &x);
        }
    }
    let rest = b.with(Op::BitAnd, count, 31);
    let limb = |at: usize| match (op, source(&x, at, 1)) {
        (_, Value::ZERO) => b.apply(op, [x[at], rest]),
        (Op::Shl, below) => wide::shift(b, op, [below, x[at]], rest)[1],
        (_, above) => wide::shift(b, op, [x[at], above], rest)[0],
    };
    (0..x.len()).map(limb).collect()
}

/// Shifts right by any `count`, and sets the lowest bit if any that was set is lost.
pub(super) fn shift_sticky(b: &mut Builder, x: &[Value], count: Value) -> Limbs {
    let count = b.with(Op::UMin, count, 32 * x.len() as u32 - 1);
    let mut shifted = shift(b, Op::Shr, x, count);
    let back = shift(b, Op::Shl, &shifted, count);
    let lost: Limbs = x
        .iter()
        .zip(back)
        .map(|(&x, back)| b.apply(Op::BitXor, [x, back]))
        .collect();
    let is_inexact = is_nonzero(b, &lost);
    let sticky = b.bit(is_inexact);
    shifted[0] = b.apply(Op::BitOr, [shifted[0], sticky]);
    shifted
}
