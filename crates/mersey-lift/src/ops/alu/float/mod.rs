//! The vector ALU's float arithmetic, with the hardware's results for NaNs, infinities and zeros.
//!
//! In the usual [`mode`], on a host that flushes, a sum is the host's sum and no more. Otherwise
//! [`denormal`] adds corrections to it, or [`rounding`] computes it in integers.

mod class;
mod denormal;
mod extreme;
mod function;
mod limbs;
mod mode;
mod rounding;
mod usual;

use mersey_gcn::{Opcode, OutputModifier, VectorAlu};
use mersey_interface::Features;
use mersey_ir::{Builder, Op, Relation, Type, Value};

pub(super) use self::class::is_in_classes;
pub(crate) use self::denormal::size_of_constant;
pub use self::mode::FloatPlan;
pub(crate) use self::mode::{Flag, Floats, MODE_BITS};
pub(super) use self::rounding::{Direction, half_toward, scale_toward};
pub(crate) use self::usual::is_usual;
use super::Alu;

/// A float operation whose second argument is a constant.
pub(crate) fn with(b: &mut Builder, op: Op, x: Value, constant: f64) -> Value {
    let constant = b.real(b.ty(x), constant);
    b.apply(op, [x, constant])
}

pub(crate) fn is(b: &mut Builder, x: Value, relation: Relation, constant: f64) -> Value {
    let constant = b.real(b.ty(x), constant);
    b.test(Op::FCmp(relation), x, constant)
}

pub(crate) fn clamp(b: &mut Builder, x: Value, low: f64, high: f64) -> Value {
    let [low, high] = [low, high].map(|bound| b.real(b.ty(x), bound));
    b.apply(Op::FClamp, [x, low, high])
}

pub(crate) fn is_nan(b: &mut Builder, x: Value) -> Value {
    b.test(Op::FCmp(Relation::UNORDERED), x, x)
}

fn is_infinite(b: &mut Builder, x: Value) -> Value {
    let size = b.apply(Op::FAbs, [x]);
    is(b, size, Relation::EQ, f64::INFINITY)
}

/// A cube map's face, its two coordinates before projection, or twice the major axis.
pub(crate) fn cube(b: &mut Builder, opcode: Opcode, axes @ [x, y, z]: [Value; 3]) -> Value {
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

impl Alu<'_> {
    #[inline]
    pub(super) fn float_operation(
        &mut self,
        opcode: Opcode,
        alu: &VectorAlu,
        sources @ [x, y, z]: [Value; 3],
    ) -> Option<Value> {
        use Opcode::*;
        Some(match opcode {
            VAddF32 | VAddF64 => self.rounded(Op::FAdd, [x, y]),
            VSubF32 => self.rounded(Op::FSub, [x, y]),
            VSubrevF32 => self.rounded(Op::FSub, [y, x]),
            VMulF32 | VMulF64 => self.product(x, y),
            VMadF32 | VMacF32 | VMadmkF32 | VMadakF32 if self.may_fuse(x, y) => {
                self.rounded(Op::Fma, sources)
            }
            VMadF32 | VMacF32 | VMadmkF32 | VMadakF32 | VMadLegacyF32 | VMacLegacyF32 => {
                let product = match opcode {
                    VMadLegacyF32 | VMacLegacyF32 => self.legacy_product(x, y),
                    _ => self.rounded(Op::FMul, [x, y]),
                };
                let product = self.flushed_operand(product);
                self.rounded(Op::FAdd, [product, z])
            }
            VMulLegacyF32 => self.legacy_product(x, y),
            VMullitF32 => self.lighting_product(sources),
            VFmaF32 | VFmacF32 | VFmamkF32 | VFmaakF32 | VFmaF64 => self.fused(sources),
            VTruncF32 | VTruncF64 => self.w.b.apply(Op::Trunc, [x]),
            VCeilF32 | VCeilF64 => self.w.b.apply(Op::Ceil, [x]),
            VFloorF32 | VFloorF64 => self.w.b.apply(Op::Floor, [x]),
            VRndneF32 | VRndneF64 => self.w.b.apply(Op::RoundEven, [x]),
            VFractF32 | VFractF64 => self.fraction(x),
            VCubeidF32 | VCubescF32 | VCubetcF32 | VCubemaF32 => {
                let value = cube(&mut self.w.b, opcode, sources);
                match self.w.b.made_by(value, Op::FMul) {
                    Some(factors)
                        if opcode == VCubemaF32 && self.direction(Type::F32).is_some() =>
                    {
                        self.rounded(Op::FMul, factors)
                    }
                    _ => value,
                }
            }
            VDivScaleF32 | VDivScaleF64 | VDivFmasF32 | VDivFmasF64 | VDivFixupF32
            | VDivFixupF64 => self.division_step(opcode, alu, sources),
            _ => {
                return self
                    .extreme(opcode, sources)
                    .or_else(|| self.function(opcode, x));
            }
        })
    }

    /// Under `IEEE_MODE`, compilers multiply by 1 to make a NaN quiet. The builder would drop that.
    #[inline]
    fn product(&mut self, x: Value, y: Value) -> Value {
        let product = self.rounded(Op::FMul, [x, y]);
        if (product == x || product == y) && self.sees_signalling(product) {
            return with(&mut self.w.b, Op::FAdd, product, -0.0);
        }
        product
    }

    /// Whether a product needs no rounding, as that of an integer and a power of two of middling size.
    #[inline]
    fn may_fuse(&self, x: Value, y: Value) -> bool {
        let b = &self.w.b;
        let is_power = |bits: u32| bits << 9 == 0 && (64..192).contains(&(bits >> 23 & 0xff));
        let is_exact = |whole: Value, factor| {
            matches!(b[whole].op, Op::UToF | Op::SToF)
                && b.as_constant(factor).is_some_and(is_power)
        };
        (is_exact(x, y) || is_exact(y, x))
            && self.floats.features.contains(Features::FUSED_FMA)
            && !self.floats.is_relaxed
    }

    /// `x * y + z`, rounded once.
    pub(super) fn fused(&mut self, sources: [Value; 3]) -> Value {
        if !self.floats.features.contains(Features::FUSED_FMA)
            && !self.floats.is_relaxed
            && self.direction(self.w.b.ty(sources[0])).is_none()
        {
            self.need(Need::Fusion);
        }
        self.rounded(Op::Fma, sources)
    }

    /// Applies the denormal mode, the output modifier and the clamp.
    #[inline(always)]
    pub(super) fn finish_float(&mut self, alu: &VectorAlu, value: Value) -> Value {
        let value = self.flushed_result(value);
        if alu.omod == OutputModifier::None && !alu.clamp {
            value
        } else {
            self.modify_float(alu, value)
        }
    }

    /// The output modifier does nothing under `IEEE_MODE`, or where results keep their denormals.
    fn modify_float(&mut self, alu: &VectorAlu, mut value: Value) -> Value {
        let ty = self.w.b.ty(value);
        if alu.omod != OutputModifier::None {
            let flags = [Flag::Ieee, Flag::keeps_results(ty)].map(|flag| self.flag(flag));
            let is_off = self.w.b.or(flags[0], flags[1]);
            if is_off != Value::TRUE {
                let factor = self.w.b.real(ty, [1.0, 2.0, 4.0, 0.5][alu.omod as usize]);
                // Compilers carry the modifier on a maximum of a value with itself.
                let same = self.w.b.made_by(value, Op::FMax).filter(|[x, y]| x == y);
                let operand = self.flushed_operand(same.map_or(value, |it| it[0]));
                let scaled = self.rounded(Op::FMul, [operand, factor]);
                let scaled = self.flushed(scaled);
                value = self.w.b.select(is_off, value, scaled);
            }
        }
        if alu.clamp {
            self.saturated(value)
        } else {
            value
        }
    }

    /// `value` from 0 to 1. Without `DX10_CLAMP` a NaN stays one.
    pub(super) fn saturated(&mut self, value: Value) -> Value {
        let bounds = [0.0, 1.0].map(|bound| self.w.b.real(self.w.b.ty(value), bound));
        let (clamped, is_dx10) = (self.between(value, bounds), self.flag(Flag::Dx10Clamp));
        let b = &mut self.w.b;
        if is_dx10 == Value::TRUE || self.floats.is_relaxed || !b.interval(value).may_be_nan {
            return clamped;
        }
        let tests = [is_nan(b, value), b.not(is_dx10)];
        let passes = b.and(tests[0], tests[1]);
        b.select(passes, value, clamped)
    }

    /// A product that is +0 if either factor is a zero.
    fn legacy_product(&mut self, x: Value, y: Value) -> Value {
        if self.floats.is_relaxed || x == y {
            return self.rounded(Op::FMul, [x, y]);
        }
        let is_nearest = self.direction(Type::F32).is_none();
        let b = &mut self.w.b;
        let with_number = |(factor, other)| {
            let number = b.as_constant(factor).map(f32::from_bits);
            number
                .filter(|it| is_nearest && it.is_normal())
                .map(|it| (it, other))
        };
        // Against a finite constant only the sign of a zero is left, and a sum with +0 clears that.
        if let Some((number, other)) = [(x, y), (y, x)].into_iter().find_map(with_number) {
            let (zero, size) = (b.float(0.0), b.float(number.abs()));
            let signed = if number < 0.0 {
                b.apply(Op::FNeg, [other])
            } else {
                other
            };
            let factor = self.rounded(Op::FAdd, [signed, zero]);
            return self.rounded(Op::FMul, [factor, size]);
        }
        let tests = [x, y].map(|factor| is(b, factor, Relation::EQ, 0.0));
        let (vanishes, zero) = (b.or(tests[0], tests[1]), b.float(0.0));
        let product = self.rounded(Op::FMul, [x, y]);
        self.w.b.select(vanishes, zero, product)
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
        let fraction = self.unbounded_fraction(x);
        let b = &mut self.w.b;
        if self.floats.is_relaxed || b.interval(x).low >= 0.0 {
            return fraction;
        }
        let below_one = match b.ty(x) {
            Type::F64 => b.real(Type::F64, 1f64.next_down()),
            _ => b.float(1f32.next_down()),
        };
        let is_whole = is(b, fraction, Relation::GE, 1.0);
        b.select(is_whole, below_one, fraction)
    }

    /// `x - floor(x)`, which may round to 1.
    pub(super) fn unbounded_fraction(&mut self, x: Value) -> Value {
        if self.direction(self.w.b.ty(x)).is_none() {
            return self.w.b.apply(Op::Fract, [x]);
        }
        let floor = self.w.b.apply(Op::Floor, [x]);
        self.rounded(Op::FSub, [x, floor])
    }
}

/// The steps of the divisions that may be under way.
#[derive(Clone, Copy, Default)]
pub(crate) struct Divisions {
    /// Each denominator with its numerator.
    pub scaled: [[Value; 2]; RECENT],
    pub quotients: [Value; RECENT],
}

/// What an instruction needs and the host does not give. It matters only if that turns out live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// Denormals of this [`width`].
    Denormals(usize),
    Fusion,
}

/// 0 for a single, and 1 for a double.
#[inline]
pub(crate) fn width(ty: Type) -> usize {
    usize::from(ty == Type::F64)
}

/// How many divisions may be interleaved.
pub(super) const RECENT: usize = 16;
