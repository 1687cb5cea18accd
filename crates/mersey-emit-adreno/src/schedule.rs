//! A list scheduler. It fills the slots between an instruction and its reader with other work, and
//! starts loads early.
//!
//! It looks at a window of the instructions that are left, in their order of selection. That bounds
//! its time, and keeps it near an order for which the guest's compiler had enough registers.

use mersey_adreno_isa::Opcode;

use crate::code::{Action, Code, Inst, LONGEST_DELAY, Order, Wait};
use crate::operand::{Cell, FIRST_VIRTUAL, REGISTERS};

const WINDOW: u32 = 48;
/// How many more cells than in the order of selection may be live in a block, to fill slots.
const SPARE_CELLS: i32 = 6;
/// The slots that a result behind `(ss)` or `(sy)` is taken to need. No nop is spent on these.
const LATENCIES: [u8; 2] = [8, 24];
const NONE: u32 = u32::MAX;
/// A number that no register has stands for memory.
const MEMORY: Cell = 255;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The edges that lead here from nodes that are left.
    blockers: u32,
    /// The newest edge that leaves it.
    edges: u32,
    /// The first slot in which it needs no nop, and no wait.
    ready: [u32; 2],
    /// The slots from it to the end of the block.
    height: u32,
    /// The slots that it takes itself.
    slots: u8,
    /// Its entry of [`LATENCIES`], or 0.
    latency: u8,
    writes_half: bool,
    /// It is a copy that will vanish.
    is_free: bool,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    to: u32,
    next: u32,
    delay: u8,
    is_wait: bool,
}

/// A node in the window that nothing blocks.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    /// Its height, and then how early it was selected.
    priority: u64,
    ready: [u32; 2],
}

impl Candidate {
    fn node(&self) -> u32 {
        !self.priority as u32
    }
}

/// Links that an earlier block has left are below its `first` ones.
#[derive(Clone, Copy, Debug, Default)]
struct Notes {
    /// The last instruction that wrote it.
    writer: u32,
    /// The newest of a list of readers since.
    readers: u32,
    /// The reads of it in the whole code that are yet to be linked, and to be placed.
    reads: [u32; 2],
}

#[derive(Debug, Default)]
pub(crate) struct Scheduler {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    cells: Vec<Notes>,
    /// Each reader, and the one before it.
    readers: Vec<(u32, u32)>,
    /// The numbers of the block's first instruction, and of its first reader.
    first: (u32, u32),
    /// In the order of their priorities.
    candidates: Vec<Candidate>,
}

fn is_boundary(inst: &Inst) -> bool {
    use Opcode::*;
    !matches!(inst.action, Action::Run(opcode) if !matches!(opcode, End | Chmask | Chsh | Shps | Shpe))
}

/// The cells that an instruction brings to life.
#[inline]
fn births(inst: &Inst) -> i32 {
    match inst.destination.number >= FIRST_VIRTUAL && !inst.keeps_destination() {
        true => inst.destination.count.into(),
        false => 0,
    }
}

impl Scheduler {
    /// Orders code that has no registers yet. Copies are taken to vanish, and live cells are counted.
    pub fn order(&mut self, code: &mut Code) {
        let blank = |&reads| Notes {
            reads: [reads; 2],
            ..Notes::default()
        };
        // A register that is named outright takes no room.
        self.cells.clear();
        self.cells.resize(FIRST_VIRTUAL as usize, blank(&NONE));
        let reads = &code.reads[FIRST_VIRTUAL as usize..];
        self.cells.extend(reads.iter().map(blank));
        self.first = (1, 1);
        self.order_blocks::<true>(code, |_| true);
    }

    /// Orders again the blocks in which copies have stayed, or spills have come.
    pub fn mend(&mut self, code: &mut Code) {
        let is_new = |inst: &Inst| {
            inst.is_copy() || matches!(inst.action, Action::Run(Opcode::Ldp | Opcode::Stp))
        };
        if code.insts.iter().any(is_new) {
            let count = self.cells.len().max(REGISTERS as usize);
            self.cells.resize(count, Notes::default());
            self.order_blocks::<false>(code, |block| block.iter().any(is_new));
        }
    }

    fn order_blocks<const IS_VIRTUAL: bool>(
        &mut self,
        code: &mut Code,
        is_wanted: impl Fn(&[Inst]) -> bool,
    ) {
        code.spare.clear();
        for block in code.insts.split_inclusive(is_boundary) {
            let count = block.len() - usize::from(is_boundary(&block[block.len() - 1]));
            let mut rest = block;
            if count > 1 && is_wanted(block) {
                let peak = self.link::<IS_VIRTUAL>(block);
                let (body, out) = (&block[..count], &mut code.spare);
                self.pick::<IS_VIRTUAL>(body, peak + SPARE_CELLS, out);
                rest = &block[count..];
            }
            for inst in rest {
                inst.for_each_read(|cell, _| {
                    let reads = &mut self.cells[cell as usize].reads;
                    *reads = [reads[1].wrapping_sub(1); 2];
                });
                code.spare.push(*inst);
            }
        }
        std::mem::swap(&mut code.insts, &mut code.spare);
    }

    #[inline(always)]
    fn edge(&mut self, from: u32, to: u32, delay: u8, is_wait: bool) {
        let newest = &mut self.nodes[from as usize].edges;
        let next = std::mem::replace(newest, self.edges.len() as u32);
        self.edges.push(Edge {
            to,
            next,
            delay,
            is_wait,
        });
    }

    /// Gives the node that wrote a cell, if the block has it.
    #[inline(always)]
    fn read(&mut self, cell: Cell, node: u32) -> Option<u32> {
        let notes = &mut self.cells[cell as usize];
        let link = self.first.1 + self.readers.len() as u32;
        self.readers
            .push((node, std::mem::replace(&mut notes.readers, link)));
        notes.writer.checked_sub(self.first.0)
    }

    #[inline(always)]
    fn write(&mut self, cell: Cell, node: u32) {
        let notes = &mut self.cells[cell as usize];
        let writer = std::mem::replace(&mut notes.writer, self.first.0 + node);
        let mut link = std::mem::take(&mut notes.readers);
        if let Some(writer) = writer.checked_sub(self.first.0) {
            self.edge(writer, node, 0, false);
        }
        while let Some(at) = link.checked_sub(self.first.1) {
            let (reader, before) = self.readers[at as usize];
            if reader != node {
                self.edge(reader, node, 0, false);
            }
            link = before;
        }
    }

    /// Builds the graph. Gives the most that the live cells grow by in the order of selection.
    fn link<const IS_VIRTUAL: bool>(&mut self, block: &[Inst]) -> i32 {
        self.nodes.clear();
        self.edges.clear();
        self.readers.clear();
        let (mut live, mut peak) = (0, 0);
        for (inst, node) in block.iter().zip(0..) {
            let (timing, first_edge) = (inst.timing(), self.edges.len());
            let is_free = IS_VIRTUAL && inst.is_copy();
            let delays = if is_free { [0; 4] } else { timing.delays };
            inst.for_each_read(
                #[inline(always)]
                |cell, source| {
                    if IS_VIRTUAL {
                        let reads = &mut self.cells[cell as usize].reads[0];
                        *reads -= 1;
                        live -= i32::from(*reads == 0);
                    }
                    let Some(writer) = self.read(cell, node) else {
                        return;
                    };
                    let from = &self.nodes[writer as usize];
                    let reads_half = source < 3 && inst.sources[source].is_half();
                    match from.latency {
                        0 if from.writes_half == reads_half => {
                            self.edge(writer, node, delays[source], false)
                        }
                        0 => self.edge(writer, node, LONGEST_DELAY.min(delays[source] + 3), false),
                        latency => self.edge(writer, node, latency, true),
                    }
                },
            );
            inst.destination
                .cells()
                .for_each(|cell| self.write(cell, node));
            match inst.order {
                Order::Free => {}
                Order::Load => {
                    if let Some(writer) = self.read(MEMORY, node) {
                        self.edge(writer, node, 0, false);
                    }
                }
                Order::Effect => self.write(MEMORY, node),
            }
            self.nodes.push(Node {
                blockers: (self.edges.len() - first_edge) as u32,
                edges: NONE,
                slots: (!is_free && timing.category <= 3).into(),
                latency: timing
                    .wait
                    .map_or(0, |it| LATENCIES[usize::from(it == Wait::Sy)]),
                writes_half: inst.destination.is_half(),
                is_free,
                ..Node::default()
            });
            if IS_VIRTUAL {
                live += births(inst);
                peak = live.max(peak);
            }
        }
        self.first.0 += block.len() as u32;
        self.first.1 += self.readers.len() as u32;
        for at in (0..block.len()).rev() {
            let (mut link, mut height) = (self.nodes[at].edges, 0);
            while let Some(edge) = self.edges.get(link as usize) {
                height = height.max(self.nodes[edge.to as usize].height + u32::from(edge.delay));
                link = edge.next;
            }
            self.nodes[at].height = height + u32::from(!self.nodes[at].is_free);
        }
        peak
    }

    /// How many more cells are live after an instruction.
    fn growth(&self, inst: &Inst) -> i32 {
        let mut growth = births(inst);
        inst.for_each_read(|cell, _| growth -= i32::from(self.cells[cell as usize].reads[1] == 1));
        growth
    }

    #[inline(always)]
    fn offer(candidates: &mut Vec<Candidate>, at: u32, node: &Node) {
        let (height, ready) = match node.is_free {
            true => (u32::MAX, [0; 2]),
            false => (node.height, node.ready),
        };
        let new = Candidate {
            priority: u64::from(height) << 32 | u64::from(!at),
            ready,
        };
        candidates.push(new);
        let mut rest = &mut candidates[..];
        while let [.., lower, last] = rest
            && lower.priority > new.priority
        {
            (*last, *lower) = (*lower, new);
            let length = rest.len() - 1;
            rest = &mut rest[..length];
        }
    }

    /// The place of the first candidate that needs the fewest nops and, if that can be, no wait.
    /// One that `crowds` the registers is the last resort.
    #[inline(always)]
    fn choose(&self, slot: u32, crowds: impl Fn(u32) -> bool) -> usize {
        let mut best = (u32::MAX, 0);
        for (place, it) in self.candidates.iter().enumerate().rev() {
            let mut cost = 2 * it.ready[0].saturating_sub(slot) + u32::from(it.ready[1] > slot);
            if cost < best.0 {
                cost |= u32::from(crowds(it.node())) << 16;
                best = if cost < best.0 { (cost, place) } else { best };
                if cost == 0 {
                    break;
                }
            }
        }
        best.1
    }

    /// `room` is how many more cells may be live.
    fn pick<const IS_VIRTUAL: bool>(&mut self, body: &[Inst], mut room: i32, out: &mut Vec<Inst>) {
        let count = body.len() as u32;
        let (mut slot, mut entered, mut oldest) = (0u32, count.min(WINDOW), 0);
        for (node, at) in self.nodes.iter().zip(0..entered) {
            if node.blockers == 0 {
                Self::offer(&mut self.candidates, at, node);
            }
        }
        for _ in 0..count {
            let place = if IS_VIRTUAL && room < 4 {
                while self.nodes[oldest as usize].blockers == NONE {
                    oldest += 1;
                }
                let crowds = |at| at != oldest && self.growth(&body[at as usize]) > room.max(0);
                self.choose(slot, crowds)
            } else {
                self.choose(slot, |_| false)
            };
            let at = self.candidates[place].node() as usize;
            for later in place + 1..self.candidates.len() {
                self.candidates.swap(later - 1, later);
            }
            self.candidates.pop();
            if entered < count {
                let node = &self.nodes[entered as usize];
                if node.blockers == 0 {
                    Self::offer(&mut self.candidates, entered, node);
                }
                entered += 1;
            }

            let (inst, node) = (&body[at], self.nodes[at]);
            self.nodes[at].blockers = NONE;
            if IS_VIRTUAL {
                room -= births(inst);
                inst.for_each_read(|cell, _| {
                    let reads = &mut self.cells[cell as usize].reads[1];
                    *reads -= 1;
                    room += i32::from(*reads == 0);
                });
            }
            // A copy that vanishes passes on the times of its source.
            let mut start = node.ready;
            if !node.is_free {
                slot = slot.max(start[0]) + u32::from(node.slots);
                start = [slot, 0];
            }
            let mut link = node.edges;
            while let Some(edge) = self.edges.get(link as usize) {
                let next = &mut self.nodes[edge.to as usize];
                next.ready[1] = next.ready[1].max(start[1]);
                let ready = &mut next.ready[usize::from(edge.is_wait)];
                *ready = (start[0] + u32::from(edge.delay)).max(*ready);
                next.blockers -= 1;
                if next.blockers == 0 && edge.to < entered {
                    Self::offer(&mut self.candidates, edge.to, next);
                }
                link = edge.next;
            }
            out.push(*inst);
        }
    }
}
