//! What a device cannot do, or has refused.

use ash::prelude::VkResult;
use ash::vk;

/// Why the kit could not do something.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Vulkan or the device lacks something that the guest asks for.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// A descriptor contradicts itself, or the arguments do not belong together.
    #[error("{0}")]
    Invalid(String),
    /// A Vulkan call failed.
    #[error("{call} failed: {result:?}")]
    Call {
        /// The function's name.
        call: &'static str,
        /// What it returned.
        result: vk::Result,
    },
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! unsupported {
    ($($message:tt)*) => {
        return Err($crate::Error::Unsupported(format!($($message)*)))
    };
}
macro_rules! invalid {
    ($($message:tt)*) => {
        return Err($crate::Error::Invalid(format!($($message)*)))
    };
}
pub(crate) use {invalid, unsupported};

/// Refuses something whose Vulkan feature is not enabled.
pub(crate) fn require(switch: vk::Bool32, what: &str) -> Result<()> {
    if switch == vk::FALSE {
        unsupported!("{what} on this device");
    }
    Ok(())
}

/// Refuses a quantity that is past a limit of the device.
pub(crate) fn within(what: &str, value: impl Into<u64>, limit: impl Into<u64>) -> Result<()> {
    let (value, limit) = (value.into(), limit.into());
    if value > limit {
        unsupported!("{what} is {value}, and the device's limit is {limit}");
    }
    Ok(())
}

/// Names the call that gave a result.
pub(crate) fn called<T>(call: &'static str, result: VkResult<T>) -> Result<T> {
    result.map_err(|result| Error::Call { call, result })
}
