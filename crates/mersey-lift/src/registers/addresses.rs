//! The addresses of places in the code, and choices by them.

use mersey_gcn::Operand;
use mersey_ir::wide::{self, Pair};
use mersey_ir::{Op, Relation, Type, Value};

use super::{Def, Register, RegisterFile};
use crate::cfg::{FIRST_BASE, Location};

impl RegisterFile {
    /// The address of a place, low dword first.
    pub fn address_of(&mut self, Location { base, offset }: Location) -> Pair {
        let base = match base.checked_sub(FIRST_BASE) {
            None => [0, 1].map(|half| self.root(base as u8 + half)),
            Some(further) => self.pointers[usize::from(further)].map(Def::word),
        };
        let base = base.map(|it| self.value(it, Type::U32));
        let offset = [offset, offset >> 31].map(|half| self.b.uint(half as u32));
        wide::add(&mut self.b, base, offset)
    }

    /// Whether the low half of a pair is plainly that of a place's address.
    pub fn is_address(&mut self, pair: Operand, location: Location) -> bool {
        let def = self.def(pair);
        let is_base = location.offset == 0
            && location.base < FIRST_BASE
            && def == self.root(location.base as u8);
        is_base
            || self.as_address(def) == Some(location)
            || self.value(def, Type::U32) == self.address_of(location)[0]
    }

    /// Whether an address is that of a location. If it is known to have the same base, its low
    /// half tells.
    pub fn points_to(&mut self, address: Pair, location: Location, shares_base: bool) -> Value {
        let (other, b) = (self.address_of(location), &mut self.b);
        let [low, high] = [0, 1].map(|at| b.test(Op::UCmp(Relation::EQ), address[at], other[at]));
        if shares_base { low } else { b.and(low, high) }
    }

    /// Sets the selector to the index of the target that an address names, or else to that of the last.
    pub fn select_target(&mut self, address: Pair, targets: &[Option<Location>]) {
        let shares_base = targets
            .iter()
            .all(|it| it.map(|it| it.base) == targets[0].map(|it| it.base));
        let last = targets.len() - 1;
        let mut selector = self.b.uint(last as u32);
        for (&target, index) in targets[..last].iter().flatten().zip(0..) {
            let (is_this, index) = (
                self.points_to(address, target, shares_base),
                self.b.uint(index),
            );
            selector = self.b.select(is_this, index, selector);
        }
        self.write(Register::SELECTOR, selector);
    }
}
