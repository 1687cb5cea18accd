//! A T# and a binding as an image and a view of it.

use ash::vk::{self, ImageViewType as Type};
use mersey::{Access, Console, ImageView, NumberClass, Resource, ViewFormat};
use mersey_gcn::{DataFormat, Guest, ImageDescriptor, ImageType, NumberFormat, Select};

use crate::Gpu;
use crate::error::{Result, invalid, unsupported};
use crate::formats::{HostFormat, bits_format, number_format};

/// Every device has images with so many samples.
const USUAL_SAMPLES: u32 = 4;

/// The view that a binding needs, and the least image that has it.
///
/// A caller who keeps one image for several views adds up their usages, flags and levels, and makes its
/// format mutable if theirs differ. Vulkan has no depth view of a colour image, nor the other way round.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ImageInfo {
    /// The T#, whose tiling says how the texels lie in memory.
    pub words: [u32; 8],
    /// The console whose T# that is.
    pub guest: Console,
    /// The image stands in for a null descriptor, and must hold zeros. The rest describes it, and no
    /// memory of the guest's.
    pub is_null: bool,
    /// The guest's address of level 0.
    pub address: u64,
    /// The texels from one row of level 0 to the next, there.
    pub pitch: u32,
    /// The bytes of a texel, or of a compressed block.
    pub block_bytes: u32,
    /// The texels along a side of that: 1 or 4.
    pub block_side: u32,
    /// What the shader does with it.
    pub access: Access,
    /// The image, at the guest's size.
    pub image: vk::ImageCreateInfo<'static>,
    /// The view, but for its `image`.
    pub view: vk::ImageViewCreateInfo<'static>,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Sample,
    Compare,
    /// With a level, counted from the T#'s first.
    Store(u8),
}

/// What a binding asks of any T#.
#[derive(Clone, Copy)]
struct Wanted {
    view: ImageView,
    class: NumberClass,
    format: ViewFormat,
    purpose: Purpose,
}

impl Wanted {
    fn by(resource: Resource) -> Result<Self> {
        let (view, class, format, purpose) = match resource {
            Resource::SampledImage {
                view,
                class,
                format,
                compare,
                ..
            } => (
                view,
                class,
                format,
                if compare {
                    Purpose::Compare
                } else {
                    Purpose::Sample
                },
            ),
            Resource::StorageImage {
                view,
                class,
                format,
                level,
                ..
            } => (view, class, format, Purpose::Store(level)),
            _ => invalid!("{resource:?} is no image"),
        };
        Ok(Self {
            view,
            class,
            format,
            purpose,
        })
    }

    fn types(self) -> (Type, vk::ImageType) {
        use vk::ImageType as Image;
        match self.view {
            ImageView::D1 => (Type::TYPE_1D, Image::TYPE_1D),
            ImageView::D1Array => (Type::TYPE_1D_ARRAY, Image::TYPE_1D),
            ImageView::D2Array | ImageView::D2MultisampledArray => {
                (Type::TYPE_2D_ARRAY, Image::TYPE_2D)
            }
            ImageView::Cube => (Type::CUBE, Image::TYPE_2D),
            ImageView::CubeArray => (Type::CUBE_ARRAY, Image::TYPE_2D),
            ImageView::D3 => (Type::TYPE_3D, Image::TYPE_3D),
            _ => (Type::TYPE_2D, Image::TYPE_2D),
        }
    }

    fn is_cube(self) -> bool {
        matches!(self.view, ImageView::Cube | ImageView::CubeArray)
    }

    fn is_multisampled(self) -> bool {
        matches!(
            self.view,
            ImageView::D2Multisampled | ImageView::D2MultisampledArray
        )
    }

    /// A T# of one texel that reads as zero.
    fn stand_in(self) -> ImageDescriptor {
        let (data, number) = match self.format {
            _ if self.purpose == Purpose::Compare => (DataFormat::F32, NumberFormat::Float),
            ViewFormat::Srgb => (DataFormat::F8_8_8_8, NumberFormat::Srgb),
            format => (
                format.bytes().map_or(DataFormat::F32_32_32_32, bits_format),
                number_format(self.class),
            ),
        };
        let image = ImageDescriptor::new(ImageType::D2Array, data, number)
            .with_dst_sel([Select::Zero; 4])
            .with_tiling_index(ImageDescriptor::LINEAR_TILING)
            .with_last_layer(if self.is_cube() { 5 } else { 0 });
        match self.is_multisampled() {
            true => image
                .with_image_type(ImageType::D2MsaaArray)
                .with_last_level(USUAL_SAMPLES.ilog2()),
            false => image,
        }
    }

    fn format(
        self,
        gpu: &Gpu,
        image: ImageDescriptor,
    ) -> Result<(vk::Format, vk::ComponentMapping)> {
        use vk::FormatFeatureFlags as Feature;

        let own = image.data_format();
        let (data, number, selection) = match self.format.bytes() {
            Some(bytes) if bytes != own.bytes() => {
                invalid!("the format {own:?} has no {:?} view", self.format)
            }
            Some(bytes) => (bits_format(bytes), NumberFormat::Uint, Select::IDENTITY),
            None if self.format == ViewFormat::Srgb => (own, NumberFormat::Srgb, image.selection()),
            None => (own, image.number_format(), image.selection()),
        };
        let sampled = |format: HostFormat| {
            (
                format.raw,
                format.mapping(selection),
                Feature::SAMPLED_IMAGE,
            )
        };
        let (format, components, needed) = match self.purpose {
            Purpose::Sample => sampled(HostFormat::color(data, number)?),
            Purpose::Compare => sampled(HostFormat::depth(data, number)?),
            Purpose::Store(_) => (
                HostFormat::unswizzled(data, number)?,
                Default::default(),
                Feature::STORAGE_IMAGE,
            ),
        };
        if !gpu.format(format).optimal_tiling_features.contains(needed) {
            unsupported!("{format:?} as a {needed:?} on this device");
        }
        Ok((format, components))
    }

    fn range(self, image: ImageDescriptor) -> Result<vk::ImageSubresourceRange> {
        let ((kind, dimensions), [width, height, depth]) = (self.types(), image.extent());
        let first_layer = if kind == Type::TYPE_3D {
            0
        } else {
            image.base_layer()
        };
        let layers = match kind {
            Type::TYPE_1D_ARRAY | Type::TYPE_2D_ARRAY => image.layers(),
            Type::CUBE => 6,
            Type::CUBE_ARRAY => image.layers().next_multiple_of(6),
            _ => 1,
        };
        let fits = match dimensions {
            vk::ImageType::TYPE_1D => height == 1 && depth == 1,
            vk::ImageType::TYPE_2D => depth == 1 && (width == height || !self.is_cube()),
            _ => image.stored_layers() == 1,
        };
        if !fits || first_layer + layers > image.stored_layers() {
            invalid!(
                "the texture at {:#x} has {} layers of {width} by {height} by {depth}, which give no \
                 {kind:?} view of {layers} from layer {first_layer}",
                image.base(),
                image.stored_layers()
            );
        }
        // A T# may name levels below a single texel. The last real one stands for them.
        let last = if image.image_type().is_multisampled() {
            0
        } else {
            width.max(height).max(depth).ilog2()
        };
        let (level, levels) = match self.purpose {
            Purpose::Store(level) => (level.into(), 1),
            _ => (0, image.levels()),
        };
        let first = (image.base_level() + level).min(last);
        Ok(vk::ImageSubresourceRange {
            aspect_mask: match self.purpose {
                Purpose::Compare => vk::ImageAspectFlags::DEPTH,
                _ => vk::ImageAspectFlags::COLOR,
            },
            base_mip_level: first,
            level_count: levels.min(last + 1 - first),
            base_array_layer: first_layer,
            layer_count: layers,
        })
    }
}

impl ImageInfo {
    /// What a binding's resource makes of a T#, which may be null.
    pub fn new(
        gpu: &Gpu,
        console: Console,
        resource: Resource,
        access: Access,
        words: [u32; 8],
    ) -> Result<Self> {
        let wanted = Wanted::by(resource)?;
        let given = Guest::of_console(console).image(words);
        let is_null = given.image_type() == ImageType::Invalid;
        let guest = if is_null {
            wanted.stand_in().to(given.1)
        } else {
            given
        };
        if wanted.is_multisampled() && guest.samples() == 1 {
            unsupported!(
                "the multisampled texture at {:#x} has one sample",
                guest.base()
            );
        }
        let ((view_type, image_type), [width, height, depth]) = (wanted.types(), guest.extent());
        let ((format, components), range) = (wanted.format(gpu, guest)?, wanted.range(guest)?);
        Ok(Self {
            words: guest.0,
            guest: console,
            is_null,
            address: guest.base(),
            pitch: guest.pitch(),
            block_bytes: guest.data_format().bytes(),
            block_side: if guest.data_format().is_block_compressed() {
                4
            } else {
                1
            },
            access,
            image: vk::ImageCreateInfo {
                flags: match wanted.is_cube() {
                    true => vk::ImageCreateFlags::CUBE_COMPATIBLE,
                    false => vk::ImageCreateFlags::empty(),
                },
                image_type,
                format,
                extent: vk::Extent3D {
                    width,
                    height,
                    depth,
                },
                mip_levels: range.base_mip_level + range.level_count,
                array_layers: guest.stored_layers(),
                samples: vk::SampleCountFlags::from_raw(guest.samples()),
                usage: match wanted.purpose {
                    Purpose::Store(_) => vk::ImageUsageFlags::STORAGE,
                    _ => vk::ImageUsageFlags::SAMPLED,
                },
                ..Default::default()
            },
            view: vk::ImageViewCreateInfo {
                view_type,
                format,
                components,
                subresource_range: range,
                ..Default::default()
            },
        })
    }
}
