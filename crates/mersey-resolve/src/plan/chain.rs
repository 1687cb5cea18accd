//! The way from user data to each descriptor, as the reflection tells it.

use mersey_interface::{Chain, Slot};

use super::{Action, Offset, Plan, Step, user_data_of};

impl Plan {
    /// The chain of each descriptor.
    pub fn chains(&self) -> impl Iterator<Item = Chain> {
        self.descriptors().map(|(slot, _)| self.chain(slot))
    }

    /// The chain of a word, if that is one of this plan's.
    pub fn chain_of(&self, word: Slot) -> Option<Chain> {
        let is_root = (self.first..self.first_step).contains(&word);
        (is_root || self.step_that_fills(word).is_some()).then(|| self.chain(word))
    }

    fn step_that_fills(&self, word: Slot) -> Option<Step> {
        let step = *self.steps[..self.steps.partition_point(|step| step.slot <= word)].last()?;
        (word.0 < step.slot.0 + step.action.size()).then_some(step)
    }

    /// Follows a word back, or the first of a descriptor.
    fn chain(&self, mut word: Slot) -> Chain {
        let mut chain = Chain::new(word);
        while let Some(step) = self.step_that_fills(word) {
            let within = word.0 - step.slot.0;
            word = match step.action {
                Action::Descriptor { first, .. } => Slot(first.0 + within),
                Action::Load {
                    base: [base, _],
                    offset,
                    ..
                }
                | Action::LoadFromBuffer {
                    buffer: base,
                    offset,
                    ..
                } => {
                    chain.is_computed |= !matches!(offset, Offset::Constant(_));
                    let bytes = if let Offset::Constant(bytes) = offset {
                        bytes
                    } else {
                        0
                    };
                    chain.offsets.push(bytes.wrapping_add(4 * within));
                    base
                }
                Action::Gather {
                    words: [source, ..],
                    ..
                }
                | Action::Compute {
                    args: [source, ..], ..
                } => {
                    chain.is_computed = true;
                    source
                }
                Action::Literal(_) | Action::Variable(_) | Action::Source { .. } => {
                    chain.is_computed = true;
                    break;
                }
            };
        }
        chain.offsets.reverse();
        let root = word.0 - self.first.0;
        let is_root = word < self.first_step;
        chain.user_data = is_root.then(|| user_data_of(root as u8)).flatten();
        chain.is_computed |= is_root && chain.user_data.is_none();
        chain
    }
}
