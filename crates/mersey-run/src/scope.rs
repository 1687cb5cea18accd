//! Ownership of the Vulkan objects of one run.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ash::prelude::VkResult;
use ash::vk;
use mersey_vulkan::{Layout, LayoutInfo};

use crate::Device;
use crate::error::{Call, Result, unsupported};

type Destroy<H> = unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks<'_>>);
type MadePipelines = std::result::Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;
type Cleanup = Box<dyn FnOnce(&ash::Device)>;

/// Destroys its objects when it is dropped, the newest first.
pub(crate) struct Scope<'d> {
    pub device: &'d Device,
    pub raw: &'d ash::Device,
    /// The flags that pipelines are made with, and how long the last one took.
    pub pipeline_flags: Cell<vk::PipelineCreateFlags>,
    pub pipeline_time: Cell<Duration>,
    cleanups: RefCell<Vec<Cleanup>>,
    /// What is left of the last block of each kind.
    blocks: RefCell<HashMap<MemoryKind, Allocation>>,
}

/// Small objects share blocks of memory, since a device may allow only 4,096 allocations.
const BLOCK_BYTES: u64 = 1 << 20;

/// Buffers and images ask for different properties, so they never share a block.
type MemoryKind = (u32, vk::MemoryPropertyFlags, vk::MemoryAllocateFlags);

#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    pub memory: vk::DeviceMemory,
    pub offset: u64,
    /// Where the whole of `memory` is mapped, if it was to be visible to the host.
    pub mapping: *mut u8,
}

impl<'d> Scope<'d> {
    pub fn new(device: &'d Device) -> Self {
        Self {
            device,
            raw: &device.raw,
            pipeline_flags: Cell::default(),
            pipeline_time: Cell::default(),
            cleanups: RefCell::default(),
            blocks: RefCell::default(),
        }
    }

    /// Takes the result of the Vulkan function named `call`.
    ///
    /// # Safety
    ///
    /// The object was just made on this scope's device, and `destroy` is what destroys it.
    pub unsafe fn own<H: Copy + 'static>(
        &self,
        call: &'static str,
        made: VkResult<H>,
        destroy: Destroy<H>,
    ) -> Result<H> {
        let handle = made.call(call)?;
        // SAFETY: by the caller's promise. `drop` runs this once, while the device is idle.
        let cleanup = move |raw: &ash::Device| unsafe { destroy(raw, handle, None) };
        self.cleanups.borrow_mut().push(Box::new(cleanup));
        Ok(handle)
    }

    /// # Safety
    ///
    /// `info` is valid for this scope's device.
    pub unsafe fn compute_pipeline(
        &self,
        info: vk::ComputePipelineCreateInfo<'_>,
    ) -> Result<vk::Pipeline> {
        let infos = [info.flags(self.pipeline_flags.get())];
        // SAFETY: by the caller's promise.
        let make = || unsafe {
            self.raw
                .create_compute_pipelines(vk::PipelineCache::null(), &infos, None)
        };
        self.own_pipeline("vkCreateComputePipelines", make)
    }

    /// # Safety
    ///
    /// `info` is valid for this scope's device.
    pub unsafe fn graphics_pipeline(
        &self,
        info: vk::GraphicsPipelineCreateInfo<'_>,
    ) -> Result<vk::Pipeline> {
        let infos = [info.flags(self.pipeline_flags.get())];
        // SAFETY: by the caller's promise.
        let make = || unsafe {
            self.raw
                .create_graphics_pipelines(vk::PipelineCache::null(), &infos, None)
        };
        self.own_pipeline("vkCreateGraphicsPipelines", make)
    }

    fn own_pipeline(
        &self,
        call: &'static str,
        make: impl FnOnce() -> MadePipelines,
    ) -> Result<vk::Pipeline> {
        let start = Instant::now();
        let made = make()
            .map(|pipelines| pipelines[0])
            .map_err(|(_, result)| result);
        self.pipeline_time.set(start.elapsed());
        // SAFETY: both callers make it on this scope's device.
        unsafe { self.own(call, made, ash::Device::destroy_pipeline) }
    }

    pub fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        properties: vk::MemoryPropertyFlags,
        flags: vk::MemoryAllocateFlags,
    ) -> Result<Allocation> {
        if needs.size > BLOCK_BYTES / 4 {
            return self.new_block(needs, properties, flags);
        }
        let (kind, mut blocks) = (
            (needs.memory_type_bits, properties, flags),
            self.blocks.borrow_mut(),
        );
        let aligned = |rest: &Allocation| Allocation {
            offset: rest.offset.next_multiple_of(needs.alignment.max(256)),
            ..*rest
        };
        let own = match blocks.get(&kind).map(aligned) {
            Some(own) if own.offset + needs.size <= BLOCK_BYTES => own,
            _ => self.new_block(needs.size(BLOCK_BYTES), properties, flags)?,
        };
        let offset = own.offset + needs.size;
        blocks.insert(kind, Allocation { offset, ..own });
        Ok(own)
    }

    fn new_block(
        &self,
        needs: vk::MemoryRequirements,
        properties: vk::MemoryPropertyFlags,
        flags: vk::MemoryAllocateFlags,
    ) -> Result<Allocation> {
        let Device {
            instance, physical, ..
        } = self.device;
        // SAFETY: the device is this instance's.
        let memory = unsafe {
            instance
                .raw
                .get_physical_device_memory_properties(*physical)
        };
        let Some((index, _)) = (0..)
            .zip(memory.memory_types_as_slice())
            .find(|(index, kind)| {
                needs.memory_type_bits >> index & 1 != 0 && kind.property_flags.contains(properties)
            })
        else {
            unsupported!("a device without memory that is {properties:?}");
        };
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(flags);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index)
            .push_next(&mut flags);
        // SAFETY: the device listed this type of memory. Freeing it unmaps it.
        unsafe {
            let made = self.raw.allocate_memory(&info, None);
            let memory = self.own("vkAllocateMemory", made, ash::Device::free_memory)?;
            let mapping = match properties.contains(vk::MemoryPropertyFlags::HOST_VISIBLE) {
                true => self
                    .raw
                    .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
                    .call("vkMapMemory")?,
                false => std::ptr::null_mut(),
            };
            Ok(Allocation {
                memory,
                offset: 0,
                mapping: mapping.cast(),
            })
        }
    }

    pub fn layout(&self, info: LayoutInfo) -> Result<Rc<Layout>> {
        // SAFETY: it is the kit's, or that of a shader which is trusted.
        let layout = Rc::new(unsafe { Layout::new(self.raw, info) }?);
        let own = layout.clone();
        self.cleanups.borrow_mut().push(Box::new(move |raw| {
            let mut layout = Rc::into_inner(own).expect("no object outlives its scope");
            // SAFETY: `drop` runs this once, while the device is idle.
            unsafe { layout.destroy(raw) }
        }));
        Ok(layout)
    }

    pub fn shader_module(&self, spirv: &[u32]) -> Result<vk::ShaderModule> {
        let info = vk::ShaderModuleCreateInfo::default().code(spirv);
        // SAFETY: the SPIR-V is trusted to be valid.
        unsafe {
            let made = self.raw.create_shader_module(&info, None);
            self.own(
                "vkCreateShaderModule",
                made,
                ash::Device::destroy_shader_module,
            )
        }
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        if !self.device.is_hung() {
            for cleanup in self.cleanups.take().into_iter().rev() {
                cleanup(self.raw);
            }
        }
    }
}
