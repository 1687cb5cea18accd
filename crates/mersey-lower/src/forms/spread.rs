//! The general way to the subgroup and wave forms: a host [subgroup](super::subgroup) acts as the
//! wave, and all control flow stays the wave's.
//!
//! In the subgroup form each invocation is one lane of a wave that is only partly filled. In the
//! wave form a subgroup carries all lanes, in as many slots as that takes. An instruction is done for
//! all slots before the next, so lanes reach memory in the guest's order.

use std::ops::Range;

use mersey_interface::HostStage;
use mersey_ir::{
    Array, Builder, Caching, Exit, Graph, Input, Inst, Level, Module, Op, Relation, Scope, Space,
    Table, Type, Value,
};

use super::subgroup::{Layout, Quads, Slots, Subgroup};
use super::{serial, wanted_type};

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
    subgroup: Subgroup,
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
        (layout, quads): (Layout, Quads),
        module: &mut Module,
        b: &mut Builder,
    ) {
        let (function, lanes) = (graph.function, graph.function.lanes());
        b.reset(Level::Thread, lanes, 0);
        if quads == Quads::OfPixels {
            b.assume_quads();
        }
        b.copy_blocks(graph);
        self.starts.reset(function.value_count(), 0);
        self.pool.clear();
        self.pool.push(Value::NONE);

        let outputs = (layout == Layout::Serial).then(|| serial::Outputs::of(graph, module));
        let subgroup = Subgroup::new(b, layout, quads, module);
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
            subgroup,
            writes_memory,
            unordered,
            last_access,
            outputs: outputs.as_ref(),
        }
        .run();

        module
            .private_dwords
            .iter_mut()
            .for_each(|it| *it *= subgroup.slots);
        if let Some(outputs) = outputs {
            let shared = std::mem::take(&mut module.shared_dwords);
            module.reserve(Array::Outputs, outputs.dwords() + shared);
        }
        if let Layout::Whole(size) = layout {
            module.group_size = [size * module.threads().div_ceil(lanes), 1, 1];
            module.has_full_subgroups = true;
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
                outputs.flush(self.b, self.subgroup.carries);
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
        if inst.uniform { 1 } else { self.subgroup.slots }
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
        (0..self.subgroup.slots)
            .map(|slot| self.get(value, slot))
            .collect()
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
        let is_of_slots =
            self.outputs.is_some() && (inst.op.is(Op::Any) || inst.op.cluster() == Some(4));
        if (inst.op.reads_wave() || inst.op.cluster().is_some() || inst.op.is(Op::InverseBallot))
            && !is_of_slots
        {
            return self.across_lanes(inst);
        }
        for slot in 0..self.count(inst) {
            let lowered = self.lower_slot(value, slot);
            self.state.pool.push(lowered);
        }
    }

    fn across_lanes(&mut self, inst: &Inst) {
        // A lane without a thread is off, and offers what those do. If it was woken, nothing is right.
        let offered = &self.graph.function[inst.args[0]];
        let is_masked =
            offered.op == Op::Select && self.graph.function.as_constant(offered.args[2]) == Some(0);
        let absent = is_masked.then(|| self.b.zero(offered.ty));
        let [x, y, z] = [0, 1, 2].map(|at| self.all(inst.args[at]));
        let results = self.subgroup.lower(self.b, inst, [&x, &y, &z], absent);
        let count = self.count(inst) as usize;
        self.state.pool.extend(results.iter().cycle().take(count));
    }

    fn lower_slot(&mut self, value: Value, slot: u32) -> Value {
        let inst = &self.graph.function[value];
        let ty = wanted_type(self.graph.schedule, value, inst);
        let [x, y, ..] = inst.args;
        let mut args = inst.args.map(|arg| self.get(arg, slot));
        if let Some(value) = self
            .outputs
            .and_then(|outputs| self.serially(outputs, inst, ty, args, slot))
        {
            return value;
        }
        match inst.op {
            Op::Phi(_) => return self.b.phi(inst.block, ty),
            Op::Input(input) => {
                return self
                    .subgroup
                    .input(self.b, input, ty, slot, self.module.group_size);
            }
            Op::Unknown if x == Value::NONE => return self.b.zero(ty),
            Op::Unknown | Op::Expect(_) => return args[0],
            Op::UCmp(Relation::EQ)
                if self.graph.function[x].op == Op::Input(Input::Lane)
                    && (self.graph.function.as_constant(y))
                        .is_some_and(|lane| lane / self.subgroup.width != slot) =>
            {
                return Value::FALSE;
            }
            op if let Some(Space::Private(array)) = op.space() => {
                let start = slot * self.module.private_dwords[array as usize];
                args[1] = self.b.with(Op::Add, args[1], start);
            }
            // Another wave may store between the loads of two invocations.
            Op::Load(_, Caching::Coherent) if inst.uniform => {
                let own = self.b.build(inst.op, ty, args);
                return self.subgroup.read_lane(self.b, &[own], Value::ZERO);
            }
            Op::Barrier(_) => self.unordered = Unordered::default(),
            _ => {}
        }
        // Each invocation of a patch needs its own private arrays filled.
        let is_repeated =
            self.outputs.is_some() && matches!(inst.op.space(), Some(Space::Private(_)));
        if inst.op.is_masked_effect() && !is_repeated {
            args[0] = self.b.and(self.subgroup.carries, args[0]);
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
            Op::Input(Input::Invocation | Input::ThreadId(0)) => self.b.uint(slot),
            Op::Input(Input::Launched) => Value::from(slot < self.module.group_size[0]),
            Op::Any => any(self, 0..self.subgroup.slots),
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
}
