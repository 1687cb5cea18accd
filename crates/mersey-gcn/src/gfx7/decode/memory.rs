//! The fields of vector memory instructions and exports.

use super::{DecodeError, Reader, ReservedField, Result};
use crate::gfx7::layout::{ds, exp, flat};
use crate::instruction::*;

impl Reader<'_> {
    #[inline(always)]
    pub(super) fn data_share(&mut self) -> Result<Fields> {
        let [address, data0, data1] = self.signature.src_dwords;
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
        let reserved = |opcode, field| Err(DecodeError::Reserved(opcode, field));
        let format = match (self.encoding, self.get(DATA_FORMAT)) {
            (Encoding::Mubuf, _) => None,
            (_, 15) => return reserved(self.opcode, ReservedField::DataFormat),
            (_, code) => Some((
                DataFormat::from_bits(code),
                NumberFormat::from_bits(self.get(NUMBER_FORMAT)),
            )),
        };
        let mut buffer = Buffer {
            dlc: false,
            vdata: Vgpr(0),
            vaddr: Vgpr(0),
            resource: self.sgpr(4 * self.get(RESOURCE_QUAD), 4)?,
            soffset: self.scalar_operand(self.get(SOFFSET), 1)?,
            offset: self.get(OFFSET) as u16,
            format,
            idxen: self.flag(IDXEN),
            offen: self.flag(OFFEN),
            addr64: self.flag(ADDR64),
            glc: self.flag(GLC),
            slc: self.flag(SLC),
            lds: format.is_none() && self.flag(LDS),
            tfe: self.flag(TFE),
        };
        if buffer.address_dwords() > 2 {
            return reserved(self.opcode, ReservedField::Addressing);
        }
        buffer.vaddr = self.vgpr(VADDR, buffer.address_dwords())?;
        buffer.vdata = self.vgpr(VDATA, buffer.data_dwords(self.signature))?;
        Ok(Fields::Buffer(buffer))
    }

    #[inline(always)]
    pub(super) fn flat(&mut self) -> Result<Fields> {
        let mut access = Flat {
            vdst: Vgpr(0),
            address: self.vgpr(flat::ADDRESS, 2)?,
            data: self.vgpr(flat::DATA, self.signature.src_dwords[0])?,
            glc: self.flag(flat::GLC),
            slc: self.flag(flat::SLC),
            tfe: self.flag(flat::TFE),
            ..Flat::default()
        };
        access.vdst = self.vgpr(flat::VDST, access.result_dwords(self.signature))?;
        Ok(Fields::Flat(access))
    }

    #[inline(always)]
    pub(super) fn image(&mut self) -> Result<Fields> {
        use crate::gfx7::layout::mimg::*;
        let Family::Image(operation) = self.opcode.family() else {
            unreachable!("every MIMG row is an image operation");
        };
        let sampler_dwords = if operation.uses_sampler() { 4 } else { 0 };
        let mut image = Image {
            dlc: false,
            dim: None,
            scattered: Scattered::default(),
            vdata: Vgpr(0),
            vaddr: self.vgpr(VADDR, operation.address_dwords(1, 1))?,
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
        let status = u8::from(image.tfe | image.lwe);
        image.vdata = self.vgpr(VDATA, image.data_dwords(operation) + status)?;
        image.resource = self.sgpr(4 * self.get(RESOURCE_QUAD), image.resource_dwords())?;
        Ok(Fields::Image(image))
    }

    #[inline(always)]
    pub(super) fn export(&mut self) -> Result<Fields> {
        let reserved = DecodeError::Reserved(self.opcode, ReservedField::ExportTarget);
        let mut export = Export {
            target: ExportTarget::from_bits(self.get(exp::TARGET)).ok_or(reserved)?,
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
