//! The scalar instructions that work lane by lane, when their operands are masks.

use mersey_gcn::{Family, Logic, Opcode, Operand, Sgpr};
use mersey_ir::{Input, Op, Relation, Type, Value};

use crate::registers::{
    Bitwise, Content, Def, Half, Kind, Recipe, Register, RegisterFile, combine,
};

/// How an operation is to be run.
enum Way {
    OnMasks,
    OnNumbers,
    /// It has been left open.
    Done,
}

impl RegisterFile {
    fn set_mask_and_scc(&mut self, dst: Sgpr, mask: Value) {
        self.set_mask(dst, mask);
        self.set_scc_later(Recipe::test(Op::Any, mask, Value::NONE));
    }

    /// `s_and_saveexec` and its kin.
    pub(super) fn exec_operation(&mut self, opcode: Opcode, logic: Logic, dst: Sgpr, x: Operand) {
        let (source, exec) = (self.mask(x), self.exec());
        let mask = match logic {
            Logic::And => self.b.and(exec, source),
            _ => combine(&mut self.b, logic, source, exec),
        };
        let saves = matches!(opcode.family(), Family::SaveExec(_));
        self.set_mask(dst, if saves { exec } else { mask });
        self.set_mask_and_scc(Sgpr::EXEC_LO, mask);
    }

    /// Logic is on masks if either operand is one, and a choice if neither is a number.
    #[inline]
    fn way(&mut self, dst: Sgpr, op: Bitwise, operands: [Operand; 2]) -> Way {
        let is_choice = matches!(op, Bitwise::Select(_));
        if self.b.lanes() == 32 {
            let [x, y] = operands.map(|it| self.content(it));
            match x.max(y) {
                Content::Mask if is_choice && x.min(y) == Content::Number => return Way::OnNumbers,
                Content::Mask | Content::Flag => return Way::OnMasks,
                Content::Number => return Way::OnNumbers,
                Content::Open(depth) if self.set_open(dst, op, operands, depth) => {
                    return Way::Done;
                }
                Content::Open(_) => {}
            }
        }
        let fits = |&it: &Operand| matches!(it, Operand::Int(0 | -1)) || self.is_mask(it);
        match is_choice {
            true if operands.iter().all(fits) => Way::OnMasks,
            false if operands.iter().any(|&it| self.is_mask(it)) => Way::OnMasks,
            _ => Way::OnNumbers,
        }
    }

    /// Runs an instruction that is as wide as a mask, if it works lane by lane and on masks.
    #[inline]
    pub(super) fn mask_operation(
        &mut self,
        opcode: Opcode,
        dst: Sgpr,
        x: Operand,
        y: Operand,
    ) -> bool {
        use Opcode::*;
        let (op, [x, y]) = match (opcode, opcode.family()) {
            // The builder wants the wider mask first, and that is usually EXEC.
            (_, Family::ScalarLogic(Logic::And)) if y == Operand::Sgpr(Sgpr::EXEC_LO) => {
                (Bitwise::Logic(Logic::And), [y, x])
            }
            (_, Family::ScalarLogic(logic)) => (Bitwise::Logic(logic), [x, y]),
            (SNotB32 | SNotB64, _) => (Bitwise::Logic(Logic::Nor), [x, Operand::Int(0)]),
            (SCselectB32 | SCselectB64, _) => (Bitwise::Select(self.scc()), [x, y]),
            (SCmovB32 | SCmovB64, _) => (Bitwise::Select(self.scc()), [x, Operand::Sgpr(dst)]),
            (SWqmB32 | SWqmB64, _) => return self.whole_quads(dst, x),
            (SLshlB32 | SLshlB64, _) => return x == Operand::Int(1) && self.elect(dst, y),
            _ => return false,
        };
        match self.way(dst, op, [x, y]) {
            Way::OnNumbers => return false,
            Way::Done => return true,
            Way::OnMasks => {}
        }
        let [x, y] = [x, y].map(|side| self.mask(side));
        match op {
            Bitwise::Logic(logic) => {
                let mask = combine(&mut self.b, logic, x, y);
                self.set_mask_and_scc(dst, mask);
            }
            Bitwise::Select(scc) => {
                let mask = self.b.select(scc, x, y);
                self.set_mask(dst, mask);
            }
        }
        true
    }

    fn whole_quads(&mut self, dst: Sgpr, x: Operand) -> bool {
        let is_mask = self.is_mask(x) || self.b.lanes() == 32 && self.content(x) != Content::Number;
        if is_mask {
            let x = self.mask(x);
            let mask = self.b.apply(Op::QuadAny, [x]);
            self.set_mask_and_scc(dst, mask);
        }
        is_mask
    }

    /// Shifting 1 by the number of the first lane is how a compiler elects it.
    fn elect(&mut self, dst: Sgpr, count: Operand) -> bool {
        let (first, b) = (self.operand(count, Type::U32), &mut self.b);
        if b[first].op != Op::FirstLane {
            return false;
        }
        let (lane, last) = (b.input(Input::Lane, Type::U32), b.lanes() - 1);
        let first = b.with(Op::BitAnd, first, last);
        let mask = b.test(Op::UCmp(Relation::EQ), lane, first);
        self.set_mask_and_scc(dst, mask);
        true
    }

    /// Runs a 32-bit logic instruction on masks of 64 lanes, if its operands are the same half of two.
    pub(super) fn half_operation(
        &mut self,
        logic: Logic,
        dst: Sgpr,
        x: Operand,
        y: Operand,
    ) -> bool {
        if !self.is_mask(x) || !self.is_mask(y) {
            return false;
        }
        let (x, y) = (self.def(x), self.def(y));
        for half in [Half::Low, Half::High] {
            if let Some((x, y)) = self.as_half(x, half).zip(self.as_half(y, half)) {
                let mask = combine(&mut self.b, logic, x, y);
                self.set(Register::sgpr(dst), Def::new(Kind::Mask(half, mask)));
                let bits = self.ballot(half, mask);
                self.set_scc_to_nonzero(bits);
                return true;
            }
        }
        false
    }
}
