//! How each generation reaches storage buffers, storage images and uniform buffers.

use mersey_adreno_isa::field::{DESTINATION, Field, memory::*};
use mersey_adreno_isa::{Opcode, Type};
use mersey_interface::adreno::{Content, Generation};
use mersey_ir::{ResourceId, Value};

use super::Selector;
use crate::code::{Inst, Order};
use crate::operand::Operand;

/// A dword of a buffer or a texel of an image.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub id: ResourceId,
    /// The index of the dword, or the texel's coordinates in a row of registers.
    pub position: Operand,
    pub is_texel: bool,
    /// Which image of an array it is in, if any.
    pub element: Value,
}

/// Each access takes the selector's guard.
pub(super) trait Slots {
    /// Fills `result` with dwords, or with the components of a texel.
    fn load(&self, s: &mut Selector<'_>, element: Element, ty: Type, result: Operand);
    fn store(&self, s: &mut Selector<'_>, element: Element, ty: Type, value: Operand);
    /// `operation` is that of local memory. Gives the old dword.
    fn atomic(
        &self,
        s: &mut Selector<'_>,
        element: Element,
        operation: (Opcode, Type),
        data: &[Operand],
    ) -> Operand;
    fn load_uniform(&self, s: &mut Selector<'_>, binding: u32, dword: u32) -> Operand;
}

pub(super) fn of(generation: Generation) -> &'static dyn Slots {
    if generation == Generation::A4xx {
        &A4xx
    } else {
        &A6xx
    }
}

/// The atomic of one memory that does what `local` does. `first` is its `add`.
pub(super) fn same_atomic(first: Opcode, local: Opcode) -> Opcode {
    Opcode::ALL[first as usize..]
        .iter()
        .copied()
        .find(|it| it.number() == local.number())
        .unwrap_or(first)
}

fn shape(ty: Type, count: u8) -> u64 {
    TYPE.put(ty as u32) | COMPONENTS.put(u32::from(count) - 1)
}

struct A6xx;

/// The mode of a slot that is named by a register, which may differ between lanes.
const NONUNIFORM: u32 = 2;

impl A6xx {
    /// The bits of an access, and the register with its descriptor if that is bindless.
    fn shape(s: &mut Selector<'_>, element: Element, ty: Type, count: u8) -> (u64, Operand) {
        let bits = shape(ty, count)
            | IS_TYPED.put(element.is_texel.into())
            | DIMENSIONS.put(u32::from(element.position.count) - 1);
        if element.element == Value::NONE {
            return (bits | SLOT.put(s.slot(element.id)), Operand::NONE);
        }
        let descriptor = s.descriptor(element.id, element.element);
        (
            bits | SLOT_MODE.put(NONUNIFORM) | IS_BINDLESS.mask(),
            s.register(descriptor),
        )
    }
}

impl Slots for A6xx {
    fn load(&self, s: &mut Selector<'_>, element: Element, ty: Type, result: Operand) {
        let (bits, descriptor) = Self::shape(s, element, ty, result.count);
        let inst = Inst::run(Opcode::LdibB, result, [element.position, descriptor]).with(bits);
        s.access(inst, &[SECOND, SLOT], Order::Load);
    }

    fn store(&self, s: &mut Selector<'_>, element: Element, ty: Type, value: Operand) {
        let (bits, descriptor) = Self::shape(s, element, ty, value.count);
        let sources = [element.position, value, descriptor];
        let inst = Inst::run(Opcode::StibB, Operand::NONE, sources);
        s.access(inst.with(bits), &[SECOND, DESTINATION, SLOT], Order::Effect);
    }

    /// The data follow the result in one row.
    fn atomic(
        &self,
        s: &mut Selector<'_>,
        element: Element,
        (local, ty): (Opcode, Type),
        data: &[Operand],
    ) -> Operand {
        let row = s.fresh(1 + data.len());
        s.assign(row.part(1, data.len()), data);
        let ((bits, descriptor), data) = (Self::shape(s, element, ty, 1), row.part(1, data.len()));
        let (sources, fields): (_, &[_]) = match descriptor {
            Operand::NONE => ([element.position, data, Operand::NONE], &[SECOND]),
            _ => ([element.position, descriptor, data], &[SECOND, SLOT]),
        };
        let inst = Inst::run(same_atomic(Opcode::AtomicBAdd, local), row.at(0), sources).with(bits);
        s.access(inst, fields, Order::Effect);
        row.at(0)
    }

    fn load_uniform(&self, s: &mut Selector<'_>, binding: u32, dword: u32) -> Operand {
        let slots = &mut s.program.uniform_buffers;
        let slot = slots
            .iter()
            .position(|&it| it == binding)
            .unwrap_or(slots.len());
        slots.extend((slot == slots.len()).then_some(binding));
        let (row, result) = (s.register((dword / 4).into()), s.fresh(1));
        let bits = SLOT.put(slot as u32) | TYPE.put(Type::U32 as u32) | DIMENSIONS.put(dword % 4);
        let inst = Inst::run(Opcode::Ldc, result, [row]).with(bits);
        s.access(inst, &[SECOND], Order::Free);
        result
    }
}

struct A4xx;

impl A4xx {
    /// An access names its place twice: by position, and by this address.
    fn address(s: &mut Selector<'_>, at: Element) -> Operand {
        let (id, position, is_texel, element) = (at.id, at.position, at.is_texel, at.element);
        let base = s.slot_constant((id, element), None);
        if !is_texel {
            let offset = s.bytes_of(position);
            return s.alu(Opcode::AddU, [base, offset]);
        }
        (0..position.count).fold(base, |address, axis| {
            let step = s.slot_constant((id, element), Some(axis));
            // A slice may have more than 24 bits of bytes.
            if axis == 2 {
                let offset = s.multiply(position.at(2), step);
                return s.alu(Opcode::AddU, [address, offset]);
            }
            s.alu3(Opcode::MadS24, [step, position.at(axis.into()), address])
        })
    }

    fn shape(s: &Selector<'_>, element: Element, ty: Type, count: u8) -> u64 {
        shape(ty, count)
            | SLOT.put(s.slot_of(element.id, element.element))
            | SLOT_IS_NUMBER.mask()
            | DIMENSIONS.put(if element.is_texel {
                u32::from(element.position.count) - 1
            } else {
                3
            })
    }
}

impl Slots for A4xx {
    fn load(&self, s: &mut Selector<'_>, element: Element, ty: Type, result: Operand) {
        let address = Self::address(s, element);
        let count = if element.is_texel { 1 } else { result.count };
        let bits = Self::shape(s, element, ty, count)
            | IS_TYPED.put(element.is_texel.into())
            | Field::bit(0).mask();
        let inst = Inst::run(
            Opcode::Ldgb,
            result.part(0, count.into()),
            [address, element.position],
        )
        .with(bits);
        s.access(inst, &[FIRST, SECOND], Order::Load);
        if element.is_texel && result.count > 1 {
            s.assign(
                result.part(1, usize::from(result.count) - 1),
                &[0, 0, 1].map(Operand::from),
            );
        }
    }

    fn store(&self, s: &mut Selector<'_>, element: Element, ty: Type, value: Operand) {
        let address = Self::address(s, element);
        let opcode = if element.is_texel {
            Opcode::Stib
        } else {
            Opcode::Stgb
        };
        let bits = Self::shape(s, element, ty, value.count) | IS_TYPED.put(element.is_texel.into());
        let inst = Inst::run(opcode, Operand::NONE, [value, element.position, address]).with(bits);
        s.access(inst, &[VALUE, SECOND, DESTINATION], Order::Effect);
    }

    fn atomic(
        &self,
        s: &mut Selector<'_>,
        element: Element,
        (local, ty): (Opcode, Type),
        data: &[Operand],
    ) -> Operand {
        let (address, data, result) = (Self::address(s, element), s.collect(data), s.fresh(1));
        let opcode = same_atomic(Opcode::AtomicSAdd, local);
        let inst = Inst::run(opcode, result, [data, element.position, address]);
        let inst = inst.with(Self::shape(s, element, ty, 1));
        s.access(inst, &[FIRST, SECOND, VALUE], Order::Effect);
        result
    }

    fn load_uniform(&self, s: &mut Selector<'_>, binding: u32, dword: u32) -> Operand {
        let base = s.constant(Content::Address(binding));
        let (address, result) = (s.with(Opcode::AddU, base, 4 * dword), s.fresh(1));
        s.load_at(Opcode::Ldg, (address, 0), result);
        result
    }
}
