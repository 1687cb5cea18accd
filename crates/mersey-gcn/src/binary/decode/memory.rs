//! The fields of vector memory instructions and exports.

use super::{DecodeError, NULL_CODE, Reader, ReservedField, Result};
use crate::descriptor::UnifiedFormat;
use crate::gfx7::layout::{ds, exp, flat};
use crate::gfx10::layout as gfx10;
use crate::instruction::*;

impl Reader<'_> {
    #[inline(always)]
    pub(super) fn data_share(&mut self) -> Result<Fields> {
        let [address, data0, data1] = match self.isa.generation() {
            Generation::Gfx7 => self.signature.src_dwords,
            Generation::Gfx10 => DataShare::source_dwords(self.signature),
        };
        Ok(Fields::DataShare(DataShare {
            vdst: self.vgpr(ds::VDST, self.signature.dst_dwords)?,
            address: self.vgpr(ds::ADDRESS, address)?,
            data: [self.vgpr(ds::DATA0, data0)?, self.vgpr(ds::DATA1, data1)?],
            offset: self.get(ds::OFFSET) as u16,
            gds: self.flag(ds::GDS),
        }))
    }

    #[inline(always)]
    pub(super) fn buffer(&mut self) -> Result<Fields> {
        use crate::gfx7::layout::buffer::*;
        if self.opcode.family() == Family::Other {
            // A cache operation has no operands.
            self.word = 0;
        }

        let format = match (self.encoding, self.get(DATA_FORMAT)) {
            (Encoding::Mubuf, _) => None,
            _ if self.isa.is_rdna() => match UnifiedFormat(self.get(gfx10::buffer::FORMAT)) {
                format if format.0 != 0 && format.split().0 == DataFormat::Invalid => {
                    return Err(self.reserved(ReservedField::DataFormat));
                }
                format => Some(format.split()),
            },
            (_, 15) => return Err(self.reserved(ReservedField::DataFormat)),
            (_, code) => Some((
                DataFormat::from_bits(code),
                NumberFormat::from_bits(self.get(NUMBER_FORMAT)),
            )),
        };
        let mut buffer = Buffer {
            vdata: Vgpr(0),
            vaddr: Vgpr(0),
            resource: self.sgpr(4 * self.get(RESOURCE_QUAD), 4)?,
            soffset: self.scalar_operand(self.get(SOFFSET), 1)?,
            offset: self.get(OFFSET) as u16,
            format,
            idxen: self.flag(IDXEN),
            offen: self.flag(OFFEN),
            addr64: !self.isa.is_rdna() && self.flag(ADDR64),
            dlc: self.new_flag(gfx10::buffer::DLC),
            glc: self.flag(GLC),
            slc: self.flag(SLC),
            lds: format.is_none() && self.flag(LDS),
            tfe: self.flag(TFE),
        };
        if buffer.address_dwords() > 2 {
            return Err(self.reserved(ReservedField::Addressing));
        }
        buffer.vaddr = self.vgpr(VADDR, buffer.address_dwords())?;
        buffer.vdata = self.vgpr(VDATA, buffer.data_dwords(self.signature))?;
        Ok(Fields::Buffer(buffer))
    }

    #[inline(always)]
    pub(super) fn flat(&mut self) -> Result<Fields> {
        let mut access = Flat {
            data: self.vgpr(flat::DATA, self.signature.src_dwords[0])?,
            glc: self.flag(flat::GLC),
            slc: self.flag(flat::SLC),
            dlc: self.new_flag(gfx10::flat::DLC),
            lds: self.new_flag(gfx10::flat::LDS) && self.signature.src.is_empty(),
            tfe: !self.isa.is_rdna() && self.flag(flat::TFE),
            ..Flat::default()
        };
        if self.isa.is_rdna() {
            self.segment(&mut access)?;
        }
        access.address = self.vgpr(flat::ADDRESS, access.address_dwords(self.signature))?;
        access.vdst = self.vgpr(flat::VDST, access.result_dwords(self.signature))?;
        Ok(Fields::Flat(access))
    }

    /// The segment of a flat access, and the terms of its address that are not in VGPRs.
    #[inline(always)]
    fn segment(&self, access: &mut Flat) -> Result<()> {
        use gfx10::flat::*;
        access.segment = (Segment::from_bits(self.get(SEGMENT)).filter(|it| it.has(self.opcode)))
            .ok_or(self.reserved(ReservedField::Segment))?;
        access.offset = OFFSET.get_signed(self.word) as i16;
        access.base = match (access.segment, self.get(BASE)) {
            // A flat offset cannot be negative, and its sign is ignored.
            (Segment::Flat, _) => {
                access.offset &= Flat::MAX_OFFSET;
                None
            }
            (_, NULL_CODE) => None,
            (Segment::Scratch, gfx10::NO_REGISTERS) => Some(Sgpr::NULL),
            (Segment::Scratch, code) => Some(self.sgpr(code, 1)?),
            (Segment::Global, code) => Some(self.sgpr(code, 2)?),
        };
        Ok(())
    }

    #[inline(always)]
    pub(super) fn image(&mut self) -> Result<Fields> {
        use crate::gfx7::layout::mimg::*;
        let Family::Image(operation) = self.opcode.family() else {
            unreachable!("every MIMG row is an image operation");
        };
        let sampler_dwords = if operation.uses_sampler() { 4 } else { 0 };
        let mut image = Image {
            dlc: self.new_flag(gfx10::mimg::DLC),
            dim: None,
            scattered: Scattered::default(),
            vdata: Vgpr(0),
            vaddr: Vgpr(0),
            resource: Sgpr(0),
            sampler: self.sgpr(4 * self.get(SAMPLER_QUAD), sampler_dwords)?,
            dmask: self.get(DMASK) as u8,
            unorm: self.flag(UNORM),
            glc: self.flag(GLC),
            slc: self.flag(SLC),
            da: self.flag(DA),
            r128: self.flag(R128),
            tfe: self.flag(TFE),
            lwe: self.flag(LWE),
            a16: self.flag(A16),
            d16: self.flag(D16),
        };
        if (image.a16 || image.d16) && self.isa == Isa::Base {
            return Err(DecodeError::NeedsNeo(self.opcode));
        }
        match self.isa.generation() {
            Generation::Gfx7 => image.vaddr = self.vgpr(VADDR, operation.address_dwords(1, 1))?,
            Generation::Gfx10 => self.image_address(&mut image, operation)?,
        }
        let status = u8::from(image.tfe | image.lwe);
        image.vdata = self.vgpr(VDATA, image.data_dwords(operation) + status)?;
        image.resource = self.sgpr(4 * self.get(RESOURCE_QUAD), image.resource_dwords())?;
        Ok(Fields::Image(image))
    }

    /// GFX10 states the type of image, so that the whole address is known.
    #[inline(always)]
    fn image_address(&mut self, image: &mut Image, operation: ImageOperation) -> Result<()> {
        use crate::gfx7::layout::mimg::VADDR;
        let dim = ImageType::from_dim(self.get(gfx10::mimg::DIM));
        (image.dim, image.da) = (Some(dim), dim.is_layered());
        let count = image.address_dwords(operation, dim);
        let dwords = self.get(gfx10::mimg::SCATTERED_DWORDS) as u8;
        image.vaddr = self.vgpr(VADDR, if dwords == 0 { count } else { 1 })?;
        if dwords == 0 {
            return Ok(());
        }
        self.last_dword(1 + dwords)?;
        if count > 1 + 4 * dwords {
            return Err(self.reserved(ReservedField::Addressing));
        }
        image.scattered.dwords = dwords;
        let numbers = self.words[2..].iter().flat_map(|word| word.to_le_bytes());
        let registers = &mut image.scattered.registers[..usize::from(count - 1)];
        for (register, number) in registers.iter_mut().zip(numbers) {
            *register = Vgpr(number);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn export(&mut self) -> Result<Fields> {
        let target = ExportTarget::from_bits(self.get(exp::TARGET))
            .filter(|it| self.isa.is_rdna() || !it.is_new());
        let mut export = Export {
            target: target.ok_or(self.reserved(ReservedField::ExportTarget))?,
            enable: self.get(exp::ENABLE) as u8,
            src: self.get(exp::SOURCES).to_le_bytes().map(Vgpr),
            compressed: self.flag(exp::COMPRESSED),
            done: self.flag(exp::DONE),
            valid_mask: self.flag(exp::VALID_MASK),
        };
        let read = export.sources_read();
        for (index, register) in export.src.iter_mut().enumerate() {
            register.0 *= read >> index & 1;
        }
        Ok(Fields::Export(export))
    }
}
