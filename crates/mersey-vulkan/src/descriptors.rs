//! The pipeline layout, descriptor sets and push constants that the reflections ask for.

use ash::vk::{self, DescriptorType};
use mersey::{Binding, ConstantPlace, Resource};
use mersey_gcn::{BufferDescriptor, SamplerDescriptor};

use mersey_job::{Job, Work};

use crate::CompiledStage;
use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::error::{Call, Result, unsupported, within};
use crate::image::LAYOUT;
use crate::mirror::Mirror;
use crate::samplers::{Use, sampler};
use crate::scope::Scope;
use crate::stage::first_words;
use crate::textures::Textures;

const GDS_BYTES: u64 = 64 << 10;
/// The coarsest alignment that Vulkan may ask of a binding.
const MAX_ALIGNMENT: u32 = 256;

/// What one descriptor points at.
enum Contents {
    Buffer(vk::DescriptorBufferInfo),
    Images(Vec<vk::DescriptorImageInfo>),
}

struct Descriptor {
    set: usize,
    layout: vk::DescriptorSetLayoutBinding<'static>,
    contents: Contents,
}

fn image_info(view: vk::ImageView) -> vk::DescriptorImageInfo {
    vk::DescriptorImageInfo::default()
        .image_view(view)
        .image_layout(LAYOUT)
}

/// Where the contents of descriptors come from.
struct Sources<'a> {
    scope: &'a Scope<'a>,
    job: &'a Job,
    mirror: &'a Mirror<'a>,
    textures: &'a Textures<'a>,
    /// Made on first use, and shared by all stages.
    gds: Option<vk::DescriptorBufferInfo>,
}

/// Everything that is bound for a run.
pub(crate) struct Bindings {
    pub layout: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSet>,
    pushes: Vec<(vk::PushConstantRange, Vec<u8>)>,
}

impl Bindings {
    pub fn new(
        scope: &Scope<'_>,
        job: &Job,
        mirror: &Mirror<'_>,
        textures: &Textures<'_>,
        stages: &[CompiledStage],
    ) -> Result<Self> {
        let limits = &scope.device.abilities.limits;
        let mut sources = Sources {
            scope,
            job,
            mirror,
            textures,
            gds: None,
        };
        let (mut descriptors, mut pushes) = (Vec::new(), Vec::new());
        for stage in stages {
            let first = descriptors.len();
            for binding in &stage.reflection.bindings {
                descriptors.push(sources.descriptor(stage, binding)?);
            }
            check_counts(&descriptors[first..], limits)?;

            if let ConstantPlace::Push(offset) = stage.reflection.constants.place
                && !stage.constants.is_empty()
            {
                let bytes =
                    Vec::from_iter(stage.constants.iter().flat_map(|word| word.to_le_bytes()));
                let size = bytes.len() as u32;
                within(
                    "the size of the push constants",
                    offset + size,
                    limits.max_push_constants_size,
                )?;
                pushes.push((
                    vk::PushConstantRange {
                        stage_flags: stage.flag()?,
                        offset,
                        size,
                    },
                    bytes,
                ));
            }
        }

        Self::of(scope, &descriptors, pushes)
    }

    /// Storage images for a compute shader of this crate's own, at bindings 0 and up.
    pub fn of_images(scope: &Scope<'_>, views: &[vk::ImageView]) -> Result<Self> {
        let descriptor = |(&view, binding)| Descriptor {
            set: 0,
            layout: vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(DescriptorType::STORAGE_IMAGE)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE),
            contents: Contents::Images(vec![image_info(view)]),
        };
        Self::of(
            scope,
            &Vec::from_iter(views.iter().zip(0..).map(descriptor)),
            Vec::new(),
        )
    }

    fn of(
        scope: &Scope<'_>,
        descriptors: &[Descriptor],
        pushes: Vec<(vk::PushConstantRange, Vec<u8>)>,
    ) -> Result<Self> {
        let set_layouts = set_layouts(scope, descriptors)?;
        let ranges = Vec::from_iter(pushes.iter().map(|(range, _)| *range));
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&set_layouts)
            .push_constant_ranges(&ranges);
        // SAFETY: the descriptors and the push constants are within the device's limits.
        let layout = unsafe {
            let made = scope.raw.create_pipeline_layout(&info, None);
            scope.own(
                "vkCreatePipelineLayout",
                made,
                ash::Device::destroy_pipeline_layout,
            )
        }?;
        Ok(Self {
            layout,
            sets: written_sets(scope, &set_layouts, descriptors)?,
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
                device.cmd_bind_descriptor_sets(raw, point, self.layout, 0, &self.sets, &[]);
            }
            for (range, bytes) in &self.pushes {
                device.cmd_push_constants(raw, self.layout, range.stage_flags, range.offset, bytes);
            }
        }
    }
}

impl Sources<'_> {
    fn descriptor(&mut self, stage: &CompiledStage, binding: &Binding) -> Result<Descriptor> {
        let contents = match binding.resource {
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
                let info = |words: &Vec<u32>| {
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
                    stage
                        .elements(binding)
                        .iter()
                        .map(info)
                        .collect::<Result<_>>()?,
                )
            }
            _ => Contents::Buffer(self.buffer(stage, binding)?),
        };
        let layout = vk::DescriptorSetLayoutBinding::default()
            .binding(binding.binding)
            .descriptor_type(DescriptorType::from_raw(
                binding.resource.descriptor_type() as i32
            ))
            .descriptor_count(stage.elements(binding).len().max(1) as u32)
            .stage_flags(stage.flag()?);
        Ok(Descriptor {
            set: binding.set as usize,
            layout,
            contents,
        })
    }

    fn buffer(
        &mut self,
        stage: &CompiledStage,
        binding: &Binding,
    ) -> Result<vk::DescriptorBufferInfo> {
        let (scope, words) = (self.scope, stage.elements(binding).concat());
        let guest = BufferDescriptor(first_words(&words));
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
            Resource::Table { .. } => Buffer::of_words(scope, &words)?.whole(),
            Resource::PageTable => Buffer::of_words(scope, &self.mirror.page_table())?.whole(),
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

fn check_counts(stage: &[Descriptor], limits: &vk::PhysicalDeviceLimits) -> Result<()> {
    for (kind, limit) in [
        (
            DescriptorType::STORAGE_BUFFER,
            limits.max_per_stage_descriptor_storage_buffers,
        ),
        (
            DescriptorType::UNIFORM_BUFFER,
            limits.max_per_stage_descriptor_uniform_buffers,
        ),
        (
            DescriptorType::SAMPLED_IMAGE,
            limits.max_per_stage_descriptor_sampled_images,
        ),
        (
            DescriptorType::STORAGE_IMAGE,
            limits.max_per_stage_descriptor_storage_images,
        ),
        (
            DescriptorType::SAMPLER,
            limits.max_per_stage_descriptor_samplers,
        ),
    ] {
        let count = stage
            .iter()
            .filter(|it| it.layout.descriptor_type == kind)
            .map(|it| it.layout.descriptor_count)
            .sum::<u32>();
        within(
            &format!("a stage's number of {kind:?} bindings"),
            count,
            limit,
        )?;
    }
    Ok(())
}

/// A layout for each set up to the last that is used. One before it may be empty.
fn set_layouts(
    scope: &Scope<'_>,
    descriptors: &[Descriptor],
) -> Result<Vec<vk::DescriptorSetLayout>> {
    let count = descriptors.iter().map(|it| it.set + 1).max().unwrap_or(0);
    let layouts = (0..count).map(|set| {
        let bindings = Vec::from_iter(
            descriptors
                .iter()
                .filter(|it| it.set == set)
                .map(|it| it.layout),
        );
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the reflection gives each binding of a set its own number.
        unsafe {
            let made = scope.raw.create_descriptor_set_layout(&info, None);
            scope.own(
                "vkCreateDescriptorSetLayout",
                made,
                ash::Device::destroy_descriptor_set_layout,
            )
        }
    });
    layouts.collect()
}

fn written_sets(
    scope: &Scope<'_>,
    layouts: &[vk::DescriptorSetLayout],
    descriptors: &[Descriptor],
) -> Result<Vec<vk::DescriptorSet>> {
    if layouts.is_empty() {
        return Ok(Vec::new());
    }
    // A pool adds up the sizes that have the same type.
    let sizes = Vec::from_iter(descriptors.iter().map(|it| vk::DescriptorPoolSize {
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
    let writes = Vec::from_iter(descriptors.iter().map(|descriptor| {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(sets[descriptor.set])
            .dst_binding(descriptor.layout.binding)
            .descriptor_type(descriptor.layout.descriptor_type);
        match &descriptor.contents {
            Contents::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
            Contents::Images(infos) => write.image_info(infos),
        }
    }));
    // SAFETY: each write has its binding's type, and points at objects of the scope.
    unsafe { scope.raw.update_descriptor_sets(&writes, &[]) };
    Ok(sets)
}
