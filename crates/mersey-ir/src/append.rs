//! Copies one function into another, through the folding builder.

use crate::{Block, Builder, EntityRef, Exit, Graph, Op, Table, Value};

impl Builder {
    /// Appends the live code of `source`, and gives what each of its values has become. Its entry
    /// continues the current block, which must be the last, and its origins count from `origin`.
    ///
    /// `rewrite` sees each instruction with its new arguments, and may build another in its place.
    pub fn append(
        &mut self,
        source: Graph<'_>,
        origin: u32,
        mut rewrite: impl FnMut(&mut Self, Value, [Value; 4]) -> Option<Value>,
    ) -> Table<Value, Value> {
        let (function, schedule) = (source.function, source.schedule);
        let first = self.block.index();
        self.copy_blocks(source);
        let mut values = Table::filled(function.value_count(), Value::NONE);
        for &value in schedule.all() {
            let inst = &function[value];
            self.block = Block::new(first + inst.block.index());
            self.origin = origin + inst.origin;
            values[value] = if let Op::Phi(_) = inst.op {
                let phi = self.phi(self.block, inst.ty);
                self.set_uniform(phi, inst.uniform);
                phi
            } else {
                let args = inst.args.map(|arg| values[arg]);
                rewrite(self, value, args).unwrap_or_else(|| self.build(inst.op, inst.ty, args))
            };
        }
        for (block, data) in function.blocks() {
            for &phi in schedule.phis(block) {
                let args = self
                    .args_mut(values[phi])
                    .iter_mut()
                    .zip(function.args(phi));
                args.for_each(|(new, &old)| *new = values[old]);
            }
            if let Exit::Branch(condition, _) = data.exit {
                self.set_condition(Block::new(first + block.index()), values[condition]);
            }
        }
        values
    }

    /// The first half of [`Builder::append`]: the blocks and the edges, with no code.
    pub fn copy_blocks(&mut self, source: Graph<'_>) {
        let first = self.block.index();
        let moved = |block: Block| Block::new(first + block.index());
        for (block, data) in source.function.blocks() {
            let new = if block == Block::ENTRY {
                self.block
            } else {
                self.add_block()
            };
            let new = &mut self.function.blocks[new];
            new.preds.extend(data.preds.iter().copied().map(moved));
            new.exit = data.exit;
            new.exit
                .edges_mut()
                .iter_mut()
                .for_each(|edge| edge.to = moved(edge.to));
        }
    }
}
