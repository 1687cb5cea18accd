//! Structured control flow as nested statements.
//!
//! An arm of an `if` that does not come back stays in it, and the other goes behind it. So
//! `if (!done) { rest } else { break; }` is read as `if (done) break; rest`.

use cranelift_entity::EntityRef;
use rspirv::dr::Instruction;
use rspirv::spirv::{Op as Spv, Word as Id};

use super::{Reader, unknown, word};
use crate::source::Result;
use crate::source::tree::{
    Binary, Block, Data, Lanes, Move, Node, Op, Point, Statement, Target, Type, Var,
};

/// A label that ends a block, and the jumps that have come to it.
pub struct Construct {
    label: Id,
    target: Target,
    /// One for each lane of each of its phis.
    vars: Vec<Var>,
    jumps: Vec<Point>,
}

/// A block that control has come to, and the lanes of its phis.
type Arrival = Option<(Id, Vec<Node>)>;

/// Where a phi gets its values.
#[derive(Clone, Copy)]
pub struct Merge {
    condition: Node,
    /// The jumps that end the two arms.
    jumps: [Point; 2],
    /// How many values there were before the `if`.
    earlier: usize,
}

impl<'a> Reader<'a> {
    /// What a phi is where the condition of its `if` is known, if that was there before the `if`.
    pub(super) fn known_source(&self, phi: Node) -> Option<Node> {
        let var = self.program.graph.as_var(phi)?;
        let merge = self.merges.get(&var)?;
        let jump = merge.jumps[usize::from(!*self.facts.get(&merge.condition)?)];
        let (_, source) = *self.program.statements[jump]
            .moves()
            .iter()
            .find(|it| it.0 == var)?;
        (source.index() < merge.earlier).then_some(source)
    }

    /// `if (c) { p = a; } else { p = b; } x = c ? p : y;` is a guest's way to say `x = y; if (c) x = a;`.
    pub(super) fn merged_choice(&mut self, condition: Node, arms: [Node; 2]) -> Option<Node> {
        let graph = &mut self.program.graph;
        let (phi, merge) = arms
            .iter()
            .find_map(|&it| Some((it, *self.merges.get(&graph.as_var(it)?)?)))?;
        let mut jumps = merge.jumps;
        if condition != merge.condition {
            (graph.not(condition) == merge.condition).then(|| jumps.reverse())?;
        }
        let source = |at: usize| {
            let moved = self.program.statements[jumps[at]]
                .moves()
                .iter()
                .find(|it| Some(it.0) == graph.as_var(arms[at]));
            moved
                .map(|it| it.1)
                .or((arms[at].index() < merge.earlier).then_some(arms[at]))
        };
        let (sources, data) = ([source(0)?, source(1)?], graph[phi].clone());
        let var = self.program.vars.push(data.ty);
        for (jump, source) in jumps.into_iter().zip(sources) {
            self.program.statements[jump]
                .moves_mut()?
                .push((var, source));
        }
        self.merges.insert(var, merge);
        Some(graph.add(Data {
            op: Op::Var(var),
            ..data
        }))
    }

    fn phis(&self, label: Id) -> impl Iterator<Item = &'a Instruction> + use<'a> {
        self.blocks[&label]
            .instructions
            .iter()
            .filter(|it| it.class.opcode == Spv::Phi)
    }

    /// The lanes that the phis of a block take on the way from another.
    fn incoming(&mut self, from: Id, label: Id) -> Vec<Node> {
        let taken = |phi: &'a Instruction| phi.operands.chunks(2).find(|it| word(&it[1]) == from);
        self.phis(label)
            .filter_map(taken)
            .flat_map(|it| self.lanes(&it[0]))
            .collect()
    }

    fn bind_phis(&mut self, label: Id, mut lanes: &[Node]) {
        for phi in self.phis(label) {
            let own = lanes.split_off(..self.result_type(phi).lanes.into());
            self.define(phi, own.unwrap_or_default().into());
        }
    }

    pub(super) fn value_of(&mut self, var: Var) -> Node {
        self.here(Data::new(Op::Var(var), self.program.vars[var], &[]))
    }

    fn open(&mut self, label: Id, target: Target) {
        let types = Vec::from_iter(self.phis(label).map(|it| self.result_type(it)));
        let lanes = types
            .into_iter()
            .flat_map(|ty| (0..ty.lanes).map(move |_| ty.scalar()));
        let vars = lanes.map(|ty| self.program.vars.push(ty)).collect();
        self.open.push(Construct {
            label,
            target,
            vars,
            jumps: Vec::new(),
        });
    }

    /// Ends the innermost construct, and gives its label if control gets there. A phi to which every jump
    /// brings the same value is that value.
    fn close(&mut self) -> Arrival {
        let Construct {
            label, vars, jumps, ..
        } = self.open.pop()?;
        let mut lanes = Vec::new();
        for (at, &var) in vars.iter().enumerate() {
            let mut values = jumps
                .iter()
                .map(|&it| self.program.statements[it].moves()[at].1);
            let first = values.next()?;
            lanes.push(if values.all(|it| it == first) {
                first
            } else {
                self.value_of(var)
            });
        }
        (!jumps.is_empty()).then_some((label, lanes))
    }

    /// Ends the block with a jump, if a label belongs to the innermost `if` or the innermost loop.
    fn jump(&mut self, from: Id, label: Id) -> bool {
        let last = self.open.len().saturating_sub(1);
        let looped = self
            .open
            .iter()
            .rposition(|it| it.target == Target::Continue);
        let candidates = [Some(last), looped, looped.map(|it| it - 1)];
        let is_it = |&at: &usize| self.open.get(at).is_some_and(|it| it.label == label);
        let Some(at) = candidates.into_iter().flatten().find(is_it) else {
            return false;
        };
        let values = self.incoming(from, label);
        let moves = self.open[at].vars.iter().copied().zip(values).collect();
        let point = self.push(Statement::Jump(self.open[at].target, moves));
        self.open[at].jumps.push(point);
        true
    }

    /// The statements that `read` adds, as a block of their own.
    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Block> {
        let outer = std::mem::take(&mut self.block);
        read(self)?;
        Ok(std::mem::replace(&mut self.block, outer))
    }

    /// Notes that a condition holds or fails, and adds to `learnt` what was not known.
    fn learn(&mut self, condition: Node, holds: bool, learnt: &mut Vec<Node>) {
        if self.graph().as_bits(condition).is_some() || self.facts.contains_key(&condition) {
            return;
        }
        self.facts.insert(condition, holds);
        learnt.push(condition);
        let opposite = self.graph().not(condition);
        self.learn(opposite, !holds, learnt);
        let both = Op::Binary(if holds { Binary::And } else { Binary::Or });
        for part in self
            .graph()
            .made_by::<2>(condition, both)
            .into_iter()
            .flatten()
        {
            self.learn(part, holds, learnt);
        }
    }

    /// Reads a block of statements, of which `start` reads the first. What is learnt there holds only there.
    fn read_on(
        &mut self,
        start: impl FnOnce(&mut Self, &mut Vec<Node>) -> Result<Arrival>,
    ) -> Result<Block> {
        self.nested(|reader| {
            let mut learnt = Vec::new();
            let mut next = start(reader, &mut learnt)?;
            while let Some((label, lanes)) = next {
                let mut last = reader.blocks[&label].instructions.iter().rev().take(2);
                next = match last.find(|it| it.class.opcode == Spv::LoopMerge) {
                    Some(merge) => reader.read_loop(label, lanes, word(&merge.operands[0]))?,
                    None => reader.read_block(label, &lanes, &mut learnt)?,
                };
            }
            learnt.iter().for_each(|it| _ = reader.facts.remove(it));
            Ok(())
        })
    }

    pub(super) fn read_body(&mut self, entry: Id) -> Result<Block> {
        self.read_on(|_, _| Ok(Some((entry, Vec::new()))))
    }

    fn branch(&mut self, from: Id, label: Id) -> Arrival {
        (!self.jump(from, label)).then(|| (label, self.incoming(from, label)))
    }

    fn read_loop(&mut self, header: Id, firsts: Vec<Node>, merge: Id) -> Result<Arrival> {
        self.open(merge, Target::Break);
        self.open(header, Target::Continue);
        let vars = self.open[self.open.len() - 1].vars.clone();
        let point = self.push(Statement::Nothing);
        let body = self.read_on(|reader, learnt| {
            let phis = Vec::from_iter(vars.iter().map(|&it| reader.value_of(it)));
            reader.read_block(header, &phis, learnt)
        })?;
        self.open.pop();
        self.program.statements[point] =
            Statement::Loop(vars.into_iter().zip(firsts).collect(), body);
        Ok(self.close())
    }

    fn read_block(&mut self, label: Id, phis: &[Node], learnt: &mut Vec<Node>) -> Result<Arrival> {
        self.bind_phis(label, phis);
        let mut merge = None;
        for instruction in &self.blocks[&label].instructions {
            let operands = &instruction.operands[..];
            let target = match instruction.class.opcode {
                Spv::Phi | Spv::LoopMerge => continue,
                Spv::Line => {
                    self.program.graph.line = Some(word(&operands[1]));
                    continue;
                }
                Spv::SelectionMerge => {
                    merge = Some(word(&operands[0]));
                    continue;
                }
                Spv::Branch => return Ok(self.branch(label, word(&operands[0]))),
                Spv::BranchConditional => return self.read_if(label, instruction, merge, learnt),
                Spv::Return | Spv::Unreachable => Target::Return,
                Spv::Kill => Target::Kill,
                Spv::Variable => {
                    self.declare(instruction, String::new())?;
                    continue;
                }
                _ => {
                    self.read_instruction(instruction)?;
                    continue;
                }
            };
            self.push(Statement::Jump(target, Vec::new()));
        }
        Ok(None)
    }

    fn read_if(
        &mut self,
        from: Id,
        branch: &Instruction,
        merge: Option<Id>,
        learnt: &mut Vec<Node>,
    ) -> Result<Arrival> {
        let [condition, a, b, ..] = &branch.operands[..] else {
            return unknown(branch);
        };
        let condition = self.node(condition);
        // Without a merge, neither way comes back.
        merge
            .into_iter()
            .for_each(|it| self.open(it, Target::Merge));
        let (point, earlier) = (self.push(Statement::Nothing), self.graph().count());
        let mut read = |label, holds| {
            self.read_on(|reader, learnt| {
                reader.learn(condition, holds, learnt);
                Ok(reader.branch(from, word(label)))
            })
        };
        let mut arms = [read(a, true)?, read(b, false)?];
        if let Some(open) = merge.and(self.open.last())
            && let Ok(jumps) = open.jumps[..].try_into()
            && arms.each_ref().map(|it| it.last().copied()) == <[Point; 2]>::map(jumps, Some)
        {
            self.merges.extend(open.vars.iter().map(|&it| {
                (
                    it,
                    Merge {
                        condition,
                        jumps,
                        earlier,
                    },
                )
            }));
        }
        let next = merge.and_then(|_| self.close());
        let comes_back = arms.each_ref().map(|it| self.ends_with(it, Target::Merge));
        let stays = match comes_back {
            [true, true] => {
                self.program.statements[point] = Statement::If(condition, arms);
                // Without a merge of its own, both arms have gone to that of the `if` around.
                if merge.is_none() {
                    self.push(Statement::Jump(Target::Merge, Vec::new()));
                }
                return Ok(next);
            }
            [false, false]
                if self.ends_with(&arms[0], Target::Continue)
                    != self.ends_with(&arms[1], Target::Continue) =>
            {
                usize::from(self.ends_with(&arms[0], Target::Continue))
            }
            [false, false] => usize::from(arms[1].len() < arms[0].len()),
            [_, second] => usize::from(!second),
        };
        let rest = std::mem::replace(&mut arms[1 - stays], self.block_of_jump(Target::Merge));
        self.program.statements[point] = Statement::If(condition, arms);
        if let Some(&last) = rest
            .last()
            .filter(|_| merge.is_some() && comes_back[1 - stays])
        {
            self.program.statements[last] = Statement::Nothing;
        }
        self.block.extend(rest);
        self.learn(condition, stays == 1, learnt);
        Ok(next)
    }

    fn ends_with(&self, block: &Block, target: Target) -> bool {
        block.last().is_some_and(
            |&it| matches!(self.program.statements[it], Statement::Jump(to, _) if to == target),
        )
    }

    /// Stores `change` of what is in memory, again until no one else came between. `swap` takes what it
    /// expects and what to store. Gives the old value.
    pub(super) fn retry(
        &mut self,
        ty: Type,
        change: impl FnOnce(&mut Self, Node) -> Node,
        swap: impl FnOnce(&mut Self, Lanes) -> Node,
    ) -> Result<Node> {
        let (var, point) = (self.program.vars.push(ty), self.push(Statement::Nothing));
        let mut old = None;
        let body = self.nested(|reader| {
            let guess = *old.insert(reader.value_of(var));
            let new = change(reader, guess);
            let seen = swap(reader, [guess, new][..].into());
            let is_done = reader.is_last_try(seen, guess);
            let test = reader.push(Statement::Nothing);
            let arms = [Target::Break, Target::Merge].map(|it| reader.block_of_jump(it));
            reader.program.statements[test] = Statement::If(is_done, arms);
            reader.push(Statement::Jump(Target::Continue, vec![(var, seen)]));
            Ok(())
        })?;
        let first: Move = (var, self.graph().constant(ty.kind, 0));
        self.program.statements[point] = Statement::Loop(vec![first], body);
        Ok(old.expect("the body is read"))
    }

    /// A block that only jumps.
    fn block_of_jump(&mut self, target: Target) -> Block {
        vec![
            self.program
                .statements
                .push(Statement::Jump(target, Vec::new())),
        ]
    }
}
