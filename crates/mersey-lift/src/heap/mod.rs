//! What the library and its shaders agree on about the heap.
//!
//! A descriptor that has no binding is looked up by its words and its [`Usage`], in a [`table`]. Its
//! [`Entry`] names an element of one of the heap's arrays.
//!
//! Nearly every image can be left to one operation of the host, and a shader has that operation for
//! each of a few [ways](host_ways): a flat image of floats, a cube, and so on. It takes any other
//! image the *general* way, for which it looks up a plain view of the texels, and does all the rest
//! by itself.

mod entry;
pub mod table;

use mersey_gcn::{Family, Fields, ImageKind, ImageModifiers as Has, ImageType};
use mersey_interface::{Features, Host, NumberClass};

pub use self::entry::Entry;
pub(crate) use self::entry::{general_arrays, traits};
use crate::program::{Program, Site};

/// What a descriptor is looked up for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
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
pub(crate) const USAGE_BITS: u32 = 4;

/// A kind of image that the host handles.
pub(crate) type Way = (ImageType, NumberClass);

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
    fn ways(self, has_layer: bool) -> &'static [Way] {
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

    /// What a site asks of the host, unless only the general way can serve it.
    pub fn for_host(program: &Program, site: &Site, host: &Host) -> Option<Self> {
        let Family::Image(operation) = site.instruction.opcode.family() else {
            return None;
        };
        let has = |modifier| operation.modifiers.contains(modifier);
        // Without arrays, each pair of an image and a sampler would need code of its own.
        Some(match operation.kind {
            _ if !host.has(Features::DESCRIPTOR_ARRAYS) || has(Has::PACKED) => return None,
            _ if has(Has::COMPARE) => Self::Compare,
            _ if operation.uses_sampler() => Self::Sample,
            ImageKind::Load if !(site.is_late && program.writes_images) => Self::Load,
            ImageKind::Store if host.has(Features::STORAGE_WRITE_WITHOUT_FORMAT) => Self::Store,
            _ => return None,
        })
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

/// The ways in which the host may do the work of a site. An image that is bound needs only one.
pub(crate) fn host_ways(program: &Program, site: &Site, host: &Host) -> &'static [Way] {
    let has_layer = matches!(site.instruction.fields, Fields::Image(it) if it.da);
    let ways = Usage::for_host(program, site, host).map_or(&[][..], |it| it.ways(has_layer));
    &ways[..if site.descriptor.is_some() {
        ways.len().min(1)
    } else {
        ways.len()
    }]
}
