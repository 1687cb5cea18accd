//! The words of each kind of operand.

use super::Builder;
use crate::Id;
use crate::spirv::Capability;
use crate::words::push_string;

pub(crate) trait Encode: Sized {
    /// Appends its words to the instruction that is being written.
    fn encode(self, builder: &mut Builder);
}

/// How far an instruction has got with its optional operands. Only the last ones can be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    None,
    Open,
    Crossed,
}

/// An operand that is always one word.
pub(crate) trait Word {
    fn word(self, builder: &mut Builder) -> u32;
}

impl<T: Word> Encode for T {
    #[inline(always)]
    fn encode(self, builder: &mut Builder) {
        let word = self.word(builder);
        builder.frame.body.push(word);
    }
}

impl Word for u32 {
    #[inline(always)]
    fn word(self, _: &mut Builder) -> u32 {
        self
    }
}

impl Word for f32 {
    fn word(self, _: &mut Builder) -> u32 {
        self.to_bits()
    }
}

impl Word for Capability {
    fn word(self, _: &mut Builder) -> u32 {
        self as u32
    }
}

impl<T: Into<Id>> Word for T {
    #[inline(always)]
    fn word(self, builder: &mut Builder) -> u32 {
        let id = self.into();
        builder.mention(id);
        id.0
    }
}

impl Encode for &str {
    fn encode(self, builder: &mut Builder) {
        let outcome = push_string(&mut builder.frame.body, self);
        builder.check(outcome);
    }
}

impl<A: Encode, B: Encode> Encode for (A, B) {
    #[inline]
    fn encode(self, builder: &mut Builder) {
        self.0.encode(builder);
        self.1.encode(builder);
    }
}

impl<T: Encode + Copy> Encode for &[T] {
    #[inline]
    fn encode(self, builder: &mut Builder) {
        self.iter().for_each(|item| item.encode(builder));
    }
}

impl<T: Encode> Encode for Option<T> {
    #[inline]
    fn encode(self, builder: &mut Builder) {
        match (self, builder.gap) {
            (Some(operand), Gap::None) => operand.encode(builder),
            (Some(_), _) => builder.gap = Gap::Crossed,
            (None, Gap::None) => builder.gap = Gap::Open,
            (None, _) => {}
        }
    }
}
