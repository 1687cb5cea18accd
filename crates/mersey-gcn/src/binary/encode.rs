//! [`Instruction`]s to machine words: the inverse of the decoder.

use crate::descriptor::UnifiedFormat;
use crate::field::Field;
use crate::gfx7::layout::*;
use crate::gfx10::layout::{self as gfx10, long_interp, smem};
use crate::instruction::*;

impl Instruction {
    /// An instruction of the smallest size that holds `fields`.
    pub fn new(isa: Isa, opcode: Opcode, fields: Fields) -> Self {
        let literals = |src: &[Operand]| u8::from(literal(src).is_some());
        let size = match &fields {
            Fields::ScalarAlu(_) if opcode.encoding() == Encoding::Sopk => {
                1 + u8::from(opcode.signature().layout == Layout::SetImmediate)
            }
            Fields::ScalarAlu(alu) => 1 + literals(&alu.src),
            Fields::ScalarMemory(load) => {
                1 + u8::from(isa.is_rdna() || matches!(load.offset, ScalarOffset::Dwords(256..)))
            }
            Fields::VectorAlu(alu) if alu.form == VectorForm::Short => 1 + literals(&alu.src),
            Fields::VectorAlu(alu) if isa.is_rdna() => 2 + literals(&alu.src),
            Fields::Interp(interp) => 1 + u8::from(interp.long.is_some()),
            Fields::Image(image) => 2 + image.scattered.dwords,
            _ => 2,
        };
        Self {
            opcode,
            isa,
            size,
            fields,
        }
    }

    /// The instruction's words, with zeros in the bits that its opcode does not use.
    ///
    /// They decode to this instruction again if it came from the decoder. For one that was built
    /// some other way, that round trip is the test of whether it can be encoded.
    pub fn encode(&self) -> impl Iterator<Item = u32> + use<> {
        let (isa, signature) = (self.isa, self.opcode.signature());
        let is_long = match self.fields {
            Fields::VectorAlu(alu) => {
                matches!(alu.form, VectorForm::Long | VectorForm::HighHalves(_))
            }
            Fields::Interp(interp) => interp.long.is_some(),
            _ => false,
        };
        let (encoding, number) = match isa.vop3_number(self.opcode) {
            Some(number) if is_long => (Encoding::Vop3, number),
            _ => isa.place(self.opcode),
        };
        let header = isa.generation().header(encoding);
        let fields = match &self.fields {
            Fields::ScalarAlu(alu) => scalar_alu(alu, encoding, signature),
            Fields::ScalarMemory(access) if isa.is_rdna() => smem(access, signature),
            Fields::ScalarMemory(load) => smrd(load, self.size, signature),
            Fields::VectorAlu(alu) => vector_alu(isa, alu, signature),
            Fields::Interp(fields) => interp(fields, signature),
            Fields::DataShare(fields) => data_share(fields),
            Fields::Buffer(_) if self.opcode.family() == Family::Other => 0,
            Fields::Buffer(fields) => buffer(isa, fields),
            Fields::Image(fields) => image(fields),
            Fields::Flat(fields) => flat(isa, fields),
            Fields::Export(fields) => export(fields),
        };
        let mark = u64::from(header.mark << (32 - header.mark_bits));
        let extension = isa
            .generation()
            .opcode_extension(encoding)
            .map_or(0, |(field, weight)| field.put(u32::from(number) / weight));
        let word = mark | header.opcode.put(number) | extension | fields;
        let rest = match &self.fields {
            Fields::VectorAlu(alu) => [literal(&alu.src).unwrap_or(0), 0, 0],
            Fields::Image(image) => {
                let numbers = image.scattered.registers.map(|register| register.0);
                std::array::from_fn(|index| u32::from_le_bytes(numbers.as_chunks().0[index]))
            }
            _ => [0; 3],
        };
        [word as u32, (word >> 32) as u32]
            .into_iter()
            .chain(rest)
            .take(self.size.into())
    }
}

/// The operand code of each source, and 0 for those that are absent.
fn codes<const N: usize>(sources: [Operand; N], signature: &Signature) -> [u32; N] {
    std::array::from_fn(|i| {
        if i < signature.src.len() {
            sources[i].code()
        } else {
            0
        }
    })
}

fn literal(sources: &[Operand]) -> Option<u32> {
    sources.iter().find_map(|source| match source {
        Operand::Literal(value) => Some(*value),
        _ => None,
    })
}

/// Any literal among `sources`, in the second dword.
fn second_dword(sources: &[Operand]) -> u64 {
    u64::from(literal(sources).unwrap_or(0)) << 32
}

fn or_null(register: Option<Sgpr>) -> u8 {
    register.unwrap_or(Sgpr::NULL).0
}

fn scalar_alu(alu: &ScalarAlu, encoding: Encoding, signature: &Signature) -> u64 {
    let [first, second] = codes(alu.src, signature);
    let sdst = signature
        .dst
        .map_or(0, |_| sop::SDST.put(or_null(alu.sdst)));
    let imm = sop::IMM.put(alu.imm);
    match (encoding, signature.layout) {
        (_, Layout::SetImmediate) => imm | second_dword(&alu.src),
        (Encoding::Sopk, _) if signature.dst.is_none() => sop::SDST.put(first) | imm,
        (Encoding::Sopk | Encoding::Sopp, _) => sdst | imm,
        _ => sdst | sop::SRC0.put(first) | sop::SRC1.put(second) | second_dword(&alu.src),
    }
}

fn smem(access: &ScalarMemory, signature: &Signature) -> u64 {
    let offset = match access.offset.terms() {
        _ if signature.src.is_empty() => 0,
        (register, bytes) => smem::SOFFSET.put(or_null(register)) | smem::OFFSET.put(bytes as u32),
    };
    offset
        | smem::BASE_PAIR.put(access.base.0 / 2)
        | smem::SDATA.put(access.sdst.0)
        | smem::GLC.put(access.glc)
        | smem::DLC.put(access.dlc)
}

fn smrd(load: &ScalarMemory, size: u8, signature: &Signature) -> u64 {
    let offset = match load.offset {
        _ if signature.src.is_empty() => 0,
        // GFX7 has no such offset, so the round trip fails.
        ScalarOffset::Sum(..) => 0,
        ScalarOffset::Bytes(register) => smrd::OFFSET.put(register.0),
        ScalarOffset::Dwords(n) if size == 1 => smrd::OFFSET.put(n) | smrd::IMMEDIATE.put(true),
        ScalarOffset::Dwords(n) => smrd::OFFSET.put(Operand::LITERAL_CODE) | u64::from(n) << 32,
    };
    offset | smrd::BASE_PAIR.put(load.base.0 / 2) | smrd::SDST.put(load.sdst.0)
}

fn vector_alu(isa: Isa, alu: &VectorAlu, signature: &Signature) -> u64 {
    let [first, ..] = codes(alu.src, signature);
    let extended = |code| short_vector_alu(alu, code, signature) | sdwa::SRC0.put(first);
    match alu.form {
        VectorForm::Short => short_vector_alu(alu, first, signature) | second_dword(&alu.src),
        VectorForm::Long => long_vector_alu(isa, alu, 0, signature),
        VectorForm::HighHalves(op_sel) => long_vector_alu(isa, alu, op_sel, signature),
        VectorForm::Sdwa(parts) => extended(Operand::SDWA_CODE) | sdwa(isa, alu, parts, signature),
        VectorForm::Dpp(lanes) => extended(Operand::DPP_CODE) | dpp(alu, lanes),
        VectorForm::Dpp8(lanes) => {
            extended(Operand::DPP8_CODE) | gfx10::dpp::OCTET.put(lanes.bits())
        }
        VectorForm::Dpp8Inactive(lanes) => {
            extended(Operand::DPP8_INACTIVE_CODE) | gfx10::dpp::OCTET.put(lanes.bits())
        }
        VectorForm::Packed(halves) => packed_vector_alu(alu, halves, signature),
    }
}

/// Bits 0 and 1 of `flags`, each in its field.
fn pair([first, second]: [Field; 2], flags: u8) -> u64 {
    first.put(flags) | second.put(flags >> 1)
}

fn sdwa(isa: Isa, alu: &VectorAlu, parts: Sdwa, signature: &Signature) -> u64 {
    use crate::gfx7::layout::sdwa::*;
    let mut word = pair(ABS, alu.abs) | pair(NEG, alu.neg);
    for index in 0..signature.src.len().min(2) {
        let is_scalar = !matches!(alu.src[index], Operand::Vgpr(_));
        word |= SRC_PART[index].put(parts.src[index].bits()) | IS_SCALAR[index].put(is_scalar);
    }
    word | match (alu.vdst, alu.sdst) {
        (Some(_), _) => {
            DST_PART.put(parts.dst.bits()) | CLAMP.put(alu.clamp) | OMOD.put(alu.omod.bits())
        }
        (None, sdst) if sdst == Some(Sgpr::VCC_LO) || !isa.names_mask(signature) => 0,
        (None, sdst) => SDST.put(or_null(sdst)) | HAS_SDST.put(true),
    }
}

fn dpp(alu: &VectorAlu, lanes: Dpp) -> u64 {
    dpp::PATTERN.put(lanes.pattern.bits())
        | dpp::READS_ZERO.put(lanes.reads_zero())
        | gfx10::dpp::READS_INACTIVE.put(lanes.absence.contains(Absence::READS_INACTIVE))
        | dpp::MASKS.put(lanes.masks)
        | pair(dpp::ABS, alu.abs)
        | pair(dpp::NEG, alu.neg)
}

fn packed_vector_alu(alu: &VectorAlu, halves: Packed, signature: &Signature) -> u64 {
    let [first, second, third] = codes(alu.src, signature);
    // LLVM sets the bit of an absent third source.
    let third_is_high = halves.op_sel_hi >> 2 != 0 || signature.src.len() < 3;
    vop3::VDST.put(alu.vdst.unwrap_or_default().0)
        | vop3::SRC0.put(first)
        | vop3::SRC1.put(second)
        | vop3::SRC2.put(third)
        | vop3::ABS.put(alu.abs | halves.neg_hi)
        | vop3::NEG.put(alu.neg)
        | vop3p::CLAMP.put(alu.clamp)
        | vop3p::OP_SEL.put(halves.op_sel)
        | vop3p::OP_SEL_HI.put(halves.op_sel_hi)
        | vop3p::THIRD_OP_SEL_HI.put(third_is_high)
}

/// The first dword of a short form, with `first` as the code of its first source.
fn short_vector_alu(alu: &VectorAlu, first: u32, signature: &Signature) -> u64 {
    let [_, second, third] = codes(alu.src, signature);
    let dst = match signature.layout {
        Layout::ReadLane => or_null(alu.sdst),
        _ => alu.vdst.unwrap_or_default().0,
    };
    let second = match signature.layout {
        Layout::ConstantFactor => third,
        _ => second,
    };
    vop::VDST.put(dst) | vop::SRC0.put(first) | vop::SRC1.put(second)
}

fn long_vector_alu(isa: Isa, alu: &VectorAlu, op_sel: u8, signature: &Signature) -> u64 {
    let [first, second, third] = codes(alu.src, signature);
    let sdst = or_null(alu.sdst);
    let modifiers = vop3::ABS.put(alu.abs)
        | match isa.generation() {
            Generation::Gfx7 => vop3::CLAMP.put(alu.clamp) | vop3::OP_SEL.put(op_sel),
            Generation::Gfx10 => {
                gfx10::vop3::CLAMP.put(alu.clamp) | gfx10::vop3::OP_SEL.put(op_sel)
            }
        };
    let names_mask = isa.names_mask(signature);
    let destinations = match alu.vdst {
        Some(vdst) if names_mask => {
            vop3::VDST.put(vdst.0)
                | vop3::CARRY.put(sdst)
                | modifiers & !u64::from(vop3::CARRY.mask())
        }
        Some(vdst) => vop3::VDST.put(vdst.0) | modifiers,
        None if names_mask || signature.layout == Layout::ReadLane => {
            vop3::VDST.put(sdst) | modifiers
        }
        // LLVM names `EXEC` in the field that `v_cmpx` ignores.
        None if signature.effects.contains(Effects::WRITES_EXEC) => {
            vop3::VDST.put(Sgpr::EXEC_LO.0) | modifiers
        }
        None => modifiers,
    };
    let third = match signature.layout {
        Layout::Accumulate => 0,
        _ => third,
    };
    destinations
        | vop3::SRC0.put(first)
        | vop3::SRC1.put(second)
        | vop3::SRC2.put(third)
        | vop3::OMOD.put(alu.omod.bits())
        | vop3::NEG.put(alu.neg)
}

fn interp(fields: &Interp, signature: &Signature) -> u64 {
    let src = match fields.src {
        InterpSource::Barycentric(register) => Operand::Vgpr(register).code(),
        InterpSource::Parameter(parameter) => parameter.bits(),
    };
    let Some(long) = fields.long else {
        return vintrp::SRC.put(src)
            | vintrp::CHANNEL.put(fields.channel)
            | vintrp::ATTRIBUTE.put(fields.attribute)
            | vintrp::VDST.put(fields.vdst.0);
    };
    let [_, addend] = codes([Operand::UNUSED, Operand::Vgpr(long.addend)], signature);
    vop3::VDST.put(fields.vdst.0)
        | long_interp::ATTRIBUTE.put(fields.attribute)
        | long_interp::CHANNEL.put(fields.channel)
        | long_interp::HIGH.put(long.high)
        | vop3::SRC1.put(src)
        | vop3::SRC2.put(addend)
        | vop3::ABS.put(long.abs << 1)
        | vop3::NEG.put(long.neg << 1)
        | gfx10::vop3::CLAMP.put(long.clamp)
        | vop3::OMOD.put(long.omod.bits())
}

fn data_share(fields: &DataShare) -> u64 {
    ds::OFFSET.put(fields.offset)
        | ds::GDS.put(fields.gds)
        | ds::ADDRESS.put(fields.address.0)
        | ds::DATA0.put(fields.data[0].0)
        | ds::DATA1.put(fields.data[1].0)
        | ds::VDST.put(fields.vdst.0)
}

fn buffer(isa: Isa, fields: &Buffer) -> u64 {
    use crate::gfx7::layout::buffer::*;
    let format = fields
        .format
        .map_or(0, |(data, number)| match isa.generation() {
            Generation::Gfx7 => DATA_FORMAT.put(data.bits()) | NUMBER_FORMAT.put(number.bits()),
            Generation::Gfx10 => UnifiedFormat::of(data, number)
                .map_or(0, |format| gfx10::buffer::FORMAT.put(format.0)),
        });
    format
        | gfx10::buffer::DLC.put(fields.dlc)
        | OFFSET.put(fields.offset)
        | OFFEN.put(fields.offen)
        | IDXEN.put(fields.idxen)
        | GLC.put(fields.glc)
        | ADDR64.put(fields.addr64)
        | LDS.put(fields.lds)
        | VADDR.put(fields.vaddr.0)
        | VDATA.put(fields.vdata.0)
        | RESOURCE_QUAD.put(fields.resource.0 / 4)
        | SLC.put(fields.slc)
        | TFE.put(fields.tfe)
        | SOFFSET.put(fields.soffset.code())
}

fn image(fields: &Image) -> u64 {
    use crate::gfx7::layout::mimg::*;
    let shape = fields
        .dim
        .map_or(DA.put(fields.da), |dim| gfx10::mimg::DIM.put(dim.bits()));
    shape
        | gfx10::mimg::SCATTERED_DWORDS.put(fields.scattered.dwords)
        | gfx10::mimg::DLC.put(fields.dlc)
        | DMASK.put(fields.dmask)
        | UNORM.put(fields.unorm)
        | GLC.put(fields.glc)
        | R128.put(fields.r128)
        | TFE.put(fields.tfe)
        | LWE.put(fields.lwe)
        | A16.put(fields.a16)
        | D16.put(fields.d16)
        | SLC.put(fields.slc)
        | VADDR.put(fields.vaddr.0)
        | VDATA.put(fields.vdata.0)
        | RESOURCE_QUAD.put(fields.resource.0 / 4)
        | SAMPLER_QUAD.put(fields.sampler.0 / 4)
}

fn flat(isa: Isa, fields: &Flat) -> u64 {
    use gfx10::flat::*;
    let base = match fields.base {
        _ if !isa.is_rdna() => 0,
        Some(Sgpr::NULL) => gfx10::NO_REGISTERS,
        base => or_null(base).into(),
    };
    BASE.put(base)
        | SEGMENT.put(fields.segment.bits())
        | OFFSET.put(fields.offset as u16)
        | DLC.put(fields.dlc)
        | LDS.put(fields.lds)
        | flat::GLC.put(fields.glc)
        | flat::SLC.put(fields.slc)
        | flat::ADDRESS.put(fields.address.0)
        | flat::DATA.put(fields.data.0)
        | flat::TFE.put(fields.tfe)
        | flat::VDST.put(fields.vdst.0)
}

fn export(fields: &Export) -> u64 {
    exp::ENABLE.put(fields.enable)
        | exp::TARGET.put(fields.target.bits())
        | exp::COMPRESSED.put(fields.compressed)
        | exp::DONE.put(fields.done)
        | exp::VALID_MASK.put(fields.valid_mask)
        | exp::SOURCES.put(u32::from_le_bytes(fields.src.map(|register| register.0)))
}
