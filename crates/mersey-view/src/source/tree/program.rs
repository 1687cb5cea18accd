//! Statements, and what passes do to all values at once.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use mersey::HostStage;
use rspirv::spirv::ExecutionMode;

use super::{Data, Global, GlobalId, Graph, Member, MemberId, Node, Op, Point, Type, Var};

/// The moves of one statement happen at once.
pub type Move = (Var, Node);

/// Its last statement is a jump, unless control cannot get that far.
pub type Block = Vec<Point>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The end of the innermost `if`.
    Merge,
    Break,
    Continue,
    Return,
    Kill,
}

#[derive(Clone, Debug, Default)]
pub enum Statement {
    /// What is left of one that went away, since values may refer to its point.
    #[default]
    Nothing,
    Do(Node, Option<Var>),
    If(Node, [Block; 2]),
    /// The first values of its phis, and its body.
    Loop(Vec<Move>, Block),
    Jump(Target, Vec<Move>),
}

impl Statement {
    pub fn blocks(&self) -> &[Block] {
        match self {
            Self::If(_, arms) => arms,
            Self::Loop(_, body) => std::slice::from_ref(body),
            _ => &[],
        }
    }

    pub fn moves(&self) -> &[Move] {
        match self {
            Self::Loop(moves, _) | Self::Jump(_, moves) => moves,
            _ => &[],
        }
    }

    pub fn moves_mut(&mut self) -> Option<&mut Vec<Move>> {
        match self {
            Self::Loop(moves, _) | Self::Jump(_, moves) => Some(moves),
            _ => None,
        }
    }

    /// Its effect or its condition.
    pub fn operand(&self) -> Option<Node> {
        match *self {
            Self::Do(node, _) | Self::If(node, _) => Some(node),
            _ => None,
        }
    }

    pub fn values(&self) -> impl Iterator<Item = Node> {
        self.operand()
            .into_iter()
            .chain(self.moves().iter().map(|it| it.1))
    }

    pub fn replace_values(&mut self, mut new: impl FnMut(Node) -> Node) {
        match self {
            Self::Do(node, _) | Self::If(node, _) => *node = new(*node),
            Self::Loop(moves, _) | Self::Jump(_, moves) => {
                moves.iter_mut().for_each(|it| it.1 = new(it.1))
            }
            Self::Nothing => {}
        }
    }
}

pub struct Program {
    pub stage: HostStage,
    pub modes: Vec<(ExecutionMode, Vec<u32>)>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub members: PrimaryMap<MemberId, Member>,
    pub graph: Graph,
    pub vars: PrimaryMap<Var, Type>,
    pub statements: PrimaryMap<Point, Statement>,
    pub body: Block,
}

/// How often each value is used, by statements and by values that are.
pub struct Uses(SecondaryMap<Node, u32>, usize);

impl Uses {
    pub fn of(&self, node: Node) -> u32 {
        self.0[node]
    }

    /// The values that are used, each after its arguments.
    pub fn live(&self) -> impl DoubleEndedIterator<Item = Node> {
        (0..self.1).map(Node::new).filter(|&it| self.of(it) > 0)
    }
}

impl Program {
    pub fn mode(&self, mode: ExecutionMode) -> Option<&[u32]> {
        Some(&self.modes.iter().find(|it| it.0 == mode)?.1)
    }

    /// What is moved to each phi, in the order of the statements.
    pub fn sources(&self) -> SecondaryMap<Var, Vec<Node>> {
        let mut sources = SecondaryMap::<_, Vec<_>>::new();
        for &(var, value) in self.statements.values().flat_map(Statement::moves) {
            sources[var].push(value);
        }
        sources
    }

    /// Counts uses, and drops the moves and the results that have none.
    pub fn prune(&mut self) -> Uses {
        let (sources, mut is_live) = (self.sources(), SecondaryMap::<Var, bool>::new());
        let mut counts = SecondaryMap::<Node, u32>::new();
        let mut pending = Vec::from_iter(self.statements.values().filter_map(Statement::operand));
        while let Some(node) = pending.pop() {
            counts[node] += 1;
            match self.graph[node].op {
                _ if counts[node] > 1 => {}
                Op::Var(var) if !std::mem::replace(&mut is_live[var], true) => {
                    pending.extend(&sources[var])
                }
                _ => pending.extend(&self.graph[node].args),
            }
        }
        for statement in self.statements.values_mut() {
            if let Some(moves) = statement.moves_mut() {
                moves.retain(|it| is_live[it.0]);
            } else if let Statement::Do(_, result) = statement {
                result.take_if(|it| !is_live[*it]);
            }
        }
        Uses(counts, self.graph.count())
    }

    /// Replaces each live value. `new` gets the old one, and its data with the new arguments.
    pub fn rewrite(&mut self, uses: &Uses, mut new: impl FnMut(&mut Graph, Node, Data) -> Node) {
        let mut replaced = SecondaryMap::<Node, Option<Node>>::new();
        let done = |it: Option<Node>| it.expect("arguments come first");
        for node in uses.live() {
            let old = &self.graph[node];
            let data = old.with_args(old.args.iter().map(|&it| done(replaced[it])).collect());
            replaced[node] = Some(new(self.graph.replacing(node), node, data));
        }
        for statement in self.statements.values_mut() {
            statement.replace_values(|it| done(replaced[it]));
        }
    }
}
