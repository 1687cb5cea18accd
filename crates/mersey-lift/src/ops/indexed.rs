//! Moves whose register is found by adding `M0` to its number.

use mersey_gcn::{Opcode, Operand, Rsrc1, Sgpr, VectorAlu, Vgpr};
use mersey_ir::{Relation, Type, Value};
use smallvec::SmallVec;

use super::Lifter;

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

    /// Beyond the allocated registers, an indexed source reads `v0` and an indexed destination is
    /// not written.
    pub(super) fn move_indexed(&mut self, opcode: Opcode, dst: Vgpr, alu: &VectorAlu) {
        let allocated = Rsrc1(
            self.state
                .bits(self.program.stage.rsrc1().field(Rsrc1::FIELDS.vgpr_blocks)),
        )
        .vgprs();
        let room = |first: Vgpr| allocated.saturating_sub(first.0.into());
        let value = match (opcode, alu.src[0]) {
            (Opcode::VMovreldB32, source) => self.w.operand(source, Type::U32),
            (_, Operand::Vgpr(first)) => {
                let beyond = self.w.vector(Vgpr(0), Type::U32);
                self.indices(room(first))
                    .into_iter()
                    .fold(beyond, |other, (index, test)| {
                        let value = self.w.vector(first.plus(index), Type::U32);
                        self.w.b.select(test, value, other)
                    })
            }
            _ => return self.unsupported("its source is not a VGPR"),
        };
        let value = self.alu(opcode).modify_sign(alu, 0, value);
        if opcode == Opcode::VMovrelsB32 {
            return self.w.set_vector(dst, value);
        }
        for (index, test) in self.indices(room(dst)) {
            let old = self.w.vector(dst.plus(index), Type::U32);
            let new = self.w.b.select(test, value, old);
            self.w.set_vector(dst.plus(index), new);
        }
    }
}
