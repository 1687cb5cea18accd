//! Runs a job on a Vulkan 1.3 device, through mersey's public API and the reflection alone.
//!
//! This crate is internal to mersey, and its interface may change in any release. It is also the
//! model of an embedding, and reads best in this order:
//!
//! | module | shows how to |
//! | --- | --- |
//! | `features` | describe a device as a [`mersey::Host`], and enable what that promises |
//! | `compile` | call the compiler for a draw or a dispatch |
//! | `layout`, `descriptors` | bind what the reflection lists |
//! | `mirror`, `textures`, `samplers` | turn guest descriptors into Vulkan objects |
//! | `compute`, `draw`, `pipeline`, `vertices`, `targets` | make the pipelines |
//!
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
mod compute;
mod descriptors;
mod device;
mod draw;
mod error;

mod heap;
mod image;
mod instance;
mod layout;
mod measure;
mod mirror;
mod original;
mod pipeline;
mod run;

mod scope;
mod sets;
mod stage;
mod targets;
mod textures;
mod vertices;

pub use compile::{compile, compile_with};
pub use device::{Device, DeviceOptions, device_names};
pub use error::Error;
pub use measure::Code;
pub use original::{Original, Shaders};
pub use stage::CompiledStage;
