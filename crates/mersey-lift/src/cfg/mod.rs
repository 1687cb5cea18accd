//! The guest's control-flow graph: decoded along its edges, with its calls inlined and its loops
//! found.

mod calls;
mod choice;
mod effects;
mod faults;
mod group;
mod nest;
mod program;
mod rendezvous;
mod routes;
mod sets;
mod source;
mod targets;
mod turns;
mod walk;

pub(crate) use self::calls::flow;
pub(crate) use self::choice::*;
pub use self::effects::*;
pub(crate) use self::nest::Nester;
pub use self::program::*;
pub(crate) use self::rendezvous::ENDED;
pub(crate) use self::sets::RegisterSets;
pub use self::source::*;
pub(crate) use self::turns::counter_of;
pub(crate) use self::walk::{Method, Walker};
