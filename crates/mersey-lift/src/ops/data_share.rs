//! Data share instructions: LDS, GDS and counters.

use mersey_gcn::{self as gcn, DataShare, DataSize, DsOperation, Layout, Operand, Sgpr};
use mersey_interface::{Cause, Resource};
use mersey_ir::{
    Address, AtomicOp, Caching, Input, Op, Region, Relation, Size, Space, Type, Value,
};
use smallvec::SmallVec;

use super::Lifter;
use super::lds::Direction;
use super::memory::{Place, Places};
use crate::registers::Half;
use crate::rings::layout::lds_is_ring;

const GDS_BYTES: u32 = 1 << 16;

/// One of the two data shares.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Share {
    Local,
    Global,
}

impl Lifter<'_, '_> {
    fn m0(&mut self) -> Value {
        self.w.operand(Operand::Sgpr(Sgpr::M0), Type::U32)
    }

    /// The dwords of `size` at byte `address` of a share. Those at or beyond byte `limit` are out
    /// of range, as are those beyond the share itself.
    fn share_places(
        &mut self,
        share: Share,
        address: Value,
        limit: Value,
        size: DataSize,
    ) -> Places {
        let (space, start, base, bytes) = match share {
            Share::Global => {
                let (m0, space) = (self.m0(), Space::Buffer(self.module.declare(Resource::Gds)));
                (
                    space,
                    Value::ZERO,
                    self.w.b.with(Op::Shr, m0, 16),
                    GDS_BYTES,
                )
            }
            Share::Local if self.program.has_workgroup() => {
                let (space, start) = self.lds();
                (space, start, Value::ZERO, self.lds_bytes())
            }
            Share::Local if lds_is_ring(self.program, self.state) => {
                return self.ring_places(address, size.dwords(), 4);
            }
            Share::Local => return self.private_places(address, limit, size),
        };
        let region = if share == Share::Global {
            Region::Gds
        } else {
            Region::Lds
        };
        let extent = Size::in_share(size.bytes());
        self.touch(region, Address::Bytes([address, base]), extent);
        let b = &mut self.w.b;
        let alignment = u32::from(size.bytes()).next_power_of_two();
        let address = if alignment > 4 {
            b.with(Op::BitAnd, address, !(alignment - 1))
        } else {
            address
        };
        if space == Space::Shared && b.as_constant(limit).is_some_and(|limit| limit >= bytes) {
            return self.whole_lds_places(address, size);
        }
        let bytes = b.uint(bytes);
        let room = b.apply(Op::Sub, [bytes, base]);
        let limit = b.apply(Op::UMin, [limit, room]);
        let byte = b.apply(Op::Add, [address, base]);
        // An address is rounded down before it is checked, which comes to rounding the limit up.
        let unit = alignment.min(4) - 1;
        let limit = b.with(Op::Add, limit, unit);
        let limit = b.with(Op::BitAnd, limit, !unit);
        let first = b.with(Op::Shr, byte, 2);
        let first = b.apply(Op::Add, [first, start]);
        let place = |at: u32| {
            let spare = b.with(Op::UMax, limit, 4 * at);
            let limit = b.with(Op::Sub, spare, 4 * at);
            let in_range = b.test(Op::UCmp(Relation::LT), address, limit);
            Place {
                space,
                address: b.with(Op::Add, first, at),
                in_range,
                byte,
            }
        };
        (0..size.dwords().into()).map(place).collect()
    }

    /// A dword of LDS that `M0` does not limit.
    pub(super) fn unlimited_lds_place(&mut self, address: Value) -> Place {
        let all = self.w.b.uint(u32::MAX);
        self.share_places(Share::Local, address, all, DataSize::B32)[0]
    }

    /// The dwords of a flat access that has turned out to be to LDS.
    pub(super) fn flat_lds_places(&mut self, address: Value, size: DataSize) -> Places {
        self.places_of(Share::Local, address, 0, size)
    }

    /// The dwords of an access of `size` at `offset` bytes from `address`. `M0` limits them, but for GFX10's LDS.
    fn places_of(&mut self, share: Share, address: Value, offset: u32, size: DataSize) -> Places {
        let m0 = self.m0();
        let b = &mut self.w.b;
        let limit = match share {
            Share::Global => b.with(Op::BitAnd, m0, 0xffff),
            Share::Local if self.guest.isa.is_rdna() => b.uint(u32::MAX),
            Share::Local => m0,
        };
        let address = b.with(Op::Add, address, offset);
        self.share_places(share, address, limit, size)
    }

    pub(super) fn data_share(&mut self, fields: &DataShare, operation: DsOperation) {
        let share = if fields.gds {
            Share::Global
        } else {
            Share::Local
        };
        let offset = u32::from(fields.offset);
        let address = match operation {
            DsOperation::Nop => return,
            DsOperation::Swizzle => return self.swizzle(fields),
            DsOperation::Push | DsOperation::Pull => return self.permute(fields, operation),
            DsOperation::Append => return self.count(share, fields, AtomicOp::Add),
            DsOperation::Consume => return self.count(share, fields, AtomicOp::Sub),
            DsOperation::OrderedCount => return self.ordered_count(fields),
            DsOperation::WaveSync => {
                let message = "Vulkan cannot make one workgroup wait for another, so none waits";
                return self.approximate(Cause::Ordering, message);
            }
            _ if self.inst().opcode.signature().layout == Layout::AddsLane => self.lane_address(),
            _ => self.w.vector(fields.address, Type::U32),
        };
        let paired = |lifter: &mut Self, size, stride: gcn::Stride| {
            let offsets = fields
                .offsets()
                .map(|offset| u32::from(offset) * stride.bytes(size));
            offsets.map(|offset| lifter.places_of(share, address, offset, size))
        };
        let mut results: SmallVec<[Value; 4]> = SmallVec::new();
        match operation {
            DsOperation::Read(size) => {
                let mut places = self.places_of(share, address, offset, size);
                self.use_margin(&mut places, Direction::Load);
                results = self.load_sized(&places, size, Caching::Coherent);
            }
            DsOperation::Write(size) => {
                let mut places = self.places_of(share, address, offset, size);
                self.use_margin(&mut places, Direction::Store);
                self.store_sized(&places, size, fields.data[0]);
            }
            DsOperation::Read2(size, stride) => {
                for mut places in paired(self, size, stride) {
                    self.use_margin(&mut places, Direction::Load);
                    results.extend(self.load_sized(&places, size, Caching::Coherent));
                }
            }
            DsOperation::Write2(size, stride) => {
                for (mut places, data) in paired(self, size, stride).into_iter().zip(fields.data) {
                    self.use_margin(&mut places, Direction::Store);
                    self.store_sized(&places, size, data);
                }
            }
            DsOperation::Exchange2(size, stride) => {
                for (places, data) in paired(self, size, stride).iter().zip(fields.data) {
                    let value = self.atomic_data(data, size);
                    let data = [value, Value::NONE];
                    results.extend(self.atomic(places[0], gcn::AtomicOp::Swap, data));
                }
            }
            DsOperation::Atomic { op, size, returns } => {
                let place = self.places_of(share, address, offset, size)[0];
                let first = self.atomic_data(fields.data[0], size);
                let operands = match op {
                    _ if op.operands() == 1 => [first, Value::NONE],
                    gcn::AtomicOp::Wrap => [first, self.atomic_data(fields.data[1], size)],
                    _ => [self.atomic_data(fields.data[1], size), first],
                };
                let old = self.atomic(place, op, operands);
                results.extend(old.into_iter().filter(|_| returns));
            }
            DsOperation::AtomicSrc2 { op, size } => {
                let [target, source] = self.second_address(address, fields.offset);
                let places = self.places_of(share, source, 0, size);
                let data = self.load_sized(&places, size, Caching::Coherent);
                let place = self.places_of(share, target, 0, size)[0];
                let value = self.w.b.vector(&data);
                self.atomic(place, op, [value, Value::NONE]);
            }
            _ => {}
        }
        self.set_vectors(fields.vdst, &results);
    }

    /// The two addresses of a `_src2` operation. The second is a signed number of dwords from the
    /// first, taken from the offset, or from the top of the address if the offset's top bit is set.
    fn second_address(&mut self, address: Value, offset: u16) -> [Value; 2] {
        let b = &mut self.w.b;
        let (first, dwords) = match offset as i16 {
            ..0 => (b.field(address, 0, 17), b.with(Op::Sar, address, 17)),
            offset => (address, b.uint((i32::from(offset) << 17 >> 17) as u32)),
        };
        let bytes = b.with(Op::Shl, dwords, 2);
        [first, b.apply(Op::Add, [first, bytes])]
    }

    /// Has the first active lane apply `op` to a counter, and gives every lane the old value.
    fn update_once(&mut self, place: Place, op: AtomicOp, amount: Value) -> Value {
        let (lanes, exec) = (self.writing(place), self.w.exec());
        let b = &mut self.w.b;
        let first = b.apply(Op::Elect, [exec]);
        let lanes = b.and(lanes, first);
        let atomic = Op::Atomic(place.space, op);
        let old = b.op(atomic, Type::U32, [lanes, place.address, amount]);
        // The opcode promises slots in the order of lanes, so this is not the read that ends a compiler's
        // own atomic for the wave, which may be split.
        let (first, last) = (b.op(Op::FirstLane, Type::U32, [exec]), b.lanes() - 1);
        let first = b.with(Op::BitAnd, first, last);
        b.apply(Op::ReadLane, [old, first])
    }

    /// `ds_append` and `ds_consume`.
    fn count(&mut self, share: Share, fields: &DataShare, op: AtomicOp) {
        let base = match share {
            Share::Local if self.guest.isa.is_rdna() => self.lds_base(),
            _ => Value::ZERO,
        };
        let place = self.places_of(share, base, fields.offset.into(), DataSize::B32)[0];
        let exec = self.w.exec();
        let active = [Half::Low, Half::High].map(|half| self.w.ballot(half, exec));
        let amount = self.w.b.count_bits(active);
        let old = self.update_once(place, op, amount);
        self.w.set_vector(fields.vdst, old);
    }

    /// Adds the value of the first active lane to a counter, or swaps it in. GFX10 may name up to four
    /// counters in a row, and each of as many lanes then has its own.
    fn ordered_count(&mut self, fields: &DataShare) {
        let [offset, control] = fields.offsets();
        let last = if self.guest.isa.is_rdna() {
            control >> 6
        } else {
            0
        };
        let op = if control & 0x10 == 0 {
            AtomicOp::Add
        } else {
            AtomicOp::Swap
        };
        let (value, exec) = (self.w.vector(fields.address, Type::U32), self.w.exec());
        let b = &mut self.w.b;
        let own = if last == 0 {
            Value::ZERO
        } else {
            b.input(Input::Lane, Type::U32)
        };
        let bytes = b.with(Op::Shl, own, 2);
        let (address, all) = (b.with(Op::Add, bytes, offset.into()), b.uint(u32::MAX));
        let place = self.share_places(Share::Global, address, all, DataSize::B32)[0];
        let old = self.in_turn(|it| {
            if last == 0 {
                let amount = it.w.b.apply(Op::ReadFirstLane, [value, exec, Value::ZERO]);
                return it.update_once(place, op, amount);
            }
            let (lanes, b) = (it.writing(place), &mut it.w.b);
            let has_counter = b.is(own, Relation::LE, last.into());
            let args = [b.and(lanes, has_counter), place.address, value];
            b.op(Op::Atomic(place.space, op), Type::U32, args)
        });
        self.w.set_vector(fields.vdst, old);
    }

    /// Where an access to LDS starts whose address is in no VGPR.
    fn lds_base(&mut self) -> Value {
        let m0 = self.m0();
        self.w.b.with(Op::BitAnd, m0, 0xffff)
    }

    /// The address of the lane's dword, in a row that starts there.
    fn lane_address(&mut self) -> Value {
        let (base, b) = (self.lds_base(), &mut self.w.b);
        let lane = b.input(Input::Lane, Type::U32);
        let own = b.with(Op::Shl, lane, 2);
        b.apply(Op::Add, [base, own])
    }

    /// A buffer load with `lds` set puts each lane's dword at `M0`, plus its offset, plus its lane.
    pub(super) fn load_into_lds(&mut self, offset: u32, value: Value) {
        let (address, b) = (self.lane_address(), &mut self.w.b);
        let address = b.with(Op::Add, address, offset);
        let (value, place) = (b.cast(value, Type::U32), self.unlimited_lds_place(address));
        self.store(place, value);
    }
}
