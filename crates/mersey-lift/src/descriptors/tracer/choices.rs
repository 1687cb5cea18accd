//! Lists the descriptors that a function of variables can be.

use mersey_gcn::DescriptorKind;
use mersey_interface::{Diagnostic, Slot};
use mersey_ir::Value;
use rustc_hash::FxHashMap;

use super::Tracer;
use super::variables::Variable;
use crate::cfg::{Alternative, Capture, Captured, MAX_VARIABLES, Program};
use crate::registers::survey_writes;

/// A use of a descriptor that depends on variables.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending {
    pub inst: u32,
    pub kind: DescriptorKind,
    pub descriptor: Slot,
    pub guard: Value,
}

impl Tracer {
    /// Makes a choice of each pending use that can be one. The others stay unknown.
    pub(super) fn choose(&mut self, program: &mut Program) -> Result<(), Diagnostic> {
        // The variables that get a register, in the order of those.
        let mut captured: Vec<u16> = Vec::new();

        let mut listed = FxHashMap::default();
        for used in std::mem::take(&mut self.pending) {
            let support = self.actions.support(used.descriptor).to_vec();
            let is_possible = self.variables.are_few(&support)
                && !(used.kind == DescriptorKind::Buffer && self.has_rings);
            let new = Vec::from_iter(support.iter().filter(|it| !captured.contains(it)));
            if !is_possible || captured.len() + new.len() > MAX_VARIABLES {
                continue;
            }
            let Some(steps) = self.actions.varying(used.descriptor) else {
                continue;
            };
            captured.extend(new);
            let reg =
                |variable: u16| captured.iter().take_while(|&&it| it != variable).count() as u8;
            let alternatives = listed
                .entry((used.descriptor, used.guard))
                .or_insert_with(|| {
                    let combinations = self.assignments(&support).into_iter();
                    Vec::from_iter(combinations.map(|values| {
                        let guard = self.guard_of(&values, used.guard);
                        let word = self.load_guard(guard);
                        let descriptor = self.actions.specialise(&steps, &values, word);
                        self.guard_descriptor(descriptor, used.kind, guard);
                        let when = values
                            .iter()
                            .map(|&(variable, value)| (reg(variable), value));
                        Alternative {
                            descriptor,
                            when: when.collect(),
                        }
                    }))
                });
            program
                .choices
                .insert(used.inst, used.kind, alternatives.clone());
        }
        self.add_captures(program, &captured);
        // The loops write the registers of variables too.
        survey_writes(program)
    }

    /// Every combination of values that some bounded variables can have.
    fn assignments(&self, support: &[u16]) -> Vec<Vec<(u16, u32)>> {
        support.iter().fold(vec![Vec::new()], |all, &variable| {
            let values = 0..self.variables.bound(variable);
            let extended = |value| {
                all.iter()
                    .map(move |it| [&it[..], &[(variable, value)]].concat())
            };
            values.flat_map(extended).collect()
        })
    }

    /// What must hold for a use to be reached with these values.
    fn guard_of(&mut self, values: &[(u16, u32)], of_use: Value) -> Value {
        values.iter().fold(of_use, |guard, &(variable, value)| {
            match self.variables.all[usize::from(variable)] {
                Variable::Way { block } => self
                    .regs
                    .b
                    .and(guard, self.variables.arrivals[block][value as usize].guard),
                _ => guard,
            }
        })
    }

    fn add_captures(&self, program: &mut Program, variables: &[u16]) {
        let mut captures = Vec::new();
        for (&variable, reg) in variables.iter().zip(0..) {
            let mut capture = |inst: Option<u32>, captured| {
                captures.extend(inst.map(|inst| Capture {
                    inst,
                    variable: reg,
                    captured,
                }));
            };
            match self.variables.all[usize::from(variable)] {
                Variable::Result { inst, captured, .. } => capture(Some(inst), captured),
                Variable::Way { block } => {
                    for (arrival, way) in self.variables.arrivals[block].iter().zip(0..) {
                        capture(arrival.marker, Captured::Number(way));
                    }
                }
            }
        }
        program.choices.set_captures(captures, variables.len());
    }
}
