//! Guest state that comes from a file.

use std::path::Path;

use mersey_gcn::ShaderFile;
use mersey_job::{GuestMemory, Job, RegisterFile, Work};

use crate::{
    Cause, Error, ImageView, NumberClass, Program, Resolved, Slot, Stage, draw_stages, infer,
};

/// What the caller knows about a shader file, in place of what it says or would be inferred.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Overrides {
    /// The hardware stage.
    pub stage: Option<Stage>,
    /// How many SGPRs start with user data, up to 16.
    pub user_sgprs: Option<u32>,
    /// Raw register values, by dword offset.
    pub registers: Vec<(u16, u32)>,
    /// The type and the numbers of images, which are counted from 0 by their first use.
    pub images: Vec<(u32, ImageView, NumberClass)>,
    /// What the absent fetch shader loads: the first VGPR, 1 to 4 components, and their numbers.
    pub vertex_inputs: Vec<(u8, u8, NumberClass)>,
    /// The code of the fetch shader.
    pub fetch_shader: Option<Vec<u8>>,
    /// The code of a geometry shader's copy shader.
    pub copy_shader: Option<Vec<u8>>,
    /// The threads of a compute workgroup.
    pub group_size: Option<[u32; 3]>,
}

/// The guest state of a job, or that which a shader file implies.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub(crate) registers: RegisterFile,
    pub(crate) memory: GuestMemory,
    /// In pipeline order.
    pub(crate) stages: Vec<Stage>,
    /// How many of the first stages are compiled only for the sake of the last.
    pub(crate) context: usize,
    /// The words that stand in for descriptors which a file does not hold.
    pub(crate) descriptors: Vec<(Slot, Vec<u32>)>,
    pub(crate) assumptions: Vec<String>,
}

impl Input {
    /// Reads a shader file of any kind, and infers the state that it lacks. The reflection will
    /// list each assumption.
    pub fn from_shader_file(bytes: &[u8], overrides: &Overrides) -> Result<Self, Error> {
        let file = ShaderFile::parse(bytes).map_err(|error| Error::new(Cause::BadFile, error))?;
        infer::input(&file, overrides)
    }

    /// Reads a `job.json` and the files that it names. Of the overrides, `registers` applies, and
    /// `stage` picks one stage to compile alone.
    pub fn from_job(path: &Path, overrides: &Overrides) -> Result<Self, Error> {
        let mut job = Job::load(path).map_err(|error| Error::new(Cause::BadFile, error))?;
        job.registers.extend(overrides.registers.iter().copied());
        let has = |stage: Stage| stage.has_program(&job.registers);
        let stages = match (overrides.stage, &job.work) {
            (Some(stage), _) => with_context(stage, draw_stages(&job.registers)),
            (_, Some(Work::Dispatch(_))) => vec![Stage::Cs],
            (_, None) if has(Stage::Cs) => vec![Stage::Cs],
            (_, None) if has(Stage::Ps) && !has(Stage::Vs) => vec![Stage::Ps],
            _ => draw_stages(&job.registers),
        };
        Ok(Self {
            context: overrides.stage.map_or(0, |_| stages.len() - 1),
            registers: job.registers,
            memory: job.memory,
            stages,
            ..Self::default()
        })
    }

    pub(crate) fn resolve(&self, program: &Program, out: &mut Resolved) {
        program.resolve(&self.registers, &self.memory, out);
        for (slot, words) in &self.descriptors {
            out.words[slot.0 as usize..][..words.len()].copy_from_slice(words);
        }
    }
}

/// A stage, after those of its draw that lay out the control points which it reads.
fn with_context(stage: Stage, mut draw: Vec<Stage>) -> Vec<Stage> {
    match draw.iter().position(|&it| it == stage) {
        Some(at @ 1..) if matches!(draw[at - 1], Stage::Ls | Stage::Hs) => {
            draw.truncate(at + 1);
            draw
        }
        _ => vec![stage],
    }
}
