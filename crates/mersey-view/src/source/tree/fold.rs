//! The simplest form of a value that is about to be made. It gives the same bits, but that with relaxed
//! floats a NaN or a denormal may change.

use super::{Binary, Data, Function, Graph, Kind, Lanes, Node, Op, Relation, Sign, Type};
use crate::source::Floats;

/// How many operations deep an integer is searched for the floats that it stands for.
const DISGUISES: u32 = 3;
/// The most conditions of a chain of `&&` that are compared with each other.
const CONJUNCTS: usize = 8;

impl Graph {
    pub(super) fn fold(&mut self, data: &Data) -> Option<Node> {
        match (data.op, &data.args[..]) {
            (Op::Swizzle(lanes), &[source]) => {
                self.fold_swizzle(source, &lanes[..data.ty.lanes.into()])
            }
            (Op::Construct | Op::Cast, &[only]) if self[only].ty == data.ty => Some(only),
            (Op::Cast, &[source]) => self.fold_cast(source, data.ty),
            (Op::Not, &[value]) => self.fold_not(value),
            (Op::Neg, &[value]) => self.made_by(value, Op::Neg).map(|[it]| it),
            (Op::Select, &[condition, a, b]) => self.fold_select(condition, a, b),
            (Op::Compare(relation), &[a, b]) => self.fold_comparison(data, relation, a, b),
            (Op::Binary(_) | Op::Call(_), &[a, b])
                if data.commutes() && self.is_literal(a) && !self.is_literal(b) =>
            {
                Some(self.add(data.with_args([b, a][..].into())))
            }
            (Op::Binary(op), &[a, b]) if data.ty == Type::BOOL => self.fold_logic(op, a, b),
            (Op::Call(Function::Min | Function::Max), &[a, b]) => self.fold_extreme(data, a, b),
            (Op::Binary(op), &[a, b]) if data.ty == Type::UINT => {
                self.fold_integer(op, data.sign, a, b)
            }
            _ => None,
        }
    }

    fn fold_swizzle(&mut self, source: Node, lanes: &[u8]) -> Option<Node> {
        let data = self[source].clone();
        if lanes.iter().copied().eq(0..data.ty.lanes) {
            return Some(source);
        }
        match (data.op, lanes) {
            (Op::Swizzle(inner), _) => {
                let lanes = Vec::from_iter(lanes.iter().map(|&it| inner[usize::from(it)]));
                Some(self.swizzle(data.args[0], &lanes))
            }
            (Op::Product, _)
                if let [sign, value] = data.args[..]
                    && self.as_float(sign) == Some(-1.0) =>
            {
                let part = self.swizzle(value, lanes);
                Some(self.product(self.term(part).times(-1.0)))
            }
            (Op::Reciprocal, _) => {
                let part = self.swizzle(data.args[0], lanes);
                Some(self.make(data.op, self[part].ty, &[part]))
            }
            // Other swizzles would list the parts of one vector again and again.
            (Op::Construct, &[lane]) => {
                let all = Lanes::from_iter(data.args.iter().flat_map(|&it| self.lanes(it)));
                Some(all[usize::from(lane) % all.len()])
            }
            _ => None,
        }
    }

    fn fold_cast(&mut self, source: Node, ty: Type) -> Option<Node> {
        let (vector, lanes) = self.as_swizzle(source);
        let data = self[source].clone();
        match data.op {
            Op::Const(bits) => Some(self.constant(ty.kind, bits)),
            Op::Cast => Some(self.cast(data.args[0], ty.kind)),
            Op::Select | Op::Binary(_)
                if ty == Type::FLOAT && self.is_float_in_disguise(source, DISGUISES) =>
            {
                let [a, b] = [0, 1].map(|at| data.args[data.args.len() - 2 + at]);
                let a = self.cast(a, ty.kind);
                Some(match data.op {
                    Op::Binary(Binary::Xor) => self.make(Op::Neg, ty, &[a]),
                    Op::Binary(_) => self.call(Function::Abs, &[a]),
                    _ => {
                        let b = self.cast(b, ty.kind);
                        self.make(Op::Select, ty, &[data.args[0], a, b])
                    }
                })
            }
            _ if let Some([whole]) = self.made_by(vector, Op::Cast) => {
                Some(self.swizzle(whole, &lanes))
            }
            _ if let op @ Op::Row(..) = self[vector].op => {
                let row = self.make(op, ty.kind.times(4), &[]);
                Some(self.swizzle(row, &lanes))
            }
            _ => None,
        }
    }

    /// Whether an integer only chooses among floats, or sets their signs.
    fn is_float_in_disguise(&self, node: Node, depth: u32) -> bool {
        let is_float = |&it: &Node| depth > 0 && self.is_float_in_disguise(it, depth - 1);
        match (self[node].op, &self[node].args[..]) {
            (Op::Select, [_, arms @ ..]) => arms.iter().all(is_float),
            (Op::Binary(op), [value, mask]) => {
                let changes_sign = matches!(
                    (op, self.as_uint(*mask)),
                    (Binary::Xor, Some(0x8000_0000)) | (Binary::And, Some(0x7fff_ffff))
                );
                changes_sign && self.floats == Floats::Relaxed && is_float(value)
            }
            (Op::Const(bits), _) => bits == 0 || f32::from_bits(bits as u32).is_normal(),
            (op, _) => op == Op::Cast,
        }
    }

    /// The negation of a condition, if that needs no `!`.
    fn fold_not(&mut self, value: Node) -> Option<Node> {
        let data = self[value].clone();
        match data.op {
            Op::Not => Some(data.args[0]),
            Op::Const(bits) if data.ty == Type::BOOL => Some(self.constant(Kind::Bool, bits ^ 1)),
            Op::Compare(relation) if self.has_opposite(value) => Some(self.insert(Data {
                op: Op::Compare(relation.negated()),
                ..data
            })),
            Op::Binary(op @ (Binary::And | Binary::Or))
                if data.ty == Type::BOOL && data.args.iter().all(|&it| self.has_opposite(it)) =>
            {
                let [a, b] = [0, 1].map(|at| self.not(data.args[at]));
                Some(self.binary(
                    if op == Binary::And {
                        Binary::Or
                    } else {
                        Binary::And
                    },
                    a,
                    b,
                ))
            }
            _ => None,
        }
    }

    fn has_opposite(&self, condition: Node) -> bool {
        let data = &self[condition];
        match data.op {
            Op::Not | Op::Compare(Relation::Eq | Relation::Ne) => true,
            Op::Compare(_) => !self[data.args[0]].ty.kind.is_real(),
            _ => false,
        }
    }

    fn fold_select(&mut self, condition: Node, a: Node, b: Node) -> Option<Node> {
        let ty = self.widest(&[a, b]);
        if let Some(bits) = self.as_bits(condition).or((a == b).then_some(1)) {
            return Some(if bits != 0 { a } else { b });
        }
        if let Some([opposite]) = self.made_by(condition, Op::Not) {
            return Some(self.make(Op::Select, ty, &[opposite, b, a]));
        }
        // A second choice by the same condition is already made.
        for (arm, at) in [(a, 1), (b, 2)] {
            if let Some(inner) = self
                .made_by::<3>(arm, Op::Select)
                .filter(|it| it[0] == condition)
            {
                let mut args = [condition, a, b];
                args[at] = inner[at];
                return Some(self.make(Op::Select, ty, &args));
            }
        }
        let (op, is_negated, other) = match (ty, self.as_bits(a), self.as_bits(b)) {
            (Type::UINT, Some(1), Some(0)) => {
                return Some(self.add(Data::new(Op::Convert, ty, &[condition])));
            }
            (Type::BOOL, Some(1), _) => (Binary::Or, false, b),
            (Type::BOOL, Some(_), _) => (Binary::And, true, b),
            (Type::BOOL, _, Some(1)) => (Binary::Or, true, a),
            (Type::BOOL, _, Some(_)) => (Binary::And, false, a),
            _ => return None,
        };
        let condition = if is_negated {
            self.not(condition)
        } else {
            condition
        };
        Some(self.binary(op, condition, other))
    }

    /// The condition that an integer is 1 for, if it is 0 otherwise.
    pub(super) fn as_flag(&self, node: Node) -> Option<Node> {
        let [condition] = self.made_by(node, Op::Convert)?;
        (self[condition].ty == Type::BOOL).then_some(condition)
    }

    fn fold_comparison(
        &mut self,
        data: &Data,
        relation: Relation,
        a: Node,
        b: Node,
    ) -> Option<Node> {
        let holds = |a: u32, b: u32| match data.sign {
            Sign::Signed => relation.holds(a as i32, b as i32),
            _ => relation.holds(a, b),
        };
        if self.is_literal(a) && !self.is_literal(b) {
            let op = Op::Compare(relation.swapped());
            return Some(self.add(Data {
                op,
                ..data.with_args([b, a][..].into())
            }));
        }
        let b = self.as_uint(b)?;
        let (condition, choices) = match self.made_by(a, Op::Select) {
            Some([condition, x, y]) => (condition, [self.as_uint(x)?, self.as_uint(y)?]),
            None if let Some(a) = self.as_uint(a) => {
                return Some(self.constant(Kind::Bool, holds(a, b).into()));
            }
            None => (self.as_flag(a)?, [1, 0]),
        };
        let [x, y] = choices.map(|it| self.constant(Kind::Bool, holds(it, b).into()));
        Some(self.make(Op::Select, Type::BOOL, &[condition, x, y]))
    }

    fn fold_logic(&mut self, op: Binary, a: Node, b: Node) -> Option<Node> {
        match (op, self.as_bits(b)) {
            (Binary::And, Some(1)) | (Binary::Or | Binary::Xor, Some(0)) => Some(a),
            (Binary::Xor, Some(_)) => Some(self.not(a)),
            (_, Some(_)) => Some(b),
            (Binary::And | Binary::Or, _) if a == b => Some(a),
            (Binary::And, _) => self.fold_conjunction(a, b),
            _ => None,
        }
    }

    /// `x != 1 && c && x == 2` is `c && x == 2`.
    fn fold_conjunction(&mut self, a: Node, b: Node) -> Option<Node> {
        let (mut pending, mut all) = (vec![b, a], Vec::new());
        while let Some(node) = pending.pop() {
            match self.made_by(node, Op::Binary(Binary::And)) {
                Some([a, b]) if all.len() + pending.len() < CONJUNCTS => pending.extend([b, a]),
                _ => all.push(node),
            }
        }
        let compared = |node, relation| {
            let [value, constant] = self.made_by(node, Op::Compare(relation))?;
            Some((value, self.as_uint(constant)?))
        };
        let is_implied = |at: usize| {
            let differs = |(x, c)| {
                all.iter()
                    .filter_map(|&it| compared(it, Relation::Eq))
                    .any(|it| it.0 == x && it.1 != c)
            };
            all[..at].contains(&all[at]) || compared(all[at], Relation::Ne).is_some_and(differs)
        };
        let kept = Vec::from_iter(
            (0..all.len())
                .filter(|&at| !is_implied(at))
                .map(|at| all[at]),
        );
        (kept.len() < all.len()).then(|| {
            kept.into_iter()
                .reduce(|a, b| self.binary(Binary::And, a, b))
        })?
    }

    /// `max(x, -x)` is `abs(x)`, and `min(max(x, 0), 9)` is a clamp.
    fn fold_extreme(&mut self, data: &Data, a: Node, b: Node) -> Option<Node> {
        if a == b {
            return Some(a);
        }
        let is_min = data.op == Op::Call(Function::Min);
        let negates = |a, b| self.made_by(a, Op::Neg) == Some([b]);
        if !is_min && data.sign == Sign::Signed && (negates(a, b) || negates(b, a)) {
            let op = Op::Call(Function::Abs);
            return Some(self.add(Data {
                op,
                ..data.with_args([a.min(b)][..].into())
            }));
        }
        if data.sign == Sign::Unsigned
            && is_min
            && self.as_uint(b).is_some_and(|it| self.range(a).most <= it)
        {
            return Some(a);
        }
        let opposite = Op::Call(if is_min { Function::Max } else { Function::Min });
        let [value, bound] = self
            .made_by(a, opposite)
            .filter(|_| self[a].sign == data.sign)?;
        let [least, most] = if is_min { [bound, b] } else { [b, bound] };
        let number = |node| match (self.as_uint(node), data.sign) {
            (Some(bits), Sign::Signed) => Some(f64::from(bits as i32)),
            (Some(bits), _) => Some(f64::from(bits)),
            _ => self.as_float(node).map(f64::from),
        };
        // A clamp is undefined if its bounds cross.
        (number(least)? <= number(most)?).then(|| {
            let op = Op::Call(Function::Clamp);
            self.add(Data {
                op,
                ..data.with_args([value, least, most][..].into())
            })
        })
    }
}
