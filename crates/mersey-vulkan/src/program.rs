//! The Vulkan objects of a variant.

use ash::vk;
use mersey::Shader;

use crate::error::{Result, called};
use crate::{Gpu, HeapSet, LayoutInfo};

/// A pipeline layout, and the layouts of its sets.
#[derive(Debug, Default)]
#[non_exhaustive]
#[must_use = "it must be destroyed"]
pub struct Layout {
    /// The pipeline layout.
    pub raw: vk::PipelineLayout,
    /// The layout of each set.
    pub sets: Vec<vk::DescriptorSetLayout>,
    /// What it was made from.
    pub info: LayoutInfo,
}

impl Layout {
    /// Makes the objects.
    ///
    /// # Safety
    ///
    /// `info` is valid for the device, as one from [`LayoutInfo::new`] is.
    pub unsafe fn new(device: &ash::Device, info: LayoutInfo) -> Result<Self> {
        let mut layout = Self {
            info,
            ..Self::default()
        };
        let mut make = || {
            for bindings in &layout.info.sets {
                let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings);
                // SAFETY: by the caller's promise.
                let made = unsafe { device.create_descriptor_set_layout(&info, None) };
                layout
                    .sets
                    .push(called("vkCreateDescriptorSetLayout", made)?);
            }
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&layout.sets)
                .push_constant_ranges(&layout.info.push_ranges);
            // SAFETY: as above.
            called("vkCreatePipelineLayout", unsafe {
                device.create_pipeline_layout(&info, None)
            })
        };
        // SAFETY: nothing has used the layouts that were made before a failure.
        layout.raw = make().inspect_err(|_| unsafe { layout.destroy(device) })?;
        Ok(layout)
    }

    /// Destroys the objects, and leaves it empty.
    ///
    /// # Safety
    ///
    /// They are this device's, and no command buffer that uses them is being recorded.
    pub unsafe fn destroy(&mut self, device: &ash::Device) {
        // SAFETY: by the caller's promise. A null handle is passed over.
        unsafe {
            device.destroy_pipeline_layout(std::mem::take(&mut self.raw), None);
            self.sets
                .drain(..)
                .for_each(|it| device.destroy_descriptor_set_layout(it, None));
        }
    }
}

/// What all the pipelines of a variant share.
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "it must be destroyed"]
pub struct Program {
    /// Their layout.
    pub layout: Layout,
    /// A module for each shader.
    pub modules: Vec<vk::ShaderModule>,
}

impl Program {
    /// Makes the objects for a variant's shaders. `heap` is as for [`LayoutInfo::new`].
    ///
    /// # Safety
    ///
    /// The device was made from `gpu` with its features and extensions, and the shaders are for its host.
    pub unsafe fn new(
        gpu: &Gpu,
        device: &ash::Device,
        shaders: &[Shader],
        heap: Option<&HeapSet>,
    ) -> Result<Self> {
        // SAFETY: by the caller's promise. Nothing has used the objects that were made before a failure.
        unsafe {
            let layout = Layout::new(device, LayoutInfo::new(gpu, shaders, heap)?)?;
            let mut program = Self {
                layout,
                modules: Vec::new(),
            };
            for shader in shaders {
                let made = device.create_shader_module(
                    &vk::ShaderModuleCreateInfo::default().code(shader.spirv()),
                    None,
                );
                let module = called("vkCreateShaderModule", made)
                    .inspect_err(|_| program.destroy(device))?;
                program.modules.push(module);
            }
            Ok(program)
        }
    }

    /// Destroys the objects, and leaves it empty. Its pipelines do not need them.
    ///
    /// # Safety
    ///
    /// As for [`Layout::destroy`].
    pub unsafe fn destroy(&mut self, device: &ash::Device) {
        // SAFETY: by the caller's promise.
        unsafe {
            self.modules
                .drain(..)
                .for_each(|it| device.destroy_shader_module(it, None));
            self.layout.destroy(device);
        }
    }
}
