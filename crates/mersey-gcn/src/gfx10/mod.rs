//! The PS5's generation: how its instructions are laid out in bits, and what a wave starts with.

pub(crate) mod launch;
pub(crate) mod layout;
pub(crate) mod numbering;
