//! Category 0: branches, and the lanes that they park.

use mersey_adreno_isa::field::{JP, flow};
use mersey_adreno_isa::{Opcode, Register};

use super::registers::Reader;
use super::{Name, Result, Stop, Wave, lanes};
use crate::Hazard;

impl Wave<'_> {
    /// Goes on to the next instruction, and takes up the lanes that wait there.
    pub(super) fn advance(&mut self) {
        self.at += 1;
        if let Some((_, waiting)) = self.parked.pop_if(|it| it.0 == self.at) {
            self.active |= waiting;
        }
    }

    /// The active lanes that pass a test of a predicate.
    fn passing(&mut self, word: u64, which: usize) -> Result<u64> {
        let name = Name::full(Register::PREDICATE + flow::PREDICATE[which].get(word));
        let values = self
            .registers
            .read(name, self.running(), Some(Reader::Other))?;
        Ok(lanes(self.running())
            .filter(|&lane| (values[lane] != 0) != flow::NEGATE[which].is_set(word))
            .map(|lane| 1 << lane)
            .sum())
    }

    pub(super) fn flow(&mut self, opcode: Opcode, word: u64) -> Result<Option<Stop>> {
        use Opcode::*;
        let all_if = |holds: bool, active| if holds { active } else { 0 };
        let taken = match opcode {
            Jump => self.active,
            Br => self.passing(word, 0)?,
            Brao => self.passing(word, 0)? | self.passing(word, 1)?,
            Braa => self.passing(word, 0)? & self.passing(word, 1)?,
            Bany => all_if(self.passing(word, 0)? != 0, self.active),
            Ball => all_if(self.passing(word, 0)? == self.active, self.active),
            Getone => self.active & (self.active - 1),
            Kill => {
                self.helpers |= self.passing(word, 0)?;
                0
            }
            Predt | Predf => {
                let set = match self.predication {
                    Some((set, _)) => set,
                    None => self.passing(0, 0)?,
                };
                self.predication = Some((set, if opcode == Predt { set } else { !set }));
                0
            }
            Prede => {
                self.predication = None;
                0
            }
            End | Chsh => {
                return if self.parked.is_empty() {
                    Ok(Some(Stop::End))
                } else {
                    Err(Hazard::Illegal("the wave ends while lanes are parked"))
                };
            }
            // Every wave runs the preamble.
            Nop | Shps | Shpe | Chmask => 0,
            _ => return Err(Hazard::NotSimulated(opcode.mnemonic().into())),
        };
        if !matches!(opcode, Jump | Br | Brao | Braa) {
            self.registers.slot += 1 + u64::from(flow::REPEAT.get(word));
        }
        match (
            taken,
            self.at.checked_add_signed(flow::offset(word) as isize),
        ) {
            (0, _) => self.advance(),
            (_, Some(target)) => {
                self.part([(target, taken), (self.at + 1, self.active & !taken)])?
            }
            _ => return Err(Hazard::Illegal("control leaves the code")),
        }
        Ok(None)
    }

    /// Sends lanes two ways, and goes on with those of the wave that are furthest behind.
    fn part(&mut self, ways: [(usize, u64); 2]) -> Result<()> {
        let resumed = self.parked.last().map(|it| it.0);
        for (to, lanes) in ways.into_iter().filter(|it| it.1 != 0) {
            match self.parked.binary_search_by(|it| to.cmp(&it.0)) {
                Ok(at) => self.parked[at].1 |= lanes,
                Err(at) => self.parked.insert(at, (to, lanes)),
            }
        }
        (self.at, self.active) = self.parked.pop().unwrap_or_default();
        if let Some(&(at, _)) = self.parked.iter().find(|it| {
            !self
                .shader
                .code
                .get(it.0)
                .is_some_and(|inst| JP.is_set(inst.0))
        }) {
            return Err(Hazard::MissingJp(at));
        }
        // Lanes that jump past others are parked before those are taken up.
        let depth = self.parked.len()
            + usize::from(
                resumed == Some(self.at) && ways.iter().any(|it| it.1 != 0 && it.0 > self.at),
            );
        if depth > self.shader.branch_stack as usize {
            return Err(Hazard::DeepStack(self.shader.branch_stack));
        }
        Ok(())
    }
}
