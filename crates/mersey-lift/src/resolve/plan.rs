//! A whole resolve program.

use mersey_gcn::Stage;
use mersey_interface::{Memory, Registers, Slot};

use super::{Action, DescriptorKind, ROOT_WORDS, Step, Trace, read_roots};

/// A descriptor that becomes null if a word is 0, since the shader then reaches none of its uses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Veto {
    pub descriptor: Slot,
    pub kind: DescriptorKind,
    pub guard: Slot,
}

/// A resolve program.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The slot of the first word of user data.
    pub(crate) first: Slot,
    /// The slot after the last that it fills.
    pub(crate) end: Slot,
    /// In order of their slots.
    pub(crate) steps: Vec<Step>,

    pub(crate) vetoes: Vec<Veto>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            first: Slot(0),
            end: Slot(0),
            steps: Vec::new(),

            vetoes: Vec::new(),
        }
    }
}

impl Plan {
    /// A plan with no steps, in the memory of this one.
    pub(crate) fn emptied(mut self, first: Slot) -> Self {
        self.steps.clear();

        self.vetoes.clear();
        Self {
            first,
            end: Slot(first.0 + ROOT_WORDS as u32),
            ..self
        }
    }

    /// The descriptors that it finds, in the order in which the code first uses them.
    pub fn descriptors(&self) -> impl Iterator<Item = (Slot, DescriptorKind)> {
        self.steps.iter().filter_map(|step| match step.action {
            Action::Descriptor { kind, .. } => Some((step.slot, kind)),
            _ => None,
        })
    }

    #[inline]
    pub(crate) fn run(
        &self,
        stage: Stage,
        (registers, memory): (&(impl Registers + ?Sized), &(impl Memory + ?Sized)),
        words: &mut [u32],
        trace: &mut Trace,
    ) {
        if let Some(roots) = words[self.first.0 as usize..].first_chunk_mut() {
            read_roots(stage, registers, roots);
        }
        for step in &self.steps {
            step.run(words, memory, trace);
        }

        for veto in &self.vetoes {
            if words[veto.guard.0 as usize] == 0 {
                words[veto.descriptor.0 as usize..][..veto.kind.size() as usize].fill(0);
            }
        }
    }
}
