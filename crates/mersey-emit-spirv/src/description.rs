//! Text that a module carries about itself, as `OpString`s that open with a tag.

use mersey_spv::spirv::{MAGIC_NUMBER, Op};

use crate::Emitter;

const TAG: &str = "mersey.reflection ";
/// The bytes of text in one instruction, which holds four times as many.
const PIECE_BYTES: usize = 1 << 16;
const HEADER_WORDS: usize = 5;

impl Emitter {
    /// Adds text to the module that was written.
    pub fn describe(&mut self, mut text: &str) {
        // The pieces are numbered, so that equal ones stay apart.
        for number in 0.. {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
            self.spv.string(&format!("{TAG}{number} {piece}"));
            text = rest;
            if text.is_empty() {
                break;
            }
        }
    }
}

/// The text that a module was described with. `None` if it has none, or if it is not SPIR-V.
pub fn read_description(module: &[u32]) -> Option<String> {
    let mut rest = module
        .get(HEADER_WORDS..)
        .filter(|_| module[0] == MAGIC_NUMBER)?;
    let mut text = String::new();
    while let Some(&opening) = rest.first() {
        let (instruction, after) = rest.split_at_checked((opening >> 16).max(1) as usize)?;
        if opening & 0xffff == Op::String as u32 {
            let bytes = instruction
                .get(2..)?
                .iter()
                .flat_map(|word| word.to_le_bytes());
            let string = String::from_utf8(bytes.take_while(|&byte| byte != 0).collect()).ok()?;
            text.extend(
                string
                    .strip_prefix(TAG)
                    .and_then(|it| Some(it.split_once(' ')?.1)),
            );
        }
        rest = after;
    }
    (!text.is_empty()).then_some(text)
}
