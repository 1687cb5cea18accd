//! Rebuilds a program so that its waves all meet at one barrier.
//!
//! The hardware's barrier counts waves: any barrier instruction will do, and a wave that has ended
//! is not waited for. Vulkan wants every invocation at the same one. So the program is cut at its
//! barriers into segments, and becomes one loop: each wave runs its next segment, or nothing if it
//! has ended; all meet; and they go round again while any has more to run.
//!
//! ```text
//! A; if early { end }; barrier; B  ->  next = 1
//!                                      do { if next == 1 { A; next = early ? 0 : 2 }
//!                                           else if next == 2 { B; next = 0 }
//!                                           barrier } while any wave's next != 0
//! ```

use mersey_gcn::Opcode;
use mersey_interface::Diagnostic;

use super::nest::Nester;
use super::program::{Epilogue, GuestBlock, Program, Test, search_tree};

/// The segment of a wave that has ended. The first to run is number 1.
pub(crate) const ENDED: u32 = 0;

fn add(blocks: &mut Vec<GuestBlock>, block: GuestBlock) -> u32 {
    blocks.push(block);
    blocks.len() as u32 - 1
}

fn pause(next_segment: u32, to: u32) -> GuestBlock {
    GuestBlock {
        epilogue: Some(Epilogue::SetSegment(next_segment)),
        ..GuestBlock::jump(to)
    }
}

impl Program {
    /// The same program with one barrier, which every wave reaches equally often. What its loops
    /// write is yet to be found.
    pub(crate) fn with_one_barrier(&self) -> Result<Self, Diagnostic> {
        let mut blocks = self.plain_blocks.clone();
        let guest_blocks = blocks.len() as u32;
        let exit = add(&mut blocks, GuestBlock::default());
        let rendezvous = add(&mut blocks, GuestBlock::default());
        let end = add(&mut blocks, pause(ENDED, rendezvous));
        let first = std::mem::take(&mut blocks[0]);
        let first = add(&mut blocks, first);
        let mut segments = vec![rendezvous, first];

        for mut at in (1..guest_blocks).chain([first]).map(|at| at as usize) {
            if blocks[at].successors.is_empty() {
                blocks[at].successors.push(end);
            }
            let is_barrier = |&inst: &u32| self.insts[inst as usize].opcode == Opcode::SBarrier;
            for barrier in blocks[at].insts.clone().filter(is_barrier) {
                let before = GuestBlock {
                    insts: blocks[at].insts.start..barrier + 1,
                    ..pause(segments.len() as u32, rendezvous)
                };
                let mut rest = std::mem::replace(&mut blocks[at], before);
                rest.insts.start = barrier + 1;
                segments.push(add(&mut blocks, rest));
                at = blocks.len() - 1;
            }
        }

        let choice = search_tree(&segments, 0, Test::SegmentBelow, &mut |block| {
            add(&mut blocks, block)
        });
        blocks[0] = pause(1, choice);
        blocks[rendezvous as usize] = GuestBlock::branch(Test::Rendezvous, [choice, exit]);
        let mut program = Self {
            blocks: Vec::new(),
            has_rendezvous: true,
            ..self.clone()
        };
        Nester::default().order(&mut blocks, &mut program.blocks)?;
        Ok(program)
    }
}
