//! What one instruction may write.

use std::ops::Range;

use mersey_gcn::{
    Access, Family, Fields, ImageKind, Instruction, Opcode, Operand, ScalarAlu, ScalarWrites, Sgpr,
    Vgpr,
};

use super::program::{GuestInst, Program};

/// Whether a vector instruction may write another VGPR than the destination that it names.
#[inline(always)]
pub(crate) fn writes_unnamed_vgpr(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        VMovreldB32 | VMovrelsdB32 | VMovrelsd2B32 | VSwapB32 | VSwaprelB32
    )
}

/// A range that holds all that such an instruction writes.
#[cold]
fn span(opcode: Opcode, dst: Vgpr, source: Operand) -> Range<usize> {
    match (opcode, source) {
        (Opcode::VSwapB32, Operand::Vgpr(other)) => {
            dst.min(other).index()..dst.max(other).index() + 1
        }
        (Opcode::VSwaprelB32, Operand::Vgpr(other)) => dst.min(other).index()..256,
        _ => dst.index()..256,
    }
}

/// Whether an instruction only waits, or gives the hardware a hint.
#[inline(always)]
pub(crate) fn is_hint(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        SWaitcnt
            | SNop
            | SClause
            | SInstPrefetch
            | SWaitcntDepctr
            | SWaitcntVscnt
            | SWaitcntVmcnt
            | SWaitcntExpcnt
            | SWaitcntLgkmcnt
            | SWaitIdle
            | SSleep
            | SWakeup
            | SSetprio
            | SVersion
    )
}

/// The numbers of the VGPRs that an instruction may write.
#[inline(always)]
pub fn vector_writes(instruction: &Instruction) -> Range<usize> {
    let opcode = instruction.opcode;
    let signature = opcode.signature();
    let result = signature.dst.map_or(0, |ty| ty.dwords());
    let (first, count) = match (&instruction.fields, opcode.family()) {
        (Fields::VectorAlu(alu), _) => match (alu.vdst, opcode) {
            (Some(first), _) if writes_unnamed_vgpr(opcode) => {
                return span(opcode, first, alu.src[0]);
            }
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
            image.data_dwords(operation) + u8::from(image.tfe || image.lwe),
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
            .min(inst.isa.sgprs()),
        _ => return writes,
    };
    writes.registers &= u128::MAX << inst.isa.sgprs() | ((1 << end) - 1);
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
        Family::Memory(access) | Family::ScalarAccess(_, access) => {
            !matches!(access, Access::Load(_) | Access::LoadFormat(_))
        }
        Family::Image(image) => matches!(image.kind, ImageKind::Store | ImageKind::Atomic(_)),
        _ => false,
    }
}

pub(crate) fn invalidates(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        BufferWbinvl1
            | BufferWbinvl1Vol
            | SDcacheInv
            | SDcacheInvVol
            | BufferGl0Inv
            | BufferGl1Inv
            | SGl1Inv
    )
}

/// Whether an instruction may be part of an exchange with another workgroup.
#[inline]
pub(crate) fn synchronises(instruction: &Instruction) -> bool {
    let glc = match instruction.fields {
        Fields::Buffer(it) => it.glc,
        Fields::Flat(it) => it.glc,
        Fields::Image(it) => it.glc,
        Fields::ScalarMemory(it) => it.glc,
        _ => return invalidates(instruction.opcode),
    };
    glc || match instruction.opcode.family() {
        Family::Memory(access) | Family::ScalarAccess(_, access) => {
            matches!(access, Access::Atomic(..))
        }
        Family::Image(operation) => matches!(operation.kind, ImageKind::Atomic(_)),
        _ => invalidates(instruction.opcode),
    }
}

/// Where GFX7's `MODE` has the flag of `s_setvskip`, and above it the depth of the stack of forks.
pub(crate) const SKIP_BIT: u32 = 28;

/// The bits of a hardware register that an instruction reads or writes.
#[derive(Clone, Copy)]
pub(crate) struct HardwareField {
    register: u16,
    pub offset: u32,
    /// In their places.
    pub mask: u32,
    is_rdna: bool,
}

impl HardwareField {
    const MODE: u16 = 1;
    const SH_MEM_BASES: u16 = 15;
    const FLAT_SCRATCH: [u16; 2] = [20, 21];

    #[inline]
    pub fn of(instruction: &Instruction) -> Option<Self> {
        use Opcode::*;
        let (register, offset, bits) = match (instruction.opcode, &instruction.fields) {
            (SRoundMode, _) => (Self::MODE, 0, 4),
            (SDenormMode, _) => (Self::MODE, 4, 4),
            (SGetregB32 | SSetregB32 | SSetregImm32B32, Fields::ScalarAlu(alu)) => (
                alu.imm & 63,
                u32::from(alu.imm >> 6 & 31),
                (alu.imm >> 11) + 1,
            ),
            _ => return None,
        };
        Some(Self {
            register,
            offset,
            mask: u32::MAX >> (32 - bits) << offset,
            is_rdna: instruction.isa.is_rdna(),
        })
    }

    /// Those that are bits of `MODE`. GFX10 has neither skips nor forks.
    pub fn mode_bits(self) -> u32 {
        match (self.register, self.is_rdna) {
            (Self::MODE, false) => self.mask,
            (Self::MODE, true) => self.mask & !(u32::MAX << SKIP_BIT),
            _ => 0,
        }
    }

    pub fn flat_scratch_half(self) -> Option<usize> {
        let half = Self::FLAT_SCRATCH
            .iter()
            .position(|&it| it == self.register);
        half.filter(|_| self.is_rdna)
    }

    pub fn is_of_apertures(self) -> bool {
        self.is_rdna && self.register == Self::SH_MEM_BASES
    }
}

/// The bits of `MODE` that an instruction writes.
#[inline]
pub(crate) fn mode_writes(instruction: &Instruction) -> u32 {
    HardwareField::of(instruction)
        .filter(|_| instruction.opcode != Opcode::SGetregB32)
        .map_or(0, HardwareField::mode_bits)
}

impl Program {
    /// Whether more than one `s_setreg` of the low half of `FLAT_SCRATCH` may run, or one in a loop.
    pub(crate) fn sets_flat_scratch_again(&self) -> bool {
        let sets = |it: &GuestInst| {
            it.opcode != Opcode::SGetregB32
                && HardwareField::of(it).and_then(HardwareField::flat_scratch_half) == Some(0)
        };
        let (mut count, mut loops_end) = (0, None);
        for (block, number) in self.blocks.iter().zip(0..) {
            loops_end = loops_end.max(block.heads.map(|it| it.0));
            let own = block
                .insts
                .clone()
                .filter(|&at| sets(&self.insts[at as usize]))
                .count();
            count += own << u8::from(loops_end >= Some(number));
        }
        count > 1
    }
}
