//! Describes a device as a [`Host`], and enables exactly what that description promises.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use mersey::{Denormals, Features, FormatSet, Host, Quirks};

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
}

/// The numbers of two vendors.
const AMD: u32 = 0x1002;
const NVIDIA: u32 = 0x10de;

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
const EXTENSIONS: [&CStr; 7] = [
    ext::robustness2::NAME,
    ext::non_seamless_cube_map::NAME,
    khr::fragment_shader_barycentric::NAME,
    ext::transform_feedback::NAME,
    ext::custom_border_color::NAME,
    ext::border_color_swizzle::NAME,
    khr::pipeline_executable_properties::NAME,
];

/// The features that need an extension which has none.
const BY_EXTENSION: [(Features, &CStr); 2] = [
    (
        Features::VERTEX_LAYER,
        ext::shader_viewport_index_layer::NAME,
    ),
    (Features::STENCIL_EXPORT, ext::shader_stencil_export::NAME),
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
    /// Set if subgroups vary in size, so that a compute pipeline must ask for the host's. It is
    /// the most subgroups that a workgroup can then have.
    pub sized_subgroups: Option<u32>,
}

#[derive(Default)]
struct Properties {
    core: vk::PhysicalDeviceProperties,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    v13: vk::PhysicalDeviceVulkan13Properties<'static>,
}

impl Abilities {
    pub fn of(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        (subgroup_size, without): (Option<u32>, Features),
    ) -> Result<Self> {
        let (properties, mut offered, mut extensions) = query(instance, physical)?;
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
        let (denormals, Properties { core, v11, v13, .. }) = (properties.denormals(), properties);
        let sizes = v13.min_subgroup_size..=v13.max_subgroup_size;
        let varies = sizes.start() != sizes.end();
        let controlled = varies
            && offered.v13.subgroup_size_control == vk::TRUE
            && v13
                .required_subgroup_size_stages
                .contains(vk::ShaderStageFlags::COMPUTE);
        if varies && !controlled {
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

        let mut enabled = Switches::default();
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
        [host.sampled_formats, host.storage_formats] = formats(instance, physical);
        Ok(Self {
            host,
            enabled,
            extensions,
            limits: core.limits,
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
    extensions.retain(|&name| {
        listed
            .iter()
            .any(|it| it.extension_name_as_c_str() == Ok(name))
    });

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

impl Properties {
    fn is_lavapipe(&self) -> bool {
        self.v12.driver_id == vk::DriverId::MESA_LLVMPIPE
    }

    /// Lavapipe's version is Mesa's, or 0.0.1 in old releases.
    fn is_old_lavapipe(&self) -> bool {
        self.is_lavapipe() && self.core.driver_version < vk::make_api_version(0, 25, 0, 0)
    }

    /// What it does with denormal singles and doubles when it is not told. Those of lavapipe were
    /// measured in Mesa 22 and 26.
    fn denormals(&self) -> [Denormals; 2] {
        match (
            self.core.vendor_id,
            vk::api_version_major(self.core.driver_version),
        ) {
            (_, ..=22) if self.is_lavapipe() => [Denormals::Kept; 2],
            (_, 26..) if self.is_lavapipe() => [Denormals::Flushed; 2],
            (NVIDIA, _) => [Denormals::Flushed, Denormals::Kept],
            (AMD, _) => [Denormals::Unknown, Denormals::Kept],
            _ => [Denormals::Unknown; 2],
        }
    }

    fn quirks(&self) -> Quirks {
        let mut quirks = Quirks::empty();
        quirks.set(
            Quirks::LOSES_LOOP_VALUES
                | Quirks::MISFOLDS_CONSTANTS
                | Quirks::DRAWS_FLUSH_DENORMALS
                | Quirks::WAITS_AT_FENCES
                | Quirks::CUTS_LOOPS,
            self.is_old_lavapipe(),
        );
        // Whether lavapipe rounds well depends on the CPU, which Vulkan does not tell.
        quirks.set(
            Quirks::COUNTS_SUBGROUP_BARRIERS
                | Quirks::MISROUNDS_DOUBLES
                | Quirks::LOADS_IN_SKIPPED_BRANCHES
                | Quirks::FOLDS_ZERO_PRODUCTS,
            self.is_lavapipe(),
        );
        quirks.set(
            Quirks::CANNOT_JOIN_DWORDS | Quirks::MISROUNDS_SINGLES,
            self.is_lavapipe() && self.v11.subgroup_size == 16,
        );
        quirks
    }

    /// The features that need no switch.
    fn features(&self) -> Features {
        use vk::{ShaderStageFlags as Stage, SubgroupFeatureFlags as Operation};

        let usual = Operation::BASIC
            | Operation::VOTE
            | Operation::BALLOT
            | Operation::SHUFFLE
            | Operation::ARITHMETIC;
        let subgroups = |stage, operations| {
            self.v11.subgroup_supported_stages.contains(stage)
                && self.v11.subgroup_supported_operations.contains(operations)
        };
        let v12 = &self.v12;
        let is_apart =
            v12.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE;
        [
            (
                Features::DENORM_FLUSH32,
                v12.shader_denorm_flush_to_zero_float32 == vk::TRUE,
            ),
            (
                Features::DENORM_PRESERVE32,
                v12.shader_denorm_preserve_float32 == vk::TRUE,
            ),
            (
                Features::DENORM_FLUSH64,
                is_apart && v12.shader_denorm_flush_to_zero_float64 == vk::TRUE,
            ),
            (
                Features::DENORM_PRESERVE64,
                is_apart && v12.shader_denorm_preserve_float64 == vk::TRUE,
            ),
            (
                Features::WIDE_DOMAINS,
                self.is_lavapipe() || matches!(self.core.vendor_id, AMD | NVIDIA),
            ),
            (Features::EXACT_EQUAL_CORNERS, self.core.vendor_id == AMD),
            (
                Features::PRESERVE_FLOAT32,
                self.v12.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE,
            ),
            (
                Features::PRESERVE_FLOAT64,
                self.v12.shader_signed_zero_inf_nan_preserve_float64 == vk::TRUE,
            ),
            (Features::FUSED_FMA, !self.is_old_lavapipe()),
            (
                Features::COMPUTE_SUBGROUPS,
                subgroups(Stage::COMPUTE, usual),
            ),
            (
                Features::COMPUTE_QUADS,
                subgroups(Stage::COMPUTE, usual | Operation::QUAD),
            ),
            (
                Features::FRAGMENT_SUBGROUPS,
                subgroups(Stage::FRAGMENT, usual | Operation::QUAD),
            ),
            (Features::STENCIL_EXPORT, true),
        ]
        .into_iter()
        .filter_map(|(feature, present)| present.then_some(feature))
        .collect()
    }
}
