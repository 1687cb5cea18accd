//! Moves whose register is found by adding `M0` to its number.
//!
//! Selects pick among the registers that it may be. If there are too many of those, the program is
//! lifted again with its VGPRs in an [array](crate::registers::array).

use mersey_gcn::{Fields, Opcode, Operand, Rsrc1, Sgpr, VectorAlu, Vgpr};
use mersey_ir::{Array, Block, Loops, Op, Relation, Type, Value};
use smallvec::SmallVec;

use super::Lifter;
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
    let source = match (inst.opcode, alu.src[0]) {
        (Opcode::VMovrelsB32 | Opcode::VMovrelsdB32, Operand::Vgpr(first)) => Some(first),
        _ => None,
    };
    [
        source,
        alu.vdst
            .filter(|_| matches!(inst.opcode, Opcode::VMovreldB32 | Opcode::VMovrelsdB32)),
    ]
}

impl Lifter<'_, '_> {
    /// The values from 0 to below `count` that `M0` may have, each with the test for it.
    fn indices(&mut self, count: u32) -> SmallVec<[(u8, Value); 256]> {
        let m0 = self.w.operand(Operand::Sgpr(Sgpr::M0), Type::U32);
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
        let room = |first: Sgpr| u32::from((Sgpr::GENERAL + 1).saturating_sub(first.0 + dwords));
        let read = |lifter: &mut Self, sgpr: Sgpr| lifter.w.operand(Operand::Sgpr(sgpr), Type::U32);

        if matches!(opcode, Opcode::SMovreldB32 | Opcode::SMovreldB64) {
            let values = match dwords {
                1 => [self.w.operand(source, Type::U32); 2],
                _ => self.w.pair(source, mersey_gcn::Type::B64),
            };
            for (index, test) in self.indices(room(dst)) {
                for half in 0..dwords {
                    let old = read(self, dst.plus(index + half));
                    let new = self.w.b.select(test, values[usize::from(half)], old);
                    self.w.set_scalar(dst.plus(index + half), new);
                }
            }
            return;
        }
        let Operand::Sgpr(first) = source else {
            return self.unsupported("its source is not a register");
        };
        let mut values = [0, 1].map(|half| read(self, Sgpr(half)));
        for (index, test) in self.indices(room(first)) {
            for half in 0..dwords {
                let new = read(self, first.plus(index + half));
                let old = &mut values[usize::from(half)];
                *old = self.w.b.select(test, new, *old);
            }
        }
        (0..dwords).for_each(|half| self.w.set_scalar(dst.plus(half), values[usize::from(half)]));
    }

    fn allocated_vgprs(&mut self) -> u32 {
        Rsrc1(
            self.state
                .bits(self.program.stage.rsrc1().field(Rsrc1::FIELDS.vgpr_blocks)),
        )
        .vgprs()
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
    fn element(&mut self, first: Vgpr, room: u32) -> Option<[Value; 2]> {
        let m0 = self.w.operand(Operand::Sgpr(Sgpr::M0), Type::U32);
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

    fn read_indexed(&mut self, first: Vgpr, room: u32) -> Value {
        let beyond = self.w.vector(Vgpr(0), Type::U32);
        if let Some([index, exists]) = self.element(first, room) {
            let m0 = self.w.operand(Operand::Sgpr(Sgpr::M0), Type::U32);
            let b = &mut self.w.b;
            let (value, is_allocated) =
                (b.load(SPACE, [exists, index]), b.is(m0, Relation::LT, room));
            return b.select(is_allocated, value, beyond);
        }
        self.indices(room)
            .into_iter()
            .fold(beyond, |other, (index, test)| {
                let value = self.w.vector(first.plus(index), Type::U32);
                self.w.b.select(test, value, other)
            })
    }

    fn write_indexed(&mut self, first: Vgpr, room: u32, value: Value) {
        if let Some([index, exists]) = self.element(first, room) {
            let exec = self.w.exec();
            let lanes = self.w.b.and(exec, exists);
            self.w.b.effect(Op::Store(SPACE), [lanes, index, value]);
            let reached = self.program.spills.iter().filter(|it| it.0 >= first.0);
            return reached.for_each(|&it| self.w.drop_spills(it));
        }
        for (index, test) in self.indices(room) {
            let old = self.w.vector(first.plus(index), Type::U32);
            let new = self.w.b.select(test, value, old);
            self.w.set_vector(first.plus(index), new);
        }
    }

    /// Beyond the allocated registers, an indexed source reads `v0` and an indexed destination is
    /// not written.
    pub(super) fn move_indexed(&mut self, opcode: Opcode, dst: Vgpr, alu: &VectorAlu) {
        let allocated = self.allocated_vgprs();
        let room = |first: Vgpr| allocated.saturating_sub(first.0.into());
        let value = match (opcode, alu.src[0]) {
            (Opcode::VMovreldB32, source) => self.w.operand(source, Type::U32),
            (_, Operand::Vgpr(first)) => self.read_indexed(first, room(first)),
            _ => return self.unsupported("its source is not a VGPR"),
        };
        let value = self.alu(opcode).modify_sign(alu, 0, value);
        match opcode {
            Opcode::VMovrelsB32 => self.w.set_vector(dst, value),
            _ => self.write_indexed(dst, room(dst), value),
        }
    }
}
