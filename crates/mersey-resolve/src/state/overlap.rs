//! What the compiler may ask about where descriptors point: whether two name the same memory.

use std::ops::Range;

use mersey_gcn::{
    Access, Buffer, BufferDescriptor, Family, ImageDescriptor, ImageType, Instruction, RangeCheck,
};
use mersey_interface::Slot;
use mersey_ir::{Aliasing, Extent, Overlap, Reach};

use super::{Draw, Question, State};
use crate::plan::words_at;

const FARTHEST_BITS: u8 = 34;

/// What a buffer instruction can reach, unless its address has 64 bits.
pub fn extent_of(instruction: &Instruction, buffer: &Buffer, descriptor: Slot) -> Option<Extent> {
    const LARGEST_ACCESS: u64 = 16;
    let reach = match buffer.soffset.constant32() {
        _ if buffer.addr64 => return None,
        Some(0) if buffer.idxen && instruction.isa.is_rdna() => {
            let bytes = match instruction.opcode.family() {
                Family::Memory(
                    Access::Load(size) | Access::Store(size) | Access::Atomic(_, size),
                ) => size.bytes(),
                _ => buffer.format.map_or(0, |it| it.0.bytes() as u8),
            };
            Reach::Field(
                (!buffer.offen).then_some(buffer.offset + u16::from(bytes)),
                bytes == 0,
            )
        }
        Some(0) if buffer.idxen => Reach::Records,
        Some(more) if !buffer.idxen && !buffer.offen => {
            let end = u64::from(more) + u64::from(buffer.offset) + LARGEST_ACCESS;
            Reach::Offset(end.next_power_of_two().ilog2() as u8)
        }
        _ => Reach::Offset(FARTHEST_BITS),
    };
    Some(Extent { descriptor, reach })
}

/// The addresses of an extent, unless the descriptor is null.
#[inline]
fn addresses(extent: Extent, draw: &Draw<'_>) -> Option<Range<u64>> {
    let buffer = draw.buffer(extent.descriptor);
    let (base, bytes) = match extent.reach {
        _ if buffer.0 == [0; 4] => return None,
        Reach::Field(end, has_format) => match (buffer.range_check(), end) {
            (Some(RangeCheck::Index), Some(end)) if !buffer.swizzled() => {
                let end = u32::from(end) + u32::from(has_format) * buffer.data_format().bytes();
                (
                    buffer.base(),
                    buffer.bytes() + u64::from(end.saturating_sub(buffer.stride())),
                )
            }
            (Some(RangeCheck::Index | RangeCheck::Empty), _) => {
                (buffer.base(), buffer.bytes().max(1 << FARTHEST_BITS))
            }
            _ => return addresses(Extent::records(extent.descriptor), draw),
        },
        Reach::Texels => return Some(first_level(draw.image(extent.descriptor))),
        // The lane is an index, which nothing bounds.
        Reach::Offset(_)
            if buffer.add_tid()
                && matches!(
                    buffer.range_check(),
                    Some(RangeCheck::Index | RangeCheck::Empty)
                ) =>
        {
            (buffer.base(), 1 << FARTHEST_BITS)
        }
        Reach::Offset(bits) if buffer.is_open_ended() => {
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
pub(super) fn overlap(draw: &Draw<'_>, a: Extent, b: Extent) -> Option<u32> {
    let (first, second) = (addresses(a, draw)?, addresses(b, draw)?);
    let start = |it: Extent| words_at::<2>(draw.words, it.descriptor);
    let overlap = match (a.is_image(), b.is_image()) {
        _ if first.end <= second.start || second.end <= first.start => Overlap::Apart,
        (false, false) if start(a) == start(b) => Overlap::Aligned,
        (true, true) if first.start == second.start => {
            compare_views(draw.image(a.descriptor), draw.image(b.descriptor))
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
}

impl Aliasing for State<'_> {
    fn overlap(&mut self, a: Extent, b: Extent) -> Overlap {
        match a.descriptor == b.descriptor {
            true => Overlap::Aligned,
            false => self.ask_overlap(Question::Overlap([a.min(b), a.max(b)])),
        }
    }

    fn has_records(&mut self, descriptor: Slot, unit: u8) -> bool {
        self.ask_or(Question::HasRecords(descriptor, unit), 1) != 0
    }

    fn distance(&mut self, a: Slot, b: Slot, bits: u8) -> Overlap {
        self.ask_overlap(Question::Distance([a.min(b), a.max(b)], bits))
    }
}
