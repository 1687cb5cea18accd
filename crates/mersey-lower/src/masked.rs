//! What a value that was written under a mask plainly is.

use mersey_ir::{Function, Op, Reduction, Value};

/// What a value is in the lanes of `mask`, as far as that is plain.
pub(crate) fn within(function: &Function, mut value: Value, mask: Value) -> Value {
    loop {
        let [first, second, ..] = function[value].args;
        value = match function[value].op {
            Op::Cast => first,
            Op::Select if function.implies(mask, first) => second,
            _ => return value,
        };
    }
}

/// The mask outside which the `leaf` of a reduction is neutral, if it is a select by one.
pub(crate) fn offering_lanes(
    function: &Function,
    leaf: Value,
    reduction: Reduction,
) -> Option<Value> {
    let is_wrapper = |it: Value| matches!(function[it].op, Op::Cast | Op::Flush);
    let mut leaves = std::iter::successors(Some(leaf), |&it| Some(function[it].args[0]));
    let select = &function[leaves.find(|&it| !is_wrapper(it))?];
    let bits = function
        .as_constant(select.args[2])
        .filter(|_| select.op == Op::Select)?;
    let is_neutral =
        bits == reduction.neutral().1 || reduction == Reduction::FAdd && bits == (-0f32).to_bits();
    is_neutral.then_some(select.args[0])
}
