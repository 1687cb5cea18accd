//! The calls into mersey that a draw or a dispatch needs.

use mersey::{Cache, Compiler, Draw, Profile, Reflection, Resolver, Shader};
use mersey_job::{Job, Work};

use crate::error::{Error, Result};

/// One stage of a job, compiled.
#[derive(Clone, Debug)]
pub struct CompiledStage {
    pub(crate) shader: Shader,
    pub(crate) profile: Profile,
    /// The module to run. A test may put another here that suits the reflection.
    pub spirv: Vec<u32>,
}

impl CompiledStage {
    /// What the module needs.
    pub fn reflection(&self) -> &Reflection {
        self.shader.reflection()
    }
}

pub(crate) fn resolve<'a>(resolver: &'a mut Resolver, job: &'a Job) -> Result<Draw<'a>> {
    let work = match job.work.as_ref().ok_or(Error::NoWork)? {
        Work::Dispatch(_) => mersey::Work::Dispatch,
        Work::Draw(_) => mersey::Work::Draw,
    };
    Ok(resolver.resolve(work, &job.registers, &job.memory))
}

/// Compiles the stages that a job runs, and gives them in pipeline order. The guest is the job's.
pub fn compile(profile: &Profile, job: &Job) -> Result<Vec<CompiledStage>> {
    compile_with(&mut Cache::default(), profile, job)
}

/// As [`compile`], but with a variant from the cache if one serves the job.
pub fn compile_with(cache: &mut Cache, profile: &Profile, job: &Job) -> Result<Vec<CompiledStage>> {
    let profile = &profile.for_guest(job.guest);
    let mut resolver = Resolver::new(profile);
    let draw = resolve(&mut resolver, job)?;
    if cache.lookup(&draw).is_err() {
        cache.insert(Compiler::default().compile(&draw.snapshot()));
    }
    let variant = cache
        .lookup(&draw)
        .expect("a variant serves the draw that it was compiled for");
    let stage = |shader: &Shader| CompiledStage {
        shader: shader.clone(),
        profile: profile.clone(),
        spirv: shader.spirv().to_vec(),
    };
    Ok(variant
        .shaders()
        .map_err(Clone::clone)?
        .iter()
        .map(stage)
        .collect())
}
