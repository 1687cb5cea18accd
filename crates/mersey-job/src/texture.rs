//! Where the texels of a job's textures lie: rows at the pitch, then slices, then mip levels.

use mersey_gcn::{DataFormat, Guest, ImageDescriptor};
use mersey_interface::Console;

/// The memory of a linear texture. Descriptors that are views of one texture have equal layouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureLayout {
    /// The address of level 0.
    pub address: u64,
    /// The format of a texel, or of a block.
    pub format: DataFormat,
    /// The width, height and depth of level 0. Only a 3D texture has a depth above 1.
    pub extent: [u32; 3],
    /// The number of layers. Each face of a cube counts.
    pub layers: u32,
    /// The samples of a texel. Within a layer, each lies in a slice of its own.
    pub samples: u32,
    /// The texels from one row of level 0 to the next.
    pub pitch: u32,
}

/// One mip level of a [`TextureLayout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// The bytes from the texture's address to this level.
    pub offset: u64,
    /// The width, height and depth in texels.
    pub extent: [u32; 3],
    /// The texels from one row to the next: a whole number of blocks.
    pub pitch: u32,
    /// The bytes of one slice or layer.
    pub slice_bytes: u64,
    /// The bytes of all slices or layers.
    pub bytes: u64,
}

impl TextureLayout {
    /// The tiling index of the aligned linear mode, which is the usual one.
    pub const LINEAR_TILING: u32 = ImageDescriptor::LINEAR_TILING;

    /// The layout that a T# describes. `None` if it is tiled.
    pub fn of(image: ImageDescriptor) -> Option<Self> {
        image.is_linear().then_some(Self {
            address: image.base(),
            format: image.data_format(),
            extent: image.extent(),
            layers: image.stored_layers(),
            samples: image.samples(),
            pitch: image.pitch(),
        })
    }

    /// The same, from the T#'s words.
    pub fn of_words(guest: Console, words: [u32; 8]) -> Option<Self> {
        Self::of(Guest::of_console(guest).image(words))
    }

    /// Every level that the texture could have, down to a single texel.
    pub fn levels(self) -> impl Iterator<Item = Level> {
        let block = if self.format.is_block_compressed() {
            4
        } else {
            1
        };
        let longest = if self.samples > 1 {
            1
        } else {
            self.extent.into_iter().fold(1, u32::max)
        };
        (0..=longest.ilog2()).scan(0, move |end, level| {
            let halve = |size: u32| (size >> level).max(1);
            let extent = self.extent.map(halve);
            let [columns, rows] = [halve(self.pitch), extent[1]].map(|size| size.div_ceil(block));
            let slice_bytes = u64::from(columns) * u64::from(rows) * u64::from(self.format.bytes());
            let bytes = slice_bytes * u64::from(extent[2]) * u64::from(self.layers * self.samples);
            let offset = *end;
            *end += bytes;
            Some(Level {
                offset,
                extent,
                pitch: columns * block,
                slice_bytes,
                bytes,
            })
        })
    }
}
