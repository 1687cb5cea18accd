//! `mersey disasm`.

use std::path::{Path, PathBuf};

use mersey_gcn::{ShaderFile, Stage};
use mersey_job::{Job, Work};

use crate::console::{At, Console, Failure, Result};
use crate::flags::{ModeFlag, hardware_stage};
use crate::inputs::{self, Source, read_shader_file};

#[derive(clap::Args)]
pub struct Arguments {
    /// A shader file, a job, a folder to search for them, or `-` for standard input
    input: PathBuf,
    /// The stage of a job, if it has several: vs, ps, cs, es, gs, ls or hs
    #[arg(long, value_parser = hardware_stage)]
    stage: Option<Stage>,
    #[command(flatten)]
    mode: ModeFlag,
}

pub fn disasm(arguments: &Arguments, console: &mut Console) -> Result<()> {
    let listing =
        |source: &Source, stage| Ok(arguments.mode.isa().disassemble(&code(source, stage)?));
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
    let [low, high] = [stage.pgm_lo(), stage.pgm_hi()].map(|it| job.registers.get(it.0));
    u64::from(high & 0xff) << 40 | u64::from(low) << 8
}

fn stages_of(job: &Job) -> Vec<Stage> {
    Stage::ALL
        .into_iter()
        .filter(|&stage| address(job, stage) != 0)
        .collect()
}

pub fn code(source: &Source, stage: Option<Stage>) -> Result<Vec<u32>> {
    let path = &source.path;
    if source.is_job() {
        code_in_job(path, stage)
    } else {
        Ok(ShaderFile::parse(&read_shader_file(path)?).at(path)?.code)
    }
}

fn code_in_job(path: &Path, stage: Option<Stage>) -> Result<Vec<u32>> {
    let job = Job::load(path)?;
    let (address, present) = (|stage| address(&job, stage), stages_of(&job));
    let stage = match (stage, &job.work, &present[..]) {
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
    Ok(ShaderFile::parse(bytes).map_or_else(|_| words(), |file| file.code))
}
