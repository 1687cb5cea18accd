//! One run, from a job's memory to its results.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use ash::vk;
use mersey::{Misses, Options, Profile, Quirks, Resource};
use mersey_job::{Job, Results, Work};

use crate::buffer::Buffer;
use crate::commands::Commands;
use crate::descriptors::Reports;
use crate::draw::{Drawing, vertex_stage};
use crate::error::{Error, Result};
use crate::heap::Filling;
use crate::layout::Layout;
use crate::mirror::Mirror;
use crate::scope::Scope;
use crate::sets::Bindings;
use crate::stage::Specialisation;
use crate::textures::Textures;
use crate::vertices::Vertices;
use crate::{CompiledStage, Device, Shaders, compile, compute};

impl Device {
    /// Compiles a job for this device, and runs it. It does not check the job's expectations.
    pub fn run(&self, job: &Job, options: &Options) -> Result<Results> {
        self.execute(
            job,
            &compile(&Profile::new(self.host().clone(), options.clone()), job)?,
        )
    }

    /// Runs a job with stages that were compiled for [`Self::host`], given in pipeline order.
    pub fn execute(&self, job: &Job, stages: &[CompiledStage]) -> Result<Results> {
        Ok(self.fill_heap(job, stages)?.0)
    }

    /// Runs a job, from its own memory each time, until the heap has all that it looks up.
    pub(crate) fn fill_heap(
        &self,
        job: &Job,
        stages: &[CompiledStage],
    ) -> Result<(Results, Filling)> {
        let mut filling = Filling::of(stages);
        loop {
            let (results, misses, overran) = self.in_scope(|scope, queue| {
                let run = Run::new(
                    scope,
                    job,
                    Shaders {
                        stages,
                        original: None,
                    },
                    &filling,
                )?;
                run.submit(queue)?;
                let Reports { overrun, misses } = &run.reports;
                let words = Vec::from_iter(
                    misses
                        .bytes()
                        .as_chunks()
                        .0
                        .iter()
                        .map(|&it| u32::from_le_bytes(it)),
                );
                Ok((
                    run.results(),
                    Misses::read(&words),
                    overrun.bytes() != [0; 4],
                ))
            })?;
            match (filling.add(&misses), overran) {
                (true, _) => {}
                (_, true) => return Err(Error::Endless),
                _ => {
                    return Ok((
                        Results {
                            approximated: misses.approximated,
                            faults: misses.pages,
                            ..results
                        },
                        filling,
                    ));
                }
            }
        }
    }

    /// Tries a job that has loops with a budget on them, so that one which never ends cannot hang
    /// the device. A job that cannot be compiled with the budget is not tried.
    pub fn check_that_it_ends(&self, job: &Job, options: &Options) -> Result<()> {
        // Mesa 22's lavapipe cuts loops short after 65,535 turns, and says nothing.
        let is_cut = self.host().quirks.contains(Quirks::CUTS_LOOPS);
        let mut options = options.clone();
        (options.loop_turns, options.flags_overrun, options.strict) =
            (Some(if is_cut { 60_000 } else { 1 << 22 }), true, false);
        let stages = compile(&Profile::new(self.host().clone(), options), job).unwrap_or_default();
        if stages
            .iter()
            .flat_map(|it| &it.reflection.bindings)
            .any(|it| it.resource == Resource::Overrun)
        {
            self.execute(job, &stages)?;
        }
        Ok(())
    }

    /// Gives `work` the queue, and a scope for the objects that it makes.
    pub(crate) fn in_scope<T>(
        &self,
        work: impl for<'s> FnOnce(&'s Scope<'s>, vk::Queue) -> Result<T>,
    ) -> Result<T> {
        let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        if self.is_hung() {
            return Err(Error::Hung);
        }
        let result = work(&Scope::new(self), *queue);
        // A message explains a failure better than the failure itself.
        self.instance.check_messages()?;
        result
    }
}

/// The pipeline of a job. It needs no memory on the device.
pub(crate) struct Pipeline<'s> {
    pub raw: vk::Pipeline,
    layout: Layout,
    drawing: Option<Drawing<'s>>,
}

impl<'s> Pipeline<'s> {
    pub fn new(
        scope: &'s Scope<'s>,
        job: &'s Job,
        Shaders { stages, original }: Shaders<'_>,
        filling: &Filling,
    ) -> Result<Self> {
        let (layout, replaced) = match original {
            Some(original) => (original.layout(scope)?, Some(original.replace(stages)?)),
            None => (Layout::of_stages(scope, stages, filling)?, None),
        };
        let specialisation = Specialisation::new(stages, filling);
        let modules = (
            replaced.as_deref().unwrap_or(stages),
            &specialisation.info(),
        );
        let (raw, drawing) = match job.work.as_ref().ok_or(Error::NoWork)? {
            Work::Dispatch(_) => (compute::pipeline(scope, modules, layout.raw)?, None),
            Work::Draw(draw) => {
                let vertices = match original {
                    Some(original) => original.vertices(job)?,
                    None => Vertices::new(scope, &job.memory, vertex_stage(stages)?)?,
                };
                let drawing = Drawing::new(scope, (job, draw), stages, vertices)?;
                (drawing.pipeline(scope, modules, layout.raw)?, Some(drawing))
            }
        };
        Ok(Self {
            raw,
            layout,
            drawing,
        })
    }
}

/// A job's pipeline and all that it reads, ready to be recorded.
pub(crate) struct Run<'s> {
    scope: &'s Scope<'s>,
    job: &'s Job,
    stages: &'s [CompiledStage],
    mirror: Mirror<'s>,
    textures: Textures<'s>,
    reports: Reports<'s>,
    bindings: Bindings,
    pipeline: vk::Pipeline,
    drawing: Option<Drawing<'s>>,
}

impl<'s> Run<'s> {
    pub fn new(
        scope: &'s Scope<'s>,
        job: &'s Job,
        shaders @ Shaders { stages, original }: Shaders<'s>,
        filling: &Filling,
    ) -> Result<Self> {
        let Pipeline {
            raw: pipeline,
            layout,
            mut drawing,
        } = Pipeline::new(scope, job, shaders, filling)?;
        drawing.iter_mut().try_for_each(|it| it.allocate(scope))?;
        let mirror = Mirror::new(scope, &job.memory)?;
        let textures = Textures::new(scope, &job.memory, (stages, filling))?;
        let records = if stages.iter().any(|it| it.reflection.can_miss) {
            filling.records
        } else {
            1
        };
        let reports = Reports {
            overrun: Buffer::zeroed(scope, 4)?,
            misses: Buffer::of_words(scope, &Misses::blank(records))?,
        };
        let bindings = match original {
            Some(original) => {
                original.bindings(scope, layout, job, &mirror, (&textures, stages, filling))?
            }
            None => Bindings::new(
                scope,
                layout,
                job,
                &mirror,
                (&textures, &reports),
                (stages, filling),
            )?,
        };
        Ok(Self {
            scope,
            job,
            stages,
            mirror,
            textures,
            reports,
            bindings,
            pipeline,
            drawing,
        })
    }

    /// Runs the job once, and gives the time that the device took.
    pub fn submit(&self, queue: vk::Queue) -> Result<Duration> {
        let commands = Commands::begin(self.scope)?;
        self.textures.upload(commands);
        if let Some(Work::Dispatch(groups)) = self.job.work {
            self.bindings
                .bind(commands, vk::PipelineBindPoint::COMPUTE, self.pipeline);
            compute::record(self.scope, commands, groups)?;
        }
        if let Some(drawing) = &self.drawing {
            self.bindings
                .bind(commands, vk::PipelineBindPoint::GRAPHICS, self.pipeline);
            drawing.record(self.scope, commands, self.stages, &self.mirror)?;
        }
        self.textures.download(commands);
        let start = Instant::now();
        commands.submit(self.scope, queue)?;
        Ok(start.elapsed())
    }

    pub fn results(&self) -> Results {
        let mut results = Results {
            memory: self.job.memory.clone(),
            ..Results::default()
        };
        self.mirror.write_back(&mut results.memory);
        self.textures
            .write_back(&self.job.memory, &mut results.memory);
        if let Some(drawing) = &self.drawing {
            drawing.read(&mut results);
        }
        results
    }
}
