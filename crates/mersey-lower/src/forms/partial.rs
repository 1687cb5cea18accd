//! What is not exact in the general way to the subgroup form.

use mersey_interface::{Cause, HostStage};
use mersey_ir::{Input, Op, Reduction, Shader, Value};

use super::subgroup::Layout;
use crate::idle::Idle;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Subgroups {
    pub size: u32,
    /// Lanes pass data through memory.
    pub need_barriers: bool,
}

pub(crate) fn note_approximations(shader: &mut Shader, layout: Layout, subgroups: Subgroups) {
    let (graph, is_compute) = (shader.graph(), shader.module.stage == HostStage::Compute);
    let (idle, is_partial) = (Idle::of(graph), layout.is_partial());
    // No invocation stands for the idle lanes of a workgroup's last quad.
    let has_short_quad = is_compute && !shader.module.threads().is_multiple_of(4);
    let is_inexact = |&value: &Value| {
        idle.is_missed_by(graph.function, value)
            || match graph.function[value].op {
                Op::QuadSwizzle(_) => !is_partial || has_short_quad,
                Op::QuadAny => !is_partial,
                Op::Input(Input::WaveIndex) => is_compute,
                Op::Any | Op::ReadLane | Op::ReadFirstLane => false,
                Op::Input(Input::Lane) | Op::InverseBallot => is_compute,
                Op::Barrier(_) => graph.function.block_count() > 1,
                Op::Store(_) | Op::Atomic(..) | Op::ImageStore(_) => {
                    is_compute && subgroups.need_barriers
                }
                op => op.reads_wave() && is_compute,
            }
    };
    let inexact = graph.schedule.all().iter().copied().find(is_inexact);
    let message = "a subgroup of the host is not the guest's wave";
    shader.approximate(inexact, Cause::CrossLane, message);
}

/// Notes a sum of floats over a subgroup, whose order is the host's.
pub(crate) fn note_sums(shader: &mut Shader) {
    let sum = shader.graph().find(|op| {
        matches!(
            op,
            Op::Reduce(Reduction::FAdd, _) | Op::Scan(Reduction::FAdd, _)
        )
    });
    let message = "the host adds the lanes' floats in an order of its own";
    shader.approximate(sum, Cause::Precision, message);
}
