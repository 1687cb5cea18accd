//! Integers. The multiplier has 24 bits, and there is no divider.

use mersey_adreno_isa::Opcode::{self, *};
use mersey_adreno_isa::Type;
use mersey_adreno_isa::field::alu;
use mersey_ir::{Inst as Ir, Op, Relation, Value};

use super::Selector;
use crate::code::Inst;
use crate::operand::Operand;

const LOW_24: u32 = 0xff_ffff;
const LOW_16: u32 = 0xffff;
/// Just below 2³², so that an estimate of 2³² over a number is never too large.
const ALMOST_ALL: f32 = 4_294_966_784.0;

impl Selector<'_> {
    pub(super) fn integer(&mut self, inst: &Ir) -> Option<Operand> {
        let ([x, y, ..], [a, b, c, _]) = (inst.args, inst.args.map(|arg| self.scalar(arg)));
        let opcode = match inst.op {
            Op::Add => {
                return Some(
                    self.multiply_add(x, y)
                        .or_else(|| self.multiply_add(y, x))
                        .unwrap_or_else(|| self.alu(AddU, [a, b])),
                );
            }
            Op::BitAnd => return Some(self.logic([AndB, Shrm, Shlm], x, y)),
            Op::BitOr => return Some(self.logic([OrB, Shrg, Shlg], x, y)),
            Op::Mul => return Some(self.product(x, y)),
            Op::UMulHigh => return Some(self.high_product(a, b)),
            Op::SMulHigh => return Some(self.signed_high_product(a, b)),
            Op::UDiv => return Some(self.quotient(x, b)),
            Op::UField => return Some(self.field(a, b, inst.args[2])),
            Op::SField => return Some(self.signed_field(a, b, c)),
            Op::BitNot => return Some(self.alu(NotB, [a])),
            Op::BitReverse => return Some(self.alu(BfrevB, [a])),
            Op::BitCount => return Some(self.count_bits(a)),
            Op::FindLsb => {
                let reversed = self.alu(BfrevB, [a]);
                return Some(self.alu(ClzB, [reversed]));
            }
            Op::FindUMsb => return Some(self.highest_bit(ClzB, a)),
            Op::FindSMsb => return Some(self.highest_bit(ClzS, a)),
            Op::Sub => SubU,
            Op::BitXor => XorB,
            Op::Shl => ShlB,
            Op::Shr => ShrB,
            Op::Sar => AshrB,
            Op::UMin => MinU,
            Op::UMax => MaxU,
            Op::SMin => MinS,
            Op::SMax => MaxS,
            _ => return None,
        };
        // A shift uses only five bits of its count.
        let count = self.made_by(y, Op::BitAnd).filter(|it| {
            matches!(opcode, ShlB | ShrB | AshrB) && self.function.as_constant(it[1]) == Some(31)
        });
        Some(self.alu(opcode, [a, count.map_or(b, |it| self.scalar(it[0]))]))
    }

    /// An `and` or an `or`, which may take in the shift of one side.
    fn logic(&mut self, [plain, right, left]: [Opcode; 3], x: Value, y: Value) -> Operand {
        for (shifted, other) in [(x, y), (y, x)] {
            if let Some(&Ir {
                op: op @ (Op::Shr | Op::Shl),
                args: [value, count, ..],
                ..
            }) = self.sole_use(shifted).filter(|it| it.block == self.current)
            {
                return self.shift_and(
                    if op == Op::Shr { right } else { left },
                    [value, count, other].map(|it| self.scalar(it)),
                );
            }
        }
        self.alu(plain, [x, y].map(|it| self.scalar(it)))
    }

    /// Whether two factors fit in 24 bits, with or without a sign, and what the multiplier is to be
    /// given.
    fn short_factors(&self, x: Value, y: Value) -> Option<(bool, [Operand; 2])> {
        let number = |value| self.function.as_constant(value);
        let unsigned = |value: Value| match self.made_by(value, Op::BitAnd) {
            Some([whole, mask]) if number(mask) == Some(LOW_24) => Some(self.scalar(whole)),
            _ => (self.source.ir.largest(value) <= LOW_24).then(|| self.scalar(value)),
        };
        let signed = |value: Value| match self.maker(value) {
            Some(&Ir {
                op: Op::SField,
                args: [whole, Value::ZERO, count, _],
                ..
            }) if number(count) == Some(24) => Some(self.scalar(whole)),
            _ => (self.source.ir.largest(value) <= LOW_24 / 2
                || number(value).is_some_and(|it| !it <= LOW_24 / 2))
            .then(|| self.scalar(value)),
        };
        let pair = |read: &dyn Fn(Value) -> Option<Operand>| Some([read(x)?, read(y)?]);
        pair(&unsigned)
            .map(|it| (false, it))
            .or_else(|| pair(&signed).map(|it| (true, it)))
    }

    fn multiply_add(&mut self, product: Value, addend: Value) -> Option<Operand> {
        let [x, y, ..] = self
            .sole_use(product)
            .filter(|it| it.op == Op::Mul && it.block == self.current)?
            .args;
        let (is_signed, [a, b]) = self.short_factors(x, y)?;
        Some(self.alu3(
            if is_signed { MadS24 } else { MadU24 },
            [a, b, self.scalar(addend)],
        ))
    }

    fn product(&mut self, x: Value, y: Value) -> Operand {
        let [a, b] = [x, y].map(|it| self.scalar(it));
        if let Some(factor) = b.bits().filter(|it| it.is_power_of_two()) {
            return self.with(ShlB, a, factor.ilog2());
        }
        match self.short_factors(x, y) {
            Some((is_signed, factors)) => {
                self.alu(if is_signed { MulS24 } else { MulU24 }, factors)
            }
            None => self.long_product([a, b], [x, y].map(|it| self.source.ir.largest(it))),
        }
    }

    /// The product of the low halves, and of each high half that may not be zero with the other's
    /// low one.
    fn long_product(&mut self, [a, b]: [Operand; 2], largest: [u32; 2]) -> Operand {
        let mut product = self.alu(MullU, [a, b]);
        for (low, high, largest) in [(b, a, largest[0]), (a, b, largest[1])] {
            if largest > LOW_16 {
                product = self.alu3(MadshM16, [low, high, product]);
            }
        }
        product
    }

    pub(super) fn multiply(&mut self, a: Operand, b: Operand) -> Operand {
        self.long_product([a, b], [a, b].map(|it| it.bits().unwrap_or(u32::MAX)))
    }

    fn high_product(&mut self, a: Operand, b: Operand) -> Operand {
        let [high_a, high_b] = [a, b].map(|it| self.with(ShrB, it, 16));
        let lowest = self.alu(MullU, [a, b]);
        let (carried, first) = (self.with(ShrB, lowest, 16), self.alu(MullU, [high_a, b]));
        let first = self.alu(AddU, [first, carried]);
        if high_b.bits() == Some(0) {
            return self.with(ShrB, first, 16);
        }
        // The middle products may overflow together, but not half of their sum.
        let second = self.alu(MullU, [a, high_b]);
        let middle = self.alu_with(AddU, alu::EI.mask(), [first, second]);
        let carried = self.with(ShrB, middle, 15);
        self.alu3(MadU24, [high_a, high_b, carried])
    }

    fn signed_high_product(&mut self, a: Operand, b: Operand) -> Operand {
        let product = self.high_product(a, b);
        [(a, b), (b, a)]
            .into_iter()
            .fold(product, |product, (signed, other)| {
                let sign = self.with(AshrB, signed, 31);
                let excess = self.alu(AndB, [sign, other]);
                self.alu(SubU, [product, excess])
            })
    }

    fn quotient(&mut self, dividend: Value, b: Operand) -> Operand {
        let a = self.scalar(dividend);
        let reciprocal = match b.bits() {
            Some(divisor) if divisor.is_power_of_two() => {
                return self.with(ShrB, a, divisor.ilog2());
            }
            Some(divisor @ 1..)
                if self
                    .source
                    .ir
                    .largest(dividend)
                    .checked_mul(divisor)
                    .is_some() =>
            {
                return self.high_product(a, (u32::MAX / divisor + 1).into());
            }
            Some(divisor @ 1..) => (u32::MAX / divisor).into(),
            _ => self.reciprocal(b),
        };
        // The estimate is at most two short.
        let mut quotient = self.high_product(a, reciprocal);
        let taken = self.multiply(quotient, b);
        let mut rest = self.alu(SubU, [a, taken]);
        for _ in 0..2 {
            let is_short = self.compare(CmpsU, Relation::GE, [rest, b]);
            quotient = self.alu(AddU, [quotient, is_short]);
            let less = self.alu(SubU, [rest, b]);
            rest = self.select(is_short, less, rest);
        }
        quotient
    }

    /// 2³² over a number, by one step of Newton's method (Rodeheffer, "Software Integer Division").
    fn reciprocal(&mut self, b: Operand) -> Operand {
        let float = self.round(b, Type::U32, Type::F32);
        let inverse = self.special(Rcp, float);
        let scaled = self.alu(MulF, [inverse, ALMOST_ALL.into()]);
        let estimate = self.truncate(scaled, Type::F32, Type::U32);
        let negated = self.alu(SubU, [0.into(), b]);
        let error = self.multiply(estimate, negated);
        let step = self.high_product(estimate, error);
        self.alu(AddU, [estimate, step])
    }

    fn field(&mut self, value: Operand, offset: Operand, count: Value) -> Operand {
        let bits = self.scalar(count);
        let mask = match bits.bits() {
            Some(bits) => u32::MAX.unbounded_shr(32u32.saturating_sub(bits)).into(),
            None => {
                let above = self.alu(ShlB, [u32::MAX.into(), bits]);
                let mask = self.alu(NotB, [above]);
                let is_whole = if self.source.ir.largest(count) < 32 {
                    0.into()
                } else {
                    self.with(ShrB, bits, 5)
                };
                self.select(is_whole, u32::MAX.into(), mask)
            }
        };
        self.shift_and(Shrm, [value, offset, mask])
    }

    fn signed_field(&mut self, value: Operand, offset: Operand, count: Operand) -> Operand {
        if let Some((offset, count @ 1..=32)) = offset.bits().zip(count.bits()) {
            let room = 32u32.saturating_sub(offset.saturating_add(count));
            let raised = self.with(ShlB, value, room);
            return self.with(AshrB, raised, 32 - count);
        }
        let down = self.alu(SubU, [32.into(), count]);
        let up = self.alu(SubU, [down, offset]);
        let raised = self.alu(ShlB, [value, up]);
        let field = self.alu(AshrB, [raised, down]);
        self.alu3(SelB32, [field, count, 0.into()])
    }

    /// From a5xx on, the instruction counts 16 bits.
    pub(super) fn count_bits(&mut self, value: Operand) -> Operand {
        if !self.is_a6xx() {
            return self.alu(CbitsB, [value]);
        }
        let halves = [value, self.with(ShrB, value, 16)].map(|part| {
            let (half, count) = (self.truncate(part, Type::U32, Type::U16), self.fresh_half());
            self.push(Inst::run(CbitsB, count, [half]));
            count
        });
        let sum = self.fresh_half();
        self.push(Inst::run(AddU, sum, halves));
        self.truncate(sum, Type::U16, Type::U32)
    }

    /// Each way of counting gives -1 if there is no such bit.
    fn highest_bit(&mut self, counter: Opcode, value: Operand) -> Operand {
        let leading = self.alu(counter, [value]);
        let place = self.alu(SubU, [31.into(), leading]);
        let is_found = self.compare(CmpsS, Relation::GE, [leading, 0.into()]);
        self.select(is_found, place, leading)
    }
}
