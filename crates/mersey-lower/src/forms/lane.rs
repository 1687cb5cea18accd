//! The lane form: each invocation runs as if its lane were the only one.
//!
//! A vote is the lane's own bit, and every mask is replaced by what the lane knows of it. Edges
//! that a lane never takes are dropped, and blocks that are left in a chain are joined. What comes
//! out is the plain `if`s and loops that the guest's compiler started from.
//!
//! ```text
//! branch (any %m), block1, block2     ->  branch %m, block1, block2
//! block1: %v = select %m, %new, %old  ->  block1: %v is %new, since %m holds here
//! ```
//!
//! Where the proof has found that some lanes must take an operation together, and the host runs those
//! together, that operation is the [subgroup's](super::subgroup), and so are the votes around it.

use mersey_interface::HostStage;
use mersey_ir::{
    Block, Bounds, Builder, Caching, Graph, Input, Level, Module, Op, Prefix, Space, Table, Type,
    Value,
};
use smallvec::SmallVec;

use super::copy::{Lowered, copy_unchanged, may_stay};
use super::subgroup::{Layout, Quads, Subgroup};
use super::{group, lane_bit, wanted_type};
use crate::plan::{Grouping, Known, LanePlan, Voters};

#[derive(Clone, Copy, Debug, Default)]
struct Image {
    /// The block of the result that the code goes into, if a lane ever gets here.
    block: Option<Block>,
    /// Which of its edges a lane may take.
    taken: [bool; 2],
    /// How many such edges lead here, and the source of one.
    entries: u32,
    source: Block,
    /// It is the rest of its one predecessor.
    continues: bool,
    /// What holds on all the forward edges that have been lowered.
    bounds: Option<Bounds>,
}

/// An edge into a block: its index there and in the result, and what it brings to a phi.
#[derive(Clone, Copy, Debug)]
struct Way {
    old: usize,
    new: u32,
    arg: Value,
}

#[derive(Debug, Default)]
pub(crate) struct Lane {
    values: Table<Value, Lowered>,
    blocks: Table<Block, Image>,
    /// The phis of loop headers, old and new, whose arguments come last.
    headers: Vec<(Value, Value)>,
    /// The ways into one block.
    ways: Vec<Way>,
}

struct Pass<'a> {
    state: &'a mut Lane,
    graph: Graph<'a>,
    plan: &'a LanePlan,
    module: &'a Module,
    subgroup: Option<Subgroup>,
    /// The last dword of workgroup memory that a load may read.
    last_read: u32,
    b: &'a mut Builder,
}

impl Lane {
    /// Lowers the function, and changes `module` to suit.
    pub fn lower(
        &mut self,
        graph: Graph<'_>,
        (plan, quads): (&LanePlan, Quads),
        module: &mut Module,
        b: &mut Builder,
    ) {
        let size = graph.schedule.all().len() / 16;
        b.reset(Level::Thread, graph.function.lanes(), size);
        if quads == Quads::OfPixels {
            b.assume_quads();
        }
        self.values
            .reset(graph.function.value_count(), Lowered::default());
        self.blocks
            .reset(graph.function.block_count(), Image::default());
        let lanes = graph.function.lanes();
        let layout = match plan.grouping {
            Grouping::Lanes => None,
            Grouping::Clusters(size) => Some(Layout::Split(size)),
            Grouping::Waves => Some(Layout::Whole(lanes)),
            Grouping::PartialWaves => Some(Layout::Partial(graph.function.lanes())),
        };
        let mut pass = Pass {
            state: self,
            graph,
            plan,
            module,
            last_read: 0,
            subgroup: layout.map(|it| Subgroup::new(b, it, quads, module)),
            b,
        };
        pass.add_blocks();
        if module.vote_dwords != 0 {
            group::prepare_votes(pass.b, module);
        }
        graph
            .function
            .block_numbers()
            .for_each(|block| pass.lower_block(block));
        let mut header = Block::ENTRY;
        while let Some((old, new)) = pass.state.headers.pop() {
            if std::mem::replace(&mut header, graph.function[old].block) != header {
                pass.collect_ways(header);
            }
            pass.collect_args(old, pass.b.ty(new));
            pass.fill(new);
        }
        let beyond = pass
            .last_read
            .saturating_add(1)
            .saturating_sub(module.shared_dwords);
        module.margin_zeros = module.margin_zeros.min(beyond);
        if let Some(Layout::Split(_) | Layout::Whole(_)) = layout {
            module.group_size = [module.threads().next_multiple_of(lanes), 1, 1];
            module.has_full_subgroups = true;
        }
    }
}

impl Pass<'_> {
    fn add_blocks(&mut self) {
        let (function, images) = (self.graph.function, &mut self.state.blocks);
        for (block, data) in function.blocks() {
            if block != Block::ENTRY && images[block].entries == 0 {
                continue;
            }
            images[block].taken = self.plan.blocks[block].taken;
            images[block].block = Some(Block::ENTRY);
            for (edge, _) in data
                .exit
                .edges()
                .iter()
                .zip(images[block].taken)
                .filter(|edge| edge.1)
            {
                images[edge.to].entries += 1;
                images[edge.to].source = block;
            }
        }
        for block in function.block_numbers().skip(1) {
            if images[block].block.is_some() {
                let source = images[images[block].source];
                images[block].continues = images[block].entries == 1 && source.taken != [true; 2];
                images[block].block = if images[block].continues {
                    source.block
                } else {
                    Some(self.b.add_block())
                };
            }
        }
        for (block, data) in function.blocks() {
            let Some(from) = images[block].block else {
                continue;
            };
            let taken = data
                .exit
                .edges()
                .iter()
                .zip(images[block].taken)
                .filter(|edge| edge.1);
            let targets = taken
                .map(|(edge, _)| images[edge.to])
                .filter(|target| !target.continues);
            let targets = SmallVec::<[Block; 2]>::from_iter(targets.filter_map(|it| it.block));
            if !targets.is_empty() {
                self.b.set_exit(from, &targets);
            }
        }
    }

    /// The new value of a boolean that the plan knows, if that needs no new code.
    #[inline(always)]
    fn known(&mut self, known: Known) -> Option<Value> {
        let Known(value, holds) = known;
        let new = match value {
            Value::NONE => return None,
            Value::TRUE => return Some(holds.into()),
            _ => self.state.values[value].value(),
        };
        (new != Value::NONE).then(|| if holds { new } else { self.b.not(new) })
    }

    /// Lists the edges that a lane may take into a block.
    fn collect_ways(&mut self, block: Block) {
        let (function, images) = (self.graph.function, &self.state.blocks);
        self.state.ways.clear();
        for (at, &pred) in function[block].preds.iter().enumerate() {
            let slot = usize::from(function[pred].exit.edges()[0].to != block);
            if let Some(from) = images[pred].block.filter(|_| images[pred].taken[slot]) {
                let mut edges = self.b[from].exit.edges().iter();
                let edge = edges.find(|edge| Some(edge.to) == images[block].block);
                self.state.ways.push(Way {
                    old: at,
                    new: edge.map_or(0, |it| it.index),
                    arg: Value::NONE,
                });
            }
        }
    }

    /// Finds what each of those brings to a phi.
    fn collect_args(&mut self, phi: Value, ty: Type) {
        for at in 0..self.state.ways.len() {
            let old = self.state.ways[at].old;
            let known = if ty == Type::Bool {
                self.known(self.plan.argument(phi, old))
            } else {
                None
            };
            let value =
                known.unwrap_or(self.state.values[self.graph.function.phi_arg(phi, old)].value());
            self.state.ways[at].arg = self.b.cast(value, ty);
        }
    }

    fn fill(&mut self, phi: Value) {
        let args = self.b.args_mut(phi);
        self.state
            .ways
            .iter()
            .for_each(|way| args[way.new as usize] = way.arg);
    }

    fn lower_phi(&mut self, phi: Value) -> Value {
        let inst = &self.graph.function[phi];
        let ty = wanted_type(self.graph.schedule, phi, inst);
        let preds = &self.b[self.b.block()].preds;
        if !self.state.blocks[inst.block].continues
            && preds.iter().any(|&pred| pred >= self.b.block())
        {
            let new = self.b.phi(self.b.block(), ty);
            self.state.headers.push((phi, new));
            return new;
        }
        self.collect_args(phi, ty);
        let first = self.state.ways[0].arg;
        if self.state.ways.iter().all(|way| way.arg == first) {
            return first;
        }
        let new = self.b.phi(self.b.block(), ty);
        self.fill(new);
        new
    }

    fn is_bounded(&self, block: Block) -> bool {
        self.state.blocks[block]
            .bounds
            .is_some_and(|it| it != Bounds::default())
    }

    fn lower_block(&mut self, block: Block) {
        let Some(image) = self.state.blocks[block].block else {
            return;
        };
        let (function, plan) = (self.graph.function, self.plan.blocks[block]);
        let bounds = self.state.blocks[block].bounds.unwrap_or_default();
        self.b.switch_to(image);
        self.b.assume_bounds(bounds);
        if !self.graph.schedule.phis(block).is_empty() {
            self.collect_ways(block);
        }

        let (mut rest, is_bounded) = (self.graph.schedule.block(block), self.is_bounded(block));
        loop {
            if rest.first().is_some_and(|&it| may_stay(function[it].op)) {
                let values = &mut self.state.values;
                rest = &rest[copy_unchanged(function, rest, is_bounded, values, self.b)..];
            }
            let Some(&value) = rest.split_off_first() else {
                break;
            };
            let inst = &function[value];
            if plan.has_barrier && self.plan.barrier_before[value] {
                group::barrier(self.b, self.module, self.plan.grouping);
            }
            self.b.set_origin(inst.origin);
            let args = inst.args.map(|arg| self.state.values[arg]);
            let known = self.known(self.plan.result(value));
            let new = known.unwrap_or_else(|| self.lower_value(value, args.map(Lowered::value)));
            self.state.values[value] = Lowered::of(inst, args, new, &self.b[new]);
        }

        if plan.barrier_after {
            group::barrier(self.b, self.module, self.plan.grouping);
        }
        let condition = self.lower_branch(block, image);
        for (at, edge) in function[block]
            .exit
            .edges()
            .iter()
            .enumerate()
            .filter(|it| plan.taken[it.0])
        {
            let along = condition.map_or(bounds, |it| bounds.given(self.b, it, at == 0));
            let known = &mut self.state.blocks[edge.to].bounds;
            *known = Some(known.map_or(along, |it| it.common(along)));
        }
        self.b.assume_bounds(Bounds::default());
    }

    /// Gives the condition, if an invocation may go either way.
    fn lower_branch(&mut self, block: Block, image: Block) -> Option<Value> {
        let plan = self.plan.blocks[block];
        if plan.tested == Value::NONE {
            return None;
        }
        let mut condition = self
            .known(plan.known)
            .unwrap_or(self.state.values[plan.tested].value());
        if plan.is_early_exit {
            let dead = self.b.not(condition);
            self.b.effect(Op::Discard, [dead]);
        } else if self.state.blocks[block].taken == [true; 2] {
            condition = match plan.voters {
                Voters::Cluster if self.module.stage == HostStage::Fragment => {
                    self.b.apply(Op::QuadAny, [condition])
                }
                Voters::Cluster => self.b.apply(Op::Any, [condition]),
                Voters::Group => group::any(self.b, self.module, condition),
                Voters::Lane | Voters::Nobody => condition,
            };
            self.b.set_condition(image, condition);
            return Some(condition);
        }
        None
    }

    /// An instruction that depends on how lanes lie on the subgroup, if it is one.
    fn in_subgroup(&mut self, subgroup: Subgroup, value: Value, args: [Value; 4]) -> Option<Value> {
        let inst = &self.graph.function[value];
        Some(match inst.op {
            Op::Input(input) => subgroup.input(self.b, input, inst.ty, 0, self.module.group_size),
            // Another wave may store between the loads of two invocations, and part them.
            Op::Load(_, Caching::Coherent)
                if inst.uniform && !self.plan.blocks[inst.block].is_partial =>
            {
                let own =
                    self.b
                        .build(inst.op, wanted_type(self.graph.schedule, value, inst), args);
                subgroup.read_lane(self.b, &[own], Value::ZERO)
            }
            op if op.is(Op::InverseBallot) || self.plan.is_joint[value] => {
                let [x, y, z, _] = args.map(|it| [it]);
                subgroup.lower(self.b, inst, [&x, &y, &z], None)[0]
            }
            _ => return None,
        })
    }

    #[inline]
    fn lower_value(&mut self, value: Value, mut args: [Value; 4]) -> Value {
        let inst = &self.graph.function[value];
        if let Op::Phi(_) = inst.op {
            return self.lower_phi(value);
        }
        if self.plan.knows(value) {
            let count = if inst.ty == Type::Bool { 3 } else { 1 };
            for (at, arg) in args[..count].iter_mut().enumerate() {
                *arg = self.known(self.plan.argument(value, at)).unwrap_or(*arg);
            }
        }
        match inst.op {
            Op::Select => return self.b.select(args[0], args[1], args[2]),
            Op::Cast => return self.b.cast(args[0], inst.ty),
            _ => {}
        }
        if matches!(inst.op, Op::Load(Space::Shared, _)) && self.module.margin_zeros > 0 {
            let width = inst.ty.components().1 as u32;
            self.last_read = self
                .last_read
                .max(self.b.largest(args[1]).saturating_add(width - 1));
        }
        if let Op::Load(_, Caching::Cached) = inst.op {
            let ty = wanted_type(self.graph.schedule, value, inst);
            return self.b.copy(&inst.with_type(ty), args);
        }
        if let Some(new) = self
            .subgroup
            .and_then(|it| self.in_subgroup(it, value, args))
        {
            return new;
        }
        let is_bounded = inst.op.is(Op::Shr) && self.is_bounded(inst.block);
        let (lanes, b) = (self.b.lanes(), &mut *self.b);

        let thread = |b: &mut Builder| b.input(Input::ThreadIndex, Type::U32);
        match inst.op {
            Op::Input(Input::Lane) | Op::InverseBallot
                if self.module.stage == HostStage::Compute =>
            {
                let thread = thread(b);
                let lane = b.with(Op::BitAnd, thread, lanes - 1);
                if inst.op == Op::InverseBallot {
                    lane_bit(b, [args[0], args[1]], lane)
                } else {
                    lane
                }
            }
            Op::Input(Input::WaveIndex) => {
                let thread = thread(b);
                b.with(Op::Shr, thread, lanes.ilog2())
            }
            // The proof has shown that the lane's own value will do, or that none is seen.
            Op::Any
            | Op::Elect
            | Op::ReadFirstLane
            | Op::ReadLane
            | Op::Swizzle(_)
            | Op::Expect(_) => args[0],
            Op::Reduce(..) | Op::Scan(_, Prefix::Inclusive) => b.cast(args[0], inst.ty),
            Op::Scan(reduction, Prefix::Exclusive) => b.constant(inst.ty, reduction.neutral().1),
            Op::Count => b.bit(args[0]),
            // A bound may now show that an address does not wrap.
            Op::Shr if is_bounded && let Some(count @ ..32) = b.as_constant(args[1]) => {
                b.scaled_down(args[0], count)
            }
            Op::Unknown if args[0] != Value::NONE => args[0],
            Op::QuadSwizzle(_) if self.module.stage != HostStage::Fragment => args[0],
            Op::Miss(_) => b.build(inst.op, inst.ty, args),
            op if op.is_wave_only() || op.reads_wave() => b.zero(inst.ty),
            op => b.build(op, wanted_type(self.graph.schedule, value, inst), args),
        }
    }
}
