//! Descriptor sets, written and bound.

use ash::vk::{self, DescriptorType};

use crate::commands::Commands;
use crate::error::{Call, Result};
use crate::image::LAYOUT;
use crate::layout::{Entry, Layout};
use crate::scope::Scope;

/// What one descriptor points at.
pub(crate) enum Contents {
    Texels(vk::BufferView),
    Buffer(vk::DescriptorBufferInfo),
    Images(Vec<vk::DescriptorImageInfo>),
}

pub(crate) fn image_info(view: vk::ImageView) -> vk::DescriptorImageInfo {
    vk::DescriptorImageInfo::default()
        .image_view(view)
        .image_layout(LAYOUT)
}

/// Everything that is bound for a run.
pub(crate) struct Bindings {
    pub layout: Layout,
    pub sets: Vec<vk::DescriptorSet>,
    /// The bytes for each of the layout's ranges of push constants.
    pub pushes: Vec<Vec<u8>>,
}

impl Bindings {
    /// Storage images for a compute shader of this crate's own, at bindings 0 and up.
    pub fn of_images(scope: &Scope<'_>, views: &[vk::ImageView]) -> Result<Self> {
        let entry = |binding| {
            Entry::new(
                (0, binding),
                DescriptorType::STORAGE_IMAGE,
                1,
                vk::ShaderStageFlags::COMPUTE,
            )
        };
        let layout = Layout::new(
            scope,
            (0..views.len() as u32).map(entry).collect(),
            Vec::new(),
        )?;
        let contents = Vec::from_iter(
            views
                .iter()
                .map(|&view| Contents::Images(vec![image_info(view)])),
        );
        Self::of(scope, layout, &contents, Vec::new())
    }

    /// `contents` are those of the layout's entries, in order.
    pub fn of(
        scope: &Scope<'_>,
        layout: Layout,
        contents: &[Contents],
        pushes: Vec<Vec<u8>>,
    ) -> Result<Self> {
        Ok(Self {
            sets: written_sets(scope, &layout, contents)?,
            layout,
            pushes,
        })
    }

    /// Binds a pipeline that was made with [`Self::layout`], and all that it reads.
    pub fn bind(
        &self,
        Commands { device, raw }: Commands<'_>,
        point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
    ) {
        // SAFETY: the sets and the ranges are those from which the layout was made.
        unsafe {
            device.cmd_bind_pipeline(raw, point, pipeline);
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(raw, point, self.layout.raw, 0, &self.sets, &[]);
            }
            for (range, bytes) in self.layout.pushes.iter().zip(&self.pushes) {
                device.cmd_push_constants(
                    raw,
                    self.layout.raw,
                    range.stage_flags,
                    range.offset,
                    bytes,
                );
            }
        }
    }
}

pub(crate) fn written_sets(
    scope: &Scope<'_>,
    layout: &Layout,
    contents: &[Contents],
) -> Result<Vec<vk::DescriptorSet>> {
    let (layouts, entries) = (&layout.sets, &layout.entries);
    if layouts.is_empty() {
        return Ok(Vec::new());
    }
    // A pool adds up the sizes that have the same type.
    let sizes = Vec::from_iter(entries.iter().map(|it| vk::DescriptorPoolSize {
        ty: it.layout.descriptor_type,
        descriptor_count: it.layout.descriptor_count,
    }));
    let info = vk::DescriptorPoolCreateInfo::default()
        .max_sets(layouts.len() as u32)
        .pool_sizes(&sizes);
    // SAFETY: the pool is new, and has room for exactly these sets.
    let sets = unsafe {
        let made = scope.raw.create_descriptor_pool(&info, None);
        let pool = scope.own(
            "vkCreateDescriptorPool",
            made,
            ash::Device::destroy_descriptor_pool,
        )?;
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(layouts);
        scope
            .raw
            .allocate_descriptor_sets(&info)
            .call("vkAllocateDescriptorSets")?
    };
    let writes = Vec::from_iter(entries.iter().zip(contents).map(|(descriptor, contents)| {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(sets[descriptor.set])
            .dst_binding(descriptor.layout.binding)
            .descriptor_type(descriptor.layout.descriptor_type);
        match contents {
            Contents::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
            Contents::Images(infos) => write.image_info(infos),
            Contents::Texels(view) => write.texel_buffer_view(std::slice::from_ref(view)),
        }
    }));
    // SAFETY: each write has its binding's type, and points at objects of the scope.
    unsafe { scope.raw.update_descriptor_sets(&writes, &[]) };
    Ok(sets)
}
