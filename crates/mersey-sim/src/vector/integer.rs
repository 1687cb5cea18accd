//! Vector operations on integers and bits.

use mersey_gcn::Opcode::*;
use mersey_gcn::Type;

use super::Lane;
use crate::bitwise;
use crate::memory::{Bits, low_bits, sign_extend};

impl Lane {
    /// A 32-bit result, which GFX10's `clamp` keeps within its type.
    pub(super) fn saturated(&self, exact: i128) -> Bits {
        (match self.opcode.signature().dst {
            _ if !self.clamp || !self.isa.is_rdna() => exact,
            Some(Type::I32) => exact.clamp(i32::MIN.into(), i32::MAX.into()),
            _ => exact.clamp(0, u32::MAX.into()),
        }) as Bits
    }
}

/// The result, and the carry of an operation that has one. Bits above the destination's width are
/// of no account.
pub(super) fn evaluate(lane: &Lane) -> (Bits, bool) {
    let [a, b, c] = lane.src.map(|bits| bits as i128);
    let carry = |exact: i128| (lane.saturated(exact), u32::try_from(exact).is_err());
    let bit_64 = |exact: i128| (exact as Bits, exact >> 64 & 1 != 0);
    let signed = |index: usize, width| sign_extend(lane.src[index], width);
    match lane.opcode {
        // Without a carry in, `c` is zero.
        VAddI32 | VAddCoU32 | VAddcU32 | VAddNcU32 => carry(a + b + c),
        VSubI32 | VSubCoU32 | VSubbU32 | VSubNcU32 => carry(a - b - c),
        VSubrevI32 | VSubrevCoU32 | VSubbrevU32 | VSubrevNcU32 => carry(b - a - c),
        VMadU64U32 => bit_64(a * b + c),
        VMadI64I32 => bit_64(signed(0, 32) * signed(1, 32) + signed(2, 64)),
        _ => (value(lane), false),
    }
}

fn value(lane: &Lane) -> Bits {
    let [a, b, c] = lane.src;
    let [ia, ib, ic] = lane.src.map(|bits| sign_extend(bits, 32));
    let [shift_a, shift_b, shift_c] = lane.src.map(|bits| bits as u32 % 32);
    let product_u24 = (a & 0xff_ffff) * (b & 0xff_ffff);
    let product_i24 = sign_extend(a, 24) * sign_extend(b, 24);
    let sum = |term: Bits| lane.saturated((term + c) as i128);
    let lanes_below = low_bits(lane.number as u32);
    let pair = |low: i128, high: i128| (low & 0xffff | high << 16) as Bits;
    match lane.opcode {
        VMovB32 => a,
        VCndmaskB32 => [a, b][c as usize],

        VNotB32 => !a,
        VAndB32 => a & b,
        VOrB32 => a | b,
        VXorB32 => a ^ b,
        VXnorB32 => !(a ^ b),
        VXor3B32 => a ^ b ^ c,
        VOr3B32 => a | b | c,
        VAndOrB32 => a & b | c,
        VBfiB32 => a & b | !a & c,
        VBfmB32 => low_bits(shift_a) << shift_b,
        VBfeU32 => bitwise::unsigned_field(a, shift_b, shift_c),
        VBfeI32 => bitwise::signed_field(ia, shift_b, shift_c),
        VBfrevB32 => bitwise::reverse(a, 32),
        VFfblB32 => bitwise::first_one(a, 32),
        VFfbhU32 => bitwise::last_one(a, 32),
        VFfbhI32 => bitwise::last_unlike_sign(a, 32),
        VBcntU32B32 => Bits::from(a.count_ones()) + b,
        VMbcntLoU32B32 => Bits::from((a & lanes_below).count_ones()) + b,
        VMbcntHiU32B32 => Bits::from((a << 32 & lanes_below).count_ones()) + b,

        VLshlB32 => a << shift_b,
        VLshlrevB32 => b << shift_a,
        VLshrB32 => a >> shift_b,
        VLshrrevB32 => b >> shift_a,
        VAshrI32 => (ia >> shift_b) as Bits,
        VAshrrevI32 => (ib >> shift_a) as Bits,
        VLshlOrB32 => a << shift_b | c,
        VLshlAddU32 => (a << shift_b) + c,
        VAddLshlU32 => (a + b) << shift_c,
        VLshlB64 => a << (b % 64),
        VLshrB64 => a >> (b % 64),
        VAshrI64 => (sign_extend(a, 64) >> (b % 64)) as Bits,
        VLshlrevB64 => b << (a % 64),
        VLshrrevB64 => b >> (a % 64),
        VAshrrevI64 => (sign_extend(b, 64) >> (a % 64)) as Bits,
        VPermB32 => (0..4)
            .map(|i| selected_byte(a << 32 | b, part(c, 8, i) as u32) << (8 * i))
            .sum(),
        VAlignbitB32 => (a << 32 | b) >> shift_c,
        VAlignbyteB32 => (a << 32 | b) >> (8 * (c % 4)),

        VAdd3U32 => a + b + c,
        VXadU32 => (a ^ b) + c,
        VAddNcI32 => lane.saturated(ia + ib),
        VSubNcI32 => lane.saturated(ia - ib),
        VMulLoU32 | VMulLoI32 => a * b,
        VMulHiU32 => (a * b) >> 32,
        VMulHiI32 => (ia * ib) as Bits >> 32,
        VMulU32U24 | VMadU32U24 => sum(product_u24),
        VMulI32I24 | VMadI32I24 => lane.saturated(product_i24 + ic),
        VMadU32U16 => sum(a * b),
        VMadI32I16 => lane.saturated(sign_extend(a, 16) * sign_extend(b, 16) + ic),
        VMulHiU32U24 => product_u24 >> 32,
        VMulHiI32I24 => product_i24 as Bits >> 32,

        VMinU32 => a.min(b),
        VMaxU32 => a.max(b),
        VMinI32 => ia.min(ib) as Bits,
        VMaxI32 => ia.max(ib) as Bits,
        VMin3U32 => sorted([a, b, c])[0],
        VMed3U32 => sorted([a, b, c])[1],
        VMax3U32 => sorted([a, b, c])[2],
        VMin3I32 => sorted([ia, ib, ic])[0] as Bits,
        VMed3I32 => sorted([ia, ib, ic])[1] as Bits,
        VMax3I32 => sorted([ia, ib, ic])[2] as Bits,

        VCvtPkU16U32 => pair(a.min(0xffff) as i128, b.min(0xffff) as i128),
        VCvtPkI16I32 => pair(ia.clamp(-0x8000, 0x7fff), ib.clamp(-0x8000, 0x7fff)),

        VLerpU8 => (0..4)
            .map(|i| ((part(a, 8, i) + part(b, 8, i) + part(c, 8, i) % 2) / 2) << (8 * i))
            .sum(),
        VSadU8 => sum(differences(a, b, 8)),
        VSadHiU8 => sum(differences(a, b, 8) << 16),
        VSadU16 => sum(differences(a, b, 16)),
        VSadU32 => sum(differences(a, b, 32)),
        VMsadU8 => sum(masked_differences(a, b)),
        VQsadPkU16U8 => four_sums(lane, 16, |a| differences(a, b, 8)),
        VMqsadPkU16U8 => four_sums(lane, 16, |a| masked_differences(a, b)),
        VMqsadU32U8 => four_sums(lane, 32, |a| masked_differences(a, b)),
        other => unreachable!("{other} is not an integer operation"),
    }
}

fn sorted<T: Ord>(mut values: [T; 3]) -> [T; 3] {
    values.sort();
    values
}

/// The `index`th field of `width` bits.
fn part(bits: Bits, width: u32, index: u32) -> Bits {
    bitwise::unsigned_field(bits, width * index, width)
}

/// The sum of absolute differences between the fields of two dwords.
fn differences(a: Bits, b: Bits, width: u32) -> Bits {
    (0..32 / width)
        .map(|i| part(a, width, i).abs_diff(part(b, width, i)))
        .sum()
}

/// The same for bytes, leaving out those that are zero in the reference.
fn masked_differences(a: Bits, reference: Bits) -> Bits {
    (0..4)
        .filter(|&i| part(reference, 8, i) != 0)
        .map(|i| part(a, 8, i).abs_diff(part(reference, 8, i)))
        .sum()
}

/// Adds to each of the third source's four sums the `addend` of the first source, a byte further each time.
fn four_sums(lane: &Lane, width: u32, addend: impl Fn(Bits) -> Bits) -> Bits {
    let [a, _, sums] = lane.src;
    let kept = |sum: Bits| match lane.clamp && lane.isa.is_rdna() {
        true => sum.min(low_bits(width)),
        false => sum & low_bits(width),
    };
    (0..4)
        .map(|i| kept(part(sums, width, i) + addend(a >> (8 * i))) << (width * i))
        .sum()
}

/// What one selector of `v_perm_b32` takes from eight bytes.
fn selected_byte(bytes: Bits, selector: u32) -> Bits {
    match selector {
        ..8 => part(bytes, 8, selector),
        8..12 => 0xff * (part(bytes, 16, selector - 8) >> 15),
        12 => 0,
        _ => 0xff,
    }
}
