//! Values that sit on the edges of operations.
//!
//! The smallest normal float is left out: hosts that flush differ on whether a product that rounds
//! up to it was a denormal.

use fastrand::Rng;
use mersey_gcn::Type;

const COUNT: usize = 32;
/// How many pairs of awkward values there are.
pub(super) const PAIRS: u32 = (COUNT * COUNT) as u32;

#[rustfmt::skip]
const INTEGERS: [u32; COUNT] = [
    0, 1, 2, 3, 7, 8, 24, 31, 32, 33, 63, 64, 0x80, 0xff, 0x7c00, 0x7fff, 0x8000, 0xffff,
    0x0008_0004, 0x0020_0000, 0x0040_001c, 0x0080_0001, 0x20ff_ffff, 0x0100_0001, 0x7fff_ffff,
    0x8000_0000, 0x8000_0001, 0xff00_ff00, 0xffff_7fff, 0xffff_ff81, 0xffff_fffe, 0xffff_ffff,
];

#[rustfmt::skip]
const FLOATS: [f32; COUNT] = [
    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.25, 0.1, -3.7, 0.499_999_97, 0.999_999_94,
    1.000_000_1, 255.5, 65504.0, 70000.0, 8_388_609.0, 2_147_483_648.0, -2_147_483_904.0,
    4_294_967_296.0, 3e-6, -1e-20, 1.2e-38, 1e-40, -1e-45, f32::MAX, f32::MIN,
    f32::INFINITY, f32::NEG_INFINITY, f32::NAN,
];

#[rustfmt::skip]
const DOUBLES: [f64; COUNT] = [
    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.25, 0.1, -3.7, 1.0 - f64::EPSILON / 2.0,
    1.0 + f64::EPSILON, 2_147_483_647.5, -2_147_483_648.5, 4_294_967_295.5, 4_294_967_296.0,
    4_503_599_627_370_497.0, 1e39, 1e-39, 1e300, -1e-20, 1e-200, 2.3e-308, 1e-310, -5e-324,
    f64::MAX, f64::MIN, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];

#[rustfmt::skip]
const SHORTS: [u16; COUNT] = [
    0, 1, 2, 3, 7, 15, 16, 17, 24, 31, 40, 0x7f, 0x80, 0xb5, 0xff, 0x100, 0x801, 0x803, 0x4000,
    0x5555, 0x7ffe, 0x7fff, 0x8000, 0x8001, 0xc000, 0xff00, 0xffd8, 0xffe7, 0xffef, 0xfff0, 0xfffe,
    0xffff,
];

/// With 1.5 × (1 + 2⁻¹⁰) and 1.5 × 1366, which lie halfway between two halves.
#[rustfmt::skip]
const HALVES: [u16; COUNT] = [
    0, 0x8000, 0x3c00, 0xbc00, 0x3800, 0xb800, 0x3e00, 0x4100, 0xc100, 0x3400, 0x2e66, 0xc366,
    0x37ff, 0x3bff, 0x3c01, 0x1000, 0x5bfc, 0x6556, 0x6801, 0x7800, 0xf801, 0x4c00, 0x0400, 0x03ff,
    0x0001, 0x8003, 0x7bff, 0xfbff, 0x7c00, 0xfc00, 0x7c01, 0x7e00,
];

pub(super) fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Awkward value number `index` of a type, as two dwords.
pub(super) fn nth(ty: Type, index: usize) -> [u32; 2] {
    let index = index % COUNT;
    // The high halves run through the same values in another order.
    let both = |list: [u16; COUNT]| {
        u32::from(list[index]) | u32::from(list[(7 * index + 3) % COUNT]) << 16
    };
    match ty {
        Type::I16 | Type::U16 => [both(SHORTS), 0],
        Type::F16 | Type::F16x2 => [both(HALVES), 0],
        Type::F32 => [FLOATS[index].to_bits(), 0],
        Type::F64 => [0, 32].map(|shift| (DOUBLES[index].to_bits() >> shift) as u32),
        _ => [
            INTEGERS[index],
            [0, u32::MAX, INTEGERS[index], 1 << 31][index % 4],
        ],
    }
}

/// The value of a source for one thread. The first threads have every pair of values in their first
/// two sources.
pub(super) fn operand(rng: &mut Rng, ty: Type, source: usize, thread: usize) -> [u32; 2] {
    match source {
        _ if thread >= PAIRS as usize && rng.bool() => [word(rng), word(rng)],
        0 => nth(ty, thread),
        1 => nth(ty, thread / COUNT),
        _ => nth(ty, rng.usize(..)),
    }
}

/// A dword of any type.
pub(super) fn word(rng: &mut Rng) -> u32 {
    match rng.u8(..8) {
        0 | 1 => pick(rng, &INTEGERS),
        2 | 3 => pick(rng, &FLOATS).to_bits(),
        4 => nth(Type::F64, rng.usize(..))[1],
        5 => (16.0 * rng.f32() - 8.0).to_bits(),
        _ => rng.u32(..),
    }
}

/// A dword in which no float field of any format is zero, denormal, infinite or a NaN.
pub(super) fn tame_word(rng: &mut Rng) -> u32 {
    const EXPONENT_BITS: u32 = 1 << 8 | 1 << 11 | 1 << 18 | 1 << 28;
    rng.u32(..) & !(EXPONENT_BITS << 1) | EXPONENT_BITS
}
