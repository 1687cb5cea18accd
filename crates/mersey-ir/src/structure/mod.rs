//! Turns any reducible graph into nested selections and loops, without copying code.
//!
//! The nesting follows the dominator tree, as in Ramsey's "Beyond Relooper". A block with one
//! forward predecessor stands where its edge is; a join follows the code of its dominator; a block
//! that a loop leads out to follows that loop. Edges to the header or out of the innermost loop are
//! `continue` and `break`.
//!
//! The tree is built from its leaves. All other edges that leave a subtree are funnelled into one
//! [`Open`] edge. While they agree on their target this costs nothing but phis, so structured code
//! comes out as it went in. Where they do not, each stores its target's number and its phis'
//! arguments in locals, and the target is guarded by a test of that number. Every original edge
//! is stored at most once, and every block is guarded at most once, so the output is linear.
//!
//! ```text
//! A: branch a, B, D               if a { if b { C; to = E } else { to = D } } else { to = D }
//! B: branch b, C, D       ->      if to == D { D }
//! C, D: jump E                    E
//! ```

mod funnel;
mod layout;

use smallvec::SmallVec;

use self::funnel::{Aim, Open};
use crate::shader::ThreadShader;
use crate::{
    Block, Builder, Dominators, Edge, Exit, Level, LoopExits, Loops, Op, Relation, Schedule, Table,
    Value,
};

/// The most instructions that a way out of a loop may have and still stand inside the loop.
const MAX_TAIL: usize = 32;

/// What is known of a block of the original graph.
#[derive(Clone, Debug, Default)]
struct Plan {
    /// The loop that the block will stand in.
    within: Option<Block>,
    forward_edges: u32,
    /// The first join that follows it, and the first block that follows its loop.
    joins: Option<Block>,
    sequels: Option<Block>,
    /// The list that this block is on, and the next block of it. A block that is on none stands
    /// where its one forward edge is.
    follows: Option<List>,
    sibling: Option<Block>,
    /// What leaves its subtree, once that is built.
    open: Option<Open>,
    /// Its new predecessors are in place.
    entered: bool,
    /// The first of the locals that carry its phis' arguments, if they need any.
    locals: Option<u32>,
    /// For a header: the edges that leave its loop and that go round it, and then the latch's.
    exit_edges: u32,
    breaks: SmallVec<[Open; 1]>,
    continues: SmallVec<[Open; 1]>,
    back: Option<Open>,
}

/// A list of blocks that stand one after the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum List {
    /// The joins behind the code of this block.
    Joins(Block),
    /// The blocks behind the loop of this header.
    Sequels(Block),
}

/// One side of a branch.
enum Side {
    /// A `break` or a `continue`.
    Leaves,
    /// A subtree that stands here.
    Inline(Block),
    /// An edge to a join.
    Open(Open),
}

/// Structures functions, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Structurer {
    dominators: Dominators,
    loops: Loops,
    plans: Table<Block, Plan>,
    /// The phis' arguments that open edges carry.
    carried: Vec<Value>,
    visited: Table<Block, bool>,
    /// The local that carries each value to where it no longer dominates.
    locals: Table<Value, Option<u32>>,
    stack: Vec<(Block, u8)>,
}

/// One run of the structurer.
struct Pass<'a> {
    builder: &'a mut Builder,
    schedule: &'a Schedule,
    dominators: &'a Dominators,
    loops: &'a Loops,
    plans: &'a mut Table<Block, Plan>,
    carried: &'a mut Vec<Value>,
    /// The list that will stand behind the construct being built.
    building: List,
    /// The local that holds the number of the block that control is heading for.
    heading: Option<u32>,
    /// Several edges leave some loop, so a block in it may no longer dominate what it did.
    merged_exits: bool,
}

impl Structurer {
    /// Structures a shader, unless that is done, and computes its schedule.
    pub fn run(&mut self, shader: &mut ThreadShader) {
        let shader = &mut **shader;
        let (builder, schedule) = (&mut shader.code, &mut shader.schedule);
        if builder.level == Level::Structured {
            return;
        }
        builder.function.level = Level::Structured;
        schedule.compute(&builder.function);
        if builder.function.blocks.len() == 1 {
            return;
        }
        self.dominators.compute(&builder.function);
        self.loops.compute(&builder.function);
        self.plans
            .reset(builder.function.blocks.len(), Plan::default());
        self.carried.clear();
        let mut pass = Pass {
            builder,
            schedule,
            dominators: &self.dominators,
            loops: &self.loops,
            plans: &mut self.plans,
            carried: &mut self.carried,
            building: List::Joins(Block::ENTRY),
            heading: None,
            merged_exits: false,
        };
        pass.plan();
        for block in pass.builder.function.block_numbers().rev() {
            pass.build(block);
        }
        let merged_exits = pass.merged_exits;
        self.lay_out(&mut builder.function);
        schedule.update(&builder.function);
        if merged_exits && self.restore_dominance(builder, schedule) {
            schedule.update(&builder.function);
        }
    }

    /// Lays out a structured function that has gained blocks and edges, and carries each value to
    /// where it no longer dominates.
    pub fn repair(&mut self, builder: &mut Builder, schedule: &mut Schedule) {
        self.lay_out(&mut builder.function);
        schedule.compute(&builder.function);
        self.restore_dominance(builder, schedule);
        schedule.update(&builder.function);
    }
}

impl Pass<'_> {
    /// Decides where each block will stand.
    fn plan(&mut self) {
        let function = &self.builder.function;
        for (block, data) in function.blocks.iter() {
            let within = self.loops.innermost(block);
            self.plans[block].within = within;
            for edge in data.exit.edges() {
                self.plans[edge.to].forward_edges += u32::from(edge.to > block);
                if let Some(header) = within.filter(|&at| !self.loops.contains(at, edge.to)) {
                    self.plans[header].exit_edges += 1;
                }
            }
        }
        for block in function
            .block_numbers()
            .rev()
            .filter(|&block| block != Block::ENTRY)
        {
            let parent = self.dominators.parent(block);
            let list = match self.loops.outermost_left(parent, block) {
                Some(_) if self.is_tail(block, parent) => {
                    self.plans[block].within = self.loops.innermost(parent);
                    None
                }
                Some(header) => Some(List::Sequels(header)),
                None if self.plans[block].forward_edges == 1 => None,
                None => Some(List::Joins(parent)),
            };
            self.plans[block].follows = list;
            self.plans[block].sibling = match list {
                Some(List::Joins(parent)) => self.plans[parent].joins.replace(block),
                Some(List::Sequels(header)) => self.plans[header].sequels.replace(block),
                None => None,
            };
        }
    }

    /// Whether `block`, which a loop leads out to, had better stand inside it: a few instructions
    /// on one of several ways out. If the ways then meet, the loop needs no local to part them.
    fn is_tail(&self, block: Block, parent: Block) -> bool {
        let function = &self.builder.function;
        let body = self.schedule.body(block);
        let several = self
            .loops
            .innermost(parent)
            .is_some_and(|at| self.plans[at].exit_edges > 1);
        several
            && function.blocks[block].preds.len() == 1
            && self.dominators.size(block) == 1
            && function.blocks[block].exit.edges().len() < 2
            && body.len() <= MAX_TAIL
            && !body.iter().any(|&value| function[value].op.is_convergent())
    }

    /// Builds the subtree of `block`, whose children are built.
    fn build(&mut self, block: Block) {
        let back_edges = self.builder.function.blocks[block].preds.len() as u32
            - self.plans[block].forward_edges;
        self.building = List::Joins(block);
        let mut open = match self.builder.function.blocks[block].exit {
            Exit::Return => None,
            Exit::Jump(edge) => {
                let open = self.original(block, 0, edge);
                let side = self.side(open, edge.to);
                self.opening(&side)
            }
            Exit::Branch(_, edges) => self.branch(block, edges),
        };
        open = self.sequence(open, self.plans[block].joins);
        if back_edges > 0 {
            self.building = List::Sequels(block);
            open = self.close_loop(block, back_edges, open);
            open = self.sequence(open, self.plans[block].sequels);
        }
        self.plans[block].open = open;
    }

    /// Whether an edge from `from` is a `break` or a `continue`.
    fn leaves_body(&self, from: Block, to: Block) -> bool {
        let stands_here = to > from && self.plans[to].follows.is_none();
        let leaves = |header| to == header || !self.loops.contains(header, to);
        !stands_here && self.plans[from].within.is_some_and(leaves)
    }

    fn side(&mut self, open: Open, to: Block) -> Side {
        match self.plans[open.from].within {
            Some(header) if self.leaves_body(open.from, to) => {
                self.leave_body(header, open);
                Side::Leaves
            }
            _ if self.plans[to].follows.is_none() => {
                self.enter(to, &[open]);
                Side::Inline(to)
            }
            _ => Side::Open(open),
        }
    }

    fn leave_body(&mut self, header: Block, open: Open) {
        let plan = &mut self.plans[header];
        match open.aim {
            Aim::Direct { to, .. } if to == header => plan.continues.push(open),
            _ => plan.breaks.push(open),
        }
    }

    fn opening(&self, side: &Side) -> Option<Open> {
        match *side {
            Side::Leaves => None,
            Side::Inline(child) => self.plans[child].open,
            Side::Open(open) => Some(open),
        }
    }

    fn branch(&mut self, block: Block, edges: [Edge; 2]) -> Option<Open> {
        let [first, second] = [0, 1].map(|slot| self.original(block, slot, edges[slot as usize]));
        let within = self.plans[block].within;
        let breaks = |edge: Edge| self.leaves_body(block, edge.to) && within != Some(edge.to);
        let both_break = breaks(edges[0]) && breaks(edges[1]);
        let first = self.side(first, edges[0].to);
        if let (Some(header), true) = (within, both_break) {
            let second = self.split(second);
            self.leave_body(header, second);
            return None;
        }
        let sides = [first, self.side(second, edges[1].to)];

        let opens = [self.opening(&sides[0]), self.opening(&sides[1])];
        // Where one side never comes back, the other need not nest: it is the merge block.
        let can_follow = |at: usize| match sides[at] {
            Side::Inline(child) if opens[1 - at].is_none() => Some(child),
            _ => None,
        };
        match &sides {
            [Side::Leaves, Side::Open(open)] | [Side::Open(open), Side::Leaves] => {
                Some(self.split(*open))
            }
            [Side::Leaves, _] | [_, Side::Leaves] => opens[0].or(opens[1]),
            _ => {
                let sides = [can_follow(0), can_follow(1)].into_iter().flatten();
                let (merge, open) = match sides.max_by_key(|&at| self.dominators.size(at)) {
                    Some(child) => (child, self.plans[child].open),
                    None => self.merge(&mut opens.into_iter().flatten().collect()),
                };
                self.builder.function.blocks[block].merge = Some(merge);
                open
            }
        }
    }

    /// Puts the blocks of a list one after the other behind `open`.
    fn sequence(&mut self, mut open: Option<Open>, mut list: Option<Block>) -> Option<Open> {
        while let Some(block) = list {
            list = self.plans[block].sibling;
            let Some(arriving) = open.filter(|_| !self.plans[block].entered) else {
                continue;
            };
            let (entering, passing) = self.part(arriving, block, self.plans[block].forward_edges);
            self.enter(block, &[entering]);
            open = self.plans[block].open;
            if let Some(passing) = passing {
                let (merge, merged) = self.merge(&mut open.into_iter().chain([passing]).collect());
                self.builder.function.blocks[arriving.from].merge = Some(merge);
                open = merged;
            }
        }
        open
    }

    /// Parts `open` into the `edges` of it that aim at `to`, and any others.
    fn part(&mut self, open: Open, to: Block, edges: u32) -> (Open, Option<Open>) {
        if open.aim != Aim::Stored {
            return (open, None);
        }
        let arriving = Open {
            aim: self.reload(open.from, to),
            edges,
            ..open
        };
        if edges == open.edges {
            return (arriving, None);
        }
        let heading = self.heading_local();
        self.builder.block = open.from;
        let heading = self.get_local(heading);
        let number = self.builder.uint(to.as_u32());
        let condition = self.builder.test(Op::UCmp(Relation::EQ), heading, number);
        self.builder.function.blocks[open.from].exit = Exit::Branch(condition, Default::default());
        (
            arriving,
            Some(Open {
                slot: 1,
                edges: open.edges - edges,
                ..open
            }),
        )
    }

    /// Gives the loop of `header` its latch and its merge block. `open` is the end of its body.
    fn close_loop(&mut self, header: Block, back_edges: u32, open: Option<Open>) -> Option<Open> {
        let direct: u32 = self.plans[header]
            .continues
            .iter()
            .map(|open| open.edges)
            .sum();
        match open {
            Some(open) if direct < back_edges => {
                let (round, out) = self.part(open, header, back_edges - direct);
                self.plans[header].continues.push(round);
                self.plans[header].breaks.extend(out);
            }
            _ => self.plans[header].breaks.extend(open),
        }
        let continues = std::mem::take(&mut self.plans[header].continues);
        let back = self.funnel(&continues);
        self.plans[header].back = Some(back);

        let mut breaks: SmallVec<[Open; 2]> = self.plans[header].breaks.drain(..).collect();
        self.merged_exits |= breaks.len() > 1;
        let (merge, open) = self.merge_in_place(&mut breaks);
        let exits = LoopExits {
            merge,
            latch: back.from,
        };
        self.builder.function.blocks[header].heads_loop = Some(exits);
        open
    }
}
