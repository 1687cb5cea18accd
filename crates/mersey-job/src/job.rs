//! A job in memory, and the rules that hold between its parts.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::Fault;
use crate::{
    Expectation, GuestMemory, Invalid, Mismatch, RegisterFile, Results, Tolerance, limits,
};

/// A snapshot of the guest GPU at a draw or a dispatch. Build one from [`Job::default`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Job {
    /// What the job is for, in a sentence.
    pub about: String,
    /// The registers when the work starts.
    pub registers: RegisterFile,
    /// Memory when the work starts.
    pub memory: GuestMemory,
    /// What to run. A job without work can only be compiled.
    pub work: Option<Work>,
    /// What regions and targets should hold afterwards.
    pub expect: Vec<Expectation>,
}

/// What a job runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// The compute stage, for this many workgroups in x, y and z.
    Dispatch([u32; 3]),
    /// The graphics stages.
    Draw(Draw),
}

/// A draw without indices, depth test, culling or blending, into targets that start as zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draw {
    /// The vertices of each instance.
    pub vertices: u32,
    /// The number of instances.
    pub instances: u32,
    /// The width of the viewport and of each target.
    pub width: u32,
    /// The height of the viewport and of each target.
    pub height: u32,
    /// The colour targets, from target 0 up.
    pub targets: Vec<TargetFormat>,
}

/// The format of a colour target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetFormat {
    /// Four 32-bit floats.
    Rgba32f,
    /// Four normalised bytes.
    Rgba8,
    /// Four 32-bit unsigned integers.
    Rgba32ui,
}

impl TargetFormat {
    /// The bytes of one pixel.
    pub fn pixel_bytes(self) -> u32 {
        match self {
            Self::Rgba8 => 4,
            Self::Rgba32f | Self::Rgba32ui => 16,
        }
    }
}

impl fmt::Display for TargetFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

pub(crate) fn target_name(index: usize) -> String {
    format!("color{index}")
}

impl Draw {
    /// A draw of one instance.
    pub fn new(vertices: u32, [width, height]: [u32; 2], targets: Vec<TargetFormat>) -> Self {
        Self {
            vertices,
            instances: 1,
            width,
            height,
            targets,
        }
    }

    /// Checks the targets against the [`limits`].
    pub fn validate(&self) -> Result<(), Invalid> {
        let sides = 1..=limits::TARGET_SIDE;
        if !sides.contains(&self.width) || !sides.contains(&self.height) {
            return Err(Invalid::TargetSize);
        }
        if self.targets.len() > limits::TARGETS {
            return Err(Invalid::TargetLimit);
        }
        if self.target_sizes().sum::<u64>() > limits::MEMORY_BYTES {
            return Err(Invalid::MemoryLimit);
        }
        Ok(())
    }

    fn target_sizes(&self) -> impl Iterator<Item = u64> {
        let pixels = u64::from(self.width) * u64::from(self.height);
        self.targets
            .iter()
            .map(move |format| pixels * u64::from(format.pixel_bytes()))
    }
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
        (0..draw.targets.len())
            .try_for_each(|index| self.memory.check_unused(&target_name(index)))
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
        let mut sizes = draw.target_sizes().enumerate();
        sizes.find_map(|(index, size)| (target_name(index) == name).then_some(size))
    }
}
