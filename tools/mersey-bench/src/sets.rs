//! The shaders that are measured.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mersey::{Compiler, Form, Host, Input, Options, Overrides, Profile};
use mersey_job::{JOB_FILE, Job};
use mersey_run::Original;

use crate::{Result, peers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Floats {
    Exact,
    Relaxed,
}

impl Floats {
    pub const ALL: [Self; 2] = [Self::Exact, Self::Relaxed];

    pub fn name(self) -> &'static str {
        ["exact floats", "relaxed floats"][self as usize]
    }

    pub fn options(self) -> Options {
        let mut options = Options::default();
        options.relaxed_floats = self == Self::Relaxed;
        options
    }

    pub fn profile(self, host: &Host) -> Profile {
        Profile::new(host.clone(), self.options())
    }
}

pub struct Sets {
    pub corpus: PathBuf,
    pub ps4: Option<PathBuf>,
    pub compiles: Vec<peers::Compile>,
    pub round_trips: Vec<peers::RoundTrip>,
}

/// A job whose stages are all in the lane form.
#[derive(Clone)]
pub struct LaneJob {
    /// Such as `aco/cs-blur`.
    pub name: String,
    pub folder: PathBuf,
    pub job: Job,
}

/// A shader file or a `job.json`.
pub fn load(path: &Path) -> Result<Input> {
    Ok(match path.ends_with(JOB_FILE) {
        true => Input::from_job(path, &Overrides::default())?,
        false => Input::from_shader_file(&fs::read(path)?, &Overrides::default())?,
    })
}

pub fn is_in_lane_form(job: &Path) -> Result<bool> {
    let shaders = Compiler::default().compile_input(&Profile::default(), &load(job)?)?;
    Ok(shaders.iter().all(|it| it.reflection().form == Form::Lane))
}

impl Sets {
    pub fn open(shared: &Path, ps4: Option<PathBuf>) -> Result<Self> {
        Ok(Self {
            corpus: shared.join("corpus"),
            ps4,
            compiles: peers::read(&shared.join("reference/peer-baseline.tsv"))?,
            round_trips: peers::read(&shared.join("reference/round-trip.tsv"))?,
        })
    }

    /// The files of the PS4 set, each with the peers' figures.
    pub fn ps4_shaders(&self) -> Vec<(PathBuf, &peers::Compile)> {
        let path = |row: &peers::Compile| {
            Some(
                self.ps4
                    .as_ref()?
                    .join("shaders")
                    .join(row.input.strip_prefix("ps4/")?),
            )
        };
        self.compiles
            .iter()
            .filter_map(|row| Some((path(row)?, row)))
            .collect()
    }

    /// The `job.json` for a name in the peers' tables, if its set is at hand.
    pub fn job(&self, name: &str) -> Option<PathBuf> {
        let folder = match name.strip_prefix("ps4/") {
            Some(name) => self.ps4.as_ref()?.join("jobs").join(name),
            None => self.corpus.join(name),
        };
        Some(folder.join(JOB_FILE))
    }

    /// The name and the `job.json` of every job at hand.
    pub fn all_jobs(&self) -> Result<Vec<(String, PathBuf)>> {
        let ps4 = self.ps4.iter().map(|it| ("ps4", it.join("jobs")));
        let mut jobs = Vec::new();
        for (set, folder) in ["asm", "llvm", "aco"]
            .map(|it| (it, self.corpus.join(it)))
            .into_iter()
            .chain(ps4)
        {
            for entry in fs::read_dir(folder)? {
                jobs.push(entry.map(|it| {
                    (
                        format!("{set}/{}", it.file_name().display()),
                        it.path().join(JOB_FILE),
                    )
                })?);
            }
        }
        jobs.retain(|it| it.1.exists());
        jobs.sort();
        Ok(jobs)
    }

    /// The jobs in some sets that are in the lane form.
    pub fn lane_jobs(&self, sets: &[&str]) -> Result<Vec<LaneJob>> {
        let mut jobs = Vec::new();
        for (name, path) in self.all_jobs()? {
            if sets.iter().any(|set| name.starts_with(set)) && is_in_lane_form(&path)? {
                jobs.push(LaneJob {
                    name,
                    job: Job::load(&path)?,
                    folder: path.with_file_name(""),
                });
            }
        }
        Ok(jobs)
    }
}

impl LaneJob {
    /// The job's GLSL, compiled by glslang.
    pub fn original(&self) -> Result<Original> {
        Ok(Original::load(&self.folder, |text| text)?)
    }
}

/// Runs a program that must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    match command
        .status()
        .map_err(|error| format!("{name}: {error}"))?
    {
        status if status.success() => Ok(()),
        status => Err(format!("{name}: {status}").into()),
    }
}
