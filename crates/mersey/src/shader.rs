//! One module, with what it takes to use it.

use xxhash_rust::xxh3::Xxh3;

use crate::{Cause, Console, Error, Reflection, Stage};

/// The module for one stage of the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Shader {
    pub(crate) stage: Stage,
    pub(crate) guest: Console,
    /// SPIR-V, or the halves of the words of machine code.
    pub(crate) words: Vec<u32>,
    pub(crate) reflection: Reflection,
    pub(crate) ir: Option<String>,
}

impl Shader {
    /// The guest's stage that it comes from, or that it is generated behind.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// The console that it comes from, whose descriptors it takes.
    pub fn guest(&self) -> Console {
        self.guest
    }

    /// The SPIR-V module. It is empty if the host is an Adreno.
    pub fn spirv(&self) -> &[u32] {
        if self.reflection.adreno.is_some() {
            &[]
        } else {
            &self.words
        }
    }

    /// If the host is an Adreno, the machine code: the two halves of each instruction, low first.
    pub fn machine_code(&self) -> Option<&[u32]> {
        self.reflection.adreno.as_ref().map(|_| &self.words[..])
    }

    /// What it takes to use the module.
    pub fn reflection(&self) -> &Reflection {
        &self.reflection
    }

    /// Hashes the module. Two variants often share one, and then they can share a pipeline.
    pub fn module_id(&self) -> u64 {
        let mut hasher = Xxh3::new();
        self.words
            .iter()
            .for_each(|word| hasher.update(&word.to_le_bytes()));
        hasher.digest()
    }

    /// The guest's listing, and the IR after each step, if
    /// [`Compiler::keep_ir`](crate::Compiler::keep_ir) asked for it. The text is for people, and
    /// may change in any release.
    pub fn ir(&self) -> Option<&str> {
        self.ir.as_deref()
    }
}

/// Reads the reflection out of a module that was compiled with
/// [`Options::describe`](crate::Options::describe).
pub fn reflect(spirv: &[u32]) -> Result<Reflection, Error> {
    let absent = || {
        Error::new(
            Cause::BadFile,
            "this is not a SPIR-V module that describes itself",
        )
    };
    let text = mersey_emit_spirv::read_description(spirv).ok_or_else(absent)?;
    serde_json::from_str(&text)
        .map_err(|error| Error::new(Cause::BadFile, format!("the module's description: {error}")))
}
