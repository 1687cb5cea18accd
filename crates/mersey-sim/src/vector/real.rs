//! Vector operations that read or write floats.
//!
//! Where the hardware approximates, this gives the nearest value that double precision can tell.

use std::f64::consts::TAU;

use mersey_gcn::Opcode::*;
use mersey_gcn::{Denormals, Rounding, Type};

use super::{Lane, division, has_native_halves};
use crate::float::{Class, Format, Wide, max, min};
use crate::memory::{Bits, sign_extend};

impl Lane {
    /// The format of the result, or of the first source if the result is not a float.
    pub(super) fn format(&self) -> Format {
        let signature = self.opcode.signature();
        let float = signature.dst.filter(|ty| ty.is_float());
        self.format_of(float.unwrap_or(signature.src[0]))
    }

    fn format_of(&self, ty: Type) -> Format {
        let format = Format::new(ty, self.mode);
        match self.opcode {
            // Native halves round as doubles do.
            _ if ty == Type::F16 && has_native_halves(self.isa, self.opcode) => {
                format.with_rounding(self.mode.rounding(Type::F64))
            }
            VMadMixF32 | VMadMixloF16 | VMadMixhiF16 => format.with_denormals(Denormals::Flushed),
            // These units have no denormals, whatever the mode says.
            VMadF32 | VMacF32 | VMadakF32 | VMadmkF32 | VMadLegacyF32 | VMacLegacyF32 | VRcpF32
            | VRcpIflagF32 | VRcpClampF32 | VRcpLegacyF32 | VRsqF32 | VRsqClampF32
            | VRsqLegacyF32 | VSqrtF32 | VLogF32 | VLogClampF32 | VLogLegacyF32 | VExpF32
            | VExpLegacyF32 => format.with_denormals(Denormals::Flushed),
            // On GFX7 these only pick one of their sources.
            VMinF32 | VMaxF32 | VMinF64 | VMaxF64 | VMin3F32 | VMax3F32 | VMed3F32
            | VMinLegacyF32 | VMaxLegacyF32
                if !self.isa.is_rdna() =>
            {
                format.with_denormals(Denormals::Kept)
            }
            _ => format,
        }
    }

    /// The sources as numbers, each by its own type.
    pub(super) fn numbers(&self) -> [f64; 3] {
        [0, 1, 2].map(|i| match self.opcode.signature().src.get(i) {
            Some(&ty) if ty.is_float() => self.format_of(ty).read(self.src[i]),
            Some(Type::I16) => (self.src[i] as i16).into(),
            Some(Type::I32) => (self.src[i] as i32).into(),
            _ => (self.src[i] as u32).into(),
        })
    }
}

pub(super) fn evaluate(lane: &Lane) -> Bits {
    let format = lane.format();
    let [a, b, _] = lane.numbers();
    let pair = |half: &dyn Fn(f64) -> u16| Bits::from(half(a)) | Bits::from(half(b)) << 16;
    let unorm = |x: f64| (x * 65535.0).round_ties_even() as u16;
    let snorm = |x: f64| (x.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16;
    // Rust's casts saturate and turn a NaN into 0, as the hardware does.
    match lane.opcode {
        VCvtI32F32 | VCvtI32F64 => a as i32 as Bits,
        VCvtU32F32 | VCvtU32F64 => (a as u32).into(),
        VCvtI16F16 => a as i16 as Bits,
        VCvtU16F16 => (a as u16).into(),
        VCvtFlrI32F32 | VCvtRpiI32F32 if a.is_nan() => i32::MAX as Bits + (lane.src[0] >> 31 & 1),
        VCvtFlrI32F32 => a.floor() as i32 as Bits,
        VCvtRpiI32F32 => (a + 0.5).floor() as i32 as Bits,
        VFrexpExpI32F32 | VFrexpExpI32F64 | VFrexpExpI16F16 => Wide::from(a).split().1 as Bits,
        VCvtPkU8F32 | VCvtPkaccumU8F32 => {
            let shift = 8 * (lane.src[1] % 4);
            lane.src[2] & !(0xff << shift) | Bits::from(format.round_to_integer(a) as u8) << shift
        }
        VCvtPknormU16F32 | VCvtPknormU16F16 => pair(&unorm),
        VCvtPknormI16F32 | VCvtPknormI16F16 => pair(&snorm),
        VCvtNormU16F16 => unorm(a).into(),
        VCvtNormI16F16 => snorm(a).into(),
        VCvtPkrtzF16F32 => pair(&|x| format.with_rounding(Rounding::TowardZero).write(x) as u16),
        _ => format.write(arithmetic(lane)),
    }
}

/// The results that need more than double precision before they are rounded.
fn arithmetic(lane: &Lane) -> Wide {
    let format = lane.format();
    let [a, b, c] = lane.numbers();
    let legacy_product = || match a == 0.0 || b == 0.0 {
        true => Wide::from(0.0),
        false => Wide::product(a, b),
    };
    match lane.opcode {
        VAddF32 | VAddF64 | VAddF16 | VPkAddF16 => format.sum(a, b),
        VSubF32 | VSubF16 => format.sum(a, -b),
        VSubrevF32 | VSubrevF16 => format.sum(b, -a),
        VMulF32 | VMulF64 | VMulF16 | VPkMulF16 => Wide::product(a, b),
        VMulLegacyF32 => legacy_product(),
        VMullitF32 if b <= -format.largest() || b.is_nan() || c <= 0.0 || c.is_nan() => {
            Wide::from(-format.largest())
        }
        VMullitF32 => legacy_product(),
        VFmaF32 | VFmacF32 | VFmaakF32 | VFmamkF32 | VFmaF64 | VFmaF16 | VFmacF16 | VFmaakF16
        | VFmamkF16 | VPkFmaF16 => format.sum(Wide::product(a, b), c),
        VFmaMixF32 | VFmaMixloF16 | VFmaMixhiF16 => {
            let single = lane.format_of(Type::F32);
            single.round(single.sum(Wide::product(a, b), c)).into()
        }
        VMadF32 | VMacF32 | VMadakF32 | VMadmkF32 | VMadF16 => {
            format.sum(format.round(Wide::product(a, b)), c)
        }
        VMadMixF32 | VMadMixloF16 | VMadMixhiF16 => {
            let single = lane.format_of(Type::F32);
            single
                .round(single.sum(single.round(Wide::product(a, b)), c))
                .into()
        }
        VMadLegacyF32 | VMacLegacyF32 => format.sum(format.round(legacy_product()), c),
        VLdexpF32 | VLdexpF64 | VLdexpF16 => Wide::from(a).scaled(b as i32),
        VFrexpMantF32 | VFrexpMantF64 | VFrexpMantF16 => Wide::from(a).split().0,
        VDivFmasF32 | VDivFmasF64 => division::last_step(lane),
        VTrigPreopF64 => two_over_pi(format.exponent_field(lane.src[0]), lane.src[1] as i32 & 31),
        _ => function(lane).into(),
    }
}

fn function(lane: &Lane) -> f64 {
    let format = lane.format();
    let [a, b, c] = lane.numbers();
    let finite = |x: f64| x.clamp(-format.largest(), format.largest());
    let zero_if_infinite = |x: f64| if x.is_infinite() { 1.0 / x } else { x };
    let byte = |index: u32| f64::from((lane.src[0] >> (8 * index)) as u8);
    let signals = |bits: &Bits| lane.mode.ieee() && format.class(*bits) == Class::SignallingNan;
    match lane.opcode {
        VCvtF32I32 | VCvtF32U32 | VCvtF64I32 | VCvtF64U32 | VCvtF16I16 | VCvtF16U16 => a,
        VCvtF16F32 | VCvtF32F16 | VCvtF32F64 | VCvtF64F32 => a,
        VCvtF32Ubyte0 => byte(0),
        VCvtF32Ubyte1 => byte(1),
        VCvtF32Ubyte2 => byte(2),
        VCvtF32Ubyte3 => byte(3),
        VCvtOffF32I4 => sign_extend(lane.src[0], 4) as f64 / 16.0,

        VTruncF32 | VTruncF64 | VTruncF16 => a.trunc(),
        VCeilF32 | VCeilF64 | VCeilF16 => a.ceil(),
        VFloorF32 | VFloorF64 | VFloorF16 => a.floor(),
        VRndneF32 | VRndneF64 | VRndneF16 => a.round_ties_even(),
        VFractF32 | VFractF64 | VFractF16 => {
            let below_one = format.read(format.write(1.0) - 1);
            (format.round(format.sum(a, -a.floor()))).clamp(0.0, below_one)
        }

        VMinF32 | VMinF64 | VMaxF32 | VMaxF64 if lane.src.iter().any(signals) => f64::NAN,
        VMinF32 | VMinF64 | VMinF16 | VPkMinF16 => min(a, b),
        VMaxF32 | VMaxF64 | VMaxF16 | VPkMaxF16 => max(a, b),
        VMinLegacyF32 => [b, a][usize::from(a < b)],
        VMaxLegacyF32 => [b, a][usize::from(a >= b)],
        VMin3F32 | VMin3F16 => min(min(a, b), c),
        VMax3F32 | VMax3F16 => max(max(a, b), c),
        VMed3F32 | VMed3F16 if a.is_nan() || b.is_nan() || c.is_nan() => min(min(a, b), c),
        VMed3F32 | VMed3F16 => max(min(a, b), min(max(a, b), c)),

        VRcpF32 | VRcpIflagF32 | VRcpF64 | VRcpF16 => a.recip(),
        VRcpClampF32 | VRcpClampF64 => finite(a.recip()),
        VRcpLegacyF32 => zero_if_infinite(a.recip()),
        VRsqF32 | VRsqF64 | VRsqF16 => a.sqrt().recip(),
        VRsqClampF32 | VRsqClampF64 => finite(a.sqrt().recip()),
        VRsqLegacyF32 => zero_if_infinite(a.sqrt().recip()),
        VSqrtF32 | VSqrtF64 | VSqrtF16 => a.sqrt(),
        // A power that is too large for a double is still finite when it is rounded.
        VExpF32 | VExpLegacyF32 | VExpF16 if a.is_finite() => a.exp2().min(f64::MAX),
        VExpF32 | VExpLegacyF32 | VExpF16 => a.exp2(),
        VLogF32 | VLogLegacyF32 | VLogF16 => a.log2(),
        VLogClampF32 => finite(a.log2()),
        VSinF32 if !lane.isa.is_rdna() => sine(in_range(a)),
        VCosF32 if !lane.isa.is_rdna() => sine(in_range(a) + 0.25),
        VSinF32 | VSinF16 => sine(a),
        VCosF32 | VCosF16 => sine(a - a.trunc() + 0.25),

        VCubeidF32 => cube_face(a, b, c).face,
        VCubescF32 => cube_face(a, b, c).s,
        VCubetcF32 => cube_face(a, b, c).t,
        VCubemaF32 => 2.0 * cube_face(a, b, c).major,
        VDivFixupF32 | VDivFixupF64 | VDivFixupF16 => division::fix_up(lane),
        other => unreachable!("{other} is not a float operation"),
    }
}

/// On GFX7 a finite angle of more than 256 turns counts as zero.
fn in_range(turns: f64) -> f64 {
    match turns.is_finite() && turns.abs() > 256.0 {
        true => 0.0,
        false => turns,
    }
}

/// The sine of an angle in turns, which is exact at every quarter.
fn sine(turns: f64) -> f64 {
    let turns = turns - turns.round_ties_even();
    let folded = turns.abs().min(0.5 - turns.abs());
    (TAU * folded).sin().copysign(turns)
}

/// Where a direction meets a cube, before the division by the major axis.
pub(crate) struct CubeFace {
    pub face: f64,
    pub s: f64,
    pub t: f64,
    pub major: f64,
}

pub(crate) fn cube_face(x: f64, y: f64, z: f64) -> CubeFace {
    let by_sign = |major: f64, positive, negative| {
        let (face, s, t) = if major < 0.0 { negative } else { positive };
        CubeFace { face, s, t, major }
    };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        by_sign(z, (4.0, x, -y), (5.0, -x, -y))
    } else if y.abs() >= x.abs() {
        by_sign(y, (2.0, x, z), (3.0, x, -z))
    } else {
        by_sign(x, (0.0, -z, -y), (1.0, z, -y))
    }
}

/// The 53 bits of 2/π that matter, as one `segment`, to reducing an angle with this exponent.
fn two_over_pi(exponent_field: i32, segment: i32) -> Wide {
    const KNOWN_BITS: usize = 1201;
    #[rustfmt::skip]
    const FRACTION: [u64; 19] = [
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
        0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
        0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    ];
    let skipped = 53 * segment + (exponent_field - 1077).max(0);
    let bit = |index: usize| index < KNOWN_BITS && FRACTION[index / 64] << (index % 64) >> 63 != 0;
    let bits = (skipped as usize..).take(53);
    let whole = bits.fold(0.0, |whole, index| 2.0 * whole + f64::from(bit(index)));
    // The largest angles get a scaled result, which would otherwise be denormal.
    let rescue = if exponent_field >= 1968 { 128 } else { 0 };
    Wide::from(whole).scaled(rescue - 53 - skipped)
}
