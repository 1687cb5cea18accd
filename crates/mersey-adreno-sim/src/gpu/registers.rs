//! The registers of a wave, and what is on its way to or from each.

use std::fmt;

use mersey_adreno_isa::{Gpu, Register};

use super::{Result, Shader, lanes};
use crate::Hazard;

/// A value in each lane.
pub type Row = [u32; 64];

/// A register, by the number that an instruction gives it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each field is what its name says")]
pub struct Name {
    pub number: u32,
    pub is_half: bool,
}

impl Name {
    /// A full register.
    pub fn full(number: u32) -> Self {
        Self {
            number,
            is_half: false,
        }
    }

    /// The one so many further on.
    pub fn plus(self, count: u32) -> Self {
        Self {
            number: self.number.wrapping_add(count),
            ..self
        }
    }

    pub(super) fn is_shared(self) -> bool {
        (Register::SHARED..Register::SHARED + 32).contains(&self.number)
    }

    /// Whether it is an address or a predicate.
    fn is_special(self) -> bool {
        self.number >= Register::ADDRESS
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number {
            Register::ADDRESS => f.write_str("a0.x"),
            number @ Register::PREDICATE..Register::NONE => {
                write!(f, "p{}", Register(number - Register::PREDICATE))
            }
            number => write!(
                f,
                "{}r{}",
                if self.is_half { "h" } else { "" },
                Register(number)
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wait {
    Ss,
    Sy,
}

impl Wait {
    fn hazard(self, what: String) -> Hazard {
        if self == Self::Ss {
            Hazard::MissingSs(what)
        } else {
            Hazard::MissingSy(what)
        }
    }
}

/// Who reads a register.
#[derive(Clone, Copy)]
pub(super) enum Reader {
    Alu,
    /// The third source of a multiply-add, which is needed two slots later.
    Addend,
    /// A source that a select may pass on, defined or not.
    Choice,
    Other,
}

impl Reader {
    /// The same reader, of a source that must be defined.
    pub fn of_defined(self) -> Self {
        match self {
            Self::Choice => Self::Alu,
            other => other,
        }
    }
}

/// Some lanes, until the next flag of a kind.
#[derive(Clone, Copy, Default)]
struct Until {
    lanes: u64,
    epoch: u32,
}

impl Until {
    fn lanes(self, epoch: u32) -> u64 {
        if self.epoch == epoch { self.lanes } else { 0 }
    }

    fn add(&mut self, lanes: u64, epoch: u32) {
        *self = Self {
            lanes: self.lanes(epoch) | lanes,
            epoch,
        };
    }
}

/// The state of 16 bits of a register.
#[derive(Clone, Copy, Default)]
struct Half {
    defined: u64,
    /// The last write by the ALU: its lanes, the slot that followed it, and whether it was of a
    /// half.
    written: (u64, u64, bool),
    /// By [`Wait`]: a result is on its way.
    results: [Until; 2],
    /// It is yet to be read by an instruction that only `(ss)` waits for; and by one that either
    /// flag does.
    sources: [Until; 2],
}

pub(super) struct Registers {
    values: Vec<Row>,
    halves: Vec<[Half; 2]>,
    is_merged: bool,
    footprint: [u32; 2],
    /// How many slots have passed, and how many flags of each kind.
    pub slot: u64,
    epochs: [u32; 2],
}

impl Registers {
    pub fn new(shader: &Shader) -> Self {
        let is_merged = shader.gpu == Gpu::A630;
        let count = 256
            + if is_merged {
                0
            } else {
                4 * shader.footprint[1] as usize
            };
        Self {
            values: vec![[0; 64]; count],
            halves: vec![Default::default(); count],
            is_merged,
            footprint: shader.footprint,
            slot: 8,
            epochs: [1; 2],
        }
    }

    pub fn wait(&mut self, wait: Wait) {
        self.epochs[wait as usize] += 1;
    }

    /// Changes with each flag of a kind.
    pub fn epoch(&self, wait: Wait) -> u32 {
        self.epochs[wait as usize]
    }

    /// The row that holds a register, and which of its halves.
    #[inline]
    fn locate(&self, name: Name) -> Result<(usize, std::ops::Range<usize>)> {
        let (number, [full, half]) = (
            name.number as usize,
            self.footprint.map(|it| 4 * it as usize),
        );
        match name.is_half {
            _ if name.is_special() && name.number < Register::NONE => Ok((number, 0..2)),
            false if number < full || name.is_shared() && self.is_merged => Ok((number, 0..2)),
            true if self.is_merged && number < Register::SHARED as usize && number / 2 < full => {
                Ok((number / 2, number % 2..number % 2 + 1))
            }
            true if !self.is_merged && number < half => Ok((256 + number, 0..1)),
            _ => Err(Hazard::BeyondFootprint(name.to_string())),
        }
    }

    /// What a register holds, defined or not, and the lanes in which it is.
    pub fn peek(&self, name: Name) -> Result<(Row, u64)> {
        let (row, halves) = self.locate(name)?;
        let defined = self.halves[row][halves.clone()]
            .iter()
            .fold(u64::MAX, |all, it| all & it.defined);
        Ok((
            if halves.len() == 2 {
                self.values[row]
            } else {
                self.values[row].map(|it| it >> (16 * halves.start) & 0xffff)
            },
            defined,
        ))
    }

    /// Reads a register in some lanes. Outputs have no `reader`, and need no delay.
    pub fn read(&mut self, name: Name, lanes: u64, reader: Option<Reader>) -> Result<Row> {
        let (row, halves) = self.locate(name)?;
        for half in &self.halves[row][halves] {
            if lanes & !half.defined != 0 && !matches!(reader, Some(Reader::Choice)) {
                return Err(Hazard::Undefined(name.to_string()));
            }
            if let Some(wait) = [Wait::Ss, Wait::Sy]
                .into_iter()
                .find(|&it| half.results[it as usize].lanes(self.epoch(it)) & lanes != 0)
            {
                return Err(wait.hazard(format!("the read of {name}")));
            }
            let (written, after, was_half) = half.written;
            let plain = if name.is_special() || self.is_merged && was_half != name.is_half {
                6
            } else {
                3
            };
            let delay = reader.map_or(0, |it| match it {
                Reader::Alu | Reader::Choice => plain,
                Reader::Addend => plain - 2,
                Reader::Other => 6,
            });
            if written & lanes != 0 && after + delay > self.slot {
                return Err(Hazard::MissingDelay(
                    name.to_string(),
                    (after + delay - self.slot) as u32,
                ));
            }
        }
        Ok(self.peek(name)?.0)
    }

    /// Notes that a register is read some time from now. `frees` is the flag that the reader's
    /// result needs.
    pub fn read_late(&mut self, name: Name, lanes: u64, frees: Option<Wait>) -> Result<()> {
        let ((row, halves), is_sy) = (self.locate(name)?, frees == Some(Wait::Sy));
        let epoch = self.epochs[0] + if is_sy { self.epochs[1] } else { 0 };
        self.halves[row][halves]
            .iter_mut()
            .for_each(|half| half.sources[usize::from(is_sy)].add(lanes, epoch));
        Ok(())
    }

    pub fn preload(&mut self, name: Name, lanes: u64, values: &Row) -> Result<()> {
        self.write(name, lanes, values, Some(Wait::Ss))?;
        self.wait(Wait::Ss);
        Ok(())
    }

    /// Makes some lanes of a register undefined.
    pub fn spoil(&mut self, name: Name, lanes: u64) -> Result<()> {
        let (row, halves) = self.locate(name)?;
        self.halves[row][halves]
            .iter_mut()
            .for_each(|half| half.defined &= !lanes);
        Ok(())
    }

    /// Writes a result that comes behind a flag, or else after a fixed delay from this slot.
    pub fn write(
        &mut self,
        name: Name,
        mut mask: u64,
        values: &Row,
        mut wait: Option<Wait>,
    ) -> Result<()> {
        if name.number == Register::NONE || mask == 0 {
            return Ok(());
        }
        let ((row, halves), mut values, [ss, sy]) = (self.locate(name)?, *values, self.epochs);
        if name.is_shared() {
            (values, mask, wait) = (
                [values[mask.trailing_zeros() as usize]; 64],
                u64::MAX,
                Some(Wait::Ss),
            );
        }
        let (shift, kept) = if halves.len() == 2 {
            (0, 0)
        } else {
            (16 * halves.start, !(0xffff << (16 * halves.start)))
        };
        for half in &mut self.halves[row][halves] {
            let pending = [Wait::Ss, Wait::Sy].into_iter().find(|&it| {
                !name.is_shared()
                    && half.results[it as usize].lanes([ss, sy][it as usize]) & mask != 0
            });
            let is_unread =
                (half.sources[0].lanes(ss) | half.sources[1].lanes(ss + sy)) & mask != 0;
            if let Some(wait) = pending.or(is_unread.then_some(Wait::Ss)) {
                return Err(wait.hazard(format!("the write of {name}")));
            }
            half.defined |= mask;
            match wait {
                Some(wait) => {
                    half.written.0 &= !mask;
                    half.results[wait as usize].add(mask, [ss, sy][wait as usize]);
                }
                None => half.written = (mask, self.slot + 1, name.is_half),
            }
        }
        let row = &mut self.values[row];
        if mask == u64::MAX && kept == 0 {
            *row = values;
        } else {
            lanes(mask)
                .for_each(|lane| row[lane] = row[lane] & kept | values[lane] << shift & !kept);
        }
        Ok(())
    }
}
