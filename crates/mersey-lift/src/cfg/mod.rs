//! The guest's control-flow graph: decoded along its edges, with its calls inlined and its loops
//! found.

mod choice;
mod effects;
mod nest;
mod program;
mod rendezvous;
mod sets;
mod walk;

pub(crate) use self::choice::*;
pub use self::effects::*;
pub(crate) use self::nest::Nester;
pub use self::program::*;
pub(crate) use self::rendezvous::ENDED;
pub(crate) use self::sets::RegisterSets;
pub(crate) use self::walk::{Source, Walker};
