//! Barriers, and the rendezvous of a program that was rebuilt around one.

use mersey_gcn::Stage;
use mersey_ir::{Caching, Input, Op, Relation, Scope, Type, Value};

use super::Lifter;
use crate::cfg::ENDED;
use crate::registers::Register;

/// The most waves in a workgroup.
const MAX_WAVES: u32 = 16;
/// The dwords behind the guest's LDS in which waves say which segment they will run next. Rendezvous
/// use its two halves in turn, so that no wave overwrites what another is still to read.
pub(super) const MAILBOX_DWORDS: u32 = 2 * MAX_WAVES;

impl Lifter<'_, '_> {
    pub(super) fn barrier(&mut self) {
        // The other stages have no other invocation to wait for.
        if (self.program.has_workgroup() || self.program.stage == Stage::Hs)
            && !self.program.has_rendezvous
        {
            self.w.b.effect(Op::Barrier(Scope::Workgroup), []);
        }
    }

    /// Waits for all waves, and tells whether any of them has more to run.
    pub(super) fn rendezvous(&mut self) -> Value {
        let (space, first) = self.mailbox();
        let [segment, half] =
            [Register::SEGMENT, Register::MAILBOX_HALF].map(|reg| self.w.read(reg, Type::U32));
        let waves = self.module.threads().div_ceil(self.guest.lanes);
        let b = &mut self.w.b;
        let [wave, lane] = [Input::WaveIndex, Input::Lane].map(|input| b.input(input, Type::U32));
        let row = b.apply(Op::Add, [first, half]);
        let [own, others] = [wave, lane].map(|number| b.apply(Op::Add, [row, number]));
        let (speaks, listens) = (b.is(lane, Relation::EQ, 0), b.is(lane, Relation::LT, waves));
        b.effect(Op::Store(space), [speaks, own, segment]);
        b.effect(Op::Barrier(Scope::Workgroup), []);
        let load = Op::Load(space, Caching::Coherent);
        let heard = b.op(load, Type::U32, [listens, others]);
        let goes_on = b.is(heard, Relation::NE, ENDED);
        let other_half = b.with(Op::BitXor, half, MAX_WAVES);
        self.w.write(Register::MAILBOX_HALF, other_half);
        self.w.b.apply(Op::Any, [goes_on])
    }
}
