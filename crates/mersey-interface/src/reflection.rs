//! All that a caller must know to use a compiled shader.

use serde::{Deserialize, Serialize};

use crate::{Binding, Constants, Diagnostic, Features, Form, NumberClass, Slot};

/// A stage of a Vulkan pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the stage of its name")]
pub enum HostStage {
    #[serde(rename = "vert")]
    Vertex,
    #[serde(rename = "frag")]
    Fragment,
    #[serde(rename = "comp")]
    Compute,
}

impl HostStage {
    /// The usual short name, as in `shader.vert.spv`.
    pub fn short_name(self) -> &'static str {
        match self {
            Self::Vertex => "vert",
            Self::Fragment => "frag",
            Self::Compute => "comp",
        }
    }
}

/// How true a shader is to the guest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It gives the guest's results, within the precision that Vulkan gives each operation.
    Exact,
    /// It is usable, and [`Reflection::approximations`] says what is not exact.
    Approximate,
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
}

/// Four floats that pass between stages. Parameter export N is at location N.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Varying {
    /// The Vulkan location.
    pub location: u32,
    /// A bit for each component that the shader reads or writes.
    pub components: u8,
    /// For a fragment input, its interpolation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interpolation: Option<Interpolation>,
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
}

/// The shape of a compute shader on the host. Dispatch the guest's number of groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Workgroup {
    /// The invocations in x, y and z.
    pub size: [u32; 3],
    /// The bytes of workgroup memory.
    pub shared_bytes: u32,
    /// If set, the pipeline must be made with full subgroups of this size.
    pub full_subgroups: Option<u32>,
}

/// All that a caller must know to use a compiled shader. The entry point is named `main`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reflection {
    /// The version of this structure's JSON form.
    pub version: u32,
    /// The host's stage.
    pub stage: HostStage,
    /// How true the shader is to the guest.
    pub outcome: Outcome,
    /// How the wave is laid out on the host.
    pub form: Form,
    /// What ruled out the lane form, if something did.
    pub form_reason: Option<Diagnostic>,
    /// What is not exact, and where.
    pub approximations: Vec<Diagnostic>,
    /// What was taken for granted about state that a shader file does not hold.
    pub assumptions: Vec<String>,
    /// The guest flushes denormals where the shader leaves that to the host.
    pub denormals_left_to_host: bool,
    /// The device features that the shader needs.
    pub features: Features,
    /// The `Host::buffer_alignment` that the shader was compiled for.
    pub buffer_alignment: u32,
    /// The descriptors, in order of their numbers.
    pub bindings: Vec<Binding>,
    /// The dwords that the CPU computes at each draw.
    pub constants: Constants,
    /// The attributes of a vertex shader.
    pub vertex_inputs: Vec<VertexInput>,
    /// The inputs from the stage before.
    pub inputs: Vec<Varying>,
    /// The outputs to the next stage.
    pub outputs: Vec<Varying>,
    /// The colour targets of a fragment shader.
    pub targets: Vec<Target>,
    /// A fragment shader may discard pixels.
    pub discards: bool,
    /// A fragment shader writes the depth.
    pub writes_depth: bool,
    /// The shape of a compute shader.
    pub workgroup: Option<Workgroup>,
}

#[doc(hidden)]
impl Reflection {
    pub fn new(stage: HostStage) -> Self {
        Self {
            version: 1,
            stage,
            outcome: Outcome::Exact,
            form: Form::Lane,
            form_reason: None,
            approximations: Vec::new(),
            assumptions: Vec::new(),
            denormals_left_to_host: false,
            features: Features::empty(),
            buffer_alignment: 4,
            bindings: Vec::new(),
            constants: Constants::default(),
            vertex_inputs: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            targets: Vec::new(),
            discards: false,
            writes_depth: false,
            workgroup: None,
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
    pub fn new(location: u32, components: u8, interpolation: Option<Interpolation>) -> Self {
        Self {
            location,
            components,
            interpolation,
        }
    }
}

#[doc(hidden)]
impl Target {
    pub fn new(location: u32, components: u8, class: NumberClass) -> Self {
        Self {
            location,
            components,
            class,
        }
    }
}
