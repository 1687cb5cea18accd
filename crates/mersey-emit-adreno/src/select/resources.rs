//! Bindings and their slots, and the file of constants.

use mersey_adreno_isa::Opcode;
use mersey_interface::adreno::Content;
use mersey_interface::{Access, Binding, Cause, Constant, ConstantPlace, HostStage, Resource};
use mersey_ir::{Op, ResourceId, Space, Value};
use rustc_hash::FxHashMap;

use super::Selector;
use crate::operand::{Kind, Operand};

/// The constants that are kept for what the driver must give, when literals and uniforms fill the
/// rest.
const RESERVE: u32 = 32;
/// On a4xx, the constant with the address of the first slot.
const FIRST_ADDRESS: u32 = 4 * 448;
const MAX_SLOTS: usize = 64;
const MAX_TEXTURES: usize = 112;
const MAX_SAMPLERS: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
struct Use {
    access: Access,
    rows: u32,
    binding: u32,
    slot: u32,
}

#[derive(Debug, Default)]
pub(super) struct Resources {
    uses: Vec<Use>,
    numbers: FxHashMap<Content, u32>,
    next: u32,
}

impl Selector<'_> {
    pub(super) fn constant_count(&self) -> u32 {
        crate::constant_count(self.source.module.stage)
    }

    pub(super) fn declare_resources(&mut self) {
        let Resources {
            uses,
            numbers,
            next,
        } = &mut self.s.resources;
        uses.clear();
        uses.resize(self.source.module.resources.len(), Use::default());
        numbers.clear();
        *next = 0;
        let words = &mut self.reflection.constants.words;
        for &value in self.source.schedule.all() {
            let mut note = |id: ResourceId, access, rows: u32| {
                let used = &mut uses[usize::from(id.0)];
                (used.access, used.rows) = (used.access | access, used.rows.max(rows));
            };
            let (space, access) = match self.function[value].op {
                Op::Constant(word) => {
                    let constant = word.into();
                    words.push(constant);
                    continue;
                }
                Op::Uniform(id, dword) => {
                    note(id, Access::READ, u32::from(dword) / 4 + 1);
                    continue;
                }
                Op::Sample(it, _) | Op::Gather(it, _) | Op::QueryLod(it) => {
                    note(it.sampler, Access::READ, 0);
                    (Space::Image(it.image), Access::READ)
                }
                Op::ImageLoad(id) => (Space::Image(id), Access::READ),
                Op::ImageStore(id) => (Space::Image(id), Access::WRITE),
                Op::Load(space, _) => (space, Access::READ),
                Op::Store(space) => (space, Access::WRITE),
                Op::Atomic(space, _) => (space, Access::ATOMIC),
                _ => continue,
            };
            if let Space::Buffer(id) | Space::Image(id) | Space::Guest(id) = space {
                note(id, access, 0);
                if access != Access::READ {
                    self.writes_buffers |= !matches!(space, Space::Image(_));
                    (self.program.has_side_effects, self.origin) =
                        (true, self.function[value].origin);
                }
            }
        }
        words.sort_unstable();
        words.dedup();
        if self.program.has_side_effects && self.source.module.stage == HostStage::Geometry {
            let message = "a geometry shader runs once for each vertex \
                on Adreno, so it must not write to memory";
            self.fail(Cause::UnsupportedInstruction, message);
        }
        self.number_bindings();
        self.place_words();
    }

    fn number_bindings(&mut self) {
        let (module, program) = (self.source.module, &mut *self.program);
        for (used, (&resource, id)) in self
            .s
            .resources
            .uses
            .iter_mut()
            .zip(module.resources.iter().zip(0..))
            .filter(|it| !it.0.access.is_empty())
        {
            used.binding = self.reflection.bindings.len() as u32;
            let mut binding = Binding::new(0, used.binding, resource, used.access);
            module.complete(&mut binding, ResourceId(id), used.rows);
            self.reflection.bindings.push(binding);
            let count = match resource {
                Resource::HeapArray { length: None, .. } => continue,
                Resource::HeapArray {
                    length: Some(length),
                    ..
                } => length,
                _ => 1,
            };
            let slots = match resource.element() {
                Resource::SampledImage { .. } => &mut program.textures,
                Resource::StorageImage { .. } => &mut program.images,
                Resource::Sampler { .. } => &mut program.samplers,
                Resource::UniformBuffer { .. } => continue,
                _ => &mut program.buffers,
            };
            used.slot = slots.len() as u32;
            slots.extend((0..count).map(|_| used.binding));
        }
        let counts = [
            (
                program.buffers.len() + program.images.len(),
                MAX_SLOTS,
                "storage buffers and images",
            ),
            (program.textures.len(), MAX_TEXTURES, "textures"),
            (program.samplers.len(), MAX_SAMPLERS, "samplers"),
        ];
        for (count, most, what) in counts.into_iter().filter(|it| it.0 > it.1) {
            self.fail(
                Cause::Limit,
                &format!("it has {count} {what}, and there are slots for {most}"),
            );
        }
    }

    /// The words that the CPU computes come first, from `c0.x` on.
    fn place_words(&mut self) {
        let count = self.reflection.constants.words.len() as u32;
        if count + RESERVE > self.constant_count() {
            self.fail(
                Cause::Limit,
                &format!("it reads {count} words of tables, which do not fit among the constants"),
            );
        }
        if count > 0 {
            self.reflection.constants.place = ConstantPlace::Push(0);
        }
        let words = (0..count).map(|at| (at, Content::Word(at)));
        self.program.constants.extend(words);
        self.skip_constants_to(count);
    }

    pub(super) fn resource(&self, id: ResourceId) -> Resource {
        self.source.module.resources[usize::from(id.0)].element()
    }

    /// On a6xx, the index in the bindless set of a binding, or of an `element` of it.
    pub(super) fn descriptor(&mut self, id: ResourceId, element: Value) -> Operand {
        let binding = self.binding(id);
        if !self.program.bindless.contains(&binding) {
            self.program.bindless.push(binding);
        }
        let first = self.constant(Content::Descriptor(binding));
        if element == Value::NONE {
            first
        } else {
            self.alu(Opcode::AddU, [first, self.scalar(element)])
        }
    }

    /// The slot of a binding or, on a4xx, of an `element` of it.
    pub(super) fn slot_of(&self, id: ResourceId, element: Value) -> u32 {
        self.slot(id) + self.function.as_constant(element).unwrap_or(0)
    }

    pub(super) fn binding(&self, id: ResourceId) -> u32 {
        self.s.resources.uses[usize::from(id.0)].binding
    }

    pub(super) fn slot(&self, id: ResourceId) -> u32 {
        let is_image = matches!(self.resource(id), Resource::StorageImage { .. });
        self.s.resources.uses[usize::from(id.0)].slot
            + if is_image {
                self.program.buffers.len() as u32
            } else {
                0
            }
    }

    fn constant_at(&mut self, content: Content, number: u32) -> Operand {
        let number = *self.s.resources.numbers.entry(content).or_insert_with(|| {
            self.program.constants.push((number, content));
            self.program.constant_length = self
                .program
                .constant_length
                .max((number / 4 + 1).next_multiple_of(4));
            number
        });
        Operand::new(Kind::Constant, number)
    }

    pub(super) fn next_constant(&self) -> u32 {
        self.s.resources.next
    }

    /// Takes all the constants below this one.
    pub(super) fn skip_constants_to(&mut self, next: u32) {
        self.s.resources.next = next;
        self.program.constant_length = next.div_ceil(4).next_multiple_of(4);
    }

    /// A constant that the driver gives.
    pub(super) fn constant(&mut self, content: Content) -> Operand {
        let operand = self.constant_at(content, self.s.resources.next);
        self.s.resources.next = self.s.resources.next.max(operand.number + 1);
        if self.s.resources.next > self.constant_count() {
            self.fail(Cause::Limit, "it needs more constants than its stage has");
        }
        operand
    }

    /// As [`Self::constant`], unless the file is nearly full.
    fn spare_constant(&mut self, content: Content) -> Option<Operand> {
        let resources = &self.s.resources;
        (resources.next + RESERVE < self.constant_count()
            || resources.numbers.contains_key(&content))
        .then(|| self.constant(content))
    }

    pub(super) fn literal(&mut self, bits: u32) -> Option<Operand> {
        self.spare_constant(Content::Literal(bits))
    }

    pub(super) fn word(&self, constant: Constant) -> Operand {
        let words = &self.reflection.constants.words;
        let index = words.partition_point(|&it| it < constant);
        Operand::new(Kind::Constant, index as u32)
    }

    pub(super) fn uniform(&mut self, id: ResourceId, dword: u32) -> Operand {
        let binding = self.binding(id);
        self.spare_constant(Content::Uniform(binding, dword))
            .unwrap_or_else(|| self.slots.load_uniform(self, binding, dword))
    }

    /// On a4xx, the workgroup's position, which takes a whole row.
    pub(super) fn group_id_constant(&mut self, axis: u8) -> Operand {
        if !self.s.resources.numbers.contains_key(&Content::GroupId(0)) {
            self.s.resources.next = self.s.resources.next.next_multiple_of(4);
            (0..3).for_each(|axis| _ = self.constant(Content::GroupId(axis)));
            self.s.resources.next += 1;
        }
        self.constant(Content::GroupId(axis))
    }

    /// On a4xx, the address of what a slot holds, or its step along an axis.
    pub(super) fn slot_constant(
        &mut self,
        (id, element): (ResourceId, Value),
        axis: Option<u8>,
    ) -> Operand {
        let binding = self.binding(id);
        let row = FIRST_ADDRESS + 4 * self.slot_of(id, element);
        let element =
            (element != Value::NONE).then(|| (self.slot_of(id, element) - self.slot(id)) as u8);
        let content = match (element, axis) {
            (None, None) => Content::Address(binding),
            (None, Some(axis)) => Content::Step(binding, axis),
            (Some(element), None) => Content::ElementAddress(binding, element),
            (Some(element), Some(axis)) => Content::ElementStep(binding, element, axis),
        };
        self.constant_at(
            content,
            row + axis.map_or(0, |it| [3, 1, 2][usize::from(it)]),
        )
    }
}
