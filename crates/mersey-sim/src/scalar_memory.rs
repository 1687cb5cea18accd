//! The scalar unit's loads, stores and atomics. They ignore `EXEC`, and act at once.

use mersey_gcn::{
    Access, BufferDescriptor, Family, Opcode, ScalarBase, ScalarMemory, ScalarOffset, Sgpr, Type,
};

use crate::error::Unsupported;
use crate::memory::Memory;
use crate::place::{ADDRESS_BITS, Place};
use crate::wave::Wave;

/// Runs any instruction of the scalar memory encoding. The `clock` is what the timers read.
pub(crate) fn run(
    wave: &mut Wave,
    memory: &mut Memory,
    clock: u64,
    opcode: Opcode,
    fields: &ScalarMemory,
) -> Result<(), Unsupported> {
    match (opcode, opcode.family()) {
        (_, Family::ScalarLoad(_)) if fields.sdst == Sgpr::NULL => {}
        (_, Family::ScalarLoad(load)) => {
            let place = place(wave, load.base, fields);
            for index in 0..load.dwords {
                wave.set_sgpr(fields.sdst.plus(index), 1, place.dword(memory, index));
            }
        }
        (_, Family::ScalarAccess(base, access)) => {
            let signature = opcode.signature();
            let data = wave.sgpr(
                fields.sdst,
                signature.src.get(1).map_or(0, |ty| ty.dwords()),
            );
            let loaded = place(wave, base, fields).access(memory, access, None, data)?;
            if fields.glc || !matches!(access, Access::Atomic(..)) {
                wave.set_sgpr(fields.sdst, signature.dst.map_or(0, Type::dwords), loaded);
            }
        }
        (Opcode::SMemtime | Opcode::SMemrealtime, _) => wave.set_sgpr(fields.sdst, 2, clock.into()),
        (Opcode::SGetWaveidInWorkgroup, _) => wave.set_sgpr(fields.sdst, 1, wave.number.into()),
        // What is left works on caches, and there are none.
        _ => {}
    }
    Ok(())
}

fn place(wave: &Wave, base: ScalarBase, fields: &ScalarMemory) -> Place {
    let (register, constant) = match fields.offset {
        ScalarOffset::Dwords(dwords) => (None, 4 * i64::from(dwords)),
        ScalarOffset::Bytes(register) => (Some(register), 0),
        ScalarOffset::Sum(register, bytes) => (register, bytes.into()),
    };
    let unit = if base == ScalarBase::Scratch { 64 } else { 1 };
    let offset = (unit * register.map_or(0, |it| wave.sgpr(it, 1) as i64) + constant) & !3;
    if base != ScalarBase::Buffer {
        let pointer = wave.sgpr(fields.base, 2) as u64;
        return Place::Raw(pointer.wrapping_add_signed(offset) & ADDRESS_BITS);
    }
    let buffer = BufferDescriptor(wave.descriptor(fields.base, 4), wave.isa.generation());
    Place::Within {
        base: buffer.base(),
        size: buffer.bytes(),
        offset: match wave.isa.is_rdna() {
            true => (offset as u32).into(),
            false => offset as u64,
        },
    }
}
