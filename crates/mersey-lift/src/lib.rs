//! mersey's front end: from the guest's code to wave IR. This crate is internal: it may change in any
//! release.
//!
//! An [`Analyser`] makes a [`Program`], once. A [`Context`] lifts that, once for each variant. Each
//! module uses only those above it:
//!
//! | module | holds |
//! | --- | --- |
//! | `cfg` | the program, decoded along its control flow |
//! | `registers` | the wave's registers, as SSA values |
//! | `scalar` | the scalar ALU |
//! | `descriptors` | how each instruction gets its descriptors |
//! | `rings` | what passes between stages |
//! | `ops` | the meaning of every other instruction |
//! | `stages` | what a wave starts with, and what it exports |
//! | `analyser`; `walk` and `lift` | the two steps |

#![allow(missing_docs, reason = "an internal name often says it all")]

mod analyser;
mod cfg;
mod descriptors;
mod lift;
mod ops;
mod registers;
mod rings;
mod scalar;
mod stages;
mod walk;

pub use analyser::{Analyser, in_copy_shader};
pub use cfg::{
    GuestInst, Location, Mode, Pin, Program, Reads, Route, Span, vector_writes, writes_memory,
};
pub use lift::{Context, Home, Lifted, Settings};
pub use rings::{Links, Rings, Streams, Supply, needs_geometry_pass};
pub use stages::{
    MESH_THREADS, describe, describe_words, fits_mesh, pattern, plan_generated_stages,
};
