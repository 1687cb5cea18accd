//! The create info of a pipeline.

use std::ptr;

use ash::vk;
use mersey::heap::{DRY_RUN_CONSTANT, WAYS_CONSTANT};
use mersey::{Features, Reflection, Shader};

use crate::buffers::input_rate;
use crate::error::{Result, invalid, require, unsupported, within};
use crate::layout::stage_flag;
use crate::{Gpu, PipelineState};

static CONSTANTS: [vk::SpecializationMapEntry; 2] = [
    vk::SpecializationMapEntry {
        constant_id: WAYS_CONSTANT,
        offset: 0,
        size: 4,
    },
    vk::SpecializationMapEntry {
        constant_id: DRY_RUN_CONSTANT,
        offset: 4,
        size: 4,
    },
];

/// All the structures of a pipeline, which [`Self::graphics`] or [`Self::compute`] links.
///
/// The kit fills in what the shaders depend on. The rest is the caller's, in the public fields. It starts
/// with no culling, no depth or stencil test, counter-clockwise fronts, and one viewport and scissor
/// that are dynamic.
#[derive(Debug, Default)]
#[allow(
    missing_docs,
    reason = "each public field is Vulkan's state of that name"
)]
pub struct PipelineInfo {
    pub input_assembly: vk::PipelineInputAssemblyStateCreateInfo<'static>,
    pub viewport: vk::PipelineViewportStateCreateInfo<'static>,
    pub rasterization: vk::PipelineRasterizationStateCreateInfo<'static>,
    pub multisample: vk::PipelineMultisampleStateCreateInfo<'static>,
    pub depth_stencil: vk::PipelineDepthStencilStateCreateInfo<'static>,
    pub color_blend: vk::PipelineColorBlendStateCreateInfo<'static>,
    pub dynamic_states: Vec<vk::DynamicState>,
    state: PipelineState,
    layout: vk::PipelineLayout,
    stages: Vec<vk::PipelineShaderStageCreateInfo<'static>>,
    constants: [u32; 2],
    specialization: vk::SpecializationInfo<'static>,
    subgroup: Option<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>>,
    attributes: Vec<vk::VertexInputAttributeDescription>,
    bindings: Vec<vk::VertexInputBindingDescription>,
    vertex_input: vk::PipelineVertexInputStateCreateInfo<'static>,
    tessellation: vk::PipelineTessellationStateCreateInfo<'static>,
    clip_control: vk::PipelineViewportDepthClipControlCreateInfoEXT<'static>,
    dynamic: vk::PipelineDynamicStateCreateInfo<'static>,
    rendering: vk::PipelineRenderingCreateInfo<'static>,
}

impl PipelineInfo {
    /// The pipeline of a variant's shaders, with a module for each. It takes no draw, so it can be built
    /// at the start from a state that was stored.
    pub fn new(
        gpu: &Gpu,
        shaders: &[Shader],
        modules: &[vk::ShaderModule],
        layout: vk::PipelineLayout,
        state: &PipelineState,
    ) -> Result<Self> {
        if modules.len() != shaders.len() || shaders.is_empty() {
            invalid!(
                "there are {} modules for {} shaders",
                modules.len(),
                shaders.len()
            );
        }
        let mut info = Self {
            state: *state,
            layout,
            constants: [state.ways, state.dry_run],
            dynamic_states: vec![vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR],
            ..Self::default()
        };
        for (shader, &module) in shaders.iter().zip(modules) {
            info.add_stage(gpu, shader.reflection(), module)?;
        }
        info.add_fixed_state(gpu)?;
        Ok(info)
    }

    fn add_stage(
        &mut self,
        gpu: &Gpu,
        shader: &Reflection,
        module: vk::ShaderModule,
    ) -> Result<()> {
        let missing = shader.features - gpu.host.features;
        if !missing.is_empty() {
            unsupported!("a shader that needs {missing:?} on this device");
        }
        for input in &shader.vertex_inputs {
            let location = input.location;
            let Some(state) = self
                .state
                .attributes
                .get(location as usize)
                .filter(|it| it.format != vk::Format::UNDEFINED)
            else {
                invalid!("the pipeline's state has no attribute at location {location}");
            };
            let binding = self.bindings.len() as u32;
            self.attributes.push(vk::VertexInputAttributeDescription {
                location,
                binding,
                format: state.format,
                offset: 0,
            });
            self.bindings.push(vk::VertexInputBindingDescription {
                binding,
                stride: state.stride,
                input_rate: input_rate(input),
            });
        }
        let stage =
            vk::PipelineShaderStageCreateInfo::default().flags(self.size_subgroups(gpu, shader)?);
        self.stages.push(
            stage
                .stage(stage_flag(shader.stage))
                .module(module)
                .name(c"main"),
        );
        Ok(())
    }

    /// Checks a compute shader's workgroup, and asks for the subgroups that it counts on.
    fn size_subgroups(
        &mut self,
        gpu: &Gpu,
        shader: &Reflection,
    ) -> Result<vk::PipelineShaderStageCreateFlags> {
        let (mut flags, Some(group)) = (
            vk::PipelineShaderStageCreateFlags::empty(),
            shader.workgroup,
        ) else {
            return Ok(Default::default());
        };
        let (limits, size) = (&gpu.limits, gpu.host.subgroup_size);
        for (side, limit) in group
            .size
            .into_iter()
            .zip(limits.max_compute_work_group_size)
        {
            within("a workgroup's size along an axis", side, limit)?;
        }
        let invocations: u64 = group.size.into_iter().map(u64::from).product();
        within(
            "a workgroup's size",
            invocations,
            limits.max_compute_work_group_invocations,
        )?;
        within(
            "a workgroup's memory",
            group.shared_bytes,
            limits.max_compute_shared_memory_size,
        )?;
        if let Some(wanted) = group.full_subgroups {
            if wanted != size || !gpu.host.has(Features::FULL_SUBGROUPS) {
                unsupported!("full subgroups of {wanted} on this device");
            }
            flags |= vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        let size_matters =
            group.full_subgroups.is_some() || shader.features.contains(Features::COMPUTE_SUBGROUPS);
        if let Some(most) = gpu.sized_subgroups.filter(|_| size_matters) {
            within(
                "a workgroup's number of subgroups",
                invocations.div_ceil(size.into()),
                most,
            )?;
            self.subgroup
                .insert(Default::default())
                .required_subgroup_size = size;
        }
        Ok(flags)
    }

    fn add_fixed_state(&mut self, gpu: &Gpu) -> Result<()> {
        let (state, enabled) = (&mut self.state, &gpu.enabled);
        within(
            "the number of targets",
            state.color_count,
            gpu.limits.max_color_attachments.min(8),
        )?;
        let blends = &mut state.blends[..state.color_count as usize];
        if state.dry_run != vk::FALSE {
            blends.fill(Default::default());
        }
        if blends.iter().any(|it| {
            it.color_write_mask != blends[0].color_write_mask
                || it.blend_enable != 0 && blends.len() > 1
        }) {
            require(
                enabled.core.independent_blend,
                "a blend or a write mask for each target",
            )?;
        }
        if state.negative_one_to_one != vk::FALSE {
            require(
                enabled.depth_clip_control.depth_clip_control,
                "depth clip control",
            )?;
        }
        self.input_assembly.topology = state.topology;
        self.tessellation.patch_control_points = state.patch_control_points;
        (self.viewport.viewport_count, self.viewport.scissor_count) = (1, 1);
        self.clip_control.negative_one_to_one = state.negative_one_to_one;
        (
            self.rasterization.depth_clamp_enable,
            self.rasterization.line_width,
        ) = (state.depth_clamp, 1.0);
        self.multisample.rasterization_samples = state.samples;
        self.rendering.depth_attachment_format = state.depth_format;
        self.rendering.stencil_attachment_format = state.stencil_format;
        Ok(())
    }

    /// The stages, with their constants and their size of subgroup.
    pub fn stages(&mut self) -> &[vk::PipelineShaderStageCreateInfo<'_>] {
        self.specialization = vk::SpecializationInfo {
            data_size: size_of_val(&self.constants),
            p_data: self.constants.as_ptr().cast(),
            ..vk::SpecializationInfo::default().map_entries(&CONSTANTS)
        };
        for stage in &mut self.stages {
            stage.p_specialization_info = &self.specialization;
            stage.p_next = self
                .subgroup
                .as_ref()
                .map_or(ptr::null(), ptr::from_ref)
                .cast();
        }
        &self.stages
    }

    /// The create info of a dispatch's pipeline.
    pub fn compute(&mut self) -> vk::ComputePipelineCreateInfo<'_> {
        vk::ComputePipelineCreateInfo::default()
            .layout(self.layout)
            .stage(self.stages()[0])
    }

    /// The create info of a draw's pipeline, for dynamic rendering.
    pub fn graphics(&mut self) -> vk::GraphicsPipelineCreateInfo<'_> {
        self.stages();
        let Self {
            state,
            vertex_input: input,
            ..
        } = self;
        input.vertex_attribute_description_count = self.attributes.len() as u32;
        input.p_vertex_attribute_descriptions = self.attributes.as_ptr();
        input.vertex_binding_description_count = self.bindings.len() as u32;
        input.p_vertex_binding_descriptions = self.bindings.as_ptr();
        if state.negative_one_to_one != vk::FALSE {
            self.viewport.p_next = (&raw const self.clip_control).cast();
        }
        self.color_blend.attachment_count = state.color_count;
        self.color_blend.p_attachments = state.blends.as_ptr();
        self.rendering.color_attachment_count = state.color_count;
        self.rendering.p_color_attachment_formats = state.color_formats.as_ptr();
        self.dynamic.dynamic_state_count = self.dynamic_states.len() as u32;
        self.dynamic.p_dynamic_states = self.dynamic_states.as_ptr();
        vk::GraphicsPipelineCreateInfo {
            p_next: (&raw const self.rendering).cast(),
            p_vertex_input_state: input,
            p_input_assembly_state: &self.input_assembly,
            p_tessellation_state: if state.patch_control_points == 0 {
                ptr::null()
            } else {
                &self.tessellation
            },
            p_viewport_state: &self.viewport,
            p_rasterization_state: &self.rasterization,
            p_multisample_state: &self.multisample,
            p_depth_stencil_state: &self.depth_stencil,
            p_color_blend_state: &self.color_blend,
            p_dynamic_state: &self.dynamic,
            layout: self.layout,
            ..vk::GraphicsPipelineCreateInfo::default().stages(&self.stages)
        }
    }
}
