//! The scalar ALU's arithmetic.

use mersey_gcn::{Effects, Family, Opcode, Operand, ScalarAlu, Sgpr};

use crate::memory::{Bits, low_bits, sign_extend};
use crate::wave::Wave;
use crate::{bitwise, compare};

/// The sources of a scalar instruction.
pub(crate) fn sources(wave: &Wave, opcode: Opcode, alu: &ScalarAlu) -> [Bits; 2] {
    let types = opcode.signature().src;
    [0, 1].map(|i| {
        types
            .get(i)
            .map_or(0, |&ty| wave.operand(alu.src[i], ty, 0))
    })
}

/// Runs a scalar instruction that leaves control flow and `MODE` alone.
pub(crate) fn run(wave: &mut Wave, opcode: Opcode, alu: &ScalarAlu) {
    let [a, b] = sources(wave, opcode, alu);
    let signature = opcode.signature();
    let Some(ty) = signature.dst else {
        wave.scc = test(wave, opcode, a, b);
        return;
    };
    let (sdst, dwords) = (alu.sdst.unwrap_or(Sgpr::NULL), ty.dwords());
    let relative = |first: Sgpr, distance: u32| {
        let index = u64::from(first.0) + u64::from(distance);
        (index + u64::from(dwords) <= wave.allocated_sgprs().into()).then_some(Sgpr(index as u8))
    };
    match (opcode, opcode.family()) {
        (_, family @ (Family::SaveExec(logic) | Family::WriteExec(logic))) => {
            let old = wave.sgpr(Sgpr::EXEC_LO, dwords);
            let new = bitwise::logic(logic, a, old) & low_bits(32 * u32::from(dwords));
            let saves = matches!(family, Family::SaveExec(_));
            wave.set_sgpr(sdst, dwords, if saves { old } else { new });
            wave.set_sgpr(Sgpr::EXEC_LO, dwords, new);
            wave.scc = new != 0;
        }
        _ if signature.effects.contains(Effects::READS_M0) => {
            let [from, to] = match opcode {
                Opcode::SMovrelsB32 | Opcode::SMovrelsB64 => [Some(wave.m0()), None],
                Opcode::SMovreldB32 | Opcode::SMovreldB64 => [None, Some(wave.m0())],
                _ => wave.two_indices().map(Some),
            };
            let value = match (alu.src[0], from) {
                (Operand::Sgpr(first), Some(distance)) => {
                    wave.sgpr(relative(first, distance).unwrap_or(Sgpr(0)), dwords)
                }
                _ => a,
            };
            if let Some(sdst) = to.map_or(Some(sdst), |distance| relative(sdst, distance)) {
                wave.set_sgpr(sdst, dwords, value);
            }
        }
        _ => {
            let old = wave.sgpr(sdst, dwords);
            let (value, scc) = match with_flag(opcode, a, b, wave.scc) {
                Some(result) => result,
                None => {
                    let value = value(opcode, a, b, old, wave.scc);
                    (value, value & low_bits(32 * u32::from(dwords)) != 0)
                }
            };
            wave.set_sgpr(sdst, dwords, value);
            if signature.effects.contains(Effects::WRITES_SCC) {
                wave.scc = scc;
            }
        }
    }
}

/// The `SCC` of an instruction that writes nothing else.
fn test(wave: &Wave, opcode: Opcode, a: Bits, b: Bits) -> bool {
    match (opcode, opcode.family()) {
        (_, Family::ScalarCompare(it)) => compare::passes(it.condition, it.ty, wave.mode, a, b),
        (Opcode::SBitcmp0B32, _) => a >> (b % 32) & 1 == 0,
        (Opcode::SBitcmp1B32, _) => a >> (b % 32) & 1 == 1,
        (Opcode::SBitcmp0B64, _) => a >> (b % 64) & 1 == 0,
        (Opcode::SBitcmp1B64, _) => a >> (b % 64) & 1 == 1,
        _ => unreachable!("{opcode} is program control"),
    }
}

/// The operations whose `SCC` says more than "not zero".
fn with_flag(opcode: Opcode, a: Bits, b: Bits, scc: bool) -> Option<(Bits, bool)> {
    use Opcode::*;
    let carry = |exact: i128| (exact as Bits, u32::try_from(exact).is_err());
    let overflow = |exact: i128| (exact as Bits, i32::try_from(exact).is_err());
    let first_if = |first: bool| (if first { a } else { b }, first);
    let (ua, ub) = (a as i128, b as i128);
    let (ia, ib) = (sign_extend(a, 32), sign_extend(b, 32));
    Some(match opcode {
        SAddU32 => carry(ua + ub),
        SSubU32 => carry(ua - ub),
        SAddcU32 => carry(ua + ub + i128::from(scc)),
        SSubbU32 => carry(ua - ub - i128::from(scc)),
        SLshl1AddU32 => carry((ua << 1) + ub),
        SLshl2AddU32 => carry((ua << 2) + ub),
        SLshl3AddU32 => carry((ua << 3) + ub),
        SLshl4AddU32 => carry((ua << 4) + ub),
        SAddI32 | SAddkI32 => overflow(ia + ib),
        SSubI32 => overflow(ia - ib),
        SMinI32 => first_if(ia < ib),
        SMinU32 => first_if(ua < ub),
        SMaxI32 => first_if(ia > ib),
        SMaxU32 => first_if(ua > ub),
        _ => return None,
    })
}

/// The other operations. Bits above the destination's width are of no account.
fn value(opcode: Opcode, a: Bits, b: Bits, old: Bits, scc: bool) -> Bits {
    use Opcode::*;
    if let Family::ScalarLogic(logic) = opcode.family() {
        return bitwise::logic(logic, a, b);
    }
    let signature = opcode.signature();
    let dwords = signature.src.iter().chain(&signature.dst);
    let width = dwords.fold(32, |width, ty| width.max(32 * u32::from(ty.dwords())));
    let [bit_a, bit_b] = [a, b].map(|bits| bits as u32 % width);
    let field_width = b as u32 >> 16 & 0x7f;
    let live_quads = (0..width / 4).filter(|quad| a >> (4 * quad) & 0xf != 0);
    match opcode {
        SMovB32 | SMovB64 | SMovkI32 => a,
        SCmovB32 | SCmovB64 | SCmovkI32 => [old, a][usize::from(scc)],
        SCselectB32 | SCselectB64 => [b, a][usize::from(scc)],
        SNotB32 | SNotB64 => !a,
        SWqmB32 | SWqmB64 => live_quads.map(|quad| 0xf << (4 * quad)).sum(),
        SQuadmaskB32 | SQuadmaskB64 => live_quads.map(|quad| 1 << quad).sum(),
        SBrevB32 | SBrevB64 => bitwise::reverse(a, width),
        SBcnt0I32B32 | SBcnt0I32B64 => (width - a.count_ones()).into(),
        SBcnt1I32B32 | SBcnt1I32B64 => a.count_ones().into(),
        SFf0I32B32 | SFf0I32B64 => bitwise::first_one(!a, width),
        SFf1I32B32 | SFf1I32B64 => bitwise::first_one(a, width),
        SFlbitI32B32 | SFlbitI32B64 => bitwise::last_one(a, width),
        SFlbitI32 | SFlbitI32I64 => bitwise::last_unlike_sign(a, width),
        SSextI32I8 => sign_extend(a, 8) as Bits,
        SSextI32I16 => sign_extend(a, 16) as Bits,
        SBitset0B32 | SBitset0B64 => old & !(1 << bit_a),
        SBitset1B32 | SBitset1B64 => old | 1 << bit_a,
        SAbsI32 => sign_extend(a, 32).unsigned_abs(),
        SAbsdiffI32 => sign_extend(a.wrapping_sub(b), 32).unsigned_abs(),
        SLshlB32 | SLshlB64 => a << bit_b,
        SLshrB32 | SLshrB64 => a >> bit_b,
        SAshrI32 | SAshrI64 => (sign_extend(a, width) >> bit_b) as Bits,
        SBfmB32 | SBfmB64 => low_bits(bit_a) << bit_b,
        SMulI32 | SMulkI32 => a * b,
        SMulHiU32 => (a * b) >> 32,
        SMulHiI32 => (sign_extend(a, 32) * sign_extend(b, 32)) as Bits >> 32,
        SPackLlB32B16 => a & 0xffff | b << 16,
        SPackLhB32B16 => a & 0xffff | b & !0xffff,
        SPackHhB32B16 => a >> 16 | b & !0xffff,
        SBitreplicateB64B32 => (0..32).map(|bit| (3 * (a >> bit & 1)) << (2 * bit)).sum(),
        SBfeU32 | SBfeU64 => bitwise::unsigned_field(a, bit_b, field_width),
        SBfeI32 | SBfeI64 => bitwise::signed_field(sign_extend(a, width), bit_b, field_width),
        _ => unreachable!("{opcode} is program control"),
    }
}
