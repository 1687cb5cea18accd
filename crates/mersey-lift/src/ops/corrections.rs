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
use mersey_ir::{EntityRef, Function, Input, Inst, Op, Output, Shader, Table, Type, Value};
use rustc_hash::FxHashSet;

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
        /// It has a user at all.
        const LIVE = 8;
        /// It is a correction that its users do without.
        const DROPPED = 16;
    }
}

impl Seen {
    const EVERYTHING: Self = Self::BITS.union(Self::NUMBER).union(Self::LAST_BIT);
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
    /// The live corrections, from the newest. Some may be there twice.
    all: Vec<Value>,
    /// No live instruction that is older than this uses a correction, unless it is a phi.
    oldest_user: usize,
    pending: Vec<Value>,
}

/// What an instruction sees of its arguments, if `result` is seen of it.
#[inline(always)]
fn seen_by(function: &Function, inst: &Inst, result: Seen, compares: impl Fn(u32) -> bool) -> Seen {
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
            seen.set(Seen::LAST_BIT, compares(inst.origin));
            seen
        }
        Op::Export(_) if function[inst.args[1]].ty.components().0 != Type::F32 => Seen::EVERYTHING,
        Op::Export(Output::Color(..) | Output::Varying(..)) => Seen::BITS,
        Op::Export(_) => Seen::empty(),
        _ => Seen::EVERYTHING,
    }
}

/// The arguments of [`Corrections::survey`].
struct Users<'a, F> {
    function: &'a Function,
    compares: F,
    filters: &'a FxHashSet<u32>,
}

impl<F: Fn(u32) -> bool> Users<'_, F> {
    /// As [`seen_by`], with the life of the arguments.
    #[inline(always)]
    fn see(&self, inst: &Inst, result: Seen) -> Seen {
        let is_filter = || {
            !matches!(inst.op, Op::Phi(_) | Op::Select | Op::Cast)
                && self.filters.contains(&inst.origin)
        };
        match !self.filters.is_empty() && is_filter() {
            true => Seen::LIVE,
            false => seen_by(self.function, inst, result, &self.compares) | Seen::LIVE,
        }
    }
}

impl Corrections {
    /// Finds what is seen of each value. `compares` says whether the guest instruction with an
    /// origin is a comparison: the result of any other does not jump where the lifter compares.
    /// `filters` has the samples that the shader filters only in place of the host.
    pub fn survey(
        &mut self,
        function: &Function,
        compares: impl Fn(u32) -> bool,
        filters: &FxHashSet<u32>,
    ) -> Snaps {
        self.seen.reset(function.value_count(), Seen::empty());
        self.all.clear();
        self.oldest_user = function.value_count();
        function
            .conditions()
            .for_each(|it| self.seen[it] = Seen::LIVE);
        let users = Users {
            function,
            compares,
            filters,
        };
        // Arguments are mostly older than their users. A younger one is followed at once.
        let insts = function.insts();
        for at in (0..insts.len()).rev() {
            let (inst, older) = (&insts[at], &mut self.seen.as_mut_slice()[..=at]);
            let result = older[at];
            if result.is_empty() && !inst.op.has_effect() {
                continue;
            }
            let is_plain = !matches!(inst.op, Op::Phi(_) | Op::Expect(_) | Op::Unknown)
                && !inst.op.is_correction();
            let seen = users.see(inst, result);
            let mut marks =
                |arg: &Value| older.get_mut(arg.index()).map(|it| *it |= seen).is_some();
            let (first, rest) = inst.args.split_at(2);
            if !(is_plain
                && first.iter().all(&mut marks)
                && (rest == [Value::NONE; 2] || rest.iter().all(marks)))
            {
                self.follow(&users, Value::new(at));
            }
        }
        let mut snaps = Snaps::default();
        for &value in self
            .all
            .iter()
            .filter(|&&it| self.seen[it].contains(Seen::LAST_BIT))
        {
            if let Some([interpolated, _]) = function.made_by(value, Op::Snap)
                && let Op::Input(Input::Varying(parameter, ..)) = function[interpolated].op
            {
                snaps = Snaps {
                    parameters: snaps.parameters | 1 << parameter,
                    first: Some(value),
                };
            }
        }
        snaps
    }

    /// Marks the arguments of `newest`, and through those that are younger than it, theirs.
    #[inline(never)]
    fn follow(&mut self, users: &Users<impl Fn(u32) -> bool>, newest: Value) {
        let (function, mut next) = (users.function, Some(newest));

        while let Some(value) = next {
            let inst = &function[value];
            if !matches!(inst.op, Op::Phi(_)) {
                self.oldest_user = self.oldest_user.min(value.index());
            }
            let seen = users.see(inst, self.seen[value]);
            for (at, &arg) in function.args(value).iter().enumerate() {
                // What is only expected to be a weight is not read.
                let is_read = at == 0 || !matches!(inst.op, Op::Expect(_) | Op::Unknown);
                let (old, seen) = (self.seen[arg], if is_read { seen } else { Seen::LIVE });
                self.seen[arg] = old | seen;
                if arg >= newest && !old.contains(seen) {
                    self.pending.push(arg);
                }
            }
            if inst.op.is_correction() {
                self.all.push(value);
            }
            next = self.pending.pop();
        }
    }

    /// Drops what is not seen, and the snaps of all but the `snapped` parameters.
    pub fn drop_unseen(&mut self, shader: &mut Shader, snapped: u32) {
        let (function, host) = (&mut shader.code, shader.module.host_denormals);
        let mut has_any = false;
        for &value in &self.all {
            let (inst, seen) = (&function[value], self.seen[value]);
            let is_dropped = match (inst.op, function[inst.args[0]].op) {
                (Op::Flush, _) if host[width(inst.ty)] != Some(Denormals::Flushed) => {
                    !seen.intersects(Seen::BITS | Seen::NUMBER)
                }
                (Op::Flush | Op::Pick(_), _) => !seen.contains(Seen::BITS),
                (_, Op::Input(Input::Varying(parameter, ..))) => {
                    !seen.contains(Seen::LAST_BIT) || snapped >> parameter & 1 == 0
                }
                _ => false,
            };
            self.seen[value].set(Seen::DROPPED, is_dropped);
            has_any |= is_dropped;
        }
        if has_any {
            function.bypass(self.oldest_user, |value| {
                self.seen[value].contains(Seen::DROPPED)
            });
        }
    }
}
