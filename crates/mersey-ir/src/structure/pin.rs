//! Pins the values that leave a loop, for a driver that would lose them.
//!
//! Mesa 22's lavapipe goes on computing in invocations that have left a loop, and keeps only their
//! phis from changing. A phi with one distinct argument is optimised away first. So each loop gets
//! a way out of its header that is never taken: nothing made in the loop then dominates what
//! follows, and all of it leaves through a phi that stays.

use smallvec::SmallVec;

use crate::{Block, Builder, Exit, Relation, Schedule, Value};

/// Gives each loop a way out for when `even` is odd. Dominance must be restored afterwards.
pub(super) fn pin_loop_values(builder: &mut Builder, schedule: &Schedule, even: Value) {
    for header in builder.function.block_numbers() {
        let function = &mut builder.function;
        let exits = function.blocks[header].heads_loop;
        let Some(merge) = exits
            .map(|it| it.merge)
            .filter(|&it| !function.blocks[it].preds.is_empty())
        else {
            continue;
        };
        let body = function.add_block();
        schedule
            .body(header)
            .iter()
            .for_each(|&value| function.insts[value].block = body);
        let exit = function.blocks[header].exit;
        for edge in exit.edges() {
            function.blocks[edge.to].preds[edge.index as usize] = body;
        }
        (function.blocks[body].exit, function.blocks[body].merge) =
            (exit, function.blocks[header].merge.take());
        let edges = [
            function.add_edge(header, body),
            add_way_in(builder, schedule, header, merge),
        ];
        // Each loop has its own test, or the driver would learn the answer from the loop around it.
        builder.block = header;
        let always = builder.is(even, Relation::NE, 2 * header.as_u32() + 1);
        builder.function.blocks[header].exit = Exit::Branch(always, edges);
    }
}

/// Adds an edge that brings zeros to the phis of `to`.
fn add_way_in(builder: &mut Builder, schedule: &Schedule, from: Block, to: Block) -> crate::Edge {
    let phis = schedule.phis(to);
    let old = Vec::from_iter(
        phis.iter()
            .map(|&phi| SmallVec::<[Value; 4]>::from(builder.function.args(phi))),
    );
    let edge = builder.function.add_edge(from, to);
    builder.block = Block::ENTRY;
    for (&phi, mut args) in phis.iter().zip(old) {
        args.push(builder.zero(builder.ty(phi)));
        builder.set_phi_args(phi, &args);
    }
    edge
}
