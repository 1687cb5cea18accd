//! The guest's textures as Vulkan images.
//!
//! The views of all stages are gathered first, so that those of one texture share an image, and
//! each sees what another stores.

mod samples;
mod view;

use std::collections::HashMap;

use ash::vk;
use mersey::Binding;
use mersey_job::{GuestMemory, Level};

use self::samples::{Samples, Way};
use self::view::View;
use crate::CompiledStage;
use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::error::{Error, Result};
use crate::heap::Filling;
use crate::image::{Image, StagedLevel};
use crate::scope::Scope;

/// What is not mapped of a texture reads as zeros. This bounds the memory that those take.
const MAX_UNMAPPED_BYTES: u64 = 1 << 28;

/// A binding's set and number, and an element of it.
type Place = (u32, u32, usize);

struct Texture<'s> {
    image: Image<'s>,
    /// If the texture is multisampled, the image that shaders see.
    samples: Option<Samples<'s>>,
    /// The guest address, if shaders can store to the image.
    written_at: Option<u64>,
}

pub(crate) struct Textures<'s> {
    textures: Vec<Texture<'s>>,
    views: HashMap<Place, vk::ImageView>,
}

impl<'s> Textures<'s> {
    pub fn new(
        scope: &'s Scope<'_>,
        memory: &GuestMemory,
        (stages, filling): (&[CompiledStage], &Filling),
    ) -> Result<Self> {
        let (mut groups, mut by_source) = (Vec::<Vec<(Place, View)>>::new(), HashMap::new());
        for (stage, binding) in stages
            .iter()
            .flat_map(|stage| stage.reflection.bindings.iter().map(move |it| (stage, it)))
        {
            for (index, (resource, words)) in
                filling.elements(stage, binding).into_iter().enumerate()
            {
                let Some(view) = View::of(scope.device, memory, words, (resource, binding.access))?
                else {
                    continue;
                };
                let group = if view.source.is_null {
                    groups.len()
                } else {
                    *by_source.entry(view.source).or_insert(groups.len())
                };
                groups.resize_with(groups.len().max(group + 1), Vec::new);
                groups[group].push(((binding.set, binding.binding, index), view));
            }
        }
        let (mut textures, mut handles) = (Vec::new(), HashMap::new());
        for group in groups {
            let (places, views): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            let texture = Texture::new(scope, memory, &views)?;
            for (place, view) in places.into_iter().zip(&views) {
                handles.insert(place, texture.view(scope, view)?);
            }
            textures.push(texture);
        }
        Ok(Self {
            textures,
            views: handles,
        })
    }

    /// The view for each element of an image binding of one of the stages.
    pub fn views(&self, binding: &Binding) -> Vec<vk::ImageView> {
        (0..)
            .map_while(|element| {
                self.views
                    .get(&(binding.set, binding.binding, element))
                    .copied()
            })
            .collect()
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
    fn new(scope: &'s Scope<'_>, memory: &GuestMemory, views: &[View]) -> Result<Self> {
        let View { source, format, .. } = views[0];
        let (mut usage, mut flags) = (vk::ImageUsageFlags::empty(), vk::ImageCreateFlags::empty());
        let mut level_count = 1;
        for view in views {
            usage |= view.usage;
            level_count = level_count.max(view.levels.end);
            if view.is_cube() {
                flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
            }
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
        let is_multisampled = source.layout.samples > 1;
        if is_multisampled {
            format = samples::format(source.layout)?.0;
            usage |= vk::ImageUsageFlags::STORAGE;
            flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        }

        let address = source.layout.address;
        let levels = Vec::from_iter(source.layout.levels().take(level_count as usize));
        let size = levels.iter().map(|level| level.bytes).sum();
        let mapped = memory.mapped_from(address);
        if !source.is_null && size > mapped + MAX_UNMAPPED_BYTES {
            return Err(Error::BadJob(format!(
                "the texture at {address:#x} takes {size} bytes, of which only {mapped} are mapped, and at most {MAX_UNMAPPED_BYTES} may not be"
            )));
        }
        let mut staging = Buffer::zeroed(scope, size)?;
        if !source.is_null {
            memory.read(address, staging.bytes_mut());
        }

        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(source.dimensions)
            .format(format)
            .array_layers(source.layout.layers * source.layout.samples)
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
                .then(|| Samples::new(scope, source.layout, info, &image))
                .transpose()?,
            image,
            written_at: (storage.is_some() && !source.is_null).then_some(address),
        })
    }

    fn view(&self, scope: &Scope<'_>, view: &View) -> Result<vk::ImageView> {
        let image = self
            .samples
            .as_ref()
            .map_or(&self.image, |samples| &samples.image);
        let range = (image.whole)
            .base_mip_level(view.levels.start)
            .level_count(view.levels.len() as u32)
            .base_array_layer(view.layers.start)
            .layer_count(view.layers.len() as u32);
        let info = vk::ImageViewCreateInfo::default()
            .view_type(view.kind)
            .format(view.format)
            .components(view.components)
            .subresource_range(range);
        image.view(scope, info, view.usage)
    }
}
