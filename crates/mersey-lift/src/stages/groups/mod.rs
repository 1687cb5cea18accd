//! A stage that no stage of the host fits, with a workgroup for each of the groups that its draw is cut into.
//! That is a merged stage of the PS5, or [the PS4's ES and GS](strips) on a host without geometry shaders.
//!
//! The hardware cuts a draw into groups, and starts each with counts in `s2` and `s3`, a vertex in each of its
//! first threads, and the corners of a primitive in each of those. Here the shader does that itself. It gives
//! every corner a vertex of its own, as the hardware may:
//!
//! ```text
//! thread     0  1  2  3  4  5
//! vertex     7  8  9  9  8  10     the indices of two triangles
//! corners  012 345
//! ```
//!
//! What follows is compiled as any compute shader is, and so in whichever form is exact.

mod assembly;
mod domain;
mod draw;
mod exports;
mod patches;
mod shape;
mod strips;

use mersey_gcn::{Role, Sgpr, StagesEn, SystemVgpr, Vgpr, fields};
use mersey_interface::{Cause, Constant};
use mersey_ir::{Builder, Input, Launch, Op, Relation, Type, Value};

pub(crate) use self::assembly::restarts;
use self::draw::Share;
pub(super) use self::exports::NOWHERE;
pub use self::shape::{MESH_THREADS, fits_mesh};
use self::shape::{Record, Shape};
use super::Interface;
use crate::cfg::{LaunchStep, Route};
use crate::ops::group_number;
use crate::rings::Patches;

#[derive(Clone, Copy)]
pub(super) struct Group {
    shape: Shape,
    record: Record,
    /// Where its results start, and the thread's number in it.
    start: Value,
    thread: Value,
    /// Its part of the draw, unless the tessellator gives it that.
    share: Option<Share>,
}

/// Some values side by side, each from its bit.
fn pack(b: &mut Builder, fields: &[(Value, u32)]) -> Value {
    fields.iter().fold(Value::ZERO, |word, &(value, low)| {
        let moved = b.with(Op::Shl, value, low);
        b.apply(Op::BitOr, [word, moved])
    })
}

impl Interface<'_, '_, '_> {
    pub(super) fn start_group(&mut self, launch: Launch) {
        let shape = Shape::of(self.program, self.state);
        if !shape.is_possible() {
            return self.errors.note(
                None,
                Cause::BadState,
                "a group would have more than 256 threads",
            );
        }
        self.module.group_size = [shape.threads().next_multiple_of(self.w.b.lanes()), 1, 1];
        let launched = match launch {
            Launch::Partial => self.w.b.input(Input::Launched, Type::Bool),
            _ => Value::TRUE,
        };
        self.w.set_mask(Sgpr::EXEC_LO, launched);
        self.w.b.assume_group(self.module.group_size);
        if self.program.route == Route::Serial {
            return self.start_tessellated(shape);
        }

        let (thread, restarts) = (
            self.input(Input::ThreadId(0)),
            restarts(self.program, self.state),
        );
        let are_numbered = restarts
            && (self.program.role != Role::Vertex || self.state.bits(fields::PRIMITIVEID_EN) != 0);
        let b = &mut self.w.b;
        let (number, own) = (
            group_number(b),
            b.with(Op::UDiv, thread, shape.assembly.corners),
        );
        let mut share = Share::of(b, self.module, &shape, [number, own], restarts);
        share.start_search(b, &shape, are_numbered);
        let record = Record::of(self.program, &shape, self.io.links);
        let dwords = if self.program.role == Role::Hull {
            Patches::of(self.state).dwords()
        } else {
            record.dwords
        };
        let start = self.w.b.with(Op::Mul, number, dwords);
        self.io.group = Some(Box::new(Group {
            shape,
            record,
            start,
            thread,
            share: Some(share),
        }));
        match self.program.role {
            Role::Hull => self.open_patches(),
            _ if self.program.is_primitive_shader() => self.open_exports(),
            _ => self.open_strips(),
        }
    }

    fn share(&self) -> Share {
        self.group()
            .share
            .expect("only a group that is cut from a draw asks")
    }

    fn group(&self) -> &Group {
        self.io
            .group
            .as_deref()
            .expect("a group is started before its blocks are lifted")
    }

    pub fn launch_group(&mut self, step: LaunchStep) {
        let Some(Group {
            shape,
            thread,
            share: Some(share),
            ..
        }) = self.io.group.as_deref_mut()
        else {
            return self.emit_primitives();
        };
        let b = &mut self.w.b;
        let own = b.with(Op::UDiv, *thread, shape.assembly.corners);
        let goes_on = match step {
            LaunchStep::FindStrip => share.find_strip(b),
            LaunchStep::FindPrimitives => share.find_primitives(b, shape, own),
            _ => {
                let (share, count) = (*share, share.count);
                let is_used = b.is(count, Relation::NE, 0);
                if self.program.guest.is_merged(self.program.stage) {
                    self.fill_counts(count);
                    self.fill_vertices();
                    self.fill_primitives(|b, own| share.locate(b, own)[1]);
                } else {
                    self.fill_strips();
                }
                is_used
            }
        };
        let b = &mut self.w.b;
        let block = b.block();
        b.set_condition(block, goes_on);
    }

    /// For a group of `count` primitives.
    fn fill_counts(&mut self, count: Value) {
        let shape = self.group().shape;
        let (lanes, waves) = (self.w.b.lanes(), self.module.threads() / self.w.b.lanes());
        let wave = if waves == 1 {
            Value::ZERO
        } else {
            self.input(Input::WaveIndex)
        };
        let b = &mut self.w.b;
        let counts = [shape.assembly.corners, shape.assembly.parts * shape.copies]
            .map(|each| b.with(Op::Mul, count, each));
        let earlier = b.with(Op::Mul, wave, lanes);
        let [vertices, primitives] = counts.map(|all| {
            let reached = b.apply(Op::UMax, [all, earlier]);
            let left = b.apply(Op::Sub, [reached, earlier]);
            b.with(Op::UMin, left, lanes)
        });
        let waves = b.uint(waves);
        let of_wave = pack(
            b,
            &[(vertices, 0), (primitives, 8), (wave, 24), (waves, 28)],
        );
        let [vertices, primitives] = shape
            .emitted
            .map_or(counts, |each| [b.with(Op::Mul, counts[1], each); 2]);
        let of_group = pack(b, &[(vertices, 12), (primitives, 22)]);
        self.w.set_scalar(Sgpr(3), of_wave);
        if self.program.is_primitive_shader() {
            self.w.set_scalar(Sgpr(2), of_group);
        }
    }

    fn fill_vertices(&mut self) {
        let (Group { shape, thread, .. }, share) = (*self.group(), self.share());
        let (b, [start, number]) = (&mut self.w.b, share.strip);
        let [own, corner] = b.divide(thread, shape.assembly.corners);
        let exists = |b: &mut Builder, place| {
            let place = b.apply(Op::Add, [start, place]);
            share.indices.has_vertex(b, place)
        };
        let place = shape.assembly.place(b, number, corner, exists);
        let (is_vertex, place) = (
            b.test(Op::UCmp(Relation::LT), own, share.count),
            b.apply(Op::Add, [start, place]),
        );
        let index = share.indices.at(b, is_vertex, place);
        let [instance, _] = share.locate(b, own);

        // As in a vertex shader, the draw's own bases stand for the user data that holds them.
        let bases = self.bases();
        self.module.draw.bases = bases;
        let offset = self
            .w
            .b
            .word(Constant::Register(self.program.guest.index_offset().0));
        let inputs = [
            (SystemVgpr::VertexIndex, index, offset),
            (SystemVgpr::InstanceIndex, instance, Value::ZERO),
        ];
        for (at, (vgpr, value, own)) in inputs.into_iter().enumerate() {
            let added = match bases[at] {
                Some(number) => {
                    let base = self.w.b.apply(Op::Sub, [share.bases[at], own]);
                    self.w.set_scalar(
                        self.program
                            .guest
                            .first_user_sgpr(self.program.stage)
                            .plus(number),
                        base,
                    );
                    own
                }
                None => share.bases[at],
            };
            let value = self.w.b.apply(Op::Add, [value, added]);
            self.preload(vgpr, value);
            if vgpr == SystemVgpr::InstanceIndex
                && !self.program.guest.is_merged(self.program.stage)
            {
                self.start_steps(value);
            }
        }
        if self.program.role == Role::Hull {
            self.preload(SystemVgpr::RingVertex(0), thread);
        }
    }

    /// `number` gives the number in the draw of one of the group's primitives.
    fn fill_primitives(&mut self, number: impl FnOnce(&mut Builder, Value) -> Value) {
        let Group { shape, thread, .. } = *self.group();
        let [part, copy] = self.w.b.divide(thread, shape.copies);
        let own = self.w.b.with(Op::UDiv, part, shape.assembly.parts);
        let number = number(&mut self.w.b, own);
        let words = if self.program.role == Role::Hull {
            vec![number, pack(&mut self.w.b, &[(part, 0), (copy, 8)])]
        } else {
            let is_packed = self.state.bits(StagesEn::FIELDS.passthrough) != 0;
            let unit = if is_packed {
                1
            } else {
                self.state.field(fields::ESGS_RING_ITEMSIZE).max(1)
            };
            let (b, count) = (&mut self.w.b, shape.assembly.corners / shape.assembly.parts);
            let first = b.with(Op::Mul, part, count * unit);
            let corners = [0, 1, 2, 3, 4, 5].map(|at| {
                if at < count {
                    b.with(Op::Add, first, at * unit)
                } else {
                    Value::ZERO
                }
            });
            let [low, middle, high] =
                [0, 2, 4].map(|at| pack(b, &[(corners[at], 0), (corners[at + 1], 16)]));
            let low = if is_packed {
                pack(b, &[(corners[0], 0), (corners[1], 10), (corners[2], 20)])
            } else {
                low
            };
            vec![low, middle, number, copy, high]
        };
        for (word, at) in words.into_iter().zip(0..) {
            self.w.write_lanes(Vgpr(at), self.w.hold(word), Value::TRUE);
        }
    }
}
