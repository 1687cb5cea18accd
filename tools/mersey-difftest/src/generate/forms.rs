//! The vector forms that Neo and GFX10 add: halves, packed pairs, and SDWA and DPP on any opcode that has them.

use mersey_gcn::{Effects, Encoding, Isa, Layout, Opcode, Origin, Type};

use super::builder::Builder;
use super::operand::RESULT;
use super::vector::{is_fused, saturates};
use super::{Sources, Style, precision, values};
use crate::tolerance::Comparison;

/// How an instruction is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// With registers alone.
    Plain,
    /// VOP3 or VOP3P, with modifiers.
    Modified,
    Sdwa,
    Dpp,
    Dpp8,
}

const PARTS: [&str; 7] = [
    "DWORD", "WORD_0", "WORD_1", "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3",
];
const FILLS: [&str; 3] = ["UNUSED_PAD", "UNUSED_PRESERVE", "UNUSED_SEXT"];

/// How many directed programs try SDWA and DPP on one of GFX7's opcodes. These few differ in what
/// they read or write; random programs try the rest.
pub(super) fn directed_programs(opcode: Opcode) -> u64 {
    use Opcode::*;
    match opcode {
        VMovB32 => 8,
        VCndmaskB32 | VAddcU32 | VMulI32I24 | VMacF32 | VCvtF32F16 | VCvtF16F32 | VCmpxLtI32
        | VCmpClassF32 => 1,
        _ => 0,
    }
}

impl Builder {
    /// The form of the next instruction with this opcode, unless it is to be one of GFX7's.
    pub fn form(&mut self, opcode: Opcode) -> Option<Form> {
        use Form::*;
        let (info, signature) = (opcode.info(), opcode.signature());
        let has_halves = signature
            .src
            .iter()
            .chain(&signature.dst)
            .any(|&ty| ty.is_narrow() || ty == Type::F16x2);
        let is_new = match opcode.origin() {
            Origin::Gfx7 => false,
            Origin::Neo => true,
            Origin::Gfx10 => has_halves || info.encoding == Encoding::Vop3p,
        };
        // These two need their source brought into range.
        let extends =
            info.has_sdwa_and_dpp() && !matches!(opcode, Opcode::VSinF32 | Opcode::VCosF32);
        let across_lanes = match self.style {
            Style::Wild | Style::Directed => Dpp,
            _ => Sdwa,
        };
        let form = match self.sources {
            _ if self.isa == Isa::Base => None,
            Sources::Inputs if is_new => Some(Plain),
            Sources::Modified if is_new => Some(Modified),
            Sources::Inputs | Sources::Modified if self.isa.is_rdna() => None,
            Sources::Inputs => Some(Sdwa),
            Sources::Modified => Some(Dpp),
            _ if extends && (self.style == Style::Directed || self.rng.bool()) => {
                Some(self.pick(&[Sdwa, across_lanes]))
            }
            _ if self.style == Style::Directed && (is_new || !self.isa.is_rdna()) => Some(Modified),
            _ => is_new.then(|| self.pick(&[Plain, Modified, Modified])),
        }?;
        match form {
            _ if !self.isa.is_rdna() => Some(form),
            _ if !is_on_gfx10(self.isa, opcode, form) => is_new.then_some(Plain),
            Dpp if self.one_in(3) => Some(Dpp8),
            _ => Some(form),
        }
    }

    pub fn operation_in_form(&mut self, opcode: Opcode, form: Form) {
        let signature = opcode.signature();
        let suffix = match form {
            Form::Sdwa => "_sdwa",
            Form::Dpp | Form::Dpp8 => "_dpp",
            _ => "",
        };
        let mask = signature.effects.contains(Effects::WRITES_MASK).then(|| {
            let is_free = form == Form::Modified || form == Form::Sdwa && signature.dst.is_none();
            if is_free && self.rng.bool() {
                "s[44:45]"
            } else {
                "vcc"
            }
        });
        let mut operands = Vec::from_iter(mask.map(String::from));
        operands.extend(self.sources_in_form(opcode, form));
        let mut comparison = precision::of(opcode);
        let text = operands.join(", ") + &self.modifiers(opcode, form, &mut comparison);

        let run = |it: &mut Self, dst: String| {
            let narrows_exec = matches!(form, Form::Dpp | Form::Dpp8) && it.rng.bool();
            let writes_exec = signature.effects.contains(Effects::WRITES_EXEC);
            if narrows_exec {
                it.lines("s_and_saveexec_mask s[46:47], s[42:43]");
            } else if writes_exec {
                it.lines("s_mov_mask s[46:47], exec");
            }
            emit!(it, "{opcode}{suffix} {dst} {text}");
            if writes_exec {
                it.lines("v_mad_u32_u24 v31, v31, 5, 7");
            }
            if narrows_exec || writes_exec {
                it.lines("s_mov_mask exec, s[46:47]");
            }
        };
        match (signature.dst, comparison) {
            (None, _) => run(self, String::new()),
            (_, Comparison::Bits) => self.exact_result(1, |it, dst| run(it, dst + ",")),
            _ => {
                emit!(self, "v_mov_b32 v{RESULT}, v12");
                run(self, format!("v{RESULT},"));
                self.observe(RESULT, comparison);
            }
        }
        if let Some(mask) = mask.filter(|_| self.isa.names_mask(signature)) {
            self.absorb_mask(mask);
        }
    }

    fn sources_in_form(&mut self, opcode: Opcode, form: Form) -> Vec<String> {
        let signature = opcode.signature();
        let count = signature.src.len() - usize::from(signature.layout == Layout::Accumulate);
        let has_signs = !matches!(form, Form::Plain | Form::Dpp8)
            && !is_packed(opcode)
            && signature.src[0] != Type::F16x2;
        let is_flexible =
            self.sources == Sources::Any && matches!(form, Form::Modified | Form::Sdwa);
        let mut scalar_free = !signature.src.contains(&Type::Mask);
        let mut takes_literal = scalar_free;
        let source = |(index, &ty): (usize, &Type)| {
            if ty == Type::Mask {
                emit!(self, "s_mov_mask vcc, {}", self.mask_source());
                return "vcc".into();
            }
            if let (Layout::ConstantFactor, 1) | (Layout::ConstantAddend, 2) =
                (signature.layout, index)
            {
                return format!("{:#x}", values::nth(ty, self.rng.usize(..))[0] & 0xffff);
            }
            let needs_range = index < 2 && is_fused(opcode);
            let source = match self.rng.u8(..6) {
                _ if needs_range => {
                    let register = if self.style == Style::Directed {
                        8 + 2 * index as u8
                    } else {
                        self.exact(1)
                    };
                    format!(
                        "v{}",
                        self.prepared(opcode, index, register).unwrap_or(register)
                    )
                }
                2 if is_flexible
                    && form == Form::Modified
                    && self.isa.is_rdna()
                    && std::mem::take(&mut takes_literal) =>
                {
                    let mask = if ty.is_narrow() && !is_packed(opcode) {
                        0xffff
                    } else {
                        u32::MAX
                    };
                    format!("{:#x}", values::word(&mut self.rng) & mask)
                }
                0 if is_flexible => self.pick(&["0.15915494", "1.0", "-4.0", "3", "-2"]).into(),
                1 if is_flexible && std::mem::take(&mut scalar_free) => self.scalar_source(1),
                _ if self.style == Style::Directed => format!("v{}", 8 + 2 * index),
                _ => self.exact_vgprs(1),
            };
            let wrappers: &[_] = match ty.is_float() {
                true if has_signs => &["_", "_", "neg(_)", "abs(_)", "-|_|"],
                false if form == Form::Sdwa => &["_", "sext(_)"],
                _ => &["_"],
            };
            self.pick(wrappers).replace('_', &source)
        };
        signature.src[..count]
            .iter()
            .enumerate()
            .map(source)
            .collect()
    }

    fn modifiers(&mut self, opcode: Opcode, form: Form, comparison: &mut Comparison) -> String {
        let signature = opcode.signature();
        let mut text = match form {
            Form::Plain => return String::new(),
            Form::Dpp => return self.lane_modifiers() + self.fetches_inactive(opcode),
            Form::Dpp8 => {
                return format!(" dpp8:{:?}", [(); 8].map(|()| self.rng.u8(..8)))
                    + self.fetches_inactive(opcode);
            }
            Form::Sdwa => self.part_modifiers(opcode, *comparison),
            Form::Modified => self.half_modifiers(opcode),
        };
        let scales = opcode.encoding() != Encoding::Vop3p;
        let choices: &[_] = match (signature.dst, *comparison) {
            _ if self.isa.is_rdna() && saturates(opcode) => &["", " clamp"],
            (Some(Type::I16 | Type::U16), _) => &["", " clamp"],
            (Some(Type::F16), Comparison::Halves(0))
            | (_, Comparison::Rounded(_) | Comparison::Value(_)) => {
                &["", "", " clamp", " mul:2", " div:2"][..if scales { 5 } else { 3 }]
            }
            _ => &[""],
        };
        text += self.pick(choices);
        if let (Comparison::Rounded(ty), true) = (
            *comparison,
            text.ends_with("clamp") || self.style != Style::Directed,
        ) {
            *comparison = Comparison::Value(ty);
        }
        text
    }

    /// A list of random bits, of which only those that are `allowed` may be set.
    fn bit_list(&mut self, name: &str, allowed: impl Iterator<Item = bool>) -> String {
        let bits = Vec::from_iter(allowed.map(|allowed| u8::from(allowed && self.rng.bool())));
        format!(" {name}:{bits:?}")
    }

    fn half_modifiers(&mut self, opcode: Opcode) -> String {
        let signature = opcode.signature();
        let names: &[_] = match opcode.encoding() {
            _ if signature.layout == Layout::Accumulate => &[],
            _ if signature.layout == Layout::Dot => return self.dot_modifiers(opcode),
            _ if is_packed(opcode) => &["op_sel", "op_sel_hi", "neg_lo", "neg_hi"],
            Encoding::Vop3p => &["op_sel", "op_sel_hi"],
            _ => {
                let sources = signature.src.iter().map(|ty| ty.is_narrow());
                return self.bit_list(
                    "op_sel",
                    sources.chain([signature.dst.is_some_and(Type::is_narrow)]),
                );
            }
        };
        (names
            .iter()
            .map(|name| self.bit_list(name, signature.src.iter().map(|_| true))))
        .collect()
    }

    /// Only a dot product of 16-bit values picks its halves, and only one of floats has signs.
    fn dot_modifiers(&mut self, opcode: Opcode) -> String {
        let names: &[_] = match opcode {
            Opcode::VDot2F32F16 => &["op_sel", "op_sel_hi", "neg_lo", "neg_hi"],
            Opcode::VDot2I32I16 | Opcode::VDot2U32U16 => &["op_sel", "op_sel_hi"],
            _ => &[],
        };
        names
            .iter()
            .map(|&name| self.bit_list(name, [true, true, name == "neg_lo"].into_iter()))
            .collect()
    }

    /// GFX10's `fi`, perhaps. A source that was prepared for this instruction has no value in a lane that is off.
    fn fetches_inactive(&mut self, opcode: Opcode) -> &'static str {
        if !is_fused(opcode) && self.gfx10_one_in(2) {
            " fi:1"
        } else {
            ""
        }
    }

    fn part_modifiers(&mut self, opcode: Opcode, comparison: Comparison) -> String {
        let signature = opcode.signature();
        let mut text = String::new();
        if signature.dst.is_some() {
            // A float that is known only as a number must stay in one piece.
            let (parts, fills) = match comparison {
                Comparison::Bits => (7, 3),
                Comparison::Halves(_) | Comparison::Shorts => (3, 2),
                _ => (1, 3),
            };
            text = format!(
                " dst_sel:{} dst_unused:{}",
                self.pick(&PARTS[..parts]),
                self.pick(&FILLS[..fills])
            );
        }
        for (index, &ty) in signature.src.iter().take(2).enumerate() {
            let parts = if ty.is_float() && !self.one_in(4) {
                1 + 2 * usize::from(ty == Type::F16)
            } else {
                7
            };
            text += &format!(" src{index}_sel:{}", self.pick(&PARTS[..parts]));
        }
        text
    }

    fn lane_modifiers(&mut self) -> String {
        let pattern = match self.rng.u8(..6) {
            _ if self.gfx10_one_in(4) => format!(
                "row_{}:{}",
                self.pick(&["share", "xmask"]),
                self.rng.u8(..16)
            ),
            0 | 1 => format!("quad_perm:{:?}", [(); 4].map(|()| self.rng.u8(..4))),
            2 => self.pick(&["row_mirror", "row_half_mirror"]).into(),
            _ => format!(
                "row_{}:{}",
                self.pick(&["shl", "shr", "ror"]),
                self.rng.u8(1..16)
            ),
        };
        let [rows, banks] = [(); 2].map(|()| {
            if self.rng.bool() {
                15
            } else {
                self.rng.u8(1..16)
            }
        });
        let bound = self.pick(&["", " bound_ctrl:1"]);
        format!(" {pattern} row_mask:{rows} bank_mask:{banks}{bound}")
    }
}

fn is_packed(opcode: Opcode) -> bool {
    opcode.encoding() == Encoding::Vop3p && opcode.signature().layout != Layout::Mixed
}

/// Whether GFX10 has a form that Neo's rules would give an opcode.
fn is_on_gfx10(isa: Isa, opcode: Opcode, form: Form) -> bool {
    match form {
        Form::Plain => true,
        Form::Modified => isa.vop3_number(opcode).is_some() || opcode.encoding() == Encoding::Vop3p,
        Form::Sdwa => isa.has_sdwa(opcode),
        Form::Dpp | Form::Dpp8 => isa.has_dpp(opcode),
    }
}
