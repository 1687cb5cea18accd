//! The vector instructions of Neo and of GFX10 that read and write parts of dwords.
//!
//! Each source is widened to 32 bits, the operation is done on those, and the result is put in its
//! part. So SDWA and DPP share the rules of GFX7's opcodes.

use mersey_gcn::{
    self as gcn, Condition, Family, Fill, Isa, Layout, Opcode, Origin, Packed, Part, VectorAlu,
    VectorForm, Vgpr,
};
use mersey_ir::{Builder, Op, Shape, Type, Value};

use super::Alu;
use super::dot::part_bits;
use crate::ops::alu::float::is_in_classes;
use crate::ops::alu::integer::pack_shorts;

/// A half, once it has been moved to the top of a dword.
const RAISED_HALF: Shape = Shape {
    fraction: 26,
    bias: 15,
};

/// The halves that a packed instruction works on if its encoding cannot say.
const IN_ORDER: Packed = Packed {
    op_sel: 0,
    op_sel_hi: 0b111,
    neg_hi: 0,
};

/// Whether an opcode treats a 16-bit operand as a value of its own. To GFX7's two conversions, a half is
/// only the low bits of a dword.
fn knows_halves(opcode: Opcode, isa: Isa) -> bool {
    opcode.origin() != Origin::Gfx7 || isa.is_rdna()
}

/// The low bits of `value` in a part of a dword, whose other bits may be those of `old`.
fn place(b: &mut Builder, part: Part, value: Value, old: Value) -> Value {
    if part.width() == 32 {
        return value;
    }
    let bits = b.cast(value, Type::U32);
    let bits = match part.fill() {
        Fill::Sign => b.signed_field(bits, 0, part.width()),
        _ => b.field(bits, 0, part.width()),
    };
    let placed = b.with(Op::Shl, bits, part.offset());
    if part.fill() != Fill::Kept {
        return placed;
    }
    let kept = b.with(
        Op::BitAnd,
        old,
        !(((1 << part.width()) - 1) << part.offset()),
    );
    b.apply(Op::BitOr, [kept, placed])
}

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

fn result_part(opcode: Opcode, isa: Isa, form: VectorForm) -> Part {
    let is_narrow = opcode.signature().dst.is_some_and(gcn::Type::is_narrow);
    match form {
        VectorForm::Sdwa(sdwa) => sdwa.dst,
        VectorForm::HighHalves(VectorForm::HIGH_RESULT..) => Part::half(1, Fill::Kept),
        _ if matches!(opcode, Opcode::VMadMixhiF16 | Opcode::VFmaMixhiF16) => {
            Part::half(1, Fill::Kept)
        }
        _ if is_narrow && knows_halves(opcode, isa) => Part::half(0, Fill::Kept),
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
    /// Whether an instruction needs nothing of this file.
    #[inline(always)]
    pub(super) fn is_on_whole_dwords(&self, opcode: Opcode, form: VectorForm) -> bool {
        let signature = opcode.signature();
        let is_plain = match form {
            VectorForm::Short | VectorForm::Long => true,
            VectorForm::Sdwa(it) => [it.src[0], it.src[1], it.dst]
                .iter()
                .all(|it| it.width() == 32),
            _ => return signature.layout == Layout::Permute,
        };
        let has_parts = || {
            let is_half = |ty: &gcn::Type| ty.is_narrow() || *ty == gcn::Type::F16x2;
            signature.dst.is_some_and(gcn::Type::is_narrow)
                || signature.src.first().is_some_and(is_half)
                || opcode == Opcode::VDot4cI32I8
        };
        is_plain && !(knows_halves(opcode, self.w.isa) && has_parts())
    }

    #[inline(never)]
    pub(super) fn on_parts(&mut self, opcode: Opcode, alu: &VectorAlu) {
        let mut dwords = [Value::NONE; 3];
        for (at, &operand) in alu.src[..opcode.signature().src.len()].iter().enumerate() {
            dwords[at] = match source_type(opcode, alu.form, at) {
                gcn::Type::Mask => self.active_mask(operand),
                gcn::Type::F16 | gcn::Type::F16x2 if knows_halves(opcode, self.w.isa) => {
                    self.w.operand(operand.for_half(), Type::U32)
                }
                _ => self.w.operand(operand, Type::U32),
            };
        }
        match alu.form {
            VectorForm::Dpp(_) | VectorForm::Dpp8(_) | VectorForm::Dpp8Inactive(_) => self
                .across_lanes(opcode, alu, |it, moved| {
                    it.on_dwords(opcode, alu, [moved, dwords[1], dwords[2]]);
                }),
            _ => self.on_dwords(opcode, alu, dwords),
        }
    }

    /// What a move of `source` makes of a register that held `old`.
    pub(crate) fn moved_part(&mut self, alu: &VectorAlu, source: Value, old: Value) -> Value {
        let bits = self.widen(alu, 0, gcn::Type::B32, source, source_part(alu.form, 0));
        let part = result_part(self.opcode, self.w.isa, alu.form);
        place(&mut self.w.b, part, bits, old)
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
        let is_mixed = opcode.signature().layout == Layout::Mixed;
        let packed = match alu.form {
            VectorForm::Packed(packed) => Some(packed).filter(|_| !is_mixed),
            _ => None,
        };
        // Outside VOP3P, a modifier is for both halves.
        let halves = packed.unwrap_or(Packed {
            neg_hi: alu.neg,
            ..IN_ORDER
        });
        let whole = |bits| (bits, Part::WHOLE);
        let written = match opcode {
            _ if let Some(bits) = part_bits(opcode) => {
                Some(whole(self.dot_product(alu, halves, bits, dwords)))
            }
            Opcode::VPkFmacF16 => self
                .both_halves(Opcode::VPkFmaF16, alu, halves, dwords)
                .map(whole),
            _ if packed.is_some() => self.both_halves(opcode, alu, halves, dwords).map(whole),
            _ => (self.result_bits(opcode, alu, dwords))
                .map(|bits| (bits, result_part(opcode, self.w.isa, alu.form))),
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
            Opcode::VFmaMixF32 => self.fused(sources),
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
        let old = match part.fill() {
            Fill::Kept => self.w.vector(dst, Type::U32),
            _ => Value::ZERO,
        };
        let dword = place(&mut self.w.b, part, value, old);
        self.w.set_vector(dst, dword);
    }
}
