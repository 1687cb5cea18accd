//! The shaders that a job's code was compiled from, run on the job's memory as a yardstick.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use ash::vk::{self, DescriptorType};
use mersey_job::Job;
use mersey_vulkan::{Layout, LayoutInfo};
use serde::Deserialize;

use crate::commands::Commands;
use crate::error::{Error, Result, unsupported};
use crate::mirror::Mirror;
use crate::resources::Memory;
use crate::scope::Scope;
use crate::sets::{Contents, Entry, Sets, image_info, layout_info};
use crate::textures::Textures;

/// A job's `source.json`.
#[derive(Clone, Debug, Deserialize)]
pub struct Original {
    /// The files of GLSL, in pipeline order.
    pub shaders: Vec<String>,
    /// Their modules.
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
        .range(start, size)
        .ok_or_else(|| Error::BadJob(format!("the region `{region}` is empty")))
}

/// The view that the recompiled stages have of the image at an address.
fn view(textures: &Textures<'_>, kind: Kind, address: u64) -> Result<vk::ImageView> {
    let is_stored = kind == Kind::Image;
    let mut views = textures
        .views
        .iter()
        .filter(|it| !it.0.is_null && it.0.address == address);
    match views.find(|it| (it.0.image.usage == vk::ImageUsageFlags::STORAGE) == is_stored) {
        Some(&(_, view)) => Ok(view),
        None => unsupported!("an image that the recompiled shaders bind in another way"),
    }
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
        Memory {
            mirror, textures, ..
        }: &Memory<'_>,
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
                    Ok(image_info(view(textures, kind, address(job, region)?.0)?).sampler(sampler))
                };
                Contents::Images(self.regions.iter().map(info).collect::<Result<_>>()?)
            }
        })
    }
}

impl Original {
    /// Reads a job's `source.json`, and compiles its GLSL with glslang, after `edit`.
    pub fn load(folder: &Path, edit: impl Fn(String) -> String) -> io::Result<Self> {
        let mut original: Self = serde_json::from_slice(&fs::read(folder.join("source.json"))?)?;
        let work = tempfile::tempdir()?;
        for name in &original.shaders {
            let [source, module] = [name, "module"].map(|it| work.path().join(it));
            fs::write(&source, edit(fs::read_to_string(folder.join(name))?))?;
            let mut glslang = Command::new("glslangValidator");
            let output = glslang
                .args(["--target-env", "vulkan1.3", "-o"])
                .args([&module, &source])
                .output()?;
            if !output.status.success() {
                return Err(io::Error::other(String::from_utf8_lossy(&output.stdout)));
            }
            original
                .modules
                .push(ash::util::read_spv(&mut fs::File::open(module)?)?);
        }
        Ok(original)
    }

    fn entries(&self) -> Vec<Entry> {
        let entry = |it: &Binding| Entry {
            set: it.set,
            binding: it.binding,
            kind: DescriptorType::from_raw(it.kind as i32),
            count: it.regions.len(),
        };
        self.bindings.iter().map(entry).collect()
    }

    pub(crate) fn layout_info(&self) -> LayoutInfo {
        layout_info(&self.entries(), 4 * self.push.len() as u32)
    }

    /// Each attribute has a binding of its own.
    pub(crate) fn vertex_input(
        &self,
    ) -> Result<(
        Vec<vk::VertexInputAttributeDescription>,
        Vec<vk::VertexInputBindingDescription>,
    )> {
        let describe = |(
            &Attribute {
                location,
                stride,
                ref format,
                per_instance,
                ..
            },
            binding,
        )| {
            let (format, input_rate) = (
                self::format(format)?,
                vk::VertexInputRate::from_raw(per_instance.into()),
            );
            Ok((
                vk::VertexInputAttributeDescription {
                    location,
                    binding,
                    format,
                    offset: 0,
                },
                vk::VertexInputBindingDescription {
                    binding,
                    stride,
                    input_rate,
                },
            ))
        };
        self.attributes.iter().zip(0..).map(describe).collect()
    }

    pub(crate) fn bind(
        &self,
        scope: &Scope<'_>,
        (commands, point): (Commands<'_>, vk::PipelineBindPoint),
        layout: &Layout,
        (job, memory): (&Job, &Memory<'_>),
    ) -> Result<()> {
        let contents = self
            .bindings
            .iter()
            .map(|it| it.contents(scope, job, memory))
            .collect::<Result<Vec<_>>>()?;
        let mut bytes = Vec::new();
        for text in &self.push {
            let word = u32::from_str_radix(text.trim_start_matches("0x"), 16);
            bytes.extend(
                word.map_err(|_| Error::BadJob(format!("`{text}` is no word")))?
                    .to_le_bytes(),
            );
        }
        Sets::new(scope, layout, (&self.entries(), &contents), bytes)?.bind(commands, point);
        for (attribute, binding) in self.attributes.iter().zip(0..) {
            let it = range(job, &memory.mirror, &attribute.region)?;
            let skip = attribute.offset.min(it.range - 1);
            // SAFETY: the range lies within its buffer.
            unsafe {
                commands.device.cmd_bind_vertex_buffers2(
                    commands.raw,
                    binding,
                    &[it.buffer],
                    &[it.offset + skip],
                    Some(&[it.range - skip]),
                    None,
                )
            };
        }
        Ok(())
    }
}
