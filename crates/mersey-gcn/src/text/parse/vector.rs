//! The operands of vector ALU instructions, interpolations and exports.

use super::form::{self, NO_SUCH_FORM, PLAIN_SDWA};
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
            Ok(p.result_modifier(&mut alu.clamp, &mut alu.omod)?
                || p.sdwa_modifier(&mut alu.form)?
                || p.dpp_modifier(&mut alu.form)?
                || p.half_modifier(&mut alu.form, &mut alu.neg, signature)?)
        })?;

        let fits = alu.form == VectorForm::Short && fits_short_form(self.isa, &alu, opcode);
        match &mut alu.form {
            VectorForm::Short if !fits => alu.form = VectorForm::Long,
            VectorForm::Sdwa(sdwa) if alu.vdst.is_none() && sdwa.dst == PLAIN_SDWA.dst => {
                sdwa.dst = Part::WHOLE
            }
            _ => {}
        }
        let has_literal = alu.src.iter().any(|src| matches!(src, Operand::Literal(_)));
        let cause = match alu.form {
            _ if overloads_constant_bus(self.isa, &alu, opcode) => match self.isa.generation() {
                Generation::Gfx7 => {
                    "a vector instruction reads at most one scalar register or literal"
                }
                Generation::Gfx10 => {
                    "a vector instruction reads at most two scalar registers or literals, and a 64-bit shift one"
                }
            },
            _ if form == Some(VectorForm::Short) && !fits => {
                "the _e32 form needs a vector second source, `vcc` for masks, and no modifiers"
            }
            form if !form::exists(self.isa, opcode, form) => NO_SUCH_FORM,
            VectorForm::Long | VectorForm::HighHalves(_) | VectorForm::Packed(_)
                if self.isa.is_rdna() =>
            {
                return Ok(alu);
            }
            VectorForm::Packed(_) if has_literal => "VOP3P has no room for a literal",
            VectorForm::Sdwa(_)
            | VectorForm::Dpp(_)
            | VectorForm::Dpp8(_)
            | VectorForm::Dpp8Inactive(_)
                if has_literal =>
            {
                "SDWA and DPP have no room for a literal"
            }
            VectorForm::Long | VectorForm::HighHalves(_) if has_literal => {
                "these operands need the VOP3 form, which has no room for a literal"
            }
            _ => return Ok(alu),
        };
        Err(Fault::new(at, cause))
    }

    /// Takes `clamp`, `mul:` or `div:` if one is next.
    fn result_modifier(&mut self, clamp: &mut bool, omod: &mut OutputModifier) -> Result<bool> {
        *omod = if self.eat_pair("mul", ":") {
            OutputModifier::from_bits(self.power_of_two(1..=4)?.ilog2())
        } else if self.eat_pair("div", ":") {
            match self.integer(1..=2)? {
                2 => OutputModifier::Div2,
                _ => OutputModifier::None,
            }
        } else {
            return Ok(self.flag([("clamp", clamp)]));
        };
        Ok(true)
    }

    fn vector_operands(&mut self, opcode: Opcode, form: VectorForm) -> Result<VectorAlu> {
        let signature = opcode.signature();
        let mut alu = without_operands(form);
        if signature.layout == Layout::ReadLane {
            alu.sdst = self.sgprs_or_null(1)?;
        } else if let Some(ty) = signature.dst {
            alu.vdst = Some(self.vgprs(ty.dwords())?);
        }
        if self.isa.names_mask(signature) {
            // A compare with only two operands writes `VCC`.
            let line = self
                .tokens
                .iter()
                .take_while(|token| token.kind != Kind::End);
            let is_implied =
                alu.vdst.is_none() && line.filter(|token| token.text == ",").count() == 1;
            alu.sdst = if is_implied {
                Some(Sgpr::VCC_LO)
            } else {
                self.sgprs_or_null(self.isa.mask_dwords())?
            };
        }
        for (index, &ty) in signature.src.iter().enumerate() {
            alu.src[index] = match (signature.layout, index) {
                (Layout::Accumulate, 2) => Operand::Vgpr(alu.vdst.unwrap_or_default()),
                (Layout::ConstantFactor, 1) | (Layout::ConstantAddend, 2) => self.literal()?,
                (Layout::WriteLane, _) | (Layout::ReadLane, 1) => self.scalar_source(ty)?,
                _ if ty == Type::Mask && self.at_end() => VCC,
                _ if ty == Type::Mask => self.register_source(ty)?,
                // A packed source's literal has both halves.
                _ if ty == Type::F16
                    && opcode.encoding() == Encoding::Vop3p
                    && self.isa.is_rdna() =>
                {
                    self.signed_source(&mut alu, index, Type::F16x2)?
                }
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

    /// An interpolation's VGPR, which is source `index` of the signs in `signs`.
    fn signed_vgpr(&mut self, signs: &mut VectorAlu, index: usize) -> Result<Vgpr> {
        self.eat(",");
        let fault = self.fault("expected a vector register");
        match (self.signed_source(signs, index, Type::F32)?, signs.form) {
            (Operand::Vgpr(register), VectorForm::Short) => Ok(register),
            _ => Err(fault),
        }
    }

    pub(super) fn interp(&mut self, opcode: Opcode, form: Option<VectorForm>) -> Result<Interp> {
        let signature = opcode.signature();
        let (mut signs, mut long) = (without_operands(VectorForm::Short), LongInterp::default());
        let vdst = self.vgprs(1)?;
        self.eat(",");
        let src = if signature.src.is_empty() {
            (self.keyword(&INTERP_PARAMETERS))
                .and_then(|code| InterpParameter::from_bits(code as u32))
                .map(InterpSource::Parameter)
                .ok_or_else(|| self.expected("p0, p10 or p20"))?
        } else {
            InterpSource::Barycentric(self.signed_vgpr(&mut signs, 0)?)
        };
        self.eat(",");
        let (attribute, channel) = attribute(&self.peek().text.to_ascii_lowercase())
            .ok_or_else(|| self.expected("an attribute from attr0.x to attr32.w"))?;
        self.bump();
        if signature.src.len() > 1 {
            long.addend = self.signed_vgpr(&mut signs, 1)?;
        }
        (long.abs, long.neg) = (signs.abs, signs.neg);
        self.modifiers(|p| {
            Ok(p.flag([("high", &mut long.high)])
                || p.result_modifier(&mut long.clamp, &mut long.omod)?)
        })?;
        let is_long = signature.layout == Layout::Interp
            || form == Some(VectorForm::Long)
            || long != LongInterp::default();
        if is_long && (form == Some(VectorForm::Short) || !self.isa.is_rdna()) {
            return Err(self.fault("only the _e64 form of GFX10 takes modifiers"));
        }
        Ok(Interp {
            long: is_long.then_some(long),
            vdst,
            src,
            attribute,
            channel,
        })
    }

    pub(super) fn export(&mut self) -> Result<Export> {
        let target = ((0..64).filter_map(ExportTarget::from_bits))
            .find(|target| self.eat(&target.to_string()))
            .ok_or_else(|| {
                self.expected("mrt0-7, mrtz, null, pos0-3, param0-31, or on GFX10 prim or pos4")
            })?;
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

fn without_operands(form: VectorForm) -> VectorAlu {
    VectorAlu {
        vdst: None,
        sdst: None,
        src: [Operand::UNUSED; 3],
        abs: 0,
        neg: 0,
        clamp: false,
        omod: OutputModifier::None,
        form,
    }
}

fn fits_short_form(isa: Isa, alu: &VectorAlu, opcode: Opcode) -> bool {
    let signature = opcode.signature();
    let sources_fit = match (signature.layout, signature.src, alu.src) {
        (Layout::ReadLane | Layout::WriteLane, ..) | (_, [] | [_], _) => true,
        (Layout::ConstantFactor, _, [.., addend]) => matches!(addend, Operand::Vgpr(_)),
        (_, [.., Type::Mask], [.., mask]) if mask != VCC => false,
        (.., [_, second, _]) => matches!(second, Operand::Vgpr(_)),
    };
    let writes_mask = isa.names_mask(signature);
    isa.place(opcode).0 != Encoding::Vop3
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
