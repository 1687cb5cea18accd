//! Decodes a program along its control flow, never to its end: data may lie among the code.
//!
//! A subroutine is decoded again for each call, so that the result is one graph. The target of a
//! computed jump is guessed from the path by which the jump was first reached; the scalar analysis
//! then checks the guess on every path.

use mersey_gcn::{BranchCondition, Fields, Flow, Guest, Opcode, Operand, Sgpr, Stage};
use mersey_interface::{Cause, Diagnostic, Memory};
use mersey_resolve::{PROGRAM_ADDRESS, Roots};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::effects::{bound_index, is_indexed_write, scalar_writes};
use super::program::{GuestBlock, GuestInst, Location, MAX_INSTRUCTIONS, Span, Test, diagnose_at};

/// The deepest that calls may nest.
const MAX_CALL_DEPTH: u32 = 16;
/// The most instructions that all the searches for jump targets may look at.
const MAX_SEARCH: usize = 1 << 24;
/// The entries of the stack of forks.
const FORK_LEVELS: u8 = 8;
/// The dwords in a page of the map from places to instructions.
const PAGE: usize = 64;

/// A call in progress. Frame 0 is the program itself.
#[derive(Clone, Copy, Debug)]
struct Frame {
    caller: u32,
    returns_to: Option<Location>,
    depth: u32,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    frame: u32,
    location: Location,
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
    /// The computed jumps, each with its guessed target, in the order of their instructions.
    pub jumps: &'a [(u32, Location)],
    pub fork_levels: u8,
}

#[derive(Debug, Default)]
pub(crate) struct Walker {
    insts: Vec<GuestInst>,
    runs: Vec<Run>,
    frames: Vec<Frame>,
    jumps: Vec<(u32, Location)>,
    /// Places still to visit, each with the run and the successor that lead there.
    pending: Vec<(Place, u32, usize)>,
    /// For each dword, one more than the instruction that starts there.
    known: Vec<[u32; PAGE]>,
    pages: FxHashMap<(u32, u8, i32), u32>,
    /// The instructions that some edge leads to.
    leaders: Vec<u32>,
    blocks: Vec<GuestBlock>,
    /// The runs that end with a fork or with a join, each with its frame.
    forks: Vec<(usize, u32)>,
    joins: Vec<(usize, u32)>,
    fork_levels: u8,
    searched: usize,
    /// The places at which decoding failed.
    undecoded: Vec<Location>,
    errors: Vec<Diagnostic>,
}

/// The memory that code is read from.
pub(crate) struct Source<'a> {
    pub guest: &'static Guest,
    pub roots: &'a Roots,
    pub user_sgprs: u8,
    pub memory: &'a dyn Memory,
}

impl<'a> Source<'a> {
    fn words_at(&self, location: Location) -> &'a [[u8; 4]] {
        let base = usize::from(location.base);
        let address = self.guest.pointer(self.roots[base], self.roots[base + 1]);
        self.memory
            .bytes_at(address.wrapping_add_signed(location.offset.into()))
            .as_chunks()
            .0
    }
}

impl Walker {
    /// `insts` becomes the instructions, and `spans` is given the code that was read.
    pub fn walk(
        &mut self,
        source: Source<'_>,
        insts: &mut Vec<GuestInst>,
        spans: Option<(Stage, &mut Vec<Span>)>,
    ) -> Result<Walk<'_>, Vec<Diagnostic>> {
        self.insts = std::mem::take(insts);
        self.insts.clear();
        self.runs.clear();
        self.jumps.clear();
        self.known.clear();
        self.pages.clear();
        self.undecoded.clear();
        self.leaders.clear();
        self.frames.clear();
        self.frames.push(Frame {
            caller: 0,
            returns_to: None,
            depth: 0,
        });
        self.forks.clear();
        self.joins.clear();
        (self.searched, self.fork_levels) = (0, 0);

        let entry = Place {
            frame: 0,
            location: Location {
                base: PROGRAM_ADDRESS,
                offset: 0,
            },
        };
        self.run(&source, entry, None);
        while let Some((place, run, slot)) = self.pending.pop() {
            let page = self.page(place);
            let known = self.known[page][index_in_page(place)].checked_sub(1);
            let inst = known.unwrap_or(self.insts.len() as u32);
            self.runs[run as usize].successors[slot] = inst;
            self.leaders.push(inst);
            match known {
                Some(inst) => self.arrive_again(run as usize, inst),
                None => self.run(&source, place, Some(run)),
            }
        }
        if let Some((stage, spans)) = spans {
            self.list_spans(source.guest, stage, spans);
        }
        if !self.errors.is_empty() {
            return Err(std::mem::take(&mut self.errors));
        }
        self.cut_into_blocks();
        if !self.joins.is_empty() {
            self.link_joins()?;
        }
        *insts = std::mem::take(&mut self.insts);
        Ok(Walk {
            blocks: &mut self.blocks,
            jumps: &self.jumps,
            fork_levels: self.fork_levels,
        })
    }

    fn list_spans(&self, guest: &'static Guest, stage: Stage, spans: &mut Vec<Span>) {
        let decoded = self
            .insts
            .iter()
            .map(|inst| (inst.location, 4 * u32::from(inst.size)));
        let mut pieces =
            Vec::from_iter(decoded.chain(self.undecoded.iter().map(|&start| (start, 8))));
        pieces.sort_unstable_by_key(|(start, _)| (start.base, start.offset));
        for (start, bytes) in pieces {
            let distance = |span: &Span| start.offset.abs_diff(span.start.offset);
            match spans.last_mut() {
                Some(last)
                    if (last.stage, last.start.base) == (stage, start.base)
                        && distance(last) <= last.bytes =>
                {
                    last.bytes = last.bytes.max(distance(last) + bytes);
                }
                _ => spans.push(Span {
                    guest,
                    stage,
                    start,
                    bytes,
                }),
            }
        }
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

    fn run(&mut self, source: &Source<'_>, place: Place, parent: Option<u32>) {
        let first = self.insts.len() as u32;
        self.runs.push(Run {
            first,
            successors: SmallVec::new(),
            test: None,
            forks: parent.map_or(0, |parent| self.forks_after(parent as usize)),
            parent,
        });
        let mut next = Some(place);
        while let Some(place) = next {
            next = self.straight(source, place).unwrap_or_else(|error| {
                if error.cause == Cause::Limit {
                    self.pending.clear();
                }
                self.errors.push(error);
                None
            });
        }
    }

    /// Decodes from `place` up to a change of flow. Gives where the same run goes on, if it does.
    fn straight(&mut self, source: &Source<'_>, place: Place) -> Result<Option<Place>, Diagnostic> {
        let mut words = source.words_at(place.location);
        let (mut place, mut page) = (place, self.page(place));
        let run = self.runs.len() - 1;
        loop {
            let location = place.location;
            let known = &mut self.known[page][index_in_page(place)];
            if let Some(inst) = known.checked_sub(1) {
                self.runs[run].successors.push(inst);
                self.leaders.push(inst);
                self.arrive_again(run, inst);
                return Ok(None);
            }
            if self.insts.len() == MAX_INSTRUCTIONS {
                let message = format!("the program has more than {MAX_INSTRUCTIONS} instructions");
                return Err(diagnose_at(location, Cause::Limit, message));
            }
            if words.len() < 2 {
                // The next mapping may start right where this one ends.
                words = source.words_at(location);
            }
            let instruction = match *words {
                [] => Err("control reaches an address where there is no code".to_string()),
                [only] => source
                    .guest
                    .isa
                    .decode(&[u32::from_le_bytes(only)])
                    .map_err(|error| error.to_string()),
                [a, b, ..] => source
                    .guest
                    .isa
                    .decode(&[a, b].map(u32::from_le_bytes))
                    .map_err(|e| e.to_string()),
            };
            let instruction = instruction.map_err(|why| {
                self.undecoded.push(location);
                diagnose_at(location, Cause::BadCode, why)
            })?;
            self.insts.push(GuestInst {
                instruction,
                location,
                descriptor: None,
                words: None,
                last_index: u8::MAX,
                is_late: false,
                ring: None,
            });
            *known = self.insts.len() as u32;

            place.location = location.plus(4 * i32::from(instruction.size));
            if matches!(instruction.fields, Fields::ScalarAlu(_)) {
                if is_indexed_write(instruction.opcode) {
                    bound_index(&mut self.insts[self.runs[run].first as usize..]);
                }
                match instruction.flow(0) {
                    Flow::Next | Flow::Branch(BranchCondition::Debug, _) => {}
                    flow => return self.follow(source, flow, location, place),
                }
            }
            words = &words[usize::from(instruction.size)..];
            if index_in_page(place) < 2 {
                page = self.page(place);
            }
        }
    }

    /// Follows the newest instruction, which is at `from` and ends at `next`.
    fn follow(
        &mut self,
        source: &Source<'_>,
        flow: Flow,
        from: Location,
        next: Place,
    ) -> Result<Option<Place>, Diagnostic> {
        let near = |dwords: i64| Place {
            location: from.plus(4 * dwords as i32),
            ..next
        };
        let inst = self.insts[self.insts.len() - 1];
        let frame = self.frames[next.frame as usize];
        Ok(match flow {
            Flow::End => None,
            Flow::Jump(dwords) => Some(near(dwords)),
            Flow::Branch(condition, dwords) => {
                self.branch(Test::Guest(condition), &[near(dwords), next])
            }
            Flow::Fork(dwords) => {
                let target = match (dwords, inst.fields) {
                    (None, Fields::ScalarAlu(alu)) => Place {
                        location: self.guess_target(source, alu.src[1])?,
                        ..next
                    },
                    _ => near(dwords.unwrap_or(0)),
                };
                self.forks.push((self.runs.len() - 1, next.frame));
                self.fork_levels = self.fork_levels.max(self.forks_after(self.runs.len() - 1));
                self.branch(Test::Leaps, &[target, next])
            }
            Flow::Join => {
                self.joins.push((self.runs.len() - 1, next.frame));
                self.branch(Test::Leaps, &[next])
            }
            Flow::SetPc(target) => {
                let location = self.guess_target(source, target)?;
                let returns = frame.returns_to == Some(location);
                Some(Place {
                    frame: if returns { frame.caller } else { next.frame },
                    location,
                })
            }
            Flow::SwapPc { target, .. } => {
                let location = self.guess_target(source, target)?;
                if frame.returns_to == Some(location) {
                    return Ok(Some(Place {
                        frame: frame.caller,
                        location,
                    }));
                }
                if frame.depth == MAX_CALL_DEPTH {
                    let message = format!("calls nest more than {MAX_CALL_DEPTH} deep");
                    return Err(inst.diagnose(Cause::Limit, message));
                }
                let (returns_to, depth) = (Some(next.location), frame.depth + 1);
                self.frames.push(Frame {
                    caller: next.frame,
                    returns_to,
                    depth,
                });
                Some(Place {
                    frame: self.frames.len() as u32 - 1,
                    location,
                })
            }
            _ => {
                let message = "not translated: it is for trap handlers";
                return Err(inst.diagnose(Cause::UnsupportedInstruction, message));
            }
        })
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

    /// Lets each join go on to either side of any fork in its routine, through a chain of tests.
    fn link_joins(&mut self) -> Result<(), Vec<Diagnostic>> {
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
                return Err(vec![
                    self.insts[join as usize].diagnose(Cause::UnknownJump, message),
                ]);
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

    fn guess_target(&mut self, source: &Source<'_>, to: Operand) -> Result<Location, Diagnostic> {
        let jump = self.insts.len() - 1;
        let found = match to {
            Operand::Sgpr(register) => self.search(source, register),
            _ => None,
        };
        let location = found
            .filter(|location| location.offset % 4 == 0)
            .ok_or_else(|| {
                let message =
                    "the target is neither a place in the code nor a pointer in user data";
                self.insts[jump].diagnose(Cause::UnknownJump, message)
            })?;
        self.jumps.push((jump as u32, location));
        Ok(location)
    }

    /// Goes back from the newest instruction to find what address `register` holds the low half of.
    fn search(&mut self, source: &Source<'_>, mut register: Sgpr) -> Option<Location> {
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
                (Opcode::SGetpcB64 | Opcode::SSwappcB64, _) => {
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
        (register.0 + 1 < source.user_sgprs).then_some(Location {
            base: register.0,
            offset,
        })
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

fn index_in_page(place: Place) -> usize {
    (place.location.offset >> 2) as usize % PAGE
}
