//! The fields of vector ALU and interpolation instructions.

use super::{DecodeError, Reader, ReservedField, Result};
use crate::field::Field;
use crate::gfx7::layout::{vintrp, vop, vop3};
use crate::gfx10::layout::{self as gfx10, long_interp};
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
            (Isa::Neo, code @ (Operand::SDWA_CODE | Operand::DPP_CODE))
            | (
                Isa::Rdna32 | Isa::Rdna64,
                code @ (Operand::SDWA_CODE
                | Operand::DPP_CODE
                | Operand::DPP8_CODE
                | Operand::DPP8_INACTIVE_CODE),
            ) => self.extended_vector_alu(code),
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
        let mask = self.isa.names_mask(signature);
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
            } else if self.isa.is_rdna() && signature.layout == Layout::Swap {
                self.check_vgpr(first)?;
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
            alu.sdst = self.sgpr_or_null(code.into(), 1)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn check_vgpr(&self, source: Operand) -> Result<Vgpr> {
        match source {
            Operand::Vgpr(register) => Ok(register),
            _ => Err(self.bad_operand(source.code())),
        }
    }

    #[inline(always)]
    pub(super) fn long_vector_alu(&mut self) -> Result<Fields> {
        let signature = self.signature;
        if self.isa.is_rdna() && self.opcode.is_interp() {
            return self.long_interp();
        }
        let present = (1 << signature.src.len()) - 1;
        let op_sel = self.get(self.either(vop3::OP_SEL, gfx10::vop3::OP_SEL)) as u8;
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
            clamp: self.flag(self.either(vop3::CLAMP, gfx10::vop3::CLAMP)),
            omod: OutputModifier::from_bits(self.get(vop3::OMOD)),
            form: match (self.isa, op_sel) {
                (_, 0) => VectorForm::Long,
                (Isa::Base, bits) if bits & signature.narrow_operands() != 0 => {
                    return Err(DecodeError::NeedsNeo(self.opcode));
                }
                (Isa::Base, _) => VectorForm::Long,
                (_, bits) => VectorForm::long(bits & signature.narrow_operands()),
            },
        };
        if self.isa.names_mask(signature) {
            let mut field = vop3::VDST;
            if alu.vdst.is_some() {
                // The carry's field takes the bits of `abs`, and before GFX10 that of `clamp`.
                (field, alu.abs) = (vop3::CARRY, 0);
                alu.clamp &= self.isa.is_rdna();
            }
            alu.sdst = self.sgpr_or_null(self.get(field), self.isa.mask_dwords())?;
        } else if matches!(signature.layout, Layout::ReadLane | Layout::WriteLane) {
            self.lane_access(&mut alu, self.get(vop3::SRC1))?;
        } else if self.isa.is_rdna() && signature.layout == Layout::Permute {
            self.check_vgpr(alu.src[0])?;
            alu.src[1] = self.scalar_operand(self.get(vop3::SRC1), 1)?;
            alu.src[2] = self.scalar_operand(self.get(vop3::SRC2), 1)?;
        }
        if let ([_, _, Type::Mask], Operand::Vgpr(_)) = (signature.src, alu.src[2]) {
            return Err(self.bad_operand(self.get(vop3::SRC2)));
        }
        Ok(Fields::VectorAlu(alu))
    }

    #[inline(always)]
    pub(super) fn interp(&mut self) -> Result<Fields> {
        let fields = [
            vintrp::VDST,
            vintrp::SRC,
            vintrp::ATTRIBUTE,
            vintrp::CHANNEL,
        ];
        self.interp_operands(fields, None)
    }

    /// As VOP3, the sources that the signature lists are the encoding's second and third.
    fn long_interp(&mut self) -> Result<Fields> {
        let count = self.signature.src.len();
        let mut registers = [Vgpr(0); 2];
        for (register, field) in registers
            .iter_mut()
            .zip([vop3::SRC1, vop3::SRC2])
            .take(count)
        {
            let source = self.operand(self.get(field), 1)?;
            *register = self.check_vgpr(source)?;
        }
        let signs = |field| (self.get(field) >> 1) as u8 % (1 << count);
        let long = LongInterp {
            addend: registers[1],
            high: self.signature.layout == Layout::Interp && self.flag(long_interp::HIGH),
            abs: signs(vop3::ABS),
            neg: signs(vop3::NEG),
            clamp: self.flag(gfx10::vop3::CLAMP),
            omod: OutputModifier::from_bits(self.get(vop3::OMOD)),
        };
        let fields = [
            vop3::VDST,
            vop3::SRC1,
            long_interp::ATTRIBUTE,
            long_interp::CHANNEL,
        ];
        self.interp_operands(fields, Some(long))
    }

    #[inline(always)]
    fn interp_operands(
        &self,
        [vdst, src, attribute, channel]: [Field; 4],
        long: Option<LongInterp>,
    ) -> Result<Fields> {
        let code = self.get(src);
        let src = match self.signature.src {
            [] => InterpSource::Parameter(
                InterpParameter::from_bits(code).ok_or(self.bad_operand(code))?,
            ),
            _ => InterpSource::Barycentric(Vgpr(code as u8)),
        };
        let attribute = self.get(attribute) as u8;
        if attribute > Interp::LAST_ATTRIBUTE {
            return Err(self.reserved(ReservedField::Attribute));
        }
        Ok(Fields::Interp(Interp {
            long,
            vdst: self.vgpr(vdst, 1)?,
            src,
            attribute,
            channel: self.get(channel) as u8,
        }))
    }
}
