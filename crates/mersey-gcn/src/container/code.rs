//! Whether some words are a program.

use super::{ContainerError, Result};
use crate::binary::DecodeError;
use crate::binary::walk::Walk;
use crate::instruction::{Generation, Opcode};

/// Checks that every path decodes, and that the program can end.
pub(super) fn check(generation: Generation, code: &[u32]) -> Result<Walk> {
    let walk = Walk::in_either_isa(generation, code);
    match walk.fault {
        None if walk.ends => Ok(walk),
        None | Some((_, DecodeError::Cut)) => Err(ContainerError::NoEnd),
        Some((index, cause)) => Err(ContainerError::NotCode {
            offset: 4 * index as usize,
            cause,
        }),
    }
}

/// Whether the start of the tables before a trailer follows the code. An emulator's dump also
/// keeps the marker and drops the trailer, but it ends with the code, its padding, or data that
/// the code finds through `s_getpc_b64`.
pub(super) fn has_stump(walk: Walk, code: &[u32]) -> bool {
    let mut end = 0;
    for (index, instruction) in walk.with_unreached(code).instructions.iter().enumerate() {
        match instruction {
            Some(instruction) if instruction.opcode == Opcode::SGetpcB64 => return false,
            Some(instruction) => end = index + usize::from(instruction.size),
            None => {}
        }
    }
    code[end..].iter().any(|&word| word != 0)
}
