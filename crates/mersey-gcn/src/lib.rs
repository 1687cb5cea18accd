//! The guest: the PS4's GPU (AMD GCN, generation GFX7) as data.
//!
//! This crate is internal to mersey, and its interface may change in any release.
//!
//! - **Instructions.** One table of [`Opcode`]s drives [`decode`], [`disassemble`] and
//!   [`assemble`]. Nothing here computes what an instruction does; the table says how it is
//!   encoded, which registers it touches, and which [`Family`] it is in.
//! - **State.** [`BufferDescriptor`], [`ImageDescriptor`], [`SamplerDescriptor`] and the views of
//!   each [`Register`] are newtypes over raw dwords.
//! - **Files.** [`ShaderFile::parse`] reads every container.

mod bits;
mod container;
mod decode;
mod descriptor;
mod encode;
mod flow;
mod form;
mod format;
mod instruction;
mod isa;
mod layout;
mod opcode;
mod operand;
mod register;
mod stage;
mod text;
mod walk;

pub use container::*;
pub use decode::{DecodeError, ReservedField, decode};
pub use descriptor::*;
pub use flow::{Flow, ScalarWrites};
pub use form::*;
pub use format::{DataFormat, NumberFormat};
pub use instruction::*;
pub use isa::Isa;
pub use opcode::*;
pub use operand::{InlineFloat, Operand, Sgpr, Vgpr};
pub use register::*;
pub use stage::Stage;
pub use text::{AsmError, assemble, disassemble};
pub use walk::instructions;
