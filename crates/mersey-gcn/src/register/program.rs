//! The registers that describe one stage's program.

use super::{Register, view};
use crate::field::{accessors, field_enum};
use crate::stage::Stage;

field_enum! {
    /// How float results are rounded.
    Rounding {
        NearestEven = 0,
        Up = 1,
        Down = 2,
        TowardZero = 3,
    } else NearestEven
}

field_enum! {
    /// Where denormals are kept rather than flushed to zero.
    Denormals {
        Flushed = 0,
        KeptIn = 1,
        KeptOut = 2,
        Kept = 3,
    } else Flushed
}

view! {
    /// `PGM_RSRC1` of any stage.
    Rsrc1 = COMPUTE_PGM_RSRC1 {
        /// The stored form of [`vgprs`](Self::vgprs).
        vgpr_blocks: count = [0..=5];
        /// The rounding of 32-bit floats.
        rounding_f32 / with_rounding_f32: Rounding = [12..=13];
        /// The rounding of 64-bit and 16-bit floats.
        rounding_f64 / with_rounding_f64: Rounding = [14..=15];
        /// The denormals of 32-bit floats.
        denormals_f32 / with_denormals_f32: Denormals = [16..=17];
        /// The denormals of 64-bit and 16-bit floats.
        denormals_f64 / with_denormals_f64: Denormals = [18..=19];
        /// Whether the clamp modifier turns a NaN into 0.
        dx10_clamp / with_dx10_clamp: bool = [21];
        /// Whether signalling NaNs are quieted and passed on as IEEE 754 asks.
        ieee_mode / with_ieee_mode: bool = [23];
        /// In VS, ES and LS, the last VGPR that is loaded at the start.
        vgpr_comp_cnt / with_vgpr_comp_cnt: u32 = [24..=25];
    }
}

impl Rsrc1 {
    /// How many VGPRs are allocated.
    pub const fn vgprs(self) -> u32 {
        4 * self.vgpr_blocks()
    }

    /// How many SGPRs are allocated.
    pub const fn sgprs(self) -> u32 {
        8 * ((self.0 >> 6 & 0xf) + 1)
    }
}

view! {
    /// `PGM_RSRC2` of any stage. Above bit 6 each stage has fields of its own.
    Rsrc2 = COMPUTE_PGM_RSRC2 {
        /// Whether the last system SGPR is the wave's scratch offset.
        scratch_en / with_scratch_en: bool = [0];
        /// How many dwords of user data arrive in SGPRs.
        user_sgprs / with_user_sgprs: u32 = [1..=5];
        /// Whether `s_trap` has a handler to enter.
        trap_present: bool = [6];
        /// PS: whether an SGPR has the wave count.
        wave_cnt_en: bool = [7];
        /// PS: the size of its own LDS in units of 512 bytes.
        extra_lds_size: u32 = [8..=15];
        /// VS, ES and HS: whether an SGPR has the off-chip LDS base.
        oc_lds_en: bool = [7];
        /// VS: one bit for each stream-out buffer whose offset is in an SGPR.
        so_base_en: u32 = [8..=11];
        /// VS: whether SGPRs have the stream-out state.
        so_en: bool = [12];
        /// VS: whether an SGPR has the wave's number in a dispatch draw.
        dispatch_draw_en: bool = [24];
        /// GFX10, except in CS: the sixth bit of the count of user data.
        user_sgprs_top / with_user_sgprs_top: bool = [27];
        /// CS: one bit for each of the group's x, y and z that is in an SGPR.
        tgid_en / with_tgid_en: u32 = [7..=9];
        /// CS: the last of `v0` to `v2` that is loaded with the thread's place.
        tidig_comp_cnt / with_tidig_comp_cnt: u32 = [11..=12];
        /// CS: the size of LDS in units of 512 bytes.
        compute_lds_size / with_compute_lds_size: u32 = [15..=23];
    }
}

impl Rsrc2 {
    /// Whether an SGPR describes the thread group.
    pub const fn tg_size_en(self, stage: Stage) -> bool {
        match stage {
            Stage::Cs => self.0 >> 10 & 1 != 0,
            Stage::Hs => self.0 >> 8 & 1 != 0,
            _ => false,
        }
    }

    /// The size of the LDS of a stage that runs in groups, in units of 512 bytes: a compute shader, or a
    /// merged stage of GFX10.
    pub const fn lds_field(stage: Stage) -> crate::Field {
        match stage {
            Stage::Gs => stage.rsrc2().bits(19, 26),
            Stage::Hs => stage.rsrc2().bits(18, 26),
            _ => Self::FIELDS.compute_lds_size,
        }
    }

    /// The bytes of LDS that the stage asks for; in PS, beyond those of its attributes.
    pub const fn lds_bytes(self, stage: Stage) -> u32 {
        512 * match stage {
            Stage::Cs => self.compute_lds_size(),
            Stage::Ps => self.extra_lds_size(),
            Stage::Es => self.0 >> 20 & 0x1ff,
            Stage::Ls => self.0 >> 7 & 0x1ff,
            Stage::Vs | Stage::Gs | Stage::Hs => 0,
        }
    }
}

view! {
    /// `COMPUTE_NUM_THREAD_X`, `_Y` or `_Z`.
    NumThreads = COMPUTE_NUM_THREAD_X {
        /// The threads of a full group along this axis.
        full / with_full: u32 = [0..=15];
        /// The threads of the last, partial group.
        partial: u32 = [16..=31];
    }
}

view! {
    /// `COMPUTE_TMPRING_SIZE` or `SPI_TMPRING_SIZE`.
    TmpringSize = COMPUTE_TMPRING_SIZE {
        /// How many waves have scratch memory at once.
        waves: u32 = [0..=11];
        /// One wave's scratch memory, in units of 1,024 bytes.
        wave_size / with_wave_size: u32 = [12..=24];
    }
}

impl Stage {
    /// The register with bits 8 to 39 of the program's address.
    #[inline]
    pub const fn pgm_lo(self) -> Register {
        // A table, so that each draw finds it without a jump.
        const ALL: [Register; Stage::ALL.len()] = {
            let mut all = [Register::COMPUTE_PGM_LO; _];
            all[Stage::Vs as usize] = Register::SPI_SHADER_PGM_LO_VS;
            all[Stage::Ps as usize] = Register::SPI_SHADER_PGM_LO_PS;
            all[Stage::Es as usize] = Register::SPI_SHADER_PGM_LO_ES;
            all[Stage::Gs as usize] = Register::SPI_SHADER_PGM_LO_GS;
            all[Stage::Ls as usize] = Register::SPI_SHADER_PGM_LO_LS;
            all[Stage::Hs as usize] = Register::SPI_SHADER_PGM_LO_HS;
            all
        };
        ALL[self as usize]
    }

    /// The register with the rest of the program's address.
    #[inline]
    pub const fn pgm_hi(self) -> Register {
        self.pgm_lo().plus(1)
    }

    /// The registers with bits 8 to 39 of the address of its table of border colours, and the rest.
    pub const fn border_table(self) -> [Register; 2] {
        match self {
            Self::Cs => [
                Register::TA_CS_BC_BASE_ADDR,
                Register::TA_CS_BC_BASE_ADDR_HI,
            ],
            _ => [Register::TA_BC_BASE_ADDR, Register::TA_BC_BASE_ADDR_HI],
        }
    }

    /// The register that [`Rsrc1`](crate::Rsrc1) reads.
    #[inline]
    pub const fn rsrc1(self) -> Register {
        match self {
            Self::Cs => Register::COMPUTE_PGM_RSRC1,
            _ => self.pgm_lo().plus(2),
        }
    }

    /// The register that [`Rsrc2`](crate::Rsrc2) reads.
    #[inline]
    pub const fn rsrc2(self) -> Register {
        self.rsrc1().plus(1)
    }

    /// The user data register with an index below 16, or below 32 in a graphics stage of GFX10.
    #[inline]
    pub const fn user_data(self, index: u8) -> Register {
        match self {
            Self::Cs => Register::COMPUTE_USER_DATA_0.plus(index as u16),
            _ => self.pgm_lo().plus(4 + index as u16),
        }
    }

    /// The index of `register` among this stage's user data, if it is one of them.
    pub fn user_data_index(self, register: Register) -> Option<u8> {
        let index = u8::try_from(register.0.checked_sub(self.user_data(0).0)?).ok()?;
        (index < Self::USER_DATA_DWORDS).then_some(index)
    }
}
