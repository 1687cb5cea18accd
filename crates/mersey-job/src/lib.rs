//! Jobs: what the guest GPU sees when a shader starts, and what it should leave behind.
//!
//! This crate is internal to mersey, and its interface may change in any release. The files that
//! it reads and writes are stable, and `docs/jobs.md` describes them.
//!
//! A [`Job`] is loaded from a `job.json` or built in code. An engine runs it and returns
//! [`Results`], which [`Job::check`] compares with the job's expectations.

mod draw;
mod error;
mod expect;
mod fixed;
mod job;
mod load;
mod memory;

mod registers;
mod results;
mod save;
mod schema;
mod spelling;
mod texture;

pub use draw::{Draw, TargetFormat};
pub use error::{Error, Invalid};
pub use expect::{Difference, Expectation, Mismatch, Tolerance};
pub use fixed::DepthTest;
pub use job::{Job, Recipe, Work};
pub use load::load_host;
pub use memory::{GuestMemory, Region};

pub use registers::{RegisterFile, register_offset};
pub use results::{Picture, Results};
pub use spelling::parse_number;
pub use spelling::unknown_register;
pub use texture::{Level, TextureLayout};

/// The name of the file that makes a folder a job.
pub const JOB_FILE: &str = "job.json";

/// The most that a job may hold.
pub mod limits {
    /// The bytes of `job.json`, and of each file of assembly.
    pub const TEXT_BYTES: u64 = 16 << 20;
    /// The bytes of all regions together. The same limit holds for all targets together.
    pub const MEMORY_BYTES: u64 = 1 << 30;
    /// The number of regions.
    pub const REGIONS: usize = 4096;
    /// The length of a region's name.
    pub const NAME_LENGTH: usize = 100;
    /// The first address that no region may reach.
    pub const ADDRESS_END: u64 = 1 << 48;
    /// The number of targets.
    pub const TARGETS: usize = 8;
    /// The width and the height of a target.
    pub const TARGET_SIDE: u32 = 16384;
}
