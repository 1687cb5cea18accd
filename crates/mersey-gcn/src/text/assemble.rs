//! A whole program from text: labels, directives and instructions.
//!
//! The text is read twice. No size depends on a label's value, so the first pass finds every
//! label and the second gives the final bytes.

use std::cmp;
use std::collections::HashMap;

use super::lex::{self, Fault, Kind, Result};
use super::parse::{Labels, Parser};
use crate::container::ShaderFile;
use crate::instruction::Isa;

/// Why some text does not assemble.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}, in `{text}`")]
#[non_exhaustive]
pub struct AsmError {
    /// The line, counted from 1.
    pub line: usize,
    /// The character in that line, counted from 1.
    pub column: usize,
    /// The line's text, shortened if it is very long.
    pub text: String,
    /// What is wrong.
    pub cause: String,
}

impl AsmError {
    fn locate(source: &str, Fault { at, cause }: Fault) -> Self {
        let is_line_end = |c| c == '\n' || c == '\r';
        let before = &source[..at];
        let start = before.rfind(is_line_end).map_or(0, |end| end + 1);
        let line = source[start..].split(is_line_end).next().unwrap_or("");
        Self {
            line: before.matches(is_line_end).count() - before.matches("\r\n").count() + 1,
            column: before[start..].chars().count() + 1,
            text: line
                .trim()
                .chars()
                .take(200)
                .map(|c| if c.is_control() && c != '\t' { '?' } else { c })
                .collect(),
            cause,
        }
    }
}

/// Assembles text in the syntax of `llvm-mc` for GFX7.
pub fn assemble(source: &str) -> std::result::Result<Vec<u32>, AsmError> {
    Isa::Base.assemble(source)
}

impl crate::Generation {
    /// Assembles text in whichever of its two instruction sets takes it. The words are the same in both.
    pub fn assemble(self, text: &str) -> std::result::Result<Vec<u32>, AsmError> {
        let [first, second] = self.isas();
        // The one that got further is the one that the text was written for.
        let further =
            |one, other| cmp::max_by_key(one, other, |error: &AsmError| (error.line, error.column));
        first
            .assemble(text)
            .or_else(|one| second.assemble(text).map_err(|other| further(one, other)))
    }
}

impl Isa {
    /// Assembles text for this instruction set. Neo's additions are written as they are for GFX9.
    pub fn assemble(self, source: &str) -> std::result::Result<Vec<u32>, AsmError> {
        let source = source.trim_start_matches('\u{feff}');
        let passes = || {
            let tokens = lex::tokens(source)?;
            let labels = Pass::run(Parser::new(self, &tokens, None))?.labels;
            Ok(Pass::run(Parser::new(self, &tokens, Some(&labels)))?.bytes)
        };
        let mut bytes = passes().map_err(|fault| AsmError::locate(source, fault))?;
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        let dwords = bytes.as_chunks().0.iter();
        Ok(dwords.map(|&dword| u32::from_le_bytes(dword)).collect())
    }
}

const S_NOP: u32 = 0xbf80_0000;
const MAX_ALIGNMENT_LOG2: i64 = 16;

struct Pass<'a, 'p> {
    parser: Parser<'a, 'p>,
    labels: Labels<'a>,
    bytes: Vec<u8>,
}

impl<'a, 'p> Pass<'a, 'p> {
    fn run(parser: Parser<'a, 'p>) -> Result<Self> {
        let mut pass = Self {
            parser,
            labels: HashMap::new(),
            bytes: Vec::new(),
        };
        loop {
            pass.line()?;
            if pass.bytes.len() > ShaderFile::MAX_BYTES {
                return Err(pass.parser.fault("the program is larger than 16 MiB"));
            }
            if !pass.parser.next_line()? {
                return Ok(pass);
            }
        }
    }

    fn line(&mut self) -> Result<()> {
        self.parser.here = self.bytes.len() as i64;
        while let Some(label) = self.parser.label() {
            if self.labels.insert(label.text, self.parser.here).is_some() {
                return Err(Fault::new(label.at, "this label is already defined"));
            }
        }
        let first = self.parser.peek();
        if first.kind == Kind::End {
            Ok(())
        } else if first.text.starts_with('.') {
            self.directive()
        } else if self.bytes.len().is_multiple_of(4) {
            let words = self.parser.instruction()?.encode();
            self.bytes.extend(words.flat_map(u32::to_le_bytes));
            Ok(())
        } else {
            Err(self
                .parser
                .fault("an instruction must start on a dword; add `.p2align 2`"))
        }
    }

    fn directive(&mut self) -> Result<()> {
        let name = self.parser.bump();
        match name.text.to_ascii_lowercase().as_str() {
            ".text" => Ok(()),
            ".globl" | ".global" => self.parser.word("a name").map(drop),
            ".byte" => self.data(1),
            ".short" => self.data(2),
            ".long" | ".int" => self.data(4),
            ".quad" => self.data(8),
            ".float" => self.list(|parser| Ok(parser.float()?.to_le_bytes().into())),
            ".ascii" => self.list(Parser::string),
            ".asciz" => self.list(|parser| Ok([parser.string()?, vec![0]].concat())),
            ".p2align" => {
                let log2 = self.parser.integer(0..=MAX_ALIGNMENT_LOG2)?;
                self.align(1 << log2);
                Ok(())
            }
            ".balign" | ".align" => {
                let bytes = self.parser.power_of_two(1..=1 << MAX_ALIGNMENT_LOG2)?;
                self.align(bytes as usize);
                Ok(())
            }
            _ => Err(Fault::new(name.at, "unknown directive")),
        }
    }

    fn list(&mut self, item: impl Fn(&mut Parser<'a, 'p>) -> Result<Vec<u8>>) -> Result<()> {
        loop {
            self.parser.here = self.bytes.len() as i64;
            self.bytes.extend(item(&mut self.parser)?);
            if !self.parser.eat(",") {
                return Ok(());
            }
        }
    }

    fn data(&mut self, size: usize) -> Result<()> {
        let range = match size {
            8 => i64::MIN..=i64::MAX,
            _ => -1 << (8 * size - 1)..=(1 << (8 * size)) - 1,
        };
        self.list(|parser| Ok(parser.value(range.clone())?.to_le_bytes()[..size].into()))
    }

    /// Pads with zeros to a dword, and then with `s_nop`.
    fn align(&mut self, alignment: usize) {
        let length = self.bytes.len();
        self.bytes
            .resize(length.next_multiple_of(alignment.min(4)), 0);
        while !self.bytes.len().is_multiple_of(alignment) {
            self.bytes.extend(S_NOP.to_le_bytes());
        }
    }
}
