//! Choosing a device, and opening it.

use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ash::{khr, vk};
use mersey::{Features, Host, Options};
use mersey_vulkan::{Gpu, Wishes};

use crate::error::{Call, Error, Result};
use crate::instance::Instance;

/// Which device to open, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// The device's index, or a part of its name in any letter case. Without one, a real GPU is
    /// preferred to a software device.
    pub selector: Option<String>,
    /// Run under the validation layer, and fail a run about which it reports anything.
    pub validate: bool,
    /// Features to leave disabled, and to hide from the compiler.
    pub without: Features,
    /// The size of compute subgroups, in place of the device's own.
    pub subgroup_size: Option<u32>,
    /// How long a run may take on the device.
    pub timeout: Duration,
}

impl Default for DeviceOptions {
    fn default() -> Self {
        Self {
            selector: None,
            validate: false,
            without: Features::empty(),
            subgroup_size: None,
            timeout: Duration::from_secs(60),
        }
    }
}

/// An open Vulkan device. It runs any number of jobs, and threads that share it take turns.
pub struct Device {
    pub(crate) raw: ash::Device,
    pub(crate) physical: vk::PhysicalDevice,
    pub(crate) gpu: Gpu,
    /// Its pipelines can give their statistics.
    pub(crate) has_statistics: bool,
    pub(crate) queue_family: u32,
    /// Locked for a whole run, so that the validation layer's messages belong to that run.
    pub(crate) queue: Mutex<vk::Queue>,
    pub(crate) timeout: Duration,
    pub(crate) instance: ManuallyDrop<Instance>,
    name: String,
    hung: AtomicBool,
}

impl Device {
    /// Loads Vulkan and opens a device.
    pub fn open(options: &DeviceOptions) -> Result<Self> {
        let instance = if options.validate {
            Instance::validated()?
        } else {
            Instance::plain()?
        };
        let chosen = choose(candidates(&instance.raw)?, options.selector.as_deref())?;
        let mut wishes = Wishes::default();
        (wishes.subgroup_size, wishes.without) = (options.subgroup_size, options.without);
        let loader = instance.entry.static_fn().get_instance_proc_addr;
        // SAFETY: the device is this instance's, and that is the loader's.
        let (gpu, offered) = unsafe {
            (
                Gpu::new(loader, instance.raw.handle(), chosen.physical, wishes)?,
                instance
                    .raw
                    .enumerate_device_extension_properties(chosen.physical),
            )
        };
        let statistics = khr::pipeline_executable_properties::NAME;
        let has_statistics = offered
            .call("vkEnumerateDeviceExtensionProperties")?
            .iter()
            .any(|it| it.extension_name_as_c_str() == Ok(statistics));

        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(chosen.queue_family)
            .queue_priorities(&[1.0])];
        let mut features = gpu.features().clone();
        features
            .extensions
            .extend(has_statistics.then_some(statistics));
        let extensions = Vec::from_iter(features.extensions.iter().map(|name| name.as_ptr()));
        let mut statistics = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
            .pipeline_executable_info(true);
        let mut features = features.chain();
        if has_statistics {
            features = features.push_next(&mut statistics);
        }
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        // SAFETY: the device offered this queue family, these extensions and these features.
        let made = unsafe { instance.raw.create_device(chosen.physical, &info, None) };
        if made.is_err() {
            instance.check_messages()?;
        }
        let raw = made.call("vkCreateDevice")?;
        // SAFETY: the device was made with this queue.
        let queue = unsafe { raw.get_device_queue(chosen.queue_family, 0) };

        let device = Self {
            raw,
            physical: chosen.physical,
            gpu,
            has_statistics,
            queue_family: chosen.queue_family,
            queue: Mutex::new(queue),
            timeout: options.timeout,
            instance: ManuallyDrop::new(instance),
            name: chosen.name,
            hung: AtomicBool::new(false),
        };
        device.instance.check_messages()?;
        Ok(device)
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name and the version of its driver.
    pub fn driver(&self) -> &str {
        self.gpu.driver()
    }

    /// The default options, as far as the device has the descriptor sets for them.
    pub fn options(&self) -> Options {
        self.gpu.options()
    }

    /// What the kit knows of it.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The device as the compiler should see it.
    pub fn host(&self) -> &Host {
        self.gpu.host()
    }

    /// Whether work may still be running. If so, nothing can safely be destroyed.
    pub(crate) fn is_hung(&self) -> bool {
        self.hung.load(Ordering::Relaxed)
    }

    pub(crate) fn mark_hung(&self) {
        self.hung.store(true, Ordering::Relaxed);
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if !self.is_hung() {
            // SAFETY: every run has finished and destroyed its objects. The instance goes last.
            unsafe {
                self.raw.destroy_device(None);
                ManuallyDrop::drop(&mut self.instance);
            }
        }
    }
}

/// A device with Vulkan 1.3 and a queue that can both draw and dispatch.
struct Candidate {
    physical: vk::PhysicalDevice,
    name: String,
    kind: vk::PhysicalDeviceType,
    queue_family: u32,
}

fn candidates(instance: &ash::Instance) -> Result<Vec<Candidate>> {
    // SAFETY: the instance is alive.
    let devices = match unsafe { instance.enumerate_physical_devices() } {
        // The loader's answer when no installed driver finds its hardware.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
        other => other.call("vkEnumeratePhysicalDevices")?,
    };
    let candidate = |physical| {
        // SAFETY: the device is this instance's.
        let (properties, families) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_queue_family_properties(physical),
            )
        };
        let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let family = families
            .iter()
            .position(|family| family.queue_flags.contains(both))?;
        let name = properties.device_name_as_c_str().unwrap_or_default();
        (properties.api_version >= vk::API_VERSION_1_3).then(|| Candidate {
            physical,
            name: name.to_string_lossy().into_owned(),
            kind: properties.device_type,
            queue_family: family as u32,
        })
    };
    Ok(devices.into_iter().filter_map(candidate).collect())
}

fn choose(mut candidates: Vec<Candidate>, selector: Option<&str>) -> Result<Candidate> {
    let Some(wanted) = selector.filter(|_| !candidates.is_empty()) else {
        let rank = |candidate: &Candidate| match candidate.kind {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::INTEGRATED_GPU => 1,
            vk::PhysicalDeviceType::VIRTUAL_GPU => 2,
            _ => 3,
        };
        return candidates
            .into_iter()
            .min_by_key(rank)
            .ok_or(Error::NoDevice);
    };
    // Lavapipe goes by the name of its rasteriser.
    let part = wanted.to_lowercase().replace("lavapipe", "llvmpipe");
    // A small number is an index, though it may well occur in some name too.
    let found = match wanted.parse::<u8>().map(usize::from) {
        Ok(index) => (index < candidates.len()).then_some(index),
        Err(_) => candidates
            .iter()
            .position(|it| it.name.to_lowercase().contains(&part)),
    };
    match found {
        Some(index) => Ok(candidates.swap_remove(index)),
        None => Err(Error::NoSuchDevice {
            wanted: wanted.into(),
            devices: (0..)
                .zip(candidates)
                .map(|(index, it)| format!("  {index}: {}", it.name))
                .collect(),
        }),
    }
}

/// The name of each device that can run jobs, in the order of their indices.
pub fn device_names() -> Result<Vec<String>> {
    let instance = Instance::plain()?;
    Ok(candidates(&instance.raw)?
        .into_iter()
        .map(|it| it.name)
        .collect())
}
