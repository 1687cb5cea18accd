//! Resource descriptors, as typed views of the dwords that a shader holds in scalar registers.
//!
//! Any bits are a value: a reserved code reads as the field's `Invalid` or `Reserved`.
//!
//! A V# and a T# know their generation, and can be read in either. The `with_*` methods write GFX7's fields, so
//! one of GFX10 is built as GFX7's and then converted, as by [`BufferDescriptor::to`].

mod buffer;
mod format;
mod image;
mod sampler;

pub use buffer::{BufferDescriptor, BufferFields, RangeCheck};
pub use format::{FormatRun, UnifiedFormat};
pub use image::{ImageDescriptor, ImageFields};
pub use sampler::*;

use crate::field::field_enum;

field_enum! {
    /// Where one component of a read comes from (`dst_sel`).
    Select {
        /// Reserved codes read as this.
        Zero = 0,
        One = 1,
        X = 4,
        Y = 5,
        Z = 6,
        W = 7,
    } else Zero
}

impl Select {
    /// Each component from itself.
    pub const IDENTITY: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::W];

    /// The first `components` from themselves, and the rest from (0, 0, 0, 1).
    pub fn padded(components: u32) -> [Self; 4] {
        let padding = [Self::Zero, Self::Zero, Self::Zero, Self::One];
        std::array::from_fn(|i| [padding, Self::IDENTITY][usize::from(i < components as usize)][i])
    }

    /// The index of the stored component, unless this is a constant.
    pub const fn component(self) -> Option<usize> {
        (self as usize).checked_sub(Self::X as usize)
    }

    /// The four selectors in the low twelve bits of a descriptor's fourth dword.
    #[inline]
    pub fn unpack(dword: u32) -> [Self; 4] {
        [0, 3, 6, 9].map(|low| Self::from_bits(dword >> low & 7))
    }

    fn pack([x, y, z, w]: [Self; 4], dword: u32) -> u32 {
        dword & !0xfff | x.bits() | y.bits() << 3 | z.bits() << 6 | w.bits() << 9
    }
}
