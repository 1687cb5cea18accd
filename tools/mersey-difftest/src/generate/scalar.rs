//! Scalar arithmetic.

use mersey_gcn::{Effects, Layout, Opcode, Type};

use super::builder::Builder;
use super::{Sources, Style, sgprs};

impl Builder {
    pub fn scalar_operation(&mut self, opcode: Opcode) {
        use Opcode::*;
        let signature = opcode.signature();
        let dwords = signature.dst.map_or(0, Type::dwords);
        let wild = self.style == Style::Wild;
        if matches!(
            opcode,
            SMovrelsB32 | SMovrelsB64 | SMovreldB32 | SMovreldB64
        ) {
            emit!(self, "s_and_b32 m0, s{}, {}", self.scalar(1), 4 - dwords);
        }
        if matches!(opcode, SMovreldB32 | SMovreldB64) {
            emit!(
                self,
                "{opcode} {}, {}",
                sgprs(36, dwords),
                self.scalar_source(dwords)
            );
            return self.absorb("s38");
        }
        if opcode == SMovrelsd2B32 {
            emit!(
                self,
                "s_and_b32 m0, s{}, 0x30003 / {opcode} s36, s32",
                self.scalar(1)
            );
            return self.absorb("s38");
        }
        let keeps = self.keeps_scalars();
        let dst = match dwords {
            0 => None,
            _ if self.sources == Sources::Any
                && signature.layout == Layout::Plain
                && self.gfx10_one_in(16) =>
            {
                Some("null".into())
            }
            _ if !keeps => Some(sgprs(44, dwords)),
            1 if wild && self.one_in(4) => {
                Some(self.pick(&["vcc_lo", "vcc_hi", "s41", "s42"]).into())
            }
            2 if wild && self.one_in(3) => Some(self.pick(&["vcc", "s[40:41]", "s[42:43]"]).into()),
            _ => Some(sgprs(self.scalar(dwords), dwords)),
        };
        if !keeps && dwords > 0 {
            self.lines("s_mov_b64 s[44:45], s[32:33]");
        }
        if !wild {
            self.lines("s_bitcmp1_b32 s39, 0");
        }
        let constant = format!("{:#x}", super::values::word(&mut self.rng) & 0xffff);
        let sources = match signature.layout {
            Layout::MoveK | Layout::UpdateK => vec![constant],
            Layout::CompareK => vec![sgprs(self.scalar(1), 1), constant],
            _ if signature.effects.contains(Effects::READS_M0) => vec![sgprs(32, dwords)],
            _ => self.scalar_sources(signature.src),
        };
        emit!(
            self,
            "{opcode} {}",
            Vec::from_iter(dst.into_iter().chain(sources)).join(", ")
        );
        if !keeps {
            (44..44 + dwords).for_each(|number| self.absorb(&sgprs(number, 1)));
        }
        if self.style == Style::Directed || dwords == 0 || self.one_in(3) {
            self.lines("s_cselect_b32 s44, 1, 0");
            self.absorb("s44");
        }
    }

    fn scalar_sources(&mut self, types: &[Type]) -> Vec<String> {
        let literal = self.rng.usize(..4);
        let source = |(index, ty): (usize, &Type)| match ty.dwords() {
            dwords if self.sources != Sources::Any => sgprs(32 + 2 * index as u8, dwords),
            1 if index == literal => self.literal(*ty),
            _ if self.one_in(4) => self.inline_constant(*ty),
            dwords => self.scalar_source(dwords),
        };
        types.iter().enumerate().map(source).collect()
    }

    /// Boolean algebra on the two masks, as a compiler does it.
    pub fn combine_masks(&mut self) {
        let logic = self.pick(&["and", "or", "xor", "andn2", "orn2", "nand", "nor", "xnor"]);
        let dst = self.pick(&["s[40:41]", "s[42:43]"]);
        self.condition();
        emit!(self, "s_{logic}_mask {dst}, vcc, {}", self.mask_source());
    }
}
