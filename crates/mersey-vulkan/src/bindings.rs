//! A draw as descriptor writes, constants and vertex buffers.

use std::ops::Range;

use ash::vk;
use mersey::{Access, Binding, Draw, HostStage, Placement, Registers, Resource, Shader, Stage};
use mersey_gcn::Guest;

use crate::error::{Result, called, invalid};
use crate::layout::{MAX_SETS, push_range};
use crate::passes::Counts;
use crate::writes::{Contents, Writes};
use crate::{Attribute, BufferRequest, Error, Gpu, Layout, Resources};

/// What stands in for a buffer that is null. It holds the largest attribute.
const ZEROS: [u32; 4] = [0; 4];

/// The push constants of one stage.
#[derive(Clone, Copy, Debug)]
pub struct Push<'a> {
    /// Where they go.
    pub range: vk::PushConstantRange,
    /// What they are.
    pub words: &'a [u32],
}

/// A transform feedback buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// The number of its binding.
    pub binding: u32,
    /// Its memory.
    pub range: vk::DescriptorBufferInfo,
}

/// All that a draw or a dispatch binds. Keep one on each thread that records: it allocates only for a
/// variant that has more of something than any before.
#[derive(Debug)]
pub struct Bindings {
    /// The caller sets this before it fills in a draw whose targets are [scaled](mersey::Options::scaling).
    pub target_scale: [f32; 2],
    /// The caller sets this before it fills in shaders that have a [`Launch`](crate::Launch). Without it, the draw
    /// is indirect, and the caller is asked for [`Resource::Arguments`].
    pub counts: Option<Counts>,
    /// The draw's first vertex, or its vertex offset if it has indices.
    pub first_vertex: u32,
    /// Its first instance.
    pub first_instance: u32,
    /// If set, the viewport must start at the origin and be a square of this size, whatever the scale.
    pub window_size: Option<u32>,
    bind_point: vk::PipelineBindPoint,
    writes: Writes,
    /// The constants of all stages, and the part of them for each range of push constants.
    words: Vec<u32>,
    pushes: Vec<(vk::PushConstantRange, Range<usize>)>,
    vertex_buffers: Vec<vk::DescriptorBufferInfo>,
    streams: Vec<Stream>,
    /// For each binding of the shader at hand, where its memory lies and the offset of its V#'s address.
    places: Vec<Option<vk::DescriptorBufferInfo>>,
    offsets: Vec<u64>,
}

impl Default for Bindings {
    fn default() -> Self {
        Self {
            target_scale: Placement::default().target_scale,
            counts: None,
            first_vertex: 0,
            first_instance: 0,
            window_size: None,
            bind_point: vk::PipelineBindPoint::GRAPHICS,
            writes: Writes::default(),
            words: Vec::new(),
            pushes: Vec::new(),
            vertex_buffers: Vec::new(),
            streams: Vec::new(),
            places: Vec::new(),
            offsets: Vec::new(),
        }
    }
}

/// One shader of a draw, and where its resources come from.
struct Source<'a, R> {
    gpu: &'a Gpu,
    draw: &'a Draw<'a>,
    shader: &'a Shader,
    can_be_copied: bool,
    resources: &'a mut R,
}

fn stores_to_buffers(shader: &Shader) -> bool {
    let is_guest_memory = |it: Resource| {
        matches!(
            it,
            Resource::Buffer { .. } | Resource::PageTable | Resource::Pages
        )
    };
    let shader = shader.reflection();
    !shader.streams.is_empty()
        || shader
            .bindings
            .iter()
            .any(|it| it.access != Access::READ && is_guest_memory(it.resource))
}

impl<R: Resources> Source<'_, R> {
    fn guest(&self) -> mersey::Console {
        self.shader.guest()
    }

    /// The descriptor of a binding, and then any colour of its border.
    fn words(&self, binding: &Binding) -> [u32; 8] {
        let own = self
            .draw
            .descriptors(self.shader, binding)
            .flatten()
            .copied();
        let mut all = own.chain(
            self.draw
                .border_color(self.shader, binding)
                .into_iter()
                .flatten(),
        );
        std::array::from_fn(|_| all.next().unwrap_or(0))
    }

    fn request(&self, binding: &Binding) -> Option<BufferRequest> {
        let words = self
            .draw
            .buffer(self.shader, binding.resource.descriptor()?);
        BufferRequest::of_binding(self.gpu, self.guest(), binding, words)
    }

    fn locate(
        &mut self,
        request: BufferRequest,
    ) -> Result<Option<vk::DescriptorBufferInfo>, R::Error> {
        if request.bytes == 0 {
            return Ok(None);
        }
        let place = self.resources.buffer(&BufferRequest {
            can_be_copied: self.can_be_copied,
            ..request
        })?;
        Ok(place
            .map(|it| it.range(it.range.min(request.bytes)))
            .filter(|it| it.range > 0))
    }

    fn uniform_buffer(
        &mut self,
        request: BufferRequest,
        bytes: u32,
    ) -> Result<vk::DescriptorBufferInfo, R::Error> {
        let alignment = self.gpu.limits.min_uniform_buffer_offset_alignment;
        if request.bytes == u64::from(bytes)
            && let Some(place) = self.locate(request)?
            && place.range == request.bytes
            && place.offset.is_multiple_of(alignment)
        {
            return Ok(place);
        }
        self.resources.copy(&request, bytes)
    }

    /// Binds as much of a place as a request asks for, from the aligned offset below it.
    fn storage_buffer(
        &mut self,
        place: Option<vk::DescriptorBufferInfo>,
        request: BufferRequest,
    ) -> Result<vk::DescriptorBufferInfo, R::Error> {
        match place.filter(|_| request.bytes > 0) {
            Some(place) => {
                let skip = place.offset % u64::from(self.shader.reflection().buffer_alignment);
                Ok(place
                    .offset(place.offset - skip)
                    .range(skip + place.range.min(request.bytes)))
            }
            None if self.gpu.enabled.robustness.null_descriptor == vk::TRUE => {
                Ok(vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE))
            }
            None => self.resources.upload(&ZEROS),
        }
    }
}

impl Bindings {
    /// Asks for all that a draw needs, given the shaders of its variant. It leaves out the heap's set.
    pub fn fill<R: Resources>(
        &mut self,
        gpu: &Gpu,
        draw: &Draw<'_>,
        shaders: &[Shader],
        resources: &mut R,
    ) -> Result<(), R::Error> {
        self.writes.clear();
        self.words.clear();
        self.pushes.clear();
        self.vertex_buffers.clear();
        self.streams.clear();
        (self.first_vertex, self.first_instance) = (0, 0);
        self.window_size = shaders.iter().find_map(|it| it.reflection().window_size);
        self.bind_point = vk::PipelineBindPoint::GRAPHICS;
        // The pass before may have stored to anything.
        let is_replay = |it: &Shader| {
            it.reflection().groups.is_some() && it.reflection().stage == HostStage::Vertex
        };
        let can_be_copied = !shaders
            .iter()
            .any(|it| stores_to_buffers(it) || is_replay(it));
        if let Some(first) = shaders
            .first()
            .filter(|it| it.stage() != Stage::Cs && !is_replay(it))
        {
            self.find_bases(first, &draw.registers());
        }
        for shader in shaders {
            let alignment = shader.reflection().buffer_alignment;
            if alignment < gpu.host.buffer_alignment {
                return Err(Error::Unsupported(format!(
                    "a shader compiled for buffers aligned to {alignment} on this device"
                ))
                .into());
            }
            let source = &mut Source {
                gpu,
                draw,
                shader,
                can_be_copied,
                resources,
            };
            self.place_buffers(source)?;
            let constants = self.add_constants(source);
            self.add_descriptors(source, constants)?;
            self.add_streams(source)?;
            match shader.reflection().stage {
                HostStage::Vertex => self.add_vertices(source)?,
                HostStage::Compute => self.bind_point = vk::PipelineBindPoint::COMPUTE,
                _ => {}
            }
        }
        Ok(())
    }

    /// Finds the memory of each storage buffer. A V# that has two bindings is asked for once, since the
    /// shader has one offset for both.
    fn place_buffers<R: Resources>(&mut self, source: &mut Source<'_, R>) -> Result<(), R::Error> {
        let bindings = &source.shader.reflection().bindings;
        self.places.clear();
        self.offsets.clear();
        for (at, binding) in bindings.iter().enumerate() {
            let (mut place, mut offset) = (None, 0);
            if let Resource::Buffer {
                descriptor: slot, ..
            } = binding.resource
            {
                let is_twin = |it: &Binding| matches!(it.resource, Resource::Buffer { descriptor, .. } if descriptor == slot);
                let join = |all: BufferRequest, own: BufferRequest| BufferRequest {
                    bytes: all.bytes.max(own.bytes),
                    access: all.access | own.access,
                    ..all
                };
                let requests = bindings[at..]
                    .iter()
                    .filter(|it| is_twin(it))
                    .filter_map(|it| source.request(it));
                place = match (
                    bindings[..at].iter().position(is_twin),
                    requests.reduce(join),
                ) {
                    (Some(twin), _) => self.places[twin],
                    (None, request) => request.map_or(Ok(None), |it| source.locate(it))?,
                };
                let address = Guest::of_console(source.guest())
                    .buffer(source.draw.buffer(source.shader, slot))
                    .base();
                offset = place.map_or(0, |it| it.offset) + address % 4;
            }
            self.places.push(place);
            self.offsets.push(offset);
        }
        Ok(())
    }

    /// Gives the shader's part of the words, which is padded as a buffer's must be.
    fn add_constants<R>(&mut self, source: &Source<'_, R>) -> Range<usize> {
        let (start, mut placement) = (self.words.len(), Placement::default());
        (placement.offsets, placement.target_scale) = (&self.offsets, self.target_scale);
        self.words
            .extend(source.draw.placed_constants(source.shader, placement));
        self.pushes
            .extend(push_range(source.shader.reflection()).map(|it| (it, start..self.words.len())));
        self.words.resize(self.words.len().next_multiple_of(4), 0);
        start..self.words.len()
    }

    fn add_descriptors<R: Resources>(
        &mut self,
        source: &mut Source<'_, R>,
        constants: Range<usize>,
    ) -> Result<(), R::Error> {
        for (binding, &place) in source.shader.reflection().bindings.iter().zip(&self.places) {
            let contents = match (binding.resource, source.request(binding)) {
                (resource, _) if resource.heap_binding().is_some() => continue,
                (Resource::UniformBuffer { bytes, .. }, Some(request)) => {
                    Contents::Buffer(source.uniform_buffer(request, bytes)?)
                }
                (_, Some(request)) => Contents::Buffer(source.storage_buffer(place, request)?),
                (Resource::Constants | Resource::StorageConstants, _) => {
                    Contents::Buffer(source.resources.upload(&self.words[constants.clone()])?)
                }
                (Resource::Arguments, _) if let Some(it) = self.counts => {
                    let (vertex, instance) = (self.first_vertex, self.first_instance);
                    Contents::Buffer(source.resources.upload(&match it.index_bytes {
                        0 => mersey::arguments::plain(it.vertices, it.instances, vertex, instance),
                        bytes => mersey::arguments::indexed(
                            bytes,
                            [it.vertices, it.instances],
                            it.first_index,
                            vertex,
                            instance,
                        ),
                    })?)
                }
                (resource, _) if resource.descriptor().is_none() => {
                    Contents::Buffer(source.resources.own(resource)?)
                }
                (resource, _) => Contents::of_words(
                    (source.gpu, source.guest()),
                    (resource, binding.access),
                    source.words(binding),
                    source.resources,
                )?,
            };
            self.writes.push(
                [binding.set, binding.binding, 0],
                binding.resource,
                contents,
            );
        }
        Ok(())
    }

    fn add_streams<R: Resources>(&mut self, source: &mut Source<'_, R>) -> Result<(), R::Error> {
        for stream in &source.shader.reflection().streams {
            let words = source.draw.buffer(source.shader, stream.descriptor);
            let Some(range) = source.locate(BufferRequest::of_stream(
                source.guest(),
                stream,
                words,
                &source.draw.registers(),
            ))?
            else {
                return Err(Error::Invalid(format!(
                    "stream-out buffer {} is empty or not mapped",
                    stream.buffer
                ))
                .into());
            };
            self.streams.push(Stream {
                binding: stream.buffer,
                range,
            });
        }
        Ok(())
    }

    fn add_vertices<R: Resources>(&mut self, source: &mut Source<'_, R>) -> Result<(), R::Error> {
        let shader = source.shader;
        for input in &shader.reflection().vertex_inputs {
            let attribute = Attribute::new(
                source.gpu,
                source.guest(),
                input,
                source.draw.buffer(shader, input.descriptor),
            )?;
            let skip = attribute.address % 4;
            self.vertex_buffers
                .push(match source.locate(attribute.request())? {
                    Some(it) => it
                        .offset(it.offset + skip)
                        .range(it.range.saturating_sub(skip).min(attribute.bytes)),
                    None => source.resources.upload(&ZEROS)?,
                });
        }
        Ok(())
    }

    fn find_bases(&mut self, shader: &Shader, registers: &impl Registers) {
        let stage = match shader.stage() {
            Stage::Hs => mersey_gcn::Stage::Hs,
            Stage::Ls => mersey_gcn::Stage::Ls,
            Stage::Es => mersey_gcn::Stage::Es,
            Stage::Gs => mersey_gcn::Stage::Gs,
            _ => mersey_gcn::Stage::Vs,
        };
        let base = |number: Option<u8>| number.map_or(0, |it| registers.get(stage.user_data(it).0));
        self.first_vertex = base(shader.reflection().base_vertex)
            .wrapping_add(registers.get(Guest::of_console(shader.guest()).index_offset().0));
        self.first_instance = base(shader.reflection().base_instance);
    }

    /// The writes for the set with a number. For push descriptors, `handle` may be null.
    pub fn writes(&mut self, set: u32, handle: vk::DescriptorSet) -> &[vk::WriteDescriptorSet<'_>] {
        self.writes.to(set, handle)
    }

    /// The push constants.
    pub fn pushes(&self) -> impl ExactSizeIterator<Item = Push<'_>> {
        self.pushes.iter().map(|(range, words)| Push {
            range: *range,
            words: &self.words[words.clone()],
        })
    }

    /// The vertex buffers, from binding 0 up.
    pub fn vertex_buffers(&self) -> &[vk::DescriptorBufferInfo] {
        &self.vertex_buffers
    }

    /// The transform feedback buffers, which [`Self::record`] leaves to the caller.
    pub fn streams(&self) -> &[Stream] {
        &self.streams
    }

    /// Allocates the variant's sets from a pool, writes and binds them, pushes the constants and binds the
    /// vertex buffers. `heap` is the heap's set, and may be null if the layout has none.
    ///
    /// # Safety
    ///
    /// The handles are the device's, and no other thread is using the pool or the command buffer, which
    /// is being recorded. The layout is that of the shaders that were last filled in.
    pub unsafe fn record(
        &mut self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        layout: &Layout,
        pool: vk::DescriptorPool,
        heap: vk::DescriptorSet,
    ) -> Result<()> {
        let mut sets = [vk::DescriptorSet::null(); MAX_SETS];
        for (number, set) in sets.iter_mut().enumerate().take(layout.sets.len()) {
            if layout.info.heap_set == Some(number as u32) {
                if heap == *set {
                    invalid!("a shader uses the heap's set, and none was given");
                }
                *set = heap;
            } else if !layout.info.sets[number].is_empty() {
                let info = vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(pool)
                    .set_layouts(&layout.sets[number..=number]);
                // SAFETY: by the caller's promise. One set is asked for, and there is room for it.
                unsafe {
                    let made =
                        (device.fp_v1_0().allocate_descriptor_sets)(device.handle(), &info, set);
                    called("vkAllocateDescriptorSets", made.result())?;
                    device.update_descriptor_sets(self.writes(number as u32, *set), &[]);
                }
            }
        }
        // SAFETY: by the caller's promise, the sets and the ranges are those of the layout.
        unsafe {
            for (number, set) in (0..)
                .zip(sets)
                .filter(|it| it.1 != vk::DescriptorSet::null())
            {
                device.cmd_bind_descriptor_sets(
                    commands,
                    self.bind_point,
                    layout.raw,
                    number,
                    &[set],
                    &[],
                );
            }
            for Push { range, words } in self.pushes() {
                device.cmd_push_constants(
                    commands,
                    layout.raw,
                    range.stage_flags,
                    range.offset,
                    words.align_to().1,
                );
            }
            for (binding, it) in (0..).zip(&self.vertex_buffers) {
                device.cmd_bind_vertex_buffers2(
                    commands,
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
