//! The modifiers of the vector ALU forms that GFX7 lacks. One of them chooses its form, as a suffix does.

use super::{Parser, Result};
use crate::instruction::*;
use crate::text::keywords::{FILLS, PARTS};

/// What `_sdwa` means without modifiers.
pub(super) const PLAIN_SDWA: Sdwa = Sdwa {
    src: [Part::WHOLE; 2],
    dst: Part::WHOLE.with_fill(Fill::Kept),
};

/// What `_dpp` means without modifiers: each lane reads itself.
pub(super) const PLAIN_DPP: Dpp = Dpp {
    pattern: LanePattern::Quad(0b11_10_01_00),
    absence: Absence::empty(),
    masks: u8::MAX,
};

pub(super) const NO_SUCH_FORM: &str = "this instruction has no _sdwa or _dpp form";
const OTHER_FORM: &str = "this modifier belongs to another form of the instruction";

/// Whether an opcode has a form, if that is SDWA or DPP. The decoder tells Neo from the base set.
pub(super) fn exists(isa: Isa, opcode: Opcode, form: VectorForm) -> bool {
    let isa = if isa == Isa::Base { Isa::Neo } else { isa };
    match form {
        VectorForm::Sdwa(_) => isa.has_sdwa(opcode),
        VectorForm::Dpp(_) | VectorForm::Dpp8(_) | VectorForm::Dpp8Inactive(_) => {
            isa.has_dpp(opcode)
        }
        _ => true,
    }
}

impl Parser<'_, '_> {
    /// Makes `form` SDWA.
    pub(super) fn sdwa<'f>(&self, form: &'f mut VectorForm) -> Result<&'f mut Sdwa> {
        if *form == VectorForm::Short {
            *form = VectorForm::Sdwa(PLAIN_SDWA);
        }
        match form {
            VectorForm::Sdwa(sdwa) => Ok(sdwa),
            _ => Err(self.fault(OTHER_FORM)),
        }
    }

    /// Makes `form` DPP.
    fn dpp<'f>(&self, form: &'f mut VectorForm) -> Result<&'f mut Dpp> {
        if *form == VectorForm::Short {
            *form = VectorForm::Dpp(PLAIN_DPP);
        }
        match form {
            VectorForm::Dpp(dpp) => Ok(dpp),
            _ => Err(self.fault(OTHER_FORM)),
        }
    }

    pub(super) fn sdwa_modifier(&mut self, form: &mut VectorForm) -> Result<bool> {
        let part = if self.eat_pair("dst_sel", ":") {
            &mut self.sdwa(form)?.dst
        } else if self.eat_pair("src0_sel", ":") {
            &mut self.sdwa(form)?.src[0]
        } else if self.eat_pair("src1_sel", ":") {
            &mut self.sdwa(form)?.src[1]
        } else if self.eat_pair("dst_unused", ":") {
            let fill = (self.keyword(&FILLS)).ok_or_else(|| self.expected(&FILLS.join(", ")))?;
            let dst = &mut self.sdwa(form)?.dst;
            *dst = dst.with_fill(Fill::from_bits(fill as u32));
            return Ok(true);
        } else {
            return Ok(false);
        };
        let place = (self.keyword(&PARTS)).ok_or_else(|| self.expected(&PARTS.join(", ")))?;
        *part = part.with_place(place);
        Ok(true)
    }

    pub(super) fn dpp_modifier(&mut self, form: &mut VectorForm) -> Result<bool> {
        if let Some(pattern) = self.lane_pattern()? {
            self.dpp(form)?.pattern = pattern;
        } else if self.eat_pair("row_mask", ":") {
            let dpp = self.dpp(form)?;
            dpp.masks = 16 * self.integer(0..=15)? as u8 + dpp.bank_mask();
        } else if self.eat_pair("bank_mask", ":") {
            let dpp = self.dpp(form)?;
            dpp.masks = 16 * dpp.row_mask() + self.integer(0..=15)? as u8;
        } else if self.eat_pair("bound_ctrl", ":") {
            // AMD's tools write 0, for the value that is read. LLVM takes that and 1 alike.
            self.integer(0..=1)?;
            self.dpp(form)?.absence |= Absence::READS_ZERO;
        } else if self.isa.is_rdna() && self.eat_pair("dpp8", ":") {
            if *self.dpp(form)? != PLAIN_DPP {
                return Err(self.fault(OTHER_FORM));
            }
            *form = VectorForm::Dpp8(Octet::from_bits(self.packed_list(8, 3)?));
        } else if self.isa.is_rdna() && self.eat_pair("fi", ":") {
            match (self.integer(0..=1)?, *form) {
                (0, _) => {}
                (_, VectorForm::Dpp8(lanes)) => *form = VectorForm::Dpp8Inactive(lanes),
                _ => self.dpp(form)?.absence |= Absence::READS_INACTIVE,
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn lane_pattern(&mut self) -> Result<Option<LanePattern>> {
        Ok(Some(if self.eat_pair("quad_perm", ":") {
            LanePattern::Quad(self.packed_list(4, 2)? as u8)
        } else if self.eat_pair("row_shl", ":") {
            LanePattern::ShiftLeft(self.integer(1..=15)? as u8)
        } else if self.eat_pair("row_shr", ":") {
            LanePattern::ShiftRight(self.integer(1..=15)? as u8)
        } else if self.eat_pair("row_ror", ":") {
            LanePattern::RotateRight(self.integer(1..=15)? as u8)
        } else if self.isa.is_rdna() && self.eat_pair("row_share", ":") {
            LanePattern::Share(self.integer(0..=15)? as u8)
        } else if self.isa.is_rdna() && self.eat_pair("row_xmask", ":") {
            LanePattern::Xor(self.integer(0..=15)? as u8)
        } else if self.eat("row_mirror") {
            LanePattern::Mirror
        } else if self.eat("row_half_mirror") {
            LanePattern::HalfMirror
        } else {
            return Ok(None);
        }))
    }

    /// The `op_sel` of VOP3, or a modifier of VOP3P.
    pub(super) fn half_modifier(
        &mut self,
        form: &mut VectorForm,
        neg: &mut u8,
        signature: &Signature,
    ) -> Result<bool> {
        let count = signature.src.len();
        match form {
            VectorForm::Packed(packed) => {
                let lists = [
                    ("op_sel", &mut packed.op_sel),
                    ("op_sel_hi", &mut packed.op_sel_hi),
                    ("neg_lo", neg),
                    ("neg_hi", &mut packed.neg_hi),
                ];
                let known = if signature.layout == Layout::Mixed {
                    2
                } else {
                    4
                };
                let mut lists = lists.into_iter().take(known);
                let Some((_, bits)) = lists.find(|list| self.eat_pair(list.0, ":")) else {
                    return Ok(false);
                };
                *bits = self.packed_list(count, 1)? as u8;
            }
            VectorForm::Short | VectorForm::Long if self.eat_pair("op_sel", ":") => {
                if signature.layout == Layout::Permute {
                    *form = VectorForm::long(self.packed_list(2, 1)? as u8);
                    return Ok(true);
                }
                let bits = self.packed_list(count + 1, 1)? as u8;
                let result = (bits >> count) * VectorForm::HIGH_RESULT;
                *form = VectorForm::long(bits & !(1 << count) | result);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `count` numbers of `width` bits in brackets, the first lowest.
    fn packed_list(&mut self, count: usize, width: usize) -> Result<u32> {
        let mut bits = 0;
        for index in 0..count {
            self.expect(if index == 0 { "[" } else { "," })?;
            bits |= (self.integer(0..=(1 << width) - 1)? as u32) << (width * index);
        }
        self.expect("]")?;
        Ok(bits)
    }
}
