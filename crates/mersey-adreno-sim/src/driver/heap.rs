//! The heap, which a job fills by running until it misses nothing.

use std::collections::HashMap;

use mersey::{Heap, HeapArray, Misses, Profile, Resource};

const FIRST_RECORDS: usize = 1 << 10;

pub(super) struct Filling {
    pub heap: Heap,
    /// What the elements of each array are, with the words of their descriptors.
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

    /// Adds what a run has missed. False if that was nothing.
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
        let grows = misses.overflowed && self.records < 1 << 22;
        self.records <<= 4 * u32::from(grows);
        grows || is_new
    }
}
