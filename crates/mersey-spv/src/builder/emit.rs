//! The way of one instruction into its place.

use super::encode::Gap;
use super::ids::{Info, Role};
use super::{Builder, Section, rules};
use crate::need::Need;
use crate::spirv::{Op, StorageClass};
use crate::words::close;
use crate::{Error, Id};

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
    /// Adds an instruction. `operands` writes its result type, if it has one, and what follows its result.
    #[inline(always)]
    pub(super) fn emit(&mut self, shape: Shape, operands: impl FnOnce(&mut Self)) -> Id {
        if let Some(need) = shape.need {
            self.require(need);
        }
        let is_local = matches!(shape.place, Place::Block | Place::Terminator);
        if !is_local {
            self.user = Id(0);
        }
        let (start, uses) = (self.frame.body.len(), self.uses.len());
        self.gap = Gap::None;
        match shape.result {
            Yield::Nothing => self.frame.body.push(shape.op as u32),
            _ => self.frame.body.extend([shape.op as u32, 0]),
        }
        operands(self);
        if self.gap == Gap::Crossed {
            self.fail(Error::OperandGap(shape.op));
        }
        if shape.result == Yield::Typed {
            self.frame.body.swap(start + 1, start + 2);
        }
        let outcome = close(&mut self.frame.body, start);
        self.check(outcome);

        let id = match shape.place {
            Place::Block | Place::Terminator => self.keep_in_block(shape, start),
            Place::Once(section) => self.intern(shape, start, uses, section),
            _ => self.settle(shape, start, uses),
        };
        if !is_local {
            self.user = self.frame.id;
        }
        id
    }

    /// Gives the instruction at `start` its result, and applies its rule.
    #[inline(always)]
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

    #[inline(always)]
    fn complete_local(&mut self, shape: Shape, start: usize) -> Id {
        let ty = if shape.result == Yield::Typed {
            self.frame.body[start + 1]
        } else {
            0
        };
        self.complete(shape, start, Info::new(Role::Local, ty))
    }

    #[inline(always)]
    fn keep_in_block(&mut self, shape: Shape, start: usize) -> Id {
        if self.frame.block.is_none() {
            self.fail(Error::OutsideBlock(shape.op));
        }
        if shape.place == Place::Terminator {
            self.frame.block = None;
        }
        self.complete_local(shape, start)
    }

    #[inline(always)]
    fn intern(&mut self, shape: Shape, start: usize, uses: usize, section: Section) -> Id {
        if self.next_result.is_some() {
            return self.move_to(shape, start, uses, section);
        }
        let index = match section {
            Section::Imports => 0,
            Section::Sources => 1,
            _ => 2,
        };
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
        self.uses.attribute(uses, self.frame.id);
        if shape.place == Place::BlockOrGlobal {
            return self.keep_in_block(shape, start);
        }
        let (id, frame) = (self.complete_local(shape, start), &mut self.frame);
        match shape.place {
            Place::Parameter => frame.head.extend(frame.body.drain(start..)),
            Place::Variable => frame.variables.extend(frame.body.drain(start..)),
            Place::Closing => self.close_function(shape.op),
            _ => {}
        }
        id
    }
}
