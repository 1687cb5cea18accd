//! What a job's shaders cost a driver and a device.

use std::ffi::CStr;
use std::time::Duration;

use ash::{khr, vk};
use mersey::{HostStage, Resolver};
use mersey_job::{Job, Results};

use crate::compile::resolve;
use crate::error::{Call, Result, unsupported};
use crate::heap::Filling;
use crate::pipeline::Pipeline;
use crate::run::Run;
use crate::scope::Scope;
use crate::{Device, Setup};

/// The machine code that a driver made of one stage, by the statistics that RADV gives.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each field is what its name says")]
pub struct Code {
    pub stage: HostStage,
    pub instructions: u64,
    pub vgprs: u64,
}

impl Device {
    /// The time that the driver takes to make the job's pipeline. Nothing is run.
    pub fn pipeline_time(&self, job: &Job, setup: Setup<'_>) -> Result<Duration> {
        self.in_scope(|scope, _| {
            pipeline(scope, job, setup)?;
            Ok(scope.pipeline_time.get())
        })
    }

    /// The shortest time of `turns` runs, after a first one whose results are given too.
    pub fn run_time(&self, job: &Job, setup: Setup<'_>, turns: u32) -> Result<(Duration, Results)> {
        let filling = match setup.stages.iter().any(|it| it.reflection().can_miss) {
            true => {
                self.fill_heap(
                    job,
                    Setup {
                        original: None,
                        ..setup
                    },
                )?
                .1
            }
            false => Filling::new(setup.profile()?),
        };
        self.in_scope(|scope, queue| {
            let mut run = Run::new(scope, job, setup, &filling)?;
            let (mut shortest, results) = (run.submit(queue)?, run.results());
            for _ in 0..turns {
                shortest = shortest.min(run.submit(queue)?);
            }
            Ok((shortest, results))
        })
    }

    /// The code for the vertex, fragment and compute stages of the job's pipeline. Nothing is run.
    pub fn code(&self, job: &Job, setup: Setup<'_>) -> Result<Vec<Code>> {
        if !self.has_statistics {
            unsupported!("the statistics of a pipeline on this device");
        }
        let queries =
            khr::pipeline_executable_properties::Device::new(&self.instance.raw, &self.raw);
        self.in_scope(|scope, _| {
            scope
                .pipeline_flags
                .set(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR);
            let pipeline = pipeline(scope, job, setup)?;
            // SAFETY: the feature is enabled, and the pipeline lasts as long as the scope.
            let executables = unsafe {
                queries.get_pipeline_executable_properties(
                    &vk::PipelineInfoKHR::default().pipeline(pipeline),
                )
            };
            let mut codes = Vec::new();
            for (executable, index) in executables
                .call("vkGetPipelineExecutablePropertiesKHR")?
                .iter()
                .zip(0..)
            {
                let stage = match executable.stages {
                    vk::ShaderStageFlags::VERTEX => HostStage::Vertex,
                    vk::ShaderStageFlags::FRAGMENT => HostStage::Fragment,
                    vk::ShaderStageFlags::COMPUTE => HostStage::Compute,
                    _ => continue,
                };
                let info = vk::PipelineExecutableInfoKHR::default()
                    .pipeline(pipeline)
                    .executable_index(index);
                // SAFETY: as above, and the pipeline was made to keep its statistics.
                let statistics = unsafe { queries.get_pipeline_executable_statistics(&info) }
                    .call("vkGetPipelineExecutableStatisticsKHR")?;
                codes.push(Code {
                    stage,
                    instructions: count(&statistics, c"Instructions")?,
                    vgprs: count(&statistics, c"VGPRs")?,
                });
            }
            Ok(codes)
        })
    }
}

/// The job's pipeline, with an empty heap.
fn pipeline<'s>(scope: &'s Scope<'s>, job: &'s Job, setup: Setup<'_>) -> Result<vk::Pipeline> {
    let profile = setup.profile()?;
    let mut resolver = Resolver::new(profile);
    let draw = resolve(&mut resolver, job)?;
    let all = Pipeline::all(scope, (job, &draw), setup, &Filling::new(profile))?;
    Ok(all.last().map(|it| it.raw).unwrap_or_default())
}

fn count(statistics: &[vk::PipelineExecutableStatisticKHR<'_>], name: &CStr) -> Result<u64> {
    let is_it = |it: &&vk::PipelineExecutableStatisticKHR<'_>| {
        it.name_as_c_str() == Ok(name)
            && it.format == vk::PipelineExecutableStatisticFormatKHR::UINT64
    };
    match statistics.iter().find(is_it) {
        // SAFETY: the format says which member of the union is set.
        Some(statistic) => Ok(unsafe { statistic.value.u64 }),
        None => unsupported!("a driver that does not count {name:?}"),
    }
}
