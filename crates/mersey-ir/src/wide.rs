//! Integer operations that the IR does not have: those on 64 bits, which are pairs of dwords with
//! the low one first, and those whose operands GCN allows to be out of range.

#![allow(
    missing_docs,
    reason = "the plain ones apply the operation of their name"
)]

use crate::{Builder, Op, Relation, Type, Value};

pub type Pair = [Value; 2];

pub fn constant(b: &mut Builder, value: u64) -> Pair {
    [b.uint(value as u32), b.uint((value >> 32) as u32)]
}

/// Applies an operation to each half.
pub fn bitwise(b: &mut Builder, op: Op, x: Pair, y: Pair) -> Pair {
    [0, 1].map(|half| b.apply(op, [x[half], y[half]]))
}

pub fn invert(b: &mut Builder, x: Pair) -> Pair {
    x.map(|half| b.apply(Op::BitNot, [half]))
}

pub fn select(b: &mut Builder, condition: Value, x: Pair, y: Pair) -> Pair {
    [0, 1].map(|half| b.select(condition, x[half], y[half]))
}

/// `x + y + carry` or `x - y - carry` on dwords, and the carry that comes out.
pub fn with_carry(b: &mut Builder, op: Op, x: Value, y: Value, carry: Value) -> Pair {
    let wrapped = Op::UCmp(if op == Op::Add {
        Relation::LT
    } else {
        Relation::GT
    });
    let (first, bit) = (b.apply(op, [x, y]), b.bit(carry));
    let second = b.apply(op, [first, bit]);
    let carries = [b.test(wrapped, first, x), b.test(wrapped, second, first)];
    [second, b.or(carries[0], carries[1])]
}

pub fn add(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    let [low, high] = bitwise(b, Op::Add, x, y);
    let carry = b.test(Op::UCmp(Relation::LT), low, y[0]);
    let carry = b.bit(carry);
    [low, b.apply(Op::Add, [high, carry])]
}

pub fn is_nonzero(b: &mut Builder, x: Pair) -> Value {
    let bits = b.apply(Op::BitOr, x);
    b.is(bits, Relation::NE, 0)
}

/// Compares pairs. `op` is the signed or the unsigned comparison of dwords.
pub fn compare(b: &mut Builder, op: Op, x: Pair, y: Pair) -> Value {
    let (Op::UCmp(relation) | Op::SCmp(relation)) = op else {
        unreachable!("{op:?} compares no integers");
    };
    if matches!(relation, Relation::EQ | Relation::NE) {
        let [low, high] = [0, 1].map(|half| b.test(Op::UCmp(Relation::EQ), x[half], y[half]));
        let same = b.and(low, high);
        return if relation == Relation::EQ {
            same
        } else {
            b.not(same)
        };
    }
    let tied = b.test(Op::UCmp(Relation::EQ), x[1], y[1]);
    let low = b.test(Op::UCmp(relation), x[0], y[0]);
    let high = b.test(op, x[1], y[1]);
    b.select(tied, low, high)
}

/// Shifts a dword by the low five bits of `count`.
pub fn shift_dword(b: &mut Builder, op: Op, x: Value, count: Value) -> Value {
    let count = b.with(Op::BitAnd, count, 31);
    b.apply(op, [x, count])
}

/// Shifts a pair by the low six bits of `count`.
pub fn shift(b: &mut Builder, op: Op, x: Pair, count: Value) -> Pair {
    // Bits move from the near half into the far one.
    let (near, far, toward, away) = match op {
        Op::Shl => (x[0], x[1], Op::Shl, Op::Shr),
        _ => (x[1], x[0], Op::Shr, Op::Shl),
    };
    let (small, large) = (b.with(Op::BitAnd, count, 31), b.with(Op::BitAnd, count, 32));
    let crossing = match b.function.as_constant(small) {
        Some(0) => Value::ZERO,
        Some(count) => b.with(away, near, 32 - count),
        None => {
            let (once, rest) = (b.with(away, near, 1), b.with(Op::BitXor, small, 31));
            b.apply(away, [once, rest])
        }
    };
    let (moved_near, moved_far) = (b.apply(op, [near, small]), b.apply(toward, [far, small]));
    let joined = b.apply(Op::BitOr, [moved_far, crossing]);
    let fill = if op == Op::Sar {
        b.with(Op::Sar, near, 31)
    } else {
        Value::ZERO
    };
    let is_large = b.is(large, Relation::NE, 0);
    let [near, far] = select(b, is_large, [fill, moved_near], [moved_near, joined]);
    if op == Op::Shl {
        [near, far]
    } else {
        [far, near]
    }
}

/// The low dword of a pair that is shifted right by the low five bits of `count`.
pub fn funnel_shift(b: &mut Builder, x: Pair, count: Value) -> Value {
    let count = b.with(Op::BitAnd, count, 31);
    shift(b, Op::Shr, x, count)[0]
}

/// A field of a dword, which may reach past its top. `offset` is below 32.
pub fn field(b: &mut Builder, op: Op, x: Value, offset: Value, count: Value) -> Value {
    let all = b.uint(32);
    let room = b.apply(Op::Sub, [all, offset]);
    let count = b.apply(Op::UMin, [room, count]);
    b.apply(op, [x, offset, count])
}

/// A field of a pair, which may reach past its top. `op` is the right shift that extends it.
pub fn pair_field(b: &mut Builder, op: Op, x: Pair, offset: Value, count: Value) -> Pair {
    let (all, count) = (b.uint(64), b.with(Op::UMin, count, 64));
    let spare = b.apply(Op::Sub, [all, count]);
    let lowered = shift(b, op, x, offset);
    let raised = shift(b, Op::Shl, lowered, spare);
    let (result, empty) = (shift(b, op, raised, spare), b.is(count, Relation::EQ, 0));
    select(b, empty, [Value::ZERO; 2], result)
}

/// `count` ones from bit `offset`, with both taken modulo 32.
pub fn ones(b: &mut Builder, count: Value, offset: Value) -> Value {
    let one = b.uint(1);
    let above = shift_dword(b, Op::Shl, one, count);
    let ones = b.with(Op::Sub, above, 1);
    shift_dword(b, Op::Shl, ones, offset)
}

/// How many bits lie above the one that `find` finds, or -1 if it finds none.
pub fn leading(b: &mut Builder, find: Op, x: Value) -> Value {
    let bit = b.apply(find, [x]);
    let (flipped, missing) = (b.with(Op::BitXor, bit, 31), b.with(Op::Sar, bit, 31));
    b.apply(Op::BitOr, [flipped, missing])
}

/// The first of two counts of bits that is not -1, where the second starts 32 bits further on.
pub fn first_found(b: &mut Builder, [first, second]: Pair) -> Value {
    let second = b.with(Op::BitOr, second, 32);
    b.op(Op::UMin, Type::U32, [first, second])
}
