//! An ELF object for AMDGPU, as LLVM writes it.

use elf::ElfBytes;
use elf::abi::{EM_AMDGPU, SHT_REL, SHT_RELA, STT_FUNC};
use elf::endian::LittleEndian;

use super::bytes::words;
use super::{Container, ContainerError, Result, ShaderFile, code};
use crate::register::{Register, Rsrc2};
use crate::stage::Stage;

/// The numbers that `e_flags` has for no processor, and for those of GFX7.
const PROCESSORS: [u8; 7] = [0, 0x22, 0x23, 0x24, 0x25, 0x26, 0x3b];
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

pub(super) fn parse(bytes: &[u8]) -> Option<Result<ShaderFile>> {
    let is_for_gpu =
        bytes.starts_with(b"\x7fELF") && bytes.get(18..20) == Some(&EM_AMDGPU.to_le_bytes());
    is_for_gpu.then(|| read(&ElfBytes::minimal_parse(bytes).map_err(damaged)?))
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

fn read(object: &ElfBytes<'_, LittleEndian>) -> Result<ShaderFile> {
    if !PROCESSORS.contains(&(object.ehdr.e_flags as u8)) {
        return Err(unusable(
            "it is not for GFX7; compile it with -mcpu=bonaire",
        ));
    }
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
    let mut file = ShaderFile::from_code(words(code.ok_or(unusable("it has no code"))?));
    code::check(&file.code)?;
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
