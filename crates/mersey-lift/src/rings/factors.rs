//! The factors of a patch, as the host's tessellator needs them.

use mersey_gcn::{Register, TessDomain, TessSpacing, TfParam};
use mersey_ir::{Builder, Op, Relation, Type, Value};
use mersey_resolve::State;

/// Which of the host's factors each dword of a patch is.
pub(crate) fn factor_order(state: &mut State<'_>) -> &'static [u8] {
    match TfParam(state.bits(TfParam::FIELDS.domain)).domain() {
        TessDomain::Lines => &[1, 0],
        TessDomain::Triangles => &[0, 1, 2, 4],
        _ => &[0, 1, 2, 3, 4, 5],
    }
}

/// What the guest's tessellator makes of a factor, where the host's would not.
pub(crate) fn tess_factor(b: &mut Builder, state: &mut State<'_>, stored: Value) -> Value {
    /// The tessellator's own bound on a factor.
    const MAX_FACTOR: f32 = 64.0;
    let mut value = b.cast(stored, Type::F32);
    let most = f32::from_bits(state.bits(Register::VGT_HOS_MAX_TESS_LEVEL.whole()));
    if (1.0..MAX_FACTOR).contains(&most) {
        let most = b.float(most);
        let is_above = b.test(Op::FCmp(Relation::GT), value, most);
        value = b.select(is_above, most, value);
    }
    match TfParam(state.bits(TfParam::FIELDS.spacing)).spacing() {
        TessSpacing::PowerOfTwo => next_power_of_two(b, value),
        _ => value,
    }
}

/// A factor above 1, rounded up to a power of two. Any other stays, so that it may still cull its patch.
fn next_power_of_two(b: &mut Builder, factor: Value) -> Value {
    const FRACTION: u32 = (1 << 23) - 1;
    let (bits, one) = (b.cast(factor, Type::U32), b.float(1.0));
    let raised = b.with(Op::Add, bits, FRACTION);
    let power = b.with(Op::BitAnd, raised, !FRACTION);
    let (power, is_above) = (
        b.cast(power, Type::F32),
        b.test(Op::FCmp(Relation::GT), factor, one),
    );
    b.select(is_above, power, factor)
}
