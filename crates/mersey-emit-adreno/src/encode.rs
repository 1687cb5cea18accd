//! Instructions to words.

use mersey_adreno_isa::field::{DESTINATION, JP, REPEAT, alu, alu3, flow, mov};
use mersey_adreno_isa::{Opcode, Place, Register, Source};
use mersey_interface::Cause;
use mersey_interface::adreno::{Generation, Program};
use mersey_ir::Diagnostic;

use crate::code::{Action, Code, FIRST_HALF, Inst, Kind, Operand};

/// The most instructions that every GPU can branch over.
const MAX_LENGTH: usize = 1 << 19;

/// The number of an operand's register. `is_merged` if halves lie within full registers.
pub(crate) fn number(operand: Operand, is_merged: bool) -> u32 {
    match operand.number {
        cell @ FIRST_HALF.. => cell - FIRST_HALF,
        cell @ ..Register::SHARED if operand.is_half && is_merged => 2 * cell,
        cell => cell,
    }
}

fn word(inst: &Inst, opcode: Opcode, is_merged: bool) -> u64 {
    let place = |operand: Operand| match operand.kind {
        Kind::Cells | Kind::None => Place::Register(number(operand, is_merged)),
        Kind::Indexed => Place::RelativeRegister(operand.number as i32 + i32::from(inst.offset)),
        Kind::Constant => Place::Constant(operand.number),
        Kind::Immediate => Place::Immediate(operand.number),
        Kind::Float => Place::Float(operand.number),
    };
    let destination = inst.destination;
    let sources = inst.sources.iter().filter(|it| it.kind != Kind::None);
    let word = opcode.bits()
        | inst.bits
        | match place(destination) {
            Place::RelativeRegister(first) => {
                mov::IS_RELATIVE.mask() | DESTINATION.put(first as u32)
            }
            _ => DESTINATION.put(number(destination, is_merged)),
        };
    match opcode.category() {
        0 => inst.guard.map_or(word, |it| {
            word | flow::NEGATE[0].put(it.negates.into())
                | flow::PREDICATE[0].put(it.predicate.into())
        }),
        1 => {
            let (kind, bits) = place(inst.sources[0]).for_move();
            word | mov::SOURCE_KIND.put(kind) | mov::SOURCE.put(bits)
        }
        2 | 4 => {
            let is_half = inst.sources[0].is_half;
            let converts = is_half != destination.is_half
                && !(Register::PREDICATE..FIRST_HALF).contains(&destination.number);
            let word =
                word | alu::IS_FULL.put((!is_half).into()) | alu::CONVERTS.put(converts.into());
            sources.zip(alu::SOURCES).fold(word, |word, (&it, field)| {
                let source = Source {
                    place: place(it),
                    negates: it.negates,
                    is_absolute: it.is_absolute,
                };
                word | field.put(source.bits())
            })
        }
        3 => (0..3).fold(word, |word, at| {
            word | alu3::SOURCES[at].put(place(inst.sources[at]).for_three())
                | alu3::NEGATE[at].put(inst.sources[at].negates.into())
        }),
        _ => sources.zip(inst.fields).fold(word, |word, (&it, field)| {
            word | field.put(number(it, is_merged))
        }),
    }
}

/// The slots that a word takes to issue.
fn slots(word: u64, opcode: Opcode) -> u32 {
    1 + match opcode.category() {
        0 => flow::REPEAT.get(word),
        1 => REPEAT.get(word),
        2 => alu::NOPS.get(word),
        3 => alu3::NOPS.get(word),
        _ => 0,
    }
}

/// The padded code, as halves of words. Each instruction behind a label gets its `(jp)` here.
pub(crate) fn encode(code: &Code, program: &mut Program) -> Result<Vec<u32>, Diagnostic> {
    let (mut addresses, mut count) = (vec![0; code.labels as usize], 0usize);
    for inst in &code.insts {
        match inst.action {
            Action::Label(label) => addresses[label.0 as usize] = count,
            _ => count += 1,
        }
    }
    if count > MAX_LENGTH {
        let message = format!("it takes more than {MAX_LENGTH} instructions");
        return Err(Diagnostic::new(None, Cause::Limit, message));
    }
    let length = (count + 4).next_multiple_of(16);
    program.length = length as u32 / 16;
    let (mut words, mut flags) = (Vec::with_capacity(2 * length), 0);
    for inst in &code.insts {
        let Some(opcode) = inst.opcode() else {
            flags = JP.mask();
            continue;
        };
        let mut word =
            word(inst, opcode, program.generation == Generation::A6xx) | std::mem::take(&mut flags);
        if let Action::Branch(_, label) = inst.action {
            word |=
                flow::OFFSET.put(addresses[label.0 as usize].wrapping_sub(words.len() / 2) as u32);
        }
        program.issue_slots += slots(word, opcode);
        if opcode == Opcode::Shpe {
            program.issue_slots = 0;
        }
        words.extend([word as u32, (word >> 32) as u32]);
    }
    words.resize(2 * length, 0);
    Ok(words)
}
