//! From one program to its shader, and to the shaders that are generated behind it.

use std::sync::Arc;

use mersey_emit_spirv::{Emitter, Source};
use mersey_ir::{Diagnostic as Complaint, Function};
use mersey_lift::{Request, Step, Translator};

use crate::listing::Listing;
use crate::{Diagnostic, Outcome, Reflection, Shader, Stage};

type Result<T> = std::result::Result<T, Vec<Diagnostic>>;

#[derive(Debug, Default)]
pub(crate) struct Backend {
    pub translator: Translator,
    emitter: Emitter,
    #[cfg(feature = "adreno")]
    adreno: mersey_emit_adreno::Backend,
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
        let listing =
            (self.keeps_ir || request.options.debug_info).then(|| Listing::of(request.program));
        if let Some((ir, listing)) = shader.ir.as_mut().zip(listing.as_ref()) {
            *ir = format!("; after decoding\n{}", listing.text);
        }
        let watch = &mut |step, function: &Function| {
            inspect(step, function, shader.ir.as_mut(), listing.as_ref())
        };
        self.translator
            .translate(request, &mut shader.reflection, watch)?;
        shader.reflection.assume(assumptions);
        self.emit(
            request,
            &mut shader,
            listing.as_ref().filter(|_| request.options.debug_info),
        )?;
        let mut followers = Vec::new();
        for stage in self.translator.followers() {
            let mut shader = self.blank(request, Reflection::new(stage));
            let watch =
                &mut |step, function: &Function| inspect(step, function, shader.ir.as_mut(), None);
            self.translator
                .generate(request.links, &mut shader.reflection, watch);
            self.emit(request, &mut shader, None)?;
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
            words: Vec::new(),
            reflection,
            ir,
        }
    }

    /// Writes the translator's result into a shader.
    fn emit(
        &mut self,
        request: &Request<'_>,
        shader: &mut Shader,
        listing: Option<&Listing>,
    ) -> Result<()> {
        let (program, reflection) = (request.program, &mut shader.reflection);
        let is_generated = reflection.stage != program.role.host_stage();
        let site = |origin| (!is_generated).then(|| program.site(origin));
        let diagnose = |Complaint {
                            origin,
                            cause,
                            message,
                        }| match origin.and_then(site) {
            Some(site) => site.diagnose(cause, message),
            None => Diagnostic::new(cause, message),
        };
        let failed = |causes: Vec<Complaint>| Vec::from_iter(causes.into_iter().map(diagnose));
        let conclude = |reflection: &mut Reflection, complaints: &mut Vec<Complaint>| {
            reflection
                .approximations
                .extend(complaints.drain(..).map(diagnose));
            if !reflection.approximations.is_empty() {
                if request.options.strict {
                    return Err(std::mem::take(&mut reflection.approximations));
                }
                reflection.outcome = Outcome::Approximate;
            }
            Ok(())
        };
        let (schedule, module) = (self.translator.schedule(), &self.translator.module);

        #[cfg(feature = "adreno")]
        if let Some(adreno) = request.host.adreno {
            crate::machine_code::refuse_waves(adreno, reflection)?;
            let feeds = match program.stage {
                mersey_gcn::Stage::Ls => Some(crate::HostStage::TessellationControl),
                mersey_gcn::Stage::Es => Some(crate::HostStage::Geometry),
                _ => self.translator.followers().next().filter(|_| !is_generated),
            };
            let source = mersey_emit_adreno::Source {
                ir: self.translator.builder(),
                schedule,
                module,
                feeds,
            };
            shader.words = self
                .adreno
                .compile(source, (adreno, request.options), reflection)
                .map_err(failed)?;
            return conclude(reflection, &mut self.adreno.approximations);
        }

        let source = Source {
            function: self.translator.function(),
            schedule,
            module,
            next: request.links.next.unwrap_or_default(),
            listing: listing.map(|it| (&it.text[..], &it.lines[..])),
            describe: &|origin| site(origin).map_or("generated".into(), |site| site.debug_name()),
        };
        self.emitter
            .write(source, (request.host, request.options), reflection)
            .map_err(failed)?;
        conclude(reflection, &mut self.emitter.approximations)?;
        if request.options.describe {
            let json = serde_json::to_string(reflection)
                .expect("a reflection's maps have strings for keys");
            self.emitter.describe(&json);
        }
        shader.words = self.emitter.finish().map_err(|limit| failed(vec![limit]))?;
        Ok(())
    }
}

/// Looks at the function after a step. A build with debug assertions verifies it.
fn inspect(step: Step, function: &Function, text: Option<&mut String>, listing: Option<&Listing>) {
    if cfg!(debug_assertions)
        && let Err(fault) = mersey_ir::verify(function)
    {
        panic!("after {step}: {fault}\n{function}");
    }
    if let Some(text) = text {
        let gap = if text.is_empty() { "" } else { "\n" };
        *text += &match listing {
            Some(listing) => format!(
                "{gap}; after {step}\n{}",
                function.with_places(&|origin| listing.places[origin as usize].clone())
            ),
            None => format!("{gap}; after {step}\n{function}"),
        };
    }
}
