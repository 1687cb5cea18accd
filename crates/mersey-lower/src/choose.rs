//! The choice of a form: the one that was asked for, or else the cheapest that is exact, or else
//! the closest.

use mersey_interface::{Cause, Features, Form, Host, HostStage, Options};
use mersey_ir::{Aliasing, Diagnostic, Graph, Input, Launch, Op, Value, WaveShader};

use crate::forms::in_place::{self, Masked};
use crate::forms::partial::Subgroups;
use crate::forms::serial;
use crate::forms::subgroup::Quads;
use crate::plan::{Grouping, LanePlan};
use crate::proof::{Census, Prover, Subject};
use crate::raise::{Raiser, Sums};
use crate::read_only;

/// Chooses forms, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Chooser {
    raiser: Raiser,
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
    /// The wave form of a hull shader, or of a group in a geometry shader.
    Serial,
}

/// How a shader is to be lowered.
#[derive(Debug)]
pub struct Choice<'a> {
    pub(crate) plan: Plan<'a>,
    pub(crate) quads: Quads,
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
    /// Chooses for a shader that was lifted [as on the hardware](Launch::AsOnHardware), once it has
    /// raised its idioms. It fails if the host cannot run it in the form that the options ask for, or
    /// in any.
    pub fn choose(
        &mut self,
        shader: &mut WaveShader,
        host: &Host,
        options: &Options,
        draw: &mut dyn Aliasing,
    ) -> Result<Choice<'_>, Diagnostic> {
        let (stage, wanted) = (shader.module.stage, options.form);
        let quads = Quads::of(host, stage);
        let is_pixel = stage == HostStage::Fragment;
        if (is_pixel || stage == HostStage::Vertex)
            && wanted.is_none_or(|form| form == Form::Lane)
            && let Some(masked) = in_place::plan(shader.graph(), is_pixel)
        {
            let (plan, launch) = (Plan::InPlace(masked), Launch::AsOnHardware);
            return Ok(Choice {
                plan,
                quads,
                reason: None,
                lost_quad: None,
                launch,
                unknown: None,
            });
        }

        if stage == HostStage::Geometry && shader.module.threads() > 1 {
            if !serial::fits(shader.graph()) {
                return Err(Diagnostic::new(
                    None,
                    Cause::Limit,
                    "it is too long for a group behind the tessellator",
                ));
            }
            let (plan, launch) = (Plan::Serial, Launch::AsOnHardware);
            return Ok(Choice {
                plan,
                quads,
                reason: None,
                lost_quad: None,
                launch,
                unknown: None,
            });
        }

        let mut census = Census::of(shader.graph());
        // A subgroup that is partly filled cannot keep the order of a sum anyway.
        let keeps_order = stage == HostStage::Compute
            && !options.relaxed_floats
            && wanted != Some(Form::Subgroup)
            && host.has(Features::FULL_SUBGROUPS);
        let sums = if keeps_order {
            Sums::KeepOrder
        } else {
            Sums::AnyOrder
        };
        if census.least_cluster.is_some() && census.has_idioms && self.raiser.raise(shader, sums) {
            census = Census::of(shader.graph());
        }
        if census.has_share {
            shader.module.read_only = read_only::find(shader, draw).unwrap_or(0);
        }
        let (shader, graph, module) = (&*shader, shader.graph(), &shader.module);
        let subject = |grouping| Subject {
            shader,
            graph,
            module,
            census,
            host,
            grouping,
        };

        let obstacle = self
            .prover
            .prove(subject(clusters(shader, host, census)), draw)
            .err();
        let reason = obstacle.map(|it| {
            let [origin, seen_at] = [it.value, it.seen_by].map(|it| shader.origin_of(it?));
            Diagnostic {
                seen_at,
                ..Diagnostic::new(origin, Cause::CrossLane, it.reason.describe())
            }
        });
        let is_independent = obstacle.is_none();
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
            && is_serial(graph, wanted, is_independent)?;
        let form = form(shader, host, wanted, is_independent)?;
        let need_barriers = self.prover.verdicts.has_new_barriers();
        let has_waves = module.threads() > shader.code.lanes();
        if form == Form::Wave
            && census.has_barrier
            && has_waves
            && self.prover.may_miss_barrier(graph)
        {
            launch = Launch::OneBarrier;
        }
        // The hardware fills a workgroup's waves in order, and a shader may rely on that.
        if form == Form::Subgroup && stage == HostStage::Compute {
            launch = Launch::Partial;
        }
        // If each invocation is one lane, only the votes around what crosses lanes need be the wave's.
        let grouping = match form {
            _ if wanted.is_some() || launch != Launch::AsOnHardware => None,
            Form::Wave if size == shader.code.lanes() => Some(Grouping::Waves),
            Form::Subgroup if is_pixel && size <= shader.code.lanes() => {
                Some(Grouping::PartialWaves)
            }
            _ => None,
        };
        let is_grouped = grouping.is_some_and(|it| self.prover.prove(subject(it), draw).is_ok());
        let unknown = match is_grouped || is_independent && grouping.is_none() {
            true => self.prover.verdicts.unknown,
            false => graph.find(|op| {
                matches!(
                    op,
                    Op::Unknown | Op::Expect(_) | Op::Input(Input::Barycentric(..))
                )
            }),
        };
        let plan = match form {
            _ if is_serial => Plan::Serial,
            _ if is_grouped || form == Form::Lane => {
                self.prover.conclude(graph, &mut self.plan);
                Plan::Lane(&self.plan)
            }
            Form::Wave => Plan::Wave(size),
            _ => Plan::Subgroup(Subgroups {
                size,
                need_barriers,
            }),
        };
        Ok(Choice {
            plan,
            quads,
            reason,
            lost_quad,
            launch,
            unknown,
        })
    }
}

/// The grouping of the lane form: clusters, if the shader has any that the host can keep together.
fn clusters(shader: &WaveShader, host: &Host, census: Census) -> Grouping {
    let (size, module) = (host.subgroup_size, &shader.module);
    let threads = module.threads().next_multiple_of(shader.code.lanes());
    let has_clusters = module.stage == HostStage::Compute
        && census.least_cluster.is_some_and(|it| it <= size)
        && host.has(Features::COMPUTE_SUBGROUPS | Features::FULL_SUBGROUPS)
        && threads.is_multiple_of(size)
        && threads <= host.max_group_invocations;
    if has_clusters {
        Grouping::Clusters(size)
    } else {
        Grouping::Lanes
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
