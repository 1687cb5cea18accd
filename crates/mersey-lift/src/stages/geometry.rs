//! How the shaders of tessellation and geometry start: as the first patch or primitive of a wave.

use mersey_gcn::{
    GsInstanceCnt, GsPrimitive, Sgpr, SystemVgpr, TessDomain, TessSpacing, TessTopology, TfParam,
    fields,
};
use mersey_interface::{Cause, Topology};
use mersey_ir::{Domain, Geometry, Input, Op, Primitive, Relation, Spacing, Tessellation, Type};
use mersey_resolve::{Assembly, Question};

use super::Interface;
use crate::rings::layout::GSVS_ROW;
use crate::rings::{Streams, geometry_is_on_chip, patch_size, vertex_size, vertex_stride};

/// The most invocations that every host with geometry shaders has.
const MAX_INVOCATIONS: u32 = 32;

impl Interface<'_, '_, '_> {
    pub(super) fn start_hull(&mut self) {
        self.start_graphics(Input::Launched);
        let [points, threads] = patch_size(self.state);
        self.module.group_size = [threads, 1, 1];
        self.module.draw.topology = Some(Topology::Patches(points));
        let (patch, point) = (self.input(Input::Primitive), self.input(Input::Invocation));
        // To pass its inputs on, the host may need more invocations than the guest has threads.
        if threads < points {
            let (launched, is_thread) = (self.w.exec(), self.w.b.is(point, Relation::LT, threads));
            let exec = self.w.b.and(launched, is_thread);
            self.w.set_mask(Sgpr::EXEC_LO, exec);
        }
        let ids = self.w.b.with(Op::Shl, point, 8);
        self.preload(SystemVgpr::Primitive, patch);
        self.preload(SystemVgpr::Invocation, ids);
    }

    pub(super) fn describe_domain(&mut self) {
        let parameters = TfParam(self.state.bits(TfParam::ALL));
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
    }

    pub(super) fn start_domain(&mut self) {
        self.start_graphics(Input::Launched);
        self.describe_domain();
        for axis in 0..2 {
            let coordinate = self.w.b.input(Input::TessCoord(axis), Type::F32);
            self.preload(SystemVgpr::TessCoord(axis), coordinate);
        }
        let mut patch = self.input(Input::Primitive);
        if self.program.is_tessellated {
            self.start_passing();
            patch = self.find_patch();
        }
        self.preload(SystemVgpr::Primitive, patch);
    }

    /// The most vertices that a stream emits. The register may say more than there is room for.
    fn vertex_limit(&mut self, streams: &Streams) -> u32 {
        let [most, ring] =
            [fields::GS_MAX_VERT_OUT, fields::GSVS_RING_ITEMSIZE].map(|it| self.state.field(it));
        let parts = if streams.is_plain() { 0..1 } else { 0..4 };
        let vertex: u32 = parts.map(|it| vertex_size(self.state, it)).sum();
        most.min(ring / vertex.max(1)).clamp(1, 1024)
    }

    pub(super) fn start_geometry(&mut self) {
        self.start_graphics(Input::Launched);
        let instancing = GsInstanceCnt(self.state.bits(GsInstanceCnt::ALL));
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
        let streams = Streams::of(self.state, self.host);
        if streams.are_cut_short {
            let message =
                "only one stream is emitted: more take `geometryStreams`, and must be of points";
            self.concede(Cause::MissingFeature, message);
        }
        let geometry = Geometry {
            input: self.state.primitive(),
            output: match streams.list[0].primitive(self.state) {
                GsPrimitive::Points => Primitive::Points,
                GsPrimitive::LineStrip => Primitive::Lines,
                _ => Primitive::Triangles,
            },
            vertices: self.vertex_limit(&streams),
            last_stream: streams.list.len() as u8 - 1,
            invocations: invocations.min(MAX_INVOCATIONS),
            ..Geometry::default()
        };
        self.module.geometry = geometry;
        self.module.draw.topology = match self.state.assembly(Question::GivenAssembly) {
            Assembly::Rectangles => Some(Topology::Triangles),
            Assembly::Quads => Some(Topology::LinesWithAdjacency),
            _ => None,
        };
        let stride = vertex_stride(self.state);
        for vertex in 0..geometry.input.vertices() {
            let offset = self.w.b.uint(vertex * stride);
            self.preload(SystemVgpr::RingVertex(vertex as u8), offset);
        }
        for (vgpr, input) in [
            (SystemVgpr::Primitive, Input::Primitive),
            (SystemVgpr::Invocation, Input::Invocation),
        ] {
            let value = self.input(input);
            self.preload(vgpr, value);
        }
    }

    pub(super) fn start_copy(&mut self) {
        self.start_graphics(Input::Launched);

        let stride = match geometry_is_on_chip(self.state) {
            true => vertex_size(self.state, self.io.links.stream().guest),
            false => GSVS_ROW,
        };
        let vertex = self.input(Input::RingVertex);
        let offset = self.w.b.with(Op::Mul, vertex, stride);
        self.preload(SystemVgpr::RingVertex(0), offset);
    }
}
