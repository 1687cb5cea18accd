//! A wave's operations across lanes, as those of the host's subgroup.
//!
//! A subgroup of S invocations may carry more lanes than that. Invocation `i` then has lane
//! `i + S * k` in its *slot* `k`, and each varying value is one value for each slot. With S = 32, a
//! ballot of 64 lanes is the host's ballot of slot 0 and then that of slot 1, a sum adds the two
//! slots and then asks the host, and lane 35 is slot 1 of invocation 3.

use mersey_interface::{Features, Host, HostStage};
use mersey_ir::{
    Builder, Input, Inst, Lanes, Module, Op, Prefix, Reduction, Relation, SIGN, Type, Value,
    swizzle_masks, wide,
};
use smallvec::{SmallVec, smallvec};

use super::lane_bit;

pub(super) type Slots = SmallVec<[Value; 16]>;

/// How a wave lies on a subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// One lane for each invocation that there is, in subgroups of this size. One that is larger than a
    /// wave holds several side by side.
    Partial(u32),
    /// One lane, which is a wave by itself. It needs nothing of the host.
    Single,
    /// All lanes, on a full subgroup of this size.
    Whole(u32),
    /// One lane for each invocation, on as many full subgroups of this size as that takes. Only
    /// operations within clusters work.
    Split(u32),
    /// All lanes in each invocation of a patch. See [`serial`](super::serial).
    Serial,
}

impl Layout {
    pub fn is_partial(self) -> bool {
        matches!(self, Self::Partial(_))
    }
}

/// What the host has for quads in a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quads {
    /// Swaps, broadcasts and votes in which helpers take part.
    OfPixels,
    /// Swaps and broadcasts.
    OfThreads,
    Lacking,
}

impl Quads {
    pub fn of(host: &Host, stage: HostStage) -> Self {
        match stage {
            HostStage::Fragment => Self::OfPixels,
            HostStage::Compute if host.has(Features::COMPUTE_QUADS) => Self::OfThreads,
            _ => Self::Lacking,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Subgroup {
    pub layout: Layout,
    quads: Quads,
    pub slots: u32,
    /// The lanes in each slot.
    pub width: u32,
    /// The invocation's number in its subgroup, and whether it carries any lane.
    invocation: Value,
    pub carries: Value,
    /// No other is in its workgroup.
    is_only: bool,
}

impl Subgroup {
    /// The builder is in the entry block.
    pub fn new(b: &mut Builder, layout: Layout, quads: Quads, module: &Module) -> Self {
        let lanes = b.lanes();
        let invocation = match layout {
            Layout::Single | Layout::Serial => Value::ZERO,
            _ => b.input(Input::SubgroupLane, Type::U32),
        };
        if let Layout::Whole(size) | Layout::Split(size) = layout {
            b.assume_subgroup(size);
        }
        let (slots, width, carries) = match layout {
            Layout::Whole(size) if size <= lanes => (lanes / size, size, Value::TRUE),
            Layout::Whole(_) => (1, lanes, b.is(invocation, Relation::LT, lanes)),
            Layout::Split(size) => (1, size.min(lanes), Value::TRUE),
            Layout::Partial(_) | Layout::Single => (1, lanes, Value::TRUE),
            Layout::Serial if module.stage == HostStage::Geometry => (lanes, 1, Value::TRUE),
            Layout::Serial => {
                let point = b.input(Input::Invocation, Type::U32);
                (lanes, 1, b.is(point, Relation::EQ, 0))
            }
        };
        Self {
            layout,
            quads,
            slots,
            width,
            invocation,
            carries,
            is_only: match layout {
                Layout::Whole(_) => module.threads() <= lanes,
                Layout::Split(size) => module.threads().next_multiple_of(lanes) <= size,
                _ => false,
            },
        }
    }

    /// The subgroup's number in its workgroup.
    fn index(self, b: &mut Builder) -> Value {
        match self.is_only {
            true => Value::ZERO,
            false => b.input(Input::SubgroupIndex, Type::U32),
        }
    }

    /// Whether an invocation has no others to ask.
    fn is_alone(self) -> bool {
        matches!(self.layout, Layout::Single | Layout::Serial)
    }

    /// An operation across the subgroup, which gives a single invocation its own value.
    fn across<const N: usize>(self, b: &mut Builder, op: Op, args: [Value; N]) -> Value {
        if self.is_alone() {
            args[0]
        } else {
            b.apply(op, args)
        }
    }

    /// How many waves lie side by side in the subgroup.
    fn waves(self) -> u32 {
        match self.layout {
            Layout::Partial(size) => size.div_ceil(self.width),
            _ => 1,
        }
    }

    /// What `of` gives for the invocation's own wave, among those of its subgroup. `of` is told a wave's
    /// number, and whether it is that one.
    fn for_own_wave(
        self,
        b: &mut Builder,
        mut of: impl FnMut(&mut Builder, u32, Value) -> Value,
    ) -> Value {
        if self.waves() == 1 {
            return of(b, 0, Value::TRUE);
        }
        let own = b.with(Op::Shr, self.invocation, self.width.ilog2());
        let mut result = Value::NONE;
        for wave in 0..self.waves() {
            let is_own = b.is(own, Relation::EQ, wave);
            let value = of(b, wave, is_own);
            result = if wave == 0 {
                value
            } else {
                b.select(is_own, value, result)
            };
        }
        result
    }

    /// A reduction or a scan of the host's, to which other waves add nothing.
    fn within_wave(self, b: &mut Builder, op: Op, reduction: Reduction, value: Value) -> Value {
        self.for_own_wave(b, |b, _, is_own| {
            let (ty, neutral) = reduction.neutral();
            let neutral = b.constant(ty, neutral);
            let offered = b.select(is_own, value, neutral);
            self.across(b, op, [offered])
        })
    }

    /// The number of a slot's lane in its wave.
    pub fn lane(self, b: &mut Builder, slot: u32) -> Value {
        let (first, last) = match self.layout {
            Layout::Split(_) => (self.thread(b, 0), b.lanes() - 1),
            _ => (self.invocation, self.width - 1),
        };
        let first = b.with(Op::BitAnd, first, last);
        b.with(Op::BitOr, first, slot * self.width)
    }

    /// The number of a slot's thread in its workgroup.
    fn thread(self, b: &mut Builder, slot: u32) -> Value {
        let (own, count) = match self.layout {
            Layout::Split(size) => (self.invocation, size),
            _ => (self.lane(b, slot), b.lanes()),
        };
        let subgroup = self.index(b);
        let first = b.with(Op::Shl, subgroup, count.ilog2());
        b.apply(Op::BitOr, [first, own])
    }

    /// An input of a slot's lane, in a workgroup of the guest that has some size.
    pub fn input(
        self,
        b: &mut Builder,
        input: Input,
        ty: Type,
        slot: u32,
        [width, height, depth]: [u32; 3],
    ) -> Value {
        match (input, self.layout) {
            (Input::Lane, _) => self.lane(b, slot),
            (Input::Barycentric(..), _) => b.zero(ty),
            (Input::Covered, _) => {
                let is_helper = b.input(Input::Helper, Type::Bool);
                b.not(is_helper)
            }
            (Input::WaveIndex, Layout::Split(size)) => {
                let lanes = b.lanes();
                match size <= lanes {
                    true => {
                        let subgroup = self.index(b);
                        b.with(Op::Shr, subgroup, (lanes / size).ilog2())
                    }
                    false => {
                        let thread = self.thread(b, slot);
                        b.with(Op::Shr, thread, lanes.ilog2())
                    }
                }
            }
            (Input::WaveIndex, _) => self.index(b),
            (Input::Launched, Layout::Partial(_) | Layout::Single) => Value::TRUE,
            (Input::Launched, _) => {
                let thread = self.thread(b, slot);
                b.is(thread, Relation::LT, width * height * depth)
            }
            (Input::ThreadId(axis), Layout::Whole(_) | Layout::Split(_)) => {
                let (step, size, rest) = [
                    (1, width, height * depth),
                    (width, height, depth),
                    (width * height, depth, 1),
                ][usize::from(axis)];
                let thread = self.thread(b, slot);
                let along = b.with(Op::UDiv, thread, step);
                if rest == 1 {
                    return along;
                }
                if size.is_power_of_two() {
                    return b.with(Op::BitAnd, along, size - 1);
                }
                let rows = b.with(Op::UDiv, along, size);
                let start = b.with(Op::Mul, rows, size);
                b.apply(Op::Sub, [along, start])
            }
            _ => b.input(input, ty),
        }
    }

    /// An instruction that reads other lanes, given the slots of its arguments. A result that is the
    /// same in all lanes may have one slot. `absent` is what a swizzle finds where there is no lane.
    pub fn lower(
        self,
        b: &mut Builder,
        inst: &Inst,
        [x, y, z]: [&[Value]; 3],
        absent: Option<Value>,
    ) -> Slots {
        let slots = 0..self.slots;
        match inst.op {
            Op::InverseBallot => Slots::from_iter(slots.map(|slot| {
                let lane = self.lane(b, slot);
                lane_bit(b, [x[slot as usize], y[slot as usize]], lane)
            })),
            Op::Any => smallvec![self.any(b, x)],
            Op::Ballot(half) => smallvec![self.ballot(b, x, half)],
            Op::Count => {
                let bits = [0, 1].map(|half| self.ballot(b, x, half));
                smallvec![b.count_bits(bits)]
            }
            Op::FirstLane => smallvec![self.first_lane(b, x)],
            Op::Rank => self.ranks(b, x),
            Op::Elect => {
                let first = self.first_lane(b, x);
                Slots::from_iter(slots.map(|slot| {
                    let lane = self.lane(b, slot);
                    b.test(Op::UCmp(Relation::EQ), lane, first)
                }))
            }
            Op::ReadLane if inst.uniform => smallvec![self.read_lane(b, x, y[0])],
            Op::ReadLane => y.iter().map(|&lane| self.shuffle(b, x, lane)).collect(),
            Op::ReadFirstLane => smallvec![self.read_first_lane(b, x, y, z[0])],
            Op::Swizzle(pattern) => slots
                .map(|slot| self.swizzle(b, x, pattern, slot, absent))
                .collect(),
            Op::QuadSwizzle(pattern) => x
                .iter()
                .map(|&it| self.quad_swizzle(b, it, pattern))
                .collect(),
            Op::QuadAny => x.iter().map(|&it| self.quad_any(b, it)).collect(),
            Op::Reduce(reduction, lanes) => {
                smallvec![self.reduce(b, x, (reduction, lanes), inst.ty)]
            }
            Op::Scan(reduction, prefix) => self.scan(b, x, (reduction, prefix), inst.ty),
            op => unreachable!("{op:?} reads no other lane"),
        }
    }

    pub fn any(self, b: &mut Builder, mask: &[Value]) -> Value {
        let own = mask.iter().fold(Value::FALSE, |any, &mask| b.or(any, mask));
        let own = b.and(self.carries, own);
        self.for_own_wave(b, |b, _, is_own| {
            let vote = b.and(is_own, own);
            self.across(b, Op::Any, [vote])
        })
    }

    /// The bits of one slot's mask, for the invocations from 32 times `half`.
    fn bits(self, b: &mut Builder, mask: Value, half: u8) -> Value {
        match (self.layout, mask) {
            _ if 32 * u32::from(half) >= self.width => Value::ZERO,
            (_, Value::FALSE) => Value::ZERO,
            (Layout::Whole(_), Value::TRUE) => b.uint(u32::MAX >> 32u32.saturating_sub(self.width)),
            _ if !self.is_alone() => self.for_own_wave(b, |b, wave, _| {
                b.op(
                    Op::Ballot((wave * self.width / 32) as u8 + half),
                    Type::U32,
                    [mask],
                )
            }),
            _ if half == 0 => b.bit(mask),
            _ => Value::ZERO,
        }
    }

    fn ballot(self, b: &mut Builder, mask: &[Value], half: u8) -> Value {
        if self.slots == 1 {
            return self.bits(b, mask[0], half);
        }
        let count = 32 / self.width as usize;
        let own = mask.iter().skip(usize::from(half) * count).take(count);
        own.zip(0..).fold(Value::ZERO, |bits, (&own, at)| {
            let part = self.bits(b, own, 0);
            let placed = b.with(Op::Shl, part, at * self.width);
            b.apply(Op::BitOr, [bits, placed])
        })
    }

    fn first_lane(self, b: &mut Builder, mask: &[Value]) -> Value {
        let lowest = [0, 1].map(|half| {
            let bits = self.ballot(b, mask, half);
            b.apply(Op::FindLsb, [bits])
        });
        wide::first_found(b, lowest)
    }

    fn ranks(self, b: &mut Builder, mask: &[Value]) -> Slots {
        let mut before = Value::ZERO;
        Slots::from_iter(mask.iter().map(|&mask| {
            let own = match self.is_alone() {
                true => Value::ZERO,
                false => {
                    // An invocation without a lane would count more lanes than a wave has.
                    let rank = self.for_own_wave(b, |b, _, is_own| {
                        let counts = b.and(is_own, mask);
                        b.op(Op::Rank, Type::U32, [counts])
                    });
                    b.select(self.carries, rank, Value::ZERO)
                }
            };
            let (rank, bits) = (b.apply(Op::Add, [own, before]), self.bits(b, mask, 0));
            let count = b.apply(Op::BitCount, [bits]);
            before = b.apply(Op::Add, [before, count]);
            rank
        }))
    }

    /// As [`Self::read_lane`], where each invocation may want another slot. So it reads each that it may want.
    fn shuffle(self, b: &mut Builder, values: &[Value], lane: Value) -> Value {
        let (slot, mut result) = (b.with(Op::Shr, lane, self.width.ilog2()), None);
        let fixed = b
            .made_by(lane, Op::BitOr)
            .and_then(|it| b.as_constant(it[1]))
            .unwrap_or(0);
        let (ones, possible) = (fixed / self.width, b.possible_bits(lane) / self.width);
        let may_be = |number: &u32| number & !possible == 0 && number & ones == ones;
        for number in (0..self.slots).filter(may_be) {
            let value = self.read_lane(b, &[values[number as usize]], lane);
            let is_this = b.is(slot, Relation::EQ, number);
            result = Some(result.map_or(value, |other| b.select(is_this, value, other)));
        }
        result.unwrap_or(values[0])
    }

    pub fn read_lane(self, b: &mut Builder, values: &[Value], lane: Value) -> Value {
        let slot = b.with(Op::Shr, lane, self.width.ilog2());
        let offered = values
            .iter()
            .zip(0..)
            .skip(1)
            .fold(values[0], |other, (&value, number)| {
                let is_this = b.is(slot, Relation::EQ, number);
                b.select(is_this, value, other)
            });
        let mut invocation = b.with(Op::BitAnd, lane, self.width - 1);
        if self.layout.is_partial() {
            // The last lane stands for one that is not there, since a scan leaves its total in that.
            let ([low, high], is_there) = self.presence(b, invocation);
            let [low, high] = [low, high].map(|it| b.apply(Op::FindUMsb, [it]));
            let high = b.with(Op::BitOr, high, 32);
            let last = b.apply(Op::SMax, [low, high]);
            let is_found = b.is(last, Relation::NE, u32::MAX);
            let other = b.select(is_found, last, self.invocation);
            invocation = b.select(is_there, invocation, other);
        }
        if self.waves() > 1 {
            let first = b.with(Op::BitAnd, self.invocation, !(self.width - 1));
            invocation = b.apply(Op::BitOr, [first, invocation]);
        }
        self.across(b, Op::ReadLane, [offered, invocation])
    }

    /// The invocations that a partly filled subgroup has, and whether one is among them. Vulkan leaves
    /// a read of any other undefined.
    fn presence(self, b: &mut Builder, invocation: Value) -> ([Value; 2], Value) {
        let all = [0, 1].map(|half| self.bits(b, Value::TRUE, half));
        let lane = match self.waves() {
            1 => invocation,
            _ => b.with(Op::BitAnd, invocation, self.width - 1),
        };
        (all, lane_bit(b, all, lane))
    }

    fn read_first_lane(
        self,
        b: &mut Builder,
        values: &[Value],
        mask: &[Value],
        idle: Value,
    ) -> Value {
        if mask[0] == Value::TRUE && matches!(self.layout, Layout::Whole(_)) {
            return self.read_lane(b, &values[..1], Value::ZERO);
        }
        let first = self.first_lane(b, mask);
        let is_idle = b.is(first, Relation::EQ, u32::MAX);
        let mut values = Slots::from_slice(values);
        values[0] = b.select(is_idle, idle, values[0]);
        let lane = b.select(is_idle, Value::ZERO, first);
        self.read_lane(b, &values, lane)
    }

    /// `value` in the invocation whose number differs in some `bits`, or `absent` if there is none.
    fn exchange(self, b: &mut Builder, value: Value, bits: u32, absent: Value) -> Value {
        if bits == 0 {
            return value;
        }
        let other = match bits {
            _ if self.is_alone() => return value,
            1..4 if self.quads != Quads::Lacking => {
                let pattern = 0b11_10_01_00 ^ (0b01_01_01_01 * bits as u8);
                b.apply(Op::QuadSwizzle(pattern), [value])
            }
            _ => b.apply(Op::exchange(bits), [value]),
        };
        if !self.layout.is_partial() {
            return other;
        }
        let from = b.with(Op::BitXor, self.invocation, bits);
        let (_, is_there) = self.presence(b, from);
        b.select(is_there, other, absent)
    }

    /// A swizzle works bit by bit, so the slot that it reads is the same for every invocation. A bit
    /// that it sets or clears takes an exchange, which half of the lanes ignore.
    fn swizzle(
        self,
        b: &mut Builder,
        values: &[Value],
        pattern: u16,
        slot: u32,
        absent: Option<Value>,
    ) -> Value {
        let within = self.width.min(32) - 1;
        let source = Op::Swizzle(pattern)
            .source_lane(slot * self.width)
            .unwrap_or(0);
        let mut value = values[(source / self.width) as usize];
        let [and, or, xor] = swizzle_masks(pattern);
        let (mut fixed, wanted) = ((!and | or) & within, or ^ xor);
        let (flipped, absent) = (xor & within & !fixed, absent.unwrap_or(value));
        if let Layout::Whole(size @ ..=32) | Layout::Split(size @ ..=32) = self.layout
            && fixed == size - 1
        {
            let lane = b.uint(wanted & within);
            return b.apply(Op::ReadLane, [value, lane]);
        }
        if fixed & 3 == 3 && self.quads != Quads::Lacking {
            value = b.apply(Op::QuadSwizzle(0b01_01_01_01 * (wanted & 3) as u8), [value]);
            fixed &= !3;
        }
        for bit in (0..5).map(|at| 1 << at).filter(|bit| fixed & bit != 0) {
            let own = b.with(Op::BitAnd, self.invocation, bit);
            let stays = b.is(own, Relation::EQ, wanted & bit);
            let other = self.exchange(b, value, bit, absent);
            value = b.select(stays, value, other);
        }
        self.exchange(b, value, flipped, absent)
    }

    fn quad_swizzle(self, b: &mut Builder, value: Value, pattern: u8) -> Value {
        if self.quads == Quads::OfPixels
            || self.quads == Quads::OfThreads && !self.layout.is_partial()
        {
            return b.apply(Op::QuadSwizzle(pattern), [value]);
        }
        let ways = [0, 1, 2, 3].map(|lane| (u32::from(pattern) >> (2 * lane) ^ lane) & 3);
        let own = b.with(Op::BitAnd, self.invocation, 3);
        let first = self.exchange(b, value, ways[0], value);
        (1..4)
            .filter(|&lane| ways[lane] != ways[0])
            .fold(first, |result, lane| {
                let (is_this, other) = (
                    b.is(own, Relation::EQ, lane as u32),
                    self.exchange(b, value, ways[lane], value),
                );
                b.select(is_this, other, result)
            })
    }

    fn quad_any(self, b: &mut Builder, mask: Value) -> Value {
        if self.quads == Quads::OfPixels {
            return b.apply(Op::QuadAny, [mask]);
        }
        let own = b.bit(mask);
        let any = [1, 2].into_iter().fold(own, |any, bits| {
            let other = self.exchange(b, any, bits, any);
            b.apply(Op::BitOr, [any, other])
        });
        b.is(any, Relation::NE, 0)
    }

    fn reduce(
        self,
        b: &mut Builder,
        values: &[Value],
        (guest, lanes): (Reduction, Lanes),
        ty: Type,
    ) -> Value {
        let reduction = on_host(guest);
        let (own_ty, neutral) = reduction.neutral();
        let neutral = b.constant(own_ty, neutral);
        let mut all = None;
        for (&value, slot) in values.iter().zip(0..) {
            let lane = if self.width > 32 {
                self.lane(b, slot)
            } else {
                b.uint(slot * self.width)
            };
            let mut counts = match lanes {
                Lanes::All => Value::TRUE,
                Lanes::Low => b.is(lane, Relation::LT, 32),
                Lanes::High => b.is(lane, Relation::GE, 32),
            };
            if !self.is_alone() {
                counts = b.and(self.carries, counts);
            }
            let own = to_host(b, guest, value);
            let own = b.select(counts, own, neutral);
            all = Some(all.map_or(own, |all| b.apply(reduction.op(), [all, own])));
        }
        let result = self.within_wave(
            b,
            Op::Reduce(reduction, Lanes::All),
            reduction,
            all.unwrap_or(neutral),
        );
        from_host(b, guest, result, ty)
    }

    fn scan(
        self,
        b: &mut Builder,
        values: &[Value],
        (guest, prefix): (Reduction, Prefix),
        ty: Type,
    ) -> Slots {
        let (reduction, mut before) = (on_host(guest), None);
        Slots::from_iter(values.iter().map(|&value| {
            let own = to_host(b, guest, value);
            let scanned = match prefix {
                Prefix::Exclusive if self.is_alone() => {
                    let (ty, neutral) = reduction.neutral();
                    b.constant(ty, neutral)
                }
                _ => self.within_wave(b, Op::Scan(reduction, prefix), reduction, own),
            };
            let result = before.map_or(scanned, |it| b.apply(reduction.op(), [it, scanned]));
            if self.slots > 1 {
                let with_own = match prefix {
                    Prefix::Inclusive => result,
                    Prefix::Exclusive => b.apply(reduction.op(), [result, own]),
                };
                let last = b.uint(self.width - 1);
                before = Some(self.across(b, Op::ReadLane, [with_own, last]));
            }
            from_host(b, guest, result, ty)
        }))
    }
}

/// A host's minimum of floats may lose a denormal or the sign of a zero, and is undefined if all are
/// NaNs. So floats are compared as integers that have their order.
fn on_host(reduction: Reduction) -> Reduction {
    match reduction {
        Reduction::FMin => Reduction::SMin,
        Reduction::FMax => Reduction::SMax,
        _ => reduction,
    }
}

/// The bits of a float as an integer that is ordered as it is, and the reverse.
fn ordered(b: &mut Builder, bits: Value) -> Value {
    let sign = b.with(Op::Sar, bits, 31);
    let flips = b.with(Op::BitAnd, sign, !SIGN);
    b.apply(Op::BitXor, [bits, flips])
}

/// A NaN becomes the neutral integer, which turns back into a NaN.
fn to_host(b: &mut Builder, reduction: Reduction, value: Value) -> Value {
    let (ty, neutral) = on_host(reduction).neutral();
    let own = b.cast(value, ty);
    if on_host(reduction) == reduction {
        return own;
    }
    let number = b.cast(value, Type::F32);
    let is_nan = b.test(Op::FCmp(Relation::UNORDERED), number, number);
    let (neutral, key) = (b.uint(neutral), ordered(b, own));
    b.select(is_nan, neutral, key)
}

fn from_host(b: &mut Builder, reduction: Reduction, value: Value, ty: Type) -> Value {
    let value = if on_host(reduction) == reduction {
        value
    } else {
        ordered(b, value)
    };
    b.cast(value, ty)
}
