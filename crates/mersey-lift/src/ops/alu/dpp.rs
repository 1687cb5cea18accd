//! Data-parallel primitives: a source from another lane, and lanes that sit out. Also `v_permlane`, which
//! reads any lane of a row.

use mersey_gcn::{
    self as gcn, Absence, Dpp, Effects, LanePattern, Opcode, Sgpr, VectorAlu, VectorForm, Vgpr,
};
use mersey_ir::{Builder, Input, Op, Relation, Type, Value};

use super::Alu;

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
    let (flipped, zero) = (b.apply(Op::BitXor, [own, other]), b.zero(b.ty(value)));
    let sets = (0..ROW).fold(0u32, |sets, own| sets | 1 << flips(own));
    (1..ROW)
        .filter(|&bits| sets >> bits & 1 != 0)
        .fold(zero, |rest, bits| {
            let moved = exchange(b, value, bits);
            // In a rotation every lane has a source, so one set needs no test.
            if rest == zero && modulus == ROW {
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
        LanePattern::Share(lane) => b.apply(Op::swizzle([ROW, lane.into(), 0]), [value]),
        LanePattern::Mirror => exchange(b, value, ROW - 1),
        LanePattern::HalfMirror => exchange(b, value, ROW / 2 - 1),
    }
}

/// `value` from the lane of the same eight that three of the `selectors` bits for each lane name.
fn permute_octet(b: &mut Builder, selectors: u32, value: Value) -> Value {
    let source = |lane: u32| lane & !7 | selectors >> (3 * (lane % 8)) & 7;
    if let Some(op) = Op::with_sources(source) {
        return b.apply(op, [value]);
    }
    let lane = b.input(Input::Lane, Type::U32);
    let own = b.with(Op::BitAnd, lane, 7);
    (0..8).fold(value, |rest, lane| {
        let (is_this, moved) = (
            b.is(own, Relation::EQ, lane),
            exchange(b, value, lane ^ source(lane)),
        );
        b.select(is_this, moved, rest)
    })
}

/// `value` from the lane that four bits of `selectors` for each lane name, in the same row or in the
/// `other` of its pair.
fn permute_row(b: &mut Builder, selectors: [Value; 2], other: u32, value: Value) -> Value {
    if let [Some(low), Some(high)] = selectors.map(|it| b.as_constant(it)) {
        let all = u64::from(high) << 32 | u64::from(low);
        let source = |lane: u32| (lane & ROW ^ other) | (all >> (4 * (lane % ROW))) as u32 & 15;
        if let Some(op) = Op::with_sources(source) {
            return b.apply(op, [value]);
        }
    }
    let lane = b.input(Input::Lane, Type::U32);
    let (half, nibble) = (b.with(Op::BitAnd, lane, 8), b.with(Op::BitAnd, lane, 7));
    let is_low = b.is(half, Relation::EQ, 0);
    let (dword, offset) = (
        b.select(is_low, selectors[0], selectors[1]),
        b.with(Op::Shl, nibble, 2),
    );
    let shifted = b.apply(Op::Shr, [dword, offset]);
    let (within, row) = (
        b.with(Op::BitAnd, shifted, ROW - 1),
        b.with(Op::BitAnd, lane, !(ROW - 1)),
    );
    let row = b.with(Op::BitXor, row, other);
    let source = b.apply(Op::BitOr, [row, within]);
    b.apply(Op::ReadLane, [value, source])
}

/// The lanes whose source is in their row.
fn is_inside(b: &mut Builder, pattern: LanePattern) -> Value {
    let (relation, bound) = match pattern {
        LanePattern::ShiftLeft(count) => (Relation::LT, ROW - u32::from(count)),
        LanePattern::ShiftRight(count) => (Relation::GE, count.into()),
        _ => return Value::TRUE,
    };
    let lane = b.input(Input::Lane, Type::U32);
    let own = b.with(Op::BitAnd, lane, ROW - 1);
    b.is(own, relation, bound)
}

/// What `moved` makes of `value`, and the lanes that take part unless their source is outside their row.
fn fetch(
    b: &mut Builder,
    absence: Absence,
    [exec, value]: [Value; 2],
    moved: impl Fn(&mut Builder, Value) -> Value,
) -> (Value, Value) {
    let offers = if absence.contains(Absence::READS_INACTIVE) {
        Value::TRUE
    } else {
        exec
    };
    let zero = b.zero(b.ty(value));
    let offered = b.select(offers, value, zero);
    let fetched = moved(b, offered);
    if absence.contains(Absence::READS_ZERO) || offers == Value::TRUE {
        return (fetched, Value::TRUE);
    }
    let is_on = b.bit(offers);
    let is_on = moved(b, is_on);
    (fetched, b.is(is_on, Relation::NE, 0))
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

fn absence(form: VectorForm) -> Absence {
    match form {
        VectorForm::Dpp(dpp) => dpp.absence,
        VectorForm::Dpp8Inactive(_) => Absence::all(),
        _ => Absence::READS_ZERO,
    }
}

/// Whether an instruction needs its first source in all lanes.
pub(crate) fn reads_inactive(form: VectorForm) -> bool {
    absence(form).contains(Absence::READS_INACTIVE)
}

/// The first source as an instruction of some form sees it, and the lanes that take part if they are on.
pub(crate) fn from_other_lanes(
    b: &mut Builder,
    form: VectorForm,
    exec: Value,
    source: Value,
) -> (Value, Value) {
    let (absence, args) = (absence(form), [exec, source]);
    match form {
        VectorForm::Dpp(dpp) => {
            let (moved, has_source) = fetch(b, absence, args, |b, it| permute(b, dpp.pattern, it));
            let mut is_enabled = enabled(b, dpp);
            if !dpp.reads_zero() {
                let is_inside = is_inside(b, dpp.pattern);
                is_enabled = b.and(is_enabled, is_inside);
            }
            (moved, b.and(is_enabled, has_source))
        }
        VectorForm::Dpp8(lanes) | VectorForm::Dpp8Inactive(lanes) => {
            fetch(b, absence, args, |b, it| permute_octet(b, lanes.bits(), it))
        }
        _ => (source, Value::TRUE),
    }
}

impl Alu<'_> {
    /// The first source, in all lanes that may be read. A float stays one, so that a difference within a
    /// quad can become a derivative.
    fn offered(&mut self, alu: &VectorAlu, absence: Absence) -> Value {
        let is_float = self.opcode.signature().src[0] == gcn::Type::F32
            || self.w.def(alu.src[0]).seems_float();
        let ty = if is_float { Type::F32 } else { Type::U32 };
        match absence.contains(Absence::READS_INACTIVE) {
            true => self.w.in_all_lanes(alu.src[0], ty),
            false => self.w.operand(alu.src[0], ty),
        }
    }

    /// Gives the moved first source to `run`, with `EXEC` narrowed to the lanes that take part.
    pub(super) fn across_lanes(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        run: impl FnOnce(&mut Self, Value),
    ) {
        let (source, exec) = (self.offered(alu, absence(alu.form)), self.w.exec());
        let (saved, b) = (self.w.saved_exec(), &mut self.w.b);
        let (moved, takes_part) = from_other_lanes(b, alu.form, exec, source);
        let (moved, narrowed) = (b.cast(moved, Type::U32), b.and(exec, takes_part));
        self.w.set_mask(Sgpr::EXEC_LO, narrowed);
        run(self, moved);
        if !opcode.signature().effects.contains(Effects::WRITES_EXEC) {
            self.w.restore_exec(saved);
        }
    }

    /// `v_permlane16_b32` and `v_permlanex16_b32`.
    #[inline(never)]
    pub(super) fn permute_rows(&mut self, opcode: Opcode, dst: Vgpr, alu: &VectorAlu) {
        let mut absence = Absence::empty();
        if let VectorForm::HighHalves(op_sel) = alu.form {
            absence.set(Absence::READS_INACTIVE, op_sel & 1 != 0);
            absence.set(Absence::READS_ZERO, op_sel & 2 != 0);
        }
        let selectors = [1, 2].map(|at| self.w.operand(alu.src[at], Type::U32));
        let other = if opcode == Opcode::VPermlanex16B32 {
            ROW
        } else {
            0
        };
        let (source, exec) = (self.offered(alu, absence), self.w.exec());
        let b = &mut self.w.b;
        let (moved, has_source) = fetch(b, absence, [exec, source], |b, it| {
            permute_row(b, selectors, other, it)
        });
        let lanes = b.and(exec, has_source);
        self.w.write_lanes(dst, self.w.hold(moved), lanes);
    }
}
