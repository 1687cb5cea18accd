//! The folding builder. It evaluates constants, simplifies and numbers values as they are made, so
//! that no later pass has to.
//!
//! Numbering needs no dominator tree. A value with no arguments lives in the entry block, and a
//! cast or a component lives beside its argument, so each is available wherever it can be asked
//! for. Other values are shared only within a block: the guest's compiler has already removed what
//! is redundant between blocks.

use std::ops::{Deref, DerefMut};

use mersey_interface::Constant;

use crate::numbering::Numbering;
use crate::place::Space;
use crate::{
    Block, Bounds, Caching, Function, Input, Inst, Level, Op, Relation, SIGN, Type, Value,
};

const NONE: Value = Value::NONE;
/// Most constants are integers below this.
const SMALL: u32 = 32;
/// An odd number whose bits look random.
const SCRAMBLE: u64 = 0x9e37_79b9_7f4a_7c15;

/// A function, and what it takes to add to it.
#[derive(Debug, Default)]
pub struct Builder {
    pub(crate) function: Function,
    pub(crate) block: Block,
    pub(crate) origin: u32,
    /// A bound on the thread's position along each axis of its workgroup.
    pub(crate) threads: [u32; 3],
    pub(crate) subgroup_size: u32,
    pub(crate) bounds: Bounds,

    numbered: Numbering,
    /// The small integers that have been made.
    small: [Value; SMALL as usize],
}

impl Deref for Builder {
    type Target = Function;

    fn deref(&self) -> &Function {
        &self.function
    }
}

impl DerefMut for Builder {
    fn deref_mut(&mut self) -> &mut Function {
        &mut self.function
    }
}

impl Builder {
    /// Starts an empty function in the memory of the last. It will share about so many `values`.
    pub fn reset(&mut self, level: Level, lanes: u32, values: usize) {
        self.function.reset(level, lanes);
        self.numbered.reset(values);
        self.small = Default::default();
        (self.block, self.origin, self.threads) = (Block::ENTRY, 0, [1024; 3]);
        (self.subgroup_size, self.bounds) = (128, Bounds::default());
    }

    /// Where new instructions go.
    pub fn block(&self) -> Block {
        self.block
    }

    /// Sends them to the end of another block.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    /// The guest instruction that new instructions come from.
    pub fn origin(&self) -> u32 {
        self.origin
    }

    /// Names another.
    pub fn set_origin(&mut self, origin: u32) {
        self.origin = origin;
    }

    /// Lets folds take every lane for a thread of a workgroup of this size.
    pub fn assume_group(&mut self, size: [u32; 3]) {
        self.threads = size;
    }

    /// Lets folds take a subgroup to have just this size.
    pub fn assume_subgroup(&mut self, size: u32) {
        self.subgroup_size = size;
    }

    /// Lets folds rely on some bounds, until others take their place.
    pub fn assume_bounds(&mut self, bounds: Bounds) {
        self.bounds = bounds;
    }

    /// Lets folds take lanes to be launched in whole quads, as those of pixels are.
    pub fn assume_quads(&mut self) {
        self.launches_quads = true;
    }

    /// Sets the condition of the branch that ends the current block.
    pub fn branch_on(&mut self, condition: Value) {
        self.function.set_condition(self.block, condition);
    }

    /// Adds a phi to a block that has all its predecessors. Its arguments are yet to be set.
    pub fn phi(&mut self, block: Block, ty: Type) -> Value {
        let phi = self.function.add_phi(block, ty);
        self.function.insts[phi].origin = self.origin;
        phi
    }

    /// The value of `op` on `args`, which is often one that exists already.
    #[inline]
    pub fn op<const N: usize>(&mut self, op: Op, ty: Type, args: [Value; N]) -> Value {
        let mut padded = [NONE; 4];
        padded[..N].copy_from_slice(&args);
        self.build(op, ty, padded)
    }

    /// As [`Builder::op`], with padded arguments.
    #[inline(always)]
    pub fn build(&mut self, op: Op, ty: Type, args: [Value; 4]) -> Value {
        match op {
            // These are common, have no rules, and are hardly ever made twice.
            Op::FAdd | Op::Fma | Op::Load(..) | Op::Uniform(..) => self.push(op, ty, args),
            Op::FMin | Op::FMax | Op::FClamp => {
                let [x, y] = [args[0], args[1]].map(|it| self.quiet(it));
                self.push(op, ty, [x, y, args[2], NONE])
            }
            Op::FMul => match self.scale_by_constant(args) {
                Some(simpler) => simpler,
                None => self.push(op, ty, args),
            },

            // Vulkan leaves a division by zero undefined.
            Op::FDiv if let Some(zero @ (0 | SIGN)) = self.as_constant(args[1]) => {
                let infinity = self.constant(ty, zero | f32::INFINITY.to_bits());
                self.push(Op::FMul, ty, [args[0], infinity, NONE, NONE])
            }
            Op::FDiv => self.push(op, ty, args),
            _ => self.fold(op, ty, args),
        }
    }

    /// A quiet NaN for any constant one. IEEE 754's minimum ignores only those, and ours ignores all.
    fn quiet(&mut self, value: Value) -> Value {
        let (function, ty) = (&self.function, self.ty(value));
        let is_nan = match function[value].op {
            Op::Const(bits) => f32::from_bits(bits).is_nan(),
            Op::Cast if ty == Type::F64 => {
                let pair = &function[function[value].args[0]];
                let half = |at: usize| function.as_constant(pair.args[at]).map(u64::from);
                pair.op == Op::Vector
                    && half(0)
                        .zip(half(1))
                        .is_some_and(|(low, high)| f64::from_bits(high << 32 | low).is_nan())
            }
            _ => false,
        };
        if is_nan {
            self.real(ty, f64::NAN)
        } else {
            value
        }
    }

    fn fold(&mut self, op: Op, ty: Type, args: [Value; 4]) -> Value {
        match op {
            Op::Const(bits) => self.constant(ty, bits),
            Op::Cast => self.cast(args[0], ty),
            Op::Not => self.not(args[0]),
            Op::And => self.and(args[0], args[1]),
            Op::Or => self.or(args[0], args[1]),
            Op::Xor => self.xor(args[0], args[1]),
            Op::Input(input) => self.input(input, ty),
            Op::Constant(_) => self.number(op, ty, args, Block::ENTRY, true),

            Op::Extract(index) => self.extract(args[0], index),
            Op::Vector => self
                .whole_vector(ty, args)
                .unwrap_or_else(|| self.share(op, ty, args)),
            _ if op.is_masked_effect() && args[0] == Value::FALSE => self.zero(ty),
            Op::Miss(_) if args[0] == Value::FALSE => NONE,
            Op::Miss(list) if self.level != Level::Wave => {
                self.add_miss(list, args);
                NONE
            }
            Op::Discard => self.share(op, ty, args),
            Op::Flush | Op::Pick(_) | Op::Snap => self.correct(op, args),
            Op::ImageLoad(_) | Op::Sample(..) | Op::Gather(..) => self.push(op, ty, args),
            _ if op.has_effect() => self.push(op, ty, args),
            _ => self.simplify(op, ty, args),
        }
    }

    /// Adds an instruction of thread IR that is known to be as simple as it gets, and to have no
    /// equal.
    #[inline]
    pub fn copy(&mut self, inst: &Inst, args: [Value; 4]) -> Value {
        self.function.insts.push(Inst {
            args,
            block: self.block,
            uniform: false,
            ..*inst
        })
    }

    /// Adds an instruction to the current block as it is.
    #[inline(always)]
    pub(crate) fn push(&mut self, op: Op, ty: Type, args: [Value; 4]) -> Value {
        let uniform = self.is_uniform(op, args);
        let inst = Inst {
            op,
            args,
            block: self.block,
            origin: self.origin,
            ty,
            uniform,
        };
        self.function.insts.push(inst)
    }

    /// Adds an instruction to the current block, unless it has an equal one.
    #[inline(never)]
    pub(crate) fn share(&mut self, op: Op, ty: Type, args: [Value; 4]) -> Value {
        self.number(op, ty, args, self.block, self.is_uniform(op, args))
    }

    /// As [`Builder::share`], for an instruction that lives beside its one argument.
    #[inline(always)]
    pub(crate) fn share_beside(&mut self, op: Op, ty: Type, arg: Value) -> Value {
        let Inst { block, uniform, .. } = self[arg];
        self.number(op, ty, [arg, NONE, NONE, NONE], block, uniform)
    }

    #[inline(always)]
    fn is_uniform(&self, op: Op, args: [Value; 4]) -> bool {
        let function = &self.function;
        function.level == Level::Wave
            && match op {
                Op::Any
                | Op::Ballot(_)
                | Op::Count
                | Op::FirstLane
                | Op::ReadFirstLane
                | Op::Reduce(..) => true,
                Op::ReadLane => function[args[1]].uniform,
                Op::InverseBallot | Op::Rank | Op::Elect | Op::Scan(..) | Op::Atomic(..) => false,
                Op::Load(space, _) | Op::Store(space) if space.is_per_lane() => false,
                _ => args.iter().all(|&arg| arg == NONE || function[arg].uniform),
            }
    }

    #[inline(always)]
    fn number(&mut self, op: Op, ty: Type, args: [Value; 4], block: Block, uniform: bool) -> Value {
        let pair =
            |at: usize| u64::from(args[at].as_u32()) << 32 | u64::from(args[at + 1].as_u32());
        let key = pair(0) ^ pair(2).rotate_left(16) ^ u64::from(block.as_u32()) << 44 ^ op.digest();
        let hash = ((key ^ key >> 29).wrapping_mul(SCRAMBLE) >> 32) as u32;
        let insts = &mut self.function.insts;
        let equal = |known: Value| {
            let known = &insts[known];
            known.args == args && known.ty == ty && known.block == block && known.op.is(op)
        };
        let vacancy = match self.numbered.find(hash, equal) {
            Ok(known) => return known,
            Err(vacancy) => vacancy,
        };
        let value = insts.push(Inst {
            op,
            args,
            block,
            origin: self.origin,
            ty,
            uniform,
        });
        self.numbered.insert(vacancy, value);
        value
    }

    /// A `Bool`, `U32` or `F32` with these bits.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u32) -> Value {
        match (ty, bits) {
            (Type::Bool, _) => Value::from(bits != 0),
            (Type::U32, 0) => Value::ZERO,
            (Type::U32, ..SMALL) => {
                if self.small[bits as usize] == NONE {
                    self.small[bits as usize] = self.number_constant(ty, bits);
                }
                self.small[bits as usize]
            }
            _ => self.number_constant(ty, bits),
        }
    }

    #[inline(never)]
    fn number_constant(&mut self, ty: Type, bits: u32) -> Value {
        self.number(Op::Const(bits), ty, [NONE; 4], Block::ENTRY, true)
    }

    /// An integer constant.
    #[inline]
    pub fn uint(&mut self, value: u32) -> Value {
        self.constant(Type::U32, value)
    }

    /// A constant of type `F32`.
    #[inline]
    pub fn float(&mut self, value: f32) -> Value {
        self.constant(Type::F32, value.to_bits())
    }

    /// A constant of either float type.
    pub fn real(&mut self, ty: Type, value: f64) -> Value {
        if ty == Type::F32 {
            return self.float(value as f32);
        }
        let halves = [value.to_bits() as u32, (value.to_bits() >> 32) as u32];
        let halves = halves.map(|half| self.uint(half));
        self.double(halves)
    }

    /// The `F64` with these two dwords, low first.
    pub fn double(&mut self, halves: [Value; 2]) -> Value {
        let pair = self.vector(&halves);
        self.cast(pair, Type::F64)
    }

    /// The two dwords of an `F64` or a `U32x2`, low first.
    pub fn halves(&mut self, value: Value) -> [Value; 2] {
        let pair = self.cast(value, Type::U32x2);
        [0, 1].map(|half| self.extract(pair, half))
    }

    /// The value of any type whose bits are all zero.
    pub fn zero(&mut self, ty: Type) -> Value {
        match ty.components() {
            (Type::Void, _) => NONE,
            (Type::F64, _) => self.real(ty, 0.0),
            (scalar, count) => {
                let zero = self.constant(scalar, 0);
                self.vector(&[zero; 4][..count])
            }
        }
    }

    /// A value that the shader starts with.
    pub fn input(&mut self, input: Input, ty: Type) -> Value {
        let uniform = input.is_uniform();
        self.number(Op::Input(input), ty, [NONE; 4], Block::ENTRY, uniform)
    }

    /// A dword that the CPU computes at each draw.
    pub fn word(&mut self, constant: Constant) -> Value {
        self.op(Op::Constant(constant), Type::U32, [])
    }

    /// An operation with no result.
    #[inline]
    pub fn effect<const N: usize>(&mut self, op: Op, args: [Value; N]) {
        self.op(op, Type::Void, args);
    }

    /// A dword that no other workgroup writes meanwhile, given `[mask, address]`.
    pub fn load(&mut self, space: Space, args: [Value; 2]) -> Value {
        self.op(Op::Load(space, Caching::Cached), Type::U32, args)
    }

    /// A float that is not known, and equals no other.
    pub fn unknown(&mut self, [stand_in, mark]: [Value; 2]) -> Value {
        let value = self.push(Op::Unknown, Type::F32, [stand_in, mark, NONE, NONE]);
        self.function.insts[value].uniform = false;
        value
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The bits of `value` as type `ty`.
    #[inline]
    pub fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            value
        } else {
            self.recast(value, ty)
        }
    }

    fn recast(&mut self, value: Value, ty: Type) -> Value {
        let inst = &self[value];
        match inst.op {
            Op::Const(bits) => self.constant(ty, bits),
            Op::Cast => self.cast(inst.args[0], ty),
            _ => self.share_beside(Op::Cast, ty, value),
        }
    }

    /// One to four scalars of one type as one value.
    pub fn vector(&mut self, parts: &[Value]) -> Value {
        if let [scalar] = parts {
            return *scalar;
        }
        let args = std::array::from_fn(|at| parts.get(at).copied().unwrap_or(NONE));
        self.build(Op::Vector, self.ty(parts[0]).times(parts.len()), args)
    }

    /// A component of a vector. A scalar is its own first component.
    pub fn extract(&mut self, vector: Value, index: u8) -> Value {
        match self.ty(vector).components() {
            (_, 1) => vector,
            _ if matches!(self[vector].op, Op::Vector) => self[vector].args[usize::from(index)],
            (scalar, _) => self.share_beside(Op::Extract(index), scalar, vector),
        }
    }

    /// An operation whose result has the type of its first argument.
    #[inline]
    pub fn apply<const N: usize>(&mut self, op: Op, args: [Value; N]) -> Value {
        self.op(op, self.ty(args[0]), args)
    }

    /// An integer operation whose second argument is a constant.
    #[inline]
    pub fn with(&mut self, op: Op, a: Value, b: u32) -> Value {
        let b = self.uint(b);
        self.op(op, Type::U32, [a, b])
    }

    /// The `count` bits of an integer from bit `offset`, zero-extended.
    pub fn field(&mut self, value: Value, offset: u32, count: u32) -> Value {
        let args = [value, self.uint(offset), self.uint(count)];
        self.apply(Op::UField, args)
    }

    /// The `count` bits of an integer from bit `offset`, sign-extended.
    pub fn signed_field(&mut self, value: Value, offset: u32, count: u32) -> Value {
        let args = [value, self.uint(offset), self.uint(count)];
        self.apply(Op::SField, args)
    }

    /// A comparison.
    #[inline]
    pub fn test(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.op(op, Type::Bool, [a, b])
    }

    /// An unsigned comparison with a constant.
    pub fn is(&mut self, a: Value, relation: Relation, b: u32) -> Value {
        let b = self.uint(b);
        self.test(Op::UCmp(relation), a, b)
    }

    /// `if_true` where `condition` holds, and otherwise `if_false`.
    #[inline]
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, self.ty(if_true), [condition, if_true, if_false])
    }

    /// A boolean as the integer 0 or 1.
    pub fn bit(&mut self, condition: Value) -> Value {
        let one = self.uint(1);
        self.select(condition, one, Value::ZERO)
    }
}
