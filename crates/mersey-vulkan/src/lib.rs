//! The Vulkan kit: what every emulator would otherwise write between [`mersey`] and Vulkan 1.3.
//!
//! It takes the caller's handles, owns no device, and allocates no memory on the GPU. Each part can be
//! used without those below it:
//!
//! | when | part | gives |
//! | --- | --- | --- |
//! | at the start | [`Gpu`] | the [`Host`](mersey::Host) of a physical device, and what to enable on it |
//! | for a descriptor | [`ImageInfo`], [`SamplerInfo`], [`BufferRequest`], [`Attribute`] | a view, a sampler, a range or an attribute |
//! | for a target | [`color_format`], [`blend_state`], [`depth_format`] | its format and its blend |
//! | for a variant | [`LayoutInfo`], or a [`Program`] | set layouts and push ranges, or those objects with the modules |
//! | for a pipeline | [`PipelineState`], [`PipelineInfo`] | what a draw adds to its variant; the create info |
//! | at each draw | [`Bindings`] | descriptor writes, constants and vertex buffers |
//! | after a draw that missed | [`HeapSet`] | the writes that keep the heap's set up to date |
//!
//! Buffers, images and samplers are the caller's, and the kit asks for them through [`Resources`].
//!
//! ```no_run
//! use mersey_vulkan::{Bindings, Gpu, PipelineInfo, PipelineState, Program, Resources, ash, vk};
//!
//! /// Records a draw. An emulator would keep the program and the pipeline for the next.
//! unsafe fn record(
//!     (gpu, device): (&Gpu, &ash::Device),
//!     (commands, pool): (vk::CommandBuffer, vk::DescriptorPool),
//!     (draw, shaders): (&mersey::Draw<'_>, &[mersey::Shader]),
//!     resources: &mut impl Resources<Error = mersey_vulkan::Error>,
//! ) -> Result<(Program, vk::Pipeline), mersey_vulkan::Error> {
//!     unsafe {
//!         let program = Program::new(gpu, device, shaders, None)?;
//!         let state = PipelineState::of(gpu, draw, shaders)?;
//!         let mut info = PipelineInfo::new(gpu, shaders, &program.modules, program.layout.raw, &state)?;
//!         let made = device.create_graphics_pipelines(vk::PipelineCache::null(), &[info.graphics()], None);
//!         let pipeline = made.expect("the driver makes the pipeline")[0];
//!         let mut bindings = Bindings::default();
//!         bindings.fill(gpu, draw, shaders, resources)?;
//!         bindings.record(device, commands, &program.layout, pool, vk::DescriptorSet::null())?;
//!         device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
//!         device.cmd_draw(commands, 3, 1, bindings.first_vertex, bindings.first_instance);
//!         Ok((program, pipeline))
//!     }
//! }
//! ```

#![allow(unsafe_code, reason = "Vulkan is a C API")]

mod bindings;
mod buffers;
mod drivers;
mod error;
mod features;
mod formats;
mod gpu;
mod heap;
mod images;
mod layout;
mod passes;
mod pipeline;
mod program;
mod resources;
mod samplers;
mod state;
mod targets;
mod writes;

pub use ash::{self, vk};

pub use bindings::{Bindings, Push, Stream};
pub use buffers::{Attribute, BufferRequest};
pub use error::Error;
pub use features::DeviceFeatures;
pub use gpu::{Gpu, Wishes};
pub use heap::HeapSet;
pub use images::ImageInfo;
pub use layout::LayoutInfo;
pub use passes::{Command, Counts, Launch, pipelines};
pub use pipeline::PipelineInfo;
pub use program::{Layout, Program};
pub use resources::Resources;
pub use samplers::SamplerInfo;
pub use state::{AttributeState, PipelineState};
pub use targets::{blend_state, color_format, depth_format, write_mask};
