//! Neo's vector instructions, which read and write parts of dwords.
//!
//! Each source is widened to 32 bits, the operation is done on those, and the result is put in its
//! part. So SDWA and DPP share the rules of GFX7's opcodes.

use mersey_gcn::{
    self as gcn, Condition, Family, Fill, Layout, Opcode, Operand, Origin, Packed, Part, VectorAlu,
    VectorForm, Vgpr,
};
use mersey_ir::{Builder, Op, Shape, Type, Value};

use super::Alu;
use crate::ops::alu::float::is_in_classes;
use crate::ops::alu::integer::pack_shorts;

/// A half, once it has been moved to the top of a dword.
const RAISED_HALF: Shape = Shape {
    fraction: 26,
    bias: 15,
};

fn take(b: &mut Builder, dword: Value, part: Part) -> Value {
    match part.fill() {
        Fill::Sign => b.signed_field(dword, part.offset(), part.width()),
        _ => b.field(dword, part.offset(), part.width()),
    }
}

/// The half that starts at the lowest bit of `part`, as a single.
fn take_half(b: &mut Builder, dword: Value, part: Part) -> Value {
    let (pair, index) = match part.width() {
        8 => (take(b, dword, part), 0),
        _ => (dword, part.offset() / 16),
    };
    let halves = b.op(Op::UnpackHalves, Type::F32x2, [pair]);
    b.extract(halves, index as u8)
}

fn source_part(form: VectorForm, at: usize) -> Part {
    match form {
        VectorForm::Sdwa(sdwa) if at < 2 => sdwa.src[at],
        VectorForm::HighHalves(bits) if bits >> at & 1 != 0 => Part::half(1, Fill::Zero),
        _ => Part::WHOLE,
    }
}

fn result_part(opcode: Opcode, form: VectorForm) -> Part {
    let is_narrow = opcode.signature().dst.is_some_and(gcn::Type::is_narrow);
    match form {
        VectorForm::Sdwa(sdwa) => sdwa.dst,
        VectorForm::HighHalves(VectorForm::HIGH_RESULT..) => Part::half(1, Fill::Kept),
        _ if opcode == Opcode::VMadMixhiF16 => Part::half(1, Fill::Kept),
        _ if is_narrow && opcode.origin() != Origin::Gfx7 => Part::half(0, Fill::Kept),
        _ => Part::WHOLE,
    }
}

/// The type of source `at`, which a mixed instruction chooses for itself.
fn source_type(opcode: Opcode, form: VectorForm, at: usize) -> gcn::Type {
    match (opcode.signature().layout, form) {
        (Layout::Mixed, VectorForm::Packed(packed)) if packed.op_sel_hi >> at & 1 != 0 => {
            gcn::Type::F16
        }
        _ => opcode.signature().src[at],
    }
}

impl Alu<'_> {
    #[inline(never)]
    pub(super) fn neo_alu(&mut self, opcode: Opcode, alu: &VectorAlu) {
        let mut dwords = [Value::NONE; 3];
        for (at, &operand) in alu.src[..opcode.signature().src.len()].iter().enumerate() {
            dwords[at] = match source_type(opcode, alu.form, at) {
                gcn::Type::Mask => self.active_mask(operand),
                gcn::Type::F16 if opcode.origin() != Origin::Gfx7 => {
                    self.w.operand(operand.for_half(), Type::U32)
                }
                _ => self.w.operand(operand, Type::U32),
            };
        }
        match alu.form {
            VectorForm::Dpp(dpp) => self.across_lanes(opcode, dpp, dwords[0], |it, moved| {
                it.on_dwords(opcode, alu, [moved, dwords[1], dwords[2]]);
            }),
            _ => self.on_dwords(opcode, alu, dwords),
        }
    }

    /// Runs the instruction, given the whole `dwords` of its sources.
    fn on_dwords(&mut self, opcode: Opcode, alu: &VectorAlu, dwords: [Value; 3]) {
        if let Family::VectorCompare(compare) = opcode.family() {
            let test = match compare.condition {
                Condition::Never => Value::FALSE,
                Condition::Always => Value::TRUE,
                Condition::Class => self.class_of_part(compare.ty, alu, dwords),
                _ => {
                    let [x, y, _] = self.widen_all(opcode, alu, dwords);
                    self.relate(compare, x, y)
                }
            };
            return self.set_test(compare, alu, test);
        }
        let written = match alu.form {
            VectorForm::Packed(packed) if opcode.signature().layout != Layout::Mixed => self
                .both_halves(opcode, alu, packed, dwords)
                .map(|bits| (bits, Part::WHOLE)),
            _ => (self.result_bits(opcode, alu, dwords))
                .map(|bits| (bits, result_part(opcode, alu.form))),
        };
        match alu.vdst.zip(written) {
            Some((dst, (bits, part))) => self.set_part(dst, part, bits),
            None => self.has_rule = false,
        }
    }

    fn widen_all(&mut self, opcode: Opcode, alu: &VectorAlu, mut dwords: [Value; 3]) -> [Value; 3] {
        for (at, dword) in dwords[..opcode.signature().src.len()]
            .iter_mut()
            .enumerate()
        {
            let part = match alu.form {
                VectorForm::Packed(mixed) => {
                    source_part(VectorForm::HighHalves(mixed.op_sel & mixed.op_sel_hi), at)
                }
                form => source_part(form, at),
            };
            *dword = self.widen(alu, at, source_type(opcode, alu.form, at), *dword, part);
        }
        dwords
    }

    /// Source `at` as a single or as a 32-bit integer, after its modifiers.
    fn widen(
        &mut self,
        alu: &VectorAlu,
        at: usize,
        ty: gcn::Type,
        dword: Value,
        part: Part,
    ) -> Value {
        let b = &mut self.w.b;
        match ty {
            gcn::Type::Mask => dword,
            gcn::Type::F16 => {
                let number = take_half(b, dword, part);
                self.modify_float_sign(alu, at, number)
            }
            gcn::Type::F32 => {
                let bits = take(b, dword, part);
                let number = b.cast(bits, Type::F32);
                let number = self.flushed_source(number);
                self.modify_float_sign(alu, at, number)
            }
            gcn::Type::I16 | gcn::Type::U16 => {
                let raised = self.raise(alu, at, dword, part);
                let shift = if ty.is_signed() { Op::Sar } else { Op::Shr };
                self.w.b.with(shift, raised, 16)
            }
            _ => {
                let bits = take(b, dword, part);
                self.modify_sign(alu, at, bits)
            }
        }
    }

    /// A 16-bit source at the top of a dword, after its modifiers.
    fn raise(&mut self, alu: &VectorAlu, at: usize, dword: Value, part: Part) -> Value {
        let bits = take(&mut self.w.b, dword, part);
        let raised = self.w.b.with(Op::Shl, bits, 16);
        self.modify_sign(alu, at, raised)
    }

    fn class_of_part(
        &mut self,
        ty: gcn::Type,
        alu: &VectorAlu,
        [x, classes, _]: [Value; 3],
    ) -> Value {
        let [part, classes_part] = [0, 1].map(|at| source_part(alu.form, at));
        let (shape, high) = match ty {
            gcn::Type::F16 => (RAISED_HALF, self.raise(alu, 0, x, part)),
            _ => (
                Shape::of(Type::F32),
                self.widen(alu, 0, gcn::Type::B32, x, part),
            ),
        };
        let classes = take(&mut self.w.b, classes, classes_part);
        is_in_classes(&mut self.w.b, shape, [Value::ZERO, high], classes)
    }

    /// The result after its modifiers. One of 16 bits is still widened.
    fn wide_result(&mut self, opcode: Opcode, alu: &VectorAlu, src: [Value; 3]) -> Option<Value> {
        let sources = self.widen_all(opcode, alu, src);
        let signature = opcode.signature();
        let result = match opcode {
            Opcode::VCndmaskB32 => self.w.b.select(sources[2], sources[1], sources[0]),
            Opcode::VMadMixF32 => self.operate(Opcode::VMadF32, alu, sources)?,
            _ if opcode.origin() != Origin::Gfx7 && signature.dst?.is_narrow() => {
                return self.narrow_operation(opcode, alu, sources);
            }
            _ => self.operate(opcode, alu, sources)?,
        };
        Some(match self.w.b.ty(result) {
            Type::F32 => self.finish_float(alu, result),
            _ => result,
        })
    }

    /// The result in the low bits of a dword whose other bits are clear.
    fn result_bits(&mut self, opcode: Opcode, alu: &VectorAlu, src: [Value; 3]) -> Option<Value> {
        if opcode == Opcode::VPackB32F16 {
            let [low, high] =
                [0, 1].map(|at| self.raise(alu, at, src[at], source_part(alu.form, at)));
            let low = self.w.b.with(Op::Shr, low, 16);
            return Some(self.w.b.apply(Op::BitOr, [low, high]));
        }
        let result = self.wide_result(opcode, alu, src)?;
        let b = &mut self.w.b;
        Some(match (opcode.signature().dst?, b.ty(result)) {
            (gcn::Type::F16, Type::F32) => {
                let zero = b.float(0.0);
                b.op(Op::PackHalves, Type::U32, [result, zero])
            }
            (gcn::Type::I16 | gcn::Type::U16, _) => b.field(result, 0, 16),
            _ => result,
        })
    }

    fn both_halves(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        packed: Packed,
        dwords: [Value; 3],
    ) -> Option<Value> {
        let [low, high] =
            [(packed.op_sel, alu.neg), (packed.op_sel_hi, packed.neg_hi)].map(|(op_sel, neg)| {
                let form = VectorForm::HighHalves(op_sel);
                self.wide_result(opcode, &VectorAlu { form, neg, ..*alu }, dwords)
            });
        let (b, halves) = (&mut self.w.b, [low?, high?]);
        Some(match b.ty(halves[0]) {
            Type::F32 => b.op(Op::PackHalves, Type::U32, halves),
            _ => pack_shorts(b, halves),
        })
    }

    fn set_part(&mut self, dst: Vgpr, part: Part, value: Value) {
        if part.width() == 32 {
            return self.w.set_vector(dst, value);
        }
        let b = &mut self.w.b;
        let bits = b.cast(value, Type::U32);
        let bits = match part.fill() {
            Fill::Sign => b.signed_field(bits, 0, part.width()),
            _ => b.field(bits, 0, part.width()),
        };
        let mut dword = b.with(Op::Shl, bits, part.offset());
        if part.fill() == Fill::Kept {
            let old = self.w.operand(Operand::Vgpr(dst), Type::U32);
            let others = !(((1 << part.width()) - 1) << part.offset());
            let kept = self.w.b.with(Op::BitAnd, old, others);
            dword = self.w.b.apply(Op::BitOr, [kept, dword]);
        }
        self.w.set_vector(dst, dword);
    }
}
