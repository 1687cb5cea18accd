//! The guest's control-flow graph: decoded along its edges, with its calls inlined and its loops
//! found.

mod choice;
mod effects;
mod meeting;
mod nest;
mod program;
mod sets;
mod walk;

pub(crate) use self::choice::*;
pub use self::effects::*;
pub(crate) use self::meeting::ENDED;
pub(crate) use self::nest::Nester;
pub use self::program::*;
pub(crate) use self::sets::RegisterSets;
pub(crate) use self::walk::{Source, Walker};
