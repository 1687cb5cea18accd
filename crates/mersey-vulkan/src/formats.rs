//! The Vulkan format that holds the same bits as a guest format.

use ash::vk::{self, ComponentSwizzle as Swizzle, Format as F};
use mersey::NumberClass;
use mersey_gcn::{DataFormat, NumberFormat, Select};

use crate::error::{Result, unsupported};

/// A Vulkan format, and which of its components is each of the guest's X, Y, Z and W.
#[derive(Clone, Copy)]
pub(crate) struct HostFormat {
    pub raw: vk::Format,
    order: [Swizzle; 4],
}

const RGBA: [Swizzle; 4] = [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A];

/// A row gives a data format, then the Vulkan format for each number format that has one.
macro_rules! table {
    ($pair:expr; $($data:ident $([$($order:ident)*])?: $($number:ident $format:ident),*;)*) => {
        match $pair {
            $((DataFormat::$data, number) => {
                let order = table!(@order $($($order)*)?);
                match number {
                    $(NumberFormat::$number => Some(HostFormat { raw: F::$format, order }),)*
                    _ => None,
                }
            })*
            _ => None,
        }
    };
    (@order) => { RGBA };
    (@order $($order:ident)*) => { [$(Swizzle::$order),*] };
}

impl HostFormat {
    pub fn color(data: DataFormat, number: NumberFormat) -> Result<Self> {
        let format = table! { (data, number);
            F8: Unorm R8_UNORM, Snorm R8_SNORM, Uscaled R8_USCALED, Sscaled R8_SSCALED,
                Uint R8_UINT, Sint R8_SINT, Srgb R8_SRGB;
            F8_8: Unorm R8G8_UNORM, Snorm R8G8_SNORM, Uscaled R8G8_USCALED, Sscaled R8G8_SSCALED,
                Uint R8G8_UINT, Sint R8G8_SINT, Srgb R8G8_SRGB;
            F8_8_8_8: Unorm R8G8B8A8_UNORM, Snorm R8G8B8A8_SNORM, Uscaled R8G8B8A8_USCALED,
                Sscaled R8G8B8A8_SSCALED, Uint R8G8B8A8_UINT, Sint R8G8B8A8_SINT,
                Srgb R8G8B8A8_SRGB;
            F16: Unorm R16_UNORM, Snorm R16_SNORM, Uscaled R16_USCALED, Sscaled R16_SSCALED,
                Uint R16_UINT, Sint R16_SINT, Float R16_SFLOAT;
            F16_16: Unorm R16G16_UNORM, Snorm R16G16_SNORM, Uscaled R16G16_USCALED,
                Sscaled R16G16_SSCALED, Uint R16G16_UINT, Sint R16G16_SINT, Float R16G16_SFLOAT;
            F16_16_16_16: Unorm R16G16B16A16_UNORM, Snorm R16G16B16A16_SNORM,
                Uscaled R16G16B16A16_USCALED, Sscaled R16G16B16A16_SSCALED,
                Uint R16G16B16A16_UINT, Sint R16G16B16A16_SINT, Float R16G16B16A16_SFLOAT;
            F32: Uint R32_UINT, Sint R32_SINT, Float R32_SFLOAT;
            F32_32: Uint R32G32_UINT, Sint R32G32_SINT, Float R32G32_SFLOAT;
            F32_32_32: Uint R32G32B32_UINT, Sint R32G32B32_SINT, Float R32G32B32_SFLOAT;
            F32_32_32_32: Uint R32G32B32A32_UINT, Sint R32G32B32A32_SINT,
                Float R32G32B32A32_SFLOAT;
            F2_10_10_10: Unorm A2B10G10R10_UNORM_PACK32, Snorm A2B10G10R10_SNORM_PACK32,
                Uscaled A2B10G10R10_USCALED_PACK32, Sscaled A2B10G10R10_SSCALED_PACK32,
                Uint A2B10G10R10_UINT_PACK32, Sint A2B10G10R10_SINT_PACK32;
            F10_11_11: Float B10G11R11_UFLOAT_PACK32;
            F5_9_9_9: Float E5B9G9R9_UFLOAT_PACK32;
            F5_6_5 [B G R A]: Unorm R5G6B5_UNORM_PACK16;
            F1_5_5_5 [B G R A]: Unorm A1R5G5B5_UNORM_PACK16;
            F5_5_5_1 [A B G R]: Unorm R5G5B5A1_UNORM_PACK16;
            F4_4_4_4 [A R G B]: Unorm B4G4R4A4_UNORM_PACK16;
            F4_4 [G R B A]: Unorm R4G4_UNORM_PACK8;
            Bc1: Unorm BC1_RGBA_UNORM_BLOCK, Srgb BC1_RGBA_SRGB_BLOCK;
            Bc2: Unorm BC2_UNORM_BLOCK, Srgb BC2_SRGB_BLOCK;
            Bc3: Unorm BC3_UNORM_BLOCK, Srgb BC3_SRGB_BLOCK;
            Bc4: Unorm BC4_UNORM_BLOCK, Snorm BC4_SNORM_BLOCK;
            Bc5: Unorm BC5_UNORM_BLOCK, Snorm BC5_SNORM_BLOCK;
            Bc6: Unorm BC6H_UFLOAT_BLOCK, Snorm BC6H_SFLOAT_BLOCK;
            Bc7: Unorm BC7_UNORM_BLOCK, Srgb BC7_SRGB_BLOCK;
        };
        match format {
            Some(format) => Ok(format),
            None => unsupported!("the format {data:?} {number:?}, which Vulkan lacks"),
        }
    }

    pub fn depth(data: DataFormat, number: NumberFormat) -> Result<Self> {
        let format = table! { (data, number);
            F16: Unorm D16_UNORM;
            F8_24: Unorm X8_D24_UNORM_PACK32;
            F32: Float D32_SFLOAT;
        };
        match format {
            Some(format) => Ok(format),
            None => unsupported!("a depth comparison with the format {data:?} {number:?}"),
        }
    }

    /// The format for a use that has no swizzle: a storage image or a vertex attribute.
    pub fn unswizzled(data: DataFormat, number: NumberFormat) -> Result<vk::Format> {
        let format = Self::color(data, number)?;
        if format.order != RGBA {
            unsupported!("the format {data:?} {number:?} other than in a sampled image");
        }
        Ok(format.raw)
    }

    /// The view's swizzle that has the effect of a descriptor's.
    pub fn mapping(self, selects: [Select; 4]) -> vk::ComponentMapping {
        let [r, g, b, a] = selects.map(|select| match select.component() {
            Some(index) => self.order[index],
            None if select == Select::One => Swizzle::ONE,
            None => Swizzle::ZERO,
        });
        vk::ComponentMapping { r, g, b, a }
    }
}

/// The data format of the integers that hold the bits of a texel of this size.
pub(crate) fn bits_format(bytes: u32) -> DataFormat {
    match bytes {
        1 => DataFormat::F8,
        2 => DataFormat::F16,
        4 => DataFormat::F32,
        8 => DataFormat::F32_32,
        12 => DataFormat::F32_32_32,
        _ => DataFormat::F32_32_32_32,
    }
}

/// A number format for 32-bit components that gives numbers of this class.
pub(crate) fn number_format(class: NumberClass) -> NumberFormat {
    match class {
        NumberClass::Float => NumberFormat::Float,
        NumberClass::Uint => NumberFormat::Uint,
        NumberClass::Sint => NumberFormat::Sint,
    }
}
