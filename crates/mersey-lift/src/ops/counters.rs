//! Tells atomics that hand out slots from those that may be flags.
//!
//! Two atomics that return a value may be a flag and its data, so the waits for them become
//! [fences](super::fence). But most are counters: their results only choose where to load or store. A
//! group learns nothing of another from that, so such a shader needs no fence.

use mersey_gcn::Family;
use mersey_ir::{AtomicOp, Op, Shader, Table, Type, Value};

use crate::cfg::Program;

/// Drops the fences of a shader, if each of its atomics whose result is used is a counter.
#[cold]
pub(crate) fn drop_fences_of_counters(shader: &mut Shader, program: &Program) {
    let (graph, mut depends) = (shader.graph(), Table::default());
    let is_atomic = |it: Value| matches!(graph.function[it].op, Op::Atomic(..));
    let loads = |op| {
        matches!(
            op,
            Op::Load(..) | Op::ImageLoad(_) | Op::Sample(..) | Op::Gather(..)
        )
    };
    graph.taint(&mut depends, is_atomic, |it| !loads(it.op));
    let may_be_heard = |&value: &Value| {
        let inst = &graph.function[value];
        let is_guests = || {
            matches!(
                program.inst(inst.origin).opcode.family(),
                Family::VectorCompare(_) | Family::ScalarCompare(_)
            )
        };
        match inst.op {
            Op::Atomic(_, op)
                if graph.schedule.is_used(value)
                    && !matches!(op, AtomicOp::Add | AtomicOp::Sub) =>
            {
                true
            }
            Op::Store(_) | Op::Atomic(..) | Op::ImageStore(_) => {
                inst.args[2..].iter().any(|&it| depends[it])
            }
            Op::Export(_) => depends[inst.args[1]],
            Op::UCmp(_) | Op::SCmp(_) | Op::FCmp(_) => depends[value] && is_guests(),
            _ => false,
        }
    };
    if graph.function.conditions().any(|it| depends[it])
        || graph.schedule.special().iter().any(may_be_heard)
    {
        return;
    }
    let is_fence = |&it: &Value| shader.code[it].op.is(Op::Fence);
    let fences = Vec::from_iter(shader.schedule.special().iter().copied().filter(is_fence));
    if !fences.is_empty() {
        fences
            .iter()
            .for_each(|&it| shader.code.replace(it, Op::Const(0), [Value::NONE; 4]));
        let code = &shader.code;
        shader.schedule.retain(code, |it| {
            code[it].ty != Type::Void || code[it].op.has_effect()
        });
    }
    shader.module.is_coherent = false;
}
