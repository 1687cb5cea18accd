//! The words of each kind of operand.

use super::Builder;
use crate::Id;
use crate::spirv::Capability;
use crate::words::push_string;

pub(crate) trait Encode: Sized {
    /// Appends its words to the instruction that is being written.
    fn encode(self, builder: &mut Builder);
}

/// Only the last optional operands of an instruction can be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    None,
    Open,
    Crossed,
}

impl Encode for u32 {
    #[inline(always)]
    fn encode(self, builder: &mut Builder) {
        builder.frame.body.push(self);
    }
}

impl Encode for f32 {
    fn encode(self, builder: &mut Builder) {
        self.to_bits().encode(builder);
    }
}

impl Encode for Capability {
    fn encode(self, builder: &mut Builder) {
        (self as u32).encode(builder);
    }
}

impl Encode for &str {
    fn encode(self, builder: &mut Builder) {
        let outcome = push_string(&mut builder.frame.body, self);
        builder.check(outcome);
    }
}

impl<T: Into<Id>> Encode for T {
    #[inline(always)]
    fn encode(self, builder: &mut Builder) {
        let id = self.into();
        builder.mention(id);
        id.0.encode(builder);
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
