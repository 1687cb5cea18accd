//! Which instructions are live, and their order in each block. This is all the dead-code
//! elimination that there is.

use cranelift_entity::EntityRef;

use crate::{Block, Function, Inst, Level, Op, Table, Value};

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
    /// In wave IR: those of `order` that are neither arithmetic nor casts, and where each block's end.
    special: Vec<Value>,
    special_ends: Vec<u32>,
    pending: Vec<Value>,
    spare: Vec<Value>,
}

/// The run of the order that an instruction belongs to.
#[inline(always)]
fn run(inst: &Inst) -> usize {
    match inst.op {
        Op::Phi(_) => 3 * inst.block.index(),
        Op::GetLocal(_) => {
            std::hint::cold_path();
            3 * inst.block.index() + 1
        }
        _ => 3 * inst.block.index() + 2,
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

/// What the search for live instructions fills in.
struct Marks<'a> {
    uses: &'a mut [u8],
    /// How many each run has.
    counts: &'a mut [u32],
    pending: &'a mut Vec<Value>,
}

/// Marks the arguments of `value`, and through those that are younger than it, theirs.
#[inline(never)]
fn follow(
    function: &Function,
    value: Value,
    Marks {
        uses,
        counts,
        pending,
    }: Marks<'_>,
) {
    let mut next = Some(value);
    while let Some(user) = next {
        let inst = &function[user];
        counts[run(inst)] += 1;
        let how = manner(inst);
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
fn mark(
    function: &Function,
    Marks {
        uses,
        counts,
        pending,
    }: Marks<'_>,
) {
    let insts = &function.insts.as_values_slice()[..uses.len()];
    // The placeholder is left out.
    for at in (1..insts.len()).rev() {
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
        let (first, rest) = inst.args.split_at(2);
        if !matches!(inst.op, Op::Phi(_) | Op::GetLocal(_))
            && first.iter().all(&mut marks)
            && (rest == [Value::NONE; 2] || rest.iter().all(marks))
        {
            counts[3 * inst.block.index() + 2] += 1;
        } else {
            follow(
                function,
                Value::new(at),
                Marks {
                    uses,
                    counts,
                    pending,
                },
            );
        }
    }
    uses[Value::NONE.index()] = 0;
}

/// A counting sort, which keeps the order of creation within each run. Their sizes become their ends.
#[inline(never)]
fn sort(insts: &[Inst], uses: &[u8], ends: &mut [u32], order: &mut Vec<Value>) {
    let mut start = 0;
    for count in ends.iter_mut() {
        start += std::mem::replace(count, start);
    }
    order.resize(start as usize, Value::NONE);
    let order = &mut order[..];
    for (at, (inst, _)) in insts.iter().zip(uses).enumerate().filter(|it| *it.1.1 != 0) {
        let end = &mut ends[run(inst)];
        order[*end as usize] = Value::from_u32(at as u32);
        *end += 1;
    }
}

impl Schedule {
    /// Finds what the effects and the branches of `function` need.
    pub fn compute(&mut self, function: &Function) {
        self.uses.reset(function.insts.len(), 0);
        function
            .conditions()
            .for_each(|it| self.uses[it] = USED_AS_IT_IS);
        self.ends.clear();
        self.ends.resize(3 * function.blocks.len() + 1, 0);
        let marks = Marks {
            uses: self.uses.as_mut_slice(),
            counts: &mut self.ends[1..],
            pending: &mut self.pending,
        };
        mark(function, marks);
        if function.blocks.len() == 1 {
            self.list(function);
        } else {
            let insts = function.insts.as_values_slice();
            sort(
                insts,
                self.uses.as_slice(),
                &mut self.ends[1..],
                &mut self.order,
            );
        }
        if function.level == Level::Wave {
            self.sift(function);
        }
    }

    #[inline(never)]
    fn sift(&mut self, function: &Function) {
        self.special_ends.clear();
        self.special_ends.push(0);
        self.special.resize(self.order.len() + 1, Value::NONE);
        let (special, mut count) = (&mut self.special[..], 0);
        for runs in self.ends.windows(4).step_by(3) {
            for &value in &self.order[runs[0] as usize..runs[3] as usize] {
                let op = function[value].op;
                if !(op.is_arithmetic() || matches!(op, Op::Cast)) {
                    special[count] = value;
                    count += 1;
                }
            }
            self.special_ends.push(count as u32);
        }
        self.special.truncate(count);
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
    }

    /// Drops the effects of wave IR that fail a test.
    pub fn retain(&mut self, function: &Function, keeps: impl Fn(Value) -> bool) {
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
        self.sift(function);
    }

    /// Drops a value that is no longer used from a function of one block.
    pub fn remove(&mut self, value: Value) {
        if let Ok(at) = self.order.binary_search(&value) {
            self.order.remove(at);
            self.ends[3] -= 1;
            self.uses[value] = 0;
        }
    }

    /// Catches up with a function of thread IR that has gained blocks and instructions. Those are all
    /// live, and so are any constants that they use. Nothing else has changed its place or its life.
    pub(crate) fn update(&mut self, function: &Function) {
        self.ends
            .resize(3 * function.blocks.len() + 1, self.order.len() as u32);
        let (known, new) = (self.uses.as_slice().len(), &mut self.pending);
        self.uses.grow(function.insts.len(), USED_AS_IT_IS);
        for value in (known..function.insts.len()).map(Value::new) {
            new.push(value);
            for &arg in function.args(value).iter().filter(|&&it| it != Value::NONE) {
                if self.uses[arg] == 0 {
                    new.push(arg);
                }
                self.uses[arg] |= USED_AS_IT_IS;
            }
        }
        if new.is_empty() {
            return;
        }

        new.sort_unstable_by_key(|&it| (run(&function[it]), it));
        std::mem::swap(&mut self.order, &mut self.spare);
        self.order.clear();
        let mut copied = 0;
        for &value in &*new {
            let [start, end] = [0, 1].map(|at| self.ends[run(&function[value]) + at] as usize);
            let place = start + self.spare[start..end].partition_point(|&it| it < value);
            self.order.extend_from_slice(&self.spare[copied..place]);
            self.order.push(value);
            copied = place;
        }
        self.order.extend_from_slice(&self.spare[copied..]);
        let mut added = 0;
        for (number, end) in self.ends[1..].iter_mut().enumerate() {
            while new
                .get(added)
                .is_some_and(|&it| run(&function[it]) == number)
            {
                added += 1;
            }
            *end += added as u32;
        }
        new.clear();
    }

    #[inline]
    fn runs(&self, block: Block, first: usize, end: usize) -> &[Value] {
        let ends = &self.ends[3 * block.index()..3 * block.index() + 4];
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

    /// In wave IR, those of them that are neither [arithmetic](Op::is_arithmetic) nor casts. Most analyses
    /// look at no others.
    #[inline]
    pub fn special(&self) -> &[Value] {
        &self.special
    }

    /// The same for one block.
    #[inline]
    pub fn special_in(&self, block: Block) -> &[Value] {
        let ends = &self.special_ends[block.index()..];
        &self.special[ends[0] as usize..ends[1] as usize]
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
