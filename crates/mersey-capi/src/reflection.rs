//! A shader, and the parts of its reflection that a draw needs. The JSON has all of it.

use std::ffi::c_char;

use mersey::{Binding, ConstantPlace, InputRate, Outcome, Resource, Shader, Topology};

use crate::boundary::{Extensible, array, contain, flags, write, write_text};

/// A number that is absent.
pub const MERSEY_NONE: u32 = 0xffff_ffff;

/// The shader is not exact. Its JSON says in what.
pub const MERSEY_SHADER_APPROXIMATE: u32 = 1 << 0;
/// It may discard a fragment.
pub const MERSEY_SHADER_DISCARDS: u32 = 1 << 1;
/// It gives a fragment's depth.
pub const MERSEY_SHADER_WRITES_DEPTH: u32 = 1 << 2;
/// It gives a fragment's stencil reference.
pub const MERSEY_SHADER_WRITES_STENCIL: u32 = 1 << 3;
/// It gives a fragment's coverage.
pub const MERSEY_SHADER_WRITES_SAMPLE_MASK: u32 = 1 << 4;
/// It may add to `MERSEY_RESOURCE_MISSES`.
pub const MERSEY_SHADER_CAN_MISS: u32 = 1 << 5;
/// It can be run dry, and then misses all that a real run would.
pub const MERSEY_SHADER_HAS_DRY_RUN: u32 = 1 << 6;
/// The shader turns an alpha into coverage, so the pipeline must not.
pub const MERSEY_SHADER_HAS_OWN_COVERAGE: u32 = 1 << 7;

/// See docs/primitives.md. An instance of `vertices` has `(vertices - first) / step + 1` primitives.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_groups {
    pub first: u32,
    pub step: u32,
    /// The primitives of a workgroup.
    pub primitives: u32,
    /// The bytes of `MERSEY_RESOURCE_EXPORTS` that each fills.
    pub bytes: u32,
    /// The vertices to draw afterwards for each, without indices and in one instance.
    pub vertices: u32,
    /// If not 0, a workgroup takes as many whole instances as fit in it, and not just one.
    pub packs_instances: u32,
}

/// A module, and what it takes to use it. Its entry point is named "main".
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_shader_info {
    pub size: usize,
    pub spirv: *const u32,
    pub spirv_words: usize,
    /// The `MERSEY_FEATURE_` bits that it needs.
    pub features: u64,
    /// A `MERSEY_STAGE_`.
    pub guest_stage: u32,
    /// A `MERSEY_HOST_STAGE_`. 1 shifted left by it is the `VkShaderStageFlagBits`.
    pub host_stage: u32,
    /// A `MERSEY_FORM_`.
    pub form: u32,
    /// `MERSEY_SHADER_` bits.
    pub flags: u32,
    /// How many dwords of constants it has.
    pub constant_count: u32,
    /// Where they go in the push constants, or `MERSEY_NONE` if they go in a binding.
    pub push_offset: u32,
    /// The user data register whose value, plus `VGT_INDX_OFFSET`, is the first vertex, or
    /// `MERSEY_NONE`.
    pub base_vertex: u32,
    /// The user data register whose value is the first instance, or `MERSEY_NONE`.
    pub base_instance: u32,
    /// The `VkPrimitiveTopology` that the draw must use in place of the guest's, or `MERSEY_NONE`.
    pub topology: u32,
    pub patch_control_points: u32,
    /// If not 0, the shader has applied the guest's viewport, and the host's must be a square of
    /// this size.
    pub window_size: u32,
    /// If not 0, a compute pipeline must be made with full subgroups of this size.
    pub full_subgroups: u32,
    /// A `MERSEY_PATTERN_`, or `MERSEY_NONE`.
    pub pattern: u32,
    pub group_size: [u32; 3],
    /// How a draw is cut into workgroups for it. All is 0 if it takes the draw as it is.
    pub groups: mersey_groups,
}

/// A storage buffer over a V#, from its address rounded down to `buffer_alignment`.
pub const MERSEY_RESOURCE_BUFFER: u32 = 0;
/// A uniform buffer of `bytes`, which holds the start of a V# and zeros past its end.
pub const MERSEY_RESOURCE_UNIFORM_BUFFER: u32 = 1;
/// A view with the T#'s levels and layers, and with its swizzle if the format is the guest's or
/// sRGB.
pub const MERSEY_RESOURCE_SAMPLED_IMAGE: u32 = 2;
/// A view of one `level`, with no swizzle.
pub const MERSEY_RESOURCE_STORAGE_IMAGE: u32 = 3;
/// A sampler, always with normalised coordinates.
pub const MERSEY_RESOURCE_SAMPLER: u32 = 4;
/// A buffer that holds `mersey_draw_constants`, padded to a multiple of 16 bytes.
pub const MERSEY_RESOURCE_CONSTANTS: u32 = 5;

/// A storage buffer of 64 KiB that outlives a dispatch.
pub const MERSEY_RESOURCE_GDS: u32 = 7;
/// A storage buffer that maps guest addresses to device addresses: see docs/bindless.md.
pub const MERSEY_RESOURCE_PAGE_TABLE: u32 = 8;
/// A storage buffer of `bytes` for each workgroup of the dispatch.
pub const MERSEY_RESOURCE_LDS_OVERFLOW: u32 = 9;
/// A storage buffer that holds `mersey_heap_words`.
pub const MERSEY_RESOURCE_HEAP_TABLE: u32 = 10;
/// A storage buffer that starts as `mersey_misses_blank`.
pub const MERSEY_RESOURCE_MISSES: u32 = 11;
/// On a host without device addresses, the storage buffer that holds every page.
pub const MERSEY_RESOURCE_PAGES: u32 = 12;
/// A storage buffer of 64 bytes that holds zeros before and after a dispatch. Dispatches that overlap
/// need one each.
pub const MERSEY_RESOURCE_TICKETS: u32 = 13;
/// A storage buffer of one dword, for `MERSEY_OPTION_FLAGS_OVERRUN`.
pub const MERSEY_RESOURCE_OVERRUN: u32 = 14;
/// A storage buffer of six dwords: 0 and a `VkDrawIndirectCommand`, or the bytes of an index and a
/// `VkDrawIndexedIndirectCommand`.
pub const MERSEY_RESOURCE_ARGUMENTS: u32 = 15;
/// A storage buffer with the draw's indices. If it has none, any buffer will do.
pub const MERSEY_RESOURCE_INDICES: u32 = 16;
/// A storage buffer that one pass of a draw fills, and those after it read. It need not be cleared.
pub const MERSEY_RESOURCE_EXPORTS: u32 = 17;

/// Unless the V# keeps accesses within its size, bind on to the end of the guest's mapping.
pub const MERSEY_BINDING_OPEN_ENDED: u32 = 1 << 0;
/// The shader converts the buffer's elements, so its memory may be that of an image.
pub const MERSEY_BINDING_FORMATTED: u32 = 1 << 1;
/// The image or the sampler is for comparing depths.
pub const MERSEY_BINDING_COMPARE: u32 = 1 << 2;
/// The sampler's images give integers, so its border does too, and every filter is nearest.
pub const MERSEY_BINDING_INTEGER: u32 = 1 << 3;
/// It is an array of the heap. It has `count` elements, or as many as you choose if that is 0.
pub const MERSEY_BINDING_ARRAY: u32 = 1 << 4;

/// One descriptor of the pipeline layout. A field that its resource lacks is 0.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct mersey_binding {
    pub size: usize,
    pub set: u32,
    pub binding: u32,
    /// A `VkDescriptorType`.
    pub descriptor_type: u32,
    pub count: u32,
    /// A `MERSEY_RESOURCE_`.
    pub resource: u32,
    /// `MERSEY_ACCESS_` bits.
    pub access: u32,
    /// `MERSEY_BINDING_` bits.
    pub flags: u32,
    /// The size that its resource names. For a buffer, how far the shader can reach, or
    /// `MERSEY_NONE`.
    pub bytes: u32,
    /// A `MERSEY_VIEW_`.
    pub view: u32,
    /// A `MERSEY_CLASS_`: the numbers that the view's format must give.
    pub number_class: u32,
    /// A `MERSEY_FORMAT_`.
    pub format: u32,
    /// Counted from the T#'s first.
    pub level: u32,
    /// A `MERSEY_CONTROL_`: all of the S#; no bias, bounds, anisotropy or blend of levels; or no
    /// filter either.
    pub sampler_control: u32,
    /// Equal in the bindings of one guest descriptor, and `MERSEY_NONE` for mersey's own resources.
    pub slot: u32,
}

/// A vertex attribute. Its buffer and stride are those of the V#, and the shader applies the
/// swizzle.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_vertex_input {
    pub size: usize,
    pub location: u32,
    /// For `mersey_draw_buffer`.
    pub slot: u32,
    pub offset: u32,
    /// The hardware's formats, if the instruction overrides those of the V#, or `MERSEY_NONE`.
    pub data_format: u32,
    pub number_format: u32,
    /// A `MERSEY_CLASS_`.
    pub number_class: u32,
    /// A `VkVertexInputRate`.
    pub rate: u32,
    pub reserved: u32,
}

/// It is the second source of target 0's blend.
pub const MERSEY_TARGET_SECOND_SOURCE: u32 = 1 << 0;
/// The shader has applied the component swap, so the attachment's format must not.
pub const MERSEY_TARGET_SWAPPED: u32 = 1 << 1;

/// A colour target that a fragment shader writes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_target {
    pub size: usize,
    pub location: u32,
    /// A bit for each component that the guest exports.
    pub components: u32,
    /// A `MERSEY_CLASS_`.
    pub number_class: u32,
    /// `MERSEY_TARGET_` bits.
    pub flags: u32,
}

/// A transform feedback buffer, which stands for one of the guest's stream-out buffers.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_stream {
    pub size: usize,
    pub buffer: u32,
    /// For `mersey_draw_buffer`.
    pub slot: u32,
    pub stride: u32,
    pub reserved: u32,
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers and a raw pointer.
unsafe impl Extensible for mersey_shader_info {}
// SAFETY: as above.
unsafe impl Extensible for mersey_binding {}
// SAFETY: as above.
unsafe impl Extensible for mersey_vertex_input {}
// SAFETY: as above.
unsafe impl Extensible for mersey_target {}
// SAFETY: as above.
unsafe impl Extensible for mersey_stream {}

fn info(shader: &Shader) -> mersey_shader_info {
    let reflection = shader.reflection();
    let workgroup = reflection.workgroup.unwrap_or_default();
    let groups = reflection.groups.unwrap_or_default();
    let (topology, patch_control_points) = match reflection.topology {
        Some(Topology::Points) => (0, 0),
        Some(Topology::Lines) => (1, 0),
        Some(Topology::Triangles) => (3, 0),
        Some(Topology::LinesWithAdjacency) => (6, 0),
        Some(Topology::Patches(points)) => (10, points),
        _ => (MERSEY_NONE, 0),
    };
    mersey_shader_info {
        size: 0,
        spirv: shader.spirv().as_ptr(),
        spirv_words: shader.spirv().len(),
        features: reflection.features.bits(),
        guest_stage: shader.stage() as u32,
        host_stage: reflection.stage as u32,
        form: reflection.form as u32,
        flags: flags([
            (
                MERSEY_SHADER_APPROXIMATE,
                reflection.outcome != Outcome::Exact,
            ),
            (MERSEY_SHADER_DISCARDS, reflection.discards),
            (MERSEY_SHADER_CAN_MISS, reflection.can_miss),
            (MERSEY_SHADER_HAS_DRY_RUN, reflection.has_dry_run),
            (MERSEY_SHADER_HAS_OWN_COVERAGE, reflection.has_own_coverage),
            (MERSEY_SHADER_WRITES_DEPTH, reflection.writes_depth),
            (MERSEY_SHADER_WRITES_STENCIL, reflection.writes_stencil),
            (
                MERSEY_SHADER_WRITES_SAMPLE_MASK,
                reflection.writes_sample_mask,
            ),
        ]),
        constant_count: reflection.constants.words.len() as u32,
        push_offset: if let ConstantPlace::Push(offset) = reflection.constants.place {
            offset
        } else {
            MERSEY_NONE
        },
        base_vertex: reflection.base_vertex.map_or(MERSEY_NONE, u32::from),
        base_instance: reflection.base_instance.map_or(MERSEY_NONE, u32::from),
        topology,
        patch_control_points,
        window_size: reflection.window_size.unwrap_or(0),
        full_subgroups: workgroup.full_subgroups.unwrap_or(0),
        pattern: workgroup.pattern.map_or(MERSEY_NONE, |it| it as u32),
        group_size: workgroup.size,
        groups: mersey_groups {
            first: groups.first,
            step: groups.step,
            primitives: groups.primitives,
            bytes: groups.bytes,
            vertices: groups.vertices,
            packs_instances: groups.packs_instances.into(),
        },
    }
}

pub(crate) fn binding(given: &Binding) -> Option<mersey_binding> {
    let array = match given.resource {
        Resource::HeapArray { length, .. } => Some(length.unwrap_or(0)),
        _ => None,
    };
    let mut it = mersey_binding {
        set: given.set,
        binding: given.binding,
        descriptor_type: given.resource.descriptor_type() as u32,
        count: array.unwrap_or(1),
        access: given.access.bits().into(),
        flags: flags([
            (MERSEY_BINDING_FORMATTED, given.formatted),
            (MERSEY_BINDING_ARRAY, array.is_some()),
        ]),
        slot: given
            .resource
            .descriptor()
            .map_or(MERSEY_NONE, |slot| slot.0),
        ..mersey_binding::default()
    };
    it.resource = match given.resource.element() {
        Resource::Buffer { open_ended, .. } => {
            it.flags |= flags([(MERSEY_BINDING_OPEN_ENDED, open_ended)]);
            it.bytes = given.reach.unwrap_or(MERSEY_NONE);
            MERSEY_RESOURCE_BUFFER
        }
        Resource::UniformBuffer { bytes, .. } => {
            it.bytes = bytes;
            MERSEY_RESOURCE_UNIFORM_BUFFER
        }
        Resource::SampledImage {
            view,
            class,
            format,
            compare,
            ..
        } => {
            (it.view, it.number_class, it.format) = (view as u32, class as u32, format as u32);
            it.flags |= flags([(MERSEY_BINDING_COMPARE, compare)]);
            MERSEY_RESOURCE_SAMPLED_IMAGE
        }
        Resource::StorageImage {
            view,
            class,
            format,
            level,
            ..
        } => {
            (it.view, it.number_class, it.format, it.level) =
                (view as u32, class as u32, format as u32, level.into());
            MERSEY_RESOURCE_STORAGE_IMAGE
        }
        Resource::Sampler {
            compare,
            integer,
            control,
            ..
        } => {
            it.flags |= flags([
                (MERSEY_BINDING_COMPARE, compare),
                (MERSEY_BINDING_INTEGER, integer),
            ]);
            it.sampler_control = control as u32;
            MERSEY_RESOURCE_SAMPLER
        }
        Resource::LdsOverflow {
            bytes_per_group, ..
        } => {
            it.bytes = bytes_per_group;
            MERSEY_RESOURCE_LDS_OVERFLOW
        }
        Resource::Constants | Resource::StorageConstants => MERSEY_RESOURCE_CONSTANTS,
        Resource::HeapTable => MERSEY_RESOURCE_HEAP_TABLE,
        Resource::Misses => MERSEY_RESOURCE_MISSES,
        Resource::Pages => MERSEY_RESOURCE_PAGES,
        Resource::Tickets => MERSEY_RESOURCE_TICKETS,
        Resource::Overrun => MERSEY_RESOURCE_OVERRUN,
        Resource::Gds => MERSEY_RESOURCE_GDS,
        Resource::Arguments => MERSEY_RESOURCE_ARGUMENTS,
        Resource::Indices => MERSEY_RESOURCE_INDICES,
        Resource::Exports => MERSEY_RESOURCE_EXPORTS,
        Resource::PageTable => MERSEY_RESOURCE_PAGE_TABLE,
        _ => return None,
    };
    Some(it)
}

/// Describes a shader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shader_get_info(
    shader: Option<&Shader>,
    out: *mut mersey_shader_info,
) -> bool {
    // SAFETY: it is the caller's structure.
    contain(|| unsafe { write(info(shader?), out) })
}

/// Hashes the module. Two variants often share one, and then they can share a pipeline.
#[unsafe(no_mangle)]
pub extern "C" fn mersey_shader_module_id(shader: Option<&Shader>) -> u64 {
    shader.map_or(0, Shader::module_id)
}

/// Describes a binding. False past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shader_get_binding(
    shader: Option<&Shader>,
    index: usize,
    out: *mut mersey_binding,
) -> bool {
    // SAFETY: it is the caller's structure.
    contain(|| unsafe { write(binding(shader?.reflection().bindings.get(index)?)?, out) })
}

/// Describes a vertex input. False past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shader_get_vertex_input(
    shader: Option<&Shader>,
    index: usize,
    out: *mut mersey_vertex_input,
) -> bool {
    contain(|| {
        let input = shader?.reflection().vertex_inputs.get(index)?;
        let ours = mersey_vertex_input {
            size: 0,
            location: input.location,
            slot: input.descriptor.0,
            offset: input.offset,
            data_format: input.format.map_or(MERSEY_NONE, |it| it.0.into()),
            number_format: input.format.map_or(MERSEY_NONE, |it| it.1.into()),
            number_class: input.class as u32,
            rate: (input.rate == InputRate::Instance).into(),
            reserved: 0,
        };
        // SAFETY: it is the caller's structure.
        unsafe { write(ours, out) }
    })
}

/// Describes a colour target. False past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shader_get_target(
    shader: Option<&Shader>,
    index: usize,
    out: *mut mersey_target,
) -> bool {
    contain(|| {
        let target = shader?.reflection().targets.get(index)?;
        let ours = mersey_target {
            size: 0,
            location: target.location,
            components: target.components.into(),
            number_class: target.class as u32,
            flags: flags([
                (MERSEY_TARGET_SECOND_SOURCE, target.second_source),
                (MERSEY_TARGET_SWAPPED, target.swapped),
            ]),
        };
        // SAFETY: it is the caller's structure.
        unsafe { write(ours, out) }
    })
}

/// Describes a stream. False past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shader_get_stream(
    shader: Option<&Shader>,
    index: usize,
    out: *mut mersey_stream,
) -> bool {
    contain(|| {
        let stream = shader?.reflection().streams.get(index)?;
        let ours = mersey_stream {
            size: 0,
            buffer: stream.buffer,
            slot: stream.descriptor.0,
            stride: stream.stride,
            reserved: 0,
        };
        // SAFETY: it is the caller's structure.
        unsafe { write(ours, out) }
    })
}

/// Its whole reflection, as JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shader_json(
    shader: Option<&Shader>,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    contain(|| {
        let json = serde_json::to_string(shader?.reflection()).ok()?;
        // SAFETY: it is the caller's buffer.
        Some(unsafe { write_text(json, out, capacity) })
    })
}

/// The guest's listing and the IR after each step, if `mersey_compiler_keep_ir` asked for it. The text is for
/// people, and may change in any release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_shader_ir(
    shader: Option<&Shader>,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    // SAFETY: it is the caller's buffer.
    contain(|| Some(unsafe { write_text(shader?.ir().unwrap_or_default(), out, capacity) }))
}

/// The reflection of a module that was compiled with `MERSEY_OPTION_DESCRIBE`, as JSON. The length
/// is 0 for any other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_reflect(
    spirv: *const u32,
    words: usize,
    out: *mut c_char,
    capacity: usize,
) -> usize {
    // SAFETY: they are the caller's array and buffer.
    contain(|| unsafe {
        let json = mersey::reflect(array(spirv, words))
            .ok()
            .and_then(|it| serde_json::to_string(&it).ok());
        Some(write_text(json.unwrap_or_default(), out, capacity))
    })
}
