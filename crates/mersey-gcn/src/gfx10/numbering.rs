//! What GFX10 does with the opcodes of earlier chips. It keeps the name and the number of any that
//! is not listed here.

use crate::instruction::Encoding::{self, *};
use crate::instruction::Opcode::{self, *};
use crate::instruction::{Family, VectorCompare};

pub(crate) const fn drops(opcode: Opcode) -> bool {
    match opcode {
        SCbranchJoin | SCbranchGFork | SCbranchIFork | SSetvskip | SDcacheInvVol => true,
        VLogClampF32 | VRcpClampF32 | VRsqClampF32 | VRcpClampF64 | VRsqClampF64 => true,
        VRcpLegacyF32 | VRsqLegacyF32 | VLogLegacyF32 | VExpLegacyF32 => true,
        VMinLegacyF32 | VMaxLegacyF32 | VCvtPkaccumU8F32 => true,
        VLshrB32 | VAshrI32 | VLshlB32 | VLshlB64 | VLshrB64 | VAshrI64 => true,
        VAddI32 | VSubI32 | VSubrevI32 => true,
        VMadF16 | VMadMixF32 | VMadMixloF16 | VMadMixhiF16 => true,
        BufferWbinvl1Vol | BufferWbinvl1 | ImageAtomicRsub => true,
        _ => matches!(
            opcode.family(),
            Family::VectorCompare(VectorCompare {
                signalling: true,
                ..
            })
        ),
    }
}

/// The shortest encoding that has an opcode, and its number there.
pub(crate) const fn place(opcode: Opcode) -> (Encoding, u16) {
    match opcode {
        SDcacheInv => (Smrd, 32),
        SMemtime => (Smrd, 36),
        VCndmaskB32 => (Vop2, 1),
        VReadlaneB32 => (Vop3, 864),
        VWritelaneB32 => (Vop3, 865),
        VLdexpF32 => (Vop3, 866),
        VBfmB32 => (Vop3, 867),
        VBcntU32B32 => (Vop3, 868),
        VMbcntLoU32B32 => (Vop3, 869),
        VMbcntHiU32B32 => (Vop3, 870),
        VCvtPknormI16F32 => (Vop3, 872),
        VCvtPknormU16F32 => (Vop3, 873),
        VCvtPkU16U32 => (Vop3, 874),
        VCvtPkI16I32 => (Vop3, 875),
        _ => (opcode.encoding(), opcode.info().number),
    }
}

/// Whether a short opcode lacks the VOP3 form that its encoding would give it.
pub(crate) const fn is_only_short(opcode: Opcode) -> bool {
    matches!(
        opcode,
        VReadfirstlaneB32 | VSwapB32 | VSwaprelB32 | VDot2cF32F16 | VDot4cI32I8 | VPkFmacF16
    )
}

pub(crate) const RENAMED: [(Opcode, &str); 7] = [
    (VAddcU32, "v_add_co_ci_u32"),
    (VSubbU32, "v_sub_co_ci_u32"),
    (VSubbrevU32, "v_subrev_co_ci_u32"),
    (VAddU16, "v_add_nc_u16"),
    (VSubU16, "v_sub_nc_u16"),
    (VAddI16, "v_add_nc_i16"),
    (VSubI16, "v_sub_nc_i16"),
];
