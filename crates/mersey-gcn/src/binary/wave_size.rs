//! Infers the size of wave that GFX10 code was compiled for, which the code does not state.

use crate::instruction::*;

/// Whether a program, decoded for waves of 32, treats masks as one SGPR.
///
/// Code for waves of 64 may write a half of `EXEC`, as in `s_mov_b32 exec_lo, -1`, but it then names
/// the other half or the pair somewhere too. Code for waves of 32 has no reason to. Where `EXEC` is
/// never named, the scalar instructions that read the masks of compares decide.
pub(super) fn has_narrow_masks<'a>(instructions: impl Iterator<Item = &'a Instruction>) -> bool {
    let (mut exec, mut masks) = (Widths::default(), Widths::default());
    // The SGPRs whose last writer, in the order of the text, was a compare or a carry.
    let mut holds_mask = 0u128;
    for instruction in instructions {
        let signature = instruction.opcode.signature();
        let mut sources: &[Operand] = &[];
        match &instruction.fields {
            Fields::ScalarAlu(alu) => {
                sources = &alu.src;
                match (instruction.opcode.family(), alu.sdst) {
                    (Family::SaveExec(_) | Family::WriteExec(_), _) => {
                        exec.note(signature.dst_dwords)
                    }
                    (_, Some(Sgpr::EXEC_LO)) => exec.note(signature.dst_dwords),
                    (_, Some(Sgpr::EXEC_HI)) => exec.note(2),
                    _ => {}
                }
            }
            Fields::VectorAlu(_) if instruction.opcode == Opcode::VMbcntHiU32B32 => masks.note(2),
            _ => {}
        }
        for (&source, dwords) in sources.iter().zip(signature.src_dwords) {
            match source {
                Operand::Sgpr(Sgpr::EXEC_LO) => exec.note(dwords),
                Operand::Sgpr(Sgpr::EXEC_HI) => exec.note(2),
                Operand::Sgpr(first) if holds_mask >> first.0 & 1 != 0 => masks.note(dwords),
                _ => {}
            }
        }
        let written = instruction.scalar_writes().registers;
        holds_mask &= !written;
        if signature.effects.contains(Effects::WRITES_MASK) {
            holds_mask |= written;
        }
    }
    exec.is_narrow().or(masks.is_narrow()).unwrap_or(false)
}

/// The widest that something was named, in dwords.
#[derive(Default)]
struct Widths(Option<u8>);

impl Widths {
    fn note(&mut self, dwords: u8) {
        self.0 = self.0.max(Some(dwords));
    }

    fn is_narrow(&self) -> Option<bool> {
        self.0.map(|dwords| dwords == 1)
    }
}
