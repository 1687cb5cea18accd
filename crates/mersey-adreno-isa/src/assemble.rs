//! Text to words.

use std::collections::HashMap;

use crate::{Gpu, Opcode};

/// The longest that an instruction can be spelt, without its spaces.
const MAX_LENGTH: usize = 200;

/// A line that could not be assembled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct AssemblyError {
    /// Its number, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

fn squeezed(text: &str) -> String {
    text.split_whitespace()
        .collect::<String>()
        .to_ascii_lowercase()
}

/// The word of one instruction, whose branch has a number for its offset.
pub fn assemble_instruction(gpu: Gpu, text: &str) -> Option<u64> {
    let text = squeezed(text);
    if let Some(digits) = text.strip_prefix("raw0x") {
        return u64::from_str_radix(digits, 16).ok();
    }
    let may_be = |opcode: &&Opcode| {
        text.len() <= MAX_LENGTH && (**opcode == Opcode::Mov || text.contains(opcode.mnemonic()))
    };
    Opcode::ALL
        .iter()
        .filter(may_be)
        .find_map(|opcode| opcode.syntax().parse(gpu, &text))
}

/// The words of a listing, without padding. Comments and the lines that start with `@` are skipped.
pub fn assemble(gpu: Gpu, listing: &str) -> Result<Vec<u64>, AssemblyError> {
    let (mut labels, mut instructions) = (HashMap::new(), Vec::new());
    for (text, line) in listing
        .trim_start_matches('\u{feff}')
        .split(['\n'])
        .zip(1..)
    {
        let text = squeezed(text.split(';').next().unwrap_or_default());
        let (label, text) = text
            .split_once(':')
            .map_or((None, &text[..]), |(label, rest)| (Some(label), rest));
        if let Some(label) = label
            && labels
                .insert(label.to_owned(), instructions.len())
                .is_some()
        {
            return Err(AssemblyError {
                line,
                message: format!("the label `{label}` is there twice"),
            });
        }
        if !text.is_empty() && !text.starts_with('@') {
            instructions.push((line, text.to_owned()));
        }
    }
    let word = |(at, (line, text)): (usize, &(usize, String))| {
        let fail = |message| AssemblyError {
            line: *line,
            message,
        };
        let resolved = match text
            .rsplit_once('#')
            .filter(|it| it.1.starts_with(char::is_alphabetic))
        {
            Some((head, label)) => {
                let target = labels
                    .get(label)
                    .ok_or_else(|| fail(format!("there is no label `{label}`")))?;
                format!("{head}#{}", *target as i64 - at as i64)
            }
            None => text.clone(),
        };
        assemble_instruction(gpu, &resolved)
            .ok_or_else(|| fail(format!("`{text}` is no instruction of the {gpu:?}")))
    };
    instructions.iter().enumerate().map(word).collect()
}
