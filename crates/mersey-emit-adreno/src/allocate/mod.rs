//! Register allocation. Each bundle takes the lowest row of registers that is free wherever it is
//! live: vectors first, and then in the order of their starts. If some find none, the shortest get
//! to choose first, and the rest are spilled.
//!
//! Afterwards every cell is a register, and the copies within a register are gone.

mod coalesce;
mod liveness;
mod spill;

use mersey_adreno_isa::Register;
use mersey_interface::Cause;
use mersey_interface::adreno::{Generation, Program};
use mersey_ir::Diagnostic;

use self::coalesce::{Bundle, Bundles, clash};
use self::liveness::{Liveness, Span};
use crate::code::{Action, Cell, Code, FIRST_HALF, FIRST_VIRTUAL, Home};

/// How often groups may be spilled before all that is left has a register.
const MAX_ROUNDS: u32 = 12;
/// The most private memory of a lane.
const MAX_PRIVATE_BYTES: u32 = 127 << 10;

#[derive(Debug, Default)]
pub(crate) struct Allocator {
    liveness: Liveness,
    bundles: Bundles,
    /// The spans that each register holds, in order.
    file: Vec<Vec<Span>>,
    /// For each register, the span that last was in a bundle's way. It is mostly in the next one's too.
    obstacles: Vec<Span>,
    queue: Vec<(u64, u32)>,
    /// The first register of each bundle.
    places: Vec<Option<Cell>>,
}

/// The order in which bundles choose.
#[derive(Clone, Copy)]
enum Turn {
    ByStart,
    ByLength,
}

fn rank(bundle: &Bundle, turn: Turn) -> Option<u64> {
    let spans = || bundle.columns.iter().flatten();
    let start = spans().map(|it| it.start).min()?;
    let (class, key) = match (bundle.home, turn) {
        (Home::Fixed(_), _) => (0, 0),
        _ if bundle.is_low => (0, 1),
        (Home::Registers, Turn::ByLength) => (1 + u64::from(bundle.columns.len() == 1), start),
        (_, Turn::ByLength) => (
            3,
            spans()
                .map(|it| it.end - it.start)
                .fold(0, u32::saturating_add),
        ),
        (_, Turn::ByStart) => (1 + u64::from(bundle.columns.len() == 1), start),
    };
    Some(class << 32 | u64::from(key))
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
            self.bundles.build(code, &self.liveness);
            if [Turn::ByStart, Turn::ByLength]
                .into_iter()
                .any(|turn| self.place(turn, budget, program.generation))
            {
                break;
            }
            if program.generation == Generation::A4xx {
                return Err(limit(&format!(
                    "it needs more than the {} registers that an a4xx leaves to a lane, which has no \
                     memory to spill to",
                    budget / 4
                )));
            }
            let home = |group: &crate::code::Group| {
                let (bundle, _) = self.bundles.find(code, group.first);
                let is_homeless = self.places[bundle].is_none()
                    && self.bundles.0[bundle]
                        .columns
                        .iter()
                        .any(|it| !it.is_empty());
                (is_homeless && group.home == Home::Anywhere).then(|| {
                    program.private_bytes += 4 * u32::from(group.count);
                    program.private_bytes - 4 * u32::from(group.count)
                })
            };
            let homes = Vec::from_iter(code.groups.iter().map(home));
            if round == MAX_ROUNDS || homes.iter().all(Option::is_none) {
                return Err(limit(
                    "it needs more registers at once than its workgroup leaves to a lane",
                ));
            }
            spill::spill(code, &homes);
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

    /// Whether every bundle found its registers.
    fn place(&mut self, turn: Turn, budget: u32, generation: Generation) -> bool {
        self.file.resize_with(FIRST_VIRTUAL as usize, Vec::new);
        self.file.iter_mut().for_each(Vec::clear);
        self.obstacles.clear();
        self.obstacles
            .resize(FIRST_VIRTUAL as usize, Span::default());
        self.places.clear();
        self.places.resize(self.bundles.0.len(), None);
        self.queue.clear();
        let bundles = self.bundles.0.iter().zip(0..);
        let ranked = bundles.filter_map(|(it, at)| Some((rank(it, turn)?, at)));
        self.queue.extend(ranked);
        self.queue.sort_unstable();
        let mut fits = true;
        for &(_, at) in &self.queue {
            let bundle = &self.bundles.0[at as usize];
            let width = bundle.columns.len() as u32;
            let allowed = match (bundle.home, bundle.is_half, generation) {
                (Home::Fixed(first), ..) => first.into()..u32::from(first) + width,
                _ if bundle.is_low => 0..64,
                (_, true, Generation::A4xx) => FIRST_HALF..FIRST_VIRTUAL,
                // Only these have numbers as halves.
                (_, true, _) => 0..budget.min(Register::SHARED / 2),
                _ => 0..budget,
            };
            let probe = bundle.columns[0].first().copied().unwrap_or_default();
            let place = (allowed.start..(allowed.end + 1).saturating_sub(width)).find(|&first| {
                let obstacle = &mut self.obstacles[first as usize];
                if obstacle.start < probe.end
                    && probe.start < obstacle.end
                    && obstacle.value != probe.value
                {
                    return false;
                }
                let mut columns = bundle.columns.iter().zip(first as usize..);
                columns.all(|(few, at)| {
                    let found = clash(few, &self.file[at]);
                    found.inspect(|&it| self.obstacles[at] = it).is_none()
                })
            });
            for (few, many) in place
                .into_iter()
                .flat_map(|first| bundle.columns.iter().zip(first as usize..))
            {
                few.iter()
                    .for_each(|&span| occupy(&mut self.file[many], span));
            }
            self.places[at as usize] = place;
            fits &= place.is_some();
            // Only the last turn needs to know all that are left over.
            if !fits && matches!(turn, Turn::ByStart) {
                break;
            }
        }
        fits
    }

    fn rewrite(&mut self, code: &mut Code, program: &mut Program) {
        let is_merged = program.generation == Generation::A6xx;
        let mut insts = std::mem::take(&mut code.insts);
        self.liveness.idle.sort_unstable();
        let (mut idle, mut at) = (self.liveness.idle.iter().peekable(), 0);
        insts.retain_mut(|inst| {
            at += 1;
            if idle.next_if_eq(&&(at - 1)).is_some() {
                return false;
            }
            for operand in inst
                .sources
                .iter_mut()
                .chain([&mut inst.destination])
                .filter(|it| it.cells().start >= FIRST_VIRTUAL)
            {
                let (bundle, column) = self.bundles.find(code, operand.number);
                operand.number = self.places[bundle].unwrap_or(0) + column as Cell;
            }
            match inst.action {
                Action::Enter(input) => {
                    program.inputs[input as usize].register =
                        crate::encode::number(inst.destination, is_merged)
                }
                Action::Leave(output) => {
                    program.outputs[output as usize].register =
                        crate::encode::number(inst.sources[0], is_merged)
                }
                _ => return !(inst.is_copy() && inst.destination.number == inst.sources[0].number),
            }
            false
        });
        code.insts = insts;
        let footprint = |file: &[Vec<Span>]| {
            file.iter()
                .rposition(|it| !it.is_empty())
                .map_or(0, |last| last as u32 / 4 + 1)
        };
        program.full_registers = footprint(&self.file[..Register::SHARED as usize]);
        program.half_registers = footprint(&self.file[FIRST_HALF as usize..]);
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
