//! What the compiler may ask about where descriptors point: whether two name the same memory.

use std::ops::Range;

use mersey_gcn::{Buffer, BufferDescriptor, ImageDescriptor, ImageType};
use mersey_interface::Slot;
use serde::{Deserialize, Serialize};

use super::{Question, State};
use crate::resolve::words_at;

/// The memory that an instruction can reach through a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Extent {
    pub(crate) descriptor: Slot,
    reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
enum Reach {
    /// The bytes that a V# has.
    Records,
    /// The hardware checks an offset only if the V# has no stride. With one, it reaches this power
    /// of two.
    Offset(u8),
    /// The levels and the layers that a T# shows.
    Texels,
}

/// How two extents lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlap {
    Apart,
    /// An index, an offset or a texel's coordinates name the same memory in both.
    Aligned,
    Other,
}

impl Extent {
    const FARTHEST: Reach = Reach::Offset(34);

    pub(crate) fn records(descriptor: Slot) -> Self {
        Self {
            descriptor,
            reach: Reach::Records,
        }
    }

    pub(crate) fn texels(descriptor: Slot) -> Self {
        Self {
            descriptor,
            reach: Reach::Texels,
        }
    }

    /// What a buffer instruction can reach, unless its address has 64 bits.
    pub(crate) fn of(buffer: &Buffer, descriptor: Slot) -> Option<Self> {
        const LARGEST_ACCESS: u64 = 16;
        let reach = match buffer.soffset.constant32() {
            _ if buffer.addr64 => return None,
            Some(0) if buffer.idxen => Reach::Records,
            Some(more) if !buffer.idxen && !buffer.offen => {
                let end = u64::from(more) + u64::from(buffer.offset) + LARGEST_ACCESS;
                Reach::Offset(end.next_power_of_two().ilog2() as u8)
            }
            _ => Self::FARTHEST,
        };
        Some(Self { descriptor, reach })
    }

    pub(crate) fn is_image(self) -> bool {
        self.reach == Reach::Texels
    }

    /// The same, without what lies past the end that the descriptor declares.
    pub(crate) fn declared(self) -> Self {
        if self.is_image() {
            self
        } else {
            Self::records(self.descriptor)
        }
    }

    /// Its addresses, unless the descriptor is null.
    #[inline]
    fn addresses(self, words: &[u32]) -> Option<Range<u64>> {
        let buffer = BufferDescriptor(words_at(words, self.descriptor));
        let (base, bytes) = match self.reach {
            _ if buffer.0 == [0; 4] => return None,
            Reach::Texels => return Some(first_level(self.image(words))),
            Reach::Offset(bits) if buffer.stride() != 0 => {
                (buffer.base(), buffer.bytes().max(1 << (bits & 63)))
            }
            // Records are interleaved in whole rows.
            _ if buffer.swizzled() => {
                let row = buffer.stride().next_multiple_of(buffer.element_size());
                (
                    buffer.base(),
                    2 * buffer.bytes() + u64::from(row * buffer.index_stride()),
                )
            }
            _ => (buffer.base(), buffer.bytes()),
        };
        // An access is of whole dwords.
        Some(base & !3..(base + bytes).next_multiple_of(4))
    }

    fn image(self, words: &[u32]) -> ImageDescriptor {
        ImageDescriptor(words_at(words, self.descriptor))
    }
}

/// The addresses of an image's first level, if it had no padding.
fn first_level(image: ImageDescriptor) -> Range<u64> {
    let depth = if image.image_type() == ImageType::D3 {
        image.depth()
    } else {
        1
    };
    let texels = u64::from(image.width()) * u64::from(image.height()) * u64::from(depth);
    let format = image.data_format();
    let bytes =
        texels * u64::from(format.bytes()) / if format.is_block_compressed() { 16 } else { 1 };
    image.base()..image.base() + bytes.max(1)
}

/// How two views of one image lie.
fn compare_views(a: ImageDescriptor, b: ImageDescriptor) -> Overlap {
    let shape = |it: ImageDescriptor| {
        (
            it.image_type().dimensions(),
            it.width(),
            it.height(),
            it.data_format().bytes(),
        )
    };
    let are_apart = |part: fn(ImageDescriptor) -> (u32, u32)| {
        let ((a, a_count), (b, b_count)) = (part(a), part(b));
        a + a_count <= b || b + b_count <= a
    };
    if shape(a) != shape(b) {
        Overlap::Other
    } else if are_apart(|it| (it.base_level(), it.levels()))
        || a.image_type() != ImageType::D3 && are_apart(|it| (it.base_layer(), it.layers()))
    {
        Overlap::Apart
    } else if (a.image_type(), a.base_layer()) == (b.image_type(), b.base_layer()) {
        Overlap::Aligned
    } else {
        Overlap::Other
    }
}

/// The answer to [`Question::Overlap`].
#[inline]
pub(super) fn overlap(words: &[u32], a: Extent, b: Extent) -> Option<u32> {
    let (first, second) = (a.addresses(words)?, b.addresses(words)?);
    let start = |it: Extent| words_at::<2>(words, it.descriptor);
    let overlap = match (a.is_image(), b.is_image()) {
        _ if first.end <= second.start || second.end <= first.start => Overlap::Apart,
        (false, false) if start(a) == start(b) => Overlap::Aligned,
        (true, true) if first.start == second.start => {
            compare_views(a.image(words), b.image(words))
        }
        _ => Overlap::Other,
    };
    Some(overlap as u32)
}

/// The answer to [`Question::HasRecords`].
#[inline]
pub(super) fn has_records(buffer: BufferDescriptor, unit: u8) -> bool {
    buffer.stride() != 0
        && (buffer.stride() | buffer.base() as u32) & (u32::from(unit).wrapping_sub(1)) == 0
}

/// The answer to [`Question::Distance`].
#[inline]
pub(super) fn distance(words: &[u32], ends: [Slot; 2], bits: u8) -> u32 {
    let [[a], [b]] = ends.map(|end| words_at(words, end));
    let overlap = match (a.wrapping_sub(b) as i32).unsigned_abs() {
        0 => Overlap::Aligned,
        distance if distance >> (bits & 31) == 0 => Overlap::Other,
        _ => Overlap::Apart,
    };
    overlap as u32
}

impl State<'_> {
    fn ask_overlap(&mut self, question: Question) -> Overlap {
        [Overlap::Apart, Overlap::Aligned, Overlap::Other][self.ask(question) as usize]
    }

    pub fn overlap(&mut self, a: Extent, b: Extent) -> Overlap {
        match a.descriptor == b.descriptor {
            true => Overlap::Aligned,
            false => self.ask_overlap(Question::Overlap([a.min(b), a.max(b)])),
        }
    }

    /// Whether each index of a V# names a record of its own, for accesses aligned to `unit`.
    pub fn has_records(&mut self, descriptor: Slot, unit: u8) -> bool {
        self.ask_or(Question::HasRecords(descriptor, unit), 1) != 0
    }

    /// How two pointers lie, given their low words. They are apart from 2 to the `bits` on.
    pub fn distance(&mut self, a: Slot, b: Slot, bits: u8) -> Overlap {
        self.ask_overlap(Question::Distance([a.min(b), a.max(b)], bits))
    }
}
