//! The builder's rules for everything but booleans. Each rule keeps every bit of the result.

use half::f16;

use crate::range::low_bits;
use crate::{Builder, Derivative, Level, Op, Relation, SIGN, Type, Value, evaluate};

const NONE: Value = Value::NONE;

impl Builder {
    /// Hands an operation to its rules. The common ones keep their arguments in registers.
    #[inline(never)]
    pub(crate) fn fold(&mut self, op: Op, ty: Type, a: Value, b: Value, c: Value) -> Value {
        use Op::*;
        match op {
            FAdd | FSub | FMul => self.fold_float(op, ty, a, b),
            Add | Sub | Mul | BitAnd | BitOr | BitXor | UMin | UMax | Shl | Shr | Sar | UDiv
            | UCmp(_) => self.fold_integer(op, ty, a, b),
            Select => self.fold_select(ty, a, b, c),
            Const(bits) => self.constant(ty, bits),
            Constant(word) => self.word_as(word, ty),
            Input(input) => self.input(input, ty),
            Cast => self.cast(a, ty),
            Not => self.not(a),
            And => self.and(a, b),
            Or => self.or(a, b),
            Xor => self.xor(a, b),
            Extract(index) => self.extract(a, index),
            _ => self.fold_rare(op, ty, a, b, c),
        }
    }

    #[inline(never)]
    fn fold_rare(&mut self, op: Op, ty: Type, a: Value, b: Value, c: Value) -> Value {
        let args = [a, b, c, NONE];
        match op {
            Op::Uniform(..) => self.push_plain(op, ty, [NONE; 4]),
            Op::Load(..) => self.push(op, ty, args),
            _ => self.fold_other(op, ty, args),
        }
    }

    /// The operations that [`Builder::fold`] does not name. All that have four arguments are among them.
    pub(crate) fn fold_other(&mut self, op: Op, ty: Type, mut args: [Value; 4]) -> Value {
        if self.has_denormal {
            args = self.flush_constants(op, args);
        }
        match op {
            // These have no rules, and are hardly ever made twice.
            Op::Fma | Op::ImageLoad(_) | Op::Sample(..) | Op::Gather(..) => self.push(op, ty, args),
            Op::FMin | Op::FMax | Op::FClamp => {
                let [x, y] = [args[0], args[1]].map(|it| self.quiet(it));
                self.push(op, ty, [x, y, args[2], NONE])
            }
            // Vulkan leaves a division by zero undefined.
            Op::FDiv if let Some(zero @ (0 | SIGN)) = self.as_constant(args[1]) => {
                let infinity = self.constant(ty, zero | f32::INFINITY.to_bits());
                self.push(Op::FMul, ty, [args[0], infinity, NONE, NONE])
            }
            Op::FDiv => self.push(op, ty, args),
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
            _ if op.has_effect() => self.push(op, ty, args),
            _ => self
                .simplify(op, ty, args)
                .unwrap_or_else(|| self.share(op, ty, args)),
        }
    }

    fn simplify(&mut self, op: Op, ty: Type, args: [Value; 4]) -> Option<Value> {
        let bits = |at: usize| self.as_constant(args[at]);
        let a = bits(0);
        if let Some(a) = a
            && let (Some(b), Some(c)) = (bits(1), bits(2))
            && let Some(result) = evaluate(op, [a, b, c])
        {
            return Some(self.constant(ty, result));
        }
        match op {
            Op::UField | Op::SField => self.simplify_field(op, args),
            Op::FNeg => self.made_by(args[0], Op::FNeg).map(|[inner, _]| inner),
            Op::FAbs => self
                .without_sign(args[0])
                .map(|inner| self.apply(op, [inner])),
            Op::UnpackHalves => a.map(|a| {
                let halves =
                    [a, a >> 16].map(|bits| self.float(f16::from_bits(bits as u16).to_f32()));
                self.vector(&halves)
            }),
            Op::UToF if ty == Type::F32 => a.map(|a| self.float(a as f32)),
            Op::SToF if ty == Type::F32 => a.map(|a| self.float(a as i32 as f32)),
            _ if op.is_convergent() || op.is(Op::InverseBallot) => self.across_lanes(op, args),
            _ => None,
        }
    }

    /// A sum, a difference or a product. They are hardly ever made twice.
    #[inline(always)]
    pub fn fold_float(&mut self, op: Op, ty: Type, mut a: Value, mut b: Value) -> Value {
        if self.has_denormal {
            [a, b] = self.flush_constants(op, [a, b]);
        }
        let one = Op::Const(1f32.to_bits());
        match (op, self[a].op, self[b].op) {
            (Op::FMul, _, factor) if factor.is(one) => a,
            (Op::FMul, factor, other) if factor.is(one) && !matches!(other, Op::Const(_)) => b,
            (Op::FSub, _, Op::Floor | Op::QuadSwizzle(_))
                if let Some(simpler) = self.simplify_difference(a, b) =>
            {
                simpler
            }
            _ => self.push_plain(op, ty, [a, b, NONE, NONE]),
        }
    }

    #[cold]
    fn simplify_difference(&mut self, a: Value, b: Value) -> Option<Value> {
        // Sony's compiler spells a fraction out. A host may keep that of a negative number below 1.
        if self.made_by(b, Op::Floor).is_some_and(|it| it[0] == a) && self.interval(a).low >= 0.0 {
            return Some(self.apply(Op::Fract, [a]));
        }
        self.derivative(a, b)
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

    #[inline(never)]
    fn fold_integer(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        use Op::*;
        let simpler = match (op, self[a].op, self[b].op) {
            (_, _, Const(bits)) => return self.fold_with_constant(op, ty, a, bits, b),
            (Add | Mul | BitAnd | BitOr | BitXor | UMin | UMax, Const(bits), _) => {
                return self.fold_with_constant(op, ty, b, bits, a);
            }
            (Add, ..) => self.undo_difference(a, b),
            (BitXor, ..) => self.undo_xor(a, b),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.share_binary(op, ty, a, b))
    }

    /// `value op constant`, on integers. The constant is `made`, unless that is none.
    #[inline(never)]
    pub(crate) fn fold_with_constant(
        &mut self,
        op: Op,
        ty: Type,
        value: Value,
        constant: u32,
        made: Value,
    ) -> Value {
        let simpler = match self[value].op {
            Op::Const(bits) if let Some(result) = evaluate(op, [bits, constant, 0]) => {
                Some(self.constant(ty, result))
            }
            _ => self.with_constant(op, value, constant),
        };
        simpler.unwrap_or_else(|| {
            let constant = if made == NONE {
                self.uint(constant)
            } else {
                made
            };
            match op {
                Op::ReadLane => self.fold_rare(op, ty, value, constant, NONE),
                _ => self.share_binary(op, ty, value, constant),
            }
        })
    }

    /// A value that differs from a float only in its sign, if that is plain. Adding +0 only makes
    /// -0 positive.
    fn without_sign(&self, value: Value) -> Option<Value> {
        let (op, [inner, other, ..]) = (self[value].op, self[value].args);
        (op.is(Op::FNeg) || op.is(Op::FAdd) && self.as_constant(other) == Some(0)).then_some(inner)
    }

    /// `x + (y - x)` is `y`. The two halves of `v_mbcnt` add up to the lane's number that way.
    #[inline]
    fn undo_difference(&self, a: Value, b: Value) -> Option<Value> {
        let undone = |x, difference| {
            self.made_by(difference, Op::Sub)
                .filter(|&[_, taken]| taken == x)
        };
        undone(a, b).or_else(|| undone(b, a)).map(|[y, _]| y)
    }

    /// `x ^ (x ^ y)` is `y`. Compilers swap two registers that way.
    fn undo_xor(&self, a: Value, b: Value) -> Option<Value> {
        let undone = |x, both| match self.made_by(both, Op::BitXor)? {
            [first, second] if first == x => Some(second),
            [first, second] => (second == x).then_some(first),
        };
        undone(a, b).or_else(|| undone(b, a))
    }

    /// Among pixels, a difference of two quad swizzles of one value is a derivative.
    fn derivative(&mut self, a: Value, b: Value) -> Option<Value> {
        let (a, b) = (&self[a], &self[b]);
        let (Op::QuadSwizzle(far), Op::QuadSwizzle(near)) = (a.op, b.op) else {
            return None;
        };
        let kind = match (far, near) {
            (0b01_01_01_01, 0) => Derivative::CoarseX,
            (0b10_10_10_10, 0) => Derivative::CoarseY,
            (0b11_11_01_01, 0b10_10_00_00) => Derivative::FineX,
            (0b11_10_11_10, 0b01_00_01_00) => Derivative::FineY,
            _ => return None,
        };
        let value = a.args[0];
        (self.level == Level::Thread && self.launches_quads && value == b.args[0])
            .then(|| self.apply(Op::Derivative(kind), [value]))
    }

    /// The vector whose components, in order, `parts` are.
    pub(crate) fn whole_vector(&self, ty: Type, parts: [Value; 4]) -> Option<Value> {
        let [whole, _] = self.made_by(parts[0], Op::Extract(0))?;
        let is_part =
            |at: usize| self.made_by(parts[at], Op::Extract(at as u8)) == Some([whole, NONE]);
        (self.ty(whole) == ty && (1..ty.components().1).all(is_part)).then_some(whole)
    }

    #[inline]
    pub(crate) fn fold_select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Value {
        match condition {
            Value::TRUE => a,
            Value::FALSE => b,
            _ if a == b => a,
            _ => self.fold_true_select(ty, condition, a, b),
        }
    }

    /// A select that may give either of two values.
    fn fold_true_select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Value {
        match (a, b) {
            (_, Value::FALSE) => self.and(condition, a),
            (Value::TRUE, _) => self.or(condition, b),
            (Value::FALSE, Value::TRUE) => self.not(condition),
            _ if let Some([inner, a]) = self.made_by(a, Op::Select)
                && inner == condition =>
            {
                self.fold_select(ty, condition, a, b)
            }
            _ if let Some([inverse, _]) = self.made_by(condition, Op::Not) => {
                self.fold_select(ty, inverse, b, a)
            }
            _ => self.share_select(ty, condition, a, b),
        }
    }

    /// Simplifies `value op constant`.
    #[inline(always)]
    fn with_constant(&mut self, op: Op, value: Value, constant: u32) -> Option<Value> {
        match (op, constant) {
            (Op::Add | Op::Sub | Op::BitOr | Op::BitXor | Op::UMax, 0)
            | (Op::Shl | Op::Shr | Op::Sar, 0)
            | (Op::Mul | Op::UDiv, 1) => Some(value),
            (Op::Mul | Op::UMin, 0) => Some(Value::ZERO),
            (Op::BitAnd, _) if let Some(part) = self.part_with(value, constant) => {
                Some(self.with(op, part, constant))
            }
            (Op::Shr, _)
                if let Some(part) = self.part_with(value, u32::MAX.wrapping_shl(constant)) =>
            {
                Some(self.with(op, part, constant))
            }
            (Op::BitAnd, _) => match self.possible_bits(value) {
                possible if possible & constant == 0 => Some(Value::ZERO),
                possible => (possible & !constant == 0).then_some(value),
            },
            (Op::UMin, _) => (self.largest(value) <= constant).then_some(value),
            (Op::Add, _) if let Some([inner, more]) = self.made_by(value, Op::Add) => {
                Some(self.with(op, inner, constant.wrapping_add(self.as_constant(more)?)))
            }
            (Op::Shr, _) if let Some([inner, count]) = self.made_by(value, Op::Shl) => {
                let is_undone = self.as_constant(count) == Some(constant);
                is_undone.then(|| self.with(Op::BitAnd, inner, u32::MAX >> constant))
            }
            (Op::UCmp(relation), _) => self.compare_with_constant(relation, value, constant),
            _ => None,
        }
    }

    /// The side of a packed dword that holds all of `bits`. The other side can then die, which
    /// matters where reading an input has a price.
    #[inline]
    fn part_with(&self, packed: Value, bits: u32) -> Option<Value> {
        let [a, b] = self.made_by(packed, Op::BitOr)?;
        // A part that is packed itself is left alone, so that a chain is not recursed along.
        let holds = |part, other| {
            self.possible_bits(other) & bits == 0 && self.made_by(part, Op::BitOr).is_none()
        };
        holds(a, b).then_some(a).or(holds(b, a).then_some(b))
    }

    fn compare_with_constant(&mut self, relation: Relation, a: Value, b: u32) -> Option<Value> {
        let holds = |a: u32| Value::from(relation.holds(Some(a.cmp(&b))));
        let inst = self[a];
        if let (Op::Select, [condition, if_true, if_false, _]) = (inst.op, inst.args)
            && let Some(if_true) = self.as_constant(if_true)
            && let Some(if_false) = self.as_constant(if_false)
        {
            return Some(self.select(condition, holds(if_true), holds(if_false)));
        }
        if let (Op::BitOr | Op::Ballot(0), Relation::EQ | Relation::NE, 0) = (inst.op, relation, b)
            && let Some(mask) = match inst.op {
                Op::BitOr if self.lanes > 32 => self.mask_of_bits(inst.args[0], inst.args[1]),
                _ => self.mask_of_bits(a, Value::ZERO),
            }
        {
            let any = self.apply(Op::Any, [mask]);
            return Some(self.select(any, holds(1), holds(0)));
        }
        (b > 0 && self.largest(a) < b).then(|| holds(0))
    }

    fn simplify_field(&mut self, op: Op, [value, offset, count, _]: [Value; 4]) -> Option<Value> {
        let (offset, count) = (self.as_constant(offset)?, self.as_constant(count)?);
        match op {
            _ if count == 0 => Some(Value::ZERO),
            Op::UField if self.possible_bits(value) & low_bits(count).wrapping_shl(offset) == 0 => {
                Some(Value::ZERO)
            }
            Op::UField
                if let Some(part) = self.part_with(value, low_bits(count).wrapping_shl(offset)) =>
            {
                Some(self.field(part, offset, count))
            }
            Op::UField
                if let Some([inner, shift]) = self.made_by(value, Op::Shl)
                    && self.as_constant(shift) == Some(offset)
                    && offset + count <= 32 =>
            {
                Some(self.field(inner, 0, count))
            }
            Op::SField if offset == 0 && self.largest(value) < 1 << (count - 1) => Some(value),
            Op::UField if offset + count == 32 => Some(self.with(Op::Shr, value, offset)),
            Op::SField if offset + count == 32 => Some(self.with(Op::Sar, value, offset)),
            Op::UField if offset == 0 => Some(self.with(Op::BitAnd, value, low_bits(count))),
            _ => None,
        }
    }
}
