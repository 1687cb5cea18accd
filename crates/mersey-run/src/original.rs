//! The shaders that a job's code was compiled from, run on the job's memory as a yardstick.

use ash::vk::{self, DescriptorType};
use mersey::Resource;
use mersey_gcn::ImageDescriptor;
use mersey_job::Job;
use serde::Deserialize;

use crate::CompiledStage;
use crate::error::{Error, Result, unsupported};
use crate::heap::Filling;
use crate::layout::{Entry, Layout};
use crate::mirror::Mirror;
use crate::scope::Scope;
use crate::sets::{Bindings, Contents, image_info};
use crate::stage::first_words;
use crate::textures::Textures;
use crate::vertices::Vertices;

/// A job's `source.json`.
#[derive(Clone, Debug, Deserialize)]
pub struct Original {
    /// The files of GLSL, in pipeline order.
    pub shaders: Vec<String>,
    /// Their modules, which the caller compiles.
    #[serde(skip)]
    pub modules: Vec<Vec<u32>>,
    /// The size of subgroup without which they give other results.
    pub needs_subgroup_size: Option<u32>,
    bindings: Vec<Binding>,
    #[serde(default)]
    attributes: Vec<Attribute>,
    /// Words in hexadecimal.
    #[serde(default)]
    push: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Binding {
    set: u32,
    binding: u32,
    kind: Kind,
    regions: Vec<String>,
    #[serde(default)]
    format: String,
    sampler: Option<Sampler>,
}

/// In the order of Vulkan's numbers for the types of descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Sampler,
    Combined,
    Texture,
    Image,
    Texels,
    StorageTexels,
    Uniform,
    Storage,
}

#[derive(Clone, Debug, Deserialize)]
struct Sampler {
    filter: String,
    mip: String,
    wrap: String,
    compare: String,
    border: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Attribute {
    location: u32,
    region: String,
    stride: u32,
    offset: u64,
    format: String,
    per_instance: bool,
}

/// Vulkan's number for a name, which is its place among `names`.
fn number(name: &str, names: &[&str]) -> Result<i32> {
    match names.iter().position(|&known| known == name) {
        Some(at) => Ok(at as i32),
        None => unsupported!("`{name}` in source.json"),
    }
}

fn format(name: &str) -> Result<vk::Format> {
    let mut formats = (0..=vk::Format::ASTC_12X12_SRGB_BLOCK.as_raw()).map(vk::Format::from_raw);
    formats
        .find(|it| format!("{it:?}") == name)
        .ok_or_else(|| Error::BadJob(format!("`{name}` is no format")))
}

fn address(job: &Job, region: &str) -> Result<(u64, u64)> {
    let found = job
        .memory
        .region(region)
        .map(|it| (it.address(), it.bytes().len() as u64));
    found.ok_or_else(|| Error::BadJob(format!("there is no region `{region}`")))
}

fn range(job: &Job, mirror: &Mirror<'_>, region: &str) -> Result<vk::DescriptorBufferInfo> {
    let (start, size) = address(job, region)?;
    mirror
        .range(start, size, 1)
        .ok_or_else(|| Error::BadJob(format!("the region `{region}` is empty")))
}

/// What the recompiled stages have of a job's images.
pub(crate) type Images<'a> = (&'a Textures<'a>, &'a [CompiledStage], &'a Filling);

/// The view that the recompiled stages have of the image at an address.
fn view(
    (textures, stages, filling): Images<'_>,
    kind: Kind,
    address: u64,
) -> Result<vk::ImageView> {
    for stage in stages {
        let is_of_kind = |binding: &&mersey::Binding| match binding.resource.element() {
            Resource::SampledImage { .. } => kind != Kind::Image,
            Resource::StorageImage { .. } => kind == Kind::Image,
            _ => false,
        };
        for binding in stage.reflection.bindings.iter().filter(is_of_kind) {
            let mut elements = filling
                .elements(stage, binding)
                .into_iter()
                .zip(textures.views(binding));
            if let Some((_, view)) = elements
                .find(|((_, words), _)| ImageDescriptor(first_words(words)).base() == address)
            {
                return Ok(view);
            }
        }
    }
    unsupported!("an image that the recompiled shaders bind in another way")
}

impl Sampler {
    fn make(&self, scope: &Scope<'_>) -> Result<vk::Sampler> {
        let filter = vk::Filter::from_raw(number(&self.filter, &["nearest", "linear"])?);
        let wrap = vk::SamplerAddressMode::from_raw(number(
            &self.wrap,
            &["repeat", "mirror", "clamp", "border"],
        )?);
        let compare = number(
            &self.compare,
            &["never", "less", "equal", "less_equal", "greater"],
        )?;
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(number(
                &self.mip,
                &["nearest", "linear"],
            )?))
            .address_mode_u(wrap)
            .address_mode_v(wrap)
            .address_mode_w(wrap)
            .compare_enable(compare != 0)
            .compare_op(vk::CompareOp::from_raw(compare))
            .border_color(vk::BorderColor::from_raw(
                2 * number(&self.border, &["transparent", "black", "white"])?,
            ))
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: the sampler needs no feature.
        unsafe {
            scope.own(
                "vkCreateSampler",
                scope.raw.create_sampler(&info, None),
                ash::Device::destroy_sampler,
            )
        }
    }
}

impl Binding {
    fn contents(
        &self,
        scope: &Scope<'_>,
        job: &Job,
        mirror: &Mirror<'_>,
        images: Images<'_>,
    ) -> Result<Contents> {
        let buffer = || range(job, mirror, self.regions.first().map_or("", String::as_str));
        let sampler = self
            .sampler
            .as_ref()
            .map(|it| it.make(scope))
            .transpose()?
            .unwrap_or_default();
        Ok(match self.kind {
            Kind::Uniform | Kind::Storage => Contents::Buffer(buffer()?),
            Kind::Texels | Kind::StorageTexels => {
                let range = buffer()?;
                let info = vk::BufferViewCreateInfo::default()
                    .buffer(range.buffer)
                    .offset(range.offset)
                    .range(range.range)
                    .format(format(&self.format)?);
                // SAFETY: the range lies within its buffer, which serves any use.
                Contents::Texels(unsafe {
                    scope.own(
                        "vkCreateBufferView",
                        scope.raw.create_buffer_view(&info, None),
                        ash::Device::destroy_buffer_view,
                    )
                }?)
            }
            Kind::Sampler => {
                Contents::Images(vec![vk::DescriptorImageInfo::default().sampler(sampler)])
            }
            kind => {
                let info = |region: &String| {
                    Ok(image_info(view(images, kind, address(job, region)?.0)?).sampler(sampler))
                };
                Contents::Images(self.regions.iter().map(info).collect::<Result<_>>()?)
            }
        })
    }
}

impl Original {
    /// The stages, with these modules in place of their own.
    pub(crate) fn replace(&self, stages: &[CompiledStage]) -> Result<Vec<CompiledStage>> {
        if stages.len() != self.modules.len() {
            unsupported!("an original with other stages than the job's");
        }
        let replace = |(stage, module): (&CompiledStage, &Vec<u32>)| CompiledStage {
            spirv: module.clone(),
            ..stage.clone()
        };
        Ok(stages.iter().zip(&self.modules).map(replace).collect())
    }

    pub(crate) fn layout(&self, scope: &Scope<'_>) -> Result<Layout> {
        let (stage_flags, size) = (vk::ShaderStageFlags::ALL, 4 * self.push.len() as u32);
        let entry = |it: &Binding| {
            Entry::new(
                (it.set, it.binding),
                DescriptorType::from_raw(it.kind as i32),
                it.regions.len(),
                stage_flags,
            )
        };
        let push = (size > 0).then_some(vk::PushConstantRange {
            stage_flags,
            offset: 0,
            size,
        });
        Layout::new(
            scope,
            self.bindings.iter().map(entry).collect(),
            Vec::from_iter(push),
        )
    }

    pub(crate) fn bindings(
        &self,
        scope: &Scope<'_>,
        layout: Layout,
        job: &Job,
        mirror: &Mirror<'_>,
        images: Images<'_>,
    ) -> Result<Bindings> {
        let contents = self
            .bindings
            .iter()
            .map(|it| it.contents(scope, job, mirror, images))
            .collect::<Result<Vec<_>>>()?;
        let mut bytes = Vec::new();
        for text in &self.push {
            let word = u32::from_str_radix(text.trim_start_matches("0x"), 16);
            bytes.extend(
                word.map_err(|_| Error::BadJob(format!("`{text}` is no word")))?
                    .to_le_bytes(),
            );
        }
        Bindings::of(scope, layout, &contents, vec![bytes])
    }

    pub(crate) fn vertices(&self, job: &Job) -> Result<Vertices> {
        let mut vertices = Vertices::default();
        for it in &self.attributes {
            let step = (
                it.stride,
                vk::VertexInputRate::from_raw(it.per_instance.into()),
            );
            let (start, size) = address(job, &it.region)?;
            vertices.push(
                it.location,
                format(&it.format)?,
                step,
                (start + it.offset, size.saturating_sub(it.offset)),
            );
        }
        Ok(vertices)
    }
}

/// The shaders to measure.
#[derive(Clone, Copy)]
pub struct Shaders<'a> {
    /// The job's stages, as mersey compiled them.
    pub stages: &'a [CompiledStage],
    /// What the guest's code was compiled from, to measure that in their place.
    pub original: Option<&'a Original>,
}
