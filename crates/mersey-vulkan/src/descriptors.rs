//! The descriptor sets and push constants that the reflections ask for.

use ash::vk::{self, DescriptorType};
use mersey::{Binding, Resource};
use mersey_gcn::{BufferDescriptor, SamplerDescriptor};

use mersey_job::{Job, Work};

use crate::CompiledStage;
use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::error::{Call, Result, unsupported, within};
use crate::heap::Filling;
use crate::image::LAYOUT;
use crate::layout::{Entry, Layout, push_offset};
use crate::mirror::Mirror;
use crate::samplers::{Use, sampler};
use crate::scope::Scope;
use crate::stage::first_words;
use crate::textures::Textures;

const GDS_BYTES: u64 = 64 << 10;
/// The coarsest alignment that Vulkan may ask of a binding.
const MAX_ALIGNMENT: u32 = 256;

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

/// The buffers in which shaders tell the runner of themselves.
pub(crate) struct Reports<'s> {
    pub overrun: Buffer<'s>,
    pub misses: Buffer<'s>,
}

/// Where the contents of descriptors come from.
struct Sources<'a> {
    scope: &'a Scope<'a>,
    job: &'a Job,
    mirror: &'a Mirror<'a>,
    textures: &'a Textures<'a>,
    /// Made on first use, and shared by all stages.
    gds: Option<vk::DescriptorBufferInfo>,
    reports: &'a Reports<'a>,
    filling: &'a Filling,
}

/// Everything that is bound for a run.
pub(crate) struct Bindings {
    pub layout: Layout,
    sets: Vec<vk::DescriptorSet>,
    /// The bytes for each of the layout's ranges of push constants.
    pushes: Vec<Vec<u8>>,
}

impl Bindings {
    /// Fills the layout that was made for `stages`.
    pub fn new(
        scope: &Scope<'_>,
        layout: Layout,
        job: &Job,
        mirror: &Mirror<'_>,
        (textures, reports): (&Textures<'_>, &Reports<'_>),
        (stages, filling): (&[CompiledStage], &Filling),
    ) -> Result<Self> {
        let mut sources = Sources {
            scope,
            job,
            mirror,
            textures,
            gds: None,
            reports,
            filling,
        };
        let (mut contents, mut pushes) = (Vec::new(), Vec::new());
        for stage in stages {
            for binding in &stage.reflection.bindings {
                // An earlier stage may have had the same binding of the heap.
                if layout
                    .entries
                    .get(contents.len())
                    .is_some_and(|it| it.place() == (binding.set, binding.binding))
                {
                    contents.push(sources.contents(stage, binding)?);
                }
            }
            if push_offset(stage).is_some() {
                pushes.push(Vec::from_iter(
                    stage.constants.iter().flat_map(|word| word.to_le_bytes()),
                ));
            }
        }
        Self::of(scope, layout, &contents, pushes)
    }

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

impl Sources<'_> {
    fn contents(&mut self, stage: &CompiledStage, binding: &Binding) -> Result<Contents> {
        Ok(match binding.resource.element() {
            Resource::SampledImage { .. } | Resource::StorageImage { .. } => Contents::Images(
                self.textures
                    .views(binding)
                    .iter()
                    .copied()
                    .map(image_info)
                    .collect(),
            ),
            Resource::Sampler {
                compare,
                integer,
                control,
                ..
            } => {
                let info = |(_, words)| {
                    let sampler = sampler(
                        self.scope,
                        SamplerDescriptor(first_words(words)),
                        Use {
                            compare,
                            integer,
                            control,
                        },
                    )?;
                    Ok(vk::DescriptorImageInfo::default().sampler(sampler))
                };
                Contents::Images(
                    self.filling
                        .elements(stage, binding)
                        .into_iter()
                        .map(info)
                        .collect::<Result<_>>()?,
                )
            }
            _ => Contents::Buffer(self.buffer(stage, binding)?),
        })
    }

    fn buffer(
        &mut self,
        stage: &CompiledStage,
        binding: &Binding,
    ) -> Result<vk::DescriptorBufferInfo> {
        let (scope, guest) = (
            self.scope,
            BufferDescriptor(first_words(stage.words(binding))),
        );
        Ok(match binding.resource {
            Resource::Buffer { open_ended, .. } => {
                let most = scope.device.abilities.limits.max_storage_buffer_range - MAX_ALIGNMENT;
                let bytes = if open_ended && guest.stride() != 0 && guest.records() != 0 {
                    most.into()
                } else {
                    guest.bytes()
                };
                self.guest_buffer(guest.base(), bytes, stage.reflection.buffer_alignment)?
            }
            Resource::UniformBuffer { bytes, .. } => {
                let mut copy = Buffer::zeroed(scope, bytes.into())?;
                let held = guest.bytes().next_multiple_of(4).min(bytes.into()) as usize;
                self.job
                    .memory
                    .read(guest.base() & !3, &mut copy.bytes_mut()[..held]);
                copy.whole()
            }
            Resource::LdsOverflow {
                bytes_per_group, ..
            } => self.lds_overflow(bytes_per_group)?,
            Resource::Constants | Resource::StorageConstants => {
                Buffer::of_words(scope, &stage.constants)?.whole()
            }
            Resource::HeapTable => Buffer::of_words(scope, self.filling.heap.words())?.whole(),
            Resource::PageTable => {
                let table =
                    Buffer::of_words(scope, &self.mirror.page_table(&stage.profile))?.whole();
                within(
                    "the page table's size",
                    table.range,
                    scope.device.abilities.limits.max_storage_buffer_range,
                )?;
                table
            }
            Resource::Pages => self.mirror.pages(scope)?,
            Resource::Misses => self.reports.misses.whole(),
            Resource::Overrun => self.reports.overrun.whole(),
            Resource::Gds => match self.gds {
                Some(gds) => gds,
                None => *self.gds.insert(Buffer::zeroed(scope, GDS_BYTES)?.whole()),
            },
            other => unsupported!("a binding of {other:?}"),
        })
    }

    fn lds_overflow(&self, bytes_per_group: u32) -> Result<vk::DescriptorBufferInfo> {
        let Some(Work::Dispatch(groups)) = self.job.work else {
            unsupported!("LDS in a draw")
        };
        let bytes = groups
            .into_iter()
            .fold(u64::from(bytes_per_group), |bytes, count| {
                bytes.saturating_mul(count.into())
            });
        let most = self.scope.device.abilities.limits.max_storage_buffer_range;
        within("the LDS of all groups", bytes, most)?;
        Ok(Buffer::zeroed(self.scope, bytes)?.whole())
    }

    fn guest_buffer(
        &self,
        address: u64,
        bytes: u64,
        alignment: u32,
    ) -> Result<vk::DescriptorBufferInfo> {
        let abilities = &self.scope.device.abilities;
        if alignment < abilities.host.buffer_alignment {
            unsupported!("a shader compiled for buffers aligned to {alignment} on this device");
        }
        if let Some(info) = self.mirror.range(address, bytes, alignment) {
            within(
                "a buffer's size",
                info.range,
                abilities.limits.max_storage_buffer_range,
            )?;
            Ok(info)
        } else if abilities.enabled.robustness.null_descriptor == vk::TRUE {
            Ok(vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE))
        } else {
            Ok(Buffer::zeroed(self.scope, 16)?.whole())
        }
    }
}

fn written_sets(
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
