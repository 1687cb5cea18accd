//! Vector ALU instructions, written from their signatures.

use mersey_gcn::{Effects, Encoding, Family, Layout, Opcode, Type};

use super::builder::{Builder, Flow};
use super::operand::RESULT;
use super::{Sources, Style, precision, sgprs, vgprs};
use crate::tolerance::Comparison;

impl Builder {
    pub fn vector_operation(&mut self, opcode: Opcode) {
        use Opcode::*;
        if let Some(form) = self.neo_form(opcode) {
            return self.neo_operation(opcode, form);
        }
        match opcode {
            VNop | VClrexcp => emit!(self, "{opcode}"),
            VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32 => self.lane_access(opcode),
            VMovrelsB32 | VMovreldB32 | VMovrelsdB32 => self.relative_move(opcode),
            VDivScaleF32 | VDivFmasF32 | VDivFixupF32 => self.division(Type::F32),
            VDivScaleF64 | VDivFmasF64 | VDivFixupF64 => self.division(Type::F64),
            _ if matches!(opcode.family(), Family::VectorCompare(_)) => self.compare(opcode),
            _ => self.arithmetic(opcode),
        }
    }

    /// Whether to use the long encoding, which has modifiers but no literal.
    fn is_long(&mut self, opcode: Opcode) -> bool {
        let wanted = match self.sources {
            Sources::Inputs => false,
            Sources::Modified => true,
            Sources::Any => self.one_in(3),
        };
        opcode.encoding() == Encoding::Vop3 || (wanted && opcode.info().vop3_number().is_some())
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
        let accumulates = signature.layout == Layout::Accumulate;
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
                if accumulates {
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
        emit!(self, "s_mov_b64 {saved}, exec / {opcode} {mask}, {sources}");
        self.absorb_mask(&mask);
        self.body(Flow::Divergent);
        emit!(self, "s_mov_b64 exec, {saved}");
    }

    /// The sources as they are written, with any instructions that prepare them.
    fn vector_sources(&mut self, opcode: Opcode, long: bool) -> Vec<String> {
        let signature = opcode.signature();
        let literal = match signature.layout {
            Layout::ConstantFactor => Some(1),
            Layout::ConstantAddend => Some(2),
            _ => None,
        };
        // An instruction reads one scalar value at most.
        let mut scalar_free = literal.is_none() && !signature.src.contains(&Type::Mask);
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
                (Some(first), _) => vgprs(first, dwords),
                _ if literal == Some(index) => self.literal(ty),
                _ if ty == Type::Mask && long => self.mask_source(),
                _ if ty == Type::Mask => {
                    emit!(self, "s_mov_b64 vcc, {}", self.mask_source());
                    "vcc".into()
                }
                (_, 0) if flexible && dwords <= 2 => self.inline_constant(ty),
                (_, 1 | 2) if flexible && scalar_free && dwords <= 2 => {
                    scalar_free = false;
                    match !long && dwords == 1 && self.rng.bool() {
                        true => self.literal(ty),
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
    fn prepared(&mut self, opcode: Opcode, index: usize, source: u8) -> Option<u8> {
        let first = 2 + 2 * index as u8;
        match (opcode, index) {
            // Short factors have an exact product, so it does not matter whether that is rounded.
            (Opcode::VFmaF32, 0 | 1) if !self.fused_fma => {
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
            if switches {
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
             s_mov_b64 vcc, 0"
        );
        self.observe(RESULT, precision::near(ty, 1.0));
    }
}
