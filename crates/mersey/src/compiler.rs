//! The compiler: the two phases, and the memory that they reuse.

use mersey_gcn::Isa;
use mersey_lift::program::Analyser;
use mersey_lift::{Links, Request, Supply};
use smallvec::SmallVec;

use crate::backend::Backend;
use crate::shader::draw;
use crate::{
    Cause, Error, Host, Input, Memory, Options, Program, Registers, Resolved, Shader, Stage,
    draw_stages,
};

/// Compiles shaders for one host. It keeps its memory between compiles, so reuse it: one for each
/// thread.
#[derive(Debug)]
pub struct Compiler {
    host: Host,
    options: Options,
    analyser: Analyser,
    backend: Backend,
    resolved: Vec<Resolved>,
}

impl Compiler {
    /// A compiler that has not allocated yet.
    pub fn new(host: Host, options: Options) -> Self {
        Self {
            host,
            options,
            analyser: Analyser::default(),
            backend: Backend::default(),
            resolved: Vec::new(),
        }
    }

    /// Makes every later shader keep the text of its [IR](Shader::ir).
    pub fn keep_ir(&mut self) {
        self.backend.keeps_ir = true;
    }

    /// The first phase, for the program that the registers of `stage` point to. It reads code, and
    /// no descriptor. A geometry shader's program includes its copy shader.
    pub fn analyse(
        &mut self,
        stage: Stage,
        registers: &dyn Registers,
        memory: &dyn Memory,
    ) -> Result<Program, Error> {
        let isa = if self.options.neo {
            Isa::Neo
        } else {
            Isa::Base
        };
        let analysed = self
            .analyser
            .analyse(isa, stage.hardware(), registers, memory);
        analysed
            .map(Program)
            .map_err(|causes| Error::in_stage(stage, causes))
    }

    /// The second phase, for one draw or dispatch: each program with what it has resolved.
    ///
    /// Give all the [stages of a draw](crate::draw_stages), in pipeline order. They are linked:
    /// outputs that the next stage does not read are dropped, those that it misses are zeros, and
    /// stages that the host needs besides are generated. Fewer stages that follow one another can be
    /// given too, down to one. The last of them then keeps every output, at its documented location.
    ///
    /// The shaders are in pipeline order, and belong together.
    pub fn compile(
        &mut self,
        registers: &dyn Registers,
        stages: &[(&Program, &Resolved)],
    ) -> Result<Vec<Shader>, Error> {
        check(&self.host)?;
        check_order(registers, stages)?;
        let (host, options, backend) = (&self.host, &self.options, &mut self.backend);
        let failed = |(program, _): (&Program, &Resolved)| {
            let stage = program.stage();
            move |causes| Error::in_stage(stage, causes)
        };

        // What a stage supplies is learnt going forward, and what is read of it going back.
        let mut supplies = SmallVec::<[Option<Supply>; 6]>::from_iter([None]);
        for &stage in &stages[..stages.len().saturating_sub(1)] {
            let links = Links {
                supply: supplies.last().and_then(Option::as_ref),
                ..Links::default()
            };
            let request = request(stage, registers, (host, options), links);
            supplies.push(backend.translator.supply(&request).map_err(failed(stage))?);
        }
        let mut shaders: Vec<Shader> = Vec::with_capacity(stages.len());
        for (at, &stage) in stages.iter().enumerate().rev() {
            let links = Links {
                has_previous: at > 0,
                supply: supplies[at].as_ref(),
                next: shaders.last().map(|next| &next.reflection.inputs[..]),
            };
            let request = request(stage, registers, (host, options), links);
            let (shader, followers) = backend.compile(&request).map_err(failed(stage))?;
            shaders.extend(followers.into_iter().rev());
            shaders.push(shader);
        }
        shaders.reverse();
        Ok(shaders)
    }

    /// Both phases for every stage of an input. The shaders are in pipeline order.
    pub fn compile_input(&mut self, input: &Input) -> Result<Vec<Shader>, Error> {
        let mut resolved = std::mem::take(&mut self.resolved);
        resolved.resize_with(resolved.len().max(input.stages.len()), Resolved::default);
        let mut programs = SmallVec::<[Program; 2]>::new();
        for (&stage, resolved) in input.stages.iter().zip(&mut resolved) {
            let program = self.analyse(stage, &input.registers, &input.memory)?;
            input.resolve(&program, resolved);
            programs.push(program);
        }
        let stages = SmallVec::<[_; 6]>::from_iter(programs.iter().zip(&resolved));
        let mut shaders = self.compile(&input.registers, &stages)?;
        shaders.drain(..input.context);
        for shader in &mut shaders {
            shader.reflection.assumptions.clone_from(&input.assumptions);
        }
        drop(stages);
        self.resolved = resolved;
        Ok(shaders)
    }
}

fn request<'a>(
    (program, resolved): (&'a Program, &'a Resolved),
    registers: &'a dyn Registers,
    (host, options): (&'a Host, &'a Options),
    links: Links<'a>,
) -> Request<'a> {
    Request {
        program: &program.0,
        draw: draw(registers, resolved),
        host,
        options,
        links,
    }
}

fn check_order(registers: &dyn Registers, stages: &[(&Program, &Resolved)]) -> Result<(), Error> {
    let given = || stages.iter().map(|(program, _)| program.stage());
    if stages.len() < 2
        || draw_stages(registers)
            .windows(stages.len())
            .any(|run| given().eq(run.iter().copied()))
    {
        return Ok(());
    }
    let names = Vec::from_iter(given().map(|stage| stage.to_string())).join(", ");
    Err(Error::new(
        Cause::BadState,
        format!("the stages {names} do not follow one another in this draw"),
    ))
}

fn check(host: &Host) -> Result<(), Error> {
    let is_power_in = |value: u32, most| value.is_power_of_two() && (4..=most).contains(&value);
    let message = if !is_power_in(host.subgroup_size, 128) {
        "the host's subgroup size must be a power of two from 4 to 128"
    } else if !is_power_in(host.buffer_alignment, 256) {
        "the host's buffer alignment must be a power of two from 4 to 256"
    } else {
        return Ok(());
    };
    Err(Error::new(Cause::BadState, message))
}
