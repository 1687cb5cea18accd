//! Machine words to [`Instruction`]s.
//!
//! Afterwards, every register range that an instruction names lies within its register file, and
//! the scalar ranges of all but vector ALU instructions are aligned. Bits that the opcode does not
//! use are ignored, as the hardware ignores them. Nothing here allocates.

use crate::bits::Field;
use crate::format::{DataFormat, NumberFormat};
use crate::instruction::*;
use crate::layout::*;
use crate::opcode::{Effects, Encoding, Family, GFX7, Layout, Opcode, Signature, Type};
use crate::operand::{Operand, Sgpr, Vgpr};

/// Why some words are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The words end before the instruction does.
    #[error("the code is cut short")]
    Cut,
    /// The top bits of this word mark no encoding.
    #[error("{0:#010x} is in no GFX7 instruction encoding")]
    UnknownEncoding(u32),
    /// The encoding has no opcode with this number.
    #[error("{0} has no opcode {1} on GFX7")]
    UnknownOpcode(Encoding, u16),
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
    /// `addr64` together with `idxen` or `offen`.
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
}

type Result<T> = std::result::Result<T, DecodeError>;

/// Decodes the instruction at the start of `words`.
pub fn decode(words: &[u32]) -> Result<Instruction> {
    let &first = words.first().ok_or(DecodeError::Cut)?;
    // Each arm is compiled for its own encoding, so that field positions are constants.
    macro_rules! dispatch {
        ($($encoding:ident => $method:ident,)*) => {
            match ENCODINGS[first as usize >> 23] {
                $(Some(Encoding::$encoding) => {
                    let mut reader = Reader::new(Encoding::$encoding, first, words)?;
                    let fields = reader.$method()?;
                    Ok(Instruction { opcode: reader.opcode, size: reader.size, fields })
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
        Vintrp => interp,
        Ds => data_share,
        Mubuf => buffer,
        Mtbuf => buffer,
        Flat => flat,
        Mimg => image,
        Exp => export,
    }
}

/// The operand for each code, and the most dwords that can be read there (0 if it is reserved).
static SOURCES: ([Operand; 512], [u8; 512]) = {
    let (mut operands, mut room) = ([Operand::UNUSED; 512], [0; 512]);
    let mut code = 0;
    while code < 512 {
        if let Some(operand) = Operand::from_code(code as u32) {
            operands[code] = operand;
            room[code] = match operand {
                Operand::Sgpr(register) => register.room(),
                Operand::Vgpr(register) => (!register.0).saturating_add(1),
                Operand::LdsDirect => 1,
                _ => 4,
            };
        }
        code += 1;
    }
    (operands, room)
};

const LDS_DIRECT_CODE: u32 = Operand::LdsDirect.code();

/// One instruction's words, once its opcode is known.
struct Reader<'a> {
    encoding: Encoding,
    opcode: Opcode,
    signature: &'static Signature,
    words: &'a [u32],
    word: u64,
    size: u8,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn new(encoding: Encoding, first: u32, words: &'a [u32]) -> Result<Self> {
        let number = header(encoding).opcode.get(first.into());
        let opcode = GFX7
            .opcode(encoding, number)
            .ok_or(DecodeError::UnknownOpcode(encoding, number as u16))?;
        let mut reader = Self {
            encoding,
            opcode,
            signature: opcode.signature(),
            words,
            word: first.into(),
            size: 1,
        };
        if encoding.has_two_dwords() {
            reader.word |= u64::from(reader.second_dword()?) << 32;
        }
        Ok(reader)
    }

    #[inline(always)]
    fn second_dword(&mut self) -> Result<u32> {
        self.size = 2;
        self.words.get(1).copied().ok_or(DecodeError::Cut)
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
        DecodeError::BadOperand(self.opcode, code as u16)
    }

    #[inline(always)]
    fn check_room(&self, code: u32, dwords: u8) -> Result<()> {
        match SOURCES.1[code as usize % 512] {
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
            dwords => self.operand(code, dwords),
        }
    }

    #[inline(always)]
    fn operand(&mut self, code: u32, dwords: u8) -> Result<Operand> {
        self.check_room(code, dwords)?;
        match code {
            Operand::LITERAL_CODE if self.encoding.has_two_dwords() => Err(self.bad_operand(code)),
            Operand::LITERAL_CODE => Ok(Operand::Literal(self.second_dword()?)),
            _ => Ok(SOURCES.0[code as usize % 512]),
        }
    }

    /// An operand that the scalar unit reads.
    #[inline(always)]
    fn scalar_operand(&mut self, code: u32, dwords: u8) -> Result<Operand> {
        match code {
            _ if dwords == 0 => Ok(Operand::UNUSED),
            ..Operand::ZERO_CODE => self.sgpr(code, dwords).map(Operand::Sgpr),
            LDS_DIRECT_CODE | Operand::VGPR_CODE.. => Err(self.bad_operand(code)),
            _ => self.operand(code, dwords),
        }
    }

    #[inline(always)]
    fn sgpr(&self, code: u32, dwords: u8) -> Result<Sgpr> {
        let register = Sgpr(code as u8);
        if dwords == 0 {
            return Ok(Sgpr(0));
        } else if code >= Operand::ZERO_CODE {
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

    #[inline(always)]
    fn scalar_dst(&self) -> Result<Option<Sgpr>> {
        match self.signature.dst_dwords {
            0 => Ok(None),
            dwords => self.sgpr(self.get(sop::SDST), dwords).map(Some),
        }
    }

    #[inline(always)]
    fn scalar_alu(&mut self) -> Result<Fields> {
        let [first, second, _] = self.signature.src_dwords;
        Ok(Fields::ScalarAlu(ScalarAlu {
            sdst: self.scalar_dst()?,
            src: [
                self.scalar_operand(self.get(sop::SRC0), first)?,
                self.scalar_operand(self.get(sop::SRC1), second)?,
            ],
            imm: 0,
        }))
    }

    #[inline(always)]
    fn scalar_constant(&mut self) -> Result<Fields> {
        let imm = self.get(sop::IMM) as u16;
        let constant = self.signature.extend_constant(imm);
        let (code, dwords) = (self.get(sop::SDST), self.signature.src_dwords[0]);
        let src = match self.signature.layout {
            Layout::MoveK => [constant, Operand::UNUSED],
            Layout::SetImmediate => [Operand::Literal(self.second_dword()?), Operand::UNUSED],
            Layout::UpdateK | Layout::CompareK => [self.scalar_operand(code, dwords)?, constant],
            _ => [self.scalar_operand(code, dwords)?, Operand::UNUSED],
        };
        let sdst = self.scalar_dst()?;
        Ok(Fields::ScalarAlu(ScalarAlu { sdst, src, imm }))
    }

    #[inline(always)]
    fn program_control(&mut self) -> Result<Fields> {
        Ok(Fields::ScalarAlu(ScalarAlu {
            sdst: None,
            src: [Operand::UNUSED; 2],
            imm: match self.signature.layout {
                Layout::Plain => 0,
                _ => self.get(sop::IMM) as u16,
            },
        }))
    }

    #[inline(always)]
    fn scalar_memory(&mut self) -> Result<Fields> {
        let base_dwords = self.signature.src_dwords[0];
        let offset = match self.get(smrd::OFFSET) {
            _ if base_dwords == 0 => ScalarOffset::Dwords(0),
            dwords if self.flag(smrd::IMMEDIATE) => ScalarOffset::Dwords(dwords),
            Operand::LITERAL_CODE => ScalarOffset::Dwords(self.second_dword()?),
            code => ScalarOffset::Bytes(self.sgpr(code, 1)?),
        };
        Ok(Fields::ScalarMemory(ScalarMemory {
            sdst: self.sgpr(self.get(smrd::SDST), self.signature.dst_dwords)?,
            base: self.sgpr(2 * self.get(smrd::BASE_PAIR), base_dwords)?,
            offset,
        }))
    }

    #[inline(always)]
    fn vector_dst(&self, field: Field) -> Result<Option<Vgpr>> {
        match self.signature.dst_dwords {
            0 => Ok(None),
            dwords => self.vgpr(field, dwords).map(Some),
        }
    }

    #[inline(always)]
    fn short_vector_alu(&mut self) -> Result<Fields> {
        let signature = self.signature;
        let second = self.get(vop::SRC1);
        let mut alu = VectorAlu {
            vdst: self.vector_dst(vop::VDST)?,
            sdst: (signature.effects.contains(Effects::WRITES_MASK)).then_some(Sgpr::VCC_LO),
            src: [
                self.source(0, self.get(vop::SRC0))?,
                self.source(1, Operand::VGPR_CODE + second)?,
                Operand::UNUSED,
            ],
            abs: 0,
            neg: 0,
            clamp: false,
            omod: OutputModifier::None,
            form: VectorForm::Short,
        };
        match signature.layout {
            Layout::Accumulate => alu.src[2] = Operand::Vgpr(Vgpr(self.get(vop::VDST) as u8)),
            Layout::ConstantAddend => alu.src[2] = Operand::Literal(self.second_dword()?),
            Layout::ConstantFactor => {
                alu.src = [
                    alu.src[0],
                    Operand::Literal(self.second_dword()?),
                    alu.src[1],
                ];
            }
            Layout::ReadLane | Layout::WriteLane => self.lane_access(&mut alu, second)?,
            _ if signature.src_dwords[2] != 0 => alu.src[2] = Operand::Sgpr(Sgpr::VCC_LO),
            _ => {}
        }
        Ok(Fields::VectorAlu(alu))
    }

    /// Reads again, as scalar operands, the fields of a lane access that usually name VGPRs.
    #[inline(always)]
    fn lane_access(&mut self, alu: &mut VectorAlu, lane_code: u32) -> Result<()> {
        alu.src[1] = self.scalar_operand(lane_code, self.signature.src_dwords[1])?;
        if self.signature.layout == Layout::ReadLane
            && let Some(Vgpr(code)) = alu.vdst.take()
        {
            alu.sdst = Some(self.sgpr(code.into(), 1)?);
        }
        Ok(())
    }

    #[inline(always)]
    fn long_vector_alu(&mut self) -> Result<Fields> {
        let signature = self.signature;
        let present = (1 << signature.src.len()) - 1;
        let mut alu = VectorAlu {
            vdst: self.vector_dst(vop3::VDST)?,
            sdst: None,
            src: [
                self.source(0, self.get(vop3::SRC0))?,
                self.source(1, self.get(vop3::SRC1))?,
                match signature.layout {
                    Layout::Accumulate => Operand::Vgpr(Vgpr(self.get(vop3::VDST) as u8)),
                    _ => self.source(2, self.get(vop3::SRC2))?,
                },
            ],
            abs: self.get(vop3::ABS) as u8 & present,
            neg: self.get(vop3::NEG) as u8 & present,
            clamp: self.flag(vop3::CLAMP),
            omod: OutputModifier::from_bits(self.get(vop3::OMOD)),
            form: VectorForm::Long,
        };
        if signature.effects.contains(Effects::WRITES_MASK) {
            let mut field = vop3::VDST;
            if alu.vdst.is_some() {
                // The carry's field takes the bits of `abs` and `clamp`.
                (field, alu.abs, alu.clamp) = (vop3::CARRY, 0, false);
            }
            alu.sdst = Some(self.sgpr(self.get(field), 2)?);
        } else if matches!(signature.layout, Layout::ReadLane | Layout::WriteLane) {
            self.lane_access(&mut alu, self.get(vop3::SRC1))?;
        }
        if let ([_, _, Type::Mask], Operand::Vgpr(_)) = (signature.src, alu.src[2]) {
            return Err(self.bad_operand(self.get(vop3::SRC2)));
        }
        Ok(Fields::VectorAlu(alu))
    }

    #[inline(always)]
    fn interp(&mut self) -> Result<Fields> {
        let code = self.get(vintrp::SRC);
        let src = match self.signature.src {
            [] => InterpSource::Parameter(
                InterpParameter::from_bits(code).ok_or(self.bad_operand(code))?,
            ),
            _ => InterpSource::Barycentric(Vgpr(code as u8)),
        };
        let attribute = self.get(vintrp::ATTRIBUTE) as u8;
        if attribute > Interp::LAST_ATTRIBUTE {
            return Err(DecodeError::Reserved(self.opcode, ReservedField::Attribute));
        }
        Ok(Fields::Interp(Interp {
            vdst: self.vgpr(vintrp::VDST, 1)?,
            src,
            attribute,
            channel: self.get(vintrp::CHANNEL) as u8,
        }))
    }

    #[inline(always)]
    fn data_share(&mut self) -> Result<Fields> {
        let [address, data0, data1] = self.signature.src_dwords;
        Ok(Fields::DataShare(DataShare {
            vdst: self.vgpr(ds::VDST, self.signature.dst_dwords)?,
            address: self.vgpr(ds::ADDRESS, address)?,
            data: [self.vgpr(ds::DATA0, data0)?, self.vgpr(ds::DATA1, data1)?],
            offset: self.get(ds::OFFSET) as u16,
            gds: self.flag(ds::GDS),
        }))
    }

    #[inline(always)]
    fn buffer(&mut self) -> Result<Fields> {
        use crate::layout::buffer::*;
        if self.opcode.family() == Family::Other {
            // A cache operation has no operands.
            self.word = 0;
        }
        let reserved = |opcode, field| Err(DecodeError::Reserved(opcode, field));
        let format = match (self.encoding, self.get(DATA_FORMAT)) {
            (Encoding::Mubuf, _) => None,
            (_, 15) => return reserved(self.opcode, ReservedField::DataFormat),
            (_, code) => Some((
                DataFormat::from_bits(code),
                NumberFormat::from_bits(self.get(NUMBER_FORMAT)),
            )),
        };
        let mut buffer = Buffer {
            vdata: Vgpr(0),
            vaddr: Vgpr(0),
            resource: self.sgpr(4 * self.get(RESOURCE_QUAD), 4)?,
            soffset: self.scalar_operand(self.get(SOFFSET), 1)?,
            offset: self.get(OFFSET) as u16,
            format,
            idxen: self.flag(IDXEN),
            offen: self.flag(OFFEN),
            addr64: self.flag(ADDR64),
            glc: self.flag(GLC),
            slc: self.flag(SLC),
            lds: format.is_none() && self.flag(LDS),
            tfe: self.flag(TFE),
        };
        if buffer.address_dwords() > 2 {
            return reserved(self.opcode, ReservedField::Addressing);
        }
        buffer.vaddr = self.vgpr(VADDR, buffer.address_dwords())?;
        buffer.vdata = self.vgpr(VDATA, buffer.data_dwords(self.signature))?;
        Ok(Fields::Buffer(buffer))
    }

    #[inline(always)]
    fn flat(&mut self) -> Result<Fields> {
        let mut access = Flat {
            vdst: Vgpr(0),
            address: self.vgpr(flat::ADDRESS, 2)?,
            data: self.vgpr(flat::DATA, self.signature.src_dwords[0])?,
            glc: self.flag(flat::GLC),
            slc: self.flag(flat::SLC),
            tfe: self.flag(flat::TFE),
        };
        access.vdst = self.vgpr(flat::VDST, access.result_dwords(self.signature))?;
        Ok(Fields::Flat(access))
    }

    #[inline(always)]
    fn image(&mut self) -> Result<Fields> {
        use crate::layout::mimg::*;
        let Family::Image(operation) = self.opcode.family() else {
            unreachable!("every MIMG row is an image operation");
        };
        let sampler_dwords = if operation.uses_sampler() { 4 } else { 0 };
        let mut image = Image {
            vdata: Vgpr(0),
            vaddr: self.vgpr(VADDR, operation.address_dwords(1, 1))?,
            resource: Sgpr(0),
            sampler: self.sgpr(4 * self.get(SAMPLER_QUAD), sampler_dwords)?,
            dmask: self.get(DMASK) as u8,
            unorm: self.flag(UNORM),
            glc: self.flag(GLC),
            slc: self.flag(SLC),
            da: self.flag(DA),
            r128: self.flag(R128),
            tfe: self.flag(TFE),
            lwe: self.flag(LWE),
        };
        let status = u8::from(image.tfe | image.lwe);
        image.vdata = self.vgpr(VDATA, image.components(operation.kind) + status)?;
        image.resource = self.sgpr(4 * self.get(RESOURCE_QUAD), image.resource_dwords())?;
        Ok(Fields::Image(image))
    }

    #[inline(always)]
    fn export(&mut self) -> Result<Fields> {
        let reserved = DecodeError::Reserved(self.opcode, ReservedField::ExportTarget);
        let mut export = Export {
            target: ExportTarget::from_bits(self.get(exp::TARGET)).ok_or(reserved)?,
            enable: self.get(exp::ENABLE) as u8,
            src: self.get(exp::SOURCES).to_le_bytes().map(Vgpr),
            compressed: self.flag(exp::COMPRESSED),
            done: self.flag(exp::DONE),
            valid_mask: self.flag(exp::VALID_MASK),
        };
        let read = export.sources_read();
        for (index, register) in export.src.iter_mut().enumerate() {
            register.0 *= read >> index & 1;
        }
        Ok(Fields::Export(export))
    }
}
