//! The opcodes. Each is a meaning, and one row of [`table`], where a generation gives it a number.

mod family;
mod neo;
mod rdna;
mod shape;
mod signature;
mod table;

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

pub use family::*;
pub use signature::{Effects, Layout, Signature};
pub use table::Opcode;

/// A format of machine words, under AMD's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// Scalar ALU, one source.
    Sop1,
    /// Scalar ALU, two sources.
    Sop2,
    /// Scalar ALU with a 16-bit constant.
    Sopk,
    /// Scalar compare.
    Sopc,
    /// Program control.
    Sopp,
    /// Scalar memory, which GFX10 calls SMEM.
    Smrd,
    /// Vector ALU, one source.
    Vop1,
    /// Vector ALU, two sources.
    Vop2,
    /// Vector ALU, up to three sources, with modifiers.
    Vop3,
    /// Vector ALU on pairs of 16-bit values.
    Vop3p,
    /// Vector compare.
    Vopc,
    /// Attribute interpolation.
    Vintrp,
    /// Local and global data share.
    Ds,
    /// Buffer access, with any format taken from the descriptor.
    Mubuf,
    /// Buffer access, with the format in the instruction.
    Mtbuf,
    /// Access through a raw address.
    Flat,
    /// Image access.
    Mimg,
    /// Export.
    Exp,
}

impl Encoding {
    /// The number in VOP3 of the opcode that has this one here, if the rule gives it that form.
    pub(crate) const fn vop3_number(self, number: u16, layout: Layout) -> Option<u16> {
        match (self, layout) {
            (_, Layout::ConstantFactor | Layout::ConstantAddend) => None,
            (Self::Vopc | Self::Vop3, _) => Some(number),
            (Self::Vop2, _) => Some(number + 256),
            (Self::Vop1, _) => Some(number + 384),
            _ => None,
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// A chip that brought opcodes. A later one may drop some of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "a PS4, a PS4 Pro and a PS5")]
pub enum Origin {
    Gfx7,
    Neo,
    Gfx10,
}

/// One row of the table. The name, the encoding and the number are those of its [`Origin`].
#[derive(Clone, Copy, Debug)]
pub struct OpcodeInfo {
    /// LLVM's name, without `_e32` or `_e64`.
    pub mnemonic: &'static str,

    /// The shortest encoding that has this opcode.
    pub encoding: Encoding,
    /// The opcode's number in that encoding.
    pub number: u16,
    /// What it reads and writes.
    pub signature: Signature,
    /// What it does, if it belongs to a regular family.
    pub family: Family,
}

impl OpcodeInfo {
    /// The opcode's number in the VOP3 encoding, if it has that form.
    pub const fn vop3_number(&self) -> Option<u16> {
        self.encoding
            .vop3_number(self.number, self.signature.layout)
    }

    /// Whether Neo has the opcode in those two forms, which work on single dwords of VGPRs.
    pub fn has_sdwa_and_dpp(&self) -> bool {
        let it = self.signature;
        let (dst, src, effects, layout) = (it.dst, it.src, it.effects, it.layout);
        matches!(
            self.encoding,
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc
        ) && matches!(layout, Layout::Plain | Layout::Accumulate)
            && !effects.contains(Effects::READS_M0)
            && !src.is_empty()
            && src.iter().take(2).chain(&dst).all(|ty| ty.dwords() == 1)
    }
}

impl Opcode {
    /// This opcode's row.
    #[inline]
    pub const fn info(self) -> &'static OpcodeInfo {
        &table::ROWS[self as usize]
    }

    /// LLVM's name, without `_e32` or `_e64`.
    pub const fn mnemonic(self) -> &'static str {
        self.info().mnemonic
    }

    /// The shortest encoding that has this opcode.
    #[inline]
    pub const fn encoding(self) -> Encoding {
        self.info().encoding
    }

    /// What it reads and writes.
    #[inline]
    pub const fn signature(self) -> &'static Signature {
        &self.info().signature
    }

    /// What it does, if it belongs to a regular family.
    #[inline]
    pub const fn family(self) -> Family {
        self.info().family
    }

    /// Whether its operands are an [`Interp`](crate::Interp).
    #[inline]
    pub(crate) const fn is_interp(self) -> bool {
        matches!(self.encoding(), Encoding::Vintrp)
            || matches!(self.signature().layout, Layout::Interp)
    }

    /// The chip that brought this opcode.
    #[inline]
    pub const fn origin(self) -> Origin {
        match self as usize {
            index if index < table::COUNTS[0] => Origin::Gfx7,
            index if index < table::COUNTS[0] + table::COUNTS[1] => Origin::Neo,
            _ => Origin::Gfx10,
        }
    }

    /// The opcode with this lower-case mnemonic.
    pub fn from_mnemonic(mnemonic: &str) -> Option<Self> {
        static BY_MNEMONIC: LazyLock<HashMap<&str, Opcode>> =
            LazyLock::new(|| Opcode::ALL.iter().map(|&op| (op.mnemonic(), op)).collect());
        BY_MNEMONIC.get(mnemonic).copied()
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.mnemonic())
    }
}
