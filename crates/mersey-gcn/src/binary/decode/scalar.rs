//! The fields of scalar instructions.

use super::{NULL_CODE, Reader, Result};
use crate::gfx7::layout::{smrd, sop};
use crate::gfx10::layout::smem;
use crate::instruction::*;

impl Reader<'_> {
    #[inline(always)]
    fn scalar_dst(&self) -> Result<Option<Sgpr>> {
        match self.signature.dst_dwords {
            0 => Ok(None),
            dwords => self.sgpr_or_null(self.get(sop::SDST), dwords),
        }
    }

    #[inline(always)]
    pub(super) fn scalar_alu(&mut self) -> Result<Fields> {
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
    pub(super) fn scalar_constant(&mut self) -> Result<Fields> {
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
    pub(super) fn program_control(&mut self) -> Result<Fields> {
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
    pub(super) fn scalar_memory(&mut self) -> Result<Fields> {
        let access = if self.isa.is_rdna() {
            self.smem()
        } else {
            self.smrd()
        };
        access.map(Fields::ScalarMemory)
    }

    #[inline(always)]
    fn smem(&mut self) -> Result<ScalarMemory> {
        let signature = self.signature;
        let base_dwords = signature.src_dwords[0];
        let register = self.sgpr_or_null(self.get(smem::SOFFSET), 1)?;
        let offset = match (register, smem::OFFSET.get_signed(self.word)) {
            _ if base_dwords == 0 => ScalarOffset::Dwords(0),
            (register, bytes) => ScalarOffset::sum(register, bytes),
        };
        let sdst = match (self.get(smem::SDATA), ScalarMemory::data_dwords(signature)) {
            (number, _) if signature.layout == Layout::Number => Sgpr(number as u8),
            (NULL_CODE, 1) if signature.src.len() < 2 => Sgpr::NULL,
            (code, dwords) => self.sgpr(code, dwords)?,
        };
        let is_access = self.opcode.family() != Family::Other;
        Ok(ScalarMemory {
            sdst,
            base: self.sgpr(2 * self.get(smem::BASE_PAIR), base_dwords)?,
            offset,
            glc: is_access && self.flag(smem::GLC),
            dlc: is_access && self.flag(smem::DLC),
        })
    }

    #[inline(always)]
    fn smrd(&mut self) -> Result<ScalarMemory> {
        let base_dwords = self.signature.src_dwords[0];
        let offset = match self.get(smrd::OFFSET) {
            _ if base_dwords == 0 => ScalarOffset::Dwords(0),
            dwords if self.flag(smrd::IMMEDIATE) => ScalarOffset::Dwords(dwords),
            Operand::LITERAL_CODE => ScalarOffset::Dwords(self.second_dword()?),
            code => ScalarOffset::Bytes(self.sgpr(code, 1)?),
        };
        Ok(ScalarMemory {
            sdst: self.sgpr(self.get(smrd::SDST), self.signature.dst_dwords)?,
            base: self.sgpr(2 * self.get(smrd::BASE_PAIR), base_dwords)?,
            offset,
            glc: false,
            dlc: false,
        })
    }
}
