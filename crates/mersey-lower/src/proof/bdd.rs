//! Reduced ordered binary decision diagrams (Bryant), with complemented edges.
//!
//! The newest variable is at the root. A mask is nearly always an older mask and one new
//! comparison, so most operations take a step or two. Work is metered: once the fuel is spent,
//! results are meaningless and [`Bdd::is_exhausted`] says so.
//!
//! Equal formulas are one node. So `(a & b) | (a & !b)`, which is how an `if` and its `else` give
//! `EXEC` back, is seen to be `a` by comparing two numbers.

use std::hash::BuildHasher;
use std::ops::Not;

use rustc_hash::FxBuildHasher;

/// A boolean function. Equal functions are equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Formula(u32);

impl Formula {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    /// Its value, if it is constant.
    #[inline]
    pub fn constant(self) -> Option<bool> {
        (self.0 < 2).then_some(self.0 == 1)
    }

    fn negated_if(self, bit: u32) -> Self {
        Self(self.0 ^ bit & 1)
    }
}

impl From<bool> for Formula {
    fn from(truth: bool) -> Self {
        Self(truth.into())
    }
}

impl Not for Formula {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        self.negated_if(1)
    }
}

/// The most variables on one path of a formula that is kept. It bounds the recursion.
pub(crate) const MAX_HEIGHT: u32 = 96;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// From 1. The one constant node has 0.
    variable: u32,
    /// The function where the variable is false, which is never complemented, and where it is true.
    branches: [Formula; 2],
    height: u32,
    /// The node before it in its bucket, or 0.
    older: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Task {
    And,
    Restrict,
    Forget,
    Relax,
    Precede,
}

type Key = (Task, Formula, u32);

/// No operation is asked of a constant.
const NO_RESULT: (Key, Formula) = ((Task::And, Formula::FALSE, 0), Formula::FALSE);

#[derive(Debug, Default)]
pub(crate) struct Bdd {
    nodes: Vec<Node>,
    /// The newest node with each hash. Their number is a power of two.
    buckets: Vec<u32>,
    /// Recent results, each where its key hashes to. It grows with the work done, and with nothing
    /// else.
    results: Vec<(Key, Formula)>,
    /// How many more results may be computed before that grows.
    room: usize,
    /// The formula of each variable.
    literals: Vec<Formula>,
    /// The steps that are left.
    pub fuel: usize,
}

impl Bdd {
    pub fn reset(&mut self, fuel: usize) {
        self.nodes.clear();
        self.nodes.push(Node::default());
        self.buckets.clear();
        self.buckets.resize(32, 0);
        self.results.clear();
        self.results.resize(64, NO_RESULT);
        self.room = self.results.len();
        self.literals.clear();
        self.fuel = fuel;
    }

    pub fn is_exhausted(&self) -> bool {
        self.fuel == 0
    }

    /// A new variable. They are numbered from 1.
    pub fn variable(&mut self) -> Formula {
        let branches = [Formula::FALSE, Formula::TRUE];
        self.nodes.push(Node {
            variable: self.literals.len() as u32 + 1,
            branches,
            height: 1,
            older: 0,
        });
        let formula = Formula(2 * (self.nodes.len() as u32 - 1));
        self.literals.push(formula);
        formula
    }

    #[inline]
    fn top(&self, f: Formula) -> &Node {
        &self.nodes[f.0 as usize / 2]
    }

    #[inline]
    pub fn height(&self, f: Formula) -> u32 {
        self.top(f).height
    }

    /// The variable that `f` is, and whether it is its complement.
    #[inline]
    pub fn as_literal(&self, f: Formula) -> Option<(u32, bool)> {
        (self.height(f) == 1).then(|| (self.top(f).variable, f.0 & 1 != 0))
    }

    #[inline]
    fn branches(&self, f: Formula, variable: u32) -> [Formula; 2] {
        let node = self.top(f);
        if node.variable == variable {
            node.branches.map(|side| side.negated_if(f.0))
        } else {
            [f; 2]
        }
    }

    fn node(&mut self, variable: u32, [low, high]: [Formula; 2]) -> Formula {
        if low == high {
            return low;
        }
        let branches = [low, high].map(|side| side.negated_if(low.0));
        if low.0 ^ high.0 == 1 && low.0 < 2 {
            return self.literals[variable as usize - 1].negated_if(low.0);
        }
        let bucket = self.bucket(variable, branches);
        let mut number = self.buckets[bucket];
        while number != 0 {
            let known = &self.nodes[number as usize];
            if (known.variable, known.branches) == (variable, branches) {
                return Formula(2 * number).negated_if(low.0);
            }
            number = known.older;
        }

        let height = 1 + self.height(low).max(self.height(high));
        if height > 3 * MAX_HEIGHT {
            self.fuel = 0;
        }
        let number = self.nodes.len() as u32;
        let older = std::mem::replace(&mut self.buckets[bucket], number);
        self.nodes.push(Node {
            variable,
            branches,
            height,
            older,
        });
        if self.nodes.len() > self.buckets.len() {
            self.add_buckets();
        }
        Formula(2 * number).negated_if(low.0)
    }

    #[inline(always)]
    fn bucket(&self, variable: u32, [low, high]: [Formula; 2]) -> usize {
        let key = (u64::from(low.0) << 32 | u64::from(high.0)) ^ u64::from(variable) << 20;
        FxBuildHasher.hash_one(key) as usize & (self.buckets.len() - 1)
    }

    #[cold]
    fn add_buckets(&mut self) {
        self.buckets.clear();
        self.buckets
            .resize(4 * self.nodes.len().next_power_of_two(), 0);
        for number in 1..self.nodes.len() {
            let bucket = self.bucket(self.nodes[number].variable, self.nodes[number].branches);
            self.nodes[number].older = std::mem::replace(&mut self.buckets[bucket], number as u32);
        }
    }

    #[inline(always)]
    fn memo(&mut self, key: Key, compute: impl FnOnce(&mut Self) -> Formula) -> Formula {
        let hash = FxBuildHasher
            .hash_one(u64::from(key.1.0) << 32 | u64::from(key.2) << 3 | key.0 as u64)
            as usize;
        let (recent, known) = self.results[hash & (self.results.len() - 1)];
        if recent == key {
            return known;
        }
        if self.is_exhausted() {
            return Formula::FALSE;
        }
        self.fuel -= 1;
        let result = compute(self);
        self.room -= 1;
        if self.room == 0 {
            // Each result is then in both places that its hash may name.
            self.room = self.results.len();
            self.results.extend_from_within(..);
        }
        let mask = self.results.len() - 1;
        self.results[hash & mask] = (key, result);
        result
    }

    #[inline]
    pub fn and(&mut self, a: Formula, b: Formula) -> Formula {
        let (a, b) = if a.0 < b.0 { (a, b) } else { (b, a) };
        match a {
            Formula::TRUE => b,
            _ if a == Formula::FALSE || a == b => a,
            _ if a == !b => Formula::FALSE,
            _ => self.conjoin(a, b),
        }
    }

    fn conjoin(&mut self, a: Formula, b: Formula) -> Formula {
        self.memo((Task::And, a, b.0), |bdd| {
            let variable = bdd.top(a).variable.max(bdd.top(b).variable);
            let (a, b) = (bdd.branches(a, variable), bdd.branches(b, variable));
            let branches = [bdd.and(a[0], b[0]), bdd.and(a[1], b[1])];
            bdd.node(variable, branches)
        })
    }

    #[inline]
    pub fn or(&mut self, a: Formula, b: Formula) -> Formula {
        !self.and(!a, !b)
    }

    pub fn select(&mut self, condition: Formula, a: Formula, b: Formula) -> Formula {
        let (a, b) = (self.and(condition, a), self.and(!condition, b));
        self.or(a, b)
    }

    /// Whether `a` and `b` can hold together.
    #[inline]
    pub fn meet(&mut self, a: Formula, b: Formula) -> bool {
        self.restrict(a, b) != Formula::FALSE && b != Formula::FALSE
    }

    /// A simple function that equals `f` wherever `care` holds (Coudert and Madre). It is constant
    /// if `f` is constant there.
    #[inline]
    pub fn restrict(&mut self, f: Formula, care: Formula) -> Formula {
        if f.0 < 2 || care.0 < 2 {
            f
        } else if f.0 ^ care.0 < 2 {
            Formula::TRUE.negated_if(f.0 ^ care.0)
        } else {
            self.restrict_deep(f.negated_if(f.0), care).negated_if(f.0)
        }
    }

    fn restrict_deep(&mut self, f: Formula, care: Formula) -> Formula {
        self.memo((Task::Restrict, f, care.0), |bdd| {
            let variable = bdd.top(f).variable.max(bdd.top(care).variable);
            match (bdd.branches(f, variable), bdd.branches(care, variable)) {
                ([low, high], [a, b]) if low == high => {
                    let either = bdd.or(a, b);
                    bdd.restrict(f, either)
                }
                ([_, f], [Formula::FALSE, care]) | ([f, _], [care, Formula::FALSE]) => {
                    bdd.restrict(f, care)
                }
                (f, care) => {
                    let branches = [bdd.restrict(f[0], care[0]), bdd.restrict(f[1], care[1])];
                    bdd.node(variable, branches)
                }
            }
        })
    }

    /// A consequence of `f` that keeps only the `height` newest variables of each path.
    pub fn forget(&mut self, f: Formula, height: u32) -> Formula {
        if self.height(f) <= height {
            return f;
        }
        if height == 0 {
            return Formula::TRUE;
        }
        self.memo((Task::Forget, f, height), |bdd| {
            let variable = bdd.top(f).variable;
            let branches = bdd
                .branches(f, variable)
                .map(|side| bdd.forget(side, height - 1));
            bdd.node(variable, branches)
        })
    }

    /// Whether `f` holds for some values of the variables from number `first` on.
    #[inline]
    pub fn before(&mut self, f: Formula, first: u32) -> Formula {
        if self.top(f).variable < first {
            f
        } else {
            self.before_deep(f, first)
        }
    }

    fn before_deep(&mut self, f: Formula, first: u32) -> Formula {
        self.memo((Task::Precede, f, first), |bdd| {
            let [low, high] = bdd
                .branches(f, bdd.top(f).variable)
                .map(|side| bdd.before(side, first));
            bdd.or(low, high)
        })
    }

    /// Whether `f` holds for some values of the variables that are `free`. Calls with one `round`
    /// must agree about which those are.
    pub fn relax(&mut self, f: Formula, round: u32, free: &impl Fn(u32) -> bool) -> Formula {
        if f.constant().is_some() {
            return f;
        }
        self.memo((Task::Relax, f, round), |bdd| {
            let variable = bdd.top(f).variable;
            let [low, high] = bdd
                .branches(f, variable)
                .map(|side| bdd.relax(side, round, free));
            if free(variable) {
                bdd.or(low, high)
            } else {
                bdd.node(variable, [low, high])
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Formulas over five variables, each with its truth table.
    fn samples(bdd: &mut Bdd) -> Vec<(Formula, u32)> {
        bdd.reset(usize::MAX);
        let tables = [
            0xaaaa_aaaa,
            0xcccc_cccc,
            0xf0f0_f0f0,
            0xff00_ff00,
            0xffff_0000,
        ];
        let mut all: Vec<_> = tables.map(|table| (bdd.variable(), table)).into();
        let mut seed = 1usize;
        for _ in 0..200 {
            let [a, b, c] = [(); 3].map(|()| {
                seed = seed * 48271 % 0x7fff_ffff;
                all[seed % all.len()]
            });
            all.push((bdd.select(a.0, !b.0, c.0), a.1 & !b.1 | !a.1 & c.1));
            all.push((bdd.and(a.0, b.0), a.1 & b.1));
        }
        all
    }

    #[test]
    fn formulas_agree_with_their_truth_tables() {
        let mut bdd = Bdd::default();
        let all = samples(&mut bdd);
        for &(f, table) in &all {
            let weaker = bdd.forget(f, 2);
            assert!(bdd.height(weaker) <= 2 && !bdd.meet(f, !weaker));
            for &(care, care_table) in &all {
                assert_eq!(f == care, table == care_table);
                assert_eq!(bdd.meet(f, care), table & care_table != 0);
                let simple = bdd.restrict(f, care);
                assert_eq!(bdd.and(simple, care), bdd.and(f, care));
            }
        }
    }

    #[test]
    fn relaxing_quantifies_the_free_variables() {
        let mut bdd = Bdd::default();
        bdd.reset(100);
        let (uniform, varying) = (bdd.variable(), bdd.variable());
        let both = bdd.and(uniform, !varying);
        assert_eq!(bdd.relax(both, 0, &|variable| variable == 2), uniform);
    }

    #[test]
    fn work_stops_when_the_fuel_is_spent() {
        let mut bdd = Bdd::default();
        bdd.reset(3);
        let variables = [(); 8].map(|()| bdd.variable());
        variables.into_iter().reduce(|a, b| bdd.select(a, !b, b));
        assert!(bdd.is_exhausted());
    }
}
