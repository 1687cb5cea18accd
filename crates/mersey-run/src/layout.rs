//! The pipeline layout that the reflections ask for.

use ash::vk::{self, DescriptorType};
use mersey::ConstantPlace;

use crate::CompiledStage;
use crate::error::{Result, within};
use crate::heap::Filling;
use crate::scope::Scope;

/// A binding, and its set.
pub(crate) struct Entry {
    pub set: usize,
    pub layout: vk::DescriptorSetLayoutBinding<'static>,
}

impl Entry {
    pub fn place(&self) -> (u32, u32) {
        (self.set as u32, self.layout.binding)
    }

    pub fn new(
        (set, binding): (u32, u32),
        kind: DescriptorType,
        count: usize,
        stages: vk::ShaderStageFlags,
    ) -> Self {
        let layout = vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(kind)
            .descriptor_count(count.max(1) as u32)
            .stage_flags(stages);
        Self {
            set: set as usize,
            layout,
        }
    }
}

pub(crate) struct Layout {
    pub raw: vk::PipelineLayout,
    pub entries: Vec<Entry>,
    pub sets: Vec<vk::DescriptorSetLayout>,
    pub pushes: Vec<vk::PushConstantRange>,
}

/// Where the push constants of a stage start, if it has any.
pub(crate) fn push_offset(stage: &CompiledStage) -> Option<u32> {
    match stage.reflection.constants.place {
        ConstantPlace::Push(offset) if !stage.constants.is_empty() => Some(offset),
        _ => None,
    }
}

impl Layout {
    pub fn of_stages(
        scope: &Scope<'_>,
        stages: &[CompiledStage],
        filling: &Filling,
    ) -> Result<Self> {
        let limits = &scope.device.abilities.limits;
        let (mut entries, mut pushes) = (Vec::new(), Vec::new());
        for stage in stages {
            let (first, stage_flags) = (entries.len(), stage.flag()?);
            entries.extend(stage.reflection.bindings.iter().map(|it| {
                let kind = DescriptorType::from_raw(it.resource.descriptor_type() as i32);
                Entry::new(
                    (it.set, it.binding),
                    kind,
                    filling.elements(stage, it).len(),
                    stage_flags,
                )
            }));
            check_counts(&entries[first..], limits)?;
            // The stages share the bindings of the heap.
            for entry in entries.split_off(first) {
                match entries
                    .iter_mut()
                    .find(|it: &&mut Entry| it.place() == entry.place())
                {
                    Some(shared) => shared.layout.stage_flags |= stage_flags,
                    None => entries.push(entry),
                }
            }
            if let Some(offset) = push_offset(stage) {
                let size = size_of_val(&stage.constants[..]) as u32;
                within(
                    "the size of the push constants",
                    offset + size,
                    limits.max_push_constants_size,
                )?;
                pushes.push(vk::PushConstantRange {
                    stage_flags,
                    offset,
                    size,
                });
            }
        }
        Self::new(scope, entries, pushes)
    }

    pub fn new(
        scope: &Scope<'_>,
        entries: Vec<Entry>,
        pushes: Vec<vk::PushConstantRange>,
    ) -> Result<Self> {
        let sets = set_layouts(scope, &entries)?;
        within(
            "the number of descriptor sets",
            sets.len() as u32,
            scope.device.abilities.limits.max_bound_descriptor_sets,
        )?;
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&pushes);
        // SAFETY: the descriptors and the push constants are within the device's limits.
        let raw = unsafe {
            let made = scope.raw.create_pipeline_layout(&info, None);
            scope.own(
                "vkCreatePipelineLayout",
                made,
                ash::Device::destroy_pipeline_layout,
            )
        }?;
        Ok(Self {
            raw,
            entries,
            sets,
            pushes,
        })
    }
}

fn check_counts(stage: &[Entry], limits: &vk::PhysicalDeviceLimits) -> Result<()> {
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
fn set_layouts(scope: &Scope<'_>, entries: &[Entry]) -> Result<Vec<vk::DescriptorSetLayout>> {
    let count = entries.iter().map(|it| it.set + 1).max().unwrap_or(0);
    let layouts = (0..count).map(|set| {
        let bindings = Vec::from_iter(
            entries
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
