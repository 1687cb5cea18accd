//! Turns trees of additions and multiplications into [`Op::Sum`] and [`Op::Product`], so that later passes
//! need not care in which order the guest's compiler took them. Vulkan lets a driver do as much with an
//! operation that is not marked exact.

use crate::source::tree::{Binary, Data, Graph, Lanes, Node, Op, Program, Term, Type};

/// The most terms or factors that one value gets. It bounds the searches of the later passes.
const MOST: usize = 24;
/// A constant this large is there to round or to scale, and is not merged with another.
const LARGE: f32 = 65536.0;

fn is_moderate(number: f32) -> bool {
    (1.0 / LARGE..=LARGE).contains(&number.abs())
}

/// An operand, and whether nothing else uses it.
#[derive(Clone, Copy)]
struct Operand(Node, bool);

fn as_term(graph: &Graph, Operand(node, is_only_use): Operand) -> Term {
    let term = graph.term(node);
    let is_negation = term.coefficient == -1.0 && term.factors.len() == 1;
    let is_small = term.factors.len() <= MOST / 2;
    if term.factors.is_empty() || is_negation || is_only_use && is_small {
        return term;
    }
    Term {
        coefficient: 1.0,
        factors: [node][..].into(),
    }
}

fn multiply(graph: &mut Graph, operands: [Operand; 2]) -> Node {
    let [a, b] = operands.map(|it| as_term(graph, it));
    let mut coefficient = a.coefficient * b.coefficient;
    let both = [a.coefficient, b.coefficient];
    if both.iter().all(|it| it.abs() != 1.0) {
        if !both.into_iter().all(is_moderate) {
            return graph.binary(Binary::Mul, operands[0].0, operands[1].0);
        }
        // Such as the guest's turns for an angle, and the host's radians for those.
        if (coefficient.abs() - 1.0).abs() <= f32::EPSILON {
            coefficient = coefficient.signum();
        }
    }
    graph.product(Term {
        coefficient,
        factors: a.factors.into_iter().chain(b.factors).collect(),
    })
}

fn add(graph: &mut Graph, operands: [(Operand, f32); 2]) -> Node {
    let mut terms = Lanes::new();
    for (Operand(node, is_only_use), sign) in operands {
        let own = graph.terms(node);
        let is_plain = own
            .iter()
            .filter_map(|&it| graph.as_float(it))
            .all(|it| it.abs() <= LARGE);
        let own = if is_only_use && is_plain && own.len() <= MOST / 2 {
            own
        } else {
            [node][..].into()
        };
        for term in own {
            let term = as_term(graph, Operand(term, is_only_use)).times(sign);
            terms.push(graph.product(term));
        }
    }
    graph.sum(&terms)
}

pub fn flatten(program: &mut Program) {
    let uses = program.prune();
    program.rewrite(&uses, |graph, old, data| {
        if data.ty != Type::FLOAT || data.is_exact {
            return graph.add(data);
        }
        let is_only_use = |mut node: Node| {
            while let Some([negated]) = graph.made_by(node, Op::Neg).filter(|_| uses.of(node) == 1)
            {
                node = negated;
            }
            uses.of(node) == 1
        };
        let operands = Vec::from_iter(
            graph[old]
                .args
                .iter()
                .zip(&data.args)
                .map(|(&old, &new)| Operand(new, is_only_use(old))),
        );
        match (data.op, &operands[..]) {
            (Op::Neg, &[a]) => graph.product(as_term(graph, a).times(-1.0)),
            (Op::Binary(Binary::Add), &[a, b]) => add(graph, [(a, 1.0), (b, 1.0)]),
            (Op::Binary(Binary::Sub), &[a, b]) => add(graph, [(a, 1.0), (b, -1.0)]),
            (Op::Binary(Binary::Mul), &[a, b]) => multiply(graph, [a, b]),
            (Op::Binary(Binary::Div), &[a, b]) => {
                let reciprocal = match graph.made_by(b.0, Op::Reciprocal) {
                    Some([value]) => return multiply(graph, [a, Operand(value, false)]),
                    None => graph.add(Data::new(Op::Reciprocal, Type::FLOAT, &[b.0])),
                };
                multiply(graph, [a, Operand(reciprocal, true)])
            }
            _ => graph.add(data),
        }
    });
}
