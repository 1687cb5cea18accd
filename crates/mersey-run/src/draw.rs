//! The commands of a draw.

use ash::{ext, vk};
use mersey::{Features, Shader};
use mersey_job::{Draw, Job, Results};
use mersey_vulkan::{Bindings, Command, Launch, PipelineInfo, PipelineState, Stream};

use crate::commands::Commands;
use crate::error::{Error, Result, unsupported, within};
use crate::mirror::Mirror;
use crate::scope::Scope;
use crate::targets::Targets;

/// A draw, with its attachments.
pub(crate) struct Drawing<'s> {
    job: &'s Job,
    draw: &'s Draw,
    targets: Targets<'s>,
    viewports: Vec<vk::Viewport>,
}

impl<'s> Drawing<'s> {
    /// It puts its targets in `state`.
    pub fn new(
        scope: &'s Scope<'_>,
        (job, draw): (&'s Job, &'s Draw),
        shaders: &[Shader],
        state: &mut PipelineState,
    ) -> Result<Self> {
        draw.validate()
            .map_err(|cause| Error::BadJob(format!("draw: {cause}")))?;
        let written = shaders
            .last()
            .map_or(&[][..], |it| &it.reflection().targets);
        let targets = Targets::new(scope, draw, &job.registers, written)?;
        targets.describe(draw, state);
        let window = shaders.iter().find_map(|it| it.reflection().window_size);
        Ok(Self {
            job,
            draw,
            targets,
            viewports: viewports(scope, draw, window)?,
        })
    }

    /// Adds the state that the kit leaves to its caller.
    pub fn complete<'a>(&self, info: &'a mut PipelineInfo) -> vk::GraphicsPipelineCreateInfo<'a> {
        let (registers, viewports) = (&self.job.registers, self.viewports.len() as u32);
        let depth = self
            .draw
            .depth
            .map(|_| registers.depth_test())
            .unwrap_or_default();
        let stencil = vk::StencilOpState::default()
            .pass_op(vk::StencilOp::REPLACE)
            .compare_op(vk::CompareOp::ALWAYS)
            .write_mask(0xff)
            .reference(registers.stencil_reference().into());
        info.depth_stencil = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(depth.is_on)
            .depth_write_enable(depth.writes)
            .depth_compare_op(vk::CompareOp::from_raw(depth.comparison.into()))
            .stencil_test_enable(self.draw.stencil)
            .front(stencil)
            .back(stencil);
        info.color_blend.blend_constants = registers.blend_color();
        (info.viewport.viewport_count, info.viewport.scissor_count) = (viewports, viewports);
        info.graphics()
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
        (bindings, launch): (&Bindings, Option<Launch>),
        mirror: &Mirror<'_>,
    ) -> Result<()> {
        let Self {
            job,
            draw,
            targets,
            viewports,
        } = self;
        let (indices, streams) = (indices(job, draw, mirror)?, bindings.streams());
        let Bindings {
            first_vertex,
            first_instance,
            ..
        } = *bindings;
        let whole = vk::Extent2D {
            width: draw.width,
            height: draw.height,
        };
        targets.begin(commands, draw);
        let Commands { device, raw } = commands;
        let feedback = (!streams.is_empty())
            .then(|| ext::transform_feedback::Device::new(&scope.device.instance.raw, device));
        // SAFETY: the pipeline was made for these attachments, and all that it reads is bound. A
        // shader only has streams on a device with their extension.
        unsafe {
            device.cmd_set_viewport(raw, 0, viewports);
            device.cmd_set_scissor(raw, 0, &vec![whole.into(); viewports.len()]);
            if let Some(feedback) = feedback.as_ref().map(|it| it.fp()) {
                for Stream { binding, range } in streams {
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
            match (launch, indices) {
                (
                    Some(Launch {
                        command: Command::DrawMeshTasks,
                        groups: [x, y, z],
                        ..
                    }),
                    _,
                ) => ext::mesh_shader::Device::new(&scope.device.instance.raw, device)
                    .cmd_draw_mesh_tasks(raw, x, y, z),
                (Some(launch), _) => device.cmd_draw(raw, launch.vertices, 1, 0, 0),
                (None, Some((range, kind))) => {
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
                (None, None) => device.cmd_draw(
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

pub(crate) fn indices(
    job: &Job,
    draw: &Draw,
    mirror: &Mirror<'_>,
) -> Result<Option<(vk::DescriptorBufferInfo, vk::IndexType)>> {
    let Some(name) = &draw.indices else {
        return Ok(None);
    };
    let size = job.registers.index_bytes();
    let kind = if size == 2 {
        vk::IndexType::UINT16
    } else {
        vk::IndexType::UINT32
    };
    let region = job.memory.region(name).filter(|region| {
        region.address() % size == 0
            && region.bytes().len() as u64 >= size * u64::from(draw.vertices)
    });
    match region.and_then(|region| mirror.range(region.address(), region.bytes().len() as u64)) {
        Some(range) => Ok(Some((range, kind))),
        None => Err(Error::BadJob(format!(
            "the region `{name}` does not hold {} aligned indices of {size} bytes",
            draw.vertices
        ))),
    }
}

fn viewports(scope: &Scope<'_>, draw: &Draw, window: Option<u32>) -> Result<Vec<vk::Viewport>> {
    let areas = match window {
        Some(size) => &[[0, 0, size, size]],
        None if draw.viewports.is_empty() => &[[0, 0, draw.width, draw.height]],
        None => &draw.viewports[..],
    };
    if areas.len() > 1 && !scope.device.host().has(Features::MULTI_VIEWPORT) {
        unsupported!("several viewports on this device");
    }
    let most = scope.device.gpu.limits().max_viewport_dimensions;
    let viewport = |area: &[u32; 4]| {
        within(
            "a viewport's size",
            area[2].max(area[3]),
            most[0].min(most[1]),
        )?;
        let [x, y, width, height] = area.map(|it| it as f32);
        Ok(vk::Viewport {
            x,
            y,
            width,
            height,
            min_depth: 0.0,
            max_depth: 1.0,
        })
    };
    areas.iter().map(viewport).collect()
}
