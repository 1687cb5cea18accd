//! A job in memory, and the rules that hold between its parts.

use std::collections::HashSet;

use mersey_interface::{Console, Host, Options};
use serde::{Deserialize, Serialize};

use crate::error::Fault;
use crate::{Draw, Expectation, GuestMemory, Invalid, Mismatch, RegisterFile, Results, Tolerance};

/// A snapshot of the guest GPU at a draw or a dispatch. Build one from [`Job::default`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Job {
    /// What the job is for, in a sentence.
    pub about: String,
    /// The console whose state it is.
    pub guest: Console,
    /// The registers when the work starts.
    pub registers: RegisterFile,
    /// Memory when the work starts.
    pub memory: GuestMemory,
    /// What to run. A job without work can only be compiled.
    pub work: Option<Work>,
    /// What regions and targets should hold afterwards.
    pub expect: Vec<Expectation>,
    /// How it was compiled where it was captured.
    pub compile: Option<Recipe>,
}

/// What a snapshot says about its compile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// `draw`, `dispatch`, or the name of one stage.
    pub work: String,
    /// The device.
    #[serde(default)]
    pub host: Host,
    /// The options.
    #[serde(default)]
    pub options: Options,
}

/// What a job runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// The compute stage, for this many workgroups in x, y and z.
    Dispatch([u32; 3]),
    /// The graphics stages.
    Draw(Draw),
}

impl Job {
    /// Compares a run's results with [`Self::expect`]. Empty if every expectation is met.
    #[must_use]
    pub fn check(&self, results: &Results) -> Vec<Mismatch> {
        self.expect
            .iter()
            .filter_map(|expectation| expectation.check(results).err())
            .collect()
    }

    /// Checks what the types do not: the draw, and that each expectation fits its result.
    pub(crate) fn validate(&self) -> Result<(), Fault> {
        self.validate_work()?;
        let mut seen = HashSet::new();
        for (index, expectation) in self.expect.iter().enumerate() {
            let checked = if seen.insert(&expectation.name) {
                self.validate_expectation(expectation)
            } else {
                Err(Invalid::RepeatedName(expectation.name.clone()))
            };
            checked.map_err(|cause| cause.at(format!("expect[{index}]")))?;
        }
        Ok(())
    }

    fn validate_work(&self) -> Result<(), Fault> {
        let Some(Work::Draw(draw)) = &self.work else {
            return Ok(());
        };
        draw.validate().map_err(|cause| cause.at("draw"))?;
        if let Some(name) = draw
            .indices
            .as_ref()
            .filter(|name| self.memory.region(name).is_none())
        {
            return Err(Invalid::UnknownResult(name.clone()).at("draw.indices"));
        }
        draw.results()
            .try_for_each(|(name, _)| self.memory.check_unused(&name))
            .map_err(|cause| cause.at("draw.targets"))
    }

    fn validate_expectation(&self, expectation: &Expectation) -> Result<(), Invalid> {
        let name = expectation.name.clone();
        let Some(actual) = self.result_size(&name) else {
            return Err(Invalid::UnknownResult(name));
        };
        let expected = expectation.bytes.len() as u64;
        if actual != expected {
            return Err(Invalid::ExpectedSize {
                name,
                actual,
                expected,
            });
        }
        if let Tolerance::F32 { abs, rel } = expectation.tolerance {
            if !actual.is_multiple_of(4) {
                return Err(Invalid::NotFloats(name));
            }
            if ![abs, rel]
                .iter()
                .all(|bound| (0.0..f64::INFINITY).contains(bound))
            {
                return Err(Invalid::BadTolerance);
            }
        }
        Ok(())
    }

    fn result_size(&self, name: &str) -> Option<u64> {
        if let Some(region) = self.memory.region(name) {
            return Some(region.bytes().len() as u64);
        }
        let Some(Work::Draw(draw)) = &self.work else {
            return None;
        };
        draw.results()
            .find_map(|(own, size)| (own == name).then_some(size))
    }
}
