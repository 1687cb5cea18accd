//! Finding an instruction that a section already has. The section's own words are the keys.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::Id;

#[derive(Debug)]
struct Known {
    hash: u64,
    start: u32,
    id: Id,
}

/// An instruction that was looked for and not found.
pub(crate) struct Vacancy(u64);

#[derive(Debug, Default)]
pub(crate) struct Interner(HashTable<Known>);

impl Interner {
    pub fn reserve(&mut self, count: usize) {
        self.0.reserve(count, |known| known.hash);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The id of the instruction that equals `new`, whose own id is word `id_at` and still 0.
    #[inline(always)]
    pub fn find(&self, section: &[u32], new: &[u32], id_at: usize) -> Result<Id, Vacancy> {
        let mixed = new
            .iter()
            .fold(0u64, |mixed, &word| mixed.rotate_left(19) ^ u64::from(word));
        let hash = FxBuildHasher.hash_one(mixed);

        let equal = |known: &Known| {
            let Some(old) = section[known.start as usize..].get(..new.len()) else {
                return false;
            };
            let pairs = old.iter().zip(new);
            pairs
                .enumerate()
                .all(|(at, (old, new))| old == new || at == id_at)
        };
        self.0
            .find(hash, equal)
            .map(|known| known.id)
            .ok_or(Vacancy(hash))
    }

    #[inline(always)]
    pub fn insert(&mut self, Vacancy(hash): Vacancy, start: usize, id: Id) {
        let known = Known {
            hash,
            start: start as u32,
            id,
        };
        self.0.insert_unique(hash, known, |known| known.hash);
    }
}
