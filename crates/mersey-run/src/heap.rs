//! The heap, which a job fills by running until it misses nothing.

use std::collections::HashMap;

use mersey::{Heap, HeapArray, Misses, Profile, Resource};

const FIRST_RECORDS: usize = 1 << 10;
const MAX_RECORDS: usize = 1 << 21;

/// An image or a sampler, with the words of its descriptor.
pub(crate) type Element<'a> = (Resource, &'a [u32]);

/// What the runs of one job have put into its heap so far.
pub(crate) struct Filling {
    pub heap: Heap,
    pub arrays: HashMap<HeapArray, Vec<(Resource, [u32; 8])>>,
    /// How many misses a run can list.
    pub records: usize,
}

impl Filling {
    pub fn new(profile: &Profile) -> Self {
        Self {
            heap: Heap::new(profile),
            arrays: HashMap::new(),
            records: FIRST_RECORDS,
        }
    }

    /// Adds what a run has missed. False if another run would find no more.
    pub fn add(&mut self, misses: &Misses) -> bool {
        let is_new = misses
            .descriptors
            .iter()
            .any(|&key| !self.heap.contains(key));
        for &key in &misses.descriptors {
            if let Some(element) = self.heap.insert(key) {
                self.arrays
                    .entry(element.array)
                    .or_default()
                    .push((element.resource, key.words));
            }
        }
        let grows = misses.overflowed && self.records < MAX_RECORDS;
        if grows {
            self.records = MAX_RECORDS.min(32 * self.records);
        }
        grows || is_new
    }
}
