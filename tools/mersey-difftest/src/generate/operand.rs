//! Chooses registers and constants, each from a class that suits its use.

use mersey_gcn::{Isa, Type};

use super::builder::{Builder, Flow};
use super::{Style, sgprs, values, vgprs};
use crate::tolerance::Comparison;

/// The first register of a result that is stored at once.
pub(super) const RESULT: u8 = 24;

impl Builder {
    /// The first of `dwords` exact vector registers.
    pub fn exact(&mut self, dwords: u8) -> u8 {
        self.rng.u8(8..=16 - dwords)
    }

    pub fn exact_vgprs(&mut self, dwords: u8) -> String {
        vgprs(self.exact(dwords), dwords)
    }

    /// The first register of a float of the class that is known only as a number.
    pub fn float(&mut self, ty: Type) -> u8 {
        match ty {
            Type::F64 => self.pick(&[20, 22]),
            _ => self.rng.u8(16..20),
        }
    }

    /// The first of `dwords` exact scalar registers.
    pub fn scalar(&mut self, dwords: u8) -> u8 {
        32 + dwords * self.rng.u8(..8 / dwords)
    }

    /// Scalar registers to read as a number. In a wild program they may hold a mask.
    pub fn scalar_source(&mut self, dwords: u8) -> String {
        if self.style != Style::Wild || self.rng.bool() {
            return sgprs(self.scalar(dwords), dwords);
        }
        if self.gfx10_one_in(12) {
            return "null".into();
        }
        let choices: &[_] = match dwords {
            1 => &[
                "s40", "s43", "vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "scc", "vccz", "execz",
            ],
            _ => &["s[40:41]", "s[42:43]", "vcc", "exec"],
        };
        self.pick(choices).into()
    }

    /// Registers to read as a mask. In a wild program they may hold a number.
    pub fn mask_source(&mut self) -> String {
        match self.style {
            Style::Wild if self.isa == Isa::Rdna32 => self
                .pick(&[
                    "s33", "s36", "s39", "s40", "s41", "s42", "vcc_lo", "vcc_hi", "exec_lo",
                ])
                .into(),
            Style::Wild => self.scalar_source(2),
            _ => self.pick(&["s[40:41]", "s[42:43]"]).into(),
        }
    }

    /// Whether a statement here may leave a scalar behind. Under a skipped branch, its value would
    /// depend on the other lanes.
    pub fn keeps_scalars(&self) -> bool {
        match self.style {
            Style::Wild => true,
            Style::Directed => false,
            _ => self.flow != Flow::Divergent,
        }
    }

    pub fn inline_constant(&mut self, ty: Type) -> String {
        match ty.is_float() && !self.one_in(4) {
            true if self.isa != Isa::Base && self.one_in(4) => "0.15915494309189532".into(),
            true => self
                .pick(&["0.5", "-0.5", "1.0", "-1.0", "2.0", "-4.0"])
                .into(),
            false => self
                .pick(&[0, 0, 1, -1, 2, 5, 16, 31, 32, 63, 64, -16])
                .to_string(),
        }
    }

    pub fn literal(&mut self, ty: Type) -> String {
        match self.rng.bool() {
            true => format!("{:#x}", values::nth(ty, self.rng.usize(..))[0]),
            false => format!("{:#x}", values::word(&mut self.rng)),
        }
    }

    /// Leaves an exact value, with only the bits of `mask`, in a register.
    pub fn masked(&mut self, register: u8, mask: u32) {
        emit!(self, "v_and_b32 v{register}, {mask:#x}, v{}", self.exact(1));
    }

    /// Makes a float of moderate size from exact registers.
    pub fn moderate(&mut self, first: u8, source: u8, ty: Type) {
        let (top, from) = (first + ty.dwords() - 1, source + ty.dwords() - 1);
        let [kept, set]: [u32; 2] = match ty {
            Type::F64 => [0x81ff_ffff, 0x3e00_0000],
            _ => [0x87ff_ffff, 0x3800_0000],
        };
        if ty == Type::F64 {
            emit!(self, "v_mov_b32 v{first}, v{source}");
        }
        emit!(
            self,
            "v_and_b32 v{top}, {kept:#x}, v{from} / v_or_b32 v{top}, {set:#x}, v{top}"
        );
    }

    /// Writes an exact result through `write`, which is given the registers.
    pub fn exact_result(&mut self, dwords: u8, write: impl FnOnce(&mut Self, String)) {
        if self.style != Style::Directed {
            let first = self.exact(dwords);
            return write(self, vgprs(first, dwords));
        }
        // Lanes that the instruction leaves alone must have a value too.
        (RESULT..RESULT + dwords).for_each(|it| emit!(self, "v_mov_b32 v{it}, v{}", it - 12));
        write(self, vgprs(RESULT, dwords));
        (RESULT..RESULT + dwords).for_each(|it| self.observe(it, Comparison::Bits));
    }

    /// Makes the results depend on a dword.
    pub fn absorb(&mut self, source: &str) {
        let other = self.exact(1);
        match self.style {
            Style::Directed => {
                self.exact_result(1, |it, dst| emit!(it, "v_mov_b32 {dst}, {source}"))
            }
            _ => emit!(self, "v_xor_b32 v{other}, {source}, v{other}"),
        }
    }

    /// Makes each lane's results depend on its bit of a mask.
    pub fn absorb_mask(&mut self, mask: &str) {
        emit!(self, "v_cndmask_b32 v7, 0, 1, {mask}");
        self.absorb("v7");
    }
}
