//! Bit operations that the scalar and the vector ALU both have, at any width.

use mersey_gcn::Logic;

use crate::memory::{Bits, low_bits, sign_extend};

/// What a search gives when it finds no bit.
const NOT_FOUND: Bits = u32::MAX as Bits;

pub(crate) fn logic(logic: Logic, a: Bits, b: Bits) -> Bits {
    match logic {
        Logic::And => a & b,
        Logic::Or => a | b,
        Logic::Xor => a ^ b,
        Logic::AndNot => a & !b,
        Logic::OrNot => a | !b,
        Logic::NotAnd => !a & b,
        Logic::NotOr => !a | b,
        Logic::Nand => !(a & b),
        Logic::Nor => !(a | b),
        Logic::Xnor => !(a ^ b),
    }
}

/// The number of the lowest bit that is set.
pub(crate) fn first_one(bits: Bits, width: u32) -> Bits {
    (0..width)
        .find(|bit| bits >> bit & 1 != 0)
        .map_or(NOT_FOUND, Bits::from)
}

/// How many bits lie above the highest one that is set.
pub(crate) fn last_one(bits: Bits, width: u32) -> Bits {
    first_one(reverse(bits, width), width)
}

/// How many bits lie above the highest one that differs from the sign.
pub(crate) fn last_unlike_sign(bits: Bits, width: u32) -> Bits {
    let negative = sign_extend(bits, width) < 0;
    last_one(if negative { !bits } else { bits }, width)
}

pub(crate) fn reverse(bits: Bits, width: u32) -> Bits {
    bits.reverse_bits() >> (128 - width)
}

pub(crate) fn unsigned_field(bits: Bits, offset: u32, count: u32) -> Bits {
    bits >> offset & low_bits(count)
}

/// A field that runs past the top of `value` takes the value's sign.
pub(crate) fn signed_field(value: i128, offset: u32, count: u32) -> Bits {
    match count {
        0 => 0,
        _ => sign_extend((value >> offset) as Bits, count) as Bits,
    }
}
