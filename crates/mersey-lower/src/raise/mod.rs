//! Gives the idioms that compilers write across lanes their own operations. Each step keeps what
//! the wave computes, so it holds for every form.

mod lane_constants;
mod trees;

use mersey_ir::{Function, Input, Op, Shader, Value};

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
        if !self.trees.raise(function, schedule, sums) {
            return false;
        }
        // With all lanes on, the compiler knows which is the first.
        for &value in schedule.special() {
            let ([mask, _, total, _], op) = (function[value].args, function[value].op);
            if matches!((op, function[total].op), (Op::Atomic(..), Op::Reduce(..)))
                && is_lane_zero(function, mask)
            {
                function.replace(mask, Op::Elect, [Value::TRUE, NONE, NONE, NONE]);
            }
        }
        for &value in schedule.special() {
            if let Some([elected, _]) = function.made_by(value, Op::Any)
                && let Some([mask, _]) = function.made_by(elected, Op::Elect)
            {
                function.args_mut(value)[0] = mask;
            }
        }
        schedule.compute(function);
        true
    }
}

fn is_lane_zero(function: &Function, mask: Value) -> bool {
    let is_lane = |value: Value| function[value].op.is(Op::Input(Input::Lane));
    let is_bit =
        |[low, high]: [Value; 2]| function.as_constant(low) == Some(1) && high == Value::ZERO;
    function
        .made_by(mask, Op::InverseBallot)
        .is_some_and(is_bit)
        || function
            .equated(mask)
            .is_some_and(|it| it.contains(&Value::ZERO) && it.into_iter().any(is_lane))
}
