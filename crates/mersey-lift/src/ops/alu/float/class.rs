//! `v_cmp_class`, which tells kinds of float by their bits.

use mersey_gcn::{self as gcn, VectorAlu};
use mersey_ir::{Builder, Op, Relation, SIGN, Shape, Type, Value};

use super::{is_infinite, is_nan};
use crate::ops::alu::Alu;

impl Alu<'_> {
    /// The classes, from bit 0: signalling and quiet NaN; negative infinity, normal,
    /// denormal and zero; positive zero, denormal, normal and infinity.
    pub(crate) fn class_test(&mut self, ty: gcn::Type, alu: &VectorAlu) -> Value {
        let classes = self.w.operand(alu.src[1], Type::U32);
        match self.w.b.as_constant(classes).map(|classes| classes & 0x3ff) {
            Some(0x003) => {
                let x = self.source(alu, 0, ty);
                return is_nan(&mut self.w.b, x);
            }
            Some(0x204) => {
                let x = self.source(alu, 0, ty);
                return is_infinite(&mut self.w.b, x);
            }
            _ => {}
        }
        let (shape, [low, high]) = match ty {
            gcn::Type::F64 => (Shape::of(Type::F64), self.w.pair(alu.src[0], ty)),
            _ => (
                Shape::of(Type::F32),
                [Value::ZERO, self.w.operand(alu.src[0], Type::U32)],
            ),
        };
        let high = self.modify_sign(alu, 0, high);
        is_in_classes(&mut self.w.b, shape, [low, high], classes)
    }
}

/// Whether the float with these dwords is in one of the `classes` of `v_cmp_class`.
pub(crate) fn is_in_classes(
    b: &mut Builder,
    shape: Shape,
    [low, high]: [Value; 2],
    classes: Value,
) -> Value {
    // The low dword only matters for whether the fraction is zero.
    let parts = [b.with(Op::BitAnd, high, !SIGN), b.with(Op::UMin, low, 1)];
    let size = b.apply(Op::BitOr, parts);
    let infinity = shape.exponent_mask();
    let rank = [1, 1 << shape.fraction, infinity]
        .into_iter()
        .fold(Value::ZERO, |rank, bound| {
            let reaches = b.is(size, Relation::GE, bound);
            let step = b.bit(reaches);
            b.apply(Op::Add, [rank, step])
        });
    let (is_negative, five) = (b.is(high, Relation::GE, SIGN), b.uint(5));
    let by_sign = [b.apply(Op::Sub, [five, rank]), b.with(Op::Add, rank, 6)];
    let number = b.select(is_negative, by_sign[0], by_sign[1]);
    let is_nan = b.is(size, Relation::GT, infinity);
    let quiet = b.field(size, shape.fraction - 1, 1);
    let class = b.select(is_nan, quiet, number);
    let shifted = b.apply(Op::Shr, [classes, class]);
    let bit = b.with(Op::BitAnd, shifted, 1);
    b.is(bit, Relation::NE, 0)
}
