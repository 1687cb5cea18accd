//! A graphics pipeline, from the guest's registers and what the reflections ask for.

use ash::vk;
use mersey::{Features, Topology};
use mersey_gcn::{ClipCntl, PrimitiveType, Register};
use mersey_job::{Draw, RegisterFile};
use mersey_vulkan::{Switches, require};

use crate::CompiledStage;
use crate::error::{Result, unsupported, within};
use crate::scope::Scope;
use crate::targets::Targets;
use crate::vertices::Vertices;

/// All that a pipeline is made from.
pub(crate) struct Recipe<'a> {
    pub stages: &'a [CompiledStage],
    pub constants: &'a vk::SpecializationInfo<'a>,
    pub registers: &'a RegisterFile,
    pub draw: &'a Draw,
    pub vertices: &'a Vertices,
    pub targets: &'a Targets<'a>,
}

impl Recipe<'_> {
    fn get(&self, register: Register) -> u32 {
        self.registers.get(register.0)
    }

    pub fn make(&self, scope: &Scope<'_>, layout: vk::PipelineLayout) -> Result<vk::Pipeline> {
        let enabled = &scope.device.abilities.enabled;
        let shaders = self
            .stages
            .iter()
            .map(|stage| stage.pipeline_stage(scope, self.constants))
            .collect::<Result<Vec<_>>>()?;
        let vertex_input = self.vertices.state();
        let (topology, points) = self.topology()?;
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let tessellation =
            vk::PipelineTessellationStateCreateInfo::default().patch_control_points(points);
        let (viewports, scissors) = self.viewports(scope)?;
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let rasteriser = vk::PipelineRasterizationStateCreateInfo::default()
            .depth_clamp_enable(is_unclipped(
                ClipCntl(self.get(Register::PA_CL_CLIP_CNTL)),
                enabled,
            )?)
            .front_face(vk::FrontFace::COUNTER_CLOCKWISE)
            .line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(self.draw.samples));
        let (depth, blends) = (self.depth_state(), self.blends(scope)?);
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(&blends)
            .blend_constants(
                [0, 1, 2, 3].map(|at| f32::from_bits(self.get(Register::CB_BLEND_RED.plus(at)))),
            );
        let formats = Vec::from_iter(self.targets.colors.iter().map(|it| it.format));
        let depth_format = self
            .targets
            .depth
            .as_ref()
            .map_or(vk::Format::UNDEFINED, |it| it.format);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(depth_format)
            .stencil_attachment_format(if self.draw.stencil {
                depth_format
            } else {
                vk::Format::UNDEFINED
            });
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&shaders)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasteriser)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(layout)
            .push_next(&mut rendering);
        if points > 0 {
            info = info.tessellation_state(&tessellation);
        }
        // SAFETY: the layout and the vertex input come from the shaders' reflections, and each
        // piece of state has its feature enabled.
        unsafe { scope.graphics_pipeline(info) }
    }

    /// The topology, and the control points of a patch.
    fn topology(&self) -> Result<(vk::PrimitiveTopology, u32)> {
        use vk::PrimitiveTopology as Host;
        let code = self.get(Register::VGT_PRIMITIVE_TYPE) & 0x3f;
        let topology = match (
            self.stages
                .iter()
                .find_map(|stage| stage.reflection.topology),
            PrimitiveType::from_bits(code),
        ) {
            (Some(Topology::Patches(points)), _) => return Ok((Host::PATCH_LIST, points)),
            (Some(Topology::Triangles), _) | (None, PrimitiveType::Triangles) => {
                Host::TRIANGLE_LIST
            }
            (Some(Topology::LinesWithAdjacency), _) | (None, PrimitiveType::LinesAdjacency) => {
                Host::LINE_LIST_WITH_ADJACENCY
            }
            (None, PrimitiveType::Points) => Host::POINT_LIST,
            (None, PrimitiveType::Lines) => Host::LINE_LIST,
            (None, PrimitiveType::LineStrip) => Host::LINE_STRIP,
            (None, PrimitiveType::TriangleFan | PrimitiveType::Polygon) => Host::TRIANGLE_FAN,
            (None, PrimitiveType::TriangleStrip | PrimitiveType::QuadStrip) => Host::TRIANGLE_STRIP,
            (None, PrimitiveType::LineStripAdjacency) => Host::LINE_STRIP_WITH_ADJACENCY,
            (None, PrimitiveType::TrianglesAdjacency) => Host::TRIANGLE_LIST_WITH_ADJACENCY,
            (None, PrimitiveType::TriangleStripAdjacency) => Host::TRIANGLE_STRIP_WITH_ADJACENCY,
            (_, other) => unsupported!("VGT_PRIMITIVE_TYPE {code} ({other:?}) with these stages"),
        };
        Ok((topology, 0))
    }

    fn viewports(&self, scope: &Scope<'_>) -> Result<(Vec<vk::Viewport>, Vec<vk::Rect2D>)> {
        let Draw {
            width,
            height,
            ref viewports,
            ..
        } = *self.draw;
        let areas = match self
            .stages
            .iter()
            .find_map(|stage| stage.reflection.window_size)
        {
            Some(size) => &[[0, 0, size, size]],
            None if viewports.is_empty() => &[[0, 0, width, height]],
            None => &viewports[..],
        };
        if areas.len() > 1 && !scope.device.host().has(Features::MULTI_VIEWPORT) {
            unsupported!("several viewports on this device");
        }
        let most = scope.device.abilities.limits.max_viewport_dimensions;
        let viewports = areas.iter().map(|area| {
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
        });
        Ok((
            viewports.collect::<Result<_>>()?,
            vec![vk::Extent2D { width, height }.into(); areas.len()],
        ))
    }

    fn depth_state(&self) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
        let control = self
            .draw
            .depth
            .map_or(0, |_| self.get(Register::DB_DEPTH_CONTROL));
        let stencil = vk::StencilOpState::default()
            .pass_op(vk::StencilOp::REPLACE)
            .compare_op(vk::CompareOp::ALWAYS)
            .write_mask(0xff)
            .reference(self.get(Register::DB_STENCILREFMASK) & 0xff);
        vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(control & 2 != 0)
            .depth_write_enable(control & 4 != 0)
            // The guest numbers its comparisons as Vulkan does.
            .depth_compare_op(vk::CompareOp::from_raw((control >> 4 & 7) as i32))
            .stencil_test_enable(self.draw.stencil)
            .front(stencil)
            .back(stencil)
    }

    fn blends(&self, scope: &Scope<'_>) -> Result<Vec<vk::PipelineColorBlendAttachmentState>> {
        let mut blends = Vec::new();
        for (attachment, number) in self.targets.colors.iter().zip(0..) {
            let control = self.get(Register::CB_BLEND0_CONTROL.plus(number));
            let mut state = vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(attachment.write_mask);
            if self.draw.blend && control >> 30 & 1 != 0 {
                let features = scope
                    .device
                    .format_properties(attachment.format)
                    .optimal_tiling_features;
                if !features.contains(vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND) {
                    unsupported!("blending {:?} on this device", attachment.format);
                }
                let alpha = if control >> 29 & 1 != 0 {
                    control >> 16
                } else {
                    control
                };
                state.blend_enable = vk::TRUE;
                (
                    state.src_color_blend_factor,
                    state.color_blend_op,
                    state.dst_color_blend_factor,
                ) = equation(scope, control)?;
                (
                    state.src_alpha_blend_factor,
                    state.alpha_blend_op,
                    state.dst_alpha_blend_factor,
                ) = equation(scope, alpha)?;
            }
            blends.push(state);
        }
        if blends.iter().any(|it| {
            it.color_write_mask != blends[0].color_write_mask
                || it.blend_enable != 0 && blends.len() > 1
        }) {
            require(
                scope.device.abilities.enabled.core.independent_blend,
                "a blend or a write mask for each target",
            )?;
        }
        Ok(blends)
    }
}

/// One half of `CB_BLENDn_CONTROL`.
fn equation(
    scope: &Scope<'_>,
    bits: u32,
) -> Result<(vk::BlendFactor, vk::BlendOp, vk::BlendFactor)> {
    /// Vulkan's number for each of the guest's factors. Two of those are obsolete.
    const FACTORS: [i32; 21] = [
        0, 1, 2, 3, 6, 7, 8, 9, 4, 5, 14, -1, -1, 10, 11, 15, 16, 17, 18, 12, 13,
    ];
    use vk::BlendOp as Op;
    let factor = |code: u32| match FACTORS.get(code as usize) {
        Some(15..) if !scope.device.host().has(Features::DUAL_SOURCE) => {
            unsupported!("a blend with two sources on this device")
        }
        Some(&raw @ 0..) => Ok(vk::BlendFactor::from_raw(raw)),
        _ => unsupported!("the blend factor {code}"),
    };
    let Some(&op) = [
        Op::ADD,
        Op::SUBTRACT,
        Op::MIN,
        Op::MAX,
        Op::REVERSE_SUBTRACT,
    ]
    .get(bits as usize >> 5 & 7) else {
        unsupported!("the blend function {}", bits >> 5 & 7);
    };
    Ok((factor(bits & 31)?, op, factor(bits >> 8 & 31)?))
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
