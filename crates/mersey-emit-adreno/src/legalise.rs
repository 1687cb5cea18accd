//! Adds every wait that the hardware leaves to the compiler: nops, `(ss)` and `(sy)`, and also
//! `(ul)`.
//!
//! What is pending flows forward. A label takes the union of its edges, and the walk is repeated
//! until no edge of a loop brings anything new.

use mersey_adreno_isa::field::{SS, SY, UL, alu, alu3, flow, texture};
use mersey_adreno_isa::{Opcode, Register};
use mersey_interface::HostStage;
use mersey_interface::adreno::{Generation, Input, Program};

use crate::code::{Action, Cell, Code, FIRST_VIRTUAL, Inst, Kind, Operand, Wait};

/// The most slots that a reader has to wait.
const LONGEST: usize = 6;
/// A number that no register has stands for the constants that a preamble stores.
const CONSTANTS: Cell = 255;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Cells([u64; FIRST_VIRTUAL as usize / 64]);

impl Cells {
    #[inline]
    fn has(&self, cell: Cell) -> bool {
        self.0[cell as usize / 64] >> (cell % 64) & 1 != 0
    }

    #[inline]
    fn add(&mut self, cell: Cell) {
        self.0[cell as usize / 64] |= 1 << (cell % 64);
    }

    fn unite(&mut self, other: &Self) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(own, other)| *own |= other);
    }
}

/// What is pending at a label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Pending {
    /// By [`Wait`], the results that it brings, and the sources that are read late and that it
    /// frees.
    results: [Cells; 2],
    sources: [Cells; 2],
    /// A barrier has just run.
    needs_both: bool,
    /// The results of the ALU that are so many slots old.
    recent: [Cells; LONGEST],
}

#[derive(Debug, Default)]
pub(crate) struct Legaliser {
    labels: Vec<Pending>,
    /// For each cell, the slot after the one in which the ALU last wrote it.
    written: Vec<u32>,
    /// The cells that the ALU has written since the last label.
    touched: Vec<Cell>,
    slot: u32,
    /// The shared registers that the code writes. Lanes that are taken up at a label see what any
    /// other lanes have written there, whichever way those went.
    shared: Cells,
}

impl Legaliser {
    pub fn legalise(&mut self, code: &mut Code, program: &Program, stage: HostStage) {
        mark_last_uses(&mut code.insts);
        self.labels.clear();
        self.labels.resize(code.labels as usize, Pending::default());
        self.written.clear();
        self.written.resize(FIRST_VIRTUAL as usize, 0);
        self.slot = 0;
        self.shared = Cells::default();
        for inst in code.insts.iter().filter(|it| it.destination.is_shared()) {
            inst.destination
                .cells()
                .for_each(|cell| self.shared.add(cell));
        }
        let needs_both = matches!(stage, HostStage::Geometry | HostStage::TessellationControl);
        let places = crate::flatten::places(code);
        let mut start = Pending {
            needs_both,
            ..Pending::default()
        };
        for input in program
            .inputs
            .iter()
            .filter(|it| matches!(it.what, Input::Prefetch(_)))
        {
            (0..input.count)
                .for_each(|at| start.results[Wait::Sy as usize].add(input.register + at));
        }
        while self.walk(code, &places, start, program.generation) {}
        std::mem::swap(&mut code.insts, &mut code.spare);
    }

    /// Adds what is pending here to a label. True if that is news.
    fn leave(&mut self, now: &Pending, label: usize) -> bool {
        let before = self.labels[label];
        let there = &mut self.labels[label];
        for wait in 0..2 {
            there.results[wait].unite(&now.results[wait]);
            there.sources[wait].unite(&now.sources[wait]);
        }
        there.needs_both |= now.needs_both;
        self.touched.retain(|&cell| {
            there
                .recent
                .get_mut((self.slot - self.written[cell as usize]) as usize)
                .map(|it| it.add(cell))
                .is_some()
        });
        *there != before
    }

    fn enter(&mut self, label: usize) -> Pending {
        let mut now = self.labels[label];
        now.results[Wait::Ss as usize].unite(&self.shared);
        self.slot += 2 * LONGEST as u32;
        self.touched.clear();
        for (age, cells) in now.recent.iter().enumerate().rev() {
            for (word, first) in cells.0.into_iter().zip((0..).step_by(64)) {
                let rest = std::iter::successors(Some(word), |it| Some(it & it.wrapping_sub(1)))
                    .take_while(|&it| it != 0);
                for cell in rest.map(|it| first + it.trailing_zeros()) {
                    self.written[cell as usize] = self.slot - age as u32;
                    self.touched.push(cell);
                }
            }
        }
        now
    }

    /// Writes the legal code into the spare list. True if it must be done again.
    fn walk(
        &mut self,
        code: &mut Code,
        places: &[usize],
        mut now: Pending,
        generation: Generation,
    ) -> bool {
        let (out, mut again, mut falls) = (&mut code.spare, false, true);
        out.clear();
        self.slot += 2 * LONGEST as u32;
        self.touched.clear();
        for (at, &(mut inst)) in code.insts.iter().enumerate() {
            let Some(opcode) = inst.opcode() else {
                if let Action::Label(label) = inst.action {
                    if falls {
                        self.leave(&now, label.0 as usize);
                    }
                    (now, falls) = (self.enter(label.0 as usize), true);
                }
                out.push(inst);
                continue;
            };
            let (flags, mut nops) = self.needs(&inst, &mut now);
            let category = opcode.category();
            let carries_ss = !matches!(category, 5 | 6);
            if generation == Generation::A6xx {
                let moved = out.last_mut().map_or(0, |last| {
                    append_nops(
                        last,
                        nops.saturating_sub(u32::from(flags & SS.mask() != 0 && !carries_ss)),
                    )
                });
                (self.slot, nops) = (self.slot + moved, nops - moved);
            }
            let early = if carries_ss { 0 } else { flags & SS.mask() };
            if nops > 0 || early != 0 {
                out.push(
                    Inst::run(Opcode::Nop, Operand::NONE, [])
                        .with(early | flow::REPEAT.put(nops.max(1) - 1)),
                );
                self.slot += nops.max(1);
            }
            inst.bits |= flags & !early;
            out.push(inst);
            add_later_parts(inst, out);

            self.slot += u32::from(category <= 3 && !matches!(opcode, Opcode::Jump | Opcode::Br));
            self.note(&inst, category, &mut now);
            if let Action::Branch(_, label) = inst.action {
                again |= self.leave(&now, label.0 as usize) && places[label.0 as usize] < at;
            }
            falls = inst.falls_through();
        }
        again
    }

    /// The flags and the slots that an instruction must wait for. What the flags bring is no longer
    /// pending.
    fn needs(&self, inst: &Inst, now: &mut Pending) -> (u64, u32) {
        now.needs_both |= inst.opcode() == Some(Opcode::Shpe);
        let is_last = matches!(inst.opcode(), Some(Opcode::End | Opcode::Chmask));
        let mut waits =
            [0, 1].map(|wait| now.needs_both || is_last && now.results[wait] != Cells::default());
        // The fetch that follows the last `ldlv` has asked for its flag.
        waits[0] |= inst.opcode() == Some(Opcode::BaryF) && SS.is_set(inst.bits);
        waits[0] |= now.results[0].has(CONSTANTS)
            && inst.sources.iter().any(|it| it.kind == Kind::Constant);
        let mut nops = 0;
        inst.for_each_read(|cell, source| {
            waits = [0, 1].map(|wait| waits[wait] || now.results[wait].has(cell));
            nops = nops
                .max((self.written[cell as usize] + inst.delay(source)).saturating_sub(self.slot));
        });
        for cell in inst.destination.cells() {
            waits = [0, 1].map(|wait| waits[wait] || now.results[wait].has(cell));
        }
        waits[0] |= inst
            .destination
            .cells()
            .any(|cell| now.sources[0].has(cell) || !waits[1] && now.sources[1].has(cell));
        now.needs_both = false;
        if waits[0] {
            (now.results[0], now.sources) = Default::default();
        }
        if waits[1] {
            (now.results[1], now.sources[1]) = Default::default();
        }
        (SS.put(waits[0].into()) | SY.put(waits[1].into()), nops)
    }

    fn note(&mut self, inst: &Inst, category: u32, now: &mut Pending) {
        now.needs_both = category == 7;
        let cells = inst.destination.cells();
        let Some(wait) = inst.wait() else {
            for cell in cells {
                self.written[cell as usize] = self.slot;
                self.touched.push(cell);
            }
            return;
        };
        if inst.opcode() == Some(Opcode::Stc) {
            now.results[Wait::Ss as usize].add(CONSTANTS);
        }
        let frees = usize::from(wait == Wait::Sy && !cells.is_empty());
        inst.for_each_read(|cell, _| now.sources[frees].add(cell));
        cells.for_each(|cell| now.results[wait as usize].add(cell));
    }
}

/// Some operations are a row of instructions with nothing between them. Until here the first has
/// stood for all.
fn add_later_parts(first: Inst, out: &mut Vec<Inst>) {
    use Opcode::*;
    let part = |opcode, bits| Inst {
        action: Action::Run(opcode),
        bits: first.bits & !SY.mask() | bits,
        ..first
    };
    match first.opcode() {
        Some(opcode @ (Dsxpp | Dsypp)) => out.push(part(opcode, texture::IS_PROJECTED.mask())),
        Some(Samgp0) => out.extend([
            part(Samgp1, 0),
            part(Samgp2, SY.mask()),
            part(Samgp3, SY.mask()),
        ]),
        _ => {}
    }
}

/// Lets an instruction of an a6xx carry some of the nops that follow it. Gives how many.
fn append_nops(inst: &mut Inst, count: u32) -> u32 {
    let field = match inst.opcode() {
        Some(Opcode::BaryF | Opcode::FlatB) => return 0,
        Some(opcode) if opcode.category() == 2 => alu::NOPS,
        Some(opcode) if opcode.category() == 3 => alu3::NOPS,
        _ => return 0,
    };
    inst.bits |= field.put(count.min(3));
    count.min(3)
}

/// A value of `a0.x` never outlives its block.
fn mark_last_uses(insts: &mut [Inst]) {
    let mut is_last = true;
    for inst in insts.iter_mut().rev() {
        is_last |= inst.destination == Operand::ADDRESS;
        let mut uses = false;
        inst.for_each_read(|cell, _| uses |= cell == Register::ADDRESS);
        if uses && std::mem::take(&mut is_last) {
            inst.bits |= UL.mask();
        }
    }
}
