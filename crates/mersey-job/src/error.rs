//! Why a job could not be loaded or saved.

use std::io;
use std::path::{Path, PathBuf};

use crate::limits;

/// A fault in a job, with the file and the key that hold it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {}{cause}", file.display(), key.as_ref().map_or(String::new(), |key| format!("{key}: ")))]
#[non_exhaustive]
pub struct Error {
    /// The `job.json`, or the file that could not be written.
    pub file: PathBuf,
    /// The way to the value at fault, such as `memory[2].address`.
    pub key: Option<String>,
    /// What is wrong.
    pub cause: Invalid,
}

/// What is wrong with a job or a part of one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Invalid {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{}", crate::spelling::with_advice(.0))]
    Json(#[from] serde_json::Error),
    #[error("this is a version {0} job, and this release of mersey reads version 1")]
    Version(u32),
    #[error("{}", crate::unknown_register(.0))]
    UnknownRegister(String),
    #[error("the register at {0:#x} is given twice")]
    RepeatedRegister(u16),
    #[error("give exactly one of {0}")]
    Contents(&'static str),
    #[error("give at most one of `{0}` and `{1}`")]
    Exclusive(&'static str, &'static str),
    #[error("`{name}`: {cause}")]
    InFile { name: String, cause: Box<Invalid> },
    #[error("it is outside the job's folder")]
    OutsideFolder,
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is not UTF-8 text")]
    NotText,
    #[error("{0}")]
    Assembly(#[from] mersey_gcn::AsmError),
    #[error("a float is too large for 32 bits; give an infinity in `words`")]
    FloatRange,
    #[error("it is larger than the limit of {} MiB for text", limits::TEXT_BYTES >> 20)]
    TextLimit,
    #[error("the sizes add up to more than the limit of {} MiB", limits::MEMORY_BYTES >> 20)]
    MemoryLimit,
    #[error("there are more regions than the limit of {}", limits::REGIONS)]
    RegionLimit,
    #[error(
        "{0:?} cannot name a region: use up to {max} ASCII letters, digits, `_`, `-` and `.`, \
         and no `.` first",
        max = limits::NAME_LENGTH
    )]
    BadName(String),
    #[error("the name `{0}` is used twice (letter case does not tell names apart)")]
    RepeatedName(String),
    #[error("region `{0}` is empty")]
    EmptyRegion(String),
    #[error("region `{0}` reaches past the 48-bit address space")]
    AddressLimit(String),
    #[error("region `{0}` overlaps region `{1}`")]
    Overlap(String, String),
    #[error("the width and the height must be from 1 to {}", limits::TARGET_SIDE)]
    TargetSize,
    #[error("there are more targets than the limit of {}", limits::TARGETS)]
    TargetLimit,
    /// A value of a draw is out of its range.
    #[error("{0}")]
    Draw(&'static str),
    #[error("there is no region or target named `{0}`")]
    UnknownResult(String),
    #[error("`{name}` has {actual} bytes, but {expected} are expected of it")]
    ExpectedSize {
        name: String,
        actual: u64,
        expected: u64,
    },
    #[error("`{0}` is compared as floats, but its size is not a multiple of 4")]
    NotFloats(String),
    #[error("a tolerance must be finite and not negative")]
    BadTolerance,
}

/// An [`Invalid`] that knows its key but not yet its file.
pub(crate) struct Fault {
    key: Option<String>,
    cause: Invalid,
}

impl Invalid {
    pub(crate) fn at(self, key: impl Into<String>) -> Fault {
        Fault {
            key: Some(key.into()),
            cause: self,
        }
    }
}

impl<T: Into<Invalid>> From<T> for Fault {
    fn from(cause: T) -> Self {
        Self {
            key: None,
            cause: cause.into(),
        }
    }
}

impl Fault {
    pub(crate) fn in_file(self, file: &Path) -> Error {
        Error {
            file: file.to_owned(),
            key: self.key,
            cause: self.cause,
        }
    }
}
