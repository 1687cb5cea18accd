//! A variant's layout and modules, and its pipelines.

use std::ffi::c_char;

use mersey::{Draw, Variant};
use mersey_vulkan::{LayoutInfo, PipelineInfo, PipelineState, Program, vk};

use super::gpu::{mersey_vk_device, mersey_vk_gpu};
use super::heap::mersey_vk_heap_set;
use super::{attempt, given, pipeline_of, shaders};
use crate::boundary::{self, Extensible, array, contain, lend};

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers.
unsafe impl Extensible for PipelineState {}

/// A pipeline layout, as plain data.
pub struct mersey_vk_layout_info(LayoutInfo);

/// What a pipeline of a variant has in every state: its layout, and its modules.
pub struct mersey_vk_program<'a> {
    pub(super) program: Program,
    pub(super) device: &'a mersey_vk_device,
}

/// All the structures of a pipeline's create info.
pub struct mersey_vk_pipeline_info(PipelineInfo);

/// Describes the layout of one of a variant's pipelines, for a caller who makes the objects. `heap` is needed only if a shader uses
/// the heap's set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_layout_info_create(
    gpu: Option<&mersey_vk_gpu>,
    variant: Option<&Variant>,
    pipeline: usize,
    heap: Option<&mersey_vk_heap_set>,
    why: *mut c_char,
    capacity: usize,
) -> Option<Box<mersey_vk_layout_info>> {
    // SAFETY: it is the caller's buffer.
    unsafe {
        attempt(why, capacity, || {
            Ok(Box::new(mersey_vk_layout_info(LayoutInfo::new(
                &given(gpu, "gpu")?.gpu,
                pipeline_of(variant, pipeline)?,
                heap.map(|it| &it.0),
            )?)))
        })
    }
}

/// What it gave ends with it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_layout_info_destroy(info: Option<Box<mersey_vk_layout_info>>) {
    drop(info);
}

/// Describes the set with a number. False past the last that is used. One before that may be empty.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_layout_info_get_set<'a>(
    info: Option<&'a mersey_vk_layout_info>,
    number: u32,
    out: Option<&mut vk::DescriptorSetLayoutCreateInfo<'a>>,
) -> bool {
    contain(|| {
        *out? = vk::DescriptorSetLayoutCreateInfo::default()
            .bindings(info?.0.sets.get(number as usize)?);
        Some(true)
    })
}

/// A range for each stage that has push constants.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_layout_info_push_ranges(
    info: Option<&mersey_vk_layout_info>,
    count: Option<&mut usize>,
) -> *const vk::PushConstantRange {
    lend(info.map(|it| &it.0.push_ranges[..]), count)
}

/// Makes the layout and the modules of one of a variant's pipelines. `heap` is needed only if a shader uses the heap's set. Null if that
/// fails, or if the variant did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_program_create<'a>(
    device: Option<&'a mersey_vk_device>,
    variant: Option<&Variant>,
    pipeline: usize,
    heap: Option<&mersey_vk_heap_set>,
    why: *mut c_char,
    capacity: usize,
) -> Option<Box<mersey_vk_program<'a>>> {
    // SAFETY: they are the caller's device and buffer.
    unsafe {
        attempt(why, capacity, || {
            let device = given(device, "device")?;
            let program = Program::new(
                &device.gpu,
                &device.raw,
                pipeline_of(variant, pipeline)?,
                heap.map(|it| &it.0),
            )?;
            Ok(Box::new(mersey_vk_program { program, device }))
        })
    }
}

/// Destroys those objects. Its pipelines do not need them, but a command buffer that is being recorded does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_program_destroy(program: Option<Box<mersey_vk_program<'_>>>) {
    if let Some(mut it) = program {
        // SAFETY: they were made on that device, and the caller has done with them.
        unsafe { it.program.destroy(&it.device.raw) };
    }
}

/// Its pipeline layout.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_program_layout(
    program: Option<&mersey_vk_program<'_>>,
) -> vk::PipelineLayout {
    program.map(|it| it.program.layout.raw).unwrap_or_default()
}

/// The layout of each of its sets.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_program_set_layouts(
    program: Option<&mersey_vk_program<'_>>,
    count: Option<&mut usize>,
) -> *const vk::DescriptorSetLayout {
    lend(program.map(|it| &it.program.layout.sets[..]), count)
}

/// A module for each of its shaders.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_program_modules(
    program: Option<&mersey_vk_program<'_>>,
) -> *const vk::ShaderModule {
    lend(program.map(|it| &it.program.modules[..]), None)
}

/// Fills in the state of a draw or a dispatch that a variant serves. With a null `draw`, that is the state of
/// a dispatch, or of a draw that has no attributes and no targets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_get_pipeline_state(
    gpu: Option<&mersey_vk_gpu>,
    draw: Option<&Draw<'_>>,
    variant: Option<&Variant>,
    out: *mut PipelineState,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's structure and buffer.
    unsafe {
        attempt(why, capacity, || {
            let state = match draw {
                Some(draw) => PipelineState::of(&given(gpu, "gpu")?.gpu, draw, shaders(variant)?)?,
                None => PipelineState::default(),
            };
            given(boundary::write(state, out), "state")
        })
    }
    .is_some()
}

/// Describes a pipeline of a variant, given a module for each of its shaders. It takes no draw, so it can be
/// built at the start from a state that was stored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_pipeline_info_create(
    gpu: Option<&mersey_vk_gpu>,
    variant: Option<&Variant>,
    pipeline: usize,
    modules: *const vk::ShaderModule,
    layout: vk::PipelineLayout,
    state: *const PipelineState,
    why: *mut c_char,
    capacity: usize,
) -> Option<Box<mersey_vk_pipeline_info>> {
    // SAFETY: they are the caller's array, structure and buffer.
    unsafe {
        attempt(why, capacity, || {
            let (shaders, state) = (
                pipeline_of(variant, pipeline)?,
                boundary::read(state, PipelineState::default()),
            );
            let info = PipelineInfo::new(
                &given(gpu, "gpu")?.gpu,
                shaders,
                array(modules, shaders.len()),
                layout,
                &state,
            )?;
            Ok(Box::new(mersey_vk_pipeline_info(info)))
        })
    }
}

/// What it gave ends with it.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_pipeline_info_destroy(info: Option<Box<mersey_vk_pipeline_info>>) {
    drop(info);
}

/// The create info of a draw's pipeline, for dynamic rendering. It has no culling and no depth or stencil test,
/// and one viewport and scissor that are dynamic. To change any of that, point it at structures of your own.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_pipeline_info_graphics(
    info: Option<&mut mersey_vk_pipeline_info>,
) -> vk::GraphicsPipelineCreateInfo<'_> {
    info.map(|it| it.0.graphics()).unwrap_or_default()
}

/// The create info of a dispatch's pipeline.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_vk_pipeline_info_compute(
    info: Option<&mut mersey_vk_pipeline_info>,
) -> vk::ComputePipelineCreateInfo<'_> {
    info.map(|it| it.0.compute()).unwrap_or_default()
}
