//! What one instruction may write.

use std::ops::Range;

use mersey_gcn::{
    Access, Family, Fields, ImageKind, Instruction, Opcode, ScalarAlu, ScalarWrites, Sgpr, Vgpr,
};

use super::program::GuestInst;

/// The numbers of the VGPRs that an instruction may write.
#[inline(always)]
pub fn vector_writes(instruction: &Instruction) -> Range<usize> {
    let opcode = instruction.opcode;
    let signature = opcode.signature();
    let result = signature.dst.map_or(0, |ty| ty.dwords());
    let (first, count) = match (&instruction.fields, opcode.family()) {
        (Fields::VectorAlu(alu), _) => match (alu.vdst, opcode) {
            (Some(first), Opcode::VMovreldB32 | Opcode::VMovrelsdB32) => return first.index()..256,
            (Some(first), _) => (first, result),
            (None, _) => return 0..0,
        },
        (Fields::Interp(interp), _) => (interp.vdst, 1),
        (Fields::DataShare(share), _) => (share.vdst, result),
        (Fields::Buffer(buffer), Family::Memory(Access::Atomic(..))) => {
            (buffer.vdata, result * u8::from(buffer.glc))
        }
        (Fields::Buffer(buffer), _) if result > 0 => (buffer.vdata, buffer.data_dwords(signature)),
        (Fields::Flat(flat), _) => (flat.vdst, flat.result_dwords(signature)),
        (Fields::Image(image), Family::Image(operation)) if operation.kind != ImageKind::Store => (
            image.vdata,
            image.components(operation) + u8::from(image.tfe || image.lwe),
        ),
        _ => return 0..0,
    };
    first.index()..(first.index() + usize::from(count)).min(256)
}

/// The scalar state that an instruction may change, in a program whose forks use so many levels.
#[inline]
pub(crate) fn scalar_writes(inst: &GuestInst, fork_levels: u8) -> ScalarWrites {
    let mut writes = inst.scalar_writes();
    let end = match (inst.opcode, inst.fields) {
        (Opcode::SCbranchIFork | Opcode::SCbranchGFork, _) => 4 * fork_levels,
        (
            Opcode::SMovreldB32 | Opcode::SMovreldB64,
            Fields::ScalarAlu(ScalarAlu {
                sdst: Some(first), ..
            }),
        ) => (first.0 + 2)
            .saturating_add(inst.last_index)
            .min(Sgpr::GENERAL),
        _ => return writes,
    };
    writes.registers &= u128::MAX << Sgpr::GENERAL | ((1 << end) - 1);
    writes
}

#[inline]
pub(crate) fn is_indexed_write(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::SMovreldB32 | Opcode::SMovreldB64)
}

/// If straight code ends with an `s_movreld`, bounds its index by the write to `M0` before it.
/// Otherwise it would spoil every pointer and return address in a higher register.
#[cold]
pub(crate) fn bound_index(code: &mut [GuestInst]) {
    /// How far back the write is looked for.
    const MAX_DISTANCE: usize = 16;
    let [before @ .., last] = code else { return };
    if !is_indexed_write(last.opcode) {
        return;
    }
    let mut recent = before
        .iter()
        .rev()
        .take(MAX_DISTANCE)
        .map(|inst| inst.instruction);
    let write = recent.find(|it| it.scalar_writes().contains(Sgpr::M0));
    let bound = write.and_then(|write| match (write.opcode, write.fields) {
        (Opcode::SMovB32, Fields::ScalarAlu(alu)) => alu.src[0].constant32(),
        (Opcode::SAndB32, Fields::ScalarAlu(alu)) => alu.src.iter().find_map(|it| it.constant32()),
        _ => None,
    });
    last.last_index = bound
        .and_then(|bound| bound.try_into().ok())
        .unwrap_or(u8::MAX);
}

/// The VGPR and the lane that a `v_writelane_b32` with a constant lane writes.
pub(crate) fn spills(instruction: &Instruction) -> Option<(Vgpr, u32)> {
    match (instruction.opcode, &instruction.fields) {
        (Opcode::VWritelaneB32, Fields::VectorAlu(alu)) => alu.vdst.zip(alu.src[1].constant32()),
        _ => None,
    }
}

/// Whether an instruction may store to a buffer, an image or a raw address.
pub fn writes_memory(opcode: Opcode) -> bool {
    match opcode.family() {
        Family::Memory(access) => !matches!(access, Access::Load(_) | Access::LoadFormat(_)),
        Family::Image(image) => matches!(image.kind, ImageKind::Store | ImageKind::Atomic(_)),
        _ => false,
    }
}

pub(crate) fn invalidates(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        BufferWbinvl1 | BufferWbinvl1Vol | SDcacheInv | SDcacheInvVol
    )
}

/// Whether an instruction may be part of an exchange with another workgroup.
#[inline]
pub(crate) fn synchronises(instruction: &Instruction) -> bool {
    let glc = match instruction.fields {
        Fields::Buffer(it) => it.glc,
        Fields::Flat(it) => it.glc,
        Fields::Image(it) => it.glc,
        _ => return invalidates(instruction.opcode),
    };
    glc || match instruction.opcode.family() {
        Family::Memory(access) => matches!(access, Access::Atomic(..)),
        Family::Image(operation) => matches!(operation.kind, ImageKind::Atomic(_)),
        _ => invalidates(instruction.opcode),
    }
}

/// The number of the `MODE` hardware register.
pub(crate) const MODE: u16 = 1;
/// Where `MODE` has the flag of `s_setvskip`, and above it the depth of the stack of forks.
pub(crate) const SKIP_BIT: u32 = 28;

/// The register, the lowest bit and the mask of bits that `s_getreg` or `s_setreg` names.
pub(crate) fn hardware_field(imm: u16) -> (u16, u32, u32) {
    let offset = u32::from(imm >> 6 & 31);
    (imm & 63, offset, u32::MAX >> (31 - (imm >> 11)) << offset)
}

/// The bits of `MODE` that an `s_setreg` writes.
#[inline]
pub(crate) fn mode_writes(instruction: &Instruction) -> u32 {
    match (instruction.opcode, &instruction.fields) {
        (Opcode::SSetregB32 | Opcode::SSetregImm32B32, Fields::ScalarAlu(alu)) => {
            match hardware_field(alu.imm) {
                (MODE, _, mask) => mask,
                _ => 0,
            }
        }
        _ => 0,
    }
}
