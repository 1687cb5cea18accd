//! The guest's textures as Vulkan images.
//!
//! The views of all stages are gathered first, so that those of one texture share an image, and
//! each sees what another stores.

mod samples;

use std::collections::HashMap;

use ash::vk;
use mersey_job::{GuestMemory, Level, TextureLayout};
use mersey_vulkan::ImageInfo;

use self::samples::{Samples, Way};
use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::error::{Error, Result, unsupported};
use crate::image::{Image, StagedLevel};
use crate::scope::Scope;

/// What is not mapped of a texture reads as zeros. This bounds the memory that those take.
const MAX_UNMAPPED_BYTES: u64 = 1 << 28;

/// Whether any of an image is mapped. A game that streams its levels may lack the first.
pub(crate) fn is_mapped(memory: &GuestMemory, image: &ImageInfo) -> bool {
    let bytes = TextureLayout::of_words(image.guest, image.words)
        .map_or(1, |it| it.levels().map(|level| level.bytes).sum());
    memory
        .regions()
        .iter()
        .any(|it| it.end() > image.address && it.address() < image.address + bytes)
}

/// Where the texels of an image lie in the job's memory.
fn layout(image: &ImageInfo, scales: &[(u64, [u32; 2])]) -> Result<TextureLayout> {
    let address = image.address;
    let Some(mut layout) = TextureLayout::of_words(image.guest, image.words) else {
        unsupported!("the texture at {address:#x} is tiled");
    };
    if layout.pitch < layout.extent[0] {
        return Err(Error::BadJob(format!(
            "the texture at {address:#x} has a pitch of {}, less than its width of {}",
            layout.pitch, layout.extent[0]
        )));
    }
    if let Some(&(_, [x, y])) = scales.iter().find(|it| it.0 == address && !image.is_null) {
        let [width, height, depth] = layout.extent;
        (layout.extent, layout.pitch) = ([x * width, y * height, depth], x * layout.pitch);
    }
    Ok(layout)
}

struct Texture<'s> {
    image: Image<'s>,
    /// If the texture is multisampled, the image that shaders see.
    samples: Option<Samples<'s>>,
    /// The guest address, if shaders can store to the image.
    written_at: Option<u64>,
}

pub(crate) struct Textures<'s> {
    textures: Vec<Texture<'s>>,
    pub views: Vec<(ImageInfo, vk::ImageView)>,
}

impl<'s> Textures<'s> {
    /// Makes a view for each of `infos`, in order. `scales` are those of a [`Setup`](crate::Setup).
    pub fn new(
        scope: &'s Scope<'_>,
        memory: &GuestMemory,
        infos: Vec<ImageInfo>,
        scales: &[(u64, [u32; 2])],
    ) -> Result<Self> {
        let (mut groups, mut numbers, mut by_source) = (Vec::new(), Vec::new(), HashMap::new());
        for (at, info) in infos.iter().enumerate() {
            // Vulkan has no depth views of colour images, and what is stored to a null image is not shared.
            let layout = layout(info, scales)?;
            let source = (
                layout,
                info.image.image_type,
                info.view.subresource_range.aspect_mask,
                info.is_null.then_some(at),
            );
            let number = *by_source.entry(source).or_insert(groups.len());
            if number == groups.len() {
                groups.push((layout, Vec::new()));
            }
            groups[number].1.push(*info);
            numbers.push(number);
        }
        let textures = groups
            .iter()
            .map(|(layout, views)| Texture::new(scope, memory, *layout, views))
            .collect::<Result<Vec<_>>>()?;
        let views = infos
            .into_iter()
            .zip(numbers)
            .map(|(info, number)| Ok((info, textures[number].view(scope, &info)?)));
        Ok(Self {
            views: views.collect::<Result<_>>()?,
            textures,
        })
    }

    pub fn upload(&self, commands: Commands<'_>) {
        for texture in &self.textures {
            texture.image.upload(commands);
            if let Some(samples) = &texture.samples {
                samples.image.open(commands);
                samples.transfer(commands, Way::ToSamples);
            }
        }
    }

    pub fn download(&self, commands: Commands<'_>) {
        for texture in self
            .textures
            .iter()
            .filter(|texture| texture.written_at.is_some())
        {
            if let Some(samples) = &texture.samples {
                samples.transfer(commands, Way::ToLayers);
            }
            texture.image.download(commands);
        }
    }

    /// Stores the bytes that differ from `before`, so that stores to other parts of the same
    /// memory, through a buffer or another image, survive.
    pub fn write_back(&self, before: &GuestMemory, after: &mut GuestMemory) {
        for (address, image) in self.written() {
            let stored = image.staging.bytes();
            let (mut old, mut merged) = (vec![0; stored.len()], vec![0; stored.len()]);
            before.read(address, &mut old);
            after.read(address, &mut merged);
            for ((merged, old), &stored) in merged.iter_mut().zip(old).zip(stored) {
                if stored != old {
                    *merged = stored;
                }
            }
            after.write(address, &merged);
        }
    }

    fn written(&self) -> impl Iterator<Item = (u64, &Image<'s>)> {
        self.textures
            .iter()
            .filter_map(|texture| Some((texture.written_at?, &texture.image)))
    }
}

impl<'s> Texture<'s> {
    /// An image that serves all of `views`, which have one source.
    fn new(
        scope: &'s Scope<'_>,
        memory: &GuestMemory,
        layout: TextureLayout,
        views: &[ImageInfo],
    ) -> Result<Self> {
        let (
            is_null,
            vk::ImageCreateInfo {
                format, image_type, ..
            },
        ) = (views[0].is_null, views[0].image);
        let (mut usage, mut flags) = (vk::ImageUsageFlags::empty(), vk::ImageCreateFlags::empty());
        let (views, mut level_count) = (Vec::from_iter(views.iter().map(|it| it.image)), 1);
        for view in &views {
            (usage, flags) = (usage | view.usage, flags | view.flags);
            level_count = level_count.max(view.mip_levels);
            if view.format != format {
                flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
            }
        }
        // The image's own format must allow every use, and fewer formats can be stored than
        // sampled.
        let storage = views
            .iter()
            .find(|view| view.usage == vk::ImageUsageFlags::STORAGE);
        let mut format = storage.map_or(format, |view| view.format);
        let is_multisampled = layout.samples > 1;
        if is_multisampled {
            format = samples::format(layout).0;
            usage |= vk::ImageUsageFlags::STORAGE;
            flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        }

        let address = layout.address;
        let levels = Vec::from_iter(layout.levels().take(level_count as usize));
        let size = levels.iter().map(|level| level.bytes).sum();
        let mapped = memory.mapped_from(address);
        if !is_null && size > mapped + MAX_UNMAPPED_BYTES {
            return Err(Error::BadJob(format!(
                "the texture at {address:#x} takes {size} bytes, of which only {mapped} are mapped, and at most {MAX_UNMAPPED_BYTES} may not be"
            )));
        }
        let mut staging = Buffer::zeroed(scope, size)?;
        if !is_null {
            memory.read(address, staging.bytes_mut());
        }

        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(image_type)
            .format(format)
            .array_layers(layout.layers * layout.samples)
            .usage(usage);
        let staged = |Level {
                          offset,
                          pitch,
                          extent,
                          ..
                      }| StagedLevel {
            offset,
            pitch,
            extent,
        };
        let levels = Vec::from_iter(levels.into_iter().map(staged));
        let image = Image::new(scope, info, &levels, staging)?;
        Ok(Self {
            samples: is_multisampled
                .then(|| Samples::new(scope, layout, info, &image))
                .transpose()?,
            image,
            written_at: (storage.is_some() && !is_null).then_some(address),
        })
    }

    fn view(&self, scope: &Scope<'_>, view: &ImageInfo) -> Result<vk::ImageView> {
        let image = self
            .samples
            .as_ref()
            .map_or(&self.image, |samples| &samples.image);
        image.view(scope, view.view, view.image.usage)
    }
}
