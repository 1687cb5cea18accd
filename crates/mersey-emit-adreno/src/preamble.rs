//! Moves the arithmetic that is the same for a whole draw into a preamble, which an a6xx runs once,
//! in one lane. Its results go into the file of constants, where most readers take them for free.
//!
//! ```text
//! mul.f a, c0.x, c0.y          shps #main; getone #main
//! rcp   b, a                   mul.f a, c0.x, c0.y; rcp b, a; stc c1.x, b; shpe
//! mul.f d, x, b          main: mul.f d, x, c1.x
//! ```
//!
//! Arithmetic cannot fault, so it moves out of any branch or loop.

use mersey_adreno_isa::field::{DESTINATION, memory};
use mersey_adreno_isa::{Opcode, Type};
use mersey_interface::adreno::{Content, Program};

use crate::code::{Action, Cell, Code, FIRST_VIRTUAL, Home, Inst, Kind, Operand, Order};

/// The constants that `stc` can name.
const REACH: u32 = 256;
/// Each wave spends an instruction on skipping the preamble, so that must save more.
const MIN_SAVING: usize = 2;
/// Until the results have their constants, that of a cell is this plus the cell.
const PENDING: u32 = 1 << 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Class {
    #[default]
    Varying,
    /// A copy of a constant or a number, or a half: a constant of its own would not help.
    Uniform,
    Computed,
}

#[derive(Clone, Copy, Debug, Default)]
struct Notes {
    class: Class,
    /// How often it is written, and read before that.
    writes: u32,
    is_read_by_main: bool,
    is_read_by_preamble: bool,
    is_stored: bool,
    /// Its cell in the preamble, and its constant.
    twin: Cell,
    constant: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Preamble {
    cells: Vec<Notes>,
    /// The instructions that move, last first.
    moved: Vec<Inst>,
}

/// Makes a source a constant, if the instruction can take one there.
fn fold(inst: &mut Inst, mut at: usize, number: u32) -> bool {
    use Opcode::*;
    let Some(opcode) = inst.opcode() else {
        return false;
    };
    let is_scalar = |it: Operand| it.kind == Kind::Constant || it.is_shared();
    match opcode.category() {
        1 => {}
        2 if at < 2 && !is_scalar(inst.sources[at ^ 1]) => {}
        3 if matches!(opcode, MadF32 | MadU24 | MadS24)
            && at == 1
            && inst.sources[0].is_register() =>
        {
            inst.sources.swap(0, 1);
            at = 0;
        }
        3 if matches!(opcode, MadF32 | MadU24 | MadS24 | MadshM16 | SelB32) && at != 1 => {}
        _ => return false,
    }
    (inst.sources[at].kind, inst.sources[at].number) = (Kind::Constant, number);
    true
}

impl Preamble {
    /// `capacity` is the constants that the stage has.
    pub fn hoist(&mut self, code: &mut Code, capacity: u32, program: &mut Program) {
        // The results take whole rows, behind the words, which must stay at the start.
        let is_word = |it: &&(u32, Content)| matches!(it.1, Content::Word(_));
        let words = program.constants.iter().take_while(is_word).count() as u32;
        let (first, others) = (
            words.next_multiple_of(4),
            program.constants.len() as u32 - words,
        );
        let room = REACH.min(capacity - others).saturating_sub(first) / 4 * 4;
        if !self.classify(code) {
            return;
        }
        let stored = self.part(code, room);
        if code.spare.len() + MIN_SAVING > code.insts.len() {
            return;
        }
        code.insts.truncate(program.inputs.len());
        self.write(code, first);
        let main = code.spare.len() - program.inputs.len();
        code.insts.extend(code.spare.drain(..main).rev());

        let shift = first + stored.next_multiple_of(4) - words;
        let renumber = |number: &mut u32| match number.checked_sub(PENDING) {
            Some(cell) => *number = self.cells[cell as usize].constant,
            None if *number >= words => *number += shift,
            None => {}
        };
        let sources = code.insts.iter_mut().flat_map(|it| &mut it.sources);
        sources
            .filter(|it| it.kind == Kind::Constant)
            .for_each(|it| renumber(&mut it.number));
        program
            .constants
            .iter_mut()
            .for_each(|it| renumber(&mut it.0));
        program.constant_length = (words + others + shift).div_ceil(4).next_multiple_of(4);
    }

    /// Finds the cells that are written once, from constants and from other such cells. True if any
    /// is worth a constant.
    fn classify(&mut self, code: &Code) -> bool {
        let cells = &mut self.cells;
        cells.clear();
        cells.resize(code.owners.len(), Notes::default());
        for inst in &code.insts {
            inst.for_each_read(|cell, _| {
                let writes = &mut cells[cell as usize].writes;
                *writes += u32::from(*writes == 0);
            });
            inst.destination
                .cells()
                .for_each(|cell| cells[cell as usize].writes += 1);
        }
        let mut is_worthwhile = false;
        for inst in &code.insts {
            let (result, Action::Run(opcode)) = (inst.destination, inst.action) else {
                continue;
            };
            let class = |it: &Operand| match it.kind {
                Kind::Cells | Kind::Indexed => cells[it.number as usize].class,
                _ => Class::Uniform,
            };
            if inst
                .sources
                .iter()
                .any(|it| class(it) == Class::Varying || it.kind == Kind::Indexed)
                || !(1..=4).contains(&opcode.category())
                || inst.order != Order::Free
                || inst.keeps_destination()
                || result.number < FIRST_VIRTUAL
                || cells[result.number as usize].writes > 1
                || code.groups[code.owners[result.number as usize] as usize].count > 1
            {
                continue;
            }
            let is_copy = inst.bits == Inst::copy(result, result).bits
                && opcode == Opcode::Mov
                && class(&inst.sources[0]) == Class::Uniform;
            let is_plain = is_copy || result.is_half;
            is_worthwhile |= !is_plain;
            cells[result.number as usize].class = if is_plain {
                Class::Uniform
            } else {
                Class::Computed
            };
        }
        is_worthwhile
    }

    /// Parts the instructions into those that move and, in the spare list, those that stay, both
    /// last first. Gives how many results must be stored, which is at most `room`.
    fn part(&mut self, code: &mut Code, room: u32) -> u32 {
        let mut stored = 0;
        self.moved.clear();
        code.spare.clear();
        for &(mut inst) in code.insts.iter().rev() {
            let result = inst.destination;
            let own = self.cells[result.cells().start as usize];
            if own.is_stored || own.is_read_by_preamble {
                inst.for_each_read(|cell, _| self.cells[cell as usize].is_read_by_preamble = true);
                self.moved.push(inst);
            }
            if own.class != Class::Varying && !own.is_read_by_main {
                continue;
            }
            if own.is_stored {
                inst = Inst::copy(
                    result,
                    Operand::new(Kind::Constant, PENDING + result.number),
                );
            }
            for at in 0..inst.sources.len() {
                let cell = inst.sources[at].cells().start;
                let notes = &mut self.cells[cell as usize];
                if notes.class == Class::Computed && !notes.is_stored && stored < room {
                    (notes.is_stored, stored) = (true, stored + 1);
                }
                notes.is_read_by_main |= !(notes.is_stored && fold(&mut inst, at, PENDING + cell));
            }
            code.spare.push(inst);
        }
        stored
    }

    /// Adds the preamble, whose results start at constant `next`.
    fn write(&mut self, code: &mut Code, mut next: u32) {
        let main = code.label();
        let skip = |opcode| Inst::new(Action::Branch(opcode, main));
        code.insts.extend([Opcode::Shps, Opcode::Getone].map(skip));
        let mut row = Vec::with_capacity(4);
        while let Some(mut inst) = self.moved.pop() {
            for source in inst.sources.iter_mut().filter(|it| it.kind == Kind::Cells) {
                source.number = self.cells[source.number as usize].twin;
            }
            let notes = &mut self.cells[inst.destination.number as usize];
            inst.destination = code.group(1, inst.destination.is_half, Home::Anywhere);
            (notes.twin, notes.constant) = (inst.destination.number, next + row.len() as u32);
            code.insts.push(inst);
            row.extend(notes.is_stored.then_some(inst.destination));
            if row.len() == 4 || self.moved.is_empty() {
                store(code, next, &row);
                next += row.drain(..).len() as u32;
            }
        }
        let end = Inst::run(Opcode::Shpe, Operand::NONE, []);
        code.insts.extend([end, Inst::new(Action::Label(main))]);
    }
}

/// Stores some cells in the constants from `first` on.
fn store(code: &mut Code, first: u32, cells: &[Operand]) {
    let row = code.group(cells.len(), false, Home::Anywhere);
    let copies = cells
        .iter()
        .enumerate()
        .map(|(at, &it)| Inst::copy(row.at(at), it));
    code.insts.extend(copies);
    let bits = memory::TYPE.put(Type::U32 as u32)
        | memory::COUNT.put(row.count.into())
        | DESTINATION.put(first);
    code.insts.push(Inst {
        fields: &[memory::VALUE],
        ..Inst::run(Opcode::Stc, Operand::NONE, [row]).with(bits)
    });
}
