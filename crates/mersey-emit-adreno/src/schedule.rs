//! A list scheduler. It fills the slots between an instruction and its reader with other work, and
//! starts loads early.
//!
//! It looks at a window of the instructions that are left, in their order of selection. That bounds
//! its time, and keeps it near an order for which the guest's compiler had enough registers.

use mersey_adreno_isa::Opcode;

use crate::code::{Action, Cell, Code, FIRST_VIRTUAL, Inst, Order, Wait};

const WINDOW: usize = 48;
/// How many more cells than in the order of selection may be live in a block, to fill slots.
const SPARE_CELLS: i32 = 6;
/// The slots that a result behind `(ss)` or `(sy)` is taken to need. No nop is spent on these.
const LATENCIES: [u32; 2] = [8, 24];
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Registers {
    /// Copies are taken to vanish, and live cells are counted.
    Virtual,
    Physical,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The edges that lead here from nodes that are left.
    blockers: u32,
    /// The newest edge that leaves it.
    edges: u32,
    /// The slots from it to the end of the block.
    height: u32,
    /// The first slot in which it needs no nop, and no wait.
    ready: [u32; 2],
    is_free: bool,
    is_placed: bool,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    to: u32,
    next: u32,
    delay: u8,
    is_wait: bool,
}

#[derive(Clone, Copy, Debug)]
struct Notes {
    /// The block in which the two links hold.
    block: u32,
    writer: u32,
    /// The newest of a list of readers since.
    readers: u32,
    /// The reads of it that are left in the whole code.
    reads: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Scheduler {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    cells: Vec<Notes>,
    /// Each reader, and the one before it.
    readers: Vec<(u32, u32)>,
    /// The nodes in the window that nothing blocks.
    ready: Vec<u32>,
    block: u32,
}

/// A number that no register has stands for memory.
const MEMORY: Cell = 255;

impl Scheduler {
    pub fn order(&mut self, code: &mut Code, registers: Registers) {
        let count = if registers == Registers::Virtual {
            code.owners.len()
        } else {
            FIRST_VIRTUAL as usize
        };
        self.cells.clear();
        let blank = Notes {
            block: 0,
            writer: NONE,
            readers: NONE,
            reads: 0,
        };
        self.cells.resize(count, blank);
        self.block = 0;
        if registers == Registers::Virtual {
            code.insts.iter().for_each(|inst| {
                inst.for_each_read(|cell, _| self.cells[cell as usize].reads += 1)
            });
        }
        code.spare.clear();
        let is_boundary = |inst: &Inst| match inst.action {
            Action::Run(opcode) => matches!(
                opcode,
                Opcode::End | Opcode::Chmask | Opcode::Chsh | Opcode::Shpe
            ),
            _ => true,
        };
        for block in code.insts.split_inclusive(is_boundary) {
            let ends_in_boundary = is_boundary(&block[block.len() - 1]);
            if block.len() <= 1 + usize::from(ends_in_boundary) {
                block.iter().for_each(|inst| self.count_reads(inst, -1));
                code.spare.extend_from_slice(block);
                continue;
            }
            self.link(block, registers);
            self.pick(block, ends_in_boundary, registers, &mut code.spare);
        }
        std::mem::swap(&mut code.insts, &mut code.spare);
    }

    #[inline]
    fn notes(&mut self, cell: Cell) -> &mut Notes {
        let notes = &mut self.cells[cell as usize];
        if notes.block != self.block {
            (notes.block, notes.writer, notes.readers) = (self.block, NONE, NONE);
        }
        notes
    }

    #[inline]
    fn edge(&mut self, from: u32, to: u32, delay: u32, is_wait: bool) {
        if from != NONE && from != to {
            let next = std::mem::replace(
                &mut self.nodes[from as usize].edges,
                self.edges.len() as u32,
            );
            self.edges.push(Edge {
                to,
                next,
                delay: delay as u8,
                is_wait,
            });
            self.nodes[to as usize].blockers += 1;
        }
    }

    /// Gives the writer.
    #[inline]
    fn read(&mut self, cell: Cell, node: u32) -> u32 {
        let link = self.readers.len() as u32;
        let notes = self.notes(cell);
        let (writer, before) = (notes.writer, std::mem::replace(&mut notes.readers, link));
        self.readers.push((node, before));
        writer
    }

    fn write(&mut self, cell: Cell, node: u32) {
        let notes = self.notes(cell);
        let writer = std::mem::replace(&mut notes.writer, node);
        let mut link = std::mem::replace(&mut notes.readers, NONE);
        self.edge(writer, node, 0, false);
        while let Some(&(reader, before)) = self.readers.get(link as usize) {
            self.edge(reader, node, 0, false);
            link = before;
        }
    }

    fn link(&mut self, block: &[Inst], registers: Registers) {
        self.block += 1;
        self.nodes.clear();
        self.edges.clear();
        self.readers.clear();
        for (inst, node) in block.iter().zip(0..) {
            let is_free = registers == Registers::Virtual && inst.is_copy();
            self.nodes.push(Node {
                edges: NONE,
                is_free,
                ..Node::default()
            });
            inst.for_each_read(|cell, source| {
                let writer = self.read(cell, node);
                match block.get(writer as usize).and_then(Inst::wait) {
                    _ if is_free => self.edge(writer, node, 0, false),
                    Some(wait) => {
                        self.edge(writer, node, LATENCIES[usize::from(wait == Wait::Sy)], true)
                    }
                    None => self.edge(writer, node, inst.delay(source), false),
                }
            });
            inst.destination
                .cells()
                .for_each(|cell| self.write(cell, node));
            match inst.order {
                Order::Free => {}
                Order::Load => {
                    let writer = self.read(MEMORY, node);
                    self.edge(writer, node, 0, false);
                }
                Order::Effect => self.write(MEMORY, node),
            }
        }
        for at in (0..block.len()).rev() {
            let (mut link, mut height) = (self.nodes[at].edges, 0);
            while let Some(edge) = self.edges.get(link as usize) {
                height = height.max(self.nodes[edge.to as usize].height + u32::from(edge.delay));
                link = edge.next;
            }
            self.nodes[at].height = height + u32::from(!self.nodes[at].is_free);
        }
    }

    /// How many more cells are live after an instruction.
    #[inline]
    fn growth(&self, inst: &Inst) -> i32 {
        let mut growth = if inst.destination.number >= FIRST_VIRTUAL && !inst.keeps_destination() {
            inst.destination.cells().len() as i32
        } else {
            0
        };
        inst.for_each_read(|cell, _| {
            growth -= i32::from(cell >= FIRST_VIRTUAL && self.cells[cell as usize].reads == 1)
        });
        growth
    }

    #[inline]
    fn count_reads(&mut self, inst: &Inst, change: i32) {
        inst.for_each_read(|cell, _| {
            self.cells[cell as usize].reads =
                self.cells[cell as usize].reads.wrapping_add_signed(change)
        });
    }

    /// The most that the live cells grow by in the order of selection.
    fn peak(&mut self, block: &[Inst]) -> i32 {
        let (mut live, mut peak) = (0, 0);
        for inst in block {
            live += self.growth(inst);
            peak = live.max(peak);
            self.count_reads(inst, -1);
        }
        block.iter().for_each(|inst| self.count_reads(inst, 1));
        peak
    }

    /// `is_closed` if the last instruction must stay so.
    fn pick(&mut self, block: &[Inst], is_closed: bool, registers: Registers, out: &mut Vec<Inst>) {
        let count = (block.len() - usize::from(is_closed)) as u32;
        let counts_cells = registers == Registers::Virtual;
        let mut room = if counts_cells {
            self.peak(block) + SPARE_CELLS
        } else {
            i32::MAX
        };
        let (mut slot, mut entered) = (0u32, count.min(WINDOW as u32));
        let mut oldest = 0;
        self.ready
            .extend((0..entered).filter(|&at| self.nodes[at as usize].blockers == 0));
        while !self.ready.is_empty() {
            let mut best = (u64::MAX, 0, 0);
            for (place, &at) in self.ready.iter().enumerate() {
                let node = &self.nodes[at as usize];
                let crowds =
                    room < 4 && at != oldest && self.growth(&block[at as usize]) > room.max(0);
                let [nops, waits] = if node.is_free {
                    [0; 2]
                } else {
                    node.ready.map(|it| it.saturating_sub(slot))
                };
                let cost = u64::from(crowds) << 60
                    | u64::from(!node.is_free) << 56
                    | u64::from(nops) << 48
                    | u64::from(waits > 0) << 40
                    | u64::from(!node.height);
                best = best.min((cost, at, place));
            }
            let at = self.ready.swap_remove(best.2) as usize;
            self.nodes[at].is_placed = true;
            while oldest < count && self.nodes[oldest as usize].is_placed {
                oldest += 1;
            }
            if entered < count {
                let is_ready = self.nodes[entered as usize].blockers == 0;
                self.ready.extend(is_ready.then_some(entered));
                entered += 1;
            }

            let (inst, node) = (&block[at], self.nodes[at]);
            if counts_cells {
                room -= self.growth(inst);
                self.count_reads(inst, -1);
            }
            // A copy that vanishes passes on the time of its source.
            let mut start = node.ready[0];
            if !node.is_free {
                let takes_slot = inst.opcode().is_some_and(|it| it.category() <= 3);
                slot = slot.max(start) + u32::from(takes_slot);
                start = slot;
            }
            let mut link = node.edges;
            while let Some(edge) = self.edges.get(link as usize) {
                let next = &mut self.nodes[edge.to as usize];
                next.blockers -= 1;
                if next.blockers == 0 && edge.to < entered {
                    self.ready.push(edge.to);
                }
                let ready = &mut next.ready[usize::from(edge.is_wait)];
                *ready = (start + u32::from(edge.delay)).max(*ready);
                link = edge.next;
            }
            out.push(*inst);
        }
        if is_closed {
            self.count_reads(&block[block.len() - 1], -1);
            out.push(block[block.len() - 1]);
        }
    }
}
