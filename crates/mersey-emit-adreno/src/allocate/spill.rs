//! Moves bundles to private memory. Each instruction that names one gets a short-lived copy of its part.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mersey_adreno_isa::field::memory;
use mersey_adreno_isa::{Opcode, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::place::Problem;
use crate::code::{Code, Home, Inst, Order};
use crate::operand::{Operand, Width};

/// Gives the first byte of each bundle that is spilled. One takes the slot of another of its width that is
/// dead for good, or else adds to the `bytes` that are in use.
pub(super) fn slots(
    problem: Problem<'_>,
    is_spilled: impl Fn(usize) -> bool,
    bytes: &mut u32,
) -> Vec<Option<u32>> {
    let life = |at: usize| {
        let bundle = &problem.bundles[at];
        let ends = problem.columns(bundle).flatten().map(|it| it.end);
        Some((problem.start(bundle)?, ends.max()?, at))
    };
    let spilled = (0..problem.bundles.len()).filter(|&at| is_spilled(at));
    let mut lives = Vec::from_iter(spilled.filter_map(life));
    lives.sort_unstable();
    let mut slots = vec![None; problem.bundles.len()];
    // For each width, when each slot is free again.
    let mut taken = FxHashMap::<u8, BinaryHeap<Reverse<(u32, u32)>>>::default();
    for (start, end, at) in lives {
        let width = problem.bundles[at].width;
        let taken = taken.entry(width).or_default();
        let byte = match taken.peek() {
            Some(&Reverse((free, byte))) if free <= start => {
                taken.pop();
                byte
            }
            _ => {
                *bytes += 4 * u32::from(width);
                *bytes - 4 * u32::from(width)
            }
        };
        taken.push(Reverse((end, byte)));
        slots[at] = Some(byte);
    }
    slots
}

/// Loads or stores some cells at a byte of private memory.
fn transfer(code: &mut Code, opcode: Opcode, cells: Operand, byte: u32) {
    let address = code.group(1, Width::Full, Home::Registers);
    code.insts.push(Inst::copy(address, byte.into()));
    let ty = if cells.is_half() {
        Type::U16
    } else {
        Type::U32
    };
    for first in (0..cells.count.into()).step_by(4) {
        let part = cells.part(first, 4.min(usize::from(cells.count) - first));
        let offset = 4 * first as u32;
        let inst = match opcode {
            Opcode::Ldp => Inst {
                fields: &[memory::LOAD_ADDRESS],
                order: Order::Load,
                ..Inst::run(opcode, part, [address]).with(memory::LOAD_OFFSET.put(offset))
            },
            _ => Inst {
                fields: &[memory::STORE_ADDRESS, memory::VALUE],
                order: Order::Effect,
                ..Inst::run(opcode, Operand::NONE, [address, part])
                    .with(memory::STORE_OFFSET.put(offset))
            },
        };
        code.insts
            .push(inst.with(memory::TYPE.put(ty as u32) | memory::COUNT.put(part.count.into())));
    }
}

/// `homes` has the byte of each group that moves. The `idle` instructions, which are in order, go: they would
/// write to slots that others hold.
pub(super) fn spill(code: &mut Code, homes: &[Option<u32>], idle: &[u32]) {
    let byte = |code: &Code, operand: Operand| {
        let owner = code.owners[operand.cells().next()? as usize] as usize;
        Some((*homes.get(owner)?)? + 4 * (operand.number - code.groups[owner].first))
    };
    let (mut idle, mut at) = (idle.iter().peekable(), 0);
    code.rebuild(|code, mut inst| {
        at += 1;
        let stays_put = || {
            let to = byte(code, inst.destination);
            to.is_some() && to == byte(code, inst.sources[0])
        };
        if idle.next_if_eq(&&(at - 1)).is_some() || inst.is_copy() && stays_put() {
            return;
        }
        let mut copies = SmallVec::<[(u32, Operand); 4]>::new();
        // Gives the byte of an operand that has moved, which then names the copy.
        let mut redirect = |code: &mut Code, operand: &mut Operand| {
            let (byte, owner) = (byte(code, *operand)?, code.owners[operand.number as usize]);
            let group = code.groups[owner as usize];
            let copy = copies.iter().find(|it| it.0 == owner).map(|it| it.1);
            let copy = copy
                .unwrap_or_else(|| code.group(group.count.into(), operand.width, Home::Registers));
            copies.push((owner, copy));
            operand.number = copy.number + operand.number - group.first;
            Some(byte)
        };
        for source in &mut inst.sources {
            if let Some(byte) = redirect(code, source) {
                transfer(code, Opcode::Ldp, source.unmodified(), byte);
            }
        }
        let written = redirect(code, &mut inst.destination);
        if let Some(byte) = written.filter(|_| inst.keeps_destination()) {
            transfer(code, Opcode::Ldp, inst.destination, byte);
        }
        code.insts.push(inst);
        if let Some(byte) = written {
            transfer(code, Opcode::Stp, inst.destination, byte);
        }
    });
}
