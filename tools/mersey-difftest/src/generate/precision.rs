//! How closely Vulkan lets a shader match each vector operation.

use mersey_gcn::{Opcode, Type};

use crate::tolerance::{Comparison, smallest_normal};

/// A float within so many parts in a million, or next to the denormals.
pub(super) fn near(ty: Type, millionths: f64) -> Comparison {
    let (abs, rel) = (2.0 * smallest_normal(ty), millionths / 1e6);
    Comparison::Near { ty, abs, rel }
}

pub(super) fn of(opcode: Opcode) -> Comparison {
    use Opcode::*;
    let Some(ty) = opcode.signature().dst else {
        return Comparison::Bits;
    };
    let within = |abs, rel| Comparison::Near { ty, abs, rel };
    match opcode {
        VCvtF16F32 => Comparison::Halves(1),
        VCvtPkrtzF16F32 | VPkFmacF16 => Comparison::Halves(0),
        VCvtPknormI16F32 | VCvtPknormU16F32 | VCvtPknormI16F16 | VCvtPknormU16F16
        | VCvtNormI16F16 | VCvtNormU16F16 => Comparison::Shorts,
        _ if !ty.is_float() => Comparison::Bits,
        VRcpF16 | VRsqF16 | VSqrtF16 | VLogF16 | VExpF16 | VSinF16 | VCosF16 | VDivFixupF16 => {
            Comparison::Halves(1)
        }
        _ if ty == Type::F16 => Comparison::Halves(0),

        VCvtF32I32 | VCvtF32U32 => near(ty, 0.125),
        // A double need be no more precise than a float.
        VRcpF32 | VRcpIflagF32 | VRcpClampF32 | VRcpLegacyF32 | VRcpF64 | VRcpClampF64
        | VRsqF32 | VRsqClampF32 | VRsqLegacyF32 | VRsqF64 | VRsqClampF64 | VSqrtF32 | VSqrtF64 => {
            near(ty, 1.0)
        }
        // The bound grows with the operand, to 259 ulp.
        VExpF32 | VExpLegacyF32 => near(ty, 32.0),
        VLogF32 | VLogClampF32 | VLogLegacyF32 => within(1e-6, 1e-6),
        VSinF32 | VCosF32 => within(5e-4, 0.0),

        VMinF32 | VMaxF32 | VMinF64 | VMaxF64 | VMin3F32 | VMax3F32 | VMed3F32 | VMinLegacyF32
        | VMaxLegacyF32 | VMadLegacyF32 | VMacLegacyF32 | VMullitF32 | VCubescF32 | VCubetcF32
        | VCubemaF32 | VFractF32 | VFractF64 => Comparison::Value(ty),
        _ => Comparison::Rounded(ty),
    }
}

/// Whether an opcode's result, as a number, is the same for all NaNs and for both zeros.
pub(super) fn reads_only_numbers(opcode: Opcode) -> bool {
    use Opcode::*;
    let reads_bits = matches!(
        opcode,
        VCmpClassF32
            | VCmpClassF64
            | VCmpxClassF32
            | VCmpxClassF64
            | VTrigPreopF64
            | VCvtFlrI32F32
            | VCvtRpiI32F32
    );
    !reads_bits
        && matches!(
            of(opcode),
            Comparison::Bits | Comparison::Rounded(_) | Comparison::Value(_)
        )
}
