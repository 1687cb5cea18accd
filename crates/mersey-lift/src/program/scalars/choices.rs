//! Lists the descriptors that a function of variables can be.

use mersey_interface::{Diagnostic, Slot};
use mersey_ir::Value;
use rustc_hash::FxHashMap;

use super::Tracer;
use super::variables::{Variable, own_marker};
use crate::program::choice::{Alternative, Capture, Captured, Choice, MAX_VARIABLES};
use crate::program::{Mode, Program, writes};
use crate::resolve::DescriptorKind;
use crate::resolve::table::Scan;

/// The most tables in a program.
const MAX_TABLES: usize = 32;

/// A use of a descriptor that depends on variables.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending {
    pub site: u32,
    pub kind: DescriptorKind,
    pub descriptor: Slot,
    pub guard: Value,
}

/// A table whose words have no place yet.
struct Table {
    used: Pending,
    variable: u16,
    /// Whether any of its uses may be reached.
    guard: Value,
    /// For samplers, the table of images that all their uses index alike, if there is one.
    leader: Option<usize>,
}

impl Tracer {
    /// Makes a choice of each pending use that can be one. The others stay unknown.
    pub(super) fn choose(&mut self, program: &mut Program, mode: Mode) -> Result<(), Diagnostic> {
        // The variables that get a cell, in the order of those.
        let mut captured: Vec<u16> = Vec::new();
        let mut tables: Vec<Table> = Vec::new();
        // Each with its table and the cell of its index.
        let mut table_uses: Vec<(Pending, usize, u8)> = Vec::new();
        let mut listed = FxHashMap::default();
        for used in std::mem::take(&mut self.pending) {
            let support = self.actions.support(used.descriptor).to_vec();
            let is_few = self.variables.are_few(&support);
            let known = tables
                .iter()
                .position(|it| it.used.descriptor == used.descriptor);
            let is_possible = match used.kind {
                DescriptorKind::Buffer => is_few && !self.has_rings,
                _ => is_few || support.len() == 1 && (known.is_some() || tables.len() < MAX_TABLES),
            };
            let new = Vec::from_iter(support.iter().filter(|it| !captured.contains(it)));
            if !is_possible || captured.len() + new.len() > MAX_VARIABLES {
                continue;
            }
            let Some(steps) = self.actions.varying(used.descriptor) else {
                continue;
            };
            captured.extend(new);
            let cell =
                |variable: u16| captured.iter().take_while(|&&it| it != variable).count() as u8;
            if is_few {
                let alternatives =
                    listed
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
                                    .map(|&(variable, value)| (cell(variable), value));
                                Alternative {
                                    descriptor,
                                    when: when.collect(),
                                }
                            }))
                        });
                program
                    .choices
                    .insert(used.site, used.kind, Choice::Among(alternatives.clone()));
            } else {
                let beside = table_uses
                    .last()
                    .filter(|it| (it.0.site, it.2) == (used.site, cell(support[0])));
                let leader = beside.map(|it| it.1);
                let index = known.unwrap_or_else(|| {
                    tables.push(Table {
                        used,
                        variable: support[0],
                        guard: Value::FALSE,
                        leader,
                    });
                    tables.len() - 1
                });
                tables[index].guard = self.wave.b.or(tables[index].guard, used.guard);
                tables[index].leader = leader.filter(|_| tables[index].leader == leader);
                table_uses.push((used, index, cell(support[0])));
            }
        }
        self.add_scans(program, &tables, mode);
        for (used, index, variable) in table_uses {
            let Scan {
                table,
                entries,
                is_bounded,
                ..
            } = program.plan.scans[index];
            program.choices.insert(
                used.site,
                used.kind,
                Choice::Table {
                    table,
                    variable,
                    entries,
                    is_bounded,
                },
            );
        }
        self.add_captures(program, &captured);
        // The loops write the cells of variables too.
        writes::survey(program)
    }

    /// Every combination of values that some bounded variables can have.
    fn assignments(&self, support: &[u16]) -> Vec<Vec<(u16, u32)>> {
        support.iter().fold(vec![Vec::new()], |all, &variable| {
            let values = 0..self.variables.bound(variable).unwrap_or(0);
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
                Variable::Way { node } => self
                    .wave
                    .b
                    .and(guard, self.variables.arrivals[node][value as usize].guard),
                _ => guard,
            }
        })
    }

    fn add_scans(&mut self, program: &mut Program, tables: &[Table], mode: Mode) {
        // Tables lie behind all other words, so those must have been made by then.
        let guards = Vec::from_iter(tables.iter().map(|table| self.guard_word(table.guard)));
        self.veto(&mut program.plan.vetoes);
        let plan = &mut program.plan;
        for (table, guard) in tables.iter().zip(guards) {
            let bound = self
                .variables
                .bound(table.variable)
                .filter(|&it| it <= mode.table_entries);
            let scan = Scan {
                table: plan.scans.last().map_or(self.actions.end(), Scan::end),
                kind: table.used.kind,
                steps: self
                    .actions
                    .varying(table.used.descriptor)
                    .unwrap_or_default(),
                entries: bound.unwrap_or(mode.table_entries),
                is_bounded: bound.is_some(),
                guard,
                leader: table.leader.map(|leader| plan.scans[leader].table),
            };
            plan.end = scan.end();
            plan.scans.push(scan);
        }
    }

    fn add_captures(&self, program: &mut Program, variables: &[u16]) {
        let mut captures = Vec::new();
        for (&variable, cell) in variables.iter().zip(0..) {
            let mut capture = |site: Option<u32>, captured| {
                captures.extend(site.map(|site| Capture {
                    site,
                    variable: cell,
                    captured,
                }));
            };
            match self.variables.all[usize::from(variable)] {
                Variable::Result { site, captured, .. } => capture(Some(site), captured),
                Variable::Way { node } => {
                    for (arrival, way) in self.variables.arrivals[node].iter().zip(0..) {
                        capture(arrival.marker, Captured::Number(way));
                    }
                }
                Variable::Turn { node } => {
                    for arrival in &self.variables.arrivals[node] {
                        capture(arrival.marker, Captured::Number(u32::MAX));
                    }
                    capture(own_marker(program, node), Captured::Next);
                }
            }
        }
        program.choices.set_captures(captures, variables.len());
    }
}
