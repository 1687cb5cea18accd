//! Descriptor sets: those that the kit fills, and those of shaders that mersey did not compile.

use ash::vk;
use mersey_vulkan::{Layout, LayoutInfo};

use crate::commands::Commands;
use crate::error::{Call, Result};
use crate::image::LAYOUT;
use crate::scope::Scope;

impl Scope<'_> {
    /// A pool with room for one of each of a layout's sets.
    pub fn pool(&self, layout: &LayoutInfo) -> Result<vk::DescriptorPool> {
        // A pool adds up the sizes that have the same type, and must have one.
        let bindings = layout
            .sets
            .iter()
            .flatten()
            .map(|it| (it.descriptor_type, it.descriptor_count));
        let sizes = bindings.chain([(vk::DescriptorType::SAMPLER, 1)]);
        let sizes = Vec::from_iter(sizes.map(|(ty, descriptor_count)| vk::DescriptorPoolSize {
            ty,
            descriptor_count,
        }));
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(layout.sets.len().max(1) as u32)
            .pool_sizes(&sizes);
        // SAFETY: it has sets and sizes.
        unsafe {
            self.own(
                "vkCreateDescriptorPool",
                self.raw.create_descriptor_pool(&info, None),
                ash::Device::destroy_descriptor_pool,
            )
        }
    }

    pub fn allocate_set(
        &self,
        pool: vk::DescriptorPool,
        layout: vk::DescriptorSetLayout,
    ) -> Result<vk::DescriptorSet> {
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts);
        // SAFETY: both are this scope's.
        Ok(
            unsafe { self.raw.allocate_descriptor_sets(&info) }.call("vkAllocateDescriptorSets")?
                [0],
        )
    }
}

/// What one binding points at.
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

/// A binding that every stage sees.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub set: u32,
    pub binding: u32,
    pub kind: vk::DescriptorType,
    pub count: usize,
}

pub(crate) fn layout_info(entries: &[Entry], push_bytes: u32) -> LayoutInfo {
    let (mut info, stage_flags) = (LayoutInfo::default(), vk::ShaderStageFlags::ALL);
    for entry in entries {
        info.sets
            .resize(info.sets.len().max(entry.set as usize + 1), Vec::new());
        let binding = vk::DescriptorSetLayoutBinding::default()
            .binding(entry.binding)
            .descriptor_type(entry.kind);
        info.sets[entry.set as usize].push(
            binding
                .descriptor_count(entry.count.max(1) as u32)
                .stage_flags(stage_flags),
        );
    }
    info.push_ranges
        .extend((push_bytes > 0).then_some(vk::PushConstantRange {
            stage_flags,
            offset: 0,
            size: push_bytes,
        }));
    info
}

/// The sets and the push constants of such a layout.
pub(crate) struct Sets {
    layout: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSet>,
    push: Vec<u8>,
}

impl Sets {
    pub fn new(
        scope: &Scope<'_>,
        layout: &Layout,
        (entries, contents): (&[Entry], &[Contents]),
        push: Vec<u8>,
    ) -> Result<Self> {
        let pool = scope.pool(&layout.info)?;
        let sets = layout
            .sets
            .iter()
            .map(|&it| scope.allocate_set(pool, it))
            .collect::<Result<Vec<_>>>()?;
        let writes = Vec::from_iter(entries.iter().zip(contents).map(|(entry, contents)| {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(sets[entry.set as usize])
                .dst_binding(entry.binding)
                .descriptor_type(entry.kind);
            match contents {
                Contents::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
                Contents::Images(infos) => write.image_info(infos),
                Contents::Texels(view) => write.texel_buffer_view(std::slice::from_ref(view)),
            }
        }));
        // SAFETY: each write has its binding's type, and points at objects of the scope.
        unsafe { scope.raw.update_descriptor_sets(&writes, &[]) };
        Ok(Self {
            layout: layout.raw,
            sets,
            push,
        })
    }

    pub fn bind(&self, Commands { device, raw }: Commands<'_>, point: vk::PipelineBindPoint) {
        // SAFETY: the sets and the range are those from which the layout was made.
        unsafe {
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(raw, point, self.layout, 0, &self.sets, &[]);
            }
            if !self.push.is_empty() {
                device.cmd_push_constants(
                    raw,
                    self.layout,
                    vk::ShaderStageFlags::ALL,
                    0,
                    &self.push,
                );
            }
        }
    }
}
