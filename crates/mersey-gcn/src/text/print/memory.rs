//! The operands of memory instructions as text.

use std::fmt::{self, from_fn};

use super::{Line, source, vgprs};
use crate::instruction::*;
use crate::text::keywords::*;

impl Line<'_, '_> {
    pub(super) fn scalar_memory(&mut self, access: &ScalarMemory) -> fmt::Result {
        match ScalarMemory::data_dwords(self.signature) {
            _ if self.signature.layout == Layout::Number => self.operand(access.sdst.0)?,
            0 => {}
            dwords => self.sgprs(access.sdst, dwords)?,
        }
        let Some(base) = self.signature.src.first() else {
            return Ok(());
        };
        self.sgprs(access.base, base.dwords())?;
        let (register, bytes) = access.offset.terms();
        let number = if self.isa.is_rdna() { bytes } else { bytes / 4 };
        let sign = if number < 0 { "-" } else { "" };
        let number = format_args!("{sign}{:#x}", number.abs());
        match register {
            None => self.operand(number)?,
            Some(_) => {
                self.sgprs(register, 1)?;
                if bytes != 0 {
                    write!(self.f, " offset:{number}")?;
                }
            }
        }
        self.flags(&[("glc", access.glc), ("dlc", access.dlc)])
    }

    pub(super) fn data_share(&mut self, access: &DataShare) -> fmt::Result {
        let [address, data0, data1] = DataShare::source_dwords(self.signature);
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

    pub(super) fn buffer(&mut self, access: &Buffer) -> fmt::Result {
        if self.opcode.family() == Family::Other {
            return Ok(());
        }
        self.vgpr_ranges(&[(access.vdata, access.data_dwords(self.signature))])?;
        self.operand(vgprs(access.vaddr, access.address_dwords()))?;
        self.sgprs(access.resource, 4)?;
        self.operand(source(self.isa, access.soffset, 1))?;
        if let Some((data, number)) = access.format
            && self.isa.is_rdna()
        {
            write!(self.f, " format:[{}]", unified_format(data, number))?;
        } else if let Some((data, number)) = access.format {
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
            ("dlc", access.dlc),
            ("lds", access.lds),
            ("tfe", access.tfe),
        ])
    }

    pub(super) fn image(&mut self, access: &Image) -> fmt::Result {
        let Family::Image(operation) = self.opcode.family() else {
            return Ok(());
        };
        self.operand(vgprs(access.vdata, access.written_data_dwords(operation)))?;
        let count = shown_address_dwords(access, operation);
        match access.scattered.dwords {
            0 => self.operand(vgprs(access.vaddr, count))?,
            _ => self.operand(from_fn(|f| {
                write!(f, "[{}", access.vaddr)?;
                (1..count).try_for_each(|index| write!(f, ", {}", access.address(index)))?;
                f.write_str("]")
            }))?,
        }
        if operation.kind == ImageKind::Ray {
            // Its other modifiers have only one value that works, and go unsaid.
            self.sgprs(access.resource, 4)?;
            return self.flags(&[("a16", access.a16)]);
        }
        // `llvm-mc` wants eight registers even for a descriptor of four.
        self.sgprs(access.resource, access.resource.room(self.isa).min(8))?;
        if operation.uses_sampler() {
            self.sgprs(access.sampler, 4)?;
        }
        write!(self.f, " dmask:{:#x}", access.dmask)?;
        if let Some(dim) = access.dim {
            write!(self.f, " dim:{DIM_PREFIX}{}", DIMS[dim as usize % 8])?;
        }
        self.flags(&[
            ("unorm", access.unorm),
            ("glc", access.glc),
            ("slc", access.slc),
            ("dlc", access.dlc),
            ("r128", access.r128),
            ("a16", access.a16 && self.isa.is_rdna()),
            ("tfe", access.tfe),
            ("lwe", access.lwe),
            ("da", access.da && !self.isa.is_rdna()),
            ("a16", access.a16 && !self.isa.is_rdna()),
            ("d16", access.d16),
        ])
    }

    pub(super) fn flat(&mut self, access: &Flat) -> fmt::Result {
        self.vgpr_ranges(&[(access.vdst, access.result_dwords(self.signature))])?;
        if self.signature.layout != Layout::AddsLane {
            self.operand(vgprs(access.address, access.address_dwords(self.signature)))?;
        }
        self.vgpr_ranges(&[(access.data, self.signature.src_dwords[0])])?;
        match (access.segment, access.base) {
            (Segment::Flat, _) => {}
            (_, None | Some(Sgpr::NULL)) => self.operand("off")?,
            (Segment::Scratch, base) => self.sgprs(base, 1)?,
            (Segment::Global, base) => self.sgprs(base, 2)?,
        }
        self.nonzero("offset", access.offset)?;
        self.flags(&[
            ("glc", access.glc),
            ("slc", access.slc),
            ("dlc", access.dlc),
            ("lds", access.lds),
            ("tfe", access.tfe),
        ])
    }
}

/// GFX7 encodes only the first address register, so its text shows a 2D image's.
fn shown_address_dwords(access: &Image, operation: ImageOperation) -> u8 {
    if let Some(dim) = access.dim {
        return access.address_dwords(operation, dim);
    }
    let dwords = operation.address_dwords(2 + u8::from(access.da), 2);
    dwords.min((!access.vaddr.0).saturating_add(1))
}
