//! The way of one instruction into its place.

use super::encode::Gap;
use super::ids::{Info, Role};
use super::{Builder, Encode, Section, rules};
use crate::spirv::need::Need;
use crate::spirv::{Op, StorageClass};
use crate::words::{close, opening};
use crate::{Error, Id};

/// The most words of an instruction that come before its first operand of varying size.
const MAX_HEAD: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    In(Section),
    /// The same, unless an equal instruction is there.
    Once(Section),
    Block,
    /// At the end of a block.
    Terminator,
    /// In a block if a function is open, and otherwise among the declarations.
    BlockOrGlobal,
    /// The same, and also between blocks.
    Anywhere,
    /// In the first block or among the declarations, by its storage class.
    Variable,
    /// At the start of a function or a graph.
    Opening,
    Parameter,
    Closing,
}

/// The result of an instruction. Its value is the index of the result's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Yield {
    Nothing,
    Untyped,
    Typed,
}

/// All that depends on an opcode. It is a constant in each method, so most tests of it fold away.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub op: Op,
    place: Place,
    pub result: Yield,
    need: Option<&'static Need>,
    has_rule: bool,
}

impl Shape {
    pub const fn new(op: Op, place: Place, result: Yield) -> Self {
        Self {
            op,
            place,
            result,
            need: op.need(),
            has_rule: rules::has_rule(op),
        }
    }
}

impl Builder {
    /// Adds an instruction. `head` gives its result type, if it has one, and the operands after its
    /// result that are one word each. `tail` writes the rest.
    #[inline(always)]
    pub(super) fn emit<const N: usize>(
        &mut self,
        shape: Shape,
        head: impl FnOnce(&mut Self) -> [u32; N],
        tail: impl FnOnce(&mut Self),
    ) -> Id {
        if let Some(need) = shape.need {
            self.require(need);
        }
        if let Place::Block | Place::Terminator = shape.place {
            if self.frame.block.is_none() {
                self.fail(Error::OutsideBlock(shape.op));
            }
            if shape.place == Place::Terminator {
                self.frame.block = None;
            }
            let head = head(self);
            let id = match shape.result {
                Yield::Nothing => Id(0),
                _ => self.result(Info::new(Role::Local, head.first().copied().unwrap_or(0))),
            };
            let start = self.encode(shape, id, head, tail);
            if shape.has_rule {
                self.apply_rule(shape.op, start);
            }
            return id;
        }

        // Its uses are noted as the open function's, and are handed on or dropped if it leaves
        // that.
        let (uses, head) = (self.uses.len(), head(self));
        let start = self.encode(shape, Id(0), head, tail);
        match shape.place {
            Place::Once(section) => self.intern(shape, start, uses, section),
            _ => self.settle(shape, start, uses),
        }
    }

    /// Adds an instruction that has no result type, and is too rare for a head to matter.
    pub(super) fn emit_plainly(&mut self, shape: Shape, operands: impl Encode) {
        self.emit(shape, |_| [], |builder| operands.encode(builder));
    }

    /// Writes an instruction at the end of the body, and gives where it starts.
    #[inline(always)]
    fn encode<const N: usize>(
        &mut self,
        shape: Shape,
        id: Id,
        head: [u32; N],
        tail: impl FnOnce(&mut Self),
    ) -> usize {
        // The size is a constant, so this is a few moves.
        let length = 1 + N + usize::from(shape.result != Yield::Nothing);
        let mut words = [0; MAX_HEAD];
        words[length - N..length].copy_from_slice(&head);
        if shape.result == Yield::Typed {
            words[1] = words[2];
        }
        words[shape.result as usize] = id.0;
        words[0] = opening(shape.op, length);
        let start = self.frame.body.len();
        self.frame.body.extend_from_slice(&words[..length]);

        let end = self.frame.body.len();
        self.gap = Gap::None;
        tail(self);
        if self.gap == Gap::Crossed {
            self.fail(Error::OperandGap(shape.op));
        }
        if self.frame.body.len() != end {
            let outcome = close(&mut self.frame.body, start);
            self.check(outcome);
        }
        start
    }

    /// Gives the instruction at `start` its result, and applies its rule.
    fn complete(&mut self, shape: Shape, start: usize, info: Info) -> Id {
        let mut id = Id(0);
        if shape.result != Yield::Nothing {
            id = self.result(info);
            self.frame.body[start + shape.result as usize] = id.0;
        }
        if shape.has_rule {
            self.apply_rule(shape.op, start);
        }
        id
    }

    /// The constant that has these words, with 0 for its id, unless a new one is called for.
    #[inline(always)]
    pub(super) fn known_declaration(&self, words: &[u32]) -> Option<Id> {
        let known = &self.sections[Section::Declarations as usize];
        let found = self.interners[Section::Declarations.interner()].find(
            known,
            words,
            Yield::Typed as usize,
        );
        found.ok().filter(|_| self.next_result.is_none())
    }

    #[inline(always)]
    fn intern(&mut self, shape: Shape, start: usize, uses: usize, section: Section) -> Id {
        if self.next_result.is_some() {
            return self.move_to(shape, start, uses, section);
        }
        let index = section.interner();
        let known = &self.sections[section as usize];
        match self.interners[index].find(known, &self.frame.body[start..], shape.result as usize) {
            Ok(id) => {
                self.frame.body.truncate(start);
                self.uses.truncate(uses);
                id
            }
            Err(vacancy) => {
                let at = known.len();
                let id = self.move_to(shape, start, uses, section);
                self.interners[index].insert(vacancy, at, id);
                id
            }
        }
    }

    /// Moves the instruction at `start` to a section. It made the uses from `uses` on.
    #[inline(never)]
    fn move_to(&mut self, shape: Shape, start: usize, uses: usize, section: Section) -> Id {
        let info = match section {
            Section::Declarations => {
                let is_tracked = shape.place == Place::Variable || self.uses.len() > uses;
                let role = if is_tracked {
                    Role::Tracked
                } else {
                    Role::Declared
                };
                Info::new(role, self.sections[section as usize].len() as u32)
            }
            _ => Info::new(Role::Local, 0),
        };
        let id = self.complete(shape, start, info);
        self.uses.attribute(uses, id);
        self.sections[section as usize].extend_from_slice(&self.frame.body[start..]);
        self.frame.body.truncate(start);
        id
    }

    /// Places any instruction that is neither interned nor plain code.
    #[inline(never)]
    fn settle(&mut self, shape: Shape, start: usize, uses: usize) -> Id {
        let is_global = match shape.place {
            Place::In(section) => return self.move_to(shape, start, uses, section),
            Place::Opening => {
                self.uses.truncate(uses);
                let id = self.complete(shape, start, Info::new(Role::Function, 0));
                self.open_function(id, start);
                return id;
            }
            Place::Variable => self.frame.body[start + 3] != StorageClass::Function as u32,
            Place::BlockOrGlobal | Place::Anywhere => !self.frame.is_open(),
            _ => false,
        };
        if is_global {
            return self.move_to(shape, start, uses, Section::Declarations);
        }
        if !self.frame.is_open() {
            self.fail(Error::OutsideFunction(shape.op));
        }

        let ty = if shape.result == Yield::Typed {
            self.frame.body[start + 1]
        } else {
            0
        };
        let id = self.complete(shape, start, Info::new(Role::Local, ty));
        let frame = &mut self.frame;
        match shape.place {
            Place::Parameter => frame.head.extend(frame.body.drain(start..)),
            Place::Variable => frame.variables.extend(frame.body.drain(start..)),
            Place::BlockOrGlobal if frame.block.is_none() => {
                self.fail(Error::OutsideBlock(shape.op))
            }
            Place::Closing => self.close_function(shape.op),
            _ => {}
        }
        id
    }
}
