//! A primitive shader behind the tessellator, that does more than pass its vertices through.
//!
//! Only a geometry shader sees the primitives that the host's tessellator makes. So the evaluation shader
//! passes on just where its vertex lies, and one invocation of a geometry shader runs a group of one
//! primitive, lane after lane. The group's exports wait behind its LDS, and are emitted at the end.

use mersey_gcn::{Sgpr, SystemVgpr};
use mersey_interface::Cause;
use mersey_ir::{Geometry, Input, Op, Port, Primitive, Relation, Space, Type, Value};

use super::Group;
use super::exports::{DROPPED, corner_of};
use super::shape::{Record, Shape, exported_corners};
use crate::rings::Patches;
use crate::stages::Interface;

/// The components of all vertices that every host lets a geometry shader emit.
const MAX_COMPONENTS: u32 = 1024;

impl Interface<'_, '_, '_> {
    /// The evaluation shader.
    pub(super) fn pass_coordinates(&mut self) {
        self.describe_domain();
        let b = &mut self.w.b;
        let [u, v] = [0, 1].map(|axis| {
            let coordinate = b.input(Input::TessCoord(axis), Type::F32);
            b.cast(coordinate, Type::U32)
        });
        for (value, dword) in [
            (u, 0),
            (v, 1),
            (b.input(Input::Primitive, Type::U32), Patches::PORT),
        ] {
            b.effect(
                Op::Store(Space::Output(Port::of_vertex(dword))),
                [Value::TRUE, Value::ZERO, value],
            );
        }
    }

    pub(super) fn start_tessellated(&mut self, shape: Shape) {
        let (record, corners) = (
            Record::of(self.program, &shape, self.io.links),
            exported_corners(self.program, &shape, self.state),
        );
        let vertices = corners * shape.exported_primitives();
        if shape.threads() > self.w.b.lanes()
            || vertices * (record.vertex_dwords() + 8) > MAX_COMPONENTS
        {
            return self.errors.note(
                None,
                Cause::Limit,
                "it emits too much for a geometry shader behind the tessellator",
            );
        }
        let [input, output] = [shape.assembly.corners, corners]
            .map(|it| [Primitive::Points, Primitive::Lines, Primitive::Triangles][it as usize - 1]);
        self.module.geometry = Geometry {
            input,
            output,
            vertices,
            invocations: 1,
            ..Geometry::default()
        };
        let (thread, start) = (self.input(Input::ThreadId(0)), self.lds_dwords());
        let start = self.w.b.uint(start);
        self.io.group = Some(Box::new(Group {
            shape,
            record,
            start,
            thread,
            share: None,
        }));
        self.open_exports();

        for axis in 0..2 {
            let coordinate = self
                .w
                .b
                .load(Space::Input(Port::of_vertex(axis)), [Value::TRUE, thread]);
            self.preload(SystemVgpr::TessCoord(axis), coordinate);
        }
        let (patch, one) = (self.find_patch(), self.w.b.uint(1));
        self.preload(SystemVgpr::Primitive, patch);
        self.fill_counts(one);
        self.fill_primitives(|b, own| b.apply(Op::Add, [patch, own]));
    }

    fn lds_dwords(&mut self) -> u32 {
        (128 * self
            .state
            .field(mersey_gcn::Rsrc2::lds_field(self.program.stage)))
        .max(2)
    }

    /// The first lane emits each primitive that was not dropped.
    pub(super) fn emit_primitives(&mut self) {
        let Group {
            shape,
            record,
            start,
            thread,
            ..
        } = *self.group();
        self.module.shared_dwords = self.lds_dwords() + record.dwords;
        let (corners, exports) = (
            self.module.geometry.output.vertices(),
            self.program.vertex_exports(),
        );
        for primitive in 0..shape.exported_primitives() {
            let packed = self.load_export(start, primitive);
            let b = &mut self.w.b;
            let tests = [
                b.is(thread, Relation::EQ, 0),
                b.is(packed, Relation::LT, DROPPED),
            ];
            let exec = b.and(tests[0], tests[1]);
            self.w.set_mask(Sgpr::EXEC_LO, exec);
            for corner in 0..corners {
                let b = &mut self.w.b;
                let corner = b.uint(corner);
                let vertex = corner_of(b, packed, corner, shape.vertices() - 1);
                let own = b.with(Op::Mul, vertex, record.vertex_dwords());
                let first = b.apply(Op::Add, [start, own]);
                self.io.exported = Default::default();
                for &(target, enable) in &exports {
                    let Some(offset) = record.offset(target) else {
                        continue;
                    };
                    let components = [0, 1, 2, 3].map(|at| {
                        let bits = if enable >> at & 1 != 0 {
                            self.load_export(first, offset + at)
                        } else {
                            Value::ZERO
                        };
                        self.w.b.cast(bits, Type::F32)
                    });
                    self.export_vertex(target, enable, components);
                }
                self.pad_vertex();
                self.w.b.effect(Op::EmitVertex(0), [exec]);
            }
            if corners > 1 {
                self.w.b.effect(Op::EndStrip, [exec]);
            }
        }
    }
}
