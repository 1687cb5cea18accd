//! Why a run stopped.

use mersey_gcn::DecodeError;

/// Why a job did not run to its end.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The job is a draw, or says nothing to run.
    #[error("the interpreter runs only jobs that have a `dispatch`")]
    NotCompute,
    /// A workgroup has no threads, or more than the hardware allows.
    #[error("a workgroup must have 1 to 2048 threads, not {0}")]
    GroupSize(u64),
    /// The dispatch took more steps than [`Settings::step_limit`](crate::Settings::step_limit).
    #[error("the dispatch does not end within {0} instructions")]
    StepLimit(u64),
    /// Control reached words that are not an instruction.
    #[error("at byte {offset:#x}: {cause}")]
    BadCode {
        /// The distance from the start of the program.
        offset: i64,
        /// What is wrong with the words.
        cause: DecodeError,
    },
    /// Control reached an address that no region holds.
    #[error("control leaves the job's memory at address {0:#x}")]
    Unmapped(u64),
    /// Control reached an instruction that the interpreter does not run.
    #[error("at byte {offset:#x}, `{instruction}`: {cause}")]
    Unsupported {
        /// The distance from the start of the program.
        offset: i64,
        /// The instruction, disassembled.
        instruction: String,
        /// Why it cannot be run.
        cause: Unsupported,
    },
    /// The dispatch has no such group, wave or lane to trace.
    #[error("the dispatch has no lane {} of wave {} in group {:?}", .0.lane, .0.wave, .0.group)]
    NotWatchable(crate::Watch),
}

/// Why an instruction cannot be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unsupported {
    /// Exports and interpolation.
    #[error("this belongs to a graphics stage")]
    Graphics,
    /// `ds_gws_*`.
    #[error("global wave sync needs workgroups that run side by side")]
    WaveSync,
    /// `s_getreg_b32` on another register than `MODE`, and GFX10's `SH_MEM_BASES` and `FLAT_SCRATCH`.
    #[error("hardware register {0} is not modelled")]
    HardwareRegister(u8),
    /// The descriptor names a tiled layout.
    #[error("the image is tiled (index {0}); only linear images can be run")]
    Tiled(u32),
    /// The descriptor names a compressed, subsampled or reserved format.
    #[error("data format {0} with number format {1} is not modelled")]
    Format(u32, u32),
    /// A sampler is used on a multisampled image.
    #[error("a multisampled image cannot be filtered")]
    Multisampled,
    /// An image instruction has Neo's `a16` or `d16`.
    #[error("Neo's 16-bit image addresses and data are not modelled")]
    NarrowImageOperands,
}
