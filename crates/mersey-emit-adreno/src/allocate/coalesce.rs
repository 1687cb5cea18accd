//! Joins the groups that copies connect into bundles, each of which then gets one row of registers.
//!
//! Two cells may share a register unless they hold different values at once, as in Boissinot et
//! al., "Revisiting Out-of-SSA Translation".
//!
//! After `b = a`, the two cells hold one value, so they may share a register while both are live.
//! If `a` is then written again before the last read of `b`, they may not.

use smallvec::SmallVec;

use super::liveness::{Liveness, Span, tidy};
use crate::code::{Cell, Code, Home};

/// A bundle grows no wider than its widest group, or this.
const WIDTH: i32 = 4;
/// It takes in no more once it has so many spans, which bounds the work.
const MAX_SPANS: usize = 512;

pub(super) type Spans = SmallVec<[Span; 2]>;

/// A span of `many` where `few` has another value. Each list is in order.
#[inline]
pub(super) fn clash(few: &[Span], many: &[Span]) -> Option<Span> {
    few.iter().find_map(|span| {
        let later = &many[many.partition_point(|it| it.end <= span.start)..];
        let mut overlapping = later.iter().take_while(|it| it.start < span.end);
        overlapping.find(|it| it.value != span.value).copied()
    })
}

#[derive(Clone, Debug)]
pub(super) struct Bundle {
    /// The spans of each of its registers. None, once it has gone into another.
    pub columns: SmallVec<[Spans; 1]>,
    pub is_half: bool,
    pub home: Home,
    /// A group in it must lie [low](Home::Low).
    pub is_low: bool,
    /// The bundle that it went into, or itself, and where in that it starts.
    parent: (u32, i32),
}

#[derive(Debug, Default)]
pub(super) struct Bundles(pub Vec<Bundle>);

impl Bundles {
    /// The bundle of a cell, and its column there.
    #[inline]
    pub fn find(&self, code: &Code, cell: Cell) -> (usize, i32) {
        let mut at = code.owners[cell as usize];
        let mut column = (cell - code.groups[at as usize].first) as i32;
        while self.0[at as usize].parent.0 != at {
            column += self.0[at as usize].parent.1;
            at = self.0[at as usize].parent.0;
        }
        (at as usize, column)
    }

    pub fn build(&mut self, code: &Code, liveness: &Liveness) {
        self.0.clear();
        self.0
            .extend(code.groups.iter().zip(0..).map(|(group, at)| {
                Bundle {
                    columns: (0..group.count.into())
                        .map(|at: u32| liveness.of(group.first + at).into())
                        .collect(),
                    is_half: group.is_half,
                    home: group.home,
                    is_low: group.home == Home::Low,
                    parent: (at, 0),
                }
            }));
        // The copies at the end of a loop, which run most, come first that way.
        for inst in code.insts.iter().rev().filter(|it| it.is_copy()) {
            let mut ends = [inst.destination, inst.sources[0]].map(|it| self.find(code, it.number));
            ends.sort_by_key(|&(at, _)| {
                std::cmp::Reverse((self.0[at].columns.len(), self.0[at].columns[0].len()))
            });
            self.join(ends[0].0, ends[1].0, ends[0].1 - ends[1].1);
        }
    }

    /// Puts bundle `narrow` at column `offset` of `wide`, if it fits there.
    fn join(&mut self, wide: usize, narrow: usize, offset: i32) {
        let Ok([outer, inner]) = self.0.get_disjoint_mut([wide, narrow]) else {
            return;
        };
        let width = outer.columns.len() as i32;
        let end = offset + inner.columns.len() as i32;
        let is_fixed = |it: &Bundle| matches!(it.home, Home::Fixed(_));
        if offset < 0 || end > width.max(WIDTH) || is_fixed(outer) || is_fixed(inner) {
            return;
        }
        // There is room down there for all that are narrow.
        if inner.is_low && width > WIDTH {
            return;
        }
        let mut pairs = inner.columns.iter().zip(&outer.columns[offset as usize..]);
        if pairs.any(|(few, many)| few.len() + many.len() > MAX_SPANS || clash(few, many).is_some())
        {
            return;
        }
        outer.columns.resize(width.max(end) as usize, Spans::new());
        for (few, many) in inner
            .columns
            .drain(..)
            .zip(&mut outer.columns[offset as usize..])
        {
            many.extend_from_slice(&few);
            let count = tidy(many);
            many.truncate(count);
        }
        if inner.home == Home::Anywhere {
            outer.home = Home::Anywhere;
        }
        outer.is_low |= inner.is_low;
        inner.parent = (wide as u32, offset);
    }
}
