//! Recognises products with matrices of uniforms, whether those lie by columns or by rows.

use super::kinship::row_and_vector;
use crate::source::tree::{GlobalId, Graph, Kind, Lanes, Node, Op, Term};

/// A vector as the first lanes of a row of uniforms.
fn as_row(graph: &Graph, node: Node) -> Option<(GlobalId, u32)> {
    let (source, lanes) = graph.as_swizzle(node);
    match graph[source].op {
        Op::Row(id, row) if lanes.len() > 1 && lanes.iter().copied().eq(0..lanes.len() as u8) => {
            Some((id, row))
        }
        _ => None,
    }
}

/// Rows that follow each other, each times a scalar. It gives their product, and which terms those are.
pub fn matrix_product(graph: &mut Graph, terms: &[Node]) -> Option<(Node, Vec<usize>)> {
    let mut columns = Vec::new();
    for (at, &node) in terms.iter().enumerate() {
        let is_scaled = |it: &(Node, Term)| it.1.factors.iter().all(|&it| graph[it].ty.lanes == 1);
        let term = graph.opened(node);
        let column = term
            .factorings()
            .filter(is_scaled)
            .find_map(|(column, weight)| {
                let (source, lanes) = graph.as_swizzle(column);
                let Op::Row(block, row) = graph[source].op else {
                    return None;
                };
                (lanes.len() > 1).then_some(((block, lanes), row, weight, at))
            });
        columns.extend(column);
    }
    columns.sort_by_key(|it| (it.0.clone(), it.1));
    let runs = columns.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1);
    let run = runs
        .map(|it| &it[..it.len().min(4)])
        .find(|it| it.len() > 2)?;
    let ((block, lanes), row, ..) = &run[0];
    let ty = Kind::Float.times(usize::from(*lanes.iter().max()?).max(1) + 1);
    let matrix = graph.make(Op::Columns(*block, *row, run.len() as u8), ty, &[]);
    let weights = Lanes::from_iter(run.iter().map(|it| graph.product(it.2.clone())));
    let vector = graph.gather(&weights);
    let product = graph.make(Op::Transform, ty, &[matrix, vector]);
    Some((
        graph.swizzle(product, lanes),
        run.iter().map(|it| it.3).collect(),
    ))
}

/// The products of a vector with rows that follow each other.
pub fn transposed_product(graph: &mut Graph, parts: &[Node]) -> Option<Node> {
    let row = |&dot: &Node| {
        let (_, vector) = row_and_vector(graph, dot)?;
        Some((
            graph[dot]
                .args
                .iter()
                .find_map(|&it| as_row(graph, it).filter(|_| it != vector))?,
            vector,
        ))
    };
    let ((block, first), vector) = row(parts.first()?)?;
    let count = parts
        .iter()
        .zip(first..)
        .take_while(|&(it, at)| row(it) == Some(((block, at), vector)))
        .count();
    (count > 2).then(|| {
        let matrix = graph.make(
            Op::Columns(block, first, count as u8),
            graph[vector].ty,
            &[],
        );
        let product = graph.make(Op::Transform, Kind::Float.times(count), &[vector, matrix]);
        graph.make(
            Op::Construct,
            Kind::Float.times(
                count
                    + parts[count..]
                        .iter()
                        .map(|&it| usize::from(graph[it].ty.lanes))
                        .sum::<usize>(),
            ),
            &[&[product], &parts[count..]].concat(),
        )
    })
}
