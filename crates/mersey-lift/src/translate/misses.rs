//! What follows for a shader from its list of misses.

use mersey_gcn::{Fields, Register};
use mersey_interface::{HostStage, Resource};
use mersey_ir::{Op, Output, Space, Table, Value};

use super::{Run, Translator};
use crate::lift::Task;
use crate::state::State;

impl Translator {
    /// `is_stale` says that a scalar load may follow a store to its word.
    #[inline(never)]
    pub(super) fn review_misses(&mut self, task: &Task<'_>, is_stale: bool, run: &mut Run<'_, '_>) {
        let has_effects = self.report.has_effects;
        run.reflection.has_dry_run &= !has_effects || !self.is_led_by_own_stores(task, is_stale);

        // A driver shades hidden pixels if the shader has any store, unless it is told not to.
        let decides_coverage = |op| {
            matches!(
                op,
                Op::Discard | Op::Export(Output::Depth | Output::Stencil | Output::SampleMask)
            )
        };
        self.module.early_tests |= self.module.stage == HostStage::Fragment
            && !has_effects
            && self.find(|op| matches!(op, Op::Miss(_))).is_some()
            && self.find(decides_coverage).is_none()
            && State::new(run.draw, &mut self.key).bits(Register::DB_ALPHA_TO_MASK, 1) == 0;
    }

    /// Whether what a shader stores may decide where it branches or what it misses. Without its
    /// stores it might then miss other things, or never end.
    fn is_led_by_own_stores(&self, task: &Task<'_>, is_stale: bool) -> bool {
        let (function, live) = (&self.wave.b, self.wave_schedule.all());
        let is_source = |value: Value| {
            let site = || &task.program.sites[function[value].origin as usize];
            match function[value].op {
                Op::Atomic(space, _) => self.module.outlives_shader(space),
                Op::Load(Space::Buffer(id), _)
                    if self.module.resources[usize::from(id.0)] == Resource::Gds =>
                {
                    true
                }
                // The scalar cache may give the old word, unless it has been invalidated.
                Op::Load(space, _) if self.module.outlives_shader(space) => {
                    let is_scalar = matches!(site().instruction.fields, Fields::ScalarMemory(_));
                    site().is_late && (!is_scalar || is_stale || task.program.synchronises)
                }
                Op::ImageLoad(_) => site().is_late && task.program.writes_images,
                _ => false,
            }
        };
        let mut follows = Table::<Value, bool>::default();
        follows.reset(function.value_count(), false);
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &value in live {
                if !follows[value]
                    && (is_source(value) || function.args(value).iter().any(|&arg| follows[arg]))
                {
                    (follows[value], has_grown) = (true, true);
                }
            }
        }
        let is_kept = |op| match op {
            Op::Store(space) | Op::Atomic(space, _) => !self.module.outlives_shader(space),
            Op::ImageStore(_) => false,
            // What a later stage is given may decide its misses.
            Op::Export(_) => self.module.stage != HostStage::Fragment,
            _ => op.has_effect(),
        };
        live.iter()
            .any(|&value| follows[value] && is_kept(function[value].op))
            || function.conditions().any(|it| follows[it])
    }
}
