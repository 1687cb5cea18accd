//! Edges that have left their source but not yet reached their target, and how they are joined.

use smallvec::SmallVec;

use super::Pass;
use crate::{Block, Edge, Exit, Op, Type, Value};

/// Where an open edge is heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// To one block, with its phis' arguments from `args` in the pool of carried values.
    Direct { to: Block, args: u32 },
    /// To the block whose number is in the heading local.
    Stored,
}

/// An edge whose source is known, and whose end in the new graph is not.
#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    pub from: Block,
    /// Which edge of its source it is.
    pub slot: u8,
    pub aim: Aim,
    /// How many edges of the original graph it stands for.
    pub edges: u32,
}

/// The one block that all of `opens` aim at, if there is one.
fn common_target(opens: &[Open]) -> Option<Block> {
    let target = |open: &Open| match open.aim {
        Aim::Direct { to, .. } => Some(to),
        Aim::Stored => None,
    };
    let first = target(opens.first()?)?;
    opens
        .iter()
        .all(|open| target(open) == Some(first))
        .then_some(first)
}

impl Pass<'_> {
    /// Opens an edge of the original graph.
    pub(super) fn original(&mut self, from: Block, slot: u8, edge: Edge) -> Open {
        let aim = Aim::Direct {
            to: edge.to,
            args: self.carried.len() as u32,
        };
        let function = &self.builder.function;
        let phis = self.schedule.phis(edge.to).iter();
        self.carried
            .extend(phis.map(|&phi| function.phi_arg(phi, edge.index as usize)));
        Open {
            from,
            slot,
            aim,
            edges: 1,
        }
    }

    /// The argument that `open` carries for phi number `at` of its target.
    fn arg(&self, open: &Open, at: usize) -> Value {
        match open.aim {
            Aim::Direct { args, .. } => self.carried[args as usize + at],
            Aim::Stored => Value::NONE,
        }
    }

    fn connect(&mut self, open: &Open, to: Block) {
        let edge = self.builder.function.add_edge(open.from, to);
        match &mut self.builder.function.blocks[open.from].exit {
            Exit::Branch(_, edges) => edges[usize::from(open.slot)] = edge,
            exit => *exit = Exit::Jump(edge),
        }
    }

    /// Gives an edge that leaves a branch a block of its own.
    pub(super) fn split(&mut self, open: Open) -> Open {
        if !matches!(
            self.builder.function.blocks[open.from].exit,
            Exit::Branch(..)
        ) {
            return open;
        }
        let from = self.builder.function.add_block();
        self.connect(&open, from);
        Open {
            from,
            slot: 0,
            ..open
        }
    }

    /// Makes `opens`, which aim at `block`, its forward edges.
    pub(super) fn enter(&mut self, block: Block, opens: &[Open]) {
        self.plans[block].entered = true;
        let back = self.plans[block].back;
        let edges = || opens.iter().chain(&back);
        self.builder.function.blocks[block].preds.clear();
        edges().for_each(|open| self.connect(open, block));
        for (at, &phi) in self.schedule.phis(block).iter().enumerate() {
            self.builder.function.renew_phi(phi);
            for (index, open) in edges().enumerate() {
                let arg = self.arg(open, at);
                self.builder.function.set_phi_arg(phi, index, arg);
            }
        }
    }

    /// Joins `opens`, which all have one target or are all stored, in a new block.
    pub(super) fn funnel(&mut self, opens: &[Open]) -> Open {
        let from = self.builder.function.add_block();
        opens.iter().for_each(|open| self.connect(open, from));
        let aim = common_target(opens).map_or(Aim::Stored, |to| {
            let args = self.carried.len() as u32;
            for (at, &phi) in self.schedule.phis(to).iter().enumerate() {
                let mut value = self.arg(&opens[0], at);
                if opens.iter().any(|open| self.arg(open, at) != value) {
                    value = self.builder.function.add_phi(from, self.builder.ty(phi));
                    for (index, open) in opens.iter().enumerate() {
                        let arg = self.arg(open, at);
                        self.builder.function.set_phi_arg(value, index, arg);
                    }
                }
                self.carried.push(value);
            }
            Aim::Direct { to, args }
        });
        Open {
            from,
            slot: 0,
            aim,
            edges: opens.iter().map(|open| open.edges).sum(),
        }
    }

    /// Joins the sides of a selection. Gives its merge block, and what leaves from there.
    pub(super) fn merge(&mut self, opens: &mut SmallVec<[Open; 2]>) -> (Block, Option<Open>) {
        if common_target(opens).is_none() {
            for open in opens.iter_mut().filter(|open| open.aim != Aim::Stored) {
                *open = self.split(*open);
            }
        }
        self.merge_in_place(opens)
    }

    /// As [`Pass::merge`], with any stores made before the source's branch. That does no harm on
    /// the other side, where ordinary code runs and nothing is heading anywhere.
    pub(super) fn merge_in_place(&mut self, opens: &mut [Open]) -> (Block, Option<Open>) {
        let edges: u32 = opens.iter().map(|open| open.edges).sum();
        match common_target(opens) {
            _ if opens.is_empty() => return (self.builder.function.add_block(), None),
            Some(to) if self.follows_at_once(to, edges) => {
                self.enter(to, opens);
                return (to, self.plans[to].open);
            }
            Some(_) => {}
            None => opens.iter_mut().for_each(|open| self.store(open)),
        }
        let open = self.funnel(opens);
        (open.from, Some(open))
    }

    /// Whether `edges` are all the ways into `to`, and it stands right behind the construct that
    /// they leave.
    fn follows_at_once(&self, to: Block, edges: u32) -> bool {
        let plan = &self.plans[to];
        plan.forward_edges == edges && plan.follows == Some(self.building)
    }

    /// Makes `open` say where it is heading through locals.
    fn store(&mut self, open: &mut Open) {
        let Aim::Direct { to, .. } = open.aim else {
            return;
        };
        let (first, heading) = (self.locals_of(to), self.heading_local());
        self.builder.block = open.from;
        for at in 0..self.schedule.phis(to).len() {
            self.builder
                .effect(Op::SetLocal(first + at as u32), [self.arg(open, at)]);
        }
        let number = self.builder.uint(to.as_u32());
        self.builder.effect(Op::SetLocal(heading), [number]);
        open.aim = Aim::Stored;
    }

    /// Reads back in `block` the arguments that were stored for `to`.
    pub(super) fn reload(&mut self, block: Block, to: Block) -> Aim {
        let (first, args) = (self.locals_of(to), self.carried.len() as u32);
        self.builder.block = block;
        for at in 0..self.schedule.phis(to).len() as u32 {
            let value = self.get_local(first + at);
            self.carried.push(value);
        }
        Aim::Direct { to, args }
    }

    pub(super) fn get_local(&mut self, local: u32) -> Value {
        let ty = self.builder.function.locals[local as usize];
        self.builder.op(Op::GetLocal(local), ty, [])
    }

    fn locals_of(&mut self, block: Block) -> u32 {
        *self.plans[block].locals.get_or_insert_with(|| {
            let function = &mut self.builder.function;
            let first = function.locals.len() as u32;
            for &phi in self.schedule.phis(block) {
                function.locals.push(function.insts[phi].ty);
            }
            first
        })
    }

    pub(super) fn heading_local(&mut self) -> u32 {
        *self.heading.get_or_insert_with(|| {
            self.builder.function.locals.push(Type::U32);
            self.builder.function.locals.len() as u32 - 1
        })
    }
}
