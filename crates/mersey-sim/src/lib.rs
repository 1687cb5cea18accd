//! The reference interpreter: runs a compute job on waves of 32 or 64 lanes, one instruction at a time.
//!
//! This crate is internal to mersey, and its interface may change in any release.
//!
//! It shares the decoder with the compiler and nothing about what instructions compute, so that
//! agreement between the two means something. `docs/interpreter.md` lists what it assumes where
//! the hardware's behaviour is not certain.

mod atomic;
mod bitwise;
mod buffer;
mod compare;
mod control;
mod d16;
mod data_share;
mod dispatch;
mod element;
mod error;
mod flat;
mod float;
mod image;
mod launch;
mod memory;
mod place;
mod ray;
mod scalar;
mod scalar_memory;
mod trace;
mod vector;
mod wave;

use mersey_gcn::Isa;
use mersey_job::{Job, Results};

pub use error::{Error, Unsupported};
pub use image::unit::{Level, Lookup, TextureUnit, load_element};
pub use memory::Memory;
pub use trace::{Store, Watch};

/// How to run. Start from [`Settings::default`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The most instructions that all waves together may run.
    pub step_limit: u64,
    /// The order in which groups start, and in which a group's waves take their turns. A program
    /// without races gives the same results in either.
    pub order: Order,
    /// The instruction set of a PS4's job. A PS5's job has GFX10, in the waves that its registers give.
    pub isa: Isa,
}

/// Which group or wave goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The first, as the hardware launches them.
    Forward,
    /// The last. Groups that may use `ds_ordered_count` still run forward.
    Backward,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            step_limit: 10_000_000,
            order: Order::Forward,
            isa: Isa::Base,
        }
    }
}

/// Runs a compute job, and returns its memory afterwards.
pub fn run(job: &Job, settings: &Settings) -> Result<Results, Error> {
    dispatch::run(job, settings, None, None)
}

/// As [`run`], and tells of each store.
pub fn list_stores(
    job: &Job,
    settings: &Settings,
    on_store: &mut dyn FnMut(Store),
) -> Result<Results, Error> {
    dispatch::run(job, settings, Some(on_store), None)
}

/// As [`run`], and gives `out` a line for each instruction of one wave: its offset, its text
/// and the registers that it changed.
pub fn trace(
    job: &Job,
    settings: &Settings,
    watch: Watch,
    out: &mut dyn FnMut(&str),
) -> Result<Results, Error> {
    dispatch::run(job, settings, None, Some(trace::Tracer { watch, out }))
}
