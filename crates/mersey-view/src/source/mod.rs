//! Source text. GLSL and HLSL come from a decompiler, whose folders are its stages: [`read`] takes the
//! module apart, [`raise`] finds vectors and functions in it, [`code`] gives it variables and loops, and
//! [`print`] writes it.

mod code;
mod interface;
mod metal;
mod print;
mod raise;
mod read;
mod tree;

use rspirv::dr;
use rspirv::spirv::Capability;

use self::print::Dialect;
use crate::Module;
use crate::module::Floats;

/// Passes recurse along chains of values and into nested blocks, so the stack grows with the module.
const STACK_BYTES: usize = 32 << 20;
const STACK_BYTES_PER_INSTRUCTION: usize = 2048;

/// The error is a reason, as the end of a sentence.
type Result<T> = std::result::Result<T, String>;

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// GLSL 4.60 for Vulkan, with the module's sets and bindings.
    Glsl,
    /// HLSL 2021, with those as attributes.
    Hlsl,
    /// The Metal Shading Language 3.1.
    Msl,
}

fn needs(module: &dr::Module, capability: Capability) -> bool {
    module
        .capabilities
        .iter()
        .any(|it| it.operands[0].unwrap_capability() == capability)
}

impl Module<'_> {
    fn decompile(&self, dialect: Dialect) -> Result<String> {
        let mut program = read::read(&self.spirv, self.reflection.stage, self.floats)?;
        interface::name_globals(&mut program, self);
        raise::raise(&mut program, |program, block| {
            interface::members(self, program, block)
        });
        let lines = code::lines(&mut program);
        print::print(&mut program, &lines, dialect)
    }

    fn with_stack(&self, dialect: Dialect) -> Result<String> {
        let bytes = STACK_BYTES + STACK_BYTES_PER_INSTRUCTION * self.spirv.all_inst_iter().count();
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new()
                .stack_size(bytes)
                .spawn_scoped(scope, || self.decompile(dialect));
            thread
                .map_err(|it| it.to_string())?
                .join()
                .unwrap_or_else(|it| std::panic::resume_unwind(it))
        })
    }

    /// The module in a language, or why it cannot be had.
    pub fn source(&self, language: Language) -> Result<String> {
        let text = match language {
            _ if needs(&self.spirv, Capability::FloatControls2) => Err(
                "its floats are exact only by `FPFastMathDefault`, which source text loses".into(),
            ),
            _ if self.reflection.stage == mersey::HostStage::Mesh => {
                Err("it is a mesh shader; a host without `MESH` gets a compute pass instead".into())
            }
            Language::Glsl => self.with_stack(Dialect::Glsl),
            Language::Hlsl => self.with_stack(Dialect::Hlsl),
            Language::Msl => metal::translate(&self.spirv),
        };
        text.map_err(|reason| {
            format!(
                "it cannot be written in {}: {reason}",
                format!("{language:?}").to_uppercase()
            )
        })
    }
}
