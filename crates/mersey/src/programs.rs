//! The programs that a resolver knows, by the memory that they came from.

use std::collections::BTreeSet;
use std::ops::{Index, Range};
use std::sync::Arc;

use crate::code::Code;

/// The bits of an address within a granule, by which programs are indexed.
const GRANULE_BITS: u32 = 10;

#[derive(Debug, Default)]
pub(crate) struct Programs {
    /// A program keeps its number until it is removed. Then the number is free.
    all: Vec<Option<Arc<Code>>>,
    free: Vec<u32>,
    /// Each granule with each program that has code in it.
    by_granule: BTreeSet<(u64, u32)>,
}

/// A program whose analysis failed has no ranges of its own, but it has an address.
fn ranges(code: &Code) -> impl Iterator<Item = Range<u64>> {
    code.ranges()
        .chain(std::iter::once(code.address..code.address + 1))
}

fn granules(code: &Code) -> impl Iterator<Item = u64> {
    ranges(code).flat_map(|it| it.start >> GRANULE_BITS..it.end.div_ceil(1 << GRANULE_BITS))
}

impl Index<u32> for Programs {
    type Output = Arc<Code>;

    #[inline]
    fn index(&self, number: u32) -> &Arc<Code> {
        self.all[number as usize]
            .as_ref()
            .expect("a program is forgotten before it is removed")
    }
}

impl Programs {
    pub fn insert(&mut self, code: Code) -> u32 {
        let number = self.free.pop().unwrap_or_else(|| {
            self.all.push(None);
            self.all.len() as u32 - 1
        });
        self.by_granule
            .extend(granules(&code).map(|it| (it, number)));
        self.all[number as usize] = Some(Arc::new(code));
        number
    }

    pub fn remove(&mut self, number: u32) {
        if let Some(code) = self.all[number as usize].take() {
            granules(&code).for_each(|it| _ = self.by_granule.remove(&(it, number)));
            self.free.push(number);
        }
    }

    /// The programs that have code at any of some addresses.
    pub fn within(&self, addresses: Range<u64>) -> BTreeSet<u32> {
        if addresses.is_empty() {
            return BTreeSet::new();
        }
        let near = self.by_granule.range(
            (addresses.start >> GRANULE_BITS, 0)..=((addresses.end - 1) >> GRANULE_BITS, u32::MAX),
        );
        let overlaps = |code: Range<u64>| code.start < addresses.end && addresses.start < code.end;
        near.map(|it| it.1)
            .filter(|&it| ranges(&self[it]).any(overlaps))
            .collect()
    }
}
