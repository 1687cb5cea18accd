//! Straight code in which no lane meets another is thread IR already, but for the masks of its
//! effects. Most vertex shaders and half of all pixel shaders are such, and need neither a proof
//! nor a copy.

use mersey_ir::{Function, Graph, Input, Op, Schedule, Value};
use smallvec::SmallVec;

fn is_whole(function: &Function, value: Value) -> bool {
    matches!(
        function[value].op,
        Op::Input(Input::Launched | Input::Covered)
    )
}

/// The exports and the inputs that name the mask of all lanes.
pub(crate) type Masked = SmallVec<[Value; 48]>;

/// What must change in a vertex or pixel shader, if it is of that kind.
pub(crate) fn plan(graph: Graph<'_>, is_pixel: bool) -> Option<Masked> {
    let (function, schedule) = (graph.function, graph.schedule);
    if function.block_count() > 1 {
        return None;
    }
    let mut masked = Masked::new();
    for &value in schedule.all() {
        let inst = &function[value];
        match inst.op {
            Op::FAdd | Op::FMul | Op::Constant(_) | Op::Const(_) => {}
            Op::Export(_) | Op::Input(Input::Launched | Input::Covered) => masked.push(value),
            Op::Sample(..) | Op::QueryLod(_) if is_pixel => {}
            Op::Select | Op::Not | Op::And | Op::Or | Op::Xor
                if inst.args.iter().any(|&arg| is_whole(function, arg)) =>
            {
                return None;
            }
            // A load has yet to be given the type that its users want.
            Op::Load(..) => return None,
            op if op.is_correction() => return None,
            op if op.has_effect() || op.is_convergent() || op.is_wave_only() => return None,
            _ => {}
        }
    }
    Some(masked)
}

/// Makes its wave IR structured thread IR.
pub(crate) fn lower(function: &mut Function, schedule: &mut Schedule, masked: &[Value]) {
    for &value in masked {
        if is_whole(function, value) {
            schedule.remove(value);
        } else if is_whole(function, function[value].args[0]) {
            function.args_mut(value)[0] = Value::TRUE;
        }
    }
    function.become_structured();
}
