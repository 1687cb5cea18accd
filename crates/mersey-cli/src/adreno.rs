//! The files of a shader for Adreno.

use mersey::adreno::Content;
use mersey::{Profile, Shader};
use mersey_adreno_sim::Pipeline;
use mersey_job::Job;

use crate::inputs::Source;
use crate::outputs::little_endian;

/// The dwords of each buffer of a shader that comes without a job.
const BUFFER_DWORDS: usize = 64;

/// A job gives its own constants and buffers. A shader alone gets zeros.
fn computerator(source: &Source, profile: &Profile, shader: &Shader) -> Option<String> {
    let job = shader
        .reflection()
        .workgroup
        .and_then(|_| source.is_job().then(|| Job::load(&source.path).ok())?);
    match job.filter(|it| it.work.is_some()) {
        Some(job) => Pipeline::compile(profile, &job).ok()?.computerator().ok(),
        None => shader
            .computerator(
                |it| {
                    if let Content::Literal(bits) = it {
                        bits
                    } else {
                        0
                    }
                },
                |_| vec![0; BUFFER_DWORDS],
            )
            .ok(),
    }
}

/// Each extension, with the bytes. There is a file for `computerator` if that can run the shader.
pub fn files(
    source: &Source,
    profile: &Profile,
    shader: &Shader,
) -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let texts = [
        ("asm", shader.assembly()),
        ("computerator.asm", computerator(source, profile, shader)),
    ];
    let code = shader
        .machine_code()
        .map(|words| ("bin", little_endian(words)));
    code.into_iter().chain(
        texts
            .into_iter()
            .filter_map(|(extension, text)| Some((extension, text?.into()))),
    )
}
