//! The calls into mersey that a draw or a dispatch needs.

use mersey::{Compiler, Reflection, Resolved, Resource, Shader, Slot, Stage};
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
    // Each stage is compiled for the one that consumes its outputs, so the last goes first.
    let mut compiled = Vec::new();
    let mut next: Option<Shader> = None;
    let mut resolved = Resolved::default();
    for stage in stages.into_iter().rev() {
        let program = compiler.analyse(stage, registers, memory)?;
        program.resolve(registers, memory, &mut resolved);
        let shader = compiler.compile(&program, registers, &resolved, next.as_ref())?;
        compiled.push(CompiledStage {
            spirv: shader.spirv().to_vec(),
            reflection: shader.reflection().clone(),
            descriptors: descriptors(shader.reflection(), &resolved),
            constants: shader.constants(registers, &resolved).collect(),
        });
        next = Some(shader);
    }
    compiled.reverse();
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
    for input in &reflection.vertex_inputs {
        keep(
            input.descriptor,
            &resolved.descriptor::<4>(input.descriptor),
        );
    }
    all
}
