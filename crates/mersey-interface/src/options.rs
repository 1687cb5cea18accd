//! The caller's choices.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a 64-lane wave is laid out on the host, cheapest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form {
    /// Each invocation runs as if its lane were the only one that is on.
    #[default]
    Lane,
    /// A host subgroup acts as a partly filled wave.
    Subgroup,
    /// A host subgroup carries all 64 lanes of a wave. Compute shaders only.
    Wave,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lane => "lane",
            Self::Subgroup => "subgroup",
            Self::Wave => "wave",
        })
    }
}

/// How to compile. The default gives exact results in the cheapest form that has them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Options {
    /// Use this form. The outcome is approximate if the form cannot be shown to be exact.
    pub form: Option<Form>,
    /// Fail rather than return an approximate shader.
    pub strict: bool,
    /// Let the driver fuse and reorder float operations, and leave out the code that gives GCN's
    /// results for NaNs, infinities and out-of-range conversions.
    pub relaxed_floats: bool,
    /// Flush denormals with code in the shader, wherever the guest's float mode flushes them.
    pub flush_denormals: bool,
    /// Fetch every vertex attribute in the shader, from storage buffers. The pipeline then needs no
    /// vertex input state.
    pub fetch_in_shader: bool,
    /// Name resources, inputs, outputs and values in the SPIR-V.
    pub debug_names: bool,
    /// The guest is a PS4 Pro in Neo mode, which has more instructions.
    pub neo: bool,
}
