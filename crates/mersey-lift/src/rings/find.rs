//! Tells the accesses to rings from those to other buffers.
//!
//! The address of an access to a ring derives from an offset that the hardware gives the wave. Its
//! flags say nothing. A forward data flow follows those offsets through the registers. Where only
//! some ways bring one, or a write to other lanes hides it, the descriptor decides.

use std::collections::BTreeSet;

use mersey_gcn::{
    Effects, Family, Fields, Instruction, Opcode, Operand, Ring, Role, SystemSgpr, SystemVgpr, Vgpr,
};

use crate::cfg::{GuestInst, Program, scalar_writes, vector_writes};
use crate::registers::Register;

/// Whether a value derives from the offset of a ring on every way, and that ring.
type Taint = Option<(bool, Ring)>;

/// The taint of one value or another.
fn either(a: Taint, b: Taint) -> Taint {
    if a == b {
        a
    } else {
        a.or(b).map(|(_, ring)| (false, ring))
    }
}

struct Taints<'a>(&'a Program, Vec<Taint>);

impl Taints<'_> {
    fn of(&self, operand: Operand, dword: u8) -> Taint {
        match operand {
            Operand::Sgpr(first) => self.1[Register::sgpr(first.plus(dword)).0],
            Operand::Vgpr(first) if first.plus(dword).index() < self.0.vgprs => {
                self.1[Register::vgpr(first.plus(dword)).0]
            }
            _ => None,
        }
    }

    /// That of one dword of the result of an ALU instruction.
    fn result(&self, opcode: Opcode, sources: &[Operand], old: Operand, dword: u8) -> Taint {
        use Opcode::*;
        let (signature, of) = (opcode.signature(), |it| self.of(it, dword));
        let read = sources
            .iter()
            .zip(signature.src)
            .map(|(&it, ty)| self.of(it, dword.min(ty.dwords() - 1)));
        match (opcode, sources[0]) {
            (SCselectB32 | SCselectB64 | VCndmaskB32, first) => either(of(first), of(sources[1])),
            (VMovrelsB32 | VMovrelsdB32, first) => (0..=u8::MAX)
                .map(|at| self.of(first, at))
                .fold(None, either),
            (SCmovB32 | SCmovB64 | VWritelaneB32, first) => either(of(first), of(old)),
            _ => read
                .max()?
                .max(of(old).filter(|_| signature.effects.contains(Effects::READS_DST))),
        }
    }

    /// The register of the lane that a `v_writelane_b32` or a `v_readlane_b32` names, if it has one.
    fn spill(&self, vgpr: Operand, lane: Operand) -> Option<usize> {
        let Operand::Vgpr(vgpr) = vgpr else {
            return None;
        };
        Register::lanes(&self.0.spills, self.0.vgprs, vgpr)?
            .nth((lane.constant32()? % self.0.guest.lanes) as usize)
    }

    fn run(&mut self, inst: &GuestInst) {
        let Instruction { opcode, fields, .. } = inst.instruction;
        let (sources, dst) = match &fields {
            Fields::ScalarAlu(alu) => (&alu.src[..], alu.sdst.map(Operand::Sgpr)),
            Fields::VectorAlu(alu) if !matches!(opcode.family(), Family::VectorCompare(_)) => (
                &alu.src[..],
                alu.vdst.map(Operand::Vgpr).or(alu.sdst.map(Operand::Sgpr)),
            ),
            _ => (&[][..], None),
        };
        let mut results = [0, 1].map(|dword| self.result(opcode, sources, dst?, dword));
        match (opcode, dst) {
            (Opcode::VReadlaneB32, _) if let Some(lane) = self.spill(sources[0], sources[1]) => {
                results[0] = self.1[lane]
            }
            (Opcode::VWritelaneB32, Some(dst)) if let Some(lane) = self.spill(dst, sources[1]) => {
                self.1[lane] = self.of(sources[0], 0)
            }
            _ => {}
        }
        for sgpr in scalar_writes(inst, self.0.fork_levels).iter() {
            let dword =
                (0..2).position(|at| matches!(dst, Some(Operand::Sgpr(it)) if it.plus(at) == sgpr));
            self.1[Register::sgpr(sgpr).0] = dword.and_then(|at| results[at]);
        }
        let is_indexed = matches!(opcode, Opcode::VMovreldB32 | Opcode::VMovrelsdB32);
        for (at, vgpr) in vector_writes(&inst.instruction).enumerate() {
            let taint = &mut self.1[Register::vgpr(Vgpr(vgpr as u8)).0];
            *taint = if is_indexed {
                either(*taint, results[0])
            } else {
                results[at.min(1)]
            };
        }
    }
}

/// The taint of the address of each buffer instruction.
fn taint_addresses(program: &Program) -> Vec<Taint> {
    let mut first = vec![None; Register::width(program)];
    for (system, sgpr) in program.system_sgprs() {
        if let SystemSgpr::Offset(ring) = system {
            first[Register::sgpr(sgpr).0] = Some((true, ring));
        }
    }
    let (ring, vertices) = match program.role {
        Role::Geometry if !program.is_primitive_shader() => (Ring::EsGs, 6),
        role => (Ring::GsVs, u8::from(role == Role::Copy)),
    };
    for vgpr in (0..vertices).map(|it| program.system_vgpr(SystemVgpr::RingVertex(it))) {
        first[Register::vgpr(vgpr).0] = Some((true, ring));
    }

    let mut addresses = vec![None; program.insts.len()];
    let mut entries = vec![Vec::new(); program.blocks.len()];
    entries[0] = first;
    let mut is_unsettled = true;
    while std::mem::take(&mut is_unsettled) {
        for (number, block) in program.blocks.iter().enumerate() {
            let mut taints = Taints(program, entries[number].clone());
            for at in block.insts.clone().map(|at| at as usize) {
                if let Fields::Buffer(it) = program.insts[at].fields {
                    let offset = taints.of(Operand::Vgpr(it.vaddr), it.idxen.into());
                    addresses[at] = taints.of(it.soffset, 0).max(offset.filter(|_| it.offen));
                }
                taints.run(&program.insts[at]);
            }
            for to in block.successors.iter().map(|&to| to as usize) {
                let old = if entries[to].is_empty() {
                    &taints.1
                } else {
                    &entries[to]
                };
                let new = Vec::from_iter(old.iter().zip(&taints.1).map(|(&a, &b)| either(a, b)));
                is_unsettled |= to <= number && new != entries[to];
                entries[to] = new;
            }
        }
    }
    addresses
}

pub(crate) fn mark_ring_accesses(program: &mut Program) {
    let may_be = |it: &Instruction| match (it.fields, it.opcode.family()) {
        (Fields::Buffer(buffer), Family::Memory(_)) => !buffer.lds,
        _ => false,
    };
    let addresses = taint_addresses(program).into_iter().zip(&mut program.insts);
    let candidates = Vec::from_iter(addresses.filter(|it| may_be(&it.1.instruction)));
    let sure = BTreeSet::from_iter(
        candidates
            .iter()
            .filter_map(|(taint, inst)| taint.filter(|it| it.0).map(|it| (it.1, inst.descriptor))),
    );
    for (taint, inst) in candidates {
        let has =
            |ring| sure.contains(&(ring, inst.descriptor)) || sure.iter().all(|it| it.0 != ring);
        inst.ring = match taint {
            Some((_, ring)) => Some(ring).filter(|&ring| has(ring)),
            None => sure
                .iter()
                .find(|it| it.1.is_some() && it.1 == inst.descriptor)
                .map(|it| it.0),
        };
    }
}
