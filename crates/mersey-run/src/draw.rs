//! The commands of a draw.

use ash::{ext, vk};
use mersey::HostStage;
use mersey_gcn::{BufferDescriptor, Register, Stage};
use mersey_job::{Draw, Job, Results};

use crate::CompiledStage;
use crate::commands::Commands;

use crate::error::{Error, Result};
use crate::mirror::Mirror;
use crate::pipeline::Recipe;
use crate::scope::Scope;
use crate::targets::Targets;
use crate::vertices::Vertices;

/// A draw, with its attachments and its vertex input.
pub(crate) struct Drawing<'s> {
    job: &'s Job,
    draw: &'s Draw,
    targets: Targets<'s>,
    vertices: Vertices,
}

fn stage(stages: &[CompiledStage], kind: HostStage) -> Option<&CompiledStage> {
    stages.iter().find(|stage| stage.reflection.stage == kind)
}

pub(crate) fn vertex_stage(stages: &[CompiledStage]) -> Result<&CompiledStage> {
    stage(stages, HostStage::Vertex)
        .ok_or_else(|| Error::BadJob("a draw takes a vertex shader".into()))
}

impl<'s> Drawing<'s> {
    pub fn new(
        scope: &'s Scope<'_>,
        (job, draw): (&'s Job, &'s Draw),
        stages: &[CompiledStage],
        vertices: Vertices,
    ) -> Result<Self> {
        draw.validate()
            .map_err(|cause| Error::BadJob(format!("draw: {cause}")))?;
        let written =
            stage(stages, HostStage::Fragment).map_or(&[][..], |stage| &stage.reflection.targets);
        let targets = Targets::new(scope, draw, &job.registers, written)?;
        Ok(Self {
            job,
            draw,
            targets,
            vertices,
        })
    }

    pub fn pipeline(
        &self,
        scope: &Scope<'_>,
        (stages, constants): (&[CompiledStage], &vk::SpecializationInfo<'_>),
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        Recipe {
            stages,
            constants,
            registers: &self.job.registers,
            draw: self.draw,
            vertices: &self.vertices,
            targets: &self.targets,
        }
        .make(scope, layout)
    }

    pub fn allocate(&mut self, scope: &'s Scope<'_>) -> Result<()> {
        self.targets.allocate(scope, self.draw)
    }

    /// Adds the pictures to the results of a run.
    pub fn read(&self, results: &mut Results) {
        self.targets.read(self.draw, results);
    }

    /// Records the draw, with the pipeline that is bound.
    pub fn record(
        &self,
        scope: &Scope<'_>,
        commands: Commands<'_>,
        stages: &[CompiledStage],
        mirror: &Mirror<'_>,
    ) -> Result<()> {
        let Self {
            job,
            draw,
            targets,
            vertices,
        } = self;
        let (registers, vertex) = (&job.registers, vertex_stage(stages)?);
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

        vertices.bind(scope, commands, mirror)?;
        let Commands { device, raw } = commands;
        let feedback = (!streams.is_empty())
            .then(|| ext::transform_feedback::Device::new(&scope.device.instance.raw, device));
        // SAFETY: the pipeline was made for these attachments, and all that it reads is bound. A
        // shader only has streams on a device with their extension.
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
        Ok(())
    }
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
