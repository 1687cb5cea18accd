//! The way of a shader. Only this module orders steps, or repeats them.
//!
//! ```text
//! Program ─ lift ─► wave IR ─ (link) ─ choose ─ lower ─► thread IR ─ structure ─ emit ─► Shader
//!            ▲  │                        │
//!            └──┴── with other settings ─┘
//! ```
//!
//! Each step reads its inputs and returns its result. The pipeline's fields hold only memory,
//! which a large program gives back as soon as each step is done.

mod routes;

use std::borrow::Cow;
use std::sync::Arc;

use mersey_emit_spirv::quirks;
use mersey_gcn::{self as gcn, Role, fields};
use mersey_interface::{
    Diagnostic, Features, Host, HostStage, Options, Reflection, Slot, Workgroup,
};
use mersey_ir::{GeneratedStages, Structurer, ThreadShader, WaveShader};
use mersey_lift::{
    Home, Lifted, Links, Program, Rings, Route, Settings, Streams, Supply, in_copy_shader,
    needs_geometry_pass, plan_generated_stages,
};
use mersey_lower::{Chooser, Lowerer, append_copies, generate, promote_arrays};
use mersey_resolve::{Draw, Key, PROGRAM_ADDRESS, State};
use smallvec::SmallVec;

use crate::backend::Backend;
use crate::error::Error;
use crate::listing::Steps;
use crate::profile::Profile;
use crate::shader::Shader;
use crate::stage::{Stage, Work};

type Result<T> = std::result::Result<T, Vec<Diagnostic>>;

#[derive(Debug, Default)]
pub(crate) struct Pipeline {
    lifter: mersey_lift::Context,
    chooser: Chooser,
    lowerer: Lowerer,
    structurer: Structurer,
    backend: Backend,
    /// Each shader is to keep the text of its IR.
    pub keeps_ir: bool,
}

/// One program of a draw.
pub(crate) struct Part<'a> {
    pub program: &'a Program,
    pub draw: Draw<'a>,
    pub options: Cow<'a, Options>,
    /// The caller's own SPIR-V for it.
    pub replacement: Option<&'a [u32]>,
}

/// What the shaders of a part are compiled for.
#[derive(Clone, Copy)]
struct Request<'a> {
    part: &'a Part<'a>,
    host: &'a Host,
    links: Links<'a>,
    assumptions: &'a Arc<[String]>,
}

/// A program that has been lifted, and whose rings have been surveyed.
type Surveyed = Box<(WaveShader, Rings)>;

impl Pipeline {
    /// Compiles the programs of a draw, and gives its shaders in pipeline order. All that is asked
    /// of the draw goes to `key`.
    ///
    /// What a stage supplies is learnt going forward, and what is read of it going back.
    pub fn run(
        &mut self,
        profile: &Profile,
        work: Work,
        parts: &[Part<'_>],
        assumptions: &Arc<[String]>,
        key: &mut Key,
    ) -> std::result::Result<Vec<Shader>, Error> {
        profile.check()?;
        let host = profile.host();
        let failed =
            |part: &Part<'_>, causes| Error::in_stage(Stage::of(part.program.stage), causes);
        let mut supplies = SmallVec::<[Option<Supply>; 6]>::from_iter([None]);
        let mut surveys = SmallVec::<[Option<Surveyed>; 6]>::new();
        for (at, part) in parts[..parts.len() - 1].iter().enumerate() {
            let links = Links {
                supply: supplies[at].as_ref(),
                ..Links::default()
            };
            let (state, none) = (&mut State::new(part.draw, key), GeneratedStages::default());
            let settings = first_settings(host, (part.program, &part.options), links, &none);
            let found = self.supply(part.program, state, settings);
            let (supply, surveyed) = found.map_err(|causes| failed(part, causes))?;
            supplies.push(supply);
            surveys.push(surveyed);
        }
        surveys.push(None);

        let wanted = if let Work::Alone(_) = work {
            1
        } else {
            parts.len()
        };
        let (mut shaders, mut own) = (Vec::<Shader>::with_capacity(wanted), Vec::new());
        for (at, part) in parts.iter().enumerate().rev().take(wanted) {
            let next = shaders.last().map(|next| &next.reflection.inputs[..]);
            let links = Links {
                has_previous: at > 0,
                supply: supplies[at].as_ref(),
                next,
                replayed: None,
            };
            let (state, surveyed) = (&mut State::new(part.draw, key), surveys[at].take());
            let request = Request {
                part,
                host,
                links,
                assumptions,
            };
            let compiled = if part.program.guest.is_merged(part.program.stage) {
                self.compile_merged(request, state, &mut own)
            } else if needs_geometry_pass(part.program, state, host) {
                self.compile_geometry_pass(request, state, &mut own)
            } else {
                self.compile(part.program, request, state, surveyed, &mut own)
            };
            compiled.map_err(|causes| failed(part, causes))?;
            shaders.append(&mut own);
        }
        shaders.reverse();
        Ok(shaders)
    }

    /// What the next stage must know of a program, if anything, and the survey that that took.
    fn supply(
        &mut self,
        program: &Program,
        state: &mut State<'_>,
        settings: Settings<'_>,
    ) -> Result<(Option<Supply>, Option<Surveyed>)> {
        let has_numbers = settings
            .host
            .features
            .intersects(Features::GEOMETRY | Features::TESSELLATION);
        match (program.stage, program.role) {
            (gcn::Stage::Ls | gcn::Stage::Hs, _) if program.has_rings() => {
                let surveyed = self.survey(program, state, settings)?;
                Ok((Some(surveyed.1.supply(program, state)), Some(surveyed)))
            }
            // Some of its parameters may be the primitive's number.
            (gcn::Stage::Vs, Role::Vertex)
                if has_numbers && state.field(fields::PRIMITIVEID_EN) != 0 =>
            {
                let mut thread =
                    self.translate(program, state, settings, None, &mut Steps::default())?;
                thread.analyse();
                let supply = Supply::of_vertices(thread.graph());
                self.lifter.recycle(thread.shader);
                Ok((Some(supply), None))
            }
            _ => Ok((None, None)),
        }
    }

    /// Adds the shaders of one program, last first: those that are generated behind it, and its own.
    fn compile(
        &mut self,
        program: &Program,
        request: Request<'_>,
        state: &mut State<'_>,
        surveyed: Option<Surveyed>,
        shaders: &mut Vec<Shader>,
    ) -> Result<()> {
        let Request {
            part,
            host,
            links,
            assumptions,
        } = request;
        let behind = plan_generated_stages(program, state, links);
        let settings = first_settings(host, (program, &part.options), links, &behind);
        let mut steps = Steps::of(program, self.keeps_ir, settings.options);
        let mut thread = self.translate(program, state, settings, surveyed, &mut steps)?;
        if program.is_large() {
            (self.chooser, self.lowerer, thread.spare) = Default::default();
        }
        let mut reflection = reflect(&thread, program, settings.host);
        reflection.state = settings
            .options
            .describe
            .then(|| mersey_lift::describe(program, state));
        reflection.assume(assumptions);
        let mut shader = self.finish(&mut thread, reflection, program, settings, steps)?;
        if let Some(spirv) = part
            .replacement
            .filter(|_| host.adreno.is_none() && program.route != Route::Replay)
        {
            shader.words = spirv.into();
        }

        let (stages, mut generated) = (std::mem::take(&mut thread.module.generated), Vec::new());
        for stage in stages.stages() {
            thread = generate(&stages, stage, settings.links.next, thread.shader);
            let reflection = reflect(&thread, program, settings.host);
            let steps = Steps::bare(self.keeps_ir);
            generated.push(self.finish(&mut thread, reflection, program, settings, steps)?);
        }
        match program.is_large() {
            true => (self.structurer, self.backend) = Default::default(),
            false => self.lifter.recycle(thread.shader),
        }
        shaders.extend(generated.into_iter().rev().chain([shader]));
        Ok(())
    }

    /// From a program to thread IR.
    fn translate(
        &mut self,
        program: &Program,
        state: &mut State<'_>,
        mut settings: Settings<'_>,
        surveyed: Option<Surveyed>,
        steps: &mut Steps,
    ) -> Result<ThreadShader> {
        if program.has_rings() && program.route == Route::Stage {
            return self.translate_with_rings(program, state, settings, surveyed, steps);
        }
        loop {
            let mut lifted = lift(&mut self.lifter, program, state, &mut settings)?;
            steps.after("lifting", &lifted.shader.code);
            let choice =
                self.chooser
                    .choose(&mut lifted.shader, settings.host, settings.options, state);
            let choice = choice.map_err(|it| program.explain([it]))?;

            // A pixel shader that does more than interpolate needs the real weights.
            if let Some(weights) = lifted.better_weights(choice.unknown, settings, state) {
                settings.weights = weights;
                self.lifter.recycle(lifted.shader.0);
                continue;
            }
            // A form may launch waves otherwise than the hardware does.
            if choice.launch != settings.launch {
                settings.launch = choice.launch;
                self.lifter.recycle(lifted.shader.0);
                lifted = lift(&mut self.lifter, program, state, &mut settings)?;
            }
            let thread = self.lowerer.lower(lifted.shader, &choice);
            steps.after("lowering", &thread.code);
            return Ok(thread);
        }
    }

    /// The same for a program that talks to other stages through memory.
    #[inline(never)]
    fn translate_with_rings(
        &mut self,
        program: &Program,
        state: &mut State<'_>,
        settings: Settings<'_>,
        surveyed: Option<Surveyed>,
        steps: &mut Steps,
    ) -> Result<ThreadShader> {
        let (wave, rings) = *surveyed.map_or_else(|| self.survey(program, state, settings), Ok)?;
        let wave = self.lifter.link(wave, &rings, program, state, settings)?;
        steps.after("lifting", &wave.code);
        let mut thread = self.lower(wave, program, state, settings)?;
        steps.after("lowering", &thread.code);

        // A geometry shader runs its copy shader on each vertex that it has stored.
        if let Some(copy) = &program.copy {
            let (mut supply, mut copies) = (rings.supply(program, state), Vec::new());
            for stream in Streams::of(state, settings.host).list {
                supply.stream = stream;
                let links = Links {
                    supply: Some(&supply),
                    ..settings.links
                };
                let home = Home::Within(&copies.last().unwrap_or(&thread).module);
                let settings = Settings {
                    links,
                    home,
                    ..settings
                };
                let translated = self.translate(copy, state, settings, None, steps);
                copies.push(translated.map_err(in_copy_shader)?);
            }
            append_copies(&mut thread, &mut copies, program.insts.len() as u32);
            if settings.host.adreno.is_some() {
                promote_arrays(&mut thread);
            }
            copies
                .into_iter()
                .for_each(|it| self.lifter.recycle(it.shader));
            steps.after("lowering", &thread.code);
        }
        Ok(thread)
    }

    /// Lifts a program, and finds what its accesses to rings reach in one thread.
    fn survey(
        &mut self,
        program: &Program,
        state: &mut State<'_>,
        mut settings: Settings<'_>,
    ) -> Result<Surveyed> {
        let lifted = lift(&mut self.lifter, program, state, &mut settings)?;
        let outline = self.lifter.outline(&lifted);
        let mut thread = self.lower(outline, program, state, settings)?;
        thread.analyse();
        let rings = Rings::of(
            &thread,
            &lifted.shader.code,
            program,
            (settings.host, settings.links.supply),
            state,
        );
        self.lifter.recycle(thread.shader);
        Ok(Box::new((
            lifted.shader,
            rings.map_err(|limit| vec![limit])?,
        )))
    }

    /// Chooses and lowers, in a stage that is never lifted again.
    fn lower(
        &mut self,
        mut wave: WaveShader,
        program: &Program,
        state: &mut State<'_>,
        settings: Settings<'_>,
    ) -> Result<ThreadShader> {
        let choice = self
            .chooser
            .choose(&mut wave, settings.host, settings.options, state);
        Ok(self
            .lowerer
            .lower(wave, &choice.map_err(|it| program.explain([it]))?))
    }

    /// From thread IR to the host's code.
    fn finish(
        &mut self,
        thread: &mut ThreadShader,
        reflection: Reflection,
        program: &Program,
        settings: Settings<'_>,
        mut steps: Steps,
    ) -> Result<Shader> {
        self.structurer.run(thread);
        let even = Slot(PROGRAM_ADDRESS.into());
        // A program's address is a multiple of 256, which only we know.
        quirks::work_around(thread, settings.host, &mut self.structurer, even);
        steps.after("structuring", &thread.code);
        self.backend
            .emit(thread, reflection, program, settings, steps)
    }
}

/// What a program is first lifted with. It suits nearly all.
fn first_settings<'a>(
    host: &'a Host,
    (program, options): (&Program, &'a Options),
    links: Links<'a>,
    generated: &'a GeneratedStages,
) -> Settings<'a> {
    let home = Home::Own(quirks::denormals(host, program.host_stage()), generated);
    let (launch, weights, floats) = Default::default();
    Settings {
        host,
        options,
        links,
        home,
        launch,
        weights,
        floats,
        has_vgpr_array: false,
    }
}

/// Lifts a program until it asks for no other `settings`. Each time they only gain bits.
fn lift<'a>(
    lifter: &mut mersey_lift::Context,
    program: &Program,
    state: &mut State<'_>,
    settings: &mut Settings<'a>,
) -> Result<Lifted<'a>> {
    loop {
        let lifted = lifter.lift(program, state, *settings)?;
        let Some(better) = lifted.better else {
            return Ok(lifted);
        };
        *settings = better;
        lifter.recycle(lifted.shader.0);
    }
}

/// What is known of a shader before it is emitted. A back end adds what the live code uses.
fn reflect(thread: &ThreadShader, program: &Program, host: &Host) -> Reflection {
    let (module, mut it) = (
        &thread.module,
        Reflection::new(
            thread
                .module
                .mesh
                .map_or(thread.module.stage, |_| HostStage::Mesh),
        ),
    );
    it.groups = module.draw.groups;
    (it.form, it.form_reason) = (thread.form, program.explain(thread.reason.clone()).pop());
    it.approximations = program.explain(thread.approximations.0.iter().cloned());
    [it.base_vertex, it.base_instance] = module.draw.bases;
    (it.topology, it.window_size) = (module.draw.topology, module.draw.window_size);
    it.denormals_left_to_host = module.draw.denormals_left_to_host;
    it.has_own_coverage = module.draw.has_own_coverage;
    it.has_dry_run = !module.draw.lacks_dry_run;
    if module.stage == HostStage::Compute {
        let workgroup = it.workgroup.insert(Workgroup::default());
        workgroup.size = module.group_size;
        workgroup.full_subgroups = module.has_full_subgroups.then_some(host.subgroup_size);
        workgroup.pattern = (program.role == Role::Compute)
            .then(|| mersey_lift::pattern(program, &module.resources))
            .flatten();
    }
    it
}
