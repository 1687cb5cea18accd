//! The list that shaders leave of what they have missed.

use mersey_interface::heap::misses::{HEADER_WORDS, INEXACT, MASK, OVERFLOWED, PAGE, RECORD_WORDS};

use super::Key;

/// The most records that the bits of a hash can name.
const MAX_RECORDS: usize = 1 << 24;

/// What the shaders that shared one [`Resource::Misses`](crate::Resource::Misses) have listed, each
/// thing once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Misses {
    /// The descriptors that were not in the heap.
    pub descriptors: Vec<Key>,
    /// With [`page_faults`](crate::Options::page_faults), the address of each page that was touched
    /// and is not in the page table.
    pub pages: Vec<u64>,
    /// The T#s that were in the heap, and that the host could not use as the guest's hardware would.
    pub approximated: Vec<[u32; 8]>,
    /// Something found no room, so the lists are not complete. It is likely to when a tenth of the
    /// records are taken.
    pub overflowed: bool,
}

impl Misses {
    /// What the buffer must hold before a draw, to have about so many records of 40 bytes. It is zeros
    /// after the first word.
    pub fn blank(records: usize) -> Vec<u32> {
        let records = records.clamp(1, MAX_RECORDS).next_power_of_two();
        let mut words = vec![0; HEADER_WORDS as usize + records * RECORD_WORDS as usize];
        words[MASK as usize] = records as u32 - 1;
        words
    }

    /// Reads the buffer after a draw.
    pub fn read(words: &[u32]) -> Self {
        let mut misses = Self {
            overflowed: words.get(OVERFLOWED as usize).is_some_and(|&it| it != 0),
            ..Self::default()
        };
        let (records, _) = words
            .get(HEADER_WORDS as usize..)
            .unwrap_or_default()
            .as_chunks::<{ RECORD_WORDS as usize }>();
        for &[_, tag, words @ ..] in records.iter().filter(|it| it[0] != 0) {
            match tag {
                PAGE => misses
                    .pages
                    .push(u64::from(words[1]) << 32 | u64::from(words[0])),
                INEXACT => misses.approximated.push(words),
                usage => misses.descriptors.push(Key { words, usage }),
            }
        }
        misses
    }
}
