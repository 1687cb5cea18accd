//! Data that an access moves as 16 bits, two to a register.

use mersey_gcn::Vgpr;
use mersey_ir::{Builder, Op, Type, Value};

use super::Lifter;
use super::alu::convert::truncate_to_half;

/// What some components are. Each is a boolean.
#[derive(Clone, Copy)]
pub(super) struct Numbers {
    pub are_integers: Value,
    pub are_signed: Value,
}

impl Numbers {
    pub const FLOATS: Self = Self {
        are_integers: Value::FALSE,
        are_signed: Value::TRUE,
    };
    pub const UNSIGNED: Self = Self {
        are_integers: Value::TRUE,
        are_signed: Value::FALSE,
    };
}

/// A loaded component in the low 16 bits of a dword, whose other bits may be anything.
pub(super) fn narrowed(b: &mut Builder, component: Value, numbers: Numbers) -> Value {
    let (bits, single) = (b.cast(component, Type::U32), b.cast(component, Type::F32));
    let halves = [truncate_to_half(b, single), b.float(0.0)];
    let half = b.op(Op::PackHalves, Type::U32, halves);
    b.select(numbers.are_integers, bits, half)
}

/// One half of a dword, as the 32 bits of a component.
pub(super) fn widened(b: &mut Builder, dword: Value, index: u8, numbers: Numbers) -> Value {
    let halves = b.op(Op::UnpackHalves, Type::F32x2, [dword]);
    let single = b.extract(halves, index);
    if numbers.are_integers == Value::FALSE {
        return single;
    }
    let offset = 16 * u32::from(index);
    let (signed, unsigned) = (
        b.signed_field(dword, offset, 16),
        b.field(dword, offset, 16),
    );
    let (integer, float) = (
        b.select(numbers.are_signed, signed, unsigned),
        b.cast(single, Type::U32),
    );
    b.select(numbers.are_integers, integer, float)
}

impl Lifter<'_, '_> {
    /// Half number `at` of the registers from `first` on, as the bits of a component.
    pub(super) fn widened(&mut self, first: Vgpr, at: u8, numbers: Numbers) -> Value {
        let dword = self.w.vector(first.plus(at / 2), Type::U32);
        let component = widened(&mut self.w.b, dword, at % 2, numbers);
        self.w.b.cast(component, Type::U32)
    }

    /// Writes the low 16 bits of each value to the halves from number `start` on, and keeps any other half.
    pub(crate) fn set_halves(&mut self, first: Vgpr, start: usize, values: &[Value]) {
        for register in 0..(start + values.len()).div_ceil(2) {
            let vgpr = first.plus(register as u8);
            let halves = [0, 1].map(|half| {
                let (offset, at) = (16 * half as u32, (2 * register + half).wrapping_sub(start));
                let bits = match values.get(at) {
                    Some(&value) => self.w.b.with(Op::Shl, value, offset),
                    None => self.w.vector(vgpr, Type::U32),
                };
                self.w.b.with(Op::BitAnd, bits, 0xffff << offset)
            });
            let dword = self.w.b.apply(Op::BitOr, halves);
            self.w.set_vector(vgpr, dword);
        }
    }
}
