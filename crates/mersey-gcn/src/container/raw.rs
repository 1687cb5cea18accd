//! Code with no header and no trailer, which only decoding can tell from other bytes.

use super::bytes::words;
use super::code::has_stump;
use super::footer::S_CODE_END;
use super::{Container, ContainerError, Result, ShaderFile, code, trailer};
use crate::instruction::Generation::{self, Gfx7, Gfx10};

/// Whether words are a PS5's program with `s_code_end` right behind an instruction that it runs.
fn is_padded(code: &[u32]) -> bool {
    code.contains(&S_CODE_END)
        && code::check(Gfx10, code).is_ok_and(|walk| {
            let mut instructions = walk.instructions.iter().enumerate();
            instructions.any(|(index, it)| {
                it.is_some_and(|it| code.get(index + usize::from(it.size)) == Some(&S_CODE_END))
            })
        })
}

pub(super) fn parse(stated: Option<Generation>, bytes: &[u8]) -> Result<ShaderFile> {
    let code = words(bytes);
    let generation = stated.unwrap_or_else(|| if is_padded(&code) { Gfx10 } else { Gfx7 });
    let is_marked = generation == Gfx7 && trailer::marked_offset(bytes).is_some();
    let cut = |container, part| Err(ContainerError::Cut { container, part });
    let walk = match code::check(generation, &code) {
        Err(ContainerError::NoEnd) if is_marked => return cut(Container::Trailer, "code"),
        Err(ContainerError::NotCode { .. })
            if stated.is_none() && !is_marked && code::check(Gfx10, &code).is_ok() =>
        {
            return Err(ContainerError::MayBePs5);
        }
        walk => walk?,
    };
    if is_marked && has_stump(walk, &code) {
        return cut(Container::Trailer, "trailer");
    }
    if !bytes.len().is_multiple_of(4) {
        return cut(Container::Raw, "last dword");
    }
    Ok(ShaderFile::from_code(generation, code))
}
