//! The state of one draw, owned.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use mersey_gcn::Register;
use mersey_job::{Job, Recipe};
use serde::{Deserialize, Serialize};

use crate::code::{Code, mapped};
use crate::draw::Resolved;

use crate::{Cause, Console, Draw, Error, Memory, Profile, Registers, Stage, Work};

/// The stored form of a snapshot, or of what is kept with it.
pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("our types have sequences of known lengths")
}

/// Whether a register belongs to the compute pipeline.
fn is_for_compute(offset: u16) -> bool {
    (0x2e00..0x2f00).contains(&offset)
        || mersey_gcn::Stage::Cs
            .border_table()
            .contains(&Register(offset))
}

/// All that a compile needs: the profile, the registers, the code, and the memory that resolving
/// read. It can be sent to another thread.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(crate) profile: Profile,
    pub(crate) guest: Guest,
    /// One that was loaded from a cache has none.
    pub(crate) analysis: Option<Analysis>,
}

/// What resolving found, so that a compile need not find it again.
#[derive(Clone, Debug)]
pub(crate) struct Analysis {
    pub programs_id: u64,
    /// Each stage's program, and where its words are.
    pub stages: Vec<(Arc<Code>, Range<usize>)>,
    pub words: Vec<u32>,
}

/// Its stored form is a part of the cache's format, which every later release must read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Guest {
    pub work: Work,
    #[serde(skip)]
    pub console: Console,
    /// Those that are not 0, in order.
    registers: Vec<(u16, u32)>,
    /// In order, and apart.
    memory: Vec<(u64, Vec<u8>)>,
}

impl Draw<'_> {
    /// A copy of all that a compile needs, which is no longer tied to the guest.
    pub fn snapshot(&self) -> Snapshot {
        let is_compute = matches!(self.work, Work::Dispatch | Work::Alone(Stage::Cs));
        let offsets = Register::named()
            .map(|(register, _)| register.0)
            .filter(|&it| is_for_compute(it) == is_compute || it == Register::SH_MEM_BASES.0);
        let registers = offsets
            .map(|offset| (offset, self.registers.get(offset)))
            .filter(|it| it.1 != 0)
            .collect();

        let code = self.programs().flat_map(|code| &code.pieces);
        let (mut pieces, mut ranges) = (Vec::new(), self.ranges_read().to_vec());
        for (span, bytes) in code {
            let passed = |pointer: u64| ranges.push(pointer..pointer.saturating_add(8));
            pieces.push((
                span.address((&self.registers, self.memory), passed),
                &bytes[..],
            ));
        }
        for range in ranges {
            let mut address = range.start;
            for run in mapped(self.memory, address, (range.end - range.start) as usize) {
                pieces.push((address, run));
                address += run.len() as u64;
            }
        }
        pieces.sort_by_key(|piece| piece.0);
        let mut memory: Vec<(u64, Vec<u8>)> = Vec::new();
        for (address, bytes) in pieces.into_iter().filter(|piece| !piece.1.is_empty()) {
            match memory.last_mut() {
                Some((start, run)) if address - *start <= run.len() as u64 => {
                    let shared = run.len() - (address - *start) as usize;
                    run.extend_from_slice(bytes.get(shared..).unwrap_or_default());
                }
                _ => memory.push((address, bytes.to_vec())),
            }
        }
        let guest = Guest {
            work: self.work,
            console: self.profile().options().guest,
            registers,
            memory,
        };
        Snapshot {
            profile: self.resolved.profile.clone(),
            guest,
            analysis: Some(self.analysis()),
        }
    }

    pub(crate) fn analysis(&self) -> Analysis {
        let Resolved {
            programs,
            stages,
            words,
            ..
        } = self.resolved;
        let end = stages.last().map_or(0, |it| it.words.end);
        Analysis {
            programs_id: self.id,
            stages: Vec::from_iter(
                stages
                    .iter()
                    .map(|it| (programs[it.code].clone(), it.words.clone())),
            ),
            words: words[..end].to_vec(),
        }
    }
}

impl Snapshot {
    /// Writes it as a job, from which `mersey compile` makes the same modules. It makes the folder,
    /// and replaces `job.json` and `memoryN.bin` in it. Buffers and textures are not a part of it.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        let mut job = Job::default();
        job.about = "A snapshot of a draw or a dispatch, to compile.".into();
        job.guest = self.profile.options().guest;
        job.registers.extend(self.guest.registers.iter().copied());
        for (number, (address, bytes)) in self.guest.memory.iter().enumerate() {
            let inserted = job
                .memory
                .insert(&format!("memory{number}"), *address, bytes.clone());
            inserted.map_err(|error| Error::new(Cause::Limit, error))?;
        }
        job.compile = Some(Recipe {
            work: self.guest.work.name().into(),
            host: self.profile.host().clone(),
            options: self.profile.options().clone(),
        });
        job.save(folder)
            .map_err(|error| Error::new(Cause::BadFile, error))
    }
}

impl Guest {
    /// Its stored form, in which the console follows the rest unless it is a PS4.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self.console {
            Console::Ps4 => encode(self),
            console => encode(&(self, console)),
        }
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (mut guest, rest) = postcard::take_from_bytes::<Self>(bytes).ok()?;
        if !rest.is_empty() {
            guest.console = postcard::from_bytes(rest).ok()?;
        }
        Some(guest)
    }
}

impl Registers for Guest {
    fn get(&self, offset: u16) -> u32 {
        self.registers
            .binary_search_by_key(&offset, |it| it.0)
            .map_or(0, |at| self.registers[at].1)
    }
}

impl Memory for Guest {
    fn bytes_at(&self, address: u64) -> &[u8] {
        let run = self.memory[..self.memory.partition_point(|run| run.0 <= address)].last();
        let rest = |(start, bytes): &'_ (u64, Vec<u8>)| {
            usize::try_from(address.checked_sub(*start)?)
                .ok()
                .filter(|&at| at < bytes.len())
        };
        run.and_then(|run| Some(&run.1[rest(run)?..]))
            .unwrap_or_default()
    }
}
