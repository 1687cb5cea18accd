//! Lets waves reach the counters of `ds_ordered_count` in the order of their launch.
//!
//! Vulkan starts workgroups in any order, and need not start one while another waits. So each group
//! draws a ticket as it starts, and takes that for its number. A wave then waits only for waves that are
//! already running. The buffer of tickets has the next ticket, and then for each counter the number of
//! the wave whose turn it is. The last to use each of those words puts it back to 0.

use mersey_gcn::{Stage, SystemSgpr};
use mersey_interface::{Cause, Features, Form, Resource};
use mersey_ir::{AtomicOp, Caching, Input, Launch, Op, Relation, Scope, Space, Type, Value};

use super::Lifter;
use super::barrier::MAILBOX_DWORDS;
use crate::cfg::counter_of;
use crate::registers::Register;

impl Lifter<'_, '_> {
    /// An atomic on a word of the buffer, by the wave's first lane.
    fn on_tickets(&mut self, op: AtomicOp, condition: Value, word: u32, value: Value) -> Value {
        let (space, b) = (
            Space::Buffer(self.module.declare(Resource::Tickets)),
            &mut self.w.b,
        );
        let lane = b.input(Input::Lane, Type::U32);
        let is_first = b.is(lane, Relation::EQ, 0);
        let args = [b.and(is_first, condition), b.uint(word), value];
        b.op(Op::Atomic(space, op), Type::U32, args)
    }

    /// Numbers the group by its ticket, if waves can take turns. It comes before any instruction.
    #[inline]
    pub fn take_ticket(&mut self, launch: Launch) {
        let Some(turns) = &self.program.turns else {
            return;
        };
        let waves = self.module.threads().div_ceil(self.guest.lanes);
        let has_waves = self
            .host
            .has(Features::COMPUTE_SUBGROUPS | Features::FULL_SUBGROUPS)
            && self.options.form.is_none_or(|it| it == Form::Wave)
            && launch != Launch::Partial;
        if has_waves && !(turns.spans_barrier && waves > 1) {
            self.draw_ticket(waves);
        }
    }

    #[cold]
    fn draw_ticket(&mut self, waves: u32) {
        let b = &mut self.w.b;
        let counts = [0, 1, 2].map(|axis| b.input(Input::GroupCount(axis), Type::U32));
        let groups = counts
            .into_iter()
            .reduce(|all, it| b.apply(Op::Mul, [all, it]))
            .unwrap_or_default();
        let wave = if waves == 1 {
            Value::ZERO
        } else {
            b.input(Input::WaveIndex, Type::U32)
        };
        let (draws, one) = (b.is(wave, Relation::EQ, 0), b.uint(1));
        let drawn = self.on_tickets(AtomicOp::Add, draws, 0, one);
        let b = &mut self.w.b;
        let taken = b.with(Op::Add, drawn, 1);
        let is_last = b.test(Op::UCmp(Relation::EQ), taken, groups);
        let is_last = b.and(draws, is_last);
        self.on_tickets(AtomicOp::Swap, is_last, 0, Value::ZERO);
        let mut ticket = self.w.b.with(Op::ReadLane, drawn, 0);
        if waves > 1 {
            // The first rendezvous uses the other half.
            let ((space, first), b) = (self.mailbox(), &mut self.w.b);
            let address = b.with(Op::Add, first, MAILBOX_DWORDS - 1);
            b.effect(Op::Store(space), [draws, address, ticket]);
            b.effect(Op::Barrier(Scope::Workgroup), []);
            ticket = b.op(
                Op::Load(space, Caching::Coherent),
                Type::U32,
                [Value::TRUE, address],
            );
        }

        let (b, mut rest) = (&mut self.w.b, ticket);
        let position = counts.map(|count| {
            let rows = b.apply(Op::UDiv, [rest, count]);
            let start = b.apply(Op::Mul, [rows, count]);
            b.apply(Op::Sub, [std::mem::replace(&mut rest, rows), start])
        });
        let [first, all] = [ticket, groups].map(|it| b.with(Op::Mul, it, waves));
        let own = b.apply(Op::Add, [first, wave]);
        let next = b.with(Op::Add, own, 1);
        let is_last = b.test(Op::UCmp(Relation::EQ), next, all);
        self.memory.turn = Some([own, b.select(is_last, Value::ZERO, next)]);
        for (system, sgpr) in self.program.system_sgprs() {
            if let SystemSgpr::GroupId(axis) = system {
                self.w.set_scalar(sgpr, position[usize::from(axis)]);
            }
        }
    }

    /// Runs the instruction's `update` once all earlier waves are done with its counter.
    pub(super) fn in_turn(&mut self, update: impl FnOnce(&mut Self) -> Value) -> Value {
        let (Some(turns), Some([own, next])) = (&self.program.turns, self.memory.turn) else {
            let message = match self.program.stage {
                Stage::Cs => {
                    "waves reach the counter in any order: here one would wait for another that Vulkan need not run"
                }
                _ => "waves reach the counter in any order: Vulkan tells none in a graphics stage",
            };
            self.approximate(Cause::Ordering, message);
            return update(self);
        };
        let number = turns
            .counters
            .partition_point(|&it| Some(it) < counter_of(self.inst())) as u32;
        self.on_tickets(AtomicOp::Await, Value::TRUE, 1 + number, own);
        self.w.b.effect(Op::Fence, []);
        let old = update(self);
        self.w.b.effect(Op::Fence, []);
        if turns.last_uses.binary_search(&self.w.b.origin()).is_ok() {
            self.on_tickets(AtomicOp::Swap, Value::TRUE, 1 + number, next);
            self.note_turn(number);
        }
        old
    }

    /// Gives whether the wave had yet to take its turn at a counter.
    fn note_turn(&mut self, number: u32) -> Value {
        let (taken, b) = (self.w.read(Register::TURNS_TAKEN, Type::U32), &mut self.w.b);
        let (own, all) = (
            b.field(taken, number, 1),
            b.with(Op::BitOr, taken, 1 << number),
        );
        self.w.write(Register::TURNS_TAKEN, all);
        self.w.b.is(own, Relation::EQ, 0)
    }

    /// Takes the wave's turn at each counter that it is done with before the instruction.
    pub fn pass_turns(&mut self) {
        let (Some(turns), Some([own, next])) = (&self.program.turns, self.memory.turn) else {
            return;
        };
        let done = turns.before.get(&self.w.b.origin()).copied().unwrap_or(0);
        for number in (0..turns.counters.len() as u32).filter(|it| done >> it & 1 != 0) {
            let is_due = self.note_turn(number);
            if is_due != Value::FALSE {
                self.on_tickets(AtomicOp::Await, is_due, 1 + number, own);
                self.w.b.effect(Op::Fence, []);
                self.on_tickets(AtomicOp::Swap, is_due, 1 + number, next);
            }
        }
    }
}
