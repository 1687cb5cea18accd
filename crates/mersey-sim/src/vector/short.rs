//! Operations on 16-bit integers.

use mersey_gcn::Opcode::*;
use mersey_gcn::Type;

use super::Lane;
use crate::memory::{Bits, sign_extend};

/// The result. Bits above the lowest 16 are of no account.
pub(super) fn evaluate(lane: &Lane) -> Bits {
    let (numbers, range) = match lane.opcode.signature().dst {
        Some(Type::I16) => (
            lane.src.map(|bits| sign_extend(bits, 16)),
            [-0x8000, 0x7fff],
        ),
        _ => (lane.src.map(|bits| bits as i128), [0, 0xffff]),
    };
    let [a, b, c] = numbers;
    let saturated = |exact: i128| {
        if lane.clamp {
            exact.clamp(range[0], range[1])
        } else {
            exact
        }
    };
    let mut sorted = numbers;
    sorted.sort();
    let result = match lane.opcode {
        VAddU16 | VAddI16 | VPkAddU16 | VPkAddI16 => saturated(a + b),
        VSubU16 | VSubI16 | VPkSubU16 | VPkSubI16 => saturated(a - b),
        VMadU16 | VMadI16 | VPkMadU16 | VPkMadI16 => saturated(a * b + c),
        VMulLoU16 | VPkMulLoU16 => a * b,
        VLshlrevB16 | VPkLshlrevB16 => b << (a & 15),
        VLshrrevB16 | VPkLshrrevB16 | VAshrrevI16 | VPkAshrrevI16 => b >> (a & 15),
        VMinU16 | VMinI16 | VPkMinU16 | VPkMinI16 => a.min(b),
        VMaxU16 | VMaxI16 | VPkMaxU16 | VPkMaxI16 => a.max(b),
        VSatPkU8I16 => {
            let [low, high] = [0, 16].map(|at| sign_extend(lane.src[0] >> at, 16).clamp(0, 0xff));
            low | high << 8
        }
        VMin3U16 | VMin3I16 => sorted[0],
        VMed3U16 | VMed3I16 => sorted[1],
        VMax3U16 | VMax3I16 => sorted[2],
        other => unreachable!("{other} is not a 16-bit integer operation"),
    };
    result as Bits
}
