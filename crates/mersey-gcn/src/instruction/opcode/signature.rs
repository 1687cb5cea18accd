//! What an opcode reads and writes, and where its encoding keeps those operands.

use super::family::Half;
use crate::instruction::form::VectorForm;
use crate::instruction::operand::Operand;
use crate::instruction::types::Type;

bitflags::bitflags! {
    /// What an opcode touches besides its destination and sources. That vector instructions obey
    /// `EXEC`, and what a branch tests, is not repeated here.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        /// Reads `SCC`.
        const READS_SCC = 1 << 0;
        /// Writes `SCC`.
        const WRITES_SCC = 1 << 1;
        /// Writes `EXEC`, whatever its destination is.
        const WRITES_EXEC = 1 << 2;
        /// Writes a carry or a test's result, one bit for each lane, to its scalar destination.
        const WRITES_MASK = 1 << 3;
        /// Reads `VCC` in addition to three sources, as `v_div_fmas` does.
        const READS_VCC = 1 << 4;
        /// Reads `M0`.
        const READS_M0 = 1 << 5;
        /// Keeps or uses its destination's old value, which is not among the sources.
        const READS_DST = 1 << 6;
    }
}

/// How an opcode departs from the usual use of its encoding's fields. The decoder has already
/// put the operands where they belong, so only tools that print or encode need this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// It does not.
    Plain,
    /// The 16-bit constant is the only source.
    MoveK,
    /// The destination is also the first source, and the 16-bit constant is the second.
    UpdateK,
    /// The destination field holds the first source, and the 16-bit constant is the second.
    CompareK,
    /// The 16-bit constant is a plain number.
    Number,
    /// The 16-bit constant is a distance in dwords from the next instruction.
    Branch,
    /// The 16-bit constant holds the counts of `s_waitcnt`.
    Counters,
    /// The 16-bit constant is a message.
    Message,
    /// The 16-bit constant names bits of a hardware register.
    HardwareRegister,
    /// The same, and the source is a literal.
    SetImmediate,
    /// The destination is a scalar register, and any second source is a scalar lane number.
    ReadLane,
    /// Both sources are scalar.
    WriteLane,
    /// The destination is also the third source.
    Accumulate,
    /// A literal is the second of three sources.
    ConstantFactor,
    /// A literal is the third of three sources.
    ConstantAddend,
    /// VOP3P with one result, whose sources are each a single or a half.
    Mixed,
    /// VOP3P with one result: a dot product of the parts of two sources, plus the third.
    Dot,
    /// The source is a VGPR, and is written too.
    Swap,
    /// The last two sources are scalar, and hold four bits for each lane of a row. Of `op_sel`, bit 0
    /// reads inactive lanes, and bit 1 makes a lane that has no source read zero.
    Permute,
    /// An interpolation that only VOP3 encodes.
    Interp,
    /// No VGPR holds an address: four times the lane's number does.
    AddsLane,
}

/// The operands of an opcode.
///
/// For ALU opcodes these match the decoded `src` array. For data share opcodes the sources are
/// the address and then the data. For buffer and flat opcodes the one source is the data; an
/// atomic has a destination, which it writes only under `glc`. A scalar load's source is its
/// base. Image and export operands depend on the instruction, and are not listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The value written, apart from any lane mask ([`Effects::WRITES_MASK`]).
    pub dst: Option<Type>,
    /// The values read.
    pub src: &'static [Type],
    /// What else is read or written.
    pub effects: Effects,
    /// Where the encoding keeps the operands.
    pub layout: Layout,
    /// For a `_d16` opcode, where its data lie.
    pub d16: Option<Half>,
    /// The widths of `dst` and `src`, 0 where absent, ready for the decoder.
    pub(crate) dst_dwords: u8,
    pub(crate) src_dwords: [u8; 3],
}

impl Signature {
    /// The constant of a SOPK opcode as a source: only the unsigned compares extend it with zeros.
    #[inline]
    pub(crate) const fn extend_constant(&self, imm: u16) -> Operand {
        Operand::Literal(match self.src {
            [Type::U32, ..] => imm as u32,
            _ => imm as i16 as u32,
        })
    }

    /// The bits of VOP3's `op_sel` that mean something.
    pub(crate) fn narrow_operands(&self) -> u8 {
        if self.layout == Layout::Permute {
            return 0b11;
        }
        let sources = self
            .src
            .iter()
            .rfold(0, |bits, ty| bits << 1 | u8::from(ty.is_narrow()));
        sources | (VectorForm::HIGH_RESULT * u8::from(self.dst.is_some_and(Type::is_narrow)))
    }

    /// The `op_sel_hi` that VOP3P's text leaves out.
    pub(crate) const fn usual_op_sel_hi(&self) -> u8 {
        match self.layout {
            Layout::Mixed => 0,
            _ => (1 << self.src.len()) - 1,
        }
    }

    pub(super) const fn new(dst: Option<Type>, src: &'static [Type]) -> Self {
        let mut src_dwords = [0; 3];
        let mut index = 0;
        while index < src.len() {
            src_dwords[index] = src[index].dwords();
            index += 1;
        }
        Self {
            dst,
            src,
            effects: Effects::empty(),
            layout: Layout::Plain,
            d16: None,
            dst_dwords: match dst {
                Some(ty) => ty.dwords(),
                None => 0,
            },
            src_dwords,
        }
    }
}
