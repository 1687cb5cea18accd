//! The rules on what may follow what, and on the waves that must be resident together.

use mersey_adreno_isa::Opcode::{self, *};
use mersey_adreno_isa::field::{JP, SS, SY, alu, flow, texture};
use mersey_adreno_isa::{Gpu, Register};

use super::{Result, Shader, Wave};
use crate::{Error, Hazard};

const GRADIENT_PARTS: [Opcode; 4] = [Samgp0, Samgp1, Samgp2, Samgp3];

/// How far a wave has come.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    is_in_preamble: bool,
    /// It has used varyings in a way that its end does not release.
    pub owes_release: bool,
    has_released_varyings: bool,
    has_killed: bool,
}

fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    holds.then_some(()).ok_or(Hazard::Illegal(otherwise))
}

impl Shader {
    /// Fails if a workgroup of so many waves would hang at a barrier. A core starts waves in pairs,
    /// while it has registers and entries of the branch stack for them.
    pub fn admit(&self, waves: u32) -> std::result::Result<(), Error> {
        let (registers, narrow) = if self.gpu == Gpu::A420 {
            (48, 32)
        } else {
            (96, 64)
        };
        let own = self.footprint[0] * self.wave_size.div_ceil(narrow);
        let pairs = 8
            .min(registers / own.max(1))
            .min(64 / self.branch_stack.max(1));
        match self.code.iter().position(|it| it.1 == Some(Bar)) {
            Some(at) if waves > 2 * pairs => {
                Err(self.error(at, Hazard::NotResident(waves, 2 * pairs)))
            }
            _ => Ok(()),
        }
    }
}

impl Wave<'_> {
    /// The instruction so many on from this one.
    fn neighbour(&self, distance: isize) -> Option<(u64, Option<Opcode>)> {
        let at = self.at.checked_add_signed(distance)?;
        self.shader.code.get(at).copied()
    }

    pub(super) fn check_order(&mut self, opcode: Opcode, word: u64) -> Result<()> {
        let progress = self.progress;
        match opcode {
            BaryF | FlatB | Ldlv => {
                require(
                    !progress.has_released_varyings,
                    "a varying is fetched after (ei)",
                )?;
                require(!progress.has_killed, "a varying is fetched after a kill")?;
                let releases = opcode != Ldlv && alu::EI.is_set(word);
                require(
                    !releases || self.parked.is_empty(),
                    "varyings are released while lanes are parked",
                )?;
                self.progress.has_released_varyings = releases;
                self.progress.owes_release |= self.shader.gpu == Gpu::A420;
            }
            Kill => {
                require(
                    flow::PREDICATE[0].get(word) == 0 && !flow::NEGATE[0].is_set(word),
                    "a kill tests something other than p0.x",
                )?;
                self.progress.has_killed = true;
            }
            End => require(
                progress.has_released_varyings || !progress.owes_release,
                "the wave ends without (ei)",
            )?,
            Dsxpp | Dsypp => {
                let (flags, second) = (SY.mask() | JP.mask(), texture::IS_PROJECTED.mask());
                let is_paired = if word & second == 0 {
                    self.neighbour(1)
                        .is_some_and(|it| it.0 == word & !flags | second)
                } else {
                    self.neighbour(-1)
                        .is_some_and(|it| it.0 & !flags == word ^ second)
                };
                require(
                    is_paired,
                    "something parts the two passes of a fine derivative",
                )?;
            }
            Samgp0 => {
                let follows = |at: usize| {
                    self.neighbour(at as isize).is_some_and(|(word, opcode)| {
                        opcode == Some(GRADIENT_PARTS[at]) && (at < 2 || SY.is_set(word))
                    })
                };
                require(
                    (1..4).all(follows),
                    "the four parts of a sample are not in a row, with (sy) on the last two",
                )?;
            }
            Shps => self.progress.is_in_preamble = true,
            Stc => require(
                progress.is_in_preamble,
                "a constant is stored outside the preamble",
            )?,
            Shpe => {
                require(
                    SS.is_set(word) && SY.is_set(word),
                    "the preamble ends without both flags",
                )?;
                self.progress.is_in_preamble = false;
            }
            _ => {}
        }
        let result = mersey_adreno_isa::field::DESTINATION.get(word);
        require(
            !(2..=4).contains(&opcode.category())
                || !(Register::SHARED..Register::ADDRESS).contains(&result),
            "only a move writes a shared register on this GPU",
        )
    }
}
