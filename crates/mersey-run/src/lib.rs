//! Runs a job on a Vulkan 1.3 device, as an emulator would: through mersey's public API and the Vulkan kit.
//! It knows nothing of the guest's descriptors or registers. What it adds is a device, and memory.
//!
//! This crate is internal to mersey, and its interface may change in any release. Start reading at `run`.
//! `measure` and `original` serve the benchmarks.
//!
//! Unlike an emulator it caches nothing: each run makes its objects, waits, and destroys them.
//!
//! # Safety
//!
//! Every Vulkan object of a run belongs to one `Scope`, which destroys it only after the device
//! has finished, so a handle is valid for as long as code can name it. Runs on one device take
//! turns. Values from a job are checked against the device's limits before Vulkan sees them. The
//! SPIR-V is trusted to be valid and to match its reflection.

#![allow(unsafe_code, reason = "Vulkan is a C API")]

mod buffer;
mod commands;
mod compile;
mod device;
mod draw;
mod error;
mod heap;
mod image;
mod instance;
mod measure;
mod mirror;
mod original;
mod pipeline;
mod resources;
mod run;
mod scope;
mod sets;
mod setup;
mod targets;
mod textures;

pub use compile::{CompiledStage, compile, compile_with};
pub use device::{Device, DeviceOptions, device_names};
pub use error::Error;
pub use measure::Code;
pub use original::Original;
pub use setup::Setup;
