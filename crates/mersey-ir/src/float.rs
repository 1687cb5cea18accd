//! Floats as bits.

use crate::types::SIGN;
use crate::{Builder, Op, Type, Value};

/// The layout of the dword of a float that holds its sign and its exponent.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The bits of the fraction that lie in that dword.
    pub fraction: u32,
    /// The exponent field of 1.
    pub bias: u32,
}

impl Shape {
    /// That of an `F32` or an `F64`.
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::F64 => Self {
                fraction: 20,
                bias: 1023,
            },
            _ => Self {
                fraction: 23,
                bias: 127,
            },
        }
    }

    /// The bits of the exponent.
    pub fn exponent_mask(self) -> u32 {
        (2 * self.bias + 1) << self.fraction
    }
}

impl Builder {
    /// The low dword of a float, which is 0 for an `F32`, and the one with its exponent.
    pub fn split(&mut self, x: Value) -> [Value; 2] {
        match self.ty(x) {
            Type::F64 => self.halves(x),
            _ => [Value::ZERO, self.cast(x, Type::U32)],
        }
    }

    /// The float that [`Builder::split`] gives these dwords of.
    pub fn join(&mut self, ty: Type, dwords: [Value; 2]) -> Value {
        match ty {
            Type::F64 => self.double(dwords),
            _ => self.cast(dwords[1], ty),
        }
    }

    /// As [`Builder::split`], with a negation or an absolute value done on the bits. A host may
    /// flush a denormal in either.
    pub fn split_exactly(&mut self, mut x: Value) -> [Value; 2] {
        let (mut kept, mut flipped) = (u32::MAX, 0);
        loop {
            match self[x].op {
                Op::FNeg => flipped ^= SIGN & kept,
                Op::FAbs => kept = !SIGN,
                _ => break,
            }
            x = self[x].args[0];
        }
        let [low, high] = self.split(x);
        let high = self.with(Op::BitAnd, high, kept);
        [low, self.with(Op::BitXor, high, flipped)]
    }

    /// A zero with the sign of `x`.
    pub fn signed_zero(&mut self, x: Value) -> Value {
        let [_, high] = self.split(x);
        let sign = self.with(Op::BitAnd, high, SIGN);
        self.join(self.ty(x), [Value::ZERO, sign])
    }
}
