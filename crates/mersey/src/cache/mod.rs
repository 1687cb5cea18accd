//! The variants that have been compiled: in memory, as bytes, and in a file.

mod file;
mod tree;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::file::CacheFile;
pub use self::tree::Miss;
use self::tree::Tree;
use crate::variant::record::Record;
use crate::{Draw, Profile, Snapshot, Variant};

/// Variants, by their programs and their keys. It has no lock: look up from any number of threads,
/// and insert from the one that owns it.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    trees: FxHashMap<u64, Tree>,
    by_id: FxHashMap<u64, Variant>,
    /// The caller's pipeline states, by the id of their variant.
    states: FxHashMap<u64, States>,
    /// Those that were loaded and have no variant yet, by the hash of its snapshot.
    waiting: FxHashMap<u64, States>,
}

type States = BTreeSet<Box<[u8]>>;

/// What [`Cache::load`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Loaded {
    /// How many variants were added.
    pub variants: usize,
    /// The snapshots of entries that are for another build of mersey or another profile. Compile
    /// them, on any thread, and add the results.
    pub stale: Vec<Snapshot>,
    /// How many bytes were passed over: they are damaged, or of a later format.
    pub lost_bytes: usize,
}

impl Cache {
    /// The variant that serves a draw. A failure to compile is one too.
    #[inline]
    pub fn lookup(&self, draw: &Draw<'_>) -> Result<&Variant, Miss> {
        self.trees
            .get(&draw.id)
            .ok_or(Miss::NEW_PROGRAMS)?
            .lookup(draw)
    }

    /// Adds a variant. False if it had an equal one.
    pub fn insert(&mut self, variant: Variant) -> bool {
        let tree = self.trees.entry(variant.0.programs_id).or_default();
        let equal = tree.insert(variant.clone()).err();
        let id = equal.unwrap_or_else(|| variant.id());
        if !self.waiting.is_empty()
            && let Some(states) = self.waiting.remove(&variant.snapshot_hash())
        {
            self.states.entry(id).or_default().extend(states);
        }
        self.by_id.entry(id).or_insert(variant);
        equal.is_none()
    }

    /// Keeps some bytes of the caller's with the variant that has an id: whatever else it takes to build
    /// a pipeline. A variant may have any number of such states. False if it had this one, or if there
    /// is no such variant.
    pub fn insert_state(&mut self, id: u64, state: &[u8]) -> bool {
        self.by_id.contains_key(&id) && self.states.entry(id).or_default().insert(state.into())
    }

    /// The pipeline states of a variant. Those of a stale entry pass to the variant that is compiled from
    /// its snapshot.
    pub fn states(&self, id: u64) -> impl Iterator<Item = &[u8]> {
        self.states.get(&id).into_iter().flatten().map(|it| &it[..])
    }

    /// The variant that has an [id](Variant::id). It needs no draw, so pipelines can be built at the start.
    pub fn get(&self, id: u64) -> Option<&Variant> {
        self.by_id.get(&id)
    }

    /// How many variants it has.
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// Its variants, in no particular order.
    pub fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.by_id.values()
    }

    /// All its variants and their states as entries, in an order that depends only on which they are.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut variants = Vec::from_iter(self.variants());
        variants.sort_by_cached_key(|variant| variant.id());
        let entries = variants.into_iter().flat_map(|variant| {
            let states = self
                .states(variant.id())
                .map(|it| variant.state_to_bytes(it));
            [variant.to_bytes()].into_iter().chain(states)
        });
        Vec::from_iter(entries).concat()
    }

    /// Adds the entries of a stored cache. It cannot fail: whatever is damaged is passed over.
    pub fn load(&mut self, profile: &Profile, bytes: Vec<u8>) -> Loaded {
        let mut loaded = Loaded {
            lost_bytes: bytes.len(),
            ..Loaded::default()
        };
        let (mut fresh, mut stale) = (FxHashSet::default(), Vec::new());
        let mut records = Vec::from_iter(Record::all_in(Arc::new(bytes)));
        loaded.lost_bytes -= records.iter().map(|it| it.bytes().len()).sum::<usize>();
        records.retain(|record| match record.state() {
            Some((snapshot, state)) => {
                self.waiting
                    .entry(snapshot)
                    .or_default()
                    .insert(state.into());
                false
            }
            None => true,
        });
        for record in records {
            match record.variant(profile) {
                Some(variant) => {
                    fresh.insert(record.snapshot_hash());
                    loaded.variants += usize::from(self.insert(variant));
                }
                None => stale.push(record),
            }
        }
        // A stale entry stays in its file after it has been compiled again.
        stale.retain(|record| fresh.insert(record.snapshot_hash()));
        loaded.stale = stale
            .iter()
            .filter_map(|record| record.snapshot(profile))
            .collect();
        loaded
    }
}
