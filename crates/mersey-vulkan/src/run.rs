//! One run, from a job's memory to its results.

use std::sync::PoisonError;

use ash::vk;
use mersey::{Options, Profile};
use mersey_job::{Job, Results, Work};

use crate::commands::Commands;
use crate::descriptors::Bindings;
use crate::error::{Error, Result};
use crate::mirror::Mirror;
use crate::scope::Scope;
use crate::textures::Textures;
use crate::{CompiledStage, Device, compile, compute, draw};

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
        let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        if self.is_hung() {
            return Err(Error::Hung);
        }
        let results = execute(&Scope::new(self), *queue, job, stages);
        // A message explains a failure better than the failure itself.
        self.instance.check_messages()?;
        results
    }
}

fn execute(
    scope: &Scope<'_>,
    queue: vk::Queue,
    job: &Job,
    stages: &[CompiledStage],
) -> Result<Results> {
    let work = job.work.as_ref().ok_or(Error::NoWork)?;
    let mirror = Mirror::new(scope, &job.memory)?;
    let textures = Textures::new(scope, &job.memory, stages)?;
    let bindings = Bindings::new(scope, job, &mirror, &textures, stages)?;

    let commands = Commands::begin(scope)?;
    textures.upload(commands);
    let drawn = match work {
        Work::Dispatch(groups) => {
            compute::record(scope, commands, &bindings, stages, *groups)?;
            None
        }
        Work::Draw(draw) => {
            let targets = draw::record(scope, commands, &bindings, stages, (job, draw), &mirror)?;
            Some((targets, draw))
        }
    };
    textures.download(commands);
    commands.submit(scope, queue)?;

    let mut results = Results {
        memory: job.memory.clone(),
        ..Results::default()
    };
    mirror.write_back(&mut results.memory);
    textures.write_back(&job.memory, &mut results.memory);
    if let Some((targets, draw)) = drawn {
        targets.read(draw, &mut results);
    }
    Ok(results)
}
