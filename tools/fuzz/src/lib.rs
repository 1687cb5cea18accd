//! What the fuzz targets share. `docs/testing.md` lists them, and `scripts/fuzz` runs them.

mod guest;
mod judge;

pub use guest::{edited_job, profile, work};
pub use judge::judge;
