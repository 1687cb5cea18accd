//! Moves groups to private memory. Each instruction that names one gets a short-lived copy of it.

use mersey_adreno_isa::field::memory;
use mersey_adreno_isa::{Opcode, Type};
use smallvec::SmallVec;

use crate::code::{Code, Home, Inst, Order};
use crate::operand::{Operand, Width};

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

/// `homes` has the byte of each group that moves.
pub(super) fn spill(code: &mut Code, homes: &[Option<u32>]) {
    code.rebuild(|code, mut inst| {
        let mut copies = SmallVec::<[(u32, Operand); 4]>::new();
        // Gives the byte of an operand that has moved, which then names the copy.
        let mut redirect = |code: &mut Code, operand: &mut Operand| {
            let owner = code.owners[operand.cells().next()? as usize];
            let (byte, group) = ((*homes.get(owner as usize)?)?, code.groups[owner as usize]);
            let copy = copies.iter().find(|it| it.0 == owner).map(|it| it.1);
            let copy = copy
                .unwrap_or_else(|| code.group(group.count.into(), operand.width, Home::Registers));
            copies.push((owner, copy));
            let offset = operand.number - group.first;
            operand.number = copy.number + offset;
            Some(byte + 4 * offset)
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
