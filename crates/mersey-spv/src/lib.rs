#![doc = include_str!("../README.md")]

mod builder;
mod error;
mod id;
mod intern;
pub mod raw;
pub mod spirv;
mod words;

pub use builder::literal::{Literal, Scalar};
pub use builder::{Builder, operands};
pub use error::Error;
pub use id::{Id, Label, ScopeId, SemanticsId, Type};
pub use spirv::need::Version;
pub use words::to_bytes;
