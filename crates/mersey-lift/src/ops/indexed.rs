//! Moves whose register is found by adding `M0` to its number.
//!
//! Selects pick among the registers that it may be. If there are too many of those, the program is
//! lifted again with its VGPRs in an [array](crate::registers::array).

use mersey_gcn::{Fields, Opcode, Operand, Rsrc1, Sgpr, VectorAlu, VectorForm, Vgpr};
use mersey_ir::{Array, Block, Loops, MAX_LANES, Op, Relation, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Lifter;
use super::alu::dpp::{from_other_lanes, reads_inactive};
use crate::cfg::GuestInst;
use crate::registers::array::{SPACE, VgprArray};

/// The most VGPRs that a move may always pick among by selects, and that all the others may together.
const FEW: u32 = 16;
pub(crate) const MAX_SELECTS: u32 = 256;

/// The registers that an instruction indexes from.
fn indexed_vgprs(inst: &GuestInst) -> [Option<Vgpr>; 2] {
    let Fields::VectorAlu(alu) = inst.fields else {
        return [None; 2];
    };
    let [source, dst] = steps(inst.opcode).map(|it| it.is_some());
    let first = match alu.src[0] {
        Operand::Vgpr(first) if source => Some(first),
        _ => None,
    };
    [first, alu.vdst.filter(|_| dst)]
}

/// The lowest bit and the width of the part of `M0` that is added to the source and to the destination.
fn steps(opcode: Opcode) -> [Option<[u32; 2]>; 2] {
    use Opcode::*;
    let whole = Some([0, 32]);
    match opcode {
        VMovrelsB32 | SMovrelsB32 | SMovrelsB64 => [whole, None],
        VMovreldB32 | SMovreldB32 | SMovreldB64 => [None, whole],
        VMovrelsdB32 => [whole; 2],
        VMovrelsd2B32 | SMovrelsd2B32 | VSwaprelB32 => [Some([0, 10]), Some([16, 10])],
        _ => [None; 2],
    }
}

impl Lifter<'_, '_> {
    /// What is added to the number of the source, and to that of the destination.
    fn offsets(&mut self, opcode: Opcode) -> [Option<Value>; 2] {
        let m0 = self.w.operand(Operand::Sgpr(Sgpr::M0), Type::U32);
        steps(opcode).map(|it| it.map(|[low, width]| self.w.b.field(m0, low, width)))
    }

    /// The values from 0 to below `count` that a part of `M0` may have, each with the test for it.
    fn indices(&mut self, m0: Value, count: u32) -> SmallVec<[(u8, Value); 256]> {
        let b = &mut self.w.b;
        let possible = b.possible_bits(m0);
        let candidates = (0..count).filter(|index| index & !possible == 0);
        let tests = candidates.map(|index| (index as u8, b.is(m0, Relation::EQ, index)));
        tests.filter(|&(_, test)| test != Value::FALSE).collect()
    }

    /// Beyond the registers, an indexed source reads `s0` and an indexed destination is not
    /// written.
    pub(super) fn move_indexed_scalar(&mut self, opcode: Opcode, dst: Sgpr, source: Operand) {
        let dwords = opcode.signature().src[0].dwords();
        let (sgprs, [from, to]) = (self.guest.isa.sgprs(), self.offsets(opcode));
        let room = |first: Sgpr| u32::from((sgprs + 1).saturating_sub(first.0 + dwords));
        let read = |lifter: &mut Self, sgpr: Sgpr| lifter.w.operand(Operand::Sgpr(sgpr), Type::U32);

        let values = match (from, source) {
            (None, _) if dwords == 1 => [self.w.operand(source, Type::U32); 2],
            (None, _) => self.w.pair(source, mersey_gcn::Type::B64),
            (Some(from), Operand::Sgpr(first)) => {
                let mut values = [0, 1].map(|half| read(self, Sgpr(half)));
                for (index, test) in self.indices(from, room(first)) {
                    for (old, half) in values.iter_mut().zip(0..dwords) {
                        let new = read(self, first.plus(index + half));
                        *old = self.w.b.select(test, new, *old);
                    }
                }
                values
            }
            _ => return self.unsupported("its source is not a register"),
        };
        let places = match to {
            Some(to) => self.indices(to, room(dst)),
            None => smallvec![(0, Value::TRUE)],
        };
        for (index, test) in places {
            for (value, half) in values.into_iter().zip(0..dwords) {
                let old = read(self, dst.plus(index + half));
                let new = self.w.b.select(test, value, old);
                self.w.set_scalar(dst.plus(index + half), new);
            }
        }
    }

    /// A wave of 32 lanes gets them in blocks of twice the size.
    fn allocated_vgprs(&mut self) -> u32 {
        let blocks = self.program.stage.rsrc1().field(Rsrc1::FIELDS.vgpr_blocks);
        (Rsrc1(self.state.bits(blocks)).vgprs() * MAX_LANES / self.guest.lanes).min(256)
    }

    /// Puts every VGPR that an index can name in an array.
    pub fn open_array(&mut self, loops: &Loops) {
        let program = self.program;
        let (mut first, mut blocks) = (usize::MAX, [u32::MAX, 0]);
        for (block, number) in program.blocks.iter().zip(0..) {
            let insts = &program.insts[block.insts.start as usize..block.insts.end as usize];
            if let Some(lowest) = insts
                .iter()
                .flat_map(indexed_vgprs)
                .flatten()
                .map(Vgpr::index)
                .min()
            {
                let own = Block::from_u32(number);
                let header = loops.around(own).last().unwrap_or(own);
                let last = loops.last(header).unwrap_or(own);
                (first, blocks) = (
                    first.min(lowest),
                    [blocks[0].min(header.as_u32()), blocks[1].max(last.as_u32())],
                );
            }
        }
        let vgprs = first..program.vgprs.min(self.allocated_vgprs() as usize);
        self.module
            .reserve(Array::Registers, vgprs.len().max(1) as u32);
        self.w.array = Some(VgprArray::new(vgprs, blocks[0]..=blocks[1]));
    }

    /// If an index from `first` is to go to the array, the element, and whether there is one.
    fn element(&mut self, first: Vgpr, m0: Value, room: u32) -> Option<[Value; 2]> {
        let count = u64::from(room).min(1 << self.w.b.possible_bits(m0).count_ones()) as u32;
        if count <= FEW || self.w.b.as_constant(m0).is_some() {
            return None;
        }
        let Some(array) = &self.w.array else {
            // The survey of rings cannot follow an address through an array.
            self.memory.selects += if self.program.has_rings() { 0 } else { count };
            return (self.memory.selects > MAX_SELECTS).then_some([Value::ZERO, Value::FALSE]);
        };
        let (start, length) = (
            first.index() - array.vgprs.start,
            array.vgprs.end.saturating_sub(first.index()),
        );
        self.w.store_vgprs();
        Some([
            self.w.b.with(Op::Add, m0, start as u32),
            self.w.b.is(m0, Relation::LT, length as u32),
        ])
    }

    /// Beyond the allocated registers, it reads `v0`.
    fn read_indexed(&mut self, first: Vgpr, m0: Option<Value>) -> Value {
        let Some(m0) = m0 else {
            return self.w.vector(first, Type::U32);
        };
        let room = self.allocated_vgprs().saturating_sub(first.0.into());
        let beyond = self.w.vector(Vgpr(0), Type::U32);
        if let Some([index, exists]) = self.element(first, m0, room) {
            let b = &mut self.w.b;
            let (value, is_allocated) =
                (b.load(SPACE, [exists, index]), b.is(m0, Relation::LT, room));
            return b.select(is_allocated, value, beyond);
        }
        self.indices(m0, room)
            .into_iter()
            .fold(beyond, |other, (index, test)| {
                let value = self.w.vector(first.plus(index), Type::U32);
                self.w.b.select(test, value, other)
            })
    }

    /// Beyond the allocated registers, it writes nothing.
    fn write_indexed(&mut self, first: Vgpr, m0: Option<Value>, value: Value) {
        let Some(m0) = m0 else {
            return self.w.set_vector(first, value);
        };
        let room = self.allocated_vgprs().saturating_sub(first.0.into());
        if let Some([index, exists]) = self.element(first, m0, room) {
            let exec = self.w.exec();
            let lanes = self.w.b.and(exec, exists);
            self.w.b.effect(Op::Store(SPACE), [lanes, index, value]);
            let reached = self.program.spills.iter().filter(|it| it.0 >= first.0);
            return reached.for_each(|&it| self.w.drop_spills(it));
        }
        for (index, test) in self.indices(m0, room) {
            let old = self.w.vector(first.plus(index), Type::U32);
            let new = self.w.b.select(test, value, old);
            self.w.set_vector(first.plus(index), new);
        }
    }

    pub(super) fn move_indexed(&mut self, opcode: Opcode, dst: Vgpr, alu: &VectorAlu) {
        let [from, to] = self.offsets(opcode);
        let (exec, saved) = (self.w.exec(), self.w.saved_exec());
        if reads_inactive(alu.form) {
            self.w.set_mask(Sgpr::EXEC_LO, Value::TRUE);
        }
        let value = match alu.src[0] {
            Operand::Vgpr(first) => Some(self.read_indexed(first, from)),
            source => from.is_none().then(|| self.w.operand(source, Type::U32)),
        };
        self.w.restore_exec(saved);
        let Some(value) = value else {
            return self.unsupported("its source is not a VGPR");
        };
        let (value, takes_part) = from_other_lanes(&mut self.w.b, alu.form, exec, value);
        self.provided(takes_part, |it| {
            let old = (opcode == Opcode::VSwaprelB32 || matches!(alu.form, VectorForm::Sdwa(_)))
                .then(|| it.read_indexed(dst, to));
            let value = it
                .alu(opcode)
                .moved_part(alu, value, old.unwrap_or(Value::ZERO));
            it.write_indexed(dst, to, value);
            if let (Opcode::VSwaprelB32, Operand::Vgpr(first), Some(old)) =
                (opcode, alu.src[0], old)
            {
                it.write_indexed(first, from, old);
            }
        });
    }
}
