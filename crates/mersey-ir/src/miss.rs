//! What [`Op::Miss`] is to an invocation: it claims a record by the hash of what it has missed, so
//! that each miss is listed once, however many invocations have it.

use mersey_interface::heap::misses::{HEADER_WORDS, MASK, OVERFLOWED, RECORD_WORDS};
use smallvec::{SmallVec, smallvec};

use crate::{AtomicOp, Builder, Op, Relation, ResourceId, Space, Type, Value};

/// An odd number whose bits look random.
const SCRAMBLE: u32 = 0x9e37_79b1;
/// How many records are tried. A miss that finds them all taken is an overflow.
const TRIES: usize = 2;

impl Builder {
    pub(crate) fn add_miss(&mut self, list: ResourceId, [mut lanes, tag, low, high]: [Value; 4]) {
        let (space, mut words): (_, SmallVec<[Value; 9]>) = (Space::Buffer(list), smallvec![tag]);
        for vector in [low, high].into_iter().filter(|&it| it != Value::NONE) {
            words.extend(
                (0..self.ty(vector).components().1).map(|at| self.extract(vector, at as u8)),
            );
        }
        let mut hash = words.iter().fold(Value::ZERO, |hash, &word| {
            let sum = self.apply(Op::Add, [hash, word]);
            self.with(Op::Mul, sum, SCRAMBLE)
        });
        let (claim, address) = (self.with(Op::BitOr, hash, 1), self.uint(MASK));
        let mask = self.load(space, [Value::TRUE, address]);

        let (mut record, mut has_claimed) = (Value::ZERO, Value::FALSE);
        for _ in 0..TRIES {
            let top = self.with(Op::Shr, hash, 16);
            let mixed = self.apply(Op::BitXor, [hash, top]);
            hash = self.with(Op::Mul, mixed, SCRAMBLE);
            let number = self.with(Op::Shr, hash, 8);
            let number = self.apply(Op::BitAnd, [number, mask]);
            let start = self.with(Op::Mul, number, RECORD_WORDS);
            let start = self.with(Op::Add, start, HEADER_WORDS);
            let args = [lanes, start, claim, Value::ZERO];
            let old = self.op(Op::Atomic(space, AtomicOp::CompareSwap), Type::U32, args);
            let tests = [
                (Relation::EQ, Value::ZERO),
                (Relation::NE, Value::ZERO),
                (Relation::NE, claim),
            ];
            let [was_free, was_taken, is_other] =
                tests.map(|(relation, it)| self.test(Op::UCmp(relation), old, it));
            let claims = self.and(lanes, was_free);
            (record, has_claimed) = (
                self.select(claims, start, record),
                self.or(has_claimed, claims),
            );
            lanes = self.and(was_taken, is_other);
        }
        for (&word, at) in words.iter().zip(1..) {
            let address = self.with(Op::Add, record, at);
            self.effect(Op::Store(space), [has_claimed, address, word]);
        }
        let [address, one] = [OVERFLOWED, 1].map(|it| self.uint(it));
        self.effect(Op::Store(space), [lanes, address, one]);
    }
}
