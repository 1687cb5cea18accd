//! The resolve program: what the CPU does at each draw to find a shader's descriptors and
//! constants.
//!
//! It is a list of actions that fill an array of words. The array opens with the user data and the
//! program's address. An action may reach memory that the draw itself would not, so a read can
//! fail, and then gives zeros.

mod action;
mod batch;
mod chain;
mod reader;
mod roots;
mod words;

use mersey_gcn::{DescriptorKind, Guest, Stage};
use mersey_interface::{Memory, Registers, Slot};

pub use self::action::{Action, Offset, Step};
use self::batch::{Batch, batches};
use self::reader::Reader;
pub use self::reader::Trace;
pub use self::roots::*;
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
    /// The slot after the roots.
    pub first_step: Slot,
    /// How many words of user data the program is given. It reads no others.
    user_sgprs: u8,
    /// The slot after the last that it fills.
    pub end: Slot,
    /// In order of their slots.
    pub steps: Vec<Step>,
    pub vetoes: Vec<Veto>,
    /// The same steps, once they are [batched](Self::batch).
    batches: Vec<Batch>,
}

impl Plan {
    /// A plan with no steps, in the memory of another if there is one.
    pub fn new(guest: &Guest, first: Slot, user_sgprs: u8, spare: Option<Self>) -> Self {
        let (mut steps, mut vetoes) = spare.map(|it| (it.steps, it.vetoes)).unwrap_or_default();
        steps.clear();
        vetoes.clear();
        let end = Slot(first.0 + root_count(guest));
        Self {
            first,
            first_step: end,
            user_sgprs,
            end,
            steps,
            vetoes,
            batches: Vec::new(),
        }
    }

    /// Makes it quicker to run, which pays if it runs more than once.
    pub fn batch(&mut self) {
        self.batches = batches(&self.steps);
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
        read_roots(
            (guest, stage),
            self.user_sgprs,
            registers,
            &mut words[self.first.0 as usize..],
        );
        let (reader, borders) = (&mut Reader::new(memory, trace), || {
            address_in(stage.border_table(), registers)
        });
        if self.batches.is_empty() {
            run_steps(&self.steps, (guest, borders), words, reader);
        }
        for batch in &self.batches {
            if batch.copy(guest, words, reader).is_none() {
                run_steps(&batch.steps, (guest, borders), words, reader);
            }
            for step in &batch.followers {
                step.run(guest, borders, words, reader);
            }
        }
        for veto in &self.vetoes {
            if words[veto.guard.0 as usize] == 0 {
                words[veto.descriptor.0 as usize..][..veto.kind.size() as usize].fill(0);
            }
        }
    }
}

#[inline(never)]
fn run_steps(
    steps: &[Step],
    (guest, borders): (&Guest, impl Fn() -> u64),
    words: &mut [u32],
    reader: &mut Reader<'_, impl Memory + ?Sized>,
) {
    for step in steps {
        step.run(guest, &borders, words, reader);
    }
}
