//! The descriptor sets and push constants that the reflections ask for.

use ash::vk;
use mersey::{Binding, Resource};
use mersey_gcn::{BufferDescriptor, SamplerDescriptor};
use mersey_job::{Job, Work};
use mersey_vulkan::{Use, with_sampler_info};

use crate::CompiledStage;
use crate::buffer::Buffer;
use crate::error::{Result, unsupported, within};
use crate::heap::Filling;
use crate::layout::{Layout, push_offset};
use crate::mirror::Mirror;
use crate::scope::Scope;
use crate::sets::{Bindings, Contents, image_info};
use crate::stage::first_words;
use crate::textures::Textures;

const GDS_BYTES: u64 = 64 << 10;
/// The coarsest alignment that Vulkan may ask of a binding.
const MAX_ALIGNMENT: u32 = 256;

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
                let info = |(_, words): (_, &[u32])| {
                    let color = first_words(words.get(4..).unwrap_or_default());
                    let (scope, guest) =
                        (self.scope, (SamplerDescriptor(first_words(words)), color));
                    let usage = Use {
                        compare,
                        integer,
                        control,
                    };
                    let sampler =
                        with_sampler_info(&scope.device.abilities, guest, usage, |info| {
                            // SAFETY: each field is within the device's limits, and its feature is enabled.
                            unsafe {
                                let made = scope.raw.create_sampler(info, None);
                                scope.own("vkCreateSampler", made, ash::Device::destroy_sampler)
                            }
                        })??;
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
            Resource::Tickets => Buffer::zeroed(scope, 64)?.whole(),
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
