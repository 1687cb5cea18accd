//! Vector ALU instructions, written from their signatures.

use mersey_gcn::{Effects, Encoding, Family, Layout, Opcode, Type};

use super::builder::{Builder, Flow};
use super::operand::RESULT;
use super::{Sources, Style, precision, sgprs, vgprs};
use crate::tolerance::Comparison;

/// Whether `clamp` saturates an opcode's 32-bit integer on GFX10.
pub(super) fn saturates(opcode: Opcode) -> bool {
    use Opcode::*;
    let is_dot = opcode.signature().layout == Layout::Dot && opcode != VDot2F32F16;
    is_dot
        || matches!(
            opcode,
            VAddNcU32
                | VSubNcU32
                | VSubrevNcU32
                | VAddNcI32
                | VSubNcI32
                | VAddCoU32
                | VSubCoU32
                | VSubrevCoU32
                | VAddcU32
                | VSubbU32
                | VSubbrevU32
                | VMulU32U24
                | VMulI32I24
                | VMadU32U24
                | VMadI32I24
                | VMadU32U16
                | VMadI32I16
                | VSadU8
                | VSadHiU8
                | VSadU16
                | VSadU32
                | VMsadU8
        )
}

/// Whether an opcode is a fused multiply-add of singles.
pub(super) fn is_fused(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        VFmaF32 | VFmacF32 | VFmaakF32 | VFmamkF32 | VFmaMixF32 | VFmaMixloF16 | VFmaMixhiF16
    )
}

impl Builder {
    pub fn vector_operation(&mut self, opcode: Opcode) {
        use Opcode::*;
        if opcode == VDivFixupF16 {
            return self.half_division();
        }
        if let Some(form) = self.form(opcode) {
            return self.operation_in_form(opcode, form);
        }
        match opcode {
            VPermlane16B32 | VPermlanex16B32 => self.permute_rows(opcode),
            VSwapB32 | VSwaprelB32 | VMovrelsd2B32 => self.move_with_two_indices(opcode),
            VNop | VClrexcp | VPipeflush => emit!(self, "{opcode}"),
            VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32 => self.lane_access(opcode),
            VMovrelsB32 | VMovreldB32 | VMovrelsdB32 => self.relative_move(opcode),
            VDivScaleF32 | VDivFmasF32 | VDivFixupF32 => self.division(Type::F32),
            VDivScaleF64 | VDivFmasF64 | VDivFixupF64 => self.division(Type::F64),
            _ if matches!(opcode.family(), Family::VectorCompare(_)) => self.compare(opcode),
            _ => self.arithmetic(opcode),
        }
    }

    /// Whether to use the long encoding, which has modifiers, and on GFX7 no literal.
    fn is_long(&mut self, opcode: Opcode) -> bool {
        let wanted = match self.sources {
            Sources::Inputs => false,
            Sources::Modified => true,
            Sources::Any => self.one_in(3),
        };
        self.isa.place(opcode).0 == Encoding::Vop3
            || (wanted && self.isa.vop3_number(opcode).is_some())
    }

    fn arithmetic(&mut self, opcode: Opcode) {
        let signature = opcode.signature();
        let ty = signature.dst.expect("arithmetic has a result");
        let long = self.is_long(opcode);
        let mut operands = self.vector_sources(opcode, long);
        let carry =
            (signature.effects.contains(Effects::WRITES_MASK)).then(|| self.mask_result(long));
        operands.splice(..0, carry.clone());
        let mut text = operands.join(", ");
        let mut comparison = precision::of(opcode);
        if let Comparison::Rounded(_) | Comparison::Value(_) = comparison
            && long
            && self.sources != Sources::Inputs
        {
            text += self.pick(&[
                "",
                "",
                "",
                " clamp",
                " mul:2",
                " mul:4",
                " div:2",
                " clamp mul:2",
            ]);
            if text.contains("clamp") {
                comparison = Comparison::Value(ty);
            }
        }
        if long && saturates(opcode) && self.gfx10_one_in(2) {
            text += " clamp";
        }
        let reads_dst =
            signature.layout == Layout::Accumulate || ty.is_narrow() && self.isa.is_rdna();
        match comparison {
            Comparison::Bits => {
                self.exact_result(ty.dwords(), |it, dst| emit!(it, "{opcode} {dst}, {text}"));
            }
            Comparison::Rounded(_) | Comparison::Value(_) if self.style != Style::Directed => {
                let first = self.float(ty);
                self.floats.insert((first, ty.dwords()));
                emit!(self, "{opcode} {}, {text}", vgprs(first, ty.dwords()));
            }
            _ => {
                if reads_dst {
                    emit!(self, "v_mov_b32 v{RESULT}, v12");
                }
                emit!(self, "{opcode} {}, {text}", vgprs(RESULT, ty.dwords()));
                self.observe(RESULT, comparison);
            }
        }
        if let Some(carry) = carry {
            self.absorb_mask(&carry);
        }
    }

    fn mask_result(&mut self, long: bool) -> String {
        match long {
            false => "vcc".into(),
            true if self.gfx10_one_in(12) => "null".into(),
            true if !self.keeps_scalars() => "s[44:45]".into(),
            true if self.style == Style::Wild && self.rng.bool() => sgprs(self.scalar(2), 2),
            true => self.pick(&["s[40:41]", "s[42:43]"]).into(),
        }
    }

    fn compare(&mut self, opcode: Opcode) {
        let long = self.is_long(opcode);
        let sources = self.vector_sources(opcode, long).join(", ");
        let mask = self.mask_result(long);
        if !opcode.signature().effects.contains(Effects::WRITES_EXEC) {
            emit!(self, "{opcode} {mask}, {sources}");
            return self.absorb_mask(&mask);
        }
        let saved = self.saved(0);
        emit!(
            self,
            "s_mov_mask {saved}, exec / {opcode} {mask}, {sources}"
        );
        match self.style {
            _ if !self.isa.is_rdna() => self.absorb_mask(&mask),
            // GFX10 must leave it alone.
            Style::Wild | Style::Directed => self.absorb_mask("vcc"),
            _ => {}
        }
        self.body(Flow::Divergent);
        emit!(self, "s_mov_mask exec, {saved}");
    }

    /// The sources as they are written, with any instructions that prepare them.
    fn vector_sources(&mut self, opcode: Opcode, long: bool) -> Vec<String> {
        let signature = opcode.signature();
        let literal = match signature.layout {
            Layout::ConstantFactor => Some(1),
            Layout::ConstantAddend => Some(2),
            _ => None,
        };
        // An instruction reads one scalar value at most. On GFX10 it reads two, unless it is a 64-bit shift.
        let is_shift = matches!(
            opcode,
            Opcode::VLshlrevB64 | Opcode::VLshrrevB64 | Opcode::VAshrrevI64
        );
        let mut scalars = 1 + u8::from(self.isa.is_rdna() && !is_shift)
            - u8::from(literal.is_some() || signature.src.contains(&Type::Mask));
        let mut takes_literal = literal.is_none() && (!long || self.isa.is_rdna());
        let count = signature.src.len() - usize::from(signature.layout == Layout::Accumulate);
        let mut sources = Vec::new();
        for (index, &ty) in signature.src[..count].iter().enumerate() {
            let dwords = ty.dwords();
            let flexible = self.sources == Sources::Any && (long || index == 0) && ty != Type::F16;
            let register = match self.sources {
                Sources::Any => self.exact(dwords),
                _ => 8 + 2 * index as u8,
            };
            let mut source = match (self.prepared(opcode, index, register), self.rng.u8(..10)) {
                _ if literal == Some(index) && is_fused(opcode) && !self.fused_fma => {
                    self.pick(&["0x40490000", "0xbe2aa000"]).into()
                }
                (Some(first), _) => vgprs(first, dwords),
                _ if literal == Some(index) => self.literal(ty),
                _ if ty == Type::Mask && long => self.mask_source(),
                _ if ty == Type::Mask => {
                    emit!(self, "s_mov_mask vcc, {}", self.mask_source());
                    "vcc".into()
                }
                (_, 0) if flexible && dwords <= 2 => self.inline_constant(ty),
                (_, 1 | 2) if flexible && scalars > 0 && dwords <= 2 => {
                    scalars -= 1;
                    match takes_literal && dwords == 1 && self.rng.bool() {
                        true => {
                            takes_literal = false;
                            self.literal(ty)
                        }
                        false => self.scalar_source(dwords),
                    }
                }
                (_, 3..7)
                    if matches!(ty, Type::F32 | Type::F64)
                        && self.style != Style::Directed
                        && precision::reads_only_numbers(opcode) =>
                {
                    vgprs(self.float(ty), dwords)
                }
                _ => vgprs(register, dwords),
            };
            let signed = ty.is_float() || (opcode == Opcode::VCndmaskB32 && ty != Type::Mask);
            if signed && long && self.sources != Sources::Inputs {
                let form = self.pick(&["_", "_", "neg(_)", "abs(_)", "-|_|"]);
                source = form.replace('_', &source);
            }
            sources.push(source);
        }
        sources
    }

    /// Brings a source into the range where all hosts agree, if the opcode has one.
    pub fn prepared(&mut self, opcode: Opcode, index: usize, source: u8) -> Option<u8> {
        let first = 2 + 2 * index as u8;
        match (opcode, index) {
            // Short factors have an exact product, so it does not matter whether that is rounded.
            (_, 0 | 1) if is_fused(opcode) && !self.fused_fma => {
                self.moderate(first, source, Type::F32);
                emit!(self, "v_and_b32 v{first}, 0xfffff000, v{first}");
            }
            (Opcode::VFmaF64, 0 | 1) if !self.fused_fma => {
                self.moderate(first, source, Type::F64);
                emit!(self, "v_mov_b32 v{first}, 0");
            }
            _ => return None,
        }
        Some(first)
    }

    fn relative_move(&mut self, opcode: Opcode) {
        emit!(self, "s_and_b32 m0, s{}, 3", self.scalar(1));
        let (source, dst) = (self.rng.u8(8..=12), self.rng.u8(8..=12));
        // With an index whose bound cannot be seen, enough moves put the registers in an array.
        let is_hidden = self.rng.bool();
        if is_hidden {
            emit!(
                self,
                "s_andn2_b32 s44, s{0}, 3 / s_sub_u32 m0, s{0}, s44",
                self.scalar(1)
            );
        }
        for _ in 0..if is_hidden { 8 } else { 1 } {
            emit!(self, "{opcode} v{dst}, v{source}");
        }
        if self.style == Style::Directed {
            (dst..dst + 4).for_each(|register| self.observe(register, Comparison::Bits));
        }
    }

    fn move_with_two_indices(&mut self, opcode: Opcode) {
        let (source, dst) = (self.rng.u8(8..=12), self.rng.u8(8..=12));
        emit!(
            self,
            "s_and_b32 m0, s{}, 0x30003 / {opcode} v{dst}, v{source}",
            self.scalar(1)
        );
        if self.style == Style::Directed {
            (8..16).for_each(|register| self.observe(register, Comparison::Bits));
        }
    }

    /// A division of halves as compilers write it, by way of singles.
    fn half_division(&mut self) {
        emit!(self, "v_cvt_f32_f16 v2, v8 / v_cvt_f32_f16 v3, v10 / v_rcp_f32 v3, v3 / v_mul_f32 v2, v2, v3
    v_mov_b32 v{RESULT}, v12 / v_cvt_f16_f32 v{RESULT}, v2 / v_div_fixup_f16 v{RESULT}, v{RESULT}, v10, v8");
        self.observe(RESULT, precision::of(Opcode::VDivFixupF16));
    }

    /// The whole sequence of a division, since its steps mean nothing apart. The operands are
    /// moderate, or else zeros, infinities and NaNs.
    fn division(&mut self, ty: Type) {
        let dwords = ty.dwords();
        let f = if ty == Type::F64 { "f64" } else { "f32" };
        self.lines("v_mov_b32 v7, 0x267");
        for (first, source) in [(2, 8), (4, 10)] {
            let (top, from) = (first + dwords - 1, source + dwords - 1);
            self.moderate(first, source, ty);
            emit!(self, "v_cmp_class_{f} vcc, {}, v7", vgprs(source, dwords));
            emit!(self, "v_cndmask_b32 v{top}, v{top}, v{from}, vcc");
        }
        let [x, y, d, n, r, e, q, result] =
            [2, 4, 32, 34, 36, 38, 40, RESULT].map(|it| vgprs(it, dwords));
        let switches = ty == Type::F32 && self.rng.bool();
        let denormals = |it: &mut Self, mode: u32| {
            if switches && it.isa.is_rdna() {
                emit!(it, "s_denorm_mode {}", mode | it.mode_bits(6) << 2);
            } else if switches {
                emit!(it, "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), {mode}");
            }
        };
        emit!(
            self,
            "v_div_scale_{f} {d}, s[44:45], {y}, {y}, {x} / v_div_scale_{f} {n}, vcc, {x}, {y}, {x}
             v_rcp_{f} {r}, {d}"
        );
        denormals(self, 3);
        emit!(
            self,
            "v_fma_{f} {e}, -{d}, {r}, 1.0 / v_fma_{f} {r}, {e}, {r}, {r} / v_mul_{f} {q}, {n}, {r}
             v_fma_{f} {e}, -{d}, {q}, {n} / v_fma_{f} {q}, {e}, {r}, {q}
             v_fma_{f} {e}, -{d}, {q}, {n}"
        );
        denormals(self, self.mode_bits(4));
        emit!(
            self,
            "v_div_fmas_{f} {q}, {e}, {r}, {q} / v_div_fixup_{f} {result}, {q}, {y}, {x}
             s_mov_mask vcc, 0"
        );
        self.observe(RESULT, precision::near(ty, 1.0));
    }
}
