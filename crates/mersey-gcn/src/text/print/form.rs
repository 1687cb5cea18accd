//! The modifiers of the vector ALU forms that GFX7 lacks, in LLVM's order.

use std::fmt;

use super::Line;
use crate::instruction::*;
use crate::text::keywords::{FILLS, PARTS};

impl Line<'_, '_> {
    /// `count` numbers of `width` bits, the lowest first.
    pub(super) fn list(
        &mut self,
        name: &str,
        bits: impl Into<u32>,
        count: usize,
        width: usize,
    ) -> fmt::Result {
        let bits = bits.into();
        write!(self.f, " {name}:")?;
        for index in 0..count {
            let before = if index == 0 { '[' } else { ',' };
            let entry = (bits >> (width * index)) % (1 << width);
            write!(self.f, "{before}{}", entry)?;
        }
        self.f.write_str("]")
    }

    /// What comes before `clamp`.
    pub(super) fn half_modifiers(&mut self, alu: &VectorAlu) -> fmt::Result {
        let count = self.signature.src.len();
        match alu.form {
            VectorForm::HighHalves(bits) if self.signature.layout == Layout::Permute => {
                self.list("op_sel", bits, 2, 1)
            }
            VectorForm::HighHalves(bits) => {
                let result = u8::from(bits & VectorForm::HIGH_RESULT != 0) << count;
                let bits = bits & !VectorForm::HIGH_RESULT | result;
                self.list("op_sel", bits, count + 1, 1)
            }
            VectorForm::Packed(packed) => {
                let is_mixed = self.signature.layout == Layout::Mixed;
                let lists = [
                    ("op_sel", packed.op_sel, 0),
                    (
                        "op_sel_hi",
                        packed.op_sel_hi,
                        self.signature.usual_op_sel_hi(),
                    ),
                    ("neg_lo", if is_mixed { 0 } else { alu.neg }, 0),
                    ("neg_hi", packed.neg_hi, 0),
                ];
                (lists.into_iter().filter(|(_, bits, usual)| bits != usual))
                    .try_for_each(|(name, bits, _)| self.list(name, bits, count, 1))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn sdwa(&mut self, sdwa: Sdwa) -> fmt::Result {
        if self.signature.dst.is_some() {
            let (place, fill) = (PARTS[sdwa.dst.place()], FILLS[sdwa.dst.fill() as usize]);
            write!(self.f, " dst_sel:{place} dst_unused:{fill}")?;
        }
        let parts = sdwa.src.iter().take(self.signature.src.len());
        (parts.enumerate())
            .try_for_each(|(index, part)| write!(self.f, " src{index}_sel:{}", PARTS[part.place()]))
    }

    pub(super) fn dpp(&mut self, dpp: Dpp) -> fmt::Result {
        match dpp.pattern {
            LanePattern::Quad(lanes) => self.list("quad_perm", lanes, 4, 2),
            LanePattern::ShiftLeft(count) => self.nonzero("row_shl", count),
            LanePattern::ShiftRight(count) => self.nonzero("row_shr", count),
            LanePattern::RotateRight(count) => self.nonzero("row_ror", count),
            LanePattern::Mirror => self.f.write_str(" row_mirror"),
            LanePattern::HalfMirror => self.f.write_str(" row_half_mirror"),
            LanePattern::Share(lane) => write!(self.f, " row_share:{lane}"),
            LanePattern::Xor(bits) => write!(self.f, " row_xmask:{bits}"),
        }?;
        let (rows, banks) = (dpp.row_mask(), dpp.bank_mask());
        write!(self.f, " row_mask:{rows:#x} bank_mask:{banks:#x}")?;
        self.nonzero("bound_ctrl", dpp.reads_zero())?;
        self.nonzero("fi", dpp.absence.contains(Absence::READS_INACTIVE))
    }
}
