//! Finds the instruction that a new one equals.
//!
//! One with arguments is looked for among the users of its newest argument, which is mostly so new that
//! it has none. One without is looked up in a table.

use std::hash::BuildHasher;

use cranelift_entity::EntityRef;
use rustc_hash::FxBuildHasher;

use crate::function::{Links, own_factor};
use crate::{Block, Builder, Inst, Level, Op, Type, Value};

const NONE: Value = Value::NONE;
/// How many users of a value are looked at.
const MAX_USERS: usize = 32;
/// An odd number whose bits look random.
const SCRAMBLE: u64 = 0x9e37_79b9_7f4a_7c15;

impl Builder {
    /// Adds an instruction of thread IR that is known to be as simple as it gets, and to have no equal.
    #[inline(always)]
    pub fn copy(&mut self, inst: &Inst, args: [Value; 4]) -> Value {
        let (block, links) = (self.block, Links::default());
        self.function.insts.push(Inst {
            args,
            block,
            uniform: false,
            links,
            ..*inst
        })
    }

    /// Adds an instruction as it is.
    #[inline(always)]
    fn add(
        &mut self,
        (op, ty, args): (Op, Type, [Value; 4]),
        block: Block,
        uniform: bool,
    ) -> Value {
        let insts = &mut self.function.insts;
        insts.push(Inst {
            op,
            args,
            block,
            origin: self.origin,
            ty,
            uniform,
            factors: if ty == Type::Bool {
                own_factor(insts.next_key())
            } else {
                0
            },
            links: Links::default(),
        })
    }

    /// Adds an instruction to the current block as it is.
    pub(crate) fn push(&mut self, op: Op, ty: Type, args: [Value; 4]) -> Value {
        self.add((op, ty, args), self.block, self.is_uniform(op, args))
    }

    /// As [`Builder::push`], for an operation within one lane.
    #[inline(always)]
    pub(crate) fn push_plain(&mut self, op: Op, ty: Type, args: [Value; 4]) -> Value {
        self.add((op, ty, args), self.block, self.are_uniform(args))
    }

    /// Adds an instruction to the current block, unless it has an equal one.
    #[inline(never)]
    pub(crate) fn share(&mut self, op: Op, ty: Type, args: [Value; 4]) -> Value {
        let value = self.number((op, ty, args), self.block, self.is_uniform(op, args));
        match op {
            Op::Elect => self.function.insts[value].factors |= self[args[0]].factors,
            Op::QuadAny => self.function.insts[value].factors = 0,
            _ => {}
        }
        value
    }

    /// As [`Builder::share`], for an operation within one lane that has two arguments.
    #[inline(never)]
    pub(crate) fn share_binary(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        let args = [a, b, NONE, NONE];
        self.number((op, ty, args), self.block, self.are_uniform(args))
    }

    /// The same for a select.
    #[inline(always)]
    pub(crate) fn share_select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Value {
        let args = [condition, a, b, NONE];
        self.number((Op::Select, ty, args), self.block, self.are_uniform(args))
    }

    /// As [`Builder::share`], for an instruction that lives beside its one argument.
    #[inline(always)]
    pub(crate) fn share_beside(&mut self, op: Op, ty: Type, arg: Value) -> Value {
        let Inst { block, uniform, .. } = self[arg];
        self.number((op, ty, [arg, NONE, NONE, NONE]), block, uniform)
    }

    #[inline(always)]
    fn are_uniform(&self, args: [Value; 4]) -> bool {
        self.level == Level::Wave && args.iter().all(|&arg| arg == NONE || self[arg].uniform)
    }

    #[inline(always)]
    fn is_uniform(&self, op: Op, args: [Value; 4]) -> bool {
        self.level == Level::Wave
            && match op {
                Op::Any
                | Op::Ballot(_)
                | Op::Count
                | Op::FirstLane
                | Op::ReadFirstLane
                | Op::Reduce(..) => true,
                Op::ReadLane => self[args[1]].uniform,
                Op::InverseBallot | Op::Rank | Op::Elect | Op::Scan(..) | Op::Atomic(..) => false,
                Op::Load(space, _) | Op::Store(space) if space.is_per_lane() => false,
                _ => self.are_uniform(args),
            }
    }

    #[inline(always)]
    fn number(
        &mut self,
        new @ (op, ty, args): (Op, Type, [Value; 4]),
        block: Block,
        uniform: bool,
    ) -> Value {
        let owner = args[0].max(args[1]).max(args[2]).max(args[3]);
        let newest = self[owner].links.newest_user;
        let mut distance = newest;
        for _ in 0..MAX_USERS {
            if distance == 0 {
                break;
            }
            let user = Value::from_u32(owner.as_u32() + u32::from(distance));
            let known = &self[user];
            if known.block == block && known.args == args && known.ty == ty && known.op.is(op) {
                return user;
            }
            distance = known.links.older_user;
        }
        let value = self.add(new, block, uniform);
        if let Ok(distance) = u16::try_from(value.index() - owner.index()) {
            self.function.insts[value].links.older_user = newest;
            self.function.insts[owner].links.newest_user = distance;
        }
        value
    }

    /// A value that has no arguments. It lives in the entry block.
    #[inline(always)]
    pub(crate) fn leaf(&mut self, op: Op, ty: Type, uniform: bool) -> Value {
        let key = match op {
            Op::Const(bits) => bits.into(),
            Op::Constant(word) => !u64::from(word.0),
            Op::Input(input) => FxBuildHasher.hash_one(input),
            _ => 0,
        };
        let hash = (key.wrapping_mul(SCRAMBLE) >> 32) as u32;
        let equal = |known: Value| self.function[known].op.is(op) && self.function[known].ty == ty;
        self.leaves.find(hash, equal).unwrap_or_else(|at| {
            let value = self.add((op, ty, [NONE; 4]), Block::ENTRY, uniform);
            self.leaves.insert(at, (hash, value));
            value
        })
    }
}
