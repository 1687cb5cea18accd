//! Recognises what compilers expand the built-in functions to. Each rewrite holds for real numbers, and so
//! needs relaxed floats.

use std::f32::consts::{LN_2, LOG2_E};

use super::matrices::{matrix_product, transposed_product};
use crate::source::tree::{Function, Graph, Lanes, Node, Op, Program, Relation, Term, Type};

/// What takes the place of some terms of a sum, and which those are.
type Found = (Node, Vec<usize>);

fn call<const N: usize>(graph: &Graph, node: Node, function: Function) -> Option<[Node; N]> {
    graph.made_by(node, Op::Call(function))
}

/// The vector whose square a value is.
fn squared(graph: &Graph, node: Node) -> Option<Node> {
    call(graph, node, Function::Dot)
        .filter(|[a, b]| a == b)
        .map(|[it, _]| it)
}

/// Each pair of terms, in both orders.
fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (0..count).filter(move |&b| a != b).map(move |b| (a, b)))
}

fn with_factor(graph: &mut Graph, mut term: Term, factor: Node) -> Node {
    term.factors.push(factor);
    graph.product(term)
}

/// `v * inversesqrt(dot(v, v))`, also where that stands outside a dot product with `v`.
fn normalize(graph: &mut Graph, term: &Term) -> Option<Node> {
    term.factorings().find_map(|(factor, rest)| {
        // GCN has a reciprocal root that stays finite.
        let bounded = call(graph, factor, Function::Clamp)
            .filter(|[_, _, most]| graph.as_float(*most) == Some(f32::MAX));
        let (root, function) = match bounded {
            Some([root, least, _]) if graph.as_float(least) == Some(f32::MIN) => {
                (root, Function::NormalizeOrZero)
            }
            _ => (factor, Function::Normalize),
        };
        let by_root = call(graph, root, Function::InverseSqrt).and_then(|[it]| squared(graph, it));
        let by_length = || {
            call(
                graph,
                graph.made_by::<1>(factor, Op::Reciprocal)?[0],
                Function::Length,
            )
            .map(|[it]| it)
        };
        let vector = by_root.or_else(by_length)?;
        rest.factorings().find_map(|(factor, rest)| {
            let (source, lanes) = graph.as_swizzle(factor);
            let sides = call::<2>(graph, factor, Function::Dot)
                .filter(|it| it.contains(&vector) && it[0] != it[1]);
            (factor == vector || source == vector || sides.is_some()).then(|| {
                let unit = graph.call(function, &[vector]);
                let new = match sides {
                    Some(sides) => graph.make(
                        Op::Call(Function::Dot),
                        Type::FLOAT,
                        &sides.map(|it| if it == vector { unit } else { it }),
                    ),
                    None if factor == vector => unit,
                    None => graph.swizzle(unit, &lanes),
                };
                with_factor(graph, rest, new)
            })
        })
    })
}

/// `t * t * (3 - 2 * t)`, where `t` is `clamp((x - a) / (b - a), 0, 1)`.
fn smooth_step(graph: &mut Graph, term: &Term) -> Option<Node> {
    term.factorings().find_map(|(t, rest)| {
        let [ramp, least, most] = call(graph, t, Function::Clamp)?;
        let (three, falling) = (graph.float(3.0), graph.product(graph.term(t).times(-2.0)));
        let rest = rest.without(&[t, graph.sum(&[three, falling])])?;
        ([least, most].map(|it| graph.as_float(it)) == [Some(0.0), Some(1.0)]).then(|| {
            let args = edges(graph, ramp).unwrap_or([least, most, ramp]);
            let step = graph.call(Function::SmoothStep, &args);
            with_factor(graph, rest, step)
        })
    })
}

/// The same as `3 * t * t - 2 * t * t * t`.
fn expanded_smooth_step(graph: &mut Graph, terms: &[Node]) -> Option<Found> {
    let flat = |graph: &Graph, at: usize| {
        let term = graph.term(terms[at]);
        let factors = term.factors.iter().flat_map(|&it| {
            Some(graph.term(it))
                .filter(|it| it.coefficient == 1.0)
                .map_or([it][..].into(), |it| it.factors)
        });
        (term.coefficient, Lanes::from_iter(factors))
    };
    pairs(terms.len()).find_map(|(a, b)| {
        let ((3.0, square), (-2.0, cube)) = (flat(graph, a), flat(graph, b)) else {
            return None;
        };
        let t = *square
            .first()
            .filter(|&&t| square[..] == [t; 2] && cube[..] == [t; 3])?;
        let (three, falling) = (graph.float(3.0), graph.product(graph.term(t).times(-2.0)));
        let factors = [t, t, graph.sum(&[three, falling])][..].into();
        Some((
            smooth_step(
                graph,
                &Term {
                    coefficient: 1.0,
                    factors,
                },
            )?,
            vec![a, b],
        ))
    })
}

/// `a`, `b` and `x`, in `(x - a) / (b - a)`.
fn edges(graph: &mut Graph, ramp: Node) -> Option<[Node; 3]> {
    let term = graph.term(ramp);
    if let [rise] = term.factors[..] {
        let mut terms = graph.terms(rise);
        let start = -graph
            .as_float(terms[0])
            .inspect(|_| _ = terms.remove(0))
            .unwrap_or(-0.0);
        // Its edges must not cross.
        return (term.coefficient > 0.0 && term.coefficient < 1e4).then(|| {
            [
                graph.float(start),
                graph.float(start + 1.0 / term.coefficient),
                graph.sum(&terms),
            ]
        });
    }
    None
}

/// `x - y * floor(x / y)`.
fn modulo(graph: &mut Graph, terms: &[Node]) -> Option<Found> {
    terms.iter().enumerate().find_map(|(at, &node)| {
        graph.opened(node).factorings().find_map(|(factor, rest)| {
            let [quotient] = call(graph, factor, Function::Floor)?;
            let sign = -rest.coefficient.signum();
            let (divisor, quotient) = (rest.times(-sign), graph.term(quotient));
            let inverses = divisor
                .factors
                .iter()
                .map(|&it| graph.make(Op::Reciprocal, graph[it].ty, &[it]));
            let dividend = quotient
                .without(&Lanes::from_iter(inverses))?
                .times(divisor.coefficient);
            let is_it = |&it: &Node| {
                let own = graph.term(it).times(sign);
                own.factors == dividend.factors
                    && (own.coefficient / dividend.coefficient - 1.0).abs() <= 2.0 * f32::EPSILON
            };
            let other = terms.iter().position(is_it)?;
            let [dividend, divisor] =
                [graph.term(terms[other]).times(sign), divisor].map(|it| graph.product(it));
            let remainder = match graph.as_float(divisor) {
                Some(1.0) => graph.call(Function::Fract, &[dividend]),
                _ => graph.call(Function::Mod, &[dividend, divisor]),
            };
            let remainder = graph.product(graph.term(remainder).times(sign));
            Some((remainder, vec![at, other]))
        })
    })
}

/// `i - 2 * dot(n, i) * n`.
fn reflect(graph: &mut Graph, terms: &[Node]) -> Option<Found> {
    pairs(terms.len()).find_map(|(first, second)| {
        let (incident, mut bounce) = (graph.term(terms[first]), graph.opened(terms[second]));
        let &[ray] = &incident.factors[..] else {
            return None;
        };
        let nested = bounce.factorings().find(|it| graph[it.0].op == Op::Product);
        if let Some((scale, rest)) = nested {
            let inner = graph.term(scale);
            bounce = Term {
                factors: rest.factors.into_iter().chain(inner.factors).collect(),
                ..rest
            }
            .times(inner.coefficient);
        }
        let (normal, rest) = bounce
            .factorings()
            .find(|it| graph[it.0].ty == graph[ray].ty && graph[ray].ty.lanes > 1)?;
        let sides = call::<2>(
            graph,
            *rest.factors.first().filter(|_| rest.factors.len() == 1)?,
            Function::Dot,
        )?;
        let is_it = (sides == [normal, ray] || sides == [ray, normal])
            && rest.coefficient == -2.0 * incident.coefficient;
        is_it.then(|| {
            (
                graph.call(Function::Reflect, &[terms[first], normal]),
                vec![first, second],
            )
        })
    })
}

/// `a.yzx * b.zxy - a.zxy * b.yzx`, or some lanes of that.
fn cross(graph: &mut Graph, terms: &[Node]) -> Option<Found> {
    pairs(terms.len()).find_map(|(plus, minus)| {
        let [left, right] = [plus, minus].map(|at| graph.opened(terms[at]));
        let swizzles = |term: &Term| {
            Some(
                <[Node; 2]>::try_from(&term.factors[..])
                    .ok()?
                    .map(|it| graph.as_swizzle(it)),
            )
        };
        let (mut own, mut others) = (swizzles(&left)?, swizzles(&right)?);
        if (own[0].1[0] + 1) % 3 != own[1].1[0] {
            own.reverse();
        }
        let [(a, i), (b, j)] = own;
        if others[0] != (a, j.clone()) {
            others.reverse();
        }
        let is_it = left.coefficient == -right.coefficient
            && i.len() == 3
            && others == [(a, j.clone()), (b, i.clone())]
            && i.iter().zip(&j).all(|(&i, &j)| i < 3 && j == (i + 1) % 3);
        is_it.then(|| {
            let sides = [a, b].map(|it| graph.swizzle(it, &[0, 1, 2]));
            let sides = if left.coefficient < 0.0 {
                [sides[1], sides[0]]
            } else {
                sides
            };
            let product = graph.call(Function::Cross, &sides);
            let lanes = graph.swizzle(product, &Vec::from_iter(i.iter().map(|it| (it + 2) % 3)));
            (
                graph.product(graph.term(lanes).times(left.coefficient.abs())),
                vec![plus, minus],
            )
        })
    })
}

/// `a + (b - a) * t`, `a * (1 - t) + b * t`, or `a - a * t + b * t`.
fn mix(graph: &mut Graph, terms: &[Node]) -> Option<Found> {
    let found =
        |graph: &mut Graph, args: [Node; 3], used| Some((graph.call(Function::Mix, &args), used));
    for (first, second) in pairs(terms.len()) {
        let (start, moving) = (terms[first], graph.opened(terms[second]));
        for (factor, rest) in moving.factorings() {
            let mut difference = graph.terms(factor);
            if graph[factor].op != Op::Sum || difference.len() < 2 {
                continue;
            }
            let is_negation =
                |graph: &Graph, it, of| graph.opened(it) == graph.opened(of).times(-1.0);
            let is_weight =
                rest.coefficient > 0.0 && (!rest.factors.is_empty() || rest.coefficient < 1.0);
            if let Some(at) = difference
                .iter()
                .position(|&it| is_weight && is_negation(graph, it, start))
            {
                difference.remove(at);
                let args = [start, graph.sum(&difference), graph.product(rest)];
                return found(graph, args, vec![first, second]);
            }
            if let [one, negated] = difference[..]
                && graph.as_float(one) == Some(1.0)
                && let weight = graph.term(negated).times(-1.0)
                && weight.coefficient == 1.0
                && let Some(end) = graph
                    .term(start)
                    .over(&weight)
                    .or(graph.opened(start).over(&weight))
            {
                let args = [rest, end, weight].map(|it| graph.product(it));
                return found(graph, args, vec![first, second]);
            }
        }
        let weight = moving.over(&graph.term(start)).map(|it| it.times(-1.0));
        if let Some(weight) = weight.filter(|it| it.coefficient == 1.0 && !it.factors.is_empty()) {
            for third in (0..terms.len()).filter(|it| ![first, second].contains(it)) {
                if let Some(end) = graph.opened(terms[third]).over(&weight) {
                    let args = [start, graph.product(end), graph.product(weight)];
                    return found(graph, args, vec![first, second, third]);
                }
            }
        }
    }
    None
}

/// `(x > 0 ? 1 : 0) - (x < 0 ? 1 : 0)`.
fn signum(graph: &mut Graph, terms: &[Node]) -> Option<Found> {
    let tested = |at: usize, coefficient: f32, relation| {
        let term = graph.term(terms[at]);
        let [condition, one, zero] = graph.made_by(*term.factors.first()?, Op::Select)?;
        let [value, edge] = graph.made_by(condition, Op::Compare(relation))?;
        let is_it =
            [one, zero, edge].map(|it| graph.as_float(it)) == [Some(1.0), Some(0.0), Some(0.0)];
        (is_it && term.coefficient == coefficient && term.factors.len() == 1).then_some(value)
    };
    let (value, used) = pairs(terms.len()).find_map(|(a, b)| {
        Some((
            tested(a, 1.0, Relation::Gt).filter(|&it| tested(b, -1.0, Relation::Lt) == Some(it))?,
            vec![a, b],
        ))
    })?;
    Some((graph.call(Function::Signum, &[value]), used))
}

/// `k * a + k * b` is `k * (a + b)`.
fn common_factor(graph: &mut Graph, terms: &[Node]) -> Option<Found> {
    let terms = Vec::from_iter(terms.iter().map(|&it| graph.term(it)));
    let sharing = |factor: &Node| {
        Vec::from_iter(
            (0..terms.len())
                .filter(|&at| terms[at].factors.len() > 1 && terms[at].factors.contains(factor)),
        )
    };
    let (factor, used) = terms
        .iter()
        .flat_map(|it| &it.factors)
        .map(|it| (*it, sharing(it)))
        .max_by_key(|it| it.1.len())?;
    (used.len() > 1).then(|| {
        let rests = Lanes::from_iter(
            used.iter()
                .filter_map(|&at| Some(graph.product(terms[at].without(&[factor])?))),
        );
        let factors = [factor, graph.sum(&rests)][..].into();
        (
            graph.product(Term {
                coefficient: 1.0,
                factors,
            }),
            used,
        )
    })
}

/// `exp2(y * log2(x))`, and the two functions of base e.
fn power(graph: &mut Graph, exponent: Node) -> Option<Node> {
    let term = graph.term(exponent);
    let logarithm = |it: (Node, Term)| Some((call::<1>(graph, it.0, Function::Log2)?[0], it.1));
    if let Some((base, exponent)) = term.factorings().find_map(logarithm) {
        let exponent = graph.product(exponent);
        return Some(graph.call(Function::Pow, &[base, exponent]));
    }
    (term.coefficient.abs() == LOG2_E).then(|| {
        let exponent = graph.product(Term {
            coefficient: term.coefficient.signum(),
            ..term
        });
        graph.call(Function::Exp, &[exponent])
    })
}

fn logarithm(graph: &mut Graph, term: &Term) -> Option<Node> {
    let (value, rest) = term
        .factorings()
        .find_map(|it| Some((call::<1>(graph, it.0, Function::Log2)?, it.1)))?;
    (rest.coefficient.abs() == LN_2).then(|| {
        let natural = graph.call(Function::Log, &value);
        with_factor(
            graph,
            Term {
                coefficient: rest.coefficient.signum(),
                ..rest
            },
            natural,
        )
    })
}

/// `x >= edge ? 1 : 0`.
fn step(graph: &mut Graph, [condition, a, b]: [Node; 3]) -> Option<Node> {
    let (Op::Compare(relation), &[x, y]) = (graph[condition].op, &graph[condition].args[..]) else {
        return None;
    };
    let relation = match [a, b].map(|it| graph.as_float(it)) {
        [Some(1.0), Some(0.0)] => relation,
        [Some(0.0), Some(1.0)] => relation.negated(),
        _ => return None,
    };
    let args = match relation {
        Relation::Ge => [y, x],
        Relation::Le => [x, y],
        _ => return None,
    };
    (graph[x].ty == Type::FLOAT).then(|| graph.call(Function::Step, &args))
}

fn raise_sum(graph: &mut Graph, node: Node) -> Option<Node> {
    let mut terms = graph.terms(node);
    let idioms = [
        matrix_product,
        cross,
        reflect,
        modulo,
        expanded_smooth_step,
        mix,
        signum,
        common_factor,
    ];
    let count = terms.len();
    while let Some((found, used)) = idioms.iter().find_map(|it| it(graph, &terms)) {
        let mut at = 0..;
        terms.retain(|_| at.next().is_some_and(|at| !used.contains(&at)));
        terms.push(found);
    }
    (terms.len() < count).then(|| graph.sum(&terms))
}

fn raise(graph: &mut Graph, node: Node) -> Option<Node> {
    let data = graph[node].clone();
    match (data.op, &data.args[..]) {
        (Op::Sum, _) => raise_sum(graph, node),
        (Op::Product, _) => {
            let term = graph.term(node);
            [normalize, smooth_step, logarithm]
                .iter()
                .find_map(|it| it(graph, &term))
        }
        (Op::Construct, parts) => transposed_product(graph, parts),
        (Op::Select, &[condition, a, b]) => step(graph, [condition, a, b]),
        (Op::Call(Function::Exp2), &[exponent]) => power(graph, exponent),
        (Op::Call(Function::Sqrt), &[square]) => {
            let vector = squared(graph, square)?;
            Some(graph.make(Op::Call(Function::Length), Type::FLOAT, &[vector]))
        }
        _ => None,
    }
}

pub fn recognise(program: &mut Program) {
    let uses = program.prune();
    program.rewrite(&uses, |graph, _, data| {
        let op = data.op;
        let mut node = graph.add(data);
        match op {
            Op::Sum => node = graph.sum(&graph.terms(node)),
            Op::Product => node = graph.product(graph.term(node)),
            _ => {}
        }
        while let Some(raised) = raise(graph, node).filter(|&it| graph[it].ty == graph[node].ty) {
            node = raised;
        }
        node
    });
}
