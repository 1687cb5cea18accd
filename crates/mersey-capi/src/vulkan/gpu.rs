//! A physical device, and a device that was made from it.

use std::ffi::c_char;
use std::ptr::{self, NonNull};

use mersey::Features;
use mersey_vulkan::{DeviceFeatures, Gpu, Wishes, ash, vk};

use super::{attempt, given};
use crate::boundary::{self, Extensible, contain, lend, write_text};
use crate::profile::{mersey_host, mersey_options};

/// What is known of a physical device.
pub struct mersey_vk_gpu {
    pub(super) gpu: Gpu,
    instance: ash::InstanceFnV1_0,
    extensions: Vec<*const c_char>,
    /// From a `Box`. The head points into the rest, and the caller may write to both.
    features: NonNull<(vk::PhysicalDeviceFeatures2<'static>, DeviceFeatures)>,
}

impl Drop for mersey_vk_gpu {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`, and the caller has done with it.
        drop(unsafe { Box::from_raw(self.features.as_ptr()) });
    }
}

/// The functions of a device that is the caller's.
pub struct mersey_vk_device {
    pub(super) gpu: Gpu,
    pub(super) raw: ash::Device,
}

/// What a caller wants of a device, other than all that it has.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct mersey_vk_wishes {
    pub size: usize,
    /// The `MERSEY_FEATURE_` bits to leave disabled, and to hide from the compiler.
    pub without: u64,
    /// If not 0, the size of compute subgroups, in place of the device's own.
    pub subgroup_size: u32,
    pub reserved: u32,
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers.
unsafe impl Extensible for mersey_vk_wishes {}

/// Asks a physical device what it can do. It and its instance must have Vulkan 1.3. `wishes` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_gpu_create(
    get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    instance: vk::Instance,
    physical: vk::PhysicalDevice,
    wishes: *const mersey_vk_wishes,
    why: *mut c_char,
    capacity: usize,
) -> Option<Box<mersey_vk_gpu>> {
    // SAFETY: they are the caller's function, handles, structure and buffer.
    unsafe {
        attempt(why, capacity, || {
            let loader = given(get_instance_proc_addr, "loader")?;
            given((instance != vk::Instance::null()).then_some(()), "instance")?;
            given(
                (physical != vk::PhysicalDevice::null()).then_some(()),
                "physical device",
            )?;
            let (theirs, mut ours) = (
                boundary::read(wishes, mersey_vk_wishes::default()),
                Wishes::default(),
            );
            ours.without = Features::from_bits_truncate(theirs.without);
            ours.subgroup_size = Some(theirs.subgroup_size).filter(|&it| it != 0);
            let gpu = Gpu::new(loader, instance, physical, ours)?;
            let features = Box::into_raw(Box::new((Default::default(), gpu.features().clone())));
            (*features).0 = (*features).1.chain();
            Ok(Box::new(mersey_vk_gpu {
                instance: ash::InstanceFnV1_0::load(|name| {
                    loader(instance, name.as_ptr()).map_or(ptr::null(), |it| it as _)
                }),
                extensions: gpu
                    .features()
                    .extensions
                    .iter()
                    .map(|it| it.as_ptr())
                    .collect(),
                features: NonNull::new_unchecked(features),
                gpu,
            }))
        })
    }
}

/// What was made with it can outlive it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_gpu_destroy(gpu: Option<Box<mersey_vk_gpu>>) {
    drop(gpu);
}

/// Describes the device as the compiler should see it, with its formats and its driver's quirks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_gpu_get_host(
    gpu: Option<&mersey_vk_gpu>,
    out: *mut mersey_host,
) -> bool {
    // SAFETY: it is the caller's structure.
    contain(|| unsafe { boundary::write(gpu?.gpu.host().clone().into(), out) })
}

/// Fills in the default options, as far as the device has the descriptor sets for them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_gpu_get_options(
    gpu: Option<&mersey_vk_gpu>,
    out: *mut mersey_options,
) -> bool {
    // SAFETY: it is the caller's structure.
    contain(|| unsafe { boundary::write(mersey_options::laid_out_as(gpu?.gpu.options()), out) })
}

/// The features that the device must be made with, for the `pNext` of its create info. You may turn on
/// more in the chain, which lasts as long as the `gpu`.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_gpu_features(
    gpu: Option<&mersey_vk_gpu>,
) -> *mut vk::PhysicalDeviceFeatures2<'static> {
    // SAFETY: the pointer is to a live allocation, and nothing is read through it.
    gpu.map_or(ptr::null_mut(), |it| unsafe {
        &raw mut (*it.features.as_ptr()).0
    })
}

/// The names of the extensions that it must be made with.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_gpu_extensions(
    gpu: Option<&mersey_vk_gpu>,
    count: Option<&mut usize>,
) -> *const *const c_char {
    lend(gpu.map(|it| &it.extensions[..]), count)
}

/// The name of its driver, and what that says of its version.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_gpu_driver(
    gpu: Option<&mersey_vk_gpu>,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's buffer.
    contain(|| Some(unsafe { write_text(gpu?.gpu.driver(), out, capacity) }))
}

/// Loads the functions of a device that was made with those features and extensions. The device stays yours.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_device_create(
    gpu: Option<&mersey_vk_gpu>,
    device: vk::Device,
) -> Option<Box<mersey_vk_device>> {
    let gpu = gpu.filter(|_| device != vk::Device::null())?;
    Some(Box::new(mersey_vk_device {
        gpu: gpu.gpu.clone(),
        // SAFETY: it is the caller's device, of that instance.
        raw: unsafe { ash::Device::load(&gpu.instance, device) },
    }))
}

/// Destroy its programs first.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_device_destroy(device: Option<Box<mersey_vk_device>>) {
    drop(device);
}
