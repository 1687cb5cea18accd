//! From SSA to lines with variables, as they will be written.

mod coalesce;
mod declare;
mod fuse;
mod names;
mod schedule;
mod shape;
mod signs;
mod sweep;

pub use names::{CounterScope, Identifiers};
pub use signs::Signs;

use super::tree::{Graph, Move, Node, Program, Target, Var};

/// The values of a line are small trees, whose leaves may be variables.
#[derive(Clone, Debug, PartialEq)]
pub enum Line {
    /// If the next line assigns the variable, they are written as one.
    Declare(Var),
    Assign(Var, Node),
    Do(Node, Option<Var>),
    If(Node, [Vec<Line>; 2]),
    Loop(Box<Loop>),
    Jump(Target),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loop {
    /// The variables that go from one turn to the next.
    pub carried: Vec<Var>,
    pub start: Option<Move>,
    /// The variable of `start` belongs to the loop.
    pub declares: bool,
    /// What must hold before each turn.
    pub test: Option<Node>,
    pub step: Option<Move>,
    pub body: Vec<Line>,
    /// What must hold after each turn.
    pub repeats: Option<Node>,
}

impl Loop {
    /// The assignments of its head.
    pub fn moves(&self) -> impl Iterator<Item = Move> {
        self.start.into_iter().chain(self.step)
    }
}

impl Line {
    pub fn blocks(&self) -> &[Vec<Line>] {
        match self {
            Self::If(_, arms) => arms,
            Self::Loop(it) => std::slice::from_ref(&it.body),
            _ => &[],
        }
    }

    pub fn blocks_mut(&mut self) -> &mut [Vec<Line>] {
        match self {
            Self::If(_, arms) => arms,
            Self::Loop(it) => std::slice::from_mut(&mut it.body),
            _ => &mut [],
        }
    }

    /// Its own values, each with the variable that gets it.
    pub fn values(&self) -> Vec<(Option<Var>, Node)> {
        match *self {
            Self::Assign(var, value) => vec![(Some(var), value)],
            Self::Do(effect, result) => vec![(result, effect)],
            Self::If(condition, _) => vec![(None, condition)],
            Self::Loop(ref it) => {
                let tests = it.test.into_iter().chain(it.repeats).map(|it| (None, it));
                it.moves()
                    .map(|it| (Some(it.0), it.1))
                    .chain(tests)
                    .collect()
            }
            Self::Declare(_) | Self::Jump(_) => Vec::new(),
        }
    }
}

/// Visits each line, before those within it.
pub fn walk<'a>(lines: &'a [Line], visit: &mut impl FnMut(&'a Line)) {
    for line in lines {
        visit(line);
        line.blocks().iter().for_each(|it| walk(it, visit));
    }
}

/// Visits each node of a line's value.
pub fn walk_value(graph: &Graph, node: Node, visit: &mut impl FnMut(Node)) {
    visit(node);
    graph[node]
        .args
        .iter()
        .for_each(|&it| walk_value(graph, it, visit));
}

/// The variables that a line's value reads.
fn reads(graph: &Graph, value: Node) -> Vec<Var> {
    let mut vars = Vec::new();
    walk_value(graph, value, &mut |it| vars.extend(graph.as_var(it)));
    vars
}

pub fn lines(program: &mut Program) -> Vec<Line> {
    let mut lines = schedule::schedule(program);
    coalesce::coalesce(&mut program.graph, &mut lines);
    fuse::fuse(&program.graph, &mut lines);
    sweep::sweep(&mut program.graph, &mut lines);
    shape::shape(&mut program.graph, &mut lines);
    declare::declare(&program.graph, &mut lines);
    lines
}
