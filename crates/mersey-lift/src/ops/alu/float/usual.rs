//! Sums and products in the usual mode, with no modifier and no special constant. They are most of a
//! shader, and each is just the host's. So they go straight to the builder, past the rules that
//! would all find nothing to do.

use mersey_gcn::{Opcode, Operand, OutputModifier, VectorAlu};
use mersey_interface::Features;
use mersey_ir::{Builder, Op, Type, Value};

use crate::ops::alu::Alu;

/// The first operation of an opcode, and whether it has an addend.
#[inline(always)]
fn operation(opcode: Opcode) -> Option<(Op, bool)> {
    use Opcode::*;
    Some(match opcode {
        VAddF32 => (Op::FAdd, false),
        VSubF32 | VSubrevF32 => (Op::FSub, false),
        VMulF32 => (Op::FMul, false),
        VMadF32 | VMacF32 | VMadmkF32 | VMadakF32 => (Op::FMul, true),
        VFmaF32 | VFmacF32 | VFmamkF32 | VFmaakF32 => (Op::Fma, true),
        _ => return None,
    })
}

#[inline(always)]
pub(crate) fn is_usual(opcode: Opcode) -> bool {
    operation(opcode).is_some()
}

/// Whether no rule takes note of a source: it is no denormal for all to see, nothing that a driver may
/// drop an operation for, and no integer.
#[inline(always)]
fn is_ordinary(b: &Builder, value: Value) -> bool {
    match b[value].op {
        Op::Const(bits) => {
            let number = f32::from_bits(bits);
            number.is_normal() && number.abs() != 1.0
        }
        Op::UToF | Op::SToF => false,
        _ => !b.is_plainly_denormal(value),
    }
}

impl Alu<'_> {
    /// The result of an instruction, if it is one of those.
    #[inline(always)]
    pub(in crate::ops::alu) fn usual_arithmetic(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
    ) -> Option<Value> {
        let (op, has_addend) = operation(opcode)?;
        let is_modified = alu.abs | alu.neg != 0 || alu.clamp || alu.omod != OutputModifier::None;
        if is_modified || !self.floats.is_native {
            return None;
        }
        if alu.src.iter().any(|it| matches!(it, Operand::LdsDirect)) {
            return None;
        }
        let w = &mut *self.w;
        let (x, y) = (
            w.operand(alu.src[0], Type::F32),
            w.operand(alu.src[1], Type::F32),
        );
        let is_constant = |value| w.b.as_constant(value).is_some();
        if !(is_ordinary(&w.b, x) && is_ordinary(&w.b, y)) || is_constant(x) && is_constant(y) {
            return None;
        }
        if has_addend {
            let addend = w.operand(alu.src[2], Type::F32);
            is_ordinary(&w.b, addend).then_some(())?;
            if matches!(op, Op::Fma) {
                let is_exact = self.floats.features.contains(Features::FUSED_FMA);
                return (is_exact || self.floats.is_relaxed).then(|| w.b.apply(op, [x, y, addend]));
            }
            let product = w.b.fold_float(Op::FMul, Type::F32, x, y);
            return Some(w.b.fold_float(Op::FAdd, Type::F32, product, addend));
        }
        let (x, y) = if opcode == Opcode::VSubrevF32 {
            (y, x)
        } else {
            (x, y)
        };
        Some(w.b.fold_float(op, Type::F32, x, y))
    }
}
