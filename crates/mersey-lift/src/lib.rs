//! mersey's front end. This crate is internal: it may change in any release.
//!
//! | step | module | when |
//! | --- | --- | --- |
//! | decode along control flow, find the loops, trace the descriptors | [`program`] | once for a program |
//! | run the resolve program | [`resolve`] | at each draw |
//! | find what passes between stages, and make the stages that the host needs | `link` | once for a variant |
//! | GCN to wave IR, asking [`state`] what it needs to know | `lift` | once for a variant |
//! | drop the mending of floats that nothing sees | `corrections` | once for a variant |
//! | show that lanes are independent | `proof` | once for a variant |
//! | wave IR to thread IR | `lower` | once for a variant |
//!
//! [`Translator`] runs the last five.

mod corrections;

pub mod heap;
mod lift;
mod link;
mod lower;
pub mod program;
mod proof;
pub mod resolve;
pub mod state;
mod translate;
mod wave;

pub use link::{Links, Supply};
pub use translate::{Request, Step, Translator};
