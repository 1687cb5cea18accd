//! One run, from a job's memory to its results.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use ash::vk;
use mersey::{Misses, Options, Profile, Quirks, Resolver, Resource};
use mersey_job::{Job, Results, Work};
use mersey_vulkan::{Bindings, Counts, Launch};

use crate::commands::Commands;
use crate::compile::{compile, resolve};
use crate::error::{Error, Result, within};
use crate::heap::Filling;
use crate::pipeline::Pipeline;
use crate::resources::{Memory, Survey};
use crate::scope::Scope;
use crate::textures::Textures;
use crate::{CompiledStage, Device, Setup};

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
        self.execute_with(job, Setup::of(stages))
    }

    /// The same, in some other way than the guest would.
    pub fn execute_with(&self, job: &Job, setup: Setup<'_>) -> Result<Results> {
        Ok(self.fill_heap(job, setup)?.0)
    }

    /// Runs a job, from its own memory each time, until the heap has all that it looks up.
    pub(crate) fn fill_heap(&self, job: &Job, setup: Setup<'_>) -> Result<(Results, Filling)> {
        if setup.original.is_some() && setup.stages.iter().any(|it| it.reflection().can_miss) {
            // It takes its images from the heap of the recompiled shaders.
            let (_, filling) = self.fill_heap(
                job,
                Setup {
                    original: None,
                    ..setup
                },
            )?;
            return Ok((self.run_once(job, setup, &filling)?.0, filling));
        }
        let mut filling = Filling::new(setup.profile()?);
        loop {
            let (results, misses, has_overrun) = self.run_once(job, setup, &filling)?;
            if filling.add(&misses)? {
                continue;
            }
            if has_overrun {
                return Err(Error::Endless);
            }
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

    /// Gives the results, the misses, and whether an invocation has spent its turns.
    fn run_once(
        &self,
        job: &Job,
        setup: Setup<'_>,
        filling: &Filling,
    ) -> Result<(Results, Misses, bool)> {
        self.in_scope(|scope, queue| {
            let mut run = Run::new(scope, job, setup, filling)?;
            run.submit(queue)?;
            Ok((run.results(), run.memory.misses(), run.memory.has_overrun()))
        })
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
            .flat_map(|it| &it.reflection().bindings)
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

/// A job's pipelines and all that they read, ready to be recorded.
pub(crate) struct Run<'s> {
    scope: &'s Scope<'s>,
    job: &'s Job,
    setup: Setup<'s>,
    passes: Vec<Pass<'s>>,
    memory: Memory<'s>,
}

struct Pass<'s> {
    pipeline: Pipeline<'s>,
    bindings: Bindings,
    /// The heap's set, if the layout has one.
    heap: vk::DescriptorSet,
    launch: Option<Launch>,
}

impl<'s> Run<'s> {
    pub fn new(
        scope: &'s Scope<'s>,
        job: &'s Job,
        setup: Setup<'s>,
        filling: &'s Filling,
    ) -> Result<Self> {
        let (gpu, profile) = (&scope.device.gpu, setup.profile()?);
        let mut resolver = Resolver::new(profile);
        let draw = resolve(&mut resolver, job)?;
        let (own, mut passes) = (
            if let Some(Work::Draw(own)) = &job.work {
                Some(own)
            } else {
                None
            },
            Vec::new(),
        );
        let counts = own.map(|it| Counts {
            vertices: it.vertices,
            instances: it.instances,
            index_bytes: it
                .indices
                .as_ref()
                .map_or(0, |_| job.registers.index_bytes() as u32),
            first_index: 0,
        });
        let mut survey = Survey {
            job,
            images: Vec::new(),
        };
        for mut pipeline in Pipeline::all(scope, (job, &draw), setup, filling)? {
            pipeline
                .drawing
                .iter_mut()
                .try_for_each(|it| it.allocate(scope))?;
            let (mut bindings, heap) = (Bindings::default(), vk::DescriptorSet::null());
            (bindings.counts, bindings.target_scale) = (counts, [setup.target_scale; 2]);
            bindings.fill(gpu, &draw, &pipeline.shaders, &mut survey)?;
            pipeline.heap.writes(gpu, heap, &mut survey)?;
            let launch = own.map_or(Ok(None), |it| {
                let [vertices, instances] = setup.most.unwrap_or([it.vertices, it.instances]);
                Launch::of(&pipeline.shaders, vertices, instances)
            })?;
            passes.push(Pass {
                pipeline,
                bindings,
                heap,
                launch,
            });
        }
        let textures = Textures::new(scope, &job.memory, survey.images, setup.image_scales)?;

        let mut memory = Memory::new(scope, job, (profile, filling), textures)?;
        memory.moves_buffers = setup.moves_buffers;
        for Pass {
            pipeline,
            bindings,
            heap,
            launch,
        } in &mut passes
        {
            memory.launch = *launch;
            bindings.fill(gpu, &draw, &pipeline.shaders, &mut memory)?;
            let (layout, set) = (&pipeline.layout, &mut pipeline.heap);
            if let Some(number) = layout.info.heap_set {
                *heap =
                    scope.allocate_set(scope.pool(&layout.info)?, layout.sets[number as usize])?;
                set.reset();
                // SAFETY: the set is new, and each write points at objects of the scope.
                unsafe {
                    scope
                        .raw
                        .update_descriptor_sets(set.writes(gpu, *heap, &mut memory)?, &[])
                };
            }
        }
        Ok(Self {
            scope,
            job,
            setup,
            passes,
            memory,
        })
    }

    /// Runs the job once, and gives the time that the device took.
    pub fn submit(&mut self, queue: vk::Queue) -> Result<Duration> {
        let scope = self.scope;
        let commands @ Commands { device, raw } = Commands::begin(scope)?;
        self.memory.textures.upload(commands);
        for Pass {
            pipeline,
            bindings,
            heap,
            launch,
        } in &mut self.passes
        {
            let Pipeline {
                layout, drawing, ..
            } = &*pipeline;
            let point = if drawing.is_some() {
                vk::PipelineBindPoint::GRAPHICS
            } else {
                vk::PipelineBindPoint::COMPUTE
            };
            // SAFETY: the pipeline was made with this layout, for the shaders that were filled in.
            unsafe {
                device.cmd_bind_pipeline(raw, point, pipeline.raw);
                match self.setup.original {
                    Some(original) => {
                        original.bind(scope, (commands, point), layout, (self.job, &self.memory))?
                    }
                    None => {
                        bindings.record(device, raw, layout, scope.pool(&layout.info)?, *heap)?
                    }
                }
            }
            if let Some(drawing) = drawing {
                drawing.record(scope, commands, (bindings, *launch), &self.memory.mirror)?;
                continue;
            }
            let groups @ [x, y, z] = match self.job.work {
                Some(Work::Dispatch(groups)) => groups,
                _ => launch.map_or([0; 3], |it| it.groups),
            };
            for (count, limit) in groups
                .into_iter()
                .zip(scope.device.gpu.limits().max_compute_work_group_count)
            {
                within("the number of workgroups along an axis", count, limit)?;
            }
            // SAFETY: the pipeline and its resources are bound, and the counts are within the limits.
            unsafe { device.cmd_dispatch(raw, x, y, z) };
            if launch.is_some() {
                commands.barrier(&[]);
            }
        }
        self.memory.textures.download(commands);
        let start = Instant::now();
        commands.submit(scope, queue)?;
        Ok(start.elapsed())
    }

    pub fn results(&self) -> Results {
        let mut results = Results {
            memory: self.job.memory.clone(),
            ..Results::default()
        };
        self.memory.mirror.write_back(&mut results.memory);
        self.memory
            .textures
            .write_back(&self.job.memory, &mut results.memory);
        for drawing in self.passes.iter().flat_map(|it| &it.pipeline.drawing) {
            drawing.read(&mut results);
        }
        results
    }
}
