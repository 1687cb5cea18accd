//! Masks in scalar registers. Only this file knows that a mask takes one SGPR in a wave of 32 lanes,
//! and two in a wider one.

use mersey_gcn::{self as gcn, Operand, Sgpr};
use mersey_ir::{Input, Op, Relation, Type, Value, wide};

use super::def::{Def, Half, Kind, Register};
use super::{Recipe, RegisterFile};

impl RegisterFile {
    /// The register with the high half of a mask, unless it has none.
    #[inline]
    fn high_half(&self, first: Sgpr) -> Option<Register> {
        (self.b.lanes() > 32).then(|| Register::sgpr(first.plus(1)))
    }

    #[inline]
    fn set_halves(&mut self, first: Sgpr, half: impl Fn(Half) -> Kind) {
        self.set(Register::sgpr(first), Def::new(half(Half::Low)));
        if let Some(high) = self.high_half(first) {
            self.set(high, Def::new(half(Half::High)));
        }
    }

    pub fn set_mask(&mut self, first: Sgpr, mask: Value) {
        self.set_halves(first, |half| Kind::Mask(half, mask));
    }

    /// Sets a pair to the mask `op(a, b)` of the active lanes.
    pub fn set_mask_later(&mut self, first: Sgpr, op: Op, a: Value, b: Value) {
        let mask = self.exec();
        let index = self.defer(Recipe::Test { op, a, b, mask });
        self.set_halves(first, |half| Kind::DeferredMask(half, index));
    }

    /// A half of `EXEC`. Where ways have met, it is that of one phi for the mask, and not a number with
    /// a phi of its own.
    #[inline(never)]
    pub(super) fn exec_half(&mut self, sgpr: Sgpr) -> Def {
        let def = self.get(Register::sgpr(sgpr));
        match (def.kind(), sgpr) {
            (Kind::Join(_), Sgpr::EXEC_LO) => Def::new(Kind::Mask(Half::Low, self.exec())),
            (Kind::Join(_), _) if self.b.lanes() > 32 => {
                Def::new(Kind::Mask(Half::High, self.exec()))
            }
            _ => def,
        }
    }

    /// Whether a pair of scalar registers is zero.
    pub fn is_zero(&mut self, first: Sgpr) -> Value {
        let pair = Operand::Sgpr(first);
        let nonzero = if self.is_mask(pair) || self.high_half(first).is_none() {
            let mask = self.mask(pair);
            self.b.apply(Op::Any, [mask])
        } else {
            let halves = self.pair(pair, gcn::Type::B64);
            wide::is_nonzero(&mut self.b, halves)
        };
        self.b.not(nonzero)
    }

    /// Whether a 64-bit operand had better be treated as a mask than as a number. Both are right.
    pub fn is_mask(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Sgpr(first) if self.get(Register::sgpr(first)).seems_mask())
    }

    /// A 64-bit operand as a mask.
    pub fn mask(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Sgpr(first) => {
                let low = Register::sgpr(first);
                self.mask_of(
                    self.get(low),
                    self.get(self.high_half(first).unwrap_or(low)),
                )
            }
            _ => {
                let halves = self.pair(operand, gcn::Type::B64);
                self.b.op(Op::InverseBallot, Type::Bool, halves)
            }
        }
    }

    pub fn mask_of(&mut self, low: Def, high: Def) -> Value {
        if let Some(phi) = self.mask_phi(low, high) {
            return phi;
        }
        match (self.as_half(low, Half::Low), self.as_half(high, Half::High)) {
            (Some(low), high) if high == Some(low) || self.b.lanes() == 32 => low,
            (None, None) => {
                let halves = [low, high].map(|def| self.value(def, Type::U32));
                self.b.op(Op::InverseBallot, Type::Bool, halves)
            }
            (low_mask, high_mask) => {
                let [low, high] = [(low_mask, low), (high_mask, high)].map(|(mask, def)| {
                    mask.unwrap_or_else(|| {
                        let bits = self.value(def, Type::U32);
                        self.b.op(Op::InverseBallot, Type::Bool, [bits; 2])
                    })
                });
                let lane = self.b.input(Input::Lane, Type::U32);
                let is_low = self.b.is(lane, Relation::LT, 32);
                self.b.select(is_low, low, high)
            }
        }
    }

    /// The mask whose `half` a def is, if it is one.
    pub fn as_half(&mut self, def: Def, half: Half) -> Option<Value> {
        match def.kind() {
            Kind::Mask(held, mask) if held == half => Some(mask),
            Kind::DeferredMask(held, index) if held == half => Some(self.make(index, Type::Bool)),
            _ => None,
        }
    }

    pub fn ballot(&mut self, half: Half, mask: Value) -> Value {
        self.b.op(Op::Ballot(half as u8), Type::U32, [mask])
    }
}
