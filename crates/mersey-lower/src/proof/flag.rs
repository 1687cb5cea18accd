//! Uniform booleans that are kept in SGPRs as 0 or 1.
//!
//! To test one, ACO moves it to `SCC` and later back again, maybe in a region that the wave skips.
//! Then the register is the same on both ways, though only one of them writes it.

use mersey_ir::{Function, Op, Relation, Value};
use smallvec::{SmallVec, smallvec};

/// The most instructions that are looked at to show that a number is 0 or 1.
const MAX_STEPS: usize = 64;

/// The flag `x`, if the select `value` is `x != 0 ? 1 : 0`.
pub(super) fn copied_flag(function: &Function, value: Value) -> Option<Value> {
    let [condition, if_true, if_false, _] = function[value].args;
    let test = &function[condition];
    let is_copy = if_false == Value::ZERO
        && function.as_constant(if_true) == Some(1)
        && matches!(test.op, Op::UCmp(Relation::NE) | Op::SCmp(Relation::NE))
        && test.args[1] == Value::ZERO;
    (is_copy && is_flag(function, test.args[0])).then_some(test.args[0])
}

fn is_flag(function: &Function, value: Value) -> bool {
    let mut found: SmallVec<[Value; MAX_STEPS]> = smallvec![value];
    for at in 0..MAX_STEPS {
        let Some(&value) = found.get(at) else {
            return true;
        };
        let sources = match function[value].op {
            Op::Const(0 | 1) => &[],
            Op::Select => &function.args(value)[1..],
            Op::Phi(_) | Op::BitAnd | Op::BitOr | Op::BitXor => function.args(value),
            _ => return false,
        };
        for source in sources {
            if found.len() <= MAX_STEPS && !found.contains(source) {
                found.push(*source);
            }
        }
    }
    false
}
