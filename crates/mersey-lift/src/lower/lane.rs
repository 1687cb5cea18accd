//! The lane form: each invocation runs as if its lane were the only one.
//!
//! A vote is the lane's own bit, and every mask is replaced by what the lane knows of it. Edges
//! that a lane never takes are dropped, and blocks that are left in a chain are joined. What comes
//! out is the plain `if`s and loops that the guest's compiler started from.

use mersey_interface::HostStage;
use mersey_ir::{Block, Builder, Exit, Graph, Input, Inst, Level, Module, Op, Table, Type, Value};
use smallvec::SmallVec;

use super::{group, lane_bit, wanted_type};
use crate::proof::{Formula, Prover, Voters, vote};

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
}

#[derive(Debug, Default)]
pub(crate) struct Lane {
    values: Table<Value, Value>,
    /// The values that became something other than a copy of themselves.
    changed: Table<Value, bool>,
    blocks: Table<Block, Image>,
    /// The phis of loop headers, old and new, whose arguments come last.
    headers: Vec<(Value, Value)>,
    /// The arguments of one phi, each with its place in the result.
    args: Vec<(u32, Value)>,
}

struct Pass<'a> {
    state: &'a mut Lane,
    graph: Graph<'a>,
    prover: &'a mut Prover,
    module: &'a Module,
    b: &'a mut Builder,
}

impl Lane {
    pub fn lower(
        &mut self,
        graph: Graph<'_>,
        prover: &mut Prover,
        module: &Module,
        b: &mut Builder,
    ) {
        b.reset(
            Level::Thread,
            graph.function.lanes(),
            graph.schedule.all().len() / 2,
        );
        self.values.reset(graph.function.value_count(), Value::NONE);
        self.changed.reset(graph.function.value_count(), false);
        self.blocks
            .reset(graph.function.block_count(), Image::default());
        let mut pass = Pass {
            state: self,
            graph,
            prover,
            module,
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
        while let Some((old, new)) = pass.state.headers.pop() {
            pass.collect_args(old, pass.b.ty(new));
            pass.fill(new);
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
            let [first, second] =
                self.prover.facts.edges[block].map(|along| along != Formula::FALSE);
            images[block].taken = [
                first,
                second
                    && data.exit.edges().len() == 2
                    && !self.prover.verdicts.is_early_exit[block]
                    && self.prover.verdicts.voters[block] != Voters::Nobody,
            ];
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

    /// The value for a boolean whose formula is `formula` in `block`, if that needs no new code.
    #[inline]
    fn known(&mut self, formula: Formula, block: Block) -> Option<Value> {
        if let Some(truth) = formula.constant() {
            return Some(truth.into());
        }
        let facts = &self.prover.facts;
        let (atom, is_negated) = facts.bdd.as_literal(formula)?;
        let atom = facts.atoms[atom as usize];
        let value = self.state.values[atom];
        let is_here = value != Value::NONE
            && self
                .prover
                .dominators
                .dominates(self.graph.function[atom].block, block);
        is_here.then(|| if is_negated { self.b.not(value) } else { value })
    }

    /// The new value of an argument in `block`, where `care` holds.
    #[inline]
    fn argument(&mut self, value: Value, block: Block, care: Formula) -> Value {
        if care != Formula::TRUE && self.graph.function[value].ty == Type::Bool {
            let formula = self.prover.facts.given(value, care);
            if let Some(known) = self
                .known(formula, block)
                .filter(|_| !self.prover.facts.bdd.is_exhausted())
            {
                return known;
            }
        }
        self.state.values[value]
    }

    fn collect_args(&mut self, phi: Value, ty: Type) {
        let function = self.graph.function;
        let block = function[phi].block;
        self.state.args.clear();
        for (&pred, &arg) in function[block].preds.iter().zip(function.args(phi)) {
            let slot = usize::from(function[pred].exit.edges()[0].to != block);
            let Image {
                block: Some(from),
                taken,
                ..
            } = self.state.blocks[pred]
            else {
                continue;
            };
            if taken[slot] {
                let value = self.argument(arg, pred, self.prover.facts.edges[pred][slot]);
                let edges = self.b[from].exit.edges();
                let index = edges
                    .iter()
                    .find(|edge| Some(edge.to) == self.state.blocks[block].block);
                self.state
                    .args
                    .push((index.map_or(0, |edge| edge.index), self.b.cast(value, ty)));
            }
        }
    }

    fn fill(&mut self, phi: Value) {
        for &(index, value) in &self.state.args {
            self.b.args_mut(phi)[index as usize] = value;
        }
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
        let first = self.state.args[0].1;
        if self.state.args.iter().all(|&(_, value)| value == first) {
            return first;
        }
        let new = self.b.phi(self.b.block(), ty);
        self.fill(new);
        new
    }

    /// Whether an instruction has nothing to do with lanes, and no new chance to be simplified.
    #[inline]
    fn stays(&self, value: Value, inst: &Inst) -> bool {
        match inst.op {
            Op::Const(_) => value > Value::ZERO,
            Op::Constant(_)
            | Op::Uniform(..)
            | Op::Input(Input::Varying(..) | Input::Attribute(..)) => true,
            Op::Phi(_)
            | Op::Input(_)
            | Op::Unknown
            | Op::Select
            | Op::Load(..)
            | Op::Flush
            | Op::Pick(_)
            | Op::Snap => false,
            op => {
                inst.ty != Type::Bool
                    && !op.has_effect()
                    && !op.is_convergent()
                    && !inst.args.iter().any(|&arg| self.state.changed[arg])
            }
        }
    }

    fn lower_block(&mut self, block: Block) {
        let Some(image) = self.state.blocks[block].block else {
            return;
        };
        let (function, reach) = (self.graph.function, self.prover.facts.reach[block]);
        self.b.switch_to(image);
        let has_barrier = self.prover.verdicts.has_barrier[block];
        for &value in self.graph.schedule.block(block) {
            let inst = &function[value];
            if has_barrier && self.prover.verdicts.barrier_before[value] {
                group::barrier(self.b, self.module);
            }
            if self.stays(value, inst) {
                self.state.values[value] = self
                    .b
                    .copy(inst, inst.args.map(|arg| self.state.values[arg]));
                continue;
            }

            self.b.set_origin(inst.origin);
            let known = match inst.ty {
                Type::Bool => self.known(self.prover.facts.truth[value], block),
                _ => None,
            };
            let new = known.unwrap_or_else(|| self.lower_value(value, reach));
            let made = &self.b[new];
            // No rule looks into these, so it does not matter what became of their arguments.
            let is_opaque = matches!(
                made.op,
                Op::FAdd | Op::FMul | Op::FClamp | Op::Sample(..) | Op::Load(..)
            );
            self.state.changed[value] =
                !(is_opaque && made.origin == inst.origin && made.ty == inst.ty);
            self.state.values[value] = new;
        }

        let verdicts = &self.prover.verdicts;
        let (voters, is_early_exit) = (verdicts.voters[block], verdicts.is_early_exit[block]);
        if has_barrier && verdicts.barrier_after[block] {
            group::barrier(self.b, self.module);
        }
        let Exit::Branch(condition, _) = function[block].exit else {
            return;
        };
        let tested = vote(self.graph, block).map_or(condition, |(_, mask)| mask);
        let mut condition = self.argument(tested, block, reach);
        if is_early_exit {
            let dead = self.b.not(condition);
            self.b.effect(Op::Discard, [dead]);
        } else if self.state.blocks[block].taken == [true; 2] {
            condition = match voters {
                Voters::Quad => self.b.apply(Op::QuadAny, [condition]),
                Voters::Group => group::any(self.b, self.module, condition),
                Voters::Lane | Voters::Nobody => condition,
            };
            self.b.set_condition(image, condition);
        }
    }

    #[inline]
    fn lower_value(&mut self, value: Value, reach: Formula) -> Value {
        let inst = &self.graph.function[value];
        let mut args = inst.args.map(|arg| self.state.values[arg]);
        if reach != Formula::TRUE {
            let booleans = if inst.ty == Type::Bool { 3 } else { 1 };
            (0..booleans).for_each(|at| args[at] = self.argument(inst.args[at], inst.block, reach));
        }
        let b = &mut *self.b;

        let thread = |b: &mut Builder| b.input(Input::ThreadIndex, Type::U32);
        match inst.op {
            Op::Phi(_) => self.lower_phi(value),
            Op::Input(Input::Lane) | Op::InverseBallot
                if self.module.stage == HostStage::Compute =>
            {
                let thread = thread(b);
                let lane = b.with(Op::BitAnd, thread, 63);
                if inst.op == Op::InverseBallot {
                    lane_bit(b, [args[0], args[1]], lane)
                } else {
                    lane
                }
            }
            Op::Input(Input::WaveIndex) => {
                let thread = thread(b);
                b.with(Op::Shr, thread, 6)
            }
            // The proof has shown that the lane's own value will do, or that none is seen.
            Op::Any | Op::ReadFirstLane | Op::ReadLane | Op::Swizzle(_) => args[0],
            Op::Unknown if args[0] != Value::NONE => args[0],
            Op::QuadSwizzle(_) if self.module.stage != HostStage::Fragment => args[0],
            Op::Miss(_) => b.build(inst.op, inst.ty, args),
            op if op.is_wave_only() || op.reads_wave() => b.zero(inst.ty),
            op => b.build(op, wanted_type(self.graph.schedule, value, inst), args),
        }
    }
}
