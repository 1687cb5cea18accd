//! The resolve program: what the CPU does at each draw to find a shader's descriptors and
//! constants.
//!
//! It is a list of actions that fill an array of words. The array opens with the user data and the
//! program's address. An action may reach memory that the draw itself would not, so a read can
//! fail, and then gives zeros.

mod action;
mod chain;
mod reader;
mod words;

use mersey_gcn::{DescriptorKind, Guest, Stage};
use mersey_interface::{Memory, Registers, Slot};

pub use self::action::{Action, Offset, Step};
use self::reader::Reader;
pub use self::reader::Trace;
pub use self::words::*;

/// A descriptor that becomes null if a word is 0, since the shader then reaches none of its uses.
#[derive(Clone, Copy, Debug)]
pub struct Veto {
    pub descriptor: Slot,
    pub kind: DescriptorKind,
    pub guard: Slot,
}

/// A resolve program.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The slot of the first word of user data.
    pub first: Slot,
    /// The slot after the last that it fills.
    pub end: Slot,
    /// In order of their slots.
    pub steps: Vec<Step>,

    pub vetoes: Vec<Veto>,
}

impl Plan {
    /// A plan with no steps, in the memory of another if there is one.
    pub fn new(first: Slot, spare: Option<Self>) -> Self {
        let (mut steps, mut vetoes) = spare.map(|it| (it.steps, it.vetoes)).unwrap_or_default();
        steps.clear();
        vetoes.clear();
        let end = Slot(first.0 + ROOT_WORDS as u32);
        Self {
            first,
            end,
            steps,
            vetoes,
        }
    }

    /// The descriptors that it finds, in the order in which the code first uses them.
    pub fn descriptors(&self) -> impl Iterator<Item = (Slot, DescriptorKind)> {
        self.steps.iter().filter_map(|step| match step.action {
            Action::Descriptor { kind, .. } => Some((step.slot, kind)),
            _ => None,
        })
    }

    #[inline(never)]
    pub fn run(
        &self,
        (guest, stage): (&Guest, Stage),
        (registers, memory): (&(impl Registers + ?Sized), &(impl Memory + ?Sized)),
        words: &mut [u32],
        trace: &mut Trace,
    ) {
        if let Some(roots) = words[self.first.0 as usize..].first_chunk_mut() {
            read_roots(stage, registers, roots);
        }
        let (reader, borders) = (&mut Reader::new(memory, trace), || {
            address_in(stage.border_table(), registers)
        });
        for step in &self.steps {
            step.run(guest, borders, words, reader);
        }
        for veto in &self.vetoes {
            if words[veto.guard.0 as usize] == 0 {
                words[veto.descriptor.0 as usize..][..veto.kind.size() as usize].fill(0);
            }
        }
    }
}
