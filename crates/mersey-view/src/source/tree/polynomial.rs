//! Sums and products of any number of floats. Subtraction is a factor of -1, and division one of
//! [`Op::Reciprocal`].

use super::{Graph, Lanes, Node, Op};

/// A float as a product.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub coefficient: f32,
    /// In the order of the graph.
    pub factors: Lanes,
}

impl Term {
    /// What is left of it without some factors, if it has them all.
    pub fn without(&self, factors: &[Node]) -> Option<Self> {
        let mut rest = self.clone();
        for factor in factors {
            rest.factors
                .remove(rest.factors.iter().position(|it| it == factor)?);
        }
        Some(rest)
    }

    /// Each factor, with the rest.
    pub fn factorings(&self) -> impl Iterator<Item = (Node, Self)> {
        self.factors
            .iter()
            .filter_map(|&it| Some((it, self.without(&[it])?)))
    }

    pub fn over(&self, divisor: &Self) -> Option<Self> {
        let rest = self.without(&divisor.factors)?;
        Some(rest.times(1.0 / divisor.coefficient))
    }

    pub fn times(self, number: f32) -> Self {
        Self {
            coefficient: self.coefficient * number,
            ..self
        }
    }
}

impl Graph {
    /// A vector of constants is a factor like any other.
    pub fn term(&self, node: Node) -> Term {
        match (self.as_float(node), self[node].op, &self[node].args[..]) {
            (Some(coefficient), ..) => Term {
                coefficient,
                factors: Lanes::new(),
            },
            (_, Op::Product, [first, factors @ ..]) => match self.as_float(*first) {
                Some(coefficient) => Term {
                    coefficient,
                    factors: factors.into(),
                },
                None => Term {
                    coefficient: 1.0,
                    factors: self[node].args.clone(),
                },
            },
            _ => Term {
                coefficient: 1.0,
                factors: [node][..].into(),
            },
        }
    }

    /// As [`Self::term`], and with the factors of a product that stands apart because it has other uses.
    pub fn opened(&self, node: Node) -> Term {
        let outer = self.term(node);
        match outer.factors[..] {
            [only] => self.term(only).times(outer.coefficient),
            _ => outer,
        }
    }

    /// The terms of a sum, with its constant unless that is 0.
    pub fn terms(&self, node: Node) -> Lanes {
        match self[node].op {
            Op::Sum => self[node]
                .args
                .iter()
                .copied()
                .filter(|&it| self.as_float(it) != Some(0.0))
                .collect(),
            _ => [node][..].into(),
        }
    }

    pub fn product(
        &mut self,
        Term {
            mut coefficient,
            mut factors,
        }: Term,
    ) -> Node {
        for factor in &mut factors {
            if let Some([sign, value]) = self.made_by(*factor, Op::Product)
                && self.as_float(sign) == Some(-1.0)
            {
                (coefficient, *factor) = (-coefficient, value);
            }
        }
        factors.sort_unstable();
        match factors[..] {
            [] => self.float(coefficient),
            [only] if coefficient == 1.0 => only,
            _ => {
                factors.insert(0, self.float(coefficient));
                self.make(Op::Product, self.widest(&factors), &factors)
            }
        }
    }

    pub fn sum(&mut self, terms: &[Node]) -> Node {
        let constant = terms
            .iter()
            .filter_map(|&it| self.as_float(it))
            .fold(0.0, |a, b| a + b);
        let mut rest = Lanes::from_iter(
            terms
                .iter()
                .copied()
                .filter(|&it| self.as_float(it).is_none()),
        );
        rest.sort_unstable();
        match rest[..] {
            [] => self.float(constant),
            [only] if constant == 0.0 => only,
            _ => {
                rest.insert(0, self.float(constant));
                self.make(Op::Sum, self.widest(&rest), &rest)
            }
        }
    }
}
