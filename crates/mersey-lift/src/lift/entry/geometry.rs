//! How the shaders of tessellation and geometry start: as the first patch or primitive of a wave.

use mersey_gcn::{
    GsInstanceCnt, GsOutPrimType, GsPrimitive, Register, Sgpr, StrmoutConfig, TessDomain,
    TessSpacing, TessTopology, TfParam, Vgpr,
};
use mersey_interface::{Cause, Topology};
use mersey_ir::{
    Array, Domain, Geometry, Input, Op, Primitive, Relation, Spacing, Tessellation, Type, Value,
};

use crate::lift::Lifter;
use crate::link::Ring;
use crate::link::survey::{geometry_is_on_chip, patch_size, vertex_stride};
use crate::state::{Assembly, Question};

/// The most invocations that every host with geometry shaders has.
const MAX_INVOCATIONS: u32 = 32;

impl Lifter<'_, '_> {
    pub(super) fn start_hull(&mut self) {
        self.start_graphics(Input::Launched);
        let [points, threads] = patch_size(self.state);
        self.module.group_size = [threads, 1, 1];
        self.reflection.topology = Some(Topology::Patches(points));
        let (patch, point) = (self.input(Input::Primitive), self.input(Input::Invocation));
        // To pass its inputs on, the host may need more invocations than the guest has threads.
        if threads < points && !self.is_survey() {
            let (launched, is_thread) = (self.w.exec(), self.w.b.is(point, Relation::LT, threads));
            let exec = self.w.b.and(launched, is_thread);
            self.w.set_mask(Sgpr::EXEC_LO, exec);
        }
        let ids = self.w.b.with(Op::Shl, point, 8);
        self.preload(Vgpr(0), patch);
        self.preload(Vgpr(1), ids);
    }

    pub(super) fn start_domain(&mut self) {
        self.start_graphics(Input::Launched);
        let parameters = TfParam(self.state.bits(Register::VGT_TF_PARAM, 0xff));
        if matches!(parameters.spacing(), TessSpacing::PowerOfTwo) {
            self.concede(
                Cause::UnsupportedState,
                "Vulkan cannot round factors to powers of two, so they round to integers",
            );
        }
        self.module.tessellation = Tessellation {
            domain: match parameters.domain() {
                TessDomain::Lines => Domain::Lines,
                TessDomain::Triangles => Domain::Triangles,
                _ => Domain::Quads,
            },
            spacing: match parameters.spacing() {
                TessSpacing::FractionalOdd => Spacing::FractionalOdd,
                TessSpacing::FractionalEven => Spacing::FractionalEven,
                _ => Spacing::Equal,
            },
            makes_points: parameters.topology() == TessTopology::Points,
            is_clockwise: parameters.topology() == TessTopology::Clockwise,
        };
        for axis in 0..2 {
            let coordinate = self.w.b.input(Input::TessCoord(axis), Type::F32);
            self.preload(Vgpr(axis), coordinate);
        }
        let patch = self.input(Input::Primitive);
        self.preload(Vgpr(3), patch);
    }

    /// The most vertices that are emitted. The register may say more than there is room for.
    fn vertex_limit(&mut self) -> u32 {
        let [most, ring, vertex] = [
            Register::VGT_GS_MAX_VERT_OUT,
            Register::VGT_GSVS_RING_ITEMSIZE,
            Register::VGT_GS_VERT_ITEMSIZE,
        ]
        .map(|register| self.state.bits(register, 0x7fff));
        most.min(ring / vertex.max(1)).clamp(1, 1024)
    }

    pub(super) fn start_geometry(&mut self) {
        self.start_graphics(Input::Launched);
        let instancing = GsInstanceCnt(self.state.bits(Register::VGT_GS_INSTANCE_CNT, 0x1fd));
        let invocations = if instancing.enable() {
            instancing.instances().max(1)
        } else {
            1
        };
        if invocations > MAX_INVOCATIONS {
            self.concede(
                Cause::Limit,
                "only the first 32 instances of the geometry shader run",
            );
        }
        if StrmoutConfig(self.state.bits(Register::VGT_STRMOUT_CONFIG, 0x70)).rasterised_stream()
            != 0
        {
            self.concede(
                Cause::UnsupportedState,
                "stream 0 is drawn, and not the one that VGT_STRMOUT_CONFIG names",
            );
        }
        let geometry = Geometry {
            input: self.state.primitive(),
            output: match GsOutPrimType(self.state.bits(Register::VGT_GS_OUT_PRIM_TYPE, 0x3f))
                .stream(0)
            {
                GsPrimitive::Points => Primitive::Points,
                GsPrimitive::LineStrip => Primitive::Lines,
                _ => Primitive::Triangles,
            },
            vertices: self.vertex_limit(),
            invocations: invocations.min(MAX_INVOCATIONS),
        };
        self.module.geometry = geometry;
        self.reflection.topology = match self.state.assembly(Question::GivenAssembly) {
            Assembly::Rectangles => Some(Topology::Triangles),
            Assembly::Quads => Some(Topology::LinesWithAdjacency),
            _ => None,
        };
        let stride = vertex_stride(self.state);
        for (vgpr, vertex) in [0, 1, 3, 4, 5, 6]
            .into_iter()
            .zip(0..geometry.input.vertices())
        {
            let offset = self.anchor(Ring::EsGs, vertex * stride);
            self.preload(Vgpr(vgpr), offset);
        }
        for (vgpr, input) in [(2, Input::Primitive), (7, Input::Invocation)] {
            let value = self.input(input);
            self.preload(Vgpr(vgpr), value);
        }
        self.module.reserve(Array::Progress, 1);
        self.module.reserve(Array::Cuts, geometry.vertices);
        self.set_private(Array::Progress, [Value::TRUE, Value::ZERO, Value::ZERO]);
    }

    pub(super) fn start_copy(&mut self) {
        self.start_graphics(Input::Launched);
        // Off chip, each dword of a vertex lies beside those of 15 other lanes.
        let stride = match geometry_is_on_chip(self.state) {
            true => self.state.bits(Register::VGT_GS_VERT_ITEMSIZE, 0x7fff),
            false => 16,
        };
        let vertex = self.input(Input::CopiedVertex);
        let terms = [
            self.w.b.with(Op::Mul, vertex, stride),
            self.anchor(Ring::GsVs, 0),
        ];
        let offset = self.w.b.apply(Op::Add, terms);
        self.preload(Vgpr(0), offset);
    }
}
