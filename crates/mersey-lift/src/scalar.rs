//! The scalar ALU. The scalar analysis and the lifter both run it.
//!
//! The opcode does not say whether 64 bits are a mask or a number. Where an operand was last a
//! mask, the operation is done on booleans; that is only a matter of cost, since each converts to
//! the other.

use mersey_gcn::{
    self as gcn, Effects, Family, Instruction, Logic, Opcode, Operand, ScalarAlu, Sgpr,
};
use mersey_ir::wide::Pair;
use mersey_ir::{Builder, Input, MAX_LANES, Op, Relation, Type, Value, wide};

use crate::cfg::Location;
use crate::registers::{Def, Half, Kind, Recipe, Register, RegisterFile};

const BOOLEAN: [Op; 4] = [Op::And, Op::Or, Op::Xor, Op::Not];
const BITWISE: [Op; 4] = [Op::BitAnd, Op::BitOr, Op::BitXor, Op::BitNot];

/// The lowest bit of each quad.
const QUADS: u32 = 0x1111_1111;

fn combine(b: &mut Builder, ops: [Op; 4], logic: Logic, mut x: Value, mut y: Value) -> Value {
    let [and, or, xor, not] = ops;
    if matches!(logic, Logic::AndNot | Logic::OrNot) {
        y = b.apply(not, [y]);
    }
    if matches!(logic, Logic::NotAnd | Logic::NotOr) {
        x = b.apply(not, [x]);
    }
    let op = match logic {
        Logic::And | Logic::AndNot | Logic::NotAnd | Logic::Nand => and,
        Logic::Or | Logic::OrNot | Logic::NotOr | Logic::Nor => or,
        Logic::Xor | Logic::Xnor => xor,
    };
    let result = b.apply(op, [x, y]);
    match logic {
        Logic::Nand | Logic::Nor | Logic::Xnor => b.apply(not, [result]),
        _ => result,
    }
}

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

fn is_all_or_none(operand: Operand) -> bool {
    matches!(operand, Operand::Int(0 | -1))
}

impl RegisterFile {
    /// Runs an instruction that only reads and writes scalar registers. False if it is another.
    pub fn scalar_alu(&mut self, instruction: &Instruction, alu: &ScalarAlu, at: Location) -> bool {
        let (opcode, [x, y]) = (instruction.opcode, alu.src);
        let signature = opcode.signature();
        let Some(dst) = alu.sdst else {
            return self.scalar_test(opcode, alu);
        };
        let is_wide = signature.dst.is_some_and(|ty| ty.dwords() == 2);
        match (opcode, opcode.family()) {
            (Opcode::SMovB32 | Opcode::SMovkI32, _) => {
                let def = self.def(x);
                self.set(Register::sgpr(dst), def);
            }
            (Opcode::SMovB64, _) => self.move_pair(dst, x),
            (Opcode::SGetpcB64 | Opcode::SSwappcB64, _) => {
                let next = at.plus(4 * i32::from(instruction.size));
                self.set_later(Register::sgpr(dst), Recipe::Address(next, Half::Low));
                self.set_later(
                    Register::sgpr(dst.plus(1)),
                    Recipe::Address(next, Half::High),
                );
            }
            (_, Family::SaveExec(logic)) => {
                let (source, exec) = (self.mask(x), self.exec());
                let mask = match logic {
                    Logic::And => self.b.and(exec, source),
                    _ => combine(&mut self.b, BOOLEAN, logic, source, exec),
                };
                self.set_mask(dst, exec);
                self.set_mask_and_scc(Sgpr::EXEC_LO, mask);
            }
            _ if is_wide && self.mask_operation(opcode, dst, x, y) => {}
            (_, Family::ScalarLogic(logic))
                if !is_wide && self.half_operation(logic, dst, x, y) => {}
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
        self.set_scc_later(test(Op::UCmp(Relation::NE), value, Value::ZERO));
    }

    fn set_mask_and_scc(&mut self, dst: Sgpr, mask: Value) {
        self.set_mask(dst, mask);
        self.set_scc_later(test(Op::Any, mask, Value::NONE));
    }

    /// The instructions that write only `SCC`.
    fn scalar_test(&mut self, opcode: Opcode, alu: &ScalarAlu) -> bool {
        let (op, x, y) = match (opcode, opcode.family()) {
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
        self.set_scc_later(test(op, x, y));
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
            Operand::Int(bits @ (0 | -1)) => self.set_mask(dst, Value::from(bits != 0)),
            _ => {
                let pair = self.pair(source, gcn::Type::B64);
                self.set_pair(dst, pair);
            }
        }
    }

    /// Runs a 64-bit instruction on masks, if its operands are masks and it works lane by lane.
    fn mask_operation(&mut self, opcode: Opcode, dst: Sgpr, x: Operand, y: Operand) -> bool {
        let mask = match (opcode, opcode.family()) {
            (Opcode::SCselectB64 | Opcode::SCmovB64, _) => {
                let y = if opcode == Opcode::SCmovB64 {
                    Operand::Sgpr(dst)
                } else {
                    y
                };
                if ![x, y]
                    .into_iter()
                    .all(|side| is_all_or_none(side) || self.is_mask(side))
                {
                    return false;
                }
                let (scc, x, y) = (self.scc(), self.mask(x), self.mask(y));
                let mask = self.b.select(scc, x, y);
                self.set_mask(dst, mask);
                return true;
            }
            // Shifting 1 by the number of the first lane is how a compiler elects it.
            (Opcode::SLshlB64, _) if x == Operand::Int(1) && self.b.lanes() == MAX_LANES => {
                let first = self.operand(y, Type::U32);
                if self.b[first].op != Op::FirstLane {
                    return false;
                }
                let lane = self.b.input(Input::Lane, Type::U32);
                let first = self.b.with(Op::BitAnd, first, MAX_LANES - 1);
                self.b.test(Op::UCmp(Relation::EQ), lane, first)
            }
            _ if !self.is_mask(x) && !self.is_mask(y) => return false,
            (_, Family::ScalarLogic(logic)) => {
                // The builder wants the wider mask first, and that is usually EXEC.
                let commutes = logic == Logic::And && y == Operand::Sgpr(Sgpr::EXEC_LO);
                let [x, y] = if commutes { [y, x] } else { [x, y] }.map(|side| self.mask(side));
                combine(&mut self.b, BOOLEAN, logic, x, y)
            }
            (Opcode::SNotB64 | Opcode::SWqmB64, _) => {
                let op = if opcode == Opcode::SNotB64 {
                    Op::Not
                } else {
                    Op::QuadAny
                };
                let x = self.mask(x);
                self.b.apply(op, [x])
            }
            _ => return false,
        };
        self.set_mask_and_scc(dst, mask);
        true
    }

    /// Runs a 32-bit logic instruction on masks, if its operands are the same half of two.
    fn half_operation(&mut self, logic: Logic, dst: Sgpr, x: Operand, y: Operand) -> bool {
        if !self.is_mask(x) || !self.is_mask(y) {
            return false;
        }
        let (x, y) = (self.def(x), self.def(y));
        for half in [Half::Low, Half::High] {
            if let Some((x, y)) = self.as_half(x, half).zip(self.as_half(y, half)) {
                let mask = combine(&mut self.b, BOOLEAN, logic, x, y);
                self.set(Register::sgpr(dst), Def::new(Kind::Mask(half, mask)));
                let bits = self.ballot(half, mask);
                self.set_scc_to_nonzero(bits);
                return true;
            }
        }
        false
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
            (_, Family::ScalarLogic(logic)) => {
                [0, 1].map(|i| combine(b, BITWISE, logic, x[i], y[i]))
            }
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
            (SBitset0B64 | SBitset1B64, _) => {
                let one = wide::constant(b, 1);
                let bit = wide::shift(b, Op::Shl, one, x[0]);
                let logic = if opcode == SBitset0B64 {
                    Logic::AndNot
                } else {
                    Logic::Or
                };
                [0, 1].map(|half| combine(b, BITWISE, logic, old[half], bit[half]))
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
        let mut choice = |op, test_op| Some((b.apply(op, [x, y]), Some(test(test_op, x, y))));
        let result = match (opcode, opcode.family()) {
            (SMinI32, _) => return choice(Op::SMin, Op::SCmp(Relation::LT)),
            (SMinU32, _) => return choice(Op::UMin, Op::UCmp(Relation::LT)),
            (SMaxI32, _) => return choice(Op::SMax, Op::SCmp(Relation::GT)),
            (SMaxU32, _) => return choice(Op::UMax, Op::UCmp(Relation::GT)),
            (SSubU32, _) => return choice(Op::Sub, Op::UCmp(Relation::LT)),
            (SAddU32, _) => {
                let sum = b.apply(Op::Add, [x, y]);
                return Some((sum, Some(test(Op::UCmp(Relation::LT), sum, y))));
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
                return Some((result, Some(test(Op::And, Value::TRUE, carry))));
            }
            (_, Family::ScalarLogic(logic)) => combine(b, BITWISE, logic, x, y),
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
            (SFf1I32B32, _) => b.apply(Op::FindLsb, [x]),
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
                combine(b, BITWISE, logic, old, bit)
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

fn test(op: Op, a: Value, b: Value) -> Recipe {
    Recipe::Test {
        op,
        a,
        b,
        mask: Value::TRUE,
    }
}
