//! What passes between the stages before the rasteriser. A vertex reaches a geometry or a hull
//! shader through local memory. A hull shader's results and factors go through two buffers.

use mersey_adreno_isa::Opcode::*;
use mersey_adreno_isa::Type;
use mersey_adreno_isa::field::{DESTINATION, memory::*};
use mersey_interface::adreno::{Content as Driver, Input};
use mersey_interface::{Content, HostStage, Varying};
use mersey_ir::{Port, Relation, Space, Value};

use super::Selector;
use super::input::{PRIMITIVE, VERTEX};
use crate::code::{Inst, Order};
use crate::operand::Operand;

/// Stands for the vertex that the lane makes.
const OWN: Operand = Operand::ADDRESS;

/// How many sums of strides are remembered.
const MAX_STEPS: usize = 24;

fn note(list: &mut Vec<Varying>, port: Port) {
    let content = if port.is_patch {
        Content::PatchDwords
    } else {
        Content::Dwords
    };
    Varying::new((port.dword / 4).into(), content, None).note_in(list, 1 << (port.dword % 4));
}

impl Selector<'_> {
    /// `count` times a stride, plus `rest`.
    fn stepped(&mut self, count: Operand, stride: Driver, rest: Operand) -> Operand {
        if count.bits() == Some(0) {
            return rest;
        }
        let sources = [self.constant(stride), count, rest];
        let mut known = self.recent.steps.iter().rev().take(MAX_STEPS);
        if let Some(&(_, sum)) = known.find(|it| it.0 == sources) {
            return sum;
        }
        let sum = match rest.bits() {
            Some(0) => self.alu(MulS24, [sources[0], count]),
            _ => self.alu3(MadS24, sources),
        };
        self.recent.steps.push((sources, sum));
        sum
    }

    /// Where a port of a vertex of the lane's primitive lies in local memory.
    fn local_port(&mut self, port: Port, vertex: Operand) -> (Operand, u32) {
        self.program.vertex_dwords = self.program.vertex_dwords.max(u32::from(port.dword) + 1);
        if self.recent.header[0] == Operand::NONE {
            self.recent.header = [PRIMITIVE, VERTEX].map(|it| self.header(it));
        }
        let [primitive, own] = self.recent.header;
        let start = self.stepped(primitive, Driver::PrimitiveStride, 0.into());
        let vertex = if vertex == OWN { own } else { vertex };
        (
            self.stepped(vertex, Driver::VertexStride, start),
            4 * u32::from(port.dword),
        )
    }

    fn buffer(&mut self, half: fn(u8) -> Driver) -> Operand {
        let halves = [0, 1].map(|at| self.constant(half(at)));
        self.collect(&halves)
    }

    /// The patch buffer and the index of a port's row in it, and the bits of an access to the port.
    fn patch_port(&mut self, port: Port, point: Operand) -> ([Operand; 2], u64) {
        let dwords = &mut self.program.patch_dwords[usize::from(port.is_patch)];
        *dwords = (u32::from(port.dword) + 1).max(*dwords);
        let patch = self.system(Input::PatchId);
        let start = self.stepped(
            patch,
            Driver::PatchStride,
            u32::from(port.dword & !3).into(),
        );
        let index = match port.is_patch {
            true => self.stepped(1.into(), Driver::PointsDwords, start),
            false => self.stepped(point, Driver::PointStride, start),
        };
        if self.recent.patch_buffer == Operand::NONE {
            self.recent.patch_buffer = self.buffer(Driver::PatchBuffer);
        }
        let place = [self.recent.patch_buffer, self.register(index)];
        (place, INDEX_ADDEND.put((port.dword % 4).into()))
    }

    fn store_indexed(&mut self, ([buffer, index], bits): ([Operand; 2], u64), value: Operand) {
        let inst = Inst::run(StgA, Operand::NONE, [buffer, index, value])
            .with(bits | TYPE.put(Type::U32 as u32) | COUNT.put(1));
        self.access(inst, &[STORE_ADDRESS, DESTINATION, VALUE], Order::Effect);
    }

    pub(super) fn load_port(&mut self, space: Space, vertex: Value) -> Operand {
        let (vertex, result) = (self.scalar(vertex), self.fresh(1));
        let (Space::Input(port) | Space::Output(port)) = space else {
            unreachable!("{space:?} has no ports")
        };
        if space == Space::Input(port) {
            note(&mut self.reflection.inputs, port);
        }
        if space == Space::Input(port)
            && self.source.module.stage != HostStage::TessellationEvaluation
        {
            let address = self.local_port(port, vertex);
            self.load_at(Ldlw, address, result);
        } else {
            let (place, bits) = self.patch_port(port, vertex);
            let inst = Inst::run(LdgA, result, place)
                .with(bits | TYPE.put(Type::U32 as u32) | COUNT.put(1));
            self.access(inst, &[LOAD_ADDRESS, VALUE], Order::Load);
        }
        result
    }

    pub(super) fn store_port(&mut self, port: Port, mask: Value, vertex: Value, value: Operand) {
        note(&mut self.reflection.outputs, port);
        let value = self.register(value);
        if self.source.module.stage == HostStage::TessellationControl {
            let place = self.patch_port(port, self.scalar(vertex));
            self.guard_by(mask);
            self.store_indexed(place, value);
        } else {
            let address = self.local_port(port, OWN);
            self.guard_by(mask);
            self.store_at(Stlw, address, value);
        }
    }

    /// The outer factors are 0 to 3, and the inner ones 4 and 5. One that the domain lacks is not
    /// stored.
    pub(super) fn store_factor(&mut self, factor: u8, mask: Value, value: Operand) {
        let kind = factor / 4;
        let number = u32::from(factor % 4);
        let patch = self.system(Input::PatchId);
        let mut index = self.stepped(patch, Driver::FactorStride, (1 + number).into());
        if kind == 1 {
            let outer = self.constant(Driver::FactorCount(0));
            index = self.alu(AddU, [index, outer]);
        }
        let count = self.constant(Driver::FactorCount(kind));
        let place = [self.buffer(Driver::FactorBuffer), index];
        let value = self.register(value);
        let exists = self.compare(CmpsU, Relation::GT, [count, number.into()]);
        let lanes = self.and(self.scalar(mask), exists);
        self.guard = Some(self.test_operand(lanes));
        self.store_indexed((place, 0), value);
    }
}
