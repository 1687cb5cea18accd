//! What the compiler may ask about a T# and an S#.

use mersey_gcn::{
    AddressMode, DataFormat, ImageDescriptor, ImageType, MipFilter, NumberFormat, Reduction,
    SamplerDescriptor, Select,
};
use mersey_interface::{NumberClass, Slot};

use serde::{Deserialize, Serialize};

use super::formats::{Lacking, Usage};
use super::{CLASSES, Question, SELECTION, State, selection};
use crate::resolve::{DescriptorKind, table, words_at};

/// Set in an answer that not all the entries of a table give.
const MIXED: u32 = 1 << 31;
/// The bits of a [`Subject`] that hold its slot.
const SLOT_BITS: u32 = 26;

/// What a question is about: one descriptor, or the entries of a table that are of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subject(u32);

impl Subject {
    pub(crate) fn single(descriptor: Slot) -> Self {
        Self(descriptor.0)
    }

    pub(crate) fn entries(table: Slot, kind: u8) -> Self {
        Self(table.0 | u32::from(kind) << SLOT_BITS)
    }

    #[inline]
    pub(crate) fn slot(self) -> Slot {
        Slot(self.0 & ((1 << SLOT_BITS) - 1))
    }

    /// 0 for one descriptor.
    #[inline]
    pub(crate) fn kind(self) -> u8 {
        (self.0 >> SLOT_BITS) as u8
    }

    #[inline(always)]
    pub(super) fn ask_image(self, words: &[u32], question: ImageQuestion) -> Option<u32> {
        if self.kind() != 0 {
            return self.ask_entries(words, DescriptorKind::Image, &|it| {
                question.answer(ImageDescriptor(words_at(it, Slot(0))))
            });
        }
        let image = ImageDescriptor(words_at(words, Slot(self.0)));
        // The type is in this word, and a valid T# has one.
        (image.0[3] != 0).then(|| question.answer(image))
    }

    #[inline(always)]
    pub(super) fn ask_sampler(self, words: &[u32], question: SamplerQuestion) -> Option<u32> {
        if self.kind() != 0 {
            return self.ask_entries(words, DescriptorKind::Sampler, &|it| {
                question.answer(SamplerDescriptor(words_at(it, Slot(0))))
            });
        }
        let [sampler @ .., is_there] = words_at::<5>(words, Slot(self.0));
        (is_there != 0).then(|| question.answer(SamplerDescriptor(sampler)))
    }

    #[inline(never)]
    fn ask_entries(
        self,
        words: &[u32],
        kind: DescriptorKind,
        ask: &dyn Fn(&[u32]) -> u32,
    ) -> Option<u32> {
        let stride = table::stride(kind);
        let elements = table::elements(words, self.slot(), stride).chunks_exact(stride as usize);
        let mut answers = elements
            .filter(|it| it.last() == Some(&self.kind().into()))
            .map(ask);
        let first = answers.next()?;
        Some(if answers.all(|it| it == first) {
            first
        } else {
            first | MIXED
        })
    }
}

/// A number from 1 to 32 that images share if one array can hold them. 0 for a null one.
pub(crate) fn image_kind(image: ImageDescriptor) -> u32 {
    match image.image_type() {
        ImageType::Invalid => 0,
        shape => {
            1 + 4 * (shape.bits() & 7)
                + ImageQuestion::SampledAs(Lacking::default())
                    .answer(image)
                    .min(BITS)
        }
    }
}

/// Bit N - 1 for each kind N in a table of images.
#[inline(never)]
pub(super) fn kinds(words: &[u32], images: Slot) -> u32 {
    let (elements, _) =
        table::elements(words, images, table::stride(DescriptorKind::Image)).as_chunks::<9>();
    elements.iter().fold(0, |kinds, &[.., kind]| {
        kinds | (1u64 << kind.min(32) >> 1) as u32
    })
}

/// A question about a T#.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageQuestion {
    /// Its type.
    Type,
    /// The numbers that a sampled view of it gives, if the host has its format.
    SampledAs(Lacking),
    /// The same for a storage view.
    StoredAs(Lacking),
    /// Its data format and number format, for the shader to convert.
    Format,
    /// The bytes of a texel.
    TexelBytes,
    /// Its component selection.
    Selection,
    /// Whether Vulkan has its format as one of depths.
    IsDepth,
    /// Whether it has the layers of more than one cube.
    HasCubes,
    /// Whether it has more than one level.
    HasLevels,
    /// How many levels it has.
    Levels,
}

/// A question about an S#.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SamplerQuestion {
    /// Whether it takes coordinates in texels, and whether it forces sRGB decoding.
    Mode,
    /// Whether it truncates a layer.
    Truncates,
    /// Its filter between levels.
    MipFilter,
    /// Whether its bias or its bounds take a level of detail of zero past the first level.
    RaisesZero,
    /// Whether it may blend the texels of a level.
    Blends,
    /// Whether it may pick the nearest texel of a level.
    Picks,
    /// Whether it is anisotropic.
    IsAnisotropic,
    /// Whether it takes the minimum or the maximum of texels.
    Reduces,
    /// A bit for each axis along which it has a border.
    Borders,
}

/// How the host can read an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// A view of the guest's format gives these numbers.
    Numbers(NumberClass),
    /// Only as bits, which the shader converts.
    Bits,
    /// Not at all: it maps the samples of another image to its fragments.
    Fmask,
}

const READINGS: [Reading; 5] = [
    Reading::Numbers(CLASSES[0]),
    Reading::Numbers(CLASSES[1]),
    Reading::Numbers(CLASSES[2]),
    Reading::Bits,
    Reading::Fmask,
];
pub(super) const BITS: u32 = 3;
pub(super) const FMASK: u32 = 4;

/// What a sampler asks of the shader.
pub(crate) struct SamplerMode {
    pub in_texels: bool,
    pub forces_srgb: bool,
}

fn format_code(data: DataFormat, number: NumberFormat) -> u32 {
    data.bits() << 4 | number.bits()
}

impl ImageQuestion {
    #[inline(always)]
    fn answer(self, image: ImageDescriptor) -> u32 {
        let (data, number) = (image.data_format_code(), image.number_format_code());
        match self {
            Self::Type => image.image_type().bits(),
            Self::SampledAs(lacking) => lacking.reading(Usage::Sampled, data, number),
            Self::StoredAs(lacking) => lacking.reading(Usage::Storage, data, number),
            _ => self.rare_answer(image),
        }
    }

    #[inline(never)]
    fn rare_answer(self, image: ImageDescriptor) -> u32 {
        use DataFormat::*;
        let (data, number) = (image.data_format(), image.number_format());
        match self {
            Self::Type | Self::SampledAs(_) | Self::StoredAs(_) => self.answer(image),
            Self::Selection => image.with_dst_sel(image.selection()).0[3] & SELECTION,
            Self::Format => format_code(data, number),
            Self::TexelBytes => match data {
                GbGr | BgRg | F1 | F1Reversed => 0,
                _ if data.is_block_compressed() => 0,
                _ => data.bytes(),
            },
            Self::IsDepth => matches!(
                (data, number),
                (F16 | F8_24 | F24_8, NumberFormat::Unorm) | (F32 | X24_8_32, NumberFormat::Float)
            )
            .into(),
            Self::HasCubes => (image.layers() > 6).into(),
            Self::HasLevels => (image.levels() > 1).into(),
            Self::Levels => image.levels(),
        }
    }
}

impl SamplerQuestion {
    #[inline(always)]
    fn answer(self, sampler: SamplerDescriptor) -> u32 {
        match self {
            Self::Mode => {
                u32::from(sampler.unnormalized()) | u32::from(sampler.force_degamma()) << 1
            }
            Self::Truncates => sampler.truncate_coordinates().into(),
            Self::MipFilter if sampler.max_lod() == 0.0 => MipFilter::None.bits(),
            Self::MipFilter => sampler.mip_filter().bits(),
            Self::RaisesZero => (sampler.lod_bias() > 0.0 || sampler.min_lod() > 0.0).into(),
            Self::Blends => {
                (sampler.mag_filter().is_linear() || sampler.min_filter().is_linear()).into()
            }
            Self::Picks => {
                (!sampler.mag_filter().is_linear() || !sampler.min_filter().is_linear()).into()
            }
            Self::IsAnisotropic => {
                (sampler.min_filter().is_anisotropic() && sampler.max_anisotropy() > 1).into()
            }
            Self::Reduces => (sampler.reduction() != Reduction::Blend).into(),
            Self::Borders => [
                sampler.address_z(),
                sampler.address_y(),
                sampler.address_x(),
            ]
            .into_iter()
            .fold(0, |axes, mode| {
                axes << 1 | u32::from(mode == AddressMode::ClampToBorder)
            }),
        }
    }
}

impl State<'_> {
    fn ask_image(&mut self, image: Subject, question: ImageQuestion, if_null: u32) -> u32 {
        let answer = self.ask_or(Question::Image(image, question), if_null);
        self.unmixed(answer)
    }

    fn ask_sampler(&mut self, pair: [Subject; 2], question: SamplerQuestion) -> u32 {
        let answer = self.ask(Question::Sampler(pair, question));
        self.unmixed(answer)
    }

    fn unmixed(&mut self, answer: u32) -> u32 {
        self.met_mixed |= answer & MIXED != 0;
        answer & !MIXED
    }

    /// The kinds of image in a table.
    pub fn image_kinds(&mut self, table: Slot) -> impl Iterator<Item = u8> + use<> {
        let kinds = self.ask(Question::Kinds(table));
        (1..=32).filter(move |kind| kinds >> (kind - 1) & 1 != 0)
    }

    /// The answer to a question that has a yes or a no.
    pub fn image_is(&mut self, image: Subject, question: ImageQuestion) -> bool {
        self.ask_image(image, question, (question == ImageQuestion::IsDepth).into()) != 0
    }

    pub fn image_type(&mut self, image: Subject, if_null: ImageType) -> ImageType {
        ImageType::from_bits(self.ask_image(image, ImageQuestion::Type, if_null.bits()))
    }

    pub fn image_sampled_as(&mut self, image: Subject, lacking: Lacking) -> Reading {
        READINGS[self.ask_image(image, ImageQuestion::SampledAs(lacking), 0) as usize]
    }

    pub fn image_stored_as(&mut self, image: Subject, lacking: Lacking) -> Reading {
        READINGS[self.ask_image(image, ImageQuestion::StoredAs(lacking), 0) as usize]
    }

    pub fn image_format(&mut self, image: Subject) -> (DataFormat, NumberFormat) {
        let if_null = format_code(DataFormat::F32, NumberFormat::Float);
        let code = self.ask_image(image, ImageQuestion::Format, if_null);
        (
            DataFormat::from_bits(code >> 4),
            NumberFormat::from_bits(code & 15),
        )
    }

    /// 0 if texels do not have bytes to themselves.
    pub fn image_texel_bytes(&mut self, image: Subject) -> u32 {
        self.ask_image(image, ImageQuestion::TexelBytes, 4)
    }

    pub fn image_selection(&mut self, image: Subject) -> [Select; 4] {
        selection(self.ask_image(image, ImageQuestion::Selection, 0))
    }

    pub fn image_levels(&mut self, image: Subject) -> u32 {
        self.ask_image(image, ImageQuestion::Levels, 1)
    }

    /// The answer to a question that has a yes or a no.
    pub fn sampler_is(&mut self, pair: [Subject; 2], question: SamplerQuestion) -> bool {
        self.ask_sampler(pair, question) != 0
    }

    pub fn sampler_mode(&mut self, pair: [Subject; 2]) -> SamplerMode {
        let bits = self.ask_sampler(pair, SamplerQuestion::Mode);
        SamplerMode {
            in_texels: bits & 1 != 0,
            forces_srgb: bits & 2 != 0,
        }
    }

    pub fn sampler_mip_filter(&mut self, pair: [Subject; 2]) -> MipFilter {
        MipFilter::from_bits(self.ask_sampler(pair, SamplerQuestion::MipFilter))
    }

    pub fn sampler_borders(&mut self, pair: [Subject; 2]) -> [bool; 3] {
        let axes = self.ask_sampler(pair, SamplerQuestion::Borders);
        [1, 2, 4].map(|axis| axes & axis != 0)
    }
}
