//! Descriptors and targets in Vulkan's terms, one at a time.

use std::ffi::c_char;
use std::ptr;

use mersey::{Binding, Shader};
use mersey_vulkan::{
    Attribute, BufferRequest, ImageInfo, SamplerInfo, blend_state, color_format, depth_format, vk,
};

use super::gpu::mersey_vk_gpu;
use super::{Failure, attempt, given};
use crate::boundary::{self, Extensible, contain, flags};
use crate::guest::{Guest, mersey_guest};

/// The shader converts the buffer's elements, so its memory may be that of an image.
pub const MERSEY_VK_BUFFER_FORMATTED: u32 = 1 << 0;
/// The draw stores to no buffer, so a copy serves as well as the memory itself.
pub const MERSEY_VK_BUFFER_CAN_BE_COPIED: u32 = 1 << 1;

/// Some guest memory that a draw needs in a buffer. Its address and its size are multiples of 4.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_vk_buffer {
    pub size: usize,
    pub address: u64,
    /// How much the shaders can reach. It may go far past the end of the guest's mapping.
    pub bytes: u64,
    pub usage: vk::BufferUsageFlags,
    /// `MERSEY_ACCESS_` bits.
    pub access: u32,
    /// `MERSEY_VK_BUFFER_` bits.
    pub flags: u32,
    pub reserved: u32,
}

/// A vertex attribute. Each has a binding to itself, in which its offset is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_vk_attribute {
    pub size: usize,
    /// The guest's address of its first element.
    pub address: u64,
    /// The bytes from there to the end of the last. If there are none, bind 16 bytes of zeros.
    pub bytes: u64,
    pub format: vk::Format,
    pub stride: u32,
    pub rate: vk::VertexInputRate,
    pub reserved: u32,
}

/// The image stands in for a null descriptor, and must hold zeros. It has no memory of the guest's.
pub const MERSEY_VK_IMAGE_NULL: u32 = 1 << 0;

/// The view that a binding needs, and the least image that has it. If you keep one image for several
/// views, add up their usages, flags and levels, and make its format mutable if theirs differ.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_vk_image {
    pub size: usize,
    /// The T#, whose tiling says how the texels lie in memory.
    pub words: [u32; 8],
    /// The guest's address of level 0.
    pub address: u64,
    /// The texels from one row of level 0 to the next, there.
    pub pitch: u32,
    /// The bytes of a texel, or of a compressed block.
    pub block_bytes: u32,
    /// The texels along a side of that: 1 or 4.
    pub block_side: u32,
    /// `MERSEY_ACCESS_` bits.
    pub access: u32,
    /// `MERSEY_VK_IMAGE_` bits.
    pub flags: u32,
    pub reserved: u32,
    /// The image, at the guest's size.
    pub image: vk::ImageCreateInfo<'static>,
    /// The view, but for its `image`.
    pub view: vk::ImageViewCreateInfo<'static>,
}

/// The sampler that a binding needs. `info` points to the two structures after it, if it needs them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mersey_vk_sampler {
    pub size: usize,
    /// Words that are equal only for equal samplers, by which to keep them.
    pub key: [u32; 9],
    pub reserved: u32,
    pub info: vk::SamplerCreateInfo<'static>,
    pub border: vk::SamplerCustomBorderColorCreateInfoEXT<'static>,
    pub reduction: vk::SamplerReductionModeCreateInfo<'static>,
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only numbers and raw pointers.
unsafe impl Extensible for mersey_vk_buffer {}
// SAFETY: as above.
unsafe impl Extensible for mersey_vk_attribute {}
// SAFETY: as above.
unsafe impl Extensible for mersey_vk_image {}
// SAFETY: as above.
unsafe impl Extensible for mersey_vk_sampler {}

impl From<&BufferRequest> for mersey_vk_buffer {
    fn from(it: &BufferRequest) -> Self {
        Self {
            size: size_of::<Self>(),
            address: it.address,
            bytes: it.bytes,
            usage: it.usage,
            access: it.access.bits().into(),
            flags: flags([
                (MERSEY_VK_BUFFER_FORMATTED, it.formatted),
                (MERSEY_VK_BUFFER_CAN_BE_COPIED, it.can_be_copied),
            ]),
            reserved: 0,
        }
    }
}

impl From<&ImageInfo> for mersey_vk_image {
    fn from(it: &ImageInfo) -> Self {
        Self {
            size: size_of::<Self>(),
            words: it.words,
            address: it.address,
            pitch: it.pitch,
            block_bytes: it.block_bytes,
            block_side: it.block_side,
            access: it.access.bits().into(),
            flags: flags([(MERSEY_VK_IMAGE_NULL, it.is_null)]),
            reserved: 0,
            image: it.image,
            view: it.view,
        }
    }
}

impl mersey_vk_sampler {
    /// The structure, linked for when it lies at `place`.
    pub(super) fn at(place: *const Self, it: &SamplerInfo) -> Self {
        let member = |offset| place.wrapping_byte_add(offset).cast();
        let (mut info, mut border) = (it.info, it.border.unwrap_or_default());
        if it.reduction.is_some() {
            info.p_next = member(std::mem::offset_of!(Self, reduction));
        }
        if it.border.is_some() {
            (border.p_next, info.p_next) =
                (info.p_next, member(std::mem::offset_of!(Self, border)));
        }
        let reduction = vk::SamplerReductionModeCreateInfo {
            p_next: ptr::null(),
            ..it.reduction.unwrap_or_default()
        };
        Self {
            size: size_of::<Self>(),
            key: it.key,
            reserved: 0,
            info,
            border,
            reduction,
        }
    }
}

fn binding(shader: Option<&Shader>, index: usize) -> Result<&Binding, Failure> {
    Ok(given(shader, "shader")?
        .reflection()
        .bindings
        .get(index)
        .ok_or("the shader has no such binding")?)
}

/// Writes to the caller's structure.
unsafe fn give<T: Extensible>(ours: T, out: *mut T) -> Result<(), Failure> {
    // SAFETY: it is the caller's structure.
    unsafe { boundary::write(ours, out) }
        .ok_or("the structure for the result is null, or has no size")?;
    Ok(())
}

/// The memory of a shader's binding whose V# has these four words. False if it is no guest's buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_describe_buffer(
    gpu: Option<&mersey_vk_gpu>,
    shader: Option<&Shader>,
    index: usize,
    words: *const u32,
    out: *mut mersey_vk_buffer,
) -> bool {
    // SAFETY: they are the caller's array and structure.
    contain(|| unsafe {
        let request = BufferRequest::of_binding(
            &gpu?.gpu,
            shader?.guest(),
            binding(shader, index).ok()?,
            *words.cast::<[u32; 4]>().as_ref()?,
        )?;
        boundary::write((&request).into(), out)
    })
}

/// The attribute for a shader's vertex input whose V# has these four words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_describe_attribute(
    gpu: Option<&mersey_vk_gpu>,
    shader: Option<&Shader>,
    index: usize,
    words: *const u32,
    out: *mut mersey_vk_attribute,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's array, structure and buffer.
    unsafe {
        attempt(why, capacity, || {
            let input = given(shader, "shader")?
                .reflection()
                .vertex_inputs
                .get(index)
                .ok_or("the shader has no such input")?;
            let words = *given(words.cast::<[u32; 4]>().as_ref(), "V#")?;
            let Attribute {
                format,
                stride,
                rate,
                address,
                bytes,
                ..
            } = Attribute::new(
                &given(gpu, "gpu")?.gpu,
                given(shader, "shader")?.guest(),
                input,
                words,
            )?;
            give(
                mersey_vk_attribute {
                    size: 0,
                    address,
                    bytes,
                    format,
                    stride,
                    rate,
                    reserved: 0,
                },
                out,
            )
        })
    }
    .is_some()
}

/// The view for a shader's binding whose T# has these eight words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_describe_image(
    gpu: Option<&mersey_vk_gpu>,
    shader: Option<&Shader>,
    index: usize,
    words: *const u32,
    out: *mut mersey_vk_image,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's array, structure and buffer.
    unsafe {
        attempt(why, capacity, || {
            let (binding, words) = (
                binding(shader, index)?,
                *given(words.cast::<[u32; 8]>().as_ref(), "T#")?,
            );
            give(
                (&ImageInfo::new(
                    &given(gpu, "gpu")?.gpu,
                    given(shader, "shader")?.guest(),
                    binding.resource,
                    binding.access,
                    words,
                )?)
                    .into(),
                out,
            )
        })
    }
    .is_some()
}

/// The sampler for a shader's binding whose S# has these four words. `color` is null, or the four of
/// `mersey_draw_border_color`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_describe_sampler(
    gpu: Option<&mersey_vk_gpu>,
    shader: Option<&Shader>,
    index: usize,
    words: *const u32,
    color: *const u32,
    out: *mut mersey_vk_sampler,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's arrays, structure and buffer.
    unsafe {
        attempt(why, capacity, || {
            let [words, color] = [words, color].map(|it| it.cast::<[u32; 4]>().as_ref().copied());
            let resource = binding(shader, index)?.resource;
            let info = SamplerInfo::new(
                &given(gpu, "gpu")?.gpu,
                resource,
                given(words, "S#")?,
                color.unwrap_or_default(),
            )?;
            give(mersey_vk_sampler::at(out, &info), out)
        })
    }
    .is_some()
}

/// The format, the write mask and the blend of a colour target, from 0 to 7. The format is undefined if
/// the guest has no such target. `pixel_shader` and `blend` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_describe_target(
    gpu: Option<&mersey_vk_gpu>,
    guest: *const mersey_guest,
    number: u8,
    pixel_shader: Option<&Shader>,
    format: Option<&mut vk::Format>,
    blend: Option<&mut vk::PipelineColorBlendAttachmentState>,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's structure and buffer.
    unsafe {
        attempt(why, capacity, || {
            let (gpu, registers, format) = (
                &given(gpu, "gpu")?.gpu,
                &Guest::read(guest),
                given(format, "format")?,
            );
            let written = pixel_shader.and_then(|it| it.reflection().target(number));
            *format = color_format(gpu, registers, number, written)?;
            if let Some(blend) = blend {
                *blend = blend_state(gpu, registers, (number, *format), written)?;
            }
            Ok(())
        })
    }
    .is_some()
}

/// The formats of the depth and of the stencil target. Each is undefined if the guest has no such target.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mersey_vk_describe_depth(
    gpu: Option<&mersey_vk_gpu>,
    guest: *const mersey_guest,
    depth: Option<&mut vk::Format>,
    stencil: Option<&mut vk::Format>,
    why: *mut c_char,
    capacity: usize,
) -> bool {
    // SAFETY: they are the caller's structure and buffer.
    unsafe {
        attempt(why, capacity, || {
            [
                *given(depth, "depth's format")?,
                *given(stencil, "stencil's format")?,
            ] = depth_format(&given(gpu, "gpu")?.gpu, &Guest::read(guest))?;
            Ok(())
        })
    }
    .is_some()
}
