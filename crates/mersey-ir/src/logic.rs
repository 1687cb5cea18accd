//! The builder's rules for booleans.
//!
//! They look only at the shape of a few instructions, which is enough to see that the usual
//! sequences of saving, narrowing, inverting and restoring EXEC give back the mask they began with.

use crate::{Builder, Function, Input, Op, Type, Value};

/// How many instructions one question about masks may look at.
const MAX_STEPS: u32 = 24;

const NONE: Value = Value::NONE;

/// A mask that lies within another has all its factors, so most questions end here.
#[inline(always)]
fn implies(function: &Function, a: Value, b: Value, steps: &mut u32) -> bool {
    a == b
        || function[b].factors & !function[a].factors == 0
            && implies_by_shape(function, a, b, steps)
}

fn implies_by_shape(function: &Function, a: Value, b: Value, steps: &mut u32) -> bool {
    if a == Value::FALSE || b == Value::TRUE {
        return true;
    }
    // A mask that is not made of others is implied only by those that are made of it, which are newer.
    let is_plain = !matches!(
        function[b].op,
        Op::And | Op::Or | Op::QuadAny | Op::Input(_)
    );
    if *steps == 0 || is_plain && a < b {
        return false;
    }
    *steps -= 1;
    let mut holds = |a, b| implies(function, a, b, steps);
    let ([a0, a1, ..], [b0, b1, ..]) = (function[a].args, function[b].args);
    match (function[a].op, function[b].op) {
        (Op::Input(Input::Covered), Op::Input(Input::Launched)) => true,
        (Op::And, _) if holds(a0, b) || holds(a1, b) => true,
        (Op::Elect, _) if holds(a0, b) => true,
        (Op::Or, _) => holds(a0, b) && holds(a1, b),
        (Op::QuadAny, Op::Input(Input::Launched)) => function.launches_quads && holds(a0, b),
        (Op::QuadAny, Op::QuadAny) => holds(a0, b),
        (_, Op::Or) => holds(a, b0) || holds(a, b1),
        // A mask that is older than `b` may be made of `b`'s parts, but a newer one has `b` itself
        // among its factors, and was found above.
        (Op::And, Op::And) if a < b || a0 == b0 => holds(a, b0) && holds(a, b1),
        (_, Op::QuadAny) => holds(a, b0),
        _ => false,
    }
}

impl Function {
    /// Whether `b` is plainly set in every lane where `a` is.
    #[inline]
    pub fn implies(&self, a: Value, b: Value) -> bool {
        implies(self, a, b, &mut { MAX_STEPS })
    }

    /// The mask that one test parts into `a` and `b`, as for an `if` and its `else`.
    #[inline]
    pub fn both_sides(&self, a: Value, b: Value) -> Option<Value> {
        let factors = |x| self.made_by(x, Op::And).unwrap_or([Value::TRUE, x]);
        let ([wide_a, rest_a], [wide_b, rest_b]) = (factors(a), factors(b));
        let negates = |x, y| self.made_by(x, Op::Not) == Some([y, NONE]);
        match () {
            _ if wide_a == wide_b && (negates(rest_a, rest_b) || negates(rest_b, rest_a)) => {
                Some(wide_a)
            }
            _ if negates(rest_a, b) && self.implies(b, wide_a) => Some(wide_a),
            _ => (negates(rest_b, a) && self.implies(a, wide_b)).then_some(wide_b),
        }
    }
}

impl Builder {
    /// Whether `a` and `b` are plainly never both set.
    pub fn excludes(&self, a: Value, b: Value) -> bool {
        let denies = |a: Value, b: Value| {
            let factors = self.made_by(a, Op::And).unwrap_or([a, NONE]);
            let mut negated = factors.iter().filter_map(|&x| self.made_by(x, Op::Not));
            negated.any(|[denied, _]| self.implies(b, denied))
        };
        a == Value::FALSE || b == Value::FALSE || denies(a, b) || denies(b, a)
    }

    /// A mask that equals `mask` in the lanes of `given`.
    #[inline]
    pub fn assuming(&self, mask: Value, given: Value) -> Value {
        match self.made_by(mask, Op::And) {
            _ if mask == given => Value::TRUE,
            Some([a, b]) if self.implies(given, a) => b,
            Some([a, b]) if b == given => a,
            _ => mask,
        }
    }

    /// The complement of a boolean.
    pub fn not(&mut self, a: Value) -> Value {
        let inst = &self[a];
        match inst.op {
            Op::Const(bits) => Value::from(bits == 0),
            Op::Not => inst.args[0],
            _ => self.share_beside(Op::Not, Type::Bool, a),
        }
    }

    /// The conjunction of two booleans. Pass the wider mask first.
    pub fn and(&mut self, a: Value, b: Value) -> Value {
        if self.implies(b, a) {
            return b;
        }
        if self.implies(a, b) {
            return a;
        }
        if self.excludes(a, b) {
            return Value::FALSE;
        }
        let b = match self.made_by(b, Op::Not) {
            Some([denied, _]) => self.not(self.assuming(denied, a)),
            None => self.assuming(b, a),
        };
        match [(a, b), (b, a)]
            .into_iter()
            .find(|&(mask, test)| self.elects(test, mask))
        {
            Some((mask, _)) => self.share(Op::Elect, Type::Bool, [mask, NONE, NONE, NONE]),
            None => {
                let both = self.share_binary(Op::And, Type::Bool, a, b);
                self.function.insts[both].factors = self[a].factors | self[b].factors;
                both
            }
        }
    }

    /// The disjunction of two booleans.
    pub fn or(&mut self, a: Value, b: Value) -> Value {
        if self.implies(a, b) {
            return b;
        }
        if self.implies(b, a) {
            return a;
        }
        self.both_sides(a, b).unwrap_or_else(|| {
            let either = self.share_binary(Op::Or, Type::Bool, a, b);
            self.function.insts[either].factors = self[a].factors & self[b].factors;
            either
        })
    }

    /// Whether just one of two booleans is set.
    pub fn xor(&mut self, a: Value, b: Value) -> Value {
        for (wide, narrow) in [(a, b), (b, a)] {
            if self.implies(narrow, wide) {
                let outside = self.not(narrow);
                return self.and(wide, outside);
            }
        }
        if self.excludes(a, b) {
            return self.or(a, b);
        }
        self.share_binary(Op::Xor, Type::Bool, a, b)
    }
}
