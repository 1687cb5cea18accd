//! Gives each bundle the lowest row of registers that is free wherever it is live.
//!
//! Vectors and bundles with holes search for theirs, in the order of their starts. Most bundles are
//! one register for one span, and a linear scan then fits those between them. If that fails, the
//! shortest choose first, so that the ones left over are few and long.

use std::ops::Range;

use mersey_adreno_isa::Register;
use mersey_interface::adreno::Generation;

use super::coalesce::Bundle;
use super::liveness::Liveness;
use super::spans::{Span, clash};
use crate::code::Home;
use crate::operand::{Cell, FIRST_HALF, REGISTERS};

/// The registers that a prefetch can name.
const LOW: u32 = 64;
const NONE: u32 = u32::MAX;

/// A bit for each full register.
type Mask = [u64; Register::SHARED as usize / 64];

/// What there is to place.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub bundles: &'a [Bundle],
    pub liveness: &'a Liveness,
    pub instructions: usize,
    /// The full registers that may be used.
    pub budget: u32,
    pub generation: Generation,
}

impl Problem<'_> {
    pub fn columns(&self, bundle: &Bundle) -> impl Iterator<Item = &[Span]> {
        let lists = self.liveness.lists[bundle.columns()].iter();
        lists.map(|&it| self.liveness.pool.get(it))
    }

    pub fn start(&self, bundle: &Bundle) -> Option<u32> {
        let firsts = self.columns(bundle).filter_map(<[_]>::first);
        firsts.map(|it| it.start).min()
    }

    fn allowed(&self, bundle: &Bundle) -> Range<Cell> {
        match (bundle.home, bundle.is_half, self.generation) {
            (Home::Fixed(first), ..) => first.into()..u32::from(first + bundle.width),
            _ if bundle.is_low => 0..LOW,
            (_, true, Generation::A4xx) => FIRST_HALF..REGISTERS,
            // Only these have numbers as halves.
            (_, true, _) => 0..self.budget.min(Register::SHARED / 2),
            _ => 0..self.budget,
        }
    }
}

/// Bundles choose by class, and within that by `key`.
fn rank(bundle: &Bundle, key: u32) -> u64 {
    let class: u64 = match bundle.home {
        Home::Fixed(_) => 0,
        _ if bundle.is_low => 1,
        _ => 2 + u64::from(bundle.width == 1),
    };
    class << 32 | u64::from(key)
}

#[derive(Debug, Default)]
pub(super) struct Placer {
    /// The first register of each bundle.
    pub places: Vec<Option<Cell>>,
    /// How many full and half registers are used.
    pub footprint: [u32; 2],
    /// The spans that each register holds, in order, but for those of the scan.
    file: Vec<Vec<Span>>,
    /// For each register, the span that last was in a bundle's way. It is mostly in the next one's too.
    obstacles: Vec<Span>,
    queue: Vec<(u64, u32)>,
    /// For each instruction, the bundle of the scan that it starts, and the registers that it frees.
    steps: Vec<(u32, Mask)>,
}

impl Placer {
    fn reset(&mut self, problem: Problem<'_>) {
        self.file.resize_with(REGISTERS as usize, Vec::new);
        self.obstacles.resize(REGISTERS as usize, Span::default());
        for (first, count) in [0, FIRST_HALF].into_iter().zip(self.footprint) {
            let used = first as usize..(first + count) as usize;
            self.file[used.clone()].iter_mut().for_each(Vec::clear);
            self.obstacles[used].fill(Span::default());
        }
        self.footprint = [0; 2];
        self.places.clear();
        self.places.resize(problem.bundles.len(), None);
        self.queue.clear();
    }

    /// Whether every bundle found its registers.
    pub fn place_by_start(&mut self, problem: Problem<'_>) -> bool {
        self.reset(problem);
        self.steps.clear();
        self.steps
            .resize(problem.instructions + 1, (NONE, Mask::default()));
        for (bundle, at) in problem.bundles.iter().zip(0..) {
            if let [list] = problem.liveness.lists[bundle.columns()]
                && let [span] = problem.liveness.pool.get(list)
                && span.start % 2 == 1
                && !bundle.is_half
            {
                self.steps[span.start as usize / 2].0 = at;
            } else if let Some(start) = problem.start(bundle) {
                self.queue.push((rank(bundle, start), at));
            }
        }
        self.queue.sort_unstable();
        (0..self.queue.len()).all(|at| self.search(problem, self.queue[at].1)) && self.scan(problem)
    }

    /// The same. Otherwise each that is left without a place may be spilled, if any may.
    pub fn place_by_length(&mut self, problem: Problem<'_>) -> bool {
        self.reset(problem);
        for (bundle, at) in problem.bundles.iter().zip(0..) {
            let Some(start) = problem.start(bundle) else {
                continue;
            };
            let lengths = problem
                .columns(bundle)
                .flatten()
                .map(|it| it.end - it.start);
            let rank = match bundle.home {
                Home::Anywhere if !bundle.is_low => {
                    u64::MAX << 32 | u64::from(lengths.fold(0, u32::saturating_add))
                }
                _ => rank(bundle, start),
            };
            self.queue.push((rank, at));
        }
        self.queue.sort_unstable();
        let placed = (0..self.queue.len()).filter(|&at| self.search(problem, self.queue[at].1));
        placed.count() == self.queue.len()
    }

    fn search(&mut self, problem: Problem<'_>, at: u32) -> bool {
        let bundle = &problem.bundles[at as usize];
        let (allowed, width) = (problem.allowed(bundle), u32::from(bundle.width));
        let probe = problem.columns(bundle).next().and_then(<[_]>::first);
        let probe = probe.copied().unwrap_or_default();
        let place = (allowed.start..(allowed.end + 1).saturating_sub(width)).find(|&first| {
            let obstacle = &self.obstacles[first as usize];
            if obstacle.start < probe.end
                && probe.start < obstacle.end
                && obstacle.value != probe.value
            {
                return false;
            }
            let mut columns = problem.columns(bundle).zip(first as usize..);
            columns.all(|(few, at)| {
                let found = clash(few, &self.file[at]);
                found.inspect(|&it| self.obstacles[at] = it).is_none()
            })
        });
        let Some(first) = place else {
            return false;
        };
        for (few, register) in problem.columns(bundle).zip(first..) {
            for &span in few {
                occupy(&mut self.file[register as usize], span);
                let used = &mut self.footprint[(register / FIRST_HALF) as usize];
                *used = (register % FIRST_HALF + 1).max(*used);
            }
        }
        self.places[at as usize] = place;
        true
    }

    fn scan(&mut self, problem: Problem<'_>) -> bool {
        let mut busy = Mask::default();
        // How many of each register's spans have ended.
        let mut passed = [0; Register::SHARED as usize];
        for step in 0..problem.instructions {
            let (at, freed) = self.steps[step];
            busy = std::array::from_fn(|word| busy[word] & !freed[word]);
            let Some(bundle) = problem.bundles.get(at as usize) else {
                continue;
            };
            let span = problem
                .liveness
                .pool
                .get(problem.liveness.lists[bundle.columns().start])[0];
            let (mut word, mut free) = (0, !busy[0]);
            let register = loop {
                let register = 64 * word + free.trailing_zeros() as usize;
                if register >= problem.budget as usize {
                    return false;
                }
                if free == 0 {
                    (word, free) = (word + 1, !busy[word + 1]);
                    continue;
                }
                let (spans, passed) = (&self.file[register], &mut passed[register]);
                while spans
                    .get(*passed as usize)
                    .is_some_and(|it| it.end <= span.start)
                {
                    *passed += 1u32;
                }
                let other = spans.get(*passed as usize).filter(|it| it.start < span.end);
                // The register is taken from now on, by this bundle or by one that has searched.
                if other.is_none_or(|it| it.start <= span.start) {
                    let end = (other.unwrap_or(&span).end / 2).min(problem.instructions as u32);
                    busy[word] |= 1 << (register % 64);
                    self.steps[end as usize].1[word] |= 1 << (register % 64);
                }
                if other.is_none() {
                    break register as u32;
                }
                free &= free - 1;
            };
            self.places[at as usize] = Some(register);
            self.footprint[0] = self.footprint[0].max(register + 1);
        }
        true
    }
}

/// Adds a span to a list in order, in which it overlaps only those of its own value.
fn occupy(spans: &mut Vec<Span>, mut span: Span) {
    if spans.last().is_none_or(|last| last.end <= span.start) {
        return spans.push(span);
    }
    let first = spans.partition_point(|it| it.end <= span.start);
    while let Some(other) = spans.get(first).filter(|it| it.start < span.end) {
        (span.start, span.end) = (span.start.min(other.start), span.end.max(other.end));
        spans.remove(first);
    }
    spans.insert(first, span);
}
