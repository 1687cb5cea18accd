//! What the compiler may ask about a T# and an S#.

use mersey_gcn::{
    AddressMode, DataFormat, ImageDescriptor, ImageType, MipFilter, NumberFormat, Reduction,
    SamplerDescriptor, Select,
};
use mersey_interface::{NumberClass, Slot};
use serde::{Deserialize, Serialize};

use super::formats::{Lacking, Usage};
use super::{CLASSES, Question, SELECTION, State, selection};
use crate::plan::words_at;

/// A resolved T#, unless it is null. The type is in its fourth word, and a valid one has a type.
#[inline(always)]
pub(super) fn image_at(words: &[u32], slot: Slot) -> Option<ImageDescriptor> {
    Some(ImageDescriptor(words_at(words, slot))).filter(|it| it.0[3] != 0)
}

/// A resolved S#, unless it is null.
#[inline(always)]
pub(super) fn sampler_at(words: &[u32], slot: Slot) -> Option<SamplerDescriptor> {
    let [sampler @ .., is_there] = words_at::<5>(words, slot);
    (is_there != 0).then_some(SamplerDescriptor(sampler))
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
pub enum Reading {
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

/// What a sampler asks of the shader.
pub struct SamplerMode {
    pub in_texels: bool,
    pub forces_srgb: bool,
}

fn format_code(data: DataFormat, number: NumberFormat) -> u32 {
    data.bits() << 4 | number.bits()
}

impl ImageQuestion {
    #[inline(always)]
    pub fn answer(self, image: ImageDescriptor) -> u32 {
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

impl Reading {
    /// The answer to a question about how an image is sampled or stored.
    pub fn of(question: ImageQuestion, image: ImageDescriptor) -> Self {
        READINGS[question.answer(image) as usize]
    }
}

impl SamplerQuestion {
    /// A bit for each question to which a sampler answers anything but 0.
    pub fn traits(sampler: SamplerDescriptor) -> u32 {
        use SamplerQuestion::*;
        let all = [
            Mode,
            Truncates,
            MipFilter,
            RaisesZero,
            Blends,
            Picks,
            IsAnisotropic,
            Reduces,
            Borders,
        ];
        all.into_iter()
            .map(|it| u32::from(it.answer(sampler) != 0) << it as u32)
            .sum()
    }

    #[inline(always)]
    pub(super) fn answer(self, sampler: SamplerDescriptor) -> u32 {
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
        match image {
            Some(slot) => self.ask_or(Question::Image(slot, question), if_null),
            None => self.assumed.of_image(question, if_null),
        }
    }

    fn ask_sampler(&mut self, [image, sampler]: [Subject; 2], question: SamplerQuestion) -> u32 {
        match sampler {
            Some(slot) => self.ask(Question::Sampler([image.unwrap_or(slot), slot], question)),
            None => self.assumed.of_sampler(question),
        }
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

/// What a question is about: a descriptor that is resolved, or else one that is looked up.
pub type Subject = Option<Slot>;
