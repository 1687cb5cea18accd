//! Which formats of image are left to the host, and which the shader converts.

use mersey_gcn::{DataFormat, NumberFormat};
use mersey_interface::FormatSet;
use serde::{Deserialize, Serialize};

use super::class_of;

/// What a view is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Sampled,
    Storage,
}

/// A row gives a data format, then the `VkFormat` for each number format.
macro_rules! formats {
    ($($data:ident: $($number:ident $vulkan:literal),*;)*) => {
        &[$($((DataFormat::$data, NumberFormat::$number, $vulkan),)*)*]
    };
}

/// The formats that a host may have, and that the shader can convert if it does not. Only the first
/// [`STORABLE`] serve in storage images.
const OPTIONAL: &[(DataFormat, NumberFormat, u32)] = formats! {
    F8: Unorm 9, Snorm 10, Uint 13, Sint 14;
    F8_8: Unorm 16, Snorm 17, Uint 20, Sint 21;
    F8_8_8_8: Unorm 37, Snorm 38, Uint 41, Sint 42;
    F16: Unorm 70, Snorm 71, Uint 74, Sint 75, Float 76;
    F16_16: Unorm 77, Snorm 78, Uint 81, Sint 82, Float 83;
    F16_16_16_16: Unorm 91, Snorm 92, Uint 95, Sint 96, Float 97;
    F32: Uint 98, Sint 99, Float 100;
    F32_32: Uint 101, Sint 102, Float 103;
    F32_32_32_32: Uint 107, Sint 108, Float 109;
    F2_10_10_10: Unorm 64, Uint 68;
    F10_11_11: Float 122;
    F8: Srgb 15;
    F8_8: Srgb 22;
    F8_8_8_8: Srgb 43;
    F32_32_32: Uint 104, Sint 105, Float 106;
    F5_6_5: Unorm 4;
    F1_5_5_5: Unorm 8;
    F5_5_5_1: Unorm 6;
    F4_4_4_4: Unorm 3;
};
const STORABLE: usize = 39;

/// The place of a format that is not among them.
const NOWHERE: u8 = 63;

/// How a host with every format reads one, for each [`Usage`], and its place in [`OPTIONAL`]. It
/// goes by the codes of the data format and the number format, since every draw asks it of every
/// image.
static READ_AS: [[[u8; 3]; 16]; 64] = {
    use DataFormat::*;
    let (mut table, mut code) = ([[[FMASK as u8, FMASK as u8, NOWHERE]; 16]; 64], 0);
    while code < 64 * 16 {
        let data = DataFormat::from_bits(code / 16);
        let number = NumberFormat::from_bits(code % 16);
        if data.bits() < Fmask8S2F1.bits() || data.bits() > Fmask64S16F8.bits() {
            // The shader converts only rows of fields, so the host gets every compressed format,
            // and those of depth buffers.
            let is_hosts =
                matches!(data, F8_24 | F24_8 | X24_8_32) || data.component_bits().is_empty();
            let sampled = if is_hosts {
                class_of(number) as u8
            } else {
                BITS as u8
            };
            table[code as usize / 16][code as usize % 16] = [sampled, BITS as u8, NOWHERE];
        }
        code += 1;
    }
    let mut at = 0;
    while at < OPTIONAL.len() {
        let (data, number, _) = OPTIONAL[at];
        let class = class_of(number) as u8;
        table[data.bits() as usize][number.bits() as usize] = [
            class,
            if at < STORABLE { class } else { BITS as u8 },
            at as u8,
        ];
        at += 1;
    }
    table
};

/// Whether the shader can convert the bits of a format: it is a row of fields that have a meaning.
pub fn is_convertible(data: DataFormat, number: NumberFormat) -> bool {
    let has_meaning = |&width: &u8| match number {
        NumberFormat::Float => matches!(width, 10 | 11 | 16 | 32),
        _ => number != NumberFormat::Reserved,
    };
    !data.component_bits().is_empty() && data.component_bits().iter().all(has_meaning)
}

/// A bit for each of the optional formats that a host lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lacking([u8; 7]);

impl Lacking {
    pub fn of(formats: FormatSet) -> Self {
        let lacks = OPTIONAL.iter().rev().map(|it| !formats.contains(it.2));
        let [bytes @ .., _] = lacks
            .fold(0u64, |bits, lacks| bits << 1 | u64::from(lacks))
            .to_le_bytes();
        Self(bytes)
    }

    /// The number of the [`Reading`](super::Reading) of the format with these codes.
    #[inline(always)]
    pub(super) fn reading(self, usage: Usage, data: u32, number: u32) -> u32 {
        let row = READ_AS[data as usize][number as usize];
        let byte = self.0.get(usize::from(row[2] / 8)).unwrap_or(&0);
        if byte >> (row[2] % 8) & 1 != 0 {
            BITS
        } else {
            row[usage as usize].into()
        }
    }

    /// Whether the host can sample a format.
    pub fn samples(self, data: DataFormat, number: NumberFormat) -> bool {
        self.reading(Usage::Sampled, data.bits(), number.bits()) < BITS
    }
}

pub(super) const BITS: u32 = 3;

pub(super) const FMASK: u32 = 4;
