//! Bitwise operations, which work on masks and on numbers alike.
//!
//! In a wave of 32 lanes a mask is one dword, so the width of an instruction gives no hint of which it
//! works on. Nearly always an operand does. But here `s0` and `s1` come round a loop, and both began as 0:
//!
//! ```text
//! s_or_b32     s2, s0, s1
//! s_andn2_b32  exec_lo, exec_lo, s2      ; only this tells that they are masks
//! ```
//!
//! Such an operation is left *open*, and is built on masks or on numbers as each reader wants.

use mersey_gcn::{Logic, Operand, Sgpr};
use mersey_ir::{Builder, Op, Relation, Type, Value};

use super::RegisterFile;
use super::def::{Def, Kind, Register};
use super::recipe::{Bitwise, Recipe};

/// How many open operations may feed one another, since building one recurses.
const MAX_DEPTH: u8 = 8;

/// `logic` on two masks or on two dwords.
pub(crate) fn combine(b: &mut Builder, logic: Logic, mut x: Value, mut y: Value) -> Value {
    let [and, or, xor, not] = match b.ty(x) {
        Type::Bool => [Op::And, Op::Or, Op::Xor, Op::Not],
        _ => [Op::BitAnd, Op::BitOr, Op::BitXor, Op::BitNot],
    };
    if matches!(logic, Logic::AndNot | Logic::OrNot) {
        y = b.apply(not, [y]);
    }
    if matches!(logic, Logic::NotAnd | Logic::NotOr) {
        x = b.apply(not, [x]);
    }
    let op = match logic {
        Logic::And | Logic::AndNot | Logic::NotAnd | Logic::Nand => and,
        Logic::Or | Logic::OrNot | Logic::NotOr | Logic::Nor => or,
        Logic::Xor | Logic::Xnor => xor,
    };
    let result = b.apply(op, [x, y]);
    match logic {
        Logic::Nand | Logic::Nor | Logic::Xnor => b.apply(not, [result]),
        _ => result,
    }
}

/// What a dword is known to hold, from the weakest evidence to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Content {
    /// All ones or all zeros, which is as cheap one way as the other.
    Flag,
    /// It comes from a join, through this many open operations.
    Open(u8),
    Number,
    Mask,
}

impl RegisterFile {
    /// What an operand holds, in a wave of 32 lanes.
    #[inline]
    pub fn content(&self, operand: Operand) -> Content {
        let of_constant = |bits| match bits {
            Some(0 | u32::MAX) => Content::Flag,
            _ => Content::Number,
        };
        let def = match operand {
            Operand::Sgpr(Sgpr::EXEC_LO) => return Content::Mask,
            Operand::Sgpr(sgpr) => self.get(Register::sgpr(sgpr)),
            _ => return of_constant(operand.constant32()),
        };
        match def.kind() {
            Kind::Mask(_, mask) if self.b[mask].uniform => Content::Flag,
            Kind::Mask(..) | Kind::DeferredMask(..) => Content::Mask,
            Kind::Value(value) => of_constant(self.b.as_constant(value)),
            Kind::Join(_) => Content::Open(0),
            Kind::Deferred(index) => self.depth(index).map_or(Content::Number, Content::Open),
            Kind::Word(_) => Content::Number,
        }
    }

    /// Leaves an operation open whose operands are so to some `depth`. False if that is too deep.
    pub fn set_open(&mut self, dst: Sgpr, op: Bitwise, operands: [Operand; 2], depth: u8) -> bool {
        if depth == MAX_DEPTH {
            return false;
        }
        let defs = operands.map(|it| self.def(it));
        let recipe = Recipe::Open(op, defs, depth + 1);
        // The first becomes the number, and the second the mask.
        let [index, _] = [recipe; 2].map(|it| self.defer(it));
        let def = Def::new(Kind::Deferred(index));
        self.set(
            Register::sgpr(dst),
            def.hinted_by(defs[0]).hinted_by(defs[1]),
        );
        if matches!(op, Bitwise::Logic(_)) {
            self.set_scc_later(Recipe::IsNonzero(self.get(Register::sgpr(dst))));
        }
        true
    }

    /// Builds an open operation: on masks if a boolean is wanted.
    pub(super) fn close(&mut self, op: Bitwise, defs: [Def; 2], ty: Type) -> Value {
        let [x, y] = defs.map(|def| match ty {
            Type::Bool => self.mask_of(def, def),
            _ => self.value(def, Type::U32),
        });
        match op {
            Bitwise::Logic(logic) => combine(&mut self.b, logic, x, y),
            Bitwise::Select(condition) => self.b.select(condition, x, y),
        }
    }

    /// Whether a dword that may be a mask has any bit set.
    pub(super) fn is_nonzero(&mut self, def: Def) -> Value {
        if def.seems_mask() {
            let mask = self.mask_of(def, def);
            return self.b.apply(Op::Any, [mask]);
        }
        let number = self.value(def, Type::U32);
        self.b.is(number, Relation::NE, 0)
    }
}
