//! The binary form: headers, first words and strings.

use crate::spirv::{MAGIC_NUMBER, Op};
use crate::{Error, Version};

/// The largest id bound that the specification's universal limits allow.
const MAX_BOUND: u32 = 4_194_303;
pub(crate) const MAX_LENGTH: usize = u16::MAX as usize;

pub(crate) fn header(version: Version, last_id: u32) -> Result<[u32; 5], Error> {
    if last_id >= MAX_BOUND {
        return Err(Error::TooManyIds);
    }
    let version = u32::from_be_bytes([0, 1, version as u8, 0]);
    Ok([MAGIC_NUMBER, version, 0, last_id + 1, 0])
}

/// The first word of an instruction of `length` words.
#[inline]
pub(crate) fn opening(op: Op, length: usize) -> u32 {
    (length as u32) << 16 | op as u32
}

/// Sets the length of the instruction that runs from `start` to the end.
#[inline]
pub(crate) fn close(words: &mut [u32], start: usize) -> Result<(), Error> {
    let length = words.len() - start;
    words[start] = (length as u32) << 16 | words[start] & 0xffff;
    if length > MAX_LENGTH {
        return Err(Error::InstructionTooLong);
    }
    Ok(())
}

pub(crate) fn push_string(words: &mut Vec<u32>, text: &str) -> Result<(), Error> {
    let (whole, rest) = text.as_bytes().as_chunks::<4>();
    words.extend(whole.iter().map(|&bytes| u32::from_le_bytes(bytes)));
    words.push(
        rest.iter()
            .rfold(0, |word, &byte| word << 8 | u32::from(byte)),
    );
    if text.contains('\0') {
        return Err(Error::NulInString);
    }
    Ok(())
}

/// An encoded instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Instruction<'a>(pub &'a [u32]);

impl<'a> Instruction<'a> {
    /// The one that `words` start with.
    pub fn first(words: &'a [u32]) -> Option<Self> {
        let length = *words.first()? as usize >> 16;
        words.get(..length.max(1)).map(Self)
    }

    pub fn all(mut words: &'a [u32]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::first(words).inspect(|it| words = &words[it.0.len()..]))
    }

    /// 0 past its end, so that a mistaken operand cannot cause a panic.
    pub fn word(self, at: usize) -> u32 {
        self.0.get(at).copied().unwrap_or(0)
    }

    pub fn is(self, op: Op) -> bool {
        self.word(0) & 0xffff == op as u32
    }
}

/// The bytes of a `.spv` file that holds these words.
pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
