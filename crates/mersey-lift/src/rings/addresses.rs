//! Finds the numbers that the addresses of a function in thread IR can be.
//!
//! It is an abstract interpretation. Blocks are run in the order of their numbers, both ways at a
//! branch that is not known. A loop is run turn by turn, so that a counter keeps its few values,
//! until it ends or has had too many turns. From then on its phis are widened.
//!
//! In `for i in 0..3 { store(16 * i + 4) }` the address is 4, 20 or 36. If the count is not known,
//! it is 4 plus any multiple of 16, which still names one dword of each vertex.

use Numbers::{Listed, Spaced};
use mersey_gcn::Ring;
use mersey_interface::Slot;
use mersey_ir::{Block, EntityRef, Exit, Graph, Input, Op, Table, Type, Value, evaluate};
use mersey_resolve::State;
use smallvec::{SmallVec, smallvec};

/// The most numbers that are listed, and the most turns that a loop is run for.
const MAX_LISTED: usize = 64;
/// The most steps for all the threads of a program. Once half are spent, loops get one turn.
const FUEL: usize = 1 << 22;

/// The numbers that a value can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Numbers {
    /// These, in order. None, for a value that is never made.
    Listed(SmallVec<[u32; 4]>),
    /// `least` plus any multiple of `step`. No number below `least` was seen.
    Spaced { least: u32, step: u32 },
}

pub(super) fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

impl Numbers {
    pub const NONE: Self = Listed(SmallVec::new_const());
    const ANY: Self = Spaced { least: 0, step: 1 };

    pub fn one(number: u32) -> Self {
        Listed(smallvec![number])
    }

    fn of(numbers: impl IntoIterator<Item = u32>) -> Self {
        let mut list = SmallVec::from_iter(numbers);
        list.sort_unstable();
        list.dedup();
        let is_long = list.len() > MAX_LISTED;
        let listed = Listed(list);
        if is_long { listed.widened() } else { listed }
    }

    /// The least number and the step, which is 0 if there is only one.
    pub fn spacing(&self) -> Option<(u32, u32)> {
        match self {
            Listed(list) => {
                let least = *list.first()?;
                let step = list.iter().fold(0, |step, it| gcd(step, it - least));
                Some((least, step))
            }
            &Spaced { least, step } => Some((least, step)),
        }
    }

    fn spaced(least: u32, step: u32) -> Self {
        if step == 0 {
            Self::one(least)
        } else {
            Spaced { least, step }
        }
    }

    fn widened(&self) -> Self {
        self.spacing()
            .map_or(Self::NONE, |(least, step)| Self::spaced(least, step))
    }

    fn join(&self, other: &Self) -> Self {
        match (self, other, self.spacing(), other.spacing()) {
            (Listed(a), Listed(b), ..) => Self::of(a.iter().chain(b).copied()),
            (.., Some((a, s)), Some((b, t))) => {
                Self::spaced(a.min(b), gcd(gcd(s, t), a.abs_diff(b)))
            }
            (.., None) => self.clone(),
            _ => other.clone(),
        }
    }

    fn may_be(&self, truth: bool) -> bool {
        !matches!(self, Listed(list) if !list.contains(&truth.into()))
    }

    /// These numbers divided by `unit`, which is a power of two.
    pub fn divided_by(&self, unit: u32) -> Self {
        match *self {
            Listed(ref list) => Self::of(list.iter().map(|number| number / unit)),
            Spaced { least, step } if step % unit == 0 => Self::spaced(least / unit, step / unit),
            Spaced { least, .. } => Self::spaced(least / unit, 1),
        }
    }

    /// What an operation can give. If a product or a wide mask overflows, the result is off by a
    /// multiple of a large power of two.
    fn apply(op: Op, [a, b, c]: [&Self; 3]) -> Self {
        if op == Op::Select {
            let side = |truth, numbers: &Self| {
                if a.may_be(truth) {
                    numbers.clone()
                } else {
                    Self::NONE
                }
            };
            return side(true, b).join(&side(false, c));
        }
        if let (Listed(a), Listed(b), Listed(c)) = (a, b, c)
            && a.len() * b.len() * c.len() <= 4 * MAX_LISTED
        {
            let all = a.iter().flat_map(|&a| {
                b.iter()
                    .flat_map(move |&b| c.iter().map(move |&c| [a, b, c]))
            });
            let results: Option<SmallVec<[u32; 4]>> = all.map(|args| evaluate(op, args)).collect();
            return results.map_or(Self::ANY, Self::of);
        }
        let (Some((x, s)), Some((y, t)), Some((z, u))) = (a.spacing(), b.spacing(), c.spacing())
        else {
            return Self::NONE;
        };
        let few = MAX_LISTED as u32;
        match (op, t) {
            (Op::Cast, _) => a.clone(),
            (Op::Add, _) => Self::spaced(x.wrapping_add(y), gcd(s, t)),
            (Op::Sub, _) => Self::spaced(x.wrapping_sub(y), gcd(s, t)),
            (Op::Mul, 0) => Self::spaced(x.wrapping_mul(y), s.wrapping_mul(y)),
            (Op::Mul, _) if s == 0 => Self::spaced(x.wrapping_mul(y), t.wrapping_mul(x)),
            (Op::Shl, 0) => Self::spaced(x.wrapping_shl(y), s.wrapping_shl(y)),
            (Op::Shr, 0) => a.divided_by(1 << (y % 32)),
            (Op::BitOr, 0) if (x | s).trailing_zeros() >= 32 - y.leading_zeros() => {
                Self::spaced(x | y, s)
            }
            (Op::BitAnd, 0) if y < few => Self::of((0..=y).map(|number| number & y)),
            (Op::BitAnd, 0) if y.trailing_ones() >= 24 => a.clone(),
            (Op::BitAnd, 0) if (!y).wrapping_add(1).is_power_of_two() && s & !y == 0 => {
                Self::spaced(x & y, s)
            }
            (Op::BitAnd, 0) => Self::spaced(0, y & y.wrapping_neg()),
            (Op::UMin, 0) if y < few => Self::of(0..=y),
            (Op::UField, _) if u == 0 && z <= few.ilog2() => Self::of(0..1 << z),
            (Op::SField, 0) if y == 0 && u == 0 && z >= 24 => a.clone(),
            _ => Self::ANY,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Progress {
    turns: usize,
    /// Some turn may have left the loop, and one that was not the last may have.
    is_left: bool,
    is_left_early: bool,
}

/// Runs a function for one thread at a time.
pub(super) struct Interpreter<'a> {
    graph: Graph<'a>,
    /// The values that lead to an address or to a branch, and the known leaves among them.
    matters: Table<Value, bool>,
    words: Table<Value, Option<u32>>,
    /// What each value is in this turn, what it has ever been, and what edges have brought to a
    /// phi.
    now: Table<Value, Numbers>,
    ever: Table<Value, Numbers>,
    arriving: Table<Value, Numbers>,
    is_due: Table<Block, bool>,
    /// For the header of each loop that is being run.
    progress: Table<Block, Progress>,
    fuel: usize,
}

/// Marks all that `roots` are computed from.
fn mark(graph: Graph<'_>, marks: &mut Table<Value, bool>, mut roots: Vec<Value>) {
    while let Some(value) = roots.pop() {
        let is_load = matches!(graph.function[value].op, Op::Load(..) | Op::Atomic(..));
        if !std::mem::replace(&mut marks[value], true) && !is_load {
            roots.extend(graph.function.args(value));
        }
    }
}

impl<'a> Interpreter<'a> {
    /// Prepares to find the addresses of `accesses`. It asks for the words that those depend on.
    pub fn new(graph: Graph<'a>, accesses: &[Value], state: &mut State<'_>) -> Self {
        let function = graph.function;
        let mut matters = Table::filled(function.value_count(), false);
        let mut words = Table::filled(function.value_count(), None);
        let addresses = accesses.iter().map(|&it| function[it].args[1]).collect();
        mark(graph, &mut matters, addresses);
        for &value in graph.schedule.all().iter().filter(|&&value| matters[value]) {
            if let Op::Constant(word) = function[value].op
                && let Some(slot) = word.slot()
            {
                words[value] = Some(state.word(slot));
            }
        }
        let conditions = function.conditions();
        let deciding = conditions
            .chain(accesses.iter().map(|&it| function[it].args[0]))
            .collect();
        mark(graph, &mut matters, deciding);
        accesses.iter().for_each(|&access| matters[access] = true);
        Self {
            graph,
            matters,
            words,
            now: Table::default(),
            ever: Table::default(),
            arriving: Table::default(),
            is_due: Table::default(),
            progress: Table::default(),
            fuel: FUEL,
        }
    }

    /// Gives the addresses of each access in a thread, or in any. `None` if that is too much work.
    pub fn run(&mut self, accesses: &[Value], thread: Option<u32>) -> Option<Vec<Numbers>> {
        let function = self.graph.function;
        for table in [&mut self.now, &mut self.ever, &mut self.arriving] {
            table.reset(function.value_count(), Numbers::NONE);
        }
        self.now[Value::NONE] = Numbers::one(0);
        self.is_due.reset(function.block_count(), false);
        self.progress
            .reset(function.block_count(), Progress::default());
        self.is_due[Block::ENTRY] = true;
        let mut used: Table<Value, Numbers> = self.ever.clone();
        let mut number = 0;
        while number < function.block_count() {
            let block = Block::new(number);
            self.fuel = self
                .fuel
                .checked_sub(1 + self.graph.schedule.block(block).len())?;
            if std::mem::take(&mut self.is_due[block]) && self.enter(block) {
                self.run_block(block, thread, &mut used);
            }
            number = self.next(block);
        }
        Some(accesses.iter().map(|&it| used[it].clone()).collect())
    }

    /// Sets the phis. False at the header of a loop that has nothing new to show.
    fn enter(&mut self, block: Block) -> bool {
        let most = if self.fuel > FUEL / 2 { MAX_LISTED } else { 1 };
        let widens = self.progress[block].turns >= most;
        let mut is_news = !widens;
        for &phi in self.graph.schedule.phis(block) {
            let mut numbers = std::mem::replace(&mut self.arriving[phi], Numbers::NONE);
            if widens {
                numbers = numbers.join(&self.now[phi]);
                if numbers != self.now[phi] && self.graph.function[phi].ty != Type::Bool {
                    numbers = numbers.widened();
                }
                is_news |=
                    numbers.spacing().map(|it| it.1) != self.now[phi].spacing().map(|it| it.1);
            }
            self.set(phi, numbers);
        }
        is_news
    }

    fn set(&mut self, value: Value, numbers: Numbers) {
        self.ever[value] = self.ever[value].join(&numbers);
        self.now[value] = numbers;
    }

    fn run_block(&mut self, block: Block, thread: Option<u32>, used: &mut Table<Value, Numbers>) {
        let (function, schedule, loops) =
            (self.graph.function, self.graph.schedule, self.graph.loops);
        for &value in schedule.body(block) {
            if !self.matters[value] {
                continue;
            }
            let inst = &function[value];
            let [a, b, c, _] = inst.args.map(|arg| &self.now[arg]);
            if matches!(inst.op, Op::Load(..) | Op::Store(_) | Op::Atomic(..)) && a.may_be(true) {
                used[value] = used[value].join(b);
            }
            let known = match inst.op {
                Op::Const(bits) => Some(bits),

                Op::Input(Input::Invocation) => thread,
                Op::Input(Input::RingVertex) => thread.or(Some(0)),
                _ => self.words[value],
            };
            let numbers = match (known, inst.op) {
                (Some(number), _) => Numbers::one(number),
                (_, Op::Load(..) | Op::Atomic(..)) => Numbers::ANY,
                (_, op) => Numbers::apply(op, [a, b, c]),
            };
            let is_open = inst.ty == Type::Bool && matches!(numbers, Spaced { .. });
            let numbers = if is_open {
                Numbers::of([0, 1])
            } else {
                numbers
            };
            self.set(value, numbers);
        }
        let exit = function[block].exit;
        for (edge, truth) in exit.edges().iter().zip([true, false]) {
            if matches!(exit, Exit::Branch(condition, _) if !self.now[condition].may_be(truth)) {
                continue;
            }
            self.is_due[edge.to] = true;
            for &phi in schedule
                .phis(edge.to)
                .iter()
                .filter(|&&phi| self.matters[phi])
            {
                self.arriving[phi] =
                    self.arriving[phi].join(&self.now[function.args(phi)[edge.index as usize]]);
            }
            for header in loops
                .around(block)
                .take_while(|&header| !loops.contains(header, edge.to))
            {
                self.progress[header].is_left = true;
            }
        }
    }

    /// The number of the block to look at after `block`, which may be the last of some loops.
    fn next(&mut self, block: Block) -> usize {
        let (schedule, loops) = (self.graph.schedule, self.graph.loops);
        for header in loops
            .around(block)
            .take_while(|&header| loops.last(header) == Some(block))
        {
            let progress = &mut self.progress[header];
            if self.is_due[header] {
                progress.turns += 1;
                progress.is_left_early |= progress.is_left;
                return header.index();
            }
            // Later turns have overwritten what the one that left had computed.
            if std::mem::take(progress).is_left_early {
                for &value in loops.blocks(header).flat_map(|block| schedule.block(block)) {
                    self.now[value] = self.ever[value].clone();
                }
            }
        }
        block.index() + 1
    }
}

/// One dword of an instruction that goes to a ring.
#[derive(Debug)]
pub(crate) struct Access {
    pub ring: Ring,
    /// Its V#, and the bytes of its address that make one dword.
    pub descriptor: Option<Slot>,
    pub unit: u32,
    /// An atomic is both.
    pub is_store: bool,
    pub is_load: bool,
    /// Where its stream starts among the vertices of a geometry shader.
    pub first: u32,
    /// The dwords of the ring that it may name, in each thread.
    pub threads: Vec<Numbers>,
}
