//! Finds dot products among the terms of sums.
//!
//! In `a.x * b.x + a.y * b.y + a.z * b.z` both factors go through the lanes of a vector. In a lane of a
//! matrix product, `m[0].x * v.x + m[1].x * v.y`, only one does, and that is left for the vectoriser.

use super::kinship::Kinship;
use crate::source::tree::{Function, Graph, Lanes, Node, Op, Program, Term, Type};

/// A term as `a * b`, which is one lane of a dot product, and its place in the sum.
#[derive(Clone, Copy)]
struct Lane {
    factors: [Node; 2],
    distance: i32,
    term: usize,
}

/// The ways to see a term as `a * b` times `common`. If only one factor is left, the other is a number.
fn splits(graph: &mut Graph, term: &Term, common: &Term) -> Vec<[Node; 2]> {
    match term.over(common) {
        Some(Term {
            coefficient: 1.0,
            factors,
        }) if let [a, b] = factors[..] => vec![[a, b], [b, a]],
        Some(Term {
            coefficient,
            factors,
        }) if let [a] = factors[..] => vec![[a, graph.float(coefficient)]],
        _ => Vec::new(),
    }
}

/// The lanes that go with the term at `first`, if they make a dot product.
fn lanes_with(
    graph: &mut Graph,
    kinship: &mut Kinship,
    terms: &[Term],
    first: usize,
    common: &Term,
) -> Option<Vec<Lane>> {
    let mut own = splits(graph, &terms[first], common).into_iter();
    let [a, b] = own.clone().find(|it| is_row(graph, it[0])).or(own.next())?;
    let mut lanes = vec![Lane {
        factors: [a, b],
        distance: 0,
        term: first,
    }];
    let (mut is_parallel, mut are_strangers) = (true, false);
    for (term, other) in terms.iter().enumerate().filter(|it| it.0 != first) {
        for factors @ [x, y] in splits(graph, other, common) {
            let is_number = [b, y].map(|it| graph.as_float(it).is_some());
            let (near, far) = (kinship.distance(graph, a, x), kinship.distance(graph, b, y));
            // A point's fourth lane is 1.
            let is_homogeneous = graph.as_float(y) == Some(1.0) && !is_number[0];
            let distance = match (near, far) {
                (Some(distance), Some(_)) => distance,
                (Some(distance), _) if b != y && kinship.compare(graph, b, y).is_some() => distance,
                (_, Some(distance)) if a != x && kinship.compare(graph, a, x).is_some() => distance,
                (Some(distance), _) if is_number == [true; 2] => distance,
                (Some(distance), _) if is_homogeneous && is_row(graph, a) && distance > 0 => {
                    distance
                }
                _ if a == b && x == y && a != x => {
                    are_strangers = true;
                    4 + lanes.len() as i32
                }
                _ => continue,
            };
            if lanes.len() < 4 && lanes.iter().all(|it| it.distance != distance) {
                is_parallel &= near == far;
                lanes.push(Lane {
                    factors,
                    distance,
                    term,
                });
                break;
            }
        }
    }
    if are_strangers {
        lanes.sort_by_key(|it| kinship.rank(graph, it.factors[0]));
    } else {
        lanes.sort_by_key(|it| it.distance);
    }
    let is_unit = |it: &&Lane| {
        graph
            .as_float(it.factors[1])
            .is_some_and(|it| it.abs() == 1.0)
    };
    let is_plain_sum = lanes.iter().filter(is_unit).count() > 1;
    (!is_plain_sum && (lanes.len() > 2 || lanes.len() == 2 && is_parallel)).then_some(lanes)
}

fn is_row(graph: &Graph, lane: Node) -> bool {
    matches!(graph[graph.as_swizzle(lane).0].op, Op::Row(..))
}

/// Takes one dot product out of some terms.
fn take_dot(graph: &mut Graph, kinship: &mut Kinship, nodes: &mut Lanes) -> Option<Node> {
    let terms = Vec::from_iter(nodes.iter().map(|&it| {
        if graph.term(it).coefficient == -1.0 {
            graph.opened(it)
        } else {
            graph.term(it)
        }
    }));
    for (first, term) in terms.iter().enumerate() {
        let with = |coefficient, factors| Term {
            coefficient,
            factors,
        };
        let mut commons = vec![with(
            if term.factors.len() == 1 {
                1.0
            } else {
                term.coefficient
            },
            Lanes::new(),
        )];
        if term.factors.len() == 3 {
            commons.extend(
                term.factors
                    .iter()
                    .map(|&it| with(term.coefficient, [it][..].into())),
            );
        }
        for mut common in commons.into_iter().filter(|it| it.coefficient.is_normal()) {
            let Some(lanes) = lanes_with(graph, kinship, &terms, first, &common) else {
                continue;
            };
            let vectors = [0, 1].map(|side| {
                let own = Lanes::from_iter(lanes.iter().map(|it| it.factors[side]));
                if own.iter().all(|&it| graph.as_float(it).is_none()) {
                    kinship.declare(&own);
                }
                graph.vector(&own)
            });
            let mut at = 0..;
            nodes.retain(|_| {
                at.next()
                    .is_some_and(|at| lanes.iter().all(|it| it.term != at))
            });
            common
                .factors
                .push(graph.make(Op::Call(Function::Dot), Type::FLOAT, &vectors));
            return Some(graph.product(common));
        }
    }
    None
}

pub fn find(program: &mut Program, kinship: &mut Kinship) {
    let uses = program.prune();
    kinship.survey(program);
    program.rewrite(&uses, |graph, _, data| {
        if data.op != Op::Sum {
            return graph.add(data);
        }
        let (mut terms, mut dots) = (data.args, Lanes::new());
        while let Some(dot) = take_dot(graph, kinship, &mut terms) {
            dots.push(dot);
        }
        terms.extend(dots);
        graph.sum(&terms)
    });
}
