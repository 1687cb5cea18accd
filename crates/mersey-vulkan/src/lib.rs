//! What every Vulkan embedding needs, apart from any job: the [`Host`](mersey::Host) of a physical
//! device with the features to enable, and the guest's formats and samplers in Vulkan's terms. It owns
//! no device, and makes no objects.
//!
//! This crate is internal: it may change in any release.

#![allow(unsafe_code, reason = "Vulkan is a C API")]
#![allow(
    missing_docs,
    reason = "what is internal needs a comment only where its name does not say it"
)]

mod drivers;
mod error;
mod features;
mod formats;
mod samplers;

pub use error::{Error, require};
pub use features::{Abilities, Switches};
pub use formats::{HostFormat, bits_format, number_format};
pub use samplers::{Use, with_sampler_info};
