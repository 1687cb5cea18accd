//! The two instruction sets.

use crate::decode::{DecodeError, decode};
use crate::instruction::Instruction;

/// The instruction set of a console's mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Isa {
    /// GFX7.
    #[default]
    Base,
    /// That of a PS4 Pro in Neo mode.
    Neo,
}

impl Isa {
    /// Decodes the instruction at the start of `words`.
    #[inline]
    pub fn decode(self, words: &[u32]) -> Result<Instruction, DecodeError> {
        decode(words)
    }
}
