//! Finds every place that each computed jump may go to, by a value-set analysis (Balakrishnan and
//! Reps) that decodes the code as it reaches it.
//!
//! ```text
//! s_min_u32     s4, s4, 2          ; whatever it was, s4 is now 0, 1 or 2
//! s_lshl_b32    s4, s4, 2          ; 0, 4 or 8
//! s_load_dword  s4, s[6:7], s4     ; one of three words behind the code
//! s_add_u32     s6, s6, s4         ; the program's address, plus the value of one of those
//! s_setpc_b64   s[6:7]             ; three targets
//! ```
//!
//! An index is bounded from the code where it can be. Any other word that the CPU can read is taken
//! from this draw, as those of the table are above. That *pins* it: a draw in which it differs has
//! another program. A pointer to a routine is followed and not pinned, so the routine may move.

mod machine;
mod values;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use mersey_gcn::{BranchCondition, Family, Fields, Flow, Instruction, ScalarBase};
use rustc_hash::FxHashMap;

use self::machine::{Locations, Machine, Registers};
use self::values::{MAX_TERMS, Values, Word};
use super::calls::{Frames, Place, flow, longest};
use super::source::{Base, FIRST_BASE, Location, Pin, Source};

/// The most instructions and terms that are looked at.
const MAX_WORK: usize = 1 << 23;
/// After so many runs from one place, a register that still changes there is given up.
const MAX_RUNS: u32 = 40;

/// The places that one instruction may name.
#[derive(Clone, Debug, Default)]
pub(super) struct Named {
    pub locations: BTreeSet<Location>,
    /// It may name others too.
    pub is_open: bool,
}

/// What a search has found.
#[derive(Debug, Default)]
pub(super) struct Targets {
    pub jumps: FxHashMap<Place, Named>,
    /// The loads through pointers that jumps depend on.
    pub tables: FxHashMap<Place, Named>,
    pub bases: Vec<Base>,
    /// The words that were pinned, in registers and in memory.
    pub pins: Vec<Pin>,
    pub pieces: Vec<(Location, u32)>,
    /// The bytes of code that were read from each place on. A walk may stop short of some.
    pub code: BTreeMap<Location, u32>,
}

struct Search<'a> {
    machine: Machine<'a>,
    frames: &'a mut Frames,
    /// The registers where a run starts, and how often that has been run.
    entries: FxHashMap<Place, (Registers, u32)>,
    /// Callees come before their callers, and then earlier code before later.
    pending: BTreeSet<(Reverse<u32>, Location)>,
    pinned: BTreeMap<Word, u32>,
    targets: Targets,
}

impl Targets {
    /// If the search takes too long, it finds nothing.
    pub fn of(source: Source<'_>, frames: &mut Frames) -> Self {
        let (entries, pending, pinned, targets) = Default::default();
        let mut search = Search {
            machine: Machine::new(source),
            frames,
            entries,
            pending,
            pinned,
            targets,
        };
        search.arrive(Place::ENTRY, search.machine.registers.clone());
        while let Some((Reverse(frame), location)) = search.pending.pop_first() {
            search.run(Place { frame, location });
            if search.machine.work > MAX_WORK {
                return Self {
                    code: search.targets.code,
                    bases: search.machine.bases,
                    ..Self::default()
                };
            }
        }
        search.finish()
    }
}

impl Named {
    fn add(&mut self, found: &Locations) {
        self.locations.extend(
            found
                .iter()
                .flatten()
                .map(|it| it.0)
                .filter(|it| it.offset % 4 == 0),
        );
        self.is_open |= found
            .as_ref()
            .is_none_or(|it| it.iter().any(|it| it.0.offset % 4 != 0));
        while self.locations.len() > MAX_TERMS {
            self.locations.pop_last();
            self.is_open = true;
        }
    }
}

impl Search<'_> {
    fn arrive(&mut self, place: Place, registers: Registers) {
        self.machine.work += registers.values().map(|it| 1 + it.len()).sum::<usize>();
        let mut has_changed = true;
        if let Some((known, runs)) = self.entries.get_mut(&place) {
            has_changed = false;
            known.retain(|key, old| {
                let new = old.join(registers.get(key).unwrap_or(&Values::ANY));
                let is_same = new == *old;
                has_changed |= !is_same;
                *old = new;
                *old != Values::ANY && (is_same || *runs < MAX_RUNS)
            });
        } else {
            self.entries.insert(place, (registers, 0));
        }
        if has_changed {
            self.pending.insert((Reverse(place.frame), place.location));
        }
    }

    /// Runs from a place up to the next change of flow.
    fn run(&mut self, mut place: Place) {
        let (registers, runs) = self.entries.entry(place).or_default();
        *runs += 1;
        (self.machine.registers, self.machine.comparison) = (registers.clone(), None);
        let (source, start) = (self.machine.source, place.location);
        // It is the size of the longest instruction past what was decoded, in case decoding fails.
        let spare = 4 * u32::from(longest(source.guest.isa));
        let mut bytes = spare;
        while self.machine.work <= MAX_WORK
            && let Ok(instruction) =
                source.decode(source.words_at(place.location, &self.machine.bases))
        {
            let (next, flow) = (place.plus(instruction.size.into()), flow(&instruction));
            let named = self.named(place, &instruction, flow);
            self.machine.work += 1;
            self.machine.run(&instruction, next.location, &named);
            if flow != Flow::Next {
                bytes -= spare - 4 * u32::from(instruction.size);
                self.leave(place, next, flow);
                break;
            }
            (place, bytes) = (next, bytes + 4 * u32::from(instruction.size));
        }
        self.targets.code.insert(start, bytes);
    }

    /// Notes the places that an instruction loads from or jumps to.
    fn named(&mut self, place: Place, instruction: &Instruction, flow: Flow) -> Locations {
        match (flow, &instruction.fields, instruction.opcode.family()) {
            (Flow::SetPc(target) | Flow::SwapPc { target, .. }, ..) => {
                let (found, jump) = (
                    self.machine.locations(target),
                    self.targets.jumps.entry(place).or_default(),
                );
                jump.add(&found);
                for &(word, mask) in found.iter().flatten().flat_map(|it| &it.1) {
                    *self.pinned.entry(word).or_default() |= mask;
                }
                // An address that has been through memory is most likely the one to return to.
                let is_return = found.is_none() && matches!(flow, Flow::SetPc(_));
                jump.locations
                    .extend(self.frames.returns_to(place.frame).filter(|_| is_return));
                None
            }
            (_, Fields::ScalarMemory(load), Family::ScalarLoad(kind)) => {
                let found = self.machine.sources(load, kind);
                if kind.base == ScalarBase::Pointer {
                    let table = self.targets.tables.entry(place).or_default();
                    table.add(&found);
                    table.is_open |= found.iter().flatten().any(|it| !it.1.is_empty());
                }
                found
            }
            _ => None,
        }
    }

    fn leave(&mut self, place: Place, next: Place, flow: Flow) {
        let registers = std::mem::take(&mut self.machine.registers);
        match flow {
            Flow::Jump(dwords) => self.arrive(place.plus(dwords), registers),
            Flow::Branch(condition, dwords) => {
                let tests_scc = matches!(condition, BranchCondition::Scc0 | BranchCondition::Scc1);
                for (to, is_taken) in [(place.plus(dwords), true), (next, false)] {
                    let mut registers = registers.clone();
                    if let Some(comparison) = self.machine.comparison.filter(|_| tests_scc) {
                        comparison.assume(
                            is_taken == (condition == BranchCondition::Scc1),
                            &mut registers,
                        );
                    }
                    self.arrive(to, registers);
                }
            }
            Flow::SetPc(_) | Flow::SwapPc { .. } => {
                for location in self.targets.jumps[&place].locations.clone() {
                    if let Some(to) = self.frames.follow(flow, next, location) {
                        self.arrive(to, registers.clone());
                    }
                }
            }
            Flow::Call(_, dwords) => {
                if let Some(to) = self.frames.follow(flow, next, place.plus(dwords).location) {
                    self.arrive(to, registers);
                }
            }
            Flow::HalfWave(dwords) => {
                self.arrive(place.plus(dwords), registers.clone());
                self.arrive(next, registers);
            }
            // A side of a fork may start with what any join has left.
            Flow::Fork(dwords) => {
                for to in dwords.map(|it| place.plus(it)).into_iter().chain([next]) {
                    self.arrive(to, Registers::new());
                }
            }
            Flow::Join => self.arrive(next, registers),
            _ => {}
        }
    }

    fn finish(self) -> Targets {
        let (machine, mut targets) = (self.machine, self.targets);
        let mut used = BTreeSet::new();
        let jumped = targets.jumps.values().flat_map(|it| &it.locations).copied();
        let pinned = self.pinned.keys().filter_map(|word| match word {
            Word::At(location) => Some(*location),
            _ => None,
        });
        let mut pending = Vec::from_iter(jumped.chain(pinned));
        while let Some(location) = pending.pop() {
            if used.insert(location)
                && location.base >= FIRST_BASE
                && let Word::At(source) = machine.base_word(location)
            {
                pending.push(source);
            }
        }
        targets
            .tables
            .retain(|_, it| !it.is_open && !it.locations.is_disjoint(&used));
        for (word, mask) in self.pinned {
            let (stage, bits) = (machine.source.stage, machine.read(word) & mask);
            match word {
                Word::Root(word) => targets.pins.push(Pin {
                    stage,
                    word,
                    mask,
                    bits,
                }),
                Word::At(location) => {
                    let skipped = mask.trailing_zeros() / 8;
                    targets
                        .pieces
                        .push((location.plus(skipped as i32), 4 - skipped));
                }
                Word::Half(..) => {}
            }
        }
        Targets {
            bases: machine.bases,
            ..targets
        }
    }
}
