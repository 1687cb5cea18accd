//! The compiler: from the programs of a draw to its linked shaders.

use std::borrow::Cow;
use std::sync::Arc;

use mersey_lift::program::{Analyser, Program};
use mersey_lift::resolve::Trace;
use mersey_lift::{Links, Request, Supply, state};
use smallvec::SmallVec;

use crate::backend::Backend;
use crate::variant::Shaders;
use crate::{
    Draw, Error, Host, Input, Options, Profile, Resolver, Shader, Snapshot, Stage, Tweak, Variant,
    Work,
};

/// Compiles shaders. It keeps its memory between compiles, so reuse it: one for each thread.
#[derive(Debug, Default)]
pub struct Compiler {
    analyser: Analyser,
    backend: Backend,
    words: Vec<u32>,
    trace: Trace,
}

/// One stage to compile.
struct Part<'a> {
    program: &'a Program,
    draw: state::Draw<'a>,
    /// That of its [`Identity`](crate::Identity).
    id: Option<u64>,
}

impl Compiler {
    /// Makes every later shader keep the text of its [IR](Shader::ir).
    pub fn keep_ir(&mut self) {
        self.backend.keeps_ir = true;
    }

    /// Compiles the variant for a draw, for the profile that it was resolved with. The result
    /// depends on nothing but the snapshot.
    pub fn compile(&mut self, snapshot: &Snapshot) -> Variant {
        let mut resolver = Resolver::new(&snapshot.profile);
        std::mem::swap(&mut resolver.analyser, &mut self.analyser);
        let draw = resolver.resolve(snapshot.guest.work, &snapshot.guest, &snapshot.guest);
        self.backend.translator.key.0.clear();
        let shaders = self.compile_draw(&snapshot.profile, &draw);
        let variant = Variant::compiled(
            snapshot,
            draw.id,
            self.backend.translator.key.clone(),
            shaders,
        );
        self.analyser = resolver.analyser;
        variant
    }

    fn compile_draw(&mut self, profile: &Profile, draw: &Draw<'_>) -> Shaders {
        let mut parts = Vec::new();
        for (code, stage) in draw.programs().zip(0..) {
            let program = code
                .program
                .as_ref()
                .map_err(|causes| Error::in_stage(code.stage, causes.clone()))?;
            parts.push(Part {
                program,
                draw: draw.state(stage),
                id: code.id,
            });
        }
        link(
            &mut self.backend,
            profile,
            (draw.work, &parts),
            &Arc::default(),
        )
    }

    /// Analyses and compiles every stage of an input. The shaders are in pipeline order.
    pub fn compile_input(
        &mut self,
        profile: &Profile,
        input: &Input,
    ) -> Result<Vec<Shader>, Error> {
        let (registers, memory, options) = (&input.registers, &input.memory, profile.options());
        let mut programs = SmallVec::<[Program; 4]>::new();
        for stage in input.stages() {
            let analysed =
                self.analyser
                    .analyse(options.into(), stage.hardware(), registers, memory);
            programs.push(analysed.map_err(|causes| Error::in_stage(stage, causes))?);
        }
        self.words
            .resize(programs.iter().map(Program::words).sum(), 0);
        self.trace.clear();
        let (mut parts, mut rest) = (SmallVec::<[Part<'_>; 4]>::new(), &mut self.words[..]);
        for (program, stage) in programs.iter().zip(0..) {
            let (words, after) = rest.split_at_mut(program.words());
            rest = after;
            program.resolve((registers, memory), words, &mut self.trace);
            input.supply_descriptors(program, words);
            let id = if options.tweaks.is_empty() {
                None
            } else {
                input.id(program.stage)
            };
            parts.push(Part {
                program,
                draw: state::Draw {
                    registers,
                    words,
                    stage,
                },
                id,
            });
        }
        self.backend.translator.key.0.clear();
        let shaders = link(
            &mut self.backend,
            profile,
            (input.work, &parts),
            &input.assumptions,
        );
        drop(parts);
        programs
            .into_iter()
            .rev()
            .for_each(|it| self.analyser.recycle(it));
        shaders
    }
}

impl<'a> Part<'a> {
    fn tweak(&self, options: &'a Options) -> Option<&'a Tweak> {
        options.tweaks.get(&self.id?)
    }

    fn options(&self, options: &'a Options) -> Cow<'a, Options> {
        let Some(tweak) = self.tweak(options) else {
            return Cow::Borrowed(options);
        };
        let mut options = options.clone();
        options.form = tweak.form.or(options.form);
        options.relaxed_floats = tweak.relaxed_floats.unwrap_or(options.relaxed_floats);
        options.loop_turns = tweak.loop_turns.or(options.loop_turns);
        Cow::Owned(options)
    }

    fn request(&self, host: &'a Host, options: &'a Options, links: Links<'a>) -> Request<'a> {
        Request {
            program: self.program,
            draw: self.draw,
            host,
            options,
            links,
        }
    }

    fn failed(&self) -> impl FnOnce(Vec<crate::Diagnostic>) -> Error {
        |causes| Error::in_stage(Stage::of(self.program.stage), causes)
    }
}

/// What a stage supplies is learnt going forward, and what is read of it going back.
fn link(
    backend: &mut Backend,
    profile: &Profile,
    (work, parts): (Work, &[Part<'_>]),
    assumptions: &Arc<[String]>,
) -> Shaders {
    profile.check()?;
    let host = profile.host();
    let mut supplies = SmallVec::<[Option<Supply>; 6]>::from_iter([None]);
    for part in &parts[..parts.len() - 1] {
        let links = Links {
            supply: supplies.last().and_then(Option::as_ref),
            ..Links::default()
        };
        let options = part.options(profile.options());
        let request = part.request(host, &options, links);
        supplies.push(backend.translator.supply(&request).map_err(part.failed())?);
    }
    let wanted = if let Work::Alone(_) = work {
        1
    } else {
        parts.len()
    };
    let mut shaders: Vec<Shader> = Vec::with_capacity(wanted);
    for (at, part) in parts.iter().enumerate().rev().take(wanted) {
        let links = Links {
            has_previous: at > 0,
            supply: supplies[at].as_ref(),
            next: shaders.last().map(|next| &next.reflection.inputs[..]),
        };
        let options = part.options(profile.options());
        let request = part.request(host, &options, links);
        let (mut shader, followers) = backend
            .compile(&request, assumptions)
            .map_err(part.failed())?;
        if let Some(spirv) = part
            .tweak(profile.options())
            .and_then(|it| it.spirv.as_ref())
            .filter(|_| host.adreno.is_none())
        {
            shader.words.clone_from(spirv);
        }
        shaders.extend(followers.into_iter().rev());
        shaders.push(shader);
    }
    shaders.reverse();
    Ok(shaders)
}
