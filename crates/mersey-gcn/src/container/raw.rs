//! Code with no header and no trailer, which only decoding can tell from other bytes.

use super::bytes::words;
use super::code::has_stump;
use super::{Container, ContainerError, Result, ShaderFile, code, trailer};

pub(super) fn parse(bytes: &[u8]) -> Result<ShaderFile> {
    let code = words(bytes);
    let is_marked = trailer::marked_offset(bytes).is_some();
    let cut = |container, part| Err(ContainerError::Cut { container, part });
    let walk = match code::check(&code) {
        Err(ContainerError::NoEnd) if is_marked => return cut(Container::Trailer, "code"),
        walk => walk?,
    };
    if is_marked && has_stump(walk, &code) {
        return cut(Container::Trailer, "trailer");
    }
    if !bytes.len().is_multiple_of(4) {
        return cut(Container::Raw, "last dword");
    }
    Ok(ShaderFile::from_code(code))
}
