//! Primitives, and how the stages before the rasteriser make them.

/// A kind of primitive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub enum Primitive {
    Points,
    Lines,
    #[default]
    Triangles,
    LinesWithAdjacency,
    TrianglesWithAdjacency,
}

impl Primitive {
    /// Every kind, in the order of their numbers.
    pub const ALL: [Self; 5] = [
        Self::Points,
        Self::Lines,
        Self::Triangles,
        Self::LinesWithAdjacency,
        Self::TrianglesWithAdjacency,
    ];

    /// How many vertices one has.
    pub fn vertices(self) -> u32 {
        [1, 2, 3, 4, 6][self as usize]
    }
}

/// What a geometry shader takes and makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Geometry {
    /// What it runs for.
    pub input: Primitive,
    /// What its strips are made of.
    pub output: Primitive,
    /// The most vertices that one invocation emits to a stream.
    pub vertices: u32,
    /// The number of its last stream.
    pub last_stream: u8,
    /// The stream that writes each transform feedback buffer.
    pub buffer_streams: [u8; 4],
    /// How many times it runs for one primitive.
    pub invocations: u32,
}

/// What the tessellator divides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub enum Domain {
    Lines,
    Triangles,
    #[default]
    Quads,
}

/// How it spaces the divisions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub enum Spacing {
    #[default]
    Equal,
    FractionalOdd,
    FractionalEven,
}

/// What the tessellator does for an evaluation shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tessellation {
    /// What it divides.
    pub domain: Domain,
    /// How it spaces the divisions.
    pub spacing: Spacing,
    /// It makes points, and no lines or triangles.
    pub makes_points: bool,
    /// Its triangles are clockwise, with the domain's origin at the upper left.
    pub is_clockwise: bool,
}
