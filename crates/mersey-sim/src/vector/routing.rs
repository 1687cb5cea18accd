//! Which bits of its operands a vector instruction reads, and which it writes. On GFX7 they are
//! always whole; Neo and GFX10 have `op_sel` and SDWA.

use mersey_gcn::{Fill, Isa, Layout, Opcode, Operand, Packed, Part, Type, VectorAlu, VectorForm};

use super::has_native_halves;
use crate::compare::width;
use crate::float::Format;
use crate::memory::{Bits, low_bits, sign_extend};
use crate::wave::Wave;

/// For an instruction with two 16-bit results: the opcode of each, and the halves that they read.
pub(super) fn packed(opcode: Opcode, form: VectorForm) -> Option<(Opcode, Packed)> {
    match (opcode, form) {
        (Opcode::VPkFmacF16, _) => Some((
            Opcode::VPkFmaF16,
            Packed {
                op_sel: 0,
                op_sel_hi: 0b111,
                neg_hi: 0,
            },
        )),
        (_, VectorForm::Packed(it)) if opcode.signature().layout == Layout::Plain => {
            Some((opcode, it))
        }
        _ => None,
    }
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
        (Some(Type::F16 | Type::F16x2), Operand::Float(float))
            if has_native_halves(wave.isa, opcode) =>
        {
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
        VectorForm::Packed(it) if opcode.signature().layout == Layout::Dot && index < 2 => {
            let half = |op_sel, neg| (bits >> (16 * flag(op_sel)) & 0xffff) ^ flag(neg) << 15;
            return half(it.op_sel, alu.neg) | half(it.op_sel_hi, it.neg_hi) << 16;
        }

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
pub(super) fn place(
    isa: Isa,
    opcode: Opcode,
    form: VectorForm,
    ty: Type,
    result: Bits,
    old: Bits,
) -> Bits {
    let part = match form {
        VectorForm::Sdwa(sdwa) => sdwa.dst,
        _ if !ty.is_narrow() => return result,
        VectorForm::HighHalves(op_sel) => Part::half(op_sel / VectorForm::HIGH_RESULT, Fill::Kept),
        _ if matches!(opcode, Opcode::VMadMixhiF16 | Opcode::VFmaMixhiF16) => {
            Part::half(1, Fill::Kept)
        }
        _ if has_native_halves(isa, opcode) => Part::half(0, Fill::Kept),
        _ => Part::WHOLE,
    };
    let rest = match part.fill() {
        Fill::Kept => old & !(low_bits(part.width()) << part.offset()),
        _ => 0,
    };
    rest | extend(result & low_bits(width(ty)), part) << part.offset()
}
