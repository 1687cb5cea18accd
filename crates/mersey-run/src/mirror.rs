//! Guest memory on the device.
//!
//! Bindings that overlap in the guest must overlap on the host, and the page table maps whole
//! pages. So regions whose pages touch are merged into a span, and each binding is a range of
//! a span. The spans lie in one buffer, behind a page that nothing maps to.

use std::ops::Range;

use ash::vk;
use mersey::page_table::PAGE_BITS;
use mersey::{Features, Profile};
use mersey_job::GuestMemory;

use crate::buffer::Buffer;
use crate::error::{Result, within};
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
            buffer: self.buffer.raw,
            offset: span.bytes.start as u64 + (start - span.guest.start),
            range: end - start,
        })
    }

    /// The contents of `Resource::PageTable`.
    pub fn page_table(&self, profile: &Profile) -> Vec<u32> {
        let base = if profile.host().has(Features::BUFFER_DEVICE_ADDRESS) {
            self.buffer.address
        } else {
            0
        };
        let pages = self.spans.iter().flat_map(|span| {
            span.guest
                .clone()
                .zip(base + span.bytes.start as u64..)
                .step_by(PAGE as usize)
        });
        mersey_job::page_table(profile.options().flat_page_table, pages)
    }

    /// The binding of `Resource::Pages`.
    pub fn pages(&self, scope: &Scope<'_>) -> Result<vk::DescriptorBufferInfo> {
        let all = self.buffer.whole();
        within(
            "the job's memory",
            all.range,
            scope.device.abilities.limits.max_storage_buffer_range,
        )?;
        Ok(all)
    }

    pub fn write_back(&self, memory: &mut GuestMemory) {
        for span in &self.spans {
            memory.write(span.guest.start, &self.buffer.bytes()[span.bytes.clone()]);
        }
    }
}
