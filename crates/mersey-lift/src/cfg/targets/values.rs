//! What the search for targets knows of a register: a few terms, of which it is one.

use std::collections::BTreeSet;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::cfg::source::Location;

/// The most terms that are listed, and so the most targets of one jump.
pub(super) const MAX_TERMS: usize = 256;
/// The most words that one term may follow from.
const MAX_PINS: usize = 8;

/// A word that the CPU can read before the draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Word {
    Root(u8),
    At(Location),
    /// The low or the high half of a known address.
    Half(u64, bool),
}

impl Word {
    /// The high half of a pointer whose low half this is.
    pub fn next(self) -> Self {
        match self {
            Self::Root(number) => Self::Root(number + 1),
            Self::At(location) => Self::At(location.plus(4)),
            Self::Half(address, _) => Self::Half(address, true),
        }
    }

    /// Whether it may differ between two draws with the same code.
    fn varies(self) -> bool {
        !matches!(self, Self::At(it) if !it.is_in_fetch_shader())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Symbol {
    Number(u32),
    /// A word plus a number.
    Sum(Word, u32),
    /// The high half of a pointer, with whatever has been carried into it.
    Carried(Word),
}

/// Words, each with the bits of it that matter.
pub(super) type Pins = SmallVec<[(Word, u32); 1]>;

/// A symbol that is right as long as some words are as in this draw.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    pub symbol: Symbol,
    pub pins: Pins,
}

impl Term {
    pub fn of(symbol: Symbol) -> Self {
        Self {
            symbol,
            pins: Pins::new(),
        }
    }

    /// `None` if that makes too many.
    pub fn pinned(mut self, more: &[(Word, u32)]) -> Option<Self> {
        self.pins.extend_from_slice(more);
        self.pins.sort_unstable();
        self.pins.dedup();
        (self.pins.len() <= MAX_PINS).then_some(self)
    }

    fn varies(&self) -> bool {
        let own = matches!(self.symbol, Symbol::Sum(it, _) | Symbol::Carried(it) if it.varies());
        own || self.pins.iter().any(|it| it.0.varies())
    }
}

/// The values that a register may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Values {
    /// In order. None, on a path that no wave takes; absent, if they are not known.
    pub terms: Option<Rc<[Term]>>,
    /// The least and the greatest, with a sign.
    pub bounds: [i32; 2],
}

impl Values {
    pub const ANY: Self = Self {
        terms: None,
        bounds: [i32::MIN, i32::MAX],
    };

    /// These terms, unless one is not known or they are too many.
    pub fn of(terms: impl IntoIterator<Item = Option<Term>>) -> Self {
        let terms: Option<BTreeSet<Term>> = terms.into_iter().collect();
        Self {
            terms: terms.filter(|it| it.len() <= MAX_TERMS).map(Rc::from_iter),
            ..Self::ANY
        }
    }

    pub fn one(symbol: Symbol) -> Self {
        Self::of([Some(Term::of(symbol))])
    }

    pub fn numbers(numbers: impl IntoIterator<Item = u32>) -> Self {
        Self::of(
            numbers
                .into_iter()
                .map(|it| Some(Term::of(Symbol::Number(it)))),
        )
    }

    pub fn len(&self) -> usize {
        self.terms.as_ref().map_or(0, |it| it.len())
    }

    /// The one number that it is in every draw.
    pub fn constant(&self) -> Option<u32> {
        match self.terms.as_deref()? {
            [
                Term {
                    symbol: Symbol::Number(number),
                    pins,
                },
            ] if pins.is_empty() => Some(*number),
            _ => None,
        }
    }

    /// Whether its terms follow from the code alone.
    pub fn is_closed(&self) -> bool {
        self.terms
            .as_ref()
            .is_some_and(|it| !it.iter().any(Term::varies))
    }

    pub fn join(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        let ([a, b], [c, d]) = (self.bounds, other.bounds);
        let terms = self.terms.as_ref().zip(other.terms.as_ref());
        let both = terms.map_or(Self::ANY, |(x, y)| {
            Self::of(x.iter().chain(&**y).cloned().map(Some))
        });
        Self {
            bounds: [a.min(c), b.max(d)],
            ..both
        }
    }

    /// Those within some bounds. If the bounds are near, then every number between them takes the
    /// place of what only this draw gives, so that the code serves every draw.
    pub fn within(&self, [low, high]: [i64; 2]) -> Self {
        let [low, high] = [
            low.max(self.bounds[0].into()),
            high.min(self.bounds[1].into()),
        ];
        let is_inside = |term: &&Term| match term.symbol {
            Symbol::Number(it) if term.pins.is_empty() => {
                (low..=high).contains(&(it as i32).into())
            }
            _ => true,
        };
        let listed = match &self.terms {
            _ if high - low < MAX_TERMS as i64 && !self.is_closed() => {
                Self::numbers((low..=high).map(|it| it as u32))
            }
            Some(terms) => Self::of(terms.iter().filter(is_inside).cloned().map(Some)),
            None => Self::ANY,
        };
        let bounds = if low <= high {
            [low as i32, high as i32]
        } else {
            self.bounds
        };
        Self { bounds, ..listed }
    }
}
