//! The locals that structuring has added. One may be read on a path that then does not use it, so it
//! must be cleared first. If that were done as the shader starts, it would take a register from there on.
//! So it is done in the last block that dominates all its accesses, and lies in no loop.

use mersey_ir::{Block, Dominators, Function, Op, Table};

use super::Selector;
use crate::code::Home;
use crate::operand::Operand;

#[derive(Debug, Default)]
pub(super) struct Locals {
    pub variables: Vec<Operand>,
    /// Each variable with the block that clears it, in the order of those blocks' numbers.
    cleared: Vec<(Block, Operand)>,
}

/// The header of the outermost loop around each block.
fn outermost_loops(function: &Function) -> Table<Block, Option<Block>> {
    let (mut headers, mut open) = (Table::filled(function.block_count(), None), None);
    for &block in function.layout() {
        let begun = function[block].heads_loop.map(|it| (block, it.merge));
        open = open.filter(|&(_, merge)| merge != block).or(begun);
        headers[block] = open.map(|(header, _)| header);
    }
    headers
}

impl Selector<'_> {
    pub(super) fn declare_locals(&mut self) {
        let (function, locals) = (self.function, &mut self.s.locals);
        locals.variables.clear();
        locals.cleared.clear();
        if function.locals().is_empty() {
            return;
        }
        let (mut tree, loops) = (Dominators::default(), outermost_loops(function));
        tree.compute(function);
        let mut homes = vec![None; function.locals().len()];
        for inst in self.source.schedule.all().iter().map(|&it| &function[it]) {
            if let Op::GetLocal(local) | Op::SetLocal(local) = inst.op {
                let home = homes[local as usize].get_or_insert(inst.block);
                while *home != Block::ENTRY
                    && (loops[*home].is_some() || !tree.dominates(*home, inst.block))
                {
                    *home = tree.parent(loops[*home].unwrap_or(*home));
                }
            }
        }
        for (ty, home) in function.locals().iter().zip(homes) {
            let variable = self.code.variable(ty.components().1, Home::Anywhere);
            locals.variables.push(variable);
            locals.cleared.extend(home.map(|it| (it, variable)));
        }
        locals.cleared.sort_by_key(|it| it.0);
    }

    pub(super) fn clear_locals(&mut self, block: Block) {
        let mut at = self.s.locals.cleared.partition_point(|it| it.0 < block);
        while let Some(&(_, variable)) = self.s.locals.cleared.get(at).filter(|it| it.0 == block) {
            self.assign(variable, &[0.into(); 4]);
            at += 1;
        }
    }
}
