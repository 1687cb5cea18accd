//! Finds where a wave is done with each counter of `ds_ordered_count`: at the first place from which it
//! can reach no more uses. That is right after the last, or on the way that passes it by.

use mersey_gcn::{Fields, Instruction, Opcode};
use mersey_interface::Resource;

use super::program::{Program, Turns};

/// The most counters at which waves take turns. Each has a word between the first and the last.
const MAX_COUNTERS: usize = Resource::LAST_TICKET_WORD as usize - 1;

/// The offset of the counter that an instruction uses, if it is a `ds_ordered_count`.
pub(crate) fn counter_of(instruction: &Instruction) -> Option<u8> {
    match instruction.fields {
        Fields::DataShare(it) if instruction.opcode == Opcode::DsOrderedCount => {
            Some(it.offsets()[0])
        }
        _ => None,
    }
}

impl Program {
    /// `None` if it has too many counters.
    #[cold]
    pub(crate) fn find_turns(&self) -> Option<Turns> {
        let mut counters = Vec::from_iter(self.insts.iter().filter_map(|it| counter_of(it)));
        counters.sort_unstable();
        counters.dedup();
        (counters.len() <= MAX_COUNTERS).then_some(())?;
        let mut preds = vec![Vec::new(); self.blocks.len()];
        for (block, from) in self.blocks.iter().zip(0..) {
            block
                .successors
                .iter()
                .for_each(|&to| preds[to as usize].push(from));
        }
        let mut turns = Turns::default();
        for (&counter, number) in counters.iter().zip(0..) {
            self.follow_counter(&preds, counter, 1 << number, &mut turns);
        }
        turns.last_uses.sort_unstable();
        Some(Turns { counters, ..turns })
    }

    fn follow_counter(&self, preds: &[Vec<usize>], counter: u8, bit: u32, turns: &mut Turns) {
        let is_use = |&at: &u32| counter_of(&self.insts[at as usize]) == Some(counter);
        let mut pending = Vec::from_iter(
            (0..self.blocks.len())
                .filter(|&it| self.blocks[it].insts.clone().any(|it| is_use(&it))),
        );
        let mut is_ahead = vec![false; self.blocks.len()];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_ahead[block], true) {
                pending.extend(&preds[block]);
            }
        }
        // The blocks that an earlier wave may be in, while a later one waits for it.
        let mut awaited = Vec::new();
        let mut barriers = Vec::new();
        for (number, block) in self.blocks.iter().enumerate() {
            let follows = |&to: &u32| is_ahead[to as usize];
            if !is_ahead[number] {
                let is_first = preds[number]
                    .iter()
                    .any(|&it| is_ahead[it] || self.blocks[it].insts.is_empty());
                if is_first && !block.insts.is_empty() {
                    *turns.before.entry(block.insts.start).or_default() |= bit;
                }
                continue;
            }
            let first = block.insts.clone().find(is_use);
            let last = block
                .insts
                .clone()
                .rfind(is_use)
                .filter(|_| !block.successors.iter().any(follows));
            turns.last_uses.extend(last);
            let before_last = block.insts.start..last.unwrap_or(block.insts.end);
            let barrier = before_last
                .rev()
                .find(|&at| self.insts[at as usize].opcode == Opcode::SBarrier);
            turns.spans_barrier |= first.is_some_and(|first| barrier > Some(first));
            barriers.extend(barrier.map(|_| number));
            if first.is_some() || !block.successors.iter().all(follows) {
                awaited.extend(&block.successors);
            }
        }
        let is_awaited = self.reachable(awaited, |_| false);
        turns.spans_barrier |= barriers.iter().any(|&it| is_awaited[it]);
    }
}
