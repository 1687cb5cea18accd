//! The layout of the look-up table, and its hash.
//!
//! The hash is perfect, so a shader needs no loop: a key's hash picks a bucket, the bucket has a
//! *displacement*, and the two give the one row in which the key can be. That is "hash and displace",
//! after Belazzougui, Botelho and Dietzfelbinger.

use mersey_ir::{Builder, Op, Value, evaluate};

/// The words of the header: the hash's odd factor, and 32 less the bits of a row's number.
pub const FACTOR: u32 = 0;
#[allow(missing_docs, reason = "the first one's comment says it")]
pub const SHIFT: u32 = 1;
/// How many words the header has.
pub const HEADER_WORDS: u32 = 4;

/// A row opens with the eight words of a descriptor. This word has its tag in the low byte, which is
/// 0 in an empty row, and above that six bits for the width of each component.
pub const TAG: u32 = 8;
/// The word with the index in its array.
pub const INDEX: u32 = 9;
/// The word with its traits.
pub const TRAITS: u32 = 10;
/// The word with the displacement of the bucket that has the row's number.
pub const DISPLACEMENT: u32 = 11;
/// How many words a row has.
pub const ROW_WORDS: u32 = 12;

/// What the hash is computed with: numbers on the CPU, and values in a shader.
pub trait Arithmetic {
    /// 32 bits.
    type Word: Copy;
    /// A constant.
    fn word(&mut self, number: u32) -> Self::Word;
    /// An integer operation.
    fn compute(&mut self, op: Op, a: Self::Word, b: Self::Word) -> Self::Word;

    /// The 64 bits that a key hashes to.
    fn hash(
        &mut self,
        factor: Self::Word,
        tag: Self::Word,
        words: &[Self::Word],
    ) -> [Self::Word; 2] {
        let half = self.word(16);
        words
            .as_chunks()
            .0
            .iter()
            .fold([factor, tag], |[a, b], &[first, second]| {
                let a = self.compute(Op::Add, a, first);
                let b = self.compute(Op::Add, b, second);
                let a = self.compute(Op::Mul, a, factor);
                let top = self.compute(Op::Shr, a, half);
                let b = self.compute(Op::BitXor, b, top);
                let b = self.compute(Op::Mul, b, factor);
                let top = self.compute(Op::Shr, b, half);
                [self.compute(Op::BitXor, a, top), b]
            })
    }

    /// The number of a hash's bucket.
    fn bucket(&mut self, [_, b]: [Self::Word; 2], shift: Self::Word) -> Self::Word {
        self.compute(Op::Shr, b, shift)
    }

    /// The number of its row.
    fn row(
        &mut self,
        [a, b]: [Self::Word; 2],
        displacement: Self::Word,
        [factor, shift]: [Self::Word; 2],
    ) -> Self::Word {
        let moved = self.compute(Op::Mul, b, displacement);
        let mixed = self.compute(Op::BitXor, a, moved);
        let spread = self.compute(Op::Mul, mixed, factor);
        self.compute(Op::Shr, spread, shift)
    }
}

/// Arithmetic on the CPU.
#[derive(Debug)]
pub struct Numbers;

impl Arithmetic for Numbers {
    type Word = u32;

    fn word(&mut self, number: u32) -> u32 {
        number
    }

    #[inline(always)]
    fn compute(&mut self, op: Op, a: u32, b: u32) -> u32 {
        evaluate(op, [a, b, 0]).unwrap_or(0)
    }
}

impl Arithmetic for Builder {
    type Word = Value;

    fn word(&mut self, number: u32) -> Value {
        self.uint(number)
    }

    fn compute(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.apply(op, [a, b])
    }
}
