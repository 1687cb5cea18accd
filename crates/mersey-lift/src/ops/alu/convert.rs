//! The vector ALU's conversions, and the instructions that take floats apart.

use mersey_gcn::{self as gcn, Opcode, VectorAlu};
use mersey_ir::{Builder, Op, Relation, SIGN, Shape, Type, Value, wide};

use super::Alu;
use super::float::{self, clamp, is, is_nan, with};
use super::integer::{pack_shorts, signed_clamp};

/// The 1,201 bits of 2/π after the point that the hardware has, for `v_trig_preop_f64`.
const TWO_OVER_PI: [u32; 38] = [
    0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561,
    0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484,
    0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f,
    0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b,
    0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b0000,
];

/// The largest half.
const LARGEST_HALF: f32 = 65504.0;

/// Whether a half is large enough for any number that `x` may be.
pub(crate) fn fits_half(b: &Builder, x: Value) -> bool {
    let known = b.interval(x);
    known.high.max(-known.low) <= LARGEST_HALF
}

/// The half that `x` truncates to, as a single.
pub(crate) fn truncate_to_half(b: &mut Builder, x: Value) -> Value {
    const STEPS: f32 = (1 << 24) as f32;
    const HALF_BITS: u32 = !0x1fff;
    let fits = fits_half(b, x);
    if let Some(bits) = b.as_constant(x).filter(|_| fits) {
        let stepped = (f32::from_bits(bits) * STEPS).trunc() / STEPS;
        return b.constant(Type::F32, stepped.to_bits() & HALF_BITS);
    }
    let bounded = if fits {
        x
    } else {
        float::clamp(b, x, (-LARGEST_HALF).into(), LARGEST_HALF.into())
    };
    // A denormal half is a whole number of steps.
    let steps = with(b, Op::FMul, bounded, STEPS.into());
    let steps = b.apply(Op::Trunc, [steps]);
    let mut stepped = with(b, Op::FMul, steps, (1.0 / STEPS).into());
    if !fits {
        // This brings back an infinity or a NaN. Of any other number, the mask leaves nothing.
        let trace = with(b, Op::FMul, x, f32::MIN_POSITIVE.into());
        stepped = b.apply(Op::FAdd, [stepped, trace]);
    }
    let bits = b.cast(stepped, Type::U32);
    let bits = b.with(Op::BitAnd, bits, HALF_BITS);
    b.cast(bits, Type::F32)
}

/// `x` clamped, or 0 if it is a NaN.
pub(crate) fn bounded(b: &mut Builder, x: Value, low: f64, high: f64) -> Value {
    let known = b.interval(x);
    if !known.may_be_nan && low <= known.low.into() && high >= known.high.into() {
        return x;
    }
    let clamped = clamp(b, x, low, high);
    if low == 0.0 || !known.may_be_nan {
        return clamped;
    }
    let (vanishes, zero) = (is_nan(b, x), b.zero(b.ty(x)));
    b.select(vanishes, zero, clamped)
}

/// `x` rounded to the nearest float that has at most `fraction` bits of fraction and the exponent
/// range of a half. Adding and taking away a large number drops the bits.
pub(crate) fn round_to_small_float(b: &mut Builder, x: Value, fraction: Value) -> Value {
    let bits = b.cast(x, Type::U32);
    let (size, sign) = (b.apply(Op::FAbs, [x]), b.with(Op::BitAnd, bits, SIGN));
    let exponent = b.field(bits, 23, 8);
    let exponent = signed_clamp(b, exponent, 127 - 14, 127 + 16);
    let raised = b.with(Op::Add, exponent, 23);
    let raised = b.apply(Op::Sub, [raised, fraction]);
    let large = b.with(Op::Shl, raised, 23);
    let large = b.cast(large, Type::F32);
    let sum = b.apply(Op::FAdd, [size, large]);
    let rounded = b.apply(Op::FSub, [sum, large]);
    let overflows = is(b, rounded, Relation::GE, 65536.0);
    let infinity = b.float(f32::INFINITY);
    let rounded = b.select(overflows, infinity, rounded);
    let rounded = b.cast(rounded, Type::U32);
    let signed = b.apply(Op::BitOr, [rounded, sign]);
    b.cast(signed, Type::F32)
}

/// `x` times two to the power of `exponent`, in up to three steps that each stay in range.
fn scale(b: &mut Builder, x: Value, exponent: Value) -> Value {
    let (ty, shape) = (b.ty(x), Shape::of(b.ty(x)));
    let reach = shape.bias as i32 - 1;
    let mut rest = signed_clamp(b, exponent, -3 * reach, 3 * reach);
    let steps = [(); 3].map(|()| {
        let step = signed_clamp(b, rest, -reach, reach);
        rest = b.apply(Op::Sub, [rest, step]);
        step
    });
    // The largest step comes last, so that a denormal result is rounded once.
    steps.into_iter().rev().fold(x, |x, step| {
        if step == Value::ZERO {
            return x;
        }
        let biased = b.with(Op::Add, step, shape.bias);
        let high = b.with(Op::Shl, biased, shape.fraction);
        let factor = b.join(ty, [Value::ZERO, high]);
        b.apply(Op::FMul, [x, factor])
    })
}

/// The mantissa of `x`, from a half to 1, and its exponent. Zero, infinity and NaN have exponent 0.
fn take_apart(b: &mut Builder, x: Value) -> (Value, Value) {
    const LIFT: u32 = 64;
    let (ty, shape) = (b.ty(x), Shape::of(b.ty(x)));
    let exponent_of = |b: &mut Builder, x| {
        let [_, high] = b.split(x);
        b.field(high, shape.fraction, 31 - shape.fraction)
    };
    let exponent = exponent_of(b, x);
    let is_tiny = b.is(exponent, Relation::EQ, 0);
    let lifted = with(b, Op::FMul, x, 2f64.powi(LIFT as i32));
    let normal = b.select(is_tiny, lifted, x);
    let exponent = exponent_of(b, normal);
    let below = b.with(Op::Sub, exponent, 1);
    let is_ordinary = b.is(below, Relation::LT, 2 * shape.bias);

    let [low, high] = b.split(normal);
    let high = b.with(Op::BitAnd, high, !shape.exponent_mask());
    let high = b.with(Op::BitOr, high, (shape.bias - 1) << shape.fraction);
    let mantissa = b.join(ty, [low, high]);
    let biases = [shape.bias - 1 + LIFT, shape.bias - 1].map(|bias| b.uint(bias));
    let bias = b.select(is_tiny, biases[0], biases[1]);
    let exponent = b.apply(Op::Sub, [exponent, bias]);
    (
        b.select(is_ordinary, mantissa, x),
        b.select(is_ordinary, exponent, Value::ZERO),
    )
}

/// `v_trig_preop_f64`: 53 bits of 2/π, from where the exponent of `x` and `segment` say.
/// Gives them as a whole number, and the exponent to scale that by.
fn two_over_pi(b: &mut Builder, x: Value, segment: Value) -> (Value, Value) {
    let [_, high] = b.halves(x);
    let (exponent, segment) = (b.field(high, 20, 11), b.with(Op::BitAnd, segment, 31));
    let skipped = b.with(Op::Mul, segment, 53);
    let beyond = b.with(Op::UMax, exponent, 1077);
    let beyond = b.with(Op::Sub, beyond, 1077);
    let skipped = b.apply(Op::Add, [skipped, beyond]);

    let first = b.with(Op::Shr, skipped, 5);
    let mut dwords = [Value::ZERO; 3];
    for at in 0..TWO_OVER_PI.len() {
        let is_first = b.is(first, Relation::EQ, at as u32);
        for (dword, &bits) in dwords.iter_mut().zip(&TWO_OVER_PI[at..]) {
            let bits = b.uint(bits);
            *dword = b.select(is_first, bits, *dword);
        }
    }
    let within = b.with(Op::BitAnd, skipped, 31);
    let [top, rest] =
        [0, 1].map(|at| wide::shift(b, Op::Shl, [dwords[at + 1], dwords[at]], within)[1]);
    let parts = [top, b.with(Op::Shr, rest, 11)].map(|part| b.op(Op::UToF, Type::F64, [part]));
    let top = with(b, Op::FMul, parts[0], f64::from(1 << 21));
    let bits = b.apply(Op::FAdd, [top, parts[1]]);

    let is_huge = b.is(exponent, Relation::GE, 1968);
    let bases = [128 - 53, -53].map(|base: i32| b.uint(base as u32));
    let base = b.select(is_huge, bases[0], bases[1]);
    (bits, b.apply(Op::Sub, [base, skipped]))
}

/// `x` from `low` to 1 as the nearest multiple of one over `steps`.
pub(crate) fn normalise(b: &mut Builder, x: Value, low: f64, steps: Value) -> Value {
    let unit = bounded(b, x, low, 1.0);
    let scaled = b.apply(Op::FMul, [unit, steps]);
    b.apply(Op::RoundEven, [scaled])
}

/// `x` as a normalised 16-bit integer of a type.
pub(super) fn normalised_short(b: &mut Builder, ty: gcn::Type, x: Value) -> Value {
    let (low, steps) = if ty.is_signed() {
        (-1.0, 32767.0)
    } else {
        (0.0, 65535.0)
    };
    let steps = b.float(steps);
    let whole = normalise(b, x, low, steps);
    b.op(Op::FToS, Type::U32, [whole])
}

impl Alu<'_> {
    pub(super) fn conversion(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        [x, y, z]: [Value; 3],
    ) -> Option<Value> {
        use Opcode::*;
        let b = &mut self.w.b;
        Some(match opcode {
            VCvtF32U32 => self.rounded_to_single(Op::UToF, x),
            VCvtF32I32 => self.rounded_to_single(Op::SToF, x),
            VCvtF64U32 => b.op(Op::UToF, Type::F64, [x]),
            VCvtF64I32 => b.op(Op::SToF, Type::F64, [x]),
            VCvtF32F64 => self.rounded_to_single(Op::FConvert, x),
            VCvtF64F32 => b.op(Op::FConvert, Type::F64, [x]),
            VCvtF32F16 => x,
            VCvtU32F32 | VCvtU32F64 => self.truncate(Op::FToU, x),
            VCvtI32F32 | VCvtI32F64 => self.truncate(Op::FToS, x),
            VCvtFlrI32F32 | VCvtRpiI32F32 => {
                let mut floor = b.apply(Op::Floor, [x]);
                if opcode == VCvtRpiI32F32 {
                    // Adding a half would round, where taking away the floor does not.
                    let rest = b.apply(Op::FSub, [x, floor]);
                    let next = with(b, Op::FAdd, floor, 1.0);
                    let rounds_up = is(b, rest, Relation::GE, 0.5);
                    floor = b.select(rounds_up, next, floor);
                }
                let whole = self.truncate(Op::FToS, floor);
                let b = &mut self.w.b;
                if self.floats.is_relaxed || !b.interval(x).may_be_nan {
                    return Some(whole);
                }
                // Unlike the other conversions, these take a NaN for an infinity of its sign.
                let ([_, bits], is_nan) = (b.split_exactly(x), is_nan(b, x));
                let sign = b.with(Op::Sar, bits, 31);
                let extreme = b.with(Op::BitXor, sign, !SIGN);
                b.select(is_nan, extreme, whole)
            }
            VCvtF32Ubyte0 | VCvtF32Ubyte1 | VCvtF32Ubyte2 | VCvtF32Ubyte3 => {
                let byte = b.field(x, 8 * (opcode as u32 - VCvtF32Ubyte0 as u32), 8);
                b.op(Op::UToF, Type::F32, [byte])
            }
            VCvtOffF32I4 => {
                let sixteenths = b.signed_field(x, 0, 4);
                let sixteenths = b.op(Op::SToF, Type::F32, [sixteenths]);
                with(b, Op::FMul, sixteenths, 1.0 / 16.0)
            }
            VCvtF16F32 => {
                // The output modifier does nothing to a half.
                let x = if alu.clamp { self.saturated(x) } else { x };
                // GFX7 has no mode for halves, and rounds this one as a single.
                self.floats.are_halves = self.w.isa.is_rdna();
                let (half, b) = (self.round_to_half(x), &mut self.w.b);
                self.floats.are_halves = false;
                let zero = b.float(0.0);
                b.op(Op::PackHalves, Type::U32, [half, zero])
            }
            VCvtPkrtzF16F32 => {
                let relaxed = self.floats.is_relaxed;
                let op = if relaxed {
                    Op::PackHalves
                } else {
                    Op::PackHalvesTowardZero
                };
                b.op(op, Type::U32, [x, y])
            }
            VCvtPknormU16F32 | VCvtPknormU16F16 | VCvtPknormI16F32 | VCvtPknormI16F16 => {
                let is_signed = matches!(opcode, VCvtPknormI16F32 | VCvtPknormI16F16);
                let ty = if is_signed {
                    gcn::Type::I16
                } else {
                    gcn::Type::U16
                };
                let shorts = [x, y].map(|half| normalised_short(b, ty, half));
                pack_shorts(b, shorts)
            }
            VCvtPkU16U32 => {
                let shorts = [x, y].map(|half| b.with(Op::UMin, half, u16::MAX.into()));
                pack_shorts(b, shorts)
            }
            VCvtPkI16I32 => {
                let shorts =
                    [x, y].map(|half| signed_clamp(b, half, i16::MIN.into(), i16::MAX.into()));
                pack_shorts(b, shorts)
            }
            VCvtPkU8F32 | VCvtPkaccumU8F32 => {
                let byte = clamp(b, x, 0.0, 255.0);
                let (direction, b) = (self.direction(Type::F32), &mut self.w.b);
                let byte = match direction {
                    Some(direction) => direction.whole(b, byte),
                    None => b.apply(Op::RoundEven, [byte]),
                };
                let (byte, ones) = (b.op(Op::FToU, Type::U32, [byte]), b.uint(0xff));
                let offset = b.with(Op::Shl, y, 3);
                let [byte, ones] =
                    [byte, ones].map(|bits| wide::shift_dword(b, Op::Shl, bits, offset));
                let others = b.apply(Op::BitNot, [ones]);
                let kept = b.apply(Op::BitAnd, [z, others]);
                b.apply(Op::BitOr, [kept, byte])
            }
            VLdexpF32 | VLdexpF64 => self.scaled(x, y),
            VFrexpMantF32 | VFrexpMantF64 => take_apart(b, x).0,
            VFrexpExpI32F32 | VFrexpExpI32F64 => take_apart(b, x).1,
            VTrigPreopF64 => {
                let (bits, exponent) = two_over_pi(b, x, y);
                self.scaled(bits, exponent)
            }
            _ => return None,
        })
    }

    fn scaled(&mut self, x: Value, exponent: Value) -> Value {
        match self.direction(self.w.b.ty(x)) {
            Some(direction) => float::scale_toward(&mut self.w.b, x, exponent, direction),
            None => scale(&mut self.w.b, x, exponent),
        }
    }

    /// The single that holds the half which `x` rounds to.
    pub(super) fn round_to_half(&mut self, x: Value) -> Value {
        let (direction, b) = (self.direction(Type::F32), &mut self.w.b);
        match direction {
            Some(direction) => float::half_toward(b, x, direction),
            None if self.floats.is_relaxed => x,
            None => {
                let fraction = b.uint(10);
                round_to_small_float(b, x, fraction)
            }
        }
    }

    /// A float as an integer: truncated, saturated, and 0 for a NaN.
    fn truncate(&mut self, op: Op, x: Value) -> Value {
        let b = &mut self.w.b;
        if self.floats.is_relaxed {
            return b.op(op, Type::U32, [x]);
        }
        let (low, high) = if op == Op::FToU {
            (0.0, u32::MAX)
        } else {
            (i32::MIN.into(), i32::MAX as u32)
        };
        if b.ty(x) == Type::F64 {
            let fitted = bounded(b, x, low, high.into());
            return b.op(op, Type::U32, [fitted]);
        }
        // The largest integer is no `F32`: it rounds up to the first float that does not fit.
        let fitted = bounded(b, x, low, (high as f32).next_down().into());
        let (whole, largest) = (b.op(op, Type::U32, [fitted]), b.uint(high));
        if b.interval(x).high < high as f32 {
            return whole;
        }
        let overflows = is(b, x, Relation::GE, high.into());
        b.select(overflows, largest, whole)
    }
}
