//! Formats of buffer elements, texels and render targets.

use crate::field::field_enum;

field_enum! {
    /// How an element's bits are divided. Names list fields from the top bit down, as AMD's do,
    /// so X is the last one named. Buffers have only codes 1 to 14.
    DataFormat {
        Invalid = 0,
        F8 = 1,
        F16 = 2,
        F8_8 = 3,
        F32 = 4,
        F16_16 = 5,
        F10_11_11 = 6,
        F11_11_10 = 7,
        F10_10_10_2 = 8,
        F2_10_10_10 = 9,
        F8_8_8_8 = 10,
        F32_32 = 11,
        F16_16_16_16 = 12,
        F32_32_32 = 13,
        F32_32_32_32 = 14,
        F5_6_5 = 16,
        F1_5_5_5 = 17,
        F5_5_5_1 = 18,
        F4_4_4_4 = 19,
        F8_24 = 20,
        F24_8 = 21,
        X24_8_32 = 22,
        GbGr = 32,
        BgRg = 33,
        /// Three mantissas under a shared exponent.
        F5_9_9_9 = 34,
        Bc1 = 35,
        Bc2 = 36,
        Bc3 = 37,
        Bc4 = 38,
        Bc5 = 39,
        Bc6 = 40,
        Bc7 = 41,
        Fmask8S2F1 = 44,
        Fmask8S4F1 = 45,
        Fmask8S8F1 = 46,
        Fmask8S2F2 = 47,
        Fmask8S4F2 = 48,
        Fmask8S4F4 = 49,
        Fmask16S16F1 = 50,
        Fmask16S8F2 = 51,
        Fmask32S16F2 = 52,
        Fmask32S8F4 = 53,
        Fmask32S8F8 = 54,
        Fmask64S16F4 = 55,
        Fmask64S16F8 = 56,
        F4_4 = 57,
        F6_5_5 = 58,
        F1 = 59,
        F1Reversed = 60,
        F32As8 = 61,
        F32As8_8 = 62,
        F32As32_32_32_32 = 63,
    } else Invalid
}

impl DataFormat {
    /// The width of each component, X first, which is also lowest first. Empty for a format that
    /// is not a plain row of fields, such as a block-compressed one.
    pub const fn component_bits(self) -> &'static [u8] {
        match self {
            Self::F8 => &[8],
            Self::F16 => &[16],
            Self::F8_8 => &[8, 8],
            Self::F32 => &[32],
            Self::F16_16 => &[16, 16],
            Self::F10_11_11 => &[11, 11, 10],
            Self::F11_11_10 => &[10, 11, 11],
            Self::F10_10_10_2 => &[2, 10, 10, 10],
            Self::F2_10_10_10 => &[10, 10, 10, 2],
            Self::F8_8_8_8 => &[8, 8, 8, 8],
            Self::F32_32 => &[32, 32],
            Self::F16_16_16_16 => &[16, 16, 16, 16],
            Self::F32_32_32 => &[32, 32, 32],
            Self::F32_32_32_32 => &[32, 32, 32, 32],
            Self::F5_6_5 => &[5, 6, 5],
            Self::F1_5_5_5 => &[5, 5, 5, 1],
            Self::F5_5_5_1 => &[1, 5, 5, 5],
            Self::F4_4_4_4 => &[4, 4, 4, 4],
            Self::F8_24 => &[24, 8],
            Self::F24_8 => &[8, 24],
            Self::X24_8_32 => &[32, 8],
            Self::F4_4 => &[4, 4],
            Self::F6_5_5 => &[5, 5, 6],
            _ => &[],
        }
    }

    /// How many components a read gives; 0 for the invalid format.
    pub const fn components(self) -> u32 {
        match self {
            Self::Invalid => 0,
            Self::Bc1 | Self::Bc2 | Self::Bc3 | Self::Bc7 | Self::F32As32_32_32_32 => 4,
            Self::GbGr | Self::BgRg | Self::F5_9_9_9 | Self::Bc6 => 3,
            Self::Bc5 | Self::F32As8_8 => 2,
            _ if self.component_bits().is_empty() => 1,
            _ => self.component_bits().len() as u32,
        }
    }

    /// The bytes of one element. That is a block of 4 by 4 texels if compressed, two texels for
    /// `GbGr` and `BgRg`, and eight for the one-bit formats. 0 for the invalid format.
    pub const fn bytes(self) -> u32 {
        use DataFormat::*;
        match self {
            F1 | F1Reversed => 1,
            Fmask8S2F1 | Fmask8S4F1 | Fmask8S8F1 | Fmask8S2F2 | Fmask8S4F2 | Fmask8S4F4 => 1,
            Fmask16S16F1 | Fmask16S8F2 => 2,
            Fmask32S16F2 | Fmask32S8F4 | Fmask32S8F8 => 4,
            GbGr | BgRg | F5_9_9_9 | F32As8 | F32As8_8 | F32As32_32_32_32 => 4,
            X24_8_32 | Bc1 | Bc4 | Fmask64S16F4 | Fmask64S16F8 => 8,
            Bc2 | Bc3 | Bc5 | Bc6 | Bc7 => 16,
            _ => match *self.component_bits() {
                [a] => a as u32 / 8,
                [a, b] => (a + b) as u32 / 8,
                [a, b, c] => (a + b + c) as u32 / 8,
                [a, b, c, d] => (a + b + c + d) as u32 / 8,
                _ => 0,
            },
        }
    }

    /// Whether this is one of BC1 to BC7.
    pub const fn is_block_compressed(self) -> bool {
        Self::Bc1.bits() <= self.bits() && self.bits() <= Self::Bc7.bits()
    }
}

field_enum! {
    /// What a component's bits mean. Buffers have only codes 0 to 7.
    NumberFormat {
        Unorm = 0,
        Snorm = 1,
        Uscaled = 2,
        Sscaled = 3,
        Uint = 4,
        Sint = 5,
        /// (2x + 1) / (2^n - 1), which has no zero.
        SnormNoZero = 6,
        Float = 7,
        /// Also stands for codes 14 and 15.
        Reserved = 8,
        Srgb = 9,
        BiasedNorm = 10,
        BiasedNormNoZero = 11,
        BiasedInt = 12,
        BiasedScaled = 13,
    } else Reserved
}

impl NumberFormat {
    /// The same kind of number without a sign, for the signed formats that Vulkan has too.
    pub const fn unsigned(self) -> Self {
        match self {
            Self::Snorm => Self::Unorm,
            Self::Sscaled => Self::Uscaled,
            Self::Sint => Self::Uint,
            other => other,
        }
    }

    /// Whether a shader sees integers rather than floats.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint | Self::BiasedInt)
    }

    /// Whether the stored bits are two's complement.
    pub const fn is_signed(self) -> bool {
        matches!(
            self,
            Self::Snorm | Self::Sscaled | Self::Sint | Self::SnormNoZero
        )
    }
}
