//! Carries out a choice.

use mersey_interface::{Cause, Form, HostStage};
use mersey_ir::{ThreadShader, WaveShader};

use crate::choose::{Choice, Plan};
use crate::forms::lane::Lane;
use crate::forms::spread::Spread;
use crate::forms::subgroup::Layout;
use crate::forms::{in_place, partial, serial};
use crate::plan::{Grouping, Voters};
use crate::proof::VOTE_DWORDS;

/// Lowers shaders, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Lowerer {
    lane: Lane,
    spread: Spread,
}

impl Lowerer {
    /// The result's analyses are stale until it is structured or analysed.
    pub fn lower(&mut self, wave: WaveShader, choice: &Choice<'_>) -> ThreadShader {
        let mut shader = wave.0;
        let (stage, reason) = (shader.module.stage, choice.reason.clone());
        let message = "the host cannot demote, so a discarded pixel may be missing from its quad";
        shader.approximate(choice.lost_quad, Cause::MissingFeature, message);
        let (form, layout) = match choice.plan {
            Plan::InPlace(ref masked) => {
                in_place::lower(&mut shader.code, &mut shader.schedule, masked);
                return ThreadShader {
                    shader,
                    form: Form::Lane,
                    reason,
                    may_diverge: true,
                };
            }
            Plan::Lane(plan) => {
                let form = match plan.grouping {
                    Grouping::Lanes | Grouping::Clusters(_) => Form::Lane,
                    Grouping::Waves => Form::Wave,
                    Grouping::PartialWaves => Form::Subgroup,
                };
                shader
                    .approximations
                    .0
                    .extend(reason.clone().filter(|_| form == Form::Lane));
                if plan
                    .blocks
                    .as_slice()
                    .iter()
                    .any(|it| it.voters == Voters::Group)
                {
                    shader.module.vote_dwords = VOTE_DWORDS;
                }
                let (graph, module, b) = shader.parts();
                self.lane.lower(graph, (plan, choice.quads), module, b);
                (form, None)
            }
            Plan::Subgroup(subgroups) => {
                let layout = match stage {
                    HostStage::Compute | HostStage::Fragment => Layout::Partial(subgroups.size),
                    _ => Layout::Single,
                };
                shader
                    .approximations
                    .0
                    .extend(reason.clone().filter(|_| stage == HostStage::Compute));
                partial::note_approximations(&mut shader, layout, subgroups);
                (Form::Subgroup, Some(layout))
            }
            Plan::Serial => {
                if stage != HostStage::Geometry && !serial::is_exact(shader.graph()) {
                    let message = "only the first invocation of a patch stores to memory, and the others may not see that";
                    shader.approximations.note(None, Cause::Ordering, message);
                }
                (Form::Wave, Some(Layout::Serial))
            }
            Plan::Wave(size) => (Form::Wave, Some(Layout::Whole(size))),
        };
        if form == Form::Subgroup && layout != Some(Layout::Single) {
            partial::note_sums(&mut shader);
        }
        if let Some(layout) = layout {
            let (graph, module, b) = shader.parts();
            self.spread.lower(graph, (layout, choice.quads), module, b);
        }
        shader.swap_code();
        let may_diverge = match layout {
            Some(Layout::Partial(size)) => size > shader.code.lanes(),
            Some(Layout::Whole(_) | Layout::Split(_)) => false,
            None | Some(Layout::Single | Layout::Serial) => true,
        };
        ThreadShader {
            shader,
            form,
            reason,
            may_diverge,
        }
    }
}
