//! The end of a PS5's code, as Sony's compiler writes it: `s_code_end` as padding, a block about
//! the source, and 48 bytes that open with `barefoot`. Each of the last two is aligned to 16 bytes.

use super::bytes::{dword_at, words};
use super::{Container, ShaderFile};
use crate::instruction::Generation;

pub(super) const SIGNATURE: &[u8] = b"barefoot";
pub(super) const FOOTER_BYTES: usize = 48;
pub(super) const S_CODE_END: u32 = 0xbf9f_0000;
const BLOCK_SIGNATURE: &[u8] = b"sl00";
const ALIGNMENT: usize = 16;

/// What the footer of a PS5's program says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footer {
    /// The game's hash.
    pub hash: Option<u64>,
    /// The length of the code with its padding.
    code_bytes: usize,
    block_bytes: usize,
}

impl Footer {
    /// The footer that `bytes` open with.
    pub(super) fn at(bytes: &[u8]) -> Option<Self> {
        let footer: &[u8; FOOTER_BYTES] =
            bytes.first_chunk().filter(|it| it.starts_with(SIGNATURE))?;
        let hash = u64::from_le_bytes(*footer[8..].first_chunk()?);
        let length = |at| {
            dword_at(footer, at)
                .map(|it| it as usize)
                .filter(|&it| it <= ShaderFile::MAX_BYTES)
        };
        Some(Self {
            hash: (hash != 0).then_some(hash),
            code_bytes: length(20)?,
            block_bytes: length(28)?,
        })
    }

    /// The footer behind a program whose last instruction ends at `end`. Nothing is searched for.
    pub fn behind(program: &[u8], end: usize) -> Option<Self> {
        let padded = (end..)
            .step_by(4)
            .find(|&at| dword_at(program, at) != Some(S_CODE_END))?;
        let rest = program.get(padded.next_multiple_of(ALIGNMENT)..)?;
        let block_bytes = if rest.starts_with(BLOCK_SIGNATURE) {
            dword_at(rest, 8)? as usize
        } else {
            0
        };
        let footer = Self::at(rest.get(block_bytes.checked_next_multiple_of(ALIGNMENT)?..)?)?;
        ((footer.code_bytes, footer.block_bytes) == (padded, block_bytes)).then_some(footer)
    }

    /// The length of its program, from the first instruction to its own end.
    pub fn program_bytes(self) -> usize {
        self.code_bytes.next_multiple_of(ALIGNMENT)
            + self.block_bytes.next_multiple_of(ALIGNMENT)
            + FOOTER_BYTES
    }
}

/// Reads a program that ends in a footer. All before the block is kept, since it may hold constants.
pub(super) fn parse(program: &[u8]) -> Option<ShaderFile> {
    let (mut code, last) = program.split_last_chunk::<FOOTER_BYTES>()?;
    let footer = Footer::at(last)?;
    let block = code
        .len()
        .saturating_sub(footer.block_bytes.next_multiple_of(ALIGNMENT));
    if code[block..].starts_with(BLOCK_SIGNATURE) {
        code = &code[..block];
    }
    Some(ShaderFile {
        container: Container::Footer,
        hash: footer.hash,
        ..ShaderFile::from_code(Generation::Gfx10, words(code))
    })
}
