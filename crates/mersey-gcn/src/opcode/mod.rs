//! The opcode table, and the lookups that are built from it at compile time.
//!
//! A generation is a file of rows (`gfx7`) and one [`Numbering`] over them.

mod family;
mod gfx7;
mod shape;
mod signature;

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

pub use family::*;
pub use gfx7::Opcode;
pub use signature::{Effects, Layout, Signature, Type};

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
    /// Scalar memory read.
    Smrd,
    /// Vector ALU, one source.
    Vop1,
    /// Vector ALU, two sources.
    Vop2,
    /// Vector ALU, up to three sources, with modifiers.
    Vop3,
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
    /// Whether the encoding fills two dwords, which leaves no room for a literal.
    #[inline]
    pub(crate) const fn has_two_dwords(self) -> bool {
        use Encoding::*;
        matches!(self, Vop3 | Ds | Mubuf | Mtbuf | Flat | Mimg | Exp)
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// One row of the table.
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
        match (self.encoding, self.signature.layout) {
            (_, Layout::ConstantFactor | Layout::ConstantAddend) => None,
            (Encoding::Vopc | Encoding::Vop3, _) => Some(self.number),
            (Encoding::Vop2, _) => Some(self.number + 256),
            (Encoding::Vop1, _) => Some(self.number + 384),
            _ => None,
        }
    }
}

impl Opcode {
    /// This opcode's row.
    #[inline]
    pub const fn info(self) -> &'static OpcodeInfo {
        &gfx7::ROWS[self as usize]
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

/// Which opcode has each number of each encoding.
pub(crate) struct Numbering([[Option<Opcode>; 512]; Encoding::Exp as usize + 1]);

pub(crate) static GFX7: Numbering = Numbering::of(Opcode::ALL);

impl Numbering {
    const fn of(opcodes: &[Opcode]) -> Self {
        let mut table = [[None; _]; _];
        let mut index = 0;
        while index < opcodes.len() {
            let opcode = opcodes[index];
            let info = opcode.info();
            let slot: &mut Option<_> = &mut table[info.encoding as usize][info.number as usize];
            assert!(slot.is_none(), "two opcodes share a number");
            *slot = Some(opcode);
            if let Some(number) = info.vop3_number() {
                table[Encoding::Vop3 as usize][number as usize] = Some(opcode);
            }
            index += 1;
        }
        Self(table)
    }

    /// `number` comes from a field of at most nine bits.
    #[inline]
    pub(crate) fn opcode(&self, encoding: Encoding, number: u32) -> Option<Opcode> {
        self.0[encoding as usize][number as usize % 512]
    }
}
