//! Vulkan's features and extensions, and which of mersey's each stands behind.

use std::ffi::CStr;

use ash::{amd, ext, khr, vk};
use mersey::Features;

/// Vulkan's feature structures, and the extensions that go with them. The caller may turn on more.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field's type says what it is")]
pub struct DeviceFeatures {
    pub extensions: Vec<&'static CStr>,
    pub core: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    pub cube_seams: vk::PhysicalDeviceNonSeamlessCubeMapFeaturesEXT<'static>,
    pub barycentrics: vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR<'static>,
    pub feedback: vk::PhysicalDeviceTransformFeedbackFeaturesEXT<'static>,
    pub borders: vk::PhysicalDeviceCustomBorderColorFeaturesEXT<'static>,
    pub border_swizzle: vk::PhysicalDeviceBorderColorSwizzleFeaturesEXT<'static>,
    pub depth_clip_control: vk::PhysicalDeviceDepthClipControlFeaturesEXT<'static>,
    pub uniform_flow: vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static>,
    pub reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    pub float_controls: vk::PhysicalDeviceShaderFloatControls2FeaturesKHR<'static>,
    pub mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>,
    pub portability: vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static>,
}

pub(crate) type Switch = fn(&mut DeviceFeatures) -> &mut vk::Bool32;

/// The switches behind each of mersey's features that has any.
#[rustfmt::skip]
pub(crate) const FOR_SHADERS: &[(Features, &[Switch])] = &[
    (Features::FLOAT64, &[|s| &mut s.core.shader_float64]),
    (Features::DEMOTE, &[|s| &mut s.v13.shader_demote_to_helper_invocation]),
    (Features::ROBUST_BUFFER_ACCESS2, &[|s| &mut s.robustness.robust_buffer_access2]),
    (Features::ROBUST_IMAGE_ACCESS, &[|s| &mut s.robustness.robust_image_access2]),
    (Features::BUFFER_DEVICE_ADDRESS, &[|s| &mut s.v12.buffer_device_address]),
    (Features::BUFFER_INT64_ATOMICS,
        &[|s| &mut s.core.shader_int64, |s| &mut s.v12.shader_buffer_int64_atomics]),
    (Features::SHARED_INT64_ATOMICS, &[|s| &mut s.core.shader_int64, |s| &mut s.v12.shader_shared_int64_atomics]),
    (Features::FULL_SUBGROUPS, &[|s| &mut s.v13.compute_full_subgroups]),
    (Features::STORAGE_READ_WITHOUT_FORMAT,
        &[|s| &mut s.core.shader_storage_image_read_without_format]),
    (Features::STORAGE_WRITE_WITHOUT_FORMAT,
        &[|s| &mut s.core.shader_storage_image_write_without_format]),
    (Features::CUBE_ARRAY, &[|s| &mut s.core.image_cube_array]),
    (Features::SAMPLE_RATE_SHADING, &[|s| &mut s.core.sample_rate_shading]),
    (Features::FRAGMENT_STORES, &[|s| &mut s.core.fragment_stores_and_atomics]),
    (Features::VERTEX_STORES, &[|s| &mut s.core.vertex_pipeline_stores_and_atomics]),
    (Features::CLIP_DISTANCE, &[|s| &mut s.core.shader_clip_distance]),
    (Features::CULL_DISTANCE, &[|s| &mut s.core.shader_cull_distance]),
    (Features::GATHER_EXTENDED, &[|s| &mut s.core.shader_image_gather_extended]),
    (Features::MIN_LOD, &[|s| &mut s.core.shader_resource_min_lod]),
    (Features::DRAW_PARAMETERS, &[|s| &mut s.v11.shader_draw_parameters]),
    (Features::GEOMETRY, &[|s| &mut s.core.geometry_shader]),
    (Features::TESSELLATION, &[|s| &mut s.core.tessellation_shader]),
    (Features::TESSELLATED_LINES, &[|s| &mut s.core.tessellation_shader]),
    (Features::LATE_POINT_SIZE, &[|s| &mut s.core.shader_tessellation_and_geometry_point_size]),
    (Features::MULTI_VIEWPORT, &[|s| &mut s.core.multi_viewport]),
    (Features::VERTEX_LAYER, &[|s| &mut s.core.multi_viewport, |s| &mut s.v12.shader_output_layer, |s| &mut s.v12.shader_output_viewport_index]),
    (Features::BARYCENTRICS, &[|s| &mut s.barycentrics.fragment_shader_barycentric]),
    (Features::DESCRIPTOR_ARRAYS, &[
        |s| &mut s.v12.runtime_descriptor_array,
        |s| &mut s.core.shader_sampled_image_array_dynamic_indexing,
        |s| &mut s.core.shader_storage_image_array_dynamic_indexing,
        |s| &mut s.v12.shader_sampled_image_array_non_uniform_indexing,
        |s| &mut s.v12.shader_storage_image_array_non_uniform_indexing,
    ]),
    (Features::CUSTOM_BORDER, &[
        |s| &mut s.borders.custom_border_colors,
        |s| &mut s.borders.custom_border_color_without_format,
        |s| &mut s.border_swizzle.border_color_swizzle,
        |s| &mut s.border_swizzle.border_color_swizzle_from_image,
    ]),
    (Features::UNIFORM_CONTROL_FLOW, &[|s| &mut s.uniform_flow.shader_subgroup_uniform_control_flow]),
    (Features::MAXIMAL_RECONVERGENCE, &[|s| &mut s.reconvergence.shader_maximal_reconvergence]),
    (Features::FLOAT_CONTROLS2, &[|s| &mut s.float_controls.shader_float_controls2]),
    (Features::MESH, &[|s| &mut s.mesh.mesh_shader]),
    (Features::DUAL_SOURCE, &[|s| &mut s.core.dual_src_blend]),
    (Features::TRANSFORM_FEEDBACK, &[|s| &mut s.feedback.transform_feedback]),
    (Features::GEOMETRY_STREAMS, &[|s| &mut s.feedback.geometry_streams]),
    (Features::STORAGE_MULTISAMPLE, &[|s| &mut s.core.shader_storage_image_multisample]),
];

/// The switches that serve pipeline state and resources. Each is enabled if the device has it.
pub(crate) const FOR_STATE: &[Switch] = &[
    |s| &mut s.core.robust_buffer_access,
    |s| &mut s.core.depth_clamp,
    |s| &mut s.core.independent_blend,
    |s| &mut s.core.large_points,
    |s| &mut s.core.shader_int64,
    |s| &mut s.core.sampler_anisotropy,
    |s| &mut s.core.shader_storage_image_extended_formats,
    |s| &mut s.core.texture_compression_bc,
    |s| &mut s.v12.sampler_filter_minmax,
    |s| &mut s.v12.sampler_mirror_clamp_to_edge,
    |s| &mut s.v13.dynamic_rendering,
    |s| &mut s.v13.maintenance4,
    |s| &mut s.v13.subgroup_size_control,
    |s| &mut s.robustness.null_descriptor,
    |s| &mut s.cube_seams.non_seamless_cube_map,
    |s| &mut s.depth_clip_control.depth_clip_control,
];

/// The extensions that have a structure of switches, in the order of those.
pub(crate) const EXTENSIONS: [&CStr; 12] = [
    ext::robustness2::NAME,
    ext::non_seamless_cube_map::NAME,
    khr::fragment_shader_barycentric::NAME,
    ext::transform_feedback::NAME,
    ext::custom_border_color::NAME,
    ext::border_color_swizzle::NAME,
    ext::depth_clip_control::NAME,
    khr::shader_subgroup_uniform_control_flow::NAME,
    khr::shader_maximal_reconvergence::NAME,
    khr::shader_float_controls2::NAME,
    ext::mesh_shader::NAME,
    khr::portability_subset::NAME,
];

/// The features that need an extension which has none.
pub(crate) const BY_EXTENSION: [(Features, &CStr); 3] = [
    (
        Features::VERTEX_LAYER,
        ext::shader_viewport_index_layer::NAME,
    ),
    (Features::STENCIL_EXPORT, ext::shader_stencil_export::NAME),
    (
        Features::EXPLICIT_VERTEX,
        amd::shader_explicit_vertex_parameter::NAME,
    ),
];

// SAFETY: its only pointers link its own structures, and `chain` makes them afresh before each use.
unsafe impl Send for DeviceFeatures {}
// SAFETY: as above.
unsafe impl Sync for DeviceFeatures {}

impl DeviceFeatures {
    /// Links the structures for `VkDeviceCreateInfo`, leaving out those of absent extensions.
    pub fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let core: [&mut dyn vk::ExtendsPhysicalDeviceFeatures2; _] =
            [&mut self.v11, &mut self.v12, &mut self.v13];
        let structures: [&mut dyn vk::ExtendsPhysicalDeviceFeatures2; _] = [
            &mut self.robustness,
            &mut self.cube_seams,
            &mut self.barycentrics,
            &mut self.feedback,
            &mut self.borders,
            &mut self.border_swizzle,
            &mut self.depth_clip_control,
            &mut self.uniform_flow,
            &mut self.reconvergence,
            &mut self.float_controls,
            &mut self.mesh,
            &mut self.portability,
        ];
        let had = structures
            .into_iter()
            .zip(EXTENSIONS)
            .filter(|it| self.extensions.contains(&it.1));
        let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
        for structure in core.into_iter().chain(had.map(|it| it.0)) {
            let header = std::ptr::from_mut(structure).cast::<vk::BaseOutStructure<'_>>();
            // SAFETY: each structure opens with that header.
            unsafe { (*header).p_next = chain.p_next.cast() };
            chain.p_next = header.cast();
        }
        chain
    }
}
