//! What a group of the PS5's hull stage leaves in memory: a header, and its part of two rings.
//!
//! The stage runs as a compute shader, so its rings are plain memory, and need no survey. The draw then has a
//! patch for every place in every group, and those that a group has not filled get factors of zero.

use std::ops::Range;

use mersey_gcn::{LsHsConfig, Ring};
use mersey_ir::{Builder, Input, Op, Type, Value};
use mersey_resolve::State;

use super::factor_order;

/// The most dwords that the hardware gives a group in the ring that is off chip.
const OFF_CHIP_DWORDS: u32 = 8 << 10;
const HEADER_DWORDS: u32 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Patches {
    /// Those of a full group.
    pub count: u32,
    pub factors: &'static [u8],
}

impl Patches {
    /// The header's dwords: how many patches the group has, and the number of its first in their instance.
    pub const FILLED: u32 = 0;
    pub const FIRST: u32 = 1;

    pub fn of(state: &mut State<'_>) -> Self {
        Self {
            count: state.field(LsHsConfig::FIELDS.patches).max(1),
            factors: factor_order(state),
        }
    }

    /// The dwords of a ring within a group's.
    pub fn ring(&self, ring: Ring) -> Range<u32> {
        let off_chip = HEADER_DWORDS + (self.count * self.factors.len() as u32).next_multiple_of(4);
        match ring {
            Ring::Factors => HEADER_DWORDS..off_chip,
            _ => off_chip..off_chip + OFF_CHIP_DWORDS,
        }
    }

    pub fn dwords(&self) -> u32 {
        self.ring(Ring::OffChip).end
    }

    /// In a stage of the draw: where the group of its patch starts, and the patch's number in that.
    pub fn locate(&self, b: &mut Builder) -> [Value; 2] {
        let patch = b.input(Input::Primitive, Type::U32);
        let group = b.with(Op::UDiv, patch, self.count);
        let earlier = b.with(Op::Mul, group, self.count);
        [
            b.with(Op::Mul, group, self.dwords()),
            b.apply(Op::Sub, [patch, earlier]),
        ]
    }
}
