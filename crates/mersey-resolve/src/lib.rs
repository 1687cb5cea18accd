//! All that runs at each draw. This crate is internal: it may change in any release.
//!
//! A program's [`Plan`] finds its descriptors and constants. A compile learns about the draw only
//! through a [`State`], which records a [`Key`]; later draws are asked the same questions. The
//! [`heap`] is for the descriptors that no plan can find.

#![allow(missing_docs, reason = "an internal name often says it all")]

pub mod heap;
mod plan;
mod state;

pub use plan::*;
pub use state::*;
