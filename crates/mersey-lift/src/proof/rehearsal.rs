//! Shows that lanes pass no data through LDS without a barrier, by running them.
//!
//! Addresses in LDS mostly follow from the thread's number and from loops with constant bounds. So
//! each thread is run here, on just the instructions that lead to its branches and its addresses.
//! It gives up at a branch or an address that depends on anything else.

use mersey_ir::{Block, Exit, Input, Module, Op, Space, Table, Value, evaluate};
use rustc_hash::FxHashMap;

use super::Graph;
use super::ordering::{Kinds, conflicts_with, share_access};

/// The most instructions that are run for all threads together.
const FUEL: usize = 1 << 20;

/// Who has used a dword in one way: a thread, or several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Users {
    #[default]
    None,
    One(u32),
    Several,
}

struct Rehearsal<'a> {
    graph: Graph<'a>,
    module: &'a Module,
    /// The instructions of each block that matter.
    script: Table<Block, Vec<Value>>,
    values: Table<Value, Option<u32>>,
    /// The users of a dword in one wave, by the barriers passed, the address and the kind of use.
    users: FxHashMap<(u32, u32, Kinds), Users>,
    fuel: usize,
    setback: Setback,
}

/// Why a rehearsal did not show that lanes keep apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Setback {
    Conflict,
    GaveUp,
}

/// Shows that no two lanes of a wave conflict between two barriers, among the first `threads`.
pub(super) fn rehearse(graph: Graph<'_>, module: &Module, threads: u32) -> Result<(), Setback> {
    let mut rehearsal = Rehearsal {
        graph,
        module,
        script: script(graph, module),
        values: Table::default(),
        users: FxHashMap::default(),
        fuel: FUEL,
        setback: Setback::GaveUp,
    };
    rehearsal.values.reset(graph.function.insts.len(), None);
    rehearsal.values[Value::NONE] = Some(0);
    (0..threads.min(module.group_size.iter().product())).try_for_each(|thread: u32| {
        if thread.is_multiple_of(64) {
            rehearsal.users.clear();
        }
        rehearsal.run(thread).ok_or(rehearsal.setback)
    })
}

fn script(graph: Graph<'_>, module: &Module) -> Table<Block, Vec<Value>> {
    let function = graph.function;
    let is_event = |op| matches!(op, Op::Barrier(_)) || share_access(op, module).is_some();
    let mut pending = Vec::new();
    for (block, data) in function.blocks.iter() {
        if let Exit::Branch(condition, _) = data.exit {
            pending.push(condition);
        }
        for &value in graph.schedule.body(block) {
            if is_event(function[value].op) {
                pending.extend(&function[value].args[..2]);
            }
        }
    }
    let mut matters: Table<Value, bool> = Table::default();
    matters.reset(function.insts.len(), false);
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut matters[value], true) {
            pending.extend(function.args(value));
        }
    }
    let mut script: Table<Block, Vec<Value>> = Table::default();
    script.reset(function.blocks.len(), Vec::new());
    for &value in graph.schedule.all() {
        if matters[value] || is_event(function[value].op) {
            script[function[value].block].push(value);
        }
    }
    script
}

impl Rehearsal<'_> {
    fn run(&mut self, thread: u32) -> Option<()> {
        let function = self.graph.function;
        let (mut block, mut barriers, mut arriving) = (Block::ENTRY, 0, Vec::new());
        loop {
            self.fuel = self.fuel.checked_sub(self.script[block].len() + 1)?;
            for at in 0..self.script[block].len() {
                let value = self.script[block][at];
                barriers += u32::from(matches!(function[value].op, Op::Barrier(_)));
                self.access(value, thread, barriers)?;
                self.values[value] = match arriving.get(at) {
                    Some(&brought) => brought,
                    None => self.compute(value, thread),
                };
            }
            let edge = match function.blocks[block].exit {
                Exit::Return => return Some(()),
                Exit::Jump(edge) => edge,
                Exit::Branch(condition, edges) => edges[usize::from(self.values[condition]? == 0)],
            };
            block = edge.to;
            let is_phi = |&&value: &&Value| matches!(function[value].op, Op::Phi(_));
            let phis = self.script[block].iter().take_while(is_phi);
            arriving.clear();
            arriving.extend(phis.map(|&phi| self.values[function.args(phi)[edge.index as usize]]));
        }
    }

    fn compute(&self, value: Value, thread: u32) -> Option<u32> {
        let inst = &self.graph.function[value];
        let [a, b, c, _] = inst.args.map(|arg| self.values[arg]);
        let size = self.module.group_size;
        match inst.op {
            Op::Const(bits) => Some(bits),
            Op::Input(Input::Launched) => Some(1),
            Op::Input(Input::Invocation) => Some(thread),
            Op::Input(Input::Lane) => Some(thread % 64),
            Op::Input(Input::WaveIndex) => Some(thread / 64),
            Op::Input(Input::ThreadId(axis)) => {
                let (before, rest) = size.split_at(axis.into());
                Some(thread / before.iter().product::<u32>() % rest[0])
            }
            // Lanes are independent, so each may vote alone.
            Op::Any | Op::ReadFirstLane => a,
            Op::And if a == Some(0) || b == Some(0) => Some(0),
            Op::Select => {
                if a? != 0 {
                    b
                } else {
                    c
                }
            }
            op => evaluate(op, [a?, b?, c?]),
        }
    }

    /// Notes an access to a data share, and fails if it conflicts with that of another lane.
    fn access(&mut self, value: Value, thread: u32, barriers: u32) -> Option<()> {
        let inst = &self.graph.function[value];
        let Some(kind) = share_access(inst.op, self.module) else {
            return Some(());
        };
        if self.values[inst.args[0]] == Some(0) {
            return Some(());
        }
        let mut first = self.values[inst.args[1]]?;
        if let Op::Load(Space::Output(port), _) | Op::Store(Space::Output(port)) = inst.op {
            first |= u32::from(port.dword) << 16;
        }
        let is_own = |users| users == Users::None || users == Users::One(thread);
        for address in (0..inst.ty.components().1).map(|at| first.wrapping_add(at as u32)) {
            let users = |other| self.users.get(&(barriers, address, other)).copied();
            if !conflicts_with(kind).iter().filter_map(users).all(is_own) {
                self.setback = Setback::Conflict;
                return None;
            }
            let users = self.users.entry((barriers, address, kind)).or_default();
            *users = if is_own(*users) {
                Users::One(thread)
            } else {
                Users::Several
            };
        }
        Some(())
    }
}
