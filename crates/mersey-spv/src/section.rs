//! One section of a module: a run of encoded instructions.

use spirv::Op;

use crate::{Error, Operand};

/// Nearly every instruction has at most this many operands behind its head, and words in all.
const SHORT_TAIL: usize = 4;
const SHORT: usize = 9;

#[derive(Debug, Default)]
pub(crate) struct Section {
    pub words: Vec<u32>,
    /// Set by the first instruction that could not be encoded.
    pub error: Option<Error>,
}

/// The first word of an instruction of `length` words.
#[inline]
pub(crate) fn opening(op: Op, length: usize) -> u32 {
    (length as u32) << 16 | op as u32
}

impl Section {
    pub fn clear(&mut self) {
        self.words.clear();
        self.error = None;
    }

    #[inline(always)]
    pub fn push<const N: usize>(&mut self, op: Op, head: [u32; N], tail: &[impl Operand]) {
        let length = 1 + N + tail.len();
        if tail.len() > SHORT_TAIL {
            return self.push_long(op, &head, tail);
        }
        // A copy of one size is a few moves, where one of the true size is a call.
        let words: [u32; SHORT] = std::array::from_fn(|at| match at {
            0 => opening(op, length),
            _ if at <= N => head[at - 1],
            _ => tail.get(at - 1 - N).map_or(0, |operand| operand.word()),
        });
        let start = self.words.len();
        self.words.extend_from_slice(&words[..1 + N + SHORT_TAIL]);
        self.words.truncate(start + length);
    }

    fn push_long(&mut self, op: Op, head: &[u32], tail: &[impl Operand]) {
        let length = 1 + head.len() + tail.len();
        self.check_length(length);
        self.words.push(opening(op, length));
        self.words.extend_from_slice(head);
        self.words.extend(tail.iter().map(|operand| operand.word()));
    }

    /// Pushes an instruction whose last `count` operands are yet to be set. Gives where they start.
    pub fn push_blank(&mut self, op: Op, head: [u32; 2], count: usize) -> usize {
        self.check_length(3 + count);
        self.words
            .extend([opening(op, 3 + count), head[0], head[1]]);
        let start = self.words.len();
        self.words.resize(start + count, 0);
        start
    }

    /// Pushes an instruction that has a string between two runs of operands.
    pub fn push_text(&mut self, op: Op, head: &[u32], text: &str, tail: &[impl Operand]) {
        if text.contains('\0') {
            self.error.get_or_insert(Error::NulInString);
        }
        let (whole, rest) = text.as_bytes().as_chunks::<4>();
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);

        let length = 1 + head.len() + whole.len() + 1 + tail.len();
        self.check_length(length);
        self.words.push(opening(op, length));
        self.words.extend_from_slice(head);
        self.words
            .extend(whole.iter().map(|&bytes| u32::from_le_bytes(bytes)));
        self.words.push(u32::from_le_bytes(last));
        self.words.extend(tail.iter().map(|operand| operand.word()));
    }

    /// Moves all of `other` to the end of this section.
    pub fn append(&mut self, other: &mut Section) {
        self.words.append(&mut other.words);
        self.error = self.error.or(other.error.take());
    }

    #[inline]
    fn check_length(&mut self, length: usize) {
        if length > usize::from(u16::MAX) {
            self.error.get_or_insert(Error::InstructionTooLong);
        }
    }
}
