//! Where the local data share lies on the host.

use mersey_gcn::{DataSize, Operand, Rsrc2, Sgpr};
use mersey_interface::Resource;
use mersey_ir::{
    Array, Builder, Caching, Input, Op, Relation, SHARED_MARGIN, Space, Type, Value, wide,
};

use super::Lifter;
use super::barrier::MAILBOX_DWORDS;
use super::memory::{Place, Places};
use super::private_lds::MAX_DWORDS;
use crate::cfg::Route;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Load,
    Store,
}

/// The number of the workgroup in its dispatch.
pub(crate) fn group_number(b: &mut Builder) -> Value {
    (0..3).rev().fold(Value::ZERO, |number, axis| {
        let [count, id] =
            [Input::GroupCount(axis), Input::GroupId(axis)].map(|it| b.input(it, Type::U32));
        let rows = b.apply(Op::Mul, [number, count]);
        b.apply(Op::Add, [rows, id])
    })
}

impl Lifter<'_, '_> {
    /// The bytes of a compute shader's LDS.
    pub(super) fn lds_bytes(&mut self) -> u32 {
        512 * self.state.field(Rsrc2::lds_field(self.program.stage))
    }

    /// The memory that holds a compute shader's LDS, and the dword at which it starts there. If it
    /// does not fit the host's workgroup memory, each group has a slice of a buffer.
    pub(super) fn lds(&mut self) -> (Space, Value) {
        let mailbox = if self.program.has_rendezvous || self.program.turns.is_some() {
            MAILBOX_DWORDS
        } else {
            0
        };
        // An array cannot be empty.
        let dwords = (self.lds_bytes() / 4 + mailbox).max(2);
        if 4 * dwords <= self.host.max_shared_bytes || self.program.route == Route::Serial {
            self.module.shared_dwords = dwords;
            return (Space::Shared, Value::ZERO);
        }
        let space = Space::Buffer(self.module.declare(Resource::lds_overflow(4 * dwords)));
        let group = group_number(&mut self.w.b);
        (space, self.w.b.with(Op::Mul, group, dwords))
    }

    /// The dwords of an access to workgroup memory, at an aligned address that `M0` does not limit.
    /// They are all in range or all out of it.
    pub(super) fn whole_lds_places(&mut self, byte: Value, size: DataSize) -> Places {
        let (bytes, b) = (self.lds_bytes(), &mut self.w.b);
        let (in_range, first) = (b.is(byte, Relation::LT, bytes), b.scaled_down(byte, 2));
        let place = |at: u8| Place {
            space: Space::Shared,
            address: b.with(Op::Add, first, at.into()),
            in_range,
            byte,
        };
        (0..size.dwords()).map(place).collect()
    }

    /// Sends the lanes that are out of range to a margin behind workgroup memory, so that an access
    /// to it needs no mask. Loads find zeros there, and stores have dwords that nobody reads.
    pub(super) fn use_margin(&mut self, places: &mut Places, direction: Direction) {
        let Some(first) = places.first().filter(|it| it.space == Space::Shared) else {
            return;
        };
        let (in_range, byte, count) = (first.in_range, first.byte, places.len());
        let (bytes, margin) = (self.lds_bytes(), self.module.shared_dwords);
        let b = &mut self.w.b;
        let is_whole = b
            .made_by(in_range, Op::UCmp(Relation::LT))
            .is_some_and(|[tested, limit]| tested == byte && b.as_constant(limit) == Some(bytes));
        if !is_whole
            || self.program.route == Route::Serial
            || places[count - 1].in_range != in_range
            || 4 * margin != bytes
            || bytes + 4 * SHARED_MARGIN > self.host.max_shared_bytes
        {
            return;
        }
        self.module.has_shared_margin = true;
        // In units of the access, so that a driver sees that it is aligned.
        let size = count.next_power_of_two().ilog2();
        let unit = b.scaled_down(byte, 2 + size);
        let unit = match direction {
            Direction::Load => {
                self.module.margin_zeros = self.module.margin_zeros.max(count as u32);
                b.with(Op::UMin, unit, margin >> size)
            }
            Direction::Store => {
                let sink = b.uint((margin + SHARED_MARGIN / 2) >> size);
                b.select(in_range, unit, sink)
            }
        };
        let first = b.with(Op::Shl, unit, size);
        for (place, at) in places.iter_mut().zip(0..) {
            (place.address, place.in_range) = (b.with(Op::Add, first, at), Value::TRUE);
        }
    }

    /// As [`Lifter::lds`], for the dwords behind the guest's.
    pub(super) fn mailbox(&mut self) -> (Space, Value) {
        let ((space, first), bytes) = (self.lds(), self.lds_bytes());
        (space, self.w.b.with(Op::Add, first, bytes / 4))
    }

    /// The dwords of an access by a graphics stage, at their [guest addresses](super::private_lds).
    pub(super) fn private_places(&mut self, byte: Value, limit: Value, size: DataSize) -> Places {
        self.memory.has_private_lds = true;
        let b = &mut self.w.b;
        let start = b.with(
            Op::BitAnd,
            byte,
            !(u32::from(size.bytes()).next_power_of_two() - 1),
        );
        let first = b.with(Op::Shr, start, 2);
        let place = |at: u32| Place {
            space: Space::Private(Array::Lds),
            address: b.with(Op::Add, first, at),
            in_range: match b.as_constant(limit) {
                Some(limit) if limit >= 4 * MAX_DWORDS => Value::TRUE,
                _ => {
                    let own = b.with(Op::Add, start, 4 * at);
                    b.test(Op::UCmp(Relation::LT), own, limit)
                }
            },
            byte,
        };
        (0..size.dwords().into()).map(place).collect()
    }

    /// The operand `lds_direct`. `M0` has its address, and above that its width and its sign.
    pub(super) fn read_lds_directly(&mut self) -> Value {
        let m0 = self.w.operand(Operand::Sgpr(Sgpr::M0), Type::U32);
        let address = self.w.b.with(Op::BitAnd, m0, 0xfffc);
        let place = self.unlimited_lds_place(address);
        let dword = self.load(place, Caching::Coherent);
        let b = &mut self.w.b;
        let (code, eight) = (b.field(m0, 16, 2), b.uint(8));
        let code = b.with(Op::UMin, code, 2);
        let width = b.apply(Op::Shl, [eight, code]);
        let fields =
            [Op::SField, Op::UField].map(|op| wide::field(b, op, dword, Value::ZERO, width));
        let sign = b.field(m0, 18, 1);
        let is_signed = b.is(sign, Relation::NE, 0);
        b.select(is_signed, fields[0], fields[1])
    }
}
