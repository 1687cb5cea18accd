//! Floats. It is not known whether `mad.f32` rounds twice, so an exact product stays by itself. On a6xx,
//! `min.f` and `max.f` ignore a NaN, as GCN's do. What they make of one on a4xx is not known, so there
//! they are given none unless floats are relaxed.

use std::f32::consts::TAU;

use mersey_adreno_isa::Opcode::{self, *};
use mersey_adreno_isa::Type;
use mersey_adreno_isa::field::alu;
use mersey_ir::{Inst as Ir, Op, Relation, Value};

use super::Selector;
use crate::code::Action;
use crate::operand::Operand;

/// How far back the instruction that made a value is looked for.
const MAX_DISTANCE: usize = 8;

/// A float, and whether it may be a NaN that the instructions must not be given.
type Number = (Operand, bool);

impl Selector<'_> {
    pub(super) fn float(&mut self, inst: &Ir) -> Operand {
        let ([x, y, z, _], [a, b, c, _]) = (inst.args, inst.args.map(|arg| self.scalar(arg)));
        match inst.op {
            Op::FNeg => -a,
            Op::FAbs => a.abs(),
            Op::FAdd => self
                .fuse(x, [a, b])
                .or_else(|| self.fuse(y, [b, a]))
                .unwrap_or_else(|| self.alu(AddF, [a, b])),
            Op::FSub => self
                .fuse(x, [a, -b])
                .or_else(|| self.fuse(y, [-b, a]))
                .unwrap_or_else(|| self.alu(AddF, [a, -b])),
            Op::FMul => self.alu(MulF, [a, b]),
            Op::Fma => self.alu3(MadF32, [a, b, c]),
            Op::FDiv => {
                let inverse = self.special(Rcp, b);
                if a == 1f32.into() {
                    inverse
                } else {
                    self.alu(MulF, [a, inverse])
                }
            }
            Op::FMin => self.extreme(MinF, self.number(x), self.number(y)).0,
            Op::FMax => self.extreme(MaxF, self.number(x), self.number(y)).0,
            Op::FClamp if [b, c] == [0f32.into(), 1f32.into()] => self.saturate(x),
            Op::FClamp => {
                let raised = self.extreme(MaxF, self.number(x), self.number(y));
                self.extreme(MinF, raised, self.number(z)).0
            }
            Op::Floor => self.alu(FloorF, [a]),
            Op::Ceil => self.alu(CeilF, [a]),
            Op::Trunc => self.alu(TruncF, [a]),
            Op::RoundEven => self.alu(RndneF, [a]),
            Op::Fract => {
                let whole = self.alu(FloorF, [a]);
                self.alu(AddF, [a, -whole])
            }
            Op::Sqrt => self.special(Sqrt, a),
            Op::InverseSqrt => self.special(Rsq, a),
            Op::Exp2 => self.special(Exp2, a),
            Op::Log2 => self.special(Log2, a),
            Op::Sin | Op::Cos => {
                let angle = self.reduced_angle(x);
                self.special(if inst.op == Op::Sin { Sin } else { Cos }, angle)
            }
            Op::UToF => self.round(a, Type::U32, Type::F32),
            Op::SToF => self.round(a, Type::S32, Type::F32),
            Op::FToU => self.truncate(a, Type::F32, Type::U32),
            Op::FToS => self.truncate(a, Type::F32, Type::S32),
            op => unreachable!("{op:?} is not in thread IR"),
        }
    }

    /// With relaxed floats, a sum whose first `term` is a `product`, or its negation.
    fn fuse(&mut self, product: Value, [term, addend]: [Operand; 2]) -> Option<Operand> {
        let [x, y, ..] = self
            .sole_use(product)
            .filter(|it| {
                self.options.relaxed_floats && it.op == Op::FMul && it.block == self.current
            })?
            .args;
        let [a, b] = [x, y].map(|it| self.scalar(it));
        Some(self.alu3(MadF32, [if term.negates() { -a } else { a }, b, addend]))
    }

    fn number(&self, value: Value) -> Number {
        let matters = !self.is_a6xx() && !self.options.relaxed_floats;
        (
            self.scalar(value),
            matters && self.source.ir.interval(value).may_be_nan,
        )
    }

    /// The minimum or the maximum, which ignores a NaN.
    fn extreme(&mut self, opcode: Opcode, first: Number, second: Number) -> Number {
        let ((a, is_doubted), (b, are_both)) = if first.1 {
            (first, second)
        } else {
            (second, first)
        };
        if !is_doubted {
            return (self.alu(opcode, [a, b]), false);
        }
        let relation = if opcode == MinF {
            Relation::LT
        } else {
            Relation::GT
        };
        let mut wins = self.compare(CmpsF, relation, [a, b]);
        if are_both {
            let is_alone = self.is_nan(b);
            wins = self.or(wins, is_alone);
        }
        (self.select(wins, a, b), are_both)
    }

    /// The instruction that made a value clamps it too, if nothing else reads it.
    fn saturate(&mut self, value: Value) -> Operand {
        let operand = self.scalar(value);
        let is_own = self
            .sole_use(value)
            .is_some_and(|it| matches!(it.op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma));
        let maker = self
            .code
            .insts
            .iter_mut()
            .rev()
            .take(MAX_DISTANCE)
            .find(|it| is_own && it.destination == operand);
        match maker {
            Some(inst) if matches!(inst.action, Action::Run(AddF | MulF | MadF32)) => {
                inst.bits |= alu::SATURATE.mask();
                operand
            }
            _ => self.alu_with(AddF, alu::SATURATE.mask(), [operand, 0f32.into()]),
        }
    }

    /// The same angle, from -π to π. GCN's angles are in turns, which the IR has just scaled.
    fn reduced_angle(&mut self, radians: Value) -> Operand {
        let scaled = self
            .made_by(radians, Op::FMul)
            .filter(|it| self.function.as_constant(it[1]) == Some(TAU.to_bits()));
        let turns = match scaled {
            Some([turns, _]) => self.scalar(turns),
            None => self.alu(MulF, [self.scalar(radians), TAU.recip().into()]),
        };
        let whole = self.alu(RndneF, [turns]);
        let part = self.alu(AddF, [turns, -whole]);
        self.alu(MulF, [part, TAU.into()])
    }
}
