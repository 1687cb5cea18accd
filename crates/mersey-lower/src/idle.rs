//! What a wave that is only partly filled can tell of its idle lanes.
//!
//! The subgroup form has no invocations for those lanes. That is exact if they are never looked at,
//! or only by a reduction that gives them a neutral value first. For a minimum, the guest sets the
//! idle lanes to -1, so the result is the host's minimum over the invocations that exist.

use mersey_ir::{Function, Graph, Op, Table, Value};

use crate::masked::offering_lanes;

/// What [`idle_masks`](Graph::idle_masks) gives.
#[derive(Debug)]
pub(crate) struct Idle(Table<Value, bool>);

impl Idle {
    pub fn of(graph: Graph<'_>) -> Self {
        Self(graph.idle_masks())
    }

    /// Whether an instruction may give another result for want of the idle lanes.
    pub fn is_missed_by(&self, function: &Function, value: Value) -> bool {
        let [first, second, ..] = function[value].args;
        match function[value].op {
            Op::Any | Op::Ballot(_) | Op::Count | Op::Rank | Op::FirstLane | Op::Elect => {
                self.0[first]
            }
            Op::ReadFirstLane => self.0[second],
            Op::ReadLane => !self.is_found_lane(function, second, 8),
            Op::Reduce(reduction, _) | Op::Scan(reduction, _) => {
                offering_lanes(function, first, reduction).is_none_or(|mask| self.0[mask])
            }
            Op::Swizzle(_) => true,
            _ => false,
        }
    }

    /// Whether a lane's number comes from a search among lanes that exist, as in a waterfall loop.
    fn is_found_lane(&self, function: &Function, lane: Value, depth: u32) -> bool {
        let inst = &function[lane];
        match inst.op {
            Op::FindLsb | Op::FindUMsb | Op::FirstLane => !self.0[inst.args[0]],
            Op::BitAnd | Op::BitOr | Op::UMin | Op::Select if depth > 0 => inst
                .args
                .iter()
                .any(|&arg| self.is_found_lane(function, arg, depth - 1)),
            _ => false,
        }
    }
}
