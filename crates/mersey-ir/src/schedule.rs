//! Which instructions are live, and their order in each block. This is all the dead-code
//! elimination that there is.

use cranelift_entity::EntityRef;

use crate::{Block, Exit, Function, Op, Table, Value};

const USED_BY_CAST: u8 = 1;
const USED_AS_IT_IS: u8 = 2;
const HAS_EFFECT: u8 = 4;

/// The live instructions of a function, block by block.
#[derive(Debug, Default)]
pub struct Schedule {
    uses: Table<Value, u8>,
    order: Vec<Value>,
    /// Where each run of `order` ends. A block has three: phis, reads of locals, and the rest.
    ends: Vec<u32>,
    pending: Vec<Value>,
}

/// The run of the order that an instruction belongs to.
#[inline]
fn run(function: &Function, value: Value) -> usize {
    let inst = &function[value];
    3 * inst.block.index()
        + match inst.op {
            Op::Phi(_) => 0,
            Op::GetLocal(_) => 1,
            _ => 2,
        }
}

impl Schedule {
    /// Finds what the effects and the branches of `function` need.
    pub fn compute(&mut self, function: &Function) {
        self.uses.reset(function.insts.len(), 0);
        for block in function.blocks.values() {
            if let Exit::Branch(condition, _) = block.exit {
                self.uses[condition] = USED_AS_IT_IS;
            }
        }
        self.mark(function);
        self.sort(function);
    }

    /// Arguments are mostly older than their users, so one sweep from the newest finds nearly all.
    /// A younger argument, which the sweep has passed, is followed at once.
    fn mark(&mut self, function: &Function) {
        for (value, inst) in function.insts.iter().rev() {
            if self.uses[value] == 0 {
                if !inst.op.has_effect() {
                    continue;
                }
                self.uses[value] = HAS_EFFECT;
            }
            let mut next = Some(value);
            while let Some(user) = next {
                let how = if function[user].op == Op::Cast {
                    USED_BY_CAST
                } else {
                    USED_AS_IT_IS
                };
                for &arg in function.args(user) {
                    if arg > value && self.uses[arg] == 0 {
                        self.pending.push(arg);
                    }
                    self.uses[arg] |= how;
                }
                next = self.pending.pop();
            }
        }
        self.uses[Value::NONE] = 0;
    }

    /// A counting sort, which keeps the order of creation within each run.
    fn sort(&mut self, function: &Function) {
        self.ends.clear();
        self.ends.resize(3 * function.blocks.len() + 1, 0);
        self.pending
            .extend(function.insts.keys().filter(|&value| self.uses[value] != 0));
        for &value in &self.pending {
            self.ends[run(function, value) + 1] += 1;
        }
        let mut start = 0;
        for count in &mut self.ends {
            start += std::mem::replace(count, start);
        }
        self.order.clear();
        self.order.resize(self.pending.len(), Value::NONE);
        for value in self.pending.drain(..) {
            let end = &mut self.ends[run(function, value) + 1];
            self.order[*end as usize] = value;
            *end += 1;
        }
    }

    #[inline]
    fn runs(&self, block: Block, first: usize, end: usize) -> &[Value] {
        let ends = &self.ends[3 * block.index()..];
        &self.order[ends[first] as usize..ends[end] as usize]
    }

    /// The live phis of a block.
    #[inline]
    pub fn phis(&self, block: Block) -> &[Value] {
        self.runs(block, 0, 1)
    }

    /// The other live instructions of a block, in order.
    #[inline]
    pub fn body(&self, block: Block) -> &[Value] {
        self.runs(block, 1, 3)
    }

    /// All the live instructions of a block, in order.
    #[inline]
    pub fn block(&self, block: Block) -> &[Value] {
        self.runs(block, 0, 3)
    }

    /// All the live instructions, in the order of their blocks' numbers.
    #[inline]
    pub fn all(&self) -> &[Value] {
        &self.order
    }

    /// Whether an instruction is live.
    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.uses[value] != 0
    }

    /// Whether the result of an instruction is used.
    pub fn is_used(&self, value: Value) -> bool {
        self.uses[value] & !HAS_EFFECT != 0
    }

    /// Whether every use of a value casts it, so that it had better have the other type.
    #[inline]
    pub fn is_only_cast(&self, value: Value) -> bool {
        self.uses[value] == USED_BY_CAST
    }
}
