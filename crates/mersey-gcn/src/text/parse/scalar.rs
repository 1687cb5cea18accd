//! The operands of scalar instructions.

use super::operand::Range;
use super::{Fault, Parser, Result};
use crate::instruction::opcode::Opcode;
use crate::instruction::{Layout, Operand, ScalarAlu, ScalarMemory, ScalarOffset, Type};
use crate::text::constant::Number;
use crate::text::keywords::*;

impl Parser<'_, '_> {
    pub(super) fn scalar_alu(&mut self, opcode: Opcode) -> Result<ScalarAlu> {
        let signature = opcode.signature();
        let sdst = self.sgprs(signature.dst_dwords)?;
        let mut src = [Operand::UNUSED; 2];
        let mut imm = 0;
        match signature.layout {
            Layout::MoveK | Layout::UpdateK | Layout::CompareK => {
                src[0] = Operand::Sgpr(match signature.dst {
                    Some(_) => sdst,
                    None => self.sgprs(1)?,
                });
                imm = self.sixteen_bits()?;
                src[signature.src.len() - 1] = signature.extend_constant(imm);
            }
            Layout::SetImmediate => (imm, src[0]) = (self.hardware_register()?, self.literal()?),
            Layout::HardwareRegister | Layout::Branch => {
                if signature.layout == Layout::HardwareRegister {
                    imm = self.hardware_register()?;
                }
                if let [ty] = signature.src {
                    src[0] = Operand::Sgpr(self.sgprs(ty.dwords())?);
                }
                if signature.layout == Layout::Branch {
                    imm = self.branch_distance()?;
                }
            }
            Layout::Number => imm = self.sixteen_bits()?,
            Layout::Counters => imm = self.counters()?,
            Layout::Message => imm = self.message()?,
            _ => {
                for (operand, &ty) in src.iter_mut().zip(signature.src) {
                    *operand = self.scalar_source(ty)?;
                }
            }
        }
        let sdst = signature.dst.map(|_| sdst);
        Ok(ScalarAlu { sdst, src, imm })
    }

    pub(super) fn scalar_source(&mut self, ty: Type) -> Result<Operand> {
        self.eat(",");
        let at = self.peek().at;
        match self.source(ty)? {
            Operand::Vgpr(_) | Operand::LdsDirect => {
                Err(Fault::new(at, "expected a scalar register or a constant"))
            }
            operand => Ok(operand),
        }
    }

    pub(super) fn scalar_memory(&mut self, opcode: Opcode) -> Result<ScalarMemory> {
        let signature = opcode.signature();
        let sdst = self.sgprs(signature.dst_dwords)?;
        let base = self.sgprs(signature.src_dwords[0])?;
        let offset = if signature.src.is_empty() || self.at_end() {
            ScalarOffset::Dwords(0)
        } else {
            let fault = self.fault("expected a scalar register or a number of dwords");
            match self.registers()? {
                Some(Range {
                    first: Operand::Sgpr(register),
                    dwords: 1,
                    ..
                }) => ScalarOffset::Bytes(register),
                Some(_) => return Err(fault),
                None => ScalarOffset::Dwords(self.integer(0..=u32::MAX.into())? as u32),
            }
        };
        Ok(ScalarMemory {
            sdst,
            base,
            offset,
            glc: false,
            dlc: false,
        })
    }

    fn sixteen_bits(&mut self) -> Result<u16> {
        self.eat(",");
        Ok(self.value(i16::MIN.into()..=u16::MAX.into())? as u16)
    }

    /// A label, or a number of dwords from the next instruction.
    fn branch_distance(&mut self) -> Result<u16> {
        self.eat(",");
        let at = self.peek().at;
        let distance = match self.expression()? {
            Number::Symbolic(_) if self.labels.is_none() => Some(0),
            Number::Symbolic(target) if target % 4 == 0 => {
                i16::try_from(target / 4 - self.here / 4 - 1).ok()
            }
            Number::Int(dwords @ -0x8000..=0xffff) => Some(dwords as i16),
            _ => None,
        };
        let cause = "a branch reaches only whole dwords, up to 32,768 away";
        distance
            .map(i16::cast_unsigned)
            .ok_or_else(|| Fault::new(at, cause))
    }

    fn counters(&mut self) -> Result<u16> {
        if self.second().text != "(" {
            return self.sixteen_bits();
        }
        let mut imm = u32::from(NO_WAIT);
        while !self.at_end() {
            let (_, field) = (COUNTERS
                .into_iter()
                .find(|counter| self.eat_pair(counter.0, "(")))
            .ok_or_else(|| self.expected("vmcnt(), expcnt() or lgkmcnt()"))?;
            let count = self.integer(0..=field.get(NO_WAIT.into()).into())?;
            imm = field.replace(imm, count as u32);
            self.expect(")")?;
            self.keyword(&["&", ","]);
        }
        Ok(imm as u16)
    }

    /// One of `names`, or a number up to `last`.
    fn name_or_number(&mut self, names: &[&str], last: i64) -> Result<u32> {
        match self.keyword(names) {
            Some(index) => Ok(index as u32),
            None => Ok(self.integer(0..=last)? as u32),
        }
    }

    fn hardware_register(&mut self) -> Result<u16> {
        self.eat(",");
        if !self.eat_pair("hwreg", "(") {
            return self.sixteen_bits();
        }
        let mut arguments = [self.name_or_number(&HARDWARE_REGISTERS, 63)?, 0, 31];
        if self.eat(",") {
            arguments[1] = self.integer(0..=31)? as u32;
            self.expect(",")?;
            arguments[2] = self.integer(1..=32)? as u32 - 1;
        }
        self.expect(")")?;
        Ok(pack(HWREG_FIELDS, arguments))
    }

    fn message(&mut self) -> Result<u16> {
        if !self.eat_pair("sendmsg", "(") {
            return self.sixteen_bits();
        }
        let mut arguments = [self.name_or_number(&MESSAGES, 15)?, 0, 0];
        if self.eat(",") {
            arguments[1] = match MESSAGES[arguments[0] as usize] {
                "MSG_SYSMSG" => self.name_or_number(&SYSTEM_OPERATIONS, 7)?,
                _ => self.name_or_number(&GS_OPERATIONS, 7)?,
            };
        }
        if self.eat(",") {
            arguments[2] = self.integer(0..=3)? as u32;
        }
        self.expect(")")?;
        Ok(pack(MESSAGE_FIELDS, arguments))
    }
}
