//! The caller's choices.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::guest::Console;

use crate::Layout;

/// How a 64-lane wave is laid out on the host, cheapest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form {
    /// Each invocation is one lane, and needs no other but those of its quad or its subgroup.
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

/// A version of SPIR-V. Vulkan 1.1 takes 1.3, Vulkan 1.2 takes 1.5, and Vulkan 1.3 takes 1.6.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the version of its name")]
pub enum SpirvVersion {
    #[default]
    #[serde(rename = "1.3")]
    V1_3 = 3,
    #[serde(rename = "1.4")]
    V1_4,
    #[serde(rename = "1.5")]
    V1_5,
    #[serde(rename = "1.6")]
    V1_6,
}

/// What to do otherwise for one shader. Each field that is set replaces the option of its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tweak {
    /// As [`Options::form`].
    pub form: Option<Form>,
    /// As [`Options::relaxed_floats`].
    pub relaxed_floats: Option<bool>,
    /// As [`Options::loop_turns`].
    pub loop_turns: Option<u32>,
    /// A module to return in place of the compiled one. It must suit that one's reflection.
    pub spirv: Option<Vec<u32>>,
}

/// How to compile. The default gives exact results in the cheapest form that has them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Options {
    /// Use this form. The outcome is approximate if the form cannot be shown to be exact.
    pub form: Option<Form>,
    /// Fail rather than return an approximate shader.
    pub strict: bool,
    /// Let the driver fuse and reorder float operations, and leave out the code that gives GCN's
    /// results for NaNs, infinities, denormals, out-of-range conversions and the last bit of an
    /// interpolation.
    pub relaxed_floats: bool,
    /// Wherever the guest flushes denormals, do it with code in the shader: even on a host that
    /// could do it, and even with [`Self::relaxed_floats`].
    pub flush_denormals: bool,
    /// Fetch every vertex attribute in the shader, from storage buffers. The pipeline then needs no
    /// vertex input state.
    pub fetch_in_shader: bool,
    /// Name resources, inputs, outputs and values in the SPIR-V.
    pub debug_names: bool,
    /// Embed the guest's listing in the SPIR-V as its source, with an `OpLine` for each
    /// instruction.
    pub debug_info: bool,
    /// The console whose shaders these are.
    pub guest: Console,
    /// The guest is a PS4 Pro in Neo mode, which has more instructions. A PS5 ignores this.
    pub neo: bool,
    /// The version of the modules.
    pub spirv_version: SpirvVersion,
    /// Where bindings and push constants go.
    pub layout: Layout,
    /// Store each module's reflection in its debug section, with the
    /// [state](crate::Reflection::state) that it was compiled for. That state then makes variants.
    pub describe: bool,
    /// Read the formats of buffers and vertex attributes in the shader. It is slower, and one
    /// variant serves them all.
    pub formats_at_run_time: bool,
    /// The GPU may just have written the guest's constant buffers, so resolving reads them only for
    /// descriptors, and rules out no path by them.
    pub constants_on_gpu: bool,
    /// The shader swaps the components of every colour target, even where a format of Vulkan could.
    pub swap_in_shader: bool,
    /// The pipeline gives the guest's range of depth, by `negativeOneToOne` of
    /// `VK_EXT_depth_clip_control`, so the shader leaves it alone.
    pub depth_clip_control: bool,
    /// Images and targets may have another resolution than the guest's. The shader learns an image's
    /// from its view, and that of the targets from [`Constant::TargetScale`](crate::Constant::TargetScale).
    /// It applies to SPIR-V.
    pub scaling: bool,
    /// The descriptor set of the [heap](crate::heap): 4 by default. A device that has only four sets
    /// needs one that the layout leaves free.
    pub heap_set: u32,
    /// Add each unmapped page that a shader touches to [`Resource::Misses`](crate::Resource::Misses).
    pub page_faults: bool,
    /// The [page table](crate::page_table) is flat, and covers addresses of this many bits: from 15
    /// to 40.
    pub flat_page_table: Option<u8>,
    /// End an invocation once its loops have gone round this often, so that it cannot hang the
    /// device. A shader that has loops is then approximate.
    pub loop_turns: Option<u32>,
    /// An invocation that [`Self::loop_turns`] ends stores 1 to a
    /// [`Resource::Overrun`](crate::Resource::Overrun). It applies to SPIR-V.
    pub flags_overrun: bool,
    /// Exceptions, by the `Identity::id` of a program.
    pub tweaks: BTreeMap<u64, Tweak>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            form: None,
            strict: false,
            relaxed_floats: false,
            flush_denormals: false,
            fetch_in_shader: false,
            debug_names: false,
            debug_info: false,
            guest: Console::Ps4,
            neo: false,
            spirv_version: SpirvVersion::default(),
            layout: Layout::default(),
            describe: false,
            formats_at_run_time: false,
            constants_on_gpu: false,
            swap_in_shader: false,
            depth_clip_control: false,
            scaling: false,
            heap_set: 4,
            page_faults: false,
            flat_page_table: None,
            loop_turns: None,
            flags_overrun: false,
            tweaks: BTreeMap::new(),
        }
    }
}
