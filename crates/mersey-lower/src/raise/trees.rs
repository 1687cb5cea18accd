//! Finds reductions and scans, however they are spelt.
//!
//! GCN has no instruction for either. A compiler builds one from swizzles, lane reads and constant
//! masks, and each has its own way. So no shape is matched. Instead, each value that is made of
//! just one *leaf* gets the set of the leaf's lanes that it combines, for each of its own lanes:
//!
//! ```text
//! %1 = swizzle(xor 1) %leaf       ; lane 0 has {1},    lane 1 has {0},    lane 2 has {3}
//! %2 = add %1, %leaf              ; lane 0 has {0, 1}, lane 1 has {0, 1}, lane 2 has {2, 3}
//! ```
//!
//! If every lane has all lanes, the value is a reduction. If each has those up to itself, it is a
//! scan. A sum in which some lane counts twice is neither.

use std::array::from_fn;

use mersey_ir::{Function, Lanes, Op, Prefix, Reduction, Schedule, Table, Type, Value};

use super::NONE;
use super::lane_constants::{LANES, LaneConstants};

/// What becomes of a sum of floats, whose last bits depend on its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sums {
    KeepOrder,
    AnyOrder,
}

/// The most values that are followed, which bounds the memory.
const MAX_TREES: usize = 1 << 14;

#[derive(Clone, Copy, Debug)]
struct Tree {
    /// `NONE` while no lane has anything.
    leaf: Value,
    reduction: Option<Reduction>,
    /// For each lane, the lanes of the leaf that it combines.
    sets: [u64; LANES],
    /// The lanes that hold something else.
    junk: u64,
    /// The lanes that hold `filler`. Their sets are empty.
    filled: u64,
    filler: u32,
}

fn lanes_where(test: impl Fn(usize) -> bool) -> u64 {
    (0..LANES).fold(0, |bits, lane| bits | u64::from(test(lane)) << lane)
}

/// The one value that two have, where either may have none.
fn agreed<T: PartialEq + Copy>(a: T, b: T, none: T) -> Option<T> {
    if a == none {
        Some(b)
    } else {
        (b == none || a == b).then_some(a)
    }
}

impl Tree {
    const JUNK: Self = Self {
        leaf: NONE,
        reduction: None,
        sets: [0; LANES],
        junk: u64::MAX,
        filled: 0,
        filler: 0,
    };

    fn leaf(leaf: Value) -> Self {
        Self {
            leaf,
            sets: from_fn(|lane| 1 << lane),
            junk: 0,
            ..Self::JUNK
        }
    }

    fn constant(filler: u32) -> Self {
        Self {
            junk: 0,
            filled: u64::MAX,
            filler,
            ..Self::JUNK
        }
    }

    fn moved(&self, source: impl Fn(usize) -> usize) -> Self {
        let moved = |bits: u64| {
            if bits == 0 {
                0
            } else {
                lanes_where(|lane| bits >> source(lane) & 1 != 0)
            }
        };
        Self {
            sets: from_fn(|lane| self.sets[source(lane) % LANES]),
            junk: moved(self.junk),
            filled: moved(self.filled),
            ..*self
        }
    }

    fn selected(mask: u64, a: &Self, b: &Self) -> Option<Self> {
        let mut filled = [a.filled & mask, b.filled & !mask];
        let mut junk = a.junk & mask | b.junk & !mask;
        if filled[0] != 0 && a.filler != b.filler {
            junk |= std::mem::take(&mut filled[1]);
        }
        Some(Self {
            leaf: agreed(a.leaf, b.leaf, NONE)?,
            reduction: agreed(a.reduction, b.reduction, None)?,
            sets: from_fn(|lane| {
                if mask >> lane & 1 != 0 {
                    a.sets[lane]
                } else {
                    b.sets[lane]
                }
            }),
            junk,
            filled: filled[0] | filled[1],
            filler: if filled[0] != 0 { a.filler } else { b.filler },
        })
    }

    /// Whether combining with its filler changes nothing. Infinity would replace a NaN.
    fn is_filler_neutral(&self, reduction: Reduction) -> bool {
        self.filler == reduction.neutral().1
            && !matches!(reduction, Reduction::FMin | Reduction::FMax)
    }

    fn combined(reduction: Reduction, a: &Self, b: &Self) -> Option<Self> {
        let spoilt = |it: &Self| {
            it.junk
                | if it.is_filler_neutral(reduction) {
                    0
                } else {
                    it.filled
                }
        };
        let mut junk = spoilt(a) | spoilt(b);
        let twice: [u64; LANES] = from_fn(|lane| a.sets[lane] & b.sets[lane]);
        if !reduction.is_idempotent() && twice != [0; LANES] {
            junk |= lanes_where(|lane| twice[lane] != 0);
        }
        Some(Self {
            leaf: agreed(a.leaf, b.leaf, NONE)?,
            reduction: agreed(
                agreed(a.reduction, b.reduction, None)?,
                Some(reduction),
                None,
            )?,
            sets: from_fn(|lane| a.sets[lane] | b.sets[lane]),
            junk,
            filled: a.filled & b.filled & !junk,
            filler: reduction.neutral().1,
        })
    }

    /// The operation on the leaf that it is, in a wave of so many lanes.
    fn op(&self, lanes: usize) -> Option<Op> {
        let (reduction, all) = (self.reduction?, u64::MAX >> (LANES - lanes));
        let has = |set: &dyn Fn(usize) -> u64| (0..lanes).all(|lane| self.sets[lane] == set(lane));
        let is_same = || has(&|_| self.sets[0]);
        Some(match self.sets[0] {
            _ if self.junk & all != 0 => return None,
            0 if self.is_filler_neutral(reduction) && has(&|lane| (1 << lane) - 1) => {
                Op::Scan(reduction, Prefix::Exclusive)
            }
            1 if has(&|lane| u64::MAX >> (LANES - 1 - lane)) => {
                Op::Scan(reduction, Prefix::Inclusive)
            }
            set if set == all && is_same() => Op::Reduce(reduction, Lanes::All),
            0xffff_ffff if is_same() => Op::Reduce(reduction, Lanes::Low),
            0xffff_ffff_0000_0000 if is_same() => Op::Reduce(reduction, Lanes::High),
            _ => return None,
        })
    }
}

#[derive(Debug, Default)]
pub(super) struct Trees {
    /// The place of each value's tree, from 1.
    places: Table<Value, u32>,
    trees: Vec<Tree>,
    constants: LaneConstants,
    found: Vec<(Value, Op, Value)>,
}

impl Trees {
    /// Replaces each value that is a reduction or a scan. True if there was one.
    pub fn raise(&mut self, function: &mut Function, schedule: &Schedule, sums: Sums) -> bool {
        self.places.reset(function.value_count(), 0);
        self.trees.clear();
        self.constants.clear();
        let is_swizzle = |op| matches!(op, Op::Swizzle(_) | Op::QuadSwizzle(_));
        for &value in schedule
            .all()
            .iter()
            .skip_while(|&&it| !is_swizzle(function[it].op))
        {
            let inst = &function[value];
            let [a, b, c, _] = inst.args;
            let is_grown = self.places[a] | self.places[b] | self.places[c] != 0;
            match inst.op {
                op if is_swizzle(op) => {}
                _ if !is_grown => continue,
                // What a correction mends, the lowering of a reduction gets right by itself.
                Op::Cast | Op::Pick(_) => {
                    let picked = self.tree(a).filter(|_| inst.op != Op::Cast);
                    let found = picked
                        .and_then(|it| Some((value, it.op(function.lanes() as usize)?, it.leaf)));
                    self.found.extend(found);
                    self.places[value] = self.places[a];
                    continue;
                }
                Op::Flush
                    if self.tree(a).is_some_and(|it| {
                        it.reduction.is_some_and(|it| it.neutral().0 == Type::F32)
                    }) =>
                {
                    self.places[value] = self.places[a];
                    continue;
                }
                _ => {}
            }
            let Some(tree) = self.grow(function, value, sums) else {
                continue;
            };
            let op = tree.op(function.lanes() as usize);
            self.found.extend(op.map(|op| (value, op, tree.leaf)));
            if self.trees.len() < MAX_TREES {
                self.trees.push(tree);
                self.places[value] = self.trees.len() as u32;
            }
        }
        let has_found = !self.found.is_empty();
        for (value, op, leaf) in self.found.drain(..) {
            function.replace(value, op, [leaf, NONE, NONE, NONE]);
        }
        has_found
    }

    fn tree(&self, value: Value) -> Option<&Tree> {
        self.trees
            .get((self.places[value] as usize).checked_sub(1)?)
    }

    /// The tree of an argument, beside one whose leaf is known.
    fn beside(&self, function: &Function, value: Value, leaf: Value) -> Tree {
        match (self.tree(value), function.as_constant(value)) {
            _ if bare(function, value) == leaf => Tree::leaf(leaf),
            (Some(tree), _) if tree.leaf == leaf => *tree,
            (_, Some(bits)) => Tree::constant(bits),
            _ if let Some([read, lane]) = function.made_by(bare(function, value), Op::ReadLane)
                && let Some(lane) = function.as_constant(lane)
                && bare(function, read) == leaf =>
            {
                Tree::leaf(leaf).moved(|_| lane as usize)
            }
            _ => Tree::JUNK,
        }
    }

    fn grow(&mut self, function: &Function, value: Value, sums: Sums) -> Option<Tree> {
        let inst = &function[value];
        let [a, b, c, _] = inst.args;
        let pair = |it: &Self, pair: [Value; 2]| {
            // If one tree is the other's leaf, the younger is the one that grows.
            let leaf = pair
                .iter()
                .filter_map(|&arg| Some(it.tree(arg)?.leaf))
                .max()?;
            Some(pair.map(|arg| it.beside(function, arg, leaf)))
        };
        match inst.op {
            Op::Swizzle(_) | Op::QuadSwizzle(_) => {
                let source = |lane: usize| inst.op.source_lane(lane as u32).unwrap_or(0) as usize;
                // A finished reduction is the leaf of whatever follows.
                let is_open = |it: &&Tree| {
                    it.junk != u64::MAX
                        && !matches!(it.op(function.lanes() as usize), Some(Op::Reduce(..)))
                };
                Some(match self.tree(a).filter(is_open) {
                    Some(tree) => tree.moved(source),
                    None => Tree::leaf(bare(function, a)).moved(source),
                })
            }
            Op::ReadLane => {
                let lane = function.as_constant(b)? as usize;
                Some(self.tree(a)?.moved(|_| lane))
            }
            Op::Select => {
                let mask = self.constants.mask(function, a)?;
                let [b, c] = pair(self, [b, c])?;
                Tree::selected(mask, &b, &c)
            }
            Op::FAdd if sums == Sums::KeepOrder => None,
            op if inst.ty != Type::F64 => {
                let (reduction, [a, b]) = (Reduction::of(op)?, pair(self, [a, b])?);
                Tree::combined(reduction, &a, &b).filter(|it| it.junk != u64::MAX)
            }
            _ => None,
        }
    }
}

/// A value without its casts.
fn bare(function: &Function, value: Value) -> Value {
    function
        .made_by(value, Op::Cast)
        .map_or(value, |[inner, _]| inner)
}
