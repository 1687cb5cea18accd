//! A compiled stage: where the compiler's work ends and the device's begins.

use std::collections::HashMap;

use ash::vk;
use mersey::heap::{DRY_RUN_CONSTANT, WAYS_CONSTANT};
use mersey::{Binding, HostStage, Profile, Reflection, Resource, Slot, Stage};

use crate::error::{Result, unsupported};
use crate::heap::{Element, Filling};
use crate::scope::Scope;

/// All that a device needs to run one stage of one job.
#[derive(Clone, Debug)]
pub struct CompiledStage {
    /// The guest's stage.
    pub guest: Stage,
    /// The module.
    pub spirv: Vec<u32>,
    /// What the module needs.
    pub reflection: Reflection,
    /// What it was compiled for.
    pub profile: Profile,
    /// The value of its constant for ways. Without one, it gets those of the heap at each run.
    pub ways: Option<u32>,
    /// It is to be run dry.
    pub is_dry: bool,
    /// The words of each guest descriptor that is bound, by the number of its binding. An S# is
    /// followed by its colour from the table of borders.
    pub descriptors: HashMap<u32, Vec<u32>>,
    /// The V# of each vertex input and stream.
    pub buffers: HashMap<Slot, [u32; 4]>,
    /// The values of the reflection's constants.
    pub constants: Vec<u32>,
}

/// The first `N` of some words.
pub(crate) fn first_words<const N: usize>(words: &[u32]) -> [u32; N] {
    words.first_chunk().copied().unwrap_or([0; N])
}

impl CompiledStage {
    /// The descriptor of a binding. One of mersey's own has no words.
    pub(crate) fn words(&self, binding: &Binding) -> &[u32] {
        binding
            .resource
            .descriptor()
            .map_or(&[], |_| &self.descriptors[&binding.binding])
    }

    pub(crate) fn flag(&self) -> Result<vk::ShaderStageFlags> {
        Ok(match self.reflection.stage {
            HostStage::Vertex => vk::ShaderStageFlags::VERTEX,
            HostStage::TessellationControl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
            HostStage::TessellationEvaluation => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
            HostStage::Geometry => vk::ShaderStageFlags::GEOMETRY,
            HostStage::Fragment => vk::ShaderStageFlags::FRAGMENT,
            HostStage::Compute => vk::ShaderStageFlags::COMPUTE,
            other => unsupported!("the {other:?} stage"),
        })
    }

    pub(crate) fn pipeline_stage<'a>(
        &self,
        scope: &Scope<'_>,
        constants: &'a vk::SpecializationInfo<'_>,
    ) -> Result<vk::PipelineShaderStageCreateInfo<'a>> {
        let missing = self.reflection.features - scope.device.host().features;
        if !missing.is_empty() {
            unsupported!("a shader that needs {missing:?} on this device");
        }
        Ok(vk::PipelineShaderStageCreateInfo::default()
            .stage(self.flag()?)
            .module(scope.shader_module(&self.spirv)?)
            .specialization_info(constants)
            .name(c"main"))
    }
}

/// The constants that the stages of a pipeline are specialised with.
pub(crate) struct Specialisation {
    entries: [vk::SpecializationMapEntry; 2],
    values: [[u8; 4]; 2],
}

impl Specialisation {
    pub fn new(stages: &[CompiledStage], filling: &Filling) -> Self {
        let ways = stages
            .iter()
            .find_map(|it| it.ways)
            .unwrap_or(filling.heap.ways());
        let entry = |constant_id, offset| vk::SpecializationMapEntry {
            constant_id,
            offset,
            size: 4,
        };
        Self {
            entries: [entry(WAYS_CONSTANT, 0), entry(DRY_RUN_CONSTANT, 4)],
            values: [ways, stages.iter().any(|it| it.is_dry).into()].map(u32::to_ne_bytes),
        }
    }

    pub fn info(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default()
            .map_entries(&self.entries)
            .data(self.values.as_flattened())
    }
}

impl Filling {
    pub fn of(stages: &[CompiledStage]) -> Self {
        Self::new(
            &stages
                .first()
                .map(|it| it.profile.clone())
                .unwrap_or_default(),
        )
    }

    /// What a binding holds. An array is filled up with null descriptors, and is never empty.
    pub fn elements<'a>(&'a self, stage: &'a CompiledStage, binding: &Binding) -> Vec<Element<'a>> {
        let Resource::HeapArray { array, length, .. } = binding.resource else {
            return vec![(binding.resource, stage.words(binding))];
        };
        let mut all = Vec::from_iter(
            self.arrays
                .get(&array)
                .into_iter()
                .flatten()
                .map(|(resource, words)| (*resource, &words[..])),
        );
        all.resize(
            all.len().max(length.unwrap_or(1) as usize),
            (array.element(), &[]),
        );
        all
    }
}
