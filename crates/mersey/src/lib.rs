//! Recompiles PlayStation 4 GPU programs (AMD GCN machine code) to SPIR-V for Vulkan.
//!
//! An emulator gives mersey the guest's [`Registers`] and [`Memory`], and makes three calls:
//!
//! | when | call | gives |
//! | --- | --- | --- |
//! | once for a program | [`Compiler::analyse`] | a [`Program`] |
//! | at each draw | [`Program::resolve`] | its descriptors and constants, as [`Resolved`] |
//! | when no shaders [serve](Shader::serves) the draw | [`Compiler::compile`] | a [`Shader`] for each stage |
//!
//! A tool that has a file and no guest loads an [`Input`] instead:
//!
//! ```
//! use mersey::{Compiler, Host, HostStage, Input, Options, Outcome, Overrides};
//!
//! // `exp mrt0 v0, v0, v0, v0 done vm` after `v_mov_b32 v0, 1.0`, then `s_endpgm`.
//! let code = [0x7e00_02f2_u32, 0xf800_180f, 0, 0xbf81_0000].map(u32::to_le_bytes);
//! let input = Input::from_shader_file(code.as_flattened(), &Overrides::default())?;
//! let mut compiler = Compiler::new(Host::default(), Options::default());
//! let shaders = compiler.compile_input(&input)?;
//! assert_eq!(shaders[0].reflection().stage, HostStage::Fragment);
//! assert_eq!(shaders[0].reflection().outcome, Outcome::Exact);
//! assert_eq!(shaders[0].spirv()[0], 0x0723_0203);
//! # Ok::<(), mersey::Error>(())
//! ```

mod backend;
mod compiler;
mod error;
mod infer;
mod input;
mod program;
mod shader;
mod stage;

pub use compiler::Compiler;
pub use error::Error;
pub use input::{Input, Overrides};
pub use mersey_interface::*;
pub use program::{Program, Resolved};
pub use shader::Shader;
pub use stage::{Stage, draw_stages};
