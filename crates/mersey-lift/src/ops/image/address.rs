//! Where an image instruction has each term of its address.
//!
//! On GFX7 the terms lie in consecutive registers, as many as the T#'s type needs. On GFX10 the instruction
//! names a type of its own, its registers may lie anywhere, and some terms may be halves of them.

use mersey_gcn::{Image, ImageModifiers as Has, ImageOperation, ImageType};
use mersey_ir::{Type, Value};

use super::Values;
use crate::ops::Lifter;
use crate::ops::d16::{self, Numbers};

#[derive(Clone, Copy)]
pub(super) enum Term {
    Offset,
    Bias,
    Reference,
    /// By x or by y, of a coordinate.
    Derivative(u8, u8),
    /// Any layer, face and sample follow those of the position.
    Coordinate(u8),
    /// The level, the mip or the clamp.
    Level,
    /// GFX7: a register after the first three terms, where the type is not known.
    Later(u8),
}

/// An instruction's address.
#[derive(Clone, Copy)]
pub(super) struct Address<'a> {
    image: &'a Image,
    modifiers: Has,
    ty: ImageType,
    lanes: Value,
}

impl<'a> Address<'a> {
    /// That for a T# of this `shape`, as these `lanes` have it.
    #[inline]
    pub fn new(
        image: &'a Image,
        operation: ImageOperation,
        shape: ImageType,
        lanes: Value,
    ) -> Self {
        Self {
            image,
            modifiers: operation.modifiers,
            ty: image.dim.unwrap_or(shape),
            lanes,
        }
    }

    /// The number of a term's register, and of its half if it has only one. `None` if it has no such term.
    #[inline(always)]
    fn place(&self, term: Term) -> Option<(u8, Option<u8>)> {
        let has = |modifier| u8::from(self.modifiers.contains(modifier));
        let (a16, g16) = (self.image.a16, has(Has::G16) != 0);
        let among = |first: u8, at: u8, is_narrow: bool| match is_narrow {
            true => (first + at / 2, Some(at % 2)),
            false => (first + at, None),
        };
        let later = has(Has::OFFSET) + has(Has::BIAS) + has(Has::COMPARE);
        let vector = self.ty.dimensions().div_ceil(1 + u8::from(g16));
        let body = later + 2 * vector * has(Has::DERIVATIVES);
        match term {
            Term::Offset => (has(Has::OFFSET) != 0).then_some((0, None)),
            Term::Bias => (has(Has::BIAS) != 0).then(|| among(has(Has::OFFSET), 0, a16)),
            Term::Reference => (has(Has::COMPARE) != 0).then(|| (later - 1, None)),
            Term::Derivative(by, axis) => {
                (axis < self.ty.dimensions()).then(|| among(later + by * vector, axis, g16))
            }
            Term::Coordinate(at) => (at < self.ty.coordinates()).then(|| among(body, at, a16)),
            Term::Level => Some(among(body, self.ty.coordinates(), a16)),
            Term::Later(at) => Some((later + at, None)),
        }
    }
}

impl Lifter<'_, '_> {
    /// A term, if the instruction has it. One of 16 bits is a half if `ty` is a float, or else unsigned.
    #[inline(always)]
    pub(super) fn optional_term(
        &mut self,
        address: &Address<'_>,
        term: Term,
        ty: Type,
    ) -> Option<Value> {
        let (index, half) = address.place(term)?;
        Some(self.read_term(address, index, half, ty))
    }

    fn read_term(&mut self, address: &Address<'_>, index: u8, half: Option<u8>, ty: Type) -> Value {
        let register = address.image.address(index);
        if let Some(half) = half {
            let numbers = if ty == Type::F32 {
                Numbers::FLOATS
            } else {
                Numbers::UNSIGNED
            };
            let dword = self.w.vector_in(register, Type::U32, address.lanes);
            return d16::widened(&mut self.w.b, dword, half, numbers);
        }
        let value = self.w.vector_in(register, ty, address.lanes);
        match self.images.look_ups {
            Some(_) => self.unless_left_over(register, value),
            None => value,
        }
    }

    /// The same, or else zero.
    #[inline(always)]
    pub(super) fn term(&mut self, address: &Address<'_>, term: Term, ty: Type) -> Value {
        let value = self.optional_term(address, term, ty);
        value.unwrap_or_else(|| self.w.b.zero(ty))
    }

    #[inline]
    pub(super) fn terms(
        &mut self,
        address: &Address<'_>,
        count: u8,
        term: impl Fn(u8) -> Term,
        ty: Type,
    ) -> Values {
        (0..count)
            .map(|at| self.term(address, term(at), ty))
            .collect()
    }

    /// The level that `image_get_resinfo` asks about.
    pub(super) fn queried_level(&mut self, image: &Image) -> Value {
        let level = self.w.vector(image.vaddr, Type::U32);
        self.w.b.field(level, 0, if image.a16 { 16 } else { 32 })
    }
}
