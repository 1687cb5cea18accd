//! One instruction as text.

mod form;
mod memory;

use std::fmt::{self, Display, Formatter, from_fn};

use super::keywords::*;
use crate::instruction::*;

/// Registers `first..first + dwords` of the file with this prefix.
fn numbered(f: &mut Formatter, prefix: &str, first: u8, dwords: u8) -> fmt::Result {
    match u32::from(dwords) {
        0 => f.write_str("off"),
        1 => write!(f, "{prefix}{first}"),
        dwords => write!(f, "{prefix}[{first}:{}]", u32::from(first) + dwords - 1),
    }
}

fn vgprs(first: Vgpr, dwords: u8) -> impl Display {
    from_fn(move |f| numbered(f, "v", first.0, dwords))
}

fn sgprs(isa: Isa, first: Sgpr, dwords: u8) -> impl Display {
    let ttmp = Sgpr::first_ttmp(isa);
    from_fn(
        move |f| match pairs(isa).iter().find(|pair| pair.1.0 == first.0 & !1) {
            Some((name, _)) if dwords > 1 => f.write_str(name),
            Some((name, _)) => write!(f, "{name}_{}", ["lo", "hi"][first.index() % 2]),
            None if first == Sgpr::M0 => f.write_str("m0"),
            None if first == Sgpr::NULL => f.write_str("null"),
            None if first >= ttmp => numbered(f, "ttmp", first.0 - ttmp.0, dwords),
            None => numbered(f, "s", first.0, dwords),
        },
    )
}

fn source(isa: Isa, operand: Operand, dwords: u8) -> impl Display {
    from_fn(move |f| match operand {
        Operand::Sgpr(first) => sgprs(isa, first, dwords).fmt(f),
        Operand::Vgpr(first) => vgprs(first, dwords).fmt(f),
        Operand::Int(value) => write!(f, "{value}"),
        Operand::Float(float) if dwords > 1 => write!(f, "{:?}", float.double()),
        Operand::Float(float) => write!(f, "{:?}", float.value()),
        Operand::Literal(bits) => write!(f, "{bits:#x}"),
        Operand::Null => f.write_str("null"),
        _ => (SPECIAL_SOURCES.iter().filter(|entry| entry.1 == operand))
            .try_for_each(|(name, _)| write!(f, "src_{name}")),
    })
}

/// The register under GFX7's name for it.
impl Display for Sgpr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        sgprs(Isa::Base, *self, 1).fmt(f)
    }
}

impl Display for Vgpr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        vgprs(*self, 1).fmt(f)
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        source(Isa::Base, *self, 1).fmt(f)
    }
}

impl Display for ExportTarget {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Color(index) => write!(f, "mrt{index}"),
            Self::Depth => f.write_str("mrtz"),
            Self::Null => f.write_str("null"),
            Self::Primitive => f.write_str("prim"),
            Self::Position(index) => write!(f, "pos{index}"),
            Self::Parameter(index) => write!(f, "param{index}"),
        }
    }
}

/// The instruction as `llvm-mc` spells it. A branch shows its distance in dwords.
impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_instruction(f, self, None)
    }
}

/// Writes an instruction, with any `label` in place of a branch's distance.
pub(super) fn write_instruction(
    f: &mut Formatter,
    instruction: &Instruction,
    label: Option<&dyn Display>,
) -> fmt::Result {
    let Instruction { opcode, isa, .. } = *instruction;
    let mnemonic = isa.mnemonic(opcode);
    match (&instruction.fields, mnemonic.split_once('_')) {
        (Fields::Flat(access), Some((_, rest))) => {
            write!(f, "{}_{rest}", SEGMENTS[access.segment as usize])?
        }
        _ => f.write_str(mnemonic)?,
    }
    let mut line = Line {
        f,
        isa,
        opcode,
        signature: opcode.signature(),
        separator: " ",
    };
    match &instruction.fields {
        Fields::ScalarAlu(alu) => line.scalar_alu(alu, label),
        Fields::ScalarMemory(load) => line.scalar_memory(load),
        Fields::VectorAlu(alu) => line.vector_alu(alu),
        Fields::Interp(interp) => line.interp(interp),
        Fields::DataShare(access) => line.data_share(access),
        Fields::Buffer(access) => line.buffer(access),
        Fields::Image(access) => line.image(access),
        Fields::Flat(access) => line.flat(access),
        Fields::Export(export) => line.export(export),
    }
}

/// What follows the mnemonic.
struct Line<'a, 'b> {
    f: &'a mut Formatter<'b>,
    isa: Isa,
    opcode: Opcode,
    signature: &'static Signature,
    separator: &'static str,
}

impl Line<'_, '_> {
    fn operand(&mut self, operand: impl Display) -> fmt::Result {
        let separator = std::mem::replace(&mut self.separator, ", ");
        write!(self.f, "{separator}{operand}")
    }

    /// Writes scalar registers, or `null` for none.
    fn sgprs(&mut self, first: impl Into<Option<Sgpr>>, dwords: u8) -> fmt::Result {
        self.operand(sgprs(self.isa, first.into().unwrap_or(Sgpr::NULL), dwords))
    }

    /// Writes each range that is not empty.
    fn vgpr_ranges(&mut self, ranges: &[(Vgpr, u8)]) -> fmt::Result {
        (ranges.iter().filter(|range| range.1 != 0))
            .try_for_each(|&(first, dwords)| self.operand(vgprs(first, dwords)))
    }

    /// Writes the name of each flag that is set.
    fn flags(&mut self, flags: &[(&str, bool)]) -> fmt::Result {
        (flags.iter().filter(|flag| flag.1)).try_for_each(|flag| write!(self.f, " {}", flag.0))
    }

    fn nonzero(&mut self, name: &str, value: impl Into<i64>) -> fmt::Result {
        match value.into() {
            0 => Ok(()),
            value => write!(self.f, " {name}:{value}"),
        }
    }

    fn scalar_alu(&mut self, alu: &ScalarAlu, label: Option<&dyn Display>) -> fmt::Result {
        let layout = self.signature.layout;
        let names_hwreg = matches!(layout, Layout::HardwareRegister | Layout::SetImmediate);
        if let Some(ty) = self.signature.dst {
            self.sgprs(alu.sdst, ty.dwords())?;
        }
        if names_hwreg {
            self.operand(hardware_register(self.isa, alu.imm))?;
        }
        let sources = match layout {
            Layout::MoveK | Layout::UpdateK => &[],
            Layout::CompareK => &self.signature.src[..1],
            _ => self.signature.src,
        };
        for (&operand, ty) in alu.src.iter().zip(sources) {
            self.operand(source(self.isa, operand, ty.dwords()))?;
        }
        match layout {
            Layout::MoveK | Layout::UpdateK | Layout::CompareK => {
                self.operand(format_args!("{:#x}", alu.imm))
            }
            Layout::Number if self.opcode.origin() == Origin::Gfx10 => {
                self.operand(format_args!("{:#x}", alu.imm))
            }
            Layout::Number => self.operand(alu.imm),
            Layout::Branch => self.operand(label.unwrap_or(&(alu.imm as i16))),
            Layout::Counters => self.operand(counters(self.isa, alu.imm)),
            Layout::Message => self.operand(message(self.isa, alu.imm)),
            _ => Ok(()),
        }
    }

    fn vector_alu(&mut self, alu: &VectorAlu) -> fmt::Result {
        let Signature { layout, src, .. } = *self.signature;
        self.f.write_str(match (alu.form, layout) {
            _ if matches!(
                self.isa.place(self.opcode).0,
                Encoding::Vop3 | Encoding::Vop3p
            ) =>
            {
                ""
            }
            (VectorForm::Long | VectorForm::HighHalves(_), _) => "_e64",
            (VectorForm::Sdwa(_), _) => "_sdwa",
            (VectorForm::Dpp(_) | VectorForm::Dpp8(_) | VectorForm::Dpp8Inactive(_), _) => "_dpp",
            _ if self.isa.vop3_number(self.opcode).is_none() => "",
            (_, Layout::Plain | Layout::Accumulate) if !src.is_empty() => "_e32",
            _ => "",
        })?;
        if let Some(vdst) = alu.vdst {
            self.operand(vgprs(vdst, self.signature.dst_dwords))?;
        }
        if layout == Layout::ReadLane {
            self.sgprs(alu.sdst, 1)?;
        } else if self.isa.names_mask(self.signature) {
            self.sgprs(alu.sdst, self.isa.mask_dwords())?;
        }
        let neg = match alu.form {
            VectorForm::Packed(_) if layout != Layout::Mixed => 0,
            _ => alu.neg,
        };
        let written = src.len() - usize::from(layout == Layout::Accumulate);
        for (index, (&operand, &ty)) in alu.src.iter().zip(&src[..written]).enumerate() {
            let plain = source(self.isa, operand, self.isa.dwords(ty));
            let value = from_fn(|f| match alu.form {
                VectorForm::Sdwa(sdwa) if index < 2 && sdwa.src[index].fill() == Fill::Sign => {
                    write!(f, "sext({plain})")
                }
                _ => plain.fmt(f),
            });
            self.signed(value, [neg >> index, alu.abs >> index], operand)?;
        }
        self.half_modifiers(alu)?;
        self.result_modifiers(alu.clamp, alu.omod)?;
        match alu.form {
            VectorForm::Sdwa(sdwa) => self.sdwa(sdwa),
            VectorForm::Dpp(dpp) => self.dpp(dpp),
            VectorForm::Dpp8(lanes) | VectorForm::Dpp8Inactive(lanes) => {
                self.list("dpp8", lanes.bits(), 8, 3)?;
                self.nonzero("fi", alu.form == VectorForm::Dpp8Inactive(lanes))
            }
            _ => Ok(()),
        }
    }

    /// Writes the text of a source, under the lowest bit of its `neg` and its `abs`.
    fn signed(&mut self, text: impl Display, [neg, abs]: [u8; 2], operand: Operand) -> fmt::Result {
        let (before, after) = match (neg & 1, abs & 1) {
            (0, 0) => ("", ""),
            (0, _) => ("|", "|"),
            // A minus sign would make another constant.
            (_, 0) if operand != Operand::Null && operand.constant32().is_some() => ("neg(", ")"),
            (_, 0) => ("-", ""),
            _ => ("-|", "|"),
        };
        self.operand(format_args!("{before}{text}{after}"))
    }

    fn result_modifiers(&mut self, clamp: bool, omod: OutputModifier) -> fmt::Result {
        self.flags(&[
            ("clamp", clamp),
            ("mul:2", omod == OutputModifier::Mul2),
            ("mul:4", omod == OutputModifier::Mul4),
            ("div:2", omod == OutputModifier::Div2),
        ])
    }

    fn interp(&mut self, interp: &Interp) -> fmt::Result {
        if self.isa.is_rdna() && self.signature.layout != Layout::Interp {
            self.f.write_str(if interp.long.is_some() {
                "_e64"
            } else {
                "_e32"
            })?;
        }
        let long = interp.long.unwrap_or_default();
        self.operand(interp.vdst)?;
        match interp.src {
            InterpSource::Barycentric(register) => {
                self.signed(register, [long.neg, long.abs], Operand::Vgpr(register))?
            }
            InterpSource::Parameter(which) => self.operand(INTERP_PARAMETERS[which as usize])?,
        }
        let channel = CHANNELS[usize::from(interp.channel % 4)];
        self.operand(format_args!("attr{}.{channel}", interp.attribute))?;
        if self.signature.src.len() > 1 {
            self.signed(
                long.addend,
                [long.neg >> 1, long.abs >> 1],
                Operand::Vgpr(long.addend),
            )?;
        }
        self.flags(&[("high", long.high)])?;
        self.result_modifiers(long.clamp, long.omod)
    }

    fn export(&mut self, export: &Export) -> fmt::Result {
        write!(self.f, " {}", export.target)?;
        for component in 0..4 {
            let register = export.src[component >> u8::from(export.compressed)];
            self.operand(vgprs(register, export.enable >> component & 1))?;
        }
        self.flags(&[
            ("done", export.done),
            ("compr", export.compressed),
            ("vm", export.valid_mask),
        ])
    }
}

fn counters(isa: Isa, imm: u16) -> impl Display {
    let counters = Counter::of_waitcnt(isa);
    let no_wait = Counter::no_wait(counters);
    from_fn(move |f| {
        if imm & !no_wait != 0 || imm == no_wait {
            return write!(f, "{imm:#x}");
        }
        let mut separator = "";
        for counter in counters {
            let (name, count) = (counter.0, counter.get(imm));
            if count != counter.get(no_wait) {
                write!(f, "{separator}{name}({count})")?;
                separator = " ";
            }
        }
        Ok(())
    })
}

fn hardware_register(isa: Isa, imm: u16) -> impl Display {
    let [register, first, last] = HWREG_FIELDS.map(|field| field.get(imm.into()));
    from_fn(
        move |f| match hardware_registers(isa).get(register as usize) {
            Some(name) if !name.is_empty() => write!(f, "hwreg({name}, {first}, {})", last + 1),
            _ => write!(f, "hwreg({register}, {first}, {})", last + 1),
        },
    )
}

fn message(isa: Isa, imm: u16) -> impl Display {
    let arguments = MESSAGE_FIELDS.map(|field| field.get(imm.into()));
    let [message, operation, stream] = arguments.map(|argument| argument as usize);
    let has_stray_bits = imm != pack(MESSAGE_FIELDS, arguments);
    let name = messages(isa)[message];
    from_fn(move |f| match (message, operation, stream) {
        _ if has_stray_bits => write!(f, "{imm:#x}"),
        (1 | 4..12, 0, 0) if !name.is_empty() => write!(f, "sendmsg({name})"),
        (3, 0, 0) => write!(f, "sendmsg({name}, {})", GS_OPERATIONS[0]),
        (2 | 3, 1..4, _) => write!(f, "sendmsg({name}, {}, {stream})", GS_OPERATIONS[operation]),
        _ => write!(f, "{imm:#x}"),
    })
}
