//! The length and the names of a program in guest memory.

use mersey_gcn::{Flow, Footer, Generation, Instruction, Isa, MarkedTrailer, ShaderFile};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Memory, Profile};

/// What tells one program from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// The length of its code.
    pub bytes: u32,
    /// A hash of its code, which is the same in every release.
    pub hash: u64,
    /// The hash in its trailer or its footer, by which the game and other emulators know it.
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

/// Identifies a PS4's program at an address. `None` if it has no trailer, and its code does not
/// decode straight through to an end that no branch passes.
pub fn identify(memory: &(impl Memory + ?Sized), address: u64) -> Option<Identity> {
    identify_in(Generation::Gfx7, memory, address)
}

impl Profile {
    /// As [`identify`], for a program of this profile's guest.
    pub fn identify(&self, memory: &(impl Memory + ?Sized), address: u64) -> Option<Identity> {
        identify_in(self.guest().generation(), memory, address)
    }
}

pub(crate) fn identify_in(
    generation: Generation,
    memory: &(impl Memory + ?Sized),
    address: u64,
) -> Option<Identity> {
    let mapped = memory.bytes_at(address);
    let mapped = mapped.get(..ShaderFile::MAX_BYTES).unwrap_or(mapped);
    let (bytes, extent, game_hash) = match (generation, MarkedTrailer::of(mapped)) {
        (Generation::Gfx7, Some(trailer)) => (trailer.code_bytes, trailer.end, trailer.hash),
        (Generation::Gfx7, None) => {
            let decode = |words: &[u32]| {
                Isa::Base
                    .decode(words)
                    .or_else(|_| Isa::Neo.decode(words))
                    .ok()
            };
            length::<2>(mapped, decode).map(|bytes| (bytes, bytes, None))?
        }
        (Generation::Gfx10, _) => {
            // Any code for waves of 64 also decodes for waves of 32, to the same lengths.
            let bytes = length::<5>(mapped, |words| Isa::Rdna32.decode(words).ok())?;
            let footer = Footer::behind(mapped, bytes);
            (
                bytes,
                footer.map_or(bytes, Footer::program_bytes),
                footer.and_then(|it| it.hash),
            )
        }
    };
    Some(Identity {
        bytes: bytes as u32,
        hash: xxh3_64(&mapped[..bytes]),
        game_hash,
        extent: extent as u32,
    })
}

/// The length of a program whose instructions have at most `LONGEST` dwords.
fn length<const LONGEST: usize>(
    code: &[u8],
    decode: impl Fn(&[u32]) -> Option<Instruction>,
) -> Option<usize> {
    let (words, _) = code.as_chunks::<4>();
    let (mut index, mut furthest) = (0, 0);
    loop {
        let rest = words.get(index..)?;
        let next: [u32; LONGEST] =
            std::array::from_fn(|at| rest.get(at).map_or(0, |&bytes| u32::from_le_bytes(bytes)));
        let instruction = decode(&next[..LONGEST.min(rest.len())])?;
        let flow = instruction.flow(index as u32);
        index += usize::from(instruction.size);
        furthest = furthest.max(flow.target().unwrap_or(0));
        if matches!(flow, Flow::End | Flow::Jump(_) | Flow::SetPc(_)) && index as i64 > furthest {
            return Some(4 * index);
        }
    }
}
