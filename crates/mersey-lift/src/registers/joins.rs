//! Carries the registers from block to block.
//!
//! The graph and the registers that each loop writes are known before lifting starts. So a register
//! becomes a *join* just where its defs differ, where a loop that writes it is entered, and where
//! one is left. It gets a [phi](super::phis) if it is read.
//!
//! Since the ways out of a loop have joins, a value that changes in a loop is used outside it only
//! through a phi. The proof of the lane form relies on that.
//!
//! For example, if one side of a branch writes `v1`, `s4` and `VCC`, the block after it has three
//! joins. If only `v1` is read from then on, one phi is made.

use mersey_gcn::Vgpr;
use mersey_ir::{Block, EntityRef, Loops, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::def::Kind;
use super::{Def, Register, RegisterFile};
use crate::cfg::Program;

impl RegisterFile {
    /// Starts lifting `block`. All blocks before it have been left.
    pub fn enter(&mut self, program: &Program, loops: &Loops, block: Block) {
        self.b.switch_to(block);
        self.exec = Value::NONE;
        let width = self.width;
        let regs = &mut self.regs[..width];
        let join = |reg: usize| Def::new(Kind::Join((block.index() * width + reg) as u32));
        let preds = &self.b[block].preds;
        let forward = || preds.iter().copied().filter(|&pred| pred < block);

        for (at, pred) in forward().enumerate() {
            let arriving = &self.exits[pred.index() * width..][..width];
            if at == 0 {
                if pred.index() + 1 != block.index() {
                    regs.copy_from_slice(arriving);
                }
                continue;
            }
            let groups = regs
                .as_chunks_mut::<8>()
                .0
                .iter_mut()
                .zip(arriving.as_chunks::<8>().0);
            for (group, (ours, theirs)) in groups
                .enumerate()
                .filter(|(_, (a, b))| Def::any_differs(a, b))
            {
                for (at, (ours, &theirs)) in ours.iter_mut().zip(theirs).enumerate() {
                    if *ours != theirs {
                        *ours = join(8 * group + at).hinted_by(*ours).hinted_by(theirs);
                    }
                }
            }
        }

        let left = forward().filter_map(|pred| loops.outermost_left(pred, block));
        let stays_stored = self
            .array
            .as_ref()
            .is_some_and(|it| it.blocks.contains(&block.as_u32()));
        for header in left.chain([block]) {
            if let Some((_, set)) = program.blocks[header.index()].heads {
                for reg in program.loop_writes.iter(set) {
                    if !(regs[reg] == Def::STORED && (stays_stored || header != block)) {
                        regs[reg] = join(reg).hinted_by(regs[reg]);
                    }
                }
            }
        }
    }

    /// Ends the block being lifted.
    pub fn leave(&mut self, program: &Program) {
        if let Some(array) = &self.array
            && self.b.block().as_u32() <= *array.blocks.end()
            && program.blocks[self.b.block().index()]
                .successors
                .iter()
                .any(|to| to >= array.blocks.start())
        {
            self.store_vgprs();
        }
        self.exits
            .reserve_exact(program.blocks.len() * self.width - self.exits.len());
        self.exits.extend_from_slice(&self.regs[..self.width]);
    }

    pub(super) fn join_at(&self, index: u32) -> (Block, Register) {
        let width = self.width as u32;
        (
            Block::from_u32(index / width),
            Register((index % width) as usize),
        )
    }

    /// What `test` first finds among the values that have been written to a VGPR on the ways here,
    /// from the oldest. It gives up after a while.
    pub fn find_source<T>(&self, vgpr: Vgpr, test: impl Fn(Op) -> Option<T>) -> Option<T> {
        const MAX_DEFS: usize = 1024;
        let (mut pending, mut seen) = (vec![self.get(Register::vgpr(vgpr))], FxHashSet::default());
        while let Some(def) = pending.pop().filter(|_| seen.len() < MAX_DEFS) {
            match def.kind() {
                _ if !seen.insert(def) => {}
                Kind::Value(value) if let Some(found) = test(self.b[value].op) => {
                    return Some(found);
                }
                // A copy of a register that is partly written is a select.
                Kind::Value(value)
                    if let Some([_, new, old]) = self.b[value]
                        .args
                        .first_chunk()
                        .filter(|_| self.b[value].op == Op::Select) =>
                {
                    pending.extend([*new, *old].map(|it| self.hold(it)))
                }
                Kind::Join(index) => {
                    let (block, reg) = self.join_at(index);
                    let preds = self.b[block].preds.iter().rev().filter(|&&it| it < block);
                    pending.extend(preds.map(|it| self.exits[it.index() * self.width + reg.0]));
                }
                _ => pending.extend(self.as_write(def).into_iter().flat_map(|it| [it.0, it.2])),
            }
        }
        None
    }

    /// What the register of a join holds at the end of the builder's block.
    #[inline]
    pub(super) fn leaving(&mut self, join: Def) -> Def {
        let Kind::Join(index) = join.kind() else {
            return join;
        };
        let (row, (_, reg)) = (self.b.block().index() * self.width, self.join_at(index));
        match self.exits[row + reg.0] {
            Def::BLANK | Def::STORED => self.leaving_elsewhere(row, reg),
            def => def,
        }
    }

    /// The same for a register that may be a lane of a spill, or in the array.
    #[inline(never)]
    fn leaving_elsewhere(&mut self, row: usize, reg: Register) -> Def {
        match (
            self.exits[row + reg.0],
            reg.spilled_in(&self.spills, self.vgprs),
        ) {
            (Def::BLANK, Some((vgpr, lane))) => {
                let vector = self.current(
                    Register::vgpr(vgpr),
                    self.exits[row + Register::vgpr(vgpr).0],
                );
                let vector = self.value(vector, Type::U32);
                let value = self.b.with(Op::ReadLane, vector, lane);
                self.hold(value)
            }
            (def, _) => self.current(reg, def),
        }
    }
}
