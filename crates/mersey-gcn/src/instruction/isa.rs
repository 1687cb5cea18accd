//! The instruction sets.

use std::fmt;

use super::{Effects, Signature, Type};

/// A family of chips whose descriptors and registers have one layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Generation {
    /// The PS4's.
    #[default]
    Gfx7,
    /// The PS5's.
    Gfx10,
}

/// The name of its console.
impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["PS4", "PS5"][*self as usize])
    }
}

impl Generation {
    /// Its two instruction sets, the usual one first.
    pub const fn isas(self) -> [Isa; 2] {
        match self {
            Self::Gfx7 => [Isa::Base, Isa::Neo],
            Self::Gfx10 => [Isa::Rdna64, Isa::Rdna32],
        }
    }
}

/// The instruction set of a console's mode.
///
/// [`decode`](crate::decode), [`assemble`](crate::assemble) and
/// [`disassemble`](crate::disassemble) work in the base one. The methods of the same names work in
/// any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Isa {
    /// GFX7.
    #[default]
    Base,
    /// That of a PS4 Pro in Neo mode, which `docs/neo.md` describes.
    Neo,
    /// GFX10 in waves of 32 lanes, where a mask takes one SGPR.
    Rdna32,
    /// GFX10 in waves of 64.
    Rdna64,
}

impl Isa {
    /// Each, in the order of its discriminant.
    pub const ALL: [Self; 4] = [Self::Base, Self::Neo, Self::Rdna32, Self::Rdna64];

    /// The chips that have it.
    #[inline]
    pub const fn generation(self) -> Generation {
        match self {
            Self::Base | Self::Neo => Generation::Gfx7,
            Self::Rdna32 | Self::Rdna64 => Generation::Gfx10,
        }
    }

    /// Whether it is one of GFX10's two.
    #[inline]
    pub const fn is_rdna(self) -> bool {
        matches!(self.generation(), Generation::Gfx10)
    }

    /// How many SGPRs hold a bit for each lane.
    #[inline]
    pub const fn mask_dwords(self) -> u8 {
        2 - matches!(self, Self::Rdna32) as u8
    }

    /// How many registers hold a value of a type.
    #[inline]
    pub const fn dwords(self, ty: Type) -> u8 {
        match ty {
            Type::Mask => self.mask_dwords(),
            _ => ty.dwords(),
        }
    }

    /// Whether an opcode with this signature has a destination for a mask. GFX10's `v_cmpx` has none.
    #[inline(always)]
    pub const fn names_mask(self, signature: &Signature) -> bool {
        signature.effects.contains(Effects::WRITES_MASK)
            && !(self.is_rdna() && signature.effects.contains(Effects::WRITES_EXEC))
    }

    /// How many general SGPRs there are.
    #[inline]
    pub const fn sgprs(self) -> u8 {
        if self.is_rdna() { 106 } else { 104 }
    }
}
