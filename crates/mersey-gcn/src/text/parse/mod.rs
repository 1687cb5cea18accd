//! Tokens to instructions. This file has the cursor; the others read one kind of thing each.

mod expression;
mod form;
mod memory;
mod operand;
mod scalar;
mod vector;

use std::collections::HashMap;

use super::lex::{Fault, Kind, Result, Token};
use crate::binary::decode::DecodeError;
use crate::instruction::form::VectorForm;
use crate::instruction::opcode::Opcode;
use crate::instruction::{Encoding, Fields, Instruction, Isa, Segment};
use crate::text::keywords::SEGMENTS;

/// The byte offset of each label.
pub(super) type Labels<'a> = HashMap<&'a str, i64>;

pub(super) struct Parser<'a, 'p> {
    isa: Isa,
    /// The tokens not yet read. There is always one, since the last `End` stays.
    tokens: &'p [Token<'a>],
    /// Absent in the first pass, where an expression with a label in it is worth 0.
    labels: Option<&'p Labels<'a>>,
    /// The byte offset of the statement being read.
    pub(super) here: i64,
}

impl<'a, 'p> Parser<'a, 'p> {
    pub(super) fn new(isa: Isa, tokens: &'p [Token<'a>], labels: Option<&'p Labels<'a>>) -> Self {
        Self {
            isa,
            tokens,
            labels,
            here: 0,
        }
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.tokens[0]
    }

    fn second(&self) -> Token<'a> {
        *self.tokens.get(1).unwrap_or(&self.tokens[0])
    }

    /// Takes the next token, but never leaves the line.
    pub(super) fn bump(&mut self) -> Token<'a> {
        let token = self.peek();
        if token.kind != Kind::End {
            self.tokens = &self.tokens[1..];
        }
        token
    }

    fn at_end(&self) -> bool {
        self.peek().kind == Kind::End
    }

    /// Moves past the end of this line, and says whether there is another.
    pub(super) fn next_line(&mut self) -> Result<bool> {
        if !self.at_end() {
            return Err(self.expected("the end of the line"));
        }
        let has_more = self.tokens.len() > 1;
        self.tokens = &self.tokens[usize::from(has_more)..];
        Ok(has_more)
    }

    pub(super) fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault::new(self.peek().at, cause)
    }

    fn expected(&self, what: &str) -> Fault {
        match self.peek() {
            Token {
                kind: Kind::End, ..
            } => self.fault(format!("expected {what} before the line ends")),
            Token { text, .. } if text.starts_with(char::is_control) => self.fault(format!(
                "expected {what}, found the control character {}",
                text.escape_default()
            )),
            Token { text, .. } => self.fault(format!("expected {what}, found `{text:.40}`")),
        }
    }

    /// Takes the next token if it is `text`, in any letter case.
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text.eq_ignore_ascii_case(text);
        if is_next {
            self.bump();
        }
        is_next
    }

    /// Takes the next two tokens if they are `word` and `symbol`, as in `offset:` or `abs(`.
    fn eat_pair(&mut self, word: &str, symbol: &str) -> bool {
        self.second().text == symbol && self.eat(word) && self.eat(symbol)
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    /// Takes the next token if it is one of `names`, and gives its index there.
    fn keyword(&mut self, names: &[&str]) -> Option<usize> {
        (names.iter()).position(|name| !name.is_empty() && self.eat(name))
    }

    pub(super) fn word(&mut self, what: &str) -> Result<Token<'a>> {
        match self.peek().kind {
            Kind::Word => Ok(self.bump()),
            _ => Err(self.expected(what)),
        }
    }

    /// Takes the definition of a label.
    pub(super) fn label(&mut self) -> Option<Token<'a>> {
        let name = self.peek();
        (name.kind == Kind::Word && self.eat_pair(name.text, ":")).then_some(name)
    }

    /// Reads modifiers up to the end of the line, in any order. `one` reads the next if it can.
    fn modifiers(&mut self, mut one: impl FnMut(&mut Self) -> Result<bool>) -> Result<()> {
        loop {
            self.eat(",");
            if self.at_end() {
                return Ok(());
            } else if !one(self)? {
                return Err(self.expected("a modifier of this instruction"));
            }
        }
    }

    /// Takes the next token if it names one of `flags`, and sets that flag.
    fn flag<const N: usize>(&mut self, flags: [(&str, &mut bool); N]) -> bool {
        let named = flags.into_iter().find(|flag| self.eat(flag.0));
        named.map(|flag| *flag.1 = true).is_some()
    }

    pub(super) fn instruction(&mut self) -> Result<Instruction> {
        let name = self.word("an instruction")?;
        let fault = |cause: &str| Fault::new(name.at, cause);
        let (opcode, form, segment) = mnemonic(self.isa, name.text).map_err(fault)?;
        let fields = match opcode.encoding() {
            _ if opcode.is_interp() => Fields::Interp(self.interp(opcode, form)?),
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopk | Encoding::Sopc | Encoding::Sopp => {
                Fields::ScalarAlu(self.scalar_alu(opcode)?)
            }
            Encoding::Smrd => Fields::ScalarMemory(self.scalar_memory(opcode)?),

            Encoding::Ds => Fields::DataShare(self.data_share(opcode)?),
            Encoding::Mubuf | Encoding::Mtbuf => Fields::Buffer(self.buffer(opcode)?),
            Encoding::Flat => Fields::Flat(self.flat(opcode, segment)?),
            Encoding::Mimg => Fields::Image(self.image(opcode)?),
            Encoding::Exp => Fields::Export(self.export()?),
            _ => Fields::VectorAlu(self.vector_alu(opcode, form, name.at)?),
        };
        // The decoder is the one judge of what an encoding can hold.
        let instruction = Instruction::new(self.isa, opcode, fields);
        let words = Vec::from_iter(instruction.encode());
        match self.isa.decode(&words) {
            Ok(decoded) if decoded == instruction => Ok(instruction),
            Ok(_)
                if self.isa == Isa::Base
                    && Isa::Neo.decode(&words).is_ok_and(|it| it.fields == fields) =>
            {
                Err(fault(&DecodeError::NeedsNeo(opcode).to_string()))
            }
            Ok(_) => Err(fault(
                "no encoding of this instruction has room for these operands",
            )),
            Err(error) => Err(fault(&error.to_string())),
        }
    }
}

/// The opcode that `text` names, the form that its suffix asks for, and the segment of its first word.
fn mnemonic(
    isa: Isa,
    text: &str,
) -> std::result::Result<(Opcode, Option<VectorForm>, Segment), &'static str> {
    let text = text.to_ascii_lowercase();
    let (name, form) = match text.rsplit_once('_') {
        Some((name, "e32")) => (name, Some(VectorForm::Short)),
        Some((name, "e64")) => (name, Some(VectorForm::Long)),
        Some((name, "sdwa")) => (name, Some(VectorForm::Sdwa(form::PLAIN_SDWA))),
        Some((name, "dpp")) => (name, Some(VectorForm::Dpp(form::PLAIN_DPP))),
        _ => (&*text, None),
    };
    let (first, rest) = name.split_once('_').unwrap_or((name, ""));
    let segment = (SEGMENTS.iter().position(|&it| it == first))
        .and_then(|code| Segment::from_bits(code as u32));
    let opcode =
        Isa::opcode_named(name).or_else(|| segment.and(Isa::opcode_named(&format!("flat_{rest}"))));
    let segment = segment.unwrap_or_default();
    let is_in = |isa: Isa, opcode| {
        isa.has(opcode)
            && match segment {
                Segment::Flat => isa.mnemonic(opcode) == name,
                _ => isa.is_rdna() && segment.has(opcode),
            }
    };
    // The decoder tells Neo from the base set.
    let opcode = match (opcode, isa.is_rdna()) {
        (Some(opcode), true) if is_in(isa, opcode) => opcode,
        (Some(opcode), false) if is_in(Isa::Neo, opcode) => opcode,
        (Some(opcode), false) if is_in(Isa::Rdna64, opcode) => {
            return Err("GFX7 has no such instruction, but the PS5 has (--guest ps5)");
        }
        (_, false) => return Err("GFX7 has no such instruction"),
        (_, true) => return Err("GFX10 has no such instruction"),
    };
    match form {
        Some(VectorForm::Short) if isa.has_two_dwords(isa.place(opcode).0) => {
            Err("this instruction has no _e32 form")
        }
        Some(VectorForm::Long) if isa.vop3_number(opcode).is_none() => {
            Err("this instruction has no _e64 form")
        }
        Some(form) if !form::exists(isa, opcode, form) => Err(form::NO_SUCH_FORM),
        _ => Ok((opcode, form, segment)),
    }
}
