//! Assembly text, in the syntax of `llvm-mc`. `docs/assembly.md` describes it.

mod assemble;
mod constant;
mod disassemble;
mod keywords;
mod lex;
mod parse;
mod print;
mod spelling;

pub use assemble::{AsmError, assemble};
pub use disassemble::disassemble;
