//! Where each cell is live, and which value it holds there.
//!
//! Instruction `i` reads at position `2 i` and writes at `2 i + 1`. From each read that no write in
//! its block serves, the search goes back along the edges (Appel's path exploration), so its work
//! is that of its result. A write in some lanes leaves the others alone, so divergence needs no
//! care.
//!
//! That work is a block for each that a value lives through. So a value that is written once and
//! lives far is simply taken to be live up to its last read, and through the loops around that.

use std::ops::Range;

use crate::code::{Action, Cell, Code, FIRST_VIRTUAL};

/// A value that lives through more blocks than this is not searched for.
const MAX_SEARCHED: u32 = 48;

/// A run of positions in which a cell holds one value. Two cells that hold the same may share a
/// register.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    pub value: Cell,
}

#[derive(Clone, Copy, Debug, Default)]
struct Event {
    position: u32,
    block: u32,
    value: Cell,
}

#[derive(Debug, Default)]
pub(super) struct Liveness {
    /// The spans of all cells, in order, and where those of each start.
    spans: Vec<Span>,
    span_starts: Vec<u32>,
    events: Vec<Event>,
    event_ends: Vec<u32>,
    writes: Vec<u32>,
    /// For a cell that is written once, the first of those that it is a copy of.
    roots: Vec<Cell>,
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

/// Puts spans in order, and joins those of one value that touch. Gives how many are left.
pub(super) fn tidy(spans: &mut [Span]) -> usize {
    spans.sort_unstable_by_key(|span| span.start);
    let mut count = 0usize;
    for at in 0..spans.len() {
        let span = spans[at];
        match spans[..count].last_mut() {
            Some(last) if last.value == span.value && last.end >= span.start => {
                last.end = last.end.max(span.end)
            }
            _ => {
                spans[count] = span;
                count += 1;
            }
        }
    }
    count
}

impl Liveness {
    pub fn of(&self, cell: Cell) -> &[Span] {
        let at = (cell - FIRST_VIRTUAL) as usize;
        &self.spans[self.span_starts[at] as usize..self.span_starts[at + 1] as usize]
    }

    pub fn compute(&mut self, code: &Code) {
        self.find_blocks(code);
        self.list_events(code);
        self.spans.clear();
        self.idle.clear();
        self.span_starts.clear();
        self.span_starts.push(0);
        for cell in FIRST_VIRTUAL..code.owners.len() as Cell {
            let first = self.spans.len();
            if let Some(span) = self.only_span(code, cell) {
                self.spans.push(span);
            } else {
                self.explore(code, cell);
                let count = tidy(&mut self.spans[first..]);
                self.spans.truncate(first + count);
            }
            self.span_starts.push(self.spans.len() as u32);
        }
    }

    fn find_blocks(&mut self, code: &Code) {
        self.blocks.clear();
        self.edges.clear();
        self.labels.resize(code.labels as usize, 0);
        let mut follows_branch = true;
        for (inst, at) in code.insts.iter().zip(0..) {
            if follows_branch || matches!(inst.action, Action::Label(_)) {
                self.blocks.push(2 * at);
            }
            if let Action::Label(label) = inst.action {
                self.labels[label.0 as usize] = self.blocks.len() as u32 - 1;
            }
            follows_branch = matches!(inst.action, Action::Branch(..));
        }
        self.blocks.push(2 * code.insts.len() as u32);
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

    /// A counting sort of the reads and the writes by their cells.
    fn list_events(&mut self, code: &Code) {
        let Self {
            events,
            event_ends: ends,
            writes,
            roots,
            ..
        } = self;
        for table in [&mut *ends, &mut *writes] {
            table.clear();
            table.resize(code.owners.len(), 0);
        }
        for inst in &code.insts {
            inst.for_each_read(|cell, _| ends[cell as usize] += 1);
            for cell in inst.destination.cells() {
                ends[cell as usize] += 1 + u32::from(inst.keeps_destination());
                writes[cell as usize] += 1;
            }
        }
        let total = ends
            .iter_mut()
            .fold(0, |start, count| start + std::mem::replace(count, start));
        events.resize(total as usize, Event::default());
        roots.clear();
        roots.extend(0..code.owners.len() as Cell);
        let mut block = 0;
        for (inst, at) in code.insts.iter().zip(0..) {
            block += u32::from(self.blocks[block as usize + 1] == 2 * at);
            let mut note = |cell: Cell, position, value| {
                events[ends[cell as usize] as usize] = Event {
                    position,
                    block,
                    value,
                };
                ends[cell as usize] += 1;
            };
            inst.for_each_read(|cell, _| note(cell, 2 * at, cell));
            let source = Some(inst.sources[0].number as usize)
                .filter(|&it| inst.is_copy() && writes[it] == 1);
            for cell in inst.destination.cells() {
                if inst.keeps_destination() {
                    note(cell, 2 * at, cell);
                }
                let value = source.map_or(cell, |it| roots[it]);
                note(cell, 2 * at + 1, value);
                if writes[cell as usize] == 1 {
                    roots[cell as usize] = value;
                }
            }
        }
    }

    fn events_of(&self, cell: Cell) -> Range<usize> {
        self.event_ends[cell as usize - 1] as usize..self.event_ends[cell as usize] as usize
    }

    /// The span of a cell that is written once and then read, if all that is in one block or is far apart.
    #[inline]
    fn only_span(&self, code: &Code, cell: Cell) -> Option<Span> {
        let &[write, .., read] = &self.events[self.events_of(cell)] else {
            return None;
        };
        let action = |event: Event| code.insts[event.position as usize / 2].action;
        if self.writes[cell as usize] != 1
            || write.position % 2 == 0
            || (1..=MAX_SEARCHED).contains(&(read.block - write.block))
            || matches!(action(write), Action::Enter(_))
            || matches!(action(read), Action::Leave(_))
        {
            return None;
        }
        let (mut last, mut end) = (read.block, read.position + 1);
        if read.block != write.block {
            let later = self.loops.partition_point(|it| it.0 <= write.block);
            for &(head, tail) in &self.loops[later..] {
                if head > last {
                    break;
                }
                (last, end) = (last.max(tail), end.max(self.blocks[tail as usize + 1]));
            }
        }
        Some(Span {
            start: write.position,
            end,
            value: write.value,
        })
    }

    fn explore(&mut self, code: &Code, cell: Cell) {
        let (range, own) = (self.events_of(cell), self.roots[cell as usize]);
        let events = &mut self.events[range];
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
            self.spans.push(Span {
                start,
                end: if is_output { u32::MAX } else { position + 1 },
                value,
            });
            events[at].value = value;
        }
        // The search mostly goes to the block before, so spans can be joined as they are found.
        let first = self.spans.len();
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
                match self.spans[first..].last_mut() {
                    Some(next) if next.start == end && next.value == value => next.start = start,
                    _ => self.spans.push(Span { start, end, value }),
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
                Action::Enter(_) => self.spans.push(Span {
                    start: 0,
                    end: event.position + 1,
                    value: event.value,
                }),
                _ if is_read => {}
                Action::Run(mersey_adreno_isa::Opcode::Mov)
                    if inst.sources[0].bits().is_some() && !inst.keeps_destination() =>
                {
                    self.idle.push(event.position / 2)
                }
                _ => self.spans.push(Span {
                    start: event.position,
                    end: event.position + 1,
                    value: event.value,
                }),
            }
        }
    }
}
