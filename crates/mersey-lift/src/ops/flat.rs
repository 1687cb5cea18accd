//! Flat instructions, whose address may be one of guest memory, of LDS or of scratch.
//!
//! `SH_MEM_BASES` gives the top 16 bits of two *apertures*, windows of 4 GiB. An address in one is
//! an offset into LDS, and in the other an offset into the lane's scratch.

use mersey_gcn::{self as gcn, Access, DataSize, Flat, Operand, Register, Sgpr, Stage};
use mersey_ir::{Op, Relation, Size, Type, Value};

use super::Lifter;
use super::buffer::Terms;
use super::memory::Places;

impl Lifter<'_, '_> {
    pub(super) fn flat(&mut self, flat: &Flat, access: Access) {
        let (Access::Load(size) | Access::Store(size) | Access::Atomic(_, size)) = access else {
            return self.unsupported("it has no format");
        };
        let address = self.w.pair(Operand::Vgpr(flat.address), gcn::Type::U64);
        let run = |it: &mut Self, places: Places| {
            it.access(&places, access, [flat.data, flat.vdst], flat.glc)
        };
        let [in_lds, in_scratch] = self.apertures(address[1]);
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
        self.provided(is_global, |it| {
            let places = it.raw_places(address, Size::in_memory(size.bytes()));
            run(it, places);
        });
        if flat.tfe {
            self.report_resident(flat.vdst, access);
        }
    }

    /// Whether the `high` half of an address names LDS, and whether it names scratch. If the
    /// program has none of either, the address is left to guest memory, where nothing is mapped.
    fn apertures(&mut self, high: Value) -> [Value; 2] {
        let has_lds = self.program.stage == Stage::Cs && self.lds_bytes() != 0;
        let has_scratch = self.scratch_dwords() != 0;
        let bases = match has_lds || has_scratch {
            true => self.state.bits(Register::SH_MEM_BASES.whole()),
            false => 0,
        };
        [
            (has_lds, bases & 0xffff_0000),
            (has_scratch, bases << 16 | 1),
        ]
        .map(|(exists, base)| match exists && base >> 16 != 0 {
            true => self.w.b.is(high, Relation::EQ, base),
            false => Value::FALSE,
        })
    }

    /// `FLAT_SCRATCH_HI` has the wave's place in scratch memory, in units of 256 bytes.
    fn flat_scratch_places(&mut self, offset: Value, size: DataSize) -> Places {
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
