//! The fields of scalar instructions.

use super::{Reader, Result};
use crate::gfx7::layout::{smrd, sop};
use crate::instruction::*;

impl Reader<'_> {
    #[inline(always)]
    fn scalar_dst(&self) -> Result<Option<Sgpr>> {
        match self.signature.dst_dwords {
            0 => Ok(None),
            dwords => self.sgpr(self.get(sop::SDST), dwords).map(Some),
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
            glc: false,
            dlc: false,
        }))
    }
}
