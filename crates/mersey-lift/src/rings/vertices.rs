//! What a group of the PS4's geometry stages leaves in memory, on a host that has no geometry shaders.
//!
//! ES and GS each run as a compute shader, and the copy shader as the vertex shader of the draw. A group has the
//! vertices that ES wrote, and then for each thread of GS:
//!
//! ```text
//! how many vertices it emitted │ for each, the length of its strip so far │ its part of the GSVS ring
//! ```

use mersey_gcn::{GsInstanceCnt, GsPrimitive, Ring, Role, Stage, fields};
use mersey_interface::{Features, Host};
use mersey_ir::{Builder, Input, Op, Type, Value};
use mersey_resolve::State;

use super::streams::VertexStream;
use super::{Streams, dword_bytes, geometry_is_on_chip, vertex_dwords, vertex_size};
use crate::cfg::Program;

/// The lanes of a wave, and so the vertices that lie side by side in the ESGS ring.
const LANES: u32 = 64;

/// Whether a program is the PS4's ES or GS, and is to run as a compute shader.
pub fn needs_geometry_pass(program: &Program, state: &mut State<'_>, host: &Host) -> bool {
    matches!(program.stage, Stage::Es | Stage::Gs)
        && !host.has(Features::GEOMETRY)
        && host.adreno.is_none()
        && program.role != Role::Domain
        && state.bits(mersey_gcn::StagesEn::FIELDS.hs) == 0
        && !geometry_is_on_chip(state)
        && Streams::of(state, host).is_plain()
        && !program.copy.as_ref().is_some_and(|it| it.rsrc2.so_en())
}

#[derive(Clone, Copy)]
pub(crate) struct Vertices {
    /// The primitives of a group, the corners of each, and the threads of GS for each.
    pub primitives: u32,
    pub corners: u32,
    pub copies: u32,
    /// The most vertices that a thread emits, and how many of them make a primitive.
    pub emitted: u32,
    pub drawn_corners: u32,
    /// The dwords of a vertex of ES, and of a thread's part of the GSVS ring.
    given_dwords: u32,
    ring_dwords: u32,
}

impl Vertices {
    pub fn of(state: &mut State<'_>) -> Self {
        let instancing = GsInstanceCnt(state.bits(GsInstanceCnt::ALL));
        let copies = (instancing.instances() * u32::from(instancing.enable())).max(1);
        let corners = state.primitive().vertices();
        let [most, ring_dwords] =
            [fields::GS_MAX_VERT_OUT, fields::GSVS_RING_ITEMSIZE].map(|it| state.field(it));
        Self {
            primitives: (LANES / corners.max(copies)).max(1),
            corners,
            copies,
            emitted: most.min(ring_dwords / vertex_size(state, 0).max(1)).max(1),
            drawn_corners: match VertexStream::default().primitive(state) {
                GsPrimitive::Points => 1,
                GsPrimitive::LineStrip => 2,
                _ => 3,
            },
            given_dwords: vertex_dwords(state),
            ring_dwords,
        }
    }

    /// The primitives that a thread's vertices may make.
    pub fn drawn_primitives(&self) -> u32 {
        (self.emitted + 1).saturating_sub(self.drawn_corners).max(1)
    }

    fn first_thread(&self) -> u32 {
        self.primitives * self.corners * self.given_dwords
    }

    fn thread_dwords(&self) -> u32 {
        1 + self.emitted + self.ring_dwords
    }

    pub fn dwords(&self) -> u32 {
        self.first_thread() + self.primitives * self.copies * self.thread_dwords()
    }

    /// Where the results of a thread of GS start.
    pub fn results(&self, b: &mut Builder, [group, thread]: [Value; 2]) -> Value {
        let terms = [
            b.with(Op::Mul, group, self.dwords()),
            b.with(Op::Mul, thread, self.thread_dwords()),
        ];
        let start = b.apply(Op::Add, terms);
        b.with(Op::Add, start, self.first_thread())
    }

    /// In the draw: the group and the thread of GS that a vertex is from, its primitive in that, and its corner.
    pub fn locate(&self, b: &mut Builder) -> [Value; 4] {
        let index = b.input(Input::VertexIndex, Type::U32);
        let [rest, corner] = b.divide(index, self.drawn_corners);
        let [rest, primitive] = b.divide(rest, self.drawn_primitives());
        let [group, thread] = b.divide(rest, self.primitives * self.copies);
        [group, thread, primitive, corner]
    }

    /// Where a thread of a group finds the dword that the first thread of a wave has at a byte of a ring: the
    /// start of a part, the dword in that, and the part's length.
    pub fn find(
        &self,
        b: &mut Builder,
        program: &Program,
        ring: Ring,
        [group, thread]: [Value; 2],
        byte: Value,
    ) -> (Value, Value, u32) {
        let is_written =
            ring == Ring::GsVs && program.role == Role::Geometry || program.stage == Stage::Es;
        let dword = b.with(Op::UDiv, byte, dword_bytes(program, is_written));
        if ring == Ring::GsVs {
            let results = self.results(b, [group, thread]);
            return (
                b.with(Op::Add, results, 1 + self.emitted),
                dword,
                self.ring_dwords,
            );
        }
        let (vertex, dword) = match program.stage {
            Stage::Es => (thread, dword),
            _ => {
                let ([dword, corner], own) = (
                    b.divide(dword, LANES),
                    b.with(Op::UDiv, thread, self.copies),
                );
                let terms = [
                    b.with(Op::Mul, own, self.corners),
                    b.with(Op::UMin, corner, self.corners - 1),
                ];
                (b.apply(Op::Add, terms), dword)
            }
        };
        let terms = [
            b.with(Op::Mul, group, self.dwords()),
            b.with(Op::Mul, vertex, self.given_dwords),
        ];
        (b.apply(Op::Add, terms), dword, self.given_dwords)
    }
}
