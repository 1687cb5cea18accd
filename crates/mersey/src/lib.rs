//! Recompiles PlayStation 4 GPU programs (AMD GCN machine code) to SPIR-V for Vulkan.
//!
//! An emulator gives mersey the guest's raw [`Registers`] and its [`Memory`]:
//!
//! | when | call | gives |
//! | --- | --- | --- |
//! | at the start | [`Profile::new`], [`Cache::load`] | the device and options; the variants of earlier runs |
//! | at each draw | [`Resolver::resolve`] | a [`Draw`]: descriptors and constants |
//! | at each draw | [`Cache::lookup`] | the [`Variant`] that serves it, or a [`Miss`] |
//! | on a miss | [`Draw::snapshot`], then [`Compiler::compile`] on any thread | a variant: a [`Shader`] for each stage |
//!
//! A shader that picks its images as it runs finds them in a [`Heap`].
//!
//! The two calls of each draw take no lock, and allocate only for a program that is new.
//!
//! ```
//! use mersey::{Cache, Compiler, FlatMemory, HostStage, Profile, Resolver, Work};
//!
//! // `buffer_store_dword v0, v0, s[0:3], 0 idxen`, then `s_endpgm`.
//! let code = [0xe070_2000_u32, 0x8000_0000, 0xbf81_0000].map(u32::to_le_bytes);
//! let memory = FlatMemory::new(0x1000, code.as_flattened());
//! let mut registers = vec![0; 1 << 16].into_boxed_slice();
//! registers[0x2e07..=0x2e09].copy_from_slice(&[64, 1, 1]); // COMPUTE_NUM_THREAD_X, Y, Z
//! registers[0x2e0c] = 0x1000 >> 8; // COMPUTE_PGM_LO
//! registers[0x2e13] = 4 << 1; // COMPUTE_PGM_RSRC2: four user SGPRs
//! registers[0x2e40..0x2e44].copy_from_slice(&[0x8000, 4 << 16, 64, 0x2_4fac]); // a V#
//! let registers: Box<[u32; 1 << 16]> = registers.try_into().unwrap();
//!
//! let profile = Profile::default();
//! let (mut resolver, mut cache) = (Resolver::new(&profile), Cache::default());
//! let draw = resolver.resolve(Work::Dispatch, &*registers, &memory);
//! assert!(cache.lookup(&draw).is_err());
//! cache.insert(Compiler::default().compile(&draw.snapshot()));
//!
//! let shader = &cache.lookup(&draw).unwrap().shaders().unwrap()[0];
//! assert_eq!(shader.reflection().stage, HostStage::Compute);
//! let buffer = draw.descriptors(shader, &shader.reflection().bindings[0]).next();
//! assert_eq!(buffer, Some(&registers[0x2e40..0x2e44]));
//! ```
//!
//! A tool that has a file and no guest loads an [`Input`] instead:
//!
//! ```
//! use mersey::{Compiler, HostStage, Input, Outcome, Overrides, Profile};
//!
//! // `exp mrt0 v0, v0, v0, v0 done vm` after `v_mov_b32 v0, 1.0`, then `s_endpgm`.
//! let code = [0x7e00_02f2_u32, 0xf800_180f, 0, 0xbf81_0000].map(u32::to_le_bytes);
//! let input = Input::from_shader_file(code.as_flattened(), &Overrides::default())?;
//! let shaders = Compiler::default().compile_input(&Profile::default(), &input)?;
//! assert_eq!(shaders[0].reflection().stage, HostStage::Fragment);
//! assert_eq!(shaders[0].reflection().outcome, Outcome::Exact);
//! assert_eq!(shaders[0].spirv()[0], 0x0723_0203);
//! # Ok::<(), mersey::Error>(())
//! ```

mod backend;
mod cache;
mod code;
mod compiler;
mod draw;
mod error;
pub mod heap;
mod identity;
mod infer;
mod input;
mod listing;
#[cfg(feature = "adreno")]
mod machine_code;
mod pages;
mod pipeline;
mod profile;
mod programs;
mod resolver;
mod shader;
mod snapshot;
mod stage;
mod variant;

pub use cache::{Cache, CacheFile, Loaded, Miss};
pub use compiler::Compiler;
pub use draw::{Draw, Placement};
pub use error::Error;
pub use heap::{Heap, Misses};
pub use identity::{Identity, identify};
pub use input::{Input, Overrides};
pub use mersey_interface::*;
pub use pages::PageTable;
pub use profile::Profile;
pub use resolver::Resolver;
pub use shader::{Shader, reflect};
pub use snapshot::Snapshot;
pub use stage::{Stage, Work};
pub use variant::Variant;
