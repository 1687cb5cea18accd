//! GFX10's formats, in which one number stands for a data format and a number format.

use crate::instruction::DataFormat::{self, *};
use crate::instruction::NumberFormat::{self, *};

/// The number of a format on GFX10.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnifiedFormat(pub u32);

/// Consecutive numbers that have one data format.
#[derive(Clone, Copy, Debug)]
pub struct FormatRun {
    /// The first of them.
    pub first: u32,
    /// What they share.
    pub data: DataFormat,
    /// What each has.
    pub numbers: &'static [NumberFormat],
}

const fn run(first: u32, data: DataFormat, numbers: &'static [NumberFormat]) -> FormatRun {
    FormatRun {
        first,
        data,
        numbers,
    }
}

const ANY: &[NumberFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const FIXED: &[NumberFormat] = ANY.split_at(6).0;
const DWORDS: &[NumberFormat] = ANY.split_at(4).1;

impl UnifiedFormat {
    /// Those that a V# can have, in order and without gaps.
    pub const OF_BUFFERS: &[FormatRun] = &[
        run(1, F8, FIXED),
        run(7, F16, ANY),
        run(14, F8_8, FIXED),
        run(20, F32, DWORDS),
        run(23, F16_16, ANY),
        run(30, F10_11_11, ANY),
        run(37, F11_11_10, ANY),
        run(44, F10_10_10_2, FIXED),
        run(50, F2_10_10_10, FIXED),
        run(56, F8_8_8_8, FIXED),
        run(62, F32_32, DWORDS),
        run(65, F16_16_16_16, ANY),
        run(72, F32_32_32, DWORDS),
        run(75, F32_32_32_32, DWORDS),
    ];

    /// Those that only a T# can have. The float of 6 and 4 bits, and the formats for video, have no
    /// counterpart, and read as invalid.
    const OF_IMAGES: &[FormatRun] = &[
        run(128, F8, &[Srgb]),
        run(129, F8_8, &[Srgb]),
        run(130, F8_8_8_8, &[Srgb]),
        run(132, F5_9_9_9, &[Float]),
        run(133, F5_6_5, &[Unorm]),
        run(134, F1_5_5_5, &[Unorm]),
        run(135, F5_5_5_1, &[Unorm]),
        run(136, F4_4_4_4, &[Unorm]),
        run(137, F4_4, &[Unorm]),
        run(138, F1, &[Unorm]),
        run(139, F1Reversed, &[Unorm]),
        // The float of a depth buffer, for which a compare clamps its reference.
        run(140, F32, &[Float]),
        run(141, F8_24, &[Unorm, Uint]),
        run(143, F24_8, &[Unorm, Uint]),
        run(145, X24_8_32, &[Uint, Float]),
        run(147, GbGr, &[Unorm, Snorm, Uint, Srgb]),
        run(151, BgRg, &[Unorm, Snorm, Uint, Srgb]),
        run(156, Fmask8S2F1, &[Uint]),
        run(157, Fmask8S4F1, &[Uint]),
        run(158, Fmask8S8F1, &[Uint]),
        run(159, Fmask8S2F2, &[Uint]),
        run(160, Fmask8S4F2, &[Uint]),
        run(161, Fmask8S4F4, &[Uint]),
        run(162, Fmask16S16F1, &[Uint]),
        run(163, Fmask16S8F2, &[Uint]),
        run(164, Fmask32S16F2, &[Uint]),
        run(165, Fmask32S8F4, &[Uint]),
        run(166, Fmask32S8F8, &[Uint]),
        run(167, Fmask64S16F4, &[Uint]),
        run(168, Fmask64S16F8, &[Uint]),
        run(169, Bc1, &[Unorm, Srgb]),
        run(171, Bc2, &[Unorm, Srgb]),
        run(173, Bc3, &[Unorm, Srgb]),
        run(175, Bc4, &[Unorm, Snorm]),
        run(177, Bc5, &[Unorm, Snorm]),
        run(179, Bc6, &[Unorm, Snorm]),
        run(181, Bc7, &[Unorm, Srgb]),
    ];

    /// What each number stands for. Any beyond is invalid.
    pub const PAIRS: [(DataFormat, NumberFormat); 183] = {
        let mut pairs = [(Invalid, Unorm); _];
        let mut lists: &[&[FormatRun]] = &[Self::OF_BUFFERS, Self::OF_IMAGES];
        while let [runs, other_lists @ ..] = lists {
            let mut runs = *runs;
            while let [run, others @ ..] = runs {
                let mut at = 0;
                while at < run.numbers.len() {
                    pairs[run.first as usize + at] = (run.data, run.numbers[at]);
                    at += 1;
                }
                runs = others;
            }
            lists = other_lists;
        }
        pairs
    };

    /// The two formats that it stands for.
    #[inline]
    pub const fn split(self) -> (DataFormat, NumberFormat) {
        let pairs = const { &Self::PAIRS };
        pairs[if self.0 < pairs.len() as u32 {
            self.0 as usize
        } else {
            0
        }]
    }

    /// The number of two formats, if they have one.
    pub fn of(data: DataFormat, number: NumberFormat) -> Option<Self> {
        let at = Self::PAIRS.iter().position(|&it| it == (data, number))?;
        Some(Self(at as u32))
    }
}
