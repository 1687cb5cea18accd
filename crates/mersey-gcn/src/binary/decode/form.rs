//! The fields of the vector ALU encodings that GFX7 lacks: SDWA, DPP and VOP3P.

use super::{Reader, ReservedField, Result};
use crate::field::Field;
use crate::gfx7::layout::{dpp, sdwa, vop, vop3, vop3p};
use crate::gfx10::layout as gfx10;
use crate::instruction::*;

impl Reader<'_> {
    /// A short form whose first operand code is `code`, which calls for a second dword.
    pub(super) fn extended_vector_alu(&mut self, code: u32) -> Result<VectorAlu> {
        let has_form = match code {
            Operand::SDWA_CODE => Isa::has_sdwa,
            _ => Isa::has_dpp,
        };
        if !has_form(self.isa, self.opcode) {
            return Err(self.bad_operand(code));
        }
        self.word |= u64::from(self.second_dword()?) << 32;
        let mut alu = self.short_operands(Operand::Vgpr(Vgpr(self.get(sdwa::SRC0) as u8)))?;
        let octet = Octet::from_bits(self.get(gfx10::dpp::OCTET));
        alu.form = match code {
            Operand::DPP8_CODE => VectorForm::Dpp8(octet),
            Operand::DPP8_INACTIVE_CODE => VectorForm::Dpp8Inactive(octet),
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
        Part::from_bits(self.get(field)).ok_or(self.reserved(ReservedField::Part))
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
        } else if self.flag(sdwa::HAS_SDST) && alu.sdst.is_some() {
            alu.sdst = self.sgpr_or_null(self.get(sdwa::SDST), self.isa.mask_dwords())?;
        }
        Ok(Sdwa { src, dst })
    }

    fn dpp(&self, alu: &mut VectorAlu) -> Result<Dpp> {
        self.signs(alu, dpp::ABS, dpp::NEG);
        let pattern = LanePattern::from_bits(self.get(dpp::PATTERN)).filter(|it| {
            self.isa.is_rdna() || !matches!(it, LanePattern::Share(_) | LanePattern::Xor(_))
        });
        let mut absence = Absence::empty();
        absence.set(Absence::READS_ZERO, self.flag(dpp::READS_ZERO));
        absence.set(
            Absence::READS_INACTIVE,
            self.new_flag(gfx10::dpp::READS_INACTIVE),
        );
        Ok(Dpp {
            pattern: pattern.ok_or(self.reserved(ReservedField::LanePattern))?,
            absence,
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
