//! Guest memory on the device.
//!
//! Bindings that overlap in the guest must overlap on the host, and the page table maps whole
//! pages. So regions whose pages touch are merged into a span, and each binding is a range of
//! a span. The spans lie in one buffer, behind a page that nothing maps to.

use std::ops::Range;

use ash::vk;
use mersey::page_table::PAGE_BITS;
use mersey::{Features, PageTable, Profile};
use mersey_job::GuestMemory;

use crate::buffer::Buffer;
use crate::error::Result;
use crate::scope::Scope;

const PAGE: u64 = 1 << PAGE_BITS;

struct Span {
    /// From the start of the first region's page to the end of the last region.
    guest: Range<u64>,
    /// Where it is in the buffer. It reaches on to the end of the last page.
    bytes: Range<usize>,
}

pub(crate) struct Mirror<'s> {
    spans: Vec<Span>,
    buffer: Buffer<'s>,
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
        let mut end = PAGE as usize;
        let spans = Vec::from_iter(ranges.into_iter().map(|guest| {
            let start = end;
            end += (guest.end.next_multiple_of(PAGE) - guest.start) as usize;
            Span {
                guest,
                bytes: start..end,
            }
        }));
        let mut buffer = Buffer::zeroed(scope, end as u64)?;
        for span in &spans {
            memory.read(
                span.guest.start,
                &mut buffer.bytes_mut()[span.bytes.clone()],
            );
        }
        Ok(Self { spans, buffer })
    }

    /// Where `size` bytes at `address` lie, cut at the dword in which mapped memory ends. `None` if nothing is left.
    pub fn range(&self, address: u64, size: u64) -> Option<vk::DescriptorBufferInfo> {
        let index = self.spans.partition_point(|span| span.guest.end <= address);
        let span = self
            .spans
            .get(index)
            .filter(|span| size > 0 && span.guest.contains(&address))?;

        let end = (address + size).min(span.guest.end).next_multiple_of(4);
        Some(vk::DescriptorBufferInfo {
            buffer: self.buffer.raw,
            offset: span.bytes.start as u64 + (address - span.guest.start),
            range: end - address,
        })
    }

    pub fn page_table(&self, profile: &Profile) -> PageTable {
        let base = if profile.host().has(Features::BUFFER_DEVICE_ADDRESS) {
            self.buffer.address
        } else {
            0
        };
        let mut table = PageTable::new(profile);
        for span in &self.spans {
            table.map(span.guest.clone(), base + span.bytes.start as u64);
        }
        table
    }

    /// The binding of `Resource::Pages`.
    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        self.buffer.whole()
    }

    pub fn write_back(&self, memory: &mut GuestMemory) {
        for span in &self.spans {
            memory.write(span.guest.start, &self.buffer.bytes()[span.bytes.clone()]);
        }
    }
}
