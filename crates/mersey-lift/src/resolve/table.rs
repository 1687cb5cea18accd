//! Tables of descriptors that a shader indexes at run time.
//!
//! A resolved table is its number of elements, then the elements. Element 0 is null, and stands for
//! every index past the end; entry N of the guest's table is element N + 1. An element is a
//! descriptor and one more word, its *kind*, which is 0 if it is null. A Vulkan array holds images
//! of one type and one class of numbers, so a table of T#s is an array for each kind that is in it.

use mersey_gcn::ImageDescriptor;
use mersey_interface::{Memory, Slot};

use super::{Action, DescriptorKind, Step, Trace, words_at};
use crate::state::image_kind;

/// The entries that are null if the table lacks them, so that each can be a binding of its own.
pub(crate) const FIXED_ENTRIES: u32 = 8;
/// A table has no stated length. It is taken to end where this many entries in a row are neither
/// descriptors nor zeros.
pub(crate) const MAX_GARBAGE: u32 = 16;

/// The words of an element.
pub(crate) const fn stride(kind: DescriptorKind) -> u32 {
    match kind {
        DescriptorKind::Image => 9,
        _ => 5,
    }
}

/// The slot of an element.
pub(crate) fn element(table: Slot, kind: DescriptorKind, number: u32) -> Slot {
    Slot(table.0 + 1 + number * stride(kind))
}

/// The words of a table's elements.
pub fn elements(words: &[u32], table: Slot, stride: u32) -> &[u32] {
    let [count] = words_at(words, table);
    let rest = words.get(table.0 as usize + 1..).unwrap_or_default();
    rest.get(..(count as usize).saturating_mul(stride as usize))
        .unwrap_or_default()
}

/// How to resolve a table: by finding its descriptor for one index after the other.
#[derive(Clone, Debug)]
pub(crate) struct Scan {
    pub table: Slot,
    pub kind: DescriptorKind,
    /// The steps that depend on the index. The first is the index, and the last the descriptor.
    pub steps: Vec<Step>,
    /// The most entries, and whether the code itself keeps the index below that.
    pub entries: u32,
    pub is_bounded: bool,
    /// The table is empty if this word is 0.
    pub guard: Option<Slot>,
    /// An earlier table of images with the same index, past whose end these samplers are of no use.
    pub leader: Option<Slot>,
}

impl Scan {
    /// The slot after the table's last.
    pub fn end(&self) -> Slot {
        element(self.table, self.kind, 1 + self.entries.max(FIXED_ENTRIES))
    }

    #[inline(never)]
    pub fn run(&self, words: &mut [u32], memory: &(impl Memory + ?Sized), trace: &mut Trace) {
        let at = |slot: Slot| slot.0 as usize;
        let place = |entry: u32| at(element(self.table, self.kind, entry + 1));
        let [index, .., last] = &self.steps[..] else {
            return;
        };
        let Action::Descriptor { first: raw, .. } = last.action else {
            return;
        };
        words[at(self.table)..place(FIXED_ENTRIES)].fill(0);
        let entries = match (self.guard, self.leader) {
            (Some(guard), _) if words[at(guard)] == 0 => 0,
            (_, Some(leader)) => self.entries.min(words[at(leader)] - 1),
            _ => self.entries,
        };

        // Reading on until memory ends is how the end is found, and so is no fault.
        let missed_before = trace.missed_memory;
        let (mut length, mut garbage) = (0, 0);
        for entry in 0..entries {
            words[at(index.slot)] = entry;
            let failures = self
                .steps
                .iter()
                .filter(|step| !step.run(words, memory, trace))
                .count();
            let size = self.kind.size() as usize;
            words.copy_within(at(last.slot)..at(last.slot) + size, place(entry));
            if self.kind == DescriptorKind::Image {
                words[place(entry) + size] =
                    image_kind(ImageDescriptor(words_at(words, last.slot)));
            }
            if words[place(entry + 1) - 1] != 0 {
                (length, garbage) = (entry + 1, 0);
            } else if words_at::<4>(words, raw) != [0; 4] {
                garbage += 1;
            }
            if !self.is_bounded && (failures > 0 || garbage == MAX_GARBAGE) {
                break;
            }
        }
        words[at(self.table)] = length + 1;
        trace.missed_memory = missed_before;
        trace.cut_table |= !self.is_bounded && length == self.entries;
    }
}
