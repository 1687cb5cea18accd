//! `mersey disasm`.

use std::path::{Path, PathBuf};

use mersey::Overrides;
use mersey_gcn::{Generation, Guest, Isa, Register, ShaderFile, Stage};
use mersey_job::{Job, Work};

use crate::console::{Console, Failure, Result};
use crate::flags::{ModeFlags, hardware_stage};
use crate::inputs::{self, Source, check_guest};

#[derive(clap::Args)]
pub struct Arguments {
    /// A shader file, a job, a folder to search for them, or `-` for standard input
    input: PathBuf,
    /// The stage of a job, if it has several: vs, ps, cs, es, gs, ls or hs
    #[arg(long, value_parser = hardware_stage)]
    stage: Option<Stage>,
    #[command(flatten)]
    mode: ModeFlags,
}

/// A program, and what its input says about its instruction set.
pub struct Code {
    pub words: Vec<u32>,
    pub generation: Generation,
    /// Whether its waves have 32 lanes.
    is_wave32: Option<bool>,
}

impl Code {
    /// A PS5's listing opens with the size of its waves, since masks are spelled by that.
    fn listing(&self, mode: &ModeFlags) -> String {
        let stated = self
            .is_wave32
            .map(|it| if it { Isa::Rdna32 } else { Isa::Rdna64 });
        let (isa, source) = match mode.isa(self.generation).or(stated) {
            Some(isa) => (isa, ""),
            None => (
                self.generation.isa_of(&self.words),
                ", as the code suggests",
            ),
        };
        let title = isa.is_rdna().then(|| {
            format!(
                "; PS5, in waves of {}{source}\n",
                Guest::with_isa(isa).lanes
            )
        });
        title.unwrap_or_default() + &isa.disassemble(&self.words)
    }
}

pub fn disasm(arguments: &Arguments, console: &mut Console) -> Result<()> {
    let listing = |source: &Source, stage| {
        Ok(code(source, stage, arguments.mode.guest)?.listing(&arguments.mode))
    };
    if !inputs::is_searched(&arguments.input) {
        console.print(listing(&Source::named(&arguments.input), arguments.stage)?);
        return Ok(());
    }
    for source in inputs::find(std::slice::from_ref(&arguments.input), console) {
        let job = source
            .is_job()
            .then(|| Job::load(&source.path).ok())
            .flatten();
        let wanted = |it: &Stage| arguments.stage.is_none_or(|stage| stage == *it);
        let stages = job.map_or(vec![None], |job| {
            stages_of(&job)
                .into_iter()
                .filter(wanted)
                .map(Some)
                .collect()
        });
        for stage in stages {
            let title = format!(
                "{}{}",
                source.path.display(),
                stage.map_or(String::new(), |it| format!(", {it}"))
            );
            if let Some(text) = console.report(listing(&source, stage)) {
                console.print(format_args!(
                    "; {}\n{text}\n",
                    title.replace(char::is_control, "?")
                ));
            }
        }
    }
    Ok(())
}

fn address(job: &Job, stage: Stage) -> u64 {
    let stage = Guest::of_console(job.guest).entry_stage(stage);
    let [low, high] = [stage.pgm_lo(), stage.pgm_hi()].map(|it| job.registers.get(it.0));
    u64::from(high & 0xff) << 40 | u64::from(low) << 8
}

fn stages_of(job: &Job) -> Vec<Stage> {
    // The address of a merged program is in the registers of its first half.
    let is_apart = |stage| {
        !(Guest::of_console(job.guest).isa.is_rdna() && matches!(stage, Stage::Es | Stage::Ls))
    };
    Stage::ALL
        .into_iter()
        .filter(|&stage| is_apart(stage) && address(job, stage) != 0)
        .collect()
}

pub fn code(source: &Source, stage: Option<Stage>, guest: Option<mersey::Console>) -> Result<Code> {
    if source.is_job() {
        return code_in_job(&source.path, stage, guest);
    }
    let mut overrides = Overrides::default();
    overrides.guest = guest;
    let file = source.shader_file(&overrides)?;
    let is_wave32 = file
        .stage
        .map(Guest::wave32_field)
        .and_then(|field| Some(file.register(Register(field.dword))? & field.mask() != 0));
    Ok(Code {
        generation: file.generation,
        is_wave32,
        words: file.code,
    })
}

fn code_in_job(path: &Path, stage: Option<Stage>, guest: Option<mersey::Console>) -> Result<Code> {
    let job = Job::load(path)?;
    check_guest(path, &job, guest)?;
    let guest = Guest::of_console(job.guest);
    let (address, present) = (|stage| address(&job, stage), stages_of(&job));
    let stage = match (stage, &job.work, &present[..]) {
        (Some(Stage::Vs), ..) if guest.isa.is_rdna() && address(Stage::Vs) == 0 => Stage::Gs,
        (Some(stage), ..) | (None, _, &[stage]) => stage,
        (None, Some(Work::Dispatch(_)), _) => Stage::Cs,
        (None, _, []) => return Err(Failure::at(path, "no stage has a program's address")),
        (None, ..) => {
            let names = Vec::from_iter(present.iter().map(|stage| stage.name())).join(", ");
            return Err(Failure::at(
                path,
                format_args!("choose one of {names} with --stage"),
            ));
        }
    };

    let bytes = job.memory.bytes_at(address(stage));
    if bytes.is_empty() {
        let message = format_args!("{stage}: no code is mapped at {:#x}", address(stage));
        return Err(Failure::at(path, message));
    }
    // A trailer says where the code ends. Without one, all that may belong to it is shown, even
    // if it is faulty.
    let bytes = &bytes[..bytes.len().min(ShaderFile::MAX_BYTES)];
    let words = || {
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect()
    };
    let generation = guest.generation();
    Ok(Code {
        words: ShaderFile::parse_for(Some(generation), bytes)
            .map_or_else(|_| words(), |file| file.code),
        generation,
        is_wave32: Some(guest.in_stage(stage, &job.registers).lanes == 32),
    })
}
