//! A SPIR-V module builder.
//!
//! Words go straight into one buffer for each section of the module, so calls may come in any
//! order. Capabilities, extensions, types and constants are interned. A [`Builder`] that is
//! [reset](Builder::reset) keeps its memory.
//!
//! ```
//! use mersey_spv::spirv::{Capability, ExecutionMode, ExecutionModel, Op};
//! use mersey_spv::{Builder, Id};
//!
//! let mut module = Builder::new((1, 3));
//! module.capability(Capability::Shader);
//! let void = module.ty(Op::TypeVoid, Id::NONE);
//! let signature = module.ty(Op::TypeFunction, &[void]);
//! let main = module.begin_function(void, signature);
//! module.statement(Op::Return, Id::NONE);
//! module.end_function();
//! module.entry_point(ExecutionModel::GLCompute, main.id, "main", &[]);
//! module.execution_mode(main.id, ExecutionMode::LocalSize, &[64, 1, 1]);
//! assert_eq!(module.finish()?[0], mersey_spv::spirv::MAGIC_NUMBER);
//! # Ok::<(), mersey_spv::Error>(())
//! ```

mod builder;
mod section;

pub use builder::{Builder, Function, Phi};
pub use spirv;

/// The name of a type, value, label or function. The default is no id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id(u32);

impl Id {
    /// An empty list of operands.
    pub const NONE: &'static [Id] = &[];
}

/// Something that takes one word as an operand: an [`Id`] or a literal number.
pub trait Operand: Copy {
    /// The word.
    fn word(self) -> u32;
}

impl Operand for Id {
    #[inline]
    fn word(self) -> u32 {
        self.0
    }
}

impl Operand for u32 {
    #[inline]
    fn word(self) -> u32 {
        self
    }
}

/// Something that SPIR-V cannot encode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An instruction has more than 65,535 words.
    #[error("a SPIR-V instruction has more than 65,535 words")]
    InstructionTooLong,
    /// A string holds a NUL character.
    #[error("a SPIR-V string holds a NUL character")]
    NulInString,
    /// The module has more ids than every consumer must accept.
    #[error("the SPIR-V module needs more than 4,194,302 ids")]
    TooManyIds,
}
