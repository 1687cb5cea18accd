//! The folding builder. It evaluates constants, simplifies and numbers values as they are made, so
//! that no later pass has to.
//!
//! Numbering needs no dominator tree. A value with no arguments lives in the entry block, and a
//! cast or a component lives beside its argument, so each is available wherever it can be asked
//! for. Other values are shared only within a block: the guest's compiler has already removed what
//! is redundant between blocks.

use std::ops::{Deref, DerefMut};

use mersey_interface::Constant;

use crate::leaves::Leaves;
use crate::place::Space;
use crate::{Block, Bounds, Caching, Function, Input, Level, Op, Relation, Type, Value, Word};

const NONE: Value = Value::NONE;
/// Most constants are integers below this.
const SMALL: u32 = 32;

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
    /// The host's arithmetic takes a denormal single for a zero.
    pub(crate) host_flushes: bool,
    /// A constant is a denormal single.
    pub(crate) has_denormal: bool,
    pub(crate) suspects_phis: bool,

    pub(crate) leaves: Leaves,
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
    /// Starts an empty function in the memory of the last. It will have about so many constants and inputs.
    pub fn reset(&mut self, level: Level, lanes: u32, leaves: usize) {
        self.function.reset(level, lanes);
        self.leaves.reset(leaves);
        (self.small, self.has_denormal, self.suspects_phis) = Default::default();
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
    #[inline(always)]
    pub fn op<const N: usize>(&mut self, op: Op, ty: Type, args: [Value; N]) -> Value {
        let mut padded = [NONE; 4];
        padded[..N].copy_from_slice(&args);
        self.build(op, ty, padded)
    }

    /// As [`Builder::op`], with padded arguments.
    #[inline(always)]
    pub fn build(&mut self, op: Op, ty: Type, args: [Value; 4]) -> Value {
        match args {
            [a, b, c, NONE] => self.fold(op, ty, a, b, c),
            _ => self.fold_other(op, ty, args),
        }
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
        self.has_denormal |= ty == Type::F32 && f32::from_bits(bits).is_subnormal();
        self.leaf(Op::Const(bits), ty, true)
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
        let value = self.leaf(Op::Input(input), ty, input.is_uniform());
        if input == Input::Launched {
            self.function.insts[value].factors = 0;
        }
        value
    }

    /// A dword that the CPU computes at each draw.
    #[inline]
    pub fn word(&mut self, constant: Constant) -> Value {
        self.word_as(constant.into(), Type::U32)
    }

    /// The same, as a `U32` or an `F32`.
    #[inline(never)]
    pub fn word_as(&mut self, word: Word, ty: Type) -> Value {
        self.leaf(Op::Constant(word), ty, true)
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

    /// A value that is not known, and equals no other.
    pub fn unknown(&mut self, ty: Type, [stand_in, mark]: [Value; 2]) -> Value {
        let value = self.push_plain(Op::Unknown, ty, [stand_in, mark, NONE, NONE]);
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
        self.fold_with_constant(op, Type::U32, a, b, NONE)
    }

    /// The quotient of an unsigned integer and a constant, and the remainder.
    pub fn divide(&mut self, value: Value, divisor: u32) -> [Value; 2] {
        let quotient = self.with(Op::UDiv, value, divisor);
        let whole = self.with(Op::Mul, quotient, divisor);
        [quotient, self.apply(Op::Sub, [value, whole])]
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
        self.fold_with_constant(Op::UCmp(relation), Type::Bool, a, b, NONE)
    }

    /// `if_true` where `condition` holds, and otherwise `if_false`.
    #[inline]
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.fold_select(self.ty(if_true), condition, if_true, if_false)
    }

    /// A boolean as the integer 0 or 1.
    pub fn bit(&mut self, condition: Value) -> Value {
        let one = self.uint(1);
        self.select(condition, one, Value::ZERO)
    }
}
