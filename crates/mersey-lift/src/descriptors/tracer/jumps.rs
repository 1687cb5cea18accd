//! What the scalar analysis does for computed jumps, and for faults.

use std::collections::BTreeSet;

use mersey_gcn::{Operand, Type::B64};
use mersey_interface::Slot;
use mersey_resolve::{Action, Offset};

use super::Tracer;
use crate::cfg::{Base, FIRST_BASE, GuestInst, Jumps, Location, Program};
use crate::registers::{Def, Register};

impl Tracer {
    /// The first slot of some words that the CPU loads from a location.
    fn load_from(&mut self, location: Location, dwords: u8) -> Slot {
        let (start, offset) = match u32::try_from(location.offset) {
            Ok(offset) => (
                Location {
                    offset: 0,
                    ..location
                },
                offset,
            ),
            Err(_) => (location, 0),
        };
        let address = self.regs.address_of(start);
        let base = address.map(|it| self.computed(it).expect("a base is resolved words"));
        self.actions.slot(Action::Load {
            base,
            offset: Offset::Constant(offset),
            dwords,
        })
    }

    /// Finds the words of each base.
    pub(super) fn load_pointers(&mut self, jumps: &mut Jumps) {
        self.regs.pointers.clear();
        for &base in &jumps.bases {
            let words = match base {
                Base::Fixed(address) => {
                    [0, 32].map(|it| self.actions.slot(Action::Literal((address >> it) as u32)))
                }
                Base::Loaded(source) => {
                    let first = self.load_from(source, 2);
                    [first, Slot(first.0 + 1)]
                }
            };
            self.regs.pointers.push(words);
        }
        jumps.pointers.clone_from(&self.regs.pointers);
    }

    /// Has the CPU read every entry of a table of targets, so that the shader needs no raw address.
    pub(super) fn load_table(&mut self, jumps: &mut Jumps, load: &GuestInst, dwords: u8) {
        let Some(entries) = jumps.tables.get_mut(&self.inst) else {
            return;
        };
        // Beside a pointer there may be data that the shader has changed.
        if load.is_late && dwords > 2 && entries.iter().any(|it| it.0.is_in_fetch_shader()) {
            entries.clear();
        }
        for (location, words) in entries {
            *words = self.load_from(*location, dwords);
        }
    }

    /// Checks the guess for a jump, or sets the selector if it has several targets.
    pub(super) fn jump(
        &mut self,
        target: Operand,
        guesses: &[(u32, Location)],
        jumps: Option<&Jumps>,
    ) {
        let is_known = self.is_known(target, 2);
        if let Ok(at) = guesses.binary_search_by_key(&self.inst, |it| it.0) {
            if !(is_known && self.regs.is_address(target, guesses[at].1)) {
                self.missed = true;
                self.stray_jumps.push(self.inst as usize);
            }
        } else if let Some(targets) = jumps.and_then(|it| it.switches.get(&self.inst)) {
            self.regs.set(Register::SELECTOR, Def::UNKNOWN);
            if is_known {
                let address = self.regs.pair(target, B64);
                self.regs.select_target(address, targets);
            }
        }
    }

    /// Gives the fault that ends a block, if one does, the guard of that block.
    pub(super) fn guard_fault(&mut self, program: &mut Program, block: usize) {
        let insts = &program.blocks[block].insts;
        let at = program.faults.partition_point(|it| it.inst < insts.start);
        if let Some(fault) = program.faults.get_mut(at).filter(|it| it.inst < insts.end) {
            fault.guard = self.guard_word(self.guards.reach);
        }
    }

    pub(super) fn need_for_jumps(&mut self, program: &mut Program) {
        program
            .faults
            .iter()
            .filter_map(|it| it.guard)
            .for_each(|it| self.actions.need(it));
        let Some(jumps) = &mut program.jumps else {
            return;
        };
        jumps
            .tables
            .retain(|&at, it| !it.is_empty() && program.insts[at as usize].words.is_none());
        let entries = jumps.tables.values().flatten();
        entries.clone().for_each(|it| self.actions.need(it.1));
        let named = program
            .insts
            .iter()
            .map(|it| it.location)
            .chain(entries.map(|it| it.0));
        for base in BTreeSet::from_iter(named.filter_map(|it| it.base.checked_sub(FIRST_BASE))) {
            jumps.pointers[usize::from(base)]
                .into_iter()
                .for_each(|it| self.actions.need(it));
        }
    }
}
