//! Tells code from data by following control flow.

use crate::binary::decode::DecodeError;
use crate::binary::wave_size::has_narrow_masks;
use crate::instruction::opcode::Opcode;
use crate::instruction::{Flow, Generation, Instruction, Isa};

/// The instructions of a program, as far as they can be found without running it.
pub(crate) struct Walk {
    pub(crate) isa: Isa,
    /// The instruction that starts at each dword, if any.
    pub(crate) instructions: Vec<Option<Instruction>>,
    /// Whether some path reaches `s_endpgm`, or returns as a fetch shader does.
    pub(crate) ends: bool,
    /// The first place found where a path does not decode, or leaves the program.
    pub(crate) fault: Option<(i64, DecodeError)>,
}

impl Isa {
    /// The instructions among `words`, from the first to the last, each with its index.
    pub fn instructions(self, words: &[u32]) -> impl Iterator<Item = (u32, Instruction)> + use<> {
        let found = Walk::new(self, words).with_unreached(words).instructions;
        (0..)
            .zip(found)
            .filter_map(|(index, instruction)| Some((index, instruction?)))
    }
}

impl Generation {
    /// Whichever of its two instruction sets a program is in, as far as the code shows.
    pub fn isa_of(self, words: &[u32]) -> Isa {
        Walk::in_either_isa(self, words).isa
    }
}

impl Walk {
    /// Walks in the usual instruction set of a generation, unless the code shows that it is in the other.
    pub(crate) fn in_either_isa(generation: Generation, words: &[u32]) -> Self {
        let [usual, other] = generation.isas();
        let walk = Self::new(usual, words);
        match (generation, walk.fault) {
            (Generation::Gfx7, Some((_, DecodeError::NeedsNeo(_)))) => Self::new(other, words),
            (Generation::Gfx7, _) => walk,
            (Generation::Gfx10, fault) => {
                let narrow = Self::new(other, words);
                // A mask in an odd SGPR decodes only in a wave of 32.
                let must_be = fault.is_some() && narrow.fault.is_none();
                if must_be || has_narrow_masks(narrow.instructions.iter().flatten()) {
                    narrow
                } else {
                    walk
                }
            }
        }
    }

    /// Follows every path from the first dword.
    pub(crate) fn new(isa: Isa, words: &[u32]) -> Self {
        let mut walk = Self {
            isa,
            instructions: vec![None; words.len()],
            ends: false,
            fault: None,
        };
        let mut pending = vec![0];
        while let Some(place) = pending.pop() {
            let index = usize::try_from(place).unwrap_or(usize::MAX);
            if matches!(walk.instructions.get(index), Some(Some(_))) {
                continue;
            }
            let instruction = match isa.decode(words.get(index..).unwrap_or_default()) {
                Ok(instruction) => instruction,
                Err(error) => {
                    walk.fault.get_or_insert((place, error));
                    continue;
                }
            };
            walk.instructions[index] = Some(instruction);
            let flow = instruction.flow(index as u32);
            walk.ends |= matches!(flow, Flow::End | Flow::SetPc(_));
            pending.extend(flow.target());
            if flow.falls_through() {
                pending.push(place + i64::from(instruction.size));
            }
        }
        walk
    }

    /// Adds the code that only a computed jump can reach, such as subroutines, and padding. It
    /// is told from data by decoding without a fault up to a jump or an end.
    pub(crate) fn with_unreached(mut self, words: &[u32]) -> Self {
        let mut run = Vec::new();
        let mut index = 0;
        while index < words.len() {
            if let Some(reached) = self.instructions[index] {
                run.clear();
                index += usize::from(reached.size);
                continue;
            }
            let Ok(instruction) = self.isa.decode(&words[index..]) else {
                run.clear();
                index += 1;
                continue;
            };
            let rest = &self.instructions[index..][1..instruction.size.into()];
            if rest.iter().any(Option::is_some) {
                index += 1;
                continue;
            }
            let is_padding = run.is_empty() && instruction.opcode == Opcode::SNop;
            run.push((index, instruction));
            if is_padding || !instruction.flow(index as u32).falls_through() {
                for (start, instruction) in run.drain(..) {
                    self.instructions[start] = Some(instruction);
                }
            }
            index += usize::from(instruction.size);
        }
        self
    }
}
