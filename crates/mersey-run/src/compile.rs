//! The calls into mersey that a draw or a dispatch needs.

use mersey::{Cache, Compiler, Draw, Profile, Resolver, Shader};
use mersey_job::{Job, Work};

use crate::CompiledStage;
use crate::error::{Error, Result};

/// Compiles the stages that a job runs, and gives them in pipeline order.
pub fn compile(profile: &Profile, job: &Job) -> Result<Vec<CompiledStage>> {
    compile_with(&mut Cache::default(), profile, job)
}

/// As [`compile`], but with a variant from the cache if one serves the job.
pub fn compile_with(cache: &mut Cache, profile: &Profile, job: &Job) -> Result<Vec<CompiledStage>> {
    let work = match job.work.as_ref().ok_or(Error::NoWork)? {
        Work::Dispatch(_) => mersey::Work::Dispatch,
        Work::Draw(_) => mersey::Work::Draw,
    };
    let mut resolver = Resolver::new(profile);
    let draw = resolver.resolve(work, &job.registers, &job.memory);
    if cache.lookup(&draw).is_err() {
        cache.insert(Compiler::default().compile(&draw.snapshot()));
    }
    let variant = cache
        .lookup(&draw)
        .expect("a variant serves the draw that it was compiled for");
    let shaders = variant.shaders().map_err(Clone::clone)?;
    Ok(shaders
        .iter()
        .map(|shader| stage(profile, &draw, shader))
        .collect())
}

fn stage(profile: &Profile, draw: &Draw<'_>, shader: &Shader) -> CompiledStage {
    let reflection = shader.reflection();

    let attributes = reflection
        .vertex_inputs
        .iter()
        .map(|input| input.descriptor);
    let buffers = attributes.chain(reflection.streams.iter().map(|stream| stream.descriptor));
    CompiledStage {
        guest: shader.stage(),
        spirv: shader.spirv().to_vec(),
        reflection: reflection.clone(),
        profile: profile.clone(),
        ways: None,
        is_dry: false,
        descriptors: reflection
            .bindings
            .iter()
            .filter_map(|it| {
                let mut words = draw.descriptors(shader, it).next()?.to_vec();
                words.extend(draw.border_color(shader, it).into_iter().flatten());
                Some((it.binding, words))
            })
            .collect(),
        buffers: buffers
            .map(|slot| (slot, draw.buffer(shader, slot)))
            .collect(),
        constants: draw.constants(shader).collect(),
    }
}
