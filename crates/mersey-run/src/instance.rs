//! The Vulkan instance, and what the validation layer says about it.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use ash::ext::debug_utils;
use ash::vk;

use crate::error::{Call, Error, Result};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

type Log = Mutex<Vec<String>>;

pub(crate) struct Instance {
    pub raw: ash::Instance,
    messenger: Option<(debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// The messenger holds its address.
    log: Arc<Log>,
    /// Keeps the loader in memory.
    pub entry: ash::Entry,
}

impl Instance {
    pub fn plain() -> Result<Self> {
        Self::new(&[], &[])
    }

    pub fn validated() -> Result<Self> {
        use vk::{
            DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type,
        };

        let mut instance = Self::new(&[VALIDATION_LAYER], &[debug_utils::NAME])?;
        // General messages are the loader's, mostly about drivers for hardware that is absent.
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(record))
            .user_data(Arc::as_ptr(&instance.log).cast_mut().cast());
        let utils = debug_utils::Instance::new(&instance.entry, &instance.raw);
        // SAFETY: the extension is enabled, and the log outlives the messenger.
        let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) };
        instance.messenger = Some((utils, messenger.call("vkCreateDebugUtilsMessengerEXT")?));
        Ok(instance)
    }

    fn new(layers: &[&CStr], extensions: &[&CStr]) -> Result<Self> {
        // SAFETY: the system's loader is trusted, and `entry` outlives all that is made from it.
        let entry = unsafe { ash::Entry::load() }?;
        // Without it, the loader hides a device that has only a subset of Vulkan, as Metal's are.
        let portability = ash::khr::portability_enumeration::NAME;
        // SAFETY: no layer is named.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }
            .call("vkEnumerateInstanceExtensionProperties")?;
        let (mut extensions, mut flags) = (extensions.to_vec(), vk::InstanceCreateFlags::empty());
        if offered
            .iter()
            .any(|it| it.extension_name_as_c_str() == Ok(portability))
        {
            extensions.push(portability);
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let [layers, extensions] = [layers, &extensions]
            .map(|names| Vec::from_iter(names.iter().map(|name| name.as_ptr())));
        let application = vk::ApplicationInfo::default()
            .application_name(c"mersey")
            .api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default()
            .flags(flags)
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        // SAFETY: the names are C strings that outlive the call.
        let raw = match unsafe { entry.create_instance(&info, None) } {
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => Err(Error::NoValidationLayer),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Err(Error::NoDevice),
            other => other.call("vkCreateInstance"),
        }?;
        Ok(Self {
            raw,
            messenger: None,
            log: Arc::default(),
            entry,
        })
    }

    /// Fails if the validation layer has said anything since the last check.
    pub fn check_messages(&self) -> Result<()> {
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        if log.is_empty() {
            return Ok(());
        }
        Err(Error::Validation(std::mem::take(&mut log)))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device, which owns the instance, is already destroyed.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn record(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    log: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid data, and the pointer that `Instance::validated` gave it.
    let (message, log) = unsafe { ((*data).message_as_c_str(), &*log.cast::<Log>()) };
    let message = message.unwrap_or_default().to_string_lossy().into_owned();
    log.lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(message);
    // True makes the layer fail the call, which might otherwise crash the driver.
    (severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR).into()
}
