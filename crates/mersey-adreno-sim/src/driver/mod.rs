//! What a driver does with a job: it compiles the stages, sets up their slots and constants, and
//! starts waves.

mod bind;
mod dispatch;
mod fragment;
mod heap;
mod memory;
mod primitives;
mod raster;
mod tessellate;
mod vertex;

use mersey::adreno::{Content, Generation, Input, Program};
use mersey::{Compiler, HostStage, Misses, Profile, Reflection, Resolver, Resource, Shader};
use mersey_adreno_isa::Gpu;
use mersey_job::{Job, Results, Work};

use self::heap::Filling;
use self::memory::Memory;
use crate::Error;
use crate::gpu::{self, Bindings, Name, Wave};

type Result<T> = std::result::Result<T, Error>;

/// The largest buffer that is written out as text.
const MAX_LISTED_BYTES: u64 = 16 << 20;

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(Error::Unsupported(what.to_string()))
}

/// How to run. Start from [`Settings::default`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The most instructions that all waves together may run.
    pub step_limit: u64,
    /// A bit for each slot whose texture is to behave as ASTC in sRGB does.
    pub astc_srgb: u16,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            step_limit: 100_000_000,
            astc_srgb: 0,
        }
    }
}

/// A shader, with what one job gives it.
struct Stage {
    shader: Shader,
    code: gpu::Shader,
    /// The words of each binding's descriptor.
    descriptors: Vec<Vec<u32>>,
    /// The V# of each vertex input.
    vertex_buffers: Vec<[u32; 4]>,
    words: Vec<u32>,
}

impl Stage {
    fn reflection(&self) -> &Reflection {
        self.shader.reflection()
    }

    fn program(&self) -> &Program {
        self.reflection()
            .adreno
            .as_deref()
            .expect("the host is an Adreno")
    }

    /// A wave of some lanes. `input` gives the components of an input in a lane.
    fn launch(&self, lanes: u64, input: impl Fn(Input, usize) -> [u32; 4]) -> Result<Wave<'_>> {
        let mut wave = Wave::new(&self.code, lanes);
        for placed in &self.program().inputs {
            let values: [_; 64] = std::array::from_fn(|lane| {
                if lanes >> lane & 1 != 0 {
                    input(placed.what, lane)
                } else {
                    [0; 4]
                }
            });
            for at in 0..placed.count {
                wave.preload(
                    Name {
                        number: placed.register + at,
                        is_half: placed.is_half,
                    },
                    |lane| values[lane][at as usize],
                )?;
            }
        }
        let is_chained = matches!(
            self.reflection().stage,
            HostStage::Geometry | HostStage::TessellationControl
        );
        Ok(if is_chained { wave.chained() } else { wave })
    }
}

/// A stage that is ready to run.
struct Bound<'a> {
    stage: &'a Stage,
    bindings: Bindings,
    guest: mersey::Console,
}

impl Bound<'_> {
    /// Sets each constant for which `value` has one.
    fn set_constants(&mut self, value: impl Fn(Content) -> Option<u32>) {
        for &(number, content) in &self.stage.program().constants {
            let constant = &mut self.bindings.constants[number as usize];
            *constant = value(content).or(*constant);
        }
    }
}

/// The compiled stages of a job.
pub struct Pipeline<'a> {
    job: &'a Job,
    profile: Profile,
    stages: Vec<Stage>,
}

impl<'a> Pipeline<'a> {
    /// Compiles a job for a profile whose host is an Adreno.
    pub fn compile(profile: &Profile, job: &'a Job) -> Result<Self> {
        let work = match job.work {
            Some(Work::Draw(_)) => mersey::Work::Draw,
            Some(Work::Dispatch(_)) => mersey::Work::Dispatch,
            None => {
                return Err(Error::BadJob(
                    "the job has neither `dispatch` nor `draw`, so it can only be compiled".into(),
                ));
            }
        };
        let mut resolver = Resolver::new(profile);
        let draw = resolver.resolve(work, &job.registers, &job.memory);
        let variant = Compiler::default().compile(&draw.snapshot());
        let stage = |shader: &Shader| {
            let reflection = shader.reflection();
            let Some((program, halves)) = reflection.adreno.as_deref().zip(shader.machine_code())
            else {
                return unsupported("a host that is no Adreno");
            };
            let gpu = if program.generation == Generation::A4xx {
                Gpu::A420
            } else {
                Gpu::A630
            };
            let mut code = gpu::Shader::new(
                gpu,
                halves
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[low, high]| u64::from(high) << 32 | u64::from(low)),
            );
            (code.wave_size, code.branch_stack, code.private_bytes) = (
                program.wave_size,
                program.branch_stack,
                program.private_bytes,
            );
            code.footprint = [program.full_registers, program.half_registers];
            let words = |binding| {
                draw.descriptors(shader, binding)
                    .flatten()
                    .copied()
                    .collect()
            };
            Ok(Stage {
                shader: shader.clone(),
                code,
                descriptors: reflection.bindings.iter().map(words).collect(),
                vertex_buffers: reflection
                    .vertex_inputs
                    .iter()
                    .map(|it| draw.buffer(shader, it.descriptor))
                    .collect(),
                words: draw.constants(shader).collect(),
            })
        };
        Ok(Self {
            job,
            profile: profile.clone(),
            stages: variant
                .shaders()
                .map_err(Clone::clone)?
                .iter()
                .map(stage)
                .collect::<Result<_>>()?,
        })
    }

    /// The shaders, in pipeline order.
    pub fn shaders(&self) -> impl Iterator<Item = &Shader> {
        self.stages.iter().map(|stage| &stage.shader)
    }

    /// Runs the job, from its own memory each time, until the heap has all that it looks up.
    pub fn run(&self, settings: &Settings) -> Result<Results> {
        let mut filling = Filling::new(&self.profile);
        loop {
            let (results, misses) = self.run_with(&filling, settings)?;
            if !filling.add(&misses) {
                return Ok(Results {
                    approximated: misses.approximated,
                    faults: misses.pages,
                    ..results
                });
            }
        }
    }

    fn run_with(&self, filling: &Filling, settings: &Settings) -> Result<(Results, Misses)> {
        let mut memory = Memory::new(self.job, &self.profile, settings.step_limit);
        let mut stages: Vec<_> = self
            .stages
            .iter()
            .map(|stage| bind::bind(stage, (self.job, filling), &mut memory, settings))
            .collect::<Result<_>>()?;
        let targets = match (&self.job.work, &mut stages[..]) {
            (Some(Work::Dispatch(groups)), [stage]) => {
                dispatch::run(stage, *groups, &mut memory.device).map(|()| Vec::new())?
            }
            (Some(Work::Draw(draw)), _) => primitives::draw(self.job, draw, stages, &mut memory)?,
            _ => Vec::new(),
        };
        let misses = memory
            .shared
            .get(&Resource::Misses)
            .map(|it| Misses::read(&memory.words(it.clone())));
        Ok((
            Results {
                memory: memory.of_guest(self.job),
                targets,
                ..Results::default()
            },
            misses.unwrap_or_default(),
        ))
    }

    /// The compute shader with its constants and buffers, as a file for Mesa's `computerator`.
    pub fn computerator(&self) -> Result<String> {
        let mut memory = Memory::new(self.job, &self.profile, 0);
        let filling = Filling::new(&self.profile);
        let mut bound = bind::bind(
            &self.stages[0],
            (self.job, &filling),
            &mut memory,
            &Settings::default(),
        )?;
        if let Some(Work::Dispatch(groups)) = self.job.work {
            dispatch::set_counts(&mut bound, groups);
        }
        let (stage, program) = (bound.stage, bound.stage.program());
        if stage
            .reflection()
            .bindings
            .iter()
            .any(|it| matches!(it.resource, Resource::PageTable | Resource::HeapTable))
        {
            return unsupported(
                "a file for computerator of a shader that uses raw addresses or the heap",
            );
        }
        let value = |content| {
            program
                .constants
                .iter()
                .find(|it| it.1 == content)
                .and_then(|it| bound.bindings.constants[it.0 as usize])
                .unwrap_or(0)
        };
        // An open-ended buffer ends with the guest's memory.
        let range = |binding| {
            let slot = program.buffers.iter().position(|&it| it == binding);
            let Some(gpu::Slot::Buffer(range)) = slot.map(|it| &bound.bindings.storage[it]) else {
                return 0..0;
            };
            let mapped = memory.device.memory.0.mapped_from(range.start);
            match stage.reflection().bindings[binding as usize].resource {
                Resource::Buffer {
                    open_ended: true, ..
                } => range.start..range.end.min(range.start + mapped),
                _ => range.clone(),
            }
        };
        let mut ranges = program.buffers.iter().map(|&it| range(it));
        if ranges.any(|it| it.end - it.start > MAX_LISTED_BYTES) {
            return unsupported("a file for computerator with a buffer of more than 16 MiB");
        }
        let contents = |binding| memory.words(range(binding));
        Ok(stage.shader.computerator(value, contents)?)
    }
}
