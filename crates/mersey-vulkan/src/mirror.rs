//! Guest memory on the device.
//!
//! Bindings that overlap in the guest must overlap on the host, and the page table maps whole
//! pages. So regions whose pages touch are merged into a span, which is one buffer, and each
//! binding is a range of a span.

use std::ops::Range;

use ash::vk;
use mersey::page_table::{DIRECTORY_BITS, LEAF_BITS, PAGE_BITS};
use mersey_job::GuestMemory;

use crate::buffer::Buffer;
use crate::error::Result;
use crate::scope::Scope;

const PAGE: u64 = 1 << PAGE_BITS;

struct Span<'s> {
    /// From the start of the first region's page to the end of the last region.
    guest: Range<u64>,
    /// It reaches on to the end of the last page.
    buffer: Buffer<'s>,
}

pub(crate) struct Mirror<'s> {
    spans: Vec<Span<'s>>,
}

impl<'s> Mirror<'s> {
    pub fn new(scope: &'s Scope<'_>, memory: &GuestMemory) -> Result<Self> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for region in memory.regions() {
            let start = region.address() / PAGE * PAGE;
            match ranges.last_mut() {
                Some(last) if start <= last.end.next_multiple_of(PAGE) => last.end = region.end(),
                _ => ranges.push(start..region.end()),
            }
        }
        let spans = ranges.into_iter().map(|guest| {
            let mut buffer = Buffer::zeroed(scope, guest.end.next_multiple_of(PAGE) - guest.start)?;
            memory.read(guest.start, buffer.bytes_mut());
            Ok(Span { guest, buffer })
        });
        Ok(Self {
            spans: spans.collect::<Result<_>>()?,
        })
    }

    /// The binding of `size` bytes at `address`, cut at the end of mapped memory, then widened
    /// down to `alignment` and up to a dword. `None` if nothing is left.
    pub fn range(
        &self,
        address: u64,
        size: u64,
        alignment: u32,
    ) -> Option<vk::DescriptorBufferInfo> {
        let index = self.spans.partition_point(|span| span.guest.end <= address);
        let span = self
            .spans
            .get(index)
            .filter(|span| size > 0 && span.guest.contains(&address))?;
        let start = address - address % u64::from(alignment);
        let end = (address + size).min(span.guest.end).next_multiple_of(4);
        Some(vk::DescriptorBufferInfo {
            buffer: span.buffer.raw,
            offset: start - span.guest.start,
            range: end - start,
        })
    }

    /// The contents of `Resource::PageTable`.
    pub fn page_table(&self) -> Vec<u32> {
        const DIRECTORY: usize = 1 << DIRECTORY_BITS;
        const LEAF_WORDS: usize = 2 << LEAF_BITS;
        const EMPTY_LEAF: u32 = DIRECTORY as u32;
        const REACH: u64 = 1 << (DIRECTORY_BITS + LEAF_BITS + PAGE_BITS);

        let mut table = vec![EMPTY_LEAF; DIRECTORY];
        table.resize(DIRECTORY + LEAF_WORDS, 0);
        for Span { guest, buffer } in &self.spans {
            for address in (guest.start..guest.end.min(REACH)).step_by(PAGE as usize) {
                let page = (address >> PAGE_BITS) as usize;
                let leaf = page >> LEAF_BITS;
                if table[leaf] == EMPTY_LEAF {
                    table[leaf] = table.len() as u32;
                    table.resize(table.len() + LEAF_WORDS, 0);
                }
                let entry = table[leaf] as usize + 2 * page % LEAF_WORDS;
                let host = buffer.address + (address - guest.start);
                table[entry..][..2].copy_from_slice(&[host as u32, (host >> 32) as u32]);
            }
        }
        table
    }

    pub fn write_back(&self, memory: &mut GuestMemory) {
        for span in &self.spans {
            memory.write(span.guest.start, span.buffer.bytes());
        }
    }
}
