//! A compiled stage: where the compiler's work ends and the device's begins.

use ash::vk;
use mersey::{HostStage, Reflection, Slot, Stage};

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
    /// The words of each descriptor that the reflection names, at the index of its [`Slot`].
    pub descriptors: Vec<u32>,
    /// The values of the reflection's constants.
    pub constants: Vec<u32>,
}

impl CompiledStage {
    pub(crate) fn descriptor<const N: usize>(&self, slot: Slot) -> [u32; N] {
        let words = self.descriptors.get(slot.0 as usize..).unwrap_or_default();
        words.first_chunk().copied().unwrap_or([0; N])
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
