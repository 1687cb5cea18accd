//! Floats under the `MODE` register.
//!
//! Every guest float is exactly an `f64`, so that is how operands travel. Arithmetic is done in
//! quad precision and rounded to odd there, which makes the one rounding to the guest's format
//! correct in every mode (Boldo and Melquiond, 2008).

use mersey_gcn::{Denormals, Rounding, Type};
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use crate::memory::{Bits, low_bits};
use crate::wave::Mode;

/// The classes of `v_cmp_class`, in the order of their bits.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Class {
    SignallingNan,
    QuietNan,
    MinusInfinity,
    MinusNormal,
    MinusDenormal,
    MinusZero,
    Zero,
    Denormal,
    Normal,
    Infinity,
}

/// A float type, with the rules for reading and writing it.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub ty: Type,
    pub rounding: Rounding,
    pub denormals: Denormals,
}

impl Format {
    pub fn new(ty: Type, mode: Mode) -> Self {
        Self {
            ty,
            rounding: mode.rounding(ty),
            denormals: mode.denormals(ty),
        }
    }

    /// The type under IEEE 754's default rules.
    pub fn plain(ty: Type) -> Self {
        Self {
            ty,
            rounding: Rounding::NearestEven,
            denormals: Denormals::Kept,
        }
    }

    pub fn with_denormals(self, denormals: Denormals) -> Self {
        Self { denormals, ..self }
    }

    pub fn with_rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    /// The bits of the exponent and of the fraction.
    fn widths(self) -> (u32, u32) {
        match self.ty {
            Type::F64 => (11, 52),
            Type::F32 => (8, 23),
            _ => (5, 10),
        }
    }

    pub fn sign_bit(self) -> Bits {
        let (exponent, fraction) = self.widths();
        1 << (exponent + fraction)
    }

    /// The exponent as it is stored, with its bias.
    pub fn exponent_field(self, bits: Bits) -> i32 {
        let (exponent, fraction) = self.widths();
        (bits >> fraction & low_bits(exponent)) as i32
    }

    pub fn largest(self) -> f64 {
        let toward_zero = self.with_rounding(Rounding::TowardZero);
        toward_zero.round(f64::MAX)
    }

    pub fn smallest_normal(self) -> f64 {
        self.read(1 << self.widths().1)
    }

    pub fn keeps_denormal_results(self) -> bool {
        matches!(self.denormals, Denormals::KeptOut | Denormals::Kept)
    }

    pub fn class(self, bits: Bits) -> Class {
        use Class::*;
        let (exponent_width, fraction_width) = self.widths();
        let fraction = bits & low_bits(fraction_width);
        let special = low_bits(exponent_width) as i32;
        let by_sign = match (self.exponent_field(bits), fraction) {
            (0, 0) => [Zero, MinusZero],
            (0, _) => [Denormal, MinusDenormal],
            (exponent, _) if exponent != special => [Normal, MinusNormal],
            (_, 0) => [Infinity, MinusInfinity],
            _ if fraction >> (fraction_width - 1) == 0 => [SignallingNan; 2],
            _ => [QuietNan; 2],
        };
        by_sign[usize::from(bits & self.sign_bit() != 0)]
    }

    fn flush(self, bits: Bits) -> Bits {
        match self.exponent_field(bits) {
            0 => bits & self.sign_bit(),
            _ => bits,
        }
    }

    /// The number that an operation sees in a source.
    pub fn read(self, bits: Bits) -> f64 {
        let bits = match self.denormals {
            Denormals::KeptIn | Denormals::Kept => bits,
            _ => self.flush(bits),
        };
        match self.ty {
            Type::F64 => f64::from_bits(bits as u64),
            Type::F32 => f32::from_bits(bits as u32).into(),
            _ => {
                let double: Double = Half::from_bits(bits & 0xffff).convert(&mut false).value;
                f64::from_bits(double.to_bits() as u64)
            }
        }
    }

    /// The bits that an operation leaves for a result.
    pub fn write(self, value: impl Into<Wide>) -> Bits {
        fn narrow<F: Float>(value: Quad, round: Round) -> Bits
        where
            Quad: FloatConvert<F>,
        {
            value.convert_r(round, &mut false).value.to_bits()
        }
        let narrow = match self.ty {
            Type::F64 => narrow::<Double>,
            Type::F32 => narrow::<Single>,
            _ => narrow::<Half>,
        };
        let bits = narrow(value.into().0, self.direction());
        match self.keeps_denormal_results() {
            true => bits,
            false => self.flush(bits),
        }
    }

    /// A result as a number, for a later step of the same instruction.
    pub fn round(self, value: impl Into<Wide>) -> f64 {
        self.with_denormals(Denormals::Kept).read(self.write(value))
    }

    /// A whole number, by the format's rounding.
    pub fn round_to_integer(self, value: f64) -> f64 {
        match self.rounding {
            Rounding::NearestEven => value.round_ties_even(),
            Rounding::Up => value.ceil(),
            Rounding::Down => value.floor(),
            Rounding::TowardZero => value.trunc(),
        }
    }

    fn direction(self) -> Round {
        match self.rounding {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::Up => Round::TowardPositive,
            Rounding::Down => Round::TowardNegative,
            Rounding::TowardZero => Round::TowardZero,
        }
    }

    /// `a + b`, not yet rounded.
    pub fn sum(self, a: impl Into<Wide>, b: f64) -> Wide {
        let (a, b) = (a.into().0, Wide::from(b).0);
        let sum = a.add_r(b, Round::TowardZero);
        Wide(if sum.status.contains(Status::INEXACT) {
            Quad::from_bits(sum.value.to_bits() | 1)
        } else {
            // The direction still decides the sign of a zero.
            a.add_r(b, self.direction()).value
        })
    }
}

/// A result that has not been rounded to a guest format yet.
#[derive(Clone, Copy)]
pub(crate) struct Wide(Quad);

impl Wide {
    /// `a * b`, exactly.
    pub fn product(a: f64, b: f64) -> Self {
        Self((Self::from(a).0 * Self::from(b).0).value)
    }

    /// This number times two to the `exponent`.
    pub fn scaled(self, exponent: i32) -> Self {
        // Far past every guest format, and well within quad precision.
        Self(self.0.scalbn(exponent.clamp(-4096, 4096)))
    }

    /// A fraction of at least a half and below one, and its exponent.
    pub fn split(self) -> (Self, i32) {
        if !self.0.is_finite_non_zero() {
            return (self, 0);
        }
        let exponent = self.0.ilogb() + 1;
        (self.scaled(-exponent), exponent)
    }
}

impl From<f64> for Wide {
    fn from(value: f64) -> Self {
        let double = Double::from_bits(value.to_bits().into());
        Self(double.convert(&mut false).value)
    }
}

/// The lesser number, where -0 is below +0. A NaN is ignored.
pub(crate) fn min(a: f64, b: f64) -> f64 {
    if a.is_nan() || (!b.is_nan() && b.total_cmp(&a).is_lt()) {
        b
    } else {
        a
    }
}

/// The greater number, likewise.
pub(crate) fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}
