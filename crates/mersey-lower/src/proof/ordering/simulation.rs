//! Shows that lanes pass no data through LDS without a barrier, by running them.
//!
//! Addresses in LDS mostly follow from the thread's number and from loops with constant bounds. So
//! each wave is run here, on just the instructions that lead to its branches and its addresses.
//! It stops at a branch or an address that depends on anything else, and knows nothing from there on.
//!
//! For example, lanes that write dword `x ^ 21` and then read it back never meet. No sum describes
//! that address, but a run finds that each dword has one user. Where some lanes do meet, the run
//! still gives the span of each access, which tells one array from another.

use std::array::from_fn;

use mersey_ir::{
    Block, Exit, Graph, Input, Inst, MAX_LANES, Module, Op, Space, Table, Value, evaluate,
};
use rustc_hash::FxHashMap;

use super::access::{Access, Kind, classify};
use super::traffic::{LANES, Role, Touch, Traffic, lanes};

/// The most instructions that are run for all waves together.
const FUEL: usize = 1 << 15;

/// The dwords that each port has.
const PORT_DWORDS: u32 = 32;

/// The span of an access that was not run to its end.
const ANYWHERE: [u32; 2] = [0, u32::MAX];

/// A value in each lane, and a bit for each lane in which it is known.
type Row = ([u32; LANES], u64);

#[derive(Debug, Default)]
pub(super) struct LdsSimulation {
    /// The row of each value that matters, from 1.
    places: Table<Value, u32>,
    rows: Vec<Row>,
    pending: Vec<Value>,
    /// The lanes that wait at each block.
    waiting: Table<Block, u64>,
    /// What an edge brings to the phis that matter.
    arriving: Vec<Row>,
    traffic: Traffic,
    /// The first and the last dword that each guest instruction touches.
    spans: FxHashMap<u32, [u32; 2]>,
    /// The one kind of update that is taken to commute. Any other counts as a write.
    update: Option<Kind>,
    fuel: usize,
    lanes: u32,
    /// The next wave to run, and the number of the first block of which nothing is known.
    wave: u32,
    end: u32,
}

/// A bit for each lane whose value is not zero.
fn set_lanes(values: &[u32; LANES]) -> u64 {
    // Each of eight bytes lands in a bit of its own in the top byte of the product.
    let bytes = values.map(|it| u8::from(it != 0));
    let eight = |&bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    bytes
        .as_chunks()
        .0
        .iter()
        .rfold(0, |mask, bytes| mask << 8 | eight(bytes))
}

/// The kind of an access, if it is to a data share or to a port.
#[inline]
fn share_access(graph: Graph<'_>, module: &Module, value: Value) -> Option<Kind> {
    graph.function[value].op.space()?;
    classify(graph, module, value)
        .filter(|it| !it.0.is_global())
        .map(|it| it.1)
}

impl LdsSimulation {
    /// Whether lanes may meet in two accesses, in the waves that have been run.
    pub fn may_meet(&self, accesses: [&Access; 2]) -> bool {
        match accesses.map(|it| self.spans.get(&it.footprint.origin).copied()) {
            [Some(ANYWHERE), _] | [_, Some(ANYWHERE)] => true,
            [Some(a), Some(b)] => {
                self.traffic.have_met[usize::from(accesses.iter().any(|it| it.kind == Kind::Read))]
                    && a[0] <= b[1]
                    && b[0] <= a[1]
            }
            _ => false,
        }
    }

    pub fn start(&mut self, graph: Graph<'_>, module: &Module) {
        let ports = (u128::BITS - module.shared_ports.leading_zeros()) * PORT_DWORDS;
        self.traffic.reset(module.shared_dwords.max(ports));
        self.spans.clear();
        (self.update, self.fuel, self.wave) = (None, FUEL, 0);
        (self.lanes, self.end) = (graph.function.lanes(), graph.function.block_count() as u32);
        if self.find_what_matters(graph, module).is_none() {
            self.give_up_from(graph, module, Block::ENTRY);
        }
    }

    /// Runs one more wave as far as it can. False if all have been run.
    pub fn run_next_wave(
        &mut self,
        graph: Graph<'_>,
        module: &Module,
        joint: &Table<Value, bool>,
    ) -> bool {
        let Some(threads @ 1..) = module.threads().checked_sub(self.lanes * self.wave) else {
            return false;
        };
        self.traffic.start_epoch();
        self.waiting.reset(graph.function.block_count(), 0);
        self.waiting[Block::ENTRY] = u64::MAX >> (MAX_LANES - self.lanes.min(threads));
        if let Err(block) = self.run_wave(graph, module, joint, (self.wave, self.end)) {
            self.give_up_from(
                graph,
                module,
                graph.loops.around(block).last().unwrap_or(block),
            );
        }
        self.wave += 1;
        true
    }

    /// Knows nothing from a block on.
    fn give_up_from(&mut self, graph: Graph<'_>, module: &Module, first: Block) {
        let end = std::mem::replace(&mut self.end, first.as_u32());
        let values = (self.end..end).flat_map(|it| graph.schedule.special_in(Block::from_u32(it)));
        let accesses = values.filter(|&&it| share_access(graph, module, it).is_some());
        self.spans
            .extend(accesses.map(|&it| (graph.function[it].origin, ANYWHERE)));
    }

    fn find_what_matters(&mut self, graph: Graph<'_>, module: &Module) -> Option<()> {
        let function = graph.function;
        self.pending.extend(function.conditions());
        for &value in graph
            .schedule
            .special()
            .iter()
            .filter(|&&it| share_access(graph, module, it).is_some())
        {
            self.pending.extend(&function[value].args[..2]);
        }
        self.places.reset(function.value_count(), 0);
        self.pending.push(Value::NONE);
        let mut count = 0;
        while let Some(value) = self.pending.pop() {
            if self.places[value] == 0 {
                count += 1;
                self.places[value] = count;
                self.pending.extend(function.args(value));
            }
        }
        if count as usize > FUEL {
            return None;
        }
        self.rows
            .resize(self.rows.len().max(count as usize + 1), ([0; LANES], 0));
        self.rows[..=count as usize]
            .iter_mut()
            .for_each(|it| it.1 = 0);
        self.rows[self.places[Value::NONE] as usize].0 = [0; LANES];
        self.rows[self.places[Value::NONE] as usize].1 = u64::MAX;
        Some(())
    }

    fn row(&self, value: Value) -> &Row {
        &self.rows[self.places[value] as usize]
    }

    fn write(&mut self, value: Value, new: &Row, active: u64) {
        let old = &mut self.rows[self.places[value] as usize];
        if old.1 & !active == 0 {
            old.0 = new.0;
        } else {
            lanes(active).for_each(|lane| old.0[lane] = new.0[lane]);
        }
        old.1 = old.1 & !active | new.1 & active;
    }

    /// The lanes that are furthest behind run first, so those that have parted meet again. It stops before
    /// block number `end`, or fails with the block that it cannot finish.
    fn run_wave(
        &mut self,
        graph: Graph<'_>,
        module: &Module,
        joint: &Table<Value, bool>,
        (wave, end): (u32, u32),
    ) -> Result<(), Block> {
        let (function, all, mut next) = (graph.function, self.waiting[Block::ENTRY], 0);
        while next < end {
            let block = Block::from_u32(next);
            let active = std::mem::take(&mut self.waiting[block]);
            next += 1;
            self.fuel = self.fuel.checked_sub(1).ok_or(block)?;
            if active == 0 {
                continue;
            }
            for &value in graph.schedule.body(block) {
                let inst = &function[value];
                if matches!(inst.op, Op::Barrier(_)) {
                    if active == all {
                        self.traffic.start_epoch();
                    }
                } else if let Some(kind) = share_access(graph, module, value) {
                    self.access(inst, module, kind, active).ok_or(block)?;
                }
                if self.places[value] != 0 {
                    self.write(
                        value,
                        &self.compute((inst, joint[value]), module, wave, active),
                        active,
                    );
                }
            }
            self.fuel = self
                .fuel
                .saturating_sub(graph.schedule.body(block).len() / 4);
            let exit = &function[block].exit;
            let taken = match *exit {
                Exit::Branch(condition, _) if active & !self.row(condition).1 != 0 => {
                    return Err(block);
                }
                Exit::Branch(condition, _) => active & set_lanes(&self.row(condition).0),
                _ => active,
            };
            for (edge, along) in exit
                .edges()
                .iter()
                .zip([taken, active & !taken])
                .filter(|it| it.1 != 0)
            {
                let mut arriving = std::mem::take(&mut self.arriving);
                let phis = graph.schedule.phis(edge.to);
                let mattering = phis.iter().filter(|&&phi| self.places[phi] != 0);
                arriving.extend(
                    mattering
                        .rev()
                        .map(|&phi| self.row(function.phi_arg(phi, edge.index as usize))),
                );
                for &phi in phis {
                    if let Some(row) = arriving.pop_if(|_| self.places[phi] != 0) {
                        self.write(phi, &row, along);
                    }
                }
                self.arriving = arriving;
                self.waiting[edge.to] |= along;
                next = next.min(edge.to.as_u32());
            }
        }
        Ok(())
    }

    fn compute(
        &self,
        (inst, is_joint): (&Inst, bool),
        module: &Module,
        wave: u32,
        active: u64,
    ) -> Row {
        let [a, b, c] = [0, 1, 2].map(|at| self.row(inst.args[at]));
        let of_thread = |rule: &dyn Fn(u32) -> u32| {
            (
                from_fn(|lane| rule(self.lanes * wave + lane as u32)),
                u64::MAX,
            )
        };
        let known = a.1 & b.1 & c.1;
        // A common operation gets a loop of its own, which has no dispatch in it.
        macro_rules! in_each_lane {
            ($op:expr) => {
                from_fn(|lane| evaluate($op, [a.0[lane], b.0[lane], c.0[lane]]).unwrap_or(0))
            };
        }
        match inst.op {
            Op::Const(bits) => ([bits; LANES], u64::MAX),
            Op::Input(Input::Launched) => ([1; LANES], u64::MAX),
            Op::Input(Input::Invocation) => of_thread(&|thread| thread),
            Op::Input(Input::Lane) => of_thread(&|thread| thread % self.lanes),
            Op::Input(Input::WaveIndex) => ([wave; LANES], u64::MAX),
            Op::Input(Input::ThreadId(axis)) => {
                let (before, rest) = module.group_size.split_at(axis.into());
                of_thread(&|thread| thread / before.iter().product::<u32>() % rest[0])
            }
            // Where lanes are independent, each may vote alone.
            Op::Any | Op::ReadFirstLane | Op::Elect if !is_joint => *a,
            Op::Any if active & !a.1 == 0 && active.count_ones() == self.lanes => {
                ([u32::from(set_lanes(&a.0) & active != 0); LANES], u64::MAX)
            }
            Op::And if known == u64::MAX => (in_each_lane!(Op::And), known),
            Op::And => (
                in_each_lane!(Op::And),
                known | a.1 & !set_lanes(&a.0) | b.1 & !set_lanes(&b.0),
            ),
            Op::Select => {
                let first = set_lanes(&a.0);
                (
                    in_each_lane!(Op::Select),
                    a.1 & (first & b.1 | !first & c.1),
                )
            }
            Op::Add => (in_each_lane!(Op::Add), known),
            Op::Shl => (in_each_lane!(Op::Shl), known),
            Op::Shr => (in_each_lane!(Op::Shr), known),
            Op::BitAnd => (in_each_lane!(Op::BitAnd), known),
            Op::UMin => (in_each_lane!(Op::UMin), known),
            Op::UCmp(relation) => (in_each_lane!(Op::UCmp(relation)), known),
            op if known != 0 && evaluate(op, [1; 3]).is_some() => (in_each_lane!(op), known),
            _ => ([0; LANES], 0),
        }
    }

    /// Notes an access to a data share, and whether it meets that of another lane. It fails if its address
    /// is not known.
    fn access(&mut self, inst: &Inst, module: &Module, kind: Kind, active: u64) -> Option<()> {
        let [mask, addresses] = [0, 1].map(|at| &self.rows[self.places[inst.args[at]] as usize]);
        let active = match inst.args[0] {
            Value::TRUE => active,
            _ => active & (set_lanes(&mask.0) | !mask.1),
        };
        if active & !addresses.1 != 0 {
            return None;
        }
        let port = match inst.op {
            Op::Load(Space::Output(port), _) | Op::Store(Space::Output(port)) => {
                u32::from(port.dword) * PORT_DWORDS
            }
            _ => 0,
        };
        let role = match kind {
            Kind::Read => Role::Reader,
            Kind::Update(_) if *self.update.get_or_insert(kind) == kind => Role::Updater,
            _ => Role::Writer,
        };
        // Nobody reads what is stored to the margin.
        let end = match inst.op {
            Op::Load(Space::Shared, _) | Op::Store(Space::Shared) => module.shared_dwords,
            _ => u32::MAX,
        };
        let span = self.spans.entry(inst.origin).or_insert([u32::MAX, 0]);
        for at in 0..inst.ty.components().1 as u32 {
            if let Some(touch) = Touch::of(&addresses.0, active, end, port + at, role) {
                *span = [span[0].min(touch.span[0]), span[1].max(touch.span[1])];
                self.traffic.add(&touch);
            }
        }
        Some(())
    }
}
