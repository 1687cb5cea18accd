//! Dense side tables.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;

/// A dense side table with one entry for each value or block, which keeps its memory.
#[derive(Clone, Debug)]
pub struct Table<K, V>(Vec<V>, PhantomData<K>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K, V: Clone> Table<K, V> {
    /// A new table of `len` copies of `fill`.
    pub fn filled(len: usize, fill: V) -> Self {
        Self(vec![fill; len], PhantomData)
    }

    /// Makes the table `len` copies of `fill`.
    #[inline]
    pub fn reset(&mut self, len: usize, fill: V) {
        self.0.clear();
        self.0.resize(len, fill);
    }

    /// Adds copies of `fill`, until the table has at least `len` entries.
    #[inline]
    pub fn grow(&mut self, len: usize, fill: V) {
        self.0.resize(len.max(self.0.len()), fill);
    }

    /// The entries, by their numbers.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [V] {
        &mut self.0
    }

    /// The entries, to read them.
    pub fn as_slice(&self) -> &[V] {
        &self.0
    }
}

impl<K: EntityRef, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: EntityRef, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.index()]
    }
}
