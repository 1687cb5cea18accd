//! The caller's side of the page table.

use std::ops::Range;

use crate::Profile;
use crate::page_table::{DIRECTORY_BITS, LEAF_BITS, PAGE_BITS};

const DIRECTORY_WORDS: usize = 1 << DIRECTORY_BITS;
const LEAF_WORDS: usize = 2 << LEAF_BITS;
/// Every entry of the directory starts by naming this leaf, which stays zeros.
const EMPTY_LEAF: u32 = DIRECTORY_WORDS as u32;
const ADDRESS_BITS: u32 = DIRECTORY_BITS + LEAF_BITS + PAGE_BITS;
/// Past so many changes, the whole table counts as changed.
const MAX_CHANGES: usize = 1 << 10;

/// The contents of [`Resource::PageTable`](crate::Resource::PageTable), through which shaders reach
/// raw guest addresses. One serves all the shaders of a profile.
///
/// ```
/// let mut table = mersey::PageTable::new(&Default::default());
/// table.map(0x3000_8000..0x3001_0000, 0x7f00_0000);
/// let leaf = table.words()[3] as usize;
/// assert_eq!(table.words()[leaf + 4..][..4], [0x7f00_0000, 0, 0x7f00_4000, 0]);
/// ```
#[derive(Clone, Debug)]
pub struct PageTable {
    words: Vec<u32>,
    /// The bits of an address, if it has no directory.
    flat: Option<u32>,
    /// The words that have changed. `None` if all have.
    changed: Option<Vec<Range<usize>>>,
}

impl PageTable {
    /// A table in which nothing is mapped.
    pub fn new(profile: &Profile) -> Self {
        let flat = profile.options().flat_page_table;
        let flat = flat.map(|bits| u32::from(bits).clamp(PAGE_BITS, ADDRESS_BITS));
        Self {
            words: match flat {
                Some(bits) => vec![0; 2 << (bits - PAGE_BITS)],
                None => [vec![EMPTY_LEAF; DIRECTORY_WORDS], vec![0; LEAF_WORDS]].concat(),
            },
            flat,
            changed: None,
        }
    }

    /// Maps every page that a range of guest addresses touches. The first of those addresses lies at
    /// `device_address`, and the buffer there must hold the whole pages. On a host without device
    /// addresses, give an offset in [`Resource::Pages`](crate::Resource::Pages), past its first page.
    pub fn map(&mut self, guest: Range<u64>, device_address: u64) {
        let shift = device_address.wrapping_sub(guest.start);
        for page in self.pages(guest) {
            self.set(page, ((page as u64) << PAGE_BITS).wrapping_add(shift));
        }
    }

    /// Unmaps every page that a range of guest addresses touches.
    pub fn unmap(&mut self, guest: Range<u64>) {
        self.pages(guest).for_each(|page| self.set(page, 0));
    }

    /// What the buffer must hold. It grows by 128 KiB for each 256 MiB of addresses that are in use.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The ranges of bytes in [those](Self::words) that have changed since the last call. At first,
    /// and when the table has grown, that is all of them.
    pub fn take_changes(&mut self) -> Vec<Range<usize>> {
        let changed = self.changed.replace(Vec::new());
        let changed = changed.unwrap_or_else(|| Vec::from_iter(Some(0..self.words.len())));
        changed.iter().map(|it| 4 * it.start..4 * it.end).collect()
    }

    /// The numbers of the pages that a range touches, as far as the table covers them.
    fn pages(&self, guest: Range<u64>) -> Range<usize> {
        let guest = guest.start..guest.end.min(1 << self.flat.unwrap_or(ADDRESS_BITS));
        if guest.is_empty() {
            return 0..0;
        }
        (guest.start >> PAGE_BITS) as usize..guest.end.div_ceil(1 << PAGE_BITS) as usize
    }

    fn set(&mut self, page: usize, address: u64) {
        let mut entry = 2 * page;
        if self.flat.is_none() {
            let leaf = entry / LEAF_WORDS;
            if self.words[leaf] == EMPTY_LEAF && address != 0 {
                (self.words[leaf], self.changed) = (self.words.len() as u32, None);
                self.words.resize(self.words.len() + LEAF_WORDS, 0);
            }
            entry = self.words[leaf] as usize + entry % LEAF_WORDS;
        }
        let new = [address as u32, (address >> 32) as u32];
        if self.words[entry..][..2] == new {
            return;
        }
        self.words[entry..][..2].copy_from_slice(&new);
        self.changed.take_if(|it| it.len() == MAX_CHANGES);
        if let Some(changed) = &mut self.changed {
            match changed.last_mut() {
                Some(last) if last.end == entry => last.end += 2,
                _ => changed.push(entry..entry + 2),
            }
        }
    }
}
