//! Where one lane's load, store or atomic goes, which of its dwords are in range, and what it does there.

use mersey_gcn::{Access, BufferDescriptor, DataSize, RangeCheck, Signature, Type};

use crate::atomic;
use crate::element::Element;
use crate::error::Unsupported;
use crate::memory::{Bits, Memory, widen};
use crate::wave::join;

/// The bits of an address that count.
pub(crate) const ADDRESS_BITS: u64 = 0xffff_ffff_ffff;

/// Where one lane's access goes.
pub(crate) enum Place {
    /// An address that is not checked.
    Raw(u64),
    /// A place among `size` bytes.
    Within {
        base: u64,
        size: u64,
        offset: u64,
    },
    /// A place in a lane's scratch memory, whose dwords lie `pitch` bytes apart.
    Private {
        base: u64,
        pitch: u64,
        offset: u32,
    },
    Record(Record),
}

/// A place in a buffer.
pub(crate) struct Record {
    pub buffer: BufferDescriptor,
    /// Absent if neither the instruction nor the descriptor supplies one.
    pub index: Option<u32>,
    pub offset: u32,
    pub scalar_offset: u32,
}

impl Record {
    fn address(&self, further: u32) -> Option<u64> {
        let (buffer, offset) = (self.buffer, self.offset.wrapping_add(further));
        let (record, stride) = (self.index.unwrap_or(0), buffer.stride());
        let within = if buffer.swizzled() {
            let (element, group) = (buffer.element_size(), buffer.index_stride());
            let row = (record / group).wrapping_mul(stride);
            (row.wrapping_add(offset / element * element)
                .wrapping_mul(group))
            .wrapping_add(record % group * element + offset % element)
        } else {
            record.wrapping_mul(stride).wrapping_add(offset)
        };
        let distance = u64::from(self.scalar_offset) + u64::from(within);
        let records = buffer.records();
        let in_range = match (buffer.range_check(), stride) {
            (None, 0) | (Some(RangeCheck::Bytes), _) => distance < records.into(),
            (None, _) => record < records && (self.index.is_none() || offset < stride),
            (Some(RangeCheck::Record), _) => record < records && offset < stride,
            (Some(RangeCheck::Index), _) => record < records,
            (Some(RangeCheck::Empty), _) => records != 0,
        };
        in_range.then_some(buffer.base() + distance)
    }
}

impl Place {
    /// The address of the byte `further` into the access, unless that is out of range.
    fn address(&self, further: u32) -> Option<u64> {
        match *self {
            Self::Raw(address) => Some(address.wrapping_add(further.into())),
            Self::Within { base, size, offset } => {
                let offset = offset + u64::from(further);
                (offset < size).then_some(base + offset)
            }
            Self::Private {
                base,
                pitch,
                offset,
            } => {
                let offset = u64::from(offset.wrapping_add(further));
                Some(base + offset / 4 * pitch + offset % 4)
            }
            Self::Record(ref record) => record.address(further),
        }
    }

    /// The dword that lies `index` dwords further on.
    pub fn dword(&self, memory: &Memory, index: u8) -> Bits {
        self.address(4 * u32::from(index))
            .map_or(0, |address| memory.read(address & !3, 4))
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
    pub fn access(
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
                let values = element.load(bits);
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
pub(crate) fn widths(signature: &Signature, access: Access, glc: bool) -> (u8, u8) {
    let dwords = |ty: Option<Type>| ty.map_or(0, Type::dwords);
    let returns = glc || !matches!(access, Access::Atomic(..));
    let read = dwords(signature.src.first().copied());
    (read, dwords(signature.dst.filter(|_| returns)))
}
