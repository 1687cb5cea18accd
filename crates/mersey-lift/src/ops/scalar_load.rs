//! Scalar loads: words that the CPU has resolved, uniform buffers, and any other memory.

use mersey_gcn::{
    self as gcn, BufferDescriptor, DescriptorKind, Family, Operand, RangeCheck, ScalarBase,
    ScalarLoad, ScalarMemory, ScalarOffset,
};
use mersey_interface::{Constant, Resource, Slot};
use mersey_ir::{
    Address, Builder, Extent, Op, Region, Relation, Size, Type, UNIFORM_DWORDS, Value, wide,
};

use super::Lifter;
use super::buffer::{Descriptor, Terms};
use super::memory::{Places, caching};
use crate::cfg::Location;
use crate::registers::{Def, Recipe, Register};

/// A V# as a scalar load sees it: a plain run of bytes.
fn as_bytes(b: &mut Builder, [low, high, records, _]: [Value; 4]) -> [Value; 4] {
    let stride = BufferDescriptor::FIELDS.stride;
    let address = (1 << stride.low) - 1;
    let stride = b.field(high, stride.low, stride.width());
    let unit = b.with(Op::UMax, stride, 1);
    let [bytes, excess] = [Op::Mul, Op::UMulHigh].map(|op| b.apply(op, [records, unit]));
    let (overflows, all) = (b.is(excess, Relation::NE, 0), b.uint(u32::MAX));
    [
        low,
        b.with(Op::BitAnd, high, address),
        b.select(overflows, all, bytes),
        // GFX7 ignores these bits.
        b.uint(RangeCheck::Bytes.bits() << BufferDescriptor::RANGE_CHECK.low),
    ]
}

impl Lifter<'_, '_> {
    /// Runs a scalar load at a constant offset from a uniform buffer, if it can. That is the host's
    /// fastest memory, and the only one that Mesa 22's lavapipe lets a helper read. But it may be a
    /// copy, which would not see the shader's own stores, so the draw must keep those apart from it.
    fn load_uniforms(&mut self, load: &ScalarMemory, slot: Slot, count: u8) -> Option<()> {
        let first = match load.offset {
            ScalarOffset::Dwords(first) => first,
            _ => {
                let bytes = self.scalar_offset(load);
                self.w.b.as_constant(bytes)? / 4
            }
        };
        let resource = Resource::uniform_buffer(slot, 0);
        let declared = &self.module.resources;
        let others = declared.iter().filter(
            |&&it| matches!(it, Resource::UniformBuffer { descriptor, .. } if descriptor != slot),
        );
        // One is kept for the constants.
        let allowed = self.options.layout[self.module.stage].uniform_buffers as usize;
        let has_room = others.count() + 1 < allowed;
        let is_near = first <= UNIFORM_DWORDS - u32::from(count);
        if !(is_near && has_room && self.is_never_stored(Extent::records(slot))) {
            return None;
        }
        let buffer = self.module.declare(resource);
        for at in 0..count {
            let recipe = Recipe::Uniform(buffer, first as u16 + u16::from(at));
            self.w.set_later(Register::sgpr(load.sdst.plus(at)), recipe);
        }
        Some(())
    }

    pub(super) fn scalar_load(&mut self, load: &ScalarMemory, kind: ScalarLoad) {
        // The CPU reads the buffers of a program with rings only in case they hold a stride.
        let is_flattened = kind.base == ScalarBase::Pointer || !self.program.has_rings();
        if let Some(first) = self.inst().words.filter(|_| is_flattened) {
            for at in 0..kind.dwords {
                let word = Def::word(Slot(first.0 + u32::from(at)));
                self.w.set(Register::sgpr(load.sdst.plus(at)), word);
            }
            return;
        }
        let (count, is_buffer) = (kind.dwords, kind.base == ScalarBase::Buffer);
        let tables = self.program.jumps.as_deref().map(|it| &it.tables);
        if let Some(entries) = tables.and_then(|it| it.get(&self.w.b.origin())) {
            self.load_entry(load, entries, count);
        } else if let Some(slot) = self.inst().descriptor {
            self.load_scalars(load, Some(Descriptor::Resolved(slot)), count);
            for (at, word) in (0..count).zip(self.inst().words.into_iter().flat_map(|it| it.0..)) {
                let value = self.w.read(Register::sgpr(load.sdst.plus(at)), Type::U32);
                self.memory.resolved.push((value, Slot(word)));
            }
        } else if let Some(cases) = is_buffer
            .then(|| self.cases(DescriptorKind::Buffer))
            .flatten()
        {
            let lift = |it: &mut Self, slot| {
                it.load_scalars(load, Some(Descriptor::Resolved(slot)), count)
            };
            self.scalar_cases(&cases, (load.sdst, count), lift);
        } else {
            let descriptor = is_buffer.then(|| self.computed(load.base));
            self.load_scalars(load, descriptor, count);
        }
    }

    /// The offset within a buffer.
    pub(super) fn scalar_offset(&mut self, load: &ScalarMemory) -> Value {
        let (register, more) = match load.offset {
            ScalarOffset::Dwords(count) => return self.w.b.uint(count.saturating_mul(4)),
            ScalarOffset::Bytes(sgpr) => (Some(sgpr), 0),
            ScalarOffset::Sum(register, more) => (register, more),
        };
        let bytes = self
            .w
            .operand(register.map_or(Operand::Int(0), Operand::Sgpr), Type::U32);
        let bytes = self.w.b.with(Op::Add, bytes, more as u32);
        self.w.b.with(Op::BitAnd, bytes, !3)
    }

    /// The address of an access through a pointer.
    pub(super) fn scalar_address(&mut self, load: &ScalarMemory) -> wide::Pair {
        let base = self.w.pair(Operand::Sgpr(load.base), gcn::Type::U64);
        let is_scratch = matches!(
            self.inst().opcode.family(),
            Family::ScalarAccess(ScalarBase::Scratch, _)
        );
        let (register, more) = match load.offset {
            ScalarOffset::Sum(register, more) => (register, more),
            ScalarOffset::Bytes(sgpr) if is_scratch => (Some(sgpr), 0),
            _ => {
                let offset = self.scalar_offset(load);
                return wide::add(&mut self.w.b, base, [offset, Value::ZERO]);
            }
        };
        let count = self
            .w
            .operand(register.map_or(Operand::Int(0), Operand::Sgpr), Type::U32);
        let b = &mut self.w.b;
        let bytes = match is_scratch {
            true => [b.with(Op::Shl, count, 6), b.with(Op::Shr, count, 26)],
            false => [count, Value::ZERO],
        };
        let more = wide::constant(b, i64::from(more) as u64);
        let [low, high] = wide::add(b, bytes, more);
        let low = b.with(Op::BitAnd, low, !3);
        wide::add(b, base, [low, high])
    }

    /// Runs a load from a table of targets, all of whose `entries` the CPU has read.
    fn load_entry(&mut self, load: &ScalarMemory, entries: &[(Location, Slot)], count: u8) {
        let address = self.scalar_address(load);
        let shares_base = entries.iter().all(|it| it.0.base == entries[0].0.base);
        let tests = Vec::from_iter(
            entries
                .iter()
                .map(|it| self.w.points_to(address, it.0, shares_base)),
        );
        for at in 0..count {
            let b = &mut self.w.b;
            let value =
                entries
                    .iter()
                    .zip(&tests)
                    .fold(Value::ZERO, |other, (&(_, first), &is_this)| {
                        let word = b.word(Constant::Word(Slot(first.0 + u32::from(at))));
                        b.select(is_this, word, other)
                    });
            self.w.set_scalar(load.sdst.plus(at), value);
        }
    }

    /// The dwords that a scalar access names through a V#, or else through a pointer.
    pub(super) fn scalar_places(
        &mut self,
        access: &ScalarMemory,
        descriptor: Option<Descriptor>,
        count: u8,
    ) -> Places {
        let size = Size::in_memory(4 * count);
        let Some(descriptor) = descriptor else {
            let address = self.scalar_address(access);
            return self.raw_places(address, size);
        };
        let offset = self.scalar_offset(access);
        match descriptor {
            Descriptor::Resolved(slot) => {
                let extent = Extent::records(slot);
                self.check_buffer_sees_stores(extent);
                let address = Address::Bytes([offset, Value::ZERO]);
                self.touch(Region::Bound(extent), address, size);
                let skip = self.dword_skip(slot);
                let bytes = self.size_to_check(Constant::BufferBytes(slot), true);
                self.bound_places(Resource::buffer(slot), [offset, skip], bytes, count)
            }
            Descriptor::Computed(words) => {
                let address = Terms {
                    index: None,
                    offset,
                    scalar_offset: Value::ZERO,
                };
                let words = as_bytes(&mut self.w.b, words);
                (0..count)
                    .map(|at| self.computed_place(words, address, at))
                    .collect()
            }
        }
    }

    /// Runs a scalar load through a V#, or else through a pointer.
    pub(super) fn load_scalars(
        &mut self,
        load: &ScalarMemory,
        descriptor: Option<Descriptor>,
        count: u8,
    ) {
        if let Some(Descriptor::Resolved(slot)) = descriptor
            && self.load_uniforms(load, slot, count).is_some()
        {
            return;
        }
        if descriptor.is_none() && count > 1 {
            let address = self.scalar_address(load);
            self.touch_raw(address, Size::in_memory(4 * count));
            for (value, at) in self.load_run(address, count).into_iter().zip(0..) {
                self.w.set_scalar(load.sdst.plus(at), value);
            }
            return;
        }
        let places = self.scalar_places(load, descriptor, count);
        for (place, at) in places.into_iter().zip(0..) {
            let op = Op::Load(place.space, caching(load.glc));
            let value = self.w.b.op(op, Type::U32, [place.in_range, place.address]);
            self.w.set_scalar(load.sdst.plus(at), value);
        }
    }
}
