//! The heap, which a job fills by running until it misses nothing.

use mersey::{Heap, Misses, Profile};
use mersey_vulkan::HeapSet;

use crate::error::Result;

const FIRST_RECORDS: usize = 1 << 10;
const MAX_RECORDS: usize = 1 << 21;

/// What the runs of one job have put into its heap so far.
pub(crate) struct Filling {
    pub heap: Heap,
    /// Its arrays have no end. Each run cuts them to what it needs.
    pub set: HeapSet,
    /// How many misses a run can list.
    pub records: usize,
}

impl Filling {
    pub fn new(profile: &Profile) -> Self {
        Self {
            heap: Heap::new(profile),
            set: HeapSet::new(profile, |_| u32::MAX),
            records: FIRST_RECORDS,
        }
    }

    /// Adds what a run has missed. False if another run would find no more.
    pub fn add(&mut self, misses: &Misses) -> Result<bool> {
        let grows = misses.overflowed && self.records < MAX_RECORDS;
        if grows {
            self.records = MAX_RECORDS.min(32 * self.records);
        }
        Ok(self.set.insert(&mut self.heap, misses)? || grows)
    }
}
