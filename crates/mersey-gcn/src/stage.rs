//! The hardware's shader stages, and the registers that each one has.

use std::fmt;

use crate::register::Register;

/// A hardware stage. Which API stage runs in it depends on the draw: see
/// [`StagesEn`](crate::StagesEn).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// The last stage before the rasteriser: a vertex, domain or copy shader.
    Vs,
    /// A pixel shader.
    Ps,
    /// A compute shader.
    Cs,
    /// A vertex or domain shader that feeds a geometry shader.
    Es,
    /// A geometry shader.
    Gs,
    /// A vertex shader that feeds a hull shader.
    Ls,
    /// A hull shader.
    Hs,
}

impl Stage {
    /// Every stage, in the order of its discriminant.
    pub const ALL: [Self; 7] = {
        use Stage::*;
        [Vs, Ps, Cs, Es, Gs, Ls, Hs]
    };

    /// How many user data registers a stage has.
    pub const USER_DATA_DWORDS: u8 = 16;

    /// The name in lower case, such as `vs`.
    pub const fn name(self) -> &'static str {
        ["vs", "ps", "cs", "es", "gs", "ls", "hs"][self as usize]
    }

    /// The stage with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        (Self::ALL.into_iter()).find(|stage| stage.name().eq_ignore_ascii_case(name))
    }

    /// The register with bits 8 to 39 of the program's address.
    #[inline]
    pub const fn pgm_lo(self) -> Register {
        match self {
            Self::Vs => Register::SPI_SHADER_PGM_LO_VS,
            Self::Ps => Register::SPI_SHADER_PGM_LO_PS,
            Self::Cs => Register::COMPUTE_PGM_LO,
            Self::Es => Register::SPI_SHADER_PGM_LO_ES,
            Self::Gs => Register::SPI_SHADER_PGM_LO_GS,
            Self::Ls => Register::SPI_SHADER_PGM_LO_LS,
            Self::Hs => Register::SPI_SHADER_PGM_LO_HS,
        }
    }

    /// The register with the rest of the program's address.
    #[inline]
    pub const fn pgm_hi(self) -> Register {
        self.pgm_lo().plus(1)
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

    /// The user data register with an index below 16.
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

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
