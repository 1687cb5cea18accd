//! The builder's rules for operations across lanes, and for numbers that are the bits of a mask.

use crate::wide::{self, Pair};
use crate::{Builder, Input, Level, Op, Type, Value};

/// The swizzle of a quad that moves nothing.
const IN_PLACE: u8 = 0b11_10_01_00;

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
            Op::Ballot(1) if self.lanes == 32 => Some(Value::ZERO),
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
