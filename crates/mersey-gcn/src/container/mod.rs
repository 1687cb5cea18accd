//! Shader files, told apart by content. `docs/shader-files.md` has the rules.

mod bytes;
mod code;
mod dump;
mod footer;
mod foreign;
mod header;
mod hex;
mod interface;
mod names;
mod object;
mod raw;
mod sb;
mod scan;
mod trailer;

use std::borrow::Cow;
use std::fmt;

pub use footer::Footer;
pub use foreign::Foreign;
pub use interface::*;
pub use names::{NamedBuffer, NamedMember, NamedSampler, NamedVarying, Names, Scalar};
pub use scan::{Embedded, Scanner};
pub use trailer::MarkedTrailer;

use crate::binary::decode::DecodeError;
use crate::instruction::Generation;
use crate::register::Register;
use crate::stage::Stage;

/// The kind of file that a shader came in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Container {
    /// A `.sb` file, whole or from its `Shdr` header on.
    Sb,
    /// A `.sb` file inside an OpenGL ES shader binary.
    Piglet,
    /// Code with an `OrbShdr` trailer, as it lies in GPU memory.
    Trailer,
    /// Code alone.
    Raw,
    /// A `.dump` file from fpPS4.
    Dump,
    /// An ELF object for AMDGPU.
    Elf,
    /// A PS5's `.sb` file: an ELF with a header and code.
    Ps5Sb,
    /// Those two parts, as a game passes them.
    Parts,
    /// A PS5's code with its footer.
    Footer,
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sb => ".sb file",
            Self::Piglet => "Piglet shader binary",
            Self::Trailer => "code with an OrbShdr trailer",
            Self::Raw => "raw code",
            Self::Dump => "fpPS4 dump",
            Self::Elf => "AMDGPU ELF object",
            Self::Ps5Sb => "PS5 .sb file",
            Self::Parts => "PS5 shader with a header",
            Self::Footer => "PS5 code with a footer",
        })
    }
}

/// Why some bytes are not a shader file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ContainerError {
    /// There are no bytes.
    #[error("the file is empty")]
    Empty,
    /// The file is over [`ShaderFile::MAX_BYTES`].
    #[error("the file is larger than 16 MiB, which no shader is")]
    TooLarge,
    /// The file is of some other kind.
    #[error("the file is {0}, not a PS4 or PS5 shader")]
    Foreign(Foreign),
    /// The file ends early.
    #[error("the {container} is cut short: it ends before the end of its {part}")]
    Cut {
        /// What the file began as.
        container: Container,
        /// What is missing or incomplete.
        part: &'static str,
    },
    /// A field of the file contradicts its format.
    #[error("the {container} is damaged: {cause}")]
    Damaged {
        /// What the file began as.
        container: Container,
        /// What is wrong.
        cause: &'static str,
    },
    /// The file is sound, but holds no shader that can be used as it is.
    #[error("the {container} cannot be used: {cause}")]
    Unusable {
        /// What the file is.
        container: Container,
        /// Why.
        cause: &'static str,
    },
    /// The file has no header or trailer, and does not decode.
    #[error("the file is no known shader container, nor GCN code: at byte {offset:#x}, {cause}")]
    NotCode {
        /// Where decoding failed.
        offset: usize,
        /// Why.
        cause: DecodeError,
    },
    /// The file has no header or trailer, and control leaves it or never ends.
    #[error("the file is cut short or is not GCN code: a path through it reaches no s_endpgm")]
    NoEnd,
    /// The file has no header or trailer, and is code only if it is a PS5's.
    #[error("the file is not a PS4's code, but it may be a PS5's (--guest ps5)")]
    MayBePs5,
    /// The file says that it is for another console than the caller does.
    #[error("the file is a {0}'s, and another guest was asked for")]
    OtherGuest(Generation),
}

type Result<T> = std::result::Result<T, ContainerError>;

/// The memory that a pair of user data registers pointed to when a shader was dumped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PointedMemory {
    /// The index of the first of the two user data registers.
    pub user_data: u8,
    /// The memory. Its address is lost.
    pub words: Vec<u32>,
}

/// All that a file says about a shader. What it does not say is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShaderFile {
    /// The kind of file.
    pub container: Container,
    /// The chips that it is for.
    pub generation: Generation,
    /// It is half of a merged program, or a routine, and cannot run by itself.
    pub is_partial: bool,
    /// The program, from its first instruction. Data or padding may follow the last one.
    pub code: Vec<u32>,
    /// The hardware stage.
    pub stage: Option<Stage>,
    /// Register values, user data included, but never the program's address.
    pub registers: Vec<(Register, u32)>,
    /// What the user data hold.
    pub usage: Vec<UsageSlot>,
    /// Where the fetch shader puts each vertex attribute.
    pub vertex_inputs: Vec<VertexInput>,
    /// The meaning of each parameter that a vertex shader exports.
    pub vertex_exports: Vec<VertexExport>,
    /// The meaning of each attribute of a pixel shader, from `attr0` on.
    pub pixel_inputs: Vec<PixelInput>,
    /// Constants that the code reads through a constant buffer of its own.
    pub embedded_constants: Vec<u32>,
    /// The dwords of scratch memory for each thread.
    pub scratch_dwords: u32,
    /// The hash by which the game, and emulators, know the shader.
    pub hash: Option<u64>,
    /// Names from the source program.
    pub names: Names,
    /// The fetch shader and the tables of a dump.
    pub memory: Vec<PointedMemory>,
}

impl ShaderFile {
    /// The largest file that is read. A trailer cannot state a longer program.
    pub const MAX_BYTES: usize = 1 << 24;

    /// Reads a shader file of any kind. Bare code is a PS4's, unless it has a PS5's padding.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::parse_for(None, bytes)
    }

    /// The same, where the caller may know the console.
    pub fn parse_for(generation: Option<Generation>, bytes: &[u8]) -> Result<Self> {
        let bytes = &*binary(bytes)?;
        let read = match Foreign::detect(bytes) {
            Some(foreign) => {
                object::parse(generation, bytes).unwrap_or(Err(ContainerError::Foreign(foreign)))
            }
            None if bytes.starts_with(header::SIGNATURE)
                && code::check(Generation::Gfx7, &bytes::words(bytes)).is_err() =>
            {
                Err(ContainerError::Unusable {
                    container: Container::Parts,
                    cause: "this is only the header; give the code as the input, and this with --header",
                })
            }
            None => (sb::parse(bytes))
                .or_else(|| dump::parse(bytes))
                .or_else(|| trailer::parse(bytes))
                .or_else(|| footer::parse(bytes).map(Ok))
                .unwrap_or_else(|| raw::parse(generation, bytes)),
        };
        match read? {
            file if generation.is_some_and(|it| it != file.generation) => {
                Err(ContainerError::OtherGuest(file.generation))
            }
            file => Ok(file),
        }
    }

    /// Reads a PS5's shader from the two parts that a game passes to `sceAgcCreateShader`. After
    /// that call, the header can be read only with the `address` that it has in the game's memory.
    pub fn from_parts(header: &[u8], address: Option<u64>, code: &[u8]) -> Result<Self> {
        let (container, code) = (Container::Parts, binary(code)?);
        if Foreign::detect(&code).is_some() {
            return Err(ContainerError::Unusable {
                container,
                cause: "what comes with a header must be bare code",
            });
        }
        header::read(
            bytes::Bytes {
                data: &binary(header)?,
                container,
            },
            address,
            &code,
        )
    }

    /// A file that holds `code` and says nothing else, such as the assembler's result.
    pub fn from_code(generation: Generation, code: Vec<u32>) -> Self {
        Self {
            generation,
            is_partial: false,
            container: Container::Raw,
            code,
            stage: None,
            registers: Vec::new(),
            usage: Vec::new(),
            vertex_inputs: Vec::new(),
            vertex_exports: Vec::new(),
            pixel_inputs: Vec::new(),
            embedded_constants: Vec::new(),
            scratch_dwords: 0,
            hash: None,
            names: Names::default(),
            memory: Vec::new(),
        }
    }

    /// The value that the file states for a register.
    pub fn register(&self, register: Register) -> Option<u32> {
        let stated = self.registers.iter().rfind(|entry| entry.0 == register);
        stated.map(|entry| entry.1)
    }
}

/// A file's bytes, or those that it spells in hex.
fn binary(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let spelt = || {
        hex::parse(str::from_utf8(bytes).ok()?)
            .filter(|it| Foreign::detect(it) != Some(Foreign::Text))
    };
    let too_large = bytes.len() > ShaderFile::MAX_BYTES;
    match Foreign::detect(bytes) {
        _ if bytes.is_empty() => Err(ContainerError::Empty),
        Some(foreign) if too_large => Err(ContainerError::Foreign(foreign)),
        None if too_large => Err(ContainerError::TooLarge),
        Some(Foreign::Text) => binary(&spelt().ok_or(ContainerError::Foreign(Foreign::Text))?)
            .map(|it| it.into_owned().into()),
        _ => Ok(bytes.into()),
    }
}
