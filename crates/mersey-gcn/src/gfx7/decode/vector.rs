//! The fields of vector ALU and interpolation instructions.

use super::{DecodeError, Reader, ReservedField, Result};
use crate::field::Field;
use crate::gfx7::layout::{vintrp, vop, vop3};
use crate::instruction::*;

impl Reader<'_> {
    #[inline(always)]
    fn vector_dst(&self, field: Field) -> Result<Option<Vgpr>> {
        match self.signature.dst_dwords {
            0 => Ok(None),
            dwords => self.vgpr(field, dwords).map(Some),
        }
    }

    #[inline(always)]
    pub(super) fn short_vector_alu(&mut self) -> Result<Fields> {
        let alu = match (self.isa, self.get(vop::SRC0)) {
            (Isa::Neo, code @ (Operand::SDWA_CODE | Operand::DPP_CODE)) => {
                self.extended_vector_alu(code)
            }
            (_, code) => {
                let first = self.source(0, code)?;
                self.short_operands(first)
            }
        };
        alu.map(Fields::VectorAlu)
    }

    /// What the first dword of a short form says, given its first source.
    #[inline(always)]
    pub(super) fn short_operands(&mut self, first: Operand) -> Result<VectorAlu> {
        let signature = self.signature;
        let second = self.get(vop::SRC1);
        let mask = signature.effects.contains(Effects::WRITES_MASK);
        let mut alu = VectorAlu {
            vdst: None,
            sdst: (self.encoding != Encoding::Vop1 && mask).then_some(Sgpr::VCC_LO),
            src: [first, Operand::UNUSED, Operand::UNUSED],
            abs: 0,
            neg: 0,
            clamp: false,
            omod: OutputModifier::None,
            form: VectorForm::Short,
        };
        if self.encoding == Encoding::Vopc {
            alu.src[1] = Operand::Vgpr(self.vgpr(vop::SRC1, signature.src_dwords[1])?);
        } else if self.encoding == Encoding::Vop1 {
            alu.vdst = self.vector_dst(vop::VDST)?;
            if signature.layout == Layout::ReadLane {
                self.lane_access(&mut alu, second)?;
            }
        } else {
            // Every operand of VOP2 is one dword, so these two cannot run off the file.
            let vdst = Vgpr(self.get(vop::VDST) as u8);
            (alu.vdst, alu.src[1]) = (Some(vdst), Operand::Vgpr(Vgpr(second as u8)));
            // Most are done, and this test is cheaper than the jump through a table.
            if (signature.layout, signature.src_dwords[2]) == (Layout::Plain, 0) {
                return Ok(alu);
            }
            match signature.layout {
                Layout::Plain => alu.src[2] = Operand::Sgpr(Sgpr::VCC_LO),
                Layout::Accumulate => alu.src[2] = Operand::Vgpr(vdst),
                Layout::ConstantAddend => alu.src[2] = Operand::Literal(self.second_dword()?),
                Layout::ConstantFactor => {
                    alu.src = [first, Operand::Literal(self.second_dword()?), alu.src[1]];
                }
                _ => self.lane_access(&mut alu, second)?,
            }
        }
        Ok(alu)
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
    pub(super) fn long_vector_alu(&mut self) -> Result<Fields> {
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
            form: match (self.isa, self.get(vop3::OP_SEL) as u8) {
                (_, 0) => VectorForm::Long,
                (Isa::Neo, bits) => VectorForm::long(bits & signature.narrow_operands()),
                (_, bits) if bits & signature.narrow_operands() != 0 => {
                    return Err(DecodeError::NeedsNeo(self.opcode));
                }
                _ => VectorForm::Long,
            },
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
    pub(super) fn interp(&mut self) -> Result<Fields> {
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
            long: None,
            vdst: self.vgpr(vintrp::VDST, 1)?,
            src,
            attribute,
            channel: self.get(vintrp::CHANNEL) as u8,
        }))
    }
}
