//! The fields of Neo's vector ALU encodings: SDWA, DPP and VOP3P.

use super::{DecodeError, Reader, ReservedField, Result};
use crate::field::Field;
use crate::gfx7::layout::{dpp, sdwa, vop, vop3, vop3p};
use crate::instruction::*;

impl Reader<'_> {
    /// A short form whose first operand code is `code`, which calls for a second dword.
    pub(super) fn extended_vector_alu(&mut self, code: u32) -> Result<VectorAlu> {
        if !self.opcode.info().has_sdwa_and_dpp() {
            return Err(self.bad_operand(code));
        }
        self.word |= u64::from(self.second_dword()?) << 32;
        let mut alu = self.short_operands(Operand::Vgpr(Vgpr(self.get(sdwa::SRC0) as u8)))?;
        alu.form = match code {
            Operand::SDWA_CODE => VectorForm::Sdwa(self.sdwa(&mut alu)?),
            _ => VectorForm::Dpp(self.dpp(&mut alu)?),
        };
        Ok(alu)
    }

    fn signs(&self, alu: &mut VectorAlu, abs: [Field; 2], neg: [Field; 2]) {
        for index in 0..self.signature.src.len().min(2) {
            alu.abs |= u8::from(self.flag(abs[index])) << index;
            alu.neg |= u8::from(self.flag(neg[index])) << index;
        }
    }

    fn part(&self, field: Field) -> Result<Part> {
        let reserved = DecodeError::Reserved(self.opcode, ReservedField::Part);
        Part::from_bits(self.get(field)).ok_or(reserved)
    }

    fn sdwa(&mut self, alu: &mut VectorAlu) -> Result<Sdwa> {
        self.signs(alu, sdwa::ABS, sdwa::NEG);
        let (mut src, mut dst) = ([Part::WHOLE; 2], Part::WHOLE);
        let codes = [sdwa::SRC0, vop::SRC1].map(|field| self.get(field));
        for index in 0..self.signature.src.len().min(2) {
            src[index] = self.part(sdwa::SRC_PART[index])?;
            alu.src[index] = match codes[index] {
                _ if !self.flag(sdwa::IS_SCALAR[index]) => continue,
                code @ Operand::LITERAL_CODE => return Err(self.bad_operand(code)),
                code => self.scalar_operand(code, 1)?,
            };
        }
        if alu.vdst.is_some() {
            dst = self.part(sdwa::DST_PART)?;
            alu.clamp = self.flag(sdwa::CLAMP);
            alu.omod = OutputModifier::from_bits(self.get(sdwa::OMOD));
        } else if self.flag(sdwa::HAS_SDST) {
            alu.sdst = Some(self.sgpr(self.get(sdwa::SDST), 2)?);
        }
        Ok(Sdwa { src, dst })
    }

    fn dpp(&self, alu: &mut VectorAlu) -> Result<Dpp> {
        self.signs(alu, dpp::ABS, dpp::NEG);
        let reserved = DecodeError::Reserved(self.opcode, ReservedField::LanePattern);
        Ok(Dpp {
            pattern: LanePattern::from_bits(self.get(dpp::PATTERN)).ok_or(reserved)?,
            absence: Absence::from_bits_retain(self.get(dpp::READS_ZERO) as u8),
            masks: self.get(dpp::MASKS) as u8,
        })
    }

    pub(super) fn packed_vector_alu(&mut self) -> Result<Fields> {
        let present = (1 << self.signature.src.len()) - 1;
        let op_sel_hi = self.get(vop3p::OP_SEL_HI) | self.get(vop3p::THIRD_OP_SEL_HI) << 2;
        let (abs, neg_hi) = match (self.signature.layout, self.get(vop3::ABS) as u8 & present) {
            (Layout::Mixed, bits) => (bits, 0),
            (_, bits) => (0, bits),
        };
        Ok(Fields::VectorAlu(VectorAlu {
            vdst: Some(self.vgpr(vop3::VDST, 1)?),
            sdst: None,
            src: [
                self.source(0, self.get(vop3::SRC0))?,
                self.source(1, self.get(vop3::SRC1))?,
                self.source(2, self.get(vop3::SRC2))?,
            ],
            abs,
            neg: self.get(vop3::NEG) as u8 & present,
            clamp: self.flag(vop3p::CLAMP),
            omod: OutputModifier::None,
            form: VectorForm::Packed(Packed {
                op_sel: self.get(vop3p::OP_SEL) as u8 & present,
                op_sel_hi: op_sel_hi as u8 & present,
                neg_hi,
            }),
        }))
    }
}
