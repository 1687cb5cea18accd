//! Values that are made only if they are read, and then in the block where they were written.

use mersey_ir::{Block, Op, Relation, ResourceId, Type, Value};

use super::RegisterFile;
use super::def::{Def, Kind};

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
    /// A dword of a uniform buffer.
    Uniform(ResourceId, u16),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Deferred {
    recipe: Recipe,
    block: Block,
    origin: u32,
    pub made: Value,
}

impl RegisterFile {
    pub(super) fn defer(&mut self, recipe: Recipe) -> u32 {
        let (block, origin) = (self.b.block(), self.b.origin());
        self.deferred.push(Deferred {
            recipe,
            block,
            origin,
            made: Value::NONE,
        });
        self.deferred.len() as u32 - 1
    }

    /// The value, the mask and the previous def of a write to a VGPR.
    #[inline]
    pub(super) fn as_write(&self, def: Def) -> Option<(Def, Value, Def)> {
        let Kind::Deferred(index) = def.kind() else {
            return None;
        };
        match self.deferred[index as usize].recipe {
            Recipe::Write {
                value,
                mask,
                previous,
            } => Some((value, mask, previous)),
            _ => None,
        }
    }

    /// Follows a recipe, once. A chain of writes is merged from its oldest.
    pub(super) fn make(&mut self, index: u32, ty: Type) -> Value {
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
        let resume = (self.b.block(), self.b.origin());
        while self.chain.len() > start {
            let at = self.chain.pop().unwrap_or(index) as usize;
            let deferred = &self.deferred[at];
            let (recipe, block, origin) = (deferred.recipe, deferred.block, deferred.origin);
            self.b.switch_to(block);
            self.b.set_origin(origin);
            self.deferred[at].made = self.cook(recipe, ty);
        }
        self.b.switch_to(resume.0);
        self.b.set_origin(resume.1);
        self.deferred[index as usize].made
    }

    fn cook(&mut self, recipe: Recipe, ty: Type) -> Value {
        match recipe {
            Recipe::Write {
                value,
                mask,
                previous,
            } => {
                let (value, previous) = (self.value(value, ty), self.value(previous, ty));
                self.b.select(mask, value, previous)
            }
            Recipe::Test { op, a, b, mask } => {
                let test = self.b.test(op, a, b);
                self.b.and(mask, test)
            }
            Recipe::Uniform(buffer, dword) => self.b.op(Op::Uniform(buffer, dword), ty, []),
            Recipe::Overflow { a, b, sum } => {
                let flips = [a, b].map(|addend| self.b.apply(Op::BitXor, [addend, sum]));
                let both = self.b.apply(Op::BitAnd, flips);
                self.b.test(Op::SCmp(Relation::LT), both, Value::ZERO)
            }
        }
    }
}
