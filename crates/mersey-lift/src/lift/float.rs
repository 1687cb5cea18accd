//! The vector ALU's float arithmetic, with the hardware's results for NaNs, infinities and zeros.

use std::f32::consts::TAU;

use mersey_gcn::{self as gcn, Denormals, Opcode, OutputModifier, VectorAlu};
use mersey_interface::Features;
use mersey_ir::{Builder, Op, Relation, Type, Value};

use super::Lifter;
use super::vector::SIGN;

/// The layout of the dword of a float that holds its sign and its exponent.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// The bits of the fraction that lie in that dword.
    pub fraction: u32,
    pub bias: u32,
}

impl Shape {
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::F64 => Self {
                fraction: 20,
                bias: 1023,
            },
            _ => Self {
                fraction: 23,
                bias: 127,
            },
        }
    }

    pub fn exponent_mask(self) -> u32 {
        (2 * self.bias + 1) << self.fraction
    }
}

/// The low dword of a float, which is 0 for an `F32`, and the one with its exponent.
pub(super) fn split(b: &mut Builder, x: Value) -> [Value; 2] {
    match b.ty(x) {
        Type::F64 => b.halves(x),
        _ => [Value::ZERO, b.cast(x, Type::U32)],
    }
}

pub(super) fn join(b: &mut Builder, ty: Type, dwords: [Value; 2]) -> Value {
    match ty {
        Type::F64 => b.double(dwords),
        _ => b.cast(dwords[1], ty),
    }
}

/// A float operation whose second argument is a constant.
pub(super) fn with(b: &mut Builder, op: Op, x: Value, constant: f64) -> Value {
    let constant = b.real(b.ty(x), constant);
    b.apply(op, [x, constant])
}

pub(super) fn is(b: &mut Builder, x: Value, relation: Relation, constant: f64) -> Value {
    let constant = b.real(b.ty(x), constant);
    b.test(Op::FCmp(relation), x, constant)
}

pub(super) fn clamp(b: &mut Builder, x: Value, low: f64, high: f64) -> Value {
    let [low, high] = [low, high].map(|bound| b.real(b.ty(x), bound));
    b.apply(Op::FClamp, [x, low, high])
}

pub(super) fn is_nan(b: &mut Builder, x: Value) -> Value {
    b.test(Op::FCmp(Relation::UNORDERED), x, x)
}

fn is_infinite(b: &mut Builder, x: Value) -> Value {
    let size = b.apply(Op::FAbs, [x]);
    is(b, size, Relation::EQ, f64::INFINITY)
}

/// A zero with the sign of `x`.
fn signed_zero(b: &mut Builder, x: Value) -> Value {
    let [_, high] = split(b, x);
    let sign = b.with(Op::BitAnd, high, SIGN);
    join(b, b.ty(x), [Value::ZERO, sign])
}

fn flush(b: &mut Builder, x: Value) -> Value {
    let [_, high] = split(b, x);
    let exponent = b.with(Op::BitAnd, high, Shape::of(b.ty(x)).exponent_mask());
    let (is_tiny, zero) = (b.is(exponent, Relation::EQ, 0), signed_zero(b, x));
    b.select(is_tiny, zero, x)
}

/// What [`flush`] was applied to, as often as it was.
pub(super) fn unflushed(b: &Builder, mut value: Value) -> Value {
    let function = &b.function;
    while let (Op::Select, [is_tiny, _, x, _]) = (function[value].op, function[value].args)
        && let Some([exponent, Value::ZERO]) = function.made_by(is_tiny, Op::UCmp(Relation::EQ))
        && let Some([_, mask]) = function.made_by(exponent, Op::BitAnd)
        && function.constant(mask) == Some(Shape::of(b.ty(x)).exponent_mask())
    {
        value = x;
    }
    value
}

fn reciprocal(b: &mut Builder, x: Value) -> Value {
    let one = b.real(b.ty(x), 1.0);
    b.apply(Op::FDiv, [one, x])
}

/// An angle in radians that is as good as `turns` to a host which reduces its range by itself.
/// Compilers scale an angle to turns and take its fraction, and Sony's then puts the sign back.
fn unreduced_angle(b: &mut Builder, turns: Value) -> Value {
    let function = &b.function;
    let first = |value, op| function.made_by(value, op).map(|[first, _]| first);
    let scaled = |turns| {
        let [x, y] = function.made_by(turns, Op::FMul)?;
        let is_scale = |it| function.constant(it) == Some((1.0 / TAU).to_bits());
        is_scale(y).then_some(x).or(is_scale(x).then_some(y))
    };
    let signed = |[sign, size]: [Value; 2]| {
        let angle = scaled(first(first(first(size, Op::Cast)?, Op::Fract)?, Op::FAbs)?)?;
        let [bits, mask] = function.made_by(sign, Op::BitAnd)?;
        let is_its_sign =
            first(bits, Op::Cast) == Some(angle) || first(angle, Op::Cast) == Some(bits);
        (is_its_sign && function.constant(mask) == Some(SIGN)).then_some(angle)
    };
    let parts = first(turns, Op::Cast).and_then(|bits| function.made_by(bits, Op::BitOr));
    let angle = match parts {
        Some([x, y]) => signed([x, y]).or_else(|| signed([y, x])),
        None => scaled(first(turns, Op::Fract).unwrap_or(turns)),
    };
    angle.unwrap_or_else(|| with(b, Op::FMul, turns, TAU.into()))
}

fn median(b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
    let number = |value| b.function.constant(value).map(f32::from_bits);
    for [x, low, high] in [
        [x, y, z],
        [z, x, y],
        [y, x, z],
        [x, z, y],
        [z, y, x],
        [y, z, x],
    ] {
        if number(low)
            .zip(number(high))
            .is_some_and(|(low, high)| low <= high)
        {
            return b.apply(Op::FClamp, [x, low, high]);
        }
    }
    // With any NaN, the result is the minimum.
    let (low, high) = (b.apply(Op::FMin, [x, y]), b.apply(Op::FMax, [x, y]));
    let (has_nan, raised) = (
        b.test(Op::FCmp(Relation::UNORDERED), x, y),
        b.apply(Op::FMax, [low, z]),
    );
    let third = b.select(has_nan, z, raised);
    b.apply(Op::FMin, [high, third])
}

/// A cube map's face, its two coordinates before projection, or twice the major axis.
pub(super) fn cube(b: &mut Builder, opcode: Opcode, axes @ [x, y, z]: [Value; 3]) -> Value {
    let [size_x, size_y, size_z] = axes.map(|axis| b.apply(Op::FAbs, [axis]));
    let at_least = Op::FCmp(Relation::GE);
    let beats = [
        b.test(at_least, size_z, size_x),
        b.test(at_least, size_z, size_y),
    ];
    let (is_z, is_y) = (b.and(beats[0], beats[1]), b.test(at_least, size_y, size_x));
    let by_sign = |b: &mut Builder, axis, [if_negative, otherwise]: [Value; 2]| {
        let is_negative = is(b, axis, Relation::LT, 0.0);
        b.select(is_negative, if_negative, otherwise)
    };
    let [minus_x, minus_y, minus_z] = axes.map(|axis| b.apply(Op::FNeg, [axis]));
    let [on_x, on_y, on_z] = match opcode {
        Opcode::VCubeidF32 => [0, 1, 2].map(|at| {
            let faces = [b.float(2.0 * at as f32 + 1.0), b.float(2.0 * at as f32)];
            by_sign(b, axes[at], faces)
        }),
        Opcode::VCubescF32 => [by_sign(b, x, [z, minus_z]), x, by_sign(b, z, [minus_x, x])],
        Opcode::VCubetcF32 => [minus_y, by_sign(b, y, [minus_z, z]), minus_y],
        _ => axes,
    };
    let other = b.select(is_y, on_y, on_x);
    let chosen = b.select(is_z, on_z, other);
    if opcode == Opcode::VCubemaF32 {
        with(b, Op::FMul, chosen, 2.0)
    } else {
        chosen
    }
}

/// The operation of a table row that applies one to all of its sources in turn.
fn plain(opcode: Opcode) -> Option<Op> {
    use Opcode::*;
    Some(match opcode {
        VAddF32 | VAddF64 => Op::FAdd,
        VSubF32 => Op::FSub,
        VMulF32 | VMulF64 => Op::FMul,
        VMinF32 | VMinF64 | VMin3F32 => Op::FMin,
        VMaxF32 | VMaxF64 | VMax3F32 => Op::FMax,
        VTruncF32 | VTruncF64 => Op::Trunc,
        VCeilF32 | VCeilF64 => Op::Ceil,
        VFloorF32 | VFloorF64 => Op::Floor,
        VRndneF32 | VRndneF64 => Op::RoundEven,
        VSqrtF32 | VSqrtF64 => Op::Sqrt,
        VRsqF32 | VRsqF64 => Op::InverseSqrt,
        VExpF32 | VExpLegacyF32 => Op::Exp2,
        VLogF32 | VLogLegacyF32 => Op::Log2,
        _ => return None,
    })
}

impl Lifter<'_, '_> {
    #[inline]
    pub(super) fn float_operation(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        sources @ [x, y, z]: [Value; 3],
    ) -> Option<Value> {
        use Opcode::*;
        let b = &mut self.w.b;
        if let Some(op) = plain(opcode) {
            let result = b.apply(op, [x, y]);
            return Some(if z == Value::NONE {
                result
            } else {
                b.apply(op, [result, z])
            });
        }
        Some(match opcode {
            VSubrevF32 => b.apply(Op::FSub, [y, x]),
            VMadF32 | VMacF32 | VMadmkF32 | VMadakF32 | VMadLegacyF32 | VMacLegacyF32 => {
                // These round the product, and flush denormals in every mode.
                let [x, y, z] = sources.map(|source| self.flushed(source));
                let product = match opcode {
                    VMadLegacyF32 | VMacLegacyF32 => self.legacy_product(x, y),
                    _ => self.w.b.apply(Op::FMul, [x, y]),
                };
                let product = self.flushed(product);
                let sum = self.w.b.apply(Op::FAdd, [product, z]);
                self.flushed(sum)
            }
            VMulLegacyF32 => self.legacy_product(x, y),
            VMullitF32 => self.lighting_product(sources),
            VFmaF32 | VFmaF64 => b.apply(Op::Fma, sources),
            VMinLegacyF32 | VMaxLegacyF32 => {
                let relation = if opcode == VMinLegacyF32 {
                    Relation::LT
                } else {
                    Relation::GE
                };
                // Sony's compiler bounds a fraction with a minimum, as `fraction` has done already.
                if relation == Relation::LT
                    && b.function.constant(x).is_some()
                    && b.interval(x).low >= b.interval(y).high
                {
                    return Some(y);
                }
                let takes_first = b.test(Op::FCmp(relation), x, y);
                b.select(takes_first, x, y)
            }
            VMed3F32 => median(b, sources),
            VFractF32 | VFractF64 => self.fraction(x),
            VSinF32 | VCosF32 => {
                let radians = match self.options.relaxed_floats {
                    true => unreduced_angle(b, x),
                    false => with(b, Op::FMul, x, TAU.into()),
                };
                b.apply(if opcode == VSinF32 { Op::Sin } else { Op::Cos }, [radians])
            }
            // Older compilers divide integers with the plain opcode.
            VRcpF32 if b.function.made_by(x, Op::UToF).is_some() => self.close_reciprocal(x),
            VRcpF32 | VRcpF64 => reciprocal(b, x),
            VRcpIflagF32 => self.close_reciprocal(x),
            VRcpClampF32 | VRcpClampF64 | VRcpLegacyF32 => {
                let result = reciprocal(b, x);
                let overflows = is_infinite(b, result);
                self.without_infinity(opcode, result, overflows)
            }
            VRsqClampF32 | VRsqClampF64 | VRsqLegacyF32 | VLogClampF32 => {
                let op = if opcode == VLogClampF32 {
                    Op::Log2
                } else {
                    Op::InverseSqrt
                };
                let result = b.apply(op, [x]);
                // Mesa takes a root for positive, which that of -0 is not.
                let overflows = match op {
                    Op::InverseSqrt => is(b, x, Relation::EQ, 0.0),
                    _ => is_infinite(b, result),
                };
                self.without_infinity(opcode, result, overflows)
            }
            VCubeidF32 | VCubescF32 | VCubetcF32 | VCubemaF32 => cube(b, opcode, sources),
            VDivScaleF32 | VDivScaleF64 | VDivFmasF32 | VDivFmasF64 | VDivFixupF32
            | VDivFixupF64 => self.division_step(opcode, alu, sources),
            _ => return None,
        })
    }

    fn denormals(&self, value: Value) -> Denormals {
        match self.w.b.ty(value) {
            Type::F64 => self.mode.denormals_f64(),
            _ => self.mode.denormals_f32(),
        }
    }

    /// Whether the instruction gives one of its sources as it is, even a denormal.
    fn only_picks(&self) -> bool {
        use Opcode::*;
        matches!(
            self.site().instruction.opcode,
            VMinF32
                | VMaxF32
                | VMinF64
                | VMaxF64
                | VMin3F32
                | VMax3F32
                | VMed3F32
                | VMinLegacyF32
                | VMaxLegacyF32
        )
    }

    /// `value` with a denormal made zero, if the caller asked for that to be done in the shader.
    #[inline]
    fn flushed(&mut self, value: Value) -> Value {
        if self.options.flush_denormals {
            flush(&mut self.w.b, value)
        } else {
            value
        }
    }

    #[inline]
    pub(super) fn flushed_input(&mut self, value: Value) -> Value {
        let flushes = || {
            matches!(
                self.denormals(value),
                Denormals::Flushed | Denormals::KeptOut
            )
        };
        if self.options.flush_denormals && flushes() && !self.only_picks() {
            self.flushed(value)
        } else {
            value
        }
    }

    /// Applies the output modifier, the denormal mode and the clamp.
    #[inline(always)]
    pub(super) fn finish_float(&mut self, alu: &VectorAlu, value: Value) -> Value {
        let is_plain = alu.omod == OutputModifier::None && !alu.clamp;
        if is_plain && !self.options.flush_denormals {
            value
        } else {
            self.modify_float(alu, value)
        }
    }

    fn modify_float(&mut self, alu: &VectorAlu, mut value: Value) -> Value {
        if matches!(
            self.denormals(value),
            Denormals::Flushed | Denormals::KeptIn
        ) {
            let scales = alu.omod != OutputModifier::None && !self.mode.ieee_mode();
            if scales || !self.only_picks() {
                value = self.flushed(value);
            }
            if scales {
                let factor = [1.0, 2.0, 4.0, 0.5][alu.omod as usize];
                let scaled = with(&mut self.w.b, Op::FMul, value, factor);
                value = self.flushed(scaled);
            }
        }
        if !alu.clamp {
            return value;
        }
        let b = &mut self.w.b;
        let clamped = clamp(b, value, 0.0, 1.0);
        if self.mode.dx10_clamp() || self.options.relaxed_floats || !b.interval(value).may_be_nan {
            return clamped;
        }
        let passes = is_nan(b, value);
        b.select(passes, value, clamped)
    }

    /// A product that is +0 if either factor is a zero.
    fn legacy_product(&mut self, x: Value, y: Value) -> Value {
        let b = &mut self.w.b;
        let product = b.apply(Op::FMul, [x, y]);
        if self.options.relaxed_floats || x == y {
            return product;
        }
        // Times such a constant, a normal number does not come to zero, so only the sign of a zero
        // is left.
        let is_moderate = |it| {
            b.function
                .constant(it)
                .is_some_and(|it| (f32::EPSILON..=f32::MAX).contains(&f32::from_bits(it).abs()))
        };
        if !self.options.flush_denormals && (is_moderate(x) || is_moderate(y)) {
            return with(b, Op::FAdd, product, 0.0);
        }
        let tests = [x, y].map(|factor| is(b, factor, Relation::EQ, 0.0));
        let (vanishes, zero) = (b.or(tests[0], tests[1]), b.float(0.0));
        b.select(vanishes, zero, product)
    }

    /// `v_mullit_f32`: the lowest float unless `y` is above that and `z` above zero.
    fn lighting_product(&mut self, [x, y, z]: [Value; 3]) -> Value {
        let product = self.legacy_product(x, y);
        let b = &mut self.w.b;
        let tests = [
            is(b, y, Relation::GT, f32::MIN.into()),
            is(b, z, Relation::GT, 0.0),
        ];
        let (is_lit, lowest) = (b.and(tests[0], tests[1]), b.float(f32::MIN));
        b.select(is_lit, product, lowest)
    }

    /// The fraction of a tiny negative number rounds to 1, where the hardware stays below it.
    fn fraction(&mut self, x: Value) -> Value {
        let b = &mut self.w.b;
        let fraction = b.apply(Op::Fract, [x]);
        if self.options.relaxed_floats || b.interval(x).low >= 0.0 {
            return fraction;
        }
        let below_one = match b.ty(x) {
            Type::F64 => b.real(Type::F64, 1f64.next_down()),
            _ => b.float(1f32.next_down()),
        };
        let is_whole = is(b, fraction, Relation::GE, 1.0);
        b.select(is_whole, below_one, fraction)
    }

    /// Integer division counts on a reciprocal within 1 ulp, where Vulkan allows 2.5. One step of
    /// Newton's method mends that, but only if the residue is computed without rounding.
    fn close_reciprocal(&mut self, x: Value) -> Value {
        let b = &mut self.w.b;
        let estimate = reciprocal(b, x);
        if !self.host.has(Features::FUSED_FMA) {
            return estimate;
        }
        let (minus_x, one) = (b.apply(Op::FNeg, [x]), b.float(1.0));
        let residue = b.apply(Op::Fma, [minus_x, estimate, one]);
        let refined = b.apply(Op::Fma, [estimate, residue, estimate]);
        let size = b.apply(Op::FAbs, [residue]);
        let is_finite = is(b, size, Relation::LT, 0.5);
        b.select(is_finite, refined, estimate)
    }

    /// Turns an infinity into zero for a `_legacy` opcode, and into the largest float for `_clamp`.
    fn without_infinity(&mut self, opcode: Opcode, value: Value, overflows: Value) -> Value {
        let b = &mut self.w.b;
        let ty = b.ty(value);
        let finite = if matches!(opcode, Opcode::VRcpLegacyF32 | Opcode::VRsqLegacyF32) {
            signed_zero(b, value)
        } else if self.options.relaxed_floats && ty == Type::F32 {
            return clamp(b, value, f32::MIN.into(), f32::MAX.into());
        } else {
            let below = split(b, value).map(|dword| b.with(Op::Sub, dword, 1));
            join(b, ty, below)
        };
        b.select(overflows, finite, value)
    }

    /// `v_cmp_class`. The classes, from bit 0: signalling and quiet NaN; negative infinity, normal,
    /// denormal and zero; positive zero, denormal, normal and infinity.
    pub(super) fn class_test(&mut self, ty: gcn::Type, alu: &VectorAlu) -> Value {
        let classes = self.w.operand(alu.src[1], Type::U32);
        match self
            .w
            .b
            .function
            .constant(classes)
            .map(|classes| classes & 0x3ff)
        {
            Some(0x003) => {
                let x = self.source(alu, 0, ty);
                return is_nan(&mut self.w.b, x);
            }
            Some(0x204) => {
                let x = self.source(alu, 0, ty);
                return is_infinite(&mut self.w.b, x);
            }
            _ => {}
        }
        let (shape, [low, high]) = match ty {
            gcn::Type::F64 => (Shape::of(Type::F64), self.w.pair(alu.src[0], ty)),
            _ => (
                Shape::of(Type::F32),
                [Value::ZERO, self.w.operand(alu.src[0], Type::U32)],
            ),
        };
        let high = self.modify_sign(alu, 0, high);
        is_in_classes(&mut self.w.b, shape, [low, high], classes)
    }
}

/// Whether the float with these dwords is in one of the `classes` of `v_cmp_class`.
pub(super) fn is_in_classes(
    b: &mut Builder,
    shape: Shape,
    [low, high]: [Value; 2],
    classes: Value,
) -> Value {
    // The low dword only matters for whether the fraction is zero.
    let parts = [b.with(Op::BitAnd, high, !SIGN), b.with(Op::UMin, low, 1)];
    let size = b.apply(Op::BitOr, parts);
    let infinity = shape.exponent_mask();
    let rank = [1, 1 << shape.fraction, infinity]
        .into_iter()
        .fold(Value::ZERO, |rank, bound| {
            let reaches = b.is(size, Relation::GE, bound);
            let step = b.bit(reaches);
            b.apply(Op::Add, [rank, step])
        });
    let (is_negative, five) = (b.is(high, Relation::GE, SIGN), b.uint(5));
    let by_sign = [b.apply(Op::Sub, [five, rank]), b.with(Op::Add, rank, 6)];
    let number = b.select(is_negative, by_sign[0], by_sign[1]);
    let (is_nan, quiet) = (
        b.is(size, Relation::GT, infinity),
        b.field(size, shape.fraction - 1, 1),
    );
    let class = b.select(is_nan, quiet, number);
    let shifted = b.apply(Op::Shr, [classes, class]);
    let bit = b.with(Op::BitAnd, shifted, 1);
    b.is(bit, Relation::NE, 0)
}
