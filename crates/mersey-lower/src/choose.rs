//! The choice of a form: the one that was asked for, or else the cheapest that is exact, or else
//! the closest.

use mersey_interface::{Cause, Features, Form, Host, HostStage};
use mersey_ir::{Aliasing, Diagnostic, Graph, Input, Launch, Op, Value, WaveShader};

use crate::forms::in_place::{self, Masked};
use crate::forms::partial::Subgroups;
use crate::forms::serial;
use crate::plan::LanePlan;
use crate::proof::{Census, Prover, Subject};

/// Chooses forms, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Chooser {
    prover: Prover,
    plan: LanePlan,
}

/// A form, with what lowering needs to know.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a box would allocate")]
pub(crate) enum Plan<'a> {
    InPlace(Masked),
    Lane(&'a LanePlan),
    Subgroup(Subgroups),
    /// With the size of a subgroup.
    Wave(u32),
    /// The wave form of a hull shader.
    Serial,
}

/// How a shader is to be lowered.
#[derive(Debug)]
pub struct Choice<'a> {
    pub(crate) plan: Plan<'a>,
    /// What ruled out the lane form.
    pub(crate) reason: Option<Diagnostic>,
    /// A read of a quad that a discarded pixel may have left.
    pub(crate) lost_quad: Option<Value>,
    /// How the shader that is lowered must have been lifted.
    pub launch: Launch,
    /// A value of a pixel shader that is not known, and that an effect may see.
    pub unknown: Option<Value>,
}

impl Chooser {
    /// Chooses for a shader that was lifted [as on the hardware](Launch::AsOnHardware). It fails if
    /// the host cannot run it in the `wanted` form, or in any.
    pub fn choose(
        &mut self,
        shader: &WaveShader,
        host: &Host,
        wanted: Option<Form>,
        draw: &mut dyn Aliasing,
    ) -> Result<Choice<'_>, Diagnostic> {
        let (graph, module) = (shader.graph(), &shader.module);
        let is_pixel = module.stage == HostStage::Fragment;
        if (is_pixel || module.stage == HostStage::Vertex)
            && wanted.is_none_or(|form| form == Form::Lane)
            && let Some(masked) = in_place::plan(graph, is_pixel)
        {
            let (plan, launch) = (Plan::InPlace(masked), Launch::AsOnHardware);
            return Ok(Choice {
                plan,
                reason: None,
                lost_quad: None,
                launch,
                unknown: None,
            });
        }

        let census = Census::of(graph);
        let obstacle = self
            .prover
            .prove(
                Subject {
                    shader,
                    graph,
                    module,
                    census,
                    host,
                },
                draw,
            )
            .err();
        let reason = obstacle.map(|it| {
            let origin = it.value.and_then(|it| shader.origin_of(it));
            Diagnostic::new(origin, Cause::CrossLane, it.reason.describe())
        });
        let unknown = match obstacle {
            Some(_) => {
                graph.find(|op| matches!(op, Op::Unknown | Op::Input(Input::Barycentric(..))))
            }
            None => self.prover.verdicts.unknown,
        };
        // Without demotion a discarded pixel stops, and no longer feeds its quad.
        let may_lose = census.discards && census.has_quads && !host.has(Features::DEMOTE);
        let live = if may_lose { graph.schedule.all() } else { &[] };
        let mut later = live
            .iter()
            .copied()
            .skip_while(|&it| shader.code[it].op != Op::Discard);
        let lost_quad = later.find(|&it| shader.code[it].op.reads_quad());

        let (size, mut launch) = (host.subgroup_size, Launch::AsOnHardware);
        let is_serial = module.stage == HostStage::TessellationControl
            && is_serial(graph, wanted, obstacle.is_none())?;
        let plan = match form(shader, host, wanted, obstacle.is_none())? {
            _ if is_serial => Plan::Serial,
            Form::Lane => {
                self.prover.conclude(graph, &mut self.plan);
                Plan::Lane(&self.plan)
            }
            Form::Wave => {
                let has_waves = module.threads() > shader.code.lanes();
                if census.has_barrier && has_waves && self.prover.may_miss_barrier(graph) {
                    launch = Launch::OneBarrier;
                }
                Plan::Wave(size)
            }
            _ => {
                // The hardware fills a workgroup's waves in order, and a shader may rely on that.
                if module.stage == HostStage::Compute {
                    launch = Launch::Partial;
                }
                Plan::Subgroup(Subgroups {
                    are_wide: size > shader.code.lanes(),
                    need_barriers: self.prover.verdicts.has_new_barriers(),
                })
            }
        };
        Ok(Choice {
            plan,
            reason,
            lost_quad,
            launch,
            unknown,
        })
    }
}

/// Whether each invocation of a hull shader is to run all its threads.
fn is_serial(
    graph: Graph<'_>,
    wanted: Option<Form>,
    is_independent: bool,
) -> Result<bool, Diagnostic> {
    match (serial::is_needed(graph), serial::fits(graph)) {
        (true, false) => Err(Diagnostic::new(
            None,
            Cause::Limit,
            "it is too long for a hull shader with atomics",
        )),
        (true, true) => Ok(true),
        (false, fits) => Ok(fits && !is_independent && wanted != Some(Form::Lane)),
    }
}

fn form(
    shader: &WaveShader,
    host: &Host,
    wanted: Option<Form>,
    is_independent: bool,
) -> Result<Form, Diagnostic> {
    let (stage, threads) = (shader.module.stage, shader.module.threads());
    let has_subgroups = match stage {
        HostStage::Compute => host.has(Features::COMPUTE_SUBGROUPS),
        HostStage::Fragment => host.has(Features::FRAGMENT_SUBGROUPS),
        // The threads of a patch are always in one wave. Any other may be a wave by itself.
        _ => stage != HostStage::TessellationControl,
    };
    let fits = stage != HostStage::Compute || threads <= host.max_group_invocations;
    let has_waves = has_subgroups
        && stage == HostStage::Compute
        && host.has(Features::FULL_SUBGROUPS)
        && threads.div_ceil(shader.code.lanes()) * host.subgroup_size <= host.max_group_invocations;
    let missing = |message| Err(Diagnostic::new(None, Cause::MissingFeature, message));
    match wanted {
        Some(Form::Wave) if !has_waves => missing(
            "the wave form needs a compute shader, and a host with full subgroups for all its \
                 waves",
        ),
        // The wave form has fewer invocations than the guest has threads.
        None | Some(Form::Wave) if has_waves && !fits => Ok(Form::Wave),
        _ if !fits => missing("the workgroup has more threads than the host allows"),
        Some(Form::Subgroup) if stage == HostStage::TessellationControl => Ok(Form::Lane),
        Some(Form::Subgroup) if !has_subgroups => {
            missing("the subgroup form needs subgroup operations in this stage")
        }
        Some(form) => Ok(form),
        None if is_independent || !has_subgroups => Ok(Form::Lane),
        None if has_waves => Ok(Form::Wave),
        None => Ok(Form::Subgroup),
    }
}
