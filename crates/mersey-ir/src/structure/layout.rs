//! What is left to do once the graph is structured: ordering its blocks, and mending SSA.

use super::Structurer;
use crate::{Block, Builder, Exit, Function, Op, Schedule, Value};

impl Structurer {
    /// Orders the blocks so that each construct is one run, with its latch last and its merge
    /// block behind it. That is a reverse postorder in which those two are visited first.
    pub(super) fn lay_out(&mut self, function: &mut Function) {
        self.visited.reset(function.blocks.len(), false);
        function.layout.clear();
        self.stack.push((Block::ENTRY, 0));
        while let Some((block, step)) = self.stack.pop() {
            let data = &function.blocks[block];
            let next = match step {
                0 => data.heads_loop.map(|exits| exits.merge),
                1 => data.heads_loop.map(|exits| exits.latch),
                2 => data.merge,
                3 => data.exit.edges().get(1).map(|edge| edge.to),
                4 => data.exit.edges().first().map(|edge| edge.to),
                _ => {
                    function.layout.push(block);
                    continue;
                }
            };
            self.stack.push((block, step + 1));
            if let Some(next) = next.filter(|&next| !self.visited[next]) {
                self.visited[next] = true;
                self.stack.push((next, 0));
            }
        }
        function.layout.reverse();
    }

    /// Passes a value through a local to each use that it no longer dominates. Tells whether
    /// there was one.
    pub(super) fn restore_dominance(&mut self, builder: &mut Builder, schedule: &Schedule) -> bool {
        self.dominators.compute(&builder.function);
        let locals_before = builder.function.locals.len();
        let (locals, dominators) = (&mut self.locals, &self.dominators);
        locals.reset(builder.function.insts.len(), None);
        let mut available = |builder: &mut Builder, value: Value, block: Block| {
            let inst = builder.function[value];
            if dominators.dominates(inst.block, block) {
                return value;
            }
            let local = *locals[value].get_or_insert_with(|| {
                let local = builder.function.locals.len() as u32;
                builder.function.locals.push(inst.ty);
                builder.block = inst.block;
                builder.effect(Op::SetLocal(local), [value]);
                local
            });
            builder.block = block;
            builder.op(Op::GetLocal(local), inst.ty, [])
        };

        for block in builder.function.block_numbers() {
            for &user in schedule.block(block) {
                let (function, inst) = (&builder.function, &builder.function[user]);
                let is_here = |&arg: &Value| {
                    arg == Value::NONE
                        || function[arg].block == block
                        || dominators.dominates(function[arg].block, block)
                };
                if !matches!(inst.op, Op::Phi(_)) && inst.args.iter().all(is_here) {
                    continue;
                }
                for at in 0..builder.function.args(user).len() {
                    let place = match builder.function[user].op {
                        Op::Phi(_) => builder.function.blocks[block].preds[at],
                        _ => block,
                    };
                    let arg = available(builder, builder.function.args(user)[at], place);
                    builder.function.args_mut(user)[at] = arg;
                }
            }
            if let Exit::Branch(condition, _) = builder.function.blocks[block].exit {
                let condition = available(builder, condition, block);
                builder.function.set_condition(block, condition);
            }
        }
        builder.function.locals.len() > locals_before
    }
}
