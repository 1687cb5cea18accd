//! Drops the corrections that nothing can see.
//!
//! The lifter mends a float wherever the host's may differ from the guest's: a denormal that the
//! host has kept or lost, or an interpolation that is off in its last bit. Most such differences
//! end where they do not matter:
//!
//! ```text
//! v_interp_p2_f32 v2, v1, attr0.x     ; the last bit of v2 only reaches a filter: no correction
//! v_interp_p2_f32 v3, v1, attr0.y     ; that of v3 decides an integer: it snaps to its corner
//! v_mul_f32 v4, v3, s0                ; a denormal truncates to 0 as a zero does: no flush
//! v_cvt_u32_f32 v4, v4
//! ```
//!
//! So what each value's users can see is carried backwards, and afterwards the users of a
//! correction that they cannot see read its first argument.

use mersey_interface::Denormals;
use mersey_ir::{Function, Input, Inst, Op, Output, Schedule, Shader, Table, Type, Value};

use super::alu::float::{size_of_constant, width};

bitflags::bitflags! {
    /// What the users of a value can tell.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct Seen: u8 {
        /// A denormal from a zero, by their bits.
        const BITS = 1;
        /// The same by arithmetic, unless the host's flushes.
        const NUMBER = 2;
        /// A number from its neighbours, by a result that then jumps.
        const LAST_BIT = 4;
    }
}

/// The interpolations whose last bit is seen.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Snaps {
    /// A bit for each of their parameters.
    pub parameters: u32,
    pub first: Option<Value>,
}

#[derive(Debug, Default)]
pub(crate) struct Corrections {
    seen: Table<Value, Seen>,
}

/// What an instruction sees of its arguments, if `result` is seen of it.
fn seen_by(function: &Function, inst: &Inst, result: Seen, compares: bool) -> Seen {
    let last_bit = result & Seen::LAST_BIT;
    let has_operand = |size| {
        inst.args[..2]
            .iter()
            .any(|&it| size_of_constant(function, it) == Some(size))
    };
    match inst.op {
        Op::Flush => last_bit,
        Op::Pick(_)
        | Op::Snap
        | Op::Cast
        | Op::Select
        | Op::Phi(_)
        | Op::Vector
        | Op::Extract(_)
        | Op::FNeg
        | Op::FAbs
        | Op::FMin
        | Op::FMax
        | Op::FClamp
        | Op::InArrays
        | Op::Unknown
        | Op::Expect(_)
        | Op::QuadSwizzle(_)
        | Op::Swizzle(_) => result,
        // A driver may drop an operation that changes no normal number.
        Op::FAdd | Op::FSub if result.contains(Seen::BITS) && has_operand(0.0) => {
            result | Seen::NUMBER
        }
        Op::FMul if result.contains(Seen::BITS) && has_operand(1.0) => result | Seen::NUMBER,
        Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FConvert => Seen::NUMBER | last_bit,
        // These have an error of their own, which is larger than the last bit.
        Op::FDiv | Op::Sqrt | Op::InverseSqrt | Op::Log2 | Op::Sin => Seen::NUMBER,
        Op::Exp2 | Op::Cos | Op::Sample(..) | Op::Gather(..) | Op::QueryLod(_) => Seen::empty(),
        Op::PackHalves | Op::PackHalvesTowardZero => Seen::empty(),
        Op::FToU | Op::FToS | Op::Trunc | Op::RoundEven => Seen::LAST_BIT,
        Op::Floor | Op::Ceil | Op::Fract => Seen::NUMBER | Seen::LAST_BIT,
        Op::FCmp(_) => {
            let is_normal = |&it: &Value| {
                function
                    .as_constant(it)
                    .is_some_and(|it| f32::from_bits(it).is_normal())
            };
            let mut seen = Seen::empty();
            seen.set(Seen::NUMBER, !inst.args[..2].iter().any(is_normal));
            seen.set(Seen::LAST_BIT, compares);
            seen
        }
        Op::Export(_) if function[inst.args[1]].ty.components().0 != Type::F32 => Seen::all(),
        Op::Export(Output::Color(..) | Output::Varying(..)) => Seen::BITS,
        Op::Export(_) => Seen::empty(),
        _ => Seen::all(),
    }
}

impl Corrections {
    /// Finds what is seen of each value. `compares` says whether the guest instruction with an
    /// origin is a comparison: the result of any other does not jump where the lifter compares.
    /// `filters` says whether it is a sample that the shader filters only in place of the host.
    pub fn survey(
        &mut self,
        function: &Function,
        schedule: &Schedule,
        compares: impl Fn(u32) -> bool,
        filters: impl Fn(u32) -> bool,
    ) -> Snaps {
        self.seen.reset(function.value_count(), Seen::empty());
        let (mut snaps, mut is_unsettled) = (Snaps::default(), true);
        while std::mem::take(&mut is_unsettled) {
            for &value in schedule.all().iter().rev() {
                let (inst, result) = (&function[value], self.seen[value]);
                let is_compare = matches!(inst.op, Op::FCmp(_)) && compares(inst.origin);
                let mut seen = seen_by(function, inst, result, is_compare);
                if !matches!(inst.op, Op::Phi(_) | Op::Select | Op::Cast) && filters(inst.origin) {
                    seen = Seen::empty();
                }
                let is_phi = matches!(inst.op, Op::Phi(_));
                // What is only expected to be a weight is not read.
                let count = if matches!(inst.op, Op::Expect(_) | Op::Unknown) {
                    1
                } else {
                    usize::MAX
                };
                for &arg in function.args(value).iter().take(count) {
                    is_unsettled |= is_phi
                        && function[arg].block >= inst.block
                        && !self.seen[arg].contains(seen);
                    self.seen[arg] |= seen;
                }
                if inst.op.is(Op::Snap)
                    && result.contains(Seen::LAST_BIT)
                    && let Op::Input(Input::Varying(parameter, ..)) = function[inst.args[0]].op
                {
                    snaps = Snaps {
                        parameters: snaps.parameters | 1 << parameter,
                        first: Some(value),
                    };
                }
            }
        }
        snaps
    }

    /// Drops what is not seen, and the snaps of all but the `snapped` parameters.
    pub fn drop_unseen(&self, shader: &mut Shader, snapped: u32) {
        let function = &mut shader.code;
        let schedule = &mut shader.schedule;
        let host = shader.module.host_denormals;
        let is_dropped = |function: &Function, value: Value| {
            let (inst, seen) = (&function[value], self.seen[value]);
            match (inst.op, function[inst.args[0]].op) {
                (Op::Flush, _) if host[width(inst.ty)] != Some(Denormals::Flushed) => {
                    !seen.intersects(Seen::BITS | Seen::NUMBER)
                }
                (Op::Flush | Op::Pick(_), _) => !seen.contains(Seen::BITS),
                (Op::Snap, Op::Input(Input::Varying(parameter, ..))) => {
                    !seen.contains(Seen::LAST_BIT) || snapped >> parameter & 1 == 0
                }
                _ => false,
            }
        };
        let mut has_changed = false;
        for &value in schedule.all() {
            for at in 0..function.args(value).len() {
                while let arg = function.args(value)[at]
                    && function[arg].op.is_correction()
                    && is_dropped(function, arg)
                {
                    function.args_mut(value)[at] = function[arg].args[0];
                    has_changed = true;
                }
            }
        }
        if has_changed {
            schedule.compute(function);
        }
    }
}
