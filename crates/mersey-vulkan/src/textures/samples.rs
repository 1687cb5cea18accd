//! Multisampled textures. Vulkan cannot copy memory to one, so its contents pass through a plain array
//! with a layer for each sample, and a small shader moves the bits between the two.

use ash::vk;
use mersey::Features;
use mersey_gcn::NumberFormat;
use mersey_job::TextureLayout;
use mersey_spv::spirv::{
    BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel, ImageFormat,
    ImageOperands, Op, StorageClass,
};
use mersey_spv::{Builder, Id, Operand};

use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::descriptors::Bindings;
use crate::error::{Result, unsupported};
use crate::formats::{HostFormat, bits_format};
use crate::image::{Image, StagedLevel};
use crate::scope::Scope;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    ToSamples,
    ToLayers,
}

pub(super) struct Samples<'s> {
    pub image: Image<'s>,
    bindings: Bindings,
    /// The pipeline for each [`Way`], and its groups.
    pipelines: [vk::Pipeline; 2],
    groups: [u32; 3],
}

/// The format that both images are made with, and the same for SPIR-V.
pub(super) fn format(layout: TextureLayout) -> Result<(vk::Format, ImageFormat)> {
    let declared = match layout.format.bytes() {
        1 => ImageFormat::R8ui,
        2 => ImageFormat::R16ui,
        4 => ImageFormat::R32ui,
        8 => ImageFormat::Rg32ui,
        _ => ImageFormat::Rgba32ui,
    };
    Ok((
        HostFormat::unswizzled(bits_format(layout.format.bytes()), NumberFormat::Uint)?,
        declared,
    ))
}

/// A shader that moves one sample in each workgroup.
fn shader(way: Way, format: ImageFormat, samples: u32) -> Vec<u32> {
    let spv = &mut Builder::new((1, 3));
    for capability in [
        Capability::Shader,
        Capability::StorageImageMultisample,
        Capability::ImageMSArray,
        Capability::StorageImageExtendedFormats,
    ] {
        spv.capability(capability);
    }
    let (void, uint) = (
        spv.ty(Op::TypeVoid, Id::NONE),
        spv.ty(Op::TypeInt, &[32, 0]),
    );
    let [place, texel] = [3, 4].map(|count| spv.ty(Op::TypeVector, &[uint.word(), count]));
    let group = spv.variable(StorageClass::Input, place, None);
    spv.decorate(group, Decoration::BuiltIn, &[BuiltIn::WorkgroupId as u32]);
    let signature = spv.ty(Op::TypeFunction, &[void]);
    let main = spv.begin_function(void, signature).id;

    let [plain, multisampled] = [0, 1].map(|binding| {
        let ty = spv.ty(
            Op::TypeImage,
            &[
                uint.word(),
                Dim::Dim2D as u32,
                0,
                1,
                binding,
                2,
                format as u32,
            ],
        );
        let variable = spv.variable(StorageClass::UniformConstant, ty, None);
        spv.decorate(variable, Decoration::DescriptorSet, &[0]);
        spv.decorate(variable, Decoration::Binding, &[binding]);
        spv.value(Op::Load, ty, &[variable])
    });
    let (own, count) = (
        spv.value(Op::Load, place, &[group]),
        spv.constant(Op::Constant, uint, &[samples]),
    );
    let slice = spv.value(Op::CompositeExtract, uint, &[own.word(), 2]);
    let [layer, sample] = [Op::UDiv, Op::UMod].map(|op| spv.value(op, uint, &[slice, count]));
    let other = spv.value(Op::CompositeInsert, place, &[layer.word(), own.word(), 2]);
    let mut ends = [
        vec![plain.word(), own.word()],
        vec![
            multisampled.word(),
            other.word(),
            ImageOperands::SAMPLE.bits(),
            sample.word(),
        ],
    ];
    if way == Way::ToLayers {
        ends.reverse();
    }
    let bits = spv.value(Op::ImageRead, texel, &ends[0]);
    ends[1].insert(2, bits.word());
    spv.statement(Op::ImageWrite, &ends[1]);
    spv.statement(Op::Return, Id::NONE);
    spv.end_function();
    spv.entry_point(ExecutionModel::GLCompute, main, "main", &[group]);
    spv.execution_mode(main, ExecutionMode::LocalSize, &[1; 3]);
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
        if !scope.device.host().has(Features::STORAGE_MULTISAMPLE) {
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
        let bindings = Bindings::of_images(scope, &[view(plain)?, view(&image)?])?;
        let pipeline = |way| {
            let module = scope.shader_module(&shader(way, format(layout)?.1, layout.samples))?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(bindings.layout);
            // SAFETY: the layout has the shader's two images.
            unsafe {
                let made =
                    scope
                        .raw
                        .create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
                scope.own_pipeline("vkCreateComputePipelines", made)
            }
        };
        let pipelines = [pipeline(Way::ToSamples)?, pipeline(Way::ToLayers)?];
        Ok(Self {
            image,
            bindings,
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
        self.bindings.bind(
            commands,
            vk::PipelineBindPoint::COMPUTE,
            self.pipelines[way as usize],
        );
        // SAFETY: the pipeline is bound, and no image is larger than the most groups.
        unsafe { commands.device.cmd_dispatch(commands.raw, x, y, z) };
        commands.barrier(&[]);
    }
}
