//! What the library and its shaders agree on about the heap.
//!
//! A descriptor that has no binding is looked up by its words and its [`Usage`], in a [`table`]. Its
//! [`Entry`] names an element of one of the heap's arrays.
//!
//! Nearly every image can be left to one operation of the host, and a shader has that operation for
//! each of a few [ways](Usage::ways): a flat image of floats, a cube, and so on. It takes any other
//! image the *general* way, for which it looks up a plain view of the texels, and does all the rest
//! by itself.

mod entry;
pub mod table;

use mersey_gcn::ImageType;
use mersey_interface::NumberClass;

pub use self::entry::{Entry, general_arrays};
use crate::state::Way;

/// What a descriptor is looked up for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Sampler = 1,
    ComparingSampler,
    /// The host's operations.
    Sample,
    Compare,
    Load,
    Store,
    /// The general way's reads: of numbers if the host has the format, or else of bits.
    Texels,
    Bits,
    /// Its storage views, without a format and with that of a dword.
    StoredBits,
    StoredDwords,
}

/// The bits of a tag that hold its usage. Those above say whether the instruction names a layer, or
/// which level it stores to.
pub const USAGE_BITS: u32 = 4;

impl Usage {
    pub fn tag(self, detail: u32) -> u32 {
        self as u32 | detail << USAGE_BITS
    }

    fn of_tag(tag: u32) -> Option<(Self, u32)> {
        use Usage::*;
        let all = [
            Sampler,
            ComparingSampler,
            Sample,
            Compare,
            Load,
            Store,
            Texels,
            Bits,
            StoredBits,
            StoredDwords,
        ];
        let detail = tag >> USAGE_BITS;
        all.into_iter()
            .find(|it| {
                it.tag(detail) == tag
                    && detail
                        < if *it as u32 <= ComparingSampler as u32 {
                            1
                        } else {
                            16
                        }
            })
            .map(|it| (it, detail))
    }

    /// The ways of an instruction that names a layer, or does not. The most common comes first.
    pub fn ways(self, has_layer: bool) -> &'static [Way] {
        use ImageType::*;
        use NumberClass::{Float, Uint};
        match (self, has_layer) {
            (Self::Sample, false) => &[(D2, Float), (Cube, Float), (D3, Float)],
            (Self::Sample | Self::Compare, true) => &[(D2Array, Float), (Cube, Float), (D2, Float)],
            (Self::Compare, false) => &[(D2, Float), (Cube, Float)],
            (Self::Load, false) => &[(D2, Float), (D2, Uint), (D3, Float)],
            (Self::Load, true) => &[(D2Array, Float), (D2Array, Uint)],
            (Self::Store, false) => &[(D2, Float), (D2, Uint)],
            _ => &[],
        }
    }
}

/// How many words the descriptor of a tag has.
pub fn key_words(tag: u32) -> usize {
    if [Usage::Sampler, Usage::ComparingSampler]
        .iter()
        .any(|it| it.tag(0) == tag)
    {
        4
    } else {
        8
    }
}
