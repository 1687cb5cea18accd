//! The page table that a runner gives to shaders.

use mersey_interface::page_table::{DIRECTORY_BITS, LEAF_BITS, PAGE_BITS};

/// The words of a table that maps some pages, each given as its guest address and its device
/// address. `flat` is the option `flat_page_table`.
pub fn page_table(flat: Option<u8>, pages: impl Iterator<Item = (u64, u64)>) -> Vec<u32> {
    const DIRECTORY: usize = 1 << DIRECTORY_BITS;
    const LEAF_WORDS: usize = 2 << LEAF_BITS;
    const EMPTY_LEAF: u32 = DIRECTORY as u32;
    let bits = flat.map_or(DIRECTORY_BITS + LEAF_BITS + PAGE_BITS, u32::from);
    let mut table = match flat {
        Some(_) => vec![0; 2 << (bits - PAGE_BITS)],
        None => [vec![EMPTY_LEAF; DIRECTORY], vec![0; LEAF_WORDS]].concat(),
    };
    for (guest, host) in pages.filter(|it| it.0 >> bits == 0) {
        let mut entry = 2 * (guest >> PAGE_BITS) as usize;
        if flat.is_none() {
            let leaf = entry / LEAF_WORDS;
            if table[leaf] == EMPTY_LEAF {
                table[leaf] = table.len() as u32;
                table.resize(table.len() + LEAF_WORDS, 0);
            }
            entry = table[leaf] as usize + entry % LEAF_WORDS;
        }
        table[entry..][..2].copy_from_slice(&[host as u32, (host >> 32) as u32]);
    }
    table
}
