//! Register allocation: liveness, coalescing and placement. The bundles that find no place are
//! spilled, and it starts again.
//!
//! Afterwards every cell is a register, and the copies within a register are gone.

mod coalesce;
mod liveness;
mod place;
mod spans;
mod spill;

use mersey_interface::Cause;
use mersey_interface::adreno::{Generation, Program};
use mersey_ir::Diagnostic;

use self::coalesce::Bundles;
use self::liveness::Liveness;
use self::place::{Placer, Problem};
use crate::code::{Action, Code, Group, Home};
use crate::encode::number;
use crate::operand::{Cell, FIRST_VIRTUAL, Operand};

/// How often groups may be spilled before all that is left has a register.
const MAX_ROUNDS: u32 = 12;
/// The most private memory of a lane.
const MAX_PRIVATE_BYTES: u32 = 127 << 10;

#[derive(Debug, Default)]
pub(crate) struct Allocator {
    liveness: Liveness,
    bundles: Bundles,
    placer: Placer,
    /// The register of each cell.
    registers: Vec<Cell>,
}

impl Allocator {
    /// `budget` is the registers that may be used.
    pub fn allocate(
        &mut self,
        code: &mut Code,
        budget: u32,
        program: &mut Program,
    ) -> Result<(), Diagnostic> {
        let limit = |message: &str| Diagnostic::new(None, Cause::Limit, message);
        for round in 0.. {
            self.liveness.compute(code);
            self.liveness.idle.sort_unstable();
            self.bundles.build(code, &mut self.liveness);
            let problem = Problem {
                bundles: &self.bundles.0,
                liveness: &self.liveness,
                instructions: code.insts.len(),
                budget,
                generation: program.generation,
            };
            if self.placer.place_by_start(problem) || self.placer.place_by_length(problem) {
                break;
            }
            if program.generation == Generation::A4xx {
                return Err(limit(&format!(
                    "it needs more than the {} registers that an a4xx leaves to a lane, which has no \
                     memory to spill to",
                    budget / 4
                )));
            }
            let is_spilled = |at: usize| {
                self.placer.places[at].is_none() && self.bundles.0[at].home == Home::Anywhere
            };
            let slots = spill::slots(problem, is_spilled, &mut program.private_bytes);
            let home = |group: &Group| {
                let (bundle, column) = self.bundles.find(code, group.first);
                let slot = slots[bundle].filter(|_| group.home == Home::Anywhere);
                slot.map(|byte| byte + 4 * column as u32)
            };
            let homes = Vec::from_iter(code.groups.iter().map(home));
            if round == MAX_ROUNDS || homes.iter().all(Option::is_none) {
                return Err(limit(
                    "it needs more registers at once than its workgroup leaves to a lane",
                ));
            }
            spill::spill(code, &homes, &self.liveness.idle);
        }
        program.private_bytes = program.private_bytes.next_multiple_of(512);
        if program.private_bytes > MAX_PRIVATE_BYTES {
            return Err(limit(
                "it needs more than 127 KiB of private memory for a lane",
            ));
        }
        self.rewrite(code, program);
        Ok(())
    }

    fn rewrite(&mut self, code: &mut Code, program: &mut Program) {
        self.registers.clear();
        self.registers.extend(0..FIRST_VIRTUAL);
        self.registers
            .extend((FIRST_VIRTUAL..code.owners.len() as Cell).map(|cell| {
                let (bundle, column) = self.bundles.find(code, cell);
                self.placer.places[bundle].unwrap_or(0) + column as Cell
            }));
        let rename = |operand: &mut Operand| {
            if operand.count > 0 {
                operand.number = self.registers[operand.number as usize];
            }
        };
        let is_merged = program.generation == Generation::A6xx;
        let (mut idle, mut at) = (&self.liveness.idle[..], 0);
        code.insts.retain_mut(|inst| {
            at += 1;
            if idle.first() == Some(&(at - 1)) {
                idle = &idle[1..];
                return false;
            }
            inst.sources.iter_mut().for_each(rename);
            rename(&mut inst.destination);
            match inst.action {
                Action::Enter(input) => {
                    program.inputs[input as usize].register = number(inst.destination, is_merged)
                }
                Action::Leave(output) => {
                    program.outputs[output as usize].register = number(inst.sources[0], is_merged)
                }
                _ => return !(inst.is_copy() && inst.destination.number == inst.sources[0].number),
            }
            false
        });
        [program.full_registers, program.half_registers] =
            self.placer.footprint.map(|it| it.div_ceil(4));
    }
}
