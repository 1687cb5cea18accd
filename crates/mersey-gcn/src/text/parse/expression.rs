//! Numbers, strings, and expressions over numbers and labels.

use std::ops::RangeInclusive;

use super::{Fault, Parser, Result};
use crate::text::constant::Number;
use crate::text::lex::Kind;

/// Binary operators from the loosest to the tightest, as in `llvm-mc`, which is not as in C.
const PRECEDENCE: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["*", "/", "%", "<<", ">>"]];
const MAX_NESTING: u32 = 32;

impl Parser<'_, '_> {
    pub(super) fn expression(&mut self) -> Result<Number> {
        self.binary(0, 0)
    }

    /// An expression without binary operators, as between the bars of an absolute value.
    pub(super) fn term(&mut self) -> Result<Number> {
        self.unary(0)
    }

    fn binary(&mut self, level: usize, nesting: u32) -> Result<Number> {
        let Some(operators) = PRECEDENCE.get(level) else {
            return self.unary(nesting);
        };
        let mut left = self.binary(level + 1, nesting)?;
        while !matches!(left, Number::Float(_)) && operators.contains(&self.peek().text) {
            let operator = self.bump();
            let right = self.binary(level + 1, nesting)?;
            left = (self.apply(operator.text, left, right))
                .map_err(|cause| Fault::new(operator.at, cause))?;
        }
        Ok(left)
    }

    fn apply(
        &self,
        operator: &str,
        left: Number,
        right: Number,
    ) -> std::result::Result<Number, &'static str> {
        use Number::{Int, Symbolic};
        let (a, b, wrap): (_, _, fn(i64) -> Number) = match (left, right) {
            (Int(a), Int(b)) => (a, b, Int),
            (Int(_) | Symbolic(_), Int(_) | Symbolic(_)) if self.labels.is_none() => {
                return Ok(Symbolic(0));
            }
            (Int(a) | Symbolic(a), Int(b) | Symbolic(b)) => (a, b, Symbolic),
            _ => return Err("operators work only on integers"),
        };
        let count = u32::try_from(b).ok();
        let value = match operator {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" => a.checked_div(b),
            "%" => a.checked_rem(b),
            "<<" => count.and_then(|count| a.checked_shl(count)),
            ">>" => count.and_then(|count| Some((a as u64).checked_shr(count)? as i64)),
            "|" => Some(a | b),
            "&" => Some(a & b),
            _ => Some(a ^ b),
        };
        value
            .map(wrap)
            .ok_or("this operation overflows, or divides by zero")
    }

    fn unary(&mut self, nesting: u32) -> Result<Number> {
        if nesting > MAX_NESTING {
            return Err(self.fault("the expression is nested too deeply"));
        }
        let token = self.peek();
        let fault = |cause: &str| Fault::new(token.at, cause);
        if self.eat("(") {
            let inner = self.binary(0, nesting + 1)?;
            return self.expect(")").map(|()| inner);
        }
        if self.keyword(&["+", "-", "~"]).is_some() {
            return match (token.text, self.unary(nesting + 1)?) {
                ("-", Number::Float(value)) => Ok(Number::Float(-value)),
                ("-", value) => self.apply("-", Number::Int(0), value).map_err(fault),
                ("~", value) => self.apply("^", Number::Int(-1), value).map_err(fault),
                (_, value) => Ok(value),
            };
        }
        let value = match (token.kind, self.labels) {
            (Kind::Number, _) => number(token.text).ok_or_else(|| fault("malformed number"))?,
            (Kind::Word, None) => Number::Symbolic(0),
            (Kind::Word, _) if token.text == "." => Number::Symbolic(self.here),
            (Kind::Word, Some(labels)) => match labels.get(token.text) {
                Some(&offset) => Number::Symbolic(offset),
                None => {
                    return Err(fault(&format!(
                        "`{:.40}` is no label or operand",
                        token.text
                    )));
                }
            },
            _ => return Err(self.expected("an operand")),
        };
        self.bump();
        Ok(value)
    }

    /// An integer in `range`, which may depend on labels.
    pub(in crate::text) fn value(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        let at = self.peek().at;
        match self.expression()? {
            Number::Int(value) | Number::Symbolic(value) if range.contains(&value) => Ok(value),
            _ => Err(out_of_range(at, range)),
        }
    }

    /// An integer in `range` that does not depend on labels.
    pub(in crate::text) fn integer(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        let at = self.peek().at;
        match self.expression()? {
            Number::Int(value) if range.contains(&value) => Ok(value),
            _ => Err(out_of_range(at, range)),
        }
    }

    pub(in crate::text) fn power_of_two(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        let fault = self.fault("expected a power of two");
        let value = self.integer(range)?;
        (value.count_ones() == 1).then_some(value).ok_or(fault)
    }

    pub(in crate::text) fn float(&mut self) -> Result<f32> {
        let fault = self.expected("a number");
        match self.term()? {
            Number::Float(value) => Ok(value as f32),
            Number::Int(value) => Ok(value as f32),
            Number::Symbolic(_) => Err(fault),
        }
    }

    pub(in crate::text) fn string(&mut self) -> Result<Vec<u8>> {
        if self.peek().kind != Kind::Quoted {
            return Err(self.expected("a string"));
        }
        let token = self.bump();
        unescape(&token.text.as_bytes()[1..token.text.len() - 1])
            .ok_or_else(|| Fault::new(token.at, "the string has a malformed escape"))
    }
}

fn out_of_range(at: usize, range: RangeInclusive<i64>) -> Fault {
    let (low, high) = range.into_inner();
    Fault::new(at, format!("expected an integer from {low} to {high}"))
}

fn number(text: &str) -> Option<Number> {
    let text = text.to_ascii_lowercase();
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ if text.contains(['.', 'e']) => return text.parse().ok().map(Number::Float),
        _ => (&*text, if text.starts_with('0') { 8 } else { 10 }),
    };
    Some(Number::Int(u64::from_str_radix(digits, radix).ok()? as i64))
}

fn unescape(mut rest: &[u8]) -> Option<Vec<u8>> {
    /// Takes up to `limit` digits.
    fn digits(rest: &mut &[u8], radix: u32, limit: usize) -> Option<u8> {
        let is_digit = |byte: &&u8| char::from(**byte).is_digit(radix);
        let digits = rest.split_off(..rest.iter().take(limit).take_while(is_digit).count())?;
        u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
    }
    let mut bytes = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        bytes.push(match (byte, rest.first()) {
            (b'\\', Some(b'0'..=b'7')) => digits(&mut rest, 8, 3)?,
            (b'\\', _) => match *rest.split_off_first()? {
                b'x' | b'X' => digits(&mut rest, 16, 2)?,
                b'b' => 8,
                b't' => b'\t',
                b'n' => b'\n',
                b'f' => 12,
                b'r' => b'\r',
                quoted @ (b'"' | b'\\') => quoted,
                _ => return None,
            },
            _ => byte,
        });
    }
    Some(bytes)
}
