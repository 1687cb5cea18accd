//! Multisampled textures. Vulkan cannot copy memory to one, so its contents pass through a plain
//! array with a layer for each sample, and a small shader moves the bits between the two.

use ash::vk;
use mersey::Features;

use mersey_job::TextureLayout;
use mersey_spv::operands::{
    BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, FunctionControl, ImageFormat,
    ImageOperands, StorageClass,
};
use mersey_spv::{Builder, Version};

use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::error::{Result, unsupported};
use crate::image::{Image, StagedLevel};
use crate::scope::Scope;
use crate::sets::{Contents, Entry, Sets, image_info, layout_info};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    ToSamples,
    ToLayers,
}

pub(super) struct Samples<'s> {
    pub image: Image<'s>,
    sets: Sets,
    /// The pipeline for each [`Way`], and its groups.
    pipelines: [vk::Pipeline; 2],
    groups: [u32; 3],
}

/// The format that both images are made with, and the same for SPIR-V.
pub(super) fn format(layout: TextureLayout) -> (vk::Format, ImageFormat) {
    match layout.format.bytes() {
        1 => (vk::Format::R8_UINT, ImageFormat::R8ui),
        2 => (vk::Format::R16_UINT, ImageFormat::R16ui),
        4 => (vk::Format::R32_UINT, ImageFormat::R32ui),
        8 => (vk::Format::R32G32_UINT, ImageFormat::Rg32ui),
        _ => (vk::Format::R32G32B32A32_UINT, ImageFormat::Rgba32ui),
    }
}

/// A shader that moves one sample in each workgroup.
fn shader(way: Way, format: ImageFormat, samples: u32) -> Vec<u32> {
    let spv = &mut Builder::new(Version::V1_3);
    let (void, uint) = (spv.type_void(), spv.type_of::<u32>());
    let [place, texel] = [3, 4].map(|count| spv.type_vector(uint, count));
    let signature = spv.type_function(void, &[]);
    let main = spv.function(void, FunctionControl::NONE, signature);
    spv.block();

    let pointer = spv.type_pointer(StorageClass::Input, place);
    let group = spv.variable(pointer, StorageClass::Input, None);
    spv.decorate(group, Decoration::BuiltIn(BuiltIn::WorkgroupId));
    let [plain, multisampled] = [0, 1].map(|binding| {
        let ty = spv.type_image(uint, Dim::Dim2D, 0, 1, binding, 2, format, None);
        let pointer = spv.type_pointer(StorageClass::UniformConstant, ty);
        let variable = spv.variable(pointer, StorageClass::UniformConstant, None);
        spv.decorate(variable, Decoration::DescriptorSet(0));
        spv.decorate(variable, Decoration::Binding(binding));
        spv.load(ty, variable, None)
    });
    let (own, count) = (spv.load(place, group, None), spv.constant_of(samples));
    let slice = spv.composite_extract(uint, own, &[2]);
    let (layer, sample) = (spv.u_div(uint, slice, count), spv.u_mod(uint, slice, count));
    let other = spv.composite_insert(place, layer, own, &[2]);
    let mut ends = [
        (plain, own, None),
        (
            multisampled,
            other,
            Some(ImageOperands::NONE.sample(sample)),
        ),
    ];
    if way == Way::ToLayers {
        ends.reverse();
    }
    let [from, to] = ends;
    let bits = spv.image_read(texel, from.0, from.1, from.2);
    spv.image_write(to.0, to.1, bits, to.2);
    spv.ret();
    spv.function_end();
    spv.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
    spv.execution_mode(main, ExecutionMode::LocalSize(1, 1, 1));
    spv.finish().expect("the shader is within every limit")
}

impl<'s> Samples<'s> {
    /// The image whose samples are the layers of `plain`. Both are made from `info`.
    pub fn new(
        scope: &'s Scope<'_>,
        layout: TextureLayout,
        info: vk::ImageCreateInfo<'_>,
        plain: &Image<'_>,
    ) -> Result<Self> {
        if !scope.device.host().has(Features::STORAGE_MULTISAMPLE) || layout.format.bytes() == 12 {
            unsupported!("filling a multisampled texture on this device");
        }
        let level = StagedLevel {
            offset: 0,
            pitch: layout.pitch,
            extent: layout.extent,
        };
        let info = info
            .array_layers(layout.layers)
            .samples(vk::SampleCountFlags::from_raw(layout.samples));
        let image = Image::new(scope, info, &[level], Buffer::zeroed(scope, 0)?)?;
        let view = |image: &Image<'_>| {
            let whole = vk::ImageViewCreateInfo::default()
                .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
                .format(info.format)
                .subresource_range(image.whole);
            image.view(scope, whole, vk::ImageUsageFlags::STORAGE)
        };
        let entries = [0, 1].map(|binding| Entry {
            set: 0,
            binding,
            kind: vk::DescriptorType::STORAGE_IMAGE,
            count: 1,
        });
        let contents =
            [view(plain)?, view(&image)?].map(|it| Contents::Images(vec![image_info(it)]));
        let pipeline_layout = scope.layout(layout_info(&entries, 0))?;
        let sets = Sets::new(scope, &pipeline_layout, (&entries, &contents), Vec::new())?;
        let pipeline = |way| {
            let module = scope.shader_module(&shader(way, format(layout).1, layout.samples))?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(pipeline_layout.raw);
            // SAFETY: the layout has the shader's two images.
            unsafe { scope.compute_pipeline(info) }
        };
        let pipelines = [pipeline(Way::ToSamples)?, pipeline(Way::ToLayers)?];
        Ok(Self {
            image,
            sets,
            pipelines,
            groups: [
                layout.extent[0],
                layout.extent[1],
                layout.layers * layout.samples,
            ],
        })
    }

    pub fn transfer(&self, commands: Commands<'_>, way: Way) {
        let [x, y, z] = self.groups;
        commands.barrier(&[]);
        let (Commands { device, raw }, point) = (commands, vk::PipelineBindPoint::COMPUTE);
        self.sets.bind(commands, point);
        // SAFETY: the sets are the pipeline's, and no image is larger than the most groups.
        unsafe {
            device.cmd_bind_pipeline(raw, point, self.pipelines[way as usize]);
            device.cmd_dispatch(raw, x, y, z);
        }
        commands.barrier(&[]);
    }
}
