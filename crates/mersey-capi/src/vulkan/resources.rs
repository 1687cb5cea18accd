//! The callbacks through which the kit asks for the caller's objects.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use mersey::{Access, Binding, Resource};
use mersey_vulkan::vk::{self, DescriptorBufferInfo};
use mersey_vulkan::{BufferRequest, ImageInfo, Resources, SamplerInfo};

use super::describe::{mersey_vk_buffer, mersey_vk_image, mersey_vk_sampler};
use super::{Failure, given};
use crate::boundary::{self, Extensible};
use crate::reflection::{binding, mersey_binding};

/// Your buffers, images and samplers. What a callback gives must last until the commands that use it have
/// run, and the barriers for it are yours too. A null handle is a failure, unless it is said to mean
/// something else. A callback must not throw or jump out.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct mersey_vk_resources {
    pub size: usize,
    pub user: *mut c_void,
    /// Where some guest memory lies, or a null buffer if its first byte is not mapped. The offset may be any
    /// multiple of 4, and the range is shorter than asked for where the mapping ends. Unless it can be
    /// copied, what overlaps in the guest must overlap on the host.
    pub buffer: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            request: *const mersey_vk_buffer,
        ) -> vk::DescriptorBufferInfo,
    >,
    /// A uniform buffer of `bytes`, which holds a copy of some guest memory and then zeros. It is asked for
    /// where the memory itself is too short, or not aligned.
    pub copy: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            request: *const mersey_vk_buffer,
            bytes: u32,
        ) -> vk::DescriptorBufferInfo,
    >,
    /// A new buffer that holds these words, and can be bound as a uniform, a storage or a vertex buffer.
    pub upload: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            words: *const u32,
            count: usize,
        ) -> vk::DescriptorBufferInfo,
    >,
    /// One of the storage buffers that are no guest's, such as `MERSEY_RESOURCE_PAGE_TABLE`. Of the
    /// binding, only `resource` and `bytes` mean anything.
    pub own: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            binding: *const mersey_binding,
        ) -> vk::DescriptorBufferInfo,
    >,
    /// A view, with the layout that its image will be in. Give a null view if the image is not mapped: you
    /// are then asked for one with `MERSEY_VK_IMAGE_NULL`.
    pub image: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            image: *const mersey_vk_image,
        ) -> vk::DescriptorImageInfo,
    >,
    pub sampler: Option<
        unsafe extern "C" fn(user: *mut c_void, sampler: *const mersey_vk_sampler) -> vk::Sampler,
    >,
}

// SAFETY: it is `repr(C)`, opens with its size, and holds only pointers that may be null.
unsafe impl Extensible for mersey_vk_resources {}

/// Callbacks that the caller has vouched for.
pub(super) struct Callbacks(mersey_vk_resources);

impl Callbacks {
    pub unsafe fn read(theirs: *const mersey_vk_resources) -> Self {
        // SAFETY: it is the caller's structure.
        Self(unsafe { boundary::read(theirs, mersey_vk_resources::default()) })
    }
}

/// Calls one of them.
macro_rules! call {
    ($self:ident.$name:ident($($argument:expr),*)) => {{
        let callback = given($self.0.$name, concat!("callback `", stringify!($name), "`"))?;
        // SAFETY: it is the caller's function, with its own argument.
        unsafe { callback($self.0.user, $($argument),*) }
    }};
}

fn unless_null(info: DescriptorBufferInfo) -> Option<DescriptorBufferInfo> {
    (info.buffer != vk::Buffer::null()).then_some(info)
}

impl Resources for Callbacks {
    type Error = Failure;

    fn buffer(&mut self, request: &BufferRequest) -> Result<Option<DescriptorBufferInfo>, Failure> {
        Ok(unless_null(call!(self.buffer(&request.into()))))
    }

    fn copy(
        &mut self,
        request: &BufferRequest,
        bytes: u32,
    ) -> Result<DescriptorBufferInfo, Failure> {
        given(
            unless_null(call!(self.copy(&request.into(), bytes))),
            "buffer from `copy`",
        )
    }

    fn upload(&mut self, words: &[u32]) -> Result<DescriptorBufferInfo, Failure> {
        given(
            unless_null(call!(self.upload(words.as_ptr(), words.len()))),
            "buffer from `upload`",
        )
    }

    fn own(&mut self, resource: Resource) -> Result<DescriptorBufferInfo, Failure> {
        let mut own = given(
            binding(&Binding::new(0, 0, resource, Access::empty())),
            "resource",
        )?;
        own.size = size_of_val(&own);
        given(unless_null(call!(self.own(&own))), "buffer from `own`")
    }

    fn image(
        &mut self,
        info: &ImageInfo,
    ) -> Result<Option<(vk::ImageView, vk::ImageLayout)>, Failure> {
        let it = call!(self.image(&info.into()));
        Ok((it.image_view != vk::ImageView::null()).then_some((it.image_view, it.image_layout)))
    }

    fn sampler(&mut self, info: &mut SamplerInfo) -> Result<vk::Sampler, Failure> {
        let mut storage = MaybeUninit::uninit();
        let place = storage.as_mut_ptr();
        // SAFETY: the place is this function's own.
        unsafe { std::ptr::write(place, mersey_vk_sampler::at(place, info)) };
        given(
            Some(call!(self.sampler(place))).filter(|&it| it != vk::Sampler::null()),
            "sampler from `sampler`",
        )
    }
}
