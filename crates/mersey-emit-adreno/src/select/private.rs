//! The arrays that each lane has for itself. A short one lies in registers, which `a0.x` indexes,
//! and on a6xx a long one in private memory. One that only numbers index is just so many variables.

use mersey_adreno_isa::{Opcode, Register, Type};
use mersey_interface::Cause;
use mersey_ir::{Array, Op, Space, Value};

use super::Selector;
use crate::code::{Home, Inst, move_types};
use crate::operand::{Kind, Operand};

/// The most registers that arrays take on a6xx.
const MAX_CELLS: u32 = 32;
/// The longest array that is taken apart, if only numbers index it.
const MAX_SCALARS: u32 = 128;

#[derive(Clone, Copy, Default)]
enum Storage {
    #[default]
    None,
    Registers(Operand),
    /// From this dword of private memory.
    Memory(u32),
}

#[derive(Default)]
pub(super) struct Arrays([Storage; Array::COUNT]);

impl Selector<'_> {
    pub(super) fn place_arrays(&mut self, budget: u32) {
        let mut room = if self.is_a6xx() {
            MAX_CELLS.min(budget / 3)
        } else {
            Register::SHARED
        };
        for (at, &dwords) in self.source.module.private_dwords.iter().enumerate().rev() {
            self.arrays.0[at] = match room.checked_sub(dwords) {
                _ if dwords == 0 => continue,
                _ if dwords <= MAX_SCALARS && !self.is_indexed(at) => {
                    // Variables that are made in turn have cells in a row.
                    let first = self.zeroed(1, Home::Anywhere);
                    (1..dwords).for_each(|_| _ = self.zeroed(1, Home::Anywhere));
                    Storage::Registers(first.part(0, dwords as usize))
                }
                Some(rest) => {
                    room = rest;
                    Storage::Registers(self.zeroed(dwords as usize, Home::Registers))
                }
                None => {
                    self.program.private_bytes += 4 * dwords;
                    Storage::Memory(self.program.private_bytes / 4 - dwords)
                }
            };
        }
    }

    /// Whether an access to the array of this number has an index that is no number.
    fn is_indexed(&self, array: usize) -> bool {
        self.source.schedule.all().iter().any(|&value| {
            let inst = &self.function[value];
            let (Op::Load(space, _) | Op::Store(space) | Op::Atomic(space, _)) = inst.op else {
                return false;
            };
            matches!(space, Space::Private(it) if it as usize == array)
                && self.sum(inst.args[1]).0 != Value::ZERO
        })
    }

    /// An element of an array in registers, and what is added to `a0.x` for it. Accesses that
    /// differ by a number share that.
    fn element(&mut self, array: Operand, address: Value) -> (Operand, i16) {
        let (base, offset) = match self.sum(address) {
            (Value::ZERO, index) => {
                return (array.at(index.min(u32::from(array.count) - 1) as usize), 0);
            }
            (base, offset) if offset < array.count.into() => (base, offset),
            _ => (address, 0),
        };
        let index = self.scalar(base);
        if std::mem::replace(&mut self.recent.address, index) != index {
            let half = self.truncate(index, Type::U32, Type::S16);
            self.push(
                Inst::run(Opcode::Mov, Operand::ADDRESS, [half])
                    .with(move_types(Type::S16, Type::S16)),
            );
        }
        (
            Operand {
                kind: Kind::Indexed,
                ..array
            },
            offset as i16,
        )
    }

    fn storage(&mut self, array: Array) -> Storage {
        let storage = self.arrays.0[array as usize];
        if matches!(storage, Storage::Memory(_)) && !self.is_a6xx() {
            let message = "its scratch memory does not fit in the registers of an a4xx, \
                which has no private memory";
            self.fail(Cause::Limit, message);
        }
        storage
    }

    pub(super) fn load_private(&mut self, array: Array, mask: Value, address: Value) -> Operand {
        let result = self.fresh(1);
        match self.storage(array) {
            Storage::None => 0.into(),
            Storage::Registers(cells) => {
                let (element, offset) = self.element(cells, address);
                let guard = self.guard_of(mask);
                if guard.is_some() {
                    self.assign(result, &[0.into()]);
                }
                self.push(Inst {
                    offset,
                    guard,
                    ..Inst::copy(result, element)
                });
                result
            }
            Storage::Memory(first) => {
                let bytes = self.byte_address(address, mask, first);
                self.load_at(Opcode::Ldp, bytes, result);
                self.select(self.scalar(mask), result, 0.into())
            }
        }
    }

    pub(super) fn store_private(
        &mut self,
        array: Array,
        mask: Value,
        address: Value,
        value: Operand,
    ) {
        let value = self.register(value);
        match self.storage(array) {
            Storage::None => {}
            Storage::Registers(cells) => {
                let (element, offset) = self.element(cells, address);
                let guard = self.guard_of(mask);
                self.push(Inst {
                    offset,
                    guard,
                    ..Inst::copy(element, value)
                });
            }
            Storage::Memory(first) => {
                let bytes = self.byte_address(address, Value::TRUE, first);
                self.guard_by(mask);
                self.store_at(Opcode::Stp, bytes, value);
            }
        }
    }
}
