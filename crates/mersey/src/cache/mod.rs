//! The variants that have been compiled: in memory, as bytes, and in a file.

mod file;
mod tree;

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
}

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
        let is_new = tree.insert(variant.clone());
        if is_new {
            self.by_id.insert(variant.id(), variant);
        }
        is_new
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

    /// All its variants as entries, in an order that depends only on which they are.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut variants = Vec::from_iter(self.variants());
        variants.sort_by_cached_key(|variant| variant.id());
        Vec::from_iter(variants.into_iter().map(Variant::to_bytes)).concat()
    }

    /// Adds the entries of a stored cache. It cannot fail: whatever is damaged is passed over.
    pub fn load(&mut self, profile: &Profile, bytes: Vec<u8>) -> Loaded {
        let mut loaded = Loaded {
            lost_bytes: bytes.len(),
            ..Loaded::default()
        };
        let (mut fresh, mut stale) = (FxHashSet::default(), Vec::new());
        for record in Record::all_in(Arc::new(bytes)) {
            loaded.lost_bytes -= record.bytes().len();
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
