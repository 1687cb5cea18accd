//! An ELF object for AMDGPU, as LLVM writes it, or as Sony's compiler for the PS5 does.

use elf::ElfBytes;
use elf::abi::{EM_AMDGPU, SHT_REL, SHT_RELA, STT_FUNC};
use elf::endian::LittleEndian;

use super::bytes::{Bytes, words};
use super::{Container, ContainerError, Result, ShaderFile, code, header};
use crate::instruction::Generation;
use crate::register::{Register, Rsrc2};
use crate::stage::Stage;

/// The numbers that `e_flags` has for the processors of GFX7, and for gfx1010 to gfx1013.
const GFX7_PROCESSORS: [u8; 6] = [0x22, 0x23, 0x24, 0x25, 0x26, 0x3b];
const GFX10_PROCESSORS: [u8; 4] = [0x33, 0x34, 0x35, 0x42];
pub(super) const SIGNATURE: &[u8] = b"\x7fELF";
pub(super) const HEADER_BYTES: usize = 64;
/// The type of a symbol whose code follows an `amd_kernel_code_t`, and the bytes of that.
const STT_KERNEL: u8 = 10;
const KERNEL_HEADER_BYTES: u64 = 256;

fn unusable(cause: &'static str) -> ContainerError {
    ContainerError::Unusable {
        container: Container::Elf,
        cause,
    }
}

fn damaged(_: elf::ParseError) -> ContainerError {
    ContainerError::Damaged {
        container: Container::Elf,
        cause: "a header or a section lies outside it",
    }
}

fn is_for_gpu(bytes: &[u8]) -> bool {
    bytes.starts_with(SIGNATURE) && bytes.get(18..20) == Some(&EM_AMDGPU.to_le_bytes())
}

/// The length of an object that opens with `head`, if its table of sections comes last, as usual.
pub(super) fn length(head: &[u8]) -> Option<usize> {
    let head: &[u8; HEADER_BYTES] = head.first_chunk().filter(|_| is_for_gpu(head))?;
    let table = usize::try_from(u64::from_le_bytes(*head[0x28..].first_chunk()?)).ok()?;
    let [entry, count] =
        [0x3a, 0x3c].map(|at| usize::from(u16::from_le_bytes([head[at], head[at + 1]])));
    table.checked_add(entry * count)
}

pub(super) fn parse(stated: Option<Generation>, bytes: &[u8]) -> Option<Result<ShaderFile>> {
    is_for_gpu(bytes).then(|| {
        let object = ElfBytes::minimal_parse(bytes).map_err(damaged)?;
        let container = Container::Ps5Sb;
        match section(&object, ".shader_header")? {
            [] => read(stated, &object),
            data => header::read(
                Bytes { data, container },
                None,
                section(&object, ".shader_text")?,
            ),
        }
    })
}

fn section<'a>(object: &ElfBytes<'a, LittleEndian>, name: &str) -> Result<&'a [u8]> {
    let header = object.section_header_by_name(name).map_err(damaged)?;
    header.map_or(Ok(&[]), |it| {
        Ok(object.section_data(&it).map_err(damaged)?.0)
    })
}

/// The offset of the first instruction in `.text`.
fn entry(object: &ElfBytes<'_, LittleEndian>, text_address: u64) -> Result<u64> {
    let symbols = object
        .symbol_table()
        .map_err(damaged)?
        .into_iter()
        .flat_map(|it| it.0);
    match &Vec::from_iter(symbols.filter(|it| matches!(it.st_symtype(), STT_FUNC | STT_KERNEL)))[..]
    {
        [] => Ok(0),
        [only] => Ok(only.st_value.wrapping_sub(text_address).wrapping_add(
            if only.st_symtype() == STT_KERNEL {
                KERNEL_HEADER_BYTES
            } else {
                0
            },
        )),
        _ => Err(unusable(
            "it has several functions; compile one shader into each object",
        )),
    }
}

fn read(stated: Option<Generation>, object: &ElfBytes<'_, LittleEndian>) -> Result<ShaderFile> {
    let generation = match object.ehdr.e_flags as u8 {
        0 => stated.unwrap_or_default(),
        it if GFX7_PROCESSORS.contains(&it) => Generation::Gfx7,
        it if GFX10_PROCESSORS.contains(&it) => Generation::Gfx10,
        _ => {
            return Err(unusable(
                "it is not for GFX7 or the PS5's chip; compile it with -mcpu=bonaire or -mcpu=gfx1013",
            ));
        }
    };
    for name in [".rel.text", ".rela.text"] {
        if object
            .section_header_by_name(name)
            .map_err(damaged)?
            .is_some_and(|it| matches!(it.sh_type, SHT_REL | SHT_RELA) && it.sh_size > 0)
        {
            return Err(unusable(
                "its code has relocations, whose values are not known",
            ));
        }
    }
    let text = object.section_header_by_name(".text").map_err(damaged)?;
    let first = usize::try_from(entry(object, text.map_or(0, |it| it.sh_addr))?).ok();
    let code = first
        .and_then(|it| section(object, ".text").ok()?.get(it..))
        .filter(|it| !it.is_empty());
    let mut file =
        ShaderFile::from_code(generation, words(code.ok_or(unusable("it has no code"))?));
    code::check(generation, &file.code)?;
    file.container = Container::Elf;

    // Pairs of a register's byte address and its value. The lowest addresses are counts for the
    // driver.
    let pairs = words(section(object, ".AMDGPU.config")?);
    let registers = pairs.as_chunks().0.iter().filter_map(|&[address, value]| {
        Some((
            Register(u16::try_from(address / 4).ok().filter(|&it| it > 0xff)?),
            value,
        ))
    });
    file.registers = registers.collect();
    file.stage = Stage::ALL
        .into_iter()
        .find(|stage| file.register(stage.rsrc1()).is_some());
    // Without the count of user SGPRs, which LLVM may leave to the driver, it is better inferred.
    file.registers.retain(|&(register, value)| {
        file.stage.is_none_or(|it| it.rsrc2() != register) || Rsrc2(value).user_sgprs() > 0
    });
    Ok(file)
}
