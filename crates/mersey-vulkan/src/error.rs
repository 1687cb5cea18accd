//! What a device cannot do, or has refused.

use ash::vk;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not supported: {0}")]
    Unsupported(String),
    #[error("{call} failed: {result:?}")]
    Call {
        call: &'static str,
        result: vk::Result,
    },
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

macro_rules! unsupported {
    ($($message:tt)*) => {
        return Err($crate::Error::Unsupported(format!($($message)*)))
    };
}
pub(crate) use unsupported;

/// Refuses something whose Vulkan feature is not enabled.
pub fn require(switch: vk::Bool32, what: &str) -> Result<()> {
    if switch == vk::FALSE {
        unsupported!("{what} on this device");
    }
    Ok(())
}
