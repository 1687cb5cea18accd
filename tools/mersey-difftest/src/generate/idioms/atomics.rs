//! Atomics that one lane does for the wave, as ACO and LLVM write them.
//!
//! Which lane gets which slot is not defined, so no result may show that. A lane that takes the slots
//! from `a` to `b` adds 1 to claim `a`, and takes 1 from claim `b`. If the slots fit together, all but
//! the two ends cancel.

use mersey_gcn::BufferDescriptor;

use super::Builder;
use super::trees::{ADD, INTEGERS};

/// The counters of each group, and the claims behind them.
const COUNTERS: u32 = 64;
const CLAIMS: u32 = 256;

impl Builder {
    /// Loads the V#, and gives the operands of a counter that no other statement has.
    fn new_counter(&mut self) -> Option<String> {
        self.counters += 1;
        let dwords = 2 * COUNTERS + CLAIMS;
        let address = self.region("counters", dwords, |rng| rng.u32(..1000));
        self.load_buffer(BufferDescriptor::raw(address, 4 * dwords));
        emit!(self, "s_mul_i32 s24, s14, {}", 4 * COUNTERS);
        (self.counters < COUNTERS).then(|| format!("s[16:19], s24 offset:{}", 4 * self.counters))
    }

    /// Runs `inside` in the first active lane alone.
    fn elected(&mut self, inside: impl FnOnce(&mut Self)) {
        let end = self.label();
        match self.rng.bool() {
            true => self.lines("s_ff1_i32_mask s45, exec / s_lshl_mask vcc, 1, s45"),
            false => {
                self.rank("v7", ["exec_lo", "exec_hi"], "0");
                self.lines("v_cmp_eq_u32 vcc, 0, v7");
            }
        }
        self.lines("s_and_saveexec_mask s[46:47], vcc");
        if !self.one_in(3) {
            emit!(self, "s_cbranch_execz {end}");
        }
        inside(self);
        emit!(self, "{end}: / s_or_mask exec, exec, s[46:47]");
    }

    /// The near misses count more lanes than are on, give the first lane's own value, choose the counter
    /// by that value, and have the first lane do something besides.
    pub(super) fn aggregate(&mut self, miss: u8) {
        self.skipped(|it| {
            let Some(counter) = it.new_counter() else { return };
            let (op, source) = (if miss == 0 { it.pick(&INTEGERS) } else { ADD }, it.varying());
            match miss {
                1 => emit!(it, "s_bcnt1_i32_mask s44, {}", it.saved(0)),
                _ if op.name == ADD.name && it.rng.bool() => emit!(it, "s_bcnt1_i32_mask s44, exec / s_mul_i32 s44, s44, s{}", it.scalar(1)),
                _ => it.reduce(op, source, 0),
            }
            let name = match op.name.split_at(op.name.len() - 4) {
                (name @ ("min" | "max"), "_u32") => format!("u{name}"),
                (name @ ("min" | "max"), _) => format!("s{name}"),
                (name, _) => name.into(),
            };
            it.elected(|it| {
                emit!(it, "v_mov_b32 v3, {}", if miss == 2 { format!("v{source}") } else { "s44".into() });
                if miss == 3 {
                    emit!(it, "v_and_b32 v2, 0x3fc, v{source} / buffer_atomic_add v3, v2, s[16:19], 0 offen offset:{}", 8 * COUNTERS);
                } else {
                    emit!(it, "buffer_atomic_{name} v3, off, {counter}");
                }
                if miss == 4 {
                    it.absorb("0x77");
                }
            });
        });
    }

    /// The near misses rank the lanes of another mask, scale the rank wrongly, use the base by itself,
    /// and leave out the rank. They need a group of one wave, whose slots are defined.
    pub(super) fn append(&mut self, miss: u8) {
        let miss = if self.threads() <= self.lanes() {
            miss
        } else {
            0
        };
        self.skipped(|it| {
            let Some(counter) = it.new_counter() else { return };
            let (is_varying, step) = (miss == 0 && it.one_in(3), it.pick(&[1, 1, 3, -1]));
            if is_varying {
                emit!(it, "v_and_b32 v5, 7, v{}", it.varying());
                it.prefixes(ADD, 5, true, 0);
                it.lines("v_mov_b32 v6, v2");
                it.reduce(ADD, 5, 0);
            } else {
                let ranked = if miss == 1 { it.saved(0) } else { "exec".into() };
                emit!(it, "s_mov_mask s[26:27], {ranked}");
                it.rank("v6", ["s26", "s27"], "0");
                emit!(it, "v_mul_lo_u32 v6, v6, {} / v_mov_b32 v5, {step} / s_bcnt1_i32_mask s44, exec / s_mul_i32 s44, s44, {step}", if miss == 2 { 2 } else { step });
            }
            it.lines("v_mov_b32 v3, 0");
            it.elected(|it| emit!(it, "v_mov_b32 v3, s44 / buffer_atomic_add v3, off, {counter} glc / s_waitcnt 0"));
            emit!(it, "v_readfirstlane_b32 s44, v3 / v_add v2, s44, {}", if miss == 4 { "v5" } else { "v6" });
            it.lines("v_add v3, v2, v5");
            for (slot, claim) in [(2, 1), (3, -1)] {
                emit!(it, "v_lshlrev_b32 v7, 2, v{slot} / v_and_b32 v7, {:#x}, v7 / v_mov_b32 v6, {claim}
                    buffer_atomic_add v6, v7, s[16:19], 0 offen offset:{}", 4 * (CLAIMS - 1), 8 * COUNTERS);
            }
            if miss == 3 {
                it.absorb("s44");
            }
        });
    }
}
