//! Gives statements the shapes that people write: `for`, `while`, `do`, `?:`, and no jump to where control
//! would go anyway.

use cranelift_entity::SecondaryMap;

use super::{Line, Loop, reads, walk_value};
use crate::source::tree::{Binary, Data, Graph, Move, Nature, Node, Op, Sign, Target, Type, Var};

/// The most nodes in a `?:` that stands for an `if`.
const CHOICE: usize = 16;

/// The condition under which a line does nothing but leave its loop.
fn as_exit(line: &Line) -> Option<Node> {
    match line {
        Line::If(condition, [then, otherwise])
            if *then == [Line::Jump(Target::Break)] && otherwise.is_empty() =>
        {
            Some(*condition)
        }
        _ => None,
    }
}

/// The place of an assignment to `var` among the assignments that end some lines, if it can be the last.
fn last_assignment(graph: &Graph, lines: &[Line], var: Var) -> Option<(usize, Node)> {
    let mut later = Vec::new();
    for (at, line) in lines.iter().enumerate().rev() {
        let &Line::Assign(assigned, value) = line else {
            return None;
        };
        let read = reads(graph, value);
        if assigned == var {
            return (!read.iter().any(|it| later.contains(it))).then_some((at, value));
        }
        if read.contains(&var) {
            return None;
        }
        later.push(assigned);
    }
    None
}

/// Calls `visit` with each block that ends in a `continue` of this loop, without that.
fn turns(lines: &mut Vec<Line>, visit: &mut impl FnMut(&mut Vec<Line>)) {
    for line in lines.iter_mut().filter(|it| matches!(it, Line::If(..))) {
        line.blocks_mut().iter_mut().for_each(|it| turns(it, visit));
    }
    if let Some(jump) = lines.pop_if(|it| *it == Line::Jump(Target::Continue)) {
        visit(lines);
        lines.push(jump);
    }
}

/// Takes out the step of a counter, if every turn ends with the same.
fn take_step(graph: &Graph, body: &mut Vec<Line>, counter: Var) -> Option<Move> {
    let mut steps = Vec::new();
    turns(body, &mut |it| {
        steps.push(last_assignment(graph, it, counter).map(|it| it.1))
    });
    let step = steps.first().copied()??;
    let is_step = matches!(graph[step].op, Op::Binary(_) | Op::Sum | Op::Product)
        && graph[step]
            .args
            .iter()
            .any(|&it| graph.as_var(it) == Some(counter))
        && graph[step].ty.lanes == 1
        && !graph[step].is_exact;
    (is_step && steps.iter().all(|&it| it == Some(step))).then(|| {
        turns(body, &mut |it| {
            _ = last_assignment(graph, it, counter).map(|(at, _)| it.remove(at))
        });
        (counter, step)
    })
}

/// Drops the jumps to a target that end some lines.
fn drop_last_jumps(graph: &mut Graph, lines: &mut Vec<Line>, target: Target) {
    lines.pop_if(|it| *it == Line::Jump(target));
    if let Some(Line::If(condition, mut arms)) = lines.pop_if(|it| matches!(it, Line::If(..))) {
        arms.iter_mut()
            .for_each(|it| drop_last_jumps(graph, it, target));
        lines.extend(shape_if(graph, condition, arms));
    }
}

/// A compiler tests `i + 1 < n` at the end, where the source tested `i < n` at the start. This gives the
/// source's test, if the first turn is sure to pass it.
fn unrotated(graph: &mut Graph, goes_on: Node, (_, start): Move, (_, step): Move) -> Option<Node> {
    let test = graph[goes_on].clone();
    let (Op::Compare(_), &[next, bound]) = (test.op, &test.args[..]) else {
        return None;
    };
    let [counter, stride] = graph.made_by(step, Op::Binary(Binary::Add))?;
    let (start, bound, stride) = (
        graph.as_uint(start)?,
        graph.as_uint(bound)?,
        graph.as_uint(stride)?,
    );
    let bound = match next {
        _ if next == step => bound,
        _ if next == counter && test.sign == Sign::Either => bound.wrapping_add(stride),
        _ => return None,
    };
    let [start, bound] = [start, bound].map(|it| graph.uint(it));
    let [first, each] =
        [start, counter].map(|it| graph.add(test.with_args([it, bound][..].into())));
    (graph.as_bits(first) == Some(1)).then_some(each)
}

/// `before` are the lines that lead to the loop. `is_local` tells a variable that nothing behind it reads.
fn shape_loop(
    graph: &mut Graph,
    it: &mut Loop,
    before: &mut Vec<Line>,
    is_local: &impl Fn(Var) -> bool,
) {
    if let Some(leaves) = it.body.first().and_then(as_exit) {
        it.test = Some(graph.not(leaves));
        it.body.remove(0);
    }
    let mut ends = 0;
    turns(&mut it.body, &mut |_| ends += 1);
    let tested = it.test.map(|test| reads(graph, test));
    let counters = it
        .carried
        .iter()
        .filter(|var| tested.as_ref().is_none_or(|it| it.contains(var)));
    let counts = |graph: &Graph, body: &[Line], var| {
        let step = body
            .split_last()
            .and_then(|it| last_assignment(graph, it.1, var));
        step.is_some_and(|it| graph[it.1].ty == Type::UINT && graph.as_offset(it.1).1 != 0)
    };
    let candidates = Vec::from_iter(
        counters
            .copied()
            .filter(|&var| tested.is_some() || counts(graph, &it.body, var)),
    );
    it.step = candidates
        .into_iter()
        .find_map(|var| take_step(graph, &mut it.body, var));
    if let Some((counter, _)) = it.step
        && let Some((at, value)) = last_assignment(graph, before, counter)
    {
        before.remove(at);
        it.start = Some((counter, value));
    }
    let has_one_end = ends == 1 && it.body.last() == Some(&Line::Jump(Target::Continue));
    drop_last_jumps(graph, &mut it.body, Target::Continue);
    let Some(leaves) = it
        .body
        .last()
        .filter(|_| has_one_end && it.test.is_none())
        .and_then(as_exit)
    else {
        return;
    };
    let goes_on = graph.not(leaves);
    match (it.start, it.step) {
        (Some(start), Some(step)) if is_local(start.0) => {
            it.test = unrotated(graph, goes_on, start, step)
        }
        (_, None) => it.repeats = Some(goes_on),
        _ => {}
    }
    if it.test.or(it.repeats).is_some() {
        it.body.pop();
    }
}

fn is_choice(graph: &Graph, values: [Node; 3]) -> bool {
    let (mut size, mut is_convergent) = (0, false);
    let mut visit = |node| {
        size += 1;
        let Data { op, .. } = graph[node];
        is_convergent |= matches!(op, Op::Image(..))
            || matches!(op, Op::Call(it) if matches!(it.nature(), Nature::Derivative | Nature::Convergent));
    };
    values
        .into_iter()
        .for_each(|it| walk_value(graph, it, &mut visit));
    size <= CHOICE && !is_convergent
}

fn shape_if(graph: &mut Graph, condition: Node, [then, otherwise]: [Vec<Line>; 2]) -> Vec<Line> {
    let leaves = |lines: &[Line]| matches!(lines.last(), Some(Line::Jump(_)));
    vec![match (&then[..], &otherwise[..]) {
        _ if let Some(holds) = graph.as_bits(condition) => {
            return if holds != 0 { then } else { otherwise };
        }
        ([], []) => return Vec::new(),
        ([], _) => Line::If(graph.not(condition), [otherwise, then]),
        (_, [_, ..]) if leaves(&then) => {
            return [Line::If(condition, [then, Vec::new()])]
                .into_iter()
                .chain(otherwise)
                .collect();
        }
        _ if leaves(&otherwise) => {
            return [Line::If(graph.not(condition), [otherwise, Vec::new()])]
                .into_iter()
                .chain(then)
                .collect();
        }
        (&[Line::Assign(var, a)], &[Line::Assign(other, b)])
            if var == other && is_choice(graph, [condition, a, b]) =>
        {
            Line::Assign(var, graph.make(Op::Select, graph[a].ty, &[condition, a, b]))
        }
        (_, [_, ..]) if let Some([opposite]) = graph.made_by(condition, Op::Not) => {
            Line::If(opposite, [otherwise, then])
        }
        _ => Line::If(condition, [then, otherwise]),
    }]
}

/// Goes from the last line to the first, and marks in `is_read` what it has passed.
fn shape_block(graph: &mut Graph, lines: &mut Vec<Line>, is_read: &mut SecondaryMap<Var, bool>) {
    let mut shaped = Vec::new();
    while let Some(mut line) = lines.pop() {
        if let Line::Loop(it) = &mut line {
            let local = Vec::from_iter(it.carried.iter().copied().filter(|&var| !is_read[var]));
            // The next turn reads what the loop carries.
            it.carried.iter().for_each(|&var| is_read[var] = true);
            shape_block(graph, &mut it.body, is_read);
            shape_loop(graph, it, lines, &|var| local.contains(&var));
        } else {
            line.blocks_mut()
                .iter_mut()
                .rev()
                .for_each(|it| shape_block(graph, it, is_read));
        }
        line.values()
            .into_iter()
            .flat_map(|it| reads(graph, it.1))
            .for_each(|var| is_read[var] = true);
        match line {
            Line::If(condition, arms) => {
                shaped.extend(shape_if(graph, condition, arms).into_iter().rev())
            }
            line => shaped.push(line),
        }
    }
    lines.extend(shaped.into_iter().rev());
}

pub fn shape(graph: &mut Graph, lines: &mut Vec<Line>) {
    shape_block(graph, lines, &mut SecondaryMap::new());
    drop_last_jumps(graph, lines, Target::Return);
}
