//! Describes a device as a [`Host`], and enables exactly what that description promises.

use std::ffi::CStr;

use ash::{amd, ext, khr, vk};
use mersey::{Features, FormatSet, Host};

use crate::drivers::Properties;
use crate::error::{Error, Result, unsupported};

/// Vulkan's feature structures: first what a device offers, then what is enabled on it.
#[derive(Clone, Copy, Default)]
pub struct Switches {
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
    pub executables: vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'static>,
    pub uniform_flow: vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static>,
    pub reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    pub float_controls: vk::PhysicalDeviceShaderFloatControls2FeaturesKHR<'static>,
    pub portability: vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static>,
}

type Switch = fn(&mut Switches) -> &mut vk::Bool32;

/// The switches behind each of mersey's features that has any.
#[rustfmt::skip]
const FOR_SHADERS: &[(Features, &[Switch])] = &[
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
    (Features::DUAL_SOURCE, &[|s| &mut s.core.dual_src_blend]),
    (Features::TRANSFORM_FEEDBACK, &[|s| &mut s.feedback.transform_feedback]),
    (Features::GEOMETRY_STREAMS, &[|s| &mut s.feedback.geometry_streams]),
    (Features::STORAGE_MULTISAMPLE, &[|s| &mut s.core.shader_storage_image_multisample]),
];

/// The switches that serve pipeline state and resources. Each is enabled if the device has it.
const FOR_STATE: &[Switch] = &[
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
    |s| &mut s.executables.pipeline_executable_info,
];

/// The extensions that have a structure of switches, in the order of those.
const EXTENSIONS: [&CStr; 11] = [
    ext::robustness2::NAME,
    ext::non_seamless_cube_map::NAME,
    khr::fragment_shader_barycentric::NAME,
    ext::transform_feedback::NAME,
    ext::custom_border_color::NAME,
    ext::border_color_swizzle::NAME,
    khr::pipeline_executable_properties::NAME,
    khr::shader_subgroup_uniform_control_flow::NAME,
    khr::shader_maximal_reconvergence::NAME,
    khr::shader_float_controls2::NAME,
    khr::portability_subset::NAME,
];

/// The features that need an extension which has none.
const BY_EXTENSION: [(Features, &CStr); 3] = [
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

impl Switches {
    /// Links the structures for one Vulkan call, leaving out those of absent extensions.
    pub fn chain(&mut self, extensions: &[&CStr]) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut chain = vk::PhysicalDeviceFeatures2::default()
            .features(self.core)
            .push_next(&mut self.v11)
            .push_next(&mut self.v12)
            .push_next(&mut self.v13);
        let structures: [&mut dyn vk::ExtendsPhysicalDeviceFeatures2; _] = [
            &mut self.robustness,
            &mut self.cube_seams,
            &mut self.barycentrics,
            &mut self.feedback,
            &mut self.borders,
            &mut self.border_swizzle,
            &mut self.executables,
            &mut self.uniform_flow,
            &mut self.reconvergence,
            &mut self.float_controls,
            &mut self.portability,
        ];
        for (name, structure) in EXTENSIONS.iter().zip(structures) {
            if extensions.contains(name) {
                chain = chain.push_next(structure);
            }
        }
        chain
    }
}

/// All that the rest of the crate needs to know about a device.
pub struct Abilities {
    pub host: Host,
    pub enabled: Switches,
    pub extensions: Vec<&'static CStr>,
    pub limits: vk::PhysicalDeviceLimits,
    /// The name of its driver, and what that says of its version.
    pub driver: String,
    /// Set if subgroups vary in size, so that a compute pipeline must ask for the host's. It is
    /// the most subgroups that a workgroup can then have.
    pub sized_subgroups: Option<u32>,
}

impl Abilities {
    pub fn of(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        wishes: (Option<u32>, Features),
    ) -> Result<Self> {
        let (properties, offered, extensions) = query(instance, physical)?;
        let mut abilities = Self::from_report(properties, offered, extensions, wishes)?;
        [
            abilities.host.sampled_formats,
            abilities.host.storage_formats,
        ] = formats(instance, physical);
        Ok(abilities)
    }

    fn from_report(
        properties: Properties,
        mut offered: Switches,
        mut extensions: Vec<&'static CStr>,
        (subgroup_size, without): (Option<u32>, Features),
    ) -> Result<Self> {
        let (mut features, quirks) = (properties.features(), properties.quirks());
        for &(feature, switches) in FOR_SHADERS {
            features.set(
                feature,
                switches
                    .iter()
                    .all(|switch| *switch(&mut offered) == vk::TRUE),
            );
        }

        for (feature, name) in BY_EXTENSION {
            if !extensions.contains(&name) {
                features -= feature;
            }
        }
        features -= properties.distrusted();
        // A portability subset must be enabled, and names what the device does of plain Vulkan.
        let subset = offered.portability;
        if extensions.contains(&khr::portability_subset::NAME)
            && subset.tessellation_isolines & subset.tessellation_point_mode == vk::FALSE
        {
            features -= Features::TESSELLATED_LINES;
        }
        let (denormals, driver) = (properties.denormals(), properties.driver());
        let (keeps_size, Properties { core, v11, v13, .. }) =
            (properties.keeps_subgroup_size(), properties);
        let sizes = v13.min_subgroup_size..=v13.max_subgroup_size;
        let varies = sizes.start() != sizes.end();
        let controlled = varies
            && offered.v13.subgroup_size_control == vk::TRUE
            && v13
                .required_subgroup_size_stages
                .contains(vk::ShaderStageFlags::COMPUTE);
        if varies && !controlled && !keeps_size {
            features -= Features::FULL_SUBGROUPS;
        }
        let size = subgroup_size.unwrap_or(v11.subgroup_size);
        if size != v11.subgroup_size {
            if !(controlled && size.is_power_of_two() && sizes.contains(&size)) {
                unsupported!(
                    "subgroups of {size} on this device, whose own size is {}",
                    v11.subgroup_size
                );
            }
            // Graphics stages keep the device's own size, which the host would misstate.
            features -= Features::FRAGMENT_SUBGROUPS;
        }
        features -= without;
        extensions.retain(|name| {
            BY_EXTENSION
                .iter()
                .all(|it| it.1 != *name || features.contains(it.0))
        });

        let mut enabled = Switches {
            portability: vk::PhysicalDevicePortabilitySubsetFeaturesKHR {
                p_next: std::ptr::null_mut(),
                ..subset
            },
            ..Switches::default()
        };
        let for_shaders = FOR_SHADERS
            .iter()
            .filter(|(feature, _)| features.contains(*feature))
            .flat_map(|&(_, switches)| switches);
        for switch in for_shaders.chain(FOR_STATE) {
            *switch(&mut enabled) = *switch(&mut offered);
        }

        let mut host = Host::default();
        host.features = features;
        host.quirks = quirks;
        host.subgroup_size = size;
        host.buffer_alignment = core.limits.min_storage_buffer_offset_alignment.max(4) as u32;
        host.max_shared_bytes = core.limits.max_compute_shared_memory_size;
        let [width, height, _] = core.limits.max_compute_work_group_size;
        host.max_group_invocations = core
            .limits
            .max_compute_work_group_invocations
            .min(width)
            .min(height);
        // A group may need a subgroup for every few of its invocations.
        if controlled {
            let most = v13.max_compute_workgroup_subgroups.saturating_mul(size);
            host.max_group_invocations = host.max_group_invocations.min(most);
        }
        [host.denormals32, host.denormals64] = denormals;
        host.max_locations = core.limits.max_fragment_input_components / 4;
        Ok(Self {
            host,
            enabled,
            extensions,
            limits: core.limits,
            driver,
            sized_subgroups: controlled.then_some(v13.max_compute_workgroup_subgroups),
        })
    }
}

fn query(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> Result<(Properties, Switches, Vec<&'static CStr>)> {
    // SAFETY: the device is this instance's.
    let listed =
        unsafe { instance.enumerate_device_extension_properties(physical) }.map_err(|result| {
            Error::Call {
                call: "vkEnumerateDeviceExtensionProperties",
                result,
            }
        })?;
    let mut extensions = Vec::from_iter(EXTENSIONS.into_iter().chain(BY_EXTENSION.map(|it| it.1)));
    let has = |name| {
        listed
            .iter()
            .any(|it| it.extension_name_as_c_str() == Ok(name))
    };
    extensions.retain(|&name| has(name));

    let (mut properties, mut offered) = (Properties::default(), Switches::default());
    let mut features = offered.chain(&extensions);
    let mut chain = vk::PhysicalDeviceProperties2::default()
        .push_next(&mut properties.v11)
        .push_next(&mut properties.v12)
        .push_next(&mut properties.v13);
    // SAFETY: the device has Vulkan 1.3, and the extension of each structure in the chains.
    unsafe {
        instance.get_physical_device_features2(physical, &mut features);
        instance.get_physical_device_properties2(physical, &mut chain);
    }
    offered.core = features.features;
    properties.core = chain.properties;
    properties.has_shading_rate = has(khr::fragment_shading_rate::NAME);
    Ok((properties, offered, extensions))
}

/// The formats that a device can sample, and those that it can store to.
fn formats(instance: &ash::Instance, physical: vk::PhysicalDevice) -> [FormatSet; 2] {
    use vk::FormatFeatureFlags as Use;
    let uses = Vec::from_iter((0..FormatSet::END).map(|number| {
        let format = vk::Format::from_raw(number as i32);
        // SAFETY: the device is this instance's, and the format is one of Vulkan 1.0.
        let properties =
            unsafe { instance.get_physical_device_format_properties(physical, format) };
        // No device filters integers, and none is asked to.
        let waived = if format!("{format:?}").contains("INT") {
            Use::SAMPLED_IMAGE_FILTER_LINEAR
        } else {
            Use::empty()
        };
        properties.optimal_tiling_features | waived
    }));
    [
        Use::SAMPLED_IMAGE | Use::SAMPLED_IMAGE_FILTER_LINEAR,
        Use::STORAGE_IMAGE,
    ]
    .map(|wanted| {
        (0..FormatSet::END)
            .filter(|&it| uses[it as usize].contains(wanted))
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What MoltenVK 1.4 reports on Apple silicon, by `MVKDevice.mm`.
    #[test]
    fn moltenvk_has_full_subgroups_and_neither_isolines_nor_corners() {
        let (mut properties, mut offered) = (Properties::default(), Switches::default());
        (properties.v12.driver_id, properties.core.vendor_id) = (vk::DriverId::MOLTENVK, 0x106b);
        properties.v11.subgroup_size = 32;
        (
            properties.v13.min_subgroup_size,
            properties.v13.max_subgroup_size,
        ) = (4, 32);
        for switch in FOR_SHADERS.iter().flat_map(|it| it.1).chain(FOR_STATE) {
            *switch(&mut offered) = vk::TRUE;
        }
        offered.portability.triangle_fans = vk::TRUE;
        let it = Abilities::from_report(
            properties,
            offered,
            EXTENSIONS.into(),
            (None, Features::empty()),
        )
        .unwrap();
        assert!(
            it.host
                .has(Features::FULL_SUBGROUPS | Features::TESSELLATION)
        );
        assert!(
            !it.host
                .features
                .intersects(Features::TESSELLATED_LINES | Features::CORNERS)
        );
        assert!(it.extensions.contains(&khr::portability_subset::NAME));
        assert_eq!(
            (it.enabled.portability.triangle_fans, it.sized_subgroups),
            (vk::TRUE, None)
        );
    }
}
