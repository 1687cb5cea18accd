//! Adds every wait that the hardware leaves to the compiler: nops, `(ss)` and `(sy)`, and also
//! `(ul)`. The result goes straight to the encoder.
//!
//! What is pending flows forward. A label takes the union of its edges, and the walk is repeated
//! until no edge of a loop brings anything new.

use mersey_adreno_isa::field::{SS, SY, UL, texture};
use mersey_adreno_isa::{Opcode, Register};
use mersey_interface::HostStage;
use mersey_interface::adreno::{Generation, Input, Program};

use crate::code::{Action, Code, Inst, LONGEST_DELAY, Label, Timing, Wait};
use crate::encode::Encoder;
use crate::operand::{Cell, FIRST_HALF, Kind, Operand};

const LONGEST: usize = LONGEST_DELAY as usize;
/// The registers of both widths.
const CELLS: usize = 2 * FIRST_HALF as usize;
/// A number that no register has stands for the constants that a preamble stores.
const CONSTANTS: Cell = 255;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Cells([u64; CELLS / 64]);

impl Cells {
    #[inline]
    fn has(&self, cell: Cell) -> bool {
        self.0[cell as usize % CELLS / 64] >> (cell % 64) & 1 != 0
    }

    #[inline]
    fn add(&mut self, cell: Cell) {
        self.0[cell as usize % CELLS / 64] |= 1 << (cell % 64);
    }

    fn unite(&mut self, other: &Self) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(own, other)| *own |= other);
    }
}

/// What flags have yet to wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Pending {
    /// By [`Wait`], the results that it brings, and the sources that are read late and that it
    /// frees.
    results: [Cells; 2],
    sources: [Cells; 2],
    /// A barrier has just run.
    needs_both: bool,
}

/// What the edges bring to a label.
#[derive(Clone, Debug, Default)]
struct Arrival {
    pending: Pending,
    /// The results of the ALU that are not yet ready for every reader, each with its age in slots.
    recent: Vec<(Cell, u32)>,
}

#[derive(Debug)]
pub(crate) struct Legaliser {
    labels: Vec<Arrival>,
    now: Pending,
    /// The cells in any set of `now`, and maybe others.
    involved: Cells,
    /// For each register, the slot after the one in which the ALU last wrote it. The halves follow
    /// the full ones, even where they lie in them.
    written: Box<[u32; CELLS]>,
    /// The registers that the ALU has written since the last label.
    touched: Vec<Cell>,
    slot: u32,
    /// The shared registers that the code writes. Lanes that are taken up at a label see what any
    /// other lanes have written there, whichever way those went.
    shared: Cells,
    is_a6xx: bool,
}

impl Default for Legaliser {
    fn default() -> Self {
        Self {
            labels: Vec::new(),
            now: Pending::default(),
            involved: Cells::default(),
            written: Box::new([0; CELLS]),
            touched: Vec::new(),
            slot: 0,
            shared: Cells::default(),
            is_a6xx: false,
        }
    }
}

/// The entry of [`Legaliser::written`] for a cell of an operand.
#[inline]
fn entry(operand: &Operand, cell: Cell) -> usize {
    let is_apart = operand.is_half() && cell < Register::SHARED;
    (cell | if is_apart { FIRST_HALF } else { 0 }) as usize % CELLS
}

impl Legaliser {
    pub fn legalise(
        &mut self,
        code: &mut Code,
        (program, stage): (&Program, HostStage),
        out: &mut Encoder,
    ) {
        let main = code.label();
        self.survey(&mut code.insts);
        self.labels.clear();
        self.labels.resize(code.labels as usize, Arrival::default());
        self.written.fill(0);
        (self.slot, self.is_a6xx) = (0, program.generation == Generation::A6xx);
        let mut start = Pending {
            needs_both: matches!(stage, HostStage::Geometry | HostStage::TessellationControl),
            ..Pending::default()
        };
        for input in &program.inputs {
            if matches!(input.what, Input::Prefetch(_)) {
                (0..input.count)
                    .for_each(|at| start.results[Wait::Sy as usize].add(input.register + at));
            }
        }
        loop {
            out.reset(code.labels, program.generation);
            self.start(start);
            if !self.walk(&code.insts, main, out) {
                break;
            }
        }
    }

    /// Finds the shared registers, and marks the last use of each value of `a0.x`, which never
    /// outlives its block.
    fn survey(&mut self, insts: &mut [Inst]) {
        self.shared = Cells::default();
        let mut is_last = true;
        for inst in insts.iter_mut().rev() {
            if inst.destination.number >= Register::SHARED {
                is_last |= inst.destination == Operand::ADDRESS;
                let cells = inst.destination.cells();
                cells
                    .filter(|_| inst.destination.is_shared())
                    .for_each(|cell| self.shared.add(cell));
            }
            if inst.is_indexed() && std::mem::take(&mut is_last) {
                inst.bits |= UL.mask();
            }
        }
    }

    /// Starts a block, in which no earlier result of the ALU counts.
    fn start(&mut self, pending: Pending) {
        self.now = pending;
        self.involved = Cells::default();
        let sets = pending.results.iter().chain(&pending.sources);
        sets.for_each(|it| self.involved.unite(it));
        self.slot += 2 * LONGEST as u32;
        self.touched.clear();
    }

    /// Adds what is pending here to a label. True if that is news.
    fn leave(&mut self, label: Label) -> bool {
        let there = &mut self.labels[label.0 as usize];
        let before = there.pending;
        for wait in 0..2 {
            there.pending.results[wait].unite(&self.now.results[wait]);
            there.pending.sources[wait].unite(&self.now.sources[wait]);
        }
        there.pending.needs_both |= self.now.needs_both;
        let mut is_news = there.pending != before;
        let age = |cell: Cell| self.slot - self.written[cell as usize];
        self.touched.retain(|&cell| age(cell) < LONGEST as u32);
        for &cell in &self.touched {
            let mut known = there.recent.iter();
            if !known.any(|it| it.0 == cell && it.1 <= age(cell)) {
                there.recent.push((cell, age(cell)));
                is_news = true;
            }
        }
        is_news
    }

    fn enter(&mut self, label: Label, out: &mut Encoder) {
        let mut pending = self.labels[label.0 as usize].pending;
        pending.results[Wait::Ss as usize].unite(&self.shared);
        self.start(pending);
        // For one register, the younger entry comes later.
        for &(cell, age) in &self.labels[label.0 as usize].recent {
            self.written[cell as usize] = self.slot - age;
            self.touched.push(cell);
        }
        out.place(label);
    }

    /// Encodes the legal code, in which `main` follows any preamble. True if it must be done again.
    fn walk(&mut self, insts: &[Inst], main: Label, out: &mut Encoder) -> bool {
        let (mut again, mut falls) = (false, true);
        for inst in insts {
            match inst.action {
                Action::Run(Opcode::Shps) => {
                    for opcode in [Opcode::Shps, Opcode::Getone] {
                        self.issue(&Inst::new(Action::Branch(opcode, main)), opcode, out);
                        self.leave(main);
                    }
                }
                Action::Run(Opcode::Shpe) => {
                    self.now.needs_both = true;
                    self.issue(inst, Opcode::Shpe, out);
                    self.leave(main);
                    self.enter(main, out);
                }
                Action::Run(opcode) => self.issue(inst, opcode, out),
                Action::Branch(opcode, label) => {
                    self.issue(inst, opcode, out);
                    again |= self.leave(label) && out.has_placed(label);
                }
                Action::Label(label) => {
                    if falls {
                        self.leave(label);
                    }
                    self.enter(label, out);
                }
                Action::Enter(_) | Action::Leave(_) => {}
            }
            falls = inst.falls_through();
        }
        again
    }

    #[inline(always)]
    fn issue(&mut self, inst: &Inst, opcode: Opcode, out: &mut Encoder) {
        let timing = inst.timing();
        let (mut nops, is_involved) = self.delay(inst, timing);
        let mut flags = 0;
        if is_involved || self.now.needs_both || timing.category == 0 || SS.is_set(inst.bits) {
            flags = self.flags(inst, opcode);
        }
        // Categories 5 and 6 have no room for `(ss)`.
        let early = match timing.category {
            5 | 6 => flags & SS.mask(),
            _ => 0,
        };
        if nops > 0 || early != 0 {
            nops = nops.max(1);
            self.slot += nops;
            out.idle(nops, early);
        }
        out.add(inst, opcode, flags & !early);
        if timing.category == 5 {
            add_later_parts(inst, opcode, out);
        }
        self.slot +=
            u32::from(timing.category <= 3 && !matches!(opcode, Opcode::Jump | Opcode::Br));
        self.note(inst, timing);
    }

    /// The slots that an instruction must wait for the ALU, and whether it may need a flag.
    #[inline(always)]
    fn delay(&self, inst: &Inst, timing: Timing) -> (u32, bool) {
        let crossing = if self.is_a6xx { LONGEST as u32 } else { 0 };
        let (mut ready, mut is_involved) = (self.slot, self.involved.has(CONSTANTS));
        inst.for_each_read(
            #[inline(always)]
            |cell, source| {
                let own = inst
                    .sources
                    .get(source)
                    .map_or(cell as usize, |it| entry(it, cell));
                let [same, other] =
                    [own, own ^ FIRST_HALF as usize].map(|it| self.written[it % CELLS]);
                ready = ready
                    .max(same + u32::from(timing.delays[source]))
                    .max(other + crossing);
                is_involved |= self.involved.has(cell);
            },
        );
        is_involved |= inst.destination.count > 1 || self.involved.has(inst.destination.number);
        (ready - self.slot, is_involved)
    }

    /// The flags that an instruction needs. What they bring is no longer pending.
    fn flags(&mut self, inst: &Inst, opcode: Opcode) -> u64 {
        let now = &mut self.now;
        let is_last = matches!(opcode, Opcode::End | Opcode::Chmask);
        let [mut ss, mut sy] = (now.results.each_ref())
            .map(|results| now.needs_both || is_last && *results != Cells::default());
        // The fetch that follows the last `ldlv` has asked for its flag.
        ss |= opcode == Opcode::BaryF && SS.is_set(inst.bits);
        ss |= now.results[0].has(CONSTANTS)
            && inst.sources.iter().any(|it| it.kind == Kind::Constant);
        let mut name = |cell| {
            ss |= now.results[0].has(cell);
            sy |= now.results[1].has(cell);
        };
        inst.for_each_read(|cell, _| name(cell));
        inst.destination.cells().for_each(name);
        ss |= inst
            .destination
            .cells()
            .any(|cell| now.sources[0].has(cell) || !sy && now.sources[1].has(cell));
        now.needs_both = false;
        if ss {
            (now.results[0], now.sources) = Default::default();
        }
        if sy {
            (now.results[1], now.sources[1]) = Default::default();
        }
        if ss || sy {
            self.involved = now.results[usize::from(ss)];
            self.involved.unite(&now.sources[0]);
        }
        SS.put(ss.into()) | SY.put(sy.into())
    }

    #[inline(always)]
    fn note(&mut self, inst: &Inst, timing: Timing) {
        self.now.needs_both = timing.category == 7;
        let cells = inst.destination.cells();
        let Some(wait) = timing.wait else {
            for cell in cells {
                let entry = entry(&inst.destination, cell);
                self.written[entry] = self.slot;
                self.touched.push(entry as Cell);
            }
            return;
        };
        let mut add = |set: &mut Cells, cell| {
            set.add(cell);
            self.involved.add(cell);
        };
        if inst.action == Action::Run(Opcode::Stc) {
            add(&mut self.now.results[Wait::Ss as usize], CONSTANTS);
        }
        let frees = usize::from(wait == Wait::Sy && !cells.is_empty());
        inst.for_each_read(|cell, _| add(&mut self.now.sources[frees], cell));
        cells.for_each(|cell| add(&mut self.now.results[wait as usize], cell));
    }
}

/// Some operations are a row of instructions with nothing between them. Until here the first has
/// stood for all.
fn add_later_parts(first: &Inst, opcode: Opcode, out: &mut Encoder) {
    use Opcode::*;
    let parts: &[_] = match opcode {
        Dsxpp | Dsypp => &[(opcode, texture::IS_PROJECTED.mask())],
        Samgp0 => &[(Samgp1, 0), (Samgp2, SY.mask()), (Samgp3, SY.mask())],
        _ => &[],
    };
    for &(opcode, bits) in parts {
        out.add(first, opcode, bits);
    }
}
