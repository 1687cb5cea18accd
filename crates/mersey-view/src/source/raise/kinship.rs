//! Tells whether two scalars are lanes of one vector in the source.
//!
//! `u.x * k + v.x` and `u.z * k + v.z` are: they have the same shape, and where they differ they read lanes
//! of one vector. Those lanes also give their distance, which is 2.

use std::hash::BuildHasher;

use cranelift_entity::SecondaryMap;
use mersey::HostStage;
use rspirv::spirv::Decoration;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::source::tree::{
    Class, Data, Function, GlobalId, Graph, Kind, Lanes, Nature, Node, Op, Point, Program, Var,
};

/// How many pairs may be compared for each value, so that the time stays linear.
const PAIRS_PER_VALUE: usize = 64;

/// What a lane is taken from.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Source {
    Vector(Node),
    /// The varyings. Compilers pack them, so that a vector may straddle two locations.
    Varyings,
    /// Elements of an array: its base, and which group of four if that is aligned.
    Array(GlobalId, Option<Point>, Option<Node>, u32),
}

#[derive(Default)]
pub struct Kinship {
    /// `Some(0)` for a pair that has the same shape, but no lanes to tell by.
    distances: FxHashMap<(Node, Node), Option<i32>>,
    /// Lanes that are known from their use.
    declared: FxHashMap<Node, (Node, i32)>,
    phi_sources: SecondaryMap<Var, Vec<Node>>,
    varyings: SecondaryMap<GlobalId, Option<i32>>,
    is_memory: SecondaryMap<GlobalId, bool>,
}

/// Whether an operation on scalars is the same on vectors.
pub fn is_lanewise(data: &Data) -> bool {
    let is_plain = matches!(data.ty.kind, Kind::Uint | Kind::Float);
    is_plain
        && data.ty.lanes == 1
        && match data.op {
            Op::Call(function) => {
                matches!(function.nature(), Nature::Lanewise | Nature::Derivative)
            }
            op => matches!(
                op,
                Op::Cast
                    | Op::Convert
                    | Op::Select
                    | Op::Not
                    | Op::Neg
                    | Op::Binary(_)
                    | Op::Sum
                    | Op::Product
                    | Op::Reciprocal
            ),
        }
}

/// Whether one operation on vectors could give both.
pub fn are_alike(graph: &Graph, a: Node, b: Node) -> bool {
    let (a, b) = (&graph[a], &graph[b]);
    let shape = |it: &Data| (it.op, it.ty, it.sign, it.is_exact, it.at, it.args.len());
    let argument = |it: &Data| graph[it.args[0]].ty.kind;
    is_lanewise(a)
        && shape(a) == shape(b)
        && argument(a) == argument(b)
        && match a.op {
            Op::Select => a.args[0] == b.args[0],
            Op::Convert => argument(a) != Kind::Bool,
            _ => true,
        }
}

impl Kinship {
    /// Call it again when the program has changed.
    pub fn survey(&mut self, program: &Program) {
        self.phi_sources = program.sources();
        for (id, global) in &program.globals {
            let is_varying = program.stage == HostStage::Fragment && global.class == Class::Input;
            self.varyings[id] = global
                .operand(Decoration::Location)
                .filter(|_| is_varying)
                .map(|it| it as i32);
            self.is_memory[id] = global.is_memory();
        }
    }

    /// A number that lanes of one vector share, if the values that they come from do.
    pub fn shape(&self, graph: &Graph, node: Node, of: impl Fn(Node) -> u64) -> u64 {
        let data = &graph[node];
        match (self.lane(graph, node), data.op) {
            (Some((source, _)), _) => FxBuildHasher.hash_one(source),

            (_, Op::Var(_)) => FxBuildHasher.hash_one(data.at),
            _ if is_lanewise(data) => FxBuildHasher.hash_one((
                data.op,
                data.args
                    .iter()
                    .fold(0u64, |sum, &it| sum.wrapping_add(of(it))),
            )),
            _ => FxBuildHasher.hash_one(node),
        }
    }

    /// Notes that some values are the lanes of a vector.
    pub fn declare(&mut self, lanes: &[Node]) {
        for (&lane, at) in lanes.iter().zip(0..) {
            self.declared.entry(lane).or_insert((lanes[0], at));
        }
        for &a in lanes {
            lanes
                .iter()
                .for_each(|&b| _ = self.distances.remove(&(a, b)));
        }
    }

    fn lane(&self, graph: &Graph, node: Node) -> Option<(Source, i32)> {
        let data = &graph[node];
        Some(match (data.op, &data.args[..]) {
            (Op::Swizzle([lane, ..]), &[vector]) => match graph[vector].op {
                Op::Load(id)
                    if let (Some(location), []) = (self.varyings[id], &graph[vector].args[..]) =>
                {
                    (Source::Varyings, 4 * location + i32::from(lane))
                }
                _ => (Source::Vector(vector), lane.into()),
            },
            (Op::Load(id), &[index]) if self.is_memory[id] => {
                let (base, offset) = graph.as_offset(index);
                let is_aligned = base.is_none_or(|it| graph.is_multiple_of_four(it));
                (
                    Source::Array(id, data.at, base, if is_aligned { offset / 4 } else { 0 }),
                    offset as i32,
                )
            }
            _ => return None,
        })
    }

    /// A key that puts strangers in a likely order.
    pub fn rank(&self, graph: &Graph, node: Node) -> (Option<i32>, Node) {
        (
            self.lane(graph, node)
                .filter(|it| it.0 == Source::Varyings)
                .map(|it| it.1),
            node,
        )
    }

    /// How many lanes `b` lies behind `a`, if they are two of one vector.
    pub fn distance(&mut self, graph: &Graph, a: Node, b: Node) -> Option<i32> {
        self.compare(graph, a, b).filter(|&it| it != 0)
    }

    /// As [`Self::distance`], but 0 for values that differ at most in constants.
    pub fn compare(&mut self, graph: &Graph, a: Node, b: Node) -> Option<i32> {
        if a == b || graph.as_bits(a).is_some() && graph.as_bits(b).is_some() {
            return Some(0);
        }
        if let Some(&known) = self.distances.get(&(a, b)) {
            return known;
        }
        if graph[a].ty != graph[b].ty || self.distances.len() > PAIRS_PER_VALUE * graph.count() {
            return None;
        }
        // A phi may lead back to itself.
        self.distances.insert((a, b), Some(0));
        let distance = self.measure(graph, a, b).or_else(|| {
            let (a, b) = (self.declared.get(&a)?, self.declared.get(&b)?);
            (a.0 == b.0).then_some(b.1 - a.1)
        });
        self.distances.insert((a, b), distance);
        distance
    }

    fn measure(&mut self, graph: &Graph, a: Node, b: Node) -> Option<i32> {
        if let (Some((source, from)), Some((other, to))) =
            (self.lane(graph, a), self.lane(graph, b))
        {
            let is_straddling = source == Source::Varyings && from / 4 != to / 4;
            let distance = to.wrapping_sub(from);
            return (source == other && distance.unsigned_abs() <= 3 - u32::from(is_straddling))
                .then_some(distance);
        }
        match (graph[a].op, graph[b].op) {
            (Op::Var(x), Op::Var(y)) if graph[a].at == graph[b].at => {
                let pairs = Vec::from_iter(
                    self.phi_sources[x]
                        .iter()
                        .copied()
                        .zip(self.phi_sources[y].iter().copied()),
                );
                pairs
                    .into_iter()
                    .find_map(|(x, y)| self.distance(graph, x, y))
            }
            (Op::Call(Function::Dot), Op::Call(Function::Dot)) => rows_apart(graph, a, b),
            _ if are_alike(graph, a, b) => {
                let coefficients = [a, b].map(|it| graph.term(it).coefficient);
                if coefficients[0] == -coefficients[1] && coefficients[0].abs() == 1.0 {
                    return None;
                }
                let mut distances = Vec::new();
                for (&x, y) in graph[a].args.iter().zip(self.align(graph, a, b)) {
                    distances.extend(Some(self.compare(graph, x, y)?).filter(|&it| it != 0));
                }
                distances.dedup();
                let agreed = if let [only] = distances[..] { only } else { 0 };
                Some(self.across_product(graph, a, b).unwrap_or(agreed))
            }
            _ => None,
        }
    }

    /// A lane of a cross product reads the two others, so the distances of its factors add up to minus its
    /// own.
    fn across_product(&mut self, graph: &Graph, a: Node, b: Node) -> Option<i32> {
        let [_, first, second] = graph.made_by(a, Op::Sum)?;
        let [_, x, y] = graph.made_by(first, Op::Product)?;
        let [_, p, q] = graph.made_by(second, Op::Product)?;
        let mut mirrors = |[p, q]: [Node; 2]| {
            self.distance(graph, x, p)
                .is_some_and(|it| self.distance(graph, y, q) == Some(-it))
        };
        if graph.term(first).coefficient != -graph.term(second).coefficient
            || !mirrors([p, q]) && !mirrors([q, p])
        {
            return None;
        }
        let other = self.align(graph, a, b)[1];
        let pairs = graph[first]
            .args
            .iter()
            .zip(self.align(graph, first, other));
        let distances = Vec::from_iter(pairs.filter_map(|(&x, y)| self.distance(graph, x, y)));
        match distances[..] {
            [x, y] => Some(-x - y),
            _ => None,
        }
    }

    /// The arguments of `b`, in the order that suits those of `a` best. The two must be alike.
    pub fn align(&mut self, graph: &Graph, a: Node, b: Node) -> Lanes {
        let (wanted, mut free) = (&graph[a].args, graph[b].args.clone());
        if !graph[a].commutes() || wanted.len() != free.len() {
            return free;
        }
        let mut found = vec![None; wanted.len()];
        let share_a_factor = |x: Node, y: Node| {
            graph[x].op == Op::Product
                && graph[x].args[1..]
                    .iter()
                    .any(|it| graph[y].args.contains(it))
        };
        let same_sign =
            |x, y| (graph.term(x).coefficient < 0.0) == (graph.term(y).coefficient < 0.0);
        for round in 0..6 {
            for (&x, slot) in wanted.iter().zip(&mut found).filter(|it| it.1.is_none()) {
                let suits = |&y: &Node| match round {
                    0 => x == y || graph.as_bits(x).is_some() && graph.as_bits(y).is_some(),
                    1 => share_a_factor(x, y) && self.compare(graph, x, y).is_some(),
                    2 => self.compare(graph, x, y).is_some(),
                    3 => share_a_factor(x, y) && are_alike(graph, x, y),
                    4 => graph[x].op == graph[y].op && same_sign(x, y),
                    _ => true,
                };
                *slot = free.iter().position(suits).map(|at| free.remove(at));
            }
        }
        found.into_iter().flatten().collect()
    }
}

/// The row of uniforms in a dot product, and the other vector.
pub fn row_and_vector(graph: &Graph, dot: Node) -> Option<((GlobalId, u32), Node)> {
    let [a, b] = graph.made_by(dot, Op::Call(Function::Dot))?;
    let row = |vector: Node| {
        let first = if graph[vector].op == Op::Construct {
            graph[vector].args[0]
        } else {
            vector
        };
        match graph[graph.as_swizzle(first).0].op {
            Op::Row(id, row) => Some((id, row)),
            _ => None,
        }
    };
    row(a).map(|it| (it, b)).or(row(b).map(|it| (it, a)))
}

/// The products of one vector with the rows of a matrix are the lanes of another.
fn rows_apart(graph: &Graph, a: Node, b: Node) -> Option<i32> {
    let (((block, from), vector), ((other_block, to), other)) =
        (row_and_vector(graph, a)?, row_and_vector(graph, b)?);
    (block == other_block && vector == other && from.abs_diff(to) < 4)
        .then_some(to as i32 - from as i32)
}
