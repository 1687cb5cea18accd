//! Registers and constants as instructions name them.

use crate::field::field_enum;
use crate::instruction::isa::Isa;
use crate::instruction::types::Type;

/// A scalar register by its hardware number, 0 to 127: `s0` to `s103`, then the special ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sgpr(pub u8);

impl Sgpr {
    /// How many general registers GFX7 has. On GFX10 the next two are general too.
    pub const GENERAL: u8 = 104;
    /// The low half of the scratch aperture's state for flat instructions.
    pub const FLAT_SCRATCH_LO: Self = Self(104);
    /// Its high half.
    pub const FLAT_SCRATCH_HI: Self = Self(105);
    /// The low half of `VCC`, which also names the pair.
    pub const VCC_LO: Self = Self(106);
    /// The low half of the trap handler's address.
    pub const TBA_LO: Self = Self(108);
    /// The low half of the address of the trap handler's data.
    pub const TMA_LO: Self = Self(110);
    /// The first of the trap handler's twelve registers.
    pub const TTMP0: Self = Self(112);
    /// `M0`.
    pub const M0: Self = Self(124);
    /// GFX10's `null`, where a field must name a register. Nothing reads what is written to it.
    pub const NULL: Self = Self(125);
    /// The low half of `EXEC`, which also names the pair.
    pub const EXEC_LO: Self = Self(126);
    /// The high half of `EXEC`.
    pub const EXEC_HI: Self = Self(127);

    /// The hardware number, for indexing.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The register `count` further on. The decoder has checked the ranges that it gives.
    #[inline]
    pub const fn plus(self, count: u8) -> Self {
        Self(self.0.wrapping_add(count))
    }

    /// How many registers there are from this one to the end of its group. On GFX10 a range may run
    /// on into `VCC`, as compilers have it do.
    pub(crate) const fn room(self, isa: Isa) -> u8 {
        match self.0 {
            0..108 if isa.is_rdna() => Self::first_ttmp(isa).0 - self.0,
            108..124 if isa.is_rdna() => Self::M0.0 - self.0,
            0..104 => Self::GENERAL - self.0,
            104..112 | 126..128 => 2 - self.0 % 2,
            112..124 => Self::M0.0 - self.0,
            124 => 1,
            _ => 0,
        }
    }

    /// The first of the trap handler's registers, of which GFX10 has sixteen.
    pub(crate) const fn first_ttmp(isa: Isa) -> Self {
        if isa.is_rdna() {
            Self::TBA_LO
        } else {
            Self::TTMP0
        }
    }

    /// Whether `dwords` registers from here are aligned as the scalar unit needs: a pair to two,
    /// and more to four.
    pub(crate) const fn is_aligned(self, dwords: u8) -> bool {
        let alignment = match dwords {
            0 | 1 => 1,
            2 => 2,
            _ => 4,
        };
        self.0.is_multiple_of(alignment)
    }
}

/// A vector register, `v0` to `v255`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vgpr(pub u8);

impl Vgpr {
    /// The register's number, for indexing.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The register `count` further on. The decoder has checked the ranges that it gives; one
    /// that it cannot know, such as an image's address, wraps after `v255`.
    #[inline]
    pub const fn plus(self, count: u8) -> Self {
        Self(self.0.wrapping_add(count))
    }
}

field_enum! {
    /// A float that fits in an operand code.
    InlineFloat {
        Half = 240,
        MinusHalf = 241,
        One = 242,
        MinusOne = 243,
        Two = 244,
        MinusTwo = 245,
        Four = 246,
        MinusFour = 247,
        /// 1/(2π), which a base PS4 lacks.
        InverseTau = 248,
    }
}

impl InlineFloat {
    /// The number.
    #[inline]
    pub const fn value(self) -> f32 {
        self.double() as f32
    }

    /// The number as a double.
    #[inline]
    pub const fn double(self) -> f64 {
        // The hardware's constant is rounded down.
        const INVERSE_TAU: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
        [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TAU]
            [self as usize - Self::Half as usize]
    }

    /// The bits of the number as a half.
    pub const fn half_bits(self) -> u16 {
        let bits = self.value().to_bits();
        let rounded = ((bits & !(1 << 31)) + (1 << 12)) >> 13;
        (bits >> 31 << 15 | (rounded - ((127 - 15) << 10))) as u16
    }
}

field_enum! {
    /// A value of GFX10's that an operand code stands for. An aperture is the window of flat addresses
    /// that name LDS or scratch memory. Read as 64 bits, these are its first and its last address.
    HardwareValue {
        SharedBase = 235,
        SharedLimit = 236,
        PrivateBase = 237,
        PrivateLimit = 238,
        /// For ordered pixel shading.
        ExitingWaveId = 239,
    }
}

/// A source of an ALU instruction. A register is the first of as many as the type needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A scalar register, `VCC`, `EXEC` and `M0` included.
    Sgpr(Sgpr),
    /// A vector register.
    Vgpr(Vgpr),
    /// An inline integer, -16 to 64. Float operations see its bits, not its value.
    Int(i8),
    /// An inline float, of the operand's width.
    Float(InlineFloat),
    /// A dword that follows the instruction, or the extended constant of a SOPK instruction.
    Literal(u32),
    /// 1 if `VCC` is zero.
    Vccz,
    /// 1 if `EXEC` is zero.
    Execz,
    /// `SCC`, as 0 or 1.
    Scc,
    /// The LDS value that `M0` points to, the same for every lane.
    LdsDirect,
    /// GFX10's `null`, which reads as zero.
    Null,
    /// One of GFX10's values.
    Hardware(HardwareValue),
}

impl Operand {
    /// What stands in a source that the opcode does not have.
    pub const UNUSED: Self = Self::Int(0);
    pub(crate) const ZERO_CODE: u32 = 128;
    pub(crate) const DPP8_CODE: u32 = 233;
    pub(crate) const DPP8_INACTIVE_CODE: u32 = 234;
    pub(crate) const SDWA_CODE: u32 = 249;
    pub(crate) const DPP_CODE: u32 = 250;
    pub(crate) const LITERAL_CODE: u32 = 255;
    pub(crate) const VGPR_CODE: u32 = 256;

    /// The bits of a constant that is read as one dword.
    #[inline]
    pub const fn constant32(self) -> Option<u32> {
        match self {
            Self::Int(value) => Some(value as u32),
            Self::Null => Some(0),
            Self::Float(float) => Some(float.value().to_bits()),
            Self::Literal(bits) => Some(bits),
            _ => None,
        }
    }

    /// The bits of a constant that is read as the 64-bit type `ty`. A literal is the high half of
    /// a double; otherwise it is extended, with its sign only for a signed type.
    #[inline]
    pub const fn constant64(self, ty: Type) -> Option<u64> {
        match (self, ty) {
            (Self::Int(value), _) => Some(value as u64),
            (Self::Null, _) => Some(0),
            (Self::Float(float), _) => Some(float.double().to_bits()),
            (Self::Literal(bits), Type::F64) => Some((bits as u64) << 32),
            (Self::Literal(bits), Type::I64) => Some(bits as i32 as u64),
            (Self::Literal(bits), _) => Some(bits as u64),
            _ => None,
        }
    }

    /// The operand as it is read for a half-precision source, unless by GFX7: an inline float is a half.
    pub const fn for_half(self) -> Self {
        match self {
            Self::Float(float) => Self::Literal(float.half_bits() as u32),
            other => other,
        }
    }

    /// The operand's nine-bit code.
    pub(crate) const fn code(self) -> u32 {
        match self {
            Self::Sgpr(register) => register.0 as u32,
            Self::Int(value @ 0..) => Self::ZERO_CODE + value as u32,
            Self::Int(value) => 192 + value.unsigned_abs() as u32,
            Self::Float(float) => float.bits(),
            Self::Null => Sgpr::NULL.0 as u32,
            Self::Hardware(value) => value.bits(),
            Self::Vccz => 251,
            Self::Execz => 252,
            Self::Scc => 253,
            Self::LdsDirect => 254,
            Self::Literal(_) => Self::LITERAL_CODE,
            Self::Vgpr(register) => Self::VGPR_CODE + register.0 as u32,
        }
    }

    /// The operand with this nine-bit code. A literal's value is left as 0.
    pub(crate) const fn from_code(code: u32) -> Option<Self> {
        Some(match code {
            0..=124 | 126 | 127 => Self::Sgpr(Sgpr(code as u8)),
            125 => Self::Null,
            128..=192 => Self::Int((code - 128) as i8),
            193..=208 => Self::Int(-((code - 192) as i8)),
            251 => Self::Vccz,
            252 => Self::Execz,
            253 => Self::Scc,
            254 => Self::LdsDirect,
            255 => Self::Literal(0),
            256..512 => Self::Vgpr(Vgpr(code as u8)),
            _ => match (InlineFloat::from_bits(code), HardwareValue::from_bits(code)) {
                (Some(float), _) => Self::Float(float),
                (_, Some(value)) => Self::Hardware(value),
                _ => return None,
            },
        })
    }
}
