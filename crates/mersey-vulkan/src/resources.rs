//! What the kit asks of its caller.

use ash::vk;
use mersey::Resource;

use crate::{BufferRequest, Error, ImageInfo, SamplerInfo};

/// The caller's buffers, images and samplers. What a method gives must last until the commands that use
/// it have run, and the barriers for it are the caller's too.
pub trait Resources {
    /// Why a method failed.
    type Error: From<Error>;

    /// Where some guest memory lies, or `None` if its first byte is not mapped. The offset may be any
    /// multiple of 4, and the range is shorter than asked for where the mapping ends.
    ///
    /// Unless the request [can be copied](BufferRequest::can_be_copied), what overlaps in the guest must
    /// overlap on the host.
    fn buffer(
        &mut self,
        request: &BufferRequest,
    ) -> Result<Option<vk::DescriptorBufferInfo>, Self::Error>;

    /// A uniform buffer of `bytes`, which holds a copy of some guest memory and then zeros. The kit asks
    /// for one where the memory itself is too short, or not aligned.
    fn copy(
        &mut self,
        request: &BufferRequest,
        bytes: u32,
    ) -> Result<vk::DescriptorBufferInfo, Self::Error>;

    /// A new buffer that holds these words, and can be bound as a uniform, a storage or a vertex buffer.
    fn upload(&mut self, words: &[u32]) -> Result<vk::DescriptorBufferInfo, Self::Error>;

    /// One of the storage buffers that are no guest's, such as [`Resource::PageTable`] or
    /// [`Resource::Gds`]. Each resource says what its buffer holds.
    fn own(&mut self, resource: Resource) -> Result<vk::DescriptorBufferInfo, Self::Error>;

    /// A view, with the layout that its image will be in. `None` if the image is not mapped: the kit then
    /// asks for [one that is null](ImageInfo::is_null).
    fn image(
        &mut self,
        info: &ImageInfo,
    ) -> Result<Option<(vk::ImageView, vk::ImageLayout)>, Self::Error>;

    /// A sampler.
    fn sampler(&mut self, info: &mut SamplerInfo) -> Result<vk::Sampler, Self::Error>;
}
