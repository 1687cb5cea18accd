//! Keeps the look-up table's hash perfect as keys come and go.
//!
//! The table is at most half full, and has as many buckets as rows. If a new key's row is taken, its
//! bucket gets another displacement, which moves the one or two keys that are in it.

use std::ops::Range;

use mersey_resolve::heap::key_words;
use mersey_resolve::heap::table::{
    Arithmetic, DISPLACEMENT, FACTOR, HEADER_WORDS, INDEX, Numbers, ROW_WORDS, SHIFT, TAG, TRAITS,
};
use smallvec::SmallVec;

use super::Key;

const FIRST_ROWS: usize = 16;
/// How many displacements a bucket tries before the whole table gets another factor.
const MAX_TRIES: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub key: Key,
    pub widths: u32,
    pub index: u32,
    pub traits: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Table {
    words: Vec<u32>,
    /// The rows of each bucket's keys.
    buckets: Vec<SmallVec<[u32; 4]>>,
    keys: usize,
    /// The rows that have changed. `None` if all have.
    changed: Option<Vec<u32>>,
}

/// The next of a sequence of odd numbers whose bits look random.
fn next_odd(last: u32) -> u32 {
    (last | 1)
        .wrapping_mul(0x2c92_77b5)
        .wrapping_add(0x9e37_79b2)
}

fn start(row: u32) -> usize {
    HEADER_WORDS as usize + row as usize * ROW_WORDS as usize
}

impl Table {
    pub fn new() -> Self {
        Self::empty(FIRST_ROWS, next_odd(0))
    }

    fn empty(rows: usize, factor: u32) -> Self {
        let mut words = vec![0; start(rows as u32)];
        (words[FACTOR as usize], words[SHIFT as usize]) = (factor, 32 - rows.ilog2());
        Self {
            words,
            buckets: vec![SmallVec::new(); rows],
            keys: 0,
            changed: None,
        }
    }

    pub fn words(&self) -> &[u32] {
        &self.words
    }

    fn header(&self) -> [u32; 2] {
        [FACTOR, SHIFT].map(|at| self.words[at as usize])
    }

    fn hash(&self, key: Key) -> [u32; 2] {
        let words = &key.words[..key_words(key.usage)];
        Numbers.hash(self.header()[0], key.usage, words)
    }

    fn bucket(&self, key: Key) -> u32 {
        Numbers.bucket(self.hash(key), self.header()[1])
    }

    fn displacement(&self, bucket: u32) -> u32 {
        self.words[start(bucket) + DISPLACEMENT as usize]
    }

    fn place_of(&self, key: Key, displacement: u32) -> u32 {
        Numbers.row(self.hash(key), displacement, self.header())
    }

    fn read(&self, row: u32) -> Option<Row> {
        let word = |at: u32| self.words[start(row) + at as usize];
        let key = Key {
            words: std::array::from_fn(|at| word(at as u32)),
            usage: word(TAG) & 0xff,
        };
        (key.usage != 0).then(|| Row {
            key,
            widths: word(TAG) >> 8,
            index: word(INDEX),
            traits: word(TRAITS),
        })
    }

    /// The words of a row, to change them.
    fn edit(&mut self, row: u32) -> &mut [u32] {
        self.changed.take_if(|it| it.len() >= self.buckets.len());
        self.changed.iter_mut().for_each(|it| it.push(row));
        &mut self.words[start(row)..start(row + 1)]
    }

    fn take(&mut self, row: u32) -> Option<Row> {
        let old = self.read(row)?;
        self.edit(row)[..DISPLACEMENT as usize].fill(0);
        Some(old)
    }

    /// The row of a key, as a shader finds it.
    pub fn find(&self, key: Key) -> Option<u32> {
        let row = self.place_of(key, self.displacement(self.bucket(key)));
        (self.read(row)?.key == key).then_some(row)
    }

    pub fn remove(&mut self, key: Key) -> Option<Row> {
        let (row, bucket) = (self.find(key)?, self.bucket(key));
        self.buckets[bucket as usize].retain(|it| *it != row);
        self.keys -= 1;
        self.take(row)
    }

    /// Adds a key that is new.
    pub fn insert(&mut self, row: Row) {
        let is_full = 2 * self.keys >= self.buckets.len();
        let Err(mut all) = (if is_full {
            Err(vec![row])
        } else {
            self.place(row)
        }) else {
            return;
        };
        let rows = self.buckets.len();
        all.extend((0..rows as u32).filter_map(|it| self.read(it)));
        loop {
            *self = Self::empty(rows << u32::from(is_full), next_odd(self.header()[0]));
            if all.iter().all(|&it| self.place(it).is_ok()) {
                return;
            }
        }
    }

    /// If no displacement serves, gives back the rows of the whole bucket.
    fn place(&mut self, new: Row) -> Result<(), Vec<Row>> {
        let bucket = self.bucket(new.key);
        let others = std::mem::take(&mut self.buckets[bucket as usize]);
        let all = SmallVec::<[Row; 4]>::from_iter(
            others
                .into_iter()
                .filter_map(|it| self.take(it))
                .chain([new]),
        );
        let candidates =
            std::iter::successors(Some(self.displacement(bucket)), |&it| Some(next_odd(it)));
        for displacement in candidates.take(MAX_TRIES) {
            let places = SmallVec::<[u32; 4]>::from_iter(
                all.iter().map(|it| self.place_of(it.key, displacement)),
            );
            if places
                .iter()
                .enumerate()
                .any(|(at, it)| places[..at].contains(it) || self.read(*it).is_some())
            {
                continue;
            }
            for (row, &place) in all.iter().zip(&places) {
                let words = self.edit(place);
                words[..8].copy_from_slice(&row.key.words);
                words[TAG as usize] = row.key.usage | row.widths << 8;
                (words[INDEX as usize], words[TRAITS as usize]) = (row.index, row.traits);
            }
            if displacement != self.displacement(bucket) {
                self.edit(bucket)[DISPLACEMENT as usize] = displacement;
            }
            (self.buckets[bucket as usize], self.keys) = (places, self.keys + 1);
            return Ok(());
        }
        Err(all.into_vec())
    }

    pub fn take_changes(&mut self) -> Vec<Range<usize>> {
        let Some(mut rows) = self.changed.replace(Vec::new()) else {
            return std::iter::once(0..size_of_val(&self.words[..])).collect();
        };
        rows.sort_unstable();
        let runs = rows.chunk_by(|&a, &b| b <= a + 1);
        runs.map(|run| 4 * start(run[0])..4 * start(run[run.len() - 1] + 1))
            .collect()
    }
}
