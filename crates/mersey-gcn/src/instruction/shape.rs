//! The shapes of images, which descriptors and instructions both name.

use crate::field::field_enum;

field_enum! {
    /// The shape of an image.
    ImageType {
        /// Not an image: a null descriptor, a buffer's, or a reserved code.
        Invalid = 0,
        D1 = 8,
        D2 = 9,
        D3 = 10,
        Cube = 11,
        D1Array = 12,
        D2Array = 13,
        D2Msaa = 14,
        D2MsaaArray = 15,
    } else Invalid
}

impl ImageType {
    /// The type that an instruction's `dim` names.
    pub(crate) const fn from_dim(dim: u32) -> Self {
        Self::from_bits(Self::D1.bits() + dim)
    }

    /// Whether an address has a layer or a face.
    pub(crate) const fn is_layered(self) -> bool {
        self.is_array() || matches!(self, Self::Cube)
    }

    /// How many coordinates have derivatives. A cube is addressed within one face.
    pub const fn dimensions(self) -> u8 {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }

    /// How many coordinates address a texel, with any face, layer and sample number.
    pub const fn coordinates(self) -> u8 {
        self.dimensions() + self.is_layered() as u8 + self.is_multisampled() as u8
    }

    /// Whether the type is one of the three arrays.
    pub const fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array | Self::D2MsaaArray)
    }

    /// Whether a texel has several samples.
    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2MsaaArray)
    }
}
