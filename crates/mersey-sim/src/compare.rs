//! The tests of the scalar and vector compares.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use mersey_gcn::{Condition, Type};

use crate::float::Format;
use crate::memory::{Bits, sign_extend};
use crate::wave::Mode;

/// Whether `a` and `b`, of type `ty`, pass the test.
pub(crate) fn passes(condition: Condition, ty: Type, mode: Mode, a: Bits, b: Bits) -> bool {
    let width = width(ty);
    let order: Option<Ordering> = if ty.is_float() {
        let format = Format::new(ty, mode);
        format.read(a).partial_cmp(&format.read(b))
    } else if ty.is_signed() {
        Some(sign_extend(a, width).cmp(&sign_extend(b, width)))
    } else {
        Some(a.cmp(&b))
    };
    let [less, equal, greater] = [Less, Equal, Greater].map(|outcome| order == Some(outcome));
    match condition {
        Condition::Never => false,
        Condition::Lt => less,
        Condition::Eq => equal,
        Condition::Le => less || equal,
        Condition::Gt => greater,
        Condition::Lg => less || greater,
        Condition::Ge => greater || equal,
        Condition::Ordered => order.is_some(),
        Condition::Unordered => order.is_none(),
        Condition::Nge => !(greater || equal),
        Condition::Nlg => !(less || greater),
        Condition::Ngt => !greater,
        Condition::Nle => !(less || equal),
        Condition::Neq => !equal,
        Condition::Nlt => !less,
        Condition::Always => true,
        Condition::Class => b >> Format::new(ty, mode).class(a) as u32 & 1 != 0,
    }
}

/// How many bits a value of the type has.
pub(crate) fn width(ty: Type) -> u32 {
    if ty.is_narrow() {
        16
    } else {
        32 * u32::from(ty.dwords())
    }
}
