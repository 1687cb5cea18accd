//! The PS4's generation: how its instructions are laid out in bits, and what a wave starts with.

mod launch;
pub(crate) mod layout;

pub use self::launch::*;
