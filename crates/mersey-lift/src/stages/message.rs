//! The messages with which a geometry shader emits vertices and ends strips.

use mersey_gcn::Role;
use mersey_interface::Cause;
use mersey_ir::{Op, Primitive};

use super::Interface;
use crate::rings::Streams;

const INTERRUPT: u16 = 1;
/// The two kinds of message for geometry, and what they may ask for.
const GS: u16 = 2;
const GS_DONE: u16 = 3;
/// A primitive shader says in `M0` how many vertices and primitives it will export.
const GS_ALLOC_REQ: u16 = 9;
const CUT: u16 = 1 << 4;
const EMIT: u16 = 1 << 5;

impl Interface<'_, '_, '_> {
    pub(super) fn send_message(&mut self, message: u16) {
        if message & 15 == INTERRUPT {
            return self.approximate(
                Cause::UnsupportedInstruction,
                "a Vulkan shader cannot interrupt the CPU",
            );
        }
        if self.program.is_primitive_shader() {
            // A group has room for all that it may export.
            if message & 15 == GS_ALLOC_REQ && self.io.group.is_none() {
                self.pass_allocation();
            }
            return;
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
        if self.io.group.is_some() {
            return self.extend_strips(message & EMIT != 0, message & CUT != 0);
        }
        let exec = self.w.exec();
        if message & EMIT != 0 {
            self.w.b.effect(Op::EmitVertex(stream.host), [exec]);
        }
        if message & CUT != 0 && self.module.geometry.output != Primitive::Points {
            self.w.b.effect(Op::EndStrip, [exec]);
        }
    }
}
