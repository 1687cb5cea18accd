//! What runs the compiled programs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mersey::adreno::Generation;
use mersey::{Cause, Form, Host, Options, Profile, Reflection};
use mersey_adreno_sim::{Pipeline, Settings};
use mersey_job::{Job, Results};
use mersey_run::{CompiledStage, Device};

use crate::comparison::Difference;

/// What is compared with the interpreter.
#[derive(Clone, Copy)]
pub enum Engine<'a> {
    /// SPIR-V on a device.
    Vulkan(&'a Device),
    /// Machine code on the simulator.
    Adreno(Generation),
}

/// A job that is ready to run.
pub(crate) enum Compiled<'a> {
    Vulkan(&'a Device, &'a Job, Vec<CompiledStage>),
    Adreno(Pipeline<'a>),
}

impl<'a> Engine<'a> {
    /// What the programs are compiled for.
    pub fn host(self) -> Host {
        match self {
            Self::Vulkan(device) => device.host().clone(),
            Self::Adreno(generation) => generation.into(),
        }
    }

    /// `None` if an Adreno lacks what the job needs.
    pub(crate) fn compile(
        self,
        mut options: Options,
        job: &'a Job,
    ) -> Result<Option<Compiled<'a>>, Fault> {
        if let Self::Vulkan(device) = self {
            options.heap_set = device.options().heap_set;
        }
        let profile = Profile::new(self.host(), options);
        let is_lacking = |error: &mersey::Error| {
            error
                .diagnostics()
                .iter()
                .all(|it| matches!(it.cause, Cause::MissingFeature | Cause::Limit))
        };
        let compile = || match self {
            Self::Vulkan(device) => match mersey_run::compile(&profile, job) {
                Ok(stages) => Ok(Some(Compiled::Vulkan(device, job, stages))),
                Err(error) => Err(Fault::Compile(error.to_string())),
            },
            Self::Adreno(_) => match Pipeline::compile(&profile, job) {
                Ok(pipeline) => Ok(Some(Compiled::Adreno(pipeline))),
                Err(mersey_adreno_sim::Error::Compile(error)) if is_lacking(&error) => Ok(None),
                Err(error) => Err(Fault::Compile(error.to_string())),
            },
        };
        catch_unwind(AssertUnwindSafe(compile)).unwrap_or_else(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or_else(|| payload.downcast_ref().copied());
            Err(Fault::Panic(text.unwrap_or_default().into()))
        })
    }
}

impl Compiled<'_> {
    pub fn reflection(&self) -> &Reflection {
        match self {
            Self::Vulkan(_, _, stages) => stages[0].reflection(),
            Self::Adreno(pipeline) => pipeline
                .shaders()
                .next()
                .expect("a dispatch has a shader")
                .reflection(),
        }
    }

    pub fn run(&self) -> Result<Results, Fault> {
        match self {
            Self::Vulkan(device, job, stages) => {
                device.execute(job, stages).map_err(|it| it.to_string())
            }
            Self::Adreno(pipeline) => pipeline
                .run(&Settings::default())
                .map_err(|it| it.to_string()),
        }
        .map_err(Fault::Device)
    }
}

/// What went wrong.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The compiler panicked with this message.
    Panic(String),
    /// The compiler refused the program.
    Compile(String),
    /// The device refused the shader, or did not finish it.
    Device(String),
    /// The shader, which has this form, gave other results.
    Results(Form, Difference),
}
