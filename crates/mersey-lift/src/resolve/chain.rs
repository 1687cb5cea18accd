//! The way from user data to each descriptor, as the reflection tells it.

use mersey_interface::{Chain, Slot};

use super::{Action, Offset, PROGRAM_ADDRESS, Plan, ROOT_WORDS, Step};

impl Plan {
    /// The chain of each descriptor and each table.
    pub fn chains(&self) -> impl Iterator<Item = Chain> {
        let single = self
            .descriptors()
            .map(|(slot, _)| self.chain(slot, slot, &[]));
        let tables = self
            .scans
            .iter()
            .filter_map(|scan| Some(self.chain(scan.table, scan.steps.last()?.slot, &scan.steps)));
        single.chain(tables)
    }

    /// Follows the first word of a descriptor back. `scanned` are the steps of its table, if any.
    fn chain(&self, name: Slot, mut word: Slot, scanned: &[Step]) -> Chain {
        let filling = |steps: &[Step], word: Slot| {
            let step = *steps[..steps.partition_point(|step| step.slot <= word)].last()?;
            (word.0 < step.slot.0 + step.action.size()).then_some(step)
        };
        let mut chain = Chain::new(name);
        while let Some(step) = filling(scanned, word).or_else(|| filling(&self.steps, word)) {
            let within = word.0 - step.slot.0;
            word = match step.action {
                Action::Descriptor { first, .. } => first,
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
                    chain.is_computed |= matches!(offset, Offset::Word(_));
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
        chain.is_computed |= (PROGRAM_ADDRESS.into()..ROOT_WORDS as u32).contains(&root);
        chain.user_data = (root < PROGRAM_ADDRESS.into()).then_some(root as u8);
        chain
    }
}
