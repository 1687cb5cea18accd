//! Neo's data-parallel primitives: a source from another lane, and lanes that sit out.

use mersey_gcn::{Dpp, Effects, LanePattern, Opcode, Sgpr};
use mersey_ir::{Builder, Input, Op, Relation, Type, Value};

use super::Alu;
use crate::registers::Register;

const ROW: u32 = 16;

/// `value` from the lane whose number differs in these `bits`.
fn exchange(b: &mut Builder, value: Value, bits: u32) -> Value {
    b.apply(Op::exchange(bits), [value])
}

/// `value` from the lane that is `step` higher in the row, or zero if that is outside the row and
/// `modulus` does not bring it back.
///
/// A shift flips only a few different sets of bits in lane numbers. An exchange for each set keeps
/// the slot that is read constant where a host subgroup carries a wave in several.
fn shift(b: &mut Builder, value: Value, step: u32, modulus: u32) -> Value {
    let flips = |own: u32| own ^ (own.wrapping_add(step) % modulus);
    let lane = b.input(Input::Lane, Type::U32);
    let own = b.with(Op::BitAnd, lane, ROW - 1);
    let other = b.with(Op::Add, own, step);
    let other = b.with(Op::BitAnd, other, modulus - 1);
    let flipped = b.apply(Op::BitXor, [own, other]);
    (1..ROW)
        .filter(|&bits| (0..ROW).any(|own| flips(own) == bits))
        .fold(Value::ZERO, |rest, bits| {
            let moved = exchange(b, value, bits);
            // In a rotation every lane has a source, so one set needs no test.
            if rest == Value::ZERO && modulus == ROW {
                return moved;
            }
            let applies = b.is(flipped, Relation::EQ, bits);
            b.select(applies, moved, rest)
        })
}

/// `value` from the lane that `pattern` names, or zero if there is none.
fn permute(b: &mut Builder, pattern: LanePattern, value: Value) -> Value {
    let back = |count: u8| u32::from(count).wrapping_neg();
    match pattern {
        LanePattern::Quad(lanes) => b.apply(Op::QuadSwizzle(lanes), [value]),
        LanePattern::ShiftLeft(count) => shift(b, value, count.into(), 2 * ROW),
        LanePattern::ShiftRight(count) => shift(b, value, back(count), 2 * ROW),
        LanePattern::RotateRight(count) => shift(b, value, back(count), ROW),
        LanePattern::Xor(bits) => exchange(b, value, bits.into()),
        LanePattern::Share(_) => Value::ZERO,
        LanePattern::Mirror => exchange(b, value, ROW - 1),
        LanePattern::HalfMirror => exchange(b, value, ROW / 2 - 1),
    }
}

/// The lanes that the row and bank masks leave on.
fn enabled(b: &mut Builder, dpp: Dpp) -> Value {
    let rows = (0..4).filter(|row| dpp.row_mask() >> row & 1 != 0);
    let quads = rows.fold(0, |quads, row| {
        quads | u32::from(dpp.bank_mask()) << (4 * row)
    });
    if quads == 0xffff {
        return Value::TRUE;
    }
    let (lane, quads) = (b.input(Input::Lane, Type::U32), b.uint(quads));
    let quad = b.with(Op::Shr, lane, 2);
    let shifted = b.apply(Op::Shr, [quads, quad]);
    let bit = b.with(Op::BitAnd, shifted, 1);
    b.is(bit, Relation::NE, 0)
}

impl Alu<'_> {
    /// Gives the moved `source` to `run`, with `EXEC` narrowed to the lanes that take part.
    pub(super) fn across_lanes(
        &mut self,
        opcode: Opcode,
        dpp: Dpp,
        source: Value,
        run: impl FnOnce(&mut Self, Value),
    ) {
        let exec = self.w.exec();
        let b = &mut self.w.b;
        let offered = b.select(exec, source, Value::ZERO);
        let moved = permute(b, dpp.pattern, offered);
        let mut takes_part = enabled(b, dpp);
        if !dpp.reads_zero() {
            let is_on = b.bit(exec);
            let is_on = permute(b, dpp.pattern, is_on);
            let has_source = b.is(is_on, Relation::NE, 0);
            takes_part = b.and(takes_part, has_source);
        }
        let narrowed = b.and(exec, takes_part);

        let regs = [Sgpr::EXEC_LO, Sgpr::EXEC_HI].map(Register::sgpr);
        let saved = regs.map(|reg| (reg, self.w.get(reg)));
        self.w.set_mask(Sgpr::EXEC_LO, narrowed);
        run(self, moved);
        if !opcode.signature().effects.contains(Effects::WRITES_EXEC) {
            saved
                .into_iter()
                .for_each(|(reg, def)| self.w.set(reg, def));
        }
    }
}
