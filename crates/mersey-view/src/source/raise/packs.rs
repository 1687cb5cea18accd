//! The scalars that are to become vectors, and the rewrite that makes those.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::source::tree::{Data, Graph, Lanes, Move, Node, Op, Program, Var};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PackId(u32);
entity_impl!(PackId);

pub enum Shape {
    /// The lanes of each argument.
    Operation(Vec<Lanes>),
    Phi(Var),
    /// Elements of an array that follow each other.
    Load,
    /// Lanes of one vector that nothing here computes together. It spares each use a constructor.
    Gathered,
}

pub struct Pack {
    pub lanes: Lanes,
    pub shape: Shape,
}

#[derive(Default)]
pub struct Plan {
    pub packs: PrimaryMap<PackId, Pack>,
    pub homes: SecondaryMap<Node, Option<(PackId, u8)>>,
    pub gathered: FxHashMap<Lanes, PackId>,
}

pub fn sorted(lanes: &[Node]) -> Lanes {
    let mut lanes = Lanes::from(lanes);
    lanes.sort_unstable();
    lanes.dedup();
    lanes
}

struct Builder<'a> {
    graph: &'a mut Graph,
    plan: &'a Plan,
    scalars: SecondaryMap<Node, Option<Node>>,
    vectors: SecondaryMap<PackId, Option<Node>>,
}

impl Builder<'_> {
    fn value(&mut self, node: Node) -> Node {
        if let Some(built) = self.scalars[node] {
            return built;
        }
        let data = self.graph[node].clone();
        let built = match self.plan.homes[node] {
            Some((pack, lane)) => {
                let vector = self.pack(pack);
                self.graph.swizzle(vector, &[lane])
            }
            None if data.op == Op::Construct => self.vector(&data.args),
            None => {
                let args = data.args.iter().map(|&it| self.value(it)).collect();
                self.graph.replacing(node).add(data.with_args(args))
            }
        };
        *self.scalars[node].insert(built)
    }

    fn vector(&mut self, lanes: &[Node]) -> Node {
        let Some(&pack) = self.plan.gathered.get(&sorted(lanes)) else {
            return self.gathered(lanes);
        };
        let (vector, all) = (self.pack(pack), &self.plan.packs[pack].lanes);
        let picks = lanes
            .iter()
            .filter_map(|lane| Some(all.iter().position(|it| it == lane)? as u8));
        self.graph.swizzle(vector, &Vec::from_iter(picks))
    }

    fn gathered(&mut self, lanes: &[Node]) -> Node {
        // A lane of a pack must stay a swizzle, to be joined with its neighbours.
        let lane = |&it: &Node| match self.plan.homes[it] {
            Some((pack, lane)) => {
                let data = Data::new(
                    Op::Swizzle([lane, 0, 0, 0]),
                    self.graph[it].ty,
                    &[self.pack(pack)],
                );
                self.graph.insert(data)
            }
            None => self.value(it),
        };
        let lanes = Lanes::from_iter(lanes.iter().map(lane));
        self.graph.gather(&lanes)
    }

    fn pack(&mut self, id: PackId) -> Node {
        if let Some(built) = self.vectors[id] {
            return built;
        }
        let Pack { lanes, shape } = &self.plan.packs[id];
        let mut data: Data = self.graph[lanes[0]].clone();
        data.ty.lanes = lanes.len() as u8;
        match shape {
            Shape::Gathered => data = Data::new(Op::Construct, data.ty, &[self.gathered(lanes)]),
            Shape::Phi(var) => data.op = Op::Var(*var),
            Shape::Load => data.args[0] = self.value(data.args[0]),
            Shape::Operation(args) => {
                let argument = |it: &Lanes| {
                    if sorted(it).len() == 1 {
                        self.value(it[0])
                    } else {
                        self.vector(it)
                    }
                };
                data.args = args.iter().map(argument).collect();
            }
        }
        *self.vectors[id].insert(self.graph.replacing(lanes[0]).add(data))
    }

    /// The moves of a statement, with one for each pack of phis.
    fn moves(&mut self, old: &[Move], phis: &SecondaryMap<Var, Option<(PackId, u8)>>) -> Vec<Move> {
        let moved = FxHashMap::from_iter(old.iter().copied());
        let new = |&(var, value): &Move| match phis[var].map(|it| (&self.plan.packs[it.0], it.1)) {
            Some((
                Pack {
                    lanes,
                    shape: Shape::Phi(var),
                },
                0,
            )) => {
                let values = Lanes::from_iter(
                    lanes
                        .iter()
                        .filter_map(|&it| Some(moved[&self.graph.as_var(it)?])),
                );
                Some((*var, self.vector(&values)))
            }
            Some(_) => None,
            None => Some((var, self.value(value))),
        };
        old.iter().filter_map(new).collect()
    }
}

impl Plan {
    pub fn carry_out(&self, program: &mut Program) {
        let mut phis = SecondaryMap::<Var, Option<_>>::new();
        for (node, &home) in self.homes.iter() {
            program
                .graph
                .as_var(node)
                .into_iter()
                .for_each(|var| phis[var] = phis[var].or(home));
        }
        let (scalars, vectors) = Default::default();
        let mut builder = Builder {
            graph: &mut program.graph,
            plan: self,
            scalars,
            vectors,
        };
        for statement in program.statements.values_mut() {
            match statement.moves_mut() {
                Some(moves) => *moves = builder.moves(moves, &phis),
                None => statement.replace_values(|it| builder.value(it)),
            }
        }
    }
}
