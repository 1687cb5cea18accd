//! A compiled stage: where the compiler's work ends and the device's begins.

use std::collections::HashMap;

use ash::vk;
use mersey::{Binding, HostStage, Reflection, Slot, Stage};

use crate::error::{Result, unsupported};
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
    /// By binding number, the words of each element's descriptor, or those of a table.
    pub descriptors: HashMap<u32, Vec<Vec<u32>>>,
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
    pub(crate) fn elements(&self, binding: &Binding) -> &[Vec<u32>] {
        &self.descriptors[&binding.binding]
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

    pub(crate) fn pipeline_stage(
        &self,
        scope: &Scope<'_>,
    ) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        let missing = self.reflection.features - scope.device.host().features;
        if !missing.is_empty() {
            unsupported!("a shader that needs {missing:?} on this device");
        }
        Ok(vk::PipelineShaderStageCreateInfo::default()
            .stage(self.flag()?)
            .module(scope.shader_module(&self.spirv)?)
            .name(c"main"))
    }
}
