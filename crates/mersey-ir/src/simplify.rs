//! The builder's rules for everything but booleans. Each rule keeps every bit of the result.

use half::f16;

use crate::range::low_bits;
use crate::{Builder, Derivative, Level, Op, Relation, Type, Value, evaluate};

const NONE: Value = Value::NONE;

impl Builder {
    pub(crate) fn simplify(&mut self, op: Op, ty: Type, mut args: [Value; 4]) -> Value {
        let bits = |at: usize| self.as_constant(args[at]);
        let (a, b) = (bits(0), bits(1));
        if let (Some(a), Some(b)) = (a, b)
            && let Some(c) = bits(2)
            && let Some(result) = evaluate(op, [a, b, c])
        {
            return self.constant(ty, result);
        }
        let simpler = match op {
            // Sony's compiler spells a fraction out. A host may keep that of a negative number below 1.
            Op::FSub
                if self
                    .made_by(args[1], Op::Floor)
                    .is_some_and(|it| it[0] == args[0])
                    && self.interval(args[0]).low >= 0.0 =>
            {
                return self.apply(Op::Fract, [args[0]]);
            }
            Op::FSub => {
                return self
                    .derivative(args)
                    .unwrap_or_else(|| self.push(op, ty, args));
            }
            Op::Select => self.simplify_select(args),
            Op::Add if a.or(b).is_none() => self.undo_difference(args),
            Op::BitXor if a.or(b).is_none() => self.undo_xor(args),
            Op::Add | Op::Mul | Op::BitAnd | Op::BitOr | Op::BitXor | Op::UMin | Op::UMax => {
                if a.is_some() {
                    args.swap(0, 1);
                }
                a.or(b)
                    .and_then(|constant| self.with_constant(op, args[0], constant))
            }
            Op::Sub | Op::Shl | Op::Shr | Op::Sar | Op::UDiv | Op::UCmp(_) => {
                b.and_then(|constant| self.with_constant(op, args[0], constant))
            }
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
            _ if op.is_convergent() || op == Op::InverseBallot => self.across_lanes(op, args),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.share(op, ty, args))
    }

    #[inline(always)]
    pub(crate) fn scale_by_constant(&mut self, [a, b, ..]: [Value; 4]) -> Option<Value> {
        let bits = |value| self.as_constant(value);
        let (x, factor) = bits(b)
            .map(|bits| (a, bits))
            .or(bits(a).map(|bits| (b, bits)))?;

        (factor == 1f32.to_bits()).then_some(x)
    }

    /// A value that differs from a float only in its sign, if that is plain. Adding +0 only makes
    /// -0 positive.
    fn without_sign(&self, value: Value) -> Option<Value> {
        let (op, [inner, other, ..]) = (self[value].op, self[value].args);
        (op.is(Op::FNeg) || op.is(Op::FAdd) && self.as_constant(other) == Some(0)).then_some(inner)
    }

    /// `x + (y - x)` is `y`. The two halves of `v_mbcnt` add up to the lane's number that way.
    fn undo_difference(&self, [a, b, ..]: [Value; 4]) -> Option<Value> {
        let undone = |x, difference| {
            self.made_by(difference, Op::Sub)
                .filter(|&[_, taken]| taken == x)
        };
        undone(a, b).or_else(|| undone(b, a)).map(|[y, _]| y)
    }

    /// `x ^ (x ^ y)` is `y`. Compilers swap two registers that way.
    fn undo_xor(&self, [a, b, ..]: [Value; 4]) -> Option<Value> {
        let undone = |x, both| match self.made_by(both, Op::BitXor)? {
            [first, second] if first == x => Some(second),
            [first, second] => (second == x).then_some(first),
        };
        undone(a, b).or_else(|| undone(b, a))
    }

    /// Among pixels, a difference of two quad swizzles of one value is a derivative.
    fn derivative(&mut self, [a, b, ..]: [Value; 4]) -> Option<Value> {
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

    fn simplify_select(&mut self, [condition, a, b, _]: [Value; 4]) -> Option<Value> {
        Some(match (condition, a, b) {
            (Value::TRUE, ..) => a,
            (Value::FALSE, ..) => b,
            _ if a == b => a,
            (_, _, Value::FALSE) => self.and(condition, a),
            (_, Value::TRUE, _) => self.or(condition, b),
            (_, Value::FALSE, Value::TRUE) => self.not(condition),
            _ if let Some([inner, a]) = self.made_by(a, Op::Select)
                && inner == condition =>
            {
                self.select(condition, a, b)
            }
            _ => {
                let [inverse, _] = self.made_by(condition, Op::Not)?;
                self.select(inverse, b, a)
            }
        })
    }

    /// Simplifies `value op constant`.
    fn with_constant(&mut self, op: Op, value: Value, constant: u32) -> Option<Value> {
        let inner = self[value];
        let inner_constant = self.as_constant(inner.args[1]);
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
            (Op::Add, _) if inner.op == Op::Add => {
                Some(self.with(op, inner.args[0], constant.wrapping_add(inner_constant?)))
            }
            (Op::Shr, _) if inner.op == Op::Shl && inner_constant == Some(constant) => {
                Some(self.with(Op::BitAnd, inner.args[0], u32::MAX >> constant))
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
        if let (Op::BitOr, Relation::EQ | Relation::NE, 0) = (inst.op, relation, b)
            && (self.lanes > 32 || inst.args[1] == Value::ZERO)
            && let Some(mask) = self.mask_of_bits(inst.args[0], inst.args[1])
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
            Op::SField if offset == 0 && self.largest(value) < 1 << (count - 1) => Some(value),
            Op::UField if offset + count == 32 => Some(self.with(Op::Shr, value, offset)),
            Op::SField if offset + count == 32 => Some(self.with(Op::Sar, value, offset)),
            Op::UField if offset == 0 => Some(self.with(Op::BitAnd, value, low_bits(count))),
            _ => None,
        }
    }
}
