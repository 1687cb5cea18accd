//! Joins the groups that copies connect into bundles, each of which then gets one row of registers.
//!
//! Two cells may share a register unless they hold different values at once, as in Boissinot et
//! al., "Revisiting Out-of-SSA Translation".
//!
//! After `b = a`, the two cells hold one value, so they may share a register while both are live.
//! If `a` is then written again before the last read of `b`, they may not.

use std::ops::Range;

use super::liveness::Liveness;
use super::spans::{List, clash};
use crate::code::{Code, Home};
use crate::operand::Cell;

/// A bundle grows no wider than its widest group, or this.
const WIDTH: i32 = 4;
/// It takes in no more once it has so many spans, which bounds the work.
const MAX_SPANS: u32 = 512;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bundle {
    /// Its first list of spans. Each of its registers has one.
    first: u32,
    /// How many registers it takes. None, once it has gone into another.
    pub width: u8,
    pub is_half: bool,
    pub home: Home,
    /// A group in it must lie [low](Home::Low).
    pub is_low: bool,
    /// The bundle that it went into, or itself, and where in that it starts.
    parent: (u32, i32),
}

impl Bundle {
    /// Its entries of [`Liveness::lists`].
    pub fn columns(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.width)
    }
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

    /// The lists of the cells become those of the bundles.
    pub fn build(&mut self, code: &Code, liveness: &mut Liveness) {
        self.0.clear();
        self.0
            .extend(code.groups.iter().enumerate().map(|(at, group)| Bundle {
                first: group.first,
                width: group.count,
                is_half: group.is_half,
                home: group.home,
                is_low: group.home == Home::Low,
                parent: (at as u32, 0),
            }));
        // The copies at the end of a loop, which run most, come first that way.
        for inst in code.insts.iter().rev().filter(|it| it.is_copy()) {
            let [mut wide, mut narrow] =
                [inst.destination, inst.sources[0]].map(|it| self.find(code, it.number));
            let size = |at: usize| {
                (
                    self.0[at].width,
                    liveness.lists[self.0[at].first as usize].length,
                )
            };
            if size(wide.0) < size(narrow.0) {
                (wide, narrow) = (narrow, wide);
            }
            self.join([wide.0, narrow.0], wide.1 - narrow.1, liveness);
        }
    }

    /// Puts bundle `narrow` at column `offset` of `wide`, if it fits there.
    fn join(&mut self, [wide, narrow]: [usize; 2], offset: i32, liveness: &mut Liveness) {
        let Ok([outer, inner]) = self.0.get_disjoint_mut([wide, narrow]) else {
            return;
        };
        let (width, end) = (i32::from(outer.width), offset + i32::from(inner.width));
        let is_fixed = |it: &Bundle| matches!(it.home, Home::Fixed(_));
        if offset < 0 || end > width.max(WIDTH) || is_fixed(outer) || is_fixed(inner) {
            return;
        }
        // There is room down there for all that are narrow.
        if (inner.is_low || inner.is_half) && width > WIDTH {
            return;
        }
        // What cannot be spilled must not be crowded into the registers that have halves.
        if inner.is_half != outer.is_half && ![inner.home, outer.home].contains(&Home::Anywhere) {
            return;
        }
        let Liveness { pool, lists, .. } = liveness;
        let mut pairs =
            (lists[inner.columns()].iter()).zip(&lists[outer.columns()][offset as usize..]);
        if pairs.any(|(&few, &many)| {
            few.length + many.length > MAX_SPANS || clash(pool.get(few), pool.get(many)).is_some()
        }) {
            return;
        }
        if end > width {
            let first = lists.len();
            lists.extend_from_within(outer.columns());
            lists.resize(first + end as usize, List::default());
            (outer.first, outer.width) = (first as u32, end as u8);
        }
        for (from, to) in inner.columns().zip(outer.columns().skip(offset as usize)) {
            let few = lists[from];
            pool.merge(&mut lists[to], few);
        }
        if inner.home == Home::Anywhere {
            outer.home = Home::Anywhere;
        }
        outer.is_low |= inner.is_low;
        outer.is_half |= inner.is_half;
        (inner.parent, inner.width) = ((wide as u32, offset), 0);
    }
}
