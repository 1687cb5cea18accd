//! Finds the loops of the guest's graph, and numbers its blocks so that each loop is one range and
//! every other edge goes forward.
//!
//! A loop is a strongly connected component (Tarjan), and the loops within it are the components
//! that remain without the edges to its header (Steensgaard). A component with several entries gets
//! a new header, which every edge to those entries passes through, and which picks the entry by a
//! selector. So the graph becomes reducible with a few blocks for each entry, and nothing is copied.
//!
//! For example, if A and B jump to each other and the program can enter at either, then each edge
//! to A or B sets the selector and goes to the new header, which branches on it.

use std::ops::Range;

use mersey_interface::{Cause, Diagnostic};
use smallvec::SmallVec;

use super::program::{Epilogue, GuestBlock, Test, search_tree};

/// The deepest that loops may nest.
const MAX_DEPTH: u32 = 256;

#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    /// The innermost component that the block is known to be in.
    component: u32,
    /// Its number in the search of that component, from 1, and the lowest that it reaches.
    visit: u32,
    lowest: u32,
}

#[derive(Debug)]
enum Task {
    Place(u32),
    /// Order the component that this block heads, which is nested this deep.
    Order(u32, u32),
    /// The loop that this block heads is complete.
    Close(u32),
}

#[derive(Debug, Default)]
pub(crate) struct Nester {
    marks: Vec<Mark>,
    components: u32,
    tasks: Vec<Task>,
    path: Vec<(u32, usize)>,
    stack: Vec<u32>,
    /// The blocks of the components just found, and where each component ends among them.
    members: Vec<u32>,
    ends: Vec<usize>,
    /// The edges into those components: the component, the target, and the source.
    entries: Vec<(u32, u32, u32)>,
    order: Vec<u32>,
}

impl Nester {
    /// Moves `blocks` into `ordered`, which is empty.
    pub fn order(
        &mut self,
        blocks: &mut Vec<GuestBlock>,
        ordered: &mut Vec<GuestBlock>,
    ) -> Result<(), Diagnostic> {
        let goes_forward =
            |(block, at): (&GuestBlock, u32)| block.successors.iter().all(|&to| to > at);
        if blocks.iter().zip(0..).all(goes_forward) {
            ordered.append(blocks);
            return Ok(());
        }
        self.marks.clear();
        self.marks.resize(blocks.len(), Mark::default());
        self.components = 0;
        self.order.clear();
        self.tasks.clear();
        self.tasks.push(Task::Order(0, 0));
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Place(block) => self.order.push(block),
                Task::Close(header) => {
                    blocks[header as usize].heads = Some((self.order.len() as u32 - 1, 0));
                }
                Task::Order(_, depth) if depth > MAX_DEPTH => {
                    let message = format!("loops nest more than {MAX_DEPTH} deep");
                    return Err(Diagnostic::new(Cause::Limit, message));
                }
                Task::Order(header, depth) => {
                    self.find_components(blocks, header);
                    self.schedule_components(blocks, header, depth + 1);
                }
            }
        }

        for (&block, number) in self.order.iter().zip(0..) {
            self.marks[block as usize].visit = number;
        }
        let renumbered = |&block: &u32| {
            let mut block = std::mem::take(&mut blocks[block as usize]);
            block
                .successors
                .iter_mut()
                .for_each(|to| *to = self.marks[*to as usize].visit);
            block
        };
        ordered.extend(self.order.iter().map(renumbered));
        Ok(())
    }

    /// Splits the component of `header`, without the edges to it. The last to be found is first.
    fn find_components(&mut self, blocks: &[GuestBlock], header: u32) {
        let within = self.marks[header as usize].component;
        self.members.clear();
        self.ends.clear();
        let mut visits = 0;
        self.path.push((header, 0));
        while let Some((block, next)) = self.path.pop() {
            let at = block as usize;
            if next == 0 {
                visits += 1;
                self.marks[at] = Mark {
                    component: within,
                    visit: visits,
                    lowest: visits,
                };
                self.stack.push(block);
            }
            if let Some(&to) = blocks[at].successors.get(next) {
                self.path.push((block, next + 1));
                match self.marks[to as usize] {
                    mark if to == header || mark.component != within => {}
                    Mark { visit: 0, .. } => self.path.push((to, 0)),
                    Mark { visit, .. } => self.marks[at].lowest = self.marks[at].lowest.min(visit),
                }
                continue;
            }
            let Mark { visit, lowest, .. } = self.marks[at];
            if let Some(&(parent, _)) = self.path.last().filter(|_| lowest < visit) {
                let parent = &mut self.marks[parent as usize];
                parent.lowest = parent.lowest.min(lowest);
                continue;
            }
            self.components += 1;
            while let Some(member) = self.stack.pop() {
                self.marks[member as usize] = Mark {
                    component: self.components,
                    ..Mark::default()
                };
                self.members.push(member);
                if member == block {
                    break;
                }
            }
            self.ends.push(self.members.len());
        }
    }

    fn schedule_components(&mut self, blocks: &mut Vec<GuestBlock>, header: u32, depth: u32) {
        let first_component = self.components + 1 - self.ends.len() as u32;
        self.entries.clear();
        for &from in &self.members {
            for &to in &blocks[from as usize].successors {
                let component = self.marks[to as usize].component;
                let is_new = to != header && component >= first_component;
                if is_new && component != self.marks[from as usize].component {
                    self.entries.push((component, to, from));
                }
            }
        }
        self.entries.sort_unstable();

        let (mut start, mut first_entry) = (0, 0);
        for (at, component) in (0..self.ends.len()).zip(first_component..) {
            let members = std::mem::replace(&mut start, self.ends[at])..self.ends[at];
            let count = self.entries[first_entry..].partition_point(|entry| entry.0 == component);
            let entries = first_entry..first_entry + count;
            first_entry += count;

            let block = self.members[members.end - 1];
            let turns = members.len() > 1 || blocks[block as usize].successors.contains(&block);
            if block == header || !turns {
                self.tasks.push(Task::Place(block));
            } else if self.entries[entries.clone()]
                .iter()
                .all(|entry| entry.1 == block)
            {
                self.tasks
                    .extend([Task::Close(block), Task::Order(block, depth)]);
            } else {
                let entries = &self.entries[entries];
                let mut dispatch = Dispatch {
                    blocks,
                    marks: &mut self.marks,
                    component,
                };
                let (new_header, outside) = dispatch.build(&self.members[members], entries);
                self.tasks
                    .extend([Task::Close(new_header), Task::Order(new_header, depth)]);
                self.tasks.extend(outside.map(Task::Place));
            }
        }
    }
}

/// Gives one component a single entry.
struct Dispatch<'a> {
    blocks: &'a mut Vec<GuestBlock>,
    marks: &'a mut Vec<Mark>,
    component: u32,
}

impl Dispatch<'_> {
    /// Gives the new header, and the new blocks that lead to it from outside.
    fn build(&mut self, members: &[u32], entries: &[(u32, u32, u32)]) -> (u32, Range<u32>) {
        let mut targets: SmallVec<[u32; 8]> = entries.iter().map(|entry| entry.1).collect();
        targets.dedup();
        let header = search_tree(&targets, 0, Test::SelectorBelow, &mut |block| {
            self.add(block, self.component)
        });
        let inside = self.setters(header, targets.len(), self.component);
        let outside = self.setters(header, targets.len(), 0);

        let sources = members.iter().map(|&member| (member, inside));
        for (from, setters) in sources.chain(entries.iter().map(|entry| (entry.2, outside))) {
            for to in &mut self.blocks[from as usize].successors {
                if let Ok(selector) = targets.binary_search(to) {
                    *to = setters + selector as u32;
                }
            }
        }
        (header, outside..outside + targets.len() as u32)
    }

    fn add(&mut self, block: GuestBlock, component: u32) -> u32 {
        self.marks.push(Mark {
            component,
            ..Mark::default()
        });
        self.blocks.push(block);
        self.blocks.len() as u32 - 1
    }

    /// A block for each selector that sets it and goes to `header`. Gives the first.
    fn setters(&mut self, header: u32, count: usize, component: u32) -> u32 {
        let first = self.blocks.len() as u32;
        for selector in 0..count as u32 {
            let epilogue = Some(Epilogue::SetSelector(selector));
            let entry = GuestBlock {
                epilogue,
                ..GuestBlock::jump(header)
            };
            self.add(entry, component);
        }
        first
    }
}
