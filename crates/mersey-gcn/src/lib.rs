//! The guest: the GPUs of the PS4 (AMD's GFX7) and the PS5 (GFX10) as data.
//!
//! This crate is internal to mersey, and its interface may change in any release.
//!
//! - **Instructions.** One table of [`Opcode`]s drives [`decode`], [`disassemble`] and
//!   [`assemble`]. Nothing here computes what an instruction does; the table says how it is
//!   encoded, which registers it touches, and which [`Family`] it is in.
//! - **State.** [`BufferDescriptor`], [`ImageDescriptor`], [`SamplerDescriptor`] and the views of
//!   each [`Register`] are newtypes over raw dwords.
//! - **Consoles.** A [`Guest`] gathers what tells one from another.
//! - **Files.** [`ShaderFile::parse`] reads every container.

mod binary;
mod container;
mod descriptor;
mod field;
mod gfx10;
mod gfx7;
mod guest;
mod instruction;
mod register;
mod stage;
mod text;

pub use binary::*;
pub use container::*;
pub use descriptor::*;
pub use field::{DescriptorKind, Field};
pub use gfx7::*;
pub use guest::Guest;
pub use instruction::*;
pub use register::*;
pub use stage::Stage;
pub use text::{AsmError, assemble, disassemble};
