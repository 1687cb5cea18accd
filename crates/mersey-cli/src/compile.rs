//! `mersey compile`.

use std::path::PathBuf;

use indicatif::ProgressBar;
use mersey::{Compiler, Outcome, Overrides, Profile, Reflection, Shader};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::console::{At, Console, Result};
use crate::flags::{CompilerFlags, GuestFlags};
use crate::inputs::{self, Source};
use crate::outputs::{self, Output, Outputs, little_endian};
use crate::summary::{Summary, Tally};

/// How many inputs have their outputs in memory at once.
const BATCH: usize = 256;

#[derive(clap::Args)]
pub struct Arguments {
    /// Shader files, jobs, or folders to search for them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Where NAME.STAGE.spv and NAME.STAGE.json go [default: beside each input]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// What to write beside the reflection
    #[arg(long, value_enum, ignore_case = true, default_value = "spv")]
    emit: Emit,
    /// How many inputs to compile at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    compiler: CompilerFlags,
    #[command(flatten)]
    guest: GuestFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// A SPIR-V module; for an Adreno, the machine code and its assembly
    Spv,
    /// mersey's IR, as text
    Ir,
}

/// What compiling one input gave, before anything is written.
struct Compiled {
    files: Result<Vec<Output>>,
    approximate: Vec<Reflection>,
    tally: Tally,
}

pub fn compile(arguments: &Arguments, console: &mut Console) -> Result<()> {
    let (overrides, profile) = (
        arguments.guest.overrides()?,
        arguments.compiler.profile(None),
    );
    profile.check()?;
    let sources = inputs::find(&arguments.inputs, console);
    let read = sources.iter().flat_map(Source::files);
    let mut outputs = Outputs::sparing(
        read.chain(arguments.guest.fetch_shader.clone())
            .chain(arguments.guest.copy_shader.clone()),
    );
    let threads = ThreadPoolBuilder::new()
        .num_threads(arguments.threads.unwrap_or(0).into())
        .build()?;
    let is_search = arguments
        .inputs
        .iter()
        .any(|path| inputs::is_searched(path));
    let progress = if is_search {
        ProgressBar::new(sources.len() as u64)
    } else {
        ProgressBar::hidden()
    };
    let mut summary = Summary::default();

    // Names are claimed and messages printed in the order of the inputs, whatever the threads do.
    for batch in sources.chunks(BATCH) {
        let compile = |compiler: &mut Compiler, source| {
            arguments.compile_one(compiler, source, (&profile, &overrides), console)
        };
        let mut compiled = Vec::new();
        threads
            .install(|| compiled.par_extend(batch.par_iter().map_init(Compiler::default, compile)));
        for (source, Compiled { files, .. }) in batch.iter().zip(&mut compiled) {
            keep_if(files, |files| outputs.claim(&source.path, files));
        }
        threads.install(|| {
            compiled
                .par_iter_mut()
                .for_each(|it| keep_if(&mut it.files, outputs::write_all))
        });
        progress.suspend(|| {
            for (source, compiled) in batch.iter().zip(compiled) {
                report(source, compiled, &mut summary, console);
            }
        });
        progress.inc(batch.len() as u64);
    }
    progress.finish_and_clear();
    if is_search && !sources.is_empty() {
        console.note(summary);
    }
    Ok(())
}

fn keep_if(files: &mut Result<Vec<Output>>, step: impl FnOnce(&[Output]) -> Result<()>) {
    if let Ok(Err(failure)) = files.as_deref().map(step) {
        *files = Err(failure);
    }
}

fn report(source: &Source, compiled: Compiled, summary: &mut Summary, console: &mut Console) {
    for reflection in &compiled.approximate {
        console.warn_if_approximate(&source.path, reflection);
    }
    let Some(files) = console.report(compiled.files) else {
        return summary.add_failure(compiled.tally);
    };
    console.print(String::from_iter(
        files
            .iter()
            .map(|file| format!("{}\n", file.path.display())),
    ));
    summary.add_success(compiled.tally);
}

impl Arguments {
    fn compile_one(
        &self,
        compiler: &mut Compiler,
        source: &Source,
        (profile, overrides): (&Profile, &Overrides),
        console: &Console,
    ) -> Compiled {
        if self.emit == Emit::Ir {
            compiler.keep_ir();
        }
        let (mut approximate, mut tally) = (Vec::new(), Tally::default());
        let files = source.read(overrides, console).and_then(|input| {
            let own = input
                .as_ref()
                .ok()
                .and_then(|it| it.profile())
                .map(|saved| self.compiler.profile(Some(saved)));
            let profile = own.as_ref().unwrap_or(profile);
            let shaders = input.and_then(|input| compiler.compile_input(profile, &input));
            let shaders = shaders
                .inspect_err(|error| tally = Tally::of_failure(error.diagnostics()))
                .at(&source.path)?;
            tally = Tally::of_shaders(&shaders);
            let reflections = shaders.iter().map(Shader::reflection);
            approximate.extend(
                reflections
                    .filter(|it| it.outcome != Outcome::Exact)
                    .cloned(),
            );
            let files = shaders
                .iter()
                .map(|shader| self.files(source, profile, shader));
            Ok(files
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect())
        });
        Compiled {
            files,
            approximate,
            tally,
        }
    }

    #[cfg_attr(not(feature = "adreno"), expect(unused_variables))]
    fn files(&self, source: &Source, profile: &Profile, shader: &Shader) -> Result<Vec<Output>> {
        let file = |extension: &str, bytes| {
            let mut name = source.name();
            name.push(format!(
                ".{}.{extension}",
                shader.reflection().stage.short_name()
            ));
            let path = match &self.out_dir {
                Some(folder) => folder.join(name),
                None => source.path.with_file_name(name),
            };
            Output { path, bytes }
        };
        let mut files = match self.emit {
            #[cfg(feature = "adreno")]
            Emit::Spv if shader.machine_code().is_some() => {
                crate::adreno::files(source, profile, shader)
                    .map(|(extension, bytes)| file(extension, bytes))
                    .collect()
            }
            Emit::Spv => vec![file("spv", little_endian(shader.spirv()))],
            Emit::Ir => vec![file(
                "ir",
                shader
                    .ir()
                    .ok_or("the compiler kept no IR")
                    .at(&source.path)?
                    .into(),
            )],
        };
        let reflection = serde_json::to_string_pretty(shader.reflection()).at(&source.path)? + "\n";
        files.push(file("json", reflection.into()));
        Ok(files)
    }
}
