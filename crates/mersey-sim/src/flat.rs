//! Loads, stores and atomics through raw addresses: flat, global and scratch.

use mersey_gcn::{Access, Flat, Layout, Segment, Sgpr, Signature};

use crate::d16::D16;
use crate::data_share;
use crate::error::Unsupported;
use crate::memory::Memory;
use crate::place::{ADDRESS_BITS, Place, widths};
use crate::wave::{Wave, join};

pub(crate) fn run(
    wave: &mut Wave,
    [memory, lds]: [&mut Memory; 2],
    signature: &Signature,
    access: Access,
    flat: &Flat,
) -> Result<(), Unsupported> {
    let (read, written) = widths(signature, access, flat.glc);
    let d16 = signature.d16.map(D16::raw);
    for lane in wave.active_lanes() {
        let address = address(wave, signature, flat, lane);
        let (window, offset) = (Some((address >> 32) as u32), address as u32);
        let (place, memory) = match flat.segment {
            Segment::Flat if window == wave.apertures.lds => {
                let (size, offset) = (data_share::lds_limit(wave).into(), offset.into());
                (
                    Place::Within {
                        base: 0,
                        size,
                        offset,
                    },
                    &mut *lds,
                )
            }
            Segment::Flat if window == wave.apertures.scratch => {
                (private(wave, offset, lane), &mut *memory)
            }
            Segment::Scratch => (private(wave, offset, lane), &mut *memory),
            _ if wave.isa.is_rdna() => (Place::Raw(address & ADDRESS_BITS), &mut *memory),
            _ => (Place::Raw(address), &mut *memory),
        };
        let data = wave.vgpr(flat.data, read, lane);
        let loaded = place.access(memory, access, None, d16.map_or(data, |it| it.widen(data)))?;
        if read == 0 && flat.lds {
            data_share::deposit(wave, lds, flat.offset.into(), lane, loaded);
            continue;
        }
        let result = d16.map_or(loaded, |it| {
            it.narrow(loaded, wave.vgpr(flat.vdst, 1, lane))
        });
        wave.set_vgpr(flat.vdst, written, lane, result);
        if read == 0 && flat.tfe {
            wave.set_vgpr(flat.vdst.plus(written), 1, lane, 0);
        }
    }
    Ok(())
}

/// The sum of the scalar, the vector and the constant term.
fn address(wave: &Wave, signature: &Signature, flat: &Flat, lane: usize) -> u64 {
    let base_dwords = if flat.segment == Segment::Scratch {
        1
    } else {
        2
    };
    let scalar = flat.base.map_or(0, |first| wave.sgpr(first, base_dwords));
    let vector = match signature.layout {
        Layout::AddsLane => 4 * lane as u64,
        _ => wave.vgpr(flat.address, flat.address_dwords(signature), lane) as u64,
    };
    (scalar as u64)
        .wrapping_add(vector)
        .wrapping_add_signed(flat.offset.into())
}

/// The lanes' dwords of scratch memory are interleaved.
fn private(wave: &Wave, offset: u32, lane: usize) -> Place {
    let start = match wave.isa.is_rdna() {
        true => join(2, |i| wave.flat_scratch[usize::from(i)]) as u64 & ADDRESS_BITS,
        false => {
            wave.apertures.scratch_base + u64::from(wave.sgprs[Sgpr::FLAT_SCRATCH_HI.index()] << 8)
        }
    };
    Place::Private {
        base: start + 4 * lane as u64,
        pitch: 4 * wave.lanes() as u64,
        offset,
    }
}
