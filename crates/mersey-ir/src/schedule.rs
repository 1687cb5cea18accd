//! Which instructions are live, and their order in each block. This is all the dead-code
//! elimination that there is.

use cranelift_entity::EntityRef;

use crate::{Block, Function, Inst, Op, Table, Value};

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
fn run(inst: &Inst) -> usize {
    3 * inst.block.index()
        + match inst.op {
            Op::Phi(_) => 0,
            Op::GetLocal(_) => 1,
            _ => 2,
        }
}

/// How an instruction uses its arguments.
#[inline]
fn manner(inst: &Inst) -> u8 {
    if matches!(inst.op, Op::Cast) {
        USED_BY_CAST
    } else {
        USED_AS_IT_IS
    }
}

/// Marks the arguments of `value`, and through those that are younger than it, theirs.
#[inline(never)]
fn follow(function: &Function, value: Value, uses: &mut [u8], pending: &mut Vec<Value>) {
    let mut next = Some(value);
    while let Some(user) = next {
        let how = manner(&function[user]);
        for &arg in function.args(user) {
            let uses = &mut uses[arg.index()];
            if arg > value && *uses == 0 {
                pending.push(arg);
            }
            *uses |= how;
        }
        next = pending.pop();
    }
}

/// Arguments are mostly older than their users, so one sweep from the newest finds nearly all.
/// A younger argument, which the sweep has passed, is followed at once.
#[inline(never)]
fn mark(function: &Function, uses: &mut [u8], pending: &mut Vec<Value>) {
    let insts = &function.insts.as_values_slice()[..uses.len()];
    for at in (0..insts.len()).rev() {
        let inst = &insts[at];
        if uses[at] == 0 {
            if !inst.op.has_effect() {
                continue;
            }
            uses[at] = HAS_EFFECT;
        }
        // One test finds a younger argument, and spares the index its check.
        let (older, how) = (&mut uses[..=at], manner(inst));
        let mut marks = |arg: &Value| {
            older
                .get_mut(arg.index())
                .map(|uses| *uses |= how)
                .is_some()
        };
        if matches!(inst.op, Op::Phi(_)) || !inst.args.iter().all(&mut marks) {
            follow(function, Value::new(at), uses, pending);
        }
    }
    uses[Value::NONE.index()] = 0;
}

/// A counting sort, which keeps the order of creation within each run. `ends` starts as zeros.
#[inline(never)]
fn sort(insts: &[Inst], uses: &[u8], ends: &mut [u32], order: &mut Vec<Value>) {
    let insts = &insts[..uses.len()];
    for at in (0..uses.len()).filter(|&at| uses[at] != 0) {
        ends[run(&insts[at])] += 1;
    }
    let mut start = 0;
    for count in ends.iter_mut() {
        start += std::mem::replace(count, start);
    }
    order.resize(start as usize, Value::NONE);
    let order = &mut order[..];
    for at in 0..uses.len() {
        if uses[at] != 0 {
            let end = &mut ends[run(&insts[at])];
            order[*end as usize] = Value::from_u32(at as u32);
            *end += 1;
        }
    }
}

impl Schedule {
    /// Finds what the effects and the branches of `function` need.
    pub fn compute(&mut self, function: &Function) {
        self.uses.reset(function.insts.len(), 0);
        function
            .conditions()
            .for_each(|it| self.uses[it] = USED_AS_IT_IS);
        mark(function, self.uses.as_mut_slice(), &mut self.pending);
        if function.blocks.len() == 1 {
            return self.list(function);
        }
        self.ends.clear();
        self.ends.resize(3 * function.blocks.len() + 1, 0);
        sort(
            function.insts.as_values_slice(),
            self.uses.as_slice(),
            &mut self.ends[1..],
            &mut self.order,
        );
    }

    /// Orders a function of one block.
    fn list(&mut self, function: &Function) {
        self.order.resize(function.insts.len(), Value::NONE);
        let mut count = 0;
        for (at, &uses) in (0..).zip(self.uses.as_slice()) {
            self.order[count] = Value::from_u32(at);
            count += usize::from(uses != 0);
        }
        self.order.truncate(count);
        self.ends.clear();
        self.ends.extend([0, 0, 0, count as u32]);
    }

    /// Drops the values that fail a test, which nothing may use.
    pub fn retain(&mut self, mut keeps: impl FnMut(Value) -> bool) {
        let (mut from, mut to) = (0, 0);
        for end in &mut self.ends {
            for at in std::mem::replace(&mut from, *end)..*end {
                let value = self.order[at as usize];
                if keeps(value) {
                    self.order[to] = value;
                    to += 1;
                } else {
                    self.uses[value] = 0;
                }
            }
            *end = to as u32;
        }
        self.order.truncate(to);
    }

    /// Drops a value that is no longer used from a function of one block.
    pub fn remove(&mut self, value: Value) {
        if let Ok(at) = self.order.binary_search(&value) {
            self.order.remove(at);
            self.ends[3] -= 1;
            self.uses[value] = 0;
        }
    }

    /// Catches up with a function whose edges have changed, and which may have grown.
    pub(crate) fn update(&mut self, function: &Function) {
        if function.insts.len() > self.uses.as_mut_slice().len() {
            return self.compute(function);
        }
        self.ends
            .resize(3 * function.blocks.len() + 1, self.order.len() as u32);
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
