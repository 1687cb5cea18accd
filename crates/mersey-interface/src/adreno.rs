//! Qualcomm's Adreno as a host, and all that a driver must be told of a shader for it.
//!
//! A register or a constant is numbered by its components: `r2.y` and `c2.y` are 9. A binding is an
//! index into [`Reflection::bindings`](crate::Reflection::bindings).

use serde::{Deserialize, Serialize};

use crate::{Denormals, Features, Host, Interpolation};

/// A generation of Adreno.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Generation {
    /// The a420.
    A4xx,
    /// The a630.
    #[default]
    A6xx,
}

/// An Adreno GPU, for which mersey makes machine code in place of SPIR-V. Make a [`Host`] of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Adreno {
    /// Its generation.
    pub generation: Generation,
    /// A bit for each [texture slot](Program::textures) that holds ASTC in sRGB, whose alpha an
    /// a420 gets wrong.
    pub astc_srgb: u16,
}

impl From<Generation> for Adreno {
    fn from(generation: Generation) -> Self {
        Self {
            generation,
            astc_srgb: 0,
        }
    }
}

/// What an access out of range does is not known, so no robustness is counted on.
impl From<Adreno> for Host {
    fn from(adreno: Adreno) -> Self {
        use Features as F;
        let common = F::DEMOTE
            | F::BUFFER_DEVICE_ADDRESS
            | F::PRESERVE_FLOAT32
            | F::DRAW_PARAMETERS
            | F::STORAGE_WRITE_WITHOUT_FORMAT
            | F::CUBE_ARRAY
            | F::SAMPLE_RATE_SHADING
            | F::FRAGMENT_STORES
            | F::VERTEX_STORES
            | F::CLIP_DISTANCE
            | F::CULL_DISTANCE
            | F::GATHER_EXTENDED
            | F::WIDE_DOMAINS
            | F::RECONVERGES
            | F::PRESERVE_IN_FUNCTIONS
            | F::BARYCENTRICS;
        let later = F::COMPUTE_SUBGROUPS
            | F::COMPUTE_QUADS
            | F::DESCRIPTOR_ARRAYS
            | F::FULL_SUBGROUPS
            | F::STORAGE_READ_WITHOUT_FORMAT
            | F::GEOMETRY
            | F::TESSELLATION
            | F::TESSELLATED_LINES
            | F::LATE_POINT_SIZE
            | F::MULTI_VIEWPORT
            | F::VERTEX_LAYER
            | F::STENCIL_EXPORT
            | F::DUAL_SOURCE;
        let (features, subgroup_size) = match adreno.generation {
            Generation::A4xx => (common, 32),
            Generation::A6xx => (common | later, 64),
        };
        Self {
            features,
            subgroup_size,
            max_shared_bytes: 32 << 10,
            denormals32: Denormals::Flushed,
            adreno: Some(adreno),
            ..Self::default()
        }
    }
}

impl From<Generation> for Host {
    fn from(generation: Generation) -> Self {
        Adreno::from(generation).into()
    }
}

/// What the driver loads into a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Content {
    /// These bits.
    Literal(u32),
    /// This one of [`Constants::words`](crate::Constants::words).
    Word(u32),
    /// A uniform buffer's binding, and a dword of it.
    Uniform(u32, u32),
    /// On a4xx, the address of what a binding holds.
    Address(u32),
    /// On a4xx, an image's binding and an axis: the bytes from one texel to the next along that.
    Step(u32, u8),
    /// On a4xx, the workgroup's position along an axis. The three are in a row.
    GroupId(u8),
    /// How many workgroups there are along an axis.
    GroupCount(u8),
    /// The draw's first vertex.
    BaseVertex,
    /// The draw's first instance.
    BaseInstance,
    /// In local memory, the bytes of a primitive that a geometry or hull shader is given.
    PrimitiveStride,
    /// There, the bytes of a vertex: at least four times the [`Program::vertex_dwords`] of both
    /// stages.
    VertexStride,
    /// The low (0) or the high (1) half of the address of the buffer between a hull and a domain
    /// shader.
    PatchBuffer(u8),
    /// There, the dwords of a patch, which are its control points and then its own.
    PatchStride,
    /// There, the dwords of a control point.
    PointStride,
    /// There, the dwords of all the control points of a patch.
    PointsDwords,
    /// A half of the address of the buffer of tessellation factors.
    FactorBuffer(u8),
    /// There, the dwords of a patch: one that is not written, its outer factors, and its inner
    /// ones.
    FactorStride,
    /// How many outer (0) or inner (1) factors the domain has.
    FactorCount(u8),
    /// On a6xx, where the first descriptor of a [bindless](Program::bindless) binding is in set 0.
    Descriptor(u32),
    /// On a4xx, as [`Self::Address`], for this element of an array.
    ElementAddress(u32, u8),
    /// On a4xx, as [`Self::Step`], for the element of an array that comes before the axis.
    ElementStep(u32, u8, u8),
    /// The value of [`DRY_RUN_CONSTANT`](crate::heap::DRY_RUN_CONSTANT).
    DryRun,
}

/// What the hardware puts into registers as a shader starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Input {
    /// The thread's x, y and z in its workgroup.
    LocalId,
    /// On a6xx, the workgroup's x, y and z, in shared registers.
    GroupId,
    /// The attribute at this location, fetched and converted.
    Attribute(u32),
    /// The vertex's index. On a4xx it lacks the draw's first vertex.
    VertexId,
    /// The instance's number, from 0.
    InstanceId,
    /// The numbers of the primitive, the vertex, the invocation and the thread, in bits 0, 6, 11
    /// and 16 on.
    Header,
    /// The number of the primitive or the patch in its instance.
    PrimitiveId,
    /// The number of the patch in the buffers of tessellation.
    PatchId,
    /// The first two coordinates in the domain.
    TessCoord,
    /// The pair (i, j) of a mode of interpolation.
    Barycentric(Interpolation),
    /// x and y as integers in sixteenths of a pixel, then z and the reciprocal of w.
    FragCoord,
    /// 0 for the front, and -1 for the back.
    Face,
    /// The sample that is shaded.
    SampleId,
    /// The samples that are covered.
    SampleMask,
    /// On a6xx, the first components of a sample that the hardware starts before the shader.
    Prefetch(Prefetch),
}

/// A sample of a flat texture, at varyings that are interpolated with perspective at the pixel's
/// centre. It is a `SP_FS_PREFETCH_CMD`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prefetch {
    /// The [location](Program::varyings) of its x. That of its y is the next.
    pub location: u8,
    /// The slot of its texture.
    pub texture: u8,
    /// The slot of its sampler.
    pub sampler: u8,
    /// How many components it gives.
    pub components: u8,
}

/// What the hardware takes from registers as a shader ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the plain ones are the output of their name")]
pub enum Output {
    Position,
    PointSize,
    ClipDistance(u8),
    CullDistance(u8),
    Layer,
    Viewport,
    /// The parameter of this number.
    Parameter(u8),
    /// From a geometry shader: 4 if the vertex starts a strip.
    VertexFlags,
    /// The colour for this one of [`Reflection::targets`](crate::Reflection::targets).
    Color(u8),
    Depth,
    Stencil,
    SampleMask,
    /// An input, left where it was for the geometry or hull shader that follows.
    Kept(Input),
}

/// An input or an output, and its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Placed<T> {
    /// What it is.
    pub what: T,
    /// Its first register.
    pub register: u32,
    /// How many components it has.
    pub count: u32,
    /// They are half registers.
    pub is_half: bool,
}

impl<T> Placed<T> {
    #[doc(hidden)]
    pub fn new(what: T, (register, count): (u32, u32), is_half: bool) -> Self {
        Self {
            what,
            register,
            count,
            is_half,
        }
    }
}

/// The one component at a location of the packed varyings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Varying {
    /// A parameter and its component, interpolated.
    Smooth(u8, u8),
    /// The same, from the provoking vertex.
    Flat(u8, u8),
    /// A coordinate within a point, interpolated.
    PointCoord(u8),
    /// The layer, flat.
    Layer,
    /// The primitive's number, flat.
    PrimitiveId,
}

/// What a geometry shader takes and makes. Each vertex that it may make has a lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Geometry {
    /// The vertices of a primitive that it takes.
    pub input_vertices: u32,
    /// The vertices of a primitive of its strips.
    pub output_vertices: u32,
    /// The most vertices that one invocation makes.
    pub lanes: u32,
    /// How many times it runs for one primitive.
    pub invocations: u32,
}

/// What the tessellator does for a domain shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tessellation {
    /// The outer factors of the domain: 2 for lines, 3 for triangles, 4 for quads.
    pub edges: u32,
    /// Its spacing: 0 for equal, 1 for fractional odd, 2 for fractional even.
    pub spacing: u32,
    /// It makes points.
    pub makes_points: bool,
    /// Its triangles are clockwise, with the domain's origin at the upper left.
    pub is_clockwise: bool,
}

/// All that a driver must be told, beside the rest of the [`Reflection`](crate::Reflection).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Program {
    /// What it runs on. An a6xx merges the half registers into the full ones.
    pub generation: Generation,
    /// The length of the code, in units of 16 instructions.
    pub length: u32,
    /// The slots that the instructions after any preamble take to issue, with their repeats and nops.
    pub issue_slots: u32,
    /// The footprint in full registers of four components.
    pub full_registers: u32,
    /// On a4xx, the footprint in half registers.
    pub half_registers: u32,
    /// The lanes of a wave. The driver must use just this size.
    pub wave_size: u32,
    /// The most places at which lanes are parked at once. The register takes half of it, rounded
    /// up.
    pub branch_stack: u32,
    /// The constants of four components: a multiple of 4.
    pub constant_length: u32,
    /// Each constant that the driver must load, and what it holds. A preamble fills rows of its own.
    pub constants: Vec<(u32, Content)>,
    /// The binding in each slot of a storage buffer. A slot is never empty: bind one dword of zeros
    /// for null.
    pub buffers: Vec<u32>,
    /// The binding in each slot of a storage image. These slots follow those of the buffers.
    pub images: Vec<u32>,
    /// On a6xx, the binding in each slot of a uniform buffer.
    pub uniform_buffers: Vec<u32>,
    /// The binding in each slot of a texture.
    pub textures: Vec<u32>,
    /// The slots that follow those: each holds the texture of the slot given here, without sRGB.
    pub linear_textures: Vec<u32>,
    /// The binding in each slot of a sampler.
    pub samplers: Vec<u32>,
    /// On a6xx, the bindings that must be in bindless set 0: the heap's arrays, and what is used with
    /// them. On a4xx an array has a slot for each element, one after the other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bindless: Vec<u32>,
    /// The bytes of local memory: a multiple of 1,024.
    pub local_bytes: u32,
    /// The bytes of private memory for each lane: a multiple of 512.
    pub private_bytes: u32,
    /// The size of a workgroup. For a hull shader, the first is its control points.
    pub group_size: [u32; 3],
    /// The registers that are filled at the start.
    pub inputs: Vec<Placed<Input>>,
    /// The registers that are read at the end.
    pub outputs: Vec<Placed<Output>>,
    /// For a fragment shader, what each location holds.
    pub varyings: Vec<Varying>,
    /// The dwords of a vertex in local memory that it reads or writes.
    pub vertex_dwords: u32,
    /// The dwords of a control point, and of a patch's own, that it reads or writes in the patch
    /// buffer.
    pub patch_dwords: [u32; 2],
    /// For a geometry shader.
    pub geometry: Option<Geometry>,
    /// For a domain shader.
    pub tessellation: Option<Tessellation>,
    /// It writes to buffers or images.
    pub has_side_effects: bool,
    /// It reads across a quad, so helpers and killed lanes must run.
    pub needs_helpers: bool,
    /// It must run for each sample.
    pub per_sample: bool,
    /// Depth and stencil must be tested before it runs.
    pub early_tests: bool,
}
