//! Loads, stores and atomics on guest memory: scalar, buffer and flat.

use mersey_gcn::{
    Access, Buffer, BufferDescriptor, DataSize, Flat, ScalarBase, ScalarLoad, ScalarMemory,
    ScalarOffset, Select, Sgpr, Signature, Type,
};

use crate::atomic;
use crate::element::Element;
use crate::error::Unsupported;
use crate::memory::{Bits, Memory, widen};
use crate::wave::{Wave, join};

pub(crate) fn load_scalars(wave: &mut Wave, memory: &Memory, load: ScalarLoad, at: &ScalarMemory) {
    let (base, size) = match load.base {
        ScalarBase::Pointer | ScalarBase::Scratch => {
            (wave.sgpr(at.base, 2) as u64 & 0xffff_ffff_ffff, u64::MAX)
        }
        ScalarBase::Buffer => {
            let buffer = BufferDescriptor(wave.descriptor(at.base, 4), Default::default());
            (buffer.base(), buffer.bytes())
        }
    };
    let start = match at.offset {
        ScalarOffset::Sum(..) => unreachable!("GFX7 has no such offset"),
        ScalarOffset::Dwords(dwords) => 4 * u64::from(dwords),
        ScalarOffset::Bytes(register) => u64::from(wave.sgprs[register.index()] & !3),
    };
    for dword in 0..load.dwords {
        let offset = start + 4 * u64::from(dword);
        let value = (offset < size).then(|| memory.read((base + offset) & !3, 4));
        wave.set_sgpr(at.sdst.plus(dword), 1, value.unwrap_or(0));
    }
}

/// Where one lane's access goes.
enum Place {
    /// An address that is not checked.
    Raw(u64),
    /// A place in a buffer.
    Record {
        buffer: BufferDescriptor,
        /// Absent if neither the instruction nor the descriptor supplies one.
        index: Option<u32>,
        offset: u32,
        scalar_offset: u32,
    },
}

impl Place {
    fn in_buffer(wave: &Wave, access: &Buffer, lane: usize) -> Self {
        let buffer = BufferDescriptor(wave.descriptor(access.resource, 4), Default::default());
        let scalar_offset = wave.operand(access.soffset, Type::U32, lane) as u32;
        if access.addr64 {
            let base = buffer.base() + u64::from(scalar_offset) + u64::from(access.offset);
            return Self::Raw(base.wrapping_add(wave.vgpr(access.vaddr, 2, lane) as u64));
        }
        let register = |i: bool| wave.vgprs[access.vaddr.plus(i.into()).index()][lane];
        let given_index = if access.idxen { register(false) } else { 0 };
        let given_offset = if access.offen {
            register(access.idxen)
        } else {
            0
        };
        let thread = if buffer.add_tid() { lane as u32 } else { 0 };
        Self::Record {
            buffer,
            index: (access.idxen || buffer.add_tid()).then_some(given_index.wrapping_add(thread)),
            offset: given_offset.wrapping_add(access.offset.into()),
            scalar_offset,
        }
    }

    /// The address of the byte `further` into the access, unless that is out of range.
    fn address(&self, further: u32) -> Option<u64> {
        let (buffer, index, offset, scalar_offset) = match *self {
            Self::Raw(address) => return Some(address.wrapping_add(further.into())),
            Self::Record {
                buffer,
                index,
                offset,
                scalar_offset,
            } => (buffer, index, offset.wrapping_add(further), scalar_offset),
        };
        let (record, stride) = (index.unwrap_or(0), buffer.stride());
        let within = if buffer.swizzled() {
            let (element, group) = (buffer.element_size(), buffer.index_stride());
            let row = (record / group).wrapping_mul(stride);
            (row.wrapping_add(offset / element * element)
                .wrapping_mul(group))
            .wrapping_add(record % group * element + offset % element)
        } else {
            record.wrapping_mul(stride).wrapping_add(offset)
        };
        let distance = u64::from(scalar_offset) + u64::from(within);
        let in_range = match stride {
            0 => distance < buffer.records().into(),
            _ => record < buffer.records() && (index.is_none() || offset < stride),
        };
        in_range.then_some(buffer.base() + distance)
    }

    /// The pieces of an access that are in range: each one's address, size and place in the value.
    fn pieces(&self, bytes: u32) -> impl Iterator<Item = (u64, u32, u32)> {
        let size = bytes.min(4);
        (0..bytes).step_by(4).filter_map(move |further| {
            let aligned = self.address(further)? & !u64::from(size - 1);
            Some((aligned, size, 8 * further))
        })
    }

    fn read(&self, memory: &Memory, bytes: u32) -> Bits {
        (self.pieces(bytes))
            .map(|(address, size, shift)| memory.read(address, size) << shift)
            .sum()
    }

    fn write(&self, memory: &mut Memory, bytes: u32, bits: Bits) {
        for (address, size, shift) in self.pieces(bytes) {
            memory.write(address, size, bits >> shift);
        }
    }

    /// One lane's access with this `data`. Returns what it loads.
    fn access(
        &self,
        memory: &mut Memory,
        access: Access,
        element: Option<Element>,
        data: Bits,
    ) -> Result<Bits, Unsupported> {
        let bytes = |size: DataSize| u32::from(size.bytes());
        Ok(match (access, element) {
            (Access::Load(size), _) => widen(self.read(memory, bytes(size)), size),
            (Access::Store(size), _) => {
                self.write(memory, bytes(size), data);
                0
            }
            (Access::Atomic(op, size), _) => {
                let old = self.read(memory, bytes(size));
                let operands = atomic::operands(op, bytes(size), data);
                self.write(
                    memory,
                    bytes(size),
                    atomic::apply(op, bytes(size), old, operands),
                );
                old
            }
            (Access::LoadFormat(_), Some(element)) => {
                let bits = (self.address(0)).map(|_| self.read(memory, element.data.bytes()));
                let values = element.load_from_buffer(bits);
                join(4, |i| values[usize::from(i)])
            }
            (Access::StoreFormat(count), Some(element)) => {
                let values = [0, 1, 2, 3].map(|i| (i < count).then_some((data >> (32 * i)) as u32));
                self.write(memory, element.data.bytes(), element.store(values)?);
                0
            }
            (_, None) => unreachable!("only buffer instructions have formats"),
        })
    }
}

/// How many registers of data an opcode reads, and how many it writes.
fn widths(signature: &Signature, access: Access, glc: bool) -> (u8, u8) {
    let dwords = |ty: Option<Type>| ty.map_or(0, Type::dwords);
    let returns = glc || !matches!(access, Access::Atomic(..));
    let read = dwords(signature.src.first().copied());
    (read, dwords(signature.dst.filter(|_| returns)))
}

pub(crate) fn run(
    wave: &mut Wave,
    [memory, lds]: [&mut Memory; 2],
    signature: &Signature,
    access: Access,
    fields: &Buffer,
) -> Result<(), Unsupported> {
    let buffer = BufferDescriptor(wave.descriptor(fields.resource, 4), Default::default());
    let element = match fields.format {
        Some((data, number)) => Element::new(data, number, Select::padded(data.components())),
        None => Element::new(
            buffer.data_format(),
            buffer.number_format(),
            buffer.dst_sel(),
        ),
    }?;
    let (read, written) = widths(signature, access, fields.glc);
    for lane in wave.active_lanes() {
        let data = wave.vgpr(fields.vdata, read, lane);
        let place = Place::in_buffer(wave, fields, lane);
        let loaded = place.access(memory, access, Some(element), data)?;
        if read == 0 && fields.lds {
            let address = (wave.m0() & 0xffff) + u32::from(fields.offset) + 4 * lane as u32;
            lds.write((address & !3).into(), 4, loaded);
            continue;
        }
        wave.set_vgpr(fields.vdata, written, lane, loaded);
        if read == 0 && fields.tfe {
            wave.set_vgpr(fields.vdata.plus(written), 1, lane, 0);
        }
    }
    Ok(())
}

/// The windows of flat addresses that lead to LDS and to scratch, by their high halves.
#[derive(Clone, Copy)]
pub(crate) struct Apertures {
    pub lds: Option<u32>,
    pub scratch: Option<u32>,
    /// Where scratch memory starts.
    pub scratch_base: u64,
}

pub(crate) fn run_flat(
    wave: &mut Wave,
    ([memory, lds], apertures): ([&mut Memory; 2], Apertures),
    signature: &Signature,
    access: Access,
    flat: &Flat,
) -> Result<(), Unsupported> {
    let (read, written) = widths(signature, access, flat.glc);
    for lane in wave.active_lanes() {
        let address = wave.vgpr(flat.address, 2, lane) as u64;
        let (window, offset) = (Some((address >> 32) as u32), address as u32);
        let within = |buffer, index, scalar_offset| Place::Record {
            buffer,
            index,
            offset,
            scalar_offset,
        };
        let (place, memory) = if window == apertures.lds {
            (
                within(BufferDescriptor::raw(0, wave.m0()), None, 0),
                &mut *lds,
            )
        } else if window == apertures.scratch {
            let rows = BufferDescriptor::raw(apertures.scratch_base, u32::MAX).with_swizzled(true);
            let rows = rows.with_element_size_code(1).with_index_stride_code(3);
            (
                within(
                    rows,
                    Some(lane as u32),
                    wave.sgprs[Sgpr::FLAT_SCRATCH_HI.index()] << 8,
                ),
                &mut *memory,
            )
        } else {
            (Place::Raw(address), &mut *memory)
        };
        let loaded = place.access(memory, access, None, wave.vgpr(flat.data, read, lane))?;
        wave.set_vgpr(flat.vdst, written, lane, loaded);
        if read == 0 && flat.tfe {
            wave.set_vgpr(flat.vdst.plus(written), 1, lane, 0);
        }
    }
    Ok(())
}
