//! What a short look at its instructions shows of a number. A phi can be anything.

use crate::{Builder, Input, Level, Op, Relation, SIGN, Type, Value};

/// How many instructions deep a question looks.
const DEPTH: u32 = 7;
/// The same for a float, which may be made of an integer.
const FLOAT_DEPTH: u32 = DEPTH + 2;

pub(crate) fn low_bits(count: u32) -> u32 {
    u32::MAX
        .checked_shr(32u32.saturating_sub(count))
        .unwrap_or(0)
}

/// What is known of an integer.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Known {
    /// The bits that may be set.
    bits: u32,
    largest: u32,
}

impl Known {
    const NOTHING: Self = Self::of_bits(u32::MAX);

    const fn of_bits(bits: u32) -> Self {
        Self {
            bits,
            largest: bits,
        }
    }

    /// A number with so many low zeros that is at most `largest`, unless that wraps.
    fn at_most(largest: u64, zeros: u32) -> Self {
        let largest = u32::try_from(largest).unwrap_or(u32::MAX);
        let bits = low_bits(32 - largest.leading_zeros()) & !low_bits(zeros);
        Self {
            bits,
            largest: largest.min(bits),
        }
    }

    fn zeros(self) -> u32 {
        self.bits.trailing_zeros()
    }
}

/// The values that an `F32` may have.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the bounds are included")]
pub struct Interval {
    pub low: f32,
    pub high: f32,
    pub may_be_nan: bool,
}

impl Interval {
    const ANY: Self = Self {
        low: f32::NEG_INFINITY,
        high: f32::INFINITY,
        may_be_nan: true,
    };
    const NOT_NEGATIVE: Self = Self {
        low: 0.0,
        ..Self::ANY
    };

    fn between(low: f32, high: f32) -> Self {
        Self {
            low,
            high,
            may_be_nan: false,
        }
    }

    fn is_bounded(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    fn negated(self) -> Self {
        Self {
            low: -self.high,
            high: -self.low,
            ..self
        }
    }

    fn either(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            may_be_nan: self.may_be_nan || other.may_be_nan,
        }
    }

    /// The larger of two numbers, where a NaN is ignored.
    fn max(self, other: Self) -> Self {
        let either = self.either(other);
        let sure = |it: Self| if it.may_be_nan { either.low } else { it.low };
        Self {
            low: sure(self).max(sure(other)),
            high: either.high,
            may_be_nan: self.may_be_nan && other.may_be_nan,
        }
    }

    /// A sum or a product. A host may round it either way, or fuse it, but a zero bound holds.
    fn combine(self, other: Self, op: fn(f32, f32) -> f32) -> Self {
        if !(self.is_bounded() && other.is_bounded()) {
            return if self.low >= 0.0 && other.low >= 0.0 {
                Self::NOT_NEGATIVE
            } else {
                Self::ANY
            };
        }
        let corners = [
            op(self.low, other.low),
            op(self.low, other.high),
            op(self.high, other.low),
            op(self.high, other.high),
        ];
        let (low, high) = corners
            .into_iter()
            .fold((f32::INFINITY, f32::NEG_INFINITY), |(low, high), it| {
                (low.min(it), high.max(it))
            });
        let slack = [self.low, self.high, other.low, other.high, low, high]
            .into_iter()
            .fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs() / 65536.0));
        Self {
            low: if self.low >= 0.0 && other.low >= 0.0 {
                0.0
            } else {
                low - slack
            },
            high: high + slack,
            may_be_nan: self.may_be_nan || other.may_be_nan,
        }
    }
}

impl Builder {
    /// The bits that may be set in an integer.
    #[inline]
    pub fn possible_bits(&self, value: Value) -> u32 {
        self.known(value, DEPTH).bits
    }

    /// The most that an unsigned integer can be.
    #[inline]
    pub fn largest(&self, value: Value) -> u32 {
        self.known(value, DEPTH).largest
    }

    #[inline(always)]
    fn known(&self, value: Value, depth: u32) -> Known {
        match self[value].op {
            Op::Const(bits) => Known::of_bits(bits),
            _ if let Some(most) = self.bounds.of(value) => Known::at_most(most.into(), 0),
            Op::Load(..) | Op::Phi(_) | Op::Constant(_) | Op::Uniform(..) => Known::NOTHING,
            _ if depth == 0 => Known::NOTHING,
            _ => self.derive(value, depth - 1),
        }
    }

    fn derive(&self, value: Value, depth: u32) -> Known {
        let inst = &self[value];
        let arg = |at: usize| self.known(inst.args[at], depth);
        let constant = |at: usize| self.as_constant(inst.args[at]);
        let below = |count: u32| Known::at_most(u64::from(count) - 1, 0);
        match inst.op {
            Op::Input(Input::ThreadId(axis)) => below(self.threads[usize::from(axis)]),
            Op::Input(Input::ThreadIndex) => below(1024),
            Op::Input(Input::Lane) => below(self.lanes),
            Op::Input(Input::Invocation) => below(128),
            Op::Input(Input::SubgroupLane) => below(self.subgroup_size),
            Op::Input(Input::WaveIndex) => below(1024 / self.lanes),
            Op::Input(Input::SampleIndex) => below(16),
            Op::Input(Input::Layer) => below(2048),
            Op::BitCount => below(33),
            Op::Count => below(self.lanes + 1),
            Op::Rank if self.level == Level::Wave => below(self.lanes),
            Op::UField => Known::of_bits(constant(2).map_or(u32::MAX, low_bits)),
            Op::BitAnd => {
                let (a, b) = (arg(0), arg(1));
                Known {
                    bits: a.bits & b.bits,
                    largest: a.largest.min(b.largest).min(a.bits & b.bits),
                }
            }
            Op::BitOr | Op::BitXor => match arg(0) {
                Known::NOTHING => Known::NOTHING,
                a => {
                    let b = arg(1);
                    Known {
                        bits: a.bits | b.bits,
                        largest: a.largest.saturating_add(b.largest).min(a.bits | b.bits),
                    }
                }
            },
            Op::Select => match arg(1) {
                Known::NOTHING => Known::NOTHING,
                a => {
                    let b = arg(2);
                    Known {
                        bits: a.bits | b.bits,
                        largest: a.largest.max(b.largest),
                    }
                }
            },
            Op::UMin => {
                let (a, b) = (arg(0), arg(1));
                Known::at_most(a.largest.min(b.largest).into(), a.zeros().min(b.zeros()))
            }
            Op::Shl if let Some(count @ ..32) = constant(1) => {
                let a = arg(0);
                let largest = u32::try_from(u64::from(a.largest) << count);
                Known {
                    bits: a.bits << count,
                    largest: largest.unwrap_or(a.bits << count),
                }
            }
            Op::Shr if let Some(count @ ..32) = constant(1) => {
                let a = arg(0);
                Known {
                    bits: a.bits >> count,
                    largest: a.largest >> count,
                }
            }
            Op::Add => match arg(0) {
                Known::NOTHING => Known::NOTHING,
                a => {
                    let b = arg(1);
                    Known::at_most(
                        u64::from(a.largest) + u64::from(b.largest),
                        a.zeros().min(b.zeros()),
                    )
                }
            },
            Op::Mul => {
                let (a, b) = (arg(0), arg(1));
                Known::at_most(
                    u64::from(a.largest) * u64::from(b.largest),
                    a.zeros() + b.zeros(),
                )
            }
            Op::FToU => match self.interval_within(inst.args[0], depth) {
                Interval {
                    low: 0.0..,
                    high,
                    may_be_nan: false,
                } => Known::at_most(high as u64, 0),
                _ => Known::NOTHING,
            },
            Op::UMulHigh => Known::at_most(
                (u64::from(arg(0).largest) * u64::from(arg(1).largest)) >> 32,
                0,
            ),
            _ => Known::NOTHING,
        }
    }

    /// `value >> count`, with the shift undone against those that made the value where none can
    /// wrap. A driver then sees the alignment and the constant offset of an address.
    pub fn scaled_down(&mut self, value: Value, count: u32) -> Value {
        self.scale_down(value, count, DEPTH)
    }

    fn scale_down(&mut self, value: Value, count: u32, depth: u32) -> Value {
        let (op, [a, b, ..]) = (self[value].op, self[value].args);
        let fits = |sum: u64| depth > 0 && sum <= u32::MAX.into();
        let largest = |value| u64::from(self.largest(value));
        let can_split = || {
            let [a, b] = [a, b].map(|it| self.known(it, DEPTH));
            fits(u64::from(a.largest) + u64::from(b.largest)) && a.zeros().max(b.zeros()) >= count
        };
        match (op, self.as_constant(b)) {
            (Op::Add, _) if can_split() => {
                let parts = [a, b].map(|part| self.scale_down(part, count, depth - 1));
                self.apply(op, parts)
            }
            (Op::Shl, Some(by @ ..32)) if by >= count && fits(largest(a) << by) => {
                self.with(op, a, by - count)
            }
            (Op::Mul, Some(by))
                if by.trailing_zeros() >= count && fits(largest(a) * u64::from(by)) =>
            {
                self.with(op, a, by >> count)
            }
            _ => self.with(Op::Shr, value, count),
        }
    }

    /// The values that a float may have.
    pub fn interval(&self, value: Value) -> Interval {
        self.interval_within(value, FLOAT_DEPTH)
    }

    /// The float whose bits, but for the sign, are those of an integer.
    fn size_under_sign(&self, bits: Value) -> Option<Value> {
        let [x, y] = self.made_by(bits, Op::BitOr)?;
        let (size, _) = [(x, y), (y, x)]
            .into_iter()
            .find(|it| self.possible_bits(it.1) == SIGN)?;
        self.made_by(size, Op::Cast).map(|[float, _]| float)
    }

    fn interval_within(&self, value: Value, depth: u32) -> Interval {
        let inst = &self[value];
        let arg = |at: usize| self.interval_within(inst.args[at], depth - 1);
        match inst.op {
            _ if inst.ty != Type::F32 => Interval::ANY,
            Op::Const(bits) => match f32::from_bits(bits) {
                it if it.is_nan() || it.is_subnormal() => Interval::ANY,
                it => Interval::between(it, it),
            },
            Op::Input(Input::FragCoord(..2)) => Interval::between(0.0, 65536.0),
            _ if depth == 0 => Interval::ANY,
            Op::UToF | Op::SToF => match self.known(inst.args[0], depth - 1).largest {
                0x8000_0000.. if inst.op == Op::SToF => {
                    Interval::between(i32::MIN as f32, i32::MAX as f32)
                }
                largest => Interval::between(0.0, (largest as f32).next_up()),
            },
            Op::FNeg => arg(0).negated(),
            // No bound is a denormal, so these keep within it.
            Op::Flush | Op::Pick(_) => self.interval_within(inst.args[0], depth),
            // Sony's compiler takes the fraction of a size, and then puts a sign on it.
            Op::Cast if let Some(size) = self.size_under_sign(inst.args[0]) => {
                let size = self.interval_within(size, depth - 1);
                size.either(size.negated())
            }
            Op::FAbs => {
                let a = arg(0);
                Interval {
                    low: 0.0,
                    high: a.high.max(-a.low),
                    ..a
                }
            }
            Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven => {
                let a = arg(0);
                Interval {
                    low: a.low.floor(),
                    high: a.high.ceil(),
                    ..a
                }
            }
            Op::Fract => Interval {
                high: if arg(0).low >= 0.0 {
                    1f32.next_down()
                } else {
                    1.0
                },
                ..Interval::NOT_NEGATIVE
            },
            Op::Exp2 => Interval::NOT_NEGATIVE,
            Op::FMax => arg(0).max(arg(1)),
            Op::FMin => arg(0).negated().max(arg(1).negated()).negated(),
            Op::FClamp => match [arg(1), arg(2)] {
                [low, high] if !(low.may_be_nan || high.may_be_nan) => low.either(high),
                _ => Interval::ANY,
            },
            Op::FMul if inst.args[0] == inst.args[1] => Interval::NOT_NEGATIVE,
            Op::Fma => arg(0)
                .combine(arg(1), |a, b| a * b)
                .combine(arg(2), |a, b| a + b),
            Op::FMul | Op::FAdd | Op::FSub => match (arg(0), inst.op) {
                (Interval::ANY, _) => Interval::ANY,
                (a, Op::FMul) => a.combine(arg(1), |a, b| a * b),
                (a, Op::FAdd) => a.combine(arg(1), |a, b| a + b),
                (a, _) => a.combine(arg(1).negated(), |a, b| a + b),
            },
            Op::Select => {
                let mut otherwise = arg(2);
                if let Some([tested, bound]) = self.made_by(inst.args[0], Op::FCmp(Relation::GE))
                    && tested == inst.args[2]
                    && let Some(bound) = self
                        .as_constant(bound)
                        .map(f32::from_bits)
                        .filter(|it| it.is_normal())
                {
                    otherwise.high = otherwise.high.min(bound.next_down());
                }
                arg(1).either(otherwise)
            }
            _ => Interval::ANY,
        }
    }
}
