//! What the Vulkan device that will load the SPIR-V can do.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::FormatSet;

bitflags::bitflags! {
    /// Optional abilities of a Vulkan device. In JSON, a list of lower-case names.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        /// `shaderFloat64`.
        const FLOAT64 = 1 << 0;
        /// `shaderDemoteToHelperInvocation`.
        const DEMOTE = 1 << 1;
        /// `robustBufferAccess2`.
        const ROBUST_BUFFER_ACCESS2 = 1 << 2;
        /// `robustImageAccess2`.
        const ROBUST_IMAGE_ACCESS = 1 << 3;
        /// `bufferDeviceAddress`.
        const BUFFER_DEVICE_ADDRESS = 1 << 4;
        /// `shaderInt64` with `shaderBufferInt64Atomics`.
        const BUFFER_INT64_ATOMICS = 1 << 5;
        /// `shaderSignedZeroInfNanPreserveFloat32`.
        const PRESERVE_FLOAT32 = 1 << 6;
        /// `shaderSignedZeroInfNanPreserveFloat64`.
        const PRESERVE_FLOAT64 = 1 << 7;
        /// The `Fma` instruction rounds once. Vulkan has no query for this.
        const FUSED_FMA = 1 << 8;
        /// Basic, vote, ballot, shuffle and arithmetic subgroup operations in compute shaders.
        const COMPUTE_SUBGROUPS = 1 << 9;
        /// Basic, vote, ballot, shuffle, arithmetic and quad subgroup operations in fragment
        /// shaders, in which helpers either take part or are never waited for.
        const FRAGMENT_SUBGROUPS = 1 << 10;
        /// `shaderDrawParameters`.
        const DRAW_PARAMETERS = 1 << 11;
        /// Compute pipelines can be made with full subgroups of [`Host::subgroup_size`]:
        /// `computeFullSubgroups`, and either one fixed size or `subgroupSizeControl`.
        const FULL_SUBGROUPS = 1 << 12;
        /// `shaderStorageImageReadWithoutFormat`.
        const STORAGE_READ_WITHOUT_FORMAT = 1 << 13;
        /// `shaderStorageImageWriteWithoutFormat`.
        const STORAGE_WRITE_WITHOUT_FORMAT = 1 << 14;
        /// `imageCubeArray`.
        const CUBE_ARRAY = 1 << 15;
        /// `sampleRateShading`.
        const SAMPLE_RATE_SHADING = 1 << 16;
        /// `fragmentStoresAndAtomics`.
        const FRAGMENT_STORES = 1 << 17;
        /// `vertexPipelineStoresAndAtomics`.
        const VERTEX_STORES = 1 << 18;
        /// `shaderClipDistance`.
        const CLIP_DISTANCE = 1 << 19;
        /// `shaderCullDistance`.
        const CULL_DISTANCE = 1 << 20;
        /// `shaderImageGatherExtended`.
        const GATHER_EXTENDED = 1 << 21;
        /// `shaderInt64` with `shaderSharedInt64Atomics`.
        const SHARED_INT64_ATOMICS = 1 << 22;
        /// `shaderResourceMinLod`.
        const MIN_LOD = 1 << 23;
        /// `shaderStorageImageMultisample`.
        const STORAGE_MULTISAMPLE = 1 << 24;
        /// `geometryShader`.
        const GEOMETRY = 1 << 25;
        /// `tessellationShader`.
        const TESSELLATION = 1 << 26;
        /// The tessellator makes lines and points, which only a portability subset may not.
        const TESSELLATED_LINES = 1 << 27;
        /// `shaderTessellationAndGeometryPointSize`.
        const LATE_POINT_SIZE = 1 << 28;
        /// `multiViewport`.
        const MULTI_VIEWPORT = 1 << 29;
        /// `VK_EXT_shader_viewport_index_layer`, with `multiViewport`.
        const VERTEX_LAYER = 1 << 30;
        /// `fragmentShaderBarycentric`, of `VK_KHR_fragment_shader_barycentric`.
        const BARYCENTRICS = 1 << 31;
        /// `VK_EXT_shader_stencil_export`.
        const STENCIL_EXPORT = 1 << 32;
        /// `dualSrcBlend`.
        const DUAL_SOURCE = 1 << 33;
        /// `transformFeedback`, of `VK_EXT_transform_feedback`.
        const TRANSFORM_FEEDBACK = 1 << 34;
        /// `runtimeDescriptorArray`, with dynamic and non-uniform indexing of arrays of sampled and
        /// of storage images.
        const DESCRIPTOR_ARRAYS = 1 << 35;
        /// `shaderDenormFlushToZeroFloat32`.
        const DENORM_FLUSH32 = 1 << 36;
        /// `shaderDenormPreserveFloat32`.
        const DENORM_PRESERVE32 = 1 << 37;
        /// `shaderDenormFlushToZeroFloat64`, if `denormBehaviorIndependence` is not `NONE`.
        const DENORM_FLUSH64 = 1 << 38;
        /// `shaderDenormPreserveFloat64`, if `denormBehaviorIndependence` is not `NONE`.
        const DENORM_PRESERVE64 = 1 << 39;
        /// Sines and cosines keep their precision up to ±2π, and roots and logarithms give IEEE's
        /// results for zero and below. Vulkan has no query for this.
        const WIDE_DOMAINS = 1 << 40;
        /// A value that is equal at a primitive's corners is interpolated to just that value, as on
        /// AMD's chips. Vulkan has no query for this.
        const EXACT_EQUAL_CORNERS = 1 << 41;
        /// `customBorderColors` and `customBorderColorWithoutFormat`, of `VK_EXT_custom_border_color`, with
        /// `borderColorSwizzle` and `borderColorSwizzleFromImage`, of `VK_EXT_border_color_swizzle`.
        const CUSTOM_BORDER = 1 << 42;
        /// `geometryStreams`, of `VK_EXT_transform_feedback`, with four streams.
        const GEOMETRY_STREAMS = 1 << 43;
        /// Quad subgroup operations in compute shaders.
        const COMPUTE_QUADS = 1 << 44;
        /// `shaderSubgroupUniformControlFlow`, of `VK_KHR_shader_subgroup_uniform_control_flow`.
        const UNIFORM_CONTROL_FLOW = 1 << 45;
        /// `shaderMaximalReconvergence`, of `VK_KHR_shader_maximal_reconvergence`.
        const MAXIMAL_RECONVERGENCE = 1 << 46;
        /// A subgroup comes together again behind each branch, even in a module that does not ask
        /// for that. Vulkan has no query for this.
        const RECONVERGES = 1 << 47;
        /// `shaderFloatControls2`, of `VK_KHR_shader_float_controls2`.
        const FLOAT_CONTROLS2 = 1 << 48;
        /// Where it preserves infinities and NaNs, so do the functions of GLSL.std.450. Vulkan has no
        /// query for this.
        const PRESERVE_IN_FUNCTIONS = 1 << 49;
        /// `VK_AMD_shader_explicit_vertex_parameter`.
        const EXPLICIT_VERTEX = 1 << 50;
        /// `meshShader` of `VK_EXT_mesh_shader`, with the subgroups of a compute shader in that stage.
        const MESH = 1 << 51;
    }
}

bitflags::bitflags! {
    /// Faults of a driver that the SPIR-V must work around. In JSON, a list of lower-case names.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Quirks: u32 {
        /// A value made in a loop goes on changing after its invocation has left, as in lavapipe and
        /// SwiftShader.
        const LOSES_LOOP_VALUES = 1 << 0;
        /// Work is lost if subgroups pass different numbers of subgroup barriers, as in lavapipe.
        /// Its subgroups run in step, so they need none.
        const COUNTS_SUBGROUP_BARRIERS = 1 << 1;
        /// A cast of two dwords to 64 bits crashes it, as in lavapipe with subgroups of 16. The
        /// other way needs `shaderInt64`.
        const CANNOT_JOIN_DWORDS = 1 << 2;
        /// It rounds doubles to whole numbers wrongly, as lavapipe does where those of a subgroup
        /// fill no vector of the CPU.
        const MISROUNDS_DOUBLES = 1 << 3;
        /// It folds constants wrongly, as Mesa 22 does: the high one of two halves, and the sign of
        /// the zero in a choice between 0 and 1.
        const MISFOLDS_CONSTANTS = 1 << 4;
        /// The same fault as [`Self::MISROUNDS_DOUBLES`], for 32-bit floats.
        const MISROUNDS_SINGLES = 1 << 5;
        /// Its graphics stages may flush denormals that its compute shaders keep, as in Mesa 22's
        /// lavapipe.
        const DRAWS_FLUSH_DENORMALS = 1 << 6;
        /// It runs a load from a uniform address in a short branch that no invocation takes, as
        /// lavapipe does. Through a null pointer, that crashes it.
        const LOADS_IN_SKIPPED_BRANCHES = 1 << 7;
        /// It treats a fence of device scope as a barrier, and loses work if subgroups pass different
        /// numbers of them, as lavapipe 22 does. Its memory is in order without one.
        const WAITS_AT_FENCES = 1 << 8;
        /// It takes +0 times or over anything for 0, even if that is a NaN, as lavapipe does.
        const FOLDS_ZERO_PRODUCTS = 1 << 9;
        /// It leaves every loop once an invocation has gone round 65,535 times, as Mesa 22's lavapipe
        /// does.
        const CUTS_LOOPS = 1 << 10;
    }
}

impl Features {
    /// Either gives a fragment shader its primitive's corners, and their weights.
    #[doc(hidden)]
    pub const CORNERS: Self = Self::BARYCENTRICS.union(Self::EXPLICIT_VERTEX);
}

macro_rules! serde_by_names {
    ($($flags:ty),*) => {$(
        impl $flags {
            #[doc(hidden)]
            pub fn names(self) -> String {
                Vec::from_iter(self.iter_names().map(|(name, _)| name.to_ascii_lowercase())).join(", ")
            }
        }

        impl Serialize for $flags {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self.iter_names().map(|(name, _)| name.to_ascii_lowercase()))
            }
        }

        impl<'de> Deserialize<'de> for $flags {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let flag = |name: &String| {
                    Self::from_name(&name.to_ascii_uppercase())
                        .ok_or_else(|| D::Error::custom(format_args!("unknown name `{name}`")))
                };
                Vec::<String>::deserialize(deserializer)?.iter().map(flag).collect()
            }
        }
    )*};
}

serde_by_names!(Features, Quirks);

/// What a device does with denormals in a shader that declares no mode for them. Vulkan has no
/// query for this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Denormals {
    /// It may do either.
    #[default]
    Unknown,
    /// Its arithmetic reads and writes them as zeros.
    Flushed,
    /// It computes with them.
    Kept,
}

/// A Vulkan device, as far as it shapes the SPIR-V.
///
/// The default is a desktop GPU with subgroups of 32. It has every feature but AMD's own, and the two
/// extensions of 2024, `MAXIMAL_RECONVERGENCE` and `FLOAT_CONTROLS2`, which many tools cannot yet read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Host {
    /// The features that are enabled on the device.
    pub features: Features,
    /// The faults of its driver.
    pub quirks: Quirks,
    /// The size of a subgroup: a power of two from 4 to 128.
    pub subgroup_size: u32,
    /// A guest buffer is bound from its address rounded down to a multiple of this, and the shader
    /// adds the rest. A power of two, at least 4: usually `minStorageBufferOffsetAlignment`.
    pub buffer_alignment: u32,
    /// `maxComputeSharedMemorySize`.
    pub max_shared_bytes: u32,
    /// `maxComputeWorkGroupInvocations`, or less if a group cannot be that long along x and y.
    pub max_group_invocations: u32,
    /// How many locations a fragment shader can read: a quarter of `maxFragmentInputComponents`. No
    /// more than 32 are used.
    pub max_locations: u32,
    /// What it does with denormal 32-bit floats, unless it is told.
    pub denormals32: Denormals,
    /// The same for doubles.
    pub denormals64: Denormals,
    /// The formats that it can sample, with a linear filter unless they hold integers. The shader
    /// converts a texel of any other format, through a view of its bits.
    pub sampled_formats: FormatSet,
    /// The same for storage images.
    pub storage_formats: FormatSet,
    /// Set if the shaders are to be machine code for this GPU. The other fields then follow from
    /// it.
    #[serde(default)]
    pub adreno: Option<crate::adreno::Adreno>,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            features: Features::all()
                - Features::EXPLICIT_VERTEX
                - Features::MESH
                - Features::MAXIMAL_RECONVERGENCE
                - Features::FLOAT_CONTROLS2,
            quirks: Quirks::empty(),
            subgroup_size: 32,
            buffer_alignment: 4,
            max_shared_bytes: 65536,
            max_group_invocations: 1024,
            max_locations: 32,
            denormals32: Denormals::Unknown,
            denormals64: Denormals::Kept,
            sampled_formats: FormatSet::usually_sampled(),
            storage_formats: FormatSet::all(),
            adreno: None,
        }
    }
}

impl Host {
    /// Whether the device has all of `features`.
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }
}
