//! What enters and leaves the stages of a draw.

use serde::{Deserialize, Serialize};

use crate::{NumberClass, Slot};

/// A topology that a draw must use in place of the guest's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topology {
    /// A patch list, with this many control points in a patch.
    Patches(u32),
    /// A point list, for what a pass has left.
    Points,
    /// A line list, for the same.
    Lines,
    /// A triangle list: for the same, or for rectangles that feed a geometry shader.
    Triangles,
    /// A line list with adjacency, for quads that feed a geometry shader.
    LinesWithAdjacency,
}

/// What steps a vertex input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InputRate {
    /// The vertex index.
    Vertex,
    /// The instance index.
    Instance,
}

/// A vertex attribute. Its buffer and stride are those of the V#; the shader applies the swizzle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VertexInput {
    /// The Vulkan location.
    pub location: u32,
    /// The V#.
    pub descriptor: Slot,
    /// The attribute's offset in bytes within a record.
    pub offset: u32,
    /// The hardware's data and number format, if the instruction overrides those of the V#.
    pub format: Option<(u8, u8)>,
    /// The numbers that the attribute's format gives.
    pub class: NumberClass,
    /// What steps it.
    pub rate: InputRate,
}

/// Where and how a fragment input is interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the mode of its name")]
pub enum Interpolation {
    PerspectiveSample,
    PerspectiveCenter,
    PerspectiveCentroid,
    LinearSample,
    LinearCenter,
    LinearCentroid,
    Flat,
    /// The shader reads the value at each vertex.
    PerVertex,
}

/// What a [`Varying`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Content {
    /// The four floats of this parameter export. Parameter N is at location N. If it is
    /// interpolated in several ways, the others are at spare locations, and so is it on a host that
    /// lacks location N.
    Parameter(u8),
    /// A parameter at the primitive's first, second or third vertex, from a generated stage.
    Corner(u8, u8),
    /// The weights of the second and the third vertex, from a generated stage.
    Weights,
    /// Four unsigned integers for each vertex, between two stages before the rasteriser.
    Dwords,
    /// Four unsigned integers for each patch.
    PatchDwords,
    /// One component of a parameter at the primitive's three vertices, from a generated stage.
    Corners(u8, u8),
}

impl Content {
    /// The parameter that it comes from, if it does.
    pub fn parameter(self) -> Option<u8> {
        match self {
            Self::Parameter(parameter)
            | Self::Corner(parameter, _)
            | Self::Corners(parameter, _) => Some(parameter),
            _ => None,
        }
    }
}

/// A location that passes between stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Varying {
    /// The Vulkan location.
    pub location: u32,
    /// A bit for each component that the shader reads or writes.
    pub components: u8,
    /// What it holds.
    pub content: Content,
    /// For a fragment input, its interpolation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interpolation: Option<Interpolation>,
}

/// A transform feedback buffer, which stands for one of the guest's stream-out buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stream {
    /// The number of the binding, and of the guest's buffer.
    pub buffer: u32,
    /// The V#. Bind its memory from the buffer's `VGT_STRMOUT_BUFFER_OFFSET` on.
    pub descriptor: Slot,
    /// The bytes of a vertex.
    pub stride: u32,
}

/// A colour target that a fragment shader writes. Target N is at location N.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// The Vulkan location.
    pub location: u32,
    /// A bit for each component that the guest exports.
    pub components: u8,
    /// The numbers that the attachment's format must take.
    pub class: NumberClass,
    /// It is the second source of target 0's blend, at index 1.
    pub second_source: bool,
    /// The shader has applied the guest's component swap, so the attachment has its components in
    /// the standard order. Otherwise the attachment's format must do the swap.
    pub swapped: bool,
}

#[doc(hidden)]
impl Stream {
    pub fn new(buffer: u32, descriptor: Slot, stride: u32) -> Self {
        Self {
            buffer,
            descriptor,
            stride,
        }
    }
}

#[doc(hidden)]
impl VertexInput {
    pub fn new(location: u32, descriptor: Slot, class: NumberClass, rate: InputRate) -> Self {
        Self {
            location,
            descriptor,
            offset: 0,
            format: None,
            class,
            rate,
        }
    }
}

#[doc(hidden)]
impl Varying {
    /// Adds components to the entry for this location, in a list that is in order.
    pub fn note_in(self, list: &mut Vec<Self>, components: u8) {
        const LOCATIONS: usize = 32;
        if list.is_empty() {
            list.reserve_exact(LOCATIONS);
        }
        let at = list.partition_point(|known| known.location < self.location);
        if list
            .get(at)
            .is_none_or(|known| known.location != self.location)
        {
            list.insert(at, self);
        }
        list[at].components |= components;
    }

    pub fn new(location: u32, content: Content, interpolation: Option<Interpolation>) -> Self {
        Self {
            location,
            components: 0,
            content,
            interpolation,
        }
    }
}

#[doc(hidden)]
impl Target {
    pub fn new(location: u32, class: NumberClass) -> Self {
        Self {
            location,
            components: 0,
            class,
            second_source: false,
            swapped: false,
        }
    }
}

/// A stage of a Vulkan pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HostStage {
    /// `VK_SHADER_STAGE_VERTEX_BIT`.
    #[serde(rename = "vert")]
    Vertex,
    /// `VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT`.
    #[serde(rename = "tesc")]
    TessellationControl,
    /// `VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT`.
    #[serde(rename = "tese")]
    TessellationEvaluation,
    /// `VK_SHADER_STAGE_GEOMETRY_BIT`.
    #[serde(rename = "geom")]
    Geometry,
    /// `VK_SHADER_STAGE_FRAGMENT_BIT`.
    #[serde(rename = "frag")]
    Fragment,
    /// `VK_SHADER_STAGE_COMPUTE_BIT`.
    #[serde(rename = "comp")]
    Compute,
    /// `VK_SHADER_STAGE_MESH_BIT_EXT`.
    #[serde(rename = "mesh")]
    Mesh = 7,
}

impl HostStage {
    /// The usual short name, as in `shader.vert.spv`.
    pub fn short_name(self) -> &'static str {
        match self {
            Self::Vertex => "vert",
            Self::TessellationControl => "tesc",
            Self::TessellationEvaluation => "tese",
            Self::Geometry => "geom",
            Self::Fragment => "frag",
            Self::Compute => "comp",
            Self::Mesh => "mesh",
        }
    }
}
