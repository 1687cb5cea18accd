//! Code followed by its usage slots and an `OrbShdr` trailer. The other containers hold this.

use super::bytes::{Bytes, dword_at, words};
use super::{Container, Result, ShaderFile, UsageSlot, code};
use crate::stage::Stage;
use crate::{Generation, Register};

pub(super) const SIGNATURE: &[u8] = b"OrbShdr";
/// `s_mov_b32 vcc_hi, literal`, with which Sony's compilers say where the trailer is.
pub(super) const MARKER: u32 = 0xbeeb_03ff;
pub(super) const TRAILER_BYTES: usize = 28;

/// Where the first instruction says that the trailer is.
pub(super) fn marked_offset(program: &[u8]) -> Option<usize> {
    let pairs = dword_at(program, 4).filter(|_| dword_at(program, 0) == Some(MARKER))?;
    Some((pairs as usize).saturating_add(1).saturating_mul(8))
}

fn is_signed_at(program: &[u8], offset: usize) -> bool {
    (program.get(offset..)).is_some_and(|rest| rest.starts_with(SIGNATURE))
}

/// Where the trailer is. Some tools leave the marker out, or get it wrong.
pub(super) fn find(program: &[u8]) -> Option<usize> {
    let search = (0..program.len()).step_by(4);
    (marked_offset(program).into_iter().chain(search)).find(|&at| is_signed_at(program, at))
}

/// The trailer that a program's first instruction points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MarkedTrailer {
    /// The length of the code.
    pub code_bytes: usize,
    /// The length of the program with its trailer.
    pub end: usize,
    /// The game's hash.
    pub hash: Option<u64>,
}

impl MarkedTrailer {
    /// The trailer of the program that `bytes` open with. Nothing is searched for.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let offset = marked_offset(bytes).filter(|&offset| is_signed_at(bytes, offset))?;
        let trailer: &[u8; TRAILER_BYTES] = bytes[offset..].first_chunk()?;
        let code_bytes = (dword_at(trailer, 8)? >> 8) as usize;
        let hash = u64::from_le_bytes(*trailer[16..].first_chunk()?);
        let (end, hash) = (offset + TRAILER_BYTES, (hash != 0).then_some(hash));
        (4..=offset).contains(&code_bytes).then_some(Self {
            code_bytes,
            end,
            hash,
        })
    }
}

/// Reads a file that has a trailer and no header.
pub(super) fn parse(data: &[u8]) -> Option<Result<ShaderFile>> {
    let container = Container::Trailer;
    let offset = find(data)?;
    Some(read(Bytes { data, container }, offset).and_then(|file| {
        // Without the marker, only the code itself shows that the file begins with it.
        if marked_offset(data).is_none() {
            code::check(Generation::Gfx7, &file.code)?;
        }
        Ok(file)
    }))
}

/// Reads a program whose trailer is at `offset`.
pub(super) fn read(mut program: Bytes, offset: usize) -> Result<ShaderFile> {
    const PART: &str = "trailer";
    let body = program.take(offset, "code")?;
    program.take(SIGNATURE.len(), PART)?;
    let [version] = program.array(PART)?;
    let info = program.u32(PART)?;
    let [masks_distance, slot_count, ..] = program.array::<4>(PART)?;
    let hash = u64::from_le_bytes(program.array(PART)?);
    // Several tools write a wrong checksum, so it is not compared.
    program.u32(PART)?;

    let code = (body.get(..(info >> 8) as usize))
        .filter(|code| code.len() >= 4)
        .ok_or(program.damaged("the length in its trailer does not fit the code"))?;
    // The slots are only a hint, and some tools count slots that they do not write.
    let slots = (body.len().checked_sub(4 * usize::from(masks_distance)))
        .and_then(|end| body.get(end.checked_sub(4 * usize::from(slot_count))?..end))
        .unwrap_or_default();
    Ok(ShaderFile {
        container: program.container,
        stage: stage(info >> 2 & 0xf, version),
        registers: Vec::from_iter(
            stages_around(info >> 2 & 0xf).map(|stages| (Register::VGT_SHADER_STAGES_EN, stages)),
        ),
        usage: slots.as_chunks().0.iter().map(UsageSlot::parse).collect(),
        hash: (hash != 0).then_some(hash),
        ..ShaderFile::from_code(Generation::Gfx7, words(code))
    })
}

/// The `VGT_SHADER_STAGES_EN` that makes a domain shader of a program in the VS or the ES stage.
fn stages_around(kind: u32) -> Option<u32> {
    match kind {
        8 => Some(0x45),
        9 => Some(0xad),
        _ => None,
    }
}

fn stage(kind: u32, version: u8) -> Option<Stage> {
    Some(match kind {
        // Trailers that no compiler wrote have a low version, and may say 0 for any stage.
        0 if version > 1 => Stage::Ps,
        1 | 6 | 8 => Stage::Vs,
        2 | 9 => Stage::Es,
        3 => Stage::Ls,
        4 => Stage::Cs,
        5 => Stage::Gs,
        7 => Stage::Hs,
        _ => return None,
    })
}
