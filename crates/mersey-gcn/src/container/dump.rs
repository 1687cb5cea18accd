//! fpPS4's dumps: records of a register's address, a length, and dwords.

use super::bytes::{Bytes, words};
use super::{Container, PointedMemory, Result, ShaderFile, trailer};
use crate::register::Register;
use crate::stage::Stage;

/// Reads a dump. It has no signature, but it opens with a program under a `PGM_LO` register.
pub(super) fn parse(data: &[u8]) -> Option<Result<ShaderFile>> {
    let container = Container::Dump;
    let mut rest = Bytes { data, container };
    let first = Register(u16::from_le_bytes(*data.first_chunk()?));
    let stage = Stage::ALL.into_iter().find(|s| s.pgm_lo() == first)?;
    match record(&mut rest, "code") {
        Ok((_, data)) => {
            let offset = trailer::find(data)?;
            let file = trailer::read(Bytes { data, container }, offset);
            Some(file.and_then(|file| read_state(file, stage, rest)))
        }
        Err(cut) => trailer::marked_offset(data.get(4..)?).map(|_| Err(cut)),
    }
}

fn record<'a>(rest: &mut Bytes<'a>, part: &'static str) -> Result<(Register, &'a [u8])> {
    let register = Register(rest.u16(part)?);
    let dwords = usize::from(rest.u16(part)?) + 1;
    Ok((register, rest.take(4 * dwords, part)?))
}

fn read_state(mut file: ShaderFile, stage: Stage, mut rest: Bytes) -> Result<ShaderFile> {
    file.stage = Some(stage);
    while !rest.data.is_empty() {
        let (register, data) = record(&mut rest, "registers")?;
        let words = words(data);
        match (words.as_slice(), stage.user_data_index(register)) {
            _ if register == stage.pgm_lo() || register == stage.pgm_hi() => {}
            (&[value], _) => file.registers.push((register, value)),
            (_, Some(user_data)) => file.memory.push(PointedMemory { user_data, words }),
            (_, None) => {
                return Err(rest.damaged("it has memory under a register that is no pointer"));
            }
        }
    }
    // Every dump has these two, so without them it was cut between records.
    match (file.register(stage.rsrc1()), file.register(stage.rsrc2())) {
        (Some(_), Some(_)) => Ok(file),
        _ => Err(rest.cut("registers")),
    }
}
