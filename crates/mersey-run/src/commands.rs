//! Recording one command buffer, and waiting for it.

use ash::vk;

use crate::error::{Call, Error, Result};
use crate::scope::Scope;

/// A command buffer that is being recorded.
#[derive(Clone, Copy)]
pub(crate) struct Commands<'s> {
    pub device: &'s ash::Device,
    pub raw: vk::CommandBuffer,
}

impl<'s> Commands<'s> {
    pub fn begin(scope: &'s Scope<'_>) -> Result<Self> {
        let device = scope.raw;
        let pool =
            vk::CommandPoolCreateInfo::default().queue_family_index(scope.device.queue_family);
        let usage = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the pool and its one buffer are new, and only this run uses them.
        unsafe {
            let made = device.create_command_pool(&pool, None);
            let pool = scope.own(
                "vkCreateCommandPool",
                made,
                ash::Device::destroy_command_pool,
            )?;
            let one = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            let raw = device
                .allocate_command_buffers(&one)
                .call("vkAllocateCommandBuffers")?[0];
            device
                .begin_command_buffer(raw, &usage)
                .call("vkBeginCommandBuffer")?;
            Ok(Self { device, raw })
        }
    }

    /// Makes all earlier writes visible to all later commands, and to the CPU.
    pub fn barrier(self, images: &[vk::ImageMemoryBarrier<'_>]) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};

        let memory = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        // SAFETY: the buffer is recording, outside a render pass.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.raw,
                Stage::ALL_COMMANDS,
                Stage::ALL_COMMANDS | Stage::HOST,
                vk::DependencyFlags::empty(),
                &[memory],
                &[],
                images,
            );
        }
    }

    /// Runs the commands, and returns when they have finished or the time is up.
    pub fn submit(self, scope: &Scope<'_>, queue: vk::Queue) -> Result<()> {
        self.barrier(&[]);
        let Self { device, raw } = self;
        let buffers = [raw];
        let submission = vk::SubmitInfo::default().command_buffers(&buffers);
        let timeout = scope.device.timeout;
        // SAFETY: the caller holds the queue's lock, and the scope holds all that the commands use.
        let waited = unsafe {
            device.end_command_buffer(raw).call("vkEndCommandBuffer")?;
            let made = device.create_fence(&vk::FenceCreateInfo::default(), None);
            let fence = scope.own("vkCreateFence", made, ash::Device::destroy_fence)?;
            // The layer leaves out a command that it finds wrong, and the rest may depend on it.
            scope.device.instance.check_messages()?;
            device
                .queue_submit(queue, &[submission], fence)
                .call("vkQueueSubmit")?;
            device.wait_for_fences(
                &[fence],
                true,
                timeout.as_nanos().try_into().unwrap_or(u64::MAX),
            )
        };
        if waited.is_err() {
            scope.device.mark_hung();
        }
        match waited {
            Err(vk::Result::TIMEOUT) => Err(Error::Timeout(timeout)),
            other => other.call("vkWaitForFences"),
        }
    }
}
