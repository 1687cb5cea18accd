//! The sampler descriptor.

use crate::field::{DescriptorKind, Field, accessors, field_enum};

field_enum! {
    /// What a coordinate outside the image reads.
    AddressMode {
        Repeat = 0,
        Mirror = 1,
        ClampToEdge = 2,
        MirrorOnceToEdge = 3,
        ClampToHalfBorder = 4,
        MirrorOnceToHalfBorder = 5,
        ClampToBorder = 6,
        MirrorOnceToBorder = 7,
    } else Repeat
}

field_enum! {
    /// How the reference value is compared with a texel.
    DepthCompare {
        Never = 0,
        Less = 1,
        Equal = 2,
        LessEqual = 3,
        Greater = 4,
        NotEqual = 5,
        GreaterEqual = 6,
        Always = 7,
    } else Never
}

field_enum! {
    /// The filter within a level.
    Filter {
        Point = 0,
        Linear = 1,
        AnisotropicPoint = 2,
        AnisotropicLinear = 3,
    } else Point
}

impl Filter {
    /// Whether neighbouring texels are blended.
    pub const fn is_linear(self) -> bool {
        matches!(self, Self::Linear | Self::AnisotropicLinear)
    }

    /// Whether the filter is anisotropic.
    pub const fn is_anisotropic(self) -> bool {
        matches!(self, Self::AnisotropicPoint | Self::AnisotropicLinear)
    }
}

field_enum! {
    /// The filter between levels, or between slices.
    MipFilter {
        None = 0,
        Point = 1,
        Linear = 2,
        Reserved = 3,
    } else Reserved
}

field_enum! {
    /// How the texels under a filter are combined.
    Reduction {
        Blend = 0,
        Min = 1,
        Max = 2,
        Reserved = 3,
    } else Reserved
}

field_enum! {
    /// The colour outside the image.
    BorderColor {
        TransparentBlack = 0,
        OpaqueBlack = 1,
        White = 2,
        /// An entry of the table of border colours.
        Table = 3,
    } else TransparentBlack
}

/// A sampler descriptor (S#). The default repeats, and takes the nearest texel of level 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SamplerDescriptor(pub [u32; 4]);

accessors! {
    SamplerDescriptor in SamplerFields at (Some(DescriptorKind::Sampler), 0) {
        /// The address mode of the first coordinate.
        address_x / with_address_x: AddressMode = 0[0..=2];
        /// The address mode of the second coordinate.
        address_y / with_address_y: AddressMode = 0[3..=5];
        /// The address mode of the third coordinate.
        address_z / with_address_z: AddressMode = 0[6..=8];
        /// The test of the `_c` opcodes.
        depth_compare / with_depth_compare: DepthCompare = 0[12..=14];
        /// Whether coordinates are in texels.
        unnormalized / with_unnormalized: bool = 0[15];
        /// Whether texels are decoded from sRGB whatever their format says.
        force_degamma / with_force_degamma: bool = 0[20];
        /// Whether point sampling truncates coordinates rather than rounding them.
        truncate_coordinates: bool = 0[27];
        /// Whether filtering stops at the edge of a cube's face.
        disable_cube_wrap: bool = 0[28];
        /// How the texels under the filter are combined.
        reduction / with_reduction: Reduction = 0[29..=30];
        /// The filter when magnifying.
        mag_filter / with_mag_filter: Filter = 2[20..=21];
        /// The filter when minifying.
        min_filter / with_min_filter: Filter = 2[22..=23];
        /// The filter between the slices of a 3D image.
        z_filter / with_z_filter: MipFilter = 2[24..=25];
        /// The filter between levels.
        mip_filter / with_mip_filter: MipFilter = 2[26..=27];
        /// The entry that [`BorderColor::Table`] uses.
        border_index / with_border_index: u32 = 3[0..=11];
        /// The colour outside the image.
        border_color / with_border_color: BorderColor = 3[30..=31];
        /// The logarithm of [`max_anisotropy`](Self::max_anisotropy).
        anisotropy_code: u32 = 0[9..=11];
        /// [`min_lod`](Self::min_lod), in 256ths.
        min_lod_steps: u32 = 1[0..=11];
        /// [`max_lod`](Self::max_lod), in 256ths.
        max_lod_steps: u32 = 1[12..=23];
        /// [`lod_bias`](Self::lod_bias), in 256ths, with a sign.
        lod_bias_steps: u32 = 2[0..=13];
    }
}

impl AddressMode {
    /// Whether a coordinate far outside the image reads the border.
    pub const fn has_border(self) -> bool {
        self.bits() >= Self::ClampToHalfBorder.bits()
    }
}

impl SamplerDescriptor {
    /// The address mode of each coordinate.
    pub const fn address_modes(self) -> [AddressMode; 3] {
        [self.address_x(), self.address_y(), self.address_z()]
    }

    /// Where its border's four dwords are in the table of border colours, in bytes, if it reads them.
    #[inline]
    pub fn border_offset(self) -> Option<u32> {
        (self.border_color() == BorderColor::Table
            && self.address_modes().iter().any(|it| it.has_border()))
        .then(|| 16 * self.border_index())
    }

    /// The greatest ratio of an anisotropic filter.
    pub const fn max_anisotropy(self) -> u32 {
        1 << self.anisotropy_code()
    }

    /// The lowest level of detail.
    pub const fn min_lod(self) -> f32 {
        self.min_lod_steps() as f32 / 256.0
    }

    /// The highest level of detail.
    pub const fn max_lod(self) -> f32 {
        self.max_lod_steps() as f32 / 256.0
    }

    /// What is added to the level of detail.
    pub const fn lod_bias(self) -> f32 {
        ((self.lod_bias_steps() as i32) << 18 >> 18) as f32 / 256.0
    }

    /// The same with no bias, and with the widest bounds on the level of detail.
    pub const fn without_lod_controls(self) -> Self {
        let [first, second, third, fourth] = self.0;
        let second = second & !0xff_ffff | 0xfff << 12;
        Self([first, second, third & !0xf_ffff, fourth])
    }
}

impl SamplerFields {
    /// The address mode of each coordinate.
    pub fn address_modes(&self) -> [Field; 3] {
        [self.address_x, self.address_y, self.address_z]
    }

    /// The bits that make the filter linear when minifying, and when magnifying.
    pub fn linear_bits(&self) -> [Field; 2] {
        [self.min_filter, self.mag_filter].map(|it| it.part(0, 1))
    }
}
