//! The registers of a wave, as SSA values.
//!
//! Registers have no type, and most of what an instruction writes is never read: a carry, `SCC`,
//! the lanes that a write under `EXEC` leaves alone. So a cell holds a [`Def`], which often only
//! says how its value could be made. The value is made when it is read, with the type that the
//! reader wants, in the block where it was written.
//!
//! A write to a VGPR is kept as `(value, mask, previous)`. A read under the same or a narrower mask
//! takes `value`; only a read under a wider one makes the select.

mod def;
mod joins;
mod scalar;
pub(crate) mod wide;

use mersey_gcn::{self as gcn, Operand, Sgpr, Vgpr};
use mersey_interface::{Constant, Slot};
use mersey_ir::{Block, Builder, Input, Op, Relation, ResourceId, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::def::{Cell, Def, MAX_CELLS, MAX_PARKING};
use self::def::{Half, Kind, MAX_WIDTH};
use crate::program::{Location, Program};

/// How to make a value that may never be needed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Recipe {
    /// A VGPR that has `value` in the lanes of `mask`, and `previous` in the others.
    Write {
        value: Def,
        mask: Value,
        previous: Def,
    },
    /// The boolean `op(a, b)` in the lanes of `mask`, and false in the others.
    Test {
        op: Op,
        a: Value,
        b: Value,
        mask: Value,
    },
    /// Whether the signed `a + b` overflowed to give `sum`.
    Overflow { a: Value, b: Value, sum: Value },
    /// A dword of a uniform buffer.
    Uniform(ResourceId, u16),
}

/// How the lanes of one mask plainly lie to those of another.
#[derive(Clone, Copy, Debug, Default)]
enum Overlap {
    Within,
    Apart,
    #[default]
    Unknown,
}

const RECENT_OVERLAPS: usize = 8;

#[derive(Clone, Copy, Debug)]
struct Deferred {
    recipe: Recipe,
    block: Block,
    origin: u32,
    made: Value,
}

#[derive(Debug)]
pub(crate) struct Wave {
    pub b: Builder,
    /// A write under this mask reaches every lane that there is.
    pub whole: Value,
    /// What the operand `lds_direct` of the instruction being lifted reads.
    pub lds_direct: Value,
    cells: Box<[Def; MAX_WIDTH]>,
    /// The slot of the first word of user data.
    first_slot: u32,
    width: usize,
    vgprs: usize,
    parking: SmallVec<[Vgpr; MAX_PARKING]>,
    /// What a parking cell holds when no scalar is parked in it.
    blank: Def,
    /// `EXEC` as a mask, if it has been read since it was written.
    exec: Value,
    deferred: Vec<Deferred>,
    /// Pairs of masks that were compared lately. Most are again.
    overlaps: [([Value; 2], Overlap); RECENT_OVERLAPS],
    /// The writes that one read must merge.
    chain: Vec<u32>,
    /// The cells at the end of each block.
    exits: Vec<Def>,
    /// The phi for a join, or for a pair of joins that are a mask.
    phis: FxHashMap<(Def, Def), Value>,
    unfilled: Vec<(Value, Def, Def)>,
}

impl Default for Wave {
    fn default() -> Self {
        Self {
            b: Builder::default(),
            whole: Value::TRUE,
            lds_direct: Value::NONE,
            cells: Box::new([Def::BLANK; MAX_WIDTH]),
            first_slot: 0,
            width: 0,
            vgprs: 0,
            parking: SmallVec::new(),
            blank: Def::BLANK,
            exec: Value::NONE,
            deferred: Vec::new(),
            chain: Vec::new(),
            overlaps: Default::default(),
            exits: Vec::new(),
            phis: FxHashMap::default(),
            unfilled: Vec::new(),
        }
    }
}

impl Wave {
    /// Makes every register of `program` hold `blank`.
    pub fn reset(&mut self, program: &Program, blank: Def) {
        self.whole = Value::TRUE;
        self.width = Cell::width(program);
        self.first_slot = program.plan.first.0;
        self.vgprs = program.vgprs;
        self.parking.clone_from(&program.parking);
        self.blank = blank;
        self.exec = Value::NONE;
        self.cells[..self.width].fill(blank);
        self.deferred.clear();
        self.overlaps = Default::default();
        self.exits.clear();
        self.phis.clear();
    }

    pub fn load_user_data(&mut self, count: u8) {
        (0..count).for_each(|at| self.set(Cell::sgpr(Sgpr(at)), self.root(at)));
    }

    /// A word of user data, or of the program's address.
    fn root(&self, number: u8) -> Def {
        Def::word(Slot(self.first_slot + u32::from(number)))
    }

    pub fn cells_mut(&mut self) -> &mut [Def] {
        self.exec = Value::NONE;
        &mut self.cells[..self.width]
    }

    #[inline]
    pub fn get(&self, cell: Cell) -> Def {
        self.cells[cell.0]
    }

    #[inline]
    pub fn set(&mut self, cell: Cell, def: Def) {
        if cell.0 | 1 == Sgpr::EXEC_HI.index() {
            self.exec = Value::NONE;
        }
        self.cells[cell.0] = def;
    }

    /// The def that holds a value.
    #[inline]
    pub fn hold(&self, value: Value) -> Def {
        let def = Def::new(Kind::Value(value));
        if self.b.ty(value) == Type::F32 {
            def.as_float()
        } else {
            def
        }
    }

    fn defer(&mut self, recipe: Recipe) -> u32 {
        let (block, origin) = (self.b.block, self.b.origin);
        self.deferred.push(Deferred {
            recipe,
            block,
            origin,
            made: Value::NONE,
        });
        self.deferred.len() as u32 - 1
    }

    #[inline]
    pub fn set_scalar(&mut self, sgpr: Sgpr, value: Value) {
        self.set_cell(Cell::sgpr(sgpr), value);
    }

    pub fn set_pair(&mut self, first: Sgpr, [low, high]: [Value; 2]) {
        self.set_scalar(first, low);
        self.set_scalar(first.plus(1), high);
    }

    pub fn set_mask(&mut self, first: Sgpr, mask: Value) {
        self.set(Cell::sgpr(first), Def::new(Kind::Mask(Half::Low, mask)));
        self.set(
            Cell::sgpr(first.plus(1)),
            Def::new(Kind::Mask(Half::High, mask)),
        );
    }

    /// Sets a pair to the mask `op(a, b)` of the active lanes.
    pub fn set_mask_later(&mut self, first: Sgpr, op: Op, a: Value, b: Value) {
        let mask = self.exec();
        let index = self.defer(Recipe::Test { op, a, b, mask });
        self.set(
            Cell::sgpr(first),
            Def::new(Kind::DeferredMask(Half::Low, index)),
        );
        self.set(
            Cell::sgpr(first.plus(1)),
            Def::new(Kind::DeferredMask(Half::High, index)),
        );
    }

    pub fn set_scc_later(&mut self, recipe: Recipe) {
        self.set_later(Cell::SCC, recipe);
    }

    #[inline]
    pub fn set_later(&mut self, cell: Cell, recipe: Recipe) {
        let index = self.defer(recipe);
        self.set(cell, Def::new(Kind::Deferred(index)));
    }

    /// Writes a VGPR in the active lanes.
    #[inline]
    pub fn set_vector(&mut self, vgpr: Vgpr, value: Value) {
        let exec = self.exec();
        self.write_lanes(vgpr, self.hold(value), exec);
    }

    /// Writes a VGPR in the lanes of `mask`.
    #[inline]
    pub fn write_lanes(&mut self, vgpr: Vgpr, value: Def, mask: Value) {
        if self.parks_scalars() {
            self.unpark(vgpr);
        }
        self.merge_into(vgpr, value, mask);
    }

    #[inline]
    fn merge_into(&mut self, vgpr: Vgpr, value: Def, mask: Value) {
        let cell = Cell::vgpr(vgpr);
        if mask == self.whole || mask == Value::TRUE {
            return self.cells[cell.0] = value;
        }
        let mut previous = self.cells[cell.0];
        if let Some((_, covered, older)) = self.as_write(previous)
            && covered == mask
        {
            previous = older;
        }
        let index = self.defer(Recipe::Write {
            value,
            mask,
            previous,
        });
        self.cells[cell.0] = Def::new(Kind::Deferred(index)).hinted_by(value);
    }

    /// The value, the mask and the previous def of a write to a VGPR.
    #[inline]
    fn as_write(&self, def: Def) -> Option<(Def, Value, Def)> {
        let Kind::Deferred(index) = def.kind() else {
            return None;
        };
        match self.deferred[index as usize].recipe {
            Recipe::Write {
                value,
                mask,
                previous,
            } => Some((value, mask, previous)),
            _ => None,
        }
    }

    #[inline]
    pub fn parks_scalars(&self) -> bool {
        !self.parking.is_empty()
    }

    /// The cell of the lane that a VGPR and a constant lane number name, if lanes of it are followed.
    pub fn parking_cell<const N: usize>(&self, operands: [Operand; N]) -> Option<Cell> {
        let [Operand::Vgpr(vgpr), lane, ..] = operands[..] else {
            return None;
        };
        let lanes = Cell::lanes(&self.parking, self.vgprs, vgpr)?;
        Some(Cell(lanes.start + lane.constant32()? as usize % 64))
    }

    /// Forgets the scalars that are parked in a VGPR.
    pub fn unpark(&mut self, vgpr: Vgpr) {
        if let Some(lanes) = Cell::lanes(&self.parking, self.vgprs, vgpr) {
            self.cells[lanes].fill(self.blank);
        }
    }

    /// Runs `v_writelane_b32`.
    pub fn write_lane(&mut self, vgpr: Vgpr, source: Operand, lane: Operand) {
        let value = self.def(source);
        let (own, number) = (self.b.input(Input::Lane, Type::U32), self.lane_number(lane));
        let mask = self.b.test(Op::UCmp(Relation::EQ), own, number);
        match self.parking_cell([Operand::Vgpr(vgpr), lane]) {
            Some(cell) => self.set(
                cell,
                if value == Def::BLANK {
                    self.hold(Value::ZERO)
                } else {
                    value
                },
            ),
            None => self.unpark(vgpr),
        }
        self.merge_into(vgpr, value, mask);
    }

    /// Runs `v_readlane_b32`.
    pub fn read_lane(&mut self, source: Operand, lane: Operand) -> Def {
        match self.parking_cell([source, lane]).map(|cell| self.get(cell)) {
            Some(parked) if parked != Def::BLANK => parked,
            _ => {
                let value = self.in_all_lanes(source, Type::U32);
                let lane = self.lane_number(lane);
                let value = self.b.apply(Op::ReadLane, [value, lane]);
                self.hold(value)
            }
        }
    }

    fn lane_number(&mut self, lane: Operand) -> Value {
        let lane = self.operand(lane, Type::U32);
        self.b.with(Op::BitAnd, lane, 63)
    }

    /// The mask of active lanes.
    #[inline(always)]
    pub fn exec(&mut self) -> Value {
        if self.exec == Value::NONE {
            self.exec = self.mask(Operand::Sgpr(Sgpr::EXEC_LO));
        }
        self.exec
    }

    pub fn scc(&mut self) -> Value {
        self.cell(Cell::SCC, Type::Bool)
    }

    /// The value of a cell in all lanes.
    pub fn cell(&mut self, cell: Cell, ty: Type) -> Value {
        self.value(self.get(cell), ty)
    }

    #[inline]
    pub fn set_cell(&mut self, cell: Cell, value: Value) {
        self.set(cell, self.hold(value));
    }

    /// What a VGPR holds. One that the program never writes has no cell.
    #[inline]
    fn vector_def(&self, vgpr: Vgpr) -> Def {
        if vgpr.index() < self.vgprs {
            self.get(Cell::vgpr(vgpr))
        } else {
            Def::BLANK
        }
    }

    /// What a VGPR holds as far as the lanes of `mask` can tell.
    #[inline(always)]
    fn seen_by(&mut self, vgpr: Vgpr, mask: Value) -> Def {
        let def = self.vector_def(vgpr);
        match self.as_write(def) {
            None => def,
            Some((value, written, _)) if written == mask => value,
            Some(_) => self.look_past_writes(def, mask),
        }
    }

    fn look_past_writes(&mut self, mut def: Def, mask: Value) -> Def {
        /// How many writes to other lanes a read looks past.
        const PATIENCE: u32 = 4;
        for _ in 0..PATIENCE {
            let Some((value, written, previous)) = self.as_write(def) else {
                break;
            };
            match self.overlap(mask, written) {
                Overlap::Within => return value,
                Overlap::Apart => def = previous,
                Overlap::Unknown => break,
            }
        }
        def
    }

    fn overlap(&mut self, mask: Value, other: Value) -> Overlap {
        let recent = &mut self.overlaps[other.as_u32() as usize % RECENT_OVERLAPS];
        if recent.0 != [mask, other] {
            let overlap = match () {
                _ if self.b.implies(mask, other) => Overlap::Within,
                _ if self.b.excludes(mask, other) => Overlap::Apart,
                _ => Overlap::Unknown,
            };
            *recent = ([mask, other], overlap);
        }
        recent.1
    }

    /// What an operand holds in the active lanes, without giving it a type.
    #[inline(always)]
    pub fn def(&mut self, operand: Operand) -> Def {
        match operand {
            Operand::Vgpr(vgpr) => {
                let exec = self.exec();
                self.seen_by(vgpr, exec)
            }
            Operand::Sgpr(sgpr) => self.get(Cell::sgpr(sgpr)),
            _ => {
                let value = self.immediate(operand, Type::U32);
                self.hold(value)
            }
        }
    }

    /// The value of a 32-bit operand in the active lanes.
    #[inline(always)]
    pub fn operand(&mut self, operand: Operand, ty: Type) -> Value {
        match operand {
            Operand::Vgpr(_) | Operand::Sgpr(_) => {
                let def = self.def(operand);
                self.value(def, ty)
            }
            _ => self.immediate(operand, ty),
        }
    }

    /// The value of a VGPR in the active lanes.
    #[inline]
    pub fn vector(&mut self, vgpr: Vgpr, ty: Type) -> Value {
        self.operand(Operand::Vgpr(vgpr), ty)
    }

    /// The value of a VGPR in the lanes of `mask`.
    pub fn vector_in(&mut self, vgpr: Vgpr, ty: Type, mask: Value) -> Value {
        let def = self.seen_by(vgpr, mask);
        self.value(def, ty)
    }

    /// The value of a 32-bit operand, active lanes or not.
    pub fn in_all_lanes(&mut self, operand: Operand, ty: Type) -> Value {
        match operand {
            Operand::Vgpr(vgpr) => self.value(self.vector_def(vgpr), ty),
            _ => self.operand(operand, ty),
        }
    }

    fn immediate(&mut self, operand: Operand, ty: Type) -> Value {
        let flag = match operand {
            Operand::Scc => self.scc(),
            Operand::Vccz => self.is_zero(Sgpr::VCC_LO),
            Operand::Execz => self.is_zero(Sgpr::EXEC_LO),
            Operand::LdsDirect => return self.b.cast(self.lds_direct, ty),
            _ => return self.b.constant(ty, operand.constant32().unwrap_or(0)),
        };
        let bit = self.b.bit(flag);
        self.b.cast(bit, ty)
    }

    /// Whether a pair of scalar registers is zero.
    pub fn is_zero(&mut self, first: Sgpr) -> Value {
        let pair = Operand::Sgpr(first);
        let nonzero = if self.is_mask(pair) {
            let mask = self.mask(pair);
            self.b.apply(Op::Any, [mask])
        } else {
            let halves = self.pair(pair, gcn::Type::B64);
            wide::is_nonzero(&mut self.b, halves)
        };
        self.b.not(nonzero)
    }

    /// The two dwords of a 64-bit operand, low first.
    pub fn pair(&mut self, operand: Operand, ty: gcn::Type) -> [Value; 2] {
        let high = match (operand, operand.constant64(ty)) {
            (_, Some(bits)) => {
                return [bits as u32, (bits >> 32) as u32].map(|half| self.b.uint(half));
            }
            (Operand::Sgpr(first), _) => Operand::Sgpr(first.plus(1)),
            (Operand::Vgpr(first), _) => Operand::Vgpr(first.plus(1)),
            _ => Operand::Int(0),
        };
        [operand, high].map(|half| self.operand(half, Type::U32))
    }

    /// Whether a 64-bit operand had better be treated as a mask than as a number. Both are right.
    pub fn is_mask(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Sgpr(first) if self.get(Cell::sgpr(first)).seems_mask())
    }

    /// A 64-bit operand as a mask.
    pub fn mask(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Sgpr(first) => self.mask_of(
                self.get(Cell::sgpr(first)),
                self.get(Cell::sgpr(first.plus(1))),
            ),
            _ => {
                let halves = self.pair(operand, gcn::Type::B64);
                self.b.op(Op::InverseBallot, Type::Bool, halves)
            }
        }
    }

    fn mask_of(&mut self, low: Def, high: Def) -> Value {
        if let Some(phi) = self.mask_phi(low, high) {
            return phi;
        }
        match (self.as_half(low, Half::Low), self.as_half(high, Half::High)) {
            (Some(low), Some(high)) if low == high => low,
            (None, None) => {
                let halves = [low, high].map(|def| self.value(def, Type::U32));
                self.b.op(Op::InverseBallot, Type::Bool, halves)
            }
            (low_mask, high_mask) => {
                let [low, high] = [(low_mask, low), (high_mask, high)].map(|(mask, def)| {
                    mask.unwrap_or_else(|| {
                        let bits = self.value(def, Type::U32);
                        self.b.op(Op::InverseBallot, Type::Bool, [bits; 2])
                    })
                });
                let lane = self.b.input(Input::Lane, Type::U32);
                let is_low = self.b.is(lane, Relation::LT, 32);
                self.b.select(is_low, low, high)
            }
        }
    }

    /// The mask whose `half` a def is, if it is one.
    fn as_half(&mut self, def: Def, half: Half) -> Option<Value> {
        match def.kind() {
            Kind::Mask(held, mask) if held == half => Some(mask),
            Kind::DeferredMask(held, index) if held == half => Some(self.make(index, Type::Bool)),
            _ => None,
        }
    }

    /// The value of a def in all lanes.
    #[inline(always)]
    pub fn value(&mut self, def: Def, ty: Type) -> Value {
        match def.kind() {
            Kind::Value(value) if self.b.ty(value) == ty => value,
            _ => self.materialise(def, ty),
        }
    }

    fn materialise(&mut self, def: Def, ty: Type) -> Value {
        let value = match def.kind() {
            Kind::Value(Value::NONE) => self.b.constant(ty, 0),
            Kind::Value(value) => value,
            Kind::Word(slot) => self.b.op(Op::Constant(Constant::Word(slot)), ty, []),
            Kind::Join(index) => self.phi(index, def, Def::BLANK, ty),
            Kind::Deferred(index) => match self.deferred[index as usize].made {
                Value::NONE => self.make(index, ty),
                made => made,
            },
            Kind::Mask(half, mask) => self.ballot(half, mask),
            Kind::DeferredMask(half, index) => {
                let mask = self.make(index, Type::Bool);
                self.ballot(half, mask)
            }
        };
        self.b.cast(value, ty)
    }

    fn ballot(&mut self, half: Half, mask: Value) -> Value {
        self.b.op(Op::Ballot(half as u8), Type::U32, [mask])
    }

    /// Follows a recipe, once. A chain of writes is merged from its oldest.
    fn make(&mut self, index: u32, ty: Type) -> Value {
        let start = self.chain.len();
        let mut next = Some(index);
        while let Some(at) = next.filter(|&at| self.deferred[at as usize].made == Value::NONE) {
            self.chain.push(at);
            next = match self.deferred[at as usize].recipe {
                Recipe::Write { previous, .. } => match previous.kind() {
                    Kind::Deferred(older) => self.as_write(previous).map(|_| older),
                    _ => None,
                },
                _ => None,
            };
        }
        let resume = (self.b.block, self.b.origin);
        while self.chain.len() > start {
            let at = self.chain.pop().unwrap_or(index) as usize;
            let Deferred {
                recipe,
                block,
                origin,
                ..
            } = self.deferred[at];
            (self.b.block, self.b.origin) = (block, origin);
            self.deferred[at].made = self.cook(recipe, ty);
        }
        (self.b.block, self.b.origin) = resume;
        self.deferred[index as usize].made
    }

    fn cook(&mut self, recipe: Recipe, ty: Type) -> Value {
        match recipe {
            Recipe::Write {
                value,
                mask,
                previous,
            } => {
                let (value, previous) = (self.value(value, ty), self.value(previous, ty));
                self.b.select(mask, value, previous)
            }
            Recipe::Test { op, a, b, mask } => {
                let test = self.b.test(op, a, b);
                self.b.and(mask, test)
            }
            Recipe::Uniform(buffer, dword) => self.b.op(Op::Uniform(buffer, dword), ty, []),
            Recipe::Overflow { a, b, sum } => {
                let flips = [a, b].map(|addend| self.b.apply(Op::BitXor, [addend, sum]));
                let both = self.b.apply(Op::BitAnd, flips);
                self.b.test(Op::SCmp(Relation::LT), both, Value::ZERO)
            }
        }
    }

    /// Copies what an operand holds into the lanes of `mask` of a VGPR.
    pub fn copy(&mut self, to: Vgpr, mut from: Def, mask: Value) {
        // The value of a write is never itself a write, so that making one never recurses.
        if self.as_write(from).is_some() {
            let value = self.value(
                from,
                if from.seems_float() {
                    Type::F32
                } else {
                    Type::U32
                },
            );
            from = self.hold(value);
        }
        self.write_lanes(to, from, mask);
    }

    /// The address of a place in the code, low dword first.
    pub fn address_of(&mut self, Location { base, offset }: Location) -> [Value; 2] {
        let base = [base, base + 1].map(|slot| self.value(self.root(slot), Type::U32));
        let offset = [offset, offset >> 31].map(|half| self.b.uint(half as u32));
        wide::add(&mut self.b, base, offset)
    }
}
