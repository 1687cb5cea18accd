//! Emits each of a geometry shader's vertices at its message, where the stores come first.
//!
//! ```text
//! loop:  s_lshl_b32          s5, s4, 2
//!        v_mov_b32           v1, s5
//!        buffer_store_dword  v0, v1, s[8:11], s2 offen    ; a dword of vertex s4
//!        s_sendmsg           sendmsg(MSG_GS, GS_OP_EMIT, 0)
//!        s_add_u32           s4, s4, 1
//! ```
//!
//! Here the guest counts in `s4` what the hardware counts by messages. To prove that the two agree, all
//! paths are followed with the numbers that addresses come from, and both ways are taken at each
//! condition that those do not decide. A shader has few vertices, so the paths soon meet again. If each
//! store goes to the vertex that is emitted next, the array need only hold that one.

use mersey_ir::{
    Array, Block, Builder, Exit, Function, Graph, Input, Op, Shader, Table, Type, Value, evaluate,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::VERTICES;

/// How many instructions are followed before the proof gives up.
const MAX_STEPS: usize = 1 << 18;

/// The dword of the one vertex that each load and each store stands for.
#[derive(Debug, Default)]
pub(super) struct Slots {
    loads: Vec<Value>,
    /// A store that is absent never runs, and one with no slot is never read.
    stores: FxHashMap<Value, Option<u32>>,
}

/// The result of an instruction, if its arguments are known well enough.
fn fold(function: &Function, value: Value, known: impl Fn(Value) -> Option<u32>) -> Option<u32> {
    let inst = &function[value];
    let of = |arg| match arg {
        Value::NONE => Some(0),
        _ => function.as_constant(arg).or_else(|| known(arg)),
    };
    match (inst.op, [0, 1, 2].map(|at| of(inst.args[at]))) {
        _ if !matches!(inst.ty, Type::U32 | Type::Bool) => None,
        (Op::Const(bits), _) => Some(bits),
        (Op::Select, [Some(test), a, b]) => [b, a][usize::from(test != 0)],
        (Op::And, [Some(0), ..] | [_, Some(0), _]) => Some(0),
        (Op::Or, [Some(1), ..] | [_, Some(1), _]) => Some(1),
        (op, [a, b, c]) => evaluate(op, [a?, b?, c?]),
    }
}

/// The loads of a copy shader that can stand at a message: it is one block that does nothing but export,
/// and only the addresses of its loads depend on the number of the vertex.
pub(super) fn loads_of(
    Graph {
        function, schedule, ..
    }: Graph<'_>,
) -> Option<Vec<Value>> {
    let (mut loads, mut numbered) = (Vec::new(), Table::filled(function.value_count(), false));
    for &value in schedule.all() {
        let inst = &function[value];
        let is_numbered = inst.args.iter().any(|&it| numbered[it]);
        match inst.op {
            Op::Load(VERTICES, _) => loads.push(value),
            Op::Export(_) if !is_numbered => {}
            op if op.has_effect() || op.space().is_some() => return None,
            op => numbered[value] = is_numbered || op == Op::Input(Input::RingVertex),
        }
    }
    (function.block_count() == 1).then_some(loads)
}

/// The vertex and the slot for which the copy shader reads each dword of the array.
fn readers(copy: Graph<'_>, loads: &[Value], vertices: u32) -> Option<FxHashMap<u32, [u32; 2]>> {
    let (function, mut readers) = (copy.function, FxHashMap::default());
    let mut known = Table::filled(function.value_count(), None);
    for vertex in 0..vertices {
        for &value in copy.schedule.all() {
            known[value] = match function[value].op {
                Op::Input(Input::RingVertex) => Some(vertex),
                _ => fold(function, value, |it| known[it]),
            };
        }
        for (&load, slot) in loads.iter().zip(0..) {
            let [exists, index, ..] = function[load]
                .args
                .map(|it| function.as_constant(it).or(known[it]));
            if exists? == 0 || readers.insert(index?, [vertex, slot]).is_some() {
                return None;
            }
        }
    }
    Some(readers)
}

/// A point on some paths, with what is known there.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Point {
    block: Block,
    /// How many of the block's followed instructions are done.
    done: usize,
    emitted: u32,
    /// By the number of each followed value.
    known: Vec<Option<u32>>,
}

struct Proof<'a> {
    function: &'a Function,
    /// The followed phis of each block, and its other followed instructions.
    followed: Table<Block, [Vec<Value>; 2]>,
    numbers: FxHashMap<Value, usize>,
    readers: FxHashMap<u32, [u32; 2]>,
    vertices: u32,
    slots: Slots,
    pending: Vec<Point>,
}

/// Proves that the stores come first, in a shader that may emit so many vertices.
pub(super) fn slots(geometry: Graph<'_>, copy: Graph<'_>, vertices: u32) -> Option<Slots> {
    let reads_back = |op: Op| op.space() == Some(VERTICES) && op != Op::Store(VERTICES);
    let loads = loads_of(copy).filter(|_| geometry.find(reads_back).is_none())?;
    let (function, numbers) = (geometry.function, followed_values(geometry));
    let mut followed = Table::filled(function.block_count(), <[Vec<Value>; 2]>::default());
    for &value in geometry
        .schedule
        .all()
        .iter()
        .filter(|it| numbers.contains_key(it))
    {
        let inst = &function[value];
        followed[inst.block][usize::from(!matches!(inst.op, Op::Phi(_)))].push(value);
    }
    let start = Point {
        block: Block::ENTRY,
        done: 0,
        emitted: 0,
        known: vec![None; numbers.len()],
    };
    let mut proof = Proof {
        function,
        followed,
        numbers,
        readers: readers(copy, &loads, vertices)?,
        vertices,
        slots: Slots {
            loads,
            ..Slots::default()
        },
        pending: vec![start],
    };
    let (mut seen, mut steps) = (FxHashSet::default(), MAX_STEPS);
    while let Some(point) = proof.pending.pop() {
        steps = steps.checked_sub(point.known.len() + 1)?;
        if seen.insert(point.clone()) {
            proof.follow(point)?;
        }
    }
    Some(proof.slots)
}

/// Numbers the stores and the messages, and what their addresses and all conditions come from. A counter
/// that no address needs is left out, since the paths would not meet until it had ended.
fn followed_values(
    Graph {
        function, schedule, ..
    }: Graph<'_>,
) -> FxHashMap<Value, usize> {
    let mut numbers = FxHashMap::default();
    let (mut addresses, mut conditions) = (Vec::new(), Vec::from_iter(function.conditions()));
    for &value in schedule.all() {
        let [mask, address, ..] = function[value].args;
        match function[value].op {
            Op::Store(VERTICES) => addresses.push(address),
            Op::EmitVertex(_) => {}
            _ => continue,
        }
        conditions.push(mask);
        numbers.insert(value, numbers.len());
    }
    for (mut stack, counters) in [(addresses, Some(Type::U32)), (conditions, None)] {
        while let Some(value) = stack.pop() {
            let inst = &function[value];
            let is_open = match inst.op {
                Op::Phi(_) => inst.ty == Type::Bool || Some(inst.ty) == counters,
                op => matches!(inst.ty, Type::Bool | Type::U32) && evaluate(op, [1; 3]).is_some(),
            };
            let is_new = function.as_constant(value).is_none() && !numbers.contains_key(&value);
            if is_new && value != Value::NONE && (is_open || inst.ty == Type::Bool) {
                numbers.insert(value, numbers.len());
                stack.extend(function.args(value).iter().filter(|_| is_open));
            }
        }
    }
    numbers
}

impl Proof<'_> {
    fn known(&self, point: &Point, value: Value) -> Option<u32> {
        let followed = || point.known[*self.numbers.get(&value)?];
        self.function.as_constant(value).or_else(followed)
    }

    /// Follows a point to the end of its block, or fails at a store or a message that is out of step.
    fn follow(&mut self, mut point: Point) -> Option<()> {
        let function = self.function;
        while let Some(&value) = self.followed[point.block][1].get(point.done) {
            point.done += 1;
            let (inst, number) = (&function[value], self.numbers[&value]);
            match inst.op {
                Op::Store(_) | Op::EmitVertex(_) if self.known(&point, inst.args[0])? == 0 => {}
                Op::EmitVertex(_) if point.emitted == self.vertices => return None,
                Op::EmitVertex(_) => point.emitted += 1,
                Op::Store(_) => {
                    let slot = match self.readers.get(&self.known(&point, inst.args[1])?) {
                        Some(&[vertex, _]) if vertex != point.emitted => return None,
                        reader => reader.map(|it| it[1]),
                    };
                    (*self.slots.stores.entry(value).or_insert(slot) == slot).then_some(())?;
                }
                _ => {
                    point.known[number] = fold(function, value, |it| self.known(&point, it));
                    if inst.ty == Type::Bool && point.known[number].is_none() {
                        for way in [0, 1] {
                            point.known[number] = Some(way);
                            self.pending.push(point.clone());
                        }
                        return Some(());
                    }
                }
            }
        }
        let edge = match function[point.block].exit {
            Exit::Return => return Some(()),
            Exit::Jump(edge) => edge,
            Exit::Branch(condition, edges) => {
                edges[usize::from(self.known(&point, condition)? == 0)]
            }
        };
        let from = function[edge.to]
            .preds
            .iter()
            .position(|&it| it == point.block)?;
        let mut next = Point {
            block: edge.to,
            done: 0,
            ..point.clone()
        };
        for &phi in &self.followed[edge.to][0] {
            next.known[self.numbers[&phi]] = self.known(&point, function.phi_arg(phi, from));
        }
        self.pending.push(next);
        Some(())
    }
}

/// Puts the copy shader at each message.
pub(super) fn emit(shader: &mut Shader, copy: Graph<'_>, first_origin: u32, slots: &Slots) {
    shader.module.private_dwords[Array::Vertices as usize] = slots.loads.len() as u32;
    let rewrite = |b: &mut Builder, value, op, [mask, _, stored, _]: [Value; 4]| match op {
        Op::Store(VERTICES) => {
            if let Some(&Some(slot)) = slots.stores.get(&value) {
                let slot = b.uint(slot);
                b.effect(op, [mask, slot, stored]);
            }
            Some(Value::NONE)
        }
        Op::EmitVertex(_) => {
            super::inline(b, copy, first_origin, |b, value| {
                let slot = b.uint(slots.loads.iter().position(|&it| it == value)? as u32);
                Some(b.op(
                    copy.function[value].op,
                    copy.function[value].ty,
                    [Value::TRUE, slot],
                ))
            });
            None
        }
        _ => None,
    };
    super::rebuild(shader, rewrite, |_| {});
}
