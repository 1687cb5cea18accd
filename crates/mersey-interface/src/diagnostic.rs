//! Why a compile failed, or why its result is approximate.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The kind of a [`Diagnostic`]. These are stable codes; the message beside them is not stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The input is not a shader file that mersey reads, or it is damaged.
    BadFile,
    /// The bytes are not GCN machine code, or control leaves the mapped code.
    BadCode,
    /// The registers, the host or the options contradict themselves or the code.
    BadState,
    /// The input is past one of mersey's limits.
    Limit,
    /// A stage or a piece of pipeline state that is not translated.
    UnsupportedState,
    /// An instruction, or a use of one, that is not translated.
    UnsupportedInstruction,
    /// A jump whose target is not known before the shader runs.
    UnknownJump,
    /// A table of descriptors, in a reflection that was stored before there was a heap.
    UnknownDescriptor,
    /// The host lacks a feature.
    MissingFeature,
    /// A lane's result depends on other lanes.
    CrossLane,
    /// The result depends on the order in which lanes or waves reach memory.
    Ordering,
    /// A float operation may round differently than on the guest.
    Precision,
}

/// One thing that went wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The kind of fault.
    pub cause: Cause,
    /// A sentence for people.
    pub message: String,
    /// The instruction's offset in bytes from the start of its program or fetch shader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<u32>,
    /// The instruction, disassembled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
}

impl Diagnostic {
    #[doc(hidden)]
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            message: message.into(),
            offset: None,
            instruction: None,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.offset, &self.instruction) {
            (Some(offset), Some(text)) => write!(f, "at byte {offset:#x}, `{text}`: ")?,
            (Some(offset), None) => write!(f, "at byte {offset:#x}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)
    }
}
