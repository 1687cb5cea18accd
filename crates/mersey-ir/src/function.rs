//! Functions, blocks and instructions.

use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use smallvec::SmallVec;

use crate::Op;

use crate::types::Type;

/// An instruction, and its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%");

impl Value {
    /// An argument that is absent. Every function holds a placeholder at this index, so a side
    /// table can be indexed by any argument without a test.
    pub const NONE: Self = Self(0);
    /// The boolean constant, in every function.
    pub const FALSE: Self = Self(1);
    /// The boolean constant, in every function.
    pub const TRUE: Self = Self(2);
    /// The integer constant, in every function.
    pub const ZERO: Self = Self(3);
}

impl Default for Value {
    fn default() -> Self {
        Self::NONE
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

/// A basic block. The default is the entry.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

impl Block {
    /// Where every function starts. No edge leads to it.
    pub const ENTRY: Self = Self(0);
}

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// Its arguments, padded with [`Value::NONE`]. Those of a phi are elsewhere.
    pub args: [Value; 4],
    /// Where it runs.
    pub block: Block,
    /// The guest instruction that it came from, by the front end's numbering.
    pub origin: u32,
    /// The type of its result.
    pub ty: Type,
    /// In wave IR, whether the result is the same in every lane.
    pub uniform: bool,
    /// For a boolean, a hash of the masks that it plainly lies within, as a Bloom filter.
    pub(crate) factors: u16,
    pub(crate) links: Links,
}

// The size of this decides that of a function.
const _: () = assert!(size_of::<Inst>() == 40);

impl Inst {
    /// The same, with a result of another type.
    pub fn with_type(self, ty: Type) -> Self {
        Self { ty, ..self }
    }
}

/// An instruction's place in the lists of users. Each link is the distance from the value whose list it is
/// to a user, or 0. A user that is too far away is left out.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Links {
    /// The head of its own list.
    pub newest_user: u16,
    /// The next in the list of its newest argument.
    pub older_user: u16,
}

/// The bit that stands for a mask among the [factors](Inst::factors) of those within it.
#[inline(always)]
pub(crate) fn own_factor(mask: Value) -> u16 {
    1 << (mask.as_u32() % u16::BITS)
}

/// An edge of the graph, seen from its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Edge {
    /// Where it leads.
    pub to: Block,
    /// The source's place among the predecessors of `to`, and so among its phis' arguments.
    pub index: u32,
}

/// How a block ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// The shader ends.
    #[default]
    Return,
    /// Control goes on along one edge.
    Jump(Edge),
    /// Control takes the first edge if the condition is true, and otherwise the second.
    Branch(Value, [Edge; 2]),
}

impl Exit {
    /// The edges that leave the block.
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Return => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
        }
    }

    /// The same, to change them.
    pub(crate) fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Return => &mut [],
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
        }
    }
}

/// The two ways out of the body of a structured loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopExits {
    /// The block after the loop. It has no predecessor if the loop never ends.
    pub merge: Block,
    /// The one block that goes back to the header.
    pub latch: Block,
}

/// A block's place in the graph.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The sources of the edges that lead here.
    pub preds: SmallVec<[Block; 4]>,
    /// How it ends.
    pub exit: Exit,
    /// Once structured: where the two sides of its branch meet, unless one leaves a loop's body.
    pub merge: Option<Block>,
    /// Once structured: set if the block is the header of a loop.
    pub heads_loop: Option<LoopExits>,
}

/// The most lanes that a wave has: a mask is at most a pair of dwords.
pub const MAX_LANES: u32 = u64::BITS;

/// How far a function has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// It describes a wave.
    #[default]
    Wave,
    /// It describes one invocation.
    Thread,
    /// It describes one invocation, with structured control flow.
    Structured,
}

/// The code of a shader.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) level: Level,
    pub(crate) lanes: u32,
    /// Lanes are launched in whole quads.
    pub(crate) launches_quads: bool,
    /// Every instruction, dead ones too.
    pub(crate) insts: PrimaryMap<Value, Inst>,
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    pub(crate) layout: Vec<Block>,
    pub(crate) locals: Vec<Type>,
    phi_args: Vec<Value>,
}

impl Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl Function {
    /// Makes the function empty: one block, and the values that every function has.
    pub(crate) fn reset(&mut self, level: Level, lanes: u32) {
        (self.level, self.lanes, self.launches_quads) = (level, lanes, false);
        self.insts.clear();
        self.blocks.clear();
        self.layout.clear();
        self.locals.clear();
        self.phi_args.clear();
        let block = self.add_block();
        for (bits, ty) in [
            (0, Type::Void),
            (0, Type::Bool),
            (1, Type::Bool),
            (0, Type::U32),
        ] {
            let args = [Value::NONE; 4];
            self.insts.push(Inst {
                op: Op::Const(bits),
                args,
                block,
                origin: 0,
                ty,
                uniform: true,
                factors: if bits == 0 { u16::MAX } else { 0 },
                links: Links::default(),
            });
        }
    }

    /// How far it has come.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The lanes of the guest's wave: 32 or 64.
    pub fn lanes(&self) -> u32 {
        self.lanes
    }

    /// The size of a side table with an entry for each value.
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// The same for blocks.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Every instruction, dead ones too, in the order in which they were made.
    pub fn insts(&self) -> &[Inst] {
        self.insts.as_values_slice()
    }

    /// Has the users of some values read the first argument of each instead. Only phis do so before
    /// value number `first`.
    pub fn bypass(&mut self, first: usize, is_bypassed: impl Fn(Value) -> bool) {
        let source = |insts: &PrimaryMap<Value, Inst>, mut value| {
            while is_bypassed(value) {
                value = insts[value].args[0];
            }
            value
        };
        for value in (first..self.insts.len()).map(Value::new) {
            let args = self.insts[value].args;
            if args.into_iter().any(&is_bypassed) {
                self.insts[value].args = args.map(|arg| source(&self.insts, arg));
            }
        }
        self.phi_args
            .iter_mut()
            .for_each(|arg| *arg = source(&self.insts, *arg));
    }

    /// The blocks in the order of their numbers.
    pub fn blocks(&self) -> impl Iterator<Item = (Block, &BlockData)> {
        self.blocks.iter()
    }

    /// The blocks, each after those that dominate it.
    pub fn layout(&self) -> &[Block] {
        &self.layout
    }

    /// The types of the locals, which structuring makes.
    pub fn locals(&self) -> &[Type] {
        &self.locals
    }

    /// Adds a block that returns, at the end of the layout.
    pub fn add_block(&mut self) -> Block {
        let block = self.blocks.push(BlockData::default());
        self.layout.push(block);
        block
    }

    /// Makes `from` a predecessor of `to`. The caller puts the edge into the exit of `from`.
    pub(crate) fn add_edge(&mut self, from: Block, to: Block) -> Edge {
        let preds = &mut self.blocks[to].preds;
        preds.push(from);
        Edge {
            to,
            index: preds.len() as u32 - 1,
        }
    }

    /// Ends a block with a return, a jump, or a branch whose condition is yet to be set.
    pub fn set_exit(&mut self, from: Block, targets: &[Block]) {
        self.blocks[from].exit = match *targets {
            [to] => Exit::Jump(self.add_edge(from, to)),
            [a, b] => Exit::Branch(Value::NONE, [a, b].map(|to| self.add_edge(from, to))),
            _ => Exit::Return,
        };
    }

    /// Sets the condition of a block that ends with a branch.
    pub fn set_condition(&mut self, block: Block, value: Value) {
        if let Exit::Branch(condition, _) = &mut self.blocks[block].exit {
            *condition = value;
        }
    }

    /// Moves the end of a block, and some of its instructions, to a new block. The caller gives the old
    /// one another exit.
    pub fn split_block(&mut self, block: Block, moved: &[Value]) -> Block {
        let rest = self.add_block();
        moved
            .iter()
            .for_each(|&value| self.insts[value].block = rest);
        let (exit, merge) = (self.blocks[block].exit, self.blocks[block].merge.take());
        for edge in exit.edges() {
            self.blocks[edge.to].preds[edge.index as usize] = rest;
        }
        (self.blocks[rest].exit, self.blocks[rest].merge) = (exit, merge);
        rest
    }

    /// Swaps the edges of a branch.
    pub fn swap_edges(&mut self, block: Block) {
        self.blocks[block].exit.edges_mut().reverse();
    }

    /// The conditions of all branches.
    pub fn conditions(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().filter_map(|block| match block.exit {
            Exit::Branch(condition, _) => Some(condition),
            _ => None,
        })
    }

    /// Gives a value another operation of the same type.
    pub fn replace(&mut self, value: Value, op: Op, args: [Value; 4]) {
        (self.insts[value].op, self.insts[value].args) = (op, args);
    }

    /// Says that a value of wave IR is the same in every lane, which only its maker knows of a phi.
    pub fn set_uniform(&mut self, value: Value, uniform: bool) {
        self.insts[value].uniform = uniform;
    }

    /// Makes the function that of an invocation, given one block that means the same to either.
    pub fn become_structured(&mut self) {
        self.level = Level::Structured;
    }

    /// Adds a phi, whose arguments are yet to be set, to a block that has all its predecessors.
    pub(crate) fn add_phi(&mut self, block: Block, ty: Type) -> Value {
        let op = self.reserve_phi_args(block);
        self.insts.push(Inst {
            op,
            args: [Value::NONE; 4],
            block,
            origin: 0,
            ty,
            uniform: false,
            factors: own_factor(self.insts.next_key()),
            links: Links::default(),
        })
    }

    /// Sets the arguments of a phi whose block may have gained predecessors.
    pub fn set_phi_args(&mut self, phi: Value, args: &[Value]) {
        self.renew_phi(phi);
        self.args_mut(phi).copy_from_slice(args);
    }

    /// Forgets the arguments of a phi whose block has new predecessors.
    pub(crate) fn renew_phi(&mut self, phi: Value) {
        self.insts[phi].op = self.reserve_phi_args(self[phi].block);
    }

    fn reserve_phi_args(&mut self, block: Block) -> Op {
        let (start, count) = (self.phi_args.len(), self.blocks[block].preds.len());
        match count {
            2 => self.phi_args.extend([Value::NONE; 2]),
            _ => self.phi_args.resize(start + count, Value::NONE),
        }
        Op::Phi(start as u32)
    }

    /// The arguments of any instruction. Those of a phi are in the order of the predecessors; the
    /// others are padded with [`Value::NONE`].
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let inst = &self.insts[value];
        match inst.op {
            Op::Phi(start) => {
                &self.phi_args[start as usize..][..self.blocks[inst.block].preds.len()]
            }
            _ => &inst.args,
        }
    }

    /// What a phi is if its block is entered from predecessor number `index`.
    #[inline(always)]
    pub fn phi_arg(&self, phi: Value, index: usize) -> Value {
        self.phi_args[self.first_arg(phi) + index]
    }

    /// Makes that another value.
    #[inline(always)]
    pub fn set_phi_arg(&mut self, phi: Value, index: usize, arg: Value) {
        let at = self.first_arg(phi) + index;
        self.phi_args[at] = arg;
    }

    #[inline(always)]
    fn first_arg(&self, phi: Value) -> usize {
        match self.insts[phi].op {
            Op::Phi(start) => start as usize,
            op => unreachable!("{op:?} is no phi"),
        }
    }

    /// As [`Function::args`], to change them.
    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value];
        match inst.op {
            Op::Phi(start) => {
                &mut self.phi_args[start as usize..][..self.blocks[inst.block].preds.len()]
            }
            _ => &mut inst.args,
        }
    }

    /// The bits of a value that is a constant.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u32> {
        match self.insts[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The first two arguments of a value that `op` makes.
    #[inline(always)]
    pub fn made_by(&self, value: Value, op: Op) -> Option<[Value; 2]> {
        let inst = &self.insts[value];
        inst.op.is(op).then_some([inst.args[0], inst.args[1]])
    }

    /// What a value is the [`Op::Flush`] of, or else that value.
    #[inline]
    pub fn unflushed(&self, value: Value) -> Value {
        self.made_by(value, Op::Flush)
            .map_or(value, |[inner, _]| inner)
    }

    /// The numbers of the blocks, in order. They do not borrow the function.
    pub fn block_numbers(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len()).map(Block::new)
    }
}
