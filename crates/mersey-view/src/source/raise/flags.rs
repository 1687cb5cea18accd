//! Jump threading: a flag that is set only to be tested becomes the jump that it stands for.
//!
//! `if (a) { f = true; } else { f = b; } if (f) break;` becomes `if (a) break; if (b) break;`, and a flag
//! that only takes control out of several loops to the shader's end becomes `return`.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::source::tree::{
    Block, Graph, Move, Node, Op, Order, Point, Program, Statement, Target, Var,
};

/// The most values that are rebuilt to see what a flag decides.
const BUDGET: u32 = 64;

/// Sees values as they are on one way to a test.
struct Way<'a> {
    moves: &'a FxHashMap<Var, Node>,
    /// What is read at these points is not there yet.
    skipped: &'a [Point],
    /// No value below this depends on the moves.
    first: Node,
    budget: u32,
}

impl Way<'_> {
    fn see(&mut self, graph: &mut Graph, node: Node) -> Option<Node> {
        if node < self.first {
            return Some(node);
        }
        self.budget = self.budget.checked_sub(1)?;
        let data = graph[node].clone();
        match data.op {
            Op::Var(var) if let Some(&value) = self.moves.get(&var) => Some(value),
            _ if data.at.is_some_and(|it| self.skipped.contains(&it)) => None,
            _ => {
                let args = data
                    .args
                    .iter()
                    .map(|&it| self.see(graph, it))
                    .collect::<Option<_>>()?;
                Some(graph.add(data.with_args(args)))
            }
        }
    }
}

struct Threader<'a> {
    program: &'a mut Program,
    /// The value of each phi.
    phis: SecondaryMap<Var, Option<Node>>,
    order: Order,
    /// The position of the last statement that needs a value from each point.
    needed_until: SecondaryMap<Point, u32>,
}

impl Threader<'_> {
    /// The jumps in some lines that go to the end of the statement which holds those.
    fn arrivals(&self, block: &Block, target: Target, found: &mut Vec<Point>) {
        for &point in block {
            match &self.program.statements[point] {
                Statement::Jump(to, _) if *to == target => found.push(point),
                Statement::If(_, arms) if target == Target::Break => {
                    arms.iter().for_each(|it| self.arrivals(it, target, found))
                }
                _ => {}
            }
        }
    }

    /// The jump that some statements come to without doing anything.
    fn only_jump(&self, block: &[Point]) -> Option<(Target, &[Move])> {
        match block
            .iter()
            .map(|&it| &self.program.statements[it])
            .find(|it| !matches!(it, Statement::Nothing))?
        {
            Statement::Jump(target, moves) => Some((*target, moves)),
            _ => None,
        }
    }

    /// Sends a jump straight to where `test`, which comes next, would. `ends` says that the shader ends
    /// behind that.
    fn thread(
        &mut self,
        jump: Point,
        (test, passed): (Point, &[Point]),
        ends: bool,
        may_leave: impl Fn(Target) -> bool,
    ) -> Option<()> {
        let Statement::If(condition, _) = &self.program.statements[test] else {
            return None;
        };
        let condition = *condition;
        let moves = FxHashMap::from_iter(self.program.statements[jump].moves().iter().copied());
        let first = moves.keys().filter_map(|&it| self.phis[it]).min()?;
        let mut way = Way {
            moves: &moves,
            skipped: passed,
            first,
            budget: BUDGET,
        };
        let decided = way.see(&mut self.program.graph, condition)?;
        let arm = &self.program.statements[test].blocks()
            [usize::from(self.program.graph.as_bits(decided)? == 0)];
        let (target, mut taken) = match self.only_jump(arm)? {
            (Target::Merge, _) if ends => (Target::Return, Vec::new()),
            (target, moves) if may_leave(target) && arm.len() == 1 => (target, moves.to_vec()),
            _ => return None,
        };
        for (_, value) in &mut taken {
            way.budget = BUDGET;
            *value = way.see(&mut self.program.graph, *value)?;
        }
        self.program.statements[jump] = Statement::Jump(target, taken);
        Some(())
    }

    /// `ends` says that the shader ends behind the block. `last` is the last point of the loop around.
    fn thread_block(&mut self, block: &Block, mut ends: bool, last: Option<Point>) {
        let mut next = None;
        for (at, &point) in block.iter().enumerate().rev() {
            let statement = self.program.statements[point].clone();
            let (target, inner) = match &statement {
                Statement::Nothing => continue,
                Statement::Jump(target, _) => {
                    ends = *target == Target::Return || *target == Target::Merge && ends;
                    continue;
                }
                Statement::Loop(_, body) => (Target::Break, body.last().copied()),
                _ => (Target::Merge, last),
            };
            let mut jumps = Vec::new();
            statement
                .blocks()
                .iter()
                .for_each(|it| self.arrivals(it, target, &mut jumps));
            for (jump, (test, ends)) in jumps.into_iter().filter_map(|it| Some((it, next?))) {
                // A new way out of the loop must not pass by a value that is needed behind it.
                let passed = block[at + 1..]
                    .iter()
                    .take_while(|&&it| it != test)
                    .chain([&test]);
                let exits = self.program.statements[test]
                    .blocks()
                    .iter()
                    .map(|it| &it[0]);
                let passed = Vec::from_iter(passed.chain(exits).copied());
                let stays = passed.iter().all(|&it| {
                    Some(self.needed_until[it]) <= last.map(|it| self.order.position(it))
                });
                self.thread(jump, (test, &passed), ends, |to| match to {
                    Target::Return | Target::Kill => true,
                    Target::Break => target == Target::Merge && stays,
                    Target::Continue => target == Target::Merge,
                    Target::Merge => false,
                });
            }
            statement
                .blocks()
                .iter()
                .for_each(|it| self.thread_block(it, ends && target == Target::Merge, inner));
            (next, ends) = (Some((point, ends)), false);
        }
    }
}

/// Replaces each phi that is left with one source.
fn propagate(program: &mut Program) {
    let (uses, sources) = (program.prune(), program.sources());
    let mut replaced = SecondaryMap::<Node, Option<Node>>::new();
    program.rewrite(&uses, |graph, old, data| {
        let only = graph.as_var(old).and_then(|it| sources[it].split_first());
        let only = only.filter(|(first, rest)| rest.iter().all(|it| it == *first));
        let known =
            only.and_then(|it| replaced[*it.0].or(graph.is_literal(*it.0).then_some(*it.0)));
        *replaced[old].insert(known.unwrap_or_else(|| graph.add(data)))
    });
}

pub fn thread(program: &mut Program) {
    let uses = program.prune();
    let (order, mut last_uses) = (Order::of(program, &uses), SecondaryMap::<Node, u32>::new());
    for (point, statement) in &program.statements {
        statement
            .values()
            .for_each(|it| last_uses[it] = last_uses[it].max(order.position(point)));
    }
    let (mut phis, mut needed_until) = (SecondaryMap::new(), SecondaryMap::<Point, u32>::new());
    for node in uses.live().rev() {
        let (data, last) = (&program.graph[node], last_uses[node]);
        data.args
            .iter()
            .for_each(|&it| last_uses[it] = last_uses[it].max(last));
        data.at
            .into_iter()
            .for_each(|it| needed_until[it] = needed_until[it].max(last));
        program
            .graph
            .as_var(node)
            .into_iter()
            .for_each(|var| phis[var] = Some(node));
    }
    let body = program.body.clone();
    Threader {
        program,
        phis,
        order,
        needed_until,
    }
    .thread_block(&body, true, None);
    propagate(program);
}
