//! What every kind of memory shares: accesses of each size, atomics, and raw addresses.
//!
//! The IR only moves whole dwords. A smaller load takes its bits out of one, and a smaller store is
//! an atomic, so that it cannot undo a neighbour's.

use mersey_gcn::{self as gcn, Access, DataSize, Vgpr};
use mersey_interface::{Features, Resource};
use mersey_ir::wide::{self, Pair};
use mersey_ir::{
    Address, AtomicOp, Builder, Caching, Footprint, Op, Region, ResourceId, Size, Space, Type,
    Value,
};
use smallvec::SmallVec;

use super::Lifter;

/// One dword of memory, for each lane.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub space: Space,
    pub address: Value,
    /// The lanes for which it is in range.
    pub in_range: Value,
    /// A number whose low two bits are the byte within the dword.
    pub byte: Value,
}

/// The consecutive dwords of one access.
pub(super) type Places = SmallVec<[Place; 4]>;

pub(super) fn caching(glc: bool) -> Caching {
    if glc {
        Caching::Coherent
    } else {
        Caching::Cached
    }
}

fn atomic_op(op: gcn::AtomicOp) -> AtomicOp {
    use gcn::AtomicOp::*;
    match op {
        Swap => AtomicOp::Swap,
        CmpSwap => AtomicOp::CompareSwap,
        Add => AtomicOp::Add,
        Sub => AtomicOp::Sub,
        RSub => AtomicOp::ReverseSub,
        SMin => AtomicOp::SMin,
        UMin => AtomicOp::UMin,
        SMax => AtomicOp::SMax,
        UMax => AtomicOp::UMax,
        And => AtomicOp::And,
        Or => AtomicOp::Or,
        Xor => AtomicOp::Xor,
        Inc => AtomicOp::Increment,
        Dec => AtomicOp::Decrement,
        FCmpSwap => AtomicOp::FCompareSwap,
        FMin => AtomicOp::FMin,
        FMax => AtomicOp::FMax,
        MaskOr | CondSwap => AtomicOp::MaskOr,
        Wrap => AtomicOp::Wrap,
        FAdd => AtomicOp::FAdd,
        ClampedSub => AtomicOp::ClampedSub,
    }
}

/// The bits to set and the bits to clear, to store each dword whose top bit is set without it.
fn conditional_swap(b: &mut Builder, data: Value) -> [Value; 2] {
    let halves = b.halves(data);
    let cleared = halves.map(|half| b.with(Op::Sar, half, 31));
    let chosen = wide::bitwise(b, Op::BitAnd, halves, cleared);
    let set = chosen.map(|half| b.with(Op::BitAnd, half, u32::MAX >> 1));
    [b.vector(&set), b.vector(&cleared)]
}

impl Lifter<'_, '_> {
    /// The lanes for which the instruction runs: the active ones or, if it is scalar, all.
    pub(super) fn lanes(&mut self) -> Value {
        match self.inst().fields {
            gcn::Fields::ScalarMemory(_) => Value::TRUE,
            _ => self.w.exec(),
        }
    }

    /// Notes what the instruction touches.
    pub(super) fn touch(&mut self, region: Region, address: Address, size: Size) {
        if region.is_global() && !self.memory.is_written {
            return;
        }
        let (lanes, origin) = (self.lanes(), self.w.b.origin());
        self.footprints.push(Footprint {
            origin,
            lanes,
            region,
            address,
            size,
        });
    }

    pub(super) fn touch_raw(&mut self, [low, _]: Pair, size: Size) {
        self.touch(Region::Raw, Address::Bytes([low, Value::ZERO]), size);
    }

    /// The dwords of an access at a raw address.
    pub(super) fn raw_places(&mut self, address: Pair, size: Size) -> Places {
        self.touch_raw(address, size);
        self.guest_places(address, Value::TRUE, size.dwords())
    }

    /// Whether nothing keeps an access to a buffer within its binding.
    fn is_unchecked(&self, id: ResourceId) -> bool {
        let resource = self.module.resources[usize::from(id.0)];
        matches!(
            resource,
            Resource::Buffer {
                open_ended: true,
                ..
            }
        ) && !self.host.has(Features::ROBUST_BUFFER_ACCESS2)
    }

    /// Most loads do no harm in an inactive lane, and only the others are held back by `EXEC`.
    pub(super) fn load(&mut self, place: Place, caching: Caching) -> Value {
        let lanes = match place.space {
            Space::Ring | Space::Guest(_) => self.active_in(place),
            Space::Buffer(id) if self.is_unchecked(id) => self.active_in(place),
            _ => place.in_range,
        };
        let load = Op::Load(place.space, caching);
        self.w.b.op(load, Type::U32, [lanes, place.address])
    }

    fn active_in(&mut self, place: Place) -> Value {
        let exec = self.w.exec();
        self.w.b.and(exec, place.in_range)
    }

    /// The lanes that write to a place.
    pub(super) fn writing(&mut self, place: Place) -> Value {
        let lanes = self.active_in(place);
        if self.module.outlives_shader(place.space) {
            self.unless_dry(lanes)
        } else {
            lanes
        }
    }

    pub(super) fn store(&mut self, place: Place, value: Value) {
        let args = [self.writing(place), place.address, value];
        self.w.b.effect(Op::Store(place.space), args);
    }

    /// The bit at which something of `bytes` bytes starts in the dword of `place`.
    pub(super) fn bit_offset(&mut self, place: Place, bytes: Value) -> Value {
        let b = &mut self.w.b;
        let (four, size) = (b.uint(4), b.with(Op::UMin, bytes, 4));
        let aligned = b.apply(Op::Sub, [four, size]);
        let byte = b.apply(Op::BitAnd, [place.byte, aligned]);
        b.with(Op::Shl, byte, 3)
    }

    /// Stores the low one or two `bytes` of `value`.
    pub(super) fn store_part(&mut self, place: Place, bytes: Value, value: Value) {
        let (offset, lanes) = (self.bit_offset(place, bytes), self.writing(place));
        let b = &mut self.w.b;
        let bits = b.with(Op::Shl, bytes, 3);
        let ones = wide::ones(b, bits, offset);
        let moved = b.apply(Op::Shl, [value, offset]);
        let moved = b.apply(Op::BitAnd, [moved, ones]);
        let op = Op::Atomic(place.space, AtomicOp::MaskOr);
        b.op(op, Type::U32, [lanes, place.address, moved, ones]);
    }

    /// The registers' worth of a load of `size`.
    pub(super) fn load_sized(
        &mut self,
        places: &[Place],
        size: DataSize,
        caching: Caching,
    ) -> SmallVec<[Value; 4]> {
        let mut values: SmallVec<_> = places
            .iter()
            .map(|&place| self.load(place, caching))
            .collect();
        if size.bytes() < 4 {
            let [bytes, bits] = [1, 8].map(|unit| self.w.b.uint(unit * u32::from(size.bytes())));
            let offset = self.bit_offset(places[0], bytes);
            let op = if size.is_signed() {
                Op::SField
            } else {
                Op::UField
            };
            values[0] = self.w.b.apply(op, [values[0], offset, bits]);
        }
        values
    }

    pub(super) fn store_sized(&mut self, places: &[Place], size: DataSize, data: Vgpr) {
        for (&place, at) in places.iter().zip(0..) {
            let mut value = self.w.vector(data.plus(at), Type::U32);
            if size.bytes() < 4 {
                if self.inst().opcode.signature().d16 == Some(gcn::Half::High) {
                    value = self.w.b.with(Op::Shr, value, 16);
                }
                let bytes = self.w.b.uint(size.bytes().into());
                self.store_part(place, bytes, value);
            } else {
                self.store(place, value);
            }
        }
    }

    /// Writes what was loaded: to a register each, or to a half of one if the opcode says so.
    pub(super) fn set_vectors(&mut self, first: Vgpr, values: &[Value]) {
        if let Some(half) = self.inst().opcode.signature().d16 {
            return self.set_halves(first, half as usize, values);
        }
        for (&value, at) in values.iter().zip(0..) {
            self.w.set_vector(first.plus(at), value);
        }
    }

    /// The data of an atomic of `size`: a `U32` or a `U32x2`.
    pub(super) fn atomic_data(&mut self, first: Vgpr, size: DataSize) -> Value {
        let dwords: SmallVec<[Value; 2]> = (0..size.dwords())
            .map(|at| self.w.vector(first.plus(at), Type::U32))
            .collect();
        self.w.b.vector(&dwords)
    }

    /// Runs an atomic whose operands are in the IR's order, and gives the old dwords.
    pub(super) fn atomic(
        &mut self,
        place: Place,
        op: gcn::AtomicOp,
        [value, extra]: [Value; 2],
    ) -> SmallVec<[Value; 2]> {
        let ty = self.w.b.ty(value);
        let [value, extra] = match op {
            gcn::AtomicOp::CondSwap => conditional_swap(&mut self.w.b, value),
            _ => [value, extra],
        };
        let op = atomic_op(op);
        let args = [self.writing(place), place.address, value, extra];
        let old = self.w.b.op(Op::Atomic(place.space, op), ty, args);
        if place.space == Space::Ring && ty == Type::U32x2 {
            self.touch_high_dword(place);
        }
        (0..ty.components().1)
            .map(|at| self.w.b.extract(old, at as u8))
            .collect()
    }

    /// A load, store or atomic of the kind that buffer and flat instructions share.
    pub(super) fn access(
        &mut self,
        places: &[Place],
        access: Access,
        [data, dst]: [Vgpr; 2],
        glc: bool,
    ) {
        match access {
            Access::Load(size) => {
                let values = self.load_sized(places, size, caching(glc));
                self.set_vectors(dst, &values);
            }
            Access::Store(size) => self.store_sized(places, size, data),
            Access::Atomic(op, size) => {
                let value = self.atomic_data(data, size);
                let compared =
                    (op.operands() == 2).then(|| self.atomic_data(data.plus(size.dwords()), size));
                let old = self.atomic(places[0], op, [value, compared.unwrap_or_default()]);
                if glc {
                    self.set_vectors(dst, &old);
                }
            }
            Access::LoadFormat(_) | Access::StoreFormat(_) => self.unsupported("it has no format"),
        }
    }

    /// Writes the status behind the data of a load with `tfe`. The host has no partly resident
    /// memory.
    pub(super) fn report_resident(&mut self, data: Vgpr, access: Access) {
        if let (Access::Load(_) | Access::LoadFormat(_), Some(ty)) =
            (access, self.inst().opcode.signature().dst)
        {
            self.w.set_vector(data.plus(ty.dwords()), Value::ZERO);
        }
    }
}
