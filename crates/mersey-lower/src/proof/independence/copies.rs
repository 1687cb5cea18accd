//! Whether a register still holds an input, in the lanes that read it.
//!
//! ```text
//!     s_and_saveexec_b64  s[8:9], vcc
//!     v_mul_f32           v0, v4, v5          ; these lanes have no more use for their weight
//!     s_andn2_b64         exec, s[8:9], exec
//!     v_interp_p1_f32     v2, v0, attr0.x     ; the others still have theirs
//! ```
//!
//! The search goes back through selects and phis, with what is known of the lanes that matter.

use mersey_ir::{Input, Op, Value};
use rustc_hash::FxHashMap;

use super::Pass;
use crate::proof::bdd::Formula;

/// How many steps one search may take.
const MAX_STEPS: u32 = 1 << 14;

#[derive(Debug, Default)]
pub(super) struct Copies {
    /// Where each value has been shown to be an input, or is being.
    shown: FxHashMap<(Value, Input), Formula>,
    pending: Vec<(Value, Formula)>,
    /// A search has failed, so no other can help.
    has_failed: bool,
}

impl Copies {
    pub fn clear(&mut self) {
        self.shown.clear();
        self.has_failed = false;
    }
}

impl Pass<'_> {
    /// Whether `value` is `input` wherever `care` holds.
    pub(super) fn is_copy(&mut self, value: Value, input: Input, care: Formula) -> bool {
        self.state.copies.pending.clear();
        self.state.copies.pending.push((value, care));
        for _ in 0..MAX_STEPS {
            match self.state.copies.pending.pop() {
                _ if self.state.copies.has_failed => break,
                Some((value, care)) => {
                    self.state.copies.has_failed = !self.step_back(value, input, care)
                }
                None => return true,
            }
        }
        self.state.copies.has_failed = true;
        false
    }

    /// Adds what must hold of the arguments of a value. False if it is not made by copying.
    fn step_back(&mut self, value: Value, input: Input, care: Formula) -> bool {
        let (function, bdd) = (self.graph.function, &mut self.facts.bdd);
        let shown = self.state.copies.shown.entry((value, input)).or_default();
        if !bdd.meet(!*shown, care) {
            return true;
        }
        *shown = bdd.or(*shown, care);
        let (inst, pending) = (&function[value], &mut self.state.copies.pending);
        let [first, second, third, _] = inst.args;
        match inst.op {
            Op::Cast => pending.push((first, care)),
            Op::Select => {
                let (holds, taint) = (self.facts.truth[first], self.state.taints[first]);
                for (arg, side) in [(second, holds), (third, !holds)] {
                    let side = bdd.or(side, taint);
                    pending.push((arg, bdd.and(care, side)));
                }
            }
            Op::Phi(_) if !bdd.meet(self.state.values[value].inherent, care) => {
                for (&pred, &arg) in function[inst.block].preds.iter().zip(function.args(value)) {
                    pending.push((
                        arg,
                        self.facts.before_edge(self.graph, (pred, inst.block), care),
                    ));
                }
            }
            op => return op == Op::Input(input),
        }
        true
    }
}
