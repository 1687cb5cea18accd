//! A draw as descriptor writes, constants and vertex buffers.

use std::ffi::c_char;

use mersey::{Draw, Variant};
use mersey_vulkan::{Bindings, Counts, Push, Stream, vk};

use super::gpu::mersey_vk_gpu;
use super::pipeline::mersey_vk_program;
use super::resources::{Callbacks, mersey_vk_resources};
use super::{attempt, given, pipeline_of};
use crate::boundary::{self, Extensible, contain, lend};

/// All that a draw or a dispatch binds. Keep one on each thread that records: it allocates only for a variant
/// that has more of something than any before.
pub struct mersey_vk_bindings(Bindings);

/// The rest of what a draw takes from its registers and its shaders. The arrays last until the bindings are
/// next filled.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_vk_draw {
    pub size: usize,
    /// The vertex buffers, from binding 0 up.
    pub vertex_buffers: *const vk::DescriptorBufferInfo,
    pub vertex_buffer_count: usize,
    /// The transform feedback buffers, which are always yours to bind.
    pub streams: *const Stream,
    pub stream_count: usize,
    /// The first vertex, or the vertex offset of a draw that has indices.
    pub first_vertex: u32,
    pub first_instance: u32,
    /// If not 0, the viewport must start at the origin and be a square of this size, whatever the scale.
    pub window_size: u32,
    pub reserved: u32,
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers and raw pointers.
unsafe impl Extensible for mersey_vk_draw {}

/// Makes bindings that hold nothing.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_bindings_create() -> Box<mersey_vk_bindings> {
    Box::new(mersey_vk_bindings(Bindings::default()))
}

/// What it gave ends with it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_bindings_destroy(bindings: Option<Box<mersey_vk_bindings>>) {
    drop(bindings);
}

/// With `MERSEY_OPTION_SCALING`, sets the width and the height of the next draws' targets over the guest's.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_bindings_scale_targets(
    bindings: Option<&mut mersey_vk_bindings>,
    x: f32,
    y: f32,
) {
    bindings
        .into_iter()
        .for_each(|it| it.0.target_scale = [x, y]);
}

/// Sets the counts of the next draws, for the pipelines that do not take a draw's own command. `index_bytes` is 1,
/// 2 or 4, or 0 without indices, and `first_index` is their place in `MERSEY_RESOURCE_INDICES`.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_bindings_set_counts(
    bindings: Option<&mut mersey_vk_bindings>,
    vertices: u32,
    instances: u32,
    index_bytes: u32,
    first_index: u32,
) {
    bindings.into_iter().for_each(|it| {
        it.0.counts = Some(Counts {
            vertices,
            instances,
            index_bytes,
            first_index,
        })
    });
}

/// Says that the next draws are indirect, so that you are asked for `MERSEY_RESOURCE_ARGUMENTS`.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_bindings_clear_counts(bindings: Option<&mut mersey_vk_bindings>) {
    bindings.into_iter().for_each(|it| it.0.counts = None);
}

/// Asks for all that one pipeline of a draw needs, but for the heap's set. `out` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_bindings_fill(
    bindings: Option<&mut mersey_vk_bindings>,
    gpu: Option<&mersey_vk_gpu>,
    draw: Option<&Draw<'_>>,
    variant: Option<&Variant>,
    pipeline: usize,
    resources: *const mersey_vk_resources,
    out: *mut mersey_vk_draw,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's structures and buffer.
    unsafe {
        attempt(why, capacity, || {
            let it = &mut given(bindings, "bindings")?.0;
            it.fill(
                &given(gpu, "gpu")?.gpu,
                given(draw, "draw")?,
                pipeline_of(variant, pipeline)?,
                &mut Callbacks::read(resources),
            )?;
            let ours = mersey_vk_draw {
                size: 0,
                vertex_buffers: it.vertex_buffers().as_ptr(),
                vertex_buffer_count: it.vertex_buffers().len(),
                streams: it.streams().as_ptr(),
                stream_count: it.streams().len(),
                first_vertex: it.first_vertex,
                first_instance: it.first_instance,
                window_size: it.window_size.unwrap_or(0),
                reserved: 0,
            };
            Ok(boundary::write(ours, out))
        })
    }
    .is_some()
}

/// Allocates the variant's sets from a pool, writes and binds them, pushes the constants and binds the vertex
/// buffers. `heap` is the heap's descriptor set, and may be null if no shader uses that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_bindings_record(
    bindings: Option<&mut mersey_vk_bindings>,
    program: Option<&mersey_vk_program<'_>>,
    commands: vk::CommandBuffer,
    pool: vk::DescriptorPool,
    heap: vk::DescriptorSet,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's handles and buffer.
    unsafe {
        attempt(why, capacity, || {
            let it = given(program, "program")?;
            given(
                (commands != vk::CommandBuffer::null()).then_some(()),
                "command buffer",
            )?;
            Ok(given(bindings, "bindings")?.0.record(
                &it.device.raw,
                commands,
                &it.program.layout,
                pool,
                heap,
            )?)
        })
    }
    .is_some()
}

/// For a caller who records otherwise, the writes for the set with a number. For push descriptors, `handle` may
/// be null. They last until the bindings are next used.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_bindings_writes<'a>(
    bindings: Option<&'a mut mersey_vk_bindings>,
    number: u32,
    handle: vk::DescriptorSet,
    count: Option<&mut usize>,
) -> *const vk::WriteDescriptorSet<'a> {
    lend(bindings.map(|it| it.0.writes(number, handle)), count)
}

/// For such a caller, the words of one range of push constants. Null past the last.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_bindings_push(
    bindings: Option<&mersey_vk_bindings>,
    index: usize,
    out: Option<&mut vk::PushConstantRange>,
) -> *const u32 {
    contain(|| {
        let Push { range, words } = bindings?.0.pushes().nth(index)?;
        *out? = range;
        Some(words.as_ptr())
    })
}
