//! The compiler: the two phases, and the memory that they reuse.

use mersey_gcn::Isa;
use mersey_ir::Function;
use mersey_lift::program::Analyser;
use mersey_lift::{Step, Translator};
use mersey_spirv::{Complaint, Emitter, Source};

use crate::shader::draw;
use crate::{
    Cause, Diagnostic, Error, Host, Input, Memory, Options, Outcome, Program, Registers, Resolved,
    Shader, Stage,
};

/// Compiles shaders for one host. It keeps its memory between compiles, so reuse it: one for each
/// thread.
#[derive(Debug)]
pub struct Compiler {
    host: Host,
    options: Options,
    keeps_ir: bool,
    analyser: Analyser,
    translator: Translator,
    emitter: Emitter,
    resolved: Resolved,
}

impl Compiler {
    /// A compiler that has not allocated yet.
    pub fn new(host: Host, options: Options) -> Self {
        Self {
            host,
            options,
            keeps_ir: false,
            analyser: Analyser::default(),
            translator: Translator::default(),
            emitter: Emitter::default(),
            resolved: Resolved::default(),
        }
    }

    /// Makes every later shader keep the text of its [IR](Shader::ir).
    pub fn keep_ir(&mut self) {
        self.keeps_ir = true;
    }

    /// The first phase, for the program that the registers of `stage` point to. It reads code, and
    /// no descriptor.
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

    /// The second phase, for the draw that `resolved` is of.
    ///
    /// `next` is the stage that reads this one's outputs, so compile a draw's last stage first.
    /// Outputs that it does not read are dropped, and those that it misses are zeros. Without it,
    /// every output stays.
    pub fn compile(
        &mut self,
        program: &Program,
        registers: &dyn Registers,
        resolved: &Resolved,
        next: Option<&Shader>,
    ) -> Result<Shader, Error> {
        check(&self.host)?;
        let failed = |causes| Error::in_stage(program.stage(), causes);
        let (target, sites) = ((&self.host, &self.options), &program.0.sites);
        let mut ir = self.keeps_ir.then(String::new);
        let inspect = &mut |step, function: &Function| inspect(step, function, ir.as_mut());
        let draw = draw(registers, resolved, next);
        let translated = self.translator.translate(&program.0, draw, target, inspect);
        let mut reflection = translated.map_err(failed)?;

        let source = Source {
            function: self.translator.function(),
            schedule: &self.translator.schedule,
            module: &self.translator.module,
            describe: &|origin| sites[origin as usize].debug_name(),
        };
        let diagnose = |Complaint {
                            origin,
                            cause,
                            message,
                        }| match origin {
            Some(origin) => sites[origin as usize].diagnose(cause, message),
            None => Diagnostic::new(cause, message),
        };
        let emitted = self.emitter.emit(source, target, &mut reflection);
        let spirv = emitted.map_err(|causes| failed(causes.into_iter().map(diagnose).collect()))?;

        let late = self.emitter.approximations.drain(..).map(diagnose);
        reflection.approximations.extend(late);
        if !reflection.approximations.is_empty() {
            if self.options.strict {
                return Err(failed(reflection.approximations));
            }
            reflection.outcome = Outcome::Approximate;
        }
        Ok(Shader {
            spirv,
            reflection,
            key: self.translator.key.clone(),
            ir,
        })
    }

    /// Both phases for every stage of an input. The shaders are in pipeline order.
    pub fn compile_input(&mut self, input: &Input) -> Result<Vec<Shader>, Error> {
        let mut shaders = Vec::with_capacity(input.stages.len());
        let mut resolved = std::mem::take(&mut self.resolved);
        for &stage in input.stages.iter().rev() {
            let program = self.analyse(stage, &input.registers, &input.memory)?;
            input.resolve(&program, &mut resolved);
            let mut shader = self.compile(&program, &input.registers, &resolved, shaders.last())?;
            shader.reflection.assumptions.clone_from(&input.assumptions);
            shaders.push(shader);
        }
        self.resolved = resolved;
        shaders.reverse();
        Ok(shaders)
    }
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

/// Looks at the function after a step. A build with debug assertions verifies it.
fn inspect(step: Step, function: &Function, text: Option<&mut String>) {
    if cfg!(debug_assertions)
        && let Err(fault) = mersey_ir::verify(function)
    {
        panic!("after {step}: {fault}\n{function}");
    }
    if let Some(text) = text {
        let gap = if text.is_empty() { "" } else { "\n" };
        *text += &format!("{gap}; after {step}\n{function}");
    }
}
