//! Whether Vulkan can fetch what a V# names as a vertex attribute. Most draws ask that several times.

use mersey_gcn::{BufferDescriptor, DataFormat, NumberFormat};
use mersey_interface::NumberClass;

use super::{BUFFER, SELECTION, class_of};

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

/// Whether a record has so many bytes. Without a stride, the whole buffer is one.
#[inline]
pub(super) fn holds(buffer: BufferDescriptor, bytes: u32) -> bool {
    let room = if buffer.stride() == 0 {
        buffer.records()
    } else {
        buffer.stride()
    };
    bytes <= room
}

/// The class, the bytes and the components of each format, by its seven bits in a V#.
static FORMATS: [[u8; 3]; 128] = {
    let (mut all, mut code) = ([[0; 3]; 128], 0);
    while code < all.len() {
        let buffer = BufferDescriptor([0, 0, 0, (code as u32) << BUFFER.number_format.low]);
        let class = match attribute_class(buffer.data_format(), buffer.number_format()) {
            Some(class) => class as u8,
            None => NO_CLASS as u8,
        };
        all[code] = [
            class,
            buffer.data_format().bytes() as u8,
            buffer.data_format().components() as u8,
        ];
        code += 1;
    }
    all
};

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
        FORMATS[(buffer.0[3] >> BUFFER.number_format.low) as usize % FORMATS.len()];
    let selection = buffer.0[3] & SELECTION;
    // Vulkan pads a format that lacks components, where the guest repeats them.
    let fits = !selects_beyond(selection, components)
        && holds(buffer, u32::from(offset) + u32::from(bytes));
    (if fits { class.into() } else { NO_CLASS }) << 12 | selection
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_is_beyond_a_format_if_one_of_its_components_is() {
        for (selection, components) in
            (0..=SELECTION).flat_map(|it| (0..=4).map(move |count| (it, count)))
        {
            let selects = BufferDescriptor([0, 0, 0, selection]).dst_sel();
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
