//! Loads and stores that go to another stage.

use mersey_gcn::{Access, Buffer, BufferDescriptor, Ring, Stage};
use mersey_interface::Resource;
use mersey_ir::{
    Address, AtomicOp, Caching, Input, Op, Region, Relation, Size, Space, Type, Value,
};
use mersey_resolve::Question;

use super::format::Format;
use super::memory::{Place, Places};
use super::{Lifter, group_number};
use crate::cfg::{GuestInst, Route, writes_memory};
use crate::rings::layout::dword_bytes;
use crate::rings::{Patches, Vertices};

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

    /// Whether the instruction stores a vertex of a stream other than the first, whose V# lies below the others.
    fn is_of_later_stream(&mut self) -> bool {
        let part = |inst: &GuestInst| {
            inst.descriptor
                .filter(|_| inst.ring == Some(Ring::GsVs) && writes_memory(inst.opcode))
        };
        let Some(own) = part(self.inst()) else {
            return false;
        };
        let mut others = self
            .program
            .accesses()
            .filter_map(|it| part(it.0))
            .filter(|&it| it != own);
        others.any(|other| self.state.holds(Question::IsBelow(other, own)))
    }

    /// Moves a place in a ring of the PS4's geometry stages to where a compute pass has it.
    fn move_to_exports(&mut self, ring: Ring, place: &mut Place) {
        let (vertices, b) = (Vertices::of(self.state), &mut self.w.b);
        let thread = match self.program.route {
            Route::Replay => {
                let [group, thread, ..] = vertices.locate(b);
                [group, thread]
            }
            _ => [group_number(b), b.input(Input::ThreadId(0), Type::U32)],
        };
        let (start, dword, length) = vertices.find(b, self.program, ring, thread, place.address);
        // The code may turn on lanes that have no thread.
        let each = if self.program.stage == Stage::Es {
            vertices.corners
        } else {
            vertices.copies
        };
        let tests = [
            b.is(dword, Relation::LT, length),
            b.is(thread[1], Relation::LT, vertices.primitives * each),
        ];
        (place.address, place.in_range) =
            (b.apply(Op::Add, [start, dword]), b.and(tests[0], tests[1]));
        place.space = Space::Buffer(self.module.declare(Resource::Exports));
    }

    /// The dwords at the sum of two offsets, in a ring of the PS5's tessellation.
    pub(super) fn patch_places(&mut self, ring: Ring, offsets: [Value; 2], size: Size) -> Places {
        let (patches, space) = (
            Patches::of(self.state),
            Space::Buffer(self.module.declare(Resource::Exports)),
        );
        let start = if self.program.route == Route::Compute {
            // Like GDS, it is memory that no descriptor reaches.
            self.touch(Region::Gds, Address::Bytes(offsets), size);
            let group = group_number(&mut self.w.b);
            self.w.b.with(Op::Mul, group, patches.dwords())
        } else {
            patches.locate(&mut self.w.b, self.program.route)[0]
        };
        let (b, dwords) = (&mut self.w.b, patches.ring(ring));
        let byte = b.apply(Op::Add, offsets);
        let (first, start) = (b.scaled_down(byte, 2), b.with(Op::Add, start, dwords.start));
        let place = |at: u8| {
            let dword = b.with(Op::Add, first, at.into());
            let (in_range, address) = (
                b.is(dword, Relation::LT, dwords.len() as u32),
                b.apply(Op::Add, [start, dword]),
            );
            Place {
                space,
                address,
                in_range,
                byte,
            }
        };
        (0..size.dwords()).map(place).collect()
    }

    pub(super) fn access_ring(&mut self, buffer: &Buffer, access: Access) {
        let is_store = !matches!(access, Access::Load(_) | Access::LoadFormat(_));
        // A ring's own format is one dword.
        let packed = buffer
            .format
            .filter(|(data, _)| data.bytes() != 4 * data.components());
        let (count, is_part) = match (access, packed) {
            (Access::Load(size) | Access::Store(size) | Access::Atomic(_, size), _) => {
                (size.dwords(), size.bytes() < 4)
            }
            (_, Some((data, _))) => (data.bytes().div_ceil(4).max(1) as u8, data.bytes() < 4),
            (Access::LoadFormat(count) | Access::StoreFormat(count), None) => (count, false),
        };
        // A store's own offset is swizzled, and its scalar offset is not.
        let unit = dword_bytes(self.program, is_store);
        let spread = if is_store { unit / 4 } else { 1 };
        let mut offset = self.w.b.uint(buffer.offset.into());
        if buffer.offen {
            let vgpr = buffer.vaddr.plus(buffer.idxen.into());
            let lane = self.w.vector(vgpr, Type::U32);
            offset = self.w.b.apply(Op::Add, [lane, offset]);
        }
        let (scalar, b) = (self.w.operand(buffer.soffset, Type::U32), &mut self.w.b);
        let byte = b.apply(Op::Add, [offset, scalar]);
        if is_part && spread > 1 {
            offset = b.with(Op::BitAnd, offset, !3);
        }
        let swizzled = b.with(Op::Mul, offset, spread);
        let address = b.apply(Op::Add, [swizzled, scalar]);
        let mut places = self.ring_places(address, count, 4 * spread);
        places[0].byte = byte;
        if let Some(ring) = self
            .inst()
            .ring
            .filter(|_| self.program.route != Route::Stage)
        {
            if self.is_of_later_stream() {
                return;
            }
            places
                .iter_mut()
                .for_each(|it| self.move_to_exports(ring, it));
        }
        let format = packed.map(|(data, number)| {
            let word = self
                .w
                .b
                .uint(BufferDescriptor::typed(0, 0, 0, data, number).0[3]);
            Format::new(&mut self.w.b, word, Value::TRUE)
        });
        match (access, format) {
            (Access::LoadFormat(count), Some(format)) => {
                let values = self.load_formatted(&places, &format, count, Caching::Cached);
                self.set_vectors(buffer.vdata, &values);
            }
            (Access::StoreFormat(count), Some(format)) => {
                self.store_formatted(&places, &format, buffer.vdata, count)
            }
            (Access::Atomic(..), _) => self.access(&places, access, [buffer.vdata; 2], buffer.glc),
            (Access::Load(_) | Access::Store(_), _) if is_part => {
                self.access(&places, access, [buffer.vdata; 2], false)
            }
            _ => {
                for (place, at) in places.into_iter().zip(0..) {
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
    }

    /// Touches the second dword of an atomic of 64 bits, so that the survey finds a home for that too.
    pub(super) fn touch_high_dword(&mut self, place: Place) {
        let step = if self.inst().ring.is_some() {
            dword_bytes(self.program, true)
        } else {
            4
        };
        let args = [
            self.writing(place),
            self.w.b.with(Op::Add, place.address, step),
            Value::ZERO,
        ];
        self.w
            .b
            .op(Op::Atomic(Space::Ring, AtomicOp::Or), Type::U32, args);
    }
}
