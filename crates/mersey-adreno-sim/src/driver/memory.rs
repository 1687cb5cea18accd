//! The device's memory: a copy of the guest's, and the driver's own buffers behind it.

use std::ops::Range;

use mersey::page_table::{DIRECTORY_BITS, LEAF_BITS, PAGE_BITS};
use mersey_job::{GuestMemory, Job};

use super::Result;
use crate::Error;
use crate::gpu::Device;

const PAGE: u64 = 1 << PAGE_BITS;
/// Where the driver's own buffers start in memory, which no guest address reaches.
const OWN: u64 = 1 << 46;

pub(super) struct Memory {
    pub device: Device,
    next_own: u64,
    /// The buffers that all stages share.
    pub gds: Option<Range<u64>>,
    page_table: Option<Range<u64>>,
}

impl Memory {
    pub fn new(job: &Job, step_limit: u64) -> Self {
        Self {
            device: Device::new(job.memory.clone(), step_limit),
            next_own: OWN,
            gds: None,
            page_table: None,
        }
    }

    /// A new buffer of at least one dword, and at least so many bytes.
    pub fn add(&mut self, words: &[u32], bytes: u64) -> Result<Range<u64>> {
        let size = bytes.max(4 * words.len().max(1) as u64);
        if size > mersey_job::limits::MEMORY_BYTES {
            return super::unsupported(format_args!("a buffer of {size} bytes"));
        }
        let mut contents = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        contents.resize(size as usize, 0);
        let start = self.next_own;
        self.next_own += size.next_multiple_of(PAGE);
        self.device
            .memory
            .0
            .insert(&format!("driver.{start:x}"), start, contents)
            .map_err(|why| Error::BadJob(why.to_string()))?;
        Ok(start..start + size)
    }

    /// Gives some memory an address of the device, which fits in 32 bits.
    pub fn expose(&mut self, range: Range<u64>) -> u64 {
        let start = self
            .device
            .windows
            .last()
            .map_or(0, |it| it.0.end)
            .next_multiple_of(PAGE)
            + PAGE;
        self.device
            .windows
            .push((start..start + (range.end - range.start), range.start));
        start
    }

    pub fn page_table(&mut self, job: &Job) -> Result<Range<u64>> {
        if let Some(table) = &self.page_table {
            return Ok(table.clone());
        }
        let (directory, leaf) = (1 << DIRECTORY_BITS, 2 << LEAF_BITS);
        let mut table = vec![directory as u32; directory];
        table.resize(directory + leaf, 0);
        for region in job
            .memory
            .regions()
            .iter()
            .filter(|it| it.end() <= 1 << (PAGE_BITS + LEAF_BITS + DIRECTORY_BITS))
        {
            let pages = region.address() / PAGE..region.end().div_ceil(PAGE);
            let first = self.expose(pages.start * PAGE..pages.end * PAGE);
            for (page, address) in pages.zip((first..).step_by(PAGE as usize)) {
                let entry = (page >> LEAF_BITS) as usize;
                if table[entry] == directory as u32 {
                    table[entry] = table.len() as u32;
                    table.resize(table.len() + leaf, 0);
                }
                let at = table[entry] as usize + 2 * page as usize % leaf;
                table[at..at + 2].copy_from_slice(&[address as u32, (address >> 32) as u32]);
            }
        }
        let table = self.add(&table, 0)?;
        Ok(self.page_table.insert(table).clone())
    }

    pub fn words(&self, range: Range<u64>) -> Vec<u32> {
        let mut dwords = vec![[0; 4]; (range.end - range.start) as usize / 4];
        self.device
            .memory
            .0
            .read(range.start, dwords.as_flattened_mut());
        dwords.into_iter().map(u32::from_le_bytes).collect()
    }

    /// The job's regions as they are now.
    pub fn of_guest(&self, job: &Job) -> GuestMemory {
        let mut memory = job.memory.clone();
        memory
            .regions_mut()
            .for_each(|(address, bytes)| self.device.memory.0.read(address, bytes));
        memory
    }
}
