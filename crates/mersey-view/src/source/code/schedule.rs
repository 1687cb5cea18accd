//! Decides which values get a variable, and where.
//!
//! A value is written out where it is used, unless it is used twice, makes its line too long, or would see
//! other memory or other invocations there. Its variable is then assigned as late as its uses allow, but
//! outside any loop that it does not depend on.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Line, Loop, reads};
use crate::source::tree::{
    Binary, Block, Data, ImageOp, Lanes, Move, Nature, Node, Op, Order, Point, Program, Statement,
    Target, Type, Uses, Var,
};

/// The most operands and operators in one line. That many fill about 100 columns.
const LINE: u32 = 24;
/// From this size on, a value is worth a variable outside a loop.
const WORTH_HOISTING: u32 = 6;

#[derive(Clone, Copy, Default)]
struct Fate {
    /// How often it would be written out.
    times: u32,
    size: u32,
    is_named: bool,
    /// What is written out for it includes an exact operation.
    is_exact: bool,
    /// How many of its parts have a deadline, if nothing that it depends on comes later.
    urgent: u32,
    /// It lies in an arm of `?:`, or behind `&&` or `||`.
    is_conditional: bool,
    point: Option<Point>,
    /// What its uses write.
    written: Option<Node>,
}

struct Scheduler<'a> {
    program: &'a mut Program,
    uses: Uses,
    fates: SecondaryMap<Node, Fate>,
    assignments: SecondaryMap<Point, Vec<Line>>,
}

impl Scheduler<'_> {
    /// Whether it is no longer than a name for it would be.
    fn is_slight(&self, node: Node) -> bool {
        let graph = &self.program.graph;
        let data = &graph[node];
        match (data.op, &data.args[..]) {
            // No variable can hold an effect, an image or a matrix.
            _ if data.ty == Type::VOID => true,
            (Op::Atomic(..) | Op::Columns(..), _) => true,
            (Op::Load(_), args) => data.at.is_none() && args.len() < 2,
            (Op::Product, &[sign, _]) => graph.as_float(sign) == Some(-1.0),
            (Op::Construct, parts) => parts.len() == 1 || graph.is_literal(node),
            // So that a counter's step can go in the head of its loop.
            (Op::Binary(Binary::Add), &[a, b]) => {
                graph.as_var(a).is_some() && graph.as_bits(b).is_some() && !data.is_exact
            }
            (op, args) => {
                args.is_empty() && data.at.is_none()
                    || matches!(
                        op,
                        Op::Var(_) | Op::Swizzle(_) | Op::Reciprocal | Op::Neg | Op::Not
                    )
            }
        }
    }

    /// Whether it depends on which invocations are there.
    fn is_convergent(data: &Data) -> bool {
        match data.op {
            Op::Call(function) => {
                matches!(function.nature(), Nature::Derivative | Nature::Convergent)
            }
            op => matches!(op, Op::Image(ImageOp::Sample | ImageOp::QueryLod, _)),
        }
    }

    /// The statement that it must not be put off beyond.
    fn deadline(&self, data: &Data) -> Option<Point> {
        match data.op {
            Op::Var(_) => None,
            Op::Load(id) if !self.program.globals[id].may_change() => None,
            _ => data.at,
        }
    }

    fn name_repeated(&mut self) {
        for value in self.program.statements.values().flat_map(Statement::values) {
            self.fates[value].times += 1;
        }
        for node in self.uses.live().rev() {
            let times = self.fates[node].times;
            self.fates[node].is_named = times > 1 && !self.is_slight(node);
            let each = if self.fates[node].is_named {
                1
            } else {
                times.min(2)
            };
            self.program.graph[node]
                .args
                .iter()
                .for_each(|&it| self.fates[it].times += each);
        }
    }

    fn name_large(&mut self) {
        let (graph, fates) = (&self.program.graph, &mut self.fates);
        for node in self.uses.live() {
            let data = &graph[node];
            // `precise` only reaches what is assigned, and stops at an index or a swizzle.
            if matches!(
                data.op,
                Op::Swizzle(_) | Op::Load(_) | Op::Store(..) | Op::Atomic(..) | Op::Image(..)
            ) {
                for &arg in &data.args {
                    let fate = &mut fates[arg];
                    fate.is_named |= fate.is_exact;
                }
            }
            let own = match data.op {
                Op::Swizzle(_) | Op::Sum | Op::Product | Op::Reciprocal => 0,
                Op::Image(..) => 4,
                Op::Call(_) | Op::Cast | Op::Member(..) | Op::Matrix(..) => 2,
                _ => 1,
            };
            loop {
                let inner =
                    Lanes::from_iter(data.args.iter().copied().filter(|&it| !fates[it].is_named))
                        .into_iter();
                fates[node].is_exact = data.is_exact || inner.clone().any(|it| fates[it].is_exact);
                let size = own
                    + data.args.len() as u32
                    + inner
                        .clone()
                        .map(|it| fates[it].size.saturating_sub(1))
                        .sum::<u32>();
                fates[node].size = size;
                match inner
                    .max_by_key(|&it| fates[it].size)
                    .filter(|&it| size > LINE && fates[it].size > LINE / 3 && data.ty != Type::VOID)
                {
                    Some(largest) => fates[largest].is_named = true,
                    None => break,
                }
            }
        }
        for statement in self.program.statements.values() {
            if let Statement::If(condition, _) = *statement {
                fates[condition].is_named |= fates[condition].is_exact;
            }
        }
    }

    fn place(&mut self) {
        let order = Order::of(self.program, &self.uses);
        let used_at = |fate: &mut Fate, point| {
            fate.point = Some(fate.point.map_or(point, |it| order.before_both(it, point)))
        };
        for (point, statement) in &self.program.statements {
            statement
                .values()
                .for_each(|it| used_at(&mut self.fates[it], point));
        }
        for node in self.uses.live() {
            let data = &self.program.graph[node];
            let parts = data
                .args
                .iter()
                .filter(|&&it| !self.fates[it].is_named && order.ready(it) == order.ready(node));
            self.fates[node].urgent = parts
                .map(|&it| self.fates[it].urgent)
                .fold(self.deadline(data).is_some().into(), u32::saturating_add);
        }
        for node in self.uses.live().rev() {
            let (data, mut fate, ready) = (
                &self.program.graph[node],
                self.fates[node],
                order.ready(node),
            );
            let mut point = fate.point.expect("it is used");
            if let Some(deadline) = self.deadline(data) {
                fate.is_named |=
                    point != deadline || fate.is_conditional && Self::is_convergent(data);
                point = deadline;
            } else if point != ready && fate.urgent > 1 && !self.is_slight(node) {
                // One variable for it spares one for each of those parts.
                (fate.is_named, point) = (true, ready);
            }
            let is_before = |it: &Point| order.position(ready) <= order.position(*it);
            while let Some(outer) = order.innermost_loop(point).filter(is_before)
                && (fate.is_named
                    || fate.size >= WORTH_HOISTING
                        && !self.is_slight(node)
                        && !self.program.graph.is_literal(node))
            {
                (fate.is_named, point) = (true, outer);
            }
            // It is used both in the loop that makes it and behind that.
            if fate.is_named && !is_before(&point) {
                point = ready;
            }
            fate.point = Some(point);
            self.fates[node] = fate;
            let chooses =
                data.op == Op::Select || data.ty == Type::BOOL && matches!(data.op, Op::Binary(_));
            for (at, &arg) in data.args.iter().enumerate() {
                used_at(&mut self.fates[arg], point);
                self.fates[arg].is_conditional |=
                    fate.is_conditional && !fate.is_named || chooses && at > 0;
            }
        }
    }

    fn variable(&mut self, var: Var) -> Node {
        self.program
            .graph
            .insert(Data::new(Op::Var(var), self.program.vars[var], &[]))
    }

    fn written(&self, node: Node) -> Node {
        self.fates[node].written.expect("arguments come first")
    }

    fn assign(&mut self) {
        for node in Vec::from_iter(self.uses.live()) {
            let (old, fate) = (&self.program.graph[node], self.fates[node]);
            let data = Data {
                at: None,
                ..old.with_args(old.args.iter().map(|&it| self.written(it)).collect())
            };
            let (ty, is_nameless) = (
                data.ty,
                data.ty == Type::VOID || matches!(data.op, Op::Columns(..)),
            );
            let is_part = matches!(data.op, Op::Swizzle(_))
                && self.program.graph.as_var(data.args[0]).is_some();
            let mut value = self.program.graph.replacing(node).insert(data);
            if let (true, Some(point)) = (fate.is_named && !is_nameless && !is_part, fate.point) {
                let var = self.program.vars.push(ty);
                self.assignments[point].push(Line::Assign(var, value));
                value = self.variable(var);
            }
            self.fates[node].written = Some(value);
        }
    }

    /// Moves one after another, each before any that overwrites what it reads.
    fn in_sequence(&mut self, moves: &[Move], lines: &mut Vec<Line>) {
        let with_reads = |&(var, value): &Move| {
            (
                var,
                self.written(value),
                reads(&self.program.graph, self.written(value)),
            )
        };
        let mut pending = Vec::from_iter(moves.iter().map(with_reads));
        let mut readers = FxHashMap::<Var, u32>::default();
        for (var, _, read) in &mut pending {
            read.retain(|it| it != var);
            read.iter()
                .for_each(|&it| *readers.entry(it).or_default() += 1);
        }
        while !pending.is_empty() {
            let free = pending
                .iter()
                .position(|it| readers.get(&it.0).is_none_or(|&it| it == 0));
            let at = free
                .or(pending.iter().position(|it| !it.2.is_empty()))
                .expect("something reads it");
            let (var, value, read) = pending.remove(at);
            read.iter()
                .for_each(|&it| *readers.entry(it).or_default() -= 1);
            let target = if free.is_some() {
                var
            } else {
                self.program.vars.push(self.program.vars[var])
            };
            lines.push(Line::Assign(target, value));
            if target != var {
                pending.push((var, self.variable(target), Vec::new()));
            }
        }
    }

    fn lines(&mut self, block: &Block) -> Vec<Line> {
        let mut lines = Vec::new();
        for &point in block {
            lines.append(&mut self.assignments[point]);
            let statement = std::mem::take(&mut self.program.statements[point]);
            self.in_sequence(statement.moves(), &mut lines);
            lines.push(match statement {
                Statement::Nothing | Statement::Jump(Target::Merge, _) => continue,
                Statement::Do(effect, result) => Line::Do(self.written(effect), result),
                Statement::If(condition, arms) => Line::If(
                    self.written(condition),
                    arms.each_ref().map(|it| self.lines(it)),
                ),
                Statement::Loop(moves, body) => {
                    let carried = moves.iter().map(|it| it.0).collect();
                    Line::Loop(Box::new(Loop {
                        carried,
                        body: self.lines(&body),
                        ..Loop::default()
                    }))
                }
                Statement::Jump(target, _) => Line::Jump(target),
            });
        }
        lines
    }
}

/// It takes the program's statements.
pub fn schedule(program: &mut Program) -> Vec<Line> {
    let (uses, (fates, assignments)) = (program.prune(), Default::default());
    let mut scheduler = Scheduler {
        program,
        uses,
        fates,
        assignments,
    };
    scheduler.name_repeated();
    scheduler.name_large();
    scheduler.place();
    scheduler.assign();
    let body = std::mem::take(&mut scheduler.program.body);
    scheduler.lines(&body)
}
