//! Buffer instructions: from a V# and an address to the dwords that they name.
//!
//! A V# that the CPU can resolve becomes a binding, and its sizes reach the shader as constants.
//! Any other is taken apart in the shader, and its memory is reached by guest address.

use mersey_gcn::{
    self as gcn, Access, Buffer, BufferDescriptor, DescriptorKind, Field, Generation, Operand,
    RangeCheck, Register, Sgpr, Stage, TmpringSize,
};
use mersey_interface::{Cause, Constant, Features, Resource, Slot};
use mersey_ir::{
    Address, Array, Builder, Extent, Input, Op, Region, Relation, Size, Space, Type, Value, wide,
};
use mersey_resolve::{BufferLayout, extent_of};

use super::Lifter;
use super::memory::{Place, Places, caching};

/// An offset that is beyond every binding, and to which a little more can be added.
const FAR: u32 = 0xffff_0000;

/// A V#.
#[derive(Clone, Copy)]
pub(super) enum Descriptor {
    Resolved(Slot),
    Computed([Value; 4]),
}

/// The terms of an address within a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub index: Option<Value>,
    pub offset: Value,
    pub scalar_offset: Value,
}

impl Terms {
    fn in_footprint(self, layout: BufferLayout) -> Address {
        match self.index {
            _ if layout.adds_lane || layout.swizzle.is_some() => Address::Unknown,
            None => Address::Bytes([self.offset, self.scalar_offset]),
            Some(index) if self.scalar_offset == Value::ZERO => Address::Record(index, self.offset),
            Some(_) => Address::Unknown,
        }
    }
}

/// The offset of a byte in a swizzled buffer, given the logarithms of its two sizes.
fn swizzled(
    b: &mut Builder,
    [element, lanes]: [Value; 2],
    stride: Value,
    index: Value,
    offset: Value,
) -> Value {
    let byte = b.apply(Op::UField, [offset, Value::ZERO, element]);
    let lane = b.apply(Op::UField, [index, Value::ZERO, lanes]);
    let group = b.apply(Op::Shr, [index, lanes]);
    let record = b.apply(Op::Mul, [group, stride]);
    let whole = b.apply(Op::Sub, [offset, byte]);
    let row = b.apply(Op::Add, [record, whole]);
    let [row, column] = wide::bitwise(b, Op::Shl, [row, lane], [lanes, element]);
    let start = b.apply(Op::Add, [row, column]);
    b.apply(Op::Add, [start, byte])
}

fn linear(b: &mut Builder, stride: Value, index: Value, offset: Value) -> Value {
    let record = b.apply(Op::Mul, [index, stride]);
    b.apply(Op::Add, [record, offset])
}

/// A sum that the hardware takes with more than 32 bits, so that it does not wrap.
fn sum_or_far(b: &mut Builder, x: Value, y: Value) -> Value {
    let sum = b.apply(Op::Add, [x, y]);
    if y == Value::ZERO || b.largest(x).checked_add(b.largest(y)).is_some() {
        return sum;
    }
    let (wraps, far) = (b.test(Op::UCmp(Relation::LT), sum, y), b.uint(FAR));
    b.select(wraps, far, sum)
}

/// Whether `value + more` is below `limit`.
fn fits(b: &mut Builder, value: Value, more: u32, limit: Value) -> Value {
    let end = b.with(Op::Add, value, more);
    b.test(Op::UCmp(Relation::LT), end, limit)
}

impl Lifter<'_, '_> {
    /// A V# as the registers hold it.
    pub(super) fn computed(&mut self, first: Sgpr) -> Descriptor {
        Descriptor::Computed(
            [0, 1, 2, 3].map(|at| self.w.operand(Operand::Sgpr(first.plus(at)), Type::U32)),
        )
    }

    /// The first two words of a V#, which hold its address and its stride.
    fn first_words(&mut self, descriptor: Descriptor) -> [Value; 2] {
        match descriptor {
            Descriptor::Resolved(slot) => {
                [0, 1].map(|at| self.w.b.word(Constant::Word(Slot(slot.0 + at))))
            }
            Descriptor::Computed([first, second, ..]) => [first, second],
        }
    }

    fn base(&mut self, descriptor: Descriptor) -> [Value; 2] {
        let [low, high] = self.first_words(descriptor);
        let mask = BufferDescriptor::base_high_field(self.guest.generation()).mask();
        [low, self.w.b.with(Op::BitAnd, high, mask)]
    }

    /// `count` dwords from byte `offset` of a binding, each checked against `bytes` if that is
    /// given.
    pub(super) fn bound_places(
        &mut self,
        resource: Resource,
        [offset, skip]: [Value; 2],
        bytes: Option<Value>,
        count: u8,
    ) -> Places {
        let (id, b) = (self.module.declare(resource), &mut self.w.b);
        let space = Space::Buffer(id);
        let reach = b.largest(offset).checked_add(4 * u32::from(count));
        self.module.note_reach(id, reach);
        let near = if bytes.is_none() && skip != Value::ZERO {
            b.with(Op::UMin, offset, FAR)
        } else {
            offset
        };
        let (byte, first) = match b.as_constant(near) {
            Some(known) if known % 4 == 0 => (skip, (b.with(Op::Shr, skip, 2), known / 4)),
            _ => {
                let byte = b.apply(Op::Add, [near, skip]);
                (byte, (b.scaled_down(byte, 2), 0))
            }
        };
        let place = |at: u32| {
            let in_range = bytes.map_or(Value::TRUE, |bytes| fits(b, offset, 4 * at, bytes));
            Place {
                space,
                address: b.with(Op::Add, first.0, first.1 + at),
                in_range,
                byte,
            }
        };
        (0..count.into()).map(place).collect()
    }

    /// The size of a V#, unless the host can be left to check whole dwords against it.
    pub(super) fn size_to_check(&mut self, size: Constant, is_whole: bool) -> Option<Value> {
        let host_checks = is_whole && self.host.has(Features::ROBUST_BUFFER_ACCESS2);
        (!host_checks).then(|| self.w.b.word(size))
    }

    /// The bytes between the start of a binding and its buffer, as far as they matter to a whole
    /// dword at a multiple of four.
    pub(super) fn dword_skip(&mut self, slot: Slot) -> Value {
        if self.host.buffer_alignment <= 4 {
            Value::ZERO
        } else {
            self.w.b.word(Constant::BufferSkip(slot))
        }
    }

    pub(super) fn buffer(&mut self, buffer: &Buffer, access: Access) {
        if self.inst().ring.is_some() && self.program.has_rings() {
            self.access_ring(buffer, access);
        } else if let Some(cases) = self.cases(DescriptorKind::Buffer) {
            for case in cases {
                let descriptor = Descriptor::Resolved(case.descriptor);
                self.provided(case.holds, |it| {
                    it.buffer_access(buffer, descriptor, access)
                });
            }
        } else {
            let descriptor = self.computed(buffer.resource);
            self.buffer_access(buffer, descriptor, access);
        }
        if buffer.tfe && !buffer.lds {
            self.report_resident(buffer.vdata, access);
        }
    }

    fn buffer_access(&mut self, buffer: &Buffer, descriptor: Descriptor, access: Access) {
        if let Descriptor::Resolved(slot) = descriptor {
            if buffer.idxen && self.fetch_attribute(buffer, slot, access) {
                return;
            }
            self.check_buffer_sees_stores(Extent::records(slot));
        }
        match access {
            Access::Load(size) | Access::Store(size) | Access::Atomic(_, size) => {
                let extent = Size::in_memory(size.bytes());
                let places = self.places(buffer, descriptor, extent, size.bytes() >= 4);
                if buffer.lds {
                    let values = self.load_sized(&places, size, caching(buffer.glc));
                    return self.load_into_lds(buffer.offset.into(), values[0]);
                }
                self.access(&places, access, [buffer.vdata; 2], buffer.glc);
            }
            Access::LoadFormat(count) => {
                let format = self.format(buffer, descriptor);
                let places = self.places(buffer, descriptor, format.size(), format.is_whole());
                let values = self.load_formatted(&places, &format, count, caching(buffer.glc));
                if buffer.lds {
                    return self.load_into_lds(buffer.offset.into(), values[0]);
                }
                let values = self.narrowed_if_d16(&format, values);
                self.set_vectors(buffer.vdata, &values);
            }
            Access::StoreFormat(count) => {
                let format = self.format(buffer, descriptor);
                let places = self.places(buffer, descriptor, format.size(), format.is_whole());
                self.store_formatted(&places, &format, buffer.vdata, count);
            }
        }
    }

    fn format(&mut self, buffer: &Buffer, descriptor: Descriptor) -> super::format::Format {
        let mut is_bound = Value::TRUE;
        let generation = self.guest.generation();
        let word = match (buffer.format, descriptor) {
            (Some((data, number)), _) => {
                let typed = BufferDescriptor::typed(0, 0, 0, data, number).to(generation);
                self.w.b.uint(typed.0[3])
            }
            (None, Descriptor::Resolved(slot)) if self.options.formats_at_run_time => {
                self.w.b.word(Constant::Word(Slot(slot.0 + 3)))
            }
            (None, Descriptor::Resolved(slot)) => {
                is_bound = self.is_bound(slot);
                self.w.b.uint(self.state.buffer_format(slot))
            }
            (None, Descriptor::Computed(words)) => words[3],
        };
        if let Descriptor::Resolved(slot) = descriptor {
            self.module.note_formatted(slot);
        }
        super::format::Format::of_buffer(&mut self.w.b, generation, word, is_bound)
    }

    /// Whether a descriptor is not null. Any variant serves a null one, which selects no constant
    /// 1.
    pub(super) fn is_bound(&mut self, slot: Slot) -> Value {
        let flag = self.w.b.word(Constant::IsBound(slot));
        self.w.b.is(flag, Relation::NE, 0)
    }

    /// The dwords that a buffer instruction names.
    fn places(
        &mut self,
        buffer: &Buffer,
        descriptor: Descriptor,
        size: Size,
        is_whole: bool,
    ) -> Places {
        let count = size.dwords();
        let scalar_offset = self.w.operand(buffer.soffset, Type::U32);
        let mut offset = self.w.b.uint(buffer.offset.into());
        if buffer.addr64 {
            let base = self.base(descriptor);
            let lane = self.w.pair(Operand::Vgpr(buffer.vaddr), gcn::Type::U64);
            let terms = [[scalar_offset, Value::ZERO], [offset, Value::ZERO], lane];
            let address = terms
                .into_iter()
                .fold(base, |sum, term| wide::add(&mut self.w.b, sum, term));
            return self.raw_places(address, size);
        }
        if buffer.offen {
            let vgpr = buffer.vaddr.plus(buffer.idxen.into());
            let lane = self.w.vector(vgpr, Type::U32);
            offset = self.w.b.apply(Op::Add, [lane, offset]);
        }
        let index = buffer.idxen.then(|| self.w.vector(buffer.vaddr, Type::U32));
        let address = Terms {
            index,
            offset,
            scalar_offset,
        };
        if let Some(ring) = self.inst().ring {
            let second = self.first_words(descriptor)[1];
            let stride = self.w.b.field(
                second,
                BufferDescriptor::FIELDS.stride.low,
                BufferDescriptor::FIELDS.stride.width(),
            );
            let byte = linear(&mut self.w.b, stride, index.unwrap_or(Value::ZERO), offset);
            return self.patch_places(ring, [byte, scalar_offset], size);
        }
        match descriptor {
            Descriptor::Computed(words) => (0..count)
                .map(|at| self.computed_place(words, address, at))
                .collect(),
            Descriptor::Resolved(slot) => match self.state.buffer_layout(slot) {
                layout
                    if layout.is_scratch(self.guest)
                        && self.program.rsrc2.scratch_en()
                        && !buffer.idxen =>
                {
                    self.scratch_places(address, count)
                }
                layout => {
                    let region =
                        extent_of(self.inst(), buffer, slot).map_or(Region::Raw, Region::Bound);
                    self.touch(region, address.in_footprint(layout), size);
                    self.resolved_places(slot, layout, address, count, is_whole)
                }
            },
        }
    }

    fn resolved_places(
        &mut self,
        slot: Slot,
        layout: BufferLayout,
        mut address: Terms,
        count: u8,
        is_whole: bool,
    ) -> Places {
        if layout.adds_lane {
            let lane = self.w.b.input(Input::Lane, Type::U32);
            let index = address.index.unwrap_or(Value::ZERO);
            address.index = Some(self.w.b.apply(Op::Add, [lane, index]));
        }
        let (index, offset, scalar_offset) = (address.index, address.offset, address.scalar_offset);
        let stride = self.w.b.word(Constant::BufferStride(slot));
        let is_in_record =
            index.is_some() && layout.swizzle.is_none() && scalar_offset == Value::ZERO;
        let [whole, open] = [Resource::buffer(slot), Resource::open_ended_buffer(slot)];
        let (resource, bytes) = match layout.check {
            // With a stride, GFX7 checks only the index and the offset within its record. Without one,
            // the whole buffer is one record, and every index names it.
            None | Some(RangeCheck::Record) if is_in_record => (whole, None),
            Some(RangeCheck::Record | RangeCheck::Index) => (open, None),
            _ => {
                // Only a binding that ends where the check does can stand for it.

                (
                    open,
                    self.size_to_check(
                        Constant::BufferEnd(slot),
                        is_whole && !layout.has_loose_end,
                    ),
                )
            }
        };
        let record = index.unwrap_or(Value::ZERO);
        let from = |lifter: &mut Self, start: Value, count: u8| {
            let start = sum_or_far(&mut lifter.w.b, start, scalar_offset);
            let skip = match lifter.w.b.possible_bits(start) % 4 {
                0 if is_whole => lifter.dword_skip(slot),
                _ => lifter.w.b.word(Constant::BufferSkip(slot)),
            };
            lifter.bound_places(resource, [start, skip], bytes, count)
        };
        let mut places = match layout.swizzle {
            None => {
                let start = linear(&mut self.w.b, stride, record, offset);
                from(self, start, count)
            }
            Some((element, lanes)) => {
                let sizes = [element, lanes].map(|size| self.w.b.uint(size));
                let place = |at: u32| {
                    let offset = self.w.b.with(Op::Add, offset, 4 * at);
                    let start = swizzled(&mut self.w.b, sizes, stride, record, offset);
                    from(self, start, 1)[0]
                };
                (0..count.into()).map(place).collect()
            }
        };
        let checks_records = match layout.check {
            None => index.is_some(),
            Some(check) => matches!(check, RangeCheck::Record | RangeCheck::Index),
        };
        if checks_records {
            let [last, end] =
                [Constant::LastRecord, Constant::RecordEnd].map(|it| self.w.b.word(it(slot)));
            let host_checks = is_whole && self.host.has(Features::ROBUST_BUFFER_ACCESS2);
            let b = &mut self.w.b;
            let has_record = b.test(Op::UCmp(Relation::LE), record, last);
            for (place, at) in places.iter_mut().zip(0..) {
                // The start of a record is out of range only in an empty buffer.
                let is_start = at == 0 && offset == Value::ZERO && layout.check.is_none();
                let in_record = match layout.check == Some(RangeCheck::Index) {
                    is_free if host_checks && (is_start || is_free) => Value::TRUE,
                    true => b.is(end, Relation::NE, 0),
                    false => fits(b, offset, 4 * at, end),
                };
                let is_inside = b.and(has_record, in_record);
                place.in_range = b.and(is_inside, place.in_range);
            }
        }
        places
    }

    /// Dword number `at` of an access through a V# that only the shader knows.
    pub(super) fn computed_place(&mut self, words: [Value; 4], address: Terms, at: u8) -> Place {
        let base = self.base(Descriptor::Computed(words));
        let (b, fields, generation) = (
            &mut self.w.b,
            BufferDescriptor::FIELDS,
            self.guest.generation(),
        );
        let word = |field: Field| words[usize::from(field.dword)];
        let read = |b: &mut Builder, field: Field| b.field(word(field), field.low, field.width());
        let (stride, records) = (read(b, fields.stride), word(fields.records));
        let [is_swizzled, adds_lane] = [fields.swizzled, fields.add_tid].map(|field| {
            let bit = b.with(Op::BitAnd, word(field), field.mask());
            b.is(bit, Relation::NE, 0)
        });
        let lane = b.input(Input::Lane, Type::U32);
        let lane = b.select(adds_lane, lane, Value::ZERO);
        let index = b.apply(Op::Add, [address.index.unwrap_or(Value::ZERO), lane]);
        let offset = b.with(Op::Add, address.offset, 4 * u32::from(at));

        let mut sizes =
            [(fields.element_size_code, 1), (fields.index_stride_code, 3)].map(|(field, least)| {
                let code = read(b, field);
                b.with(Op::Add, code, least)
            });
        if generation == Generation::Gfx10 {
            sizes[0] = b.uint(2);
        }
        let starts = [
            swizzled(b, sizes, stride, index, offset),
            linear(b, stride, index, offset),
        ];
        let start = b.select(is_swizzled, starts[0], starts[1]);
        let start = sum_or_far(b, start, address.scalar_offset);

        let [has_record, in_stride, in_bytes] =
            [(index, records), (offset, stride), (start, records)]
                .map(|(value, limit)| fits(b, value, 0, limit));
        let in_range = match generation {
            Generation::Gfx7 => {
                let is_indexed = b.or(Value::from(address.index.is_some()), adds_lane);
                let is_plain = b.not(is_indexed);
                let in_record = b.or(is_plain, in_stride);
                let (in_record, has_stride) =
                    (b.and(has_record, in_record), b.is(stride, Relation::NE, 0));
                b.select(has_stride, in_record, in_bytes)
            }
            Generation::Gfx10 => {
                let check = read(b, BufferDescriptor::RANGE_CHECK);
                let others = [
                    (RangeCheck::Record, b.and(has_record, in_stride)),
                    (RangeCheck::Index, has_record),
                    (RangeCheck::Empty, b.is(records, Relation::NE, 0)),
                ];
                others.into_iter().fold(in_bytes, |rest, (kind, passes)| {
                    let is_this = b.is(check, Relation::EQ, kind.bits());
                    b.select(is_this, passes, rest)
                })
            }
        };
        let address = wide::add(b, base, [start, Value::ZERO]);
        self.guest_places(address, in_range, 1)[0]
    }

    /// The dwords of scratch memory that each lane has.
    pub(super) fn scratch_dwords(&mut self) -> u32 {
        if !self.program.rsrc2.scratch_en() {
            return 0;
        }
        let is_compute = self.program.stage == Stage::Cs;
        let ring = if is_compute {
            Register::COMPUTE_TMPRING_SIZE
        } else {
            Register::SPI_TMPRING_SIZE
        };
        // It counts 256 dwords for the wave.
        256 / self.guest.lanes * self.state.field(ring.field(TmpringSize::FIELDS.wave_size))
    }

    /// Scratch is a private array. A scalar offset moves a whole wave, by a dword for each lane.
    pub(super) fn scratch_places(&mut self, address: Terms, count: u8) -> Places {
        let dwords = self.scratch_dwords();
        if dwords == 0 {
            self.fail(
                Cause::BadState,
                "it uses scratch memory, but TMPRING_SIZE gives it none",
            );
        }
        self.module.reserve(Array::Scratch, dwords.max(1));
        let b = &mut self.w.b;
        let row = (4 * self.guest.lanes).ilog2();
        let parts = [
            b.with(Op::Shr, address.offset, 2),
            b.with(Op::Shr, address.scalar_offset, row),
        ];
        let first = b.apply(Op::Add, parts);
        let place = |at: u32| {
            let index = b.with(Op::Add, first, at);
            let in_range = b.is(index, Relation::LT, dwords);
            Place {
                space: Space::Private(Array::Scratch),
                address: index,
                in_range,
                byte: address.offset,
            }
        };
        (0..count.into()).map(place).collect()
    }
}
