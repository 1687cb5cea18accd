//! Why a run failed.

/// A rule of the hardware that some code has broken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum Hazard {
    #[error("{0} is read {1} slots too early")]
    MissingDelay(String, u32),
    #[error("{0} needs (ss)")]
    MissingSs(String),
    #[error("{0} needs (sy)")]
    MissingSy(String),
    #[error("lanes are parked at instruction {0}, which lacks (jp)")]
    MissingJp(usize),
    #[error("{0} is not defined")]
    Undefined(String),
    #[error("{0} is beyond the registers that the program declares")]
    BeyondFootprint(String),
    #[error("the branch stack is deeper than the {0} that the program declares")]
    DeepStack(u32),
    #[error("{0} waves must meet at a barrier, and only {1} can be resident")]
    NotResident(u32, u32),
    #[error("{0} is out of range")]
    OutOfRange(String),
    #[error("{0}")]
    Illegal(&'static str),
    #[error("it is not simulated: {0}")]
    NotSimulated(String),
}

impl From<mersey_sim::Unsupported> for Hazard {
    fn from(what: mersey_sim::Unsupported) -> Self {
        Self::NotSimulated(what.to_string())
    }
}

/// Why a job could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A shader did not compile.
    #[error(transparent)]
    Compile(#[from] mersey::Error),
    /// The job needs something that the simulator lacks.
    #[error("the simulator does not support {0}")]
    Unsupported(String),
    /// The job contradicts itself.
    #[error("{0}")]
    BadJob(String),
    /// The code broke a rule.
    #[error("hazard at instruction {at}, `{text}`: {hazard}")]
    #[allow(missing_docs, reason = "the message says it")]
    Hazard {
        at: usize,
        text: String,
        hazard: Hazard,
    },
    /// The waves have run this many instructions, and have not ended.
    #[error("it has not ended after {0} instructions, which is the step limit")]
    StepLimit(u64),
}

impl From<mersey_sim::Unsupported> for Error {
    fn from(what: mersey_sim::Unsupported) -> Self {
        Self::Unsupported(what.to_string())
    }
}
