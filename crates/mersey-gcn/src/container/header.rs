//! The header of a PS5's shader, which a game passes to `sceAgcCreateShader` beside its code.
//!
//! Its pointers count from their own fields, until that call makes addresses of them.

use super::bytes::{Bytes, words};
use super::*;
use crate::register::StagesEn;

pub(super) const SIGNATURE: &[u8] = b"1234";
const FIXED_BYTES: usize = 0x60;
/// Where each table's pointer is.
const CONTEXT_REGISTERS: usize = 0x18;
const SHADER_REGISTERS: usize = 0x20;
const SPECIALS: usize = 0x28;
const INPUTS: usize = 0x30;
const OUTPUTS: usize = 0x38;
/// The bits of a dispatch's modifier that go to `COMPUTE_DISPATCH_INITIATOR`.
const INITIATOR_BITS: u32 = 0xa038;

struct Header<'a> {
    all: Bytes<'a>,
    fixed: [u8; FIXED_BYTES],
    /// Where it lay, if its pointers are addresses.
    address: Option<u64>,
}

impl<'a> Header<'a> {
    fn new(all: Bytes<'a>, address: Option<u64>) -> Result<Self> {
        if !all.data.starts_with(SIGNATURE) {
            return Err(all.damaged("its header does not open with `1234`"));
        }
        let mut header = Self {
            all,
            fixed: { all }.array("header")?,
            address: None,
        };
        if all.data.len() < header.number::<4>(0x40) as usize {
            return Err(all.cut("header"));
        }
        // No distance within a header is as large as the lowest address of a game's memory.
        let pointers = [
            CONTEXT_REGISTERS,
            SHADER_REGISTERS,
            SPECIALS,
            INPUTS,
            OUTPUTS,
        ];
        if pointers
            .iter()
            .any(|&at| header.number::<8>(at) > u16::MAX.into())
        {
            let cause = "the pointers in its header are addresses, so the header's own is needed (--header-address)";
            header.address = Some(address.ok_or(ContainerError::Unusable {
                container: all.container,
                cause,
            })?);
        }
        Ok(header)
    }

    fn number<const BYTES: usize>(&self, at: usize) -> u64 {
        let mut bytes = [0; 8];
        bytes[..BYTES].copy_from_slice(&self.fixed[at..][..BYTES]);
        u64::from_le_bytes(bytes)
    }

    /// The `dwords` that the pointer at `at` leads to, or none if it is null.
    fn table(&self, at: usize, dwords: u64) -> Result<Vec<u32>> {
        let offset = match (self.number::<8>(at), self.address) {
            (0, _) => return Ok(Vec::new()),
            (pointer, Some(address)) => pointer.wrapping_sub(address),
            (distance, None) => distance + at as u64,
        };
        let range = |offset: usize| {
            self.all
                .data
                .get(offset..)?
                .get(..usize::try_from(4 * dwords).ok()?)
        };
        let bytes = usize::try_from(offset).ok().and_then(range);
        bytes.map(words).ok_or(
            self.all
                .damaged("a pointer in its header leads outside that"),
        )
    }

    /// The pairs of an offset from `first` and a value that a table holds.
    fn registers(&self, at: usize, count: u64, first: u16) -> Result<Vec<(Register, u32)>> {
        let pair = |&[offset, value]: &[u32; 2]| match offset {
            ..0x400 => Ok((Register(first + offset as u16), value)),
            _ => Err(self
                .all
                .damaged("its header names a register that there is not")),
        };
        self.table(at, 2 * count)?
            .as_chunks()
            .0
            .iter()
            .map(pair)
            .collect()
    }
}

/// Reads a shader from its two parts. `address` is where the header lay in the game's memory.
pub(super) fn read(header: Bytes, address: Option<u64>, code: &[u8]) -> Result<ShaderFile> {
    let (container, header) = (header.container, Header::new(header, address)?);
    let stated = header.number::<4>(0x44) as usize;
    let program = code.get(..stated).unwrap_or(code);
    let mut file = footer::parse(program)
        .unwrap_or_else(|| ShaderFile::from_code(Generation::Gfx10, words(program)));
    // What follows the last instruction is not missed.
    if file.code.is_empty()
        || program.len() < stated && code::check(Generation::Gfx10, &file.code).is_err()
    {
        return Err(header.all.cut("code"));
    }
    let kind = header.fixed[0x5a];
    file.container = container;
    file.is_partial = kind >= 4;
    file.scratch_dwords = header.number::<2>(0x54) as u32;
    file.stage = match kind {
        0 => Some(Stage::Cs),
        1 => Some(Stage::Ps),
        2 | 4 | 6 => Some(Stage::Gs),
        3 | 5 | 7 => Some(Stage::Hs),
        8 => None,
        _ => return Err(header.all.damaged("its header names no hardware stage")),
    };

    file.registers = header.registers(CONTEXT_REGISTERS, header.fixed[0x5b].into(), 0xa000)?;
    file.registers
        .extend(header.registers(SHADER_REGISTERS, header.fixed[0x5c].into(), 0x2c00)?);
    let is_address = |register| {
        Stage::ALL
            .iter()
            .any(|it| [it.pgm_lo(), it.pgm_hi()].contains(&register))
    };
    file.registers.retain(|entry| !is_address(entry.0));
    file.registers
        .extend(special_registers(file.stage, &header.table(SPECIALS, 10)?));

    let inputs = header.table(INPUTS, header.number::<4>(0x50))?.into_iter();
    let outputs = header.table(OUTPUTS, header.number::<2>(0x56))?.into_iter();
    match file.stage {
        Some(Stage::Ps) => file.pixel_inputs = inputs.map(PixelInput::of_semantic).collect(),
        _ => file.vertex_inputs = inputs.map(VertexInput::of_semantic).collect(),
    }
    file.vertex_exports = outputs.map(VertexExport::of_semantic).collect();
    Ok(file)
}

/// The registers that the game's library sets from the table of specials.
fn special_registers(stage: Option<Stage>, specials: &[u32]) -> Vec<(Register, u32)> {
    let &[_, _, _, stages, modifier, _, _, _, _, primitive] = specials else {
        return Vec::new();
    };
    let enabled = (Register::VGT_SHADER_STAGES_EN, stages);
    match stage {
        Some(Stage::Cs) => vec![(
            Register::COMPUTE_DISPATCH_INITIATOR,
            modifier & INITIATOR_BITS,
        )],
        // Without a geometry shader the draw decides the kind of primitive.
        Some(Stage::Gs) if StagesEn(stages).gs() => {
            vec![enabled, (Register::VGT_GS_OUT_PRIM_TYPE, primitive)]
        }
        Some(Stage::Gs | Stage::Hs) => vec![enabled],
        _ => Vec::new(),
    }
}
