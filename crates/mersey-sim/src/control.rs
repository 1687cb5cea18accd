//! Program control: branches, jumps, forks, barriers and the `MODE` register.

use mersey_gcn::{BranchCondition, Family, Opcode, ScalarAlu, Sgpr};

use crate::error::Unsupported;
use crate::memory::{Bits, low_bits};
use crate::scalar;
use crate::wave::{Mode, Wave};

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
    match (opcode, alu.sdst) {
        (SEndpgm, _) => return Ok(Status::Ended),
        (SBarrier, _) => return Ok(Status::AtBarrier),
        (SSetkill, _) if alu.imm & 1 != 0 => return Ok(Status::Ended),
        // There is no trap handler, and nobody to halt for or to tell.
        (STrap | SSethalt | SSetkill | SSendmsg | SSendmsghalt, _) => {}
        (SNop | SWaitcnt | SSleep | SSetprio | SIcacheInv, _) => {}
        (SIncperflevel | SDecperflevel | STtracedata, _) => {}
        (SGetpcB64, Some(sdst)) => wave.set_sgpr(sdst, 2, wave.pc.into()),
        (SSetpcB64 | SRfeB64, _) => wave.pc = a as u64,
        (SSwappcB64, Some(sdst)) => {
            wave.set_sgpr(sdst, 2, wave.pc.into());
            wave.pc = a as u64;
        }
        (SCbranchIFork, _) => fork(wave, a as u64, target),
        (SCbranchGFork, _) => fork(wave, a as u64, b as u64),
        (SCbranchJoin, _) => join(wave, a),
        (SSetvskip, _) => wave.mode = wave.mode.with_vskip(a >> (b % 32) & 1 != 0),
        (SGetregB32, Some(sdst)) => {
            let (shift, mask) = mode_field(alu.imm)?;
            wave.sgprs[sdst.index()] = (wave.mode.0 & mask) >> shift;
        }
        (SSetregB32 | SSetregImm32B32, _) => {
            let (shift, mask) = mode_field(alu.imm).unwrap_or_default();
            wave.mode = Mode(wave.mode.0 & !mask | (a as u32) << shift & mask);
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

/// The place and the mask of the bits of `MODE` that a constant names.
fn mode_field(imm: u16) -> Result<(u32, u32), Unsupported> {
    const MODE: u8 = 1;
    let (shift, width) = (u32::from(imm >> 6 & 31), u32::from(imm >> 11) + 1);
    match imm as u8 & 63 {
        MODE => Ok((shift, (low_bits(width) << shift) as u32)),
        other => Err(Unsupported::HardwareRegister(other)),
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
