//! Flat instructions, whose address may be one of guest memory, of LDS or of scratch.
//!
//! `SH_MEM_BASES` gives the top 16 bits of two *apertures*, windows of 4 GiB. An address in one is
//! an offset into LDS, and in the other an offset into the lane's scratch. GFX10's `global_*` and `scratch_*`
//! forms say which they reach.

use mersey_gcn::{self as gcn, Access, DataSize, Flat, Layout, Operand, Register, Segment, Sgpr};
use mersey_ir::wide::{self, Pair};
use mersey_ir::{Input, Op, Relation, Size, Type, Value};

use super::Lifter;
use super::buffer::Terms;
use super::memory::{Places, caching};
use crate::registers;

impl Lifter<'_, '_> {
    pub(super) fn flat(&mut self, flat: &Flat, access: Access) {
        let (Access::Load(size) | Access::Store(size) | Access::Atomic(_, size)) = access else {
            return self.unsupported("it has no format");
        };
        let run = |it: &mut Self, places: Places| match flat.lds {
            true => {
                let values = it.load_sized(&places, size, caching(flat.glc));
                it.load_into_lds(flat.offset as u32, values[0]);
            }
            false => it.access(&places, access, [flat.data, flat.vdst], flat.glc),
        };
        let address = self.flat_address(flat);
        let [in_lds, in_scratch] = match flat.segment {
            Segment::Flat => self.apertures(address[1]),
            segment => [Value::FALSE, Value::from(segment == Segment::Scratch)],
        };
        if in_lds != Value::FALSE {
            self.provided(in_lds, |it| {
                let places = it.flat_lds_places(address[0], size);
                run(it, places);
            });
        }
        if in_scratch != Value::FALSE {
            self.provided(in_scratch, |it| {
                let places = it.flat_scratch_places(address[0], size);
                run(it, places);
            });
        }
        let is_local = self.w.b.or(in_lds, in_scratch);
        let is_global = self.w.b.not(is_local);
        if is_global != Value::FALSE {
            self.provided(is_global, |it| {
                let places = it.raw_places(address, Size::in_memory(size.bytes()));
                run(it, places);
            });
        }
        if flat.tfe {
            self.report_resident(flat.vdst, access);
        }
    }

    fn flat_address(&mut self, flat: &Flat) -> Pair {
        let signature = self.inst().opcode.signature();
        let own = match flat.address_dwords(signature) {
            2 => self.w.pair(Operand::Vgpr(flat.address), gcn::Type::U64),
            1 => [self.w.vector(flat.address, Type::U32), Value::ZERO],
            _ if signature.layout == Layout::AddsLane => {
                let lane = self.w.b.input(Input::Lane, Type::U32);
                [self.w.b.with(Op::Shl, lane, 2), Value::ZERO]
            }
            _ => [Value::ZERO; 2],
        };
        let base = match (flat.base, flat.segment) {
            (None, _) if flat.offset == 0 => return own,
            (None | Some(Sgpr::NULL), _) => [Value::ZERO; 2],
            (Some(sgpr), Segment::Scratch) => {
                [self.w.operand(Operand::Sgpr(sgpr), Type::U32), Value::ZERO]
            }
            (Some(sgpr), _) => self.w.pair(Operand::Sgpr(sgpr), gcn::Type::U64),
        };
        let b = &mut self.w.b;
        let offset = wide::constant(b, i64::from(flat.offset) as u64);
        let start = wide::add(b, base, offset);
        wide::add(b, start, own)
    }

    /// Whether the `high` half of an address names LDS, and whether it names scratch. If the
    /// program has none of either, the address is left to guest memory, where nothing is mapped.
    fn apertures(&mut self, high: Value) -> [Value; 2] {
        let has_lds = self.program.has_workgroup() && self.lds_bytes() != 0;
        let has_scratch = self.scratch_dwords() != 0;
        let bases = match has_lds || has_scratch {
            true => self.state.bits(Register::SH_MEM_BASES.whole()),
            false => 0,
        };
        [
            (has_lds, bases & 0xffff_0000),
            (
                has_scratch,
                bases << 16 | u32::from(!self.guest.isa.is_rdna()),
            ),
        ]
        .map(|(exists, base)| match exists && base >> 16 != 0 {
            true => self.w.b.is(high, Relation::EQ, base),
            false => Value::FALSE,
        })
    }

    /// GFX10's `FLAT_SCRATCH` is an address, and nothing says where the wave's scratch memory starts. But any
    /// rows that the program reaches lie within that, so they differ modulo its length.
    fn addressed_scratch_places(&mut self, offset: Value, size: DataSize) -> Places {
        let terms = Terms {
            index: None,
            offset,
            scalar_offset: Value::ZERO,
        };
        let mut places = self.scratch_places(terms, size.dwords());
        if self.program.moves_flat_scratch {
            let (rows, start) = (
                self.scratch_dwords().max(1),
                self.w.read(registers::Register::FLAT_SCRATCH[0], Type::U32),
            );
            let b = &mut self.w.b;
            let first = b.with(Op::Shr, start, (4 * self.guest.lanes).ilog2());
            for place in &mut places {
                let row = b.apply(Op::Add, [first, place.address]);
                let turns = b.with(Op::UDiv, row, rows);
                let passed = b.with(Op::Mul, turns, rows);
                place.address = b.apply(Op::Sub, [row, passed]);
            }
        }
        places
    }

    /// GFX7's `FLAT_SCRATCH_HI` has the wave's place in scratch memory, in units of 256 bytes.
    fn flat_scratch_places(&mut self, offset: Value, size: DataSize) -> Places {
        if self.guest.isa.is_rdna() {
            return self.addressed_scratch_places(offset, size);
        }
        let place = self
            .w
            .operand(Operand::Sgpr(Sgpr::FLAT_SCRATCH_HI), Type::U32);
        let scalar_offset = self.w.b.with(Op::Shl, place, 8);
        let terms = Terms {
            index: None,
            offset,
            scalar_offset,
        };
        self.scratch_places(terms, size.dwords())
    }
}
