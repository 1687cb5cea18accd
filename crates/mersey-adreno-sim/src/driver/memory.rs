//! The device's memory: a copy of the guest's, and the driver's own buffers behind it.

use std::collections::HashMap;
use std::ops::Range;

use mersey::page_table::PAGE_BITS;
use mersey::{PageTable, Profile, Resource};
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
    pub shared: HashMap<Resource, Range<u64>>,
    profile: Profile,
}

impl Memory {
    pub fn new(job: &Job, profile: &Profile, step_limit: u64) -> Self {
        Self {
            device: Device::new(job.memory.clone(), step_limit),
            next_own: OWN,
            shared: HashMap::new(),
            profile: profile.clone(),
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

    /// The buffer of a resource that all stages share, which the first of them makes.
    pub fn share(
        &mut self,
        resource: Resource,
        words: impl FnOnce(&mut Self) -> Vec<u32>,
    ) -> Result<Range<u64>> {
        if let Some(known) = self.shared.get(&resource) {
            return Ok(known.clone());
        }
        let words = words(self);
        let buffer = self.add(&words, 0)?;
        self.shared.insert(resource, buffer.clone());
        Ok(buffer)
    }

    pub fn page_table(&mut self, job: &Job) -> Vec<u32> {
        let mut table = PageTable::new(&self.profile);
        for region in job.memory.regions() {
            let range = region.address() / PAGE * PAGE..region.end().next_multiple_of(PAGE);
            table.map(range.clone(), self.expose(range));
        }
        table.words().to_vec()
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
