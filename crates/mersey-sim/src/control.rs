//! Program control: branches, jumps, forks, barriers and the hardware registers.

use mersey_gcn::{BranchCondition, Family, Opcode, ScalarAlu, Sgpr};

use crate::error::Unsupported;
use crate::memory::{Bits, low_bits};
use crate::scalar;
use crate::wave::Wave;

// The hardware registers that are modelled. GFX7 has only the first.
const MODE: u8 = 1;
const SH_MEM_BASES: u8 = 15;
const FLAT_SCRATCH_LO: u8 = 20;
const FLAT_SCRATCH_HI: u8 = 21;

/// What a wave does next.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Status {
    Running,
    AtBarrier,
    /// It waits for earlier waves, before a `ds_ordered_count`.
    AtCounter,
    Ended,
}

/// Runs any instruction of the scalar ALU's encodings.
pub(crate) fn run(wave: &mut Wave, opcode: Opcode, alu: &ScalarAlu) -> Result<Status, Unsupported> {
    use Opcode::*;
    let [a, b] = scalar::sources(wave, opcode, alu);
    let target = wave.pc.wrapping_add_signed(4 * i64::from(alu.imm as i16));
    if let Family::Branch(condition) = opcode.family() {
        if is_taken(wave, condition) {
            wave.pc = target;
        }
        return Ok(Status::Running);
    }
    let sdst = alu.sdst.unwrap_or(Sgpr::NULL);
    match opcode {
        SEndpgm | SEndpgmSaved | SEndpgmOrderedPsDone | SCodeEnd => return Ok(Status::Ended),
        SBarrier => return Ok(Status::AtBarrier),
        SSetkill if alu.imm & 1 != 0 => return Ok(Status::Ended),
        // There is no trap handler, and nobody to halt for or to tell.
        STrap | SSethalt | SSetkill | SSendmsg | SSendmsghalt => {}
        SNop | SSleep | SWakeup | SSetprio | SIcacheInv | SInstPrefetch | SClause | SVersion => {}
        SWaitcnt | SWaitcntVscnt | SWaitcntVmcnt | SWaitcntExpcnt | SWaitcntLgkmcnt => {}
        SWaitcntDepctr | SWaitIdle => {}
        SIncperflevel | SDecperflevel | STtracedata | STtracedataImm => {}
        SGetpcB64 => wave.set_sgpr(sdst, 2, wave.pc.into()),
        SSetpcB64 | SRfeB64 => wave.pc = a as u64,
        SSwappcB64 | SCallB64 => {
            wave.set_sgpr(sdst, 2, wave.pc.into());
            wave.pc = if opcode == SCallB64 { target } else { a as u64 };
        }
        SSubvectorLoopBegin => begin_halves(wave, sdst, target),
        SSubvectorLoopEnd => end_half(wave, sdst, target),
        SCbranchIFork => fork(wave, a as u64, target),
        SCbranchGFork => fork(wave, a as u64, b as u64),
        SCbranchJoin => join(wave, a),
        SSetvskip => wave.mode = wave.mode.with_vskip(a >> (b % 32) & 1 != 0),
        SRoundMode => wave.mode.0 = wave.mode.0 & !0xf | u32::from(alu.imm & 0xf),
        SDenormMode => wave.mode.0 = wave.mode.0 & !0xf0 | u32::from(alu.imm & 0xf) << 4,
        SGetregB32 => {
            let (register, shift, mask) = hardware_field(alu.imm);
            let value = match register {
                SH_MEM_BASES if wave.isa.is_rdna() => wave.apertures.bases(),
                _ => *writable(wave, register).ok_or(Unsupported::HardwareRegister(register))?,
            };
            wave.set_sgpr(sdst, 1, ((value & mask) >> shift).into());
        }
        SSetregB32 | SSetregImm32B32 => {
            let (register, shift, mut mask) = hardware_field(alu.imm);
            if register == MODE && wave.isa.is_rdna() {
                // The bits of `s_setvskip` and of the stack of forks are gone.
                mask &= 0x0fff_ffff;
            }
            if let Some(register) = writable(wave, register) {
                *register = *register & !mask | (a as u32) << shift & mask;
            }
        }
        _ => scalar::run(wave, opcode, alu),
    }
    Ok(Status::Running)
}

fn is_taken(wave: &Wave, condition: BranchCondition) -> bool {
    match condition {
        BranchCondition::Always => true,
        BranchCondition::Scc0 => !wave.scc,
        BranchCondition::Scc1 => wave.scc,
        BranchCondition::Vccz => wave.vcc() == 0,
        BranchCondition::Vccnz => wave.vcc() != 0,
        BranchCondition::Execz => wave.exec() == 0,
        BranchCondition::Execnz => wave.exec() != 0,
        BranchCondition::Debug => false,
    }
}

/// The hardware register that a constant names, with the place and the mask of some of its bits.
fn hardware_field(imm: u16) -> (u8, u32, u32) {
    let (shift, width) = (u32::from(imm >> 6 & 31), u32::from(imm >> 11) + 1);
    (imm as u8 & 63, shift, (low_bits(width) << shift) as u32)
}

fn writable(wave: &mut Wave, register: u8) -> Option<&mut u32> {
    match register {
        MODE => Some(&mut wave.mode.0),
        FLAT_SCRATCH_LO if wave.isa.is_rdna() => Some(&mut wave.flat_scratch[0]),
        FLAT_SCRATCH_HI if wave.isa.is_rdna() => Some(&mut wave.flat_scratch[1]),
        _ => None,
    }
}

/// Starts a loop that runs once for each half of the wave that has a lane on, the low one first.
/// The other half of `EXEC` waits in `saved`.
fn begin_halves(wave: &mut Wave, saved: Sgpr, end: u64) {
    match [Sgpr::EXEC_LO, Sgpr::EXEC_HI].map(|half| wave.sgpr(half, 1)) {
        [0, 0] => wave.pc = end,
        [0, _] => wave.set_sgpr(saved, 1, 0),
        [_, high] => {
            wave.set_sgpr(saved, 1, high);
            wave.set_sgpr(Sgpr::EXEC_HI, 1, 0);
        }
    }
}

/// Goes round again for the high half, or gives the wave both of its halves back.
fn end_half(wave: &mut Wave, saved: Sgpr, top: u64) {
    match [Sgpr::EXEC_LO, Sgpr::EXEC_HI, saved].map(|it| wave.sgpr(it, 1)) {
        [_, 0, 0] => {}
        [low, 0, high] => {
            wave.set_sgpr(saved, 1, low);
            wave.set_sgpr(Sgpr::EXEC_LO, 2, high << 32);
            wave.pc = top;
        }
        [_, _, low] => wave.set_sgpr(Sgpr::EXEC_LO, 1, low),
    }
}

/// Runs the side with fewer lanes first. The other waits on a stack that starts at `s0`.
fn fork(wave: &mut Wave, mask: u64, target: u64) {
    let passing = (wave.exec() & mask, target);
    let failing = (wave.exec() & !mask, wave.pc);
    if failing.0 == 0 {
        wave.pc = target;
    } else if passing.0 != 0 {
        let (now, later) = match failing.0.count_ones() < passing.0.count_ones() {
            true => (failing, passing),
            false => (passing, failing),
        };
        let depth = wave.mode.fork_depth();
        let entry = Bits::from(later.0) | Bits::from(later.1) << 64;
        wave.set_sgpr(Sgpr(4 * depth), 4, entry);
        wave.mode = wave.mode.with_fork_depth(depth + 1);
        wave.set_exec(now.0);
        wave.pc = now.1;
    }
}

/// Resumes the side that waits, unless the stack is back at the depth saved before the fork.
fn join(wave: &mut Wave, saved_depth: Bits) {
    if Bits::from(wave.mode.fork_depth()) != saved_depth {
        let depth = wave.mode.fork_depth().wrapping_sub(1);
        wave.mode = wave.mode.with_fork_depth(depth);
        let entry = wave.sgpr(Sgpr(4 * wave.mode.fork_depth()), 4);
        wave.set_exec(entry as u64);
        wave.pc = (entry >> 64) as u64;
    }
}
