//! One instruction as text.

mod form;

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

fn sgprs(first: Sgpr, dwords: u8) -> impl Display {
    from_fn(
        move |f| match PAIRS.iter().find(|pair| pair.1.0 == first.0 & !1) {
            Some((name, _)) if dwords > 1 => f.write_str(name),
            Some((name, _)) => write!(f, "{name}_{}", ["lo", "hi"][first.index() % 2]),
            None if first == Sgpr::M0 => f.write_str("m0"),
            None if first >= Sgpr::TTMP0 => numbered(f, "ttmp", first.0 - Sgpr::TTMP0.0, dwords),
            None => numbered(f, "s", first.0, dwords),
        },
    )
}

fn source(operand: Operand, dwords: u8) -> impl Display {
    from_fn(move |f| match operand {
        Operand::Sgpr(first) => sgprs(first, dwords).fmt(f),
        Operand::Vgpr(first) => vgprs(first, dwords).fmt(f),
        Operand::Int(value) => write!(f, "{value}"),
        Operand::Float(float) if dwords > 1 => write!(f, "{:?}", float.double()),
        Operand::Float(float) => write!(f, "{:?}", float.value()),
        Operand::Literal(bits) => write!(f, "{bits:#x}"),
        _ => (SPECIAL_SOURCES.iter().filter(|entry| entry.1 == operand))
            .try_for_each(|(name, _)| write!(f, "src_{name}")),
    })
}

impl Display for Sgpr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        sgprs(*self, 1).fmt(f)
    }
}

impl Display for Vgpr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        vgprs(*self, 1).fmt(f)
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        source(*self, 1).fmt(f)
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
    let opcode = instruction.opcode;
    f.write_str(opcode.mnemonic())?;
    let mut line = Line {
        f,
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
    opcode: Opcode,
    signature: &'static Signature,
    separator: &'static str,
}

impl Line<'_, '_> {
    fn operand(&mut self, operand: impl Display) -> fmt::Result {
        let separator = std::mem::replace(&mut self.separator, ", ");
        write!(self.f, "{separator}{operand}")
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

    fn nonzero(&mut self, name: &str, value: impl Into<u32>) -> fmt::Result {
        match value.into() {
            0 => Ok(()),
            value => write!(self.f, " {name}:{value}"),
        }
    }

    fn scalar_alu(&mut self, alu: &ScalarAlu, label: Option<&dyn Display>) -> fmt::Result {
        let layout = self.signature.layout;
        let names_hwreg = matches!(layout, Layout::HardwareRegister | Layout::SetImmediate);
        if let Some(sdst) = alu.sdst {
            self.operand(sgprs(sdst, self.signature.dst_dwords))?;
        }
        if names_hwreg {
            self.operand(hardware_register(alu.imm))?;
        }
        let sources = match layout {
            Layout::MoveK | Layout::UpdateK => &[],
            Layout::CompareK => &self.signature.src[..1],
            _ => self.signature.src,
        };
        for (&operand, ty) in alu.src.iter().zip(sources) {
            self.operand(source(operand, ty.dwords()))?;
        }
        match layout {
            Layout::MoveK | Layout::UpdateK | Layout::CompareK => {
                self.operand(format_args!("{:#x}", alu.imm))
            }
            Layout::Number => self.operand(alu.imm),
            Layout::Branch => self.operand(label.unwrap_or(&(alu.imm as i16))),
            Layout::Counters => self.operand(counters(alu.imm)),
            Layout::Message => self.operand(message(alu.imm)),
            _ => Ok(()),
        }
    }

    fn scalar_memory(&mut self, load: &ScalarMemory) -> fmt::Result {
        if let Some(ty) = self.signature.dst {
            self.operand(sgprs(load.sdst, ty.dwords()))?;
        }
        let [base] = self.signature.src else {
            return Ok(());
        };
        self.operand(sgprs(load.base, base.dwords()))?;
        match load.offset {
            ScalarOffset::Dwords(dwords) => self.operand(format_args!("{dwords:#x}")),
            ScalarOffset::Bytes(register) => self.operand(register),
            ScalarOffset::Sum(_, bytes) => self.operand(bytes),
        }
    }

    fn vector_alu(&mut self, alu: &VectorAlu) -> fmt::Result {
        let Signature { layout, src, .. } = *self.signature;
        self.f.write_str(match (alu.form, layout) {
            _ if matches!(self.opcode.encoding(), Encoding::Vop3 | Encoding::Vop3p) => "",
            (VectorForm::Long | VectorForm::HighHalves(_), _) => "_e64",
            (VectorForm::Sdwa(_), _) => "_sdwa",
            (VectorForm::Dpp(_), _) => "_dpp",
            (_, Layout::Plain | Layout::Accumulate) if !src.is_empty() => "_e32",
            _ => "",
        })?;
        if let Some(vdst) = alu.vdst {
            self.operand(vgprs(vdst, self.signature.dst_dwords))?;
        }
        if let Some(sdst) = alu.sdst {
            self.operand(sgprs(sdst, if layout == Layout::ReadLane { 1 } else { 2 }))?;
        }
        let neg = match alu.form {
            VectorForm::Packed(_) if layout != Layout::Mixed => 0,
            _ => alu.neg,
        };
        let written = src.len() - usize::from(layout == Layout::Accumulate);
        for (index, (&operand, ty)) in alu.src.iter().zip(&src[..written]).enumerate() {
            let plain = source(operand, ty.dwords());
            let value = from_fn(|f| match alu.form {
                VectorForm::Sdwa(sdwa) if index < 2 && sdwa.src[index].fill() == Fill::Sign => {
                    write!(f, "sext({plain})")
                }
                _ => plain.fmt(f),
            });
            let (before, after) = match (neg >> index & 1, alu.abs >> index & 1) {
                (0, 0) => ("", ""),
                (0, _) => ("|", "|"),
                // A minus sign would make another constant.
                (_, 0) if operand.constant32().is_some() => ("neg(", ")"),
                (_, 0) => ("-", ""),
                _ => ("-|", "|"),
            };
            self.operand(format_args!("{before}{value}{after}"))?;
        }
        self.half_modifiers(alu)?;
        self.flags(&[
            ("clamp", alu.clamp),
            ("mul:2", alu.omod == OutputModifier::Mul2),
            ("mul:4", alu.omod == OutputModifier::Mul4),
            ("div:2", alu.omod == OutputModifier::Div2),
        ])?;
        match alu.form {
            VectorForm::Sdwa(sdwa) => self.sdwa(sdwa),
            VectorForm::Dpp(dpp) => self.dpp(dpp),
            _ => Ok(()),
        }
    }

    fn interp(&mut self, interp: &Interp) -> fmt::Result {
        self.operand(interp.vdst)?;
        match interp.src {
            InterpSource::Barycentric(register) => self.operand(register)?,
            InterpSource::Parameter(which) => self.operand(INTERP_PARAMETERS[which as usize])?,
        }
        let channel = CHANNELS[usize::from(interp.channel % 4)];
        self.operand(format_args!("attr{}.{channel}", interp.attribute))
    }

    fn data_share(&mut self, access: &DataShare) -> fmt::Result {
        let [address, data0, data1] = self.signature.src_dwords;
        self.vgpr_ranges(&[
            (access.vdst, self.signature.dst_dwords),
            (access.address, address),
            (access.data[0], data0),
            (access.data[1], data1),
        ])?;
        let [low, high] = access.offsets();
        match self.opcode.family() {
            Family::DataShare(operation) if operation.is_paired() => {
                self.nonzero("offset0", low)?;
                self.nonzero("offset1", high)?;
            }
            Family::DataShare(DsOperation::Swizzle) if access.offset & !0xff == QUAD_PERM => {
                let [a, b, c, d] = [0, 2, 4, 6].map(|shift| low >> shift & 3);
                write!(self.f, " offset:swizzle(QUAD_PERM,{a},{b},{c},{d})")?;
            }
            Family::DataShare(DsOperation::Swizzle) => {
                write!(self.f, " offset:{:#x}", access.offset)?;
            }
            _ => self.nonzero("offset", access.offset)?,
        }
        self.flags(&[("gds", access.gds)])
    }

    fn buffer(&mut self, access: &Buffer) -> fmt::Result {
        if self.opcode.family() == Family::Other {
            return Ok(());
        }
        self.vgpr_ranges(&[(access.vdata, access.data_dwords(self.signature))])?;
        self.operand(vgprs(access.vaddr, access.address_dwords()))?;
        self.operand(sgprs(access.resource, 4))?;
        self.operand(access.soffset)?;
        if let Some((data, number)) = access.format {
            let data = DATA_FORMATS.get(data as usize).unwrap_or(&"?");
            let number = NUMBER_FORMATS.get(number as usize).unwrap_or(&"?");
            write!(self.f, " format:[{data},{number}]")?;
        }
        self.flags(&[
            ("idxen", access.idxen),
            ("offen", access.offen),
            ("addr64", access.addr64),
        ])?;
        self.nonzero("offset", access.offset)?;
        self.flags(&[
            ("glc", access.glc),
            ("slc", access.slc),
            ("lds", access.lds),
            ("tfe", access.tfe),
        ])
    }

    fn image(&mut self, access: &Image) -> fmt::Result {
        let Family::Image(operation) = self.opcode.family() else {
            return Ok(());
        };
        self.vgpr_ranges(&[
            (
                access.vdata,
                access.data_dwords(operation) + u8::from(access.tfe),
            ),
            (access.vaddr, shown_address_dwords(access, operation)),
        ])?;
        // `llvm-mc` wants eight registers even for a descriptor of four.
        self.operand(sgprs(access.resource, access.resource.room().min(8)))?;
        if operation.uses_sampler() {
            self.operand(sgprs(access.sampler, 4))?;
        }
        write!(self.f, " dmask:{:#x}", access.dmask)?;
        self.flags(&[
            ("unorm", access.unorm),
            ("glc", access.glc),
            ("slc", access.slc),
            ("r128", access.r128),
            ("tfe", access.tfe),
            ("lwe", access.lwe),
            ("da", access.da),
            ("a16", access.a16),
            ("d16", access.d16),
        ])
    }

    fn flat(&mut self, access: &Flat) -> fmt::Result {
        self.vgpr_ranges(&[
            (access.vdst, access.result_dwords(self.signature)),
            (access.address, 2),
            (access.data, self.signature.src_dwords[0]),
        ])?;
        self.flags(&[
            ("glc", access.glc),
            ("slc", access.slc),
            ("tfe", access.tfe),
        ])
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

/// The encoding has only the first address register, so the text shows a 2D image's.
fn shown_address_dwords(access: &Image, operation: ImageOperation) -> u8 {
    let dwords = operation.address_dwords(2 + u8::from(access.da), 2);
    dwords.min((!access.vaddr.0).saturating_add(1))
}

fn counters(imm: u16) -> impl Display {
    from_fn(move |f| {
        if imm & !NO_WAIT != 0 || imm == NO_WAIT {
            return write!(f, "{imm:#x}");
        }
        let mut separator = "";
        for (name, field) in COUNTERS {
            let count = field.get(imm.into());
            if count != field.get(NO_WAIT.into()) {
                write!(f, "{separator}{name}({count})")?;
                separator = " ";
            }
        }
        Ok(())
    })
}

fn hardware_register(imm: u16) -> impl Display {
    let [register, first, last] = HWREG_FIELDS.map(|field| field.get(imm.into()));
    from_fn(move |f| match HARDWARE_REGISTERS.get(register as usize) {
        Some(name) if register != 0 => write!(f, "hwreg({name}, {first}, {})", last + 1),
        _ => write!(f, "hwreg({register}, {first}, {})", last + 1),
    })
}

fn message(imm: u16) -> impl Display {
    let arguments = MESSAGE_FIELDS.map(|field| field.get(imm.into()));
    let [message, operation, stream] = arguments.map(|argument| argument as usize);
    let has_stray_bits = imm != pack(MESSAGE_FIELDS, arguments);
    let name = MESSAGES[message];
    from_fn(move |f| match (message, operation, stream) {
        _ if has_stray_bits => write!(f, "{imm:#x}"),
        (1, 0, 0) => write!(f, "sendmsg({name})"),
        (3, 0, 0) => write!(f, "sendmsg({name}, {})", GS_OPERATIONS[0]),
        (2 | 3, 1..4, _) => write!(f, "sendmsg({name}, {}, {stream})", GS_OPERATIONS[operation]),
        _ => write!(f, "{imm:#x}"),
    })
}
