//! The operands of scalar instructions.

use std::ops::RangeInclusive;

use super::{Fault, Parser, Result};
use crate::instruction::opcode::Opcode;
use crate::instruction::{Layout, Operand, ScalarAlu, ScalarMemory, ScalarOffset, Sgpr, Type};
use crate::text::constant::Number;
use crate::text::keywords::*;

impl Parser<'_, '_> {
    pub(super) fn scalar_alu(&mut self, opcode: Opcode) -> Result<ScalarAlu> {
        let signature = opcode.signature();
        let sdst = match signature.dst {
            Some(ty) => self.sgprs_or_null(ty.dwords())?,
            None => None,
        };
        let mut src = [Operand::UNUSED; 2];
        let mut imm = 0;
        match signature.layout {
            Layout::MoveK | Layout::UpdateK | Layout::CompareK => {
                src[0] = match signature.dst {
                    Some(_) => sdst.map_or(Operand::Null, Operand::Sgpr),
                    None => self.register_source(Type::B32)?,
                };
                imm = self.sixteen_bits()?;
                src[signature.src.len() - 1] = signature.extend_constant(imm);
            }
            Layout::SetImmediate => (imm, src[0]) = (self.hardware_register()?, self.literal()?),
            Layout::HardwareRegister | Layout::Branch => {
                if signature.layout == Layout::HardwareRegister {
                    imm = self.hardware_register()?;
                }
                if let [ty] = *signature.src {
                    src[0] = self.register_source(ty)?;
                }
                if signature.layout == Layout::Branch {
                    imm = self.branch_distance()?;
                }
            }
            Layout::Number if opcode == Opcode::SWaitcntDepctr => {
                imm = self.counters(Counter::OF_DEPCTR)?
            }
            Layout::Number => {
                if let [ty] = *signature.src {
                    src[0] = self.register_source(ty)?;
                }
                imm = self.sixteen_bits()?;
            }
            Layout::Counters => imm = self.counters(Counter::of_waitcnt(self.isa))?,
            Layout::Message => imm = self.message()?,
            _ => {
                for (operand, &ty) in src.iter_mut().zip(signature.src) {
                    *operand = self.scalar_source(ty)?;
                }
            }
        }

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
        let sdst = match ScalarMemory::data_dwords(signature) {
            _ if signature.layout == Layout::Number => Sgpr(self.integer(0..=127)? as u8),
            dwords => self.sgprs_or_null(dwords)?.unwrap_or(Sgpr::NULL),
        };
        let base = self.sgprs(signature.src_dwords[0])?;
        let mut access = ScalarMemory {
            sdst,
            base,
            offset: ScalarOffset::Dwords(0),
            glc: false,
            dlc: false,
        };
        let is_flag = ["glc", "dlc"]
            .iter()
            .any(|flag| self.peek().text.eq_ignore_ascii_case(flag));
        if !signature.src.is_empty() && !self.at_end() && !is_flag {
            access.offset = self.scalar_offset()?;
        }
        if self.isa.is_rdna() {
            self.modifiers(|p| Ok(p.flag([("glc", &mut access.glc), ("dlc", &mut access.dlc)])))?;
        }
        Ok(access)
    }

    /// A constant counts dwords on GFX7, and bytes on GFX10, where it may follow a register.
    fn scalar_offset(&mut self) -> Result<ScalarOffset> {
        const BYTES: RangeInclusive<i64> = -1 << 20..=(1 << 20) - 1;
        let fault = self.fault("expected a scalar register or a number");
        let register = match self.registers()?.map(|range| (range.first, range.dwords)) {
            Some((Operand::Sgpr(register), 1)) => Some(register),
            Some((Operand::Null, _)) => None,
            Some(_) => return Err(fault),
            None if self.isa.is_rdna() => {
                return Ok(ScalarOffset::sum(None, self.value(BYTES)? as i32));
            }
            None => {
                return Ok(ScalarOffset::Dwords(
                    self.integer(0..=u32::MAX.into())? as u32
                ));
            }
        };
        let has_bytes = self.isa.is_rdna() && self.eat_pair("offset", ":");
        let bytes = if has_bytes { self.value(BYTES)? } else { 0 };
        Ok(ScalarOffset::sum(register, bytes as i32))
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

    fn counters(&mut self, counters: &[Counter]) -> Result<u16> {
        if self.second().text != "(" {
            return self.sixteen_bits();
        }
        let mut imm = Counter::no_wait(counters);
        while !self.at_end() {
            let Some(counter) = counters
                .iter()
                .find(|counter| self.eat_pair(counter.0, "("))
            else {
                let names =
                    Vec::from_iter(counters.iter().map(|counter| format!("{}()", counter.0)));
                return Err(self.expected(&format!("one of {}", names.join(", "))));
            };
            let count = self.integer(0..=counter.get(u16::MAX).into())?;
            imm = counter.replace(imm, count as u16);
            self.expect(")")?;
            self.keyword(&["&", ","]);
        }
        Ok(imm)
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
        let mut arguments = [
            self.name_or_number(&hardware_registers(self.isa), 63)?,
            0,
            31,
        ];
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
        let mut arguments = [self.name_or_number(&messages(self.isa), 15)?, 0, 0];
        if self.eat(",") {
            arguments[1] = match messages(self.isa)[arguments[0] as usize] {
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
