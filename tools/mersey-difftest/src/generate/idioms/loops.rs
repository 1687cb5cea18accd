//! Loops and votes that leave each lane with what it would have had alone.

use super::Builder;
use super::trees::INTEGERS;
use crate::generate::builder::{Flow, LDS_ARENAS};

impl Builder {
    /// The near miss reads the tile while it is being filled, so lanes must keep in step in the loop.
    pub(super) fn tile(&mut self, miss: u8) {
        self.uses_arenas = true;
        let (top, end, stride) = (self.label(), self.label(), self.pick(&[24, 40, 64]));
        let (lanes, last) = (self.lanes(), self.lanes() - 1);
        let read = |it: &mut Self| {
            emit!(
                it,
                "v_xor_b32 v4, {}, v0 / v_lshlrev_b32 v4, 2, v4 / ds_read_b32 v4, v4 offset:{LDS_ARENAS} / s_waitcnt 0",
                it.rng.u8(1..lanes as u8)
            );
            it.absorb("v4");
        };
        emit!(self, "s_mov_b32 m0, -1 / s_mov_mask s[46:47], exec / v_and_b32 v2, {last}, v0 / v_cmpx_gt_u32 vcc, {stride}, v2
            {top}: / v_cmpx_gt_u32 vcc, {lanes}, v2 / s_cbranch_execz {end}
            v_bfi_b32 v3, {last}, v2, v0 / v_lshlrev_b32 v3, 2, v3 / v_add v4, v2, v{}
            ds_write_b32 v3, v4 offset:{LDS_ARENAS}", self.varying());
        if miss == 1 {
            read(self);
        }
        emit!(
            self,
            "v_add v2, {stride}, v2 / s_branch {top} / {end}: / s_mov_mask exec, s[46:47]"
        );
        read(self);
    }

    /// The near misses change a lane that waits, serve lanes whose index is not the one read, count the
    /// turns, use the last index afterwards, and compare only one of two dwords that are read.
    pub(super) fn served_in_turns(&mut self, miss: u8) {
        let (saved, waiting, read, key) = (
            self.saved(0),
            self.saved(1),
            self.counter(),
            28 + self.depth,
        );
        let (top, next, end, other) = (self.label(), self.label(), self.label(), self.varying());
        emit!(self, "v_and_b32 v{key}, 3, v{}", self.varying());
        emit!(
            self,
            "s_mov_mask {saved}, exec / s_mov_b32 {read}, 0 / s_mov_b32 s25, 0 / s_cbranch_execz {end} / {top}:"
        );
        let spelling = self.rng.u8(..3);
        match spelling {
            0 => emit!(self, "v_readfirstlane_b32 {read}, v{key}"),
            1 => emit!(
                self,
                "s_ff1_i32_mask s44, exec / v_readlane_b32 {read}, v{key}, s44"
            ),
            _ => {
                let extreme = self.pick(&INTEGERS[4..]);
                self.reduce(extreme, key, 0);
                emit!(self, "s_mov_b32 {read}, s44");
            }
        }
        if miss == 1 {
            self.lines("v_add v31, 1, v31");
        }
        emit!(
            self,
            "v_cmp_{}_u32 vcc, {read}, v{key}",
            if miss == 2 {
                self.pick(&["le", "ge"])
            } else {
                "eq"
            }
        );
        // Only where the first lane gives both dwords is some lane sure to have both.
        let has_pair = miss == 5 || miss == 0 && spelling < 2 && self.one_in(3);
        if has_pair {
            emit!(
                self,
                "v_and_b32 v7, 1, v{other} / v_readfirstlane_b32 s45, v7"
            );
        }
        if has_pair && miss == 0 {
            self.lines("v_cmp_eq_u32 s[46:47], s45, v7 / s_and_mask vcc, vcc, s[46:47]");
        }
        emit!(self, "s_and_saveexec_mask {waiting}, vcc");
        if self.rng.bool() {
            emit!(self, "s_cbranch_execz {next}");
        }
        emit!(
            self,
            "s_mul_i32 s44, {read}, 77 / s_add_u32 s44, s44, {}",
            if has_pair { "s45" } else { "1" }
        );
        self.absorb("s44");
        if miss == 3 {
            self.absorb("s25");
        } else {
            self.body(Flow::Divergent);
        }
        emit!(
            self,
            "{next}: / s_add_u32 s25, s25, 1 / s_andn2_mask exec, {waiting}, exec / s_cbranch_execnz {top} / {end}: / s_mov_mask exec, {saved}"
        );
        if miss == 4 {
            self.absorb(&read);
        }
    }

    /// The near miss does something in the lanes that did not want it.
    pub(super) fn saving_vote(&mut self, miss: u8) {
        let (saved, wanted, end) = (self.saved(0), self.saved(1), self.label());
        self.condition();
        emit!(
            self,
            "s_and_mask {wanted}, vcc, exec / s_cbranch_{} {end}",
            self.pick(&["scc0", "vccz"])
        );
        emit!(
            self,
            "s_mul_i32 s44, s{0}, s{0} / v_add v2, s44, v{1}",
            self.scalar(1),
            self.varying()
        );
        let dst = self.varying();
        match miss {
            0 => emit!(self, "v_cndmask_b32 v{dst}, v{dst}, v2, {wanted}"),
            _ => emit!(self, "v_add v31, v2, v31"),
        }
        emit!(self, "s_and_saveexec_mask {saved}, {wanted}");
        self.body(Flow::Divergent);
        emit!(self, "s_mov_mask exec, {saved} / {end}:");
    }

    /// The near misses compute the scalar from the turn's number, and from itself.
    pub(super) fn returning_loop(&mut self, miss: u8) {
        let (top, on, end) = (self.label(), self.label(), self.label());
        emit!(self, "v_and_b32 v2, 7, v{}", self.varying());
        let source = match miss {
            0 => "s14",
            1 => "s44",
            _ => "s25",
        };
        emit!(self, "s_mov_mask s[16:17], exec / s_mov_mask s[18:19], 0 / s_mov_b32 s44, 0 / s_mov_b32 s25, 1 / v_mov_b32 v3, 0
            {top}: / s_mul_i32 s45, {source}, 5 / s_add_u32 s25, s45, 3 / s_cmp_ge_u32 s44, 9 / s_cbranch_scc1 {end}
            s_mov_mask s[20:21], exec / v_cmpx_eq_u32 vcc, s44, v2 / s_cbranch_execz {on}
            v_add v3, s44, v{} / s_or_mask s[18:19], s[18:19], exec
            s_andn2_mask s[20:21], s[20:21], exec / s_cbranch_scc0 {end}
            {on}: / s_mov_mask exec, s[20:21] / s_add_u32 s44, s44, 1 / s_branch {top}
            {end}: / s_mov_mask exec, s[16:17] / v_cndmask_b32 v3, 1, v3, s[18:19] / v_add v3, s25, v3", self.varying());
        self.absorb("v3");
    }
}
