//! Batches the loads that read one table, for a plan that runs at every draw.
//!
//! A fetch shader with four attributes makes eight steps: four loads through one pointer, and a check
//! of each V#. As a batch they map the table once, and then only copy.

use std::ops::Range;

use mersey_gcn::{DescriptorKind, Guest};
use mersey_interface::{Memory, Slot};
use rustc_hash::FxHashMap;

use super::reader::Reader;
use super::{Action, Offset, Step};

/// A load of four dwords, and the step that checks them as a V#.
#[derive(Clone, Copy, Debug)]
struct BufferRow {
    offset: u32,
    loaded: Slot,
    descriptor: Slot,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    offset: u32,
    loaded: Slot,
    dwords: u8,
}

/// Loads at constant offsets from one pointer, and the steps that come before the next such table.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    base: [Slot; 2],
    /// The least offset, from which all others count.
    first: u32,
    buffers: Vec<BufferRow>,
    rows: Vec<Row>,
    /// The bytes that it reads, in order and apart.
    ranges: Vec<Range<u64>>,
    /// The steps that it stands for. They run if the table is not mapped in one piece.
    pub steps: Vec<Step>,
    pub followers: Vec<Step>,
}

/// Groups steps. A load moves up to the first that has its pointer, which is then known.
pub(super) fn batches(steps: &[Step]) -> Vec<Batch> {
    let mut batches = vec![Batch::new([Slot(0); 2])];
    let (mut by_base, mut quads) = (FxHashMap::default(), FxHashMap::default());
    for &step in steps {
        let own = match step.action {
            Action::Load {
                base,
                offset: Offset::Constant(offset),
                dwords,
            } if step.guard.is_none() => {
                let at = *by_base.entry(base).or_insert_with(|| {
                    batches.push(Batch::new(base));
                    batches.len() - 1
                });
                let loaded = step.slot;
                if dwords == 4 {
                    quads.insert(loaded, (at, batches[at].rows.len()));
                }
                batches[at].rows.push(Row {
                    offset,
                    loaded,
                    dwords,
                });
                Some(at)
            }
            Action::Descriptor {
                kind: DescriptorKind::Buffer,
                first,
                ..
            } if let Some((at, row)) = quads.remove(&first) => {
                let Row { offset, loaded, .. } = batches[at].rows[row];
                let descriptor = step.slot;
                batches[at].buffers.push(BufferRow {
                    offset,
                    loaded,
                    descriptor,
                });
                Some(at)
            }
            _ => None,
        };
        let last = batches.len() - 1;
        match own {
            Some(at) => batches[at].steps.push(step),
            None => batches[last].followers.push(step),
        }
    }
    batches.retain(|it| it.steps.len() + it.followers.len() > 0);
    batches.iter_mut().for_each(Batch::finish);
    batches
}

impl Batch {
    fn new(base: [Slot; 2]) -> Self {
        let (buffers, rows, ranges, steps, followers) = Default::default();
        Self {
            base,
            first: 0,
            buffers,
            rows,
            ranges,
            steps,
            followers,
        }
    }

    fn finish(&mut self) {
        self.rows.sort_by_key(|it| it.offset);
        self.first = self.rows.first().map_or(0, |it| it.offset);
        for row in &mut self.rows {
            row.offset -= self.first;
            let start = u64::from(row.offset);
            let end = start + 4 * u64::from(row.dwords);
            match self.ranges.last_mut() {
                Some(last) if start <= last.end => last.end = last.end.max(end),
                _ => self.ranges.push(start..end),
            }
        }
        self.buffers
            .iter_mut()
            .for_each(|it| it.offset -= self.first);
        self.buffers.sort_by_key(|it| it.loaded);
        let is_buffer = |row: &Row| {
            self.buffers
                .binary_search_by_key(&row.loaded, |it| it.loaded)
                .is_ok()
        };
        self.rows.retain(|row| !is_buffer(row));
    }

    /// Does what its steps would, if the table is mapped in one piece.
    #[inline(always)]
    pub fn copy(
        &self,
        guest: &Guest,
        words: &mut [u32],
        reader: &mut Reader<'_, impl Memory + ?Sized>,
    ) -> Option<()> {
        let Some(last) = self.ranges.last() else {
            return Some(());
        };
        let [low, high] = self.base.map(|it| words[it.0 as usize]);
        let address = (guest.pointer(low, high) & !3) + u64::from(self.first);
        let table = reader.map(address).get(..last.end as usize)?;
        for row in &self.buffers {
            let bytes = &table[row.offset as usize..row.offset as usize + 16];
            let buffer: [u32; 4] =
                std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
            let (loaded, descriptor) = (row.loaded.0 as usize, row.descriptor.0 as usize);
            words[loaded..loaded + 5][..4].copy_from_slice(&buffer);
            words[loaded + 4] = 1;
            words[descriptor..descriptor + 4].copy_from_slice(&buffer);
            if !guest.buffer(buffer).is_buffer() {
                std::hint::cold_path();
                words[descriptor..descriptor + 4].fill(0);
            }
        }
        for row in &self.rows {
            let (loaded, dwords) = (row.loaded.0 as usize, usize::from(row.dwords));
            let bytes = &table[row.offset as usize..][..4 * dwords];
            words[loaded + dwords] = 1;
            for (word, &bytes) in words[loaded..].iter_mut().zip(bytes.as_chunks().0) {
                *word = u32::from_le_bytes(bytes);
            }
        }
        for range in &self.ranges {
            reader
                .trace
                .note(address + range.start, (range.end - range.start) as usize);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use mersey_gcn::Stage;
    use mersey_interface::FlatMemory;

    use super::*;
    use crate::{Plan, Trace};

    #[test]
    fn a_batched_plan_fills_the_same_words_wherever_the_mapping_ends() {
        let load = |low, offset, dwords| Action::Load {
            base: [Slot(low), Slot(1)],
            offset: Offset::Constant(offset),
            dwords,
        };
        let buffer = |first| Action::Descriptor {
            kind: DescriptorKind::Buffer,
            dwords: 4,
            first: Slot(first),
            arrived: None,
        };
        let mut plan = Plan::new(&Guest::PS4, Slot(0), 2, None);
        // The second load gives the pointer of the third, and the fourth moves above both.
        for action in [
            load(0, 32, 4),
            load(0, 0, 1),
            load(23, 0, 8),
            load(0, 48, 4),
            buffer(18),
            buffer(34),
            buffer(18),
        ] {
            plan.steps.push(Step {
                slot: plan.end,
                action,
                guard: None,
            });
            plan.end.0 += action.size();
        }
        let mut batched = plan.clone();
        batched.batch();
        assert_eq!(batched.batches.len(), 2);

        let words = (0..16).map(|at| if at == 15 { u32::MAX } else { at + 8 });
        let bytes = Vec::from_iter(words.flat_map(u32::to_le_bytes));
        for mapped in 0..=bytes.len() {
            let [one_by_one, at_once] = [&plan, &batched].map(|plan| {
                let (mut words, mut trace) = (vec![7; plan.end.0 as usize], Trace::default());
                let memory = FlatMemory::new(0, &bytes[..mapped]);
                plan.run(
                    (&Guest::PS4, Stage::Cs),
                    (&[0; 0], &memory),
                    &mut words,
                    &mut trace,
                );
                let read =
                    std::collections::BTreeSet::from_iter(trace.ranges.into_iter().flatten());
                (words, read, trace.missed_memory)
            });
            assert_eq!(one_by_one, at_once, "{mapped} bytes");
        }
    }
}
