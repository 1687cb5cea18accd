//! Gives the idioms that compilers write across lanes their own operations. Each step keeps what
//! the wave computes, so it holds for every form.

mod lane_constants;
mod trees;

use mersey_ir::{Function, Input, Op, Relation, Shader, Value};

pub(crate) use self::trees::Sums;
use self::trees::Trees;

const NONE: Value = Value::NONE;

#[derive(Debug, Default)]
pub(crate) struct Raiser {
    trees: Trees,
}

impl Raiser {
    /// True if the shader has changed. Its schedule is then up to date again.
    pub fn raise(&mut self, shader: &mut Shader, sums: Sums) -> bool {
        let (function, schedule) = (&mut *shader.code, &mut shader.schedule);
        let mut has_changed = self.trees.raise(function, schedule, sums);
        for &value in schedule.all() {
            let ([first, second, third, _], op) = (function[value].args, function[value].op);
            let election = match op {
                Op::And => [(first, second), (second, first)]
                    .into_iter()
                    .find(|&(mask, test)| is_first_among(function, test, mask))
                    .map(|(mask, _)| (value, mask)),
                // With all lanes on, the compiler knows which is the first.
                Op::Atomic(..) if is_lane_zero(function, first) => {
                    matches!(function[third].op, Op::Reduce(..)).then_some((first, Value::TRUE))
                }
                _ => None,
            };
            if let Some((elected, mask)) = election {
                function.replace(elected, Op::Elect, [mask, NONE, NONE, NONE]);
                has_changed = true;
            }
        }
        if has_changed {
            for &value in schedule.all() {
                if let Some([elected, _]) = function.made_by(value, Op::Any)
                    && let Some([mask, _]) = function.made_by(elected, Op::Elect)
                {
                    function.args_mut(value)[0] = mask;
                }
            }
            schedule.compute(function);
        }
        has_changed
    }
}

/// The two sides of a test for equal integers.
fn equated(function: &Function, test: Value) -> Option<[Value; 2]> {
    let signed = || function.made_by(test, Op::SCmp(Relation::EQ));
    function
        .made_by(test, Op::UCmp(Relation::EQ))
        .or_else(signed)
}

/// Whether, of the lanes of `mask`, just the first passes `test`. ACO compares the lane's number with
/// that of the first, and LLVM its rank with 0.
fn is_first_among(function: &Function, test: Value, mask: Value) -> bool {
    let is_of_mask = |value, op| function.made_by(value, op).is_some_and(|it| it[0] == mask);
    let is_lane = |value: Value| function[value].op.is(Op::Input(Input::Lane));
    let holds = |own: Value, first: Value| match function[first].op {
        Op::Const(0) => is_of_mask(own, Op::Rank),
        Op::ReadFirstLane => is_lane(own) && function[first].args[..2] == [own, mask],
        _ => is_lane(own) && first_lane_of(function, first) == Some(mask),
    };
    equated(function, test).is_some_and(|[a, b]| holds(a, b) || holds(b, a))
}

/// The mask whose first lane a number is, unless the mask is empty.
pub(crate) fn first_lane_of(function: &Function, lane: Value) -> Option<Value> {
    let first = match function.made_by(lane, Op::BitAnd) {
        Some([first, bits]) if function.as_constant(bits) == Some(function.lanes() - 1) => first,
        _ => lane,
    };
    function.made_by(first, Op::FirstLane).map(|[mask, _]| mask)
}

fn is_lane_zero(function: &Function, mask: Value) -> bool {
    let is_lane = |value: Value| function[value].op.is(Op::Input(Input::Lane));
    let is_bit =
        |[low, high]: [Value; 2]| function.as_constant(low) == Some(1) && high == Value::ZERO;
    function
        .made_by(mask, Op::InverseBallot)
        .is_some_and(is_bit)
        || equated(function, mask)
            .is_some_and(|it| it.contains(&Value::ZERO) && it.into_iter().any(is_lane))
}
