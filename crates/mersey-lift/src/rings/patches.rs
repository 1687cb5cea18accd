//! What a group of the PS5's hull stage leaves in memory: a header, and its part of two rings.
//!
//! The stage runs as a compute shader, so its rings are plain memory, and need no survey. The draw then has a
//! patch for every place in every group, and those that a group has not filled get factors of zero.

use std::ops::Range;

use mersey_gcn::{LsHsConfig, Ring};
use mersey_ir::{Builder, Input, Op, Port, Space, Type, Value};
use mersey_resolve::State;

use super::factor_order;
use crate::cfg::Route;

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
    /// Where a geometry shader finds the number of its patch in the draw.
    pub const PORT: u8 = 2;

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
    pub fn locate(&self, b: &mut Builder, route: Route) -> [Value; 2] {
        let patch = match route {
            Route::Serial => b.load(
                Space::Input(Port::of_vertex(Self::PORT)),
                [Value::TRUE, Value::ZERO],
            ),
            _ => b.input(Input::Primitive, Type::U32),
        };
        let [group, own] = b.divide(patch, self.count);
        [b.with(Op::Mul, group, self.dwords()), own]
    }
}
