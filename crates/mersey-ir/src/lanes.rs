//! The builder's rules for operations across lanes, and for numbers that are the bits of a mask.

use crate::wide::{self, Pair};
use crate::{Builder, Function, Input, Level, Op, Relation, Type, Value};

/// The swizzle of a quad that moves nothing.
const IN_PLACE: u8 = 0b11_10_01_00;

impl Function {
    /// The mask whose first lane a number is, unless the mask is empty.
    pub fn first_lane_of(&self, lane: Value) -> Option<Value> {
        let first = match self.made_by(lane, Op::BitAnd) {
            Some([first, bits]) if self.as_constant(bits) == Some(self.lanes - 1) => first,
            _ => lane,
        };
        self.made_by(first, Op::FirstLane).map(|[mask, _]| mask)
    }

    /// The two sides of a test for equal integers.
    #[inline]
    pub fn equated(&self, test: Value) -> Option<[Value; 2]> {
        let [a, b, ..] = self[test].args;
        matches!(
            self[test].op,
            Op::UCmp(Relation::EQ) | Op::SCmp(Relation::EQ)
        )
        .then_some([a, b])
    }

    /// Whether, of the lanes of `mask`, just the first passes `test`. ACO compares the lane's number with
    /// that of the first, and LLVM its rank with 0.
    #[inline]
    pub(crate) fn elects(&self, test: Value, mask: Value) -> bool {
        let is_lane = |value: Value| self[value].op.is(Op::Input(Input::Lane));
        let holds = |own: Value, first: Value| match self[first].op {
            Op::Const(0) => self.made_by(own, Op::Rank).is_some_and(|it| it[0] == mask),
            Op::ReadFirstLane => is_lane(own) && self[first].args[..2] == [own, mask],
            _ => is_lane(own) && self.first_lane_of(first) == Some(mask),
        };
        self.equated(test)
            .is_some_and(|[a, b]| self.level == Level::Wave && (holds(a, b) || holds(b, a)))
    }
}

impl Builder {
    /// How many bits of a pair are set.
    pub fn count_bits(&mut self, bits: Pair) -> Value {
        if let Some(mask) = self.varying_mask(bits) {
            return self.op(Op::Count, Type::U32, [mask]);
        }
        let counts = bits.map(|half| self.apply(Op::BitCount, [half]));
        self.apply(Op::Add, counts)
    }

    /// The lowest bit of a pair that is set, or -1.
    pub fn first_bit(&mut self, bits: Pair) -> Value {
        if let Some(mask) = self.varying_mask(bits) {
            return self.op(Op::FirstLane, Type::U32, [mask]);
        }
        let found = bits.map(|half| self.apply(Op::FindLsb, [half]));
        wide::first_found(self, found)
    }

    fn varying_mask(&self, [low, high]: Pair) -> Option<Value> {
        let is_whole = self.lanes > 32 || high == Value::ZERO;
        self.mask_of_bits(low, high)
            .filter(|&mask| is_whole && !self[mask].uniform)
    }

    /// The mask of a wave whose halves two dwords are.
    pub(crate) fn mask_of_bits(&self, low: Value, high: Value) -> Option<Value> {
        let mask = |half, bits: Value| match self.as_constant(bits) {
            Some(bits @ (0 | u32::MAX)) => Some(Value::from(bits != 0)),
            _ => self.made_by(bits, Op::Ballot(half)).map(|[mask, _]| mask),
        };
        let is_wave = self.level == Level::Wave;
        mask(0, low).filter(|&whole| is_wave && (self.lanes == 32 || Some(whole) == mask(1, high)))
    }

    pub(crate) fn across_lanes(&mut self, op: Op, [a, b, ..]: [Value; 4]) -> Option<Value> {
        let inst = self[a];
        let same_in_all_lanes = match self.level {
            Level::Wave => inst.uniform,
            _ => matches!(inst.op, Op::Const(_)),
        };
        match op {
            Op::InverseBallot => self.mask_of_bits(a, b),
            Op::Ballot(1) if self.lanes == 32 && self.level == Level::Wave => Some(Value::ZERO),
            Op::Ballot(_) if same_in_all_lanes && self.level == Level::Wave => {
                let all = self.uint(u32::MAX);
                Some(self.select(a, all, Value::ZERO))
            }
            Op::Ballot(half) if inst.op == Op::InverseBallot => Some(inst.args[usize::from(half)]),
            Op::QuadAny => match inst.op {
                Op::Input(Input::Covered) => Some(self.input(Input::Launched, Type::Bool)),
                Op::QuadAny => Some(a),
                _ => same_in_all_lanes.then_some(a),
            },
            Op::Any if inst.op == Op::Elect => Some(self.apply(op, [inst.args[0]])),
            Op::QuadSwizzle(IN_PLACE) => Some(a),
            Op::Swizzle(_) if self.level == Level::Wave && op.cluster() <= Some(4) => {
                let sources = (0..4).filter_map(|lane| Some(op.source_lane(lane)? << (2 * lane)));
                Some(self.apply(Op::QuadSwizzle(sources.sum::<u32>() as u8), [a]))
            }
            Op::Any | Op::ReadLane | Op::Swizzle(_) | Op::QuadSwizzle(_) => {
                same_in_all_lanes.then_some(a)
            }
            _ => None,
        }
    }
}
