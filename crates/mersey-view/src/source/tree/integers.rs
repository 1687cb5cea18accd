//! Undoes what compilers do to integers: shifts for products, and products for quotients. Every
//! rewrite holds for all values, so a mask stays unless the range of its operand makes it idle.

use super::range::ones_up_to;
use super::{Binary, Data, Function, Graph, Node, Op, Sign, Type};

/// How far a sum is searched for its terms.
const DEPTH: u32 = 4;

/// The `d` for which `x * factor >> shift` is `x / d` for every `x` up to `most`. See Granlund and
/// Montgomery, "Division by invariant integers using multiplication".
fn divisor(factor: u32, shift: u32, most: u32) -> Option<u32> {
    let (power, factor) = (1u128 << shift, u128::from(factor).max(1));
    let divisor = power.div_ceil(factor);
    let is_exact = (factor * divisor - power) * u128::from(most) < power;
    u32::try_from(divisor)
        .ok()
        .filter(|&it| is_exact && it > 2 && !it.is_power_of_two())
}

impl Graph {
    fn with_constant(&self, node: Node, op: Op) -> Option<(Node, u32)> {
        let [value, constant] = self.made_by(node, op)?;
        Some((value, self.as_uint(constant)?))
    }

    /// An index as a base, if it has one, and a constant.
    pub fn as_offset(&self, index: Node) -> (Option<Node>, u32) {
        match self.with_constant(index, Op::Binary(Binary::Add)) {
            Some((base, offset)) => (Some(base), offset),
            None => self
                .as_uint(index)
                .map_or((Some(index), 0), |it| (None, it)),
        }
    }

    pub fn is_multiple_of_four(&self, node: Node) -> bool {
        self.range(node).zeros >= 2
    }

    /// An integer as a value times a constant.
    pub fn as_multiple(&self, node: Node) -> (Node, u32) {
        let shifted = self.with_constant(node, Op::Binary(Binary::Shl));
        let product = self.with_constant(node, Op::Binary(Binary::Mul));
        shifted
            .and_then(|(it, by)| Some((it, 1u32.checked_shl(by)?)))
            .or(product)
            .unwrap_or((node, 1))
    }

    fn by_constant(&mut self, op: Binary, sign: Sign, value: Node, constant: u32) -> Node {
        let args = [value, self.uint(constant)];
        self.add(Data::new(Op::Binary(op), Type::UINT, &args).with_sign(sign))
    }

    /// A sum of multiples of `1 << shift`, over that. None of it may overflow.
    fn scaled_down(&mut self, node: Node, shift: u32, depth: u32) -> Option<Node> {
        if let Some(constant) = self.as_uint(node) {
            return Some(self.uint(constant >> shift));
        }
        if let (Some([a, b]), 1..) = (self.made_by(node, Op::Binary(Binary::Add)), depth) {
            let (a, b) = (
                self.scaled_down(a, shift, depth - 1)?,
                self.scaled_down(b, shift, depth - 1)?,
            );
            return Some(self.binary(Binary::Add, a, b));
        }
        let (value, factor) = self.as_multiple(node);
        (factor.trailing_zeros() >= shift)
            .then(|| self.by_constant(Binary::Mul, Sign::Either, value, factor >> shift))
    }

    fn fold_shift_right(&mut self, a: Node, shift: u32) -> Option<Node> {
        let range = self.range(a);
        if range.most >> shift == 0 {
            return Some(self.uint(0));
        }
        let high = self
            .with_constant(a, Op::Call(Function::MulHigh))
            .filter(|_| self[a].sign == Sign::Unsigned);
        let low = self
            .with_constant(a, Op::Binary(Binary::Mul))
            .filter(|_| range.most < u32::MAX);
        for (product, dropped) in [(high, 32), (low, 0)] {
            if let Some((value, factor)) = product
                && let Some(divisor) = divisor(factor, dropped + shift, self.range(value).most)
            {
                return Some(self.by_constant(Binary::Div, Sign::Unsigned, value, divisor));
            }
        }
        (range.most < u32::MAX && range.zeros >= shift)
            .then(|| self.scaled_down(a, shift, DEPTH))?
    }

    /// `q + (q >> 31)`, where `q` is the high half of a signed product, perhaps shifted.
    fn signed_quotient(&mut self, estimate: Node, correction: Node) -> Option<Node> {
        let shift_of = |node, sign| {
            self.with_constant(node, Op::Binary(Binary::Shr))
                .filter(|_| self[node].sign == sign)
        };
        let (high, shift) = shift_of(estimate, Sign::Signed).unwrap_or((estimate, 0));
        let (signed, 31) = shift_of(correction, Sign::Unsigned)? else {
            return None;
        };
        let (value, factor) = self.with_constant(high, Op::Call(Function::MulHigh))?;
        let is_plain = self[high].sign == Sign::Signed && factor < 1 << 31 && shift < 32;
        let divisor = (is_plain && [estimate, high, value].contains(&signed))
            .then(|| divisor(factor, 32 + shift, 1 << 31))??;
        (divisor < 1 << 31).then(|| self.by_constant(Binary::Div, Sign::Signed, value, divisor))
    }

    /// `a + b * scale`, where that is one product or a remainder.
    fn fold_sum(&mut self, a: Node, b: Node, scale: u32) -> Option<Node> {
        let ((x, of_x), (y, of_y)) = (self.as_multiple(a), self.as_multiple(b));
        let of_y = of_y.wrapping_mul(scale);
        if x == y {
            return Some(self.by_constant(Binary::Mul, Sign::Either, x, of_x.wrapping_add(of_y)));
        }
        let quotient = self.with_constant(y, Op::Binary(Binary::Div));
        (quotient == Some((a, of_y.wrapping_neg())) && self[y].sign == Sign::Unsigned)
            .then(|| self.by_constant(Binary::Rem, Sign::Unsigned, a, of_y.wrapping_neg()))
    }

    /// `x >> 6 << 6 | x & 63` is `x`.
    fn rejoined(&self, high: Node, low: Node) -> Option<Node> {
        let (shifted, factor) = self.as_multiple(high);
        let (whole, shift) = self.with_constant(shifted, Op::Binary(Binary::Shr))?;
        let mask = factor.wrapping_sub(1);
        (Some(factor) == 1u32.checked_shl(shift)
            && self.with_constant(low, Op::Binary(Binary::And)) == Some((whole, mask)))
        .then_some(whole)
    }

    pub(super) fn fold_integer(
        &mut self,
        op: Binary,
        sign: Sign,
        a: Node,
        b: Node,
    ) -> Option<Node> {
        use Binary::*;
        let Some(constant) = self.as_uint(b) else {
            return match op {
                Sub if self.as_uint(a) == Some(0) => Some(self.make(Op::Neg, Type::UINT, &[b])),
                Sub => self.fold_sum(a, b, u32::MAX),
                Add => [(a, b), (b, a)].into_iter().find_map(|(a, b)| {
                    let joined = self.rejoined(a, b).or_else(|| self.signed_quotient(a, b));
                    joined.or_else(|| self.fold_sum(a, b, 1))
                }),
                And | Or | Xor if let (Some(a), Some(b)) = (self.as_flag(a), self.as_flag(b)) => {
                    let both = self.binary(op, a, b);
                    Some(self.make(Op::Convert, Type::UINT, &[both]))
                }
                Or => self.rejoined(a, b).or(self.rejoined(b, a)),
                _ => None,
            };
        };
        let (value, factor) = self.as_multiple(a);
        match (op, constant) {
            (Add | Sub | Or | Xor | Shl | Shr, 0) | (Mul | Div, 1) => Some(a),
            (Mul | And, 0) => Some(b),
            (Mul, u32::MAX) => Some(self.make(Op::Neg, Type::UINT, &[a])),
            (Sub, _) => Some(self.by_constant(Add, Sign::Either, a, constant.wrapping_neg())),
            (Add, _) => match self.as_offset(a) {
                (None, offset) => Some(self.uint(offset.wrapping_add(constant))),
                (Some(_), 0) => None,
                (Some(base), offset) => {
                    Some(self.by_constant(Add, sign, base, offset.wrapping_add(constant)))
                }
            },
            (Mul, _) if factor != 1 => {
                Some(self.by_constant(Mul, sign, value, factor.wrapping_mul(constant)))
            }
            (Shl, ..32) if factor != 1 => {
                Some(self.by_constant(Mul, sign, value, factor << constant))
            }
            (And, _) => (ones_up_to(self.range(a).most) & !constant == 0).then_some(a),
            (Shr, ..32) if sign == Sign::Unsigned => self.fold_shift_right(a, constant),
            _ => None,
        }
    }
}
