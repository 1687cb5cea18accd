//! A V# as a range of guest memory, or as a vertex attribute.

use ash::vk::{self, BufferUsageFlags as Usage};
use mersey::{Access, Binding, Console, InputRate, Registers, Resource, VertexInput};
use mersey_gcn::{DataFormat, Guest, NumberFormat, Register};

use crate::Gpu;
use crate::error::{Result, unsupported, within};
use crate::formats::{HostFormat, number_format};

/// The coarsest alignment that Vulkan may ask of a binding.
const MAX_ALIGNMENT: u32 = 256;

/// Some guest memory that a draw needs in a `VkBuffer`. Its address and its size are multiples of 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferRequest {
    /// The guest's address.
    pub address: u64,
    /// How much the shaders can reach. It may go far past the end of the guest's mapping.
    pub bytes: u64,
    /// What it is bound as.
    pub usage: Usage,
    /// What the shaders do with it.
    pub access: Access,
    /// The shader converts its elements, so its memory may be that of an image.
    pub formatted: bool,
    /// The draw stores to no buffer, so a copy serves as well as the memory itself.
    pub can_be_copied: bool,
}

impl BufferRequest {
    /// The whole dwords around some bytes.
    fn around(address: u64, bytes: u64, usage: Usage, access: Access) -> Self {
        Self {
            address: address & !3,
            bytes: if bytes == 0 {
                0
            } else {
                (address % 4 + bytes).next_multiple_of(4)
            },
            usage,
            access,
            formatted: false,
            can_be_copied: false,
        }
    }

    /// The memory of a binding whose V# has these words. `None` if it is no guest's buffer.
    pub fn of_binding(
        gpu: &Gpu,
        guest: Console,
        binding: &Binding,
        words: [u32; 4],
    ) -> Option<Self> {
        let guest = Guest::of_console(guest).buffer(words);
        let (address, bytes, usage) = match binding.resource {
            Resource::Buffer { open_ended, .. } => {
                let goes_on = open_ended && guest.is_open_ended() && guest.records() != 0;
                let most = (gpu.limits.max_storage_buffer_range - 2 * MAX_ALIGNMENT)
                    .min(binding.reach.unwrap_or(u32::MAX));
                let bytes = if goes_on { u64::MAX } else { guest.bytes() };
                (guest.base(), bytes.min(most.into()), Usage::STORAGE_BUFFER)
            }
            Resource::UniformBuffer { bytes, .. } => (
                guest.base() & !3,
                guest.bytes().min(bytes.into()),
                Usage::UNIFORM_BUFFER,
            ),
            _ => return None,
        };
        Some(Self {
            formatted: binding.formatted,
            ..Self::around(address, bytes, usage, binding.access)
        })
    }

    /// What is left of a stream-out buffer, whose V# has these words.
    pub fn of_stream(
        guest: Console,
        stream: &mersey::Stream,
        words: [u32; 4],
        registers: &impl Registers,
    ) -> Self {
        let [start, end] = [
            Register::VGT_STRMOUT_BUFFER_OFFSET_0,
            Register::VGT_STRMOUT_BUFFER_SIZE_0,
        ]
        .map(|first| 4 * u64::from(registers.get(first.plus(4 * stream.buffer as u16).0)));
        let address = (Guest::of_console(guest).buffer(words).base() & !3) + start;
        Self::around(
            address,
            end.saturating_sub(start),
            Usage::TRANSFORM_FEEDBACK_BUFFER_EXT,
            Access::WRITE,
        )
    }
}

/// A vertex attribute. Each has its own V#, and so a binding to itself, in which its offset is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attribute {
    /// Its format.
    pub format: vk::Format,
    /// The binding's stride.
    pub stride: u32,
    /// What steps the binding.
    pub rate: vk::VertexInputRate,
    /// The guest's address of its first element.
    pub address: u64,
    /// The bytes from there to the end of the last. If there are none, bind 16 bytes of zeros.
    pub bytes: u64,
}

pub(crate) fn input_rate(input: &VertexInput) -> vk::VertexInputRate {
    match input.rate {
        InputRate::Instance => vk::VertexInputRate::INSTANCE,
        _ => vk::VertexInputRate::VERTEX,
    }
}

impl Attribute {
    /// The attribute for a shader's input, whose V# has these words.
    pub fn new(gpu: &Gpu, guest: Console, input: &VertexInput, words: [u32; 4]) -> Result<Self> {
        let guest = Guest::of_console(guest).buffer(words);
        let (data, number) = match input.format {
            Some((data, number)) => (
                DataFormat::from_bits(data.into()),
                NumberFormat::from_bits(number.into()),
            ),
            None => (guest.data_format(), guest.number_format()),
        };
        // A V# without a format reads as zeros, whatever its memory holds.
        let (data, number, records) = match data {
            DataFormat::Invalid => (DataFormat::F32_32_32_32, number_format(input.class), 0),
            _ => (data, number, guest.records()),
        };
        let format = HostFormat::unswizzled(data, number)?;
        if !gpu
            .format(format)
            .buffer_features
            .contains(vk::FormatFeatureFlags::VERTEX_BUFFER)
        {
            unsupported!("{format:?} as a vertex attribute on this device");
        }
        let stride = if records == 0 { 0 } else { guest.stride() };
        within(
            "a vertex stride",
            stride,
            gpu.limits.max_vertex_input_binding_stride,
        )?;
        Ok(Self {
            format,
            stride,
            rate: input_rate(input),
            address: guest.base() + u64::from(input.offset),
            // The hardware checks only the index, so an attribute may reach past its last record.
            bytes: records.checked_sub(1).map_or(0, |last| {
                u64::from(last) * u64::from(stride) + u64::from(stride.max(data.bytes()))
            }),
        })
    }

    pub(crate) fn request(&self) -> BufferRequest {
        BufferRequest::around(self.address, self.bytes, Usage::VERTEX_BUFFER, Access::READ)
    }
}
