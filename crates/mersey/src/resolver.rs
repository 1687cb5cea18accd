//! The first call of every draw.

use std::collections::hash_map::Entry;
use std::ops::Range;

use mersey_lift::Analyser;
use mersey_resolve::{AnyRegisters, program_address};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::code::{Code, setup};
use crate::draw::{Current, Resolved};
use crate::{Draw, Memory, Profile, Registers, Stage, Work};

/// Finds the programs, descriptors and constants of draws. Keep one on each thread that records
/// them.
///
/// It analyses a program when it first meets it. At each later draw it compares the code with what
/// it analysed, unless it is told to [trust it](Self::trust_code).
#[derive(Debug)]
pub struct Resolver {
    last: Resolved,
    pub(crate) analyser: Analyser,
    /// The programs at each address, with the last one that was run first.
    by_address: FxHashMap<u64, SmallVec<[u32; 4]>>,
    trusts_code: bool,
}

/// Folds a number into a hash.
#[inline]
fn mix(hash: u64, number: u64) -> u64 {
    let product = u128::from(hash ^ number) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

impl Resolver {
    /// A resolver that knows no program yet.
    pub fn new(profile: &Profile) -> Self {
        let (programs, stages, words, trace) = Default::default();
        Self {
            last: Resolved {
                profile: profile.clone(),
                programs,
                stages,
                words,
                trace,
            },
            analyser: Analyser::default(),
            by_address: FxHashMap::default(),
            trusts_code: false,
        }
    }

    /// From now on, knows a program by its address alone. That is for a caller who tracks the guest's
    /// writes, and [reports](Self::invalidate) each one to code. Fetch and copy shaders are still
    /// compared.
    pub fn trust_code(&mut self) {
        self.trusts_code = true;
    }

    /// Resolves a draw or a dispatch. It cannot fail: memory that is not mapped reads as zeros, and
    /// a program that cannot be analysed gives its error when it is compiled.
    pub fn resolve<'a>(
        &'a mut self,
        work: Work,
        registers: &'a impl Registers,
        memory: &'a impl Memory,
    ) -> Draw<'a> {
        self.last.stages.clear();
        self.last.trace.clear();
        let is_alone = matches!(work, Work::Alone(_));
        let (mut id, mut end) = (
            mix(self.last.profile.common_fingerprint(), is_alone.into()),
            0,
        );
        for &stage in &work.stages(self.last.profile.guest(), registers) {
            let index = self.find(stage, registers, memory);
            let code = &self.last.programs[index];
            let words = end..end + code.words;
            (id, end) = (mix(id, code.hash), words.end);
            if self.last.words.len() < end {
                self.last.words.resize(end, 0);
            }
            if let Ok(program) = &code.program {
                let words = &mut self.last.words[words.clone()];
                program.resolve((registers, memory), words, &mut self.last.trace);
            }
            self.last.stages.push(Current { code: index, words });
        }
        Draw {
            resolved: &self.last,
            work,
            id,
            registers: AnyRegisters::new(registers),
            memory,
        }
    }

    /// The number of a stage's program. Nearly always it is the one that last ran at its address.
    #[inline(always)]
    fn find(&mut self, stage: Stage, registers: &impl Registers, memory: &impl Memory) -> u32 {
        let guest = self.last.profile.guest();
        let address = program_address(guest, stage.hardware(), registers);
        let setup = setup(guest, stage, registers);
        match self.by_address.get(&address).and_then(|it| it.first()) {
            Some(&last)
                if self.last.programs[last].is_run_by(
                    setup,
                    self.trusts_code,
                    (registers, memory),
                ) =>
            {
                last
            }
            _ => self.search(stage, registers, memory),
        }
    }

    /// Tries the other programs at a stage's address.
    #[cold]
    fn search(&mut self, stage: Stage, registers: &dyn Registers, memory: &dyn Memory) -> u32 {
        let guest = self.last.profile.guest();
        let address = program_address(guest, stage.hardware(), registers);
        let setup = setup(guest, stage, registers);
        if let Some(known) = self.by_address.get_mut(&address)
            && let Some(at) = (1..known.len()).find(|&at| {
                self.last.programs[known[at]].is_run_by(
                    setup,
                    self.trusts_code,
                    (registers, memory),
                )
            })
        {
            known.swap(0, at);
            return known[0];
        }
        self.learn(stage, registers, memory)
    }

    fn learn(&mut self, stage: Stage, registers: &dyn Registers, memory: &dyn Memory) -> u32 {
        let profile = &self.last.profile;
        let code = Code::analyse(&mut self.analyser, profile, stage, (registers, memory));
        // It takes the place of what it has overwritten, so that the list does not grow for ever.
        let known = self.by_address.entry(code.address).or_default();
        let is_gone = |&it: &u32| self.last.programs[it].is_overwritten(stage, memory);
        if let Some(at) = known.iter().position(is_gone) {
            self.last.programs.remove(known.remove(at));
        }
        let index = self.last.programs.insert(code);
        known.insert(0, index);
        index
    }

    /// Forgets every program whose [code](Draw::code_ranges) overlaps these addresses. Their
    /// variants stay in the cache, and serve again if the same code comes back.
    pub fn invalidate(&mut self, addresses: Range<u64>) {
        for index in self.last.programs.within(addresses) {
            if let Entry::Occupied(mut known) =
                self.by_address.entry(self.last.programs[index].address)
            {
                known.get_mut().retain(|it| *it != index);
                if known.get().is_empty() {
                    known.remove();
                }
            }
            self.last.programs.remove(index);
        }
    }
}
