//! The image descriptor.

use super::Select;
use crate::field::{DescriptorKind, Field, accessors, field_enum};
use crate::instruction::{DataFormat, NumberFormat};

field_enum! {
    /// The shape of an image.
    ImageType {
        /// Not an image: a null descriptor, a buffer's, or a reserved code.
        Invalid = 0,
        D1 = 8,
        D2 = 9,
        D3 = 10,
        Cube = 11,
        D1Array = 12,
        D2Array = 13,
        D2Msaa = 14,
        D2MsaaArray = 15,
    } else Invalid
}

impl ImageType {
    /// How many coordinates have derivatives. A cube is addressed within one face.
    pub const fn dimensions(self) -> u8 {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }

    /// How many coordinates address a texel, with any face, layer and sample number.
    pub const fn coordinates(self) -> u8 {
        let layered = self.is_array() || matches!(self, Self::Cube);
        self.dimensions() + layered as u8 + self.is_multisampled() as u8
    }

    /// Whether the type is one of the three arrays.
    pub const fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array | Self::D2MsaaArray)
    }

    /// Whether a texel has several samples.
    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2MsaaArray)
    }
}

/// An image descriptor (T#). The default is the null descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageDescriptor(pub [u32; 8]);

accessors! {
    ImageDescriptor in ImageFields at (Some(DescriptorKind::Image), 0) {
        /// How a texel's bits are divided.
        data_format / with_data_format: DataFormat = 1[20..=25];
        /// What a component's bits mean.
        number_format / with_number_format: NumberFormat = 1[26..=29];
        /// The stored form of [`data_format`](Self::data_format).
        data_format_code: u32 = 1[20..=25];
        /// The stored form of [`number_format`](Self::number_format).
        number_format_code: u32 = 1[26..=29];
        /// The width of level 0 in texels.
        width / with_width: count = 2[0..=13];
        /// The height of level 0 in texels.
        height / with_height: count = 2[14..=27];
        /// The first mip level that is visible.
        base_level / with_base_level: u32 = 3[12..=15];
        /// The last mip level that is visible; log2 of the samples if multisampled.
        last_level / with_last_level: u32 = 3[16..=19];
        /// The index into the table of tiling modes.
        tiling_index / with_tiling_index: u32 = 3[20..=24];
        /// Whether sizes are padded to powers of two.
        pow2_pad / with_pow2_pad: bool = 3[25];
        /// The shape.
        image_type / with_image_type: ImageType = 3[28..=31];
        /// The depth of level 0, or the number of layers or cubes.
        depth / with_depth: count = 4[0..=12];
        /// The texels from one row to the next.
        pitch / with_pitch: count = 4[13..=26];
        /// The first layer that is visible.
        base_layer / with_base_layer: u32 = 5[0..=12];
        /// The last layer that is visible.
        last_layer / with_last_layer: u32 = 5[13..=25];
        /// [`min_lod`](Self::min_lod), in 256ths.
        min_lod_steps / with_min_lod_steps: u32 = 1[8..=19];
        /// The stored form of [`dst_sel`](Self::dst_sel).
        dst_sel_code: u32 = 3[0..=11];
    }
}

impl ImageDescriptor {
    /// The tiling index of the aligned linear mode, which is the usual one.
    pub const LINEAR_TILING: u32 = 8;

    /// An image of one texel at address 0, whose missing components read as (0, 0, 0, 1).
    pub fn new(image_type: ImageType, data: DataFormat, number: NumberFormat) -> Self {
        Self::default()
            .with_image_type(image_type)
            .with_data_format(data)
            .with_number_format(number)
            .with_dst_sel(Select::padded(data.components()))
    }

    /// The byte address of level 0.
    #[inline]
    pub const fn base(self) -> u64 {
        (self.0[0] as u64 | (self.0[1] as u64 & 0x3f) << 32) << 8
    }

    /// A copy with another [`base`](Self::base), of which bits 8 to 45 are kept.
    #[must_use]
    pub const fn with_base(mut self, base: u64) -> Self {
        self.0[0] = (base >> 8) as u32;
        self.0[1] = self.0[1] & !0x3f | (base >> 40) as u32 & 0x3f;
        self
    }

    /// The lowest level of detail that sampling may use.
    pub const fn min_lod(self) -> f32 {
        self.min_lod_steps() as f32 / 256.0
    }

    /// Where each component of a read comes from.
    #[inline]
    pub fn dst_sel(self) -> [Select; 4] {
        Select::unpack(self.0[3])
    }

    /// As [`dst_sel`](Self::dst_sel), naming only components that the format has: those that it
    /// lacks repeat the others.
    pub fn selection(self) -> [Select; 4] {
        let count = self.data_format().components().max(1) as usize;
        (self.dst_sel()).map(|it| it.component().map_or(it, |at| Select::IDENTITY[at % count]))
    }

    /// A copy with another [`dst_sel`](Self::dst_sel).
    #[must_use]
    pub fn with_dst_sel(mut self, dst_sel: [Select; 4]) -> Self {
        self.0[3] = Select::pack(dst_sel, self.0[3]);
        self
    }

    /// The width, height and depth of level 0. Only a 3D image has a depth above 1.
    pub fn extent(self) -> [u32; 3] {
        let sizes = [self.width(), self.height(), self.depth()];
        std::array::from_fn(|axis| {
            if axis < self.image_type().dimensions().into() {
                sizes[axis]
            } else {
                1
            }
        })
    }

    /// How many layers its memory has, visible or not. Each face of a cube counts.
    pub fn stored_layers(self) -> u32 {
        match self.image_type() {
            ImageType::D3 => 1,
            ImageType::Cube => (6 * self.depth()).max(self.last_layer() + 1),
            _ => self.depth().max(self.last_layer() + 1),
        }
    }

    /// How many mip levels are visible.
    pub const fn levels(self) -> u32 {
        if self.image_type().is_multisampled() {
            return 1;
        }
        self.last_level().saturating_sub(self.base_level()) + 1
    }

    /// How many layers are visible. Each face of a cube counts.
    pub const fn layers(self) -> u32 {
        self.last_layer().saturating_sub(self.base_layer()) + 1
    }

    /// How many samples a texel has.
    pub const fn samples(self) -> u32 {
        if self.image_type().is_multisampled() {
            return 1 << self.last_level();
        }
        1
    }
}

impl ImageFields {
    /// The width, the height and the depth, each less one.
    pub fn sizes(&self) -> [Field; 3] {
        [self.width, self.height, self.depth]
    }
}
