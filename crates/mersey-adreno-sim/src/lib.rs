//! A simulated Adreno, and the driver that runs a job on it. This crate is internal: it may change
//! in any release.
//!
//! The [`gpu`] runs encoded words, and shares only the table of instructions with the back end. The
//! hardware has no interlocks, so every broken rule is a [`Hazard`]. So is any access whose result
//! is not known. The driver follows only what a shader's reflection says.

mod driver;
mod error;
pub mod gpu;

pub use driver::{Pipeline, Settings};
pub use error::{Error, Hazard};
