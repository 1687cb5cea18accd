//! Masks in scalar registers. A mask takes one SGPR in a wave of 32 lanes, and two in a wider one.

use mersey_gcn::{self as gcn, Operand, Sgpr};
use mersey_ir::{Input, Op, Relation, Type, Value, wide};

use super::def::{Def, Half, Kind, Register};
use super::{Content, Recipe, RegisterFile};

const EXEC: [Sgpr; 2] = [Sgpr::EXEC_LO, Sgpr::EXEC_HI];

impl RegisterFile {
    /// The register with the high half of a mask, unless it has none.
    #[inline]
    fn high_half(&self, first: Sgpr) -> Option<Register> {
        (self.b.lanes() > 32).then(|| Register::after(first))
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

    /// What the two halves of `EXEC` hold, for an instruction that is lifted under another mask.
    pub fn saved_exec(&self) -> [Def; 2] {
        EXEC.map(|half| self.get(Register::sgpr(half)))
    }

    pub fn restore_exec(&mut self, saved: [Def; 2]) {
        for (half, def) in EXEC.into_iter().zip(saved) {
            self.set(Register::sgpr(half), def);
        }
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

    /// Whether the registers that may hold a mask from `first` on are zero.
    pub fn is_zero(&mut self, first: Sgpr) -> Value {
        let pair = Operand::Sgpr(first);
        let is_narrow = self.high_half(first).is_none();
        let nonzero = if is_narrow && self.content(pair) == Content::Number {
            let number = self.operand(pair, Type::U32);
            self.b.is(number, Relation::NE, 0)
        } else if is_narrow || self.is_mask(pair) {
            let mask = self.mask(pair);
            self.b.apply(Op::Any, [mask])
        } else {
            let halves = self.pair(pair, gcn::Type::B64);
            wide::is_nonzero(&mut self.b, halves)
        };
        self.b.not(nonzero)
    }

    /// Whether an operand had better be treated as a mask than as a number. Both are right.
    pub fn is_mask(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Sgpr(first) if self.get(Register::sgpr(first)).seems_mask())
    }

    /// An operand as a mask.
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
                let halves = match self.b.lanes() {
                    32 => [self.operand(operand, Type::U32), Value::ZERO],
                    _ => self.pair(operand, gcn::Type::B64),
                };
                self.b.op(Op::InverseBallot, Type::Bool, halves)
            }
        }
    }

    pub fn mask_of(&mut self, low: Def, high: Def) -> Value {
        if let Some(phi) = self.mask_phi(low, high) {
            return phi;
        }
        if self.b.lanes() == 32 {
            return self.narrow_mask(low);
        }
        match (self.as_half(low, Half::Low), self.as_half(high, Half::High)) {
            (Some(low), high) if high == Some(low) => low,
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

    fn narrow_mask(&mut self, def: Def) -> Value {
        match (self.as_half(def, Half::Low), def.kind()) {
            (Some(mask), _) => mask,
            (_, Kind::Deferred(index)) if self.depth(index).is_some() => {
                self.make(index + 1, Type::Bool)
            }
            _ => {
                let bits = self.value(def, Type::U32);
                self.b
                    .op(Op::InverseBallot, Type::Bool, [bits, Value::ZERO])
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
