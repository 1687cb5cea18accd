//! Wave IR to thread IR. This crate is internal: it may change in any release. It knows nothing of
//! any guest, but for how many lanes a function says that it has.
//!
//! A [`Chooser`] will `raise` idioms to operations, try the `proof` of the lane form,
//! and give a [`Choice`]. A [`Lowerer`] carries
//! that out, in one of the `forms`. [`append_copies`] and [`generate`] make the thread IR for which
//! no one program of the guest stands.

mod choose;

mod forms;
mod generate;
mod geometry;
mod idle;
mod lower;
mod masked;
mod plan;
mod proof;
mod raise;
mod read_only;

pub use choose::{Choice, Chooser};
pub use generate::generate;
pub use geometry::{append_copies, promote_arrays};
pub use lower::Lowerer;
