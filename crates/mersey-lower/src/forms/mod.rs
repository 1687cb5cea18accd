//! Wave IR to thread IR, in one of the three forms.
//!
//! But for [`in_place`], all ways rebuild the live instructions through the folding builder, so
//! whatever a form makes trivial is gone without a pass for it.

mod copy;
mod group;
pub(crate) mod in_place;
pub(crate) mod lane;
pub(crate) mod partial;
pub(crate) mod serial;
pub(crate) mod spread;
pub(crate) mod subgroup;

use mersey_ir::{Builder, Inst, Op, Relation, Schedule, Type, Value};

/// The type to give a value. A register has none, so a dword that is only ever cast is made with
/// the other type, and the casts vanish.
#[inline]
fn wanted_type(schedule: &Schedule, value: Value, inst: &Inst) -> Type {
    match (inst.op, inst.ty) {
        (Op::Load(..) | Op::Phi(_), Type::U32) if schedule.is_only_cast(value) => Type::F32,
        (Op::Phi(_), Type::F32) if schedule.is_only_cast(value) => Type::U32,
        (_, ty) => ty,
    }
}

/// Bit number `lane` of a mask.
fn lane_bit(b: &mut Builder, [low, high]: [Value; 2], lane: Value) -> Value {
    let is_low = b.is(lane, Relation::LT, 32);
    let (dword, bit) = (b.select(is_low, low, high), b.with(Op::BitAnd, lane, 31));
    let shifted = b.apply(Op::Shr, [dword, bit]);
    let bit = b.with(Op::BitAnd, shifted, 1);
    b.is(bit, Relation::NE, 0)
}
