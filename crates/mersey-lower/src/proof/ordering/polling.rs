//! Loops in which a wave may be waiting for another.
//!
//! A barrier that the guest did not have would keep the other wave from ever answering.

use mersey_ir::{Graph, Op, Value};

use super::Ordering;
use super::access::{Event, Kind};

/// How deep an address is looked into for whether it stays the same.
const MAX_DEPTH: u32 = 8;

impl Ordering {
    /// The guest instructions that read the same memory in the same way in each turn of a loop,
    /// where the program also writes that memory. They are in order.
    pub fn polls(&self, graph: Graph<'_>) -> Vec<u32> {
        let events = self.events.all.iter().zip(&self.matters).filter(|it| *it.1);
        let mut origins = Vec::from_iter(events.filter_map(|(event, _)| match event {
            Event::Access(it)
                if !matches!(it.kind, Kind::Update(_)) && repeats(graph, it.first) =>
            {
                Some(it.footprint.origin)
            }
            _ => None,
        }));
        origins.sort_unstable();
        origins
    }
}

fn repeats(graph: Graph<'_>, access: Value) -> bool {
    let inst = &graph.function[access];
    let operands = match inst.op {
        Op::Load(..) | Op::Atomic(..) => &inst.args[1..],
        Op::ImageLoad(_) => &inst.args,
        _ => return false,
    };
    graph.loops.innermost(inst.block).is_some()
        && !operands
            .iter()
            .any(|&it| moves(graph, access, it, MAX_DEPTH))
}

/// Whether `value` plainly follows from a phi of the innermost loop around `user`.
fn moves(graph: Graph<'_>, user: Value, value: Value, depth: u32) -> bool {
    let inst = &graph.function[value];
    let header = graph.loops.innermost(graph.function[user].block);
    match inst.op {
        _ if depth == 0 || !header.is_some_and(|it| graph.loops.contains(it, inst.block)) => false,
        Op::Phi(_) => true,
        // What a mask selects may be the same either way.
        Op::Select => inst.args[1..3]
            .iter()
            .any(|&it| moves(graph, user, it, depth - 1)),
        _ => inst
            .args
            .iter()
            .any(|&it| moves(graph, user, it, depth - 1)),
    }
}
