//! The bits of an entry's traits. For an image, the low 15 are those of the last word of a V# that
//! has the same selection and kind of numbers. For a sampler, each question has a bit for any answer
//! but 0.

/// The numbers are signed, with their top bits inverted.
pub const BIASED: u32 = 1 << 15;
pub const SRGB: u32 = 1 << 16;
pub const FMASK: u32 = 1 << 17;
pub const HAS_LEVELS: u32 = 1 << 18;
pub const HAS_CUBES: u32 = 1 << 19;
/// Its selection is not the identity, as far as its usage can tell.
pub const SELECTS: u32 = 1 << 20;
/// The shader knows how to convert its bits.
pub const CONVERTIBLE: u32 = 1 << 21;
/// The first of five bits with the bytes of a texel.
pub const BYTES_AT: u32 = 22;
/// The first of five bits with the number of its array, which are all set if it has none.
pub const ARRAY_AT: u32 = 27;
pub const ARRAY: u32 = u32::MAX << ARRAY_AT;
