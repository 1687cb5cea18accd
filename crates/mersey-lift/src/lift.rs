//! The step from a program to wave IR.

use std::borrow::Cow;

use mersey_gcn::Family;
use mersey_interface::{Cause, Denormals, Diagnostic, Host, HostStage, Options, Slot};
use mersey_ir::{Diagnostics, GeneratedStages, Graph, Launch, Module, Shader, Value, WaveShader};
use mersey_resolve::State;

use crate::cfg::{Program, Route, writes_memory};
use crate::descriptors::without_stale_words;
use crate::ops::alu::float::{FloatPlan, Floats};
use crate::ops::counters::drop_fences_of_counters;
use crate::ops::{Corrections, Lifter, MAX_SELECTS, MemoryUse, Snaps, place_lds, review_misses};
use crate::registers::{RegisterFile, survey_writes};
use crate::rings::{Linker, Links, Rings, outline};
use crate::stages::{Interface, Io, Parameters, Weights, restarts};
use crate::walk::{add_blocks, fill_blocks};

type Result<T> = std::result::Result<T, Vec<Diagnostic>>;

/// All that one lifting depends on, but for the program and the guest's state.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub host: &'a Host,
    pub options: &'a Options,
    pub links: Links<'a>,
    pub home: Home<'a>,
    pub launch: Launch,
    /// What earlier liftings of the same program have shown.
    pub weights: Weights,
    pub floats: FloatPlan,
    pub has_vgpr_array: bool,
}

/// Where a program will run.
#[derive(Clone, Copy)]
pub enum Home<'a> {
    /// In a module of its own, on a host that treats denormals so unless it is told otherwise.
    Own([Denormals; 2], &'a GeneratedStages),
    /// A copy shader adds to the module of its geometry shader.
    Within(&'a Module),
}

/// A shader in wave IR, and what lifting has found out.
pub struct Lifted<'a> {
    pub shader: WaveShader,
    /// The settings that it should have had, if it must be lifted again.
    pub better: Option<Settings<'a>>,
    parameters: Parameters,
    resolved: Vec<(Value, Slot)>,
}

impl Lifted<'_> {
    /// Better weights, if an effect may see an `unknown` value and the host can do better.
    pub fn better_weights(
        &mut self,
        unknown: Option<Value>,
        settings: Settings<'_>,
        state: &mut State<'_>,
    ) -> Option<Weights> {
        let io = Io::new(settings.links, settings.weights, self.parameters);
        io.weights_for_unknown(&mut self.shader, settings.host, state, unknown)
    }
}

/// Lifts programs, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Context {
    registers: RegisterFile,
    corrections: Corrections,
    #[allow(clippy::vec_box, reason = "each is handed out in its box")]
    spares: Vec<Box<Shader>>,
}

/// The program as this draw and this host need it, and whether it has lost words that may be stale.
fn adapt<'p>(
    mut program: Cow<'p, Program>,
    state: &mut State<'_>,
    settings: Settings<'_>,
    shader: &mut Shader,
) -> std::result::Result<(Cow<'p, Program>, bool), Diagnostic> {
    if settings.launch == Launch::OneBarrier {
        program = Cow::Owned(program.with_one_barrier()?);
        survey_writes(program.to_mut())?;
    }
    let fresh = without_stale_words((&program, settings.host), state, &mut shader.approximations);
    let is_stale = fresh.is_some();
    program = fresh.map_or(program, Cow::Owned);
    if program.has_look_ups() {
        program.to_mut().branch_on_look_ups(settings.host)?;
    }
    if matches!(program.route, Route::Compute | Route::Mesh) {
        let restarts = restarts(&program, state);
        program.to_mut().add_launch(restarts);
        survey_writes(program.to_mut())?;
    } else if program.route == Route::Serial {
        program.to_mut().add_emission();
    }
    Ok((program, is_stale))
}

/// Makes approximations of errors, if they are about instructions that a wave need not run.
#[cold]
fn excuse(program: &Program, errors: Diagnostics, approximations: &mut Diagnostics) -> Result<()> {
    let is_blamed = |inst| errors.0.iter().any(|it| it.origin == Some(inst));
    if errors
        .0
        .iter()
        .any(|it| it.origin.is_none() || it.cause == Cause::Limit)
        || !program.can_end(is_blamed)
    {
        return Err(program.explain(errors.0));
    }
    for it in errors.0 {
        approximations.note(
            it.origin,
            it.cause,
            &format!("{}; it does nothing", it.message),
        );
    }
    Ok(())
}

impl Context {
    /// Takes back a shader, for its memory.
    pub fn recycle(&mut self, shader: Box<Shader>) {
        self.spares.push(shader);
    }

    /// An empty shader.
    pub fn spare(&mut self, stage: HostStage) -> Box<Shader> {
        let mut shader = self.spares.pop().unwrap_or_default();
        shader.reset(stage);
        shader
    }

    /// Lifts a program for a draw. Its accesses to rings are yet to be [linked](Self::link).
    ///
    /// It fails with no cause if the program is a primitive shader that has to run [in groups](Route::Compute).
    pub fn lift<'a>(
        &mut self,
        program: &Program,
        state: &mut State<'_>,
        settings: Settings<'a>,
    ) -> Result<Lifted<'a>> {
        let Settings { host, options, .. } = settings;
        let mut shader = self.spare(program.host_stage());
        let (program, is_stale) =
            adapt(Cow::Borrowed(program), state, settings, &mut shader).map_err(|it| vec![it])?;
        let (program, mut memory) = (&*program, MemoryUse::default());
        memory.can_miss = options.page_faults || program.has_look_ups();
        memory.is_written = program.writes_memory
            && program
                .accesses()
                .any(|(it, _)| it.ring.is_none() && writes_memory(it.opcode));
        state.assumed = Default::default();

        std::mem::swap(&mut shader.code, &mut self.registers.b);
        let floats = Floats::new(state, program.stage, settings.floats, host, options);
        let (w, guest, (errors, images)) = (&mut self.registers, program.guest, Default::default());
        let mut lifter = Lifter {
            w,
            program,
            guest,
            state,
            host,
            options,
            module: &mut shader.module,
            footprints: &mut shader.footprints,
            approximations: &mut shader.approximations,
            errors,
            floats,
            memory,
            images,
        };
        let mut io = Io::new(settings.links, settings.weights, Parameters::default());
        add_blocks(&mut lifter, &mut shader.loops);
        match settings.home {
            Home::Own(untold, generated) => {
                lifter.module.generated.clone_from(generated);
                lifter.choose_denormals(untold);
            }
            Home::Within(module) => lifter.module.clone_from(module),
        }
        if settings.has_vgpr_array {
            lifter.open_array(&shader.loops);
        }
        if settings.floats.has_denormal_phi {
            lifter.w.b.suspect_phis();
        }
        lifter.start_mode();
        Interface::new(&mut lifter, &mut io).start_wave(settings.launch);
        if lifter.errors.0.is_empty() {
            lifter.take_ticket(settings.launch);
            fill_blocks(&mut lifter, &mut io, &shader.loops);
        }
        if io.sees_group {
            std::mem::swap(&mut shader.code, &mut self.registers.b);
            self.recycle(shader);
            return Err(Vec::new());
        }
        let (errors, mut floats) = (lifter.errors, lifter.floats);
        let (mut memory, images) = (lifter.memory, lifter.images);
        std::mem::swap(&mut shader.code, &mut self.registers.b);
        if !errors.0.is_empty() {
            excuse(program, errors, &mut shader.approximations)?;
        }

        shader.footprints.sort_by_key(|it| it.origin);
        if memory.has_private_lds {
            shader.schedule.compute(&shader.code);
            let values = place_lds(&mut shader, program, state, host).map_err(|it| vec![it])?;
            memory
                .resolved
                .iter_mut()
                .for_each(|it| it.0 = values[it.0]);
        }

        let mut unsnapped = Snaps::default();
        if floats.has_corrections || io.parameters.are_snapped {
            let compares = |origin| {
                matches!(
                    program.inst(origin).opcode.family(),
                    Family::VectorCompare(_)
                )
            };
            let mut snaps = self
                .corrections
                .survey(&shader.code, compares, &images.filtered);
            if !io.has_room_for_copies(snaps.parameters, host) {
                unsnapped = std::mem::take(&mut snaps);
            }
            self.corrections.drop_unseen(&mut shader, snaps.parameters);
        }
        shader.schedule.compute(&shader.code);
        let plan = floats.review(&mut shader, host, program.role);
        if memory.may_only_count {
            drop_fences_of_counters(&mut shader, program);
        }
        review_misses(&mut shader, program, state, &memory, is_stale);
        if program.is_large() {
            *self = Self::default();
        }
        let better = match io.weights_for_snaps(&mut shader, host, unsnapped) {
            _ if memory.selects > MAX_SELECTS => Some(Settings {
                has_vgpr_array: true,
                ..settings
            }),
            _ if plan != settings.floats => Some(Settings {
                floats: plan,
                ..settings
            }),
            weights => weights.map(|weights| Settings {
                weights,
                ..settings
            }),
        };
        Ok(Lifted {
            shader: WaveShader(shader),
            better,
            parameters: io.parameters,
            resolved: memory.resolved,
        })
    }

    /// A copy of a shader that is to be lowered for [`Rings::of`].
    pub fn outline(&mut self, lifted: &Lifted<'_>) -> WaveShader {
        let mut copy = self.spare(lifted.shader.module.stage);
        outline(&lifted.shader, &lifted.resolved, &mut copy);
        WaveShader(copy)
    }

    /// Puts the host's inputs and outputs in place of a shader's accesses to its `rings`.
    pub fn link(
        &mut self,
        WaveShader(mut shader): WaveShader,
        rings: &Rings,
        program: &Program,
        state: &mut State<'_>,
        Settings { host, links, .. }: Settings<'_>,
    ) -> Result<WaveShader> {
        let mut errors = Diagnostics::default();
        let linker = Linker {
            module: &mut shader.module,
            approximations: &mut shader.approximations,
            errors: &mut errors,
            program,
            state,
            host,
            links,
            rings,
            written: 0,
        };
        let graph = Graph {
            function: &shader.code,
            schedule: &shader.schedule,
            loops: &shader.loops,
        };
        let values = linker.run(graph, &mut shader.spare);
        for footprint in &mut shader.footprints {
            footprint.rename(&values);
        }
        shader.swap_code();
        shader.analyse();
        if errors.0.is_empty() {
            Ok(WaveShader(shader))
        } else {
            Err(program.explain(errors.0))
        }
    }
}
