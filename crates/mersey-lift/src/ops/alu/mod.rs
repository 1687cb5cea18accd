//! The vector ALU. A rule here sees the registers, the builder and the float mode, and nothing else.
//!
//! This file has operands and their modifiers, and the instructions that move values or make masks.
//! Arithmetic is in [`integer`], [`float`] and [`convert`]. What works on [`parts`] of dwords,
//! or takes a source from another lane, starts there.

pub(crate) mod convert;
mod division;
mod dot;
pub(crate) mod dpp;
pub(crate) mod float;
mod integer;
mod narrow;
mod parts;
mod saturate;

use mersey_gcn::{
    self as gcn, Condition, Family, Opcode, Operand, Sgpr, VectorAlu, VectorCompare, VectorForm,
    Vgpr,
};
use mersey_ir::{Builder, Input, Op, Relation, SIGN, Type, Value, wide};

use self::float::Floats;
use crate::registers::RegisterFile;

pub(crate) struct Alu<'a> {
    pub w: &'a mut RegisterFile,
    pub floats: &'a mut Floats,
    opcode: Opcode,
    has_rule: bool,
}

impl<'a> Alu<'a> {
    pub fn new(w: &'a mut RegisterFile, floats: &'a mut Floats, opcode: Opcode) -> Self {
        Self {
            w,
            floats,
            opcode,
            has_rule: true,
        }
    }

    /// Lifts the instruction. False if there is no rule for it.
    #[inline]
    pub fn run(mut self, alu: &VectorAlu) -> bool {
        self.vector_alu(self.opcode, alu);
        self.has_rule
    }

    /// Lifts the instruction if it is [one of the commonest](float::usual). False if it is not.
    #[inline(always)]
    pub fn run_usual(mut self, alu: &VectorAlu) -> bool {
        let is_plain = matches!(alu.form, VectorForm::Short | VectorForm::Long);
        let Some(dst) = alu.vdst.filter(|_| is_plain) else {
            return false;
        };
        let result = self.usual_arithmetic(self.opcode, alu);
        result.map(|it| self.w.set_vector(dst, it)).is_some()
    }

    #[inline]
    fn vector_alu(&mut self, opcode: Opcode, alu: &VectorAlu) {
        use Opcode::*;
        if !self.is_on_whole_dwords(opcode, alu.form) {
            return self.on_parts(opcode, alu);
        }
        if let Family::VectorCompare(compare) = opcode.family() {
            return self.compare(opcode, compare, alu);
        }
        let Some(dst) = alu.vdst else {
            return self.read_lane(opcode, alu);
        };
        let [x, y, z] = alu.src;
        match opcode {
            VMovB32 if alu.abs | alu.neg == 0 => {
                let (def, exec) = (self.w.def(x), self.w.exec());
                self.w.copy(dst, def, exec);
            }
            VCndmaskB32 => {
                let is_float = [x, y].into_iter().any(|side| {
                    matches!(side, Operand::Float(_)) || self.w.def(side).seems_float()
                });
                // A float operation may change the bits of a NaN or of a denormal.
                let ty = if is_float && alu.abs | alu.neg == 0 {
                    Type::F32
                } else {
                    Type::U32
                };
                let [if_clear, if_set] = [0, 1].map(|at| self.bits_source(alu, at, ty));
                let condition = self.active_mask(z);
                let result = self.w.b.select(condition, if_set, if_clear);
                self.w.set_vector(dst, result);
            }
            VWritelaneB32 => self.w.write_lane(dst, x, y),

            VSwapB32 => self.swap(dst, x),
            VPermlane16B32 | VPermlanex16B32 => self.permute_rows(opcode, dst, alu),
            VMqsadU32U8 => self.quad_differences(dst, alu),
            _ => {
                let signature = opcode.signature();
                let mut sources = [Value::NONE; 3];
                for (at, &ty) in signature.src.iter().enumerate() {
                    sources[at] = self.source(alu, at, ty);
                }
                match self.operate(opcode, alu, sources) {
                    Some(result) => self.set_result(dst, alu, result),
                    None => self.has_rule = false,
                }
            }
        }
    }

    fn swap(&mut self, dst: Vgpr, source: Operand) {
        let Operand::Vgpr(other) = source else {
            self.has_rule = false;
            return;
        };
        let (defs, exec) = (
            [other, dst].map(|it| self.w.def(Operand::Vgpr(it))),
            self.w.exec(),
        );
        self.w.copy(dst, defs[0], exec);
        self.w.copy(other, defs[1], exec);
    }

    /// The result of an opcode of 32 or 64 bits, before its modifiers.
    #[inline]
    fn operate(&mut self, opcode: Opcode, alu: &VectorAlu, sources: [Value; 3]) -> Option<Value> {
        (self.float_operation(opcode, alu, sources))
            .or_else(|| {
                let wrapped = self.integer_operation(opcode, alu, sources)?;
                Some(if alu.clamp {
                    self.saturated_integer(opcode, sources).unwrap_or(wrapped)
                } else {
                    wrapped
                })
            })
            .or_else(|| self.conversion(opcode, alu, sources))
    }

    /// Source number `at` as the IR's type for `ty`. A 64-bit integer is a `U32x2`.
    #[inline(always)]
    pub(super) fn source(&mut self, alu: &VectorAlu, at: usize, ty: gcn::Type) -> Value {
        use gcn::Type::{B32, F32, I32, U32};
        match (ty, alu.abs | alu.neg) {
            (F32, 0) => {
                let value = self.w.operand(alu.src[at], Type::F32);
                self.flushed_source(value)
            }
            (B32 | I32 | U32, 0) => self.w.operand(alu.src[at], Type::U32),
            _ => self.any_source(alu, at, ty),
        }
    }

    #[inline(never)]
    fn any_source(&mut self, alu: &VectorAlu, at: usize, ty: gcn::Type) -> Value {
        let operand = alu.src[at];
        let value = match ty {
            gcn::Type::F32 => self.w.operand(operand, Type::F32),
            gcn::Type::Mask => return self.active_mask(operand),
            gcn::Type::F16 => {
                let bits = self.w.operand(operand, Type::U32);
                let halves = self.w.b.op(Op::UnpackHalves, Type::F32x2, [bits]);
                self.w.b.extract(halves, 0)
            }
            gcn::Type::F64 => {
                let pair = self.w.pair(operand, ty);
                self.w.b.double(pair)
            }
            _ if ty.dwords() == 2 => {
                let [low, high] = self.w.pair(operand, ty);
                let high = self.modify_sign(alu, at, high);
                return self.w.b.vector(&[low, high]);
            }
            _ => return self.bits_source(alu, at, Type::U32),
        };
        let value = self.flushed_source(value);
        self.modify_float_sign(alu, at, value)
    }

    #[inline(always)]
    fn modify_float_sign(&mut self, alu: &VectorAlu, at: usize, value: Value) -> Value {
        if (alu.abs | alu.neg) >> at & 1 == 0 {
            value
        } else {
            self.change_float_sign(alu, at, value)
        }
    }

    fn change_float_sign(&mut self, alu: &VectorAlu, at: usize, mut value: Value) -> Value {
        for (bits, op) in [(alu.abs, Op::FAbs), (alu.neg, Op::FNeg)] {
            if bits >> at & 1 != 0 {
                value = self.w.b.apply(op, [value]);
            }
        }
        value
    }

    /// A source whose bits must be kept. If it has modifiers, `ty` is `U32`.
    fn bits_source(&mut self, alu: &VectorAlu, at: usize, ty: Type) -> Value {
        let value = self.w.operand(alu.src[at], ty);
        self.modify_sign(alu, at, value)
    }

    #[inline]
    fn modify_sign(&mut self, alu: &VectorAlu, at: usize, mut bits: Value) -> Value {
        if alu.abs >> at & 1 != 0 {
            bits = self.w.b.with(Op::BitAnd, bits, !SIGN);
        }
        if alu.neg >> at & 1 != 0 {
            bits = self.w.b.with(Op::BitXor, bits, SIGN);
        }
        bits
    }

    /// A mask operand, as far as the active lanes can tell.
    pub(super) fn active_mask(&mut self, operand: Operand) -> Value {
        let (mask, exec) = (self.w.mask(operand), self.w.exec());
        self.w.b.assuming(mask, exec)
    }

    /// Writes a mask in which the inactive lanes are clear.
    pub(super) fn set_active_mask(&mut self, alu: &VectorAlu, test: Value) {
        if let Some(dst) = alu.sdst {
            self.w.set_mask_later(dst, Op::And, Value::TRUE, test);
        }
    }

    fn set_result(&mut self, dst: Vgpr, alu: &VectorAlu, result: Value) {
        match self.w.b.ty(result) {
            Type::U32 => self.w.set_vector(dst, result),
            Type::F32 => {
                let result = self.finish_float(alu, result);
                self.w.set_vector(dst, result);
            }
            ty => {
                let result = if ty == Type::F64 {
                    self.finish_float(alu, result)
                } else {
                    result
                };
                let [low, high] = self.w.b.halves(result);
                self.w.set_vector(dst, low);
                self.w.set_vector(dst.plus(1), high);
            }
        }
    }

    fn compare(&mut self, opcode: Opcode, compare: VectorCompare, alu: &VectorAlu) {
        let test = match compare.condition {
            Condition::Never => Value::FALSE,
            Condition::Always => Value::TRUE,
            Condition::Class => self.class_test(compare.ty, alu),
            _ => {
                let [x, y] = [0, 1].map(|at| self.source(alu, at, opcode.signature().src[at]));
                self.relate(compare, x, y)
            }
        };
        self.set_test(compare, alu, test);
    }

    #[inline]
    fn relate(&mut self, compare: VectorCompare, x: Value, y: Value) -> Value {
        let (b, relation) = (&mut self.w.b, Relation(compare.condition as u8));
        let op = match compare.ty {
            ty if ty.is_float() => Op::FCmp(relation),
            ty if ty.is_signed() => Op::SCmp(relation),
            _ => Op::UCmp(relation),
        };
        if b.ty(x) == Type::U32x2 {
            let (x, y) = (b.halves(x), b.halves(y));
            wide::compare(b, op, x, y)
        } else {
            b.test(op, x, y)
        }
    }

    #[inline]
    fn set_test(&mut self, compare: VectorCompare, alu: &VectorAlu, test: Value) {
        let exec = self.w.exec();
        let mask = self.w.b.and(exec, test);
        let exec = compare.writes_exec.then_some(Sgpr::EXEC_LO);
        alu.sdst
            .into_iter()
            .chain(exec)
            .for_each(|dst| self.w.set_mask(dst, mask));
    }

    /// The instructions that write no VGPR and are not compares.
    fn read_lane(&mut self, opcode: Opcode, alu: &VectorAlu) {
        let ([source, lane, _], Some(dst)) = (alu.src, alu.sdst) else {
            return;
        };
        let w = &mut *self.w;
        let def = if opcode == Opcode::VReadlaneB32 {
            w.read_lane(source, lane)
        } else {
            let active = w.operand(source, Type::U32);
            let all = w.in_all_lanes(source, Type::U32);
            let args = [active, w.exec(), all];
            let value = if w.b[all].uniform {
                all
            } else {
                w.b.apply(Op::ReadFirstLane, args)
            };
            w.hold(value)
        };
        w.set(crate::registers::Register::sgpr(dst), def);
    }

    /// `v_mbcnt`: `addend` plus the set bits of one `half` of a mask that lie below the lane.
    pub(super) fn count_below(&mut self, half: u32, bits: Value, addend: Value) -> Value {
        let b = &mut self.w.b;
        let lane = b.input(Input::Lane, Type::U32);
        if b.lanes() == 32 {
            match (half, b.made_by(bits, Op::Ballot(0))) {
                (0, None) => {}
                (0, Some([mask, _])) => {
                    let rank = b.op(Op::Rank, Type::U32, [mask]);
                    return b.apply(Op::Add, [rank, addend]);
                }
                _ => return addend,
            }
        }
        let low_lanes = b.with(Op::UMin, lane, 32);
        let lanes_in = |b: &mut Builder, half| match half {
            0 => low_lanes,
            _ => b.apply(Op::Sub, [lane, low_lanes]),
        };
        // The two halves of one mask, in either order, are the lane's rank in it.
        if let Some([mask, _]) = b.made_by(bits, Op::Ballot(half as u8)) {
            let [other, rest] = b.made_by(addend, Op::Add).unwrap_or([addend, Value::ZERO]);
            let ballot = b.op(Op::Ballot(1 - half as u8), Type::U32, [mask]);
            let field = [ballot, Value::ZERO, lanes_in(b, 1 - half), Value::NONE];
            if b.made_by(other, Op::BitCount)
                .is_some_and(|[it, _]| b[it].op == Op::UField && b[it].args == field)
            {
                let rank = b.op(Op::Rank, Type::U32, [mask]);
                return b.apply(Op::Add, [rank, rest]);
            }
        }
        let lanes = lanes_in(b, half);
        let count = match b.as_constant(bits) {
            Some(u32::MAX) if half == 1 && addend == low_lanes => return lane,
            Some(u32::MAX) => lanes,
            _ => {
                let below = b.apply(Op::UField, [bits, Value::ZERO, lanes]);
                b.apply(Op::BitCount, [below])
            }
        };
        b.apply(Op::Add, [count, addend])
    }
}
