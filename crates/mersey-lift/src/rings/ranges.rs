//! The map from the addresses of rings to what stands for them on the host.

use mersey_gcn::Ring;
use mersey_ir::{Output, Port};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::addresses::{Numbers, gcd};

/// What stands for a range on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Input(Port),
    Output(Port),
    Export(Output),
}

/// One dword of each of `count` vertices. That of vertex `v` is at dword `base + v * stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RingRange {
    pub ring: Ring,
    pub base: u32,
    pub stride: u32,
    pub count: u32,
    pub home: Home,
}

impl RingRange {
    /// A range of one dword.
    pub fn single(ring: Ring, base: u32, home: Home) -> Self {
        Self {
            ring,
            base,
            stride: 1,
            count: 1,
            home,
        }
    }

    pub fn address(&self, vertex: u32) -> u32 {
        self.base.wrapping_add(vertex.wrapping_mul(self.stride))
    }
}

/// Which vertex of a range an access names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vertex {
    Fixed(u32),
    /// The one with the thread's number.
    Own,
    /// The address says which.
    Computed,
}

/// The ranges that an access may touch. Where they overlap, the first counts.
#[derive(Debug, Default)]
pub(crate) struct Touched {
    pub ranges: SmallVec<[(RingRange, Vertex); 1]>,
    /// It may touch something besides its one range, so its address must be tested.
    pub is_open: bool,
}

/// RingRanges, of which the earlier hide the later.
#[derive(Clone, Debug, Default)]
pub(crate) struct RingRanges {
    pub list: Vec<RingRange>,
    /// The range and the vertex at each address.
    at: FxHashMap<(Ring, u32), (usize, u32)>,
}

impl Extend<RingRange> for RingRanges {
    fn extend<I: IntoIterator<Item = RingRange>>(&mut self, ranges: I) {
        for range in ranges {
            for vertex in 0..range.count {
                self.at
                    .entry((range.ring, range.address(vertex)))
                    .or_insert((self.list.len(), vertex));
            }
            self.list.push(range);
        }
    }
}

impl RingRanges {
    /// The index of the range at an address, and the vertex.
    pub fn at(&self, ring: Ring, address: u32) -> Option<(usize, u32)> {
        self.at.get(&(ring, address)).copied()
    }

    /// What an access reaches, given its addresses in each thread.
    pub fn reach(&self, ring: Ring, threads: &[Numbers]) -> Touched {
        let (mut touches, mut is_open) = (Vec::new(), false);
        for (addresses, thread) in threads.iter().zip(0..) {
            match *addresses {
                Numbers::Listed(ref list) => {
                    for &address in list {
                        let touch = self.at(ring, address);
                        is_open |= touch.is_none();
                        touches
                            .extend(touch.map(|(range, vertex)| (range, Some((vertex, thread)))));
                    }
                }
                Numbers::Spaced { least, step } => {
                    // A product may wrap round, which keeps only the step's factors of two. An
                    // index that is added to first may make `least` negative.
                    let step = step & step.wrapping_neg();
                    let meets = |range: &RingRange| {
                        let period = if range.count == 1 {
                            step
                        } else {
                            gcd(step, range.stride)
                        };
                        (i64::from(least as i32) - i64::from(range.base)) % i64::from(period) == 0
                    };
                    let ranges = self
                        .list
                        .iter()
                        .enumerate()
                        .filter(|(_, range)| range.ring == ring && meets(range));
                    touches.extend(ranges.map(|(range, _)| (range, None)));
                    is_open = true;
                }
            }
        }
        touches.sort_unstable();
        let ranges = SmallVec::from_iter(touches.chunk_by(|a, b| a.0 == b.0).map(|touches| {
            let (range, first) = (self.list[touches[0].0], touches[0].1);
            let all = |holds: &dyn Fn(u32, u32) -> bool| {
                touches
                    .iter()
                    .all(|it| it.1.is_some_and(|(vertex, thread)| holds(vertex, thread)))
            };
            let vertex = match first {
                _ if range.count == 1 => Vertex::Fixed(0),
                _ if threads.len() > 1 && all(&|vertex, thread| vertex == thread) => Vertex::Own,
                Some((first, _)) if all(&|vertex, _| vertex == first) => Vertex::Fixed(first),
                _ => Vertex::Computed,
            };
            (range, vertex)
        }));
        Touched {
            is_open: is_open || ranges.len() > 1,
            ranges,
        }
    }
}
