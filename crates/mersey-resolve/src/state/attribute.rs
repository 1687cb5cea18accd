//! Whether Vulkan can fetch what a V# names as a vertex attribute. Most draws ask that several times.

use mersey_gcn::{BufferDescriptor, DataFormat, Generation, NumberFormat, RangeCheck};
use mersey_interface::NumberClass;

use super::{SELECTION, class_of};

/// In place of a [`NumberClass`], for what cannot be fetched.
pub(super) const NO_CLASS: u32 = 3;

/// The numbers that a vertex attribute gives, if every desktop device can fetch its format.
pub const fn attribute_class(data: DataFormat, number: NumberFormat) -> Option<NumberClass> {
    use DataFormat::*;
    use NumberFormat::{Float, Sint, Snorm, Uint, Unorm};
    let fetchable = match data {
        F8 | F8_8 | F8_8_8_8 => matches!(number, Unorm | Snorm | Uint | Sint),
        F16 | F16_16 | F16_16_16_16 => matches!(number, Unorm | Snorm | Uint | Sint | Float),
        F32 | F32_32 | F32_32_32 | F32_32_32_32 => matches!(number, Uint | Sint | Float),
        F2_10_10_10 => matches!(number, Unorm),
        _ => false,
    };
    if fetchable {
        Some(class_of(number))
    } else {
        None
    }
}

/// Whether a record has so many bytes. Without a stride, the whole buffer is one. A V# that checks its range
/// otherwise than a vertex binding has none.
#[inline]
pub(super) fn holds(buffer: BufferDescriptor, bytes: u32) -> bool {
    let room = if buffer.stride() == 0 {
        buffer.records()
    } else {
        buffer.stride()
    };
    bytes <= room && checks_as_attribute(buffer)
}

/// Whether the records that a V# has in range are those that a vertex binding would have.
#[inline]
fn checks_as_attribute(buffer: BufferDescriptor) -> bool {
    match buffer.range_check() {
        None => true,
        Some(RangeCheck::Record | RangeCheck::Index) => buffer.stride() != 0,
        Some(RangeCheck::Bytes) => buffer.stride() == 0,
        Some(RangeCheck::Empty) => false,
    }
}

/// Where either generation has the seven bits of a format.
const FORMAT_AT: u32 = BufferDescriptor::FORMAT.low;

/// The class, the bytes and the components of each format, by its generation and its bits.
static FORMATS: [[[u8; 3]; 128]; 2] = [formats(Generation::Gfx7), formats(Generation::Gfx10)];

const fn formats(generation: Generation) -> [[u8; 3]; 128] {
    let (mut all, mut code) = ([[0; 3]; 128], 0);
    while code < all.len() {
        let (data, number) =
            BufferDescriptor([0, 0, 0, (code as u32) << FORMAT_AT], generation).format();
        let class = match attribute_class(data, number) {
            Some(class) => class as u8,
            None => NO_CLASS as u8,
        };
        all[code] = [class, data.bytes() as u8, data.components() as u8];
        code += 1;
    }
    all
}

/// Whether a selection names one of the components that a format with so many lacks. Each has three bits,
/// and those of a component are 4 plus its number.
#[inline]
fn selects_beyond(selection: u32, components: u8) -> bool {
    const EACH: u32 = 0o1111;
    let carries = (selection & (3 * EACH)) + (4 - u32::from(components)) * EACH;
    carries & selection & (4 * EACH) != 0
}

/// The answer to [`Question::AttributeFormat`](super::Question::AttributeFormat).
#[inline]
pub(super) fn format(buffer: BufferDescriptor, offset: u16) -> u32 {
    let [class, bytes, components] =
        FORMATS[buffer.1 as usize][(buffer.0[3] >> FORMAT_AT) as usize % 128];
    let selection = buffer.0[3] & SELECTION;
    // Vulkan pads a format that lacks components, where the guest repeats them.
    let fits = !selects_beyond(selection, components)
        && holds(buffer, u32::from(offset) + u32::from(bytes));
    (if fits { class.into() } else { NO_CLASS }) << 12 | selection
}

#[cfg(test)]
mod tests {
    use mersey_gcn::Select;

    use super::*;

    #[test]
    fn a_selection_is_beyond_a_format_if_one_of_its_components_is() {
        for (selection, components) in
            (0..=SELECTION).flat_map(|it| (0..=4).map(move |count| (it, count)))
        {
            let selects = Select::unpack(selection);
            let is_beyond = selects
                .iter()
                .any(|it| it.component() >= Some(components.into()));
            assert_eq!(
                selects_beyond(selection, components),
                is_beyond,
                "{selection:o} {components}"
            );
        }
    }
}
