//! Why a module could not be built.

use crate::spirv::Op;
use crate::{Id, Version};

/// The first thing that was wrong with a module. A builder goes on after one, and reports it when
/// the module is finished.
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
    /// A label was used and never placed, or a reserved id was used and never defined.
    #[error("{0} is used, but is never placed or defined")]
    NeverDefined(Id),
    /// A label was placed twice, or an id that was not reserved was defined.
    #[error("{0} is already placed or defined")]
    DefinedTwice(Id),
    /// An id is not one of this module's. One that happens to be in range is not noticed.
    #[error("{0} is not an id of this module")]
    UnknownId(Id),
    /// An instruction came before a function's first label, or between a terminator and a label.
    #[error("Op{0:?} is outside a block")]
    OutsideBlock(Op),
    /// No function was open for an instruction that needs one.
    #[error("Op{0:?} is outside a function")]
    OutsideFunction(Op),
    /// The block with this label has no terminator.
    #[error("block {0} has no terminator")]
    UnendedBlock(Id),
    /// A function or a graph was never ended.
    #[error("function {0} is never ended")]
    UnendedFunction(Id),
    /// An incoming value was added to something that is not a phi of the open function.
    #[error("{0} is not a phi of the open function")]
    NotAPhi(Id),
    /// An optional operand was given, and one before it was not.
    #[error("Op{0:?} has an optional operand after one that was left out")]
    OperandGap(Op),
    /// A number is not a value of the type of its constant, or of its switch's selector.
    #[error("a literal of Op{0:?} is not a value of its type")]
    Literal(Op),
    /// Something is neither in the module's version of SPIR-V, nor in an extension.
    #[error("{what} is not in SPIR-V {version}")]
    #[non_exhaustive]
    NotInVersion {
        /// Its name, such as `Op::CopyLogical`.
        what: &'static str,
        /// The module's version.
        version: Version,
    },
}
