//! What the shader uses, found before any code is written: its bindings and its constants.

use mersey_interface::{
    Access, Binding, Cause, Constant, ConstantPlace, Features, HostStage, Resource, StageLayout,
};
use mersey_ir::{Array, Caching, Op, ResourceId, Space, Type, UNIFORM_DWORDS, Word};
use mersey_spv::Id;
use mersey_spv::spirv::{Decoration, Op as Spv, StorageClass};
use smallvec::SmallVec;

use crate::Writer;
use crate::memory::Element;

/// A resource of the module.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Use {
    pub access: Access,
    set: u32,
    binding: u32,
    /// For a uniform buffer, the rows of 16 bytes that are read.
    pub rows: u32,
    /// A variable for each type that a buffer is seen as. Another resource has only the first.
    pub variables: [Id; Element::COUNT],
}

#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// By [`ResourceId`], and then the buffer of constants and the flag for an overrun.
    pub uses: Vec<Use>,
    /// The constants, each with the type that it is first read as.
    constants: Vec<(Word, Type)>,
    push_constants: Id,
    /// The rows of uniform buffers that the block being written has loaded.
    pub rows: Vec<((ResourceId, u32, Type), Id)>,
    pub writes_buffers: bool,
    pub writes_images: bool,
    /// Invocations may read what others have written.
    pub shares_writes: bool,
    /// Workgroup memory has 64-bit atomics, so it is an array of that width.
    pub has_wide_share: bool,
    /// The variables of workgroup and private memory, and the block type for each element.
    pub shared: Id,
    pub private: [Id; Array::COUNT],
    pub blocks: [Id; Element::COUNT],
    /// The block type for each element of guest memory.
    pub pages: [Id; Element::COUNT],
}

fn constant_name(constant: Constant) -> String {
    match constant {
        Constant::Word(slot) => format!("word{}", slot.0),
        Constant::Register(offset) => format!("register_{offset:x}"),
        Constant::BufferSkip(slot) => format!("buffer{}_skip", slot.0),
        Constant::BufferBytes(slot) => format!("buffer{}_bytes", slot.0),
        Constant::BufferStride(slot) => format!("buffer{}_stride", slot.0),
        Constant::BufferEnd(slot) => format!("buffer{}_end", slot.0),
        Constant::RecordEnd(slot) => format!("buffer{}_record_end", slot.0),
        Constant::LastRecord(slot) => format!("buffer{}_last_record", slot.0),
        Constant::DivisorFactor(offset) => format!("divisor_{offset:x}_factor"),
        Constant::DivisorShift(offset) => format!("divisor_{offset:x}_shift"),
        Constant::IsBound(slot) => format!("descriptor{}_is_bound", slot.0),
        Constant::TargetScale(axis) => format!("scale{axis}"),
        Constant::InverseTargetScale(axis) => format!("inverse_scale{axis}"),
        _ => "constant".into(),
    }
}

fn resource_name(resource: Resource) -> String {
    match resource {
        Resource::Buffer { descriptor, .. } => format!("buffer{}", descriptor.0),
        Resource::SampledImage { descriptor, .. } => format!("texture{}", descriptor.0),
        Resource::StorageImage { descriptor, .. } => format!("image{}", descriptor.0),
        Resource::Sampler { descriptor, .. } => format!("sampler{}", descriptor.0),
        Resource::UniformBuffer { descriptor, .. } => format!("uniforms{}", descriptor.0),
        Resource::HeapArray { array, .. } => format!("heap{}", array.binding()),
        Resource::HeapTable => "heap_table".into(),
        Resource::Misses => "misses".into(),
        Resource::Pages => "pages".into(),
        Resource::LdsOverflow { .. } => "lds".into(),
        Resource::Tickets => "tickets".into(),
        Resource::Gds => "gds".into(),
        Resource::Overrun => "overrun".into(),
        Resource::Arguments => "arguments".into(),
        Resource::Indices => "indices".into(),
        Resource::Exports => "exports".into(),
        Resource::PageTable => "page_table".into(),
        _ => "constants".into(),
    }
}

impl Layout {
    fn note(&mut self, id: ResourceId, access: Access) {
        self.uses[usize::from(id.0)].access |= access;
    }

    fn note_uniform(&mut self, id: ResourceId, dword: u32) {
        self.note(id, Access::READ);
        let rows = &mut self.uses[usize::from(id.0)].rows;
        *rows = (*rows).max(dword / 4 + 1);
    }

    fn note_space(&mut self, space: Space, access: Access) {
        let writes = access != Access::READ;
        match space {
            Space::Buffer(id) | Space::Guest(id) => {
                self.note(id, access);
                self.writes_buffers |= writes;
            }
            Space::Image(id) => {
                self.note(id, access);
                self.writes_images |= writes;
            }

            _ => {}
        }
    }
}

impl Writer<'_> {
    pub(crate) fn survey(&mut self) {
        let (old, new) = (std::mem::take(&mut self.e.layout), &mut self.e.layout);
        (new.uses, new.constants, new.rows) = (old.uses, old.constants, old.rows);
        new.uses.clear();
        new.uses
            .resize(self.module.resources.len() + 2, Use::default());
        new.constants.clear();
        new.shares_writes = self.module.is_coherent;
        self.e.interface.reset();
        let resources = &self.module.resources;

        for &value in self.schedule.all() {
            let (inst, layout) = (&self.function[value], &mut self.e.layout);
            match inst.op {
                Op::Constant(constant) => layout.constants.push((constant, inst.ty)),
                Op::Uniform(id, dword) => layout.note_uniform(id, dword.into()),
                Op::Load(space, caching) => {
                    layout.note_space(space, Access::READ);
                    layout.shares_writes |= caching == Caching::Coherent && space != Space::Shared;
                }
                // No access of the guest's can meet one to the list.
                Op::Store(Space::Buffer(id))
                    if resources[usize::from(id.0)] == Resource::Misses =>
                {
                    layout.note(id, Access::WRITE);
                    self.reflection.can_miss = true;
                }
                Op::Atomic(Space::Buffer(id), _)
                    if resources[usize::from(id.0)] == Resource::Misses =>
                {
                    layout.note(id, Access::ATOMIC)
                }
                Op::Store(space) => layout.note_space(space, Access::WRITE),
                Op::Atomic(space, _) => {
                    layout.note_space(space, Access::ATOMIC);
                    layout.has_wide_share |= space == Space::Shared && inst.ty == Type::U32x2;
                }
                Op::Barrier(_) | Op::Fence => layout.shares_writes = true,
                Op::Sample(sampling, _) | Op::Gather(sampling, _) | Op::QueryLod(sampling) => {
                    layout.note(sampling.image, Access::READ);
                    layout.note(sampling.sampler, Access::READ);
                }
                Op::ImageLoad(id) => layout.note(id, Access::READ),
                Op::ImageStore(id) => layout.note_space(Space::Image(id), Access::WRITE),
                Op::Export(output) => self.note_export(output),
                Op::Input(input) => self.e.interface.note_input(input),
                _ => {}
            }
        }
        if self.options.flags_overrun
            && self.options.loop_turns.is_some()
            && self
                .function
                .blocks()
                .any(|(_, it)| it.heads_loop.is_some())
        {
            let flag = Space::Buffer(self.overrun_flag());
            self.e.layout.note_space(flag, Access::WRITE);
        }
        if self.e.layout.writes_buffers || self.e.layout.writes_images || self.reflection.can_miss {
            match self.module.stage {
                HostStage::Fragment => self.require(Features::FRAGMENT_STORES),
                HostStage::Compute => {}
                _ => self.require(Features::VERTEX_STORES),
            }
        }
        self.place_constants();
        self.number_bindings();
    }

    fn place_constants(&mut self) {
        let constants = &mut self.e.layout.constants;
        if constants.is_empty() {
            return;
        }
        constants.sort_unstable_by_key(|&(constant, ty)| (constant, ty as u8));
        constants.dedup_by_key(|&mut (constant, _)| constant);
        self.reflection.constants.words = constants.iter().map(|&(word, _)| word.into()).collect();
        let place = &self.options.layout[self.module.stage];
        let (offset, room) = (place.push_offset, place.push_bytes / 4);
        if constants.len() > room as usize {
            let last = constants.len() as u32 - 1;
            if last >= UNIFORM_DWORDS {
                self.fail(
                    Cause::Limit,
                    format!("it reads more than {UNIFORM_DWORDS} words of tables"),
                );
            }
            self.reflection.constants.place = ConstantPlace::Buffer;
            return self.e.layout.note_uniform(self.constants_buffer(), last);
        }
        self.reflection.constants.place = ConstantPlace::Push(offset);
        let count = constants.len();
        let members: SmallVec<[Id; 32]> = (0..count)
            .map(|at| self.ty(self.e.layout.constants[at].1))
            .collect();
        let block = self.spv.distinct_ty(Spv::TypeStruct, &members);
        self.spv.decorate(block, Decoration::Block, &[]);
        for (&(constant, _), member) in self.e.layout.constants.iter().zip(0..) {
            self.spv
                .decorate_member(block, member, Decoration::Offset, &[offset + 4 * member]);
            if self.options.debug_names {
                self.spv
                    .member_name(block, member, &constant_name(constant.into()));
            }
        }
        self.e.layout.push_constants = self.global(StorageClass::PushConstant, block, None);
        self.name(self.e.layout.push_constants, || "constants".into());
    }

    fn constants_buffer(&self) -> ResourceId {
        ResourceId(self.module.resources.len() as u16)
    }

    pub(crate) fn overrun_flag(&self) -> ResourceId {
        ResourceId(self.constants_buffer().0 + 1)
    }

    pub(crate) fn resource(&self, id: ResourceId) -> Resource {
        self.module
            .resources
            .get(usize::from(id.0))
            .copied()
            .unwrap_or_else(|| match self.stage_layout().uniform_buffers {
                _ if id == self.overrun_flag() => Resource::Overrun,
                0 => Resource::StorageConstants,
                _ => Resource::Constants,
            })
    }

    fn stage_layout(&self) -> &StageLayout {
        &self.options.layout[self.module.stage]
    }

    fn number_bindings(&mut self) {
        let (module, place) = (self.module, *self.stage_layout());
        let (mut used, mut in_heap) = (0, 0);
        for (_, at) in self
            .e
            .layout
            .uses
            .iter()
            .zip(0..)
            .filter(|it| !it.0.access.is_empty())
        {
            match module.resources.get(at).and_then(Resource::heap_binding) {
                Some(_) => in_heap += 1,
                None => used += 1,
            }
        }
        let heap_set = self.options.heap_set;
        if in_heap > 0 && heap_set == place.set {
            return self.fail(
                Cause::BadState,
                format!("it needs the heap, whose set {heap_set} is also that of its stage"),
            );
        }
        let span = (used as u32).checked_mul(place.binding_step);
        if used > place.max_bindings as usize
            || span
                .and_then(|it| it.checked_add(place.first_binding))
                .is_none()
        {
            return self.fail(
                Cause::Limit,
                format!("it needs {used} bindings, and the layout has no room for them"),
            );
        }
        self.reflection.bindings.reserve_exact(used + in_heap);
        let mut next = place.first_binding;
        for at in 0..self.e.layout.uses.len() {
            let resource = self.resource(ResourceId(at as u16));
            let used = &mut self.e.layout.uses[at];
            if used.access.is_empty() {
                continue;
            }
            (used.set, used.binding) = resource
                .heap_binding()
                .map_or((place.set, next), |it| (heap_set, it));
            next += place.binding_step * u32::from(used.set == place.set);
            let mut binding = Binding::new(used.set, used.binding, resource, used.access);
            module.complete(&mut binding, ResourceId(at as u16), used.rows);
            self.reflection.bindings.push(binding);
        }
    }

    /// Lists an image and a sampler as used together.
    pub(crate) fn note_pair(&mut self, image: ResourceId, sampler: ResourceId) {
        let pair = [image, sampler]
            .map(|id| self.e.layout.uses[usize::from(id.0)].binding)
            .into();
        if !self.reflection.sampled_pairs.contains(&pair) {
            if self.reflection.sampled_pairs.is_empty() {
                self.reflection
                    .sampled_pairs
                    .reserve_exact(self.reflection.bindings.len());
            }
            self.reflection.sampled_pairs.push(pair);
        }
    }

    /// Declares a variable for a resource.
    pub(crate) fn bind(&mut self, id: ResourceId, class: StorageClass, ty: Id) -> Id {
        let (variable, resource) = (self.global(class, ty, None), self.resource(id));
        let Use { set, binding, .. } = self.e.layout.uses[usize::from(id.0)];
        self.spv
            .decorate(variable, Decoration::DescriptorSet, &[set]);
        self.spv.decorate(variable, Decoration::Binding, &[binding]);
        self.name(variable, || resource_name(resource));
        variable
    }

    pub(crate) fn read_constant(&mut self, constant: Word, ty: Type) -> Id {
        let constants = &self.e.layout.constants;
        let at = constants.partition_point(|&(other, _)| other < constant);
        let stored = constants[at].1;
        let pointer = match self.reflection.constants.place {
            ConstantPlace::Buffer if self.stage_layout().uniform_buffers == 0 => {
                let index = self.uint(at as u32);
                self.buffer_pointer(self.constants_buffer(), Element::of(stored), index)
            }
            ConstantPlace::Buffer => {
                return self.read_uniform(self.constants_buffer(), ty, at as u32);
            }
            _ => {
                let (member, index) = (self.ty(stored), self.uint(at as u32));
                let path = &[self.e.layout.push_constants, index];
                self.chain(StorageClass::PushConstant, member, path)
            }
        };
        let value = self.value(Spv::Load, stored, &[pointer]);
        if stored == ty {
            value
        } else {
            self.value(Spv::Bitcast, ty, &[value])
        }
    }
}
