//! Decodes a program along its control flow, never to its end: data may lie among the code.
//!
//! A subroutine is decoded again for each call, so that the result is one graph. The target of a
//! computed jump is guessed from the path by which the jump was first reached, and the scalar analysis
//! then checks the guess on every path. If that fails, the walk is given [all targets](super::targets).

use mersey_gcn::{Fields, Flow, Instruction, Isa, Opcode, Operand, ScalarAlu, Sgpr, Stage};
use mersey_interface::{Cause, Diagnostic, Slot};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::calls::{Frames, MAX_CALL_DEPTH, Place, flow, longest};
use super::effects::{bound_index, is_indexed_write, scalar_writes};
use super::faults::{obstacle, obstacles_ahead};
use super::program::{
    Fault, GuestBlock, GuestInst, Jumps, MAX_INSTRUCTIONS, Program, Test, search_tree,
};
use super::source::{Base, Location, Reads, Source};
use super::targets::Targets;

/// The most instructions that all the searches for jump targets may look at.
const MAX_SEARCH: usize = 1 << 24;
/// The entries of the stack of forks.
const FORK_LEVELS: u8 = 8;
/// The dwords in a page of the map from places to instructions.
const PAGE: usize = 64;

/// The base of the place where a jump that misses all its targets leads. The offset counts the jump.
const ASTRAY: u16 = u16::MAX;
const UNKNOWN_TARGET: &str = "it may jump to a place that neither the code nor the draw names";

/// How the targets of jumps are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Guess,
    Search,
}

/// Instructions that were decoded one after the other, up to a branch or to an instruction that was known.
#[derive(Clone, Debug)]
struct Run {
    first: u32,
    /// The instructions that follow it.
    successors: SmallVec<[u32; 2]>,
    test: Option<Test>,
    /// How many forks are open on the way to it.
    forks: u8,
    /// The run that led to this one.
    parent: Option<u32>,
}

/// A program's code.
pub(crate) struct Walk<'a> {
    /// The first is the entry, and has no predecessor.
    pub blocks: &'a mut Vec<GuestBlock>,
    /// The jumps whose targets were guessed, each with its guess, in the order of their instructions.
    pub guesses: &'a [(u32, Location)],
    /// Every jump has a guess.
    pub is_whole: bool,
    pub has_barrier: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Walker {
    insts: Vec<GuestInst>,
    runs: Vec<Run>,
    frames: Frames,
    guesses: Vec<(u32, Location)>,
    is_whole: bool,
    has_barrier: bool,
    /// After a search, its result, and what of that the walk has met.
    found: Option<(Targets, Jumps)>,
    /// Places still to visit, each with the run and the successor that lead there.
    pending: Vec<(Place, u32, usize)>,
    /// For each dword, one more than the instruction that starts there.
    known: Vec<[u32; PAGE]>,
    pages: FxHashMap<(u32, u16, i32), u32>,
    /// The instructions that some edge leads to.
    leaders: Vec<u32>,
    blocks: Vec<GuestBlock>,
    /// The runs that end with a fork or with a join, each with its frame.
    forks: Vec<(usize, u32)>,
    joins: Vec<(usize, u32)>,
    fork_levels: u8,
    searched: usize,
    faults: Vec<Fault>,
    /// The code that was read behind the first fault.
    looked_ahead: Option<(Location, u32)>,
}

/// What takes the place of an instruction that cannot be translated. It counts as the longest.
pub(super) fn end(isa: Isa) -> Instruction {
    Instruction {
        opcode: Opcode::SEndpgm,
        isa,
        size: longest(isa),
        fields: Fields::ScalarAlu(ScalarAlu {
            sdst: None,
            src: [Operand::Int(0); 2],
            imm: 0,
        }),
    }
}

impl Walker {
    /// Gives `program` its instructions, and `reads` all that was read.
    pub fn walk(
        &mut self,
        source: Source<'_>,
        method: Method,
        program: &mut Program,
        reads: Option<&mut Reads>,
    ) -> Result<Walk<'_>, Diagnostic> {
        self.insts = std::mem::take(&mut program.insts);
        self.insts.clear();
        self.runs.clear();
        self.guesses.clear();
        self.known.clear();
        self.pages.clear();
        self.pending.clear();
        self.faults.clear();
        self.looked_ahead = None;
        self.leaders.clear();
        self.frames.clear();
        self.forks.clear();
        self.joins.clear();
        self.has_barrier = false;
        (self.searched, self.fork_levels, self.is_whole) = (0, 0, true);
        self.found = (method == Method::Search)
            .then(|| (Targets::of(source, &mut self.frames), Jumps::default()));

        let result = self.visit_all(&source);
        if let Some(reads) = reads {
            self.list_reads(&source, reads);
        }
        result?;
        self.cut_into_blocks();
        if let Some((targets, mut jumps)) = self.found.take() {
            self.link_switches(&jumps);
            jumps.are_pinned = !targets.pins.is_empty()
                || targets.pieces.iter().any(|it| it.0.is_in_fetch_shader());
            program.jumps = Some(Box::new(Jumps {
                bases: targets.bases,
                ..jumps
            }));
        }
        if !self.joins.is_empty() {
            self.link_joins()?;
        }
        program.insts = std::mem::take(&mut self.insts);
        (program.faults, program.fork_levels) =
            (std::mem::take(&mut self.faults), self.fork_levels);
        Ok(Walk {
            blocks: &mut self.blocks,
            guesses: &self.guesses,
            is_whole: self.is_whole,
            has_barrier: self.has_barrier,
        })
    }

    fn visit_all(&mut self, source: &Source<'_>) -> Result<(), Diagnostic> {
        self.run(source, Place::ENTRY, None)?;
        while let Some((place, run, slot)) = self.pending.pop() {
            let page = self.page(place);
            let known = self.known[page][index_in_page(place)].checked_sub(1);
            let inst = known.unwrap_or(self.insts.len() as u32);
            self.runs[run as usize].successors[slot] = inst;
            self.leaders.push(inst);
            match known {
                Some(inst) => self.arrive_again(run as usize, inst),
                None => self.run(source, place, Some(run))?,
            }
        }
        Ok(())
    }

    fn list_reads(&self, source: &Source<'_>, reads: &mut Reads) {
        let decoded = self.insts.iter();
        let mut pieces = Vec::from_iter(decoded.map(|it| (it.location, 4 * u32::from(it.size))));
        pieces.extend(&self.looked_ahead);
        if let Some((targets, _)) = &self.found {
            pieces.extend(&targets.pieces);
            pieces.extend(targets.code.iter().map(|(&start, &bytes)| (start, bytes)));
            reads.pins.extend(&targets.pins);
        }
        source.list_spans(pieces, self.bases(), &mut reads.spans);
    }

    fn bases(&self) -> &[Base] {
        self.found.as_ref().map_or(&[], |it| &it.0.bases)
    }

    fn forks_after(&self, run: usize) -> u8 {
        let ends_with =
            |runs: &[(usize, u32)]| u8::from(runs.binary_search_by_key(&run, |it| it.0).is_ok());
        (self.runs[run].forks + ends_with(&self.forks))
            .saturating_sub(ends_with(&self.joins))
            .min(FORK_LEVELS)
    }

    /// A join is taken to close a fork. Code that is reached with more of them open than the first
    /// time may fill the whole stack.
    fn arrive_again(&mut self, from: usize, inst: u32) {
        let known = self.runs.partition_point(|run| run.first <= inst) - 1;
        if self.forks_after(from) > self.runs[known].forks {
            self.fork_levels = FORK_LEVELS;
        }
    }

    fn page(&mut self, Place { frame, location }: Place) -> usize {
        let page = location.offset.div_euclid(4 * PAGE as i32);
        let key = (frame, location.base, page);
        *self.pages.entry(key).or_insert_with(|| {
            self.known.push([0; PAGE]);
            self.known.len() as u32 - 1
        }) as usize
    }

    fn run(
        &mut self,
        source: &Source<'_>,
        place: Place,
        parent: Option<u32>,
    ) -> Result<(), Diagnostic> {
        let first = self.insts.len() as u32;
        self.runs.push(Run {
            first,
            successors: SmallVec::new(),
            test: None,
            forks: parent.map_or(0, |parent| self.forks_after(parent as usize)),
            parent,
        });
        if place.location.base == ASTRAY {
            let jump = self.insts[place.location.offset as usize / 4];
            self.insts.push(jump);
            self.end_at_fault(jump.diagnose(Cause::UnknownJump, UNKNOWN_TARGET));
            return Ok(());
        }
        let mut next = Some(place);
        while let Some(place) = next {
            next = self.straight(source, place)?;
        }
        Ok(())
    }

    /// Makes the newest instruction a fault, at which the wave ends.
    #[cold]
    fn end_at_fault(&mut self, diagnostic: Diagnostic) -> Option<Place> {
        let inst = self.insts.len() - 1;
        self.insts[inst].instruction = end(self.insts[inst].isa);
        self.faults.push(Fault {
            inst: inst as u32,
            diagnostic,
            behind: Vec::new(),
            guard: None,
        });
        None
    }

    #[cold]
    fn refuse(&mut self, cause: Cause, message: impl Into<String>) -> Option<Place> {
        self.end_at_fault(self.insts[self.insts.len() - 1].diagnose(cause, message))
    }

    /// Decodes from `place` up to a change of flow. Gives where the same run goes on, if it does.
    fn straight(&mut self, source: &Source<'_>, place: Place) -> Result<Option<Place>, Diagnostic> {
        let mut words = source.words_at(place.location, self.bases());
        let (mut place, mut page) = (place, self.page(place));
        let (run, longest) = (self.runs.len() - 1, usize::from(longest(source.guest.isa)));
        loop {
            let location = place.location;
            if let Some(inst) = self.known[page][index_in_page(place)].checked_sub(1) {
                self.runs[run].successors.push(inst);
                self.leaders.push(inst);
                self.arrive_again(run, inst);
                return Ok(None);
            }
            if self.insts.len() >= MAX_INSTRUCTIONS {
                let message = format!("the program has more than {MAX_INSTRUCTIONS} instructions");
                return Err(location.diagnose(Cause::Limit, message));
            }
            if words.len() < longest {
                // The next mapping may start right where this one ends.
                words = source.words_at(location, self.bases());
            }
            let known = &mut self.known[page][index_in_page(place)..];
            let room = known.len().min(MAX_INSTRUCTIONS - self.insts.len());
            let (dwords, fault) = decode_some(
                source,
                (words, location),
                &mut known[..room],
                &mut self.insts,
            );
            let GuestInst {
                instruction,
                location,
                ..
            } = self.insts[self.insts.len() - 1];
            if let Some(why) = fault {
                return Ok(self.end_at_fault(location.diagnose(Cause::BadCode, why)));
            }

            let next = place.plus(dwords as i64);
            (place, words) = (Place { location, ..place }, &words[dwords..]);
            match instruction.fields {
                Fields::VectorAlu(_) => {}
                Fields::ScalarAlu(_) => {
                    self.has_barrier |= instruction.opcode == Opcode::SBarrier;
                    if is_indexed_write(instruction.opcode) {
                        bound_index(&mut self.insts[self.runs[run].first as usize..]);
                    }
                    match flow(&instruction) {
                        Flow::Next => {}
                        flow => return Ok(self.follow(source, flow, place, next)),
                    }
                }
                Fields::ScalarMemory(_) => {
                    if let Some((targets, jumps)) = &mut self.found
                        && let Some(table) = targets.tables.get(&place)
                    {
                        let entries = table.locations.iter().map(|&it| (it, Slot(0)));
                        jumps
                            .tables
                            .insert(self.insts.len() as u32 - 1, entries.collect());
                    }
                }
                _ if let Some((cause, why)) = obstacle(&instruction, source.stage) => {
                    self.refuse(cause, why);
                    if let [first] = &mut self.faults[..] {
                        let bytes =
                            obstacles_ahead(source, words, next.location, &mut first.behind);
                        self.looked_ahead = Some((next.location, bytes));
                    }
                    return Ok(None);
                }
                _ => {}
            }
            place = next;
            if index_in_page(place) < longest {
                page = self.page(place);
            }
        }
    }

    /// Follows the newest instruction, which is at `from` and ends at `next`.
    fn follow(
        &mut self,
        source: &Source<'_>,
        flow: Flow,
        from: Place,
        next: Place,
    ) -> Option<Place> {
        match flow {
            Flow::Jump(dwords) => Some(from.plus(dwords)),
            Flow::Branch(condition, dwords) => {
                self.branch(Test::Guest(condition), &[from.plus(dwords), next])
            }
            Flow::Call(_, dwords) => self.jump(flow, next, &[from.plus(dwords).location], false),
            Flow::HalfWave(dwords) => self.branch(Test::Leaps, &[from.plus(dwords), next]),
            Flow::Fork(dwords) => {
                let target = match (dwords, self.insts[self.insts.len() - 1].fields) {
                    (None, Fields::ScalarAlu(alu)) => Place {
                        location: self.guess_target(source, alu.src[1])?,
                        ..next
                    },
                    _ => from.plus(dwords.unwrap_or(0)),
                };
                self.forks.push((self.runs.len() - 1, next.frame));
                self.fork_levels = self.fork_levels.max(self.forks_after(self.runs.len() - 1));
                self.branch(Test::Leaps, &[target, next])
            }
            Flow::Join => {
                self.joins.push((self.runs.len() - 1, next.frame));
                self.branch(Test::Leaps, &[next])
            }
            Flow::SetPc(target) | Flow::SwapPc { target, .. } => {
                let (targets, is_open): (SmallVec<[Location; 1]>, _) = match &self.found {
                    None => ([self.guess_target(source, target)?].into(), false),
                    Some((targets, _)) => match targets.jumps.get(&from) {
                        Some(it) => (it.locations.iter().copied().collect(), it.is_open),
                        None => (SmallVec::new(), true),
                    },
                };
                self.jump(flow, next, &targets, is_open)
            }
            _ => None,
        }
    }

    /// Follows the newest instruction to some targets. If it `is_open`, it may miss them all.
    fn jump(
        &mut self,
        flow: Flow,
        next: Place,
        targets: &[Location],
        is_open: bool,
    ) -> Option<Place> {
        let places = targets.iter().map(|&it| self.frames.follow(flow, next, it));
        let Some(mut places): Option<SmallVec<[Place; 1]>> = places.collect() else {
            return self.refuse(
                Cause::Limit,
                format!("calls nest more than {MAX_CALL_DEPTH} deep"),
            );
        };
        let inst = self.insts.len() as u32 - 1;
        match (&places[..], is_open) {
            ([], true) => return self.refuse(Cause::UnknownJump, UNKNOWN_TARGET),
            // With no target, no wave gets here.
            ([] | [_], false) => return places.pop(),
            (_, true) => places.push(Place {
                location: Location {
                    base: ASTRAY,
                    offset: 4 * inst as i32,
                },
                ..next
            }),
            _ => {}
        }
        let named = places
            .iter()
            .map(|it| Some(it.location).filter(|it| it.base != ASTRAY));
        self.found
            .as_mut()?
            .1
            .switches
            .insert(inst, named.collect());
        self.branch(Test::SelectorBelow(0), &places)
    }

    /// Ends the newest run, which goes on at each of `places`.
    fn branch(&mut self, test: Test, places: &[Place]) -> Option<Place> {
        let run = self.runs.len() - 1;
        self.runs[run].test = Some(test);
        self.runs[run].successors.resize(places.len(), 0);
        for (&place, slot) in places.iter().zip(0..) {
            self.pending.push((place, run as u32, slot));
        }
        None
    }

    /// Leads each jump that has several targets through a tree of tests.
    fn link_switches(&mut self, jumps: &Jumps) {
        for &inst in jumps.switches.keys() {
            let at = self.block_of(inst) as usize;
            let targets = std::mem::take(&mut self.blocks[at].successors);
            let root = search_tree(&targets, 0, Test::SelectorBelow, &mut |block| {
                self.blocks.push(block);
                self.blocks.len() as u32 - 1
            });
            let insts = self.blocks[at].insts.clone();
            self.blocks[at] = GuestBlock {
                insts,
                ..self.blocks.remove(root as usize)
            };
        }
    }

    /// Lets each join go on to either side of any fork in its routine, through a chain of tests.
    fn link_joins(&mut self) -> Result<(), Diagnostic> {
        let mut chains: FxHashMap<u32, u32> = FxHashMap::default();
        for &(run, frame) in &self.forks {
            for &side in &self.runs[run].successors {
                let test = Test::ResumesAt(self.insts[side as usize].location);
                let side = self.block_of(side);
                let chain = chains.entry(frame).or_insert(side);
                if *chain != side {
                    self.blocks.push(GuestBlock::branch(test, [side, *chain]));
                    *chain = self.blocks.len() as u32 - 1;
                }
            }
        }
        for &(run, frame) in &self.joins {
            let join = self
                .runs
                .get(run + 1)
                .map_or(self.insts.len() as u32, |next| next.first)
                - 1;
            let Some(&chain) = chains.get(&frame) else {
                let message = "there is no fork in the same routine";
                return Err(self.insts[join as usize].diagnose(Cause::UnknownJump, message));
            };
            // The chain may be no more than the next instruction, so it gets a block of its own.
            let (block, link) = (self.block_of(join) as usize, self.blocks.len() as u32);
            self.blocks.push(GuestBlock::jump(chain));
            self.blocks[block].successors.insert(0, link);
            self.blocks[block].test = Some(Test::Leaps);
        }
        Ok(())
    }

    /// The block that holds an instruction.
    fn block_of(&self, inst: u32) -> u32 {
        let leader = self.leaders.partition_point(|&leader| leader <= inst) as u32 - 1;
        leader + u32::from(self.blocks[0].insts.is_empty())
    }

    /// Without a guess, the newest instruction becomes a fault.
    fn guess_target(&mut self, source: &Source<'_>, to: Operand) -> Option<Location> {
        let found = match to {
            Operand::Sgpr(register) => self
                .trace_back(source, register)
                .filter(|it| it.offset % 4 == 0),
            _ => None,
        };
        match found {
            Some(location) => self.guesses.push((self.insts.len() as u32 - 1, location)),
            None => {
                self.is_whole = false;
                self.refuse(Cause::UnknownJump, UNKNOWN_TARGET);
            }
        }
        found
    }

    /// Goes back from the newest instruction to find what address `register` holds the low half of.
    fn trace_back(&mut self, source: &Source<'_>, mut register: Sgpr) -> Option<Location> {
        let (mut run, mut end) = (Some(self.runs.len() - 1), self.insts.len() - 1);
        let mut offset = 0i32;
        while let Some(at) = run {
            let insts = &self.insts[self.runs[at].first as usize..end];
            let writes = |inst: &&GuestInst| scalar_writes(inst, FORK_LEVELS).contains(register);
            let Some(found) = insts.iter().rposition(|inst| writes(&inst)) else {
                self.searched += insts.len() + 1;
                run = self.runs[at].parent.map(|parent| parent as usize);
                end = run.map_or(0, |parent| self.runs[parent + 1].first as usize);
                (self.searched < MAX_SEARCH).then_some(())?;
                continue;
            };
            self.searched += insts.len() - found;
            end -= insts.len() - found;
            let (instruction, location) = (insts[found].instruction, insts[found].location);
            let Fields::ScalarAlu(alu) = instruction.fields else {
                return None;
            };
            (alu.sdst == Some(register) && self.searched < MAX_SEARCH).then_some(())?;
            let (source, added) = match (instruction.opcode, alu.src) {
                (Opcode::SGetpcB64 | Opcode::SSwappcB64 | Opcode::SCallB64, _) => {
                    return Some(location.plus(4 * i32::from(instruction.size)).plus(offset));
                }
                (Opcode::SMovB32 | Opcode::SMovB64, [Operand::Sgpr(source), _]) => (source, 0),
                (
                    Opcode::SAddU32 | Opcode::SAddI32 | Opcode::SAddkI32,
                    [Operand::Sgpr(source), added] | [added, Operand::Sgpr(source)],
                ) => (source, added.constant32()?),
                (Opcode::SSubU32 | Opcode::SSubI32, [Operand::Sgpr(source), taken]) => {
                    (source, taken.constant32()?.wrapping_neg())
                }
                _ => return None,
            };
            register = source;
            offset = offset.wrapping_add_unsigned(added);
        }
        let root = |sgpr| source.sgpr_roots().find(|it| it.0 == sgpr).map(|it| it.1);
        let base = root(register.plus(1)).and(root(register))?.into();
        Some(Location { base, offset })
    }

    /// Cuts the runs wherever an edge leads into one.
    fn cut_into_blocks(&mut self) {
        self.blocks.clear();
        // The entry is a block of its own if the first instruction is also the target of an edge.
        let loops_to_entry = self.leaders.contains(&0);
        if loops_to_entry {
            self.blocks.push(GuestBlock::jump(1));
        }
        self.leaders.push(0);
        self.leaders.sort_unstable();
        self.leaders.dedup();
        let block_of = |inst: u32| {
            self.leaders.partition_point(|&leader| leader < inst) as u32 + u32::from(loops_to_entry)
        };

        let all = self.insts.len() as u32;
        let mut later_runs = &self.runs[1..];
        let mut run = &self.runs[0];
        for (at, &first) in self.leaders.iter().enumerate() {
            let end = self.leaders.get(at + 1).copied().unwrap_or(all);
            let mut block = GuestBlock {
                insts: first..end,
                ..GuestBlock::default()
            };
            if end == later_runs.first().map_or(all, |next| next.first) {
                block
                    .successors
                    .extend(run.successors.iter().map(|&inst| block_of(inst)));
                block.successors.dedup();
                block.test = run.test.filter(|_| block.successors.len() == 2);
                run = later_runs.split_off_first().unwrap_or(run);
            } else {
                block.successors.push(self.blocks.len() as u32 + 1);
            }
            self.blocks.push(block);
        }
    }
}

/// Whether the walk has nothing to do for an instruction but to go on.
#[inline(always)]
fn is_uneventful(inst: &GuestInst, stage: Stage) -> bool {
    match inst.fields {
        Fields::VectorAlu(_) => true,
        Fields::ScalarAlu(_) => {
            !is_indexed_write(inst.opcode)
                && inst.opcode != Opcode::SBarrier
                && flow(inst) == Flow::Next
        }
        Fields::ScalarMemory(_) => false,
        _ => obstacle(inst, stage).is_none(),
    }
}

/// Decodes an instruction into `insts`, and goes on while they are uneventful.
/// It notes each in `known`, and stops before one that is there. Gives the dwords that it has passed,
/// and what is wrong with the last instruction.
#[inline(never)]
fn decode_some(
    source: &Source<'_>,
    (words, start): (&[[u8; 4]], Location),
    known: &mut [u32],
    insts: &mut Vec<GuestInst>,
) -> (usize, Option<String>) {
    let (mut at, longest) = (0, usize::from(longest(source.guest.isa)));
    loop {
        let location = start.plus(4 * at as i32);
        known[at] = insts.len() as u32 + 1;
        match source.decode(&words[at..]) {
            Ok(ref instruction) => insts.push(GuestInst::new(*instruction, location)),
            Err(why) => {
                insts.push(GuestInst::new(end(source.guest.isa), location));
                let nothing = "control reaches an address where there is no code";
                return (
                    at,
                    Some(if words.is_empty() {
                        nothing.into()
                    } else {
                        why.to_string()
                    }),
                );
            }
        }
        let last = &insts[insts.len() - 1];
        at += usize::from(last.size);
        let is_new = known.get(at) == Some(&0) && at + longest <= words.len();
        if !(is_new && is_uneventful(last, source.stage)) {
            return (at, None);
        }
    }
}

fn index_in_page(place: Place) -> usize {
    (place.location.offset >> 2) as usize % PAGE
}
