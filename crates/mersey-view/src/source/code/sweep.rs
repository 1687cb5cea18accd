//! Drops the assignments that nothing reads, such as what a register held in the arm that has no use for
//! it, and the variable of a condition that only the next line tests.

use rustc_hash::FxHashSet;

use super::fuse::as_flag;
use super::{Line, reads, walk, walk_value};
use crate::source::tree::{Graph, Target, Var};

type Live = FxHashSet<Var>;

/// Takes `live` from behind some lines to before them. `around` is what is live anywhere in their loop.
fn sweep_block(graph: &mut Graph, lines: &mut Vec<Line>, live: &mut Live, around: &Live) {
    let mut kept = Vec::new();
    while let Some(mut line) = lines.pop() {
        match &mut line {
            Line::Assign(var, _) if !live.remove(var) => continue,
            Line::Jump(Target::Break | Target::Continue) => live.clone_from(around),
            Line::Jump(_) => live.clear(),
            Line::If(condition, [then, otherwise]) => {
                let mut other = live.clone();
                sweep_block(graph, then, live, around);
                sweep_block(graph, otherwise, &mut other, around);
                live.extend(other);
                if let (Some((flag, sense)), Some(&Line::Assign(var, value))) =
                    (as_flag(graph, *condition), lines.last())
                {
                    let mut is_needed = var != flag || live.contains(&flag);
                    walk_value(graph, value, &mut |it| is_needed |= graph[it].is_exact);
                    if !is_needed {
                        lines.pop();
                        *condition = if sense { value } else { graph.not(value) };
                    }
                }
            }
            Line::Loop(it) => {
                let mut inner = live.clone();
                walk(&it.body, &mut |line| {
                    inner.extend(line.values().into_iter().flat_map(|it| reads(graph, it.1)))
                });
                // Only what the loop carries comes from one turn to the next.
                let mut assigned = Live::default();
                walk(&it.body, &mut |line| {
                    assigned.extend(line.values().into_iter().filter_map(|it| it.0))
                });
                inner.retain(|var| {
                    live.contains(var) || !assigned.contains(var) || it.carried.contains(var)
                });
                live.clone_from(&inner);
                sweep_block(graph, &mut it.body, live, &inner);
            }
            _ => {}
        }
        live.extend(line.values().into_iter().flat_map(|it| reads(graph, it.1)));
        kept.push(line);
    }
    lines.extend(kept.into_iter().rev());
}

pub fn sweep(graph: &mut Graph, lines: &mut Vec<Line>) {
    sweep_block(graph, lines, &mut Live::default(), &Live::default());
}
