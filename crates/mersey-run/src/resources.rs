//! The buffers, images and samplers that the kit asks for.

use ash::vk::{self, DescriptorBufferInfo};
use mersey::{Misses, Profile, Resource};
use mersey_job::{Job, Work};
use mersey_vulkan::{BufferRequest, ImageInfo, Launch, Resources, SamplerInfo};

use crate::buffer::Buffer;
use crate::error::{Error, Result, unsupported, within};
use crate::heap::Filling;
use crate::image::LAYOUT;
use crate::mirror::Mirror;
use crate::scope::Scope;
use crate::textures::{Textures, is_mapped};

const GDS_BYTES: u64 = 64 << 10;
const TICKET_BYTES: u64 = 64;

/// Only lists the images. Views of one texture must share an image, so all are known before any is made.
pub(crate) struct Survey<'a> {
    pub job: &'a Job,
    pub images: Vec<ImageInfo>,
}

impl Resources for Survey<'_> {
    type Error = Error;

    fn buffer(&mut self, request: &BufferRequest) -> Result<Option<DescriptorBufferInfo>> {
        Ok(Some(DescriptorBufferInfo::default().range(request.bytes)))
    }

    fn copy(&mut self, _: &BufferRequest, _: u32) -> Result<DescriptorBufferInfo> {
        Ok(Default::default())
    }

    fn upload(&mut self, _: &[u32]) -> Result<DescriptorBufferInfo> {
        Ok(Default::default())
    }

    fn own(&mut self, _: Resource) -> Result<DescriptorBufferInfo> {
        Ok(Default::default())
    }

    fn image(&mut self, info: &ImageInfo) -> Result<Option<(vk::ImageView, vk::ImageLayout)>> {
        let is_there = info.is_null || is_mapped(&self.job.memory, info);
        self.images.extend(is_there.then_some(*info));
        Ok(is_there.then(Default::default))
    }

    fn sampler(&mut self, _: &mut SamplerInfo) -> Result<vk::Sampler> {
        Ok(Default::default())
    }
}

/// All the memory of one run.
pub(crate) struct Memory<'s> {
    scope: &'s Scope<'s>,
    job: &'s Job,
    profile: &'s Profile,
    filling: &'s Filling,
    pub mirror: Mirror<'s>,
    pub textures: Textures<'s>,
    /// How many of the survey's images have been asked for again.
    views_given: usize,
    pub moves_buffers: bool,
    /// That of the pipeline that is being filled in.
    pub launch: Option<Launch>,
    /// Made on first use, and shared by all stages.
    gds: Option<DescriptorBufferInfo>,
    exports: Option<DescriptorBufferInfo>,
    misses: Option<Buffer<'s>>,
    overrun: Buffer<'s>,
}

impl<'s> Memory<'s> {
    pub fn new(
        scope: &'s Scope<'s>,
        job: &'s Job,
        (profile, filling): (&'s Profile, &'s Filling),
        textures: Textures<'s>,
    ) -> Result<Self> {
        Ok(Self {
            scope,
            job,
            profile,
            filling,
            mirror: Mirror::new(scope, &job.memory)?,
            textures,
            views_given: 0,
            moves_buffers: false,
            gds: None,
            exports: None,
            launch: None,
            misses: None,
            overrun: Buffer::zeroed(scope, 4)?,
        })
    }

    pub fn misses(&self) -> Misses {
        let (words, _) = self
            .misses
            .as_ref()
            .map_or(&[][..], Buffer::bytes)
            .as_chunks();
        Misses::read(&Vec::from_iter(
            words.iter().map(|&it| u32::from_le_bytes(it)),
        ))
    }

    /// Whether an invocation has spent its turns.
    pub fn has_overrun(&self) -> bool {
        self.overrun.bytes() != [0; 4]
    }

    /// A buffer of `bytes` from `offset` on, which starts with a copy of some guest memory.
    fn copy_at(
        &self,
        offset: u64,
        request: &BufferRequest,
        bytes: u64,
    ) -> Result<DescriptorBufferInfo> {
        let mut copy = Buffer::zeroed(self.scope, offset + bytes)?;
        let held = &mut copy.bytes_mut()[offset as usize..][..request.bytes.min(bytes) as usize];
        self.job.memory.read(request.address, held);
        Ok(copy.whole().offset(offset).range(bytes))
    }

    /// Refuses a size that no storage buffer can have.
    fn fit(&self, what: &str, bytes: u64) -> Result<()> {
        within(
            what,
            bytes,
            self.scope.device.gpu.limits().max_storage_buffer_range,
        )
    }
}

impl Resources for Memory<'_> {
    type Error = Error;

    fn buffer(&mut self, request: &BufferRequest) -> Result<Option<DescriptorBufferInfo>> {
        match self.mirror.range(request.address, request.bytes) {
            Some(own) if self.moves_buffers && request.can_be_copied => self
                .copy_at((request.address + 4) % 256, request, own.range)
                .map(Some),
            own => Ok(own),
        }
    }

    fn copy(&mut self, request: &BufferRequest, bytes: u32) -> Result<DescriptorBufferInfo> {
        self.copy_at(0, request, bytes.into())
    }

    fn upload(&mut self, words: &[u32]) -> Result<DescriptorBufferInfo> {
        Ok(Buffer::of_words(self.scope, words)?.whole())
    }

    fn own(&mut self, resource: Resource) -> Result<DescriptorBufferInfo> {
        let zeros = |bytes| Ok::<_, Error>(Buffer::zeroed(self.scope, bytes)?.whole());
        let groups = match self.job.work {
            Some(Work::Dispatch(groups)) => groups,
            _ => self.launch.map_or([1; 3], |it| it.groups),
        };
        Ok(match (resource, &self.job.work) {
            (Resource::Indices, Some(Work::Draw(draw))) => {
                match crate::draw::indices(self.job, draw, &self.mirror)? {
                    Some(_) => {
                        let bytes = draw
                            .indices
                            .as_ref()
                            .and_then(|it| self.job.memory.region(it))
                            .map_or(&[][..], |it| it.bytes());
                        let words = bytes.chunks(4).map(|it| {
                            it.iter()
                                .rfold(0, |word, &byte| word << 8 | u32::from(byte))
                        });
                        self.upload(&Vec::from_iter(words))?
                    }
                    None => zeros(4)?,
                }
            }
            (Resource::Exports, _) => {
                let bytes = self.launch.map_or(0, |it| it.exports_bytes).max(4);
                self.fit("what a pass exports", bytes)?;
                *self
                    .exports
                    .insert(self.exports.map_or_else(|| zeros(bytes), Ok)?)
            }
            (
                Resource::LdsOverflow {
                    bytes_per_group, ..
                },
                _,
            ) => {
                let bytes = groups
                    .iter()
                    .fold(bytes_per_group.into(), |bytes: u64, &count| {
                        bytes.saturating_mul(count.into())
                    });
                self.fit("the LDS of all groups", bytes)?;
                zeros(bytes)?
            }
            (Resource::HeapTable, _) => self.upload(self.filling.heap.words())?,
            (Resource::PageTable, _) => {
                let table = self.mirror.page_table(self.profile);
                self.fit("the page table's size", size_of_val(table.words()) as u64)?;
                self.upload(table.words())?
            }
            (Resource::Pages, _) => {
                self.fit("the job's memory", self.mirror.whole().range)?;
                self.mirror.whole()
            }
            (Resource::Misses, _) if let Some(misses) = &self.misses => misses.whole(),
            (Resource::Misses, _) => self
                .misses
                .insert(Buffer::of_words(
                    self.scope,
                    &Misses::blank(self.filling.records),
                )?)
                .whole(),
            (Resource::Overrun, _) => self.overrun.whole(),
            (Resource::Tickets, _) => zeros(TICKET_BYTES)?,
            (Resource::Gds, _) => *self
                .gds
                .insert(self.gds.map_or_else(|| zeros(GDS_BYTES), Ok)?),
            (other, _) => unsupported!("a binding of {other:?}"),
        })
    }

    fn image(&mut self, info: &ImageInfo) -> Result<Option<(vk::ImageView, vk::ImageLayout)>> {
        let next = self
            .textures
            .views
            .get(self.views_given)
            .filter(|it| it.0.words == info.words);
        self.views_given += usize::from(next.is_some());
        Ok(next.map(|it| (it.1, LAYOUT)))
    }

    fn sampler(&mut self, info: &mut SamplerInfo) -> Result<vk::Sampler> {
        // SAFETY: the kit keeps each field within the device's limits and features.
        unsafe {
            let made = self.scope.raw.create_sampler(&info.create_info(), None);
            self.scope
                .own("vkCreateSampler", made, ash::Device::destroy_sampler)
        }
    }
}
