//! Loads, stores and atomics through a V#.

use mersey_gcn::{Access, Buffer, BufferDescriptor, Select, Signature, Type};

use crate::d16::D16;
use crate::data_share;
use crate::element::Element;
use crate::error::Unsupported;
use crate::memory::Memory;
use crate::place::{Place, Record, widths};
use crate::wave::Wave;

pub(crate) fn run(
    wave: &mut Wave,
    [memory, lds]: [&mut Memory; 2],
    signature: &Signature,
    access: Access,
    fields: &Buffer,
) -> Result<(), Unsupported> {
    let buffer = BufferDescriptor(wave.descriptor(fields.resource, 4), wave.isa.generation());
    let mut element = match fields.format {
        Some((data, number)) => Element::new(data, number, Select::padded(data.components())),
        None => Element::new(
            buffer.data_format(),
            buffer.number_format(),
            buffer.dst_sel(),
        ),
    }?;
    element.has_unsigned_w = !wave.isa.is_rdna() && matches!(access, Access::LoadFormat(_));
    let d16 = signature.d16.map(|half| match access {
        Access::LoadFormat(components) | Access::StoreFormat(components) => D16 {
            half,
            components,
            number: element.number,
        },
        _ => D16::raw(half),
    });
    let (read, written) = widths(signature, access, fields.glc);
    for lane in wave.active_lanes() {
        let registers = wave.vgpr(fields.vdata, read.max(written), lane);
        let data = d16.map_or(registers, |it| it.widen(registers));
        let loaded =
            place(wave, buffer, fields, lane).access(memory, access, Some(element), data)?;
        if read == 0 && fields.lds {
            data_share::deposit(wave, lds, fields.offset.into(), lane, loaded);
            continue;
        }
        let result = d16.map_or(loaded, |it| it.narrow(loaded, registers));
        wave.set_vgpr(fields.vdata, written, lane, result);
        if read == 0 && fields.tfe {
            wave.set_vgpr(fields.vdata.plus(written), 1, lane, 0);
        }
    }
    Ok(())
}

fn place(wave: &Wave, buffer: BufferDescriptor, access: &Buffer, lane: usize) -> Place {
    let scalar_offset = wave.operand(access.soffset, Type::U32, lane) as u32;
    if access.addr64 {
        let base = buffer.base() + u64::from(scalar_offset) + u64::from(access.offset);
        return Place::Raw(base.wrapping_add(wave.vgpr(access.vaddr, 2, lane) as u64));
    }
    let register = |i: bool| wave.vgprs[access.vaddr.plus(i.into()).index()][lane];
    let given_index = if access.idxen { register(false) } else { 0 };
    let given_offset = if access.offen {
        register(access.idxen)
    } else {
        0
    };
    let thread = if buffer.add_tid() { lane as u32 } else { 0 };
    Place::Record(Record {
        buffer,
        index: (access.idxen || buffer.add_tid()).then_some(given_index.wrapping_add(thread)),
        offset: given_offset.wrapping_add(access.offset.into()),
        scalar_offset,
    })
}
