//! ir3, the instruction set of Qualcomm's Adreno GPUs, in Mesa's syntax. This crate is internal: it
//! may change in any release.
//!
//! An instruction is one 64-bit word. Each [`Opcode`] is one row of one table, which gives its
//! fixed bits and its syntax. The printer and the assembler run that syntax in opposite directions,
//! and the [fields](field) that it names are those with which a compiler encodes and a simulator
//! decodes.

mod assemble;
pub mod field;
mod formats;
mod opcode;
mod operand;
mod syntax;

pub use assemble::{AssemblyError, assemble, assemble_instruction};
pub use opcode::Opcode;
pub use operand::{FLOATS, Place, Register, Source, Type};

/// A GPU whose encodings are known. They differ in a few memory instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the GPU of its name")]
pub enum Gpu {
    A420,
    A540,
    A630,
}

/// The text of an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    /// As Mesa prints it, with a branch's offset as a number.
    pub text: String,
    /// The bits that are set, and that the text does not show.
    pub stray_bits: u64,
}

/// The text of a word, if it is an instruction.
pub fn disassemble_instruction(gpu: Gpu, word: u64) -> Option<Text> {
    let (text, shown) = Opcode::of(gpu, word)?.syntax().print(gpu, word)?;
    Some(Text {
        text,
        stray_bits: word & !shown,
    })
}

/// A listing that [`assemble`] reads back. Branches go to labels, and the padding is left out.
pub fn disassemble(gpu: Gpu, words: &[u64]) -> String {
    let target = |at: usize| {
        let branches = Opcode::of(gpu, words[at])?.has_target();
        let target = at.checked_add_signed(field::flow::offset(words[at]) as isize);
        target.filter(|&it| branches && it < words.len())
    };
    let labels = std::collections::BTreeSet::from_iter((0..words.len()).filter_map(target));
    let last = words
        .iter()
        .rposition(|&word| word != 0)
        .max(labels.last().copied());
    let mut listing = String::new();
    for (at, &word) in words[..last.map_or(0, |it| it + 1)].iter().enumerate() {
        if labels.contains(&at) {
            listing += &format!("l{at}:\n");
        }
        let line = match (disassemble_instruction(gpu, word), target(at)) {
            (
                Some(Text {
                    text,
                    stray_bits: 0,
                }),
                Some(target),
            ) => format!("{}#l{target}", text.split('#').next().unwrap_or_default()),
            (
                Some(Text {
                    text,
                    stray_bits: 0,
                }),
                None,
            ) => text,
            _ => format!("raw {word:#018x}"),
        };
        listing += &format!("    {line}\n");
    }
    listing
}
