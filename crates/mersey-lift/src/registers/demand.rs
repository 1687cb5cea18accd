//! The lanes in which a VGPR is read, as that is carried back through its writes.
//!
//! A write under `EXEC` keeps the old value in the other lanes, so by the letter a register depends
//! on all that was ever written to it. But a compiler seldom reads lanes that it has not written:
//!
//! ```text
//! s_and_saveexec_b64  s[0:1], vcc
//! v_mov_b32           v1, 1.0         ; the read needs this in the lanes of vcc
//! s_andn2_b64         exec, s[0:1], exec
//! v_mov_b32           v1, 2.0         ; and this in the rest of s[0:1]
//! s_mov_b64           exec, s[0:1]
//! v_add_f32           v2, v1, v3      ; so no lane needs what v1 held before
//! ```
//!
//! What no lane needs is never made. In a large shader, that is most of the selects and phis.

use mersey_ir::{Block, Function, Op, Value};

/// At least the lanes that need a value: those of one mask that are in none of a few others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Demand {
    within: Value,
    /// [`Value::NONE`] where there is no mask.
    outside: [Value; 3],
}

/// The first factor of a mask, which is the wider.
fn wider(function: &Function, mask: Value) -> Value {
    function
        .made_by(mask, Op::And)
        .map_or(Value::TRUE, |it| it[0])
}

impl Demand {
    pub const ALL: Self = Self::of(Value::TRUE);

    pub const fn of(within: Value) -> Self {
        Self {
            within,
            outside: [Value::NONE; 3],
        }
    }

    /// Whether it is plainly for no lane outside a mask.
    pub fn is_within(self, mask: Value) -> bool {
        mask == self.within || mask == Value::TRUE
    }

    /// The lanes that are left once those of `served` have their value, if any are. No lane lies
    /// outside the mask `whole`.
    pub fn without(mut self, function: &Function, mut served: Value, whole: Value) -> Option<Self> {
        loop {
            if served == whole || function.implies(self.within, served) {
                return None;
            }
            let mut others = self.outside.iter().filter(|&&it| it != Value::NONE);
            match others.find_map(|&other| function.both_sides(other, served)) {
                Some(both) => served = both,
                None => break,
            }
        }
        for other in &mut self.outside {
            if *other != Value::NONE && (*other == served || wider(function, *other) == served) {
                *other = Value::NONE;
            }
        }
        if let Some(free) = self.outside.iter_mut().find(|it| **it == Value::NONE) {
            *free = served;
        }
        Some(self)
    }

    /// The same in an earlier turn of the loop of `header`, in which the loop's own masks were others.
    pub fn in_earlier_turn(mut self, function: &Function, header: Block) -> Self {
        let is_older = |mask: Value| function[mask].block < header;
        while !is_older(self.within) {
            self.within = wider(function, self.within);
        }
        self.outside = self
            .outside
            .map(|it| if is_older(it) { it } else { Value::NONE });
        self
    }

    /// At least the lanes of both.
    #[inline]
    pub fn or(self, function: &Function, other: Self) -> Self {
        /// How many masks are tried for one that has both.
        const MAX_STEPS: usize = 16;
        if self == other {
            return self;
        }
        let (mut a, mut b) = (self.within, other.within);
        for _ in 0..MAX_STEPS {
            if a == b {
                break;
            }
            // A mask is newer than its factors.
            (a, b) = (a.min(b), wider(function, a.max(b)));
        }
        Self {
            within: if a == b { a } else { Value::TRUE },
            outside: self.outside.map(|it| {
                if other.outside.contains(&it) {
                    it
                } else {
                    Value::NONE
                }
            }),
        }
    }
}
