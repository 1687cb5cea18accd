//! Buffers that both the CPU and the device can reach.

use std::marker::PhantomData;

use ash::vk;
use mersey::Features;

use crate::error::{Call, Result};
use crate::scope::Scope;

/// A mapped buffer that starts as zeros, and serves any use.
///
/// The device touches it only within `Commands::submit`, which does not return while it might.
/// After a timeout, which is the exception, the run ends without looking at its buffers.
pub(crate) struct Buffer<'s> {
    pub raw: vk::Buffer,
    /// The device address, or 0 if the host has none.
    pub address: u64,
    bytes: *mut [u8],
    scope: PhantomData<&'s Scope<'s>>,
}

impl<'s> Buffer<'s> {
    pub fn zeroed(scope: &'s Scope<'_>, size: u64) -> Result<Self> {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};

        let addressed = scope.device.host().has(Features::BUFFER_DEVICE_ADDRESS);
        let mut usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        if scope.device.host().has(Features::TRANSFORM_FEEDBACK) {
            usage |= Usage::TRANSFORM_FEEDBACK_BUFFER_EXT;
        }
        let mut flags = vk::MemoryAllocateFlags::empty();
        if addressed {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
            flags |= vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        // Vulkan has no empty buffers.
        let size = size.max(4);
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        let device = scope.raw;
        // SAFETY: the buffer is bound to new host-visible memory that meets its requirements, so
        // the mapping holds `size` bytes.
        unsafe {
            let made = device.create_buffer(&info, None);
            let raw = scope.own("vkCreateBuffer", made, ash::Device::destroy_buffer)?;
            let needs = device.get_buffer_memory_requirements(raw);
            let place =
                scope.allocate(needs, Memory::HOST_VISIBLE | Memory::HOST_COHERENT, flags)?;
            device
                .bind_buffer_memory(raw, place.memory, place.offset)
                .call("vkBindBufferMemory")?;
            let start = place.mapping.add(place.offset as usize);
            start.write_bytes(0, size as usize);
            let query = vk::BufferDeviceAddressInfo::default().buffer(raw);
            Ok(Self {
                raw,
                address: if addressed {
                    device.get_buffer_device_address(&query)
                } else {
                    0
                },
                bytes: std::ptr::slice_from_raw_parts_mut(start, size as usize),
                scope: PhantomData,
            })
        }
    }

    pub fn of_words(scope: &'s Scope<'_>, words: &[u32]) -> Result<Self> {
        let mut buffer = Self::zeroed(scope, size_of_val(words).next_multiple_of(16) as u64)?;
        for (bytes, word) in buffer.bytes_mut().as_chunks_mut().0.iter_mut().zip(words) {
            *bytes = word.to_le_bytes();
        }
        Ok(buffer)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping is initialised and lasts as long as the scope. The device is idle.
        unsafe { &*self.bytes }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `bytes`, and only this value has the pointer.
        unsafe { &mut *self.bytes }
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo {
            buffer: self.raw,
            offset: 0,
            range: self.bytes.len() as u64,
        }
    }
}
