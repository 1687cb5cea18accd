//! Machine words to [`Instruction`]s.
//!
//! Afterwards, every register range that an instruction names lies within its register file, and
//! the scalar ranges of all but vector ALU instructions are aligned. Bits that the opcode does not
//! use are ignored, as the hardware ignores them, unless they have a meaning in Neo mode. Nothing
//! here allocates.

mod form;
mod memory;
mod scalar;
mod vector;

use crate::field::Field;

use crate::instruction::opcode::{Opcode, Signature};
use crate::instruction::{Encoding, InlineFloat, Instruction, Isa, Operand, Sgpr, Vgpr};

/// Why some words are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The words end before the instruction does.
    #[error("the code is cut short")]
    Cut,
    /// The top bits of this word mark no encoding.
    #[error("{0:#010x} is in no instruction encoding")]
    UnknownEncoding(u32),
    /// The encoding has no opcode with this number.
    #[error("{0} has no opcode {1}")]
    UnknownOpcode(Encoding, u16),
    /// The opcode, its form or an operand is one that only Neo has.
    #[error("this {0} is a PS4 Pro instruction, which needs Neo mode (--neo)")]
    NeedsNeo(Opcode),
    /// This operand code is reserved, or not allowed in its place.
    #[error("{0} cannot take operand code {1}")]
    BadOperand(Opcode, u16),
    /// A range of registers runs off its register file.
    #[error("{0} names registers past the end of their file")]
    RegisterRange(Opcode),
    /// A range of scalar registers does not start where the hardware needs it to.
    #[error("{0} names scalar registers that are not aligned")]
    Misaligned(Opcode),
    /// Another field holds a value that has no meaning.
    #[error("{0} has a reserved {1}")]
    Reserved(Opcode, ReservedField),
}

/// A field, other than an operand, that has reserved values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReservedField {
    /// `addr64` together with `idxen` or `offen`, or too few registers for a scattered address.
    #[error("addressing mode")]
    Addressing,
    /// The attribute of an interpolation.
    #[error("attribute number")]
    Attribute,
    /// The data format of a typed buffer access.
    #[error("data format")]
    DataFormat,
    /// The target of an export.
    #[error("export target")]
    ExportTarget,
    /// The part of a dword that SDWA selects.
    #[error("SDWA selection")]
    Part,
    /// The lanes that DPP reads.
    #[error("DPP control")]
    LanePattern,
    /// The memory that a flat instruction reaches.
    #[error("segment")]
    Segment,
}

type Result<T> = std::result::Result<T, DecodeError>;

/// Decodes the GFX7 instruction at the start of `words`.
#[inline]
pub fn decode(words: &[u32]) -> Result<Instruction> {
    Isa::Base.decode(words)
}

impl Isa {
    /// Decodes the instruction at the start of `words`.
    #[inline]
    pub fn decode(self, words: &[u32]) -> Result<Instruction> {
        match self {
            Self::Base => decode_in::<{ Self::Base as usize }>(words),
            Self::Neo => decode_in::<{ Self::Neo as usize }>(words),
            Self::Rdna32 => decode_in::<{ Self::Rdna32 as usize }>(words),
            Self::Rdna64 => decode_in::<{ Self::Rdna64 as usize }>(words),
        }
    }
}

#[inline]
fn decode_in<const ISA: usize>(words: &[u32]) -> Result<Instruction> {
    let &first = words.first().ok_or(DecodeError::Cut)?;
    // Each encoding of each instruction set gets a function of its own, in which field positions
    // are constants and only its own registers are saved.
    macro_rules! dispatch {
        ($($encoding:ident => $method:ident,)*) => {
            match Isa::ALL[ISA].encoding(first) {
                $(Some(Encoding::$encoding) => {
                    #[inline(never)]
                    fn read<const ISA: usize>(first: u32, words: &[u32]) -> Result<Instruction> {
                        let isa = Isa::ALL[ISA];
                        let mut reader = Reader::new(isa, Encoding::$encoding, first, words)?;
                        let fields = reader.$method()?;
                        Ok(Instruction { opcode: reader.opcode, isa, size: reader.size, fields })
                    }
                    read::<ISA>(first, words)
                })*
                None => Err(DecodeError::UnknownEncoding(first)),
            }
        };
    }
    dispatch! {
        Sop1 => scalar_alu,
        Sop2 => scalar_alu,
        Sopc => scalar_alu,
        Sopk => scalar_constant,
        Sopp => program_control,
        Smrd => scalar_memory,
        Vop1 => short_vector_alu,
        Vop2 => short_vector_alu,
        Vopc => short_vector_alu,
        Vop3 => long_vector_alu,
        Vop3p => packed_vector_alu,
        Vintrp => interp,
        Ds => data_share,
        Mubuf => buffer,
        Mtbuf => buffer,
        Flat => flat,
        Mimg => image,
        Exp => export,
    }
}

/// The operand for each code, and for each instruction set the most dwords that can be read there
/// (0 if it is reserved).
static SOURCES: ([Operand; 512], [[u8; 512]; 4]) = {
    let (mut operands, mut rooms) = ([Operand::UNUSED; 512], [[0; 512]; 4]);
    let mut index = 0;
    while index < 4 * 512 {
        let (isa, code) = (Isa::ALL[index / 512], index % 512);
        if let Some(operand) = Operand::from_code(code as u32) {
            operands[code] = operand;
            rooms[isa as usize][code] = match operand {
                Operand::Sgpr(register) => register.room(isa),
                Operand::Vgpr(register) => (!register.0).saturating_add(1),
                Operand::LdsDirect => 1,
                Operand::Null | Operand::Hardware(_) if !isa.is_rdna() => 0,
                Operand::Float(InlineFloat::InverseTau) if matches!(isa, Isa::Base) => 0,
                _ => 4,
            };
        }
        index += 1;
    }
    (operands, rooms)
};

const NULL_CODE: u32 = Operand::Null.code();
const INVERSE_TAU_CODE: u32 = InlineFloat::InverseTau.bits();
const LDS_DIRECT_CODE: u32 = Operand::LdsDirect.code();

/// One instruction's words, once its opcode is known.
struct Reader<'a> {
    isa: Isa,
    encoding: Encoding,
    opcode: Opcode,
    signature: &'static Signature,
    words: &'a [u32],
    word: u64,
    size: u8,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn new(isa: Isa, encoding: Encoding, first: u32, words: &'a [u32]) -> Result<Self> {
        // Only GFX10's MTBUF has a bit of its opcode in the second dword.
        let second = match encoding {
            Encoding::Mtbuf if isa.is_rdna() => *words.get(1).ok_or(DecodeError::Cut)?,
            _ => 0,
        };
        let word = u64::from(second) << 32 | u64::from(first);
        let opcode =
            isa.opcode(encoding, word)
                .map_err(|number| match Isa::Neo.opcode(encoding, word) {
                    Ok(opcode) if isa == Isa::Base => DecodeError::NeedsNeo(opcode),
                    _ => DecodeError::UnknownOpcode(encoding, number),
                })?;
        let mut reader = Self {
            isa,
            encoding,
            opcode,
            signature: opcode.signature(),
            words,
            word: first.into(),
            size: 1,
        };
        if isa.has_two_dwords(encoding) {
            reader.word |= u64::from(reader.second_dword()?) << 32;
        }
        Ok(reader)
    }

    #[inline(always)]
    fn second_dword(&mut self) -> Result<u32> {
        self.last_dword(1)
    }

    /// Dword `index`, with which the instruction ends.
    #[inline(always)]
    fn last_dword(&mut self, index: u8) -> Result<u32> {
        self.size = index + 1;
        self.words
            .get(usize::from(index))
            .copied()
            .ok_or(DecodeError::Cut)
    }

    /// Whichever of two fields this generation has.
    #[inline(always)]
    fn either(&self, gfx7: Field, gfx10: Field) -> Field {
        if self.isa.is_rdna() { gfx10 } else { gfx7 }
    }

    /// A flag that only GFX10 has.
    #[inline(always)]
    fn new_flag(&self, field: Field) -> bool {
        self.isa.is_rdna() && self.flag(field)
    }

    #[inline(always)]
    fn reserved(&self, field: ReservedField) -> DecodeError {
        DecodeError::Reserved(self.opcode, field)
    }

    #[inline(always)]
    fn get(&self, field: Field) -> u32 {
        field.get(self.word)
    }

    #[inline(always)]
    fn flag(&self, field: Field) -> bool {
        field.is_set(self.word)
    }

    #[inline(always)]
    fn bad_operand(&self, code: u32) -> DecodeError {
        use Encoding::{Vop1, Vop2, Vopc};
        match (self.isa, code, self.encoding) {
            (Isa::Base, INVERSE_TAU_CODE, _)
            | (Isa::Base, Operand::SDWA_CODE | Operand::DPP_CODE, Vop1 | Vop2 | Vopc) => {
                DecodeError::NeedsNeo(self.opcode)
            }
            _ => DecodeError::BadOperand(self.opcode, code as u16),
        }
    }

    #[inline(always)]
    fn check_room(&self, code: u32, dwords: u8) -> Result<()> {
        match SOURCES.1[self.isa as usize][code as usize % 512] {
            room if room >= dwords => Ok(()),
            0 => Err(self.bad_operand(code)),
            _ => Err(DecodeError::RegisterRange(self.opcode)),
        }
    }

    /// Source `index` of the signature, from its operand code.
    #[inline(always)]
    fn source(&mut self, index: usize, code: u32) -> Result<Operand> {
        match self.signature.src_dwords[index] {
            0 => Ok(Operand::UNUSED),
            _ if self.isa == Isa::Rdna32 => {
                self.operand(code, self.isa.dwords(self.signature.src[index]))
            }
            dwords => self.operand(code, dwords),
        }
    }

    #[inline(always)]
    fn operand(&mut self, code: u32, dwords: u8) -> Result<Operand> {
        self.check_room(code, dwords)?;
        match code {
            Operand::LITERAL_CODE if self.isa.has_two_dwords(self.encoding) => {
                match self.encoding {
                    Encoding::Vop3 | Encoding::Vop3p if self.isa.is_rdna() => {
                        Ok(Operand::Literal(self.last_dword(2)?))
                    }
                    _ => Err(self.bad_operand(code)),
                }
            }
            Operand::LITERAL_CODE => Ok(Operand::Literal(self.second_dword()?)),
            _ => Ok(SOURCES.0[code as usize % 512]),
        }
    }

    /// An operand that the scalar unit reads.
    #[inline(always)]
    fn scalar_operand(&mut self, code: u32, dwords: u8) -> Result<Operand> {
        match code {
            _ if dwords == 0 => Ok(Operand::UNUSED),
            NULL_CODE if self.isa.is_rdna() => Ok(Operand::Null),
            ..Operand::ZERO_CODE => self.sgpr(code, dwords).map(Operand::Sgpr),
            LDS_DIRECT_CODE | Operand::VGPR_CODE.. => Err(self.bad_operand(code)),
            _ => self.operand(code, dwords),
        }
    }

    /// Scalar registers, or none for `null`.
    #[inline(always)]
    fn sgpr_or_null(&self, code: u32, dwords: u8) -> Result<Option<Sgpr>> {
        match code {
            NULL_CODE if self.isa.is_rdna() => Ok(None),
            _ => self.sgpr(code, dwords).map(Some),
        }
    }

    #[inline(always)]
    fn sgpr(&self, code: u32, dwords: u8) -> Result<Sgpr> {
        let register = Sgpr(code as u8);
        if dwords == 0 {
            return Ok(Sgpr(0));
        } else if code >= Operand::ZERO_CODE || self.isa.is_rdna() && code == NULL_CODE {
            return Err(self.bad_operand(code));
        }
        self.check_room(code, dwords)?;
        if !register.is_aligned(dwords) {
            return Err(DecodeError::Misaligned(self.opcode));
        }
        Ok(register)
    }

    #[inline(always)]
    fn vgpr(&self, field: Field, dwords: u8) -> Result<Vgpr> {
        match self.get(field) {
            _ if dwords == 0 => Ok(Vgpr(0)),
            first if first + u32::from(dwords) <= 256 => Ok(Vgpr(first as u8)),
            _ => Err(DecodeError::RegisterRange(self.opcode)),
        }
    }
}
