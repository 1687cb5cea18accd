//! Where code lies, and the record of what an analysis has read there. A later draw runs the same
//! program if all of that is unchanged.

use std::sync::Arc;

use mersey_gcn::{DecodeError, Guest, Instruction, Stage};
use mersey_interface::{Cause, Diagnostic, Memory, Registers};
use mersey_resolve::{PROGRAM_ADDRESS, ROOT_WORDS, Roots, program_address, read_root, sgpr_roots};

/// The dwords of the longest instruction.
const LONGEST: usize = 5;

/// The number of the first [`Base`].
pub(crate) const FIRST_BASE: u16 = ROOT_WORDS as u16;

/// A place in memory, as the shader itself would compute it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The pointer that the offset counts from: the first of two words that come from registers, or
    /// else one of the program's further bases.
    pub base: u16,
    /// The distance from there in bytes.
    pub offset: i32,
}

impl Location {
    /// A program's first instruction.
    pub const ENTRY: Self = Self {
        base: PROGRAM_ADDRESS as u16,
        offset: 0,
    };

    /// Whether this is found through a pointer, as a fetch shader is.
    pub fn is_in_fetch_shader(self) -> bool {
        self.base != Self::ENTRY.base
    }

    pub(crate) fn plus(self, bytes: i32) -> Self {
        Self {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }

    pub(super) fn diagnose(self, cause: Cause, message: impl Into<String>) -> Diagnostic {
        let mut diagnostic = Diagnostic::new(cause, message);
        diagnostic.offset = u32::try_from(self.offset).ok();
        if self.base >= FIRST_BASE {
            diagnostic.message += " (in a routine behind a pointer)";
        } else if self.is_in_fetch_shader() {
            diagnostic.message += " (in the fetch shader)";
        }
        diagnostic
    }
}

/// A pointer that no register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    /// The one that is stored here. That place has an earlier base.
    Loaded(Location),
    Fixed(u64),
}

/// The address of a location. `root` gives the pointer that starts at a word from the registers, and
/// `passed` is told where each further pointer was read.
fn address(
    location: Location,
    (guest, bases): (&Guest, &[Base]),
    (root, memory): (impl Fn(u8) -> u64, &(impl Memory + ?Sized)),
    mut passed: impl FnMut(u64),
) -> u64 {
    let (mut steps, mut at) = (smallvec::SmallVec::<[i32; 4]>::new(), location);
    let first = loop {
        match at
            .base
            .checked_sub(FIRST_BASE)
            .map(|it| bases[usize::from(it)])
        {
            None => break root(at.base as u8),
            Some(Base::Fixed(pointer)) => {
                break guest.pointer(pointer as u32, (pointer >> 32) as u32);
            }
            Some(Base::Loaded(source)) => steps.push(std::mem::replace(&mut at, source).offset),
        }
    };
    let plus = |pointer: u64, offset: i32| (pointer & !3).wrapping_add_signed(offset.into());
    steps
        .iter()
        .rfold(plus(first, at.offset), |address, &offset| {
            passed(address);
            let [low, high] = [0, 4].map(|at| word_at(memory, address.wrapping_add(at)));
            plus(guest.pointer(low, high), offset)
        })
}

fn word_at(memory: &(impl Memory + ?Sized), address: u64) -> u32 {
    memory
        .bytes_at(address)
        .first_chunk()
        .map_or(0, |&bytes| u32::from_le_bytes(bytes))
}

/// A run of bytes that an analysis has read: code, or what decides where that jumps.
#[derive(Clone, Debug)]
pub struct Span {
    guest: &'static Guest,
    bases: Arc<[Base]>,
    /// The stage whose registers lead to it.
    pub stage: Stage,
    /// Where it starts.
    pub start: Location,
    /// Its length.
    pub bytes: u32,
}

impl Span {
    /// The first `bytes` of a stage's program.
    pub fn from_entry(guest: &'static Guest, stage: Stage, bytes: u32) -> Self {
        Self {
            guest,
            bases: Arc::default(),
            stage,
            start: Location::ENTRY,
            bytes,
        }
    }

    /// Its address in a draw. `passed` is given the address of each pointer on the way there.
    #[inline]
    pub fn address(
        &self,
        (registers, memory): (&(impl Registers + ?Sized), &(impl Memory + ?Sized)),
        passed: impl FnMut(u64),
    ) -> u64 {
        let word = |number| read_root(self.guest, self.stage, number, registers);
        let root = |first| match first {
            PROGRAM_ADDRESS => program_address(self.guest, self.stage, registers),
            _ => self.guest.pointer(word(first), word(first + 1)),
        };
        match self.start.base {
            first @ ..FIRST_BASE => {
                (root(first as u8) & !3).wrapping_add_signed(self.start.offset.into())
            }
            _ => address(
                self.start,
                (self.guest, &self.bases),
                (root, memory),
                passed,
            ),
        }
    }
}

/// Bits of a word from the registers that decide where a program jumps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pin {
    pub stage: Stage,
    pub word: u8,
    pub mask: u32,
    pub bits: u32,
}

impl Pin {
    /// Whether a draw has the same bits.
    pub fn holds(&self, guest: &Guest, registers: &(impl Registers + ?Sized)) -> bool {
        read_root(guest, self.stage, self.word, registers) & self.mask == self.bits
    }
}

/// All that some analyses have read, besides the counts of SGPRs.
#[derive(Debug, Default)]
pub struct Reads {
    pub spans: Vec<Span>,
    pub pins: Vec<Pin>,
}

/// The draw that code is read from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub guest: &'static Guest,
    pub stage: Stage,
    pub roots: &'a Roots,
    pub user_sgprs: u8,
    pub memory: &'a dyn Memory,
}

impl<'a> Source<'a> {
    /// The SGPRs that start with a word from the registers, and the number of each word.
    pub(super) fn sgpr_roots(&self) -> impl Iterator<Item = (mersey_gcn::Sgpr, u8)> + use<> {
        sgpr_roots(self.guest, self.stage, self.user_sgprs)
    }

    /// The dwords that are mapped in one piece from a location on.
    pub(super) fn words_at(&self, location: Location, bases: &[Base]) -> &'a [[u8; 4]] {
        let word = |number: u8| self.roots[usize::from(number)];
        let root = |first| self.guest.pointer(word(first), word(first + 1));
        let address = address(location, (self.guest, bases), (root, self.memory), |_| {});
        self.memory.bytes_at(address).as_chunks().0
    }

    /// The instruction that starts some words, or why there is none.
    #[inline(always)]
    pub(super) fn decode(&self, words: &[[u8; 4]]) -> Result<Instruction, DecodeError> {
        match *words {
            [_, _, _, ..] if self.guest.isa.is_rdna() => {
                let count = words.len().min(LONGEST);
                let all: [u32; LONGEST] =
                    std::array::from_fn(|at| u32::from_le_bytes(words[at % count]));
                self.guest.isa.decode(&all[..count])
            }
            [a, b, ..] => self.guest.isa.decode(&[a, b].map(u32::from_le_bytes)),
            [only] => self.guest.isa.decode(&[u32::from_le_bytes(only)]),
            [] => Err(DecodeError::Cut),
        }
    }

    /// Adds some pieces to `spans`, and joins those that touch. A span is only read up to its first gap in
    /// memory, so one ends there.
    pub(super) fn list_spans(
        &self,
        mut pieces: Vec<(Location, u32)>,
        bases: &[Base],
        spans: &mut Vec<Span>,
    ) {
        let (guest, stage, bases) = (self.guest, self.stage, Arc::<[Base]>::from(bases));
        pieces.sort_unstable();
        // The last span is known to have no gap in so many bytes.
        let (first, mut mapped) = (spans.len(), 0);
        let reaches = |start: Location, mapped: &mut usize, byte: u32| {
            while *mapped <= byte as usize {
                match self.words_at(start.plus(*mapped as i32), &bases).len() {
                    0 => return false,
                    dwords => *mapped += 4 * dwords,
                }
            }
            true
        };
        for (start, bytes) in pieces {
            let distance = |span: &Span| start.offset.abs_diff(span.start.offset);
            match spans[first..].last_mut() {
                Some(last)
                    if last.start.base == start.base
                        && distance(last) <= last.bytes
                        && reaches(last.start, &mut mapped, distance(last)) =>
                {
                    last.bytes = last.bytes.max(distance(last) + bytes);
                }
                _ => {
                    mapped = 0;
                    spans.push(Span {
                        guest,
                        bases: bases.clone(),
                        stage,
                        start,
                        bytes,
                    });
                }
            }
        }
    }
}
