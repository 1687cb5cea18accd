//! The calls into mersey that a draw or a dispatch needs.

use mersey::{Compiler, Reflection, Resolved, Resource, Slot, Stage};
use mersey_job::{Job, Work};

use crate::CompiledStage;
use crate::error::{Error, Result};

/// Compiles the stages that a job runs, and gives them in pipeline order.
///
/// An emulator would keep each `Program` and `Shader`, and only resolve at every draw.
pub fn compile(compiler: &mut Compiler, job: &Job) -> Result<Vec<CompiledStage>> {
    let Job {
        registers, memory, ..
    } = job;
    let stages = match job.work.as_ref().ok_or(Error::NoWork)? {
        Work::Dispatch(_) => vec![Stage::Cs],
        Work::Draw(_) => mersey::draw_stages(registers),
    };
    let mut programs = Vec::new();
    for stage in stages {
        let (program, mut resolved) = (
            compiler.analyse(stage, registers, memory)?,
            Resolved::default(),
        );
        program.resolve(registers, memory, &mut resolved);
        programs.push((program, resolved));
    }
    let linked = Vec::from_iter(
        programs
            .iter()
            .map(|(program, resolved)| (program, resolved)),
    );
    let mut compiled = Vec::new();
    for shader in compiler.compile(registers, &linked)? {
        for &(_, resolved) in linked
            .iter()
            .filter(|(program, _)| program.stage() == shader.stage())
        {
            compiled.push(CompiledStage {
                guest: shader.stage(),
                spirv: shader.spirv().to_vec(),
                reflection: shader.reflection().clone(),
                descriptors: descriptors(shader.reflection(), resolved),
                constants: shader.constants(registers, resolved).collect(),
            });
        }
    }
    Ok(compiled)
}

fn descriptors(reflection: &Reflection, resolved: &Resolved) -> Vec<u32> {
    let mut all = Vec::new();
    let mut keep = |slot: Slot, words: &[u32]| {
        let place = slot.0 as usize..slot.0 as usize + words.len();
        all.resize(all.len().max(place.end), 0);
        all[place].copy_from_slice(words);
    };
    for binding in &reflection.bindings {
        match binding.resource {
            Resource::Buffer { descriptor, .. }
            | Resource::UniformBuffer { descriptor, .. }
            | Resource::Sampler { descriptor, .. } => {
                keep(descriptor, &resolved.descriptor::<4>(descriptor));
            }
            Resource::SampledImage { descriptor, .. }
            | Resource::StorageImage { descriptor, .. } => {
                keep(descriptor, &resolved.descriptor::<8>(descriptor));
            }
            _ => {}
        }
    }
    let attributes = reflection
        .vertex_inputs
        .iter()
        .map(|input| input.descriptor);
    for slot in attributes.chain(reflection.streams.iter().map(|stream| stream.descriptor)) {
        keep(slot, &resolved.descriptor::<4>(slot));
    }
    all
}
