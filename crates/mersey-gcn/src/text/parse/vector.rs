//! The operands of vector ALU instructions, interpolations and exports.

use super::form::{NO_SUCH_FORM, PLAIN_SDWA};
use super::{Fault, Parser, Result};
use crate::instruction::*;
use crate::text::keywords::{CHANNELS, INTERP_PARAMETERS};
use crate::text::lex::Kind;
use crate::text::spelling::overloads_constant_bus;

const VCC: Operand = Operand::Sgpr(Sgpr::VCC_LO);

impl Parser<'_, '_> {
    /// Without a `form`, takes the short one if the operands fit it. `at` is the mnemonic.
    pub(super) fn vector_alu(
        &mut self,
        opcode: Opcode,
        form: Option<VectorForm>,
        at: usize,
    ) -> Result<VectorAlu> {
        let signature = opcode.signature();
        let first_form = match opcode.encoding() {
            Encoding::Vop3p => VectorForm::Packed(Packed {
                op_sel: 0,
                op_sel_hi: signature.usual_op_sel_hi(),
                neg_hi: 0,
            }),
            _ => form.unwrap_or(VectorForm::Short),
        };
        let mut alu = self.vector_operands(opcode, first_form)?;
        self.modifiers(|p| {
            if p.eat_pair("mul", ":") {
                alu.omod = OutputModifier::from_bits(p.power_of_two(1..=4)?.ilog2());
            } else if p.eat_pair("div", ":") {
                let halves = p.integer(1..=2)? == 2;
                alu.omod = if halves {
                    OutputModifier::Div2
                } else {
                    OutputModifier::None
                };
            } else {
                return Ok(p.flag([("clamp", &mut alu.clamp)])
                    || p.sdwa_modifier(&mut alu.form)?
                    || p.dpp_modifier(&mut alu.form)?
                    || p.half_modifier(&mut alu.form, &mut alu.neg, signature)?);
            }
            Ok(true)
        })?;

        let fits = alu.form == VectorForm::Short && fits_short_form(&alu, opcode);
        match &mut alu.form {
            VectorForm::Short if !fits => alu.form = VectorForm::Long,
            VectorForm::Sdwa(sdwa) if alu.vdst.is_none() && sdwa.dst == PLAIN_SDWA.dst => {
                sdwa.dst = Part::WHOLE
            }
            _ => {}
        }
        let has_literal = alu.src.iter().any(|src| matches!(src, Operand::Literal(_)));
        let cause = match alu.form {
            _ if overloads_constant_bus(&alu, opcode) => {
                "a vector instruction reads at most one scalar register or literal"
            }
            _ if form == Some(VectorForm::Short) && !fits => {
                "the _e32 form needs a vector second source, `vcc` for masks, and no modifiers"
            }
            VectorForm::Sdwa(_) | VectorForm::Dpp(_) if !opcode.info().has_sdwa_and_dpp() => {
                NO_SUCH_FORM
            }
            VectorForm::Sdwa(_) | VectorForm::Dpp(_) | VectorForm::Packed(_) if has_literal => {
                "SDWA, DPP and VOP3P have no room for a literal"
            }
            VectorForm::Long | VectorForm::HighHalves(_) if has_literal => {
                "these operands need the VOP3 form, which has no room for a literal"
            }
            _ => return Ok(alu),
        };
        Err(Fault::new(at, cause))
    }

    fn vector_operands(&mut self, opcode: Opcode, form: VectorForm) -> Result<VectorAlu> {
        let signature = opcode.signature();
        let mut alu = VectorAlu {
            vdst: None,
            sdst: None,
            src: [Operand::UNUSED; 3],
            abs: 0,
            neg: 0,
            clamp: false,
            omod: OutputModifier::None,
            form,
        };
        if signature.layout == Layout::ReadLane {
            alu.sdst = Some(self.sgprs(1)?);
        } else if let Some(ty) = signature.dst {
            alu.vdst = Some(self.vgprs(ty.dwords())?);
        }
        if signature.effects.contains(Effects::WRITES_MASK) {
            // A compare with only two operands writes `VCC`.
            let line = self
                .tokens
                .iter()
                .take_while(|token| token.kind != Kind::End);
            let is_implied =
                alu.vdst.is_none() && line.filter(|token| token.text == ",").count() == 1;
            alu.sdst = Some(if is_implied {
                Sgpr::VCC_LO
            } else {
                self.sgprs(2)?
            });
        }
        for (index, &ty) in signature.src.iter().enumerate() {
            alu.src[index] = match (signature.layout, index) {
                (Layout::Accumulate, 2) => Operand::Vgpr(alu.vdst.unwrap_or_default()),
                (Layout::ConstantFactor, 1) | (Layout::ConstantAddend, 2) => self.literal()?,
                (Layout::WriteLane, _) | (Layout::ReadLane, 1) => self.scalar_source(ty)?,
                _ if ty == Type::Mask && self.at_end() => VCC,
                _ if ty == Type::Mask => Operand::Sgpr(self.sgprs(2)?),
                _ => self.signed_source(&mut alu, index, ty)?,
            };
        }
        Ok(alu)
    }

    /// Source `index`, whose `-` or `neg()`, `||` or `abs()`, and `sext()` go into `alu`.
    fn signed_source(&mut self, alu: &mut VectorAlu, index: usize, ty: Type) -> Result<Operand> {
        self.eat(",");
        let neg_call = self.eat_pair("neg", "(");
        // Before a number, a minus sign is part of the constant.
        let negates = self.second().kind == Kind::Word || self.second().text == "|";
        let neg = neg_call || negates && self.eat("-");
        let abs_call = self.eat_pair("abs", "(");
        let bars = !abs_call && self.eat("|");
        let extends = index < 2 && self.eat_pair("sext", "(");
        if extends {
            let part = &mut self.sdwa(&mut alu.form)?.src[index];
            *part = part.with_fill(Fill::Sign);
        }
        let operand = self.source_with(ty, if bars { Self::term } else { Self::expression })?;
        for (is_open, closer) in [
            (extends, ")"),
            (bars, "|"),
            (abs_call, ")"),
            (neg_call, ")"),
        ] {
            if is_open {
                self.expect(closer)?;
            }
        }
        alu.neg |= u8::from(neg) << index;
        alu.abs |= u8::from(bars || abs_call) << index;
        Ok(operand)
    }

    pub(super) fn interp(&mut self, opcode: Opcode) -> Result<Interp> {
        let vdst = self.vgprs(1)?;
        self.eat(",");
        let src = if opcode.signature().src.is_empty() {
            (self.keyword(&INTERP_PARAMETERS))
                .and_then(|code| InterpParameter::from_bits(code as u32))
                .map(InterpSource::Parameter)
                .ok_or_else(|| self.expected("p0, p10 or p20"))?
        } else {
            InterpSource::Barycentric(self.vgprs(1)?)
        };
        self.eat(",");
        let (attribute, channel) = attribute(&self.peek().text.to_ascii_lowercase())
            .ok_or_else(|| self.expected("an attribute from attr0.x to attr32.w"))?;
        self.bump();
        Ok(Interp {
            long: None,
            vdst,
            src,
            attribute,
            channel,
        })
    }

    pub(super) fn export(&mut self) -> Result<Export> {
        let target = ((0..64).filter_map(ExportTarget::from_bits))
            .find(|target| self.eat(&target.to_string()))
            .ok_or_else(|| self.expected("mrt0-7, mrtz, null, pos0-3 or param0-31"))?;
        let mut export = Export {
            target,
            enable: 0,
            src: [Vgpr(0); 4],
            compressed: false,
            done: false,
            valid_mask: false,
        };
        for (component, register) in export.src.iter_mut().enumerate() {
            let range = self.vgpr_range()?;
            if range.dwords != 0 {
                *register = range.of(1)?;
                export.enable |= 1 << component;
            }
        }
        self.modifiers(|p| {
            Ok(p.flag([
                ("done", &mut export.done),
                ("compr", &mut export.compressed),
                ("vm", &mut export.valid_mask),
            ]))
        })?;
        if export.compressed {
            // The first and third operands each stand for a pair of components.
            export.src = [export.src[0], export.src[2], Vgpr(0), Vgpr(0)];
            export.enable = (export.enable & 0b0101) * 0b11;
        }
        Ok(export)
    }
}

fn fits_short_form(alu: &VectorAlu, opcode: Opcode) -> bool {
    let signature = opcode.signature();
    let sources_fit = match (signature.layout, signature.src, alu.src) {
        (Layout::ReadLane | Layout::WriteLane, ..) | (_, [] | [_], _) => true,
        (Layout::ConstantFactor, _, [.., addend]) => matches!(addend, Operand::Vgpr(_)),
        (_, [.., Type::Mask], [.., mask]) if mask != VCC => false,
        (.., [_, second, _]) => matches!(second, Operand::Vgpr(_)),
    };
    let writes_mask = signature.effects.contains(Effects::WRITES_MASK);
    opcode.encoding() != Encoding::Vop3
        && sources_fit
        && (!writes_mask || alu.sdst == Some(Sgpr::VCC_LO))
        && (alu.abs, alu.neg, alu.clamp, alu.omod) == (0, 0, false, OutputModifier::None)
}

/// The number and the channel of `attr3.x`.
fn attribute(text: &str) -> Option<(u8, u8)> {
    let (number, channel) = text.strip_prefix("attr")?.split_once('.')?;
    let number = number
        .parse()
        .ok()
        .filter(|&n| n <= Interp::LAST_ATTRIBUTE)?;
    Some((
        number,
        CHANNELS.iter().position(|&name| name == channel)? as u8,
    ))
}
