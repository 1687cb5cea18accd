//! The differential tester: generated programs must give the same results on the interpreter and,
//! once compiled, on Vulkan or a simulated Adreno.
//!
//! This crate is internal to mersey. `docs/testing.md` describes its use.

mod comparison;
mod dialect;
mod engine;
mod generate;
mod program;
mod shrink;
mod tester;
mod tolerance;

pub use comparison::Difference;
pub use engine::{Engine, Fault};
pub use generate::{
    Exception, Fit, Idiom, STATEMENTS, Style, directed, exception, idiomatic, is_generated, random,
    random_for, random_in,
};
pub use program::Program;
pub use shrink::shrink;
pub use tester::{Failure, Run, Tester};
