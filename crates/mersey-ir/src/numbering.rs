//! The table of values that are shared. It is probed linearly and never loses an entry, so one look
//! serves both to find a value and to add it.

use crate::Value;

const FEWEST_SLOTS: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Numbering {
    /// Each value with its hash. Their number is a power of two, and half of them are empty.
    slots: Vec<(u32, Value)>,
    count: usize,
    /// The memory into which the table grows.
    spare: Vec<(u32, Value)>,
}

/// Where a value that was not found belongs.
pub(crate) struct Vacancy(usize, u32);

impl Numbering {
    /// Empties the table, and makes room for about `expected` values.
    pub fn reset(&mut self, expected: usize) {
        self.slots.clear();
        self.slots.resize(
            (2 * expected).next_power_of_two().max(FEWEST_SLOTS),
            (0, Value::NONE),
        );
        self.count = 0;
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, is_it: impl Fn(Value) -> bool) -> Result<Value, Vacancy> {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            match self.slots[at] {
                (_, Value::NONE) => return Err(Vacancy(at, hash)),
                (known, value) if known == hash && is_it(value) => return Ok(value),
                _ => at += 1,
            }
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, Vacancy(at, hash): Vacancy, value: Value) {
        self.slots[at] = (hash, value);
        self.count += 1;
        if 2 * self.count > self.slots.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let mut entries = std::mem::take(&mut self.spare);
        entries.extend(self.slots.iter().filter(|it| it.1 != Value::NONE));
        self.reset(2 * entries.len() - 2);
        for (hash, value) in entries.drain(..) {
            if let Err(vacancy) = self.find(hash, |_| false) {
                self.insert(vacancy, value);
            }
        }
        self.spare = entries;
    }
}
