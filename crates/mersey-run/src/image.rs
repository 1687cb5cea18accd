//! Vulkan images, each with a buffer through which its contents come and go.

use ash::vk;

use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::error::{Call, Result, unsupported, within};
use crate::scope::Scope;

/// The layout of every image while shaders run. It suits any mix of uses.
pub(crate) const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

pub(crate) struct Image<'s> {
    pub raw: vk::Image,
    pub staging: Buffer<'s>,
    /// All levels and layers.
    pub whole: vk::ImageSubresourceRange,
    copies: Vec<vk::BufferImageCopy>,
}

/// Where one mip level lies in the staging buffer.
pub(crate) struct StagedLevel {
    pub offset: u64,
    pub pitch: u32,
    pub extent: [u32; 3],
}

pub(crate) fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height,
        depth,
    }
}

impl<'s> Image<'s> {
    /// An image with the given levels. `info` says the rest: type, format, layers, use and flags.
    pub fn new(
        scope: &'s Scope<'_>,
        info: vk::ImageCreateInfo<'_>,
        levels: &[StagedLevel],
        staging: Buffer<'s>,
    ) -> Result<Self> {
        let info = info
            .usage(
                info.usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST,
            )
            .extent(extent(levels[0].extent))
            .mip_levels(levels.len() as u32)
            .samples(if info.samples.is_empty() {
                vk::SampleCountFlags::TYPE_1
            } else {
                info.samples
            });
        check_support(scope, &info)?;
        let device = scope.raw;
        // SAFETY: the device supports this image, which is bound to new memory that suits it.
        let raw = unsafe {
            let made = device.create_image(&info, None);
            let raw = scope.own("vkCreateImage", made, ash::Device::destroy_image)?;
            let needs = device.get_image_memory_requirements(raw);
            let place = scope.allocate(
                needs,
                vk::MemoryPropertyFlags::DEVICE_LOCAL,
                vk::MemoryAllocateFlags::empty(),
            )?;
            device
                .bind_image_memory(raw, place.memory, place.offset)
                .call("vkBindImageMemory")?;
            raw
        };

        let aspect = match info.format {
            vk::Format::D16_UNORM | vk::Format::X8_D24_UNORM_PACK32 | vk::Format::D32_SFLOAT => {
                vk::ImageAspectFlags::DEPTH
            }
            vk::Format::D32_SFLOAT_S8_UINT => {
                vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL
            }
            _ => vk::ImageAspectFlags::COLOR,
        };
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect & !vk::ImageAspectFlags::STENCIL)
            .layer_count(info.array_layers);
        let copies = (0..).zip(levels).map(|(index, level)| {
            vk::BufferImageCopy::default()
                .buffer_offset(level.offset)
                .buffer_row_length(level.pitch)
                .image_subresource(layers.mip_level(index))
                .image_extent(extent(level.extent))
        });
        let mut copies = Vec::from_iter(copies);
        // The stencil values follow the depths.
        if aspect.contains(vk::ImageAspectFlags::STENCIL) {
            let stencil =
                copies[0].image_subresource(layers.aspect_mask(vk::ImageAspectFlags::STENCIL));
            copies.push(stencil.buffer_offset(staging.bytes().len() as u64 / 5 * 4));
        }
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect)
            .level_count(info.mip_levels)
            .layer_count(info.array_layers);
        Ok(Self {
            raw,
            staging,
            whole,
            copies,
        })
    }

    /// A view for one use. `info` must describe a part of this image, in a format that suits it.
    pub fn view(
        &self,
        scope: &Scope<'_>,
        info: vk::ImageViewCreateInfo<'_>,
        usage: vk::ImageUsageFlags,
    ) -> Result<vk::ImageView> {
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let info = info.image(self.raw).push_next(&mut usage);
        // SAFETY: the image is alive, and was made with this view in mind.
        unsafe {
            let made = scope.raw.create_image_view(&info, None);
            scope.own("vkCreateImageView", made, ash::Device::destroy_image_view)
        }
    }

    /// Fills the image from its staging buffer. This is the first command on any image.
    pub fn upload(&self, commands: Commands<'_>) {
        let Commands { device, raw } = commands;
        let layout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;
        self.transition(commands, vk::ImageLayout::UNDEFINED, layout);
        // SAFETY: the staging buffer holds every level.
        unsafe {
            device.cmd_copy_buffer_to_image(raw, self.staging.raw, self.raw, layout, &self.copies)
        };
        self.transition(commands, layout, LAYOUT);
    }

    /// Makes the image ready, with no contents. It stands in place of [`Self::upload`].
    pub fn open(&self, commands: Commands<'_>) {
        self.transition(commands, vk::ImageLayout::UNDEFINED, LAYOUT);
    }

    /// Fills the staging buffer from the image. This is the last command on any image.
    pub fn download(&self, commands: Commands<'_>) {
        let Commands { device, raw } = commands;
        let layout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
        self.transition(commands, LAYOUT, layout);
        // SAFETY: the staging buffer holds every level.
        unsafe {
            device.cmd_copy_image_to_buffer(raw, self.raw, layout, self.staging.raw, &self.copies)
        };
    }

    fn transition(&self, commands: Commands<'_>, from: vk::ImageLayout, to: vk::ImageLayout) {
        let barrier = vk::ImageMemoryBarrier::default()
            .image(self.raw)
            .subresource_range(self.whole)
            .old_layout(from)
            .new_layout(to)
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        commands.barrier(&[barrier]);
    }
}

fn check_support(scope: &Scope<'_>, info: &vk::ImageCreateInfo<'_>) -> Result<()> {
    let &vk::ImageCreateInfo {
        format,
        image_type,
        tiling,
        usage,
        flags,
        extent,
        ..
    } = info;
    let (instance, physical) = (&scope.device.instance.raw, scope.device.physical);
    // SAFETY: the device is this instance's.
    let answer = unsafe {
        instance.get_physical_device_image_format_properties(
            physical, format, image_type, tiling, usage, flags,
        )
    };
    if matches!(answer, Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)) {
        unsupported!("a {image_type:?} image of {format:?} for {usage:?} on this device");
    }
    let most = answer.call("vkGetPhysicalDeviceImageFormatProperties")?;
    if !most.sample_counts.contains(info.samples) {
        unsupported!(
            "an image of {format:?} with {} samples on this device",
            info.samples.as_raw()
        );
    }
    within("an image's width", extent.width, most.max_extent.width)?;
    within("an image's height", extent.height, most.max_extent.height)?;
    within("an image's depth", extent.depth, most.max_extent.depth)?;
    within(
        "an image's number of levels",
        info.mip_levels,
        most.max_mip_levels,
    )?;
    within(
        "an image's number of layers",
        info.array_layers,
        most.max_array_layers,
    )
}
