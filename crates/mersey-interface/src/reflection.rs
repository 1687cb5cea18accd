//! All that a caller must know to use a compiled shader.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::stages::HostStage;
use crate::{
    Binding, Constants, Description, Diagnostic, Features, Form, Stream, Target, Topology, Varying,
    VertexInput,
};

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

/// A compute shader so simple that an emulator may want to do its work otherwise: games use these
/// on the memory of images. It is a hint, and says nothing of the addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pattern {
    /// It stores to one resource, and every thread stores the same values, at an index that is a plain sum.
    Fill,
    /// It stores to one resource just what it has loaded from one other.
    Copy,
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
    /// What the shader does, if it is that simple.
    #[serde(default)]
    pub pattern: Option<Pattern>,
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
    pub assumptions: Arc<[String]>,
    /// The guest flushes denormals, and with relaxed floats the shader leaves that to the host.
    pub denormals_left_to_host: bool,
    /// The device features that the shader needs.
    pub features: Features,
    /// The `Host::buffer_alignment` that the shader was compiled for.
    pub buffer_alignment: u32,
    /// The descriptors. Those of the stage's own set are in order of their numbers.
    pub bindings: Vec<Binding>,
    /// The binding numbers of each image and each sampler that are used together, outside the heap.
    #[serde(default)]
    pub sampled_pairs: Vec<(u32, u32)>,
    /// It may add to [`Resource::Misses`](crate::Resource::Misses).
    #[serde(default)]
    pub can_miss: bool,
    /// It can be run [dry](crate::heap::DRY_RUN_CONSTANT), and then misses all that a real run
    /// would. That holds for any shader that stores nothing, and never for one whose way may depend
    /// on its own stores.
    #[serde(default)]
    pub has_dry_run: bool,
    /// The dwords that the CPU computes at each draw.
    pub constants: Constants,
    /// The attributes of a vertex shader.
    pub vertex_inputs: Vec<VertexInput>,
    /// If set, the user data register of a vertex shader that holds the base vertex. Add its value
    /// to `VGT_INDX_OFFSET` (a PS5's `GE_INDX_OFFSET`) to get the draw's first vertex, or its vertex offset.
    pub base_vertex: Option<u8>,
    /// The same for the draw's first instance, which is otherwise 0.
    pub base_instance: Option<u8>,
    /// If set, the topology that the draw must use.
    pub topology: Option<Topology>,
    /// If set, the shader has applied the guest's viewport. The host's must start at the origin,
    /// and be this wide and this high.
    pub window_size: Option<u32>,
    /// The shader turns an alpha into coverage, so the pipeline must not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_own_coverage: bool,
    /// The transform feedback buffers that it writes.
    pub streams: Vec<Stream>,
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
    /// A fragment shader writes the stencil reference.
    pub writes_stencil: bool,
    /// A fragment shader writes the sample mask.
    pub writes_sample_mask: bool,
    /// The shape of a compute or a mesh shader.
    pub workgroup: Option<Workgroup>,
    /// If set, it runs the vertices of a draw in workgroups, or it is the vertex shader behind a pass
    /// that has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<crate::Groups>,
    /// What the shader was compiled for, if [`Options::describe`](crate::Options::describe) asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Description>,
    /// For machine code, the rest of what a driver must be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adreno: Option<Box<crate::adreno::Program>>,
}

impl Reflection {
    /// What a fragment shader writes to the colour target with a number, if anything.
    pub fn target(&self, number: u8) -> Option<&Target> {
        self.targets
            .iter()
            .find(|it| it.location == u32::from(number) && !it.second_source)
    }
}

#[doc(hidden)]
impl Reflection {
    pub fn assume(&mut self, more: &Arc<[String]>) {
        self.assumptions = match &self.assumptions[..] {
            [] => more.clone(),
            earlier => [earlier, more].concat().into(),
        };
    }

    pub fn new(stage: HostStage) -> Self {
        Self {
            version: 1,
            stage,
            outcome: Outcome::Exact,
            form: Form::Lane,
            form_reason: None,
            approximations: Vec::new(),
            assumptions: Arc::default(),
            denormals_left_to_host: false,
            features: Features::empty(),
            buffer_alignment: 4,
            bindings: Vec::new(),
            sampled_pairs: Vec::new(),
            can_miss: false,
            has_dry_run: true,
            constants: Constants::default(),
            vertex_inputs: Vec::new(),
            base_vertex: None,
            base_instance: None,
            topology: None,
            window_size: None,
            has_own_coverage: false,
            streams: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            targets: Vec::new(),
            discards: false,
            writes_depth: false,
            writes_stencil: false,
            writes_sample_mask: false,
            workgroup: None,
            groups: None,
            state: None,
            adreno: None,
        }
    }
}
