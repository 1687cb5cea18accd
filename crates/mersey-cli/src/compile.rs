//! `mersey compile`.

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use mersey::{Compiler, Outcome, Overrides, Profile, Reflection, Shader};
use mersey_view::Entry;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::console::{At, Console, Result, wrong_call};
use crate::emit::{Emit, Step};
use crate::explain::explain;
use crate::flags::{CompilerFlags, GuestFlags};
use crate::inputs::{self, Source};
use crate::outputs::{self, Output, Outputs};
use crate::summary::{Summary, Tally};

/// How many inputs have their outputs in memory at once.
const BATCH: usize = 256;

#[derive(clap::Args)]
pub struct Arguments {
    /// Shader files, jobs, folders to search for them, or `-` for standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Where NAME.STAGE.spv and NAME.STAGE.json go [default: beside each input]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// The one file for the output of one stage, without its reflection; `-` for standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "out_dir")]
    output: Option<PathBuf>,
    /// What to write [default: what the extension of --output says, or spv]
    #[arg(long, value_enum, ignore_case = true)]
    emit: Option<Emit>,
    /// Do not list the files that are written
    #[arg(short, long)]
    quiet: bool,
    /// With --emit ir, show only the IR after this step
    #[arg(long, value_enum, ignore_case = true, value_name = "STEP")]
    after: Option<Step>,
    /// How many inputs to compile at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    compiler: CompilerFlags,
    #[command(flatten)]
    guest: GuestFlags,
}

/// What compiling one input gave, before anything is written.
struct Compiled {
    files: Result<Vec<Output>>,
    approximate: Vec<Reflection>,
    tally: Tally,
    /// Its rows in the index of pages.
    entries: Vec<Entry>,
}

pub fn compile(arguments: &Arguments, console: &mut Console) -> Result<()> {
    let (overrides, profile) = (
        arguments.guest.overrides(&arguments.compiler.mode)?,
        arguments.compiler.profile(None),
    );
    profile.check()?;
    if arguments.after.is_some() && arguments.emit() != Emit::Ir {
        wrong_call("--after needs --emit ir");
    }
    if arguments.emit().needs_spirv() && profile.host().adreno.is_some() {
        wrong_call("this --emit is made from SPIR-V, and so needs --target vulkan");
    }
    let sources = inputs::find(&arguments.inputs, console);
    let read = sources.iter().flat_map(Source::files);
    let mut outputs = Outputs::sparing(read.chain(arguments.guest.files()));
    if let Some(path) = arguments.single_output() {
        let [source] = &sources[..] else {
            wrong_call("--output takes one input; give several an --out-dir")
        };
        let compiled = arguments.compile_one(
            &mut Compiler::default(),
            source,
            (&profile, &overrides),
            console,
        );
        compiled
            .approximate
            .iter()
            .for_each(|it| console.warn_if_approximate(&source.path, it));
        let bytes = compiled.files?.swap_remove(0).bytes;
        if !inputs::is_standard(path) {
            return outputs.write(
                &source.path,
                &[Output {
                    path: path.into(),
                    bytes,
                }],
            );
        }
        console.write(&bytes);
        return Ok(());
    }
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
    let (mut summary, mut entries) = (Summary::default(), Vec::new());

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
            for (source, mut compiled) in batch.iter().zip(compiled) {
                if compiled.files.is_err() {
                    compiled.entries.iter_mut().for_each(|it| it.link.clear());
                }
                entries.append(&mut compiled.entries);
                arguments.report(source, compiled, &mut summary, console);
            }
        });
        progress.inc(batch.len() as u64);
    }
    progress.finish_and_clear();
    if is_search && !sources.is_empty() {
        console.note(summary);
    }
    if let Some(folder) = arguments.index_folder().filter(|_| !entries.is_empty()) {
        let index = [Output {
            path: folder.join("index.html"),
            bytes: mersey_view::index(&entries).into(),
        }];
        outputs.write(folder, &index)?;
        if !arguments.quiet {
            console.print(format_args!("{}\n", index[0].path.display()));
        }
    }
    Ok(())
}

fn keep_if(files: &mut Result<Vec<Output>>, step: impl FnOnce(&[Output]) -> Result<()>) {
    if let Ok(Err(failure)) = files.as_deref().map(step) {
        *files = Err(failure);
    }
}

impl Arguments {
    fn report(
        &self,
        source: &Source,
        compiled: Compiled,
        summary: &mut Summary,
        console: &mut Console,
    ) {
        for reflection in &compiled.approximate {
            console.warn_if_approximate(&source.path, reflection);
        }
        let Some(files) = console.report(compiled.files) else {
            return summary.add_failure(compiled.tally);
        };
        if !self.quiet {
            console.print(String::from_iter(
                files
                    .iter()
                    .map(|file| format!("{}\n", file.path.display())),
            ));
        }
        summary.add_success(compiled.tally);
    }

    fn emit(&self) -> Emit {
        let implied = || Emit::of_extension(self.output.as_ref()?.extension()?.to_str()?);
        self.emit.or_else(implied).unwrap_or(Emit::Spv)
    }

    /// What comes from standard input goes to standard output, unless a folder is named.
    fn single_output(&self) -> Option<&Path> {
        let piped = self
            .inputs
            .iter()
            .find(|it| inputs::is_standard(it) && self.out_dir.is_none());
        self.output.as_ref().or(piped).map(PathBuf::as_path)
    }

    /// Where the pages of a search get their index.
    fn index_folder(&self) -> Option<&Path> {
        let searched = self
            .inputs
            .iter()
            .find(|it| self.emit() == Emit::Html && inputs::is_searched(it))?;
        Some(self.out_dir.as_ref().unwrap_or(searched))
    }

    fn path(&self, source: &Source, ending: &str) -> PathBuf {
        let mut name = source.name();
        name.push(ending);
        self.out_dir
            .as_ref()
            .map_or(source.path.with_file_name(&name), |folder| {
                folder.join(&source.subfolder).join(&name)
            })
    }

    fn entries(
        &self,
        source: &Source,
        shaders: std::result::Result<&[Shader], String>,
    ) -> Vec<Entry> {
        let Some(folder) = self.index_folder() else {
            return Vec::new();
        };
        let (page, name) = (
            self.path(source, ".html"),
            source
                .subfolder
                .join(source.name())
                .to_string_lossy()
                .into_owned(),
        );
        let within = page.strip_prefix(folder).into_iter().flatten();
        let link = Vec::from_iter(within.map(|part| part.as_encoded_bytes().to_vec()));
        let entry = |shader: &Shader| {
            let reflection = shader.reflection();
            Entry {
                name: name.clone(),
                link: link.clone(),
                stage: reflection.stage.short_name().into(),
                size: size_of_val(shader.machine_code().unwrap_or(shader.spirv())),
                outcome: format!("{:?}", reflection.outcome).to_lowercase(),
                form: reflection.form.to_string(),
                remark: reflection
                    .approximations
                    .first()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            }
        };
        match shaders {
            Ok(shaders) => shaders.iter().map(entry).collect(),
            Err(remark) => vec![Entry {
                name,
                outcome: "failed".into(),
                remark,
                ..Entry::default()
            }],
        }
    }

    fn compile_one(
        &self,
        compiler: &mut Compiler,
        source: &Source,
        (profile, overrides): (&Profile, &Overrides),
        console: &Console,
    ) -> Compiled {
        if self.emit().needs_ir() {
            compiler.keep_ir();
        }
        let (mut approximate, mut tally, mut entries) = (Vec::new(), Tally::default(), Vec::new());
        let files = source.read(overrides, console).and_then(|input| {
            let saved = input
                .as_ref()
                .ok()
                .and_then(|it| it.profile())
                .map(|saved| self.compiler.profile(Some(saved)));
            let guest = input.as_ref().map(|it| it.guest()).unwrap_or_default();
            let plain = &saved.as_ref().unwrap_or(profile).for_guest(guest);
            // The index gives the size of the module that would be used, which has no names.
            if self.index_folder().is_some() {
                let shaders = input
                    .clone()
                    .and_then(|input| compiler.compile_input(plain, &input));
                entries = self.entries(
                    source,
                    shaders
                        .as_deref()
                        .map_err(|error| error.diagnostics()[0].to_string()),
                );
            }
            let profile = self.emit().profile(plain);
            let shaders = input
                .and_then(|input| compiler.compile_input(&profile, &input))
                .map_err(|error| {
                    tally = Tally::of_failure(error.diagnostics());
                    explain(source, &profile, &error)
                })?;
            tally = Tally::of_shaders(&shaders);
            approximate.extend(
                shaders
                    .iter()
                    .map(Shader::reflection)
                    .filter(|it| it.outcome != Outcome::Exact)
                    .cloned(),
            );
            if self.single_output().is_some() && shaders.len() > 1 && self.emit() != Emit::Html {
                return Err("it has several stages: choose one with --stage, or give an --out-dir")
                    .at(&source.path);
            }
            let files = self
                .emit()
                .files(self.after, source, &profile, &shaders)
                .inspect_err(|reason| tally = Tally::of_refusal(reason))
                .at(&source.path)?;
            Ok(files
                .into_iter()
                .map(|(ending, bytes)| Output {
                    path: self.path(source, &ending),
                    bytes,
                })
                .collect())
        });
        Compiled {
            files,
            approximate,
            tally,
            entries,
        }
    }
}
