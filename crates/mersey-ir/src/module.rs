//! What a back end must know about a shader besides its code.

use mersey_interface::{
    Binding, Denormals, HostStage, NumberClass, Resource, Slot, Stream, Target, Topology,
    VertexInput,
};

use crate::generated::GeneratedStages;
use crate::primitive::{Geometry, Tessellation};
use crate::{Array, ResourceId, Space};

/// The dwords of a margin behind workgroup memory. The first half is for zeros, and no guest store reaches it.
pub const SHARED_MARGIN: u32 = 8;

/// A promise about the depth that a fragment shader writes, compared with the primitive's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub enum DepthBound {
    #[default]
    Any,
    Less,
    Greater,
}

/// What a workgroup of a mesh shader writes.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the counts of each")]
pub struct Mesh {
    pub vertices: u32,
    pub primitives: u32,
    /// Those of each primitive.
    pub corners: u32,
}

/// What the caller must know to draw with a shader. The reflection has these fields too.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the reflection says what they are")]
pub struct DrawState {
    pub topology: Option<Topology>,
    /// For the vertex and for the instance.
    pub bases: [Option<u8>; 2],
    pub window_size: Option<u32>,
    pub denormals_left_to_host: bool,
    pub has_own_coverage: bool,
    pub lacks_dry_run: bool,
    pub groups: Option<mersey_interface::Groups>,
}

/// The declarations that a function's operations refer to. Not all of them need be used.
#[derive(Clone, Debug)]
pub struct Module {
    /// The host's stage.
    pub stage: HostStage,
    /// Buffers, images and samplers, by [`ResourceId`].
    pub resources: Vec<Resource>,
    /// For each of the first resources, the bytes of it that are accessed, or `u32::MAX` for any.
    pub reaches: Vec<u32>,
    /// The V#s whose elements are converted.
    pub formatted: Vec<Slot>,
    /// The vertex attributes, by location.
    pub vertex_inputs: Vec<VertexInput>,
    /// The transform feedback buffers.
    pub streams: Vec<Stream>,
    /// The colour targets, by the number of their export.
    pub targets: [Target; 8],
    /// The size of a workgroup. In a tessellation control shader, the first is its output vertices.
    pub group_size: [u32; 3],
    /// The dwords of [`Space::Shared`](crate::Space::Shared).
    pub shared_dwords: u32,
    /// Those are followed by [`SHARED_MARGIN`] more.
    pub has_shared_margin: bool,
    /// How many of the margin's zeros a load may reach. The shader writes those as it starts.
    pub margin_zeros: u32,
    /// The dwords of each [`Array`].
    pub private_dwords: [u32; Array::COUNT],
    /// A bit for each output port that an invocation may read after another has written it.
    pub shared_ports: u128,
    /// For a geometry shader, its primitives.
    pub geometry: Geometry,
    /// For a tessellation evaluation shader, its modes.
    pub tessellation: Tessellation,
    /// The stage before a fragment shader will write whatever locations that asks for.
    pub is_linked: bool,
    /// Depth and stencil are tested before a fragment shader runs.
    pub early_tests: bool,
    /// What is promised about the depth that is written.
    pub depth_bound: DepthBound,
    /// What the host must be told to do with denormal singles and doubles, if anything.
    pub denormals: [Denormals; 2],
    /// What it then does with them. `None` if that is left to it.
    pub host_denormals: [Option<Denormals>; 2],
    /// Other workgroups may store, while it runs, what it is to read from buffers or images.
    pub is_coherent: bool,
    /// It asks for that with `glc` or by emptying a cache, so even another dispatch may be storing.
    pub listens: bool,
    /// A bit for each of the first resources that is a buffer which nothing changes while it runs.
    pub read_only: u64,
    /// The dwords behind the margin, or in its place, through which a workgroup votes.
    pub vote_dwords: u32,
    /// Threads are numbered by subgroup, so each subgroup must be full and of the host's size.
    pub has_full_subgroups: bool,

    /// It is lowered as a compute shader, but is a mesh shader with these outputs.
    pub mesh: Option<Mesh>,
    /// The stages behind this one.
    pub generated: GeneratedStages,
    /// What the code takes for granted about the draw.
    pub draw: DrawState,
}

impl Default for Module {
    fn default() -> Self {
        Self {
            stage: HostStage::Compute,
            resources: Vec::new(),
            reaches: Vec::new(),
            formatted: Vec::new(),
            vertex_inputs: Vec::new(),
            streams: Vec::new(),
            targets: [Target::new(0, NumberClass::Float); 8],
            group_size: [1; 3],
            shared_dwords: 0,
            has_shared_margin: false,
            margin_zeros: 0,
            private_dwords: [0; Array::COUNT],
            shared_ports: 0,
            geometry: Geometry::default(),
            tessellation: Tessellation::default(),
            is_linked: false,
            early_tests: false,
            depth_bound: DepthBound::Any,
            denormals: [Denormals::Unknown; 2],
            is_coherent: false,
            listens: false,
            read_only: 0,
            vote_dwords: 0,
            has_full_subgroups: false,
            host_denormals: [None; 2],
            mesh: None,
            generated: GeneratedStages::default(),
            draw: DrawState::default(),
        }
    }
}

impl Module {
    /// Whether a resource is known to stay as it is.
    pub fn is_read_only(&self, id: ResourceId) -> bool {
        self.read_only.unbounded_shr(id.0.into()) & 1 != 0
    }

    /// Makes the module empty, keeping its memory.
    pub fn reset(&mut self, stage: HostStage) {
        let old = std::mem::take(self);
        (self.stage, self.resources, self.reaches) = (stage, old.resources, old.reaches);
        (self.formatted, self.vertex_inputs) = (old.formatted, old.vertex_inputs);
        self.resources.clear();
        self.reaches.clear();
        self.formatted.clear();
        self.vertex_inputs.clear();
    }

    /// The id of a resource, which is declared if it is new.
    pub fn declare(&mut self, resource: Resource) -> ResourceId {
        let index = self.resources.iter().position(|&known| known == resource);
        ResourceId(index.unwrap_or_else(|| {
            self.resources.push(resource);
            self.resources.len() - 1
        }) as u16)
    }

    /// Notes an access to a buffer that ends at or before a byte, if that is known.
    pub fn note_reach(&mut self, ResourceId(id): ResourceId, end: Option<u32>) {
        self.reaches.resize(self.resources.len(), 0);
        let reach = &mut self.reaches[usize::from(id)];
        *reach = end.unwrap_or(u32::MAX).max(*reach);
    }

    /// Notes that the elements of a V# are converted.
    pub fn note_formatted(&mut self, descriptor: Slot) {
        if !self.formatted.contains(&descriptor) {
            self.formatted.push(descriptor);
        }
    }

    /// Adds to a binding what is known of its use. Of a uniform buffer, so many `rows` of 16 bytes
    /// are read.
    pub fn complete(&self, binding: &mut Binding, ResourceId(id): ResourceId, rows: u32) {
        match binding.resource {
            Resource::UniformBuffer { descriptor, .. } => {
                binding.resource = Resource::uniform_buffer(descriptor, 16 * rows);
                binding.reach = Some(16 * rows);
            }
            Resource::Buffer { descriptor, .. } => {
                binding.formatted = self.formatted.contains(&descriptor);
                binding.reach = self
                    .reaches
                    .get(usize::from(id))
                    .copied()
                    .filter(|&reach| reach != u32::MAX);
            }
            _ => {}
        }
    }

    /// Whether the guest can see some memory after the shader has ended.
    pub fn outlives_shader(&self, space: Space) -> bool {
        match space {
            Space::Buffer(id) => matches!(
                self.resources[usize::from(id.0)],
                Resource::Buffer { .. } | Resource::Pages | Resource::Gds
            ),
            _ => matches!(space, Space::Image(_) | Space::Guest(_)),
        }
    }

    /// The threads of a workgroup.
    pub fn threads(&self) -> u32 {
        self.group_size.iter().product()
    }

    /// All the dwords of workgroup memory.
    pub fn all_shared_dwords(&self) -> u32 {
        self.shared_dwords + SHARED_MARGIN * u32::from(self.has_shared_margin) + self.vote_dwords
    }

    /// Makes a private array at least this long.
    pub fn reserve(&mut self, array: Array, dwords: u32) {
        let length = &mut self.private_dwords[array as usize];
        *length = dwords.max(*length);
    }
}
