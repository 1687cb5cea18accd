//! Loads, stores and barriers. Neighbouring dwords under one mask become one access.

use mersey_interface::HostStage;

use mersey_adreno_isa::field::{Field, barrier, memory::*};
use mersey_adreno_isa::{Opcode, Type};
use mersey_ir::{Inst as Ir, Op, Relation, Scope, Space, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::slots::Element;
use crate::code::{Inst, Order};
use crate::operand::Operand;

/// How far ahead the load of the next dword is looked for.
const MAX_DISTANCE: usize = 12;
/// The most dwords that the offset of an instruction spans.
const MAX_OFFSET: u32 = 1 << 10;

/// An address as a value plus a number.
pub(super) type Sum = (Value, u32);

/// A store that may yet grow.
pub(super) struct Store {
    space: Space,
    mask: Value,
    address: Value,
    parts: SmallVec<[Operand; 4]>,
}

/// What an access to memory is given.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Slot(Element),
    /// A register with a byte address, and a number of bytes to add.
    Local(Operand, u32),
    Global(Operand),
}

impl Selector<'_> {
    /// Adds an instruction of category 6, under the selector's guard.
    pub(super) fn access(&mut self, inst: Inst, fields: &'static [Field], order: Order) {
        let guard = self.guard.take();
        self.push(Inst {
            fields,
            order,
            guard,
            ..inst
        });
    }

    pub(super) fn load_at(
        &mut self,
        opcode: Opcode,
        (address, offset): (Operand, u32),
        result: Operand,
    ) {
        let address = if address.count < 2 {
            self.register(address)
        } else {
            address
        };
        let bits =
            TYPE.put(Type::U32 as u32) | COUNT.put(result.count.into()) | LOAD_OFFSET.put(offset);
        let inst = Inst::run(opcode, result, [address]).with(bits);
        self.access(inst, &[LOAD_ADDRESS], Order::Load);
    }

    pub(super) fn store_at(
        &mut self,
        opcode: Opcode,
        (address, offset): (Operand, u32),
        value: Operand,
    ) {
        let address = if address.count < 2 {
            self.register(address)
        } else {
            address
        };
        let bits =
            TYPE.put(Type::U32 as u32) | COUNT.put(value.count.into()) | STORE_OFFSET.put(offset);
        let inst = Inst::run(opcode, Operand::NONE, [address, value]).with(bits);
        self.access(inst, &[STORE_ADDRESS, VALUE], Order::Effect);
    }

    pub(super) fn sum(&self, address: Value) -> Sum {
        let number = |value| self.function.as_constant(value);
        match (number(address), self.made_by(address, Op::Add)) {
            (Some(number), _) => (Value::ZERO, number),
            (_, Some([base, offset])) if let Some(offset) = number(offset) => (base, offset),
            _ => (address, 0),
        }
    }

    /// Four times an index.
    pub(super) fn bytes_of(&mut self, index: Operand) -> Operand {
        if self.recent.bytes.0 != index {
            self.recent.bytes = (index, self.with(Opcode::ShlB, index, 2));
        }
        self.recent.bytes.1
    }

    /// The bytes to a dword `first` past `address`, as a register and an offset. Outside `mask`
    /// they are those of `first`.
    pub(super) fn byte_address(
        &mut self,
        address: Value,
        mask: Value,
        first: u32,
    ) -> (Operand, u32) {
        let (index, offset) = match self.sum(address) {
            (base, offset) if mask == Value::TRUE && offset < MAX_OFFSET => (
                if base == Value::ZERO {
                    0.into()
                } else {
                    self.scalar(base)
                },
                offset + first,
            ),
            _ => (
                self.select(self.scalar(mask), self.scalar(address), 0.into()),
                first,
            ),
        };
        let bytes = self.bytes_of(index);
        if offset + 4 <= MAX_OFFSET {
            (bytes, 4 * offset)
        } else {
            (self.with(Opcode::AddU, bytes, 4 * offset), 0)
        }
    }

    /// Where an access goes. Outside `mask`, that is somewhere harmless, except in guest memory.
    pub(super) fn target(&mut self, space: Space, address: Value, mask: Value) -> Target {
        match space {
            Space::Buffer(id) => {
                let index = self.select(self.scalar(mask), self.scalar(address), 0.into());
                Target::Slot(Element {
                    id,
                    position: self.register(index),
                    is_texel: false,
                    element: Value::NONE,
                })
            }
            Space::Image(id) => Target::Slot(self.texel(id, address)),
            Space::Guest(_) => Target::Global(self.device_address(address)),
            _ => {
                self.use_local_memory();
                let (bytes, offset) = self.byte_address(address, mask, 0);
                Target::Local(bytes, offset)
            }
        }
    }

    /// The sum of a page's address and an offset. On a4xx it has 32 bits.
    fn device_address(&mut self, address: Value) -> Operand {
        let [low, high, offset, _] = self.s.values[address];
        let first = self.alu(Opcode::AddU, [low, offset]);
        if !self.is_a6xx() {
            return self.register(first);
        }
        let carry = self.compare(Opcode::CmpsU, Relation::LT, [first, offset]);
        let second = self.alu(Opcode::AddU, [high, carry]);
        self.collect(&[first, second])
    }

    /// Guards the next access by a mask.
    pub(super) fn guard_by(&mut self, mask: Value) {
        self.guard = self.guard_of(mask);
    }

    /// This load, and the later ones of the dwords that follow.
    fn neighbours(&self, value: Value, later: &[Value]) -> SmallVec<[Value; 4]> {
        let first = &self.function[value];
        let ((base, offset), mut run): (Sum, SmallVec<_>) =
            (self.sum(first.args[1]), smallvec![value]);
        for &later in later
            .iter()
            .take(MAX_DISTANCE)
            .take_while(|&&it| !self.function[it].op.has_effect())
        {
            let inst = &self.function[later];
            if run.len() < 4
                && inst.op == first.op
                && inst.args[0] == first.args[0]
                && self.sum(inst.args[1]) == (base, offset.wrapping_add(run.len() as u32))
                && self.scalar(later) == Operand::NONE
            {
                run.push(later);
            }
        }
        run
    }

    pub(super) fn load(&mut self, value: Value, space: Space, later: &[Value]) -> Operand {
        let [mask, address, ..] = self.function[value].args;
        let run = match space {
            _ if self.scalar(value) != Operand::NONE => return self.scalar(value),
            Space::Private(array) => return self.load_private(array, mask, address),
            Space::Input(_) | Space::Output(_) => return self.load_port(space, address),
            // Outside its mask a load reads the first dword, and a buffer may have no more.
            Space::Buffer(_) | Space::Shared if mask == Value::TRUE || space == Space::Shared => {
                self.neighbours(value, later)
            }
            _ => smallvec![value],
        };
        let (target, result) = (self.target(space, address, mask), self.fresh(run.len()));
        match target {
            Target::Slot(element) => self.slots.load(self, element, Type::U32, result),
            Target::Local(bytes, offset) => self.load_at(Opcode::Ldl, (bytes, offset), result),
            Target::Global(address) => {
                self.assign(result, &[0.into()]);
                self.guard_by(mask);
                self.load_at(Opcode::Ldg, (address, 0), result);
                return result;
            }
        }
        for (at, &value) in run.iter().enumerate() {
            self.s.values[value][0] = self.select(self.scalar(mask), result.at(at), 0.into());
        }
        self.scalar(value)
    }

    pub(super) fn queue_store(&mut self, inst: &Ir, space: Space, later: &[Value]) {
        let [mask, address, value, _] = inst.args;
        let (part, (base, offset)) = (self.scalar(value), self.sum(address));
        let follows = self.store.as_ref().is_some_and(|it| {
            let count = it.parts.len() as u32;
            (it.space, it.mask) == (space, mask)
                && matches!(space, Space::Buffer(_) | Space::Shared)
                && count < 4
                && self.sum(it.address) == (base, offset.wrapping_sub(count))
        });
        if !follows {
            self.flush_store();
        }
        self.store
            .get_or_insert(Store {
                space,
                mask,
                address,
                parts: SmallVec::new(),
            })
            .parts
            .push(part);
        if !matches!(space, Space::Buffer(_) | Space::Shared)
            || later
                .iter()
                .take(MAX_DISTANCE)
                .all(|&it| self.function[it].op != inst.op)
        {
            self.flush_store();
        }
    }

    pub(super) fn flush_store(&mut self) {
        let Some(Store {
            space,
            mask,
            address,
            parts,
        }) = self.store.take()
        else {
            return;
        };

        match space {
            Space::Private(array) => self.store_private(array, mask, address, parts[0]),
            Space::Output(port) => self.store_port(port, mask, address, parts[0]),
            _ => {
                let target = self.target(space, address, Value::TRUE);
                let value = self.collect(&parts);
                self.guard_by(mask);
                match target {
                    Target::Slot(element) => self.slots.store(self, element, Type::U32, value),
                    Target::Local(bytes, offset) => {
                        self.store_at(Opcode::Stl, (bytes, offset), value)
                    }
                    Target::Global(address) => self.store_at(Opcode::Stg, (address, 0), value),
                }
            }
        }
    }

    /// A wave needs no `bar`, and the one wave of a patch would hang on it.
    pub(super) fn barrier(&mut self, scope: Scope) {
        let is_hull = self.source.module.stage == HostStage::TessellationControl;
        let (is_global, is_old) = (self.program.has_side_effects || is_hull, !self.is_a6xx());
        let reach = barrier::GLOBAL.put(is_global.into())
            | barrier::LOCAL.put((is_global || is_old).into());
        let fence = Inst::run(Opcode::Fence, Operand::NONE, [])
            .with(reach | barrier::READS.mask() | barrier::WRITES.mask());
        self.access(fence, &[], Order::Effect);
        if scope == Scope::Workgroup && !is_hull {
            let bar = Inst::run(Opcode::Bar, Operand::NONE, [])
                .with(barrier::GLOBAL.mask() | barrier::LOCAL.put(is_old.into()));
            self.access(bar, &[], Order::Effect);
        }
    }
}
