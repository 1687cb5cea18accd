//! The PS4's generation: how its instructions, descriptors and registers are laid out in bits, and
//! what a wave starts with.

pub(crate) mod decode;
mod descriptor;
mod encode;
mod launch;
pub(crate) mod layout;
mod numbering;
mod register;
pub(crate) mod walk;

pub use self::decode::{DecodeError, ReservedField, decode};
pub use self::descriptor::*;
pub use self::launch::*;
pub use self::register::*;
pub use self::walk::instructions;
