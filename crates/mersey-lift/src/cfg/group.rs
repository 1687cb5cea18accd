//! Whether the vertices of a primitive shader can depend on the group that they are in.
//!
//! The hardware cuts a draw into groups as it likes, and describes each in `s2`, `s3` and `v0` to `v4`. What
//! is computed from those is *tainted*, and so is all that a branch on a tainted value may skip. A taint may
//! reach `EXEC`, which says which lanes have work, the export of a primitive and a message. If it reaches
//! nothing else, and no lane talks to another through LDS, then each vertex is that of any other group.

use std::ops::Range;

use mersey_gcn::{
    BranchCondition, DsOperation, Effects, ExportTarget, Family, Fields, Instruction, Operand,
    ScalarOffset, Sgpr, Vgpr,
};

use super::{Program, Test, vector_writes, writes_memory};

#[derive(Clone, Copy, Default, PartialEq)]
struct Taint {
    sgprs: u128,
    vgprs: [u128; 2],
    scc: bool,
}

impl Taint {
    const AT_LAUNCH: Self = Self {
        sgprs: 0b1100,
        vgprs: [0b1_1111, 0],
        scc: false,
    };

    fn join(self, other: Self) -> Self {
        Self {
            sgprs: self.sgprs | other.sgprs,
            vgprs: [0, 1].map(|at| self.vgprs[at] | other.vgprs[at]),
            scc: self.scc | other.scc,
        }
    }

    fn scalars(&self, first: Sgpr, count: u8) -> bool {
        self.sgprs >> (first.0 % 128) & ((1 << count) - 1) != 0
    }

    fn vectors(&self, first: Vgpr, count: u8) -> bool {
        let has = |it: Vgpr| self.vgprs[it.index() / 128] >> (it.0 % 128) & 1 != 0;
        self.vgprs != [0; 2] && (0..count).any(|at| has(first.plus(at)))
    }

    fn set_vectors(&mut self, vgprs: Range<usize>, is_tainted: bool) {
        for at in vgprs {
            let (word, bit) = (&mut self.vgprs[at / 128], 1 << (at % 128));
            *word = *word & !bit | (bit * u128::from(is_tainted));
        }
    }

    /// Whether an instruction reads anything tainted.
    fn reaches(&self, inst: &Instruction) -> bool {
        let signature = inst.opcode.signature();
        let dwords = |ty: mersey_gcn::Type| match ty {
            mersey_gcn::Type::Mask => inst.isa.mask_dwords(),
            _ => ty.dwords(),
        };
        let operand = |operand, count| match operand {
            Operand::Sgpr(first) => self.scalars(first, count),
            Operand::Vgpr(first) => self.vectors(first, count),
            Operand::Scc => self.scc,
            Operand::Vccz => self.scalars(Sgpr::VCC_LO, inst.isa.mask_dwords()),
            _ => false,
        };
        let sources = |all: &[Operand]| {
            all.iter()
                .zip(signature.src)
                .any(|(&it, &ty)| operand(it, dwords(ty)))
        };
        let has = |effect| signature.effects.contains(effect);
        let stored = signature.src.last().map_or(0, |it| it.dwords());
        let reads_old = |sdst: Option<Sgpr>| {
            has(Effects::READS_DST)
                && sdst
                    .zip(signature.dst)
                    .is_some_and(|(first, ty)| self.scalars(first, ty.dwords()))
        };
        has(Effects::READS_SCC) && self.scc
            || has(Effects::READS_M0) && self.scalars(Sgpr::M0, 1)
            || has(Effects::READS_VCC) && operand(Operand::Vccz, 1)
            || match (&inst.fields, inst.opcode.family()) {
                (Fields::ScalarAlu(alu), _) => sources(&alu.src) || reads_old(alu.sdst),
                (Fields::VectorAlu(alu), _) => sources(&alu.src),
                (Fields::ScalarMemory(it), _) => {
                    let register = match it.offset {
                        ScalarOffset::Bytes(sgpr) | ScalarOffset::Sum(Some(sgpr), _) => {
                            Operand::Sgpr(sgpr)
                        }
                        _ => Operand::UNUSED,
                    };
                    sources(&[it.base, it.sdst].map(Operand::Sgpr)) || operand(register, 1)
                }
                (Fields::Buffer(it), _) => {
                    self.scalars(it.resource, 4)
                        || operand(it.soffset, 1)
                        || self.vectors(it.vaddr, it.address_dwords())
                        || self.vectors(it.vdata, stored)
                }
                (Fields::Flat(it), _) => {
                    it.base.is_some_and(|base| self.scalars(base, 2))
                        || self.vectors(it.address, it.address_dwords(signature))
                        || self.vectors(it.data, stored)
                }
                (Fields::Image(it), Family::Image(operation)) => {
                    let count = it.dim.map_or(0, |dim| it.address_dwords(operation, dim));
                    self.scalars(it.resource, it.resource_dwords())
                        || self.scalars(it.sampler, 4 * u8::from(operation.uses_sampler()))
                        || (0..count).any(|at| self.vectors(it.address(at), 1))
                        || writes_memory(inst.opcode)
                            && self.vectors(it.vdata, it.data_dwords(operation))
                }
                (Fields::DataShare(it), _) => sources(&[it.address, it.data[0]].map(Operand::Vgpr)),
                (Fields::Export(it), _) => {
                    (0..4).any(|at| it.sources_read() >> at & 1 != 0 && self.vectors(it.src[at], 1))
                }
                _ => false,
            }
    }

    /// Runs an instruction, which the group may decide to skip. `None` if the group shows.
    fn step(&mut self, inst: &Instruction, is_optional: bool) -> Option<()> {
        use DsOperation::{Nop, Pull, Push, Swizzle};
        let is_tainted = is_optional || self.reaches(inst);
        match (&inst.fields, inst.opcode.family()) {
            (_, Family::DataShare(operation))
                if !matches!(operation, Swizzle | Push | Pull | Nop) =>
            {
                return None;
            }
            (Fields::Export(it), _) if is_tainted && it.target != ExportTarget::Primitive => {
                return None;
            }
            _ if is_tainted && writes_memory(inst.opcode) => {
                return None;
            }
            _ => {}
        }
        let writes = inst.scalar_writes();
        // What it saves is `EXEC`.
        let saves = matches!(inst.opcode.family(), Family::SaveExec(_));
        let tainted = if is_tainted && !saves {
            writes.registers
        } else {
            0
        };
        let exec = ((1 << inst.isa.mask_dwords()) - 1) << Sgpr::EXEC_LO.0;
        self.sgprs = (self.sgprs & !writes.registers | tainted) & !exec;
        self.scc = if writes.scc { is_tainted } else { self.scc };
        let written = vector_writes(inst);
        // An indexed move writes only one of those.
        if is_tainted || written.len() <= 5 {
            self.set_vectors(written, is_tainted);
        }
        Some(())
    }
}

impl Program {
    /// Whether a primitive shader does more with its group than pass the vertices through.
    pub(crate) fn depends_on_group(&self) -> bool {
        let mut entries = vec![Taint::default(); self.blocks.len()];
        entries[0] = Taint::AT_LAUNCH;
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            // The group decides whether the blocks before this one run.
            let mut optional_end = 0;
            for (block, number) in self.blocks.iter().zip(0..) {
                let (mut taint, is_optional) = (entries[number as usize], number < optional_end);
                for at in block.insts.clone() {
                    if taint.step(&self.insts[at as usize], is_optional).is_none() {
                        return true;
                    }
                }
                let is_decided = match block.test {
                    Some(Test::Guest(BranchCondition::Scc0 | BranchCondition::Scc1)) => taint.scc,
                    Some(Test::Guest(BranchCondition::Vccz | BranchCondition::Vccnz)) => {
                        taint.scalars(Sgpr::VCC_LO, self.guest.isa.mask_dwords())
                    }
                    _ => false,
                };
                for &to in &block.successors {
                    if is_decided && to <= number {
                        return true;
                    }
                    if is_decided || is_optional {
                        optional_end = optional_end.max(to);
                    }
                    let joined = entries[to as usize].join(taint);
                    is_settled &= std::mem::replace(&mut entries[to as usize], joined) == joined
                        || to > number;
                }
            }
        }
        false
    }
}
