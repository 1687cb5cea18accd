//! The compiler: from the programs of a draw to its linked shaders.

use std::borrow::Cow;
use std::sync::Arc;

use mersey_lift::{Analyser, Program};
use mersey_resolve::{AnyRegisters, Key, Trace};
use smallvec::SmallVec;

use crate::pipeline::{Part, Pipeline};
use crate::snapshot::Analysis;
use crate::variant::Shaders;
use crate::{Error, Input, Options, Profile, Resolver, Shader, Snapshot, Variant};

/// Compiles shaders. It keeps its memory between compiles, so reuse it: one for each thread.
#[derive(Debug, Default)]
pub struct Compiler {
    analyser: Analyser,
    pipeline: Pipeline,
    key: Key,
    words: Vec<u32>,
    trace: Trace,
}

impl Compiler {
    /// Makes every later shader keep the text of its [IR](Shader::ir).
    pub fn keep_ir(&mut self) {
        self.pipeline.keeps_ir = true;
    }

    /// Compiles the variant for a draw, for the profile that it was resolved with. The result
    /// depends on nothing but the snapshot.
    pub fn compile(&mut self, snapshot: &Snapshot) -> Variant {
        let found;
        let analysis = match &snapshot.analysis {
            Some(analysis) => analysis,
            None => {
                found = self.analyse(snapshot);
                &found
            }
        };
        self.key.0.clear();
        let shaders = self.compile_analysed(snapshot, analysis);
        Variant::compiled(snapshot, analysis, self.key.clone(), shaders)
    }

    fn analyse(&mut self, Snapshot { profile, guest, .. }: &Snapshot) -> Analysis {
        let mut resolver = Resolver::new(profile);
        std::mem::swap(&mut resolver.analyser, &mut self.analyser);
        let analysis = resolver.resolve(guest.work, guest, guest).analysis();
        self.analyser = resolver.analyser;
        analysis
    }

    fn compile_analysed(
        &mut self,
        Snapshot { profile, guest, .. }: &Snapshot,
        analysis: &Analysis,
    ) -> Shaders {
        let mut parts = SmallVec::<[Part<'_>; 4]>::new();
        for ((code, words), stage) in analysis.stages.iter().zip(0..) {
            let program = code
                .program
                .as_ref()
                .map_err(|causes| Error::in_stage(code.stage, causes.clone()))?;
            let draw = mersey_resolve::Draw {
                generation: program.guest.generation(),
                registers: AnyRegisters::new(guest),
                words: &analysis.words[words.clone()],
                stage,
            };
            parts.push(part(program, draw, code.id, profile.options()));
        }
        self.pipeline
            .run(profile, guest.work, &parts, &Arc::default(), &mut self.key)
    }

    /// Analyses and compiles every stage of an input. The shaders are in pipeline order.
    pub fn compile_input(
        &mut self,
        profile: &Profile,
        input: &Input,
    ) -> Result<Vec<Shader>, Error> {
        let profile = &profile.for_guest(input.guest);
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
        self.key.0.clear();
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
            let draw = mersey_resolve::Draw {
                generation: program.guest.generation(),
                registers: AnyRegisters::new(registers),
                words,
                stage,
            };
            parts.push(part(program, draw, id, options));
        }
        let key = &mut self.key;
        let shaders = self
            .pipeline
            .run(profile, input.work, &parts, &input.assumptions, key);
        drop(parts);
        programs
            .into_iter()
            .rev()
            .for_each(|it| self.analyser.recycle(it));
        shaders
    }
}

/// A program with its options, as any tweak for its `id` changes them.
fn part<'a>(
    program: &'a Program,
    draw: mersey_resolve::Draw<'a>,
    id: Option<u64>,
    all: &'a Options,
) -> Part<'a> {
    let (tweak, mut options) = (id.and_then(|id| all.tweaks.get(&id)), Cow::Borrowed(all));
    if let Some(tweak) = tweak {
        let options = options.to_mut();
        options.form = tweak.form.or(all.form);
        options.relaxed_floats = tweak.relaxed_floats.unwrap_or(all.relaxed_floats);
        options.loop_turns = tweak.loop_turns.or(all.loop_turns);
    }
    let replacement = tweak.and_then(|it| it.spirv.as_deref());
    Part {
        program,
        draw,
        options,
        replacement,
    }
}
