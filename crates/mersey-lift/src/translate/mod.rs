//! The second phase as far as structured thread IR: survey, lift, choose the form, lower,
//! structure.

mod describe;
mod floats;
mod form;
mod misses;
mod stale;

use mersey_gcn::{Register, Stage, StagesEn};
use mersey_interface::{
    Cause, Constant, Content, Diagnostic, Features, Form, Host, HostStage, Options, Quirks,
    Reflection, Slot, Topology, Workgroup,
};
use mersey_ir::{
    Block, Builder, Function, Graph, Loops, Module, Op, Primitive, Schedule, Structurer, Type,
};

use crate::corrections::{Corrections, Snaps};
use crate::lift::{FloatPlan, Launch, Lifter, Report, RingUse, Task, Weights, note, pattern};
use crate::link::generate::{self, Followers};
use crate::link::survey::Rings;
use crate::link::{Links, Supply, copy};
use crate::lower::lane::Lane;
use crate::lower::spread::Spread;
use crate::program::{Program, Role, in_copy_shader};
use crate::proof::Prover;
use crate::resolve::PROGRAM_ADDRESS;
use crate::state::{Assembly, Draw, Key, Question, State};
use crate::wave::Wave;

/// The most vertices, and components of them all, that every host lets a geometry shader emit.
const MAX_EMITTED: [u32; 2] = [256, 1024];

type Result<T> = std::result::Result<T, Vec<Diagnostic>>;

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
    /// The questions that translations have asked since the caller cleared it.
    pub key: Key,
    /// Its declarations.
    pub module: Module,
    schedule: Schedule,
    /// The last translation was lowered in place, so its result is the function of `wave`.
    is_in_place: bool,
    wave: Wave,
    wave_schedule: Schedule,
    loops: Loops,
    report: Report,
    corrections: Corrections,
    /// The interpolations of the last lifting that need a flat copy and cannot have one.
    unsnapped: Snaps,
    prover: Prover,
    lane: Lane,
    spread: Spread,
    thread: Builder,
    structurer: Structurer,
}

/// One program to translate.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each field is what its type says")]
pub struct Request<'a> {
    pub program: &'a Program,
    pub draw: Draw<'a>,
    pub host: &'a Host,
    pub options: &'a Options,
    pub links: Links<'a>,
}

impl<'a> Request<'a> {
    fn task(&self, program: &'a Program, rings: RingUse<'a>) -> Task<'a> {
        let Self {
            host,
            options,
            links,
            ..
        } = *self;
        Task {
            program,
            host,
            options,
            links,
            launch: Launch::AsOnHardware,
            rings,
            weights: Weights::Hidden,
            floats: FloatPlan::default(),
            can_miss: false,
        }
    }
}

/// What the steps of one translation share.
struct Run<'a, 'r> {
    draw: Draw<'a>,
    reflection: &'r mut Reflection,
    inspect: &'r mut dyn FnMut(Step, &Function),
}

impl Translator {
    /// The result of the last translation.
    pub fn function(&self) -> &Function {
        self.builder()
    }

    /// The same, with what is known of its numbers.
    pub fn builder(&self) -> &Builder {
        if self.is_in_place {
            &self.wave.b
        } else {
            &self.thread
        }
    }

    /// Its live instructions.
    pub fn schedule(&self) -> &Schedule {
        if self.is_in_place {
            &self.wave_schedule
        } else {
            &self.schedule
        }
    }

    /// What the next stage must know of this one, if anything.
    pub fn supply(&mut self, request: &Request<'_>) -> Result<Option<Supply>> {
        let program = request.program;

        Ok(match (program.stage, program.role) {
            (Stage::Ls | Stage::Hs, _) => {
                let rings = self.survey(request, program)?;
                Some(rings.supply(program, &mut State::new(request.draw, &mut self.key)))
            }
            (Stage::Vs, Role::Vertex)
                if request
                    .host
                    .features
                    .intersects(Features::GEOMETRY | Features::TESSELLATION)
                    && State::new(request.draw, &mut self.key)
                        .bits(Register::VGT_PRIMITIVEID_EN, 1)
                        != 0 =>
            {
                self.survey(request, program)?;
                Some(Supply::of_vertices(&self.thread, &self.schedule))
            }
            _ => None,
        })
    }

    /// Translates a program for a draw, and starts its reflection. `inspect` sees each step.
    pub fn translate(
        &mut self,
        request: &Request<'_>,
        reflection: &mut Reflection,
        inspect: &mut dyn FnMut(Step, &Function),
    ) -> Result<()> {
        let program = request.program;

        let run = &mut Run {
            draw: request.draw,
            reflection,
            inspect,
        };
        if program.has_rings() {
            self.translate_with_rings(request, run)?;
        } else {
            self.plan_followers(request);
            let mut task = request.task(program, RingUse::None);
            while let Some(weights) = self.lower(&task, run)? {
                task.weights = weights;
            }
        }
        if !self.is_in_place {
            self.structurer.run(&mut self.thread, &mut self.schedule);
            if self.may_diverge(run.reflection.form)
                && request.host.quirks.contains(Quirks::LOSES_LOOP_VALUES)
            {
                self.pin_loop_values();
            }
        }
        (run.inspect)(Step::Structure, self.function());
        if self.module.stage == HostStage::Compute {
            let mut workgroup = Workgroup::default();
            workgroup.size = self.module.group_size;
            workgroup.full_subgroups =
                (reflection.form == Form::Wave).then_some(request.host.subgroup_size);
            workgroup.pattern = pattern(program);
            reflection.workgroup = Some(workgroup);
        }
        if request.options.describe {
            reflection.state = Some(describe::describe(
                program,
                &mut State::new(request.draw, &mut self.key),
            ));
        }
        reflection.approximations = std::mem::take(&mut self.report.approximations);
        Ok(())
    }

    /// The stages that must be generated behind the last translation, in pipeline order.
    pub fn followers(&self) -> impl Iterator<Item = HostStage> + use<> {
        self.report.followers.stages()
    }

    /// Makes one of those stages the result. `links` are those of the last translation.
    pub fn generate(
        &mut self,
        links: Links<'_>,
        reflection: &mut Reflection,
        inspect: &mut dyn FnMut(Step, &Function),
    ) {
        let followers = &self.report.followers;
        if reflection.stage == HostStage::TessellationControl {
            reflection.topology = Some(Topology::Patches(followers.patch_size()));
        }
        self.module.reset(reflection.stage);
        self.is_in_place = false;
        followers.build(links.next, &mut self.module, &mut self.thread);
        self.structurer.run(&mut self.thread, &mut self.schedule);
        inspect(Step::Structure, &self.thread);
    }

    fn plan_followers(&mut self, request: &Request<'_>) {
        let (followers, mut state) = (
            &mut self.report.followers,
            State::new(request.draw, &mut self.key),
        );
        *followers = Followers::default();
        if request.program.stage != Stage::Vs {
            return;
        }
        let assembly = state.assembly(Question::DrawnAssembly);
        followers.list =
            Some(assembly).filter(|it| matches!(it, Assembly::Rectangles | Assembly::Quads));
        let mut inputs = request.links.next.into_iter().flatten();
        let needs_corners =
            inputs.any(|it| matches!(it.content, Content::Corner(..) | Content::Weights));
        followers.corners = needs_corners.then(|| state.primitive());
    }

    /// Whether a pixel shader can be given its weights and corners.
    fn has_barycentrics(&mut self, task: &Task<'_>, draw: Draw<'_>) -> bool {
        let mut state = State::new(draw, &mut self.key);
        task.host.has(Features::BARYCENTRICS)
            || task.links.has_previous
                && task.host.has(Features::GEOMETRY)
                && task.links.primitive_numbers() == 0
                && !StagesEn(state.bits(Register::VGT_SHADER_STAGES_EN, 1 << 5)).gs()
                && state.bits(Stage::Vs.rsrc2(), 1 << 12) == 0
                && matches!(
                    state.primitive(),
                    Primitive::Points | Primitive::Lines | Primitive::Triangles
                )
    }

    fn survey(&mut self, request: &Request<'_>, program: &Program) -> Result<Rings> {
        self.report.followers = Followers::default();
        let reflection = &mut Reflection::new(program.role.host_stage());
        let run = &mut Run {
            draw: request.draw,
            reflection,
            inspect: &mut |_, _| {},
        };
        self.lower(&request.task(program, RingUse::Survey), run)?;
        let function = &self.thread;
        self.schedule.compute(function);
        self.loops.compute(function);
        let graph = Graph {
            function,
            schedule: &self.schedule,
            loops: &self.loops,
        };
        let state = &mut State::new(request.draw, &mut self.key);
        Rings::of(graph, program, request.links.supply, state).map_err(|limit| vec![limit])
    }

    #[inline(never)]
    fn translate_with_rings(&mut self, request: &Request<'_>, run: &mut Run<'_, '_>) -> Result<()> {
        let program = request.program;
        let rings = self.survey(request, program)?;
        let copy = program.copy.as_deref();
        let copy_rings = copy
            .map(|copy| self.survey(request, copy))
            .transpose()
            .map_err(in_copy_shader)?;
        self.plan_followers(request);
        self.lower(&request.task(program, RingUse::Known(&rings)), run)?;
        let Some((copy, mut copy_rings)) = copy.zip(copy_rings) else {
            return Ok(());
        };

        copy_rings.first_vertex = rings.first_vertex;
        let (form, reason) = (run.reflection.form, run.reflection.form_reason.take());
        let mut geometry = std::mem::take(&mut self.thread);
        self.lower(&request.task(copy, RingUse::Known(&copy_rings)), run)
            .map_err(in_copy_shader)?;
        if form != Form::Lane {
            (run.reflection.form, run.reflection.form_reason) = (form, reason);
        }
        self.schedule.compute(&self.thread);
        self.limit_vertices();

        copy::append(
            &mut geometry,
            Graph {
                function: &self.thread,
                schedule: &self.schedule,
                loops: &self.loops,
            },
            program.sites.len() as u32,
            self.module.geometry,
        );
        self.thread = geometry;
        (run.inspect)(Step::Lower, &self.thread);
        Ok(())
    }

    /// Keeps a geometry shader within the host's limits, given its copy shader as the result.
    fn limit_vertices(&mut self) {
        let exports = self
            .schedule
            .all()
            .iter()
            .filter_map(|&value| match self.thread[value].op {
                Op::Export(output) => Some(output),
                _ => None,
            });
        let outputs = rustc_hash::FxHashSet::from_iter(exports);
        let dwords: u32 = outputs
            .into_iter()
            .map(|it| u32::from(generate::dwords(it)))
            .sum();
        let most = MAX_EMITTED[0].min(MAX_EMITTED[1] / dwords.max(1)).max(1);
        if self.module.geometry.vertices > most {
            self.module.geometry.vertices = most;
            let message = format!("only the first {most} vertices of an invocation are emitted");
            note(&mut self.report.approximations, || {
                Diagnostic::new(Cause::Limit, message)
            });
        }
    }

    /// Whether the invocations of a subgroup may take different ways.
    fn may_diverge(&self, form: Form) -> bool {
        form == Form::Lane || !matches!(self.module.stage, HostStage::Compute | HostStage::Fragment)
    }

    fn pin_loop_values(&mut self) {
        let b = &mut self.thread;
        b.switch_to(Block::ENTRY);
        // A program's address is a multiple of 256, which only we know.
        let address = b.op(
            Op::Constant(Constant::Word(Slot(PROGRAM_ADDRESS.into()))),
            Type::U32,
            [],
        );

        self.structurer
            .pin_loop_values(b, &mut self.schedule, address);
    }

    /// A copy shader adds to the module of its geometry shader, and any other starts one.
    fn lift(&mut self, task: &Task<'_>, run: &mut Run<'_, '_>) -> Result<()> {
        if task.program.role != Role::Copy {
            self.module.reset(task.program.role.host_stage());
            self.report.approximations.clear();
        }
        (self.report.irregular, self.report.mixed) = (0, 0);
        (self.report.floats, self.report.has_corrections) = (task.floats, false);
        self.report.needs.clear();
        self.report.footprints.clear();
        self.report.filtered.clear();
        self.report.has_effects = false;
        let mut state = State::new(run.draw, &mut self.key);
        let mut fresh = (!task.program.late_loads.is_empty())
            .then(|| stale::without_stale_words(task, &mut state, &mut self.report.approximations))
            .flatten();
        let is_stale = fresh.is_some();
        let has_look_ups = fresh.as_ref().unwrap_or(task.program).has_look_ups();
        if has_look_ups {
            let program = fresh.get_or_insert_with(|| task.program.clone());
            program
                .branch_on_look_ups(task.host)
                .map_err(|limit| vec![limit])?;
        }
        let lifted = &Task {
            can_miss: has_look_ups || task.options.page_faults,
            program: fresh.as_ref().unwrap_or(task.program),
            ..*task
        };
        let lifter = Lifter::new(
            &mut self.wave,
            lifted,
            &mut state,
            &mut self.module,
            run.reflection,
            &mut self.report,
        );
        lifter.run(&mut self.loops);
        if !self.report.errors.is_empty() {
            return Err(std::mem::take(&mut self.report.errors));
        }
        self.wave_schedule.compute(&self.wave.b);
        match self.review_floats(task) {
            Some(floats) => return self.lift(&Task { floats, ..*task }, run),
            None => self.drop_corrections(task),
        }
        match lifted.can_miss {
            true => self.review_misses(lifted, is_stale, run),
            false => run.reflection.has_dry_run &= !self.report.has_effects,
        }
        Ok(())
    }
}
