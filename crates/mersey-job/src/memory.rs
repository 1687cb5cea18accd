//! Guest memory as a sorted list of named regions.

use std::ops::Range;

use mersey_interface::Memory;

use crate::{Invalid, limits};

/// A run of mapped guest memory. It is never empty, and its name is safe as a file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    name: String,
    address: u64,
    bytes: Vec<u8>,
}

impl Region {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The address of its first byte.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    /// Its contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// The guest's memory: regions that do not overlap, in order of address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GuestMemory {
    regions: Vec<Region>,
    size: u64,
}

impl GuestMemory {
    /// Memory in which nothing is mapped.
    pub fn new() -> Self {
        Self::default()
    }

    /// Maps `bytes` at `address`.
    pub fn insert(&mut self, name: &str, address: u64, bytes: Vec<u8>) -> Result<(), Invalid> {
        let size = bytes.len() as u64;
        self.check_name(name)?;
        if self.regions.len() == limits::REGIONS {
            return Err(Invalid::RegionLimit);
        }
        if size > self.room() {
            return Err(Invalid::MemoryLimit);
        }
        if size == 0 {
            return Err(Invalid::EmptyRegion(name.into()));
        }
        if address > limits::ADDRESS_END - size {
            return Err(Invalid::AddressLimit(name.into()));
        }
        let place = self.first_ending_after(address);
        if let Some(next) = self.regions.get(place)
            && next.address < address + size
        {
            return Err(Invalid::Overlap(name.into(), next.name.clone()));
        }
        let name = name.into();
        self.regions.insert(
            place,
            Region {
                name,
                address,
                bytes,
            },
        );
        self.size += size;
        Ok(())
    }

    /// Maps little-endian dwords at `address`.
    pub fn insert_words(&mut self, name: &str, address: u64, words: &[u32]) -> Result<(), Invalid> {
        self.insert(
            name,
            address,
            words.iter().flat_map(|word| word.to_le_bytes()).collect(),
        )
    }

    /// The regions, in order of address.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The address and the contents of each region, in order of address.
    pub fn regions_mut(&mut self) -> impl Iterator<Item = (u64, &mut [u8])> {
        self.regions
            .iter_mut()
            .map(|region| (region.address, &mut region.bytes[..]))
    }

    /// The region of this name.
    pub fn region(&self, name: &str) -> Option<&Region> {
        self.regions.iter().find(|region| region.name == name)
    }

    /// The bytes from `address` to the end of its region. Empty if the address is not mapped.
    #[inline]
    pub fn bytes_at(&self, address: u64) -> &[u8] {
        self.locate(address)
            .map_or(&[], |(index, offset)| &self.regions[index].bytes[offset..])
    }

    /// As [`Self::bytes_at`], for writing.
    pub fn bytes_at_mut(&mut self, address: u64) -> &mut [u8] {
        match self.locate(address) {
            Some((index, offset)) => &mut self.regions[index].bytes[offset..],
            None => &mut [],
        }
    }

    /// How many bytes from `address` on are mapped without a gap, through regions that touch.
    pub fn mapped_from(&self, address: u64) -> u64 {
        let mut end = address;
        for region in &self.regions[self.first_ending_after(address)..] {
            if region.address > end {
                break;
            }
            end = region.end();
        }
        end - address
    }

    /// Fills `bytes` from `address` on. Whatever is not mapped reads as zero.
    pub fn read(&self, address: u64, bytes: &mut [u8]) {
        bytes.fill(0);
        for region in &self.regions[self.first_ending_after(address)..] {
            let Some((inside, outside)) = overlap(region, address, bytes.len()) else {
                break;
            };
            bytes[outside].copy_from_slice(&region.bytes[inside]);
        }
    }

    /// Stores `bytes` from `address` on. Whatever is not mapped is dropped.
    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        let first = self.first_ending_after(address);
        for region in &mut self.regions[first..] {
            let Some((inside, outside)) = overlap(region, address, bytes.len()) else {
                break;
            };
            region.bytes[inside].copy_from_slice(&bytes[outside]);
        }
    }

    /// The bytes that can still be mapped.
    pub(crate) fn room(&self) -> u64 {
        limits::MEMORY_BYTES - self.size
    }

    /// Regions are written to files of their names, on file systems that may ignore letter case.
    fn check_name(&self, name: &str) -> Result<(), Invalid> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if !(1..=limits::NAME_LENGTH).contains(&name.len())
            || name.starts_with('.')
            || !name.chars().all(plain)
        {
            return Err(Invalid::BadName(name.into()));
        }
        self.check_unused(name)
    }

    pub(crate) fn check_unused(&self, name: &str) -> Result<(), Invalid> {
        if self
            .regions
            .iter()
            .any(|region| region.name.eq_ignore_ascii_case(name))
        {
            return Err(Invalid::RepeatedName(name.into()));
        }
        Ok(())
    }

    fn first_ending_after(&self, address: u64) -> usize {
        self.regions
            .partition_point(|region| region.end() <= address)
    }

    /// The index of the region that holds `address`, and the offset within it.
    fn locate(&self, address: u64) -> Option<(usize, usize)> {
        let index = self.first_ending_after(address);
        let offset = address.checked_sub(self.regions.get(index)?.address)?;
        Some((index, offset as usize))
    }
}

/// The bytes that a region shares with an access, as offsets into each of the two.
fn overlap(region: &Region, address: u64, size: usize) -> Option<(Range<usize>, Range<usize>)> {
    let start = address.max(region.address);
    let end = address.saturating_add(size as u64).min(region.end());
    let from = |base: u64| (start - base) as usize..(end - base) as usize;
    (start < end).then(|| (from(region.address), from(address)))
}

impl Memory for GuestMemory {
    #[inline]
    fn bytes_at(&self, address: u64) -> &[u8] {
        GuestMemory::bytes_at(self, address)
    }
}
