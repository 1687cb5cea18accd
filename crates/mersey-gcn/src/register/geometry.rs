//! The registers of the stages before the rasteriser.

use super::view;
use crate::Generation;
use crate::field::{accessors, field_enum};

view! {
    /// `PA_CL_CLIP_CNTL`.
    ClipCntl = PA_CL_CLIP_CNTL {
        /// One bit for each user clip plane.
        user_planes: u32 = [0..=5];
        /// Whether clipping is off.
        clip_disable: bool = [16];
        /// Whether clip-space z runs from 0 to w, rather than from -w.
        dx_clip_space / with_dx_clip_space: bool = [19];
    }
}

/// What a position export carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PositionVector {
    /// The position.
    Position,
    /// The point size, the edge flag, the layer and the viewport.
    Misc,
    /// Clip or cull distances 0 to 3.
    Distances0,
    /// Clip or cull distances 4 to 7.
    Distances1,
}

view! {
    /// `PA_CL_VS_OUT_CNTL`.
    VsOutCntl = PA_CL_VS_OUT_CNTL {
        /// One bit for each distance that clips.
        clip_distances / with_clip_distances: u32 = [0..=7];
        /// One bit for each distance that culls.
        cull_distances / with_cull_distances: u32 = [8..=15];
        /// Whether the point size is used.
        point_size / with_point_size: bool = [16];
        /// Whether the layer is used.
        layer / with_layer: bool = [18];
        /// Whether the viewport index is used.
        viewport / with_viewport: bool = [19];
        /// Whether the kill flag is used.
        kill_flag: bool = [20];
        /// Whether [`PositionVector::Misc`] is exported.
        misc_vector / with_misc_vector: bool = [21];
        /// Whether [`PositionVector::Distances0`] is exported.
        distance_vector0 / with_distance_vector0: bool = [22];
        /// Whether [`PositionVector::Distances1`] is exported.
        distance_vector1 / with_distance_vector1: bool = [23];
    }
}

impl VsOutCntl {
    /// What the position export with this index carries: the enabled vectors, without gaps.
    pub fn position_vector(self, index: u8) -> Option<PositionVector> {
        [
            Some(PositionVector::Position),
            (self.misc_vector()).then_some(PositionVector::Misc),
            (self.distance_vector0()).then_some(PositionVector::Distances0),
            (self.distance_vector1()).then_some(PositionVector::Distances1),
        ]
        .into_iter()
        .flatten()
        .nth(index.into())
    }
}

field_enum! {
    /// What runs in the ES stage.
    EsRole {
        Off = 0,
        Domain = 1,
        Vertex = 2,
        Reserved = 3,
    } else Reserved
}

field_enum! {
    /// What runs in the VS stage.
    VsRole {
        Vertex = 0,
        Domain = 1,
        Copy = 2,
        Reserved = 3,
    } else Reserved
}

view! {
    /// `VGT_SHADER_STAGES_EN`.
    StagesEn = VGT_SHADER_STAGES_EN {
        /// Whether the LS stage runs a vertex shader.
        ls / with_ls: bool = [0];
        /// Whether the HS stage is on.
        hs / with_hs: bool = [2];
        /// What runs as ES.
        es / with_es: EsRole = [3..=4];
        /// Whether the GS stage is on.
        gs / with_gs: bool = [5];
        /// What runs as VS.
        vs / with_vs: VsRole = [6..=7];
        /// GFX10: whether the GS stage runs a primitive shader, and no VS follows it.
        ngg / with_ngg: bool = [13];
        /// GFX10: whether a primitive shader is given each primitive in the form in which it is exported.
        passthrough / with_passthrough: bool = [25];
    }
}

field_enum! {
    /// The value of `VGT_PRIMITIVE_TYPE`.
    PrimitiveType {
        /// Nothing is drawn. Reserved codes read as this.
        None = 0,
        Points = 1,
        Lines = 2,
        LineStrip = 3,
        Triangles = 4,
        TriangleFan = 5,
        TriangleStrip = 6,
        Patches = 9,
        LinesAdjacency = 10,
        LineStripAdjacency = 11,
        TrianglesAdjacency = 12,
        TriangleStripAdjacency = 13,
        Rectangles = 17,
        LineLoop = 18,
        Quads = 19,
        QuadStrip = 20,
        Polygon = 21,
    } else None
}

view! {
    /// `VGT_GS_MODE`.
    GsMode = VGT_GS_MODE {
        /// 0 without a geometry shader, and 3 with an ordinary one.
        mode: u32 = [0..=2];
        /// Not 0 if the rings are in LDS.
        on_chip: u32 = [21..=22];
    }
}

impl GsMode {
    /// The most vertices that an invocation may emit.
    pub const fn vertex_limit(self) -> u32 {
        1024 >> (self.0 >> 4 & 3)
    }
}

field_enum! {
    /// What a geometry shader emits.
    GsPrimitive {
        Points = 0,
        LineStrip = 1,
        TriangleStrip = 2,
        Reserved = 3,
    } else Reserved
}

/// `VGT_GS_OUT_PRIM_TYPE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct GsOutPrimType(pub u32);

impl GsOutPrimType {
    /// What a stream below 4 emits.
    pub const fn stream(self, stream: u8) -> GsPrimitive {
        let each_has_its_own = self.0 >> 31 != 0;
        let stream = if each_has_its_own { stream % 4 } else { 0 };
        GsPrimitive::from_bits(self.0 >> [0, 8, 16, 22][stream as usize] & 0x3f)
    }
}

view! {
    /// `VGT_GS_INSTANCE_CNT`.
    GsInstanceCnt = VGT_GS_INSTANCE_CNT {
        /// Whether the geometry shader is instanced.
        enable: bool = [0];
        /// How many times it then runs for a primitive.
        instances: u32 = [2..=8];
    }
}

view! {
    /// `VGT_STRMOUT_CONFIG`.
    StrmoutConfig = VGT_STRMOUT_CONFIG {
        /// One bit for each stream that is written to memory.
        streams: u32 = [0..=3];
        /// The stream that is rasterised.
        rasterised_stream: u32 = [4..=6];
    }
}

view! {
    /// `VGT_LS_HS_CONFIG`.
    LsHsConfig = VGT_LS_HS_CONFIG {
        /// The patches in a thread group.
        patches: u32 = [0..=7];
        /// The control points that enter the hull shader.
        input_points: u32 = [8..=13];
        /// The control points that leave it.
        output_points: u32 = [14..=19];
    }
}

field_enum! {
    /// What the tessellator divides.
    TessDomain {
        Lines = 0,
        Triangles = 1,
        Quads = 2,
        Reserved = 3,
    } else Reserved
}

field_enum! {
    /// How it rounds and spaces the divisions.
    TessSpacing {
        Integer = 0,
        PowerOfTwo = 1,
        FractionalOdd = 2,
        FractionalEven = 3,
        Reserved = 4,
    } else Reserved
}

field_enum! {
    /// What it makes.
    TessTopology {
        Points = 0,
        Lines = 1,
        Clockwise = 2,
        Anticlockwise = 3,
        Reserved = 4,
    } else Reserved
}

view! {
    /// `VGT_TF_PARAM`.
    TfParam = VGT_TF_PARAM {
        /// What is divided.
        domain: TessDomain = [0..=1];
        /// How the divisions are spaced.
        spacing: TessSpacing = [2..=4];
        /// What is made.
        topology: TessTopology = [5..=7];
    }
}

impl PrimitiveType {
    /// The type that a register's value names. A PS5 has a second code for rectangles.
    #[inline]
    pub const fn of(generation: Generation, register: u32) -> Self {
        match (generation, register & 0x3f) {
            (Generation::Gfx10, 7) => Self::Rectangles,
            (_, code) => Self::from_bits(code),
        }
    }
}
