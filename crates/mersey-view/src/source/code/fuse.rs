//! Joins two `if`s on one condition, which is how a guest that masks lanes says `else`.
//!
//! `if (c) { a } if (!c) { b }` becomes `if (c) { a } else { b }`.

use super::{Line, walk};
use crate::source::tree::{Graph, Node, Op, Var};

/// The variable that a condition is or negates, and whether it is the first.
pub fn as_flag(graph: &Graph, condition: Node) -> Option<(Var, bool)> {
    match graph.made_by(condition, Op::Not) {
        Some([flag]) => Some((graph.as_var(flag)?, false)),
        None => Some((graph.as_var(condition)?, true)),
    }
}

/// Moves the arms of `second` to the end of those of `first`, if both take the same way.
fn join(graph: &Graph, first: &mut Line, second: &mut Line) -> Option<()> {
    let (Line::If(earlier, arms), Line::If(later, rests)) = (first, second) else {
        return None;
    };
    let ((flag, sense), (other, other_sense)) =
        (as_flag(graph, *earlier)?, as_flag(graph, *later)?);
    (flag == other).then_some(())?;
    let mut is_stable = arms
        .iter()
        .all(|it| !matches!(it.last(), Some(Line::Jump(_))));
    arms.iter().for_each(|arm| {
        walk(arm, &mut |it| {
            is_stable &= it.values().iter().all(|it| it.0 != Some(flag))
        })
    });
    is_stable.then_some(())?;
    if sense != other_sense {
        rests.reverse();
    }
    for (arm, rest) in arms.iter_mut().zip(rests) {
        arm.append(rest);
    }
    Some(())
}

pub fn fuse(graph: &Graph, lines: &mut Vec<Line>) {
    // The first `if` of a run is searched again for each that joins it.
    const LONGEST_RUN: usize = 8;
    let mut run = 0;
    lines.dedup_by(|second, first| {
        run = if run < LONGEST_RUN && join(graph, first, second).is_some() {
            run + 1
        } else {
            0
        };
        run > 0
    });
    lines
        .iter_mut()
        .flat_map(Line::blocks_mut)
        .for_each(|it| fuse(graph, it));
}
