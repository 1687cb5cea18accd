//! How a module keeps to IEEE's rules, which Vulkan lets a driver bend unless it is asked.
//!
//! `SignedZeroInfNanPreserve` covers only some core instructions. So on a host of which no more is
//! known, no function of GLSL.std.450 decides a result for an infinity or a NaN.

use mersey_interface::{Features, Host, Options};
use mersey_ir::{Op, SIGN, Shape, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use crate::Writer;

/// The largest half, and the bits of an infinite one.
const MAX_HALF: f64 = 65504.0;
const INFINITE_HALF: u32 = 0x7c00;

/// How the driver is kept from fusing, reordering, and assuming that floats are finite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strictness {
    /// It is not.
    Relaxed,
    /// With `NoContraction` on each operation, and `SignedZeroInfNanPreserve`.
    Decorated,
    /// With `FPFastMathDefault`, which covers every instruction, and forbids those two.
    ByDefault,
}

impl Strictness {
    pub fn of(host: &Host, options: &Options) -> Self {
        // A width that the host cannot preserve would be left with no way to ask.
        let covers_all = host.has(Features::FLOAT_CONTROLS2 | Features::PRESERVE_FLOAT32)
            && (host.has(Features::PRESERVE_FLOAT64) || !host.has(Features::FLOAT64));
        match (options.relaxed_floats, covers_all) {
            (true, _) => Self::Relaxed,
            (_, true) => Self::ByDefault,
            _ => Self::Decorated,
        }
    }
}

impl Writer<'_> {
    /// The type that stands for a float's.
    pub(crate) fn on_host(&self, ty: Type) -> Type {
        if self.host.has(Features::FLOAT64) {
            ty
        } else {
            Type::F32
        }
    }

    pub(crate) fn real(&mut self, ty: Type, value: f64) -> Id {
        if ty == Type::F32 {
            return self.constant(ty, (value as f32).to_bits());
        }
        let (ty, bits) = (self.ty(ty), value.to_bits());
        self.spv
            .constant(Spv::Constant, ty, &[bits as u32, (bits >> 32) as u32])
    }

    /// An operation that must round even where floats are relaxed.
    pub(crate) fn unfused(&mut self, op: Spv, ty: Type, operands: [Id; 2]) -> Id {
        let id = self.value(op, ty, &operands);
        if self.strictness != Strictness::ByDefault {
            self.spv.decorate(id, Decoration::NoContraction, &[]);
        }
        id
    }

    /// The dword of a float that has its sign and its exponent.
    fn high_dword(&mut self, ty: Type, x: Id) -> Id {
        if ty == Type::F32 {
            return self.value(Spv::Bitcast, Type::U32, &[x]);
        }
        let dwords = self.glsl(Glsl::UnpackDouble2x32, Type::U32x2, &[x]);
        self.extract(Type::U32, dwords, 1)
    }

    fn compare(&mut self, op: Spv, bits: Id, with: u32) -> Id {
        let with = self.uint(with);
        self.value(op, Type::Bool, &[bits, with])
    }

    /// Unlike a comparison with 0, it holds for -0.
    pub(crate) fn has_sign(&mut self, ty: Type, x: Id) -> Id {
        let high = self.high_dword(ty, x);
        self.compare(Spv::UGreaterThanEqual, high, SIGN)
    }

    fn is_finite(&mut self, ty: Type, x: Id) -> Id {
        let (high, mask) = (self.high_dword(ty, x), Shape::of(ty).exponent_mask());
        let exponent = self.with(Spv::BitwiseAnd, high, mask);
        self.compare(Spv::INotEqual, exponent, mask)
    }

    #[inline]
    pub(crate) fn may_lose_specials(&self) -> bool {
        self.strictness == Strictness::Decorated && !self.host.has(Features::PRESERVE_IN_FUNCTIONS)
    }

    /// A function whose results for infinities and NaNs come from core instructions. `None` if it is of
    /// integers.
    #[cold]
    pub(crate) fn keeping_specials(&mut self, op: Glsl, ty: Type, operands: &[Id]) -> Option<Id> {
        const INFINITY: f64 = f64::INFINITY;
        if !matches!(ty, Type::F32 | Type::F64) {
            return None;
        }
        let (ty, x) = (self.on_host(ty), operands[0]);
        let of_infinities = match op {
            Glsl::FAbs => return Some(self.size_of(ty, x)),
            Glsl::NMin => return Some(self.pick(Spv::FOrdLessThan, ty, [x, operands[1]])),
            Glsl::NMax => return Some(self.pick(Spv::FOrdGreaterThan, ty, [x, operands[1]])),
            Glsl::NClamp => {
                let raised = self.pick(Spv::FOrdGreaterThan, ty, [x, operands[1]]);
                return Some(self.pick(Spv::FOrdLessThan, ty, [raised, operands[2]]));
            }
            Glsl::Fma => return Some(self.fused(ty, [x, operands[1], operands[2]])),
            Glsl::Floor | Glsl::Ceil | Glsl::Trunc | Glsl::RoundEven => [INFINITY, -INFINITY],
            Glsl::Sqrt | Glsl::Log2 => [INFINITY, f64::NAN],
            Glsl::InverseSqrt => [0.0, f64::NAN],
            Glsl::Exp2 => [INFINITY, 0.0],
            _ => [f64::NAN; 2],
        };
        let [above, below] = of_infinities.map(|it| self.real(ty, it));
        let (is_negative, is_nan) = (
            self.has_sign(ty, x),
            self.value(Spv::IsNan, Type::Bool, &[x]),
        );
        let of_infinity = self.value(Spv::Select, ty, &[is_negative, below, above]);
        let special = self.value(Spv::Select, ty, &[is_nan, x, of_infinity]);
        let mut is_plain = self.is_finite(ty, x);
        if op == Glsl::Exp2 {
            let most = self.real(ty, f32::MAX_EXP.into());
            let fits = self.value(Spv::FOrdLessThan, Type::Bool, &[x, most]);
            is_plain = self.value(Spv::LogicalAnd, Type::Bool, &[is_plain, fits]);
        }
        let plain = self.glsl(op, ty, &[x]);
        Some(self.value(Spv::Select, ty, &[is_plain, plain, special]))
    }

    fn size_of(&mut self, ty: Type, x: Id) -> Id {
        if ty == Type::F32 {
            let bits = self.high_dword(ty, x);
            let size = self.with(Spv::BitwiseAnd, bits, !SIGN);
            return self.value(Spv::Bitcast, ty, &[size]);
        }
        let (is_negative, negated) = (self.has_sign(ty, x), self.value(Spv::FNegate, ty, &[x]));
        self.value(Spv::Select, ty, &[is_negative, negated, x])
    }

    /// `y` if it `wins` against `x`, or if that is a NaN. Of two zeros, the negative one is the lesser.
    fn pick(&mut self, wins: Spv, ty: Type, [x, y]: [Id; 2]) -> Id {
        let sign = self.has_sign(ty, if wins == Spv::FOrdLessThan { y } else { x });
        let is_tied = self.value(Spv::FOrdEqual, Type::Bool, &[y, x]);
        let by_sign = self.value(Spv::LogicalAnd, Type::Bool, &[is_tied, sign]);
        let others = [
            self.value(wins, Type::Bool, &[y, x]),
            self.value(Spv::IsNan, Type::Bool, &[x]),
        ];
        let takes_y = others.into_iter().fold(by_sign, |a, b| {
            self.value(Spv::LogicalOr, Type::Bool, &[a, b])
        });
        self.value(Spv::Select, ty, &[takes_y, y, x])
    }

    /// Finite factors leave an addend that is not finite as it is, however large their product.
    fn fused(&mut self, ty: Type, operands @ [x, y, z]: [Id; 3]) -> Id {
        let [a, b, c] = operands.map(|it| self.is_finite(ty, it));
        let are_finite = self.value(Spv::LogicalAnd, Type::Bool, &[a, b]);
        let (plain, product) = (
            self.function_of(Glsl::Fma, ty, &operands),
            self.unfused(Spv::FMul, ty, [x, y]),
        );
        let sum = self.unfused(Spv::FAdd, ty, [product, z]);
        let of_finite = self.value(Spv::Select, ty, &[c, plain, z]);
        self.value(Spv::Select, ty, &[are_finite, of_finite, sum])
    }

    /// Packs halves, of which the host sees only finite ones. [`Op::PackHalves`] overflows from halfway
    /// past the largest.
    #[cold]
    pub(crate) fn pack_any_halves(&mut self, op: Op, pair: [Id; 2]) -> Id {
        let least_infinite = match op {
            Op::PackHalves => MAX_HALF as f32 + 16.0,
            _ => f32::INFINITY,
        };
        let parts = pair.map(|x| {
            let bits = self.high_dword(Type::F32, x);
            let (sign, size) = (
                self.with(Spv::BitwiseAnd, bits, SIGN),
                self.with(Spv::BitwiseAnd, bits, !SIGN),
            );
            let most = self.uint((MAX_HALF as f32).to_bits());
            let bounded = self.glsl(Glsl::UMin, Type::U32, &[size, most]);
            let bounded = self.value(Spv::BitwiseOr, Type::U32, &[bounded, sign]);
            // What turns the largest half into an infinity, and into a quiet NaN.
            let [none, one, more] = [0, 1, 0x201].map(|it| self.uint(it));
            let is_nan = self.compare(Spv::UGreaterThan, size, f32::INFINITY.to_bits());
            let is_special = self.compare(Spv::UGreaterThanEqual, size, least_infinite.to_bits());
            let step = self.value(Spv::Select, Type::U32, &[is_nan, more, one]);
            [
                self.value(Spv::Bitcast, Type::F32, &[bounded]),
                self.value(Spv::Select, Type::U32, &[is_special, step, none]),
            ]
        });
        let packed = self.pack_halves(op, &parts.map(|it| it[0]));
        let steps = [
            parts[0][1],
            self.with(Spv::ShiftLeftLogical, parts[1][1], 16),
        ];
        steps.into_iter().fold(packed, |sum, step| {
            self.value(Spv::IAdd, Type::U32, &[sum, step])
        })
    }

    #[cold]
    pub(crate) fn unpack_any_halves(&mut self, packed: Id) -> Id {
        let plain = self.unpack_halves(packed);
        let halves = [0, 1].map(|at| {
            let half = self.with(Spv::ShiftRightLogical, packed, 16 * at);
            let exponent = self.with(Spv::BitwiseAnd, half, INFINITE_HALF);
            let is_finite = self.compare(Spv::INotEqual, exponent, INFINITE_HALF);
            // The sign spreads over the three bits that a float's exponent has besides.
            let top = self.with(Spv::ShiftLeftLogical, half, 16);
            let spread = self.with(Spv::ShiftRightArithmetic, top, 3);
            let bits = self.with(Spv::BitwiseOr, spread, f32::INFINITY.to_bits());
            let special = self.value(Spv::Bitcast, Type::F32, &[bits]);
            let plain = self.extract(Type::F32, plain, at);
            self.value(Spv::Select, Type::F32, &[is_finite, plain, special])
        });
        self.value(Spv::CompositeConstruct, Type::F32x2, &halves)
    }
}
