//! Values that are made only if they are read, and then in the block where they were written.

use mersey_gcn::Logic;
use mersey_interface::Constant;
use mersey_ir::{Block, Op, Relation, ResourceId, Type, Value};

use super::RegisterFile;

use super::def::{Def, Half, Kind};
use super::demand::Demand;
use crate::cfg::Location;

/// Through how many writes a demand is followed. From there on it is for all lanes.
const MAX_WRITES: u32 = 8;

/// An operation in which each bit of the result follows from the same bit of two operands.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Bitwise {
    Logic(Logic),
    /// The first if this holds, and otherwise the second.
    Select(Value),
}

/// How to make a value that may never be needed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Recipe {
    /// A VGPR that has `value` in the lanes of `mask`, and `previous` in the others.
    Write {
        value: Def,
        mask: Value,
        previous: Def,
    },
    /// The boolean `op(a, b)` in the lanes of `mask`, and false in the others.
    Test {
        op: Op,
        a: Value,
        b: Value,
        mask: Value,
    },
    /// Whether the signed `a + b` overflowed to give `sum`.
    Overflow { a: Value, b: Value, sum: Value },
    /// An [open](super::bitwise) operation, and how many lead to it with this one.
    Open(Bitwise, [Def; 2], u8),
    /// Whether the result of one has any bit set.
    IsNonzero(Def),
    /// A dword of a uniform buffer.
    Uniform(ResourceId, u16),
    /// A half of the address of a place in the code.
    Address(Location, Half),
    /// The index of an instance, divided by the step rate in this register.
    Step(Value, u16),
}

impl Recipe {
    /// A test for the whole wave.
    pub fn test(op: Op, a: Value, b: Value) -> Self {
        let mask = Value::TRUE;
        Self::Test { op, a, b, mask }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Deferred {
    recipe: Recipe,
    block: Block,
    origin: u32,
    pub made: Value,
    /// For a write: the last mask that it was read under, and its value there.
    last_read: [Value; 2],
    need: Need,
}

/// What the phis need of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    /// Only the lanes that it wrote.
    Written,
    /// Some others too.
    Previous,
    Everything,
}

impl Deferred {
    /// Its value, its mask and the previous def, if it is a write to a VGPR.
    #[inline]
    fn write(&self) -> Option<(Def, Value, Def)> {
        match self.recipe {
            Recipe::Write {
                value,
                mask,
                previous,
            } => Some((value, mask, previous)),
            _ => None,
        }
    }

    /// The same, unless its select has been made.
    #[inline]
    fn unmade_write(&self) -> Option<(Def, Value, Def)> {
        self.write().filter(|_| self.made == Value::NONE)
    }
}

impl RegisterFile {
    pub(super) fn defer(&mut self, recipe: Recipe) -> u32 {
        let (block, origin) = (self.b.block(), self.b.origin());
        self.deferred.push(Deferred {
            recipe,
            block,
            origin,
            made: Value::NONE,
            last_read: [Value::NONE; 2],
            need: Need::Nothing,
        });
        self.deferred.len() as u32 - 1
    }

    /// The place whose address a def is the low half of, if it says so.
    pub fn as_address(&self, def: Def) -> Option<Location> {
        match def.kind() {
            Kind::Deferred(index)
                if let Recipe::Address(location, Half::Low) =
                    self.deferred[index as usize].recipe =>
            {
                Some(location)
            }
            _ => None,
        }
    }

    /// The depth of an open operation.
    pub(super) fn depth(&self, index: u32) -> Option<u8> {
        match self.deferred[index as usize].recipe {
            Recipe::Open(.., depth) => Some(depth),
            _ => None,
        }
    }

    /// The value, the mask and the previous def of a write to a VGPR.
    #[inline]
    pub(super) fn as_write(&self, def: Def) -> Option<(Def, Value, Def)> {
        let Kind::Deferred(index) = def.kind() else {
            return None;
        };
        self.deferred[index as usize].write()
    }

    /// A value that equals that of a recipe in the lanes of `mask`.
    pub(super) fn make_in(&mut self, index: u32, ty: Type, mask: Value) -> Value {
        let Deferred {
            made, last_read, ..
        } = self.deferred[index as usize];
        if made != Value::NONE {
            return made;
        }
        if last_read[0] == mask {
            return last_read[1];
        }
        let def = Def::new(Kind::Deferred(index));
        let value = self.merge(def, ty, Demand::of(mask), MAX_WRITES);
        self.deferred[index as usize].last_read = [mask, value];
        value
    }

    /// Merges as many writes as a demand needs, and at most `most` in this way.
    fn merge(&mut self, def: Def, ty: Type, demand: Demand, most: u32) -> Value {
        let write = match def.kind() {
            Kind::Deferred(index) => self.deferred[index as usize],
            Kind::Join(index) => {
                let phi = self.phi(index, [def, Def::BLANK], ty, demand);
                return self.b.cast(phi, ty);
            }
            _ => return self.value(def, ty),
        };
        let Some((value, mask, previous)) = write.unmade_write().filter(|_| most > 0) else {
            return self.value(def, ty);
        };
        if write.last_read[0] != Value::NONE && demand.is_within(write.last_read[0]) {
            return self.b.cast(write.last_read[1], ty);
        }
        // Later reads may share the result, so all of it belongs where the write is.
        self.at(write.block, write.origin, |it| {
            let value = it.value_in(value, ty, mask);
            let Some(rest) = demand.without(&it.b, mask, it.whole) else {
                return value;
            };
            let previous = it.merge(previous, ty, rest, most - 1);
            it.b.select(mask, value, previous)
        })
    }

    /// Notes that a phi needs a def, which it has yet to make.
    pub(super) fn need(&mut self, mut def: Def, ty: Type, mut demand: Demand) {
        for passed in 0.. {
            let deferred = match def.kind() {
                Kind::Join(index) => {
                    self.phi(index, [def, Def::BLANK], ty, demand);
                    return;
                }
                Kind::Deferred(index) => &mut self.deferred[index as usize],
                _ => return,
            };
            let Some((value, mask, previous)) = deferred.unmade_write() else {
                return;
            };
            let (need, rest) = match passed {
                MAX_WRITES.. => (Need::Everything, Some(Demand::ALL)),
                _ => match demand.without(&self.b, mask, self.whole) {
                    None => (Need::Written, None),
                    rest => (Need::Previous, rest),
                },
            };
            let before = deferred.need;
            deferred.need = before.max(need);
            if let (Kind::Join(index), Need::Nothing) = (value.kind(), before) {
                self.phi(index, [value, Def::BLANK], ty, Demand::of(mask));
            }
            match rest {
                Some(rest) if before != Need::Everything => (def, demand) = (previous, rest),
                _ => return,
            }
        }
    }

    /// Cuts each write off from what came before it, if the phis need nothing of that.
    pub(super) fn forget_unneeded_lanes(&mut self) {
        for deferred in self
            .deferred
            .iter_mut()
            .filter(|it| it.need == Need::Written)
        {
            if let Recipe::Write { previous, .. } = &mut deferred.recipe {
                *previous = Def::BLANK;
            }
        }
    }

    /// Builds in another block, for another guest instruction.
    #[inline(always)]
    fn at(&mut self, block: Block, origin: u32, build: impl FnOnce(&mut Self) -> Value) -> Value {
        let resume = (self.b.block(), self.b.origin());
        self.b.switch_to(block);
        self.b.set_origin(origin);
        let value = build(self);
        self.b.switch_to(resume.0);
        self.b.set_origin(resume.1);
        value
    }

    /// Follows a recipe, once. A chain of writes is merged from its oldest.
    pub(super) fn make(&mut self, index: u32, ty: Type) -> Value {
        let Deferred {
            recipe,
            block,
            origin,
            made,
            ..
        } = self.deferred[index as usize];
        if made != Value::NONE {
            return made;
        }
        let has_older =
            matches!(recipe, Recipe::Write { previous, .. } if self.as_write(previous).is_some());
        if !has_older {
            let made = self.at(block, origin, |it| it.cook(recipe, ty));
            self.deferred[index as usize].made = made;
            return made;
        }
        self.make_chain(index, ty)
    }

    fn make_chain(&mut self, index: u32, ty: Type) -> Value {
        let start = self.chain.len();
        let mut next = Some(index);
        while let Some(at) = next.filter(|&at| self.deferred[at as usize].made == Value::NONE) {
            self.chain.push(at);
            next = match self.deferred[at as usize].recipe {
                Recipe::Write { previous, .. } => match previous.kind() {
                    Kind::Deferred(older) => self.as_write(previous).map(|_| older),
                    _ => None,
                },
                _ => None,
            };
        }
        while self.chain.len() > start {
            let at = self.chain.pop().unwrap_or(index) as usize;
            let Deferred {
                recipe,
                block,
                origin,
                ..
            } = self.deferred[at];
            self.deferred[at].made = self.at(block, origin, |it| it.cook(recipe, ty));
        }
        self.deferred[index as usize].made
    }

    fn cook(&mut self, recipe: Recipe, ty: Type) -> Value {
        match recipe {
            Recipe::Write {
                value,
                mask,
                previous,
            } => {
                let (value, previous) = (self.value_in(value, ty, mask), self.value(previous, ty));
                self.b.select(mask, value, previous)
            }
            Recipe::Test { op, a, b, mask } => {
                let test = self.b.test(op, a, b);
                self.b.and(mask, test)
            }
            Recipe::Open(op, defs, _) => self.close(op, defs, ty),
            Recipe::IsNonzero(def) => self.is_nonzero(def),
            Recipe::Uniform(buffer, dword) => self.b.op(Op::Uniform(buffer, dword), ty, []),
            Recipe::Address(location, half) => self.address_of(location)[half as usize],
            Recipe::Step(instance, rate) => {
                let [factor, shift] = [Constant::DivisorFactor, Constant::DivisorShift]
                    .map(|it| self.b.word(it(rate)));
                let high = self.b.apply(Op::UMulHigh, [instance, factor]);
                let sum = self.b.apply(Op::Add, [high, instance]);
                self.b.apply(Op::Shr, [sum, shift])
            }
            Recipe::Overflow { a, b, sum } => {
                let flips = [a, b].map(|addend| self.b.apply(Op::BitXor, [addend, sum]));
                let both = self.b.apply(Op::BitAnd, flips);
                self.b.test(Op::SCmp(Relation::LT), both, Value::ZERO)
            }
        }
    }
}
