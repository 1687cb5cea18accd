//! One section of a module: a run of encoded instructions.

use super::Operand;
use crate::Error;
use crate::spirv::Op;
use crate::words::{MAX_LENGTH, close, opening, push_string};

/// Nearly every instruction has at most this many operands behind its head, and words in all.
const SHORT_TAIL: usize = 4;
const SHORT: usize = 9;

#[derive(Debug, Default)]
pub(super) struct Section {
    pub words: Vec<u32>,
    /// Set by the first instruction that could not be encoded.
    pub error: Option<Error>,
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

    /// Pushes an instruction of a known length. Its first word is filled in.
    #[inline(always)]
    pub fn push_fixed<const N: usize>(&mut self, op: Op, mut words: [u32; N]) {
        words[0] = opening(op, N);
        self.words.extend_from_slice(&words);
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
        let start = self.words.len();
        self.words.push(op as u32);
        self.words.extend_from_slice(head);
        let pushed = push_string(&mut self.words, text);
        self.words.extend(tail.iter().map(|operand| operand.word()));
        self.error = self
            .error
            .or(pushed.and(close(&mut self.words, start)).err());
    }

    /// Moves all of `other` to the end of this section.
    pub fn append(&mut self, other: &mut Section) {
        self.words.append(&mut other.words);
        self.error = self.error.or(other.error.take());
    }

    #[inline]
    fn check_length(&mut self, length: usize) {
        if length > MAX_LENGTH {
            self.error.get_or_insert(Error::InstructionTooLong);
        }
    }
}
