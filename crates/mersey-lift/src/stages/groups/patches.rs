//! The stages around the host's tessellator, for a hull stage that has run as a compute shader.

use mersey_gcn::{Ring, Role, SystemVgpr};
use mersey_interface::{Resource, Topology};
use mersey_ir::{Op, Output, Relation, Space, Value};

use super::Group;
use super::shape::Shape;
use crate::cfg::Route;
use crate::rings::{Patches, tess_factor};
use crate::stages::Interface;

impl Interface<'_, '_, '_> {
    /// Writes the header.
    pub(super) fn open_patches(&mut self) {
        let (
            Group {
                shape,
                start,
                thread,
                ..
            },
            share,
        ) = (*self.group(), self.share());
        let (patches, space) = (Patches::of(self.state), self.exports());
        self.module.draw.groups = Some(shape.groups(patches.dwords(), patches.count));
        let b = &mut self.w.b;
        let is_first = b.is(thread, Relation::EQ, 0);
        for (dword, value) in [
            (Patches::FILLED, share.count),
            (Patches::FIRST, share.first),
        ] {
            let place = b.with(Op::Add, start, dword);
            b.effect(Op::Store(space), [is_first, place, value]);
        }
    }

    /// A vertex shader that does nothing, or a control shader that passes on the factors of its patch.
    pub(super) fn replay_patches(&mut self, shape: &Shape) {
        let patches = Patches::of(self.state);
        if self.program.role == Role::Vertex {
            self.module.draw.groups = Some(shape.groups(patches.dwords(), patches.count));
            return;
        }
        self.module.draw.topology = Some(Topology::Patches(1));
        let [start, own] = patches.locate(&mut self.w.b, Route::Replay);
        let (filled, exec) = (self.load_export(start, Patches::FILLED), self.w.exec());
        let b = &mut self.w.b;
        let (exists, earlier) = (
            b.test(Op::UCmp(Relation::LT), own, filled),
            b.with(Op::Mul, own, patches.factors.len() as u32),
        );
        let first = b.apply(Op::Add, [start, earlier]);
        for (&factor, dword) in patches.factors.iter().zip(patches.ring(Ring::Factors)) {
            let (stored, b) = (self.load_export(first, dword), &mut self.w.b);
            let stored = b.select(exists, stored, Value::ZERO);
            let value = tess_factor(b, self.state, stored);
            b.effect(Op::Export(Output::TessFactor(factor)), [exec, value]);
        }
    }

    /// Gives a domain shader its patch's number in its group, and returns that in its instance.
    pub(in crate::stages) fn find_patch(&mut self) -> Value {
        let [start, own] = Patches::of(self.state).locate(&mut self.w.b, self.program.route);
        self.preload(SystemVgpr::RingVertex(0), own);
        let (space, place) = (
            Space::Buffer(self.module.declare(Resource::Exports)),
            self.w.b.with(Op::Add, start, Patches::FIRST),
        );
        let first = self.w.b.load(space, [Value::TRUE, place]);
        self.w.b.apply(Op::Add, [first, own])
    }
}
