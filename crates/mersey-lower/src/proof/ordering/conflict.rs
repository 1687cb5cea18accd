//! Whether two accesses by different lanes of a wave may touch the same memory.
//!
//! Three things can show that they do not: the draw says that their descriptors are apart, their
//! addresses differ whenever the lanes do, or one and the same lane makes both.

use std::collections::hash_map::Entry;

use mersey_interface::HostStage;
use mersey_ir::{Address, Aliasing, Block, Extent, Op, Overlap, Region, Relation, Size, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::access::{Access, Kind};
use super::affine::{Affine, Sum, Term};
use super::gap::{Distances, Gap, Row, Tests, lane_distances};
use super::simulation::LdsSimulation;
use crate::proof::bdd::Formula;

/// The most pairs of descriptors that are asked about. Each question costs at every draw.
const MAX_QUESTIONS: usize = 256;
/// The most tests that are tried for whether they pick one lane.
const MAX_ELECTIONS: usize = 16;

/// Two accesses, in their order.
#[derive(Clone, Copy)]
pub(super) struct Pair<'p> {
    pub accesses: [&'p Access; 2],
    /// The outermost loop that may have gone round between them.
    pub carried_by: Option<Block>,
}

pub(super) struct Conflicts<'a> {
    affine: Affine<'a>,
    state: &'a mut dyn Aliasing,
    simulation: &'a mut LdsSimulation,
    /// Lanes that run together may be in different turns of a loop.
    lanes_drift: bool,
    overlaps: FxHashMap<[Extent; 2], Overlap>,
    sums: FxHashMap<(Value, Value), Sum>,
    largest_turns: FxHashMap<Block, u32>,
    /// What is found when it is first needed.
    distances: Option<Distances>,
    elections: Option<Vec<(Formula, Sum)>>,
    is_lds_simulated: bool,
}

/// The least and the greatest gap at which two accesses meet.
fn window([first, second]: [Size; 2]) -> [i64; 2] {
    let slack = |size: Size| {
        if first.unit == second.unit {
            0
        } else {
            i64::from(size.unit) - 1
        }
    };
    [
        1 - i64::from(second.bytes) - slack(first),
        i64::from(first.bytes) - 1 + slack(second),
    ]
}

impl<'a> Conflicts<'a> {
    pub fn new(
        affine: Affine<'a>,
        state: &'a mut dyn Aliasing,
        simulation: &'a mut LdsSimulation,
        lanes_drift: bool,
    ) -> Self {
        Self {
            affine,
            state,
            simulation,
            lanes_drift,
            overlaps: FxHashMap::default(),
            sums: FxHashMap::default(),
            largest_turns: FxHashMap::default(),
            distances: None,
            elections: None,
            is_lds_simulated: false,
        }
    }

    pub fn overlap(&mut self, a: Region, b: Region) -> Overlap {
        match (a, b) {
            (Region::Global, Region::Global) | (Region::Heap, Region::Heap) => Overlap::Other,
            // On the host, an image is an object of its own.
            (Region::Heap, Region::Raw) | (Region::Raw, Region::Heap) => Overlap::Apart,
            (Region::Heap, Region::Bound(it)) | (Region::Bound(it), Region::Heap)
                if !it.is_image() =>
            {
                Overlap::Apart
            }
            _ if a == b => Overlap::Aligned,
            (Region::Bound(a), Region::Bound(b)) => {
                let is_full = self.overlaps.len() == MAX_QUESTIONS;
                match self.overlaps.entry(if a < b { [a, b] } else { [b, a] }) {
                    Entry::Vacant(_) if is_full => Overlap::Other,
                    entry => *entry.or_insert_with(|| self.state.overlap(a, b)),
                }
            }
            _ if a.is_global() && b.is_global() => Overlap::Other,
            _ => Overlap::Apart,
        }
    }

    /// Whether the order of two accesses by different lanes may matter.
    pub fn conflicts(&mut self, pair: Pair<'_>) -> bool {
        let [a, b] = pair.accesses;
        let is_retry = a.first == b.first && a.kind == Kind::Exchange;
        if is_retry || !a.kind.conflicts_with(b.kind) {
            return false;
        }
        let region = a.footprint.region;
        let may_meet = match self.overlap(region, b.footprint.region) {
            Overlap::Apart => false,
            Overlap::Aligned => self.addresses_may_meet(pair),
            Overlap::Other => true,
        };
        may_meet
            && !self.is_by_one_lane(pair)
            && (region.is_global() || self.may_meet_in_a_run(pair))
    }

    fn may_meet_in_a_run(&mut self, pair: Pair<'_>) -> bool {
        let Affine { graph, module, .. } = self.affine;
        if module.stage == HostStage::Fragment {
            return true;
        }
        if !std::mem::replace(&mut self.is_lds_simulated, true) {
            self.simulation.start(graph, module);
        }
        // Each wave can only show more.
        while !self.simulation.may_meet(pair.accesses) {
            if !self
                .simulation
                .run_next_wave(graph, module, &self.affine.facts.is_joint)
            {
                return false;
            }
        }
        true
    }

    /// What holds in the lanes that make an access.
    fn lanes(&mut self, access: &Access) -> Formula {
        let Affine { graph, facts, .. } = &mut self.affine;
        let lanes = access.footprint.lanes;
        let reach = facts.reach[graph.function[access.first].block];
        if graph.schedule.is_live(lanes) {
            facts.bdd.and(reach, facts.truth[lanes])
        } else {
            reach
        }
    }

    /// The sum of the parts of an address.
    fn total(&mut self, access: &Access, parts: &[Value]) -> Sum {
        let mut total = Sum::default();
        for &part in parts.iter().filter(|&&it| it != Value::ZERO) {
            total = match self.sums.get(&(access.first, part)) {
                Some(known) => total.plus(1, known),
                None => {
                    let care = self.lanes(access);
                    let sum = self.affine.sum_in(part, access.footprint.lanes, care);
                    total.plus(1, self.sums.entry((access.first, part)).or_insert(sum))
                }
            };
        }
        total
    }

    fn addresses_may_meet(&mut self, pair: Pair<'_>) -> bool {
        let [a, b] = pair.accesses;
        let sizes = [a.footprint.size, b.footprint.size];
        let mut gaps = SmallVec::<[Gap; 3]>::new();
        let mut compare = |it: &mut Self, first: &[Value], second: &[Value], window| {
            let sums = [it.total(a, first), it.total(b, second)];
            it.gap(pair, sums, window)
                .map(|gap| gaps.push(gap))
                .is_some()
        };
        let is_near = match (a.footprint.address, b.footprint.address, a.footprint.region) {
            (Address::Bytes(x), Address::Bytes(y), _) => compare(self, &x, &y, window(sizes)),
            (Address::Record(i, x), Address::Record(j, y), Region::Bound(extent)) => {
                let has_records = self
                    .state
                    .has_records(extent.descriptor, sizes[0].unit.max(sizes[1].unit));
                !has_records
                    || compare(self, &[i], &[j], [0, 0]) && compare(self, &[x], &[y], window(sizes))
            }
            (Address::Coordinates(x), Address::Coordinates(y), _) => x
                .into_iter()
                .zip(y)
                .all(|(x, y)| compare(self, &[x], &[y], [0, 0])),
            _ => true,
        };
        is_near && self.may_all_close(gaps)
    }

    fn may_all_close(&mut self, gaps: impl IntoIterator<Item = Gap>) -> bool {
        let tests: SmallVec<[Tests; 3]> = gaps
            .into_iter()
            .map(Gap::tests)
            .filter(|it| !it.is_void())
            .collect();
        let (module, lanes) = (self.affine.module, self.affine.builder.lanes());
        let distances = self.distances.get_or_insert_with(|| match module.stage {
            // Pixels have no position in a group, so any distance will do.
            HostStage::Fragment => smallvec![Row {
                x: 1..2,
                yz: [0; 2]
            }],
            _ => lane_distances(module.group_size, lanes as i32),
        });
        let closes = |distance| tests.iter().all(|it| it.may_close(distance));
        distances.iter().any(|row| {
            tests
                .first()
                .is_none_or(|it| it.candidates(row).any(closes))
        })
    }

    /// Whether a term is the same in both lanes, at both accesses.
    fn is_common(&self, pair: Pair<'_>, term: Term) -> bool {
        let Affine { graph, .. } = self.affine;
        self.affine.shared_from(term).is_some_and(|block| {
            graph.loops.innermost(block).is_none_or(|header| {
                let is_inside =
                    |it: &&Access| graph.loops.contains(header, graph.function[it.first].block);
                !self.lanes_drift
                    && pair.accesses.iter().all(is_inside)
                    && pair
                        .carried_by
                        .is_none_or(|outer| !graph.loops.contains(outer, block))
            })
        })
    }

    fn largest(&mut self, term: Term) -> u32 {
        match term {
            Term::Turn(header) => *self
                .largest_turns
                .entry(header)
                .or_insert_with(|| self.affine.largest(term)),
            _ => self.affine.largest(term),
        }
    }

    /// The second address less the first. `None` if the draw has them far apart.
    fn gap(&mut self, pair: Pair<'_>, [first, second]: [Sum; 2], window: [i64; 2]) -> Option<Gap> {
        let (size, rest) = (self.affine.module.group_size, second.clone().minus(&first));
        let mut gap = Gap {
            constant: rest.constant,
            threads: second.threads,
            free: SmallVec::new(),
            window,
        };
        let uneven = rest.threads.into_iter().zip(size).filter(|it| it.0 != 0);
        gap.free
            .extend(uneven.map(|(factor, count)| (factor, count - 1)));
        let earlier = first
            .terms
            .iter()
            .map(|&(term, factor)| (term, factor.wrapping_neg()));
        for (term, factor) in earlier.chain(second.terms) {
            if !self.is_common(pair, term) {
                gap.free.push((factor, self.largest(term)));
            }
        }
        let (mut pointers, function) = (SmallVec::<[_; 2]>::new(), self.affine.graph.function);
        for (term, factor) in rest.terms {
            if let Term::Value(value) = term
                && let Op::Constant(word) = function[value].op
                && let Some(slot) = word.slot()
            {
                pointers.push((slot, factor));
            } else if self.is_common(pair, term) {
                gap.free.push((factor, self.largest(term)));
            }
        }
        let bits = gap.reach(size).checked_ilog2().map_or(0, |it| it + 1);
        let distance = match pointers[..] {
            [(a, 1), (b, u32::MAX)] | [(a, u32::MAX), (b, 1)]
                if bits < 24 && pair.accesses[0].footprint.region == Region::Raw =>
            {
                self.state.distance(a, b, bits as u8)
            }
            _ => Overlap::Other,
        };
        if distance == Overlap::Other {
            gap.free.extend(pointers.iter().map(|it| (it.1, u32::MAX)));
        }
        (distance != Overlap::Apart).then_some(gap)
    }

    /// Whether a test that only one lane of a wave can pass, such as `x == 0`, guards both.
    pub fn is_by_one_lane(&mut self, pair: Pair<'_>) -> bool {
        let elections = self
            .elections
            .take()
            .unwrap_or_else(|| self.find_elections());
        let lanes = pair.accesses.map(|it| self.lanes(it));
        let found = elections.iter().any(|(elected, sum)| {
            sum.terms.iter().all(|it| self.is_common(pair, it.0))
                && lanes
                    .iter()
                    .all(|&lanes| !self.affine.facts.bdd.meet(lanes, !*elected))
        });
        self.elections = Some(elections);
        found
    }

    /// The formulas that say that a sum is zero, where the sum differs between any two lanes.
    fn find_elections(&mut self) -> Vec<(Formula, Sum)> {
        let function = self.affine.graph.function;
        let tests = self.affine.facts.atoms.iter().filter_map(|&atom| {
            let [a, b, ..] = function[atom].args;
            let is_one = |value| function.as_constant(value) == Some(1);
            Some(match function[atom].op {
                Op::UCmp(Relation::EQ) | Op::SCmp(Relation::EQ) => (atom, [a, b], true),
                Op::UCmp(Relation::NE) | Op::SCmp(Relation::NE) => (atom, [a, b], false),
                Op::UCmp(Relation::LT) if is_one(b) => (atom, [a, Value::ZERO], true),
                Op::UCmp(Relation::GT) if is_one(a) => (atom, [b, Value::ZERO], true),
                _ => return None,
            })
        });
        let mut elections = Vec::new();
        for (atom, [a, b], is_equal) in Vec::from_iter(
            tests
                .filter(|it| !function[it.0].uniform)
                .take(MAX_ELECTIONS),
        ) {
            let reach = self.affine.facts.reach[function[atom].block];
            let truth = self.affine.facts.truth[atom];
            let sum = self.affine.sum(a, reach).minus(&self.affine.sum(b, reach));
            if !self.may_all_close([Gap {
                threads: sum.threads,
                ..Gap::default()
            }]) {
                let equal = if is_equal { truth } else { !truth };
                elections.push((self.affine.facts.bdd.and(reach, equal), sum));
            }
        }
        elections
    }
}
