//! A whole program as text that assembles to the same words.

use std::fmt::{self, Display, Formatter, from_fn};

use super::{print, spelling};
use crate::binary::walk::Walk;
use crate::instruction::{Instruction, Isa};

/// Prints a GFX7 program so that [`assemble`](crate::assemble) and `llvm-mc` give its words back.
///
/// Branch targets get labels, named after their byte offsets. Data, and instructions that
/// `llvm-mc` cannot spell, become `.long` with a comment.
pub fn disassemble(words: &[u32]) -> String {
    Isa::Base.disassemble(words)
}

impl Isa {
    /// Prints a program so that [`Isa::assemble`] gives its words back.
    pub fn disassemble(self, words: &[u32]) -> String {
        Listing::new(self, words).to_string()
    }
}

struct Listing<'a> {
    isa: Isa,
    words: &'a [u32],
    /// The dword at which each line starts, and its instruction unless it is data.
    lines: Vec<(usize, Option<Instruction>)>,
    /// Whether each dword, and the end, has a label.
    labelled: Vec<bool>,
    walk: Walk,
}

impl<'a> Listing<'a> {
    fn new(isa: Isa, words: &'a [u32]) -> Self {
        let walk = Walk::new(isa, words).with_unreached(words);
        let mut lines = Vec::new();
        let mut starts_line = vec![false; words.len() + 1];
        let mut index = 0;
        while let Some(&instruction) = walk.instructions.get(index) {
            lines.push((index, instruction));
            starts_line[index] = true;
            index += instruction.map_or(1, |instruction| instruction.size.into());
        }
        starts_line[words.len()] = true;

        // A branch into the middle of an instruction, or out of the program, keeps its number.
        let mut labelled = vec![false; words.len() + 1];
        for target in lines
            .iter()
            .filter_map(|&(index, line)| target(&line?, index))
        {
            if starts_line.get(target) == Some(&true) {
                labelled[target] = true;
            }
        }
        Self {
            isa,
            words,
            lines,
            labelled,
            walk,
        }
    }

    fn label(&self, index: usize) -> Option<impl Display + use<>> {
        let name = from_fn(move |f| write!(f, ".L{:x}", 4 * index));
        self.labelled.get(index)?.then_some(name)
    }

    fn write_label(&self, f: &mut Formatter, index: usize) -> fmt::Result {
        self.label(index)
            .map_or(Ok(()), |label| writeln!(f, "{label}:"))
    }

    fn write_instruction(
        &self,
        f: &mut Formatter,
        index: usize,
        instruction: &Instruction,
    ) -> fmt::Result {
        let words = &self.words[index..][..instruction.size.into()];
        if let Some(obstacle) = spelling::obstacle(self.isa, instruction, words) {
            for (index, word) in words.iter().enumerate() {
                let before = if index == 0 { ".long " } else { ", " };
                write!(f, "{before}{word:#010x}")?;
            }
            return write!(f, " ; {instruction} ({obstacle})");
        }
        let label = target(instruction, index).and_then(|target| self.label(target));
        print::write_instruction(f, instruction, label.as_ref().map(|label| label as _))
    }

    fn write_data(&self, f: &mut Formatter, index: usize) -> fmt::Result {
        write!(f, ".long {:#010x} ; ", self.words[index])?;
        match self.walk.fault {
            Some((place, error)) if place == index as i64 => error.fmt(f),
            _ => f.write_str("data"),
        }
    }
}

fn target(instruction: &Instruction, index: usize) -> Option<usize> {
    instruction.flow(index as u32).target()?.try_into().ok()
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, line) in &self.lines {
            self.write_label(f, *index)?;
            f.write_str("\t")?;
            match line {
                Some(instruction) => self.write_instruction(f, *index, instruction)?,
                None => self.write_data(f, *index)?,
            }
            f.write_str("\n")?;
        }
        self.write_label(f, self.words.len())
    }
}
