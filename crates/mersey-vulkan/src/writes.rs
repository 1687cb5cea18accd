//! The descriptors that are to be written to a set.

use ash::vk;
use mersey::{Access, Resource};

use crate::error::Result;

use crate::{Error, Gpu, ImageInfo, Resources, SamplerInfo};

pub(crate) fn descriptor_type(resource: Resource) -> vk::DescriptorType {
    vk::DescriptorType::from_raw(resource.descriptor_type() as i32)
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Contents {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
}

impl Contents {
    /// The view for a T#, or the sampler for an S# that its colour from the table follows.
    pub fn of_words<R: Resources>(
        (gpu, guest): (&Gpu, mersey::Console),
        (resource, access): (Resource, Access),
        words: [u32; 8],
        resources: &mut R,
    ) -> Result<Self, R::Error> {
        let mut info = vk::DescriptorImageInfo::default();
        if let Resource::Sampler { .. } = resource {
            let [a, b, c, d, color @ ..] = words;
            info.sampler =
                resources.sampler(&mut SamplerInfo::new(gpu, resource, [a, b, c, d], color)?)?;
            return Ok(Self::Image(info));
        }
        for words in [words, [0; 8]] {
            if let Some(view) =
                resources.image(&ImageInfo::new(gpu, guest, resource, access, words)?)?
            {
                (info.image_view, info.image_layout) = view;
                return Ok(Self::Image(info));
            }
        }
        Err(Error::Invalid("the caller gave no view for a null image".into()).into())
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    set: u32,
    binding: u32,
    element: u32,
    kind: vk::DescriptorType,
    contents: Contents,
}

/// It keeps its memory when it is cleared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Writes {
    entries: Vec<Entry>,
    linked: Vec<vk::WriteDescriptorSet<'static>>,
}

// SAFETY: its pointers are made afresh before each use, and that borrows it mutably.
unsafe impl Send for Writes {}
// SAFETY: as above.
unsafe impl Sync for Writes {}

impl Writes {
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    pub fn push(
        &mut self,
        [set, binding, element]: [u32; 3],
        resource: Resource,
        contents: Contents,
    ) {
        self.entries.push(Entry {
            set,
            binding,
            element,
            kind: descriptor_type(resource),
            contents,
        });
    }

    /// Those for the set with a number, as writes to a handle.
    pub fn to(&mut self, set: u32, handle: vk::DescriptorSet) -> &[vk::WriteDescriptorSet<'_>] {
        self.linked.clear();
        self.linked
            .extend(self.entries.iter().filter(|it| it.set == set).map(|entry| {
                let mut write = vk::WriteDescriptorSet::default()
                    .dst_set(handle)
                    .dst_binding(entry.binding)
                    .dst_array_element(entry.element)
                    .descriptor_type(entry.kind)
                    .descriptor_count(1);
                match &entry.contents {
                    Contents::Buffer(info) => write.p_buffer_info = info,
                    Contents::Image(info) => write.p_image_info = info,
                }
                write
            }));
        &self.linked
    }
}
