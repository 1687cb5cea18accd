//! The `.sb` files of Sony's compilers, and the Piglet wrapper around them.

use super::bytes::{Bytes, dword_at, words};
use super::code;
use super::*;

pub(super) const SIGNATURE: &[u8] = b"Shdr";
pub(super) const FILE_HEADER_BYTES: usize = 36;
const PIGLET_MAGIC: u32 = 0xe891_bc71;

/// Reads a `.sb` file in any of its wrappings.
pub(super) fn parse(data: &[u8]) -> Option<Result<ShaderFile>> {
    if dword_at(data, 0) == Some(PIGLET_MAGIC) {
        let container = Container::Piglet;
        return Some(read_piglet(Bytes { data, container }));
    }
    let container = Container::Sb;
    find_header(Bytes { data, container }).map(|shdr| read(shdr?))
}

/// The file header has no signature, only the version 0.3 or 0.4, and 1 for machine code.
pub(super) fn opens_file(data: &[u8]) -> bool {
    matches!(data, [0, 3 | 4, ..]) && data.get(0xd).is_none_or(|&code_kind| code_kind == 1)
}

/// The bytes from `Shdr` to the end of the embedded constants, if `head` can be such a header.
pub(super) fn length(head: &[u8]) -> Option<usize> {
    let [sizes, constants, code_offset] =
        [16, 20, 24].map(|at| dword_at(head, at).map(|it| it as usize));
    let known = 16 + (sizes? & 0x7f_ffff) + 16 * (constants? & 0xffff);
    known
        .checked_add(code_offset?)
        .filter(|_| (1..=7).contains(&head[8]))
}

/// The file from `Shdr` on.
fn find_header(file: Bytes) -> Option<Result<Bytes>> {
    let from = |offset| {
        file.data
            .get(offset..)
            .filter(|rest| rest.starts_with(SIGNATURE))
    };
    if let Some(data) = from(0).or(from(FILE_HEADER_BYTES)) {
        return Some(Ok(Bytes { data, ..file }));
    }

    let is_stump = file.data.len() < FILE_HEADER_BYTES + SIGNATURE.len()
        && opens_file(file.data)
        && code::check(Generation::Gfx7, &words(file.data)).is_err();
    is_stump.then_some(Err(file.cut("header")))
}

fn read_piglet(mut file: Bytes) -> Result<ShaderFile> {
    file.take(12, "header")?;
    let source_bytes = file.u32("header")?;
    file.take(source_bytes as usize, "source text")?;
    let sb_bytes = file.u32("shader")?;
    let data = file.take(sb_bytes as usize, "shader")?;
    let no_sb = Err(file.damaged("it holds no .sb file"));
    read(find_header(Bytes { data, ..file }).unwrap_or(no_sb)?)
}

/// The registers that follow `RSRC2` in the stage block.
fn further_registers(stage: Stage) -> &'static [Register] {
    use Register as R;
    match stage {
        Stage::Vs => &[
            R::SPI_VS_OUT_CONFIG,
            R::SPI_SHADER_POS_FORMAT,
            R::PA_CL_VS_OUT_CNTL,
        ],
        Stage::Ps => &[
            R::SPI_SHADER_Z_FORMAT,
            R::SPI_SHADER_COL_FORMAT,
            R::SPI_PS_INPUT_ENA,
            R::SPI_PS_INPUT_ADDR,
            R::SPI_PS_IN_CONTROL,
            R::SPI_BARYC_CNTL,
            R::DB_SHADER_CONTROL,
            R::CB_SHADER_MASK,
        ],
        Stage::Cs => &[
            R::COMPUTE_NUM_THREAD_X,
            R::COMPUTE_NUM_THREAD_Y,
            R::COMPUTE_NUM_THREAD_Z,
        ],
        Stage::Gs => &[
            R::VGT_STRMOUT_CONFIG,
            R::VGT_GS_OUT_PRIM_TYPE,
            R::VGT_GS_INSTANCE_CNT,
        ],
        Stage::Hs => &[
            R::VGT_TF_PARAM,
            R::VGT_HOS_MAX_TESS_LEVEL,
            R::VGT_HOS_MIN_TESS_LEVEL,
        ],
        Stage::Es | Stage::Ls => &[],
    }
}

/// Reads a file from `Shdr` on.
fn read(mut rest: Bytes) -> Result<ShaderFile> {
    const PART: &str = "header";
    let stage = match rest.array::<16>(PART)?[8] {
        1 => Stage::Vs,
        2 => Stage::Ps,
        3 => Stage::Gs,
        4 => Stage::Cs,
        5 => Stage::Es,
        6 => Stage::Ls,
        7 => Stage::Hs,
        _ => return Err(rest.damaged("its header names no hardware stage")),
    };

    let mut block = rest;
    let sizes = block.u32(PART)?;
    let constant_bytes = 16 * usize::from(block.u16(PART)?);
    let scratch_dwords = block.u16(PART)?.into();
    // In a file, `PGM_LO` is the code's distance from the start of the stage block.
    let code_offset = block.u32(PART)?;
    let _pgm_hi = block.u32(PART)?;
    let registers = [stage.rsrc1(), stage.rsrc2()]
        .iter()
        .chain(further_registers(stage))
        .map(|&register| Ok((register, block.u32(PART)?)))
        .collect::<Result<Vec<_>>>()?;

    rest.take(code_offset as usize, PART)?;
    let data = rest.take(sizes as usize & 0x7f_ffff, "code")?;
    let offset = trailer::find(data).ok_or(rest.damaged("its code has no OrbShdr trailer"))?;
    let mut file = ShaderFile {
        stage: Some(stage),
        scratch_dwords,
        embedded_constants: words(rest.take(constant_bytes, "embedded constants")?),
        names: Names::parse(rest.data).unwrap_or_default(),
        ..trailer::read(Bytes { data, ..rest }, offset)?
    };
    file.registers.extend(registers);
    // The other stages' blocks are not known past their registers; the trailer has their slots.
    if matches!(stage, Stage::Vs | Stage::Ps | Stage::Cs) {
        read_tables(&mut file, stage, (sizes >> 24) as u8, block)?;
    }
    Ok(file)
}

/// Reads the usage slots and the semantics, which follow the stage block's registers.
fn read_tables(file: &mut ShaderFile, stage: Stage, slots: u8, mut block: Bytes) -> Result<()> {
    fn table<T, const N: usize>(
        block: &mut Bytes,
        count: u8,
        parse: fn(&[u8; N]) -> T,
    ) -> Result<Vec<T>> {
        Ok(block
            .records(count.into(), "tables")?
            .iter()
            .map(parse)
            .collect())
    }
    let [inputs, exports, ..] = block.array::<4>("tables")?;
    file.usage = table(&mut block, slots, UsageSlot::parse)?;
    if stage == Stage::Vs {
        file.vertex_inputs = table(&mut block, inputs, VertexInput::parse)?;
        file.vertex_exports = table(&mut block, exports, VertexExport::parse)?;
    } else if stage == Stage::Ps {
        file.pixel_inputs = table(&mut block, inputs, PixelInput::parse)?;
    }
    Ok(())
}
