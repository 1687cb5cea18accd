//! The PS4's geometry shader as a compute shader, and its copy shader as the vertex shader of the draw.
//! `rings/vertices.rs` has what lies in memory between them.

use mersey_gcn::{Role, Sgpr, SystemVgpr};
use mersey_ir::{Array, Op, Relation, Space, Value};

use super::Group;
use super::assembly::Assembly;
use super::shape::{Shape, list};
use crate::ops::group_number;
use crate::rings::{GSVS_ROW, Vertices};
use crate::stages::Interface;

/// How many vertices a thread has emitted, and how many of those since its last cut.
const PROGRESS: Space = Space::Private(Array::Progress);

impl Interface<'_, '_, '_> {
    fn describe_strips(&mut self, shape: &Shape) -> Vertices {
        let it = Vertices::of(self.state);
        let drawn = it.primitives * it.copies * it.drawn_primitives() * it.drawn_corners;
        self.module.draw.groups = Some(shape.groups(it.dwords(), drawn));
        it
    }

    fn own_results(&mut self, vertices: &Vertices) -> Value {
        let (thread, b) = (self.group().thread, &mut self.w.b);
        let group = group_number(b);
        vertices.results(b, [group, thread])
    }

    /// Every thread starts with no vertices, even in a group that is empty.
    pub(super) fn open_strips(&mut self) {
        let shape = self.group().shape;
        let vertices = self.describe_strips(&shape);
        if self.program.role != Role::Geometry {
            return;
        }
        self.module.reserve(Array::Progress, 2);
        let (exec, space, results) = (self.w.exec(), self.exports(), self.own_results(&vertices));
        let (lanes, b) = (
            self.first_threads(exec, vertices.primitives * vertices.copies),
            &mut self.w.b,
        );
        let one = b.uint(1);
        for (space, place) in [(space, results), (PROGRESS, Value::ZERO), (PROGRESS, one)] {
            b.effect(Op::Store(space), [lanes, place, Value::ZERO]);
        }
    }

    /// On the PS4 the hardware sets `EXEC`, and each stage has waves of its own.
    pub(super) fn fill_strips(&mut self) {
        let (Group { shape, thread, .. }, share) = (*self.group(), self.share());
        let is_later = self.program.role == Role::Geometry;
        let each = if is_later {
            shape.copies
        } else {
            shape.assembly.corners
        };
        let (launched, b) = (self.w.exec(), &mut self.w.b);
        let [own, copy] = b.divide(thread, each);
        let is_used = b.test(Op::UCmp(Relation::LT), own, share.count);
        let (exec, number) = (
            b.and(launched, is_used),
            b.apply(Op::Add, [share.first, own]),
        );
        self.w.set_mask(Sgpr::EXEC_LO, exec);
        if !is_later {
            return self.fill_vertices();
        }
        for corner in 0..shape.assembly.corners {
            let offset = self.w.b.uint(corner);
            self.preload(SystemVgpr::RingVertex(corner as u8), offset);
        }
        self.preload(SystemVgpr::Primitive, number);
        self.preload(SystemVgpr::Invocation, copy);
    }

    /// Counts a vertex in the active lanes, or ends their strips, or does both.
    pub(in crate::stages) fn extend_strips(&mut self, emits: bool, cuts: bool) {
        let vertices = Vertices::of(self.state);
        let (exec, space, results) = (self.w.exec(), self.exports(), self.own_results(&vertices));
        let (lanes, b) = (
            self.first_threads(exec, vertices.primitives * vertices.copies),
            &mut self.w.b,
        );
        let places = [Value::ZERO, b.uint(1)];
        if emits {
            let [count, length] = places.map(|place| {
                let old = b.load(PROGRESS, [lanes, place]);
                b.with(Op::Add, old, 1)
            });
            let has_room = b.is(count, Relation::LE, vertices.emitted);
            let (lanes, own) = (b.and(lanes, has_room), b.apply(Op::Add, [results, count]));
            let stores = [
                (PROGRESS, places[0], count),
                (PROGRESS, places[1], length),
                (space, results, count),
                (space, own, length),
            ];
            for (space, place, value) in stores {
                b.effect(Op::Store(space), [lanes, place, value]);
            }
        }
        if cuts {
            b.effect(Op::Store(PROGRESS), [lanes, places[1], Value::ZERO]);
        }
    }

    /// Each invocation is a corner of a primitive that a thread may have made.
    pub(super) fn replay_strips(&mut self, shape: &Shape) {
        let (vertices, space) = (self.describe_strips(shape), self.exports());
        let corners = vertices.drawn_corners;
        self.module.draw.topology = Some(list(corners));
        let (strip, b) = (Assembly::strip(corners, self.state), &mut self.w.b);
        let [group, thread, primitive, corner] = vertices.locate(b);
        let (results, end) = (
            vertices.results(b, [group, thread]),
            b.with(Op::Add, primitive, corners),
        );
        let count = b.load(space, [Value::TRUE, results]);
        let (is_emitted, last) = (
            b.test(Op::UCmp(Relation::LE), end, count),
            b.apply(Op::Add, [results, end]),
        );
        let length = b.load(space, [is_emitted, last]);
        let is_whole = b.is(length, Relation::GE, corners);
        self.io.is_kept = b.and(is_emitted, is_whole);

        let (start, number) = (
            b.apply(Op::Sub, [end, length]),
            b.with(Op::Sub, length, corners),
        );
        let place = strip.place(b, number, corner, |_, _| Value::TRUE);
        let vertex = b.apply(Op::Add, [start, place]);
        let offset = b.with(Op::Mul, vertex, GSVS_ROW);
        self.preload(SystemVgpr::RingVertex(0), offset);
    }
}
