//! The second phase as far as structured thread IR: lift, choose the form, lower, structure.

use mersey_gcn::{Denormals, Rsrc1};
use mersey_interface::{
    Cause, Constant, Diagnostic, Features, Form, Host, HostStage, Options, Quirks, Reflection,
    Slot, Workgroup,
};
use mersey_ir::{
    Block, Builder, Function, Input, Loops, Module, Op, Relation, Schedule, Structurer, Type, Value,
};

use crate::lift::{Launch, Lifter, Report, note};
use crate::lower::lane::Lane;
use crate::lower::spread::{Layout, Spread};
use crate::program::Program;
use crate::proof::{Census, Graph, Obstacle, Prover};
use crate::resolve::PROGRAM_ADDRESS;
use crate::state::{Draw, Key, State};
use crate::wave::Wave;

/// The most invocations in a workgroup that a desktop device has.
const MAX_INVOCATIONS: u32 = 1024;

/// A step after which there is a function to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the step of its name")]
pub enum Step {
    Lift,
    Lower,
    Structure,
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(["lifting", "lowering", "structuring"][*self as usize])
    }
}

/// Translates programs, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Translator {
    /// The questions that the last translation asked.
    pub key: Key,
    /// Its declarations.
    pub module: Module,
    /// The live instructions of its result.
    pub schedule: Schedule,
    wave: Wave,
    wave_schedule: Schedule,
    loops: Loops,
    report: Report,
    prover: Prover,
    lane: Lane,
    spread: Spread,
    thread: Builder,
    structurer: Structurer,
}

/// The inputs of one translation.
#[derive(Clone, Copy)]
struct Job<'a> {
    program: &'a Program,
    draw: Draw<'a>,
    host: &'a Host,
    options: &'a Options,
}

impl Job<'_> {
    fn diagnose(
        &self,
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
            Some(inst) => self.program.sites[inst.origin as usize].diagnose(cause, message),
            None => Diagnostic::new(cause, message),
        }
    }
}

impl Translator {
    /// The result of the last translation.
    pub fn function(&self) -> &Function {
        &self.thread.function
    }

    /// Translates a program for a draw, and starts its reflection. `inspect` sees each step.
    pub fn translate(
        &mut self,
        program: &Program,
        draw: Draw<'_>,
        (host, options): (&Host, &Options),
        inspect: &mut dyn FnMut(Step, &Function),
    ) -> Result<Reflection, Vec<Diagnostic>> {
        let job = Job {
            program,
            draw,
            host,
            options,
        };
        let mode = self.lift(job, Launch::AsOnHardware)?;
        inspect(Step::Lift, &self.wave.b.function);
        let mut reflection = Reflection::new(self.module.stage);
        reflection.denormals_left_to_host =
            !options.flush_denormals && mode.denormals_f32() != Denormals::Kept;

        let census = Census::of(self.graph());
        let graph = Graph {
            function: &self.wave.b.function,
            schedule: &self.wave_schedule,
            loops: &self.loops,
        };
        let obstacle = self.prover.prove(graph, census, &self.module, host).err();
        let describe = |Obstacle { reason, value }| {
            job.diagnose(graph.function, value, Cause::CrossLane, reason.describe())
        };
        reflection.form_reason = obstacle.map(describe);
        reflection.form = self.choose(job, obstacle.is_none())?;

        match reflection.form {
            Form::Lane => self.lower_to_lanes(job, census, &reflection),
            Form::Wave => self.lower_to_waves(job, census)?,
            _ => self.lower_to_subgroups(job, &reflection)?,
        }
        inspect(Step::Lower, &self.thread.function);
        self.structurer.run(&mut self.thread, &mut self.schedule);
        if reflection.form == Form::Lane && host.quirks.contains(Quirks::LOSES_LOOP_VALUES) {
            self.pin_loop_values();
        }
        inspect(Step::Structure, &self.thread.function);

        if self.module.stage == HostStage::Compute {
            let mut workgroup = Workgroup::default();
            workgroup.size = self.module.group_size;
            workgroup.full_subgroups =
                (reflection.form == Form::Wave).then_some(host.subgroup_size);
            reflection.workgroup = Some(workgroup);
        }
        reflection.approximations = std::mem::take(&mut self.report.approximations);
        Ok(reflection)
    }

    fn pin_loop_values(&mut self) {
        let b = &mut self.thread;
        b.block = Block::ENTRY;
        // A program's address is a multiple of 256, which only we know.
        let address = b.op(
            Op::Constant(Constant::Word(Slot(PROGRAM_ADDRESS.into()))),
            Type::U32,
            [],
        );
        let always = b.is(address, Relation::NE, 1);
        self.structurer
            .pin_loop_values(b, &mut self.schedule, always);
    }

    fn graph(&self) -> Graph<'_> {
        Graph {
            function: &self.wave.b.function,
            schedule: &self.wave_schedule,
            loops: &self.loops,
        }
    }

    /// Gives the float mode.
    fn lift(&mut self, job: Job<'_>, launch: Launch) -> Result<Rsrc1, Vec<Diagnostic>> {
        self.report.approximations.clear();

        let mut state = State::new(job.draw, &mut self.key);
        let (target, report) = ((job.host, job.options), &mut self.report);
        let lifter = Lifter::new(
            &mut self.wave,
            job.program,
            &mut state,
            target,
            &mut self.module,
            report,
        );
        let mode = lifter.run(launch, &mut self.loops);
        if !self.report.errors.is_empty() {
            return Err(std::mem::take(&mut self.report.errors));
        }
        self.wave_schedule.compute(&self.wave.b.function);
        Ok(mode)
    }

    fn approximate(&mut self, job: Job<'_>, value: Option<Value>, cause: Cause, message: &str) {
        let function = &self.wave.b.function;
        note(&mut self.report.approximations, || {
            job.diagnose(function, value, cause, message)
        });
    }

    /// The form that was asked for, or else the cheapest that is exact, or else the closest.
    fn choose(&self, job: Job<'_>, is_independent: bool) -> Result<Form, Vec<Diagnostic>> {
        let (host, stage) = (job.host, self.module.stage);
        let has_subgroups = host.has(match stage {
            HostStage::Compute => Features::COMPUTE_SUBGROUPS,
            HostStage::Fragment => Features::FRAGMENT_SUBGROUPS,
            _ => Features::VERTEX_SUBGROUPS,
        });
        let waves = self.module.group_size.iter().product::<u32>().div_ceil(64);
        let has_waves = has_subgroups
            && stage == HostStage::Compute
            && host.has(Features::FULL_SUBGROUPS)
            && waves * host.subgroup_size <= MAX_INVOCATIONS;
        let missing = |message| Err(vec![Diagnostic::new(Cause::MissingFeature, message)]);
        match job.options.form {
            Some(Form::Wave) if !has_waves => missing(
                "the wave form needs a compute shader, and a host with full subgroups for all its waves",
            ),
            Some(Form::Subgroup) if !has_subgroups => {
                missing("the subgroup form needs subgroup operations in this stage")
            }
            Some(form) => Ok(form),
            None if is_independent || !has_subgroups => Ok(Form::Lane),
            None if has_waves => Ok(Form::Wave),
            None => Ok(Form::Subgroup),
        }
    }

    fn lower_to_lanes(&mut self, job: Job<'_>, census: Census, reflection: &Reflection) {
        self.report
            .approximations
            .extend(reflection.form_reason.clone());
        if let Some(unknown) = self.prover.verdicts.unknown {
            self.report_unknown(job, unknown);
        }
        self.report_kills(job, census);
        let graph = Graph {
            function: &self.wave.b.function,
            schedule: &self.wave_schedule,
            loops: &self.loops,
        };
        self.lane
            .lower(graph, &mut self.prover, self.module.stage, &mut self.thread);
    }

    fn lower_to_waves(&mut self, job: Job<'_>, census: Census) -> Result<(), Vec<Diagnostic>> {
        let graph = Graph {
            function: &self.wave.b.function,
            schedule: &self.wave_schedule,
            loops: &self.loops,
        };
        let has_waves = self.module.group_size.iter().product::<u32>() > 64;
        if census.has_barrier && has_waves && self.prover.may_miss_barrier(graph) {
            let program = &job
                .program
                .with_one_barrier()
                .map_err(|limit| vec![limit])?;
            self.lift(Job { program, ..job }, Launch::AsOnHardware)?;
        }
        self.spread_out(job, Layout::Whole(job.host.subgroup_size));
        Ok(())
    }

    fn lower_to_subgroups(
        &mut self,
        job: Job<'_>,
        reflection: &Reflection,
    ) -> Result<(), Vec<Diagnostic>> {
        let is_compute = self.module.stage == HostStage::Compute;
        if is_compute {
            // The hardware fills a workgroup's waves in order, and a shader may rely on that.
            self.lift(job, Launch::Partial)?;
            self.report
                .approximations
                .extend(reflection.form_reason.clone());
        }
        let Graph {
            function, schedule, ..
        } = self.graph();
        let names_lane = |op| match op {
            Op::ReadLane | Op::Swizzle(_) => true,
            Op::Input(Input::Lane | Input::WaveIndex) | Op::InverseBallot | Op::Ballot(_) => {
                is_compute || job.host.subgroup_size > 64
            }
            Op::ReadFirstLane => job.host.subgroup_size > 64,
            Op::Barrier(_) => function.blocks.len() > 1,
            Op::Store(_) | Op::Atomic(..) => is_compute && self.prover.verdicts.has_new_barriers,
            _ => false,
        };
        if let Some(&value) = schedule
            .all()
            .iter()
            .find(|&&value| names_lane(function[value].op))
        {
            self.approximate(
                job,
                Some(value),
                Cause::CrossLane,
                "a subgroup of the host is not the guest's wave",
            );
        }
        self.report_kills(job, Census::of(self.graph()));
        self.spread_out(job, Layout::Partial);
        Ok(())
    }

    fn spread_out(&mut self, job: Job<'_>, layout: Layout) {
        let graph = Graph {
            function: &self.wave.b.function,
            schedule: &self.wave_schedule,
            loops: &self.loops,
        };
        let is_unknown = |op| matches!(op, Op::Unknown | Op::Input(Input::Barycentric(..)));
        let unknown = graph
            .schedule
            .all()
            .iter()
            .copied()
            .find(|&value| is_unknown(graph.function[value].op));
        self.spread
            .lower(graph, layout, &mut self.module, &mut self.thread);
        if let Some(unknown) = unknown {
            self.report_unknown(job, unknown);
        }
    }

    fn report_unknown(&mut self, job: Job<'_>, value: Value) {
        let message = "an interpolation weight, or half an interpolation, is used as a number, and reads as zero";
        self.approximate(job, Some(value), Cause::UnsupportedInstruction, message);
    }

    /// Without demotion a discarded pixel stops, and no longer feeds its quad.
    fn report_kills(&mut self, job: Job<'_>, census: Census) {
        if !(census.discards && census.has_quads) || job.host.has(Features::DEMOTE) {
            return;
        }
        let Graph {
            function, schedule, ..
        } = self.graph();
        let mut after_discard = schedule
            .all()
            .iter()
            .skip_while(|&&value| function[value].op != Op::Discard);
        if let Some(&value) = after_discard.find(|&&value| function[value].op.reads_quad()) {
            let message =
                "the host cannot demote, so a discarded pixel may be missing from its quad";
            self.approximate(job, Some(value), Cause::MissingFeature, message);
        }
    }
}
