//! The three helpers of correctly rounded division: `v_div_scale`, `v_div_fmas` and `v_div_fixup`.

use mersey_gcn::Type;

use super::Lane;
use crate::float::{Format, Wide};
use crate::memory::Bits;

/// The thresholds of one float type, as exponents.
struct Limits {
    /// What operands are scaled by.
    scale: i32,
    /// A numerator this much larger than its denominator risks overflow on the way.
    huge_quotient: i32,
    /// A numerator with this exponent field or less has a denormal remainder.
    tiny_numerator: i32,
    /// A quotient below this rounds to zero.
    underflow: i32,
}

fn limits(format: Format) -> Limits {
    let [scale, huge_quotient, tiny_numerator, underflow] = match format.ty {
        Type::F64 => [128, 768, 53, -1075],
        _ => [64, 96, 23, -150],
    };
    Limits {
        scale,
        huge_quotient,
        tiny_numerator,
        underflow,
    }
}

/// The numerator's exponent less the denominator's.
fn exponent_gap(lane: &Lane) -> i32 {
    lane.format().exponent_field(lane.src[2]) - lane.format().exponent_field(lane.src[1])
}

/// Scales the first source, which is the denominator (the second) or the numerator (the third).
/// The flag says that only one of the two is scaled, so the quotient must be scaled back.
pub(super) fn scale(lane: &Lane) -> (Bits, bool) {
    let format = lane.format();
    let limits = limits(format);
    let [value, denominator, numerator] = lane.numbers();
    let tiny = |x: f64| x.abs() < format.smallest_normal();
    let only = |operand: f64| i32::from(value == operand);
    let tiny_reciprocal = denominator.is_finite() && tiny(denominator.recip());
    let tiny_quotient = denominator.is_finite() && tiny(numerator / denominator);
    let tiny_numerator = format.exponent_field(lane.src[2]) <= limits.tiny_numerator;
    let is_far_below = denominator.is_finite() && exponent_gap(lane) <= -limits.huge_quotient;
    let (direction, rescale) = if numerator == 0.0 || denominator == 0.0 {
        return (format.write(f64::NAN), false);
    } else if exponent_gap(lane) >= limits.huge_quotient {
        (only(denominator), true)
    } else if tiny(denominator) {
        (1, false)
    } else if tiny_reciprocal && tiny_quotient {
        (-only(denominator), true)
    } else if tiny_reciprocal {
        (-1, false)
    } else if tiny_quotient || tiny_numerator && is_far_below {
        (only(numerator), true)
    } else {
        (tiny_numerator.into(), false)
    };
    let scaled = Wide::from(value).scaled(direction * limits.scale);
    (format.write(scaled), rescale)
}

/// A fused multiply and add which, under `VCC`, undoes the scaling before it rounds. Its sources
/// keep their denormals, since the remainder may be one.
pub(super) fn last_step(lane: &Lane) -> Wide {
    let format = lane.format();
    let [a, b, quotient] = lane.src.map(|bits| Format::plain(format.ty).read(bits));
    let direction = match lane.vcc {
        false => 0,
        true if quotient.abs() >= 2.0 => 1,
        true => -1,
    };
    (format.sum(Wide::product(a, b), quotient)).scaled(direction * limits(format).scale)
}

/// Replaces the quotient where the operands are special, and gives it its sign.
pub(super) fn fix_up(lane: &Lane) -> f64 {
    let [quotient, denominator, numerator] = lane.numbers();
    let special = |x: f64| x == 0.0 || !x.is_finite();
    let ideal = numerator / denominator;
    let magnitude = if special(numerator) || special(denominator) {
        ideal
    } else if lane.format().ty == Type::F16 {
        quotient
    } else if exponent_gap(lane) < limits(lane.format()).underflow {
        0.0
    } else if quotient.is_nan() {
        f64::INFINITY
    } else {
        quotient
    };
    magnitude.copysign(ideal)
}
