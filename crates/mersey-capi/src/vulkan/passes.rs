//! The variants that take more than one command.

use std::ffi::c_char;

use mersey::Variant;
use mersey_vulkan::{Command, Launch, pipelines};

use super::{attempt, given, pipeline_of};
use crate::boundary::{self, Extensible, contain};

/// The guest's own draw or dispatch.
pub const MERSEY_VK_COMMAND_OWN: u32 = 0;
/// `vkCmdDispatch` of `groups` outside the render pass, and then a barrier for its stores.
pub const MERSEY_VK_COMMAND_DISPATCH: u32 = 1;
/// `vkCmdDrawMeshTasksEXT` of `groups`.
pub const MERSEY_VK_COMMAND_DRAW_MESH_TASKS: u32 = 2;
/// `vkCmdDraw` of `vertices`, from vertex 0 and in one instance.
pub const MERSEY_VK_COMMAND_DRAW: u32 = 3;

/// How to run one of a variant's pipelines.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct mersey_vk_launch {
    pub size: usize,
    /// The size of `MERSEY_RESOURCE_EXPORTS`.
    pub exports_bytes: u64,
    /// A `MERSEY_VK_COMMAND_`.
    pub command: u32,
    pub groups: [u32; 3],
    pub vertices: u32,
    pub reserved: u32,
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers.
unsafe impl Extensible for mersey_vk_launch {}

/// How many pipelines a variant takes, or 0 if it failed. Most take one, whose number is 0. All but the last
/// are compute passes: see docs/primitives.md.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_pipeline_count(variant: Option<&Variant>) -> usize {
    contain(|| Some(pipelines(variant?.shaders().ok()?).count()))
}

/// Says how to run a pipeline for a draw with these counts. For an indirect draw, give the most that it may have.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_get_launch(
    variant: Option<&Variant>,
    pipeline: usize,
    vertices: u32,
    instances: u32,
    out: *mut mersey_vk_launch,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's structure and buffer.
    unsafe {
        attempt(why, capacity, || {
            let launch = Launch::of(pipeline_of(variant, pipeline)?, vertices, instances)?;
            let own = mersey_vk_launch {
                command: MERSEY_VK_COMMAND_OWN,
                ..Default::default()
            };
            let ours = launch.map_or(own, |it| mersey_vk_launch {
                exports_bytes: it.exports_bytes,
                command: match it.command {
                    Command::Dispatch => MERSEY_VK_COMMAND_DISPATCH,
                    Command::DrawMeshTasks => MERSEY_VK_COMMAND_DRAW_MESH_TASKS,
                    Command::Draw => MERSEY_VK_COMMAND_DRAW,
                },
                groups: it.groups,
                vertices: it.vertices,
                ..own
            });
            given(boundary::write(ours, out), "launch")
        })
    }
    .is_some()
}
