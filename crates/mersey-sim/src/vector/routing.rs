//! Which bits of which lane a vector instruction reads, and which it writes. On GFX7 they are
//! always the lane's own, and whole; Neo has `op_sel`, SDWA and DPP.

use mersey_gcn::{
    Dpp, Fill, LanePattern, Layout, Opcode, Operand, Origin, Part, Type, VectorAlu, VectorForm,
};

use crate::compare::width;
use crate::float::Format;
use crate::memory::{Bits, low_bits, sign_extend};
use crate::wave::{LANES, Wave};

/// What each lane reads of `source`, or nothing if the lane takes no part.
pub(super) fn across_lanes(wave: &Wave, dpp: Dpp, source: Operand) -> Vec<Option<Bits>> {
    let read = |lane: usize| {
        let (row, place) = (lane / 16, lane % 16);
        if dpp.row_mask() >> row & 1 == 0 || dpp.bank_mask() >> (place / 4) & 1 == 0 {
            return None;
        }
        let from = match dpp.pattern {
            LanePattern::Quad(lanes) => {
                Some(place / 4 * 4 + usize::from(lanes >> (place % 4 * 2) & 3))
            }
            LanePattern::ShiftLeft(count) => Some(place + usize::from(count)).filter(|&it| it < 16),
            LanePattern::ShiftRight(count) => place.checked_sub(count.into()),
            LanePattern::RotateRight(count) => Some((place + 16 - usize::from(count)) % 16),
            LanePattern::Share(_) | LanePattern::Xor(_) => unreachable!("Neo has no such pattern"),
            LanePattern::Mirror => Some(15 - place),
            LanePattern::HalfMirror => Some(place / 8 * 8 + 7 - place % 8),
        };
        match from.map(|place| 16 * row + place) {
            Some(other) if wave.exec() >> other & 1 != 0 => {
                Some(wave.operand(source, Type::B32, other))
            }
            _ => dpp.reads_zero().then_some(0),
        }
    };
    (0..LANES).map(read).collect()
}

/// The type of source `index`. In a mixed instruction, `op_sel_hi` makes it a half.
fn source_type(opcode: Opcode, alu: &VectorAlu, index: usize) -> Option<Type> {
    let signature = opcode.signature();
    match alu.form {
        VectorForm::Packed(it)
            if signature.layout == Layout::Mixed && it.op_sel_hi >> index & 1 != 0 =>
        {
            Some(Type::F16)
        }
        _ => signature.src.get(index).copied(),
    }
}

/// All the bits of source `index` in a lane.
pub(super) fn operand(
    wave: &Wave,
    opcode: Opcode,
    alu: &VectorAlu,
    index: usize,
    lane: usize,
) -> Bits {
    match (source_type(opcode, alu, index), alu.src[index]) {
        (None, _) => 0,
        (Some(Type::Mask), mask) => wave.operand(mask, Type::Mask, lane) >> lane & 1,
        (Some(Type::F16), Operand::Float(float)) if opcode.origin() != Origin::Gfx7 => {
            Format::plain(Type::F16).write(float.double())
        }
        (Some(ty), operand) => wave.operand(operand, ty, lane),
    }
}

/// What the operation sees of those `bits`: their part, after `abs` and `neg`.
pub(super) fn source(opcode: Opcode, alu: &VectorAlu, index: usize, bits: Bits) -> Bits {
    let Some(ty) = source_type(opcode, alu, index).filter(|&ty| ty != Type::Mask) else {
        return bits;
    };
    let flag = |flags: u8| Bits::from(flags >> index & 1);
    let bits = match alu.form {
        VectorForm::Sdwa(sdwa) if index < 2 => {
            extend(bits >> sdwa.src[index].offset(), sdwa.src[index])
        }
        VectorForm::HighHalves(op_sel) => bits >> (16 * flag(op_sel)),
        VectorForm::Packed(mixed) if ty == Type::F16 => bits >> (16 * flag(mixed.op_sel)),
        _ => bits,
    };
    let width = width(ty);
    let [abs, neg] = [alu.abs, alu.neg].map(|flags| flag(flags) << (width - 1));
    let bits = (bits & !abs ^ neg) & (Bits::MAX >> (Bits::BITS - width));
    match opcode.signature().layout {
        Layout::Mixed if ty == Type::F16 => {
            Format::plain(Type::F32).write(Format::plain(ty).read(bits))
        }
        _ => bits,
    }
}

/// As many low bits as `part` has, and its fill above them.
fn extend(bits: Bits, part: Part) -> Bits {
    let bits = bits & low_bits(part.width());
    match part.fill() {
        Fill::Sign => sign_extend(bits, part.width()) as Bits,
        _ => bits,
    }
}

/// What a destination that held `old` holds after getting a `result` of type `ty`.
pub(super) fn place(opcode: Opcode, form: VectorForm, ty: Type, result: Bits, old: Bits) -> Bits {
    let part = match form {
        VectorForm::Sdwa(sdwa) => sdwa.dst,
        _ if !ty.is_narrow() => return result,
        VectorForm::HighHalves(op_sel) => Part::half(op_sel / VectorForm::HIGH_RESULT, Fill::Kept),
        _ if opcode.origin() != Origin::Gfx7 => {
            Part::half((opcode == Opcode::VMadMixhiF16).into(), Fill::Kept)
        }
        _ => Part::WHOLE,
    };
    let rest = match part.fill() {
        Fill::Kept => old & !(low_bits(part.width()) << part.offset()),
        _ => 0,
    };
    rest | extend(result & low_bits(width(ty)), part) << part.offset()
}
