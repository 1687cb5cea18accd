//! Loads, stores and barriers, and the pointers that they go through.

use mersey_interface::{Cause, Features, HostStage, Resource};
use mersey_ir::{AtomicOp, Inst, Op, ResourceId, Scope, Space, Type, Value};
use mersey_spv::Id;
use mersey_spv::raw::Operand;
use mersey_spv::spirv::{self, Capability, Decoration, MemorySemantics, Op as Spv, StorageClass};

use crate::Writer;

/// How many of the rows that a block has loaded are looked through.
const RECENT_ROWS: usize = 16;

/// What memory is seen as an array of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Uint,
    Float,
    /// Two dwords, for atomics.
    Wide,
}

impl Element {
    pub const COUNT: usize = 3;

    pub fn of(ty: Type) -> Self {
        match ty {
            Type::F32 => Self::Float,
            Type::U32x2 => Self::Wide,
            _ => Self::Uint,
        }
    }

    pub fn bytes(self) -> u32 {
        if self == Self::Wide { 8 } else { 4 }
    }
}

impl Writer<'_> {
    pub(crate) fn element_ty(&mut self, element: Element) -> Id {
        match element {
            Element::Uint => self.ty(Type::U32),
            Element::Float => self.ty(Type::F32),
            Element::Wide => {
                self.spv.capability(Capability::Int64Atomics);
                self.long_ty()
            }
        }
    }

    /// A pointer to a `pointee` within a variable.
    #[inline]
    pub(crate) fn chain(&mut self, class: StorageClass, pointee: Id, path: &[Id]) -> Id {
        let ty = self.pointer_ty(class, pointee);
        self.spv.value(Spv::AccessChain, ty, path)
    }

    pub(crate) fn buffer_pointer(&mut self, id: ResourceId, element: Element, index: Id) -> Id {
        let (ty, zero) = (self.element_ty(element), self.uint(0));
        let mut variable = self.e.layout.uses[usize::from(id.0)].variables[element as usize];
        if variable == Id::default() {
            variable = self.declare_buffer(id, element);
            self.e.layout.uses[usize::from(id.0)].variables[element as usize] = variable;
        }
        self.chain(StorageClass::StorageBuffer, ty, &[variable, zero, index])
    }

    /// A dword of a uniform buffer, which is an array of rows of four. A block loads a row once.
    pub(crate) fn read_uniform(&mut self, id: ResourceId, ty: Type, dword: u32) -> Id {
        let (key, rows) = ((id, dword / 4, ty), &self.e.layout.rows);
        let known = rows
            .iter()
            .rev()
            .take(RECENT_ROWS)
            .find(|it| it.0 == key)
            .map(|it| it.1);
        let row = known.unwrap_or_else(|| {
            let pointer = self.row_pointer(id, ty, dword / 4);
            let row = self.value(Spv::Load, ty.times(4), &[pointer]);
            self.e.layout.rows.push((key, row));
            row
        });
        self.extract(ty, row, dword % 4)
    }

    fn row_pointer(&mut self, id: ResourceId, ty: Type, row: u32) -> Id {
        let element = Element::of(ty);
        let (ty, used) = (self.ty(ty.times(4)), self.e.layout.uses[usize::from(id.0)]);
        let mut variable = used.variables[element as usize];
        if variable == Id::default() {
            let rows = self.uint(used.rows);
            let array = self.spv.distinct_ty(Spv::TypeArray, &[ty, rows]);
            let block = self.block_of(array, 16);
            variable = self.bind(id, StorageClass::Uniform, block);
            self.e.layout.uses[usize::from(id.0)].variables[element as usize] = variable;
        }
        let [zero, row] = [0, row].map(|index| self.uint(index));
        self.chain(StorageClass::Uniform, ty, &[variable, zero, row])
    }

    /// A block whose one member is an array.
    fn block_of(&mut self, array: Id, stride: u32) -> Id {
        let spv = &mut self.spv;
        let block = spv.distinct_ty(Spv::TypeStruct, &[array]);
        spv.decorate(array, Decoration::ArrayStride, &[stride]);
        spv.decorate(block, Decoration::Block, &[]);
        spv.decorate_member(block, 0, Decoration::Offset, &[0]);
        block
    }

    /// A new block that is any number of elements.
    pub(crate) fn block_of_elements(&mut self, element: Element) -> Id {
        let ty = self.element_ty(element);
        let array = self.spv.distinct_ty(Spv::TypeRuntimeArray, &[ty]);
        self.block_of(array, element.bytes())
    }

    fn declare_buffer(&mut self, id: ResourceId, element: Element) -> Id {
        if self.e.layout.blocks[element as usize] == Id::default() {
            self.e.layout.blocks[element as usize] = self.block_of_elements(element);
        }
        let block = self.e.layout.blocks[element as usize];
        let variable = self.bind(id, StorageClass::StorageBuffer, block);
        // Two descriptors may name one memory, so a buffer is only constant if none is written, or
        // if the draw has said that none of those overlaps it.
        let is_read_only = self.module.is_read_only(id);
        let is_ours = matches!(
            self.resource(id),
            Resource::PageTable
                | Resource::HeapTable
                | Resource::Misses
                | Resource::StorageConstants
        );
        let is_list = self.resource(id) == Resource::Misses;
        let (layout, spv) = (&self.e.layout, &mut self.spv);
        let is_written = layout.writes_buffers && !is_ours && !is_read_only;
        let access = match () {
            _ if is_list => Decoration::Restrict,
            _ if is_written => Decoration::Aliased,
            _ => Decoration::NonWritable,
        };
        spv.decorate(variable, access, &[]);
        if is_read_only {
            spv.decorate(variable, Decoration::Restrict, &[]);
        } else if is_written && layout.shares_writes || self.module.is_coherent && !is_ours {
            spv.decorate(variable, Decoration::Coherent, &[]);
        }
        if matches!(self.resource(id), Resource::Buffer { .. })
            && self.host.has(Features::ROBUST_BUFFER_ACCESS2)
        {
            self.require(Features::ROBUST_BUFFER_ACCESS2);
        }
        variable
    }

    /// The element that workgroup or private memory is an array of.
    pub(crate) fn array_element(&self, space: Space) -> Element {
        if space == Space::Shared && self.e.layout.has_wide_share {
            Element::Wide
        } else {
            Element::Uint
        }
    }

    /// A pointer into memory that has no binding, to the element that holds dword `index`.
    pub(crate) fn array_pointer(&mut self, space: Space, index: Id) -> Id {
        let element = self.array_element(space);
        let (ty, module) = (self.element_ty(element), self.module);
        let (class, variable) = match space {
            Space::Input(port) => return self.port_pointer(StorageClass::Input, port, index),
            Space::Output(port) => return self.port_pointer(StorageClass::Output, port, index),
            Space::Private(array) => {
                let at = array as usize;
                if self.e.layout.private[at] == Id::default() {
                    let array_ty = self.array_ty(ty, module.private_dwords[at]);
                    self.e.layout.private[at] = self.global(StorageClass::Private, array_ty, None);
                    self.name(self.e.layout.private[at], || {
                        format!("{array:?}").to_lowercase()
                    });
                }
                (StorageClass::Private, self.e.layout.private[at])
            }
            _ => {
                if self.e.layout.shared == Id::default() {
                    let bytes = 4 * module.all_shared_dwords();
                    self.reserve_shared(bytes, element);
                    let array = self.array_ty(ty, bytes / element.bytes());
                    self.e.layout.shared = self.global(StorageClass::Workgroup, array, None);
                    self.name(self.e.layout.shared, || "lds".into());
                }
                (StorageClass::Workgroup, self.e.layout.shared)
            }
        };
        let index = if element == Element::Wide {
            self.with(Spv::ShiftRightLogical, index, 1)
        } else {
            index
        };
        self.chain(class, ty, &[variable, index])
    }

    /// Each invocation writes the zeros of the margin for itself, so that none needs a barrier.
    pub(crate) fn clear_margin(&mut self) {
        let element = self.array_element(Space::Shared);
        let zero = match element {
            Element::Wide => {
                let ty = self.element_ty(element);
                self.spv.constant(Spv::ConstantNull, ty, Id::NONE)
            }
            _ => self.uint(0),
        };
        for dword in 0..self.module.margin_zeros {
            let index = self.uint(self.module.shared_dwords + dword);
            let pointer = self.array_pointer(Space::Shared, index);
            self.spv.statement(Spv::Store, &[pointer, zero]);
        }
    }

    fn reserve_shared(&mut self, bytes: u32, element: Element) {
        if let Some(workgroup) = &mut self.reflection.workgroup {
            workgroup.shared_bytes = bytes;
        }
        if bytes > self.host.max_shared_bytes {
            let most = self.host.max_shared_bytes;
            self.fail(
                Cause::MissingFeature,
                format!("it needs {bytes} bytes of LDS, and the host has {most}"),
            );
        }
        if element == Element::Wide {
            self.require(Features::SHARED_INT64_ATOMICS);
        }
    }

    pub(crate) fn access(&mut self, value: Value) -> Id {
        let inst = &self.function[value];
        if let Op::Store(_) = inst.op {
            self.queue_store(value);
            return Id::default();
        }
        self.flush_stores();
        match inst.op {
            Op::Load(space, _) => self.load(inst, space),
            Op::Atomic(space, op) => {
                let ty = if self.schedule.is_used(value) {
                    inst.ty
                } else {
                    Type::Void
                };
                self.when(self.condition(inst.args[0]), ty, |writer| {
                    writer.atomic(inst, space, op)
                })
            }
            Op::Barrier(scope) => self.barrier(scope),
            Op::Fence => self.fence(),
            op => unreachable!("{op:?} is no access"),
        }
    }

    /// A load outside its mask reads something harmless, so that it needs no branch.
    fn load(&mut self, inst: &Inst, space: Space) -> Id {
        let (condition, mut index) = (self.condition(inst.args[0]), self.id(inst.args[1]));
        let element = Element::of(inst.ty);

        let is_robust = self.host.has(Features::ROBUST_BUFFER_ACCESS2)
            && matches!(space, Space::Buffer(id) if matches!(self.resource(id), Resource::Buffer { .. }));
        if let Some(condition) = condition.filter(|_| !is_robust) {
            let harmless = self.uint(0);
            index = self.value(Spv::Select, Type::U32, &[condition, index, harmless]);
        }
        let loaded = match space {
            Space::Buffer(id) => {
                let pointer = self.buffer_pointer(id, element, index);
                self.value(Spv::Load, inst.ty, &[pointer])
            }
            _ => self.load_from_array(space, index, inst.ty),
        };
        match condition {
            Some(condition) => {
                let zero = self.null(inst.ty);
                self.value(Spv::Select, inst.ty, &[condition, loaded, zero])
            }
            None => loaded,
        }
    }

    fn load_from_array(&mut self, space: Space, index: Id, ty: Type) -> Id {
        let (element, pointer) = (self.array_element(space), self.array_pointer(space, index));
        let element_ty = self.element_ty(element);
        let mut dword = self.spv.value(Spv::Load, element_ty, &[pointer]);
        if element == Element::Wide {
            dword = self.half_of(dword, index);
        }
        if ty == Type::U32 {
            dword
        } else {
            self.value(Spv::Bitcast, ty, &[dword])
        }
    }

    /// The half of 64 bits that dword `index` is.
    pub(crate) fn half_of(&mut self, wide: Id, index: Id) -> Id {
        let pair = self.value(Spv::Bitcast, Type::U32x2, &[wide]);
        let half = self.with(Spv::BitwiseAnd, index, 1);
        self.value(Spv::VectorExtractDynamic, Type::U32, &[pair, half])
    }

    /// Holds a store back until something must see it, so that those under one mask share an `if`.
    pub(crate) fn queue_store(&mut self, store: Value) {
        let mask = |store: Value| self.function[store].args[0];
        if self
            .e
            .stores
            .last()
            .is_some_and(|&last| mask(last) != mask(store))
        {
            self.flush_stores();
        }
        self.e.stores.push(store);
    }

    #[inline]
    pub(crate) fn flush_stores(&mut self) {
        let Some(&first) = self.e.stores.first() else {
            return;
        };
        self.when(
            self.condition(self.function[first].args[0]),
            Type::Void,
            |writer| {
                for at in 0..writer.e.stores.len() {
                    let inst = &writer.function[writer.e.stores[at]];
                    writer.come_from(inst);
                    match inst.op {
                        Op::Store(space) => writer.store(inst, space),
                        _ => writer.store_texel(inst),
                    }
                }
                Id::default()
            },
        );
        self.e.stores.clear();
    }

    fn store(&mut self, inst: &Inst, space: Space) {
        let (address, value) = (self.id(inst.args[1]), self.id(inst.args[2]));
        let pointer = match space {
            Space::Guest(_) => {
                let pointer = self.device_pointer(inst.args[1], Element::Uint);
                let [access, alignment] = self.device_access();
                return self.spv.statement(
                    Spv::Store,
                    &[pointer.word(), value.word(), access, alignment],
                );
            }
            Space::Buffer(id) => self.buffer_pointer(id, Element::Uint, address),
            _ if self.array_element(space) == Element::Wide => {
                let swap = &inst.with_type(Type::U32);
                self.atomic(swap, space, AtomicOp::Swap);
                return;
            }
            _ => self.array_pointer(space, address),
        };
        self.spv.statement(Spv::Store, &[pointer, value]);
    }

    fn fence(&mut self) -> Id {
        let semantics = MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::UNIFORM_MEMORY
            | MemorySemantics::IMAGE_MEMORY;
        let operands = [self.fence_scope() as u32, semantics.bits()].map(|it| self.uint(it));
        self.spv.statement(Spv::MemoryBarrier, &operands);
        Id::default()
    }

    fn barrier(&mut self, scope: Scope) -> Id {
        if self.module.stage == HostStage::Fragment && !self.host.has(Features::FRAGMENT_SUBGROUPS)
        {
            // A quad has no other way to order its accesses.
            return self.fence();
        }
        // There a barrier orders the outputs, and needs no semantics for that.
        if self.module.stage == HostStage::TessellationControl {
            let operands = [
                spirv::Scope::Workgroup as u32,
                spirv::Scope::Invocation as u32,
                0,
            ]
            .map(|it| self.uint(it));
            self.spv.statement(Spv::ControlBarrier, &operands);
            return Id::default();
        }
        let layout = &self.e.layout;
        let is_compute = self.module.stage == HostStage::Compute;
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE;
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, is_compute);
        semantics.set(MemorySemantics::UNIFORM_MEMORY, layout.writes_buffers);
        semantics.set(MemorySemantics::IMAGE_MEMORY, layout.writes_images);
        let waits = self.may_wait(scope);
        let scope = match scope {
            Scope::Subgroup => spirv::Scope::Subgroup,
            Scope::Workgroup => spirv::Scope::Workgroup,
        };
        let operands =
            [scope as u32, scope as u32, semantics.bits()].map(|operand| self.uint(operand));
        match waits {
            true => self.spv.statement(Spv::ControlBarrier, &operands),
            false => self.spv.statement(Spv::MemoryBarrier, &operands[1..]),
        }
        Id::default()
    }
}
