//! The scalar ALU. The scalar analysis and the lifter both run it.
//!
//! The opcode does not say whether its operands are masks or numbers. Where they seem to be
//! [`masks`], the operation is done on booleans; that is only a matter of cost, since each converts to
//! the other.

mod masks;

use mersey_gcn::{
    self as gcn, Effects, Family, Instruction, Logic, Opcode, Operand, ScalarAlu, Sgpr,
};
use mersey_ir::wide::Pair;
use mersey_ir::{Builder, Op, Relation, Type, Value, wide};

use crate::cfg::Location;
use crate::registers::{Half, Recipe, Register, RegisterFile, combine};

/// The lowest bit of each quad.
const QUADS: u32 = 0x1111_1111;

/// `x | x >> count`.
fn smear(b: &mut Builder, x: Value, count: u32) -> Value {
    let shifted = b.with(Op::Shr, x, count);
    b.apply(Op::BitOr, [x, shifted])
}

/// The lowest bit of each quad that has any bit set.
fn live_quads(b: &mut Builder, x: Value) -> Value {
    let pairs = smear(b, x, 1);
    let quads = smear(b, pairs, 2);
    b.with(Op::BitAnd, quads, QUADS)
}

fn whole_quads(b: &mut Builder, x: Value) -> Value {
    let quads = live_quads(b, x);
    b.with(Op::Mul, quads, 0xf)
}

/// Eight bits, one for each quad that has any bit set.
fn quad_mask(b: &mut Builder, x: Value) -> Value {
    let steps = [(3, 0x0303_0303), (6, 0x000f_000f), (12, 0xff)];
    steps
        .into_iter()
        .fold(live_quads(b, x), |bits, (count, kept)| {
            let closer = smear(b, bits, count);
            b.with(Op::BitAnd, closer, kept)
        })
}

fn absolute(b: &mut Builder, x: Value) -> Value {
    let negated = b.apply(Op::Sub, [Value::ZERO, x]);
    b.apply(Op::SMax, [x, negated])
}

/// Each of the low 16 bits twice.
fn doubled_bits(b: &mut Builder, x: Value) -> Value {
    let steps = [
        (8, 0x00ff_00ff),
        (4, 0x0f0f_0f0f),
        (2, 0x3333_3333),
        (1, 0x5555_5555),
    ];
    let spread = steps.into_iter().fold(x, |bits, (count, kept)| {
        let moved = b.with(Op::Shl, bits, count);
        let both = b.apply(Op::BitOr, [bits, moved]);
        b.with(Op::BitAnd, both, kept)
    });
    b.with(Op::Mul, spread, 3)
}

impl RegisterFile {
    /// Runs an instruction that only reads and writes scalar registers. False if it is another.
    pub fn scalar_alu(&mut self, instruction: &Instruction, alu: &ScalarAlu, at: Location) -> bool {
        let (opcode, [x, y]) = (instruction.opcode, alu.src);
        let signature = opcode.signature();
        let Some(dwords) = signature.dst.map(|ty| ty.dwords()) else {
            return self.scalar_test(opcode, alu);
        };
        let dst = match alu.sdst {
            Some(dst) => dst,
            None if signature.effects.contains(Effects::WRITES_SCC) => Sgpr::NULL,
            None => return true,
        };
        let (is_wide, has_mask_width) = (dwords == 2, dwords == self.isa.mask_dwords());
        match (opcode, opcode.family()) {
            (Opcode::SMovB32 | Opcode::SMovB64, _)
                if let Operand::Int(bits @ (0 | -1)) = x
                    && has_mask_width
                    && (is_wide || dst == Sgpr::EXEC_LO) =>
            {
                self.set_mask(dst, Value::from(bits != 0))
            }
            (Opcode::SMovB32 | Opcode::SMovkI32, _) => {
                let def = self.def(x);
                self.set(Register::sgpr(dst), def);
            }
            (Opcode::SMovB64, _) => self.move_pair(dst, x),
            (Opcode::SGetpcB64 | Opcode::SSwappcB64 | Opcode::SCallB64, _) => {
                let next = at.plus(4 * i32::from(instruction.size));
                self.set_later(Register::sgpr(dst), Recipe::Address(next, Half::Low));
                self.set_later(Register::after(dst), Recipe::Address(next, Half::High));
            }
            (_, Family::SaveExec(logic) | Family::WriteExec(logic)) => match has_mask_width {
                true => self.exec_operation(opcode, logic, dst, x),
                false => self.exec_dwords_operation(opcode, logic, dst, alu),
            },
            _ if has_mask_width && self.mask_operation(opcode, dst, x, y) => {}
            (_, Family::ScalarLogic(logic))
                if !is_wide && !has_mask_width && self.half_operation(logic, dst, x, y) => {}
            _ if is_wide => {
                let Some(result) = self.pair_operation(opcode, alu, dst) else {
                    return false;
                };
                self.set_pair(dst, result);
                if signature.effects.contains(Effects::WRITES_SCC) {
                    let bits = self.b.apply(Op::BitOr, result);
                    self.set_scc_to_nonzero(bits);
                }
            }
            _ => {
                let Some((result, scc)) = self.dword_operation(opcode, alu, dst) else {
                    return false;
                };
                self.set_scalar(dst, result);
                match scc {
                    Some(recipe) => self.set_scc_later(recipe),
                    None if signature.effects.contains(Effects::WRITES_SCC) => {
                        self.set_scc_to_nonzero(result);
                    }
                    None => {}
                }
            }
        }
        true
    }

    fn set_scc_to_nonzero(&mut self, value: Value) {
        self.set_scc_later(Recipe::test(Op::UCmp(Relation::NE), value, Value::ZERO));
    }

    /// An operation on `EXEC` whose width is not that of the wave's masks.
    #[cold]
    fn exec_dwords_operation(&mut self, opcode: Opcode, logic: Logic, dst: Sgpr, alu: &ScalarAlu) {
        let ([source, _], mut any) = (self.sources(opcode, alu), Value::ZERO);
        let halves = [
            (Register::sgpr(dst), Sgpr::EXEC_LO),
            (Register::after(dst), Sgpr::EXEC_HI),
        ];
        let dwords = opcode.signature().src[0].dwords().into();
        for ((dst, exec), source) in halves.into_iter().zip(source).take(dwords) {
            let old = self.operand(Operand::Sgpr(exec), Type::U32);
            let new = combine(&mut self.b, logic, source, old);
            self.write(
                dst,
                if matches!(opcode.family(), Family::SaveExec(_)) {
                    old
                } else {
                    new
                },
            );
            self.set_scalar(exec, new);
            any = self.b.apply(Op::BitOr, [any, new]);
        }
        self.set_scc_to_nonzero(any);
    }

    /// The instructions that write only `SCC`.
    fn scalar_test(&mut self, opcode: Opcode, alu: &ScalarAlu) -> bool {
        let (op, x, y) = match (opcode, opcode.family()) {
            (_, Family::ScalarCompare(compare)) if compare.ty.dwords() == 2 => {
                let [x, y] = self.sources(opcode, alu);
                let differences = wide::bitwise(&mut self.b, Op::BitXor, x, y);
                let any = self.b.apply(Op::BitOr, differences);
                (
                    Op::UCmp(Relation(compare.condition as u8)),
                    any,
                    Value::ZERO,
                )
            }
            (_, Family::ScalarCompare(compare)) => {
                let relation = Relation(compare.condition as u8);
                let op = if compare.ty.is_signed() {
                    Op::SCmp
                } else {
                    Op::UCmp
                }(relation);
                (
                    op,
                    self.operand(alu.src[0], Type::U32),
                    self.operand(alu.src[1], Type::U32),
                )
            }
            (Opcode::SBitcmp0B32 | Opcode::SBitcmp0B64, _) => (
                Op::UCmp(Relation::EQ),
                self.tested_bit(opcode, alu),
                Value::ZERO,
            ),
            (Opcode::SBitcmp1B32 | Opcode::SBitcmp1B64, _) => (
                Op::UCmp(Relation::NE),
                self.tested_bit(opcode, alu),
                Value::ZERO,
            ),
            _ => return false,
        };
        self.set_scc_later(Recipe::test(op, x, y));
        true
    }

    fn tested_bit(&mut self, opcode: Opcode, alu: &ScalarAlu) -> Value {
        let number = self.operand(alu.src[1], Type::U32);
        let bits = if opcode.signature().src[0].dwords() == 2 {
            let pair = self.pair(alu.src[0], gcn::Type::B64);
            wide::shift(&mut self.b, Op::Shr, pair, number)[0]
        } else {
            let dword = self.operand(alu.src[0], Type::U32);
            wide::shift_dword(&mut self.b, Op::Shr, dword, number)
        };
        self.b.with(Op::BitAnd, bits, 1)
    }

    fn move_pair(&mut self, dst: Sgpr, source: Operand) {
        match source {
            Operand::Sgpr(first) => {
                let defs = [0, 1].map(|half| self.get(Register::sgpr(first.plus(half))));
                self.set(Register::sgpr(dst), defs[0]);
                self.set(Register::sgpr(dst.plus(1)), defs[1]);
            }

            _ => {
                let pair = self.pair(source, gcn::Type::B64);
                self.set_pair(dst, pair);
            }
        }
    }

    /// The sources of an instruction as pairs. The high half of a 32-bit source is zero.
    fn sources(&mut self, opcode: Opcode, alu: &ScalarAlu) -> [Pair; 2] {
        [0, 1].map(|at| match opcode.signature().src.get(at) {
            Some(&ty) if ty.dwords() == 2 => self.pair(alu.src[at], ty),
            Some(_) => [self.operand(alu.src[at], Type::U32), Value::ZERO],
            None => [Value::ZERO; 2],
        })
    }

    fn pair_operation(&mut self, opcode: Opcode, alu: &ScalarAlu, dst: Sgpr) -> Option<Pair> {
        use Opcode::*;
        let [x, y] = self.sources(opcode, alu);
        let effects = opcode.signature().effects;
        let scc = if effects.contains(Effects::READS_SCC) {
            self.scc()
        } else {
            Value::FALSE
        };
        let reads_old = effects.contains(Effects::READS_DST);
        let old = if reads_old {
            self.pair(Operand::Sgpr(dst), gcn::Type::B64)
        } else {
            x
        };
        let b = &mut self.b;
        Some(match (opcode, opcode.family()) {
            (_, Family::ScalarLogic(logic)) => [0, 1].map(|i| combine(b, logic, x[i], y[i])),
            (SCmovB64, _) => wide::select(b, scc, x, old),
            (SCselectB64, _) => wide::select(b, scc, x, y),
            (SNotB64, _) => wide::invert(b, x),
            (SWqmB64, _) => x.map(|half| whole_quads(b, half)),
            (SBrevB64, _) => [x[1], x[0]].map(|half| b.apply(Op::BitReverse, [half])),
            (SQuadmaskB64, _) => {
                let [low, high] = x.map(|half| quad_mask(b, half));
                let high = b.with(Op::Shl, high, 8);
                [b.apply(Op::BitOr, [low, high]), Value::ZERO]
            }
            (SBitreplicateB64B32, _) => [0, 16].map(|offset| {
                let half = b.field(x[0], offset, 16);
                doubled_bits(b, half)
            }),
            (SBitset0B64 | SBitset1B64, _) => {
                let one = wide::constant(b, 1);
                let bit = wide::shift(b, Op::Shl, one, x[0]);
                let logic = if opcode == SBitset0B64 {
                    Logic::AndNot
                } else {
                    Logic::Or
                };
                [0, 1].map(|half| combine(b, logic, old[half], bit[half]))
            }
            (SLshlB64, _) => wide::shift(b, Op::Shl, x, y[0]),
            (SLshrB64, _) => wide::shift(b, Op::Shr, x, y[0]),
            (SAshrI64, _) => wide::shift(b, Op::Sar, x, y[0]),
            (SBfmB64, _) => {
                let all = wide::constant(b, u64::MAX);
                let above = wide::shift(b, Op::Shl, all, x[0]);
                let ones = wide::invert(b, above);
                wide::shift(b, Op::Shl, ones, y[0])
            }
            (SBfeU64 | SBfeI64, _) => {
                let count = b.field(y[0], 16, 7);
                let op = if opcode == SBfeU64 { Op::Shr } else { Op::Sar };
                wide::pair_field(b, op, x, y[0], count)
            }
            _ => return None,
        })
    }

    /// The result of an instruction, and its `SCC` if that is not whether the result is nonzero.
    fn dword_operation(
        &mut self,
        opcode: Opcode,
        alu: &ScalarAlu,
        dst: Sgpr,
    ) -> Option<(Value, Option<Recipe>)> {
        use Opcode::*;
        let [pair @ [x, _], [y, _]] = self.sources(opcode, alu);
        let effects = opcode.signature().effects;
        let scc = if effects.contains(Effects::READS_SCC) {
            self.scc()
        } else {
            Value::FALSE
        };
        let reads_old = effects.contains(Effects::READS_DST);
        let old = if reads_old {
            self.operand(Operand::Sgpr(dst), Type::U32)
        } else {
            x
        };
        let b = &mut self.b;
        let mut choice =
            |op, test_op| Some((b.apply(op, [x, y]), Some(Recipe::test(test_op, x, y))));
        let result = match (opcode, opcode.family()) {
            (SMinI32, _) => return choice(Op::SMin, Op::SCmp(Relation::LT)),
            (SMinU32, _) => return choice(Op::UMin, Op::UCmp(Relation::LT)),
            (SMaxI32, _) => return choice(Op::SMax, Op::SCmp(Relation::GT)),
            (SMaxU32, _) => return choice(Op::UMax, Op::UCmp(Relation::GT)),
            (SSubU32, _) => return choice(Op::Sub, Op::UCmp(Relation::LT)),
            (SAddU32, _) => {
                let sum = b.apply(Op::Add, [x, y]);
                return Some((sum, Some(Recipe::test(Op::UCmp(Relation::LT), sum, y))));
            }
            (SLshl1AddU32 | SLshl2AddU32 | SLshl3AddU32 | SLshl4AddU32, _) => {
                let count = opcode as u32 - SLshl1AddU32 as u32 + 1;
                let shifted = b.with(Op::Shl, x, count);
                // The sum has 64 bits, so what is shifted out is a carry too.
                let room = b.apply(Op::BitNot, [y]);
                let most = b.with(Op::Shr, room, count);
                let sum = b.apply(Op::Add, [shifted, y]);
                return Some((sum, Some(Recipe::test(Op::UCmp(Relation::GT), x, most))));
            }
            (SAddI32 | SAddkI32, _) => {
                let sum = b.apply(Op::Add, [x, y]);
                return Some((sum, Some(Recipe::Overflow { a: x, b: y, sum })));
            }
            (SSubI32, _) => {
                let difference = b.apply(Op::Sub, [x, y]);
                let (a, b, sum) = (difference, y, x);
                return Some((difference, Some(Recipe::Overflow { a, b, sum })));
            }
            (SAddcU32 | SSubbU32, _) => {
                let op = if opcode == SAddcU32 { Op::Add } else { Op::Sub };
                let [result, carry] = wide::with_carry(b, op, x, y, scc);
                return Some((result, Some(Recipe::test(Op::And, Value::TRUE, carry))));
            }
            (_, Family::ScalarLogic(logic)) => combine(b, logic, x, y),
            (SCmovB32 | SCmovkI32, _) => b.select(scc, x, old),
            (SCselectB32, _) => b.select(scc, x, y),
            (SNotB32, _) => b.apply(Op::BitNot, [x]),
            (SWqmB32, _) => whole_quads(b, x),
            (SQuadmaskB32, _) => quad_mask(b, x),
            (SBrevB32, _) => b.apply(Op::BitReverse, [x]),
            (SBcnt0I32B32 | SBcnt0I32B64 | SBcnt1I32B32 | SBcnt1I32B64, _) => {
                let ones = b.count_bits(pair);
                let all = b.uint(32 * u32::from(opcode.signature().src[0].dwords()));
                let counts_zeros = matches!(opcode, SBcnt0I32B32 | SBcnt0I32B64);
                if counts_zeros {
                    b.apply(Op::Sub, [all, ones])
                } else {
                    ones
                }
            }
            (SFf1I32B32, _) => b.first_bit(pair),
            (SFf0I32B32, _) => {
                let inverse = b.apply(Op::BitNot, [x]);
                b.apply(Op::FindLsb, [inverse])
            }
            (SFf0I32B64 | SFf1I32B64, _) => {
                let pair = if opcode == SFf0I32B64 {
                    wide::invert(b, pair)
                } else {
                    pair
                };
                b.first_bit(pair)
            }
            (SFlbitI32B32, _) => wide::leading(b, Op::FindUMsb, x),
            (SFlbitI32, _) => wide::leading(b, Op::FindSMsb, x),
            (SFlbitI32B64 | SFlbitI32I64, _) => {
                let signed = opcode == SFlbitI32I64;
                let sign = if signed {
                    b.with(Op::Sar, pair[1], 31)
                } else {
                    Value::ZERO
                };
                let [low, high] = wide::bitwise(b, Op::BitXor, pair, [sign; 2]);
                let found = [high, low].map(|half| wide::leading(b, Op::FindUMsb, half));
                wide::first_found(b, found)
            }
            (SSextI32I8, _) => b.signed_field(x, 0, 8),
            (SSextI32I16, _) => b.signed_field(x, 0, 16),
            (SBitset0B32 | SBitset1B32, _) => {
                let one = b.uint(1);
                let bit = wide::shift_dword(b, Op::Shl, one, x);
                let logic = if opcode == SBitset0B32 {
                    Logic::AndNot
                } else {
                    Logic::Or
                };
                combine(b, logic, old, bit)
            }
            (SAbsI32, _) => absolute(b, x),
            (SAbsdiffI32, _) => {
                let difference = b.apply(Op::Sub, [x, y]);
                absolute(b, difference)
            }
            (SLshlB32, _) => wide::shift_dword(b, Op::Shl, x, y),
            (SLshrB32, _) => wide::shift_dword(b, Op::Shr, x, y),
            (SAshrI32, _) => wide::shift_dword(b, Op::Sar, x, y),
            (SBfmB32, _) => wide::ones(b, x, y),
            (SMulI32 | SMulkI32, _) => b.apply(Op::Mul, [x, y]),
            (SMulHiU32, _) => b.apply(Op::UMulHigh, [x, y]),
            (SMulHiI32, _) => b.apply(Op::SMulHigh, [x, y]),
            (SPackLlB32B16 | SPackLhB32B16 | SPackHhB32B16, _) => {
                let low = b.field(x, if opcode == SPackHhB32B16 { 16 } else { 0 }, 16);
                let high = match opcode {
                    SPackLlB32B16 => b.with(Op::Shl, y, 16),
                    _ => b.with(Op::BitAnd, y, 0xffff_0000),
                };
                b.apply(Op::BitOr, [low, high])
            }
            (SBfeU32 | SBfeI32, _) => {
                let (offset, count) = (b.with(Op::BitAnd, y, 31), b.field(y, 16, 7));
                let op = if opcode == SBfeU32 {
                    Op::UField
                } else {
                    Op::SField
                };
                wide::field(b, op, x, offset, count)
            }
            _ => return None,
        };
        Some((result, None))
    }
}
