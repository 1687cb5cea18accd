//! A draw.

use ash::vk;
use mersey::HostStage;
use mersey_gcn::{ClipCntl, PrimitiveType, Register};
use mersey_job::{Draw, RegisterFile};

use crate::CompiledStage;
use crate::commands::Commands;
use crate::descriptors::Bindings;
use crate::error::{Error, Result, require, unsupported};
use crate::features::Switches;
use crate::mirror::Mirror;
use crate::scope::Scope;
use crate::targets::Targets;
use crate::vertices::Vertices;

/// Records the draw, and gives the targets that will hold its pictures.
pub(crate) fn record<'s>(
    scope: &'s Scope<'_>,
    commands: Commands<'_>,
    bindings: &Bindings,
    stages: &[CompiledStage],
    draw: &Draw,
    registers: &RegisterFile,
    mirror: &Mirror<'_>,
) -> Result<Targets<'s>> {
    draw.validate()
        .map_err(|cause| Error::BadJob(format!("draw: {cause}")))?;
    let stage = |kind| stages.iter().find(|stage| stage.reflection.stage == kind);
    let Some(vertex) = stage(HostStage::Vertex) else {
        return Err(Error::BadJob("a draw takes a vertex shader".into()));
    };
    let written = stage(HostStage::Fragment).map_or(&[][..], |stage| &stage.reflection.targets);
    let targets = Targets::new(
        scope,
        draw,
        registers.get(Register::CB_TARGET_MASK.0),
        written,
    )?;
    let vertices = Vertices::new(scope, mirror, vertex)?;
    let area = vk::Rect2D::from(vk::Extent2D {
        width: draw.width,
        height: draw.height,
    });
    let pipeline = pipeline(
        scope,
        bindings.layout,
        stages,
        registers,
        &vertices,
        &targets,
        area,
    )?;

    targets.clear(commands);
    bindings.bind(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
    vertices.bind(commands);
    let attachments = Vec::from_iter(targets.attachments.iter().map(|it| it.rendering_info()));
    let rendering = vk::RenderingInfo::default()
        .render_area(area)
        .layer_count(1)
        .color_attachments(&attachments);
    let Commands { device, raw } = commands;
    // SAFETY: the pipeline was made for these attachments, and all that it reads is bound.
    unsafe {
        device.cmd_begin_rendering(raw, &rendering);
        device.cmd_draw(raw, draw.vertices, draw.instances, 0, 0);
        device.cmd_end_rendering(raw);
    }
    targets.download(commands);
    Ok(targets)
}

fn pipeline(
    scope: &Scope<'_>,
    layout: vk::PipelineLayout,
    stages: &[CompiledStage],
    registers: &RegisterFile,
    vertices: &Vertices,
    targets: &Targets<'_>,
    area: vk::Rect2D,
) -> Result<vk::Pipeline> {
    let enabled = &scope.device.abilities.enabled;
    let shaders = stages.iter().map(|stage| stage.pipeline_stage(scope));
    let shaders = shaders.collect::<Result<Vec<_>>>()?;
    let vertex_input = vertices.state();
    let assembly =
        vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology(registers)?);

    let unclipped = is_unclipped(
        ClipCntl(registers.get(Register::PA_CL_CLIP_CNTL.0)),
        enabled,
    )?;
    let viewports = [vk::Viewport::default()
        .width(area.extent.width as f32)
        .height(area.extent.height as f32)
        .max_depth(1.0)];
    let scissors = [area];
    let viewport = vk::PipelineViewportStateCreateInfo::default()
        .viewports(&viewports)
        .scissors(&scissors);

    let rasteriser = vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(unclipped)
        .front_face(vk::FrontFace::COUNTER_CLOCKWISE)
        .line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);

    let unblended = vk::PipelineColorBlendAttachmentState::default();
    let (formats, writes): (Vec<_>, Vec<_>) = (targets.attachments.iter())
        .map(|it| (it.format, unblended.color_write_mask(it.write_mask)))
        .unzip();
    let masks_differ = writes
        .iter()
        .any(|it| it.color_write_mask != writes[0].color_write_mask);
    if masks_differ {
        require(
            enabled.core.independent_blend,
            "a write mask for each target",
        )?;
    }
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
    let mut rendering =
        vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);

    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&shaders)
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasteriser)
        .multisample_state(&samples)
        .color_blend_state(&blend)
        .layout(layout)
        .push_next(&mut rendering);
    // SAFETY: the layout and the vertex input come from the shaders' reflections, and each piece
    // of state has its feature enabled.
    unsafe {
        let made = scope
            .raw
            .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        scope.own_pipeline("vkCreateGraphicsPipelines", made)
    }
}

fn topology(registers: &RegisterFile) -> Result<vk::PrimitiveTopology> {
    let code = registers.get(Register::VGT_PRIMITIVE_TYPE.0) & 0x3f;
    Ok(match PrimitiveType::from_bits(code) {
        PrimitiveType::Points => vk::PrimitiveTopology::POINT_LIST,
        PrimitiveType::Lines => vk::PrimitiveTopology::LINE_LIST,
        PrimitiveType::LineStrip => vk::PrimitiveTopology::LINE_STRIP,
        PrimitiveType::Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
        PrimitiveType::TriangleFan => vk::PrimitiveTopology::TRIANGLE_FAN,
        PrimitiveType::TriangleStrip => vk::PrimitiveTopology::TRIANGLE_STRIP,
        other => unsupported!("VGT_PRIMITIVE_TYPE {code} ({other:?})"),
    })
}

/// Whether depth is not clipped, which Vulkan ties to clamping it. The shader has already moved
/// the guest's range of depth to Vulkan's.
fn is_unclipped(control: ClipCntl, enabled: &Switches) -> Result<bool> {
    /// `ZCLIP_NEAR_DISABLE` and `ZCLIP_FAR_DISABLE`.
    const PLANES_OFF: u32 = 0b11 << 26;
    match control.0 & PLANES_OFF {
        0 if !control.clip_disable() => return Ok(false),
        planes if planes == PLANES_OFF || control.clip_disable() => {}
        _ => unsupported!("clipping at only one of the near and far planes"),
    }
    require(enabled.core.depth_clamp, "drawing without depth clipping")?;
    Ok(true)
}
