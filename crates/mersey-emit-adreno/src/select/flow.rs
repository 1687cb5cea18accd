//! Blocks and the edges between them.
//!
//! A branch costs a comparison, six slots for its predicate, and the copies for its phis, and nothing
//! is scheduled across it. So where its sides only compute a little, both run, and each phi is a
//! select. That is if-conversion.

use mersey_adreno_isa::Opcode;
use mersey_interface::Cause;
use mersey_ir::{Block, Edge, EntityRef, Exit, Op, Relation, Space, Value};

use super::preamble::{is_given, is_harmless, is_modifier};
use super::{Class, Selector};
use crate::code::{Action, Guard, Home, Inst, Label};
use crate::operand::Operand;

/// The most slots that the two sides and the selects of a converted branch may take.
const MAX_CONVERTED: u32 = 24;

/// A branch whose sides both run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Converted {
    condition: Value,
    /// The arguments of the phis that its two sides bring.
    edges: [u32; 2],
    slots: u32,
}

fn label(block: Block) -> Label {
    Label(block.index() as u32)
}

impl Selector<'_> {
    pub(super) fn blocks(&mut self) {
        let layout = self.function.layout();
        self.s.converted.reset(self.function.block_count(), None);
        for &block in layout.iter().rev() {
            if let Some((merge, converted)) = self.convert(block) {
                self.s.converted[merge] = Some(converted);
            }
        }
        // Where the converted branch ends that the walk is in, and whether it has just come here.
        let (mut merge, mut runs_on) = (None, true);
        for (at, &block) in layout.iter().enumerate() {
            let data = &self.function[block];
            if !runs_on {
                if data.preds.is_empty() {
                    continue;
                }
                self.place(label(block));
            }
            self.block(block);
            merge = (merge.filter(|&it| it != block))
                .or(data.merge.filter(|&it| self.s.converted[it].is_some()));
            runs_on = merge.is_some() || self.leave(block, layout.get(at + 1).copied());
        }
        if self.has_early_end {
            self.place(self.end_label());
        }
    }

    /// The merge block of a branch that is to be converted. Those within it have been looked at.
    fn convert(&self, block: Block) -> Option<(Block, Converted)> {
        let data = &self.function[block];
        let (Exit::Branch(condition, edges), Some(merge)) = (data.exit, data.merge) else {
            return None;
        };
        let end = &self.function[merge];
        if end.preds.len() != 2 || end.heads_loop.is_some() || data.heads_loop.is_some() {
            return None;
        }
        let phis = self.source.schedule.phis(merge).iter();
        let mut slots = phis
            .map(|&it| self.function[it].ty.components().1 as u32)
            .sum();
        let [first, second] = edges.map(|it| self.side(it, merge, &mut slots));
        let converted = Converted {
            condition,
            edges: [first?, second?],
            slots,
        };
        (slots <= MAX_CONVERTED).then_some((merge, converted))
    }

    /// Adds up the slots of one side, if it may always run. Gives its place among the edges to `merge`.
    fn side(&self, mut edge: Edge, merge: Block, slots: &mut u32) -> Option<u32> {
        while edge.to != merge {
            let mut block = edge.to;
            if self.function[block].preds.len() != 1 || !self.source.schedule.phis(block).is_empty()
            {
                return None;
            }
            edge = loop {
                for &value in self.source.schedule.body(block) {
                    *slots += self
                        .slots_if_idle(value)
                        .filter(|_| *slots <= MAX_CONVERTED)?;
                }
                match self.function[block].exit {
                    Exit::Return => return None,
                    Exit::Jump(next) => break next,
                    Exit::Branch(..) => {
                        block = self.function[block].merge?;
                        *slots += self.s.converted[block]?.slots;
                    }
                }
            };
        }
        Some(edge.index)
    }

    /// About how long a value takes, if it may be computed where it is not wanted.
    fn slots_if_idle(&self, value: Value) -> Option<u32> {
        use Op::*;
        let inst = &self.function[value];
        Some(match inst.op {
            _ if self.s.uses[value].class == Class::Hoisted => 0,
            op if is_given(op) || is_modifier(op) => 0,
            Vector | Extract(_) | Input(_) => 0,
            Load(Space::Input(_), _) => self.function.as_constant(inst.args[1]).map(|_| 0)?,
            UDiv | UMulHigh | SMulHigh => 12,
            FDiv | Sqrt | InverseSqrt | Exp2 | Log2 | Sin | Cos | BitCount => 6,
            Mul => 3,
            op => is_harmless(op).then_some(1)?,
        })
    }

    fn block(&mut self, block: Block) {
        self.current = block;
        self.clear_locals(block);
        for &phi in self.source.schedule.phis(block) {
            self.s.values[phi] = match self.s.converted[block] {
                Some(Converted {
                    condition, edges, ..
                }) => {
                    let sides = edges.map(|it| self.function.args(phi)[it as usize]);
                    self.select_parts(condition, sides)
                }
                None => {
                    let arriving = self.arriving(phi);
                    self.copy_of(arriving)
                }
            };
        }
        if let Some(most) = self.options.loop_turns
            && self.function[block].heads_loop.is_some()
        {
            self.count_turn(most);
        }
        let mut later = self.source.schedule.body(block);
        while let Some(&value) = later.split_off_first() {
            if self.s.uses[value].class != Class::Hoisted {
                self.select_value(value, later);
            }
        }
        self.flush_store();
    }

    /// Ends a block. True if the `next` one just goes on from it, and so needs no label.
    fn leave(&mut self, block: Block, next: Option<Block>) -> bool {
        let exit = self.function[block].exit;
        for edge in exit.edges() {
            for &phi in self.source.schedule.phis(edge.to) {
                let arriving = self.arriving(phi);
                let parts = self.s.values[self.function.args(phi)[edge.index as usize]];
                self.assign(arriving, &parts);
            }
        }
        match exit {
            Exit::Return if next.is_none() => {}
            Exit::Return => self.end_early(Opcode::Jump, None),
            Exit::Jump(edge)
                if Some(edge.to) == next && self.function[edge.to].preds.len() == 1 =>
            {
                return true;
            }
            Exit::Jump(edge) => self.jump(label(edge.to)),
            Exit::Branch(condition, [taken, other]) => {
                self.branch_if(condition, label(taken.to));
                self.jump(label(other.to));
            }
        }
        false
    }

    /// The variable into which each edge copies its argument of a phi (Sreedhar's first method).
    fn arriving(&mut self, phi: Value) -> Operand {
        if self.s.arriving[phi] == Operand::NONE {
            let count = self.function[phi].ty.components().1;
            self.s.arriving[phi] = self.code.variable(count, Home::Anywhere);
        }
        self.s.arriving[phi]
    }

    fn count_turn(&mut self, most: u32) {
        if self.turns == Operand::NONE {
            self.turns = self.zeroed(1, Home::Anywhere);
            self.approximate(
                Cause::Limit,
                format!("an invocation ends after {most} turns of its loops"),
            );
        }
        let is_over = self.test(Opcode::CmpsU, Relation::GE, [self.turns, most.into()]);
        let next = self.alu(Opcode::AddU, [self.turns, 1.into()]);
        self.assign(self.turns, &[next]);
        self.end_early(Opcode::Br, Some(is_over));
    }

    fn end_label(&self) -> Label {
        Label(self.function.block_count() as u32)
    }

    pub(super) fn end_early(&mut self, opcode: Opcode, guard: Option<Guard>) {
        self.has_early_end = true;
        self.branch(opcode, guard, self.end_label());
    }

    /// Starts a block.
    pub(super) fn place(&mut self, label: Label) {
        self.push(Inst::new(Action::Label(label)));
        self.recent = Default::default();
        self.inputs.is_past_start = true;
    }

    pub(super) fn branch(&mut self, opcode: Opcode, guard: Option<Guard>, to: Label) {
        self.inputs.is_past_start = true;
        self.push(Inst {
            guard,
            ..Inst::new(Action::Branch(opcode, to))
        });
    }

    pub(super) fn jump(&mut self, to: Label) {
        self.branch(Opcode::Jump, None, to);
    }
}
