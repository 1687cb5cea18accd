//! [`Instruction`]s to machine words: the inverse of the decoder.

use crate::field::Field;
use crate::gfx7::layout::*;
use crate::instruction::*;

impl Instruction {
    /// An instruction of the smallest size that holds `fields`.
    pub fn new(isa: Isa, opcode: Opcode, fields: Fields) -> Self {
        let has_literal = |src: &[Operand]| src.iter().any(|s| matches!(s, Operand::Literal(_)));
        let has_two_dwords = match &fields {
            Fields::ScalarAlu(_) if opcode.encoding() == Encoding::Sopk => {
                opcode.signature().layout == Layout::SetImmediate
            }
            Fields::ScalarAlu(alu) => has_literal(&alu.src),
            Fields::ScalarMemory(load) => matches!(load.offset, ScalarOffset::Dwords(256..)),
            Fields::VectorAlu(alu) => alu.form != VectorForm::Short || has_literal(&alu.src),
            _ => opcode.encoding().has_two_dwords(),
        };
        let size = 1 + u8::from(has_two_dwords);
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
        let info = self.opcode.info();
        let signature = &info.signature;
        let (encoding, number) = match (self.fields, info.vop3_number()) {
            (Fields::VectorAlu(alu), Some(number))
                if matches!(alu.form, VectorForm::Long | VectorForm::HighHalves(_)) =>
            {
                (Encoding::Vop3, number)
            }
            _ => (info.encoding, info.number),
        };
        let header = header(encoding);
        let fields = match &self.fields {
            Fields::ScalarAlu(alu) => scalar_alu(alu, encoding, signature),
            Fields::ScalarMemory(load) => scalar_memory(load, self.size, signature),
            Fields::VectorAlu(alu) => vector_alu(alu, signature),
            Fields::Interp(fields) => interp(fields),
            Fields::DataShare(fields) => data_share(fields),
            Fields::Buffer(_) if info.family == Family::Other => 0,
            Fields::Buffer(fields) => buffer(fields),
            Fields::Image(fields) => image(fields),
            Fields::Flat(fields) => flat(fields),
            Fields::Export(fields) => export(fields),
        };
        let mark = u64::from(header.mark << (32 - header.mark_bits));
        let extension = opcode_extension(encoding)
            .map_or(0, |(field, weight)| field.put(u32::from(number) / weight));
        let word = mark | header.opcode.put(number) | extension | fields;
        [word as u32, (word >> 32) as u32]
            .into_iter()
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

/// Any literal among `sources`, in the second dword.
fn literal(sources: &[Operand]) -> u64 {
    let value = sources.iter().find_map(|source| match source {
        Operand::Literal(value) => Some(*value),
        _ => None,
    });
    u64::from(value.unwrap_or(0)) << 32
}

fn scalar_alu(alu: &ScalarAlu, encoding: Encoding, signature: &Signature) -> u64 {
    let [first, second] = codes(alu.src, signature);
    let sdst = sop::SDST.put(alu.sdst.map_or(0, |register| register.0));
    let imm = sop::IMM.put(alu.imm);
    match (encoding, signature.layout) {
        (_, Layout::SetImmediate) => imm | literal(&alu.src),
        (Encoding::Sopk, _) if alu.sdst.is_none() => sop::SDST.put(first) | imm,
        (Encoding::Sopk | Encoding::Sopp, _) => sdst | imm,
        _ => sdst | sop::SRC0.put(first) | sop::SRC1.put(second) | literal(&alu.src),
    }
}

fn scalar_memory(load: &ScalarMemory, size: u8, signature: &Signature) -> u64 {
    let offset = match load.offset {
        _ if signature.src.is_empty() => 0,
        ScalarOffset::Sum(..) => 0,
        ScalarOffset::Bytes(register) => smrd::OFFSET.put(register.0),
        ScalarOffset::Dwords(n) if size == 1 => smrd::OFFSET.put(n) | smrd::IMMEDIATE.put(true),
        ScalarOffset::Dwords(n) => smrd::OFFSET.put(Operand::LITERAL_CODE) | u64::from(n) << 32,
    };
    offset | smrd::BASE_PAIR.put(load.base.0 / 2) | smrd::SDST.put(load.sdst.0)
}

fn vector_alu(alu: &VectorAlu, signature: &Signature) -> u64 {
    let [first, ..] = codes(alu.src, signature);
    let extended = |code| short_vector_alu(alu, code, signature) | sdwa::SRC0.put(first);
    match alu.form {
        VectorForm::Short => short_vector_alu(alu, first, signature) | literal(&alu.src),
        VectorForm::Long => long_vector_alu(alu, signature),
        VectorForm::HighHalves(op_sel) => {
            long_vector_alu(alu, signature) | vop3::OP_SEL.put(op_sel)
        }
        VectorForm::Sdwa(parts) => extended(Operand::SDWA_CODE) | sdwa(alu, parts, signature),
        VectorForm::Dpp(lanes) => extended(Operand::DPP_CODE) | dpp(alu, lanes),
        VectorForm::Dpp8(_) | VectorForm::Dpp8Inactive(_) => 0,
        VectorForm::Packed(halves) => packed_vector_alu(alu, halves, signature),
    }
}

/// Bits 0 and 1 of `flags`, each in its field.
fn pair([first, second]: [Field; 2], flags: u8) -> u64 {
    first.put(flags) | second.put(flags >> 1)
}

fn sdwa(alu: &VectorAlu, parts: Sdwa, signature: &Signature) -> u64 {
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
        (None, None | Some(Sgpr::VCC_LO)) => 0,
        (None, Some(sdst)) => SDST.put(sdst.0) | HAS_SDST.put(true),
    }
}

fn dpp(alu: &VectorAlu, lanes: Dpp) -> u64 {
    dpp::PATTERN.put(lanes.pattern.bits())
        | dpp::READS_ZERO.put(lanes.reads_zero())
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
    let dst = match (signature.layout, alu.sdst) {
        (Layout::ReadLane, Some(register)) => register.0,
        _ => alu.vdst.unwrap_or_default().0,
    };
    let second = match signature.layout {
        Layout::ConstantFactor => third,
        _ => second,
    };
    vop::VDST.put(dst) | vop::SRC0.put(first) | vop::SRC1.put(second)
}

fn long_vector_alu(alu: &VectorAlu, signature: &Signature) -> u64 {
    let [first, second, third] = codes(alu.src, signature);
    let Sgpr(sdst) = alu.sdst.unwrap_or(Sgpr(0));
    let modifiers = vop3::ABS.put(alu.abs) | vop3::CLAMP.put(alu.clamp);
    let destinations = match alu.vdst {
        Some(vdst) if signature.effects.contains(Effects::WRITES_MASK) => {
            vop3::VDST.put(vdst.0) | vop3::CARRY.put(sdst)
        }
        Some(vdst) => vop3::VDST.put(vdst.0) | modifiers,
        None => vop3::VDST.put(sdst) | modifiers,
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

fn interp(fields: &Interp) -> u64 {
    let src = match fields.src {
        InterpSource::Barycentric(register) => register.0.into(),
        InterpSource::Parameter(parameter) => parameter.bits(),
    };
    vintrp::SRC.put(src)
        | vintrp::CHANNEL.put(fields.channel)
        | vintrp::ATTRIBUTE.put(fields.attribute)
        | vintrp::VDST.put(fields.vdst.0)
}

fn data_share(fields: &DataShare) -> u64 {
    ds::OFFSET.put(fields.offset)
        | ds::GDS.put(fields.gds)
        | ds::ADDRESS.put(fields.address.0)
        | ds::DATA0.put(fields.data[0].0)
        | ds::DATA1.put(fields.data[1].0)
        | ds::VDST.put(fields.vdst.0)
}

fn buffer(fields: &Buffer) -> u64 {
    use crate::gfx7::layout::buffer::*;
    let format = fields.format.map_or(0, |(data, number)| {
        DATA_FORMAT.put(data.bits()) | NUMBER_FORMAT.put(number.bits())
    });
    format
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
    DMASK.put(fields.dmask)
        | UNORM.put(fields.unorm)
        | GLC.put(fields.glc)
        | DA.put(fields.da)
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

fn flat(fields: &Flat) -> u64 {
    flat::GLC.put(fields.glc)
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
