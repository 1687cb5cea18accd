//! From one program to its shader, and to the shaders that are generated behind it.

use std::sync::Arc;

use mersey_ir::Function;
use mersey_lift::{Request, Step, Translator};
use mersey_spirv::{Complaint, Emitter, Source};

use crate::{Diagnostic, Outcome, Reflection, Shader, Stage, Varying};

type Result<T> = std::result::Result<T, Vec<Diagnostic>>;

#[derive(Debug, Default)]
pub(crate) struct Backend {
    pub translator: Translator,
    emitter: Emitter,
    pub keeps_ir: bool,
}

impl Backend {
    /// The shader of a program, and those that follow it, in pipeline order.
    pub fn compile(
        &mut self,
        request: &Request<'_>,
        assumptions: &Arc<[String]>,
    ) -> Result<(Shader, Vec<Shader>)> {
        let mut shader = self.blank(request, Reflection::new(request.program.role.host_stage()));
        let watch = &mut |step, function: &Function| inspect(step, function, shader.ir.as_mut());
        self.translator
            .translate(request, &mut shader.reflection, watch)?;
        shader.reflection.assume(assumptions);
        self.emit(request, &mut shader)?;
        let mut followers = Vec::new();
        for stage in self.translator.followers() {
            let mut shader = self.blank(request, Reflection::new(stage));
            let watch =
                &mut |step, function: &Function| inspect(step, function, shader.ir.as_mut());
            self.translator
                .generate(request.links, &mut shader.reflection, watch);
            self.emit(request, &mut shader)?;
            followers.push(shader);
        }
        Ok((shader, followers))
    }

    fn blank(&self, request: &Request<'_>, reflection: Reflection) -> Shader {
        let (stage, ir) = (
            Stage::of(request.program.stage),
            self.keeps_ir.then(String::new),
        );
        Shader {
            stage,
            spirv: Vec::new(),
            reflection,

            ir,
        }
    }

    /// Writes the translator's result into a shader.
    fn emit(&mut self, request: &Request<'_>, shader: &mut Shader) -> Result<()> {
        let (program, reflection) = (request.program, &mut shader.reflection);
        let is_generated = reflection.stage != program.role.host_stage();
        let next: &[Varying] = request.links.next.unwrap_or_default();
        let source = Source {
            function: self.translator.function(),
            schedule: self.translator.schedule(),
            module: &self.translator.module,
            next,
            describe: &|origin| {
                if is_generated {
                    "generated".into()
                } else {
                    program.site(origin).debug_name()
                }
            },
        };
        let diagnose = |Complaint {
                            origin,
                            cause,
                            message,
                        }| match origin.filter(|_| !is_generated) {
            Some(origin) => program.site(origin).diagnose(cause, message),
            None => Diagnostic::new(cause, message),
        };
        let written = self
            .emitter
            .write(source, (request.host, request.options), reflection);
        written.map_err(|causes| Vec::from_iter(causes.into_iter().map(diagnose)))?;
        reflection
            .approximations
            .extend(self.emitter.approximations.drain(..).map(diagnose));
        if !reflection.approximations.is_empty() {
            if request.options.strict {
                return Err(std::mem::take(&mut reflection.approximations));
            }
            reflection.outcome = Outcome::Approximate;
        }
        if request.options.describe {
            let json = serde_json::to_string(reflection)
                .expect("a reflection's maps have strings for keys");
            self.emitter.describe(&json);
        }
        shader.spirv = self
            .emitter
            .finish()
            .map_err(|limit| vec![diagnose(limit)])?;
        Ok(())
    }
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
