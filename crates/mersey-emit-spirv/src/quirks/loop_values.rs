//! Pins the values that leave a loop, for a driver that would lose them.
//!
//! Mesa 22's lavapipe goes on computing in invocations that have left a loop, and keeps only their
//! phis from changing. A phi with one distinct argument is optimised away first. So each loop gets
//! a way out of its header that is never taken: nothing made in the loop then dominates what
//! follows, and all of it leaves through a phi that stays.

use mersey_ir::{Block, Builder, Relation, Schedule, Value};

/// Gives each loop a way out for when `even` is odd. The function must be repaired afterwards.
pub(super) fn pin(b: &mut Builder, schedule: &Schedule, even: Value) {
    for header in b.block_numbers() {
        let merge = b[header].heads_loop.map(|it| it.merge);
        let Some(merge) = merge.filter(|&it| !b[it].preds.is_empty()) else {
            continue;
        };
        let with_args = |&phi| (phi, b.args(phi).to_vec());
        let phis = Vec::from_iter(schedule.phis(merge).iter().map(with_args));
        let body = b.split_block(header, schedule.body(header));
        b.set_exit(header, &[body, merge]);
        b.switch_to(Block::ENTRY);
        for (phi, mut args) in phis {
            let ty = b.ty(phi);
            args.push(b.zero(ty));
            b.set_phi_args(phi, &args);
        }

        // Each loop has its own test, or the driver would learn the answer from the loop around it.
        b.switch_to(header);
        let always = b.is(even, Relation::NE, 2 * header.as_u32() + 1);
        b.branch_on(always);
    }
}
