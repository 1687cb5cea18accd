//! The choice of a form, and what is not exact in the one that is chosen.

use mersey_interface::{Cause, Diagnostic, Features, Form, HostStage};
use mersey_ir::{Function, Graph, Input, Op, Reduction, Value};

use super::{Result, Run, Step, Translator};
use crate::lift::{Launch, RingUse, Task, Weights, note};
use crate::lower::in_place;
use crate::lower::partial::{Idle, raise_reductions};
use crate::lower::spread::Layout;
use crate::proof::{Census, Obstacle, Subject, VOTE_DWORDS};
use crate::state::State;

/// The wave IR of a translator, borrowed apart from its other fields.
macro_rules! graph {
    ($translator:expr) => {
        Graph {
            function: &$translator.wave.b,
            schedule: &$translator.wave_schedule,
            loops: &$translator.loops,
        }
    };
}

fn diagnose(
    task: &Task<'_>,
    function: &Function,
    value: Option<Value>,
    cause: Cause,
    message: &str,
) -> Diagnostic {
    // A value that the wave starts with has no instruction of its own.
    match value
        .map(|value| &function[value])
        .filter(|inst| !matches!(inst.op, Op::Input(_)))
    {
        Some(inst) => task.program.sites[inst.origin as usize].diagnose(cause, message),
        None => Diagnostic::new(cause, message),
    }
}

impl Translator {
    /// Lifts a program and lowers it to thread IR. A pixel shader may turn out to need its weights:
    /// then nothing is lowered, and it must be done again with those that are given.
    pub(super) fn lower(
        &mut self,
        task: &Task<'_>,
        run: &mut Run<'_, '_>,
    ) -> Result<Option<Weights>> {
        self.lift(task, run)?;
        if let Some(weights) = self.weights_for_snaps(task) {
            return Ok(Some(weights));
        }
        (run.inspect)(Step::Lift, &self.wave.b);
        self.is_in_place = self.lower_in_place(task);
        if self.is_in_place {
            (run.reflection.form, run.reflection.form_reason) = (Form::Lane, None);
            (run.inspect)(Step::Lower, &self.wave.b);
            return Ok(None);
        }
        let (graph, census) = (graph!(self), Census::of(graph!(self)));
        self.report.footprints.sort_by_key(|it| it.origin);
        let subject = Subject {
            graph,
            builder: &self.wave.b,
            module: &self.module,
            footprints: &self.report.footprints,
            census,
            host: task.host,
        };
        let state = &mut State::new(run.draw, &mut self.key);
        let obstacle = self.prover.prove(subject, state).err();
        let describe = |Obstacle { reason, value }| {
            diagnose(
                task,
                graph.function,
                value,
                Cause::CrossLane,
                reason.describe(),
            )
        };
        run.reflection.form_reason = obstacle.map(describe);
        let form = self.choose(task, obstacle.is_none())?;
        run.reflection.form = form;
        if self.module.stage == HostStage::Fragment {
            let unknown = if obstacle.is_none() {
                self.prover.verdicts.unknown
            } else {
                self.find(is_unknown)
            };
            if let Some(weights) = self.needed_weights(task, run, unknown) {
                return Ok(Some(weights));
            }
            self.report_kills(task, census);
        }
        match form {
            Form::Lane => {
                self.report
                    .approximations
                    .extend(run.reflection.form_reason.clone());
                if self.prover.verdicts.has_group_votes() {
                    self.module.vote_dwords = VOTE_DWORDS;
                }
                self.lane.lower(
                    graph!(self),
                    &mut self.prover,
                    &self.module,
                    &mut self.thread,
                );
            }
            Form::Wave => self.lower_to_waves(task, run, census)?,
            _ => self.lower_to_subgroups(task, run)?,
        }
        (run.inspect)(Step::Lower, &self.thread);
        Ok(None)
    }

    fn lower_in_place(&mut self, task: &Task<'_>) -> bool {
        let stage = self.module.stage;
        matches!(
            (stage, task.rings),
            (HostStage::Vertex | HostStage::Fragment, RingUse::None)
        ) && task.options.form.is_none_or(|form| form == Form::Lane)
            && (self.report.mixed == 0 || task.links.has_previous)
            && in_place::lower(
                &mut self.wave.b,
                &mut self.wave_schedule,
                stage == HostStage::Fragment,
            )
    }

    /// The first live value whose operation passes a test.
    pub(super) fn find(&self, test: impl Fn(Op) -> bool) -> Option<Value> {
        let mut live = self.wave_schedule.all().iter().copied();
        live.find(|&value| test(self.wave.b[value].op))
    }

    pub(super) fn approximate(
        &mut self,
        task: &Task<'_>,
        value: Option<Value>,
        cause: Cause,
        message: &str,
    ) {
        if value.is_some() {
            note(&mut self.report.approximations, || {
                diagnose(task, &self.wave.b, value, cause, message)
            });
        }
    }

    /// The weights to lift a pixel shader with next, if it sees an `unknown` value, or if it has a
    /// parameter in several modes and no stage before to repeat that.
    fn needed_weights(
        &mut self,
        task: &Task<'_>,
        run: &Run<'_, '_>,
        unknown: Option<Value>,
    ) -> Option<Weights> {
        let mixed = if task.links.has_previous {
            0
        } else {
            self.report.mixed
        };
        if unknown.is_none() && mixed == 0 {
            return None;
        }
        let is_step = unknown.is_some_and(|value| self.wave.b[value].op == Op::Unknown);
        let parameters = match task.weights {
            // Half of an interpolation is seen, and it could be of any parameter.
            Weights::Known(known) if is_step && known != u32::MAX => Some(u32::MAX),
            Weights::Known(_) => None,
            Weights::Hidden => Some(self.report.irregular | mixed),
        };
        if let Some(parameters) = parameters.filter(|_| self.has_barycentrics(task, run.draw)) {
            return Some(Weights::Known(parameters));
        }
        let message = "the host has no barycentrics: weights and differences read as 0, and \
            attributes as at the centre";
        self.approximate(task, unknown, Cause::MissingFeature, message);
        None
    }

    /// The form that was asked for, or else the cheapest that is exact, or else the closest.
    fn choose(&self, task: &Task<'_>, is_independent: bool) -> Result<Form> {
        let (host, stage) = (task.host, self.module.stage);
        let has_subgroups = match stage {
            HostStage::Compute => host.has(Features::COMPUTE_SUBGROUPS),
            HostStage::Fragment => host.has(Features::FRAGMENT_SUBGROUPS),
            // The threads of a patch are always in one wave. Any other may be a wave by itself.
            _ => stage != HostStage::TessellationControl,
        };
        let threads: u32 = self.module.group_size.iter().product();
        let fits = stage != HostStage::Compute || threads <= host.max_group_invocations;
        let has_waves = has_subgroups
            && stage == HostStage::Compute
            && host.has(Features::FULL_SUBGROUPS)
            && threads.div_ceil(64) * host.subgroup_size <= host.max_group_invocations;
        let missing = |message| Err(vec![Diagnostic::new(Cause::MissingFeature, message)]);
        match task.options.form {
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

    fn lower_to_waves(
        &mut self,
        task: &Task<'_>,
        run: &mut Run<'_, '_>,
        census: Census,
    ) -> Result<()> {
        let has_waves = self.module.group_size.iter().product::<u32>() > 64;
        if census.has_barrier && has_waves && self.prover.may_miss_barrier(graph!(self)) {
            let program = &task
                .program
                .with_one_barrier()
                .map_err(|limit| vec![limit])?;
            self.lift(&Task { program, ..*task }, run)?;
        }
        self.spread.lower(
            graph!(self),
            Layout::Whole(task.host.subgroup_size),
            &mut self.module,
            &mut self.thread,
        );
        Ok(())
    }

    fn lower_to_subgroups(&mut self, task: &Task<'_>, run: &mut Run<'_, '_>) -> Result<()> {
        let (stage, is_wide) = (self.module.stage, task.host.subgroup_size > 64);
        let is_compute = stage == HostStage::Compute;
        if is_compute {
            // The hardware fills a workgroup's waves in order, and a shader may rely on that.
            self.lift(
                &Task {
                    launch: Launch::Partial,
                    ..*task
                },
                run,
            )?;
            self.report
                .approximations
                .extend(run.reflection.form_reason.clone());
        }
        let idle = Idle::of(&self.wave.b, &self.wave_schedule);
        raise_reductions(&mut self.wave.b, &mut self.wave_schedule, &idle);
        let layout = if is_compute || stage == HostStage::Fragment {
            Layout::Partial
        } else {
            Layout::Single
        };
        let function = &self.wave.b;
        let is_inexact = |&value: &Value| {
            idle.is_missed_by(function, value)
                || match function[value].op {
                    Op::QuadSwizzle(_) | Op::QuadAny => layout == Layout::Single,
                    Op::Input(Input::Lane | Input::WaveIndex)
                    | Op::InverseBallot
                    | Op::Ballot(_)
                        if is_compute =>
                    {
                        true
                    }
                    op @ (Op::Input(Input::Lane)
                    | Op::InverseBallot
                    | Op::Ballot(_)
                    | Op::ReadFirstLane
                    | Op::Reduce(..)) => {
                        is_wide && layout == Layout::Partial
                            || is_compute && matches!(op, Op::Reduce(..))
                    }
                    Op::Barrier(_) => function.block_count() > 1,
                    Op::Store(_) | Op::Atomic(..) | Op::ImageStore(_) => {
                        is_compute && self.prover.verdicts.has_new_barriers()
                    }
                    _ => false,
                }
        };
        let inexact = self.wave_schedule.all().iter().copied().find(is_inexact);
        self.approximate(
            task,
            inexact,
            Cause::CrossLane,
            "a subgroup of the host is not the guest's wave",
        );
        let sum = self
            .find(|op| matches!(op, Op::Reduce(Reduction::FAdd, _)))
            .filter(|_| layout == Layout::Partial);
        self.approximate(
            task,
            sum,
            Cause::Precision,
            "the host adds the lanes' floats in an order of its own",
        );
        self.spread
            .lower(graph!(self), layout, &mut self.module, &mut self.thread);
        Ok(())
    }

    /// Without demotion a discarded pixel stops, and no longer feeds its quad.
    fn report_kills(&mut self, task: &Task<'_>, census: Census) {
        if !(census.discards && census.has_quads) || task.host.has(Features::DEMOTE) {
            return;
        }
        let function = &self.wave.b;
        let mut after_discard = self
            .wave_schedule
            .all()
            .iter()
            .copied()
            .skip_while(|&value| function[value].op != Op::Discard);
        let reader = after_discard.find(|&value| function[value].op.reads_quad());
        let message = "the host cannot demote, so a discarded pixel may be missing from its quad";
        self.approximate(task, reader, Cause::MissingFeature, message);
    }
}

fn is_unknown(op: Op) -> bool {
    matches!(op, Op::Unknown | Op::Input(Input::Barycentric(..)))
}
