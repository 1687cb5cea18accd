//! What the table says of a descriptor: where it is, and what a shader must know of it.

use mersey_gcn::{
    AddressMode, BorderColor, Guest, ImageDescriptor, ImageType, MipFilter, NumberFormat,
    Reduction, SamplerDescriptor, Select,
};
use mersey_interface::heap::{GENERAL_WAY, Holds};
use mersey_interface::{
    Features, HeapArray, Host, ImageView, NumberClass, Resource, Slot, ViewFormat,
};

use super::Usage;
use crate::state::{ImageQuestion, Lacking, Reading, SamplerQuestion, is_convertible, traits};

/// What the table says of one descriptor, in one usage.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// The array that it belongs in and what to put there, unless the host cannot have that.
    pub element: Option<(HeapArray, Resource)>,
    /// The bits that it adds to the heap's ways, besides that of its array.
    pub ways: u32,
    /// Six bits for each component.
    pub widths: u32,
    traits: u32,
}

impl Entry {
    /// `None` if no shader makes such a key.
    pub fn of(host: &Host, guest: &Guest, tag: u32, words: [u32; 8]) -> Option<Self> {
        let [a, b, c, d, ..] = words;
        words[super::key_words(tag)..]
            .iter()
            .all(|&it| it == 0)
            .then_some(())?;
        Some(match Usage::of_tag(tag)? {
            (usage @ (Usage::Sampler | Usage::ComparingSampler), _) => {
                Self::of_sampler(usage, SamplerDescriptor([a, b, c, d]))
            }
            (usage, detail) => Self::of_image(host, (usage, detail), guest.image(words)),
        })
    }

    /// Its word of traits, if it is in this array.
    pub fn traits(&self, array: Option<HeapArray>) -> u32 {
        self.traits | array.map_or(traits::ARRAY, |it| it.number() << traits::ARRAY_AT)
    }

    fn of_sampler(usage: Usage, sampler: SamplerDescriptor) -> Self {
        use AddressMode::*;
        let is_hosted = |mode| match mode {
            ClampToBorder => sampler.border_color() != BorderColor::Table,
            _ => matches!(mode, Repeat | Mirror | ClampToEdge | MirrorOnceToEdge),
        };
        let (holds, reduces) = match usage {
            Usage::Sampler => (Holds::Samplers, sampler.reduction() == Reduction::Reserved),
            _ => (
                Holds::ComparingSamplers,
                sampler.reduction() != Reduction::Blend,
            ),
        };
        let suits_host = sampler.address_modes().into_iter().all(is_hosted)
            && sampler.mip_filter() != MipFilter::Reserved
            && !reduces;
        Self {
            element: HeapArray::of(holds, ImageView::D2)
                .filter(|_| suits_host)
                .map(|it| (it, it.element())),
            traits: SamplerQuestion::traits(sampler),
            ..Self::default()
        }
    }

    fn of_image(host: &Host, (usage, detail): (Usage, u32), image: ImageDescriptor) -> Self {
        use NumberFormat::*;
        let (data, number) = (image.data_format(), image.number_format());
        let plain = match number {
            BiasedNorm => Snorm,
            BiasedNormNoZero => SnormNoZero,
            BiasedInt => Sint,
            BiasedScaled => Sscaled,
            Srgb | Reserved => Unorm,
            number => number,
        };
        let seen = if usage == Usage::Store {
            data.components() as usize
        } else {
            4
        };
        let flags = [
            (traits::BIASED, plain != number && plain != Unorm),
            (traits::SRGB, number == Srgb),
            (traits::FMASK, sampled_as(host, image) == Reading::Fmask),
            (
                traits::HAS_LEVELS,
                ImageQuestion::HasLevels.answer(image) != 0,
            ),
            (
                traits::HAS_CUBES,
                ImageQuestion::HasCubes.answer(image) != 0,
            ),
            (
                traits::SELECTS,
                image.selection()[..seen] != Select::IDENTITY[..seen],
            ),
            (traits::CONVERTIBLE, is_convertible(data, number)),
        ];
        let is_general = !matches!(
            usage,
            Usage::Sample | Usage::Compare | Usage::Load | Usage::Store
        );
        Self {
            element: match is_general {
                true => general_view(host, (usage, detail), image),
                false => host_view(host, (usage, detail != 0), image).map(|it| (it, it.element())),
            },
            ways: if is_general { GENERAL_WAY } else { 0 },
            widths: data
                .component_bits()
                .iter()
                .rev()
                .fold(0, |all, &width| all << 6 | u32::from(width)),
            traits: ImageQuestion::Selection.answer(image)
                | plain.bits() << 12
                | ImageQuestion::TexelBytes.answer(image) << traits::BYTES_AT
                | flags
                    .into_iter()
                    .filter(|it| it.1)
                    .map(|it| it.0)
                    .sum::<u32>(),
        }
    }
}

fn sampled_as(host: &Host, image: ImageDescriptor) -> Reading {
    Reading::of(
        ImageQuestion::SampledAs(Lacking::of(host.sampled_formats)),
        image,
    )
}

/// The array of the way in which the host serves an image, if it has one.
fn host_view(
    host: &Host,
    (usage, has_layer): (Usage, bool),
    image: ImageDescriptor,
) -> Option<HeapArray> {
    let reading = match usage {
        Usage::Store => Reading::of(
            ImageQuestion::StoredAs(Lacking::of(host.storage_formats)),
            image,
        ),
        _ => sampled_as(host, image),
    };
    if matches!(usage, Usage::Sample | Usage::Compare) && ImageQuestion::HasFloor.answer(image) != 0
    {
        return None;
    }
    let shape = match image.image_type() {
        ImageType::D2Array if !has_layer => ImageType::D2,
        ImageType::Cube if usage == Usage::Load && has_layer => ImageType::D2Array,
        shape => shape,
    };
    let &(_, class) = usage
        .ways(has_layer)
        .iter()
        .find(|it| it.0 == shape && reading == Reading::Numbers(it.1))?;
    let holds = match (usage, class) {
        (Usage::Compare, _) => {
            (ImageQuestion::IsDepth.answer(image) != 0).then_some(Holds::Depths)?
        }
        (Usage::Store, NumberClass::Float) => Holds::StoredFloats,
        (Usage::Store, _) => Holds::StoredUints,
        (_, NumberClass::Float) => Holds::Floats,
        _ => Holds::Uints,
    };
    let view = match shape {
        ImageType::Cube if host.has(Features::CUBE_ARRAY) => ImageView::CubeArray,
        ImageType::Cube => ImageView::Cube,
        ImageType::D2Array => ImageView::D2Array,
        ImageType::D3 => ImageView::D3,
        _ => ImageView::D2,
    };
    HeapArray::of(holds, view)
}

/// The view through which the general way reaches an image's texels.
fn general_view(
    host: &Host,
    (usage, level): (Usage, u32),
    image: ImageDescriptor,
) -> Option<(HeapArray, Resource)> {
    let view = match image.image_type() {
        ImageType::D1 | ImageType::D1Array => ImageView::D1Array,
        ImageType::D2 | ImageType::D2Array | ImageType::Cube => ImageView::D2Array,
        ImageType::D3 => ImageView::D3,
        ImageType::D2Msaa | ImageType::D2MsaaArray => ImageView::D2MultisampledArray,
        ImageType::Invalid => return None,
    };
    let bits = ViewFormat::of_bytes(ImageQuestion::TexelBytes.answer(image));
    let holds = match (usage, bits, sampled_as(host, image)) {
        (_, _, Reading::Fmask) => return None,
        (Usage::StoredDwords, Some(ViewFormat::R32Uint), _) => Holds::StoredDwords,
        (Usage::StoredBits, Some(bits), _) if bits != ViewFormat::Rgb32Uint => Holds::StoredUints,
        // What nothing can store to is still loaded.
        (Usage::StoredBits | Usage::StoredDwords, None, Reading::Numbers(NumberClass::Float))
        | (Usage::Texels, _, Reading::Numbers(NumberClass::Float)) => Holds::Floats,
        (Usage::Bits | Usage::Texels, Some(_), _) | (_, Some(ViewFormat::Rgb32Uint), _) => {
            Holds::Uints
        }
        _ => return None,
    };
    let array = general_arrays(host, holds).find(|it| it.1 == view)?.0;
    Some((
        array,
        match (holds, bits) {
            (Holds::Uints, Some(bits)) => {
                Resource::sampled_image(Slot(0), view, (bits, NumberClass::Uint), false)
            }
            (Holds::StoredUints | Holds::StoredDwords, Some(bits)) => {
                Resource::storage_image(Slot(0), view, (bits, NumberClass::Uint), level)
            }
            _ => array.element(),
        },
    ))
}

/// The arrays of one kind that the general way uses on a host.
pub fn general_arrays(
    host: &Host,
    holds: Holds,
) -> impl Iterator<Item = (HeapArray, ImageView)> + use<> {
    let has_samples = host.has(Features::DESCRIPTOR_ARRAYS)
        && (matches!(holds, Holds::Floats | Holds::Uints)
            || host.has(Features::STORAGE_MULTISAMPLE));
    [ImageView::D2Array, ImageView::D3, ImageView::D1Array]
        .into_iter()
        .chain(has_samples.then_some(ImageView::D2MultisampledArray))
        .filter_map(move |view| Some((HeapArray::of(holds, view)?, view)))
}
