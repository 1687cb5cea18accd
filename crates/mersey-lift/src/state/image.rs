//! What the compiler may ask about a T# and an S#.

use mersey_gcn::{
    AddressMode, DataFormat, ImageDescriptor, ImageType, MipFilter, NumberFormat, Reduction,
    SamplerDescriptor, Select,
};
use mersey_interface::{NumberClass, Slot};

use super::{CLASSES, Question, SELECTION, State, class_of, selection};

/// A question about a T#.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageQuestion {
    /// Its type.
    Type,
    /// The numbers that a sampled view of it gives, if the host has its format.
    SampledAs,
    /// The same for a storage view.
    StoredAs,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
const BITS: u32 = 3;
const FMASK: u32 = 4;

/// What a sampler asks of the shader.
pub(crate) struct SamplerMode {
    pub in_texels: bool,
    pub forces_srgb: bool,
}

/// Whether desktop devices have the format for storage images.
fn is_stored(data: DataFormat, number: NumberFormat) -> bool {
    use DataFormat::*;
    use NumberFormat::{Float, Sint, Snorm, Uint, Unorm};
    match data {
        F8 | F8_8 | F8_8_8_8 => matches!(number, Unorm | Snorm | Uint | Sint),
        F16 | F16_16 | F16_16_16_16 => matches!(number, Unorm | Snorm | Uint | Sint | Float),
        F32 | F32_32 | F32_32_32_32 => matches!(number, Uint | Sint | Float),
        F2_10_10_10 => matches!(number, Unorm | Uint),
        F10_11_11 => number == Float,
        _ => false,
    }
}

/// Whether sampling the format is left to the host. The shader converts only rows of fields, so
/// the host also gets every compressed format, and those of depth buffers.
fn is_sampled(data: DataFormat, number: NumberFormat) -> bool {
    use DataFormat::*;
    use NumberFormat::{Float, Sint, Srgb, Uint, Unorm};
    match data {
        _ if is_stored(data, number) => true,
        F8 | F8_8 | F8_8_8_8 => number == Srgb,
        F32_32_32 => matches!(number, Uint | Sint | Float),
        F5_6_5 | F1_5_5_5 | F5_5_5_1 | F4_4_4_4 => number == Unorm,
        F8_24 | F24_8 | X24_8_32 => true,
        _ => data.component_bits().is_empty(),
    }
}

fn format_code(data: DataFormat, number: NumberFormat) -> u32 {
    data.bits() << 4 | number.bits()
}

impl ImageQuestion {
    pub(super) fn answer(self, image: ImageDescriptor) -> Option<u32> {
        use DataFormat::*;
        let (data, number) = (image.data_format(), image.number_format());
        let reading = |host_has_it| match host_has_it {
            _ if (Fmask8S2F1.bits()..=Fmask64S16F8.bits()).contains(&data.bits()) => FMASK,
            true => class_of(number) as u32,
            false => BITS,
        };
        Some(match self {
            // A shader that selects a constant 1 would not read a null image as zeros.
            Self::Selection => image.with_dst_sel(image.selection()).0[3] & SELECTION,
            _ if image.0 == [0; 8] => return None,
            Self::Type => image.image_type().bits(),
            Self::SampledAs => reading(is_sampled(data, number)),
            Self::StoredAs => reading(is_stored(data, number)),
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
        })
    }
}

impl SamplerQuestion {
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
    fn ask_image(&mut self, slot: Slot, question: ImageQuestion, if_null: u32) -> u32 {
        self.ask_or(Question::Image(slot, question), if_null)
    }

    /// The answer to a question that has a yes or a no.
    pub fn image_is(&mut self, slot: Slot, question: ImageQuestion) -> bool {
        self.ask_image(slot, question, (question == ImageQuestion::IsDepth).into()) != 0
    }

    pub fn image_type(&mut self, slot: Slot, if_null: ImageType) -> ImageType {
        ImageType::from_bits(self.ask_image(slot, ImageQuestion::Type, if_null.bits()))
    }

    pub fn image_sampled_as(&mut self, slot: Slot) -> Reading {
        READINGS[self.ask_image(slot, ImageQuestion::SampledAs, 0) as usize]
    }

    pub fn image_stored_as(&mut self, slot: Slot) -> Reading {
        READINGS[self.ask_image(slot, ImageQuestion::StoredAs, 0) as usize]
    }

    pub fn image_format(&mut self, slot: Slot) -> (DataFormat, NumberFormat) {
        let if_null = format_code(DataFormat::F32, NumberFormat::Float);
        let code = self.ask_image(slot, ImageQuestion::Format, if_null);
        (
            DataFormat::from_bits(code >> 4),
            NumberFormat::from_bits(code & 15),
        )
    }

    /// 0 if texels do not have bytes to themselves.
    pub fn image_texel_bytes(&mut self, slot: Slot) -> u32 {
        self.ask_image(slot, ImageQuestion::TexelBytes, 4)
    }

    pub fn image_selection(&mut self, slot: Slot) -> [Select; 4] {
        selection(self.ask_image(slot, ImageQuestion::Selection, 0))
    }

    pub fn image_levels(&mut self, slot: Slot) -> u32 {
        self.ask_image(slot, ImageQuestion::Levels, 1)
    }

    /// The answer to a question that has a yes or a no.
    pub fn sampler_is(&mut self, slot: Slot, question: SamplerQuestion) -> bool {
        self.ask(Question::Sampler(slot, question)) != 0
    }

    pub fn sampler_mode(&mut self, slot: Slot) -> SamplerMode {
        let bits = self.ask(Question::Sampler(slot, SamplerQuestion::Mode));
        SamplerMode {
            in_texels: bits & 1 != 0,
            forces_srgb: bits & 2 != 0,
        }
    }

    pub fn sampler_mip_filter(&mut self, slot: Slot) -> MipFilter {
        MipFilter::from_bits(self.ask(Question::Sampler(slot, SamplerQuestion::MipFilter)))
    }

    pub fn sampler_borders(&mut self, slot: Slot) -> [bool; 3] {
        let axes = self.ask(Question::Sampler(slot, SamplerQuestion::Borders));
        [1, 2, 4].map(|axis| axes & axis != 0)
    }
}
