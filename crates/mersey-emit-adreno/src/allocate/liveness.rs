//! Where each cell is live, and which value it holds there.
//!
//! Instruction `i` reads at position `2 i` and writes at `2 i + 1`. From each read that no write in
//! its block serves, the search goes back along the edges (Appel's path exploration), so its work
//! is that of its result. A write in some lanes leaves the others alone, so divergence needs no
//! care.
//!
//! That work is a block for each that a value lives through. So a value that is written once and
//! lives far is simply taken to be live up to its last read, and through the loops around that.

use mersey_adreno_isa::Opcode;

use super::spans::{List, Pool, Span};
use crate::code::{Action, Code, Inst};
use crate::operand::{Cell, FIRST_VIRTUAL, reset_cells};

/// A value that lives through more blocks than this is not searched for.
const MAX_SEARCHED: u32 = 48;

#[derive(Clone, Copy, Debug, Default)]
struct Event {
    position: u32,
    block: u32,
    value: Cell,
}

/// What one walk tells of a cell.
#[derive(Clone, Copy, Debug, Default)]
struct Notes {
    /// From its write to its last read. The value is the first cell that it is a copy of.
    span: Span,
    /// The blocks of that write and of that read.
    blocks: [u32; 2],
    writes: u32,
    /// How often it is read or written. If it is searched for, where its events end.
    events: u32,
    /// It is read before it is written, or written in some lanes.
    is_carried: bool,
    is_searched: bool,
}

#[derive(Debug, Default)]
pub(super) struct Liveness {
    pub pool: Pool,
    /// The spans of each cell.
    pub lists: Vec<List>,
    cells: Vec<Notes>,
    /// The cells that are searched for, and their events.
    searched: Vec<Cell>,
    events: Vec<Event>,
    /// The first position of each block, and of none.
    blocks: Vec<u32>,
    labels: Vec<u32>,
    /// The target and the source of each edge, in order, and where those to each block start.
    edges: Vec<(u32, u32)>,
    edge_starts: Vec<u32>,
    /// The edges that lead back, in order.
    loops: Vec<(u32, u32)>,
    /// For each block, the last cell that was found to be live at its end.
    visits: Vec<Cell>,
    pending: Vec<u32>,
    /// The instructions that put a number into a cell which nothing then reads.
    pub idle: Vec<u32>,
}

/// The value that an instruction copies, if that is from a cell which is written once, and before it.
#[inline]
fn copied_value(cells: &[Notes], inst: &Inst) -> Option<Cell> {
    let source = inst
        .is_copy()
        .then(|| &cells[inst.sources[0].number as usize])?;
    (source.writes == 1 && !source.is_carried).then_some(source.span.value)
}

/// Whether an instruction may go if nothing reads its result.
fn is_idle(inst: &Inst) -> bool {
    inst.action == Action::Run(Opcode::Mov)
        && inst.sources[0].bits().is_some()
        && !inst.keeps_destination()
}

impl Liveness {
    pub fn compute(&mut self, code: &Code) {
        self.walk(code);
        self.find_edges(code);
        self.pool.0.clear();
        self.idle.clear();
        self.searched.clear();
        reset_cells(&mut self.lists, code.owners.len(), List::default());
        let mut events = 0;
        for cell in FIRST_VIRTUAL as usize..code.owners.len() {
            let notes = &mut self.cells[cell];
            if notes.events == 0 {
                continue;
            }
            let ([from, to], mut span) = (notes.blocks, notes.span);
            if notes.writes != 1 || notes.is_carried || (1..=MAX_SEARCHED).contains(&(to - from)) {
                notes.is_searched = true;
                events += std::mem::replace(&mut notes.events, events);
                self.searched.push(cell as Cell);
                continue;
            }
            if notes.events == 1 && is_idle(&code.insts[span.start as usize / 2]) {
                self.idle.push(span.start / 2);
                continue;
            }
            if from != to {
                span.end = span.end.max(self.end_of_loops([from, to]));
            }
            self.lists[cell] = self.pool.single(span);
        }
        if events > 0 {
            self.list_events(code, events);
            self.search(code);
        }
    }

    /// Finds the blocks, and takes notes of each cell.
    fn walk(&mut self, code: &Code) {
        reset_cells(&mut self.cells, code.owners.len(), Notes::default());
        let cells = &mut self.cells[..];
        for inst in &code.insts {
            let written = inst.destination.cells();
            written.for_each(|cell| cells[cell as usize].writes += 1);
        }
        self.blocks.clear();
        self.labels.resize(code.labels as usize, 0);
        let mut follows_branch = true;
        for (inst, at) in code.insts.iter().zip(0..) {
            if follows_branch || matches!(inst.action, Action::Label(_)) {
                self.blocks.push(2 * at);
            }
            let (block, mut start, mut end) =
                (self.blocks.len() as u32 - 1, 2 * at + 1, 2 * at + 1);
            follows_branch = false;
            match inst.action {
                Action::Run(_) => {}
                Action::Branch(..) => follows_branch = true,
                Action::Label(label) => self.labels[label.0 as usize] = block,
                Action::Enter(_) => start = 0,
                Action::Leave(_) => end = u32::MAX,
            }
            inst.for_each_read(|cell, _| {
                let notes = &mut cells[cell as usize];
                notes.is_carried |= notes.events == 0;
                (notes.span.end, notes.blocks[1]) = (end, block);
                notes.events += 1;
            });
            let (copied, keeps) = (copied_value(cells, inst), inst.keeps_destination());
            for cell in inst.destination.cells() {
                let notes = &mut cells[cell as usize];
                let value = copied.filter(|_| notes.writes == 1).unwrap_or(cell);
                notes.span = Span {
                    start,
                    end: 2 * at + 2,
                    value,
                };
                notes.blocks = [block; 2];
                notes.is_carried |= keeps;
                notes.events += 1 + u32::from(keeps);
            }
        }
        self.blocks.push(2 * code.insts.len() as u32);
    }

    fn find_edges(&mut self, code: &Code) {
        self.edges.clear();
        for (&end, block) in self.blocks[1..].iter().zip(0..) {
            let last = &code.insts[end as usize / 2 - 1];
            if let Action::Branch(_, label) = last.action {
                self.edges.push((self.labels[label.0 as usize], block));
            }
            self.edges
                .extend(last.falls_through().then_some((block + 1, block)));
        }
        self.edges.sort_unstable();
        self.loops.clear();
        self.loops
            .extend(self.edges.iter().filter(|it| it.0 <= it.1));
        self.edge_starts.clear();
        let start = |block| self.edges.partition_point(|edge| edge.0 < block) as u32;
        self.edge_starts
            .extend((0..self.blocks.len() as u32).map(start));
        self.visits.clear();
        self.visits.resize(self.blocks.len(), 0);
    }

    /// The end of the loops that lie around block `to`, and not around `from`.
    fn end_of_loops(&self, [from, to]: [u32; 2]) -> u32 {
        let (mut last, mut end) = (to, 0);
        let later = self.loops.partition_point(|it| it.0 <= from);
        for &(head, tail) in &self.loops[later..] {
            if head > last {
                break;
            }
            (last, end) = (last.max(tail), end.max(self.blocks[tail as usize + 1]));
        }
        end
    }

    /// A counting sort of the reads and the writes of the cells that are searched for.
    fn list_events(&mut self, code: &Code, count: u32) {
        self.events.resize(count as usize, Event::default());
        let (cells, events) = (&mut self.cells[..], &mut self.events[..]);
        for (range, block) in self.blocks.windows(2).zip(0..) {
            for at in range[0] / 2..range[1] / 2 {
                let inst = &code.insts[at as usize];
                let mut note = |notes: &mut Notes, position, value| {
                    if notes.is_searched {
                        events[notes.events as usize] = Event {
                            position,
                            block,
                            value,
                        };
                        notes.events += 1;
                    }
                };
                inst.for_each_read(|cell, _| note(&mut cells[cell as usize], 2 * at, cell));
                for cell in inst.destination.cells() {
                    if !cells[cell as usize].is_searched {
                        continue;
                    }
                    let value = copied_value(cells, inst).unwrap_or(cell);
                    if inst.keeps_destination() {
                        note(&mut cells[cell as usize], 2 * at, cell);
                    }
                    note(&mut cells[cell as usize], 2 * at + 1, value);
                }
            }
        }
    }

    fn search(&mut self, code: &Code) {
        let mut first = 0;
        for at in 0..self.searched.len() {
            let (cell, spans) = (self.searched[at], self.pool.0.len());
            let end = self.cells[cell as usize].events as usize;
            self.explore(code, cell, first..end);
            self.lists[cell as usize] = self.pool.close(spans);
            first = end;
        }
    }

    fn explore(&mut self, code: &Code, cell: Cell, events: std::ops::Range<usize>) {
        let notes = &self.cells[cell as usize];
        let own = if notes.writes == 1 {
            notes.span.value
        } else {
            cell
        };
        let (events, spans) = (&mut self.events[events], &mut self.pool.0);
        for at in 0..events.len() {
            let Event {
                position, block, ..
            } = events[at];
            if position % 2 == 1 {
                continue;
            }
            let before = events[..at].last().filter(|it| it.block == block);
            let (start, value) = before.map_or((self.blocks[block as usize], own), |it| {
                (it.position, it.value)
            });
            self.pending.extend(before.is_none().then_some(block));
            let is_output = matches!(code.insts[position as usize / 2].action, Action::Leave(_));
            spans.push(Span {
                start,
                end: if is_output { u32::MAX } else { position + 1 },
                value,
            });
            events[at].value = value;
        }
        // The search mostly goes to the block before, so spans can be joined as they are found.
        let first = spans.len();
        while let Some(block) = self.pending.pop() {
            let [from, to] = [block, block + 1].map(|at| self.edge_starts[at as usize] as usize);
            for &(_, source) in &self.edges[from..to] {
                if std::mem::replace(&mut self.visits[source as usize], cell) == cell {
                    continue;
                }
                let last = events[..events.partition_point(|it| it.block <= source)]
                    .last()
                    .filter(|it| it.block == source);
                let (start, value) = last.map_or((self.blocks[source as usize], own), |it| {
                    (it.position, it.value)
                });
                self.pending.extend(last.is_none().then_some(source));
                let end = self.blocks[source as usize + 1];
                match spans[first..].last_mut() {
                    Some(next) if next.start == end && next.value == value => next.start = start,
                    _ => spans.push(Span { start, end, value }),
                }
            }
        }

        for (at, event) in events
            .iter()
            .enumerate()
            .filter(|(_, it)| it.position % 2 == 1)
        {
            let inst = &code.insts[event.position as usize / 2];
            let is_read = match events.get(at + 1).filter(|it| it.block == event.block) {
                Some(next) => next.position % 2 == 0,
                None => self.visits[event.block as usize] == cell,
            };
            match inst.action {
                Action::Enter(_) => spans.push(Span {
                    start: 0,
                    end: event.position + 1,
                    value: event.value,
                }),
                _ if is_read => {}
                _ if is_idle(inst) => self.idle.push(event.position / 2),
                _ => spans.push(Span {
                    start: event.position,
                    end: event.position + 1,
                    value: event.value,
                }),
            }
        }
    }
}
