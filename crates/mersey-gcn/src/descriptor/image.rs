//! The image descriptor.

use super::{Select, UnifiedFormat};
use crate::field::{DescriptorKind, Field, accessors, bits};
use crate::instruction::Generation::{self, Gfx7, Gfx10};
use crate::instruction::{DataFormat, ImageType, NumberFormat};

/// An image descriptor (T#). The default is the null descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageDescriptor(pub [u32; 8], pub Generation);

accessors! {
    ImageDescriptor in ImageFields at (Some(DescriptorKind::Image), 0) {
        /// GFX7's [`data_format`](Self::data_format).
        gfx7_data_format / with_data_format: DataFormat = 1[20..=25];
        /// GFX7's [`number_format`](Self::number_format).
        gfx7_number_format / with_number_format: NumberFormat = 1[26..=29];
        /// GFX7's [`width`](Self::width).
        gfx7_width / with_width: count = 2[0..=13];
        /// The height of level 0 in texels.
        height / with_height: count = 2[14..=27];
        /// The first mip level that is visible.
        base_level / with_base_level: u32 = 3[12..=15];
        /// The last mip level that is visible; log2 of the samples if multisampled.
        last_level / with_last_level: u32 = 3[16..=19];
        /// The index into the table of tiling modes; on GFX10, the swizzle mode.
        tiling_index / with_tiling_index: u32 = 3[20..=24];
        /// Whether sizes are padded to powers of two.
        pow2_pad / with_pow2_pad: bool = 3[25];
        /// The shape.
        image_type / with_image_type: ImageType = 3[28..=31];
        /// GFX7's [`depth`](Self::depth).
        gfx7_depth / with_depth: count = 4[0..=12];
        /// GFX7's [`pitch`](Self::pitch).
        gfx7_pitch / with_pitch: count = 4[13..=26];
        /// GFX7's [`base_layer`](Self::base_layer).
        gfx7_base_layer / with_base_layer: u32 = 5[0..=12];
        /// GFX7's [`last_layer`](Self::last_layer).
        gfx7_last_layer / with_last_layer: u32 = 5[13..=25];
        /// [`min_lod`](Self::min_lod), in 256ths.
        min_lod_steps / with_min_lod_steps: u32 = 1[8..=19];
        /// The stored form of [`dst_sel`](Self::dst_sel).
        dst_sel_code: u32 = 3[0..=11];
    }
}

const fn field(dword: u16, low: u32, high: u32) -> Field {
    bits(low, high).of(Some(DescriptorKind::Image), dword)
}

impl ImageDescriptor {
    /// GFX10's [`UnifiedFormat`].
    pub const FORMAT: Field = field(1, 20, 28);
    /// GFX10's width less one: its two lowest bits, and the others.
    pub const WIDTH: [Field; 2] = [field(1, 30, 31), field(2, 0, 11)];
    /// GFX10 wants this bit set.
    const RESOURCE_LEVEL: Field = field(2, 31, 31);

    /// The first layer that is visible, and the last. GFX10 has the depth of a 3D image in place of the last.
    pub const fn layer_fields(generation: Generation) -> [Field; 2] {
        match generation {
            Gfx7 => [Self::FIELDS.gfx7_base_layer, Self::FIELDS.gfx7_last_layer],
            Gfx10 => [field(4, 16, 28), Self::FIELDS.gfx7_depth],
        }
    }

    /// The bits of the address from 40 on.
    pub const fn base_high_field(generation: Generation) -> Field {
        field(1, 0, if matches!(generation, Gfx7) { 5 } else { 7 })
    }

    #[inline]
    const fn get(self, field: Field) -> u32 {
        field.get(self.0[field.dword as usize] as u64)
    }

    const fn with(mut self, field: Field, value: u32) -> Self {
        self.0[field.dword as usize] = field.replace(self.0[field.dword as usize], value);
        self
    }

    /// A T# of GFX7 as one of `generation`. GFX10 has no pitch, and no layers after the last that is visible.
    #[must_use]
    pub fn to(self, generation: Generation) -> Self {
        if generation == self.1 || self.0 == [0; 8] {
            return Self(self.0, generation);
        }
        let format = UnifiedFormat::of(self.data_format(), self.number_format());
        let ([first, last], width) = (Self::layer_fields(generation), self.width() - 1);
        let is_3d = self.image_type() == ImageType::D3;
        Self([0, 0, 0, self.0[3] & 0xf00f_ffff, 0, 0, 0, 0], generation)
            .with_base(self.base())
            .with_min_lod_steps(self.min_lod_steps())
            .with_height(self.height())
            .with_tiling_index(if self.is_linear() {
                0
            } else {
                self.tiling_index().max(1)
            })
            .with(Self::FORMAT, format.map_or(0, |it| it.0))
            .with(Self::WIDTH[0], width)
            .with(Self::WIDTH[1], width >> 2)
            .with(Self::RESOURCE_LEVEL, 1)
            .with(first, self.base_layer())
            .with(
                last,
                if is_3d {
                    self.depth() - 1
                } else {
                    self.last_layer()
                },
            )
    }

    /// How a texel's bits are divided, and what they mean.
    #[inline]
    pub const fn format(self) -> (DataFormat, NumberFormat) {
        match self.1 {
            Gfx7 => (self.gfx7_data_format(), self.gfx7_number_format()),
            Gfx10 => UnifiedFormat(self.get(Self::FORMAT)).split(),
        }
    }

    /// A copy with another [`format`](Self::format), which is invalid if GFX10 has no number for it.
    #[must_use]
    pub fn with_format(self, data: DataFormat, number: NumberFormat) -> Self {
        match self.1 {
            Gfx7 => self.with_data_format(data).with_number_format(number),
            Gfx10 => {
                let format = UnifiedFormat::of(data, number);
                self.with(Self::FORMAT, format.map_or(0, |it| it.0))
            }
        }
    }

    /// The same as GFX7's two codes, which may be reserved.
    #[inline]
    pub const fn format_codes(self) -> (u32, u32) {
        match self.1 {
            Gfx7 => (
                self.get(Self::FIELDS.gfx7_data_format),
                self.get(Self::FIELDS.gfx7_number_format),
            ),
            Gfx10 => (self.data_format().bits(), self.number_format().bits()),
        }
    }

    /// How a texel's bits are divided.
    #[inline]
    pub const fn data_format(self) -> DataFormat {
        self.format().0
    }

    /// What a component's bits mean.
    #[inline]
    pub const fn number_format(self) -> NumberFormat {
        self.format().1
    }

    /// The width of level 0 in texels.
    #[inline]
    pub const fn width(self) -> u32 {
        match self.1 {
            Gfx7 => self.gfx7_width(),
            Gfx10 => (self.get(Self::WIDTH[0]) | self.get(Self::WIDTH[1]) << 2) + 1,
        }
    }

    /// The depth of level 0, or the number of layers or cubes.
    #[inline]
    pub const fn depth(self) -> u32 {
        match (self.1, self.image_type()) {
            (Gfx7, _) | (_, ImageType::D3) => self.gfx7_depth(),
            (_, ImageType::Cube) => (self.last_layer() + 1).div_ceil(6),
            _ => self.last_layer() + 1,
        }
    }

    /// The texels from one row to the next.
    pub const fn pitch(self) -> u32 {
        match self.1 {
            Gfx7 => self.gfx7_pitch(),
            Gfx10 => self.width(),
        }
    }

    /// The first layer that is visible.
    #[inline]
    pub const fn base_layer(self) -> u32 {
        self.get(Self::layer_fields(self.1)[0])
    }

    /// The last layer that is visible.
    #[inline]
    pub const fn last_layer(self) -> u32 {
        let ty = self.image_type();
        match self.1 {
            Gfx10 if !ty.is_array() && !matches!(ty, ImageType::Cube) => self.base_layer(),
            _ => self.get(Self::layer_fields(self.1)[1]),
        }
    }

    /// Whether its texels lie in rows, and not in tiles.
    pub const fn is_linear(self) -> bool {
        matches!(
            (self.1, self.tiling_index()),
            (Gfx7, Self::LINEAR_TILING | 31) | (Gfx10, 0)
        )
    }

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
        (self.0[0] as u64 | (self.get(Self::base_high_field(self.1)) as u64) << 32) << 8
    }

    /// A copy with another [`base`](Self::base), without its lowest 8 bits.
    #[must_use]
    pub const fn with_base(mut self, base: u64) -> Self {
        self.0[0] = (base >> 8) as u32;
        self.with(Self::base_high_field(self.1), (base >> 40) as u32)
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
