//! Runs a program on the interpreter and on an engine, in each form that applies.

use std::error::Error;
use std::path::Path;
use std::{fmt, fs, mem};

use mersey::{Form, Options, Outcome};

use mersey_job::{Expectation, Results, Tolerance};
use mersey_sim::Order;

use crate::engine::Fault;
use crate::program::SCRATCH;
use crate::{Engine, Program, shrink};

/// Compares programs on one engine.
pub struct Tester<'a> {
    engine: Engine<'a>,
    compares_approximate: bool,
}

/// One compile that did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The form that was asked for, if one was.
    pub forced: Option<Form>,
    /// The shader's form, unless the target cannot express it.
    pub form: Option<Form>,
    /// Whether the shader was run and compared, which an approximate one is not.
    pub compared: bool,
}

/// A program that did not give the interpreter's results.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The form that was asked for, if one was.
    pub forced: Option<Form>,
    /// What went wrong.
    pub fault: Fault,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(form) = self.forced {
            write!(f, "with the {form} form forced, ")?;
        }
        match &self.fault {
            Fault::Panic(message) => write!(f, "the compiler panicked: {message}"),
            Fault::Compile(message) => write!(f, "the compile failed: {message}"),
            Fault::Device(message) => write!(f, "the run failed: {message}"),
            Fault::Results(form, difference) => write!(f, "in the {form} form {difference}"),
        }
    }
}

impl<'a> Tester<'a> {
    /// A tester that compares only exact shaders.
    pub fn new(engine: Engine<'a>) -> Self {
        Self {
            engine,
            compares_approximate: false,
        }
    }

    /// Also compares an approximate shader, unless it is in a forced subgroup form, or needs denormals
    /// that the device cannot keep.
    pub fn comparing_approximate(self) -> Self {
        Self {
            compares_approximate: true,
            ..self
        }
    }

    /// Tries the form that the compiler chooses.
    pub fn check_chosen(&self, program: &Program) -> Result<Run, Failure> {
        self.check_form(program, &program.interpret(Order::Forward), None)
    }

    /// Tries the form that the compiler chooses, then each costlier one.
    pub fn check(&self, program: &Program) -> Result<Vec<Run>, Failure> {
        let expected = program.interpret(Order::Forward);
        let chosen = self.check_form(program, &expected, None)?;
        let costlier: &[Form] = match chosen.form {
            Some(Form::Lane) => &[Form::Subgroup, Form::Wave],
            Some(Form::Subgroup) => &[Form::Wave],
            _ => &[],
        };
        let forced = costlier
            .iter()
            .map(|&form| self.check_form(program, &expected, Some(form)));
        [Ok(chosen)].into_iter().chain(forced).collect()
    }

    /// A small program that fails in the same way, and its failure.
    pub fn shrink(&self, program: Program, mut failure: Failure) -> (Program, Failure) {
        let (forced, kind) = (failure.forced, mem::discriminant(&failure.fault));
        let program = shrink(program, |candidate| {
            let expected = candidate.interpret(Order::Forward);
            let found = self.check_form(candidate, &expected, forced).err();
            let same = found.filter(|it| mem::discriminant(&it.fault) == kind);
            same.map(|it| failure = it).is_some()
        });
        (program, failure)
    }

    fn check_form(
        &self,
        program: &Program,
        expected: &Results,
        forced: Option<Form>,
    ) -> Result<Run, Failure> {
        let failure = |fault| Failure { forced, fault };
        let job = program.job();
        let mut options = Options::default();
        program.set_guest(&mut options);
        options.form = forced;
        // At a scale of 1 it must change nothing. An Adreno does not have it.
        options.scaling =
            forced == Some(Form::Subgroup) && matches!(self.engine, Engine::Vulkan(_));
        let Some(compiled) = self.engine.compile(options, &job).map_err(failure)? else {
            return Ok(Run {
                forced,
                form: None,
                compared: false,
            });
        };
        let reflection = compiled.reflection();
        let form = reflection.form;
        let loses_denormals = reflection
            .approximations
            .iter()
            .any(|it| it.message.contains("cannot keep denormal"));
        let compared = reflection.outcome == Outcome::Exact
            || (self.compares_approximate && forced != Some(Form::Subgroup) && !loses_denormals);
        if compared {
            let actual = compiled.run().map_err(failure)?;
            if let Some(difference) = program.difference(&actual, expected) {
                return Err(failure(Fault::Results(form, difference)));
            }
        }
        Ok(Run {
            forced,
            form: Some(form),
            compared,
        })
    }
}

impl Failure {
    /// Writes the program into `folder` as a job, with its assembly in `code.s`. The job expects
    /// the interpreter's results: in the region that differed, or else in all.
    pub fn save(
        &self,
        program: &Program,
        folder: &Path,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let mut job = program.job();
        job.about = format!("{}: {self}", job.about);
        for region in program.interpret(Order::Forward).memory.regions() {
            let tolerance = match &self.fault {
                Fault::Results(_, it) => (it.region == region.name()).then_some(it.tolerance),
                _ => (region.name() != SCRATCH).then_some(Tolerance::Exact),
            };
            job.expect.extend(tolerance.map(|tolerance| Expectation {
                name: region.name().into(),
                bytes: region.bytes().into(),
                tolerance,
            }));
        }
        job.save(folder)?;
        Ok(fs::write(folder.join("code.s"), program.to_string())?)
    }
}
