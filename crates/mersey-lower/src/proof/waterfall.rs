//! Loops that serve one value of a varying number in each turn.
//!
//! ```text
//! turn:
//!     v_readfirstlane_b32 s4, v1          ; the read
//!     v_cmp_eq_u32        vcc, s4, v1     ; the test
//!     s_and_saveexec_b64  s[8:9], vcc
//!     ...                                 ; scalar work on s4, for the lanes that have that value
//!     s_andn2_b64         exec, s[8:9], exec
//!     s_cbranch_execnz    turn
//! ```
//!
//! Alone, a lane reads its own value and passes the test at once. In the wave it may first sit
//! through turns that serve others. If each of those leaves it as it was, they can be ignored, and
//! then the read is the lane's own value in every turn that counts. The same goes for a loop that
//! serves the least of the lanes' next lights, and for one that reads several dwords.

use mersey_ir::{Block, Function, Graph, Lanes, Op, Relation, Value};

use crate::masked::{offering_lanes, within};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Waterfall {
    pub header: Block,
    pub read: Value,
    /// The lanes among which it reads.
    pub mask: Value,
    /// It compares what was read with the lane's own, for equality or for inequality.
    pub test: Value,
}

/// The lanes among which `read` picks one's value.
fn candidates_of(function: &Function, read: Value) -> Option<Value> {
    let [value, second, ..] = function[read].args;
    match function[read].op {
        Op::ReadFirstLane => Some(second),
        Op::ReadLane => function.first_lane_of(second),
        Op::Reduce(reduction, Lanes::All) => {
            Some(offering_lanes(function, value, reduction).unwrap_or(Value::TRUE))
        }
        _ => None,
    }
}

/// The loops that look like waterfalls. [`independence`](super::independence) checks them.
pub(super) fn candidates(graph: Graph<'_>) -> impl Iterator<Item = Waterfall> {
    let function = graph.function;
    graph.schedule.special().iter().filter_map(move |&test| {
        let (Op::UCmp(Relation::EQ | Relation::NE) | Op::SCmp(Relation::EQ | Relation::NE)) =
            function[test].op
        else {
            return None;
        };
        let ([a, b, ..], header) = (
            function[test].args,
            graph.loops.innermost(function[test].block)?,
        );
        [(a, b), (b, a)].into_iter().find_map(|(read, own)| {
            let mask = candidates_of(function, read)?;
            let is_own =
                within(function, function[read].args[0], mask) == within(function, own, mask);
            let is_here = graph.loops.innermost(function[read].block) == Some(header);
            (is_own && is_here).then_some(Waterfall {
                header,
                read,
                mask,
                test,
            })
        })
    })
}
