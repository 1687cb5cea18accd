//! Describes a device as a [`Host`], and enables exactly what that description promises.

use ash::{khr, vk};
use mersey::{Features, FormatSet, Host, HostStage, Options};

use crate::drivers::Properties;
use crate::error::{Result, called, unsupported};
use crate::features::{BY_EXTENSION, DeviceFeatures, EXTENSIONS, FOR_SHADERS, FOR_STATE};

/// What a caller wants of a device, other than all that it has.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Wishes {
    /// The size of compute subgroups, in place of the device's own.
    pub subgroup_size: Option<u32>,
    /// Features to leave disabled, and to hide from the compiler.
    pub without: Features,
}

/// What is known of a physical device. It holds no handle, and makes no call once it is made.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) host: Host,
    pub(crate) enabled: DeviceFeatures,
    pub(crate) limits: vk::PhysicalDeviceLimits,
    driver: String,
    /// Set if subgroups vary in size, so that a compute pipeline must ask for the host's. It is
    /// the most subgroups that a workgroup can then have.
    pub(crate) sized_subgroups: Option<u32>,
    /// Those of Vulkan 1.0, by their numbers.
    formats: Vec<vk::FormatProperties>,
}

impl Gpu {
    /// Asks a physical device what it can do. It must have Vulkan 1.3.
    ///
    /// # Safety
    ///
    /// The device is the instance's, and that was made for Vulkan 1.3 or later by the loader that the
    /// function is from.
    pub unsafe fn new(
        get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
        instance: vk::Instance,
        physical: vk::PhysicalDevice,
        wishes: Wishes,
    ) -> Result<Self> {
        // SAFETY: by the caller's promise.
        let instance = unsafe {
            ash::Instance::load(
                &ash::StaticFn {
                    get_instance_proc_addr,
                },
                instance,
            )
        };
        let (properties, offered) = query(&instance, physical)?;
        let formats = (0..FormatSet::END as i32).map(|number| {
            // SAFETY: the device is this instance's, and the format is one of Vulkan 1.0.
            unsafe {
                instance
                    .get_physical_device_format_properties(physical, vk::Format::from_raw(number))
            }
        });
        Self::from_report(properties, offered, formats.collect(), wishes)
    }

    /// The device as the compiler should see it, with its formats and its driver's quirks.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The default options. On a device with only four descriptor sets, geometry shaders share that of
    /// tessellation, and leave theirs to the heap.
    pub fn options(&self) -> Options {
        use HostStage::*;
        let mut options = Options::default();
        if self.limits.max_bound_descriptor_sets <= options.heap_set {
            let shared = options.layout[TessellationControl].set;
            options.heap_set = options.layout[Geometry].set;
            for (stage, turn) in [TessellationControl, TessellationEvaluation, Geometry]
                .into_iter()
                .zip(0..)
            {
                let own = &mut options.layout[stage];
                (own.set, own.first_binding, own.binding_step) = (shared, turn, 3);
            }
        }
        options
    }

    /// The features and the extensions that the device must be made with.
    pub fn features(&self) -> &DeviceFeatures {
        &self.enabled
    }

    /// Its limits.
    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.limits
    }

    /// The name of its driver, and what that says of its version.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// What it can do with a format of Vulkan 1.0.
    pub fn format(&self, format: vk::Format) -> vk::FormatProperties {
        self.formats
            .get(format.as_raw() as usize)
            .copied()
            .unwrap_or_default()
    }

    pub(crate) fn from_report(
        properties: Properties,
        mut offered: DeviceFeatures,
        formats: Vec<vk::FormatProperties>,
        Wishes {
            subgroup_size,
            without,
        }: Wishes,
    ) -> Result<Self> {
        let mut extensions = std::mem::take(&mut offered.extensions);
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
        let stage = vk::ShaderStageFlags::MESH_EXT;
        if !v11.subgroup_supported_stages.contains(stage)
            || varies && !(controlled && v13.required_subgroup_size_stages.contains(stage))
        {
            features -= Features::MESH;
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

        let mut enabled = DeviceFeatures {
            extensions,
            portability: vk::PhysicalDevicePortabilitySubsetFeaturesKHR {
                p_next: std::ptr::null_mut(),
                ..subset
            },
            ..DeviceFeatures::default()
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
        [host.sampled_formats, host.storage_formats] = usable(&formats);
        Ok(Self {
            host,
            enabled,
            formats,
            limits: core.limits,
            driver,
            sized_subgroups: controlled.then_some(v13.max_compute_workgroup_subgroups),
        })
    }
}

fn query(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> Result<(Properties, DeviceFeatures)> {
    // SAFETY: the device is this instance's.
    let (core, listed) = unsafe {
        (
            instance.get_physical_device_properties(physical),
            instance.enumerate_device_extension_properties(physical),
        )
    };
    if core.api_version < vk::API_VERSION_1_3 {
        unsupported!("a device without Vulkan 1.3");
    }
    let listed = called("vkEnumerateDeviceExtensionProperties", listed)?;
    let mut extensions = Vec::from_iter(EXTENSIONS.into_iter().chain(BY_EXTENSION.map(|it| it.1)));
    let has = |name| {
        listed
            .iter()
            .any(|it| it.extension_name_as_c_str() == Ok(name))
    };
    extensions.retain(|&name| has(name));

    let (mut properties, mut offered) = (
        Properties::default(),
        DeviceFeatures {
            extensions,
            ..Default::default()
        },
    );
    let mut features = offered.chain();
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
    Ok((properties, offered))
}

/// The formats that a device can sample, and those that it can store to.
fn usable(formats: &[vk::FormatProperties]) -> [FormatSet; 2] {
    use vk::FormatFeatureFlags as Use;
    let uses = Vec::from_iter(formats.iter().zip(0..).map(|(properties, number)| {
        let format = vk::Format::from_raw(number);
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
        (0..)
            .zip(&uses)
            .filter(|it| it.1.contains(wanted))
            .map(|it| it.0)
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What MoltenVK 1.4 reports on Apple silicon, by `MVKDevice.mm`.
    #[test]
    fn moltenvk_has_full_subgroups_and_neither_isolines_nor_corners() {
        let (mut properties, mut offered) = (Properties::default(), DeviceFeatures::default());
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
        offered.extensions = EXTENSIONS.into();
        let it = Gpu::from_report(properties, offered, Vec::new(), Wishes::default()).unwrap();
        assert!(
            it.host
                .has(Features::FULL_SUBGROUPS | Features::TESSELLATION)
        );
        assert!(
            !it.host
                .features
                .intersects(Features::TESSELLATED_LINES | Features::CORNERS)
        );
        assert!(
            it.enabled
                .extensions
                .contains(&khr::portability_subset::NAME)
        );
        assert_eq!(
            (it.enabled.portability.triangle_fans, it.sized_subgroups),
            (vk::TRUE, None)
        );
    }
}
