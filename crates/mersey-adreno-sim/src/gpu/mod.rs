//! The shader core: waves of up to 64 lanes, each of which runs the lanes that are furthest behind.

mod alu;
mod flow;
mod memory;
mod order;
mod registers;
mod texture;

use std::ops::Range;

use mersey_adreno_isa::field::{SS, SY};
use mersey_adreno_isa::{Gpu, Opcode, disassemble_instruction};
use mersey_gcn::SamplerDescriptor;
use mersey_sim::{Memory, TextureUnit};

pub use self::registers::{Name, Row};
use self::registers::{Registers, Wait};
use crate::{Error, Hazard};

type Result<T> = std::result::Result<T, Hazard>;

/// The numbers of the lanes in a mask.
pub(crate) fn lanes(mask: u64) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rest.take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize % 64)
}

/// Machine code, and what its driver declares of it.
pub struct Shader {
    gpu: Gpu,
    code: Vec<(u64, Option<Opcode>)>,
    /// The lanes of a wave.
    pub wave_size: u32,
    /// The full and the half registers of four components.
    pub footprint: [u32; 2],
    /// The depth of the branch stack.
    pub branch_stack: u32,
    /// The private memory of a lane.
    pub private_bytes: u32,
}

impl Shader {
    /// A shader that may use all that a GPU has, but for private memory.
    pub fn new(gpu: Gpu, words: impl IntoIterator<Item = u64>) -> Self {
        let code = words
            .into_iter()
            .map(|word| (word, Opcode::of(gpu, word)))
            .collect();
        Self {
            gpu,
            code,
            wave_size: 64,
            footprint: [48; 2],
            branch_stack: 64,
            private_bytes: 0,
        }
    }

    fn error(&self, at: usize, hazard: Hazard) -> Error {
        let text = self
            .code
            .get(at)
            .and_then(|it| disassemble_instruction(self.gpu, it.0));
        match hazard {
            Hazard::NotSimulated(what) => Error::Unsupported(what),
            _ => Error::Hazard {
                at,
                text: text.map_or_else(|| "?".into(), |it| it.text),
                hazard,
            },
        }
    }
}

/// What a slot holds.
pub enum Slot {
    /// Dwords in memory.
    Buffer(Range<u64>),
    /// An image that reads as zeros, whatever its size.
    Null,
    /// An image.
    Image(Box<TextureUnit>),
    /// An image that is ASTC in sRGB, as far as its alpha goes: an a420 takes that for sRGB too.
    AstcSrgb(Box<TextureUnit>),
    /// In the bindless set, a sampler.
    Sampler(SamplerDescriptor),
}

/// All that a driver has set up for a stage.
#[derive(Default)]
#[allow(missing_docs, reason = "each field is what its name says")]
pub struct Bindings {
    pub constants: Vec<Option<u32>>,
    pub storage: Vec<Slot>,
    pub uniforms: Vec<Slot>,
    pub textures: Vec<Slot>,
    pub samplers: Vec<SamplerDescriptor>,
    pub bindless: Vec<Slot>,
}

impl Bindings {
    fn storage_at(&self, is_bindless: bool, number: usize) -> Option<&Slot> {
        if is_bindless {
            &self.bindless
        } else {
            &self.storage
        }
        .get(number)
    }
}

/// What all the waves of a job share.
pub struct Device {
    /// Everything that is not in the core.
    pub memory: Memory,
    /// Each run of the device's addresses, in order, and where it starts in that memory.
    pub windows: Vec<(Range<u64>, u64)>,
    /// Local memory, for the workgroup that is running.
    pub local: Vec<u8>,
    /// The most instructions that may be run, and how many have been.
    pub step_limit: u64,
    steps: u64,
}

impl Device {
    /// A device that has no addresses.
    pub fn new(memory: mersey_job::GuestMemory, step_limit: u64) -> Self {
        Self {
            memory: memory.into(),
            windows: Vec::new(),
            local: Vec::new(),
            step_limit,
            steps: 0,
        }
    }
}

/// The varyings of a triangle, by location: the bits at each corner.
pub type Varyings = Vec<[u32; 3]>;

/// Where a wave has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the instruction of its name")]
pub enum Stop {
    Barrier,
    End,
}

/// A wave that is running a shader.
pub struct Wave<'a> {
    shader: &'a Shader,
    registers: Registers,
    at: usize,
    active: u64,
    /// The lanes that wait at later instructions, the furthest first.
    parked: Vec<(usize, u64)>,
    /// Between `predt` and `prede`: the lanes whose predicate was set, and those that run.
    predication: Option<(u64, u64)>,
    /// The lanes that run only for their quads, and those that were killed.
    pub helpers: u64,
    private: Vec<u8>,
    /// For a fragment shader.
    pub varyings: &'a [[u32; 3]],
    progress: order::Progress,
    /// The registers that the instruction being run has read.
    sources: Vec<Name>,
    /// The count of `(ss)` flags when a constant was last stored.
    constants_epoch: u32,
    /// The flags that must come before any more work.
    owed: u64,
}

impl<'a> Wave<'a> {
    /// A wave whose registers are not defined.
    pub fn new(shader: &'a Shader, launched: u64) -> Self {
        Self {
            shader,
            registers: Registers::new(shader),
            at: 0,
            active: launched,
            parked: Vec::new(),
            predication: None,
            helpers: 0,
            private: vec![0; 64 * shader.private_bytes as usize],
            varyings: &[],
            progress: order::Progress::default(),
            sources: Vec::new(),
            constants_epoch: 0,
            owed: 0,
        }
    }

    /// The wave follows one that has written to local memory, so it must start with both flags.
    pub fn chained(self) -> Self {
        Self {
            owed: SS.mask() | SY.mask(),
            ..self
        }
    }

    /// Fills a register of the launched lanes, before the wave starts.
    pub fn preload(
        &mut self,
        name: Name,
        value: impl FnMut(usize) -> u32,
    ) -> std::result::Result<(), Error> {
        self.registers
            .preload(name, self.active, &std::array::from_fn(value))
            .map_err(|hazard| self.shader.error(0, hazard))
    }

    /// An output of some lanes, after the wave has ended.
    pub fn output(&mut self, name: Name, lanes: u64) -> std::result::Result<Row, Error> {
        self.registers
            .read(name, lanes, None)
            .map_err(|hazard| self.shader.error(self.at, hazard))
    }

    /// Runs to a barrier or to the end.
    pub fn run(
        &mut self,
        device: &mut Device,
        bindings: &mut Bindings,
    ) -> std::result::Result<Stop, Error> {
        loop {
            device.steps += 1;
            if device.steps > device.step_limit {
                return Err(Error::StepLimit(device.step_limit));
            }
            let at = self.at;
            if let Some(stop) = self
                .step(device, bindings)
                .map_err(|hazard| self.shader.error(at, hazard))?
            {
                return Ok(stop);
            }
        }
    }

    /// The lanes that run an instruction.
    fn running(&self) -> u64 {
        self.predication
            .map_or(self.active, |it| self.active & it.1)
    }

    /// Reads some registers in a row, for an instruction of category 5 or 6.
    fn read_all(&mut self, first: Name, count: u32) -> Result<Vec<Row>> {
        self.sources.extend((0..count).map(|at| first.plus(at)));
        (0..count)
            .map(|at| {
                self.registers.read(
                    first.plus(at),
                    self.running(),
                    Some(registers::Reader::Other),
                )
            })
            .collect()
    }

    /// Forgets the sources of an instruction. If they are read `late`, that is with the flag of its
    /// result.
    fn release_sources(&mut self, late: Option<Option<Wait>>) -> Result<()> {
        let running = self.running();
        self.sources.drain(..).try_for_each(|name| {
            late.map_or(Ok(()), |frees| {
                self.registers.read_late(name, running, frees)
            })
        })
    }

    fn step(&mut self, device: &mut Device, bindings: &mut Bindings) -> Result<Option<Stop>> {
        let &(word, opcode) = self
            .shader
            .code
            .get(self.at)
            .ok_or(Hazard::Illegal("control leaves the code"))?;
        let opcode = opcode.ok_or(Hazard::Illegal("it is no instruction of this GPU"))?;
        let flags = word
            & if matches!(opcode.category(), 5 | 6) {
                SY.mask()
            } else {
                SY.mask() | SS.mask()
            };
        for (flag, wait) in [(SS, Wait::Ss), (SY, Wait::Sy)] {
            if flag.is_set(flags) {
                self.registers.wait(wait);
            }
        }
        self.owed &= !flags;
        if self.owed != 0 && opcode != Opcode::Nop {
            let hazard = if SS.is_set(self.owed) {
                Hazard::MissingSs
            } else {
                Hazard::MissingSy
            };
            return Err(hazard("the first instruction after a barrier".into()));
        }
        self.check_order(opcode, word)?;
        match opcode.category() {
            0 => return self.flow(opcode, word),
            1 => self.move_or_convert(opcode, word, bindings)?,
            2..=4 => self.arithmetic(opcode, word, bindings)?,
            5 => self.texture(opcode, word, device, bindings)?,
            6 => self.memory(opcode, word, device, bindings)?,
            _ => self.owed = SS.mask() | SY.mask(),
        }
        self.advance();
        Ok((opcode == Opcode::Bar).then_some(Stop::Barrier))
    }
}

/// Runs the waves of a workgroup, each in turn as far as its next barrier.
pub fn run_group(
    mut waves: Vec<Wave<'_>>,
    device: &mut Device,
    bindings: &mut Bindings,
) -> std::result::Result<(), Error> {
    while !waves.is_empty() {
        let mut waiting = Vec::new();
        for mut wave in waves {
            if wave.run(device, bindings)? == Stop::Barrier {
                waiting.push(wave);
            }
        }
        waves = waiting;
    }
    Ok(())
}
