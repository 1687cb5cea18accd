//! Dot products of the parts of two dwords.

use mersey_gcn::{Opcode, Packed, VectorAlu};
use mersey_ir::{Op, Type, Value};
use smallvec::SmallVec;

use super::Alu;
use super::saturate::Sign;

/// How many bits each part has, if an opcode is a dot product.
pub(super) fn part_bits(opcode: Opcode) -> Option<u32> {
    use Opcode::*;
    match opcode {
        VDot2F32F16 | VDot2cF32F16 | VDot2I32I16 | VDot2U32U16 => Some(16),
        VDot4I32I8 | VDot4cI32I8 | VDot4U32U8 => Some(8),
        VDot8I32I4 | VDot8U32U4 => Some(4),
        _ => None,
    }
}

impl Alu<'_> {
    /// The result after its modifiers. `packed` picks among parts only if they are halves.
    pub(super) fn dot_product(
        &mut self,
        alu: &VectorAlu,
        packed: Packed,
        bits: u32,
        dwords: [Value; 3],
    ) -> Value {
        let halves = [(packed.op_sel, alu.neg), (packed.op_sel_hi, packed.neg_hi)];
        if self.opcode.signature().src[0].is_float() {
            let addend = self.w.b.cast(dwords[2], Type::F32);
            let addend = self.flushed_source(addend);
            let addend = self.modify_float_sign(alu, 2, addend);
            let sum = halves.into_iter().fold(addend, |sum, (op_sel, neg)| {
                let [x, y] = [0, 1].map(|at| {
                    let pair = self.w.b.op(Op::UnpackHalves, Type::F32x2, [dwords[at]]);
                    let half = self.w.b.extract(pair, op_sel >> at & 1);
                    self.modify_float_sign(&VectorAlu { neg, ..*alu }, at, half)
                });
                // The product of two halves is exact, so this is a fused multiply-add on any host.
                let product = self.w.b.apply(Op::FMul, [x, y]);
                self.rounded(Op::FAdd, [product, sum])
            });
            return self.finish_float(alu, sum);
        }
        let (b, sign) = (&mut self.w.b, Sign::of(self.opcode));
        let mut terms = SmallVec::<[Value; 9]>::from_iter((0..32 / bits).map(|part| {
            let factors = [0, 1].map(|at| {
                let index = match bits {
                    16 => u32::from(halves[part as usize].0 >> at & 1),
                    _ => part,
                };
                sign.field(b, dwords[at], index * bits, bits)
            });
            b.apply(Op::Mul, factors)
        }));
        terms.push(dwords[2]);
        match alu.clamp {
            true => sign.sum(b, [Value::ZERO; 2], &terms),
            false => terms
                .into_iter()
                .fold(Value::ZERO, |sum, it| b.apply(Op::Add, [sum, it])),
        }
    }
}
