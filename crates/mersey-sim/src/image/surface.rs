//! The texels of a linear image that a descriptor makes visible.

use mersey_gcn::{ImageDescriptor, ImageType};
use mersey_job::TextureLayout;

use crate::element::Element;
use crate::error::Unsupported;
use crate::memory::{Bits, Memory};

/// A texel: its x, y and z within a level, then its layer and sample. Levels and layers count from the first
/// that is visible.
#[derive(Clone, Copy)]
pub(super) struct Texel {
    pub position: [i64; 3],
    pub layer: u32,
    pub sample: u32,
    pub level: u32,
}

pub(super) struct Surface {
    pub image: ImageDescriptor,
    pub element: Element,
    layout: TextureLayout,
}

impl Surface {
    pub fn new(image: ImageDescriptor) -> Result<Self, Unsupported> {
        Ok(Self {
            image,
            layout: TextureLayout::of(image).ok_or(Unsupported::Tiled(image.tiling_index()))?,
            element: Element::new(image.data_format(), image.number_format(), image.dst_sel())?,
        })
    }

    /// The address of a texel, unless it is outside the image.
    pub fn address(&self, texel: Texel) -> Option<u64> {
        let image = self.image;
        let size = size(image, texel.level);
        let inside = (0..3).all(|axis| (0..size[axis].into()).contains(&texel.position[axis]));
        let (first_layer, layers) = layers(image);
        if !inside
            || texel.level >= image.levels()
            || texel.layer >= layers
            || texel.sample >= image.samples()
        {
            return None;
        }
        let level = self
            .layout
            .levels()
            .nth((image.base_level() + texel.level) as usize)?;
        let [x, y, z] = texel.position.map(|coordinate| coordinate as u64);
        let slice = z + u64::from((first_layer + texel.layer) * image.samples() + texel.sample);
        let in_slice = (y * u64::from(level.pitch) + x) * u64::from(self.element.data.bytes());
        Some(image.base() + level.offset + slice * level.slice_bytes + in_slice)
    }

    pub fn read(&self, memory: &Memory, texel: Texel) -> Option<Bits> {
        Some(memory.read(self.address(texel)?, self.element.data.bytes()))
    }
}

/// The width, height and depth of a visible level.
pub(super) fn size(image: ImageDescriptor, level: u32) -> [u32; 3] {
    let mut size = [image.width(), image.height(), image.depth()];
    size[image.image_type().dimensions().into()..].fill(1);
    size.map(|it| {
        it.unbounded_shr(image.base_level().saturating_add(level))
            .max(1)
    })
}

/// The first visible layer, and how many there are.
pub(super) fn layers(image: ImageDescriptor) -> (u32, u32) {
    match image.image_type() {
        ImageType::D3 => (0, 1),
        ImageType::D1 | ImageType::D2 | ImageType::D2Msaa => (image.base_layer(), 1),
        _ => (image.base_layer(), image.layers()),
    }
}
