//! The subgroup and wave forms: a host subgroup acts as the wave, and control flow stays the
//! wave's.
//!
//! In the subgroup form each invocation is one lane of a wave that is only partly filled. In the
//! wave form a subgroup of S invocations carries all lanes: invocation `i` has lane `i + S * k`
//! in its *slot* `k`, and each varying value becomes one value for each slot. An instruction is
//! done for all slots before the next, so lanes reach memory in the guest's order.
//!
//! With S = 32, a ballot of 64 lanes is the host's ballot of slot 0 and then that of slot 1, and
//! `v_readlane_b32 s0, v1, 35` reads slot 1 of `v1` in invocation 3.

use std::ops::Range;

use mersey_interface::HostStage;
use mersey_ir::{
    Array, Builder, Caching, Exit, Graph, Input, Inst, Lanes, Level, Module, Op, Relation, Scope,
    Space, Table, Type, Value, wide,
};
use smallvec::SmallVec;

use super::{lane_bit, serial, wanted_type};

type Slots = SmallVec<[Value; 16]>;

/// How a wave lies on a subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// One lane for each invocation that there is.
    Partial,
    /// One lane, which is a wave by itself. It needs nothing of the host.
    Single,
    /// All lanes, on a full subgroup of this size.
    Whole(u32),
    /// All lanes in each invocation of a patch. See [`serial`].
    Serial,
}

/// The accesses to memory that other lanes may not have seen yet.
#[derive(Clone, Copy, Default)]
struct Unordered {
    reads: bool,
    writes: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Spread {
    /// Where the slots of each value start in `pool`. A uniform value has one.
    starts: Table<Value, u32>,
    pool: Vec<Value>,
}

struct Pass<'a> {
    state: &'a mut Spread,
    graph: Graph<'a>,
    b: &'a mut Builder,
    module: &'a Module,
    layout: Layout,
    slots: u32,
    /// The invocation's number in its subgroup, and whether it carries any lane.
    invocation: Value,
    carries: Value,
    writes_memory: bool,
    unordered: Unordered,
    last_access: Option<u32>,
    outputs: Option<&'a serial::Outputs>,
}

/// Whether an operation reads, and whether it writes, memory that other lanes can reach.
fn sharing(op: Op) -> Option<Unordered> {
    match op {
        _ if matches!(op.space(), Some(Space::Private(_))) => None,
        Op::Load(..) | Op::ImageLoad(_) | Op::Sample(..) | Op::Gather(..) => Some(Unordered {
            reads: true,
            writes: false,
        }),
        Op::Store(_) | Op::Atomic(..) | Op::ImageStore(_) | Op::Fence => Some(Unordered {
            reads: false,
            writes: true,
        }),
        _ => None,
    }
}

impl Spread {
    /// Lowers the function, and changes `module` to suit.
    pub fn lower(
        &mut self,
        graph: Graph<'_>,
        layout: Layout,
        module: &mut Module,
        b: &mut Builder,
    ) {
        let (function, lanes) = (graph.function, graph.function.lanes());
        b.reset(Level::Thread, lanes, 0);
        b.copy_blocks(graph);
        self.starts.reset(function.value_count(), 0);
        self.pool.clear();
        self.pool.push(Value::NONE);

        let outputs = (layout == Layout::Serial).then(|| serial::Outputs::of(graph, module));
        let invocation = if matches!(layout, Layout::Single | Layout::Serial) {
            Value::ZERO
        } else {
            b.input(Input::SubgroupLane, Type::U32)
        };
        let (slots, carries) = match layout {
            Layout::Whole(size) if size <= lanes => (lanes / size, Value::TRUE),
            Layout::Whole(_) => (1, b.is(invocation, Relation::LT, lanes)),
            Layout::Partial | Layout::Single => (1, Value::TRUE),
            Layout::Serial => {
                let point = b.input(Input::Invocation, Type::U32);
                (lanes, b.is(point, Relation::EQ, 0))
            }
        };
        let writes =
            |&value: &Value| sharing(function[value].op).is_some_and(|access| access.writes);
        let writes_memory = matches!(module.stage, HostStage::Compute | HostStage::Fragment)
            && graph.schedule.all().iter().any(writes);
        let (unordered, last_access) = (Unordered::default(), None);
        Pass {
            state: self,
            graph,
            b,
            module,
            layout,
            slots,
            invocation,
            carries,
            writes_memory,
            unordered,
            last_access,
            outputs: outputs.as_ref(),
        }
        .run();

        module.private_dwords.iter_mut().for_each(|it| *it *= slots);
        if let Some(outputs) = outputs {
            module.reserve(Array::Outputs, outputs.dwords());
        }
        if let Layout::Whole(size) = layout {
            module.group_size = [size * module.threads().div_ceil(lanes), 1, 1];
        }
    }
}

impl Pass<'_> {
    fn run(&mut self) {
        let (function, schedule) = (self.graph.function, self.graph.schedule);
        for (block, data) in function.blocks() {
            self.b.switch_to(block);
            let is_later = !data.preds.is_empty();
            (self.unordered, self.last_access) = (
                Unordered {
                    reads: is_later,
                    writes: is_later,
                },
                None,
            );
            for &value in schedule.block(block) {
                self.b.set_origin(function[value].origin);
                self.state.starts[value] = self.state.pool.len() as u32;
                self.lower_value(value);
            }
            if let Exit::Branch(condition, _) = data.exit {
                let condition = self.get(condition, 0);
                self.b.set_condition(block, condition);
            }
            if let (Exit::Return, Some(outputs)) = (data.exit, self.outputs) {
                outputs.flush(self.b, self.carries);
            }
        }
        for &phi in function
            .block_numbers()
            .flat_map(|block| schedule.phis(block))
        {
            for slot in 0..self.count(&function[phi]) {
                let new = self.get(phi, slot);
                for (at, &arg) in function.args(phi).iter().enumerate() {
                    let arg = self.b.cast(self.get(arg, slot), self.b.ty(new));
                    self.b.args_mut(new)[at] = arg;
                }
            }
        }
    }

    fn count(&self, inst: &Inst) -> u32 {
        if inst.uniform { 1 } else { self.slots }
    }

    fn get(&self, value: Value, slot: u32) -> Value {
        let slot = if self.graph.function[value].uniform {
            0
        } else {
            slot
        };
        self.state.pool[(self.state.starts[value] + slot) as usize]
    }

    fn all(&self, value: Value) -> Slots {
        (0..self.slots).map(|slot| self.get(value, slot)).collect()
    }

    /// An operation across the subgroup, which gives a single lane its own value.
    fn across<const N: usize>(&mut self, op: Op, args: [Value; N]) -> Value {
        if matches!(self.layout, Layout::Single | Layout::Serial) {
            args[0]
        } else {
            self.b.apply(op, args)
        }
    }

    /// The lanes in each slot.
    fn width(&self) -> u32 {
        self.b.lanes() / self.slots
    }

    fn lane(&mut self, slot: u32) -> Value {
        let first = self.b.with(Op::BitAnd, self.invocation, self.width() - 1);
        self.b.with(Op::BitOr, first, slot * self.width())
    }

    /// Makes the accesses of earlier guest instructions visible to those of this one.
    fn order(&mut self, inst: &Inst) {
        let Some(access) = sharing(inst.op).filter(|_| self.writes_memory) else {
            return;
        };
        let is_next = self.last_access.replace(inst.origin) != Some(inst.origin);
        if is_next && (self.unordered.writes || (access.writes && self.unordered.reads)) {
            self.b.effect(Op::Barrier(Scope::Subgroup), []);
            self.unordered = Unordered::default();
        }
        self.unordered.reads |= access.reads;
        self.unordered.writes |= access.writes;
    }

    fn lower_value(&mut self, value: Value) {
        let inst = &self.graph.function[value];
        self.order(inst);
        for slot in 0..self.count(inst) {
            let lowered = self.lower_slot(value, slot);
            self.state.pool.push(lowered);
        }
    }

    fn lower_slot(&mut self, value: Value, slot: u32) -> Value {
        let inst = &self.graph.function[value];
        let ty = wanted_type(self.graph.schedule, value, inst);
        let [x, y, z, _] = inst.args;
        let mut args = inst.args.map(|arg| self.get(arg, slot));
        if let Some(value) = self
            .outputs
            .and_then(|outputs| self.serially(outputs, inst, ty, args, slot))
        {
            return value;
        }
        match inst.op {
            Op::Phi(_) => return self.b.phi(inst.block, ty),
            Op::Input(input) => return self.input(input, ty, slot),
            Op::Unknown if x == Value::NONE => return self.b.zero(ty),
            Op::Unknown => return args[0],
            Op::UCmp(Relation::EQ)
                if self.graph.function[x].op == Op::Input(Input::Lane)
                    && (self.graph.function.as_constant(y))
                        .is_some_and(|lane| lane / self.width() != slot) =>
            {
                return Value::FALSE;
            }
            Op::Reduce(reduction, lanes) => {
                let ((own_ty, neutral), lane) = (reduction.neutral(), self.lane(slot));
                let counts = match lanes {
                    Lanes::All => Value::TRUE,
                    Lanes::Low => self.b.is(lane, Relation::LT, 32),
                    Lanes::High => self.b.is(lane, Relation::GE, 32),
                };
                let own = self.b.cast(args[0], own_ty);
                let neutral = self.b.constant(own_ty, neutral);
                let offered = self.b.select(counts, own, neutral);
                let result = self.across(Op::Reduce(reduction, Lanes::All), [offered]);
                return self.b.cast(result, ty);
            }
            Op::InverseBallot => {
                let lane = self.lane(slot);
                return lane_bit(self.b, [args[0], args[1]], lane);
            }
            Op::Any => {
                let own = self
                    .all(x)
                    .into_iter()
                    .fold(Value::FALSE, |any, mask| self.b.or(any, mask));
                let own = self.b.and(self.carries, own);
                return self.across(Op::Any, [own]);
            }
            Op::Ballot(half) => return self.ballot(x, half),
            Op::ReadLane => return self.read_lane(&self.all(x), args[1]),
            Op::ReadFirstLane => return self.read_first_lane([x, y, z]),
            Op::Swizzle(pattern) => return self.swizzle(x, pattern.into(), slot),
            Op::QuadSwizzle(pattern) if self.module.stage != HostStage::Fragment => {
                return self.shuffle_in_quad(args[0], pattern);
            }
            Op::QuadAny if self.module.stage != HostStage::Fragment => {
                let any = [0b10_11_00_01, 0b01_00_11_10].into_iter().fold(
                    self.b.bit(args[0]),
                    |any, swap| {
                        let other = self.shuffle_in_quad(any, swap);
                        self.b.apply(Op::BitOr, [any, other])
                    },
                );
                return self.b.is(any, Relation::NE, 0);
            }
            op if let Some(Space::Private(array)) = op.space() => {
                let start = slot * self.module.private_dwords[array as usize];
                args[1] = self.b.with(Op::Add, args[1], start);
            }
            // Another wave may store between the loads of two invocations.
            Op::Load(_, Caching::Coherent) if inst.uniform => {
                let own = self.b.build(inst.op, ty, args);
                return self.read_lane(&[own], Value::ZERO);
            }
            Op::Barrier(_) => self.unordered = Unordered::default(),
            _ => {}
        }
        // Each invocation of a patch needs its own private arrays filled.
        let is_repeated =
            self.outputs.is_some() && matches!(inst.op.space(), Some(Space::Private(_)));
        if inst.op.is_masked_effect() && !is_repeated {
            args[0] = self.b.and(self.carries, args[0]);
        }
        self.b.build(inst.op, ty, args)
    }

    /// What is otherwise when each slot is one thread of a patch.
    #[cold]
    fn serially(
        &mut self,
        outputs: &serial::Outputs,
        inst: &Inst,
        ty: Type,
        args: [Value; 4],
        slot: u32,
    ) -> Option<Value> {
        let any = |it: &mut Self, slots: Range<u32>| {
            slots.fold(Value::FALSE, |any, slot| {
                it.b.or(any, it.get(inst.args[0], slot))
            })
        };
        Some(match inst.op {
            Op::Input(Input::Invocation) => self.b.uint(slot),
            Op::Input(Input::Launched) => Value::from(slot < self.module.group_size[0]),
            Op::Any => any(self, 0..self.slots),
            Op::QuadAny => any(self, slot & !3..(slot | 3) + 1),
            Op::QuadSwizzle(pattern) => self.get(
                inst.args[0],
                slot & !3 | u32::from(pattern) >> (slot % 4 * 2) & 3,
            ),
            Op::Barrier(_) => Value::NONE,
            // A survey of rings tells the threads apart by this.
            op if op.space() == Some(Space::Ring) => {
                self.b.set_origin(inst.origin + slot);
                self.b.build(inst.op, ty, args)
            }
            _ => return outputs.access(self.b, inst, ty, args),
        })
    }

    fn input(&mut self, input: Input, ty: Type, slot: u32) -> Value {
        let [width, height, depth] = self.module.group_size;
        match (input, self.layout) {
            (Input::Lane, _) => self.lane(slot),
            (Input::Barycentric(..), _) => self.b.zero(ty),
            (Input::Covered, _) => {
                let is_helper = self.b.input(Input::Helper, Type::Bool);
                self.b.not(is_helper)
            }
            (Input::WaveIndex, _) => self.b.input(Input::SubgroupIndex, ty),
            (Input::Launched, Layout::Partial | Layout::Single) => Value::TRUE,
            (Input::Launched, _) => {
                let thread = self.thread(slot);
                self.b.is(thread, Relation::LT, width * height * depth)
            }
            (Input::ThreadId(axis), Layout::Whole(_)) => {
                let (step, size, rest) = [
                    (1, width, height * depth),
                    (width, height, depth),
                    (width * height, depth, 1),
                ][usize::from(axis)];
                let thread = self.thread(slot);
                let along = self.b.with(Op::UDiv, thread, step);
                let rows = if rest == 1 {
                    Value::ZERO
                } else {
                    self.b.with(Op::UDiv, along, size)
                };
                let start = self.b.with(Op::Mul, rows, size);
                self.b.apply(Op::Sub, [along, start])
            }
            _ => self.b.input(input, ty),
        }
    }

    /// The number of a slot's thread in its workgroup.
    fn thread(&mut self, slot: u32) -> Value {
        let wave = self.b.input(Input::SubgroupIndex, Type::U32);
        let lane = self.lane(slot);
        let first = self
            .b
            .with(Op::Shl, wave, self.graph.function.lanes().ilog2());
        self.b.apply(Op::BitOr, [first, lane])
    }

    fn ballot(&mut self, mask: Value, half: u8) -> Value {
        if 32 * u32::from(half) >= self.b.lanes() || self.layout == Layout::Single && half > 0 {
            return Value::ZERO;
        }
        if self.layout == Layout::Single {
            return self.b.bit(self.get(mask, 0));
        }
        if self.slots == 1 {
            let own = if mask == Value::TRUE {
                mask
            } else {
                self.get(mask, 0)
            };
            return self.b.op(Op::Ballot(half), Type::U32, [own]);
        }
        let count = 32 / self.width();
        (0..count).fold(Value::ZERO, |bits, at| {
            let own = self.get(mask, u32::from(half) * count + at);
            let part = match self.layout {
                Layout::Serial => self.b.bit(own),
                _ => self.b.op(Op::Ballot(0), Type::U32, [own]),
            };
            let placed = self.b.with(Op::Shl, part, at * self.width());
            self.b.apply(Op::BitOr, [bits, placed])
        })
    }

    fn read_lane(&mut self, values: &[Value], lane: Value) -> Value {
        let slot = self.b.with(Op::Shr, lane, self.width().ilog2());
        let offered = values
            .iter()
            .zip(0..)
            .skip(1)
            .fold(values[0], |other, (&value, number)| {
                let is_this = self.b.is(slot, Relation::EQ, number);
                self.b.select(is_this, value, other)
            });
        let mut invocation = self.b.with(Op::BitAnd, lane, self.width() - 1);
        if self.layout == Layout::Partial {
            // The last lane stands for one that is not there, since a scan leaves its total in that.
            let ([low, high], is_there) = self.presence(invocation);
            let [low, high] = [low, high].map(|it| self.b.apply(Op::FindUMsb, [it]));
            let high = self.b.with(Op::BitOr, high, 32);
            let last = self.b.apply(Op::SMax, [low, high]);
            let is_found = self.b.is(last, Relation::NE, u32::MAX);
            let other = self.b.select(is_found, last, self.invocation);
            invocation = self.b.select(is_there, invocation, other);
        }
        self.across(Op::ReadLane, [offered, invocation])
    }

    /// The invocations that a partly filled subgroup has, and whether one is among them. Vulkan leaves
    /// a read of any other undefined.
    fn presence(&mut self, invocation: Value) -> ([Value; 2], Value) {
        let all = [0, 1].map(|half| self.ballot(Value::TRUE, half));
        (all, lane_bit(self.b, all, invocation))
    }

    /// `value` in an invocation that differs between lanes, or `absent` where there is none.
    fn shuffle(&mut self, value: Value, from: Value, absent: Value) -> Value {
        if self.layout != Layout::Partial {
            return self.across(Op::ReadLane, [value, from]);
        }
        let (_, is_there) = self.presence(from);
        let from = self.b.select(is_there, from, self.invocation);
        let read = self.b.apply(Op::ReadLane, [value, from]);
        self.b.select(is_there, read, absent)
    }

    fn read_first_lane(&mut self, [value, mask, idle]: [Value; 3]) -> Value {
        if mask == Value::TRUE && matches!(self.layout, Layout::Whole(_)) {
            return self.read_lane(&self.all(value), Value::ZERO);
        }
        let lowest = [0, 1].map(|half| {
            let bits = self.ballot(mask, half);
            self.b.apply(Op::FindLsb, [bits])
        });
        let first = wide::first_found(self.b, lowest);
        let is_idle = self.b.is(first, Relation::EQ, u32::MAX);
        let mut values = self.all(value);
        values[0] = self.b.select(is_idle, self.get(idle, 0), values[0]);
        let lane = self.b.select(is_idle, Value::ZERO, first);
        self.read_lane(&values, lane)
    }

    /// A swizzle works bit by bit, so the slot that it reads is the same for every invocation.
    fn swizzle(&mut self, value: Value, pattern: u32, slot: u32) -> Value {
        let (and, or, xor) = (pattern & 31 | 32, pattern >> 5 & 31, pattern >> 10 & 31);
        let (width, within) = (self.width(), self.width() - 1);
        let source = self.get(value, (((slot * width) & and | or) ^ xor) / width);
        let steps = [(Op::BitAnd, and), (Op::BitOr, or), (Op::BitXor, xor)];
        if (!and | or | xor) & within == 0 {
            return source;
        }
        let from = steps.into_iter().fold(self.invocation, |from, (op, bits)| {
            self.b.with(op, from, bits & within)
        });
        // A lane without a thread is off, and offers what those do. If it was woken, nothing is right.
        let offered = &self.graph.function[value];
        let is_masked =
            offered.op == Op::Select && self.graph.function.as_constant(offered.args[2]) == Some(0);
        let absent = if is_masked {
            self.b.zero(offered.ty)
        } else {
            source
        };
        self.shuffle(source, from, absent)
    }

    fn shuffle_in_quad(&mut self, value: Value, pattern: u8) -> Value {
        let b = &mut *self.b;
        let quad = b.with(Op::BitAnd, self.invocation, !3);
        let own = b.with(Op::BitAnd, self.invocation, 3);
        let args = [b.uint(pattern.into()), b.with(Op::Shl, own, 1), b.uint(2)];
        let other = b.apply(Op::UField, args);
        let from = b.apply(Op::BitOr, [quad, other]);
        self.shuffle(value, from, value)
    }
}
