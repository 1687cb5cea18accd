//! Functions, blocks and phis.

use std::mem;

use super::emit::{Place, Shape, Yield};
use super::ids::{Info, Role};
use super::{Builder, Encode, Section, Word};
use crate::spirv::Op;
use crate::words::{Instruction, close, opening};
use crate::{Error, Id, Label};

/// An operand pair that a phi was given later. The order is that in which they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Incoming {
    phi: Id,
    number: usize,
    pair: [u32; 2],
}

/// A function that is being built, in the pieces that can each still grow.
#[derive(Debug, Default)]
pub(super) struct Frame {
    /// 0 if no function is open.
    pub id: Id,
    /// `OpFunction` and the parameters.
    pub head: Vec<u32>,
    entry: Option<Id>,
    pub variables: Vec<u32>,
    pub body: Vec<u32>,
    /// The block that has no terminator yet.
    pub block: Option<Id>,
    incoming: Vec<Incoming>,
}

impl Frame {
    pub fn clear(&mut self) {
        (self.id, self.entry, self.block) = (Id(0), None, None);
        self.head.clear();
        self.variables.clear();
        self.body.clear();
        self.incoming.clear();
    }

    pub fn is_open(&self) -> bool {
        self.id.0 != 0
    }

    fn write(&mut self, out: &mut Vec<u32>) -> Result<(), Error> {
        out.extend_from_slice(&self.head);
        if let Some(entry) = self.entry {
            out.extend([opening(Op::Label, 2), entry.0]);
        }
        out.extend_from_slice(&self.variables);

        self.incoming.sort_unstable();
        let (mut copied, mut end, mut left) = (0, 0, self.incoming.len());
        for instruction in Instruction::all(&self.body) {
            if left == 0 {
                break;
            }
            end += instruction.0.len();
            if instruction.is(Op::Phi) {
                out.extend_from_slice(&self.body[mem::replace(&mut copied, end)..end]);
                let (phi, start) = (Id(instruction.word(2)), out.len() - instruction.0.len());
                let first = self.incoming.partition_point(|it| it.phi < phi);
                for incoming in self.incoming[first..]
                    .iter_mut()
                    .take_while(|it| it.phi == phi)
                {
                    out.extend(mem::take(&mut incoming.pair));
                    left = left.saturating_sub(1);
                }
                close(out, start)?;
            }
        }
        out.extend_from_slice(&self.body[copied..]);
        let stray = self.incoming.iter().find(|it| it.pair != [0; 2]);
        stray.map_or(Ok(()), |it| Err(Error::NotAPhi(it.phi)))
    }
}

/// The frames that wait for a later function to end, and then spare ones.
#[derive(Debug, Default)]
pub(super) struct Frames {
    frames: Vec<Frame>,
    waiting: usize,
}

impl Frames {
    /// Puts a frame aside, and leaves an empty one.
    fn suspend(&mut self, frame: &mut Frame) {
        if self.waiting == self.frames.len() {
            self.frames.push(Frame::default());
        }
        mem::swap(frame, &mut self.frames[self.waiting]);
        self.waiting += 1;
    }

    /// Empties a frame, and exchanges it for the last that was put aside. False if there is none.
    pub fn resume(&mut self, frame: &mut Frame) -> bool {
        frame.clear();
        let Some(last) = self.waiting.checked_sub(1) else {
            return false;
        };
        mem::swap(frame, &mut self.frames[last]);
        self.waiting = last;
        true
    }
}

/// Control flow.
///
/// [`function`](Self::function) opens a function until [`function_end`](Self::function_end). If
/// another was open, that one goes on afterwards, so a helper can be written where it is first
/// called. A function that gets no label is a declaration.
impl Builder {
    /// `OpLabel`: starts the block of a [reserved label](Self::reserve_label).
    #[inline]
    #[doc(alias = "OpLabel")]
    pub fn label(&mut self, Label(label): Label) {
        self.fill(label, Info::new(Role::Local, 0));
        match self.frame.block.replace(label) {
            _ if !self.frame.is_open() => self.fail(Error::OutsideFunction(Op::Label)),
            Some(open) => self.fail(Error::UnendedBlock(open)),
            None if self.frame.entry.is_none() => self.frame.entry = Some(label),
            None => self.frame.body.extend([opening(Op::Label, 2), label.0]),
        }
    }

    /// Starts a block under a new label.
    pub fn block(&mut self) -> Label {
        let label = Label(self.next_result.take().unwrap_or_else(|| self.reserve()));
        self.label(label);
        label
    }

    /// The block that is being written. `None` after a terminator.
    pub fn current_block(&self) -> Option<Label> {
        self.frame.block.map(Label)
    }

    /// Gives a [phi](Self::phi) of the open function one more parent, such as the end of its loop.
    pub fn add_incoming(&mut self, phi: Id, value: Id, Label(parent): Label) {
        if !self.frame.is_open() {
            return self.fail(Error::NotAPhi(phi));
        }
        self.mention(value);
        self.mention(parent);
        let number = self.frame.incoming.len();
        self.frame.incoming.push(Incoming {
            phi,
            number,
            pair: [value.0, parent.0],
        });
    }

    /// `OpSwitch`. The cases are written at the width of the selector, which must be defined by
    /// now.
    #[doc(alias = "OpSwitch")]
    pub fn switch(&mut self, selector: Id, default: Label, cases: &[(i64, Label)]) {
        let ty = self.type_of_value(selector.0);
        let shape = const { Shape::new(Op::Switch, Place::Terminator, Yield::Nothing) };
        self.emit(
            shape,
            |builder| [selector.word(builder), default.word(builder)],
            |builder| {
                for &(case, target) in cases {
                    builder.encode_literal(Op::Switch, ty, case.into());
                    target.encode(builder);
                }
            },
        );
    }

    /// Opens the function or the graph whose first instruction is at `start`.
    pub(super) fn open_function(&mut self, id: Id, start: usize) {
        let mut first = [0; 5];
        let length = self.frame.body.len() - start;
        first[..length].copy_from_slice(&self.frame.body[start..]);
        self.frame.body.truncate(start);
        if self.frame.is_open() {
            self.suspended.suspend(&mut self.frame);
        }
        self.frame.id = id;
        self.frame.head.extend_from_slice(&first[..length]);
        // The body of a graph has no labels.
        self.frame.block = Instruction(&first).is(Op::GraphARM).then_some(id);
    }

    pub(super) fn close_function(&mut self, op: Op) {
        let is_graph = Instruction(&self.frame.head).is(Op::GraphARM);
        match self.frame.block {
            _ if is_graph != (op == Op::GraphEndARM) => {
                self.fail(Error::UnendedFunction(self.frame.id))
            }
            Some(open) if !is_graph => self.fail(Error::UnendedBlock(open)),
            None if self.frame.entry.is_none() && !self.frame.variables.is_empty() => {
                self.fail(Error::OutsideBlock(Op::Variable));
            }
            _ => {}
        }
        let section = match self.frame.entry {
            _ if is_graph => Section::Graphs,
            Some(_) => Section::Functions,
            None => Section::FunctionDeclarations,
        };
        let outcome = self.frame.write(&mut self.sections[section as usize]);
        self.check(outcome);
        self.suspended.resume(&mut self.frame);
    }
}
