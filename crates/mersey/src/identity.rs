//! The length and the names of a program in guest memory.

use mersey_gcn::{Flow, Isa, MarkedTrailer, ShaderFile};
use xxhash_rust::xxh3::xxh3_64;

use crate::Memory;

/// What tells one program from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// The length of its code.
    pub bytes: u32,
    /// A hash of its code, which is the same in every release.
    pub hash: u64,
    /// The hash in its trailer, by which the game and other emulators know it.
    pub game_hash: Option<u64>,
    /// The length with the trailer.
    pub(crate) extent: u32,
}

impl Identity {
    /// The game's hash if it has one, and otherwise that of its code.
    pub fn id(&self) -> u64 {
        self.game_hash.unwrap_or(self.hash)
    }
}

/// Identifies the program at an address. `None` if it has no trailer, and its code does not decode
/// straight through to an end that no branch passes.
pub fn identify(memory: &(impl Memory + ?Sized), address: u64) -> Option<Identity> {
    let mapped = memory.bytes_at(address);
    let mapped = mapped.get(..ShaderFile::MAX_BYTES).unwrap_or(mapped);
    let (bytes, extent, game_hash) = match MarkedTrailer::of(mapped) {
        Some(trailer) => (trailer.code_bytes, trailer.end, trailer.hash),
        None => length(mapped).map(|bytes| (bytes, bytes, None))?,
    };
    Some(Identity {
        bytes: bytes as u32,
        hash: xxh3_64(&mapped[..bytes]),
        game_hash,
        extent: extent as u32,
    })
}

fn length(code: &[u8]) -> Option<usize> {
    let (words, _) = code.as_chunks::<4>();
    let (mut index, mut furthest) = (0, 0);
    loop {
        let next = &words.get(index..)?[..2.min(words.len() - index)];
        let pair = [next.first()?, next.last()?].map(|&bytes| u32::from_le_bytes(bytes));
        let pair = &pair[..next.len()];
        let instruction = Isa::Base
            .decode(pair)
            .or_else(|_| Isa::Neo.decode(pair))
            .ok()?;
        let flow = instruction.flow(index as u32);
        index += usize::from(instruction.size);
        if let Flow::Jump(target) | Flow::Branch(_, target) | Flow::Fork(Some(target)) = flow {
            furthest = furthest.max(target);
        }
        if matches!(flow, Flow::End | Flow::Jump(_) | Flow::SetPc(_)) && index as i64 > furthest {
            return Some(4 * index);
        }
    }
}
