//! Guest addresses, which the shader translates through the page table.

use mersey_interface::heap::misses;
use mersey_interface::page_table::{DIRECTORY_BITS, LEAF_BITS, PAGE_BITS};
use mersey_interface::{Cause, Features, Resource};
use mersey_ir::{Builder, Caching, Op, Relation, Space, Type, Value};
use smallvec::SmallVec;

use super::Lifter;
use super::memory::{Place, Places};
use mersey_ir::wide::{self, Pair};

const PAGE_BYTES: u32 = 1 << PAGE_BITS;

/// Where a page is on the host.
#[derive(Clone, Copy)]
struct Page {
    address: Pair,
    is_mapped: Value,
}

fn load(b: &mut Builder, table: Space, index: Value) -> Value {
    b.load(table, [Value::TRUE, index])
}

/// The address in `space` of a byte `offset` from a page's.
fn within_page(b: &mut Builder, space: Space, [low, high]: Pair, offset: Value) -> Value {
    if let Space::Guest(_) = space {
        return b.vector(&[low, high, offset]);
    }
    let byte = b.apply(Op::Add, [low, offset]);
    b.with(Op::Shr, byte, 2)
}

impl Lifter<'_, '_> {
    /// `count` dwords from a guest address, for the lanes in which that is `in_range`.
    pub(super) fn guest_places(&mut self, address: Pair, in_range: Value, count: u8) -> Places {
        let [first, last] = self.pages(address, in_range, count);
        let (space, b) = (self.guest_space(), &mut self.w.b);
        let start = b.with(Op::BitAnd, address[0], PAGE_BYTES - 4);
        let place = |at: u8| {
            let offset = b.with(Op::Add, start, 4 * u32::from(at));
            let is_first = if at == 0 {
                Value::TRUE
            } else {
                b.is(offset, Relation::LT, PAGE_BYTES)
            };
            let base =
                [0, 1].map(|half| b.select(is_first, first.address[half], last.address[half]));
            let is_mapped = b.select(is_first, first.is_mapped, last.is_mapped);
            let within = b.with(Op::BitAnd, offset, PAGE_BYTES - 4);

            Place {
                space,
                address: within_page(b, space, base, within),
                in_range: b.and(in_range, is_mapped),
                byte: address[0],
            }
        };
        (0..count).map(place).collect()
    }

    /// Runs a scalar load of several dwords. They share one mask, so that the host need not wait for
    /// each: a dword whose own page is not mapped is read from the other page, and then cleared.
    pub(super) fn load_run(&mut self, address: Pair, count: u8) -> SmallVec<[Value; 16]> {
        let [first, last] = self.pages(address, Value::TRUE, count);
        let (space, b) = (self.guest_space(), &mut self.w.b);
        let start = b.with(Op::BitAnd, address[0], PAGE_BYTES - 4);
        // Where the run would start, if all of it lay on from each page.
        let distances = [
            [start, Value::ZERO],
            [b.with(Op::Sub, start, PAGE_BYTES), b.uint(u32::MAX)],
        ];
        let [near, far] = [(first, last, distances[0]), (last, first, distances[1])].map(
            |(own, other, distance)| {
                let (base, all) = (wide::add(b, own.address, distance), b.uint(u32::MAX));
                let [low, high] =
                    [0, 1].map(|half| b.select(own.is_mapped, base[half], other.address[half]));
                [low, high, b.select(own.is_mapped, all, Value::ZERO)]
            },
        );
        let any = b.or(first.is_mapped, last.is_mapped);
        let places = SmallVec::<[_; 16]>::from_iter((0..u32::from(count)).map(|at| {
            let is_near = if at == 0 {
                Value::TRUE
            } else {
                b.is(start, Relation::LT, PAGE_BYTES - 4 * at)
            };
            let [low, high, kept] = [0, 1, 2].map(|part| b.select(is_near, near[part], far[part]));
            let offset = b.uint(4 * at);
            (within_page(b, space, [low, high], offset), kept)
        }));
        let load = Op::Load(space, Caching::Cached);
        let loaded = SmallVec::<[_; 16]>::from_iter(
            places.iter().map(|it| b.op(load, Type::U32, [any, it.0])),
        );
        loaded
            .into_iter()
            .zip(places)
            .map(|(value, (_, kept))| b.apply(Op::BitAnd, [value, kept]))
            .collect()
    }

    /// The pages of the first and the last of `count` dwords.
    fn pages(&mut self, address: Pair, in_range: Value, count: u8) -> [Page; 2] {
        let first = self.page(address, in_range);
        if count <= 1 {
            return [first; 2];
        }
        let distance = wide::constant(&mut self.w.b, 4 * u64::from(count - 1));
        let end = wide::add(&mut self.w.b, address, distance);
        [first, self.page(end, in_range)]
    }

    fn guest_space(&mut self) -> Space {
        if self.host.has(Features::BUFFER_DEVICE_ADDRESS) {
            return Space::Guest(self.module.declare(Resource::PageTable));
        }
        let message =
            "the host has no device addresses, so it reaches only the pages of one buffer";
        self.approximate(Cause::MissingFeature, message);
        Space::Buffer(self.module.declare(Resource::Pages))
    }

    fn page(&mut self, [low, high]: Pair, in_range: Value) -> Page {
        let table = Space::Buffer(self.module.declare(Resource::PageTable));
        let b = &mut self.w.b;
        let bits = self
            .options
            .flat_page_table
            .map_or(DIRECTORY_BITS + LEAF_BITS + PAGE_BITS, u32::from);
        // The hardware ignores the top of an address.
        let top = b.with(Op::BitAnd, high, (1 << (self.guest.address_bits - 32)) - 1);
        let bottom = b.with(Op::BitAnd, low, !(PAGE_BYTES - 1));
        let parts = [
            b.with(Op::Shl, high, 32 - PAGE_BITS),
            b.with(Op::Shr, low, PAGE_BITS),
        ];
        let whole = b.apply(Op::BitOr, parts);
        let mut is_covered = b.is(top, Relation::LT, 1 << bits.saturating_sub(32));
        if bits < 32 {
            let is_low = b.is(low, Relation::LT, 1 << bits);
            is_covered = b.and(is_covered, is_low);
        }
        let (leaf, number) = match self.options.flat_page_table {
            Some(_) => (Value::ZERO, b.field(whole, 0, bits - PAGE_BITS)),
            None => {
                let directory = b.field(whole, LEAF_BITS, DIRECTORY_BITS);
                (
                    load(b, table, directory),
                    b.field(low, PAGE_BITS, LEAF_BITS),
                )
            }
        };
        let within = b.with(Op::Shl, number, 1);
        let entry = b.apply(Op::Add, [leaf, within]);
        let address = [entry, b.with(Op::Add, entry, 1)].map(|index| load(b, table, index));
        let is_present = wide::is_nonzero(b, address);
        let is_mapped = b.and(is_present, is_covered);
        if self.options.page_faults {
            let is_unmapped = b.not(is_mapped);
            let (faults, tag) = (b.and(in_range, is_unmapped), b.uint(misses::PAGE));
            self.report_miss(faults, tag, &[bottom, top]);
        }
        Page { address, is_mapped }
    }
}
