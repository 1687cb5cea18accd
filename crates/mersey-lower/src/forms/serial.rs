//! The outputs of a hull shader in the wave form.
//!
//! Vulkan does not promise that a patch's invocations share a subgroup, and lets each write only its own
//! control point. So each invocation runs all the patch's threads, one to a slot, on a private copy of
//! the outputs. At the end it writes its own point from that. Only the first has any other effect.
//!
//! A geometry shader that runs a whole group has one invocation, and the private copy is its shared memory.

use std::collections::BTreeSet;

use mersey_interface::{HostStage, Topology};
use mersey_ir::{
    Array, Builder, Graph, Input, Inst, Module, Op, Port, Relation, Space, Type, Value,
};

/// The most instructions of a shader that is run so, since each is repeated for every lane.
const MAX_INSTRUCTIONS: usize = 1 << 13;
const COPY: Space = Space::Private(Array::Outputs);

/// Whether it has an atomic on its outputs, which Vulkan lacks.
pub(crate) fn is_needed(graph: Graph<'_>) -> bool {
    graph
        .find(|op| matches!(op, Op::Atomic(Space::Output(_), _)))
        .is_some()
}

/// Whether all invocations would compute the same: none reads memory that only the first may have written.
pub(crate) fn is_exact(graph: Graph<'_>) -> bool {
    let is_memory = |space| matches!(space, Space::Buffer(_) | Space::Guest(_) | Space::Image(_));
    let reads = |op| {
        matches!(op, Op::Load(space, _) | Op::Atomic(space, _) if is_memory(space))
            || matches!(op, Op::ImageLoad(_))
    };
    let writes = |op| {
        matches!(op, Op::Store(space) | Op::Atomic(space, _) if is_memory(space))
            || matches!(op, Op::ImageStore(_))
    };
    graph.find(reads).and(graph.find(writes)).is_none()
}

pub(crate) fn fits(graph: Graph<'_>) -> bool {
    graph.schedule.all().len() <= MAX_INSTRUCTIONS
}

/// The private copy. Dword `d` of point `p` is at `p * stride + d`, and those of the patch are in point 0.
#[derive(Debug, Default)]
pub(super) struct Outputs {
    /// The dword of each port, and whether it is of the patch.
    written: BTreeSet<(u8, bool)>,
    stride: u32,
    /// How many points there are on the way in, and on the way out.
    points: [u32; 2],
}

impl Outputs {
    pub fn of(graph: Graph<'_>, module: &Module) -> Self {
        let given = match module.draw.topology {
            Some(Topology::Patches(points)) => points,
            _ if module.stage == HostStage::Geometry => module.geometry.input.vertices(),
            _ => 1,
        };
        let mut outputs = Self {
            points: [given, module.group_size[0]],
            ..Self::default()
        };
        for op in graph.schedule.all().iter().map(|&it| graph.function[it].op) {
            if let Some(Space::Output(port)) = op.space() {
                // An atomic may have a second dword.
                outputs.stride = outputs.stride.max(u32::from(port.dword) + 2);
                outputs
                    .written
                    .extend(op.has_effect().then_some((port.dword, port.is_patch)));
            }
        }
        outputs
    }

    pub fn dwords(&self) -> u32 {
        self.stride * self.points[1]
    }

    fn index(&self, b: &mut Builder, port: Port, point: Value) -> Value {
        let point = b.with(Op::UMin, point, self.points[1] - 1);
        let first = b.with(Op::Mul, point, self.stride);
        b.with(Op::Add, first, port.dword.into())
    }

    /// One lane's access to an input or an output, if the instruction is one.
    pub fn access(
        &self,
        b: &mut Builder,
        inst: &Inst,
        ty: Type,
        mut args: [Value; 4],
    ) -> Option<Value> {
        let (op, port) = match inst.op {
            Op::Load(Space::Input(_), _) => {
                args[1] = b.with(Op::UMin, args[1], self.points[0] - 1);
                return Some(b.build(inst.op, ty, args));
            }
            Op::Load(Space::Shared, caching) => {
                return Some(b.build(Op::Load(COPY, caching), ty, args));
            }
            Op::Store(Space::Shared) => return Some(b.build(Op::Store(COPY), ty, args)),
            Op::Atomic(Space::Shared, op) => return Some(b.build(Op::Atomic(COPY, op), ty, args)),
            Op::Load(Space::Output(port), caching) => (Op::Load(COPY, caching), port),
            Op::Store(Space::Output(port)) => (Op::Store(COPY), port),
            Op::Atomic(Space::Output(port), op) => (Op::Atomic(COPY, op), port),
            _ => return None,
        };
        let exists = b.is(args[1], Relation::LT, self.points[1]);
        (args[0], args[1]) = (b.and(args[0], exists), self.index(b, port, args[1]));
        Some(b.build(op, ty, args))
    }

    /// Writes the invocation's own outputs, as it ends.
    pub fn flush(&self, b: &mut Builder, is_first: Value) {
        let own = b.input(Input::Invocation, Type::U32);
        for &(dword, is_patch) in &self.written {
            let (port, (lanes, point)) = (
                Port { dword, is_patch },
                if is_patch {
                    (is_first, Value::ZERO)
                } else {
                    (Value::TRUE, own)
                },
            );
            let index = self.index(b, port, point);
            let value = b.load(COPY, [Value::TRUE, index]);
            b.effect(Op::Store(Space::Output(port)), [lanes, point, value]);
        }
    }
}
