//! How close two results must be.

use mersey_gcn::Type;
use mersey_job::Tolerance;

/// How one value is compared. Any NaN equals any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    /// A dword, bit for bit.
    Bits,
    /// A float, bit for bit.
    Rounded(Type),
    /// A float, where the two zeros are the same. So is the smallest normal number, since a host
    /// may flush a result before it rounds it.
    Value(Type),
    /// A float within `abs + rel * |expected|`.
    Near { ty: Type, abs: f64, rel: f64 },
    /// Two half floats within so many steps. A host may flush the denormal ones.
    Halves(u16),
    /// Two 16-bit integers within one step.
    Shorts,
}

impl Comparison {
    pub fn bytes(self) -> usize {
        match self {
            Self::Rounded(ty) | Self::Value(ty) | Self::Near { ty, .. } => 4 * ty.dwords() as usize,
            _ => 4,
        }
    }

    pub(crate) fn accepts(self, actual: u64, expected: u64) -> bool {
        let numbers = |ty| {
            [actual, expected].map(|bits| match ty {
                Type::F64 => f64::from_bits(bits),
                _ => f32::from_bits(bits as u32).into(),
            })
        };
        let mut pairs = [0, 16]
            .map(|at| [actual, expected].map(|bits| (bits >> at) as u16))
            .into_iter();
        actual == expected
            || match self {
                Self::Bits => false,
                Self::Rounded(ty) | Self::Value(ty) | Self::Near { ty, .. }
                    if numbers(ty).iter().all(|it| it.is_nan()) =>
                {
                    true
                }
                Self::Rounded(_) => false,
                Self::Value(ty) => numbers(ty)
                    .iter()
                    .all(|it| [0.0, smallest_normal(ty)].contains(&it.abs())),
                Self::Near { ty, abs, rel } => {
                    let [actual, expected] = numbers(ty);
                    expected.is_finite() && (actual - expected).abs() <= abs + rel * expected.abs()
                }
                Self::Halves(steps) => pairs.all(|pair| {
                    let [low, high] = pair.map(|half| half & 0x7fff);
                    match (low.min(high), low.max(high)) {
                        (0x7c01.., _) | (0, ..0x400) => true,
                        (_, 0x7c01..) => false,
                        _ => pair[0].abs_diff(pair[1]) <= steps,
                    }
                }),
                Self::Shorts => pairs.all(|[a, b]| (a.wrapping_sub(b) as i16).unsigned_abs() <= 1),
            }
    }

    /// The nearest thing that a job can say.
    pub(crate) fn tolerance(self) -> Tolerance {
        let (abs, rel) = match self {
            Self::Near {
                ty: Type::F32,
                abs,
                rel,
            } => (abs, rel),
            Self::Value(Type::F32) => (0.0, 0.0),
            _ => return Tolerance::Exact,
        };
        Tolerance::F32 { abs, rel }
    }
}

pub(crate) fn smallest_normal(ty: Type) -> f64 {
    match ty {
        Type::F64 => f64::MIN_POSITIVE,
        _ => f32::MIN_POSITIVE.into(),
    }
}
