//! What one image binding asks for, worked out from its T# and checked.

use std::ops::Range;

use ash::vk::{self, ImageViewType as Type};
use mersey::{Access, ImageView, NumberClass, Resource, ViewFormat};
use mersey_gcn::{DataFormat, ImageDescriptor, ImageType, NumberFormat, Select};
use mersey_job::{GuestMemory, TextureLayout};

use crate::Device;
use crate::error::{Error, Result, unsupported};
use crate::stage::first_words;
use mersey_vulkan::{HostFormat, bits_format, number_format};

/// Views with equal sources share one Vulkan image.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Source {
    pub layout: TextureLayout,
    pub dimensions: vk::ImageType,
    /// Vulkan has no depth views of colour images.
    pub is_depth: bool,
    /// The image stands in for a null descriptor. It holds zeros, and is not shared.
    pub is_null: bool,
}

pub(super) struct View {
    pub source: Source,
    pub kind: Type,
    pub format: vk::Format,
    pub components: vk::ComponentMapping,
    pub levels: Range<u32>,
    pub layers: Range<u32>,
    pub usage: vk::ImageUsageFlags,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Sample,
    Compare,
    Storage,
    Atomic,
}

impl View {
    /// `None` if the binding is not an image.
    pub fn of(
        device: &Device,
        memory: &GuestMemory,
        words: &[u32],
        (resource, access): (Resource, Access),
    ) -> Result<Option<Self>> {
        let (view, class, view_format, level, purpose) = match resource {
            Resource::SampledImage {
                view,
                class,
                format,
                compare,
                ..
            } => {
                let purpose = if compare { Use::Compare } else { Use::Sample };
                (view, class, format, 0, purpose)
            }
            Resource::StorageImage {
                view,
                class,
                format,
                level,
                ..
            } => {
                let atomic = access.contains(Access::ATOMIC);
                let purpose = if atomic { Use::Atomic } else { Use::Storage };
                (view, class, format, level, purpose)
            }
            _ => return Ok(None),
        };
        let (kind, dimensions) = view_type(view)?;
        let image = ImageDescriptor(first_words(words));
        let is_null = image.image_type() == ImageType::Invalid || !is_mapped(memory, image);
        let image = if is_null {
            stand_in(kind, class, view_format, purpose)
        } else {
            image
        };

        let mut layout = layout(image, dimensions)?;
        if matches!(
            view,
            ImageView::D2Multisampled | ImageView::D2MultisampledArray
        ) && layout.samples == 1
        {
            if !is_null {
                unsupported!(
                    "the multisampled texture at {:#x} has one sample",
                    layout.address
                );
            }
            layout.samples = 4;
        }
        let (format, components) = format(device, image, view_format, purpose)?;
        let is_storage = matches!(purpose, Use::Storage | Use::Atomic);
        // A T# may name levels below a single texel. The last real one stands for them.
        let last = layout.levels().count() as u32 - 1;
        let first = (image.base_level() + u32::from(level)).min(last);
        let count = if is_storage { 1 } else { image.levels() };
        Ok(Some(Self {
            source: Source {
                layout,
                dimensions,
                is_depth: purpose == Use::Compare,
                is_null,
            },
            kind,
            format,
            components,
            levels: first..(first + count).min(last + 1),
            layers: layers(image, layout, kind)?,
            usage: if is_storage {
                vk::ImageUsageFlags::STORAGE
            } else {
                vk::ImageUsageFlags::SAMPLED
            },
        }))
    }

    pub fn is_cube(&self) -> bool {
        is_cube(self.kind)
    }
}

fn is_cube(kind: Type) -> bool {
    matches!(kind, Type::CUBE | Type::CUBE_ARRAY)
}

fn view_type(view: ImageView) -> Result<(Type, vk::ImageType)> {
    Ok(match view {
        ImageView::D1 => (Type::TYPE_1D, vk::ImageType::TYPE_1D),
        ImageView::D1Array => (Type::TYPE_1D_ARRAY, vk::ImageType::TYPE_1D),
        ImageView::D2 | ImageView::D2Multisampled => (Type::TYPE_2D, vk::ImageType::TYPE_2D),
        ImageView::D2Array | ImageView::D2MultisampledArray => {
            (Type::TYPE_2D_ARRAY, vk::ImageType::TYPE_2D)
        }
        ImageView::Cube => (Type::CUBE, vk::ImageType::TYPE_2D),
        ImageView::CubeArray => (Type::CUBE_ARRAY, vk::ImageType::TYPE_2D),
        ImageView::D3 => (Type::TYPE_3D, vk::ImageType::TYPE_3D),
        other => unsupported!("a {other:?} view of an image"),
    })
}

/// Whether any of an image is mapped. A game that streams its levels may lack the first.
fn is_mapped(memory: &GuestMemory, image: ImageDescriptor) -> bool {
    let bytes = TextureLayout::of(image).map_or(1, |it| it.levels().map(|level| level.bytes).sum());
    memory
        .regions()
        .iter()
        .any(|it| it.end() > image.base() && it.address() < image.base() + bytes)
}

/// A T# of one texel that suits the binding, and reads as zero.
fn stand_in(kind: Type, class: NumberClass, format: ViewFormat, purpose: Use) -> ImageDescriptor {
    let data = match format {
        _ if purpose == Use::Compare => DataFormat::F32,
        ViewFormat::Srgb => DataFormat::F8_8_8_8,
        _ => format.bytes().map_or(DataFormat::F32_32_32_32, bits_format),
    };
    ImageDescriptor::new(ImageType::D2Array, data, number_format(class))
        .with_dst_sel([Select::Zero; 4])
        .with_tiling_index(TextureLayout::LINEAR_TILING)
        .with_last_layer(if is_cube(kind) { 5 } else { 0 })
}

fn layout(image: ImageDescriptor, dimensions: vk::ImageType) -> Result<TextureLayout> {
    let address = image.base();
    let Some(layout) = TextureLayout::of(image) else {
        unsupported!(
            "the texture at {address:#x} is tiled (tiling index {})",
            image.tiling_index()
        );
    };
    let [width, height, depth] = layout.extent;
    if layout.pitch < width {
        return Err(Error::BadJob(format!(
            "the texture at {address:#x} has a pitch of {}, less than its width of {width}",
            layout.pitch
        )));
    }
    let fits = match dimensions {
        vk::ImageType::TYPE_1D => height == 1 && depth == 1,
        vk::ImageType::TYPE_2D => depth == 1,
        _ => layout.layers == 1,
    };
    if !fits {
        unsupported!(
            "a {dimensions:?} view of the {:?} texture at {address:#x}",
            image.image_type()
        );
    }
    Ok(layout)
}

fn format(
    device: &Device,
    image: ImageDescriptor,
    view: ViewFormat,
    purpose: Use,
) -> Result<(vk::Format, vk::ComponentMapping)> {
    use vk::FormatFeatureFlags as Feature;

    let (data, number, selection) = match view.bytes() {
        Some(bytes) if bytes != image.data_format().bytes() => {
            unsupported!("a {view:?} view of the format {:?}", image.data_format())
        }
        Some(bytes) => (bits_format(bytes), NumberFormat::Uint, Select::IDENTITY),
        None if view == ViewFormat::Srgb => {
            (image.data_format(), NumberFormat::Srgb, image.selection())
        }
        None => (
            image.data_format(),
            image.number_format(),
            image.selection(),
        ),
    };
    let sampled = |format: HostFormat| {
        (
            format.raw,
            format.mapping(selection),
            Feature::SAMPLED_IMAGE,
        )
    };
    let stored = |needed| {
        HostFormat::unswizzled(data, number).map(|format| (format, Default::default(), needed))
    };
    let (format, components, needed) = match purpose {
        Use::Sample => sampled(HostFormat::color(data, number)?),
        Use::Compare => sampled(HostFormat::depth(data, number)?),
        Use::Storage => stored(Feature::STORAGE_IMAGE)?,
        Use::Atomic => stored(Feature::STORAGE_IMAGE_ATOMIC)?,
    };
    if !device
        .format_properties(format)
        .optimal_tiling_features
        .contains(needed)
    {
        unsupported!("{format:?} as a {needed:?} on this device");
    }
    Ok((format, components))
}

fn layers(image: ImageDescriptor, layout: TextureLayout, kind: Type) -> Result<Range<u32>> {
    let first = if kind == Type::TYPE_3D {
        0
    } else {
        image.base_layer()
    };
    let count = match kind {
        Type::TYPE_1D_ARRAY | Type::TYPE_2D_ARRAY => image.layers(),
        Type::CUBE => 6,
        Type::CUBE_ARRAY => image.layers().next_multiple_of(6),
        _ => 1,
    };
    let [width, height, _] = layout.extent;
    if first + count > layout.layers || (is_cube(kind) && width != height) {
        return Err(Error::BadJob(format!(
            "the texture at {:#x} has {} layers of {width} by {height}, which give no {kind:?} \
             view of {count} from layer {first}",
            layout.address, layout.layers
        )));
    }
    Ok(first..first + count)
}
