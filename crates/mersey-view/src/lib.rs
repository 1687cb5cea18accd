//! A compiled shader, for people to read: as source text, or as a page. This crate is internal: it
//! may change in any release, and only the command uses it.

mod describe;
mod module;
mod names;
mod page;
#[cfg(feature = "source")]
mod source;

pub use describe::{Table, constants, facts, registers, resources};
pub use module::{Module, load};
pub use names::Names;
pub use page::{Entry, index, ir_after, report};
#[cfg(feature = "source")]
pub use source::Language;
