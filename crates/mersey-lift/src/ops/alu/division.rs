//! Exact division: `v_div_scale`, a refined reciprocal, `v_div_fmas` and `v_div_fixup`.
//!
//! The run needs denormals and a fused multiply-add, which a host may lack. But its last
//! instruction has both operands, so a whole run becomes the host's division, and the rest of it
//! dies. Each step is still lifted as what it is, for code that uses it otherwise.

use mersey_gcn::{Opcode, Operand, Sgpr, VectorAlu};
use mersey_ir::{Builder, Op, Relation, SIGN, Shape, Type, Value};

use super::Alu;
use super::float::{Divisions, is, is_nan, with};

fn remember<T: Copy>(recent: &mut [T], newest: T) {
    recent.rotate_right(1);
    recent[0] = newest;
}

/// The thresholds of one float type, as exponents.
struct Limits {
    scale: i32,
    huge_quotient: i32,
    tiny_numerator: u32,
    underflow: i32,
}

fn limits(ty: Type) -> Limits {
    match ty {
        Type::F64 => Limits {
            scale: 128,
            huge_quotient: 768,
            tiny_numerator: 53,
            underflow: -1075,
        },
        _ => Limits {
            scale: 64,
            huge_quotient: 96,
            tiny_numerator: 23,
            underflow: -150,
        },
    }
}

fn exponent(b: &mut Builder, x: Value) -> Value {
    let (shape, [_, high]) = (Shape::of(b.ty(x)), b.split(x));
    b.field(high, shape.fraction, 31 - shape.fraction)
}

/// Compares the numerator's exponent less the denominator's with `bound`.
fn gap_is(
    b: &mut Builder,
    [denominator, numerator]: [Value; 2],
    relation: Relation,
    bound: i32,
) -> Value {
    let exponents = [numerator, denominator].map(|x| exponent(b, x));
    let (gap, bound) = (b.apply(Op::Sub, exponents), b.uint(bound as u32));
    b.test(Op::SCmp(relation), gap, bound)
}

/// The factors that scale down, not at all, and up.
fn factors(b: &mut Builder, ty: Type) -> [Value; 3] {
    [-1, 0, 1].map(|direction| b.real(ty, 2f64.powi(direction * limits(ty).scale)))
}

/// `value`, which is one of the operands, scaled; and whether the quotient must be scaled back.
fn scale(b: &mut Builder, value: Value, operands @ [_, numerator]: [Value; 2]) -> (Value, Value) {
    let ty = b.ty(value);
    let (limits, [down, one, up]) = (limits(ty), factors(b, ty));
    let reach = 2f64.powi(Shape::of(ty).bias as i32 - 1);
    let [under, over] = operands.map(|x| b.apply(Op::FAbs, [x]));
    let [is_denominator, is_numerator] = operands.map(|x| b.test(Op::FCmp(Relation::EQ), value, x));
    let is_finite = is(b, under, Relation::LT, f64::INFINITY);
    let raised = with(b, Op::FMul, over, reach);
    let tests = [
        is(b, under, Relation::GT, reach),
        b.test(Op::FCmp(Relation::LT), raised, under),
    ];
    let [tiny_reciprocal, tiny_quotient] = tests.map(|test| b.and(is_finite, test));
    let tiny_numerator = exponent(b, numerator);
    let tiny_numerator = b.is(tiny_numerator, Relation::LE, limits.tiny_numerator);
    let is_far_below = gap_is(b, operands, Relation::LE, -limits.huge_quotient);
    let tests = [b.and(is_finite, tiny_numerator), is_far_below];
    let is_far_below = b.and(tests[0], tests[1]);
    let zeros = [under, over].map(|size| is(b, size, Relation::EQ, 0.0));

    // Each case overrides those before it.
    let cases = [
        (tiny_numerator, up, Value::FALSE),
        (is_far_below, b.select(is_numerator, up, one), Value::TRUE),
        (tiny_quotient, b.select(is_numerator, up, one), Value::TRUE),
        (tiny_reciprocal, down, Value::FALSE),
        (
            b.and(tiny_reciprocal, tiny_quotient),
            b.select(is_denominator, down, one),
            Value::TRUE,
        ),
        (is(b, under, Relation::LT, reach.recip()), up, Value::FALSE),
        (
            gap_is(b, operands, Relation::GE, limits.huge_quotient),
            b.select(is_denominator, up, one),
            Value::TRUE,
        ),
        (b.or(zeros[0], zeros[1]), b.real(ty, f64::NAN), Value::FALSE),
    ];
    let (factor, rescales) =
        cases
            .into_iter()
            .fold((one, Value::FALSE), |other, (applies, factor, rescales)| {
                (
                    b.select(applies, factor, other.0),
                    b.select(applies, rescales, other.1),
                )
            });
    (b.apply(Op::FMul, [value, factor]), rescales)
}

/// `quotient` with the sign and the special cases of the division of `operands`.
fn fix_up(
    b: &mut Builder,
    quotient: Value,
    operands @ [denominator, numerator]: [Value; 2],
) -> Value {
    let ty = b.ty(quotient);
    let ideal = b.apply(Op::FDiv, [numerator, denominator]);
    let ordinary = operands.map(|x| {
        let size = b.apply(Op::FAbs, [x]);
        let tests = [
            is(b, size, Relation::GT, 0.0),
            is(b, size, Relation::LT, f64::INFINITY),
        ];
        b.and(tests[0], tests[1])
    });
    let (overflows, infinity) = (is_nan(b, quotient), b.real(ty, f64::INFINITY));
    let size = b.select(overflows, infinity, quotient);
    let underflows = gap_is(b, operands, Relation::LT, limits(ty).underflow);
    let zero = b.zero(ty);
    let size = b.select(underflows, zero, size);
    let ([low, high], signs) = (b.split(size), operands.map(|x| b.split(x)[1]));
    let sign = b.apply(Op::BitXor, signs);
    let parts = [
        b.with(Op::BitAnd, high, !SIGN),
        b.with(Op::BitAnd, sign, SIGN),
    ];
    let high = b.apply(Op::BitOr, parts);
    let (signed, is_ordinary) = (b.join(ty, [low, high]), b.and(ordinary[0], ordinary[1]));
    b.select(is_ordinary, signed, ideal)
}

impl Alu<'_> {
    pub(super) fn division_step(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        [x, y, z]: [Value; 3],
    ) -> Value {
        match opcode {
            Opcode::VDivScaleF32 | Opcode::VDivScaleF64 => {
                remember(&mut self.floats.divisions.scaled, [y, z]);
                let (scaled, rescales) = scale(&mut self.w.b, x, [y, z]);
                self.set_active_mask(alu, rescales);
                scaled
            }
            Opcode::VDivFmasF32 | Opcode::VDivFmasF64 => {
                let rescales = self.active_mask(Operand::Sgpr(Sgpr::VCC_LO));
                let (sum, b) = (self.fused([x, y, z]), &mut self.w.b);
                let ([down, one, up], size) = (factors(b, b.ty(x)), b.apply(Op::FAbs, [z]));
                let is_large = is(b, size, Relation::GE, 2.0);
                let factor = b.select(is_large, up, down);
                let factor = b.select(rescales, factor, one);
                let quotient = self.rounded(Op::FMul, [sum, factor]);
                remember(&mut self.floats.divisions.quotients, quotient);
                quotient
            }
            _ if self.ends_division(x, [y, z]) => self.w.b.apply(Op::FDiv, [z, y]),
            _ => fix_up(&mut self.w.b, x, [y, z]),
        }
    }

    fn ends_division(&self, quotient: Value, operands: [Value; 2]) -> bool {
        let plain = |value| self.w.b.unflushed(value);
        let Divisions { scaled, quotients } = &self.floats.divisions;
        quotients.contains(&plain(quotient))
            && scaled
                .iter()
                .any(|pair| pair.map(plain) == operands.map(plain))
    }
}
