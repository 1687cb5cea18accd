//! The commands of a draw.

use ash::{ext, vk};
use mersey::HostStage;
use mersey_gcn::{BufferDescriptor, Register, Stage};
use mersey_job::{Draw, Job};

use crate::CompiledStage;
use crate::commands::Commands;
use crate::descriptors::Bindings;
use crate::error::{Error, Result};
use crate::mirror::Mirror;
use crate::pipeline::Recipe;
use crate::scope::Scope;
use crate::targets::Targets;
use crate::vertices::Vertices;

/// Records the draw, and gives the targets that will hold its pictures.
pub(crate) fn record<'s>(
    scope: &'s Scope<'_>,
    commands: Commands<'_>,
    bindings: &Bindings,
    stages: &[CompiledStage],
    (job, draw): (&Job, &Draw),
    mirror: &Mirror<'_>,
) -> Result<Targets<'s>> {
    draw.validate()
        .map_err(|cause| Error::BadJob(format!("draw: {cause}")))?;
    let stage = |kind| stages.iter().find(|stage| stage.reflection.stage == kind);
    let Some(vertex) = stage(HostStage::Vertex) else {
        return Err(Error::BadJob("a draw takes a vertex shader".into()));
    };
    let registers = &job.registers;
    let written = stage(HostStage::Fragment).map_or(&[][..], |stage| &stage.reflection.targets);
    let targets = Targets::new(scope, draw, registers, written)?;
    let vertices = Vertices::new(scope, mirror, vertex)?;
    let pipeline = Recipe {
        stages,
        registers,
        draw,
        vertices: &vertices,
        targets: &targets,
    }
    .make(scope, bindings.layout)?;
    let (indices, streams) = (indices(job, draw, mirror)?, streams(job, stages, mirror)?);

    let guest = match vertex.guest {
        mersey::Stage::Ls => Stage::Ls,
        mersey::Stage::Es => Stage::Es,
        _ => Stage::Vs,
    };
    let base = |user_data: Option<u8>| {
        user_data.map_or(0, |number| registers.get(guest.user_data(number).0))
    };
    let first_vertex = base(vertex.reflection.base_vertex)
        .wrapping_add(registers.get(Register::VGT_INDX_OFFSET.0));
    let first_instance = base(vertex.reflection.base_instance);

    targets.begin(commands, draw);
    bindings.bind(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
    vertices.bind(commands);
    let Commands { device, raw } = commands;
    let feedback = (!streams.is_empty())
        .then(|| ext::transform_feedback::Device::new(&scope.device.instance.raw, device));
    // SAFETY: the pipeline was made for these attachments, and all that it reads is bound. A shader only
    // has streams on a device with their extension.
    unsafe {
        if let Some(feedback) = feedback.as_ref().map(|it| it.fp()) {
            for (binding, range) in &streams {
                (feedback.cmd_bind_transform_feedback_buffers_ext)(
                    raw,
                    *binding,
                    1,
                    &range.buffer,
                    &range.offset,
                    &range.range,
                );
            }
            (feedback.cmd_begin_transform_feedback_ext)(
                raw,
                0,
                0,
                std::ptr::null(),
                std::ptr::null(),
            );
        }
        match indices {
            Some((range, kind)) => {
                device.cmd_bind_index_buffer(raw, range.buffer, range.offset, kind);
                device.cmd_draw_indexed(
                    raw,
                    draw.vertices,
                    draw.instances,
                    0,
                    first_vertex as i32,
                    first_instance,
                );
            }
            None => device.cmd_draw(
                raw,
                draw.vertices,
                draw.instances,
                first_vertex,
                first_instance,
            ),
        }
        if let Some(feedback) = feedback {
            (feedback.fp().cmd_end_transform_feedback_ext)(
                raw,
                0,
                0,
                std::ptr::null(),
                std::ptr::null(),
            );
        }
    }
    targets.end(commands);
    Ok(targets)
}

fn indices(
    job: &Job,
    draw: &Draw,
    mirror: &Mirror<'_>,
) -> Result<Option<(vk::DescriptorBufferInfo, vk::IndexType)>> {
    let Some(name) = &draw.indices else {
        return Ok(None);
    };
    let (kind, size) = match job.registers.get(Register::VGT_INDEX_TYPE.0) & 3 {
        0 => (vk::IndexType::UINT16, 2),
        _ => (vk::IndexType::UINT32, 4),
    };
    let region = job.memory.region(name).filter(|region| {
        region.address() % size == 0
            && region.bytes().len() as u64 >= size * u64::from(draw.vertices)
    });
    match region.and_then(|region| mirror.range(region.address(), region.bytes().len() as u64, 1)) {
        Some(range) => Ok(Some((range, kind))),
        None => Err(Error::BadJob(format!(
            "the region `{name}` does not hold {} aligned indices of {size} bytes",
            draw.vertices
        ))),
    }
}

/// The number and the memory of each transform feedback buffer.
fn streams(
    job: &Job,
    stages: &[CompiledStage],
    mirror: &Mirror<'_>,
) -> Result<Vec<(u32, vk::DescriptorBufferInfo)>> {
    let all = stages.iter().flat_map(|stage| {
        stage
            .reflection
            .streams
            .iter()
            .map(move |stream| (stage, stream))
    });
    all.map(|(stage, stream)| {
        let bytes = |first: Register| {
            4 * u64::from(job.registers.get(first.plus(4 * stream.buffer as u16).0))
        };
        let (start, end) = (
            bytes(Register::VGT_STRMOUT_BUFFER_OFFSET_0),
            bytes(Register::VGT_STRMOUT_BUFFER_SIZE_0),
        );
        let base = BufferDescriptor(stage.buffers[&stream.descriptor]).base();
        match mirror.range(base + start, end.saturating_sub(start), 4) {
            Some(range) => Ok((stream.buffer, range)),
            None => Err(Error::BadJob(format!(
                "stream-out buffer {} is empty or not mapped",
                stream.buffer
            ))),
        }
    })
    .collect()
}
