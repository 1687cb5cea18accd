//! Loads and stores that go to another stage.

use mersey_gcn::{Access, Buffer};
use mersey_ir::{Caching, Op, Space, Type, Value};

use super::Lifter;
use super::memory::{Place, Places};
use crate::rings::layout::dword_bytes;

impl Lifter<'_, '_> {
    /// `count` dwords from byte `address`, which are `step` bytes apart.
    pub(super) fn ring_places(&mut self, address: Value, count: u8, step: u32) -> Places {
        let place = |at: u8| Place {
            space: Space::Ring,
            address: self.w.b.with(Op::Add, address, step * u32::from(at)),
            in_range: Value::TRUE,
            byte: address,
        };
        (0..count).map(place).collect()
    }

    pub(super) fn refuse_ring(&mut self, place: Place) {
        if matches!(place.space, Space::Ring) {
            self.unsupported("only whole dwords can be stored for another stage");
        }
    }

    pub(super) fn access_ring(&mut self, buffer: &Buffer, access: Access) {
        let (count, is_store) = match access {
            Access::Load(size) => (size.dwords(), false),
            Access::LoadFormat(count) => (count, false),
            Access::Store(size) => (size.dwords(), true),
            Access::StoreFormat(count) => (count, true),
            Access::Atomic(..) => unreachable!("no atomic is taken to go to a ring"),
        };
        let is_whole = match (access, buffer.format) {
            (Access::Load(size) | Access::Store(size), _) => size.bytes() >= 4,
            (_, format) => format.is_none_or(|(data, _)| data.bytes() == 4 * data.components()),
        };
        if !is_whole {
            self.unsupported("only whole dwords can pass between stages");
        }
        // A store's own offset is swizzled, and its scalar offset is not.
        let unit = dword_bytes(self.program, is_store);
        let spread = if is_store { unit / 4 } else { 1 };
        let mut offset = self.w.b.uint(buffer.offset.into());
        if buffer.offen {
            let vgpr = buffer.vaddr.plus(buffer.idxen.into());
            let lane = self.w.vector(vgpr, Type::U32);
            offset = self.w.b.apply(Op::Add, [lane, offset]);
        }
        let terms = [
            self.w.b.with(Op::Mul, offset, spread),
            self.w.operand(buffer.soffset, Type::U32),
        ];
        let address = self.w.b.apply(Op::Add, terms);
        for (place, at) in self
            .ring_places(address, count, 4 * spread)
            .into_iter()
            .zip(0..)
        {
            if is_store {
                let value = self.w.vector(buffer.vdata.plus(at), Type::U32);
                self.store(place, value);
            } else {
                let value = self.load(place, Caching::Cached);
                self.w.set_vector(buffer.vdata.plus(at), value);
            }
        }
    }
}
