//! The last step: thread IR to SPIR-V, or to an Adreno's machine code.

use mersey_emit_spirv::{Emitter, Source};
use mersey_interface::{Diagnostic, Outcome, Reflection};
use mersey_ir::ThreadShader;
use mersey_lift::{Program, Settings};

use crate::listing::Steps;
use crate::shader::Shader;
use crate::stage::Stage;

#[derive(Debug, Default)]
pub(crate) struct Backend {
    emitter: Emitter,
    #[cfg(feature = "adreno")]
    adreno: mersey_emit_adreno::Backend,
}

impl Backend {
    /// Emits a shader of a program, or one that is generated behind it, and completes its reflection.
    pub fn emit(
        &mut self,
        thread: &ThreadShader,
        mut reflection: Reflection,
        program: &Program,
        Settings {
            host,
            options,
            links,
            ..
        }: Settings<'_>,
        steps: Steps,
    ) -> Result<Shader, Vec<Diagnostic>> {
        let is_own = thread.module.stage == program.host_stage();
        let explain = |all: Vec<mersey_ir::Diagnostic>| {
            program.explain(all.into_iter().map(|it| mersey_ir::Diagnostic {
                origin: it.origin.filter(|_| is_own),
                ..it
            }))
        };
        let conclude = |reflection: &mut Reflection, approximations| {
            mersey_lift::describe_words(program, reflection);
            reflection.approximations.extend(explain(approximations));
            if !reflection.approximations.is_empty() {
                if options.strict {
                    return Err(std::mem::take(&mut reflection.approximations));
                }
                reflection.outcome = Outcome::Approximate;
            }
            Ok(())
        };

        let words = match host.adreno {
            #[cfg(feature = "adreno")]
            Some(adreno) => {
                crate::machine_code::refuse_waves(adreno, &reflection)?;
                let feeds = match program.stage {
                    mersey_gcn::Stage::Ls => Some(crate::HostStage::TessellationControl),
                    mersey_gcn::Stage::Es => Some(crate::HostStage::Geometry),
                    _ => thread.module.generated.stages().next(),
                };
                let compiled = self.adreno.compile(
                    thread,
                    (feeds, links.next),
                    (adreno, options),
                    &mut reflection,
                );
                let (words, approximations) = compiled.map_err(explain)?;
                conclude(&mut reflection, approximations)?;
                words
            }
            _ => {
                let listing = steps.listing.as_ref().filter(|_| options.debug_info);
                let source = Source {
                    next: links.next.unwrap_or_default(),
                    listing: listing.map(|it| (&it.text[..], &it.lines[..])),
                    describe: &|origin| match is_own {
                        true => program.inst(origin).debug_name(),
                        false => "generated".into(),
                    },
                };
                let written = self
                    .emitter
                    .write(thread, source, (host, options), &mut reflection);
                conclude(&mut reflection, written.map_err(explain)?)?;
                if options.describe {
                    let json = serde_json::to_string(&reflection)
                        .expect("a reflection's maps have strings for keys");
                    self.emitter.describe(&json);
                }
                self.emitter
                    .finish()
                    .map_err(|limit| explain(vec![limit]))?
            }
        };
        Ok(Shader {
            guest: options.guest,
            stage: Stage::of(program.stage),
            words,
            reflection,
            ir: steps.text,
        })
    }
}
