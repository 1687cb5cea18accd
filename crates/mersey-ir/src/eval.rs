//! What the exact operations compute. Constant folding and resolve programs both use this.

use crate::Op;

/// The result of `op` on 32-bit scalars or booleans (0 or 1), if it has one exact result that the
/// CPU can compute.
#[inline]
pub fn evaluate(op: Op, [a, b, c]: [u32; 3]) -> Option<u32> {
    const SIGN: u32 = 1 << 31;
    let (signed_a, signed_b) = (a as i32, b as i32);
    // A field is moved to the top of the dword and shifted down from there.
    let field_at_top = || a.wrapping_shl(32u32.wrapping_sub(b).wrapping_sub(c));
    Some(match op {
        Op::Cast => a,
        Op::Select if a != 0 => b,
        Op::Select => c,
        Op::Not => a ^ 1,
        Op::And | Op::BitAnd => a & b,
        Op::Or | Op::BitOr => a | b,
        Op::Xor | Op::BitXor => a ^ b,
        Op::BitNot => !a,
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::UMulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Op::SMulHigh => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
        Op::UDiv => a.checked_div(b)?,
        Op::Shl => a.wrapping_shl(b),
        Op::Shr => a.wrapping_shr(b),
        Op::Sar => signed_a.wrapping_shr(b) as u32,
        Op::UField | Op::SField if c == 0 => 0,
        Op::UField => field_at_top().wrapping_shr(c.wrapping_neg()),
        Op::SField => (field_at_top() as i32).wrapping_shr(c.wrapping_neg()) as u32,
        Op::BitReverse => a.reverse_bits(),
        Op::BitCount => a.count_ones(),
        Op::FindLsb if a == 0 => u32::MAX,
        Op::FindLsb => a.trailing_zeros(),
        Op::FindUMsb => 31u32.wrapping_sub(a.leading_zeros()),
        Op::FindSMsb => 31u32.wrapping_sub((signed_a ^ (signed_a >> 31)).leading_zeros()),
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed_a.min(signed_b) as u32,
        Op::SMax => signed_a.max(signed_b) as u32,
        Op::UCmp(relation) => relation.holds(Some(a.cmp(&b))).into(),
        Op::SCmp(relation) => relation.holds(Some(signed_a.cmp(&signed_b))).into(),
        Op::FCmp(relation) => relation
            .holds(f32::from_bits(a).partial_cmp(&f32::from_bits(b)))
            .into(),
        Op::FNeg => a ^ SIGN,
        Op::FAbs => a & !SIGN,
        _ => return None,
    })
}
