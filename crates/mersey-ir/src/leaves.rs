//! The table of the values that have no arguments. It is probed linearly and never loses an entry, so
//! one look serves both to find a value and to add it.

use crate::Value;

const NONE: Value = Value::NONE;
const FEWEST_SLOTS: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Leaves {
    /// Each value with its hash. Their number is a power of two, and half of them are empty.
    slots: Vec<(u32, Value)>,
    count: usize,
    /// The memory into which the table grows.
    spare: Vec<(u32, Value)>,
}

impl Leaves {
    /// Empties the table, and makes room for about `expected` values.
    pub fn reset(&mut self, expected: usize) {
        self.slots.clear();
        self.slots.resize(
            (2 * expected).next_power_of_two().max(FEWEST_SLOTS),
            (0, NONE),
        );
        self.count = 0;
    }

    /// The value, or else the slot where it belongs.
    #[inline(always)]
    pub fn find(&self, hash: u32, is_it: impl Fn(Value) -> bool) -> Result<Value, usize> {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            match self.slots[at] {
                (_, NONE) => return Err(at),
                (known, value) if known == hash && is_it(value) => return Ok(value),
                _ => at += 1,
            }
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, at: usize, entry: (u32, Value)) {
        self.slots[at] = entry;
        self.count += 1;
        if 2 * self.count > self.slots.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let mut entries = std::mem::take(&mut self.spare);
        entries.extend(self.slots.iter().filter(|it| it.1 != NONE));
        self.reset(2 * entries.len() - 2);
        for entry in entries.drain(..) {
            if let Err(at) = self.find(entry.0, |_| false) {
                self.insert(at, entry);
            }
        }
        self.spare = entries;
    }
}
