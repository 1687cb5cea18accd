#![doc = include_str!("../README.md")]

mod builder;
mod error;
mod id;
mod intern;
mod literal;
mod need;
pub mod operands;
pub mod raw;
pub mod spirv;
mod words;

pub use builder::Builder;
pub use error::Error;
pub use id::{Id, Label, ScopeId, SemanticsId, Type};
pub use literal::{Literal, Scalar};
pub use need::Version;
pub use words::to_bytes;
