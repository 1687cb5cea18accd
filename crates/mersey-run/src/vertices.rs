//! Vertex input. Each attribute has its own V#, so each gets its own binding.

use ash::vk;
use mersey::{InputRate, VertexInput};
use mersey_gcn::{BufferDescriptor, DataFormat, NumberFormat};
use mersey_job::GuestMemory;

use crate::CompiledStage;
use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::error::{Result, unsupported, within};
use crate::mirror::Mirror;
use crate::scope::Scope;
use mersey_vulkan::{HostFormat, number_format};

#[derive(Default)]
pub(crate) struct Vertices {
    attributes: Vec<vk::VertexInputAttributeDescription>,
    bindings: Vec<vk::VertexInputBindingDescription>,
    /// The guest address and the size of each binding.
    ranges: Vec<(u64, u64)>,
}

impl Vertices {
    pub fn new(scope: &Scope<'_>, memory: &GuestMemory, stage: &CompiledStage) -> Result<Self> {
        let mut vertices = Self::default();
        for input in &stage.reflection.vertex_inputs {
            vertices.add(
                scope,
                memory,
                input,
                BufferDescriptor(stage.buffers[&input.descriptor]),
            )?;
        }
        Ok(vertices)
    }

    fn add(
        &mut self,
        scope: &Scope<'_>,
        memory: &GuestMemory,
        input: &VertexInput,
        guest: BufferDescriptor,
    ) -> Result<()> {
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
        let features = scope.device.format_properties(format).buffer_features;
        if !features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER) {
            unsupported!("{format:?} as a vertex attribute on this device");
        }
        if guest.swizzled() || guest.add_tid() {
            unsupported!("a vertex buffer that is swizzled, or indexed by lane");
        }

        // The hardware checks only the index, so an attribute may reach past its last record.
        let element = u64::from(data.bytes());
        let stride = u64::from(guest.stride());
        let size = match u64::from(records) {
            0 => 0,
            records => (records - 1) * stride + stride.max(element),
        };
        let address = guest.base() + u64::from(input.offset);
        let is_empty = size == 0 || memory.bytes_at(address).is_empty();
        let (range, stride) = if is_empty {
            ((0, 0), 0)
        } else {
            ((address, size), guest.stride())
        };

        let limits = &scope.device.abilities.limits;
        let binding = self.bindings.len() as u32;
        within(
            "a vertex stride",
            stride,
            limits.max_vertex_input_binding_stride,
        )?;
        within(
            "the number of vertex buffers",
            binding + 1,
            limits.max_vertex_input_bindings,
        )?;
        within(
            "the number of vertex locations",
            input.location + 1,
            limits.max_vertex_input_attributes,
        )?;
        let input_rate = match input.rate {
            InputRate::Vertex => vk::VertexInputRate::VERTEX,
            InputRate::Instance => vk::VertexInputRate::INSTANCE,
            other => unsupported!("a vertex attribute that steps by {other:?}"),
        };
        self.push(input.location, format, (stride, input_rate), range);
        Ok(())
    }

    /// Adds an attribute with a binding of its own.
    pub fn push(
        &mut self,
        location: u32,
        format: vk::Format,
        (stride, input_rate): (u32, vk::VertexInputRate),
        range: (u64, u64),
    ) {
        let binding = self.bindings.len() as u32;
        self.attributes.push(vk::VertexInputAttributeDescription {
            location,
            binding,
            format,
            offset: 0,
        });
        self.bindings.push(vk::VertexInputBindingDescription {
            binding,
            stride,
            input_rate,
        });
        self.ranges.push(range);
    }

    pub fn state(&self) -> vk::PipelineVertexInputStateCreateInfo<'_> {
        vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_attribute_descriptions(&self.attributes)
            .vertex_binding_descriptions(&self.bindings)
    }

    pub fn bind(
        &self,
        scope: &Scope<'_>,
        Commands { device, raw }: Commands<'_>,
        mirror: &Mirror<'_>,
    ) -> Result<()> {
        for (binding, &(address, size)) in (0..).zip(&self.ranges) {
            let it = match mirror.range(address, size, 1) {
                Some(range) => range,
                None => Buffer::zeroed(scope, DataFormat::F32_32_32_32.bytes().into())?.whole(),
            };
            // SAFETY: each range lies within its buffer.
            unsafe {
                device.cmd_bind_vertex_buffers2(
                    raw,
                    binding,
                    &[it.buffer],
                    &[it.offset],
                    Some(&[it.range]),
                    None,
                );
            }
        }
        Ok(())
    }
}
