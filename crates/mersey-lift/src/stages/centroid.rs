//! The centroid, which Vulkan has for attributes and not for the position.
//!
//! It is the centre of a pixel that is covered whole, and otherwise the covered sample that comes first
//! in `PA_SC_CENTROID_PRIORITY`. The samples are taken to lie at Vulkan's standard locations.

use mersey_gcn::{Register, fields};
use mersey_interface::Constant;
use mersey_ir::{Derivative, Input, Op, Relation, Type, Value};

use super::Interface;
use crate::ops::alu::float;

/// For 2, 4, 8 and 16 samples, the x and the y of each in sixteenths of a pixel. The first is the last digit.
const LOCATIONS: [[u64; 2]; 4] = [
    [0x4c, 0x4c],
    [0xa2e6, 0xea62],
    [0xfb13_5d79, 0x1f7d_39b5],
    [0x1ef0_2486_bda3_c579, 0x0f48_c21e_3bd6_7a59],
];

impl Interface<'_, '_, '_> {
    /// Where the centroid is within a pixel that has several samples.
    pub(super) fn centroid(&mut self) -> [Value; 2] {
        let bits = self.state.field(fields::MSAA_NUM_SAMPLES).clamp(1, 4);
        let (count, mask, b) = (1 << bits, self.input(Input::SampleMask), &mut self.w.b);
        let mask = b.field(mask, 0, count);
        let lowest = b.apply(Op::FindLsb, [mask]);
        let sample = (0..count).rev().fold(lowest, |later, rank| {
            let order = b.word(Constant::Register(
                Register::PA_SC_CENTROID_PRIORITY_0.plus(rank as u16 / 8).0,
            ));
            let sample = b.field(order, rank % 8 * 4, bits);
            let own = b.apply(Op::Shr, [mask, sample]);
            let own = b.with(Op::BitAnd, own, 1);
            let is_covered = b.is(own, Relation::NE, 0);
            b.select(is_covered, sample, later)
        });
        let tests = [0, (1 << count) - 1].map(|it| b.is(mask, Relation::EQ, it));
        let (is_central, is_low) = (b.or(tests[0], tests[1]), b.is(sample, Relation::LT, 8));
        let digit = b.with(Op::BitAnd, sample, 7);
        let (shift, centre) = (b.with(Op::Shl, digit, 2), b.uint(8));
        LOCATIONS[bits as usize - 1].map(|all| {
            let [low, high] = [all, all >> 32].map(|it| b.uint(it as u32));
            let digits = b.select(is_low, low, high);
            let own = b.apply(Op::Shr, [digits, shift]);
            let own = b.with(Op::BitAnd, own, 15);
            let sixteenths = b.select(is_central, centre, own);
            let sixteenths = b.op(Op::UToF, Type::F32, [sixteenths]);
            float::with(b, Op::FMul, sixteenths, 1.0 / 16.0)
        })
    }

    /// Moves the depth or the reciprocal of w from the host's position. Both are linear in the window.
    pub(super) fn at_centroid(&mut self, value: Value) -> Value {
        let (centroid, b) = (self.centroid(), &mut self.w.b);
        [Derivative::FineX, Derivative::FineY]
            .into_iter()
            .zip(0..)
            .fold(value, |sum, (way, axis)| {
                let own = b.input(Input::FragCoord(axis), Type::F32);
                let own = b.apply(Op::Fract, [own]);
                let factors = [
                    b.apply(Op::FSub, [centroid[usize::from(axis)], own]),
                    b.apply(Op::Derivative(way), [value]),
                ];
                let change = b.apply(Op::FMul, factors);
                b.apply(Op::FAdd, [sum, change])
            })
    }
}
