//! Instructions to words.

use mersey_adreno_isa::field::{DESTINATION, JP, REPEAT, alu, alu3, flow, mov};
use mersey_adreno_isa::{Opcode, Place, Register, Source};
use mersey_interface::Cause;
use mersey_interface::adreno::{Generation, Program};
use mersey_ir::Diagnostic;

use crate::code::{Action, Inst, Label};
use crate::operand::{FIRST_HALF, Kind, Modifiers, Operand, Width};

/// The most instructions that every GPU can branch over.
const MAX_LENGTH: usize = 1 << 19;

/// The number of an operand's register. `is_merged` if halves lie within full registers.
#[inline]
pub(crate) fn number(operand: Operand, is_merged: bool) -> u32 {
    match (operand.width, operand.number) {
        (Width::Full, cell) => cell,
        (_, cell @ FIRST_HALF..) => cell - FIRST_HALF,
        (width, cell @ ..Register::SHARED) if is_merged => {
            2 * cell + u32::from(width == Width::HighHalf)
        }
        (_, cell) => cell,
    }
}

#[inline(always)]
fn word(inst: &Inst, opcode: Opcode, is_merged: bool) -> u64 {
    let place = |operand: Operand| match operand.kind {
        Kind::Cells | Kind::None => Place::Register(number(operand, is_merged)),
        Kind::Indexed => Place::RelativeRegister(operand.number as i32 + i32::from(inst.offset)),
        Kind::Constant => Place::Constant(operand.number),
        Kind::Immediate => Place::Immediate(operand.number),
        Kind::Float => Place::Float(operand.number),
    };
    let (destination, [a, b, c]) = (inst.destination, inst.sources);
    let word = opcode.bits()
        | inst.bits
        | match destination.kind {
            Kind::Indexed => {
                let first = destination.number.wrapping_add_signed(inst.offset.into());
                mov::IS_RELATIVE.mask() | DESTINATION.put(first)
            }
            _ => DESTINATION.put(number(destination, is_merged)),
        };
    match opcode.category() {
        0 => inst.guard.map_or(word, |it| {
            word | flow::NEGATE[0].put(it.negates.into())
                | flow::PREDICATE[0].put(it.predicate.into())
        }),
        1 => {
            let (kind, bits) = place(a).for_move();
            word | mov::SOURCE_KIND.put(kind) | mov::SOURCE.put(bits)
        }
        2 | 4 => {
            let converts = a.is_half() != destination.is_half()
                && !(Register::PREDICATE..FIRST_HALF).contains(&destination.number);
            let source = |it: Operand| Source {
                place: place(it),
                negates: it.negates(),
                is_absolute: it.modifiers.contains(Modifiers::ABSOLUTE),
            };
            word | alu::IS_FULL.put((!a.is_half()).into())
                | alu::CONVERTS.put(converts.into())
                | alu::SOURCES[0].put(source(a).bits())
                | alu::SOURCES[1].put(source(b).bits())
        }
        3 => {
            let source = |at: usize, it: Operand| {
                alu3::SOURCES[at].put(place(it).for_three())
                    | alu3::NEGATE[at].put(it.negates().into())
            };
            word | source(0, a) | source(1, b) | source(2, c)
        }
        _ => {
            let sources = inst.sources.iter().filter(|it| it.kind != Kind::None);
            sources.zip(inst.fields).fold(word, |word, (&it, field)| {
                word | field.put(number(it, is_merged))
            })
        }
    }
}

/// Gathers the words of a shader.
#[derive(Debug, Default)]
pub(crate) struct Encoder {
    words: Vec<u64>,
    /// The word of each label that has been placed.
    addresses: Vec<Option<u32>>,
    /// The word and the target of each branch.
    branches: Vec<(u32, Label)>,
    /// The last instruction, unless a label follows it.
    last: Option<Opcode>,
    /// The `(jp)` of an instruction behind a label.
    flags: u64,
    /// The slots that the code since any preamble takes to issue.
    slots: u32,
    is_a6xx: bool,
}

impl Encoder {
    pub fn reset(&mut self, labels: u32, generation: Generation) {
        self.words.clear();
        self.branches.clear();
        self.addresses.clear();
        self.addresses.resize(labels as usize, None);
        (self.last, self.flags, self.slots) = (None, 0, 0);
        self.is_a6xx = generation == Generation::A6xx;
    }

    pub fn place(&mut self, label: Label) {
        self.addresses[label.0 as usize] = Some(self.words.len() as u32);
        (self.last, self.flags) = (None, JP.mask());
    }

    pub fn has_placed(&self, label: Label) -> bool {
        self.addresses[label.0 as usize].is_some()
    }

    /// Adds an instruction with this opcode, and these further bits.
    #[inline(never)]
    pub fn add(&mut self, inst: &Inst, opcode: Opcode, bits: u64) {
        if let Action::Branch(_, label) = inst.action {
            self.branches.push((self.words.len() as u32, label));
        }
        let word = word(inst, opcode, self.is_a6xx) | bits | std::mem::take(&mut self.flags);
        self.words.push(word);
        self.last = Some(opcode);
        self.slots = match opcode {
            Opcode::Shpe => 0,
            Opcode::Movmsk => self.slots + 1 + REPEAT.get(word),
            _ => self.slots + 1,
        };
    }

    /// Lets some slots pass. A nop bears any `flags`, and on a6xx an instruction of the ALU can bear
    /// three slots.
    pub fn idle(&mut self, mut slots: u32, flags: u64) {
        self.slots += slots;
        let field = match self.last.filter(|_| self.is_a6xx) {
            Some(Opcode::BaryF | Opcode::FlatB) => None,
            Some(opcode) if opcode.category() == 2 => Some(alu::NOPS),
            Some(opcode) if opcode.category() == 3 => Some(alu3::NOPS),
            _ => None,
        };
        if let Some((field, last)) = field.zip(self.words.last_mut()) {
            let borne = 3.min(slots - u32::from(flags != 0));
            *last |= field.put(borne);
            slots -= borne;
        }
        if slots > 0 {
            let flags = flags | std::mem::take(&mut self.flags);
            self.words
                .push(Opcode::Nop.bits() | flags | flow::REPEAT.put(slots - 1));
        }
    }

    /// The padded code, as halves of words.
    pub fn finish(&mut self, program: &mut Program) -> Result<Vec<u32>, Diagnostic> {
        if self.words.len() > MAX_LENGTH {
            let message = format!("it takes more than {MAX_LENGTH} instructions");
            return Err(Diagnostic::new(None, Cause::Limit, message));
        }
        for &(at, label) in &self.branches {
            let target = self.addresses[label.0 as usize].expect("each target is placed");
            self.words[at as usize] |= flow::OFFSET.put(target.wrapping_sub(at));
        }
        let length = (self.words.len() + 4).next_multiple_of(16);
        (program.length, program.issue_slots) = (length as u32 / 16, self.slots);
        self.words.resize(length, 0);
        let halves = self.words.iter().map(|&it| [it as u32, (it >> 32) as u32]);
        Ok(Vec::from_iter(halves).into_flattened())
    }
}
