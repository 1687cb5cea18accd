//! The PS4's generation: how its instructions are laid out in bits, and what a wave starts with.

pub(crate) mod decode;

mod encode;
mod launch;
pub(crate) mod layout;
mod numbering;

pub(crate) mod walk;

pub use self::decode::{DecodeError, ReservedField, decode};

pub use self::launch::*;

pub use self::walk::instructions;
