//! The set layouts and push ranges that a variant asks for.

use ash::vk::{self, DescriptorType};
use mersey::{ConstantPlace, HostStage, Reflection, Shader};

use crate::error::{Result, invalid, within};
use crate::writes::descriptor_type;
use crate::{Gpu, HeapSet};

/// No device binds more sets.
pub(crate) const MAX_SETS: usize = 32;

/// A pipeline layout, as plain data.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LayoutInfo {
    /// The bindings of each set, up to the last that is used. One before it may be empty.
    pub sets: Vec<Vec<vk::DescriptorSetLayoutBinding<'static>>>,
    /// A range for each stage that has push constants.
    pub push_ranges: Vec<vk::PushConstantRange>,
    /// The number of the heap's set, if a shader uses that.
    pub heap_set: Option<u32>,
}

pub(crate) fn stage_flag(stage: HostStage) -> vk::ShaderStageFlags {
    vk::ShaderStageFlags::from_raw(1 << stage as u32)
}

pub(crate) fn push_range(shader: &Reflection) -> Option<vk::PushConstantRange> {
    let size = 4 * shader.constants.words.len() as u32;
    match shader.constants.place {
        ConstantPlace::Push(offset) if size > 0 => Some(vk::PushConstantRange {
            stage_flags: stage_flag(shader.stage),
            offset,
            size,
        }),
        _ => None,
    }
}

impl LayoutInfo {
    /// The layout of a variant's shaders. `heap` is needed only if one of them uses the heap's set.
    pub fn new(gpu: &Gpu, shaders: &[Shader], heap: Option<&HeapSet>) -> Result<Self> {
        let (mut info, limits) = (Self::default(), &gpu.limits);
        for shader in shaders.iter().map(Shader::reflection) {
            for binding in &shader.bindings {
                let sets = limits.max_bound_descriptor_sets.min(MAX_SETS as u32);
                within(
                    "the number of descriptor sets",
                    u64::from(binding.set) + 1,
                    sets,
                )?;
                info.sets
                    .resize(info.sets.len().max(binding.set as usize + 1), Vec::new());
                if binding.resource.heap_binding().is_some() {
                    info.heap_set = Some(binding.set);
                    continue;
                }
                let own = vk::DescriptorSetLayoutBinding::default()
                    .binding(binding.binding)
                    .descriptor_type(descriptor_type(binding.resource))
                    .descriptor_count(1)
                    .stage_flags(stage_flag(shader.stage));
                info.sets[binding.set as usize].push(own);
            }
            if let Some(range) = push_range(shader) {
                within(
                    "the size of the push constants",
                    range.offset + range.size,
                    limits.max_push_constants_size,
                )?;
                info.push_ranges.push(range);
            }
        }
        for (number, set) in info.sets.iter_mut().enumerate() {
            set.sort_by_key(|it| it.binding);
            if let Some([it, _]) = set.array_windows().find(|[a, b]| a.binding == b.binding) {
                invalid!(
                    "the options give two stages binding {} of set {number}",
                    it.binding
                );
            }
        }
        match (info.heap_set, heap) {
            (None, _) => {}
            (Some(set), Some(heap)) if info.sets[set as usize].is_empty() => {
                info.sets[set as usize] = heap.layout_bindings()
            }
            (Some(set), Some(_)) => {
                invalid!("the options give set {set} both to the heap and to a stage")
            }
            (Some(_), None) => invalid!("a shader uses the heap's set, and none was given"),
        }
        shaders
            .iter()
            .try_for_each(|it| info.check_counts(stage_flag(it.reflection().stage), limits))?;
        Ok(info)
    }

    fn check_counts(
        &self,
        stage: vk::ShaderStageFlags,
        limits: &vk::PhysicalDeviceLimits,
    ) -> Result<()> {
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
            let own = self
                .sets
                .iter()
                .flatten()
                .filter(|it| it.descriptor_type == kind && it.stage_flags.contains(stage));
            let count: u64 = own.map(|it| u64::from(it.descriptor_count)).sum();
            within(
                &format!("a stage's number of {kind:?} descriptors"),
                count,
                limit,
            )?;
        }
        Ok(())
    }
}
