//! What compilers and engines write across lanes, which mersey has a cheap way for. Each idiom has near
//! misses: the same code with one thing changed, for which that way would be wrong.

mod atomics;
mod loops;
mod trees;

use super::builder::Builder;

/// A kind of code that lanes take part in together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idiom {
    /// Swizzles within quads.
    Quads,
    /// A reduction of the wave.
    Reduction,
    /// A scan of the wave.
    Scan,
    /// A wave fills LDS in a loop, and then reads it.
    Tile,
    /// One lane does an atomic for the wave.
    Aggregate,
    /// The same, and each lane takes a slot.
    Append,
    /// A loop that serves one value of an index in each turn.
    Waterfall,
    /// A vote that skips what no lane wants.
    Vote,
    /// A loop that lanes return from, which computes a scalar afresh in each turn.
    Return,
}

impl Idiom {
    /// Every idiom.
    pub const ALL: [Self; 9] = {
        use Idiom::*;
        [
            Quads, Reduction, Scan, Tile, Aggregate, Append, Waterfall, Vote, Return,
        ]
    };
}

/// Whether a statement is its idiom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It is.
    Exact,
    /// It only looks so.
    NearMiss,
}

impl Builder {
    /// An exact VGPR that differs between lanes as the program starts.
    fn varying(&mut self) -> u8 {
        self.rng.u8(8..13)
    }

    pub fn idiom(&mut self, idiom: Idiom, fit: Fit) {
        // Each idiom numbers its near misses from 1, and takes this modulo their count.
        let miss = (fit == Fit::NearMiss).then(|| self.rng.u8(..60));
        let miss = |count: u8| miss.map_or(0, |it| it % count + 1);
        match idiom {
            Idiom::Quads => self.quads(miss(1)),
            Idiom::Reduction => self.reduction(miss(4)),
            Idiom::Scan => self.scan(miss(3)),
            Idiom::Tile => self.tile(miss(1)),
            Idiom::Aggregate => self.aggregate(miss(4)),
            Idiom::Append => self.append(miss(4)),
            Idiom::Waterfall => self.served_in_turns(miss(5)),
            Idiom::Vote => self.saving_vote(miss(1)),
            Idiom::Return => self.returning_loop(miss(2)),
        }
    }
}
