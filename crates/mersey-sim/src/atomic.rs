//! What atomics store, for every kind of memory.

use mersey_gcn::{AtomicOp, Type};

use crate::float::{self, Format};
use crate::memory::{Bits, low_bits, sign_extend};

/// The new value, given the `old` one and the data. A compare-and-swap has its data in the data
/// share's order: the value to compare, then the value to store.
pub(crate) fn apply(op: AtomicOp, bytes: u32, old: Bits, [a, b]: [Bits; 2]) -> Bits {
    let signed = |bits: &Bits| sign_extend(*bits, 8 * bytes);
    let format = Format::plain(if bytes == 8 { Type::F64 } else { Type::F32 });
    let real = |bits| format.read(bits);
    match op {
        AtomicOp::Swap => a,
        AtomicOp::CmpSwap if old == a => b,
        AtomicOp::FCmpSwap if real(old) == real(a) => b,
        AtomicOp::CmpSwap | AtomicOp::FCmpSwap => old,
        AtomicOp::Add => old + a,
        AtomicOp::Sub => old.wrapping_sub(a),
        AtomicOp::RSub => a.wrapping_sub(old),
        AtomicOp::ClampedSub => old.saturating_sub(a),
        AtomicOp::FAdd => format.write(format.sum(real(old), real(a))),
        AtomicOp::SMin => std::cmp::min_by_key(old, a, signed),
        AtomicOp::SMax => std::cmp::max_by_key(old, a, signed),
        AtomicOp::UMin => old.min(a),
        AtomicOp::UMax => old.max(a),
        AtomicOp::FMin => format.write(float::min(real(old), real(a))),
        AtomicOp::FMax => format.write(float::max(real(old), real(a))),
        AtomicOp::And => old & a,
        AtomicOp::Or => old | a,
        AtomicOp::Xor => old ^ a,
        AtomicOp::MaskOr => old & !a | b,
        AtomicOp::Inc if old >= a => 0,
        AtomicOp::Inc => old + 1,
        AtomicOp::Dec if old == 0 || old > a => a,
        AtomicOp::Dec => old - 1,
        AtomicOp::Wrap if old >= a => old - a,
        AtomicOp::Wrap => old + b,
        AtomicOp::CondSwap => {
            [0, 32]
                .into_iter()
                .fold(old, |value, shift| match a >> shift & 0x8000_0000 {
                    0 => value,
                    _ => value & !(0xffff_ffff << shift) | a & 0x7fff_ffff << shift,
                })
        }
    }
}

/// The data of a buffer, flat or image atomic, from its consecutive registers.
pub(crate) fn operands(op: AtomicOp, bytes: u32, registers: Bits) -> [Bits; 2] {
    let [first, second] = [0, 8 * bytes].map(|shift| registers >> shift & low_bits(8 * bytes));
    match op {
        AtomicOp::CmpSwap | AtomicOp::FCmpSwap => [second, first],
        _ => [first, second],
    }
}
