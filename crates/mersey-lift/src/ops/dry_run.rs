//! What follows for a shader from its list of misses.

use mersey_gcn::{Fields, fields};
use mersey_interface::{HostStage, Resource};
use mersey_ir::{Op, Output, Shader, Space, Table, Value};
use mersey_resolve::State;

use super::MemoryUse;
use crate::cfg::Program;

/// `is_stale` says that a scalar load may follow a store to its word.
#[inline(never)]
pub(crate) fn review_misses(
    shader: &mut Shader,
    program: &Program,
    state: &mut State<'_>,
    memory: &MemoryUse,
    is_stale: bool,
) {
    shader.module.draw.lacks_dry_run |=
        memory.has_effects && (!memory.can_miss || is_led_by_own_stores(shader, program, is_stale));

    // A driver shades hidden pixels if the shader has any store, unless it is told not to.
    let decides_coverage = |op| {
        matches!(
            op,
            Op::Discard | Op::Export(Output::Depth | Output::Stencil | Output::SampleMask)
        )
    };
    shader.module.early_tests |= memory.can_miss
        && shader.module.stage == HostStage::Fragment
        && !memory.has_effects
        && shader
            .graph()
            .find(|op| matches!(op, Op::Miss(_)))
            .is_some()
        && shader.graph().find(decides_coverage).is_none()
        && state.bits(fields::ALPHA_TO_MASK_ENABLE) == 0;
}

/// Whether what a shader stores may decide where it branches or what it misses. Without its
/// stores it might then miss other things, or never end.
fn is_led_by_own_stores(shader: &Shader, program: &Program, is_stale: bool) -> bool {
    let (function, module, live) = (&shader.code, &shader.module, shader.schedule.all());
    let is_source = |value: Value| {
        let inst = || &program.insts[function[value].origin as usize];
        match function[value].op {
            Op::Atomic(space, _) => module.outlives_shader(space),
            Op::Load(Space::Buffer(id), _)
                if module.resources[usize::from(id.0)] == Resource::Gds =>
            {
                true
            }
            // The scalar cache may give the old word, unless it has been invalidated.
            Op::Load(space, _) if module.outlives_shader(space) => {
                let is_scalar = matches!(inst().fields, Fields::ScalarMemory(_));
                inst().is_late && (!is_scalar || is_stale || program.synchronises)
            }
            Op::ImageLoad(_) => inst().is_late && program.writes_images,
            _ => false,
        }
    };
    let mut follows = Table::<Value, bool>::default();
    shader.graph().taint(&mut follows, is_source, |_| true);
    let is_kept = |op| match op {
        Op::Store(space) | Op::Atomic(space, _) => !module.outlives_shader(space),
        Op::ImageStore(_) => false,
        // What a later stage is given may decide its misses.
        Op::Export(_) => module.stage != HostStage::Fragment,
        _ => op.has_effect(),
    };
    live.iter()
        .any(|&value| follows[value] && is_kept(function[value].op))
        || function.conditions().any(|it| follows[it])
}
