//! The messages with which a geometry shader emits vertices and ends strips. They are only counted
//! here, and the vertices are emitted when the shader ends.

use mersey_gcn::Role;
use mersey_interface::Cause;
use mersey_ir::{Array, Caching, Op, Primitive, Relation, Space, Type, Value};

use super::Interface;
use crate::rings::Streams;

const INTERRUPT: u16 = 1;
/// The two kinds of message for geometry, and what they may ask for.
const GS: u16 = 2;
const GS_DONE: u16 = 3;
const CUT: u16 = 1 << 4;
const EMIT: u16 = 1 << 5;

impl Interface<'_, '_, '_> {
    pub(super) fn set_private(&mut self, array: Array, args: [Value; 3]) {
        self.w.b.effect(Op::Store(Space::Private(array)), args);
    }

    pub(super) fn send_message(&mut self, message: u16) {
        if message & 15 == INTERRUPT {
            return self.approximate(
                Cause::UnsupportedInstruction,
                "a Vulkan shader cannot interrupt the CPU",
            );
        }
        if self.program.role != Role::Geometry
            || !matches!(message & 15, GS | GS_DONE)
            || message & (CUT | EMIT) == 0
        {
            return;
        }
        let streams = Streams::of(self.state, self.host).list;
        let Some(stream) = streams
            .iter()
            .find(|it| u16::from(it.guest) == message >> 8 & 3)
        else {
            return;
        };
        let stream = self.w.b.uint(stream.host.into());
        let (geometry, exec) = (self.module.geometry, self.w.exec());
        let load = Op::Load(Space::Private(Array::Progress), Caching::Cached);
        let mut progress = self.w.b.op(load, Type::U32, [Value::TRUE, stream]);
        if message & EMIT != 0 {
            let b = &mut self.w.b;
            let count = b.with(Op::Shr, progress, 1);
            let follows_cut = b.with(Op::BitAnd, progress, 1);
            let has_room = b.is(count, Relation::LT, geometry.vertices);
            let odd = b.with(Op::BitOr, progress, 1);
            let (lanes, advanced) = (b.and(exec, has_room), b.with(Op::Add, odd, 1));
            progress = b.select(has_room, advanced, progress);
            if geometry.output != Primitive::Points {
                self.set_private(Array::Cuts, [lanes, count, follows_cut]);
            }
        }
        if message & CUT != 0 {
            progress = self.w.b.with(Op::BitOr, progress, 1);
        }
        self.set_private(Array::Progress, [exec, stream, progress]);
    }
}
