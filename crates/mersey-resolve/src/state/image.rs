//! What the compiler may ask about a T# and an S#.

use mersey_gcn::{
    AddressMode, BorderColor, DataFormat, ImageDescriptor, ImageType, MipFilter, NumberFormat,
    Reduction, SamplerDescriptor, Select,
};
use mersey_interface::{NumberClass, Slot};
use serde::{Deserialize, Serialize};

use super::formats::{Lacking, Usage};
use super::{CLASSES, Draw, Question, SELECTION, State};
use crate::plan::words_at;

/// A resolved T#, unless it is null. The type is in its fourth word, and a valid one has a type.
#[inline(always)]
pub(super) fn image_at(draw: &Draw<'_>, slot: Slot) -> Option<ImageDescriptor> {
    Some(draw.image(slot)).filter(|it| it.0[3] != 0)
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
    /// Whether its least level of detail lies past its first level.
    HasFloor,
}

/// A question about an S#.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SamplerQuestion {
    /// Its [`SamplerMode`].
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
    /// The address mode of each axis along which it has a border, in three bits.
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

bitflags::bitflags! {
    /// What a sampler, and the image that it is used with, ask of the shader.
    #[derive(Clone, Copy)]
    pub struct SamplerMode: u32 {
        const IN_TEXELS = 1 << 0;
        const FORCES_SRGB = 1 << 1;
        /// Its border's colour is from the table.
        const TABLE_BORDER = 1 << 2;
        /// No sampler of Vulkan has its border.
        const ODD_BORDER = 1 << 3;
        /// The image has a least level of detail.
        const FLOOR = 1 << 4;
        /// That is above the sampler's greatest, which Vulkan leaves undefined.
        const HIGH_FLOOR = 1 << 5;
    }
}

/// An image's least level of detail, in 256ths from its first level.
#[inline(always)]
fn floor_steps(image: ImageDescriptor) -> u32 {
    image
        .min_lod_steps()
        .saturating_sub(image.base_level() << 8)
}

impl SamplerMode {
    #[inline(always)]
    fn of(sampler: SamplerDescriptor, image: Option<ImageDescriptor>) -> Self {
        let plain = u32::from(sampler.unnormalized()) | u32::from(sampler.force_degamma()) << 1;
        let mode = Self::from_bits_retain(plain);
        let has_border = sampler.address_modes().iter().any(|it| it.has_border());
        match has_border || image.is_some_and(|it| it.min_lod_steps() != 0) {
            true => mode.with_rare(sampler, image),
            false => mode,
        }
    }

    #[inline(never)]
    fn with_rare(mut self, sampler: SamplerDescriptor, image: Option<ImageDescriptor>) -> Self {
        use DataFormat::*;
        let axes = match image.map(ImageDescriptor::image_type) {
            Some(ImageType::Cube) => 0,
            shape => shape.map_or(3, ImageType::dimensions),
        };
        let mut borders = sampler
            .address_modes()
            .into_iter()
            .take(axes.into())
            .filter(|it| it.has_border());
        let has_table = borders.clone().count() > 0 && sampler.border_color() == BorderColor::Table;
        // A view puts the components of these in order, and would move those of the colour.
        let is_permuted = image.is_some_and(|it| {
            matches!(
                it.data_format(),
                F5_6_5 | F1_5_5_5 | F5_5_5_1 | F4_4_4_4 | F4_4
            )
        });
        let floor = image.map_or(0, floor_steps);
        self.set(Self::TABLE_BORDER, has_table);
        self.set(
            Self::ODD_BORDER,
            has_table && is_permuted || borders.any(|it| it != AddressMode::ClampToBorder),
        );
        self.set(Self::FLOOR, floor > 0);
        self.set(Self::HIGH_FLOOR, floor > sampler.max_lod_steps());
        self
    }
}

fn format_code(data: DataFormat, number: NumberFormat) -> u32 {
    data.bits() << 4 | number.bits()
}

impl ImageQuestion {
    #[inline(always)]
    pub fn answer(self, image: ImageDescriptor) -> u32 {
        let (data, number) = image.format_codes();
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
            Self::HasFloor => (floor_steps(image) > 0).into(),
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
            .map(|it| u32::from(it.answer(sampler, None) != 0) << it as u32)
            .sum()
    }

    #[inline(always)]
    pub(super) fn answer(self, sampler: SamplerDescriptor, image: Option<ImageDescriptor>) -> u32 {
        match self {
            Self::Mode => SamplerMode::of(sampler, image).bits(),
            Self::Truncates => sampler.truncate_coordinates().into(),
            Self::MipFilter
                if sampler.max_lod_steps() == 0 && image.map_or(0, floor_steps) == 0 =>
            {
                MipFilter::None.bits()
            }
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
            Self::Borders => sampler
                .address_modes()
                .into_iter()
                .rev()
                .fold(0, |axes, mode| {
                    axes << 3 | if mode.has_border() { mode.bits() } else { 0 }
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
        Select::unpack(self.ask_image(image, ImageQuestion::Selection, 0))
    }

    pub fn image_levels(&mut self, image: Subject) -> u32 {
        self.ask_image(image, ImageQuestion::Levels, 1)
    }

    /// The answer to a question that has a yes or a no.
    pub fn sampler_is(&mut self, pair: [Subject; 2], question: SamplerQuestion) -> bool {
        self.ask_sampler(pair, question) != 0
    }

    pub fn sampler_mode(&mut self, pair: [Subject; 2]) -> SamplerMode {
        if let [image @ Some(_), None] = pair {
            self.assumed.is_void |= self.image_is(image, ImageQuestion::HasFloor);
        }
        SamplerMode::from_bits_retain(self.ask_sampler(pair, SamplerQuestion::Mode))
    }

    pub fn sampler_mip_filter(&mut self, pair: [Subject; 2]) -> MipFilter {
        MipFilter::from_bits(self.ask_sampler(pair, SamplerQuestion::MipFilter))
    }

    /// The address mode of each axis that has a border.
    pub fn sampler_borders(&mut self, pair: [Subject; 2]) -> [Option<AddressMode>; 3] {
        let axes = self.ask_sampler(pair, SamplerQuestion::Borders);
        [0, 3, 6]
            .map(|at| Some(AddressMode::from_bits(axes >> at & 7)).filter(|it| it.has_border()))
    }
}

/// What a question is about: a descriptor that is resolved, or else one that is looked up.
pub type Subject = Option<Slot>;
