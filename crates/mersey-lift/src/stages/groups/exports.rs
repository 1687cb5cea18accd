//! Where a group's exports go: to the outputs of a mesh shader, or to memory, from which a vertex shader
//! replays them.
//!
//! Thread N exports vertex N and primitive N. Every primitive starts as dropped, so the count that the
//! shader asks for is not needed. A dropped one has all its corners at a vertex that no viewport reaches. That
//! serves both ways, and lavapipe crashes on `CullPrimitiveEXT`.

use mersey_gcn::{ExportTarget, Fields, Role};
use mersey_interface::Resource;
use mersey_ir::{Builder, Input, Op, Output, Relation, Space, Type, Value};

use super::Group;
use super::shape::{Record, Shape, exported_corners, list};
use crate::cfg::Route;
use crate::stages::Interface;

/// The bit of an exported primitive that drops it. Below it are the numbers of three vertices.
pub(super) const DROPPED: u32 = 1 << 31;
const CORNER_STEP: u32 = 10;
const CORNER_BITS: u32 = 9;
pub(in crate::stages) const NOWHERE: [f32; 4] = [1e18, 1e18, 0.0, 1.0];

/// The vertex at a `corner` of an exported primitive, or the `last` if it names a later one.
pub(super) fn corner_of(b: &mut Builder, packed: Value, corner: Value, last: u32) -> Value {
    let field = [
        packed,
        b.with(Op::Mul, corner, CORNER_STEP),
        b.uint(CORNER_BITS),
    ];
    let vertex = b.apply(Op::UField, field);
    b.with(Op::UMin, vertex, last)
}

impl Interface<'_, '_, '_> {
    pub(super) fn exports(&mut self) -> Space {
        match self.program.route {
            Route::Serial => Space::Shared,
            _ => Space::Buffer(self.module.declare(Resource::Exports)),
        }
    }

    pub(super) fn load_export(&mut self, start: Value, dword: u32) -> Value {
        let (space, place) = (self.exports(), self.w.b.with(Op::Add, start, dword));
        self.w.b.load(space, [Value::TRUE, place])
    }

    pub(super) fn open_exports(&mut self) {
        let (shape, dwords) = (self.group().shape, self.group().record.dwords);

        let corners = exported_corners(self.program, &shape, self.state);
        self.module.draw.groups = match self.program.route {
            Route::Serial => None,
            Route::Mesh => {
                self.module.mesh = Some(mersey_ir::Mesh {
                    vertices: shape.vertices() + 1,
                    primitives: shape.exported_primitives(),
                    corners,
                });
                Some(shape.groups(0, 0))
            }
            _ => Some(shape.groups(dwords, corners * shape.exported_primitives())),
        };
        let (dropped, exec) = (self.w.b.uint(DROPPED), self.w.exec());
        self.export_primitive(dropped, exec);
        if self.module.mesh.is_some() {
            let (lanes, b) = (self.first_threads(exec, 1), &mut self.w.b);
            let nowhere = NOWHERE.map(|it| b.float(it));
            let args = [lanes, b.vector(&nowhere), b.uint(shape.vertices())];
            b.effect(Op::Export(Output::Position), args);
        }
    }

    /// Those of some lanes whose threads are among the first `count`.
    pub(super) fn first_threads(&mut self, lanes: Value, count: u32) -> Value {
        let thread = self.group().thread;
        let is_among = self.w.b.is(thread, Relation::LT, count);
        self.w.b.and(lanes, is_among)
    }

    /// The place of a thread's item in its group's record, where each thread has `stride` dwords.
    fn item(&mut self, first: u32, stride: u32) -> Value {
        let (Group { start, thread, .. }, b) = (*self.group(), &mut self.w.b);
        let own = b.with(Op::Mul, thread, stride);
        let start = b.apply(Op::Add, [start, own]);
        b.with(Op::Add, start, first)
    }

    pub(in crate::stages) fn export_primitive(&mut self, packed: Value, lanes: Value) {
        let Group { shape, thread, .. } = *self.group();
        let lanes = self.first_threads(lanes, shape.exported_primitives());
        let Some(mesh) = self.module.mesh else {
            let (space, place) = (self.exports(), self.item(0, 1));
            return self.w.b.effect(Op::Store(space), [lanes, place, packed]);
        };
        let b = &mut self.w.b;
        let (is_kept, nowhere) = (
            b.is(packed, Relation::LT, DROPPED),
            b.uint(shape.vertices()),
        );
        let corners = Vec::from_iter((0..mesh.corners).map(|at| {
            let at = b.uint(at);
            let corner = corner_of(b, packed, at, shape.vertices());
            b.select(is_kept, corner, nowhere)
        }));
        let args = [lanes, b.vector(&corners), thread];
        b.effect(Op::Export(Output::Corners), args);
    }

    pub(in crate::stages) fn output_of_mesh(
        &mut self,
        output: Output,
        lanes: Value,
        components: &[Value],
    ) {
        let Some(&Group { shape, thread, .. }) = self.io.group.as_deref() else {
            return;
        };
        let args = [
            self.first_threads(lanes, shape.vertices()),
            self.w.b.vector(components),
            thread,
        ];
        self.w.b.effect(Op::Export(output), args);
    }

    /// Stores the `enable`d components of an export as they are.
    pub(in crate::stages) fn keep_export(
        &mut self,
        target: ExportTarget,
        enable: u8,
        components: [Value; 4],
    ) {
        let Group { shape, record, .. } = *self.group();
        let (Some(offset), stride) = (record.offset(target), record.vertex_dwords()) else {
            return;
        };
        let exec = self.w.exec();
        let (space, lanes, first) = (
            self.exports(),
            self.first_threads(exec, shape.vertices()),
            self.item(offset, stride),
        );
        for (component, at) in components
            .into_iter()
            .zip(0..)
            .filter(|it| enable >> it.1 & 1 != 0)
        {
            let b = &mut self.w.b;
            let args = [
                lanes,
                b.with(Op::Add, first, at),
                b.cast(component, Type::U32),
            ];
            b.effect(Op::Store(space), args);
        }
    }

    /// Each invocation is a corner of a primitive that a group may have exported. It loads that corner's vertex
    /// into the registers that the program exports.
    pub(in crate::stages) fn start_replay(&mut self) {
        self.start_graphics(Input::Launched);
        if self.program.role == Role::Domain {
            return self.pass_coordinates();
        }
        let original = self
            .io
            .links
            .replayed
            .expect("a replay has a program that it stands for");
        let shape = Shape::of(original, self.state);
        if original.role == Role::Hull {
            return self.replay_patches(&shape);
        } else if self.program.role == Role::Copy {
            return self.replay_strips(&shape);
        }
        let (record, corners) = (
            Record::of(original, &shape, self.io.links),
            exported_corners(original, &shape, self.state),
        );

        self.module.draw.topology = self
            .module
            .generated
            .list
            .is_none()
            .then_some(list(corners));
        self.module.draw.groups =
            Some(shape.groups(record.dwords, corners * shape.exported_primitives()));
        let (space, index) = (self.exports(), self.input(Input::VertexIndex));
        let b = &mut self.w.b;
        let [slot, corner] = b.divide(index, corners);
        let [group, primitive] = b.divide(slot, shape.exported_primitives());
        let start = b.with(Op::Mul, group, record.dwords);
        let place = b.apply(Op::Add, [start, primitive]);
        let packed = b.load(space, [Value::TRUE, place]);
        self.io.is_kept = b.is(packed, Relation::LT, DROPPED);
        let vertex = corner_of(b, packed, corner, shape.vertices() - 1);
        let own = b.with(Op::Mul, vertex, record.vertex_dwords());
        let first = b.apply(Op::Add, [start, own]);

        for inst in &self.program.insts {
            let Fields::Export(export) = inst.fields else {
                continue;
            };
            let Some(offset) = record.offset(export.target) else {
                continue;
            };
            for (vgpr, at) in export.src.into_iter().zip(0..) {
                let value = self.load_export(first, offset + at);
                self.w.write_lanes(vgpr, self.w.hold(value), Value::TRUE);
            }
        }
    }
}
