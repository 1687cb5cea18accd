//! The vector ALU's integer arithmetic.

use mersey_gcn::{self as gcn, Opcode, Operand, VectorAlu, Vgpr};
use mersey_ir::wide::{self, Pair};
use mersey_ir::{Builder, Op, Relation, Type, Value};

use super::Alu;

/// Whether a sum of differences passes over the parts in which its reference is zero.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Zeros {
    Counted,
    Masked,
}

fn distance(b: &mut Builder, x: Value, y: Value) -> Value {
    let ends = [Op::UMax, Op::UMin].map(|op| b.apply(op, [x, y]));
    b.apply(Op::Sub, ends)
}

/// The sum of the absolute differences between the parts of `x` and of `reference`.
fn differences(b: &mut Builder, bits: u32, zeros: Zeros, x: Value, reference: Value) -> Value {
    (0..32)
        .step_by(bits as usize)
        .fold(Value::ZERO, |sum, offset| {
            let [x, reference] = [x, reference].map(|dword| b.field(dword, offset, bits));
            let mut difference = distance(b, x, reference);
            if zeros == Zeros::Masked {
                let counts = b.is(reference, Relation::NE, 0);
                difference = b.select(counts, difference, Value::ZERO);
            }
            b.apply(Op::Add, [sum, difference])
        })
}

/// What `v_sad_u8` and its kin add to their third source.
pub(super) fn sum_of_differences(b: &mut Builder, opcode: Opcode, x: Value, y: Value) -> Value {
    let sum = match opcode {
        Opcode::VSadU32 => distance(b, x, y),
        Opcode::VSadU16 => differences(b, 16, Zeros::Counted, x, y),
        Opcode::VMsadU8 => differences(b, 8, Zeros::Masked, x, y),
        _ => differences(b, 8, Zeros::Counted, x, y),
    };
    b.with(
        Op::Shl,
        sum,
        if opcode == Opcode::VSadHiU8 { 16 } else { 0 },
    )
}

/// The sums of differences for the four bytes of `window` from each of its first four.
fn sliding_differences(
    b: &mut Builder,
    zeros: Zeros,
    window: Pair,
    reference: Value,
) -> [Value; 4] {
    [0, 8, 16, 24].map(|offset| {
        let offset = b.uint(offset);
        let bytes = wide::funnel_shift(b, window, offset);
        differences(b, 8, zeros, bytes, reference)
    })
}

/// The low halves of two dwords in one.
pub(super) fn pack_shorts(b: &mut Builder, [low, high]: Pair) -> Value {
    let halves = [b.with(Op::BitAnd, low, 0xffff), b.with(Op::Shl, high, 16)];
    b.apply(Op::BitOr, halves)
}

/// `v_perm_b32`. A byte of `selectors` below 8 names a byte of `pair`, and 8 to 11 the sign of one of
/// its 16-bit halves. 12 gives 0, and any more gives 0xff.
fn permute_bytes(b: &mut Builder, pair: Pair, selectors: Value) -> Value {
    (0..32).step_by(8).fold(Value::ZERO, |result, offset| {
        let selector = b.field(selectors, offset, 8);
        // The bits of the pair from so many `units` on.
        let mut from = |units: u32, first: u32| {
            let bits = b.with(Op::Mul, selector, units);
            let bits = b.with(Op::Add, bits, first);
            let (half, within) = (b.with(Op::BitAnd, bits, 32), b.with(Op::BitAnd, bits, 31));
            let is_low = b.is(half, Relation::EQ, 0);
            [b.select(is_low, pair[0], pair[1]), within]
        };
        let ([dword, start], [signed, top]) = (from(8, 0), from(16, 15));
        let [one, eight, all] = [1, 8, u32::MAX].map(|it| b.uint(it));
        let cases = [
            (13, Value::ZERO),
            (12, b.apply(Op::SField, [signed, top, one])),
            (8, b.apply(Op::UField, [dword, start, eight])),
        ];
        let byte = cases.into_iter().fold(all, |other, (bound, byte)| {
            let applies = b.is(selector, Relation::LT, bound);
            b.select(applies, byte, other)
        });
        let byte = b.with(Op::BitAnd, byte, 0xff);
        let placed = b.with(Op::Shl, byte, offset);
        b.apply(Op::BitOr, [result, placed])
    })
}

fn median(b: &mut Builder, [min, max]: [Op; 2], mut sources: [Value; 3]) -> Value {
    // Two constants then fold, and leave a clamp.
    sources.sort_by_key(|&it| b.as_constant(it).is_none());
    let [x, y, z] = sources;
    let (low, high) = (b.apply(min, [x, y]), b.apply(max, [x, y]));
    let raised = b.apply(max, [low, z]);
    b.apply(min, [high, raised])
}

/// The operation of a table row that applies one to all of its sources in turn.
fn folded(opcode: Opcode) -> Option<Op> {
    use Opcode::*;
    Some(match opcode {
        VAndB32 => Op::BitAnd,
        VOrB32 | VOr3B32 => Op::BitOr,
        VAdd3U32 | VAddNcU32 | VAddNcI32 => Op::Add,
        VSubNcU32 | VSubNcI32 => Op::Sub,
        VXorB32 | VXor3B32 => Op::BitXor,
        VMinI32 | VMin3I32 => Op::SMin,
        VMaxI32 | VMax3I32 => Op::SMax,
        VMinU32 | VMin3U32 => Op::UMin,
        VMaxU32 | VMax3U32 => Op::UMax,
        VMulLoU32 | VMulLoI32 => Op::Mul,
        VMulHiU32 => Op::UMulHigh,
        VMulHiI32 => Op::SMulHigh,
        _ => return None,
    })
}

impl Alu<'_> {
    pub(super) fn integer_operation(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        [x, y, z]: [Value; 3],
    ) -> Option<Value> {
        use Opcode::*;
        let b = &mut self.w.b;
        if let Some(op) = folded(opcode) {
            let result = b.apply(op, [x, y]);
            return Some(if z == Value::NONE {
                result
            } else {
                b.apply(op, [result, z])
            });
        }
        Some(match opcode {
            VMovB32 => x,
            VNotB32 => b.apply(Op::BitNot, [x]),
            VSubrevNcU32 => b.apply(Op::Sub, [y, x]),
            VXnorB32 | VXadU32 => {
                let differences = b.apply(Op::BitXor, [x, y]);
                match opcode {
                    VXnorB32 => b.apply(Op::BitNot, [differences]),
                    _ => b.apply(Op::Add, [differences, z]),
                }
            }
            VPermB32 => permute_bytes(b, [y, x], z),
            VMadU32U16 | VMadI32I16 => {
                let product = b.apply(Op::Mul, [x, y]);
                b.apply(Op::Add, [product, z])
            }
            VBfrevB32 => b.apply(Op::BitReverse, [x]),
            VFfblB32 => b.apply(Op::FindLsb, [x]),
            VFfbhU32 => wide::leading(b, Op::FindUMsb, x),
            VFfbhI32 => wide::leading(b, Op::FindSMsb, x),
            VMed3I32 => median(b, [Op::SMin, Op::SMax], [x, y, z]),
            VMed3U32 => median(b, [Op::UMin, Op::UMax], [x, y, z]),

            VLshlB32 => wide::shift_dword(b, Op::Shl, x, y),
            VLshrB32 => wide::shift_dword(b, Op::Shr, x, y),
            VAshrI32 => wide::shift_dword(b, Op::Sar, x, y),
            VLshlrevB32 => wide::shift_dword(b, Op::Shl, y, x),
            VLshrrevB32 => wide::shift_dword(b, Op::Shr, y, x),
            VAshrrevI32 => wide::shift_dword(b, Op::Sar, y, x),
            VLshlAddU32 | VLshlOrB32 => {
                let shifted = wide::shift_dword(b, Op::Shl, x, y);
                let op = if opcode == VLshlOrB32 {
                    Op::BitOr
                } else {
                    Op::Add
                };
                b.apply(op, [shifted, z])
            }
            VAddLshlU32 => {
                let sum = b.apply(Op::Add, [x, y]);
                wide::shift_dword(b, Op::Shl, sum, z)
            }
            VAndOrB32 => {
                let both = b.apply(Op::BitAnd, [x, y]);
                b.apply(Op::BitOr, [both, z])
            }
            VLshlB64 => self.shift_pair(Op::Shl, x, y),
            VLshrB64 => self.shift_pair(Op::Shr, x, y),
            VAshrI64 => self.shift_pair(Op::Sar, x, y),
            VLshlrevB64 => self.shift_pair(Op::Shl, y, x),
            VLshrrevB64 => self.shift_pair(Op::Shr, y, x),
            VAshrrevI64 => self.shift_pair(Op::Sar, y, x),
            VAlignbitB32 => wide::funnel_shift(b, [y, x], z),
            VAlignbyteB32 => {
                let bits = b.with(Op::Shl, z, 3);
                wide::funnel_shift(b, [y, x], bits)
            }
            VBfmB32 => wide::ones(b, x, y),
            VBfeU32 | VBfeI32 => {
                let [offset, count] = [y, z].map(|bits| b.with(Op::BitAnd, bits, 31));
                let op = if opcode == VBfeU32 {
                    Op::UField
                } else {
                    Op::SField
                };
                wide::field(b, op, x, offset, count)
            }
            VBfiB32 => {
                let others = b.apply(Op::BitNot, [x]);
                let parts = wide::bitwise(b, Op::BitAnd, [x, others], [y, z]);
                b.apply(Op::BitOr, parts)
            }
            VBcntU32B32 => {
                let count = b.apply(Op::BitCount, [x]);
                b.apply(Op::Add, [count, y])
            }
            VMbcntLoU32B32 => self.count_below(0, x, y),
            VMbcntHiU32B32 => self.count_below(1, x, y),

            VAddI32 | VSubI32 | VSubrevI32 | VAddCoU32 | VSubCoU32 | VSubrevCoU32 => {
                let adds = matches!(opcode, VAddI32 | VAddCoU32);
                let (x, y) = if matches!(opcode, VSubrevI32 | VSubrevCoU32) {
                    (y, x)
                } else {
                    (x, y)
                };
                let result = b.apply(if adds { Op::Add } else { Op::Sub }, [x, y]);
                let smaller = if adds { result } else { x };
                if let Some(dst) = alu.sdst {
                    self.w
                        .set_mask_later(dst, Op::UCmp(Relation::LT), smaller, y);
                }
                result
            }
            VAddcU32 | VSubbU32 | VSubbrevU32 => {
                let (x, y) = if opcode == VSubbrevU32 {
                    (y, x)
                } else {
                    (x, y)
                };
                let op = if opcode == VAddcU32 { Op::Add } else { Op::Sub };
                let [result, carry] = wide::with_carry(b, op, x, y, z);
                self.set_active_mask(alu, carry);
                result
            }
            VMulU32U24 | VMulHiU32U24 | VMadU32U24 | VMulI32I24 | VMulHiI32I24 | VMadI32I24 => {
                let signed = opcode.signature().src[0].is_signed();
                let narrow = if signed {
                    Builder::signed_field
                } else {
                    Builder::field
                };
                let factors = [x, y].map(|factor| narrow(b, factor, 0, 24));
                let op = match opcode {
                    VMulHiU32U24 => Op::UMulHigh,
                    VMulHiI32I24 => Op::SMulHigh,
                    _ => Op::Mul,
                };
                let product = b.apply(op, factors);
                if z == Value::NONE {
                    product
                } else {
                    b.apply(Op::Add, [product, z])
                }
            }
            VMadU64U32 | VMadI64I32 => self.multiply_add_wide(opcode, alu, [x, y, z]),

            VLerpU8 => (0..32).step_by(8).fold(Value::ZERO, |result, offset| {
                let [x, y] = [x, y].map(|dword| b.field(dword, offset, 8));
                let (sum, rounding) = (b.apply(Op::Add, [x, y]), b.field(z, offset, 1));
                let sum = b.apply(Op::Add, [sum, rounding]);
                let mean = b.with(Op::Shr, sum, 1);
                let placed = b.with(Op::Shl, mean, offset);
                b.apply(Op::BitOr, [result, placed])
            }),
            VSadU8 | VSadHiU8 | VSadU16 | VSadU32 | VMsadU8 => {
                let sum = sum_of_differences(b, opcode, x, y);
                b.apply(Op::Add, [sum, z])
            }
            VQsadPkU16U8 | VMqsadPkU16U8 => {
                let zeros = if opcode == VQsadPkU16U8 {
                    Zeros::Counted
                } else {
                    Zeros::Masked
                };
                let (window, addends) = (b.halves(x), b.halves(z));
                let sums = sliding_differences(b, zeros, window, y);
                let halves = [0, 1].map(|half| {
                    let addends = [addends[half], b.with(Op::Shr, addends[half], 16)];
                    let sums =
                        wide::bitwise(b, Op::Add, [sums[2 * half], sums[2 * half + 1]], addends);
                    pack_shorts(b, sums)
                });
                b.vector(&halves)
            }
            _ => return None,
        })
    }

    fn shift_pair(&mut self, op: Op, pair: Value, count: Value) -> Value {
        let b = &mut self.w.b;
        let halves = b.halves(pair);
        let shifted = wide::shift(b, op, halves, count);
        b.vector(&shifted)
    }

    /// The mask gets bit 64 of the sum.
    fn multiply_add_wide(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        [x, y, z]: [Value; 3],
    ) -> Value {
        let b = &mut self.w.b;
        let signed = opcode == Opcode::VMadI64I32;
        let high = if signed { Op::SMulHigh } else { Op::UMulHigh };
        let (product, addend) = ([Op::Mul, high].map(|op| b.apply(op, [x, y])), b.halves(z));
        if alu.sdst.is_none() {
            let sum = wide::add(b, product, addend);
            return b.vector(&sum);
        }
        let [low, carry] = wide::with_carry(b, Op::Add, product[0], addend[0], Value::FALSE);
        let [high, mut carry] = wide::with_carry(b, Op::Add, product[1], addend[1], carry);
        if signed {
            let signs = b.apply(Op::BitXor, [product[1], addend[1]]);
            let differ = b.test(Op::SCmp(Relation::LT), signs, Value::ZERO);
            carry = b.xor(carry, differ);
        }
        self.set_active_mask(alu, carry);
        self.w.b.vector(&[low, high])
    }

    /// `v_mqsad_u32_u8`, the one instruction with operands of four dwords.
    pub(super) fn quad_differences(&mut self, dst: Vgpr, alu: &VectorAlu) {
        let window = self.w.pair(alu.src[0], gcn::Type::B64);
        let reference = self.w.operand(alu.src[1], Type::U32);
        let addends = [0, 1, 2, 3].map(|at| match alu.src[2] {
            Operand::Vgpr(first) => self.w.vector(first.plus(at), Type::U32),
            Operand::Sgpr(first) => self.w.operand(Operand::Sgpr(first.plus(at)), Type::U32),
            constant => self.w.operand(constant, Type::U32),
        });
        let sums = sliding_differences(&mut self.w.b, Zeros::Masked, window, reference);
        for ((sum, addend), at) in sums.into_iter().zip(addends).zip(0..) {
            let total = self.w.b.apply(Op::Add, [sum, addend]);
            self.w.set_vector(dst.plus(at), total);
        }
    }
}

pub(super) fn signed_clamp(b: &mut Builder, x: Value, low: i32, high: i32) -> Value {
    let raised = b.with(Op::SMax, x, low as u32);
    b.with(Op::SMin, raised, high as u32)
}
