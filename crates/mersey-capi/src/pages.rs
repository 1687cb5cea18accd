//! The page table.

use mersey::{PageTable, Profile};

use crate::boundary::{Changes, contain, lend};
use crate::draw::mersey_range;

/// The contents of `MERSEY_RESOURCE_PAGE_TABLE`, through which shaders reach raw guest addresses.
pub struct mersey_page_table {
    table: PageTable,
    changes: Changes,
}

/// Makes a table in which nothing is mapped.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_page_table_create(
    profile: Option<&Profile>,
) -> Option<Box<mersey_page_table>> {
    Some(Box::new(mersey_page_table {
        table: PageTable::new(profile?),
        changes: Changes::default(),
    }))
}

/// Its words end with it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_page_table_destroy(table: Option<Box<mersey_page_table>>) {
    drop(table);
}

/// Maps every page of 16 KiB that some guest addresses touch. The first of those lies at
/// `device_address`, and the buffer there must hold the whole pages. On a host without device addresses,
/// give an offset in `MERSEY_RESOURCE_PAGES`, past its first page.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_page_table_map(
    table: Option<&mut mersey_page_table>,
    addresses: mersey_range,
    device_address: u64,
) {
    contain(|| table.map(|it| it.table.map(addresses.start..addresses.end, device_address)))
}

/// Unmaps every page that some guest addresses touch.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_page_table_unmap(
    table: Option<&mut mersey_page_table>,
    addresses: mersey_range,
) {
    contain(|| table.map(|it| it.table.unmap(addresses.start..addresses.end)))
}

/// What the buffer must hold. The words last until the table is next changed.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_page_table_words(
    table: Option<&mersey_page_table>,
    count: Option<&mut usize>,
) -> *const u32 {
    lend(table.map(|it| it.table.words()), count)
}

/// As `mersey_heap_take_change`.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_page_table_take_change(
    table: Option<&mut mersey_page_table>,
    out: Option<&mut mersey_range>,
) -> bool {
    contain(|| {
        let (table, out) = (table?, out?);
        *out = table.changes.next(table.table.take_changes())?.into();
        Some(true)
    })
}
