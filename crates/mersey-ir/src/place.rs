//! Where values come from and where they go: inputs, outputs and the kinds of memory.

use Input::*;
use mersey_interface::Interpolation;
use serde::Deserialize;

/// A value that a shader starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Input {
    /// Wave IR: the mask of lanes that have a thread. The helpers of a pixel quad have one.
    Launched,
    /// Wave IR: the mask of lanes whose pixel is covered.
    Covered,
    /// Wave IR: the lane's number in its wave.
    Lane,
    /// Wave IR: the wave's number in its workgroup.
    WaveIndex,
    /// The invocation's number in its subgroup.
    SubgroupLane,
    /// The subgroup's number in its workgroup.
    SubgroupIndex,
    /// The workgroup's position along an axis.
    GroupId(u8),
    /// How many workgroups the dispatch has along an axis.
    GroupCount(u8),
    /// The thread's position in its workgroup along an axis.
    ThreadId(u8),
    /// The thread's number in its workgroup, counting x first.
    ThreadIndex,
    /// The vertex's index.
    VertexIndex,
    /// The instance's index.
    InstanceIndex,
    /// What the draw adds to the indices of its vertices.
    BaseVertex,
    /// The index of the draw's first instance.
    BaseInstance,
    /// The number of the primitive or the patch in its instance.
    Primitive,
    /// The control point of a tessellation control shader, or the instance of a geometry shader.
    Invocation,
    /// A coordinate in the domain that is tessellated.
    TessCoord(u8),
    /// The number of the thread's vertex among those in its ring. Linking replaces it.
    RingVertex,
    /// A vertex attribute's location, and one of its components.
    Attribute(u8, u8),
    /// A parameter, one of its components, and how it is interpolated.
    Varying(u8, u8, Interpolation),
    /// A parameter and one of its components, at one of the primitive's three vertices.
    Corner(u8, u8, u8),
    /// The weight of the second (0) or the third (1) vertex in a mode of interpolation.
    Weight(Interpolation, u8),
    /// Wave IR: the same weight, where it is only expected to name its mode. It lowers to zero.
    Barycentric(Interpolation, u8),
    /// A coordinate within a point.
    PointCoord(u8),
    /// The layer that a fragment is in.
    Layer,
    /// A coordinate of the sample that is being shaded, within its pixel.
    SamplePosition(u8),
    /// A component of the host's `FragCoord`.
    FragCoord(u8),
    /// Whether the primitive faces the front.
    FrontFacing,
    /// Whether the invocation started as a helper.
    Helper,
    /// The number of the sample that is being shaded.
    SampleIndex,
    /// The samples that the primitive covers.
    SampleMask,
    /// The value of [`WAYS_CONSTANT`](mersey_interface::heap::WAYS_CONSTANT).
    Ways,
    /// The value of [`DRY_RUN_CONSTANT`](mersey_interface::heap::DRY_RUN_CONSTANT).
    DryRun,
}

impl Input {
    pub(crate) fn is_uniform(self) -> bool {
        matches!(self, GroupId(_) | GroupCount(_) | WaveIndex | Ways | DryRun)
    }
}

/// Where a shader's result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Output {
    /// The vertex's position: four floats.
    Position,
    /// The size of a point: a float.
    PointSize,
    /// One of the clip distances: a float.
    ClipDistance(u8),
    /// One of the cull distances: a float.
    CullDistance(u8),
    /// The layer that a primitive is drawn to: an integer.
    Layer,
    /// The viewport that it is drawn in: an integer.
    Viewport,
    /// A transform feedback buffer, and a dword of the vertex's record in it: an integer.
    Stream(u8, u16),
    /// The factor of an edge (0 to 3) or of the inside (4 and 5) of a patch: a float.
    TessFactor(u8),
    /// Four floats for the next stage: their location, and a bit for each that is written.
    Varying(u8, u8),
    /// Four values for a colour target: its index in [`Module::targets`](crate::Module), and a bit
    /// for each that is written.
    Color(u8, u8),
    /// The fragment's depth: a float.
    Depth,
    /// The stencil reference: an integer.
    Stencil,
    /// The samples to keep: an integer.
    SampleMask,
    /// The numbers of a mesh's vertices that make a primitive: an integer for each.
    Corners,
}

impl Output {
    /// How many dwords it has, unless it is a colour.
    pub fn dwords(self) -> u8 {
        if matches!(self, Self::Position | Self::Varying(..)) {
            4
        } else {
            1
        }
    }

    /// Whether its value is one integer.
    pub fn is_integer(self) -> bool {
        matches!(
            self,
            Self::Layer | Self::Viewport | Self::Stream(..) | Self::Stencil | Self::SampleMask
        )
    }
}

/// One of the arrays that each lane has for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Array {
    /// Scratch memory.
    Scratch,
    /// The VGPRs that are named by an index.
    Registers,
    /// As much of a graphics stage's LDS as it can reach.
    Lds,
    /// A copy of the outputs of a vertex that has atomics on them, or of a patch whose threads all run in
    /// one invocation.
    Outputs,
    /// The vertices that a geometry shader has stored, or only the next that it emits.
    Vertices,
    /// For each stream, twice the number of vertices that it has emitted, plus 1 if a cut follows them.
    Progress,
    /// For each of those vertices, whether a cut comes before it.
    Cuts,
}

impl Array {
    /// How many arrays there are.
    pub const COUNT: usize = Self::Cuts as usize + 1;
}

/// A dword that passes between two stages before the rasteriser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Port {
    /// Four times its location, plus its component.
    pub dword: u8,
    /// There is one for the patch, and not one for each vertex.
    pub is_patch: bool,
}

impl Port {
    /// How many dwords an interface has.
    pub const COUNT: u8 = 128;

    /// The port that each vertex has at `dword`.
    pub fn of_vertex(dword: u8) -> Self {
        Self {
            dword,
            is_patch: false,
        }
    }
}

/// A kind of memory. An address is the index of a dword, except where it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Space {
    /// A bound buffer. An index beyond it is allowed only on a host with robust access.
    Buffer(ResourceId),

    /// The texels of a storage image, for atomics. An address is a texel's coordinates.
    Image(ResourceId),
    /// Memory that the workgroup shares.
    Shared,
    /// Memory that each lane has for itself.
    Private(Array),
    /// What the stage before has written. An address is the number of a vertex.
    Input(Port),
    /// What the next stage will read. In a tessellation control shader an address is the number of
    /// a vertex, which for a store is [`Input::Invocation`]. Elsewhere it is 0.
    Output(Port),
    /// The guest's memory between two stages. An address is in bytes. Linking replaces it with the
    /// two above.
    Ring,
    /// Guest memory. An address is the two halves of a device address that came from this page
    /// table, and then an offset in bytes.
    Guest(ResourceId),
}

impl Space {
    /// Whether two lanes may find different values at one address.
    #[inline]
    pub fn is_per_lane(self) -> bool {
        matches!(
            self,
            Self::Private(_) | Self::Input(_) | Self::Output(_) | Self::Ring
        )
    }
}

/// An index into [`Module::resources`](crate::Module::resources).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct ResourceId(pub u16);
