//! Why a run failed.

use std::time::Duration;

use ash::prelude::VkResult;
use ash::vk;

/// Why a device could not be opened, or a job could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no Vulkan loader.
    #[error("cannot load Vulkan (on Debian, install libvulkan1): {0}")]
    NoLoader(#[from] ash::LoadingError),
    /// There is no usable device at all.
    #[error("there is no Vulkan 1.3 device (on Debian, install mesa-vulkan-drivers)")]
    NoDevice,
    /// No device answers to the name or the index.
    #[error("there is no Vulkan 1.3 device `{wanted}`; the devices are:\n{}", devices.join("\n"))]
    NoSuchDevice {
        /// What was asked for.
        wanted: String,
        /// The index and the name of each device.
        devices: Vec<String>,
    },
    /// Validation was asked for, but its layer is not installed.
    #[error("the validation layer is missing (on Debian, install vulkan-validationlayers)")]
    NoValidationLayer,
    /// The job has nothing to run.
    #[error("the job has neither `dispatch` nor `draw`, so it can only be compiled")]
    NoWork,
    /// A shader did not compile.
    #[error(transparent)]
    Compile(#[from] mersey::Error),
    /// The job contradicts itself.
    #[error("{0}")]
    BadJob(String),
    /// The job needs something that this crate or the device lacks.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// A Vulkan call failed.
    #[error("{call} failed: {result:?}")]
    Call {
        /// The function's name.
        call: &'static str,
        /// What it returned.
        result: vk::Result,
    },
    /// The work did not finish in time. The device runs nothing more.
    #[error("the device did not finish within {0:?}")]
    Timeout(Duration),
    /// An invocation used up its budget of turns.
    #[error(
        "it does not end: an invocation went round its loops more often than the limit; \
         --loop-turns N ends it after N turns instead"
    )]
    Endless,
    /// The device is still busy with a job that timed out.
    #[error("the device never finished an earlier job")]
    Hung,
    /// The validation layer reported these warnings and errors.
    #[error("the validation layer reported:\n{}", .0.join("\n"))]
    Validation(Vec<String>),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Unsupported`], with a message as for `format!`.
macro_rules! unsupported {
    ($($message:tt)*) => {
        return Err($crate::Error::Unsupported(format!($($message)*)))
    };
}
pub(crate) use unsupported;

/// Names the call that gave a [`VkResult`].
pub(crate) trait Call<T> {
    fn call(self, name: &'static str) -> Result<T>;
}

impl<T> Call<T> for VkResult<T> {
    fn call(self, call: &'static str) -> Result<T> {
        self.map_err(|result| Error::Call { call, result })
    }
}

/// Refuses a quantity that is past a limit of the device.
pub(crate) fn within(what: &str, value: impl Into<u64>, limit: impl Into<u64>) -> Result<()> {
    let (value, limit) = (value.into(), limit.into());
    if value > limit {
        unsupported!("{what} is {value}, and the device's limit is {limit}");
    }
    Ok(())
}

impl From<mersey_vulkan::Error> for Error {
    fn from(error: mersey_vulkan::Error) -> Self {
        match error {
            mersey_vulkan::Error::Unsupported(what) => Self::Unsupported(what),
            mersey_vulkan::Error::Call { call, result } => Self::Call { call, result },
            other => Self::BadJob(other.to_string()),
        }
    }
}
