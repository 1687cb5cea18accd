//! Statements in which lanes depend on each other, openly or not.

use mersey_gcn::Opcode;

use super::builder::{Builder, Flow};
use super::sgprs;

impl Builder {
    /// Runs a body under a mask that no compiler would make. It may wake lanes.
    pub fn exec_trick(&mut self) {
        let saved = self.saved(0);
        let half = self.pick(&["exec_lo", "exec_hi"]);
        emit!(self, "s_mov_mask {saved}, exec");
        match self.rng.u8(..9) {
            0 => emit!(
                self,
                "s_mov_mask exec, {}",
                self.pick(&[-1, -1, 0, 1, 15, -16])
            ),
            1 => emit!(self, "s_mov_mask exec, {}", self.scalar_source(2)),
            2 => emit!(self, "s_mov_b32 {half}, {}", self.scalar_source(1)),
            3 => emit!(self, "s_and_b32 {half}, {half}, {:#x}", self.rng.u32(..)),
            4 => emit!(
                self,
                "s_{}_mask exec, exec",
                self.pick(&["not", "wqm", "brev"])
            ),
            5 => emit!(
                self,
                "s_{}_mask exec, exec, {}",
                self.pick(&["lshl", "lshr"]),
                self.rng.u8(..64)
            ),
            6 => emit!(
                self,
                "s_bfm_mask exec, {}, {}",
                self.rng.u8(..64),
                self.rng.u8(..64)
            ),
            7 => self.lines(
                "s_mov_b32 s44, exec_lo / s_mov_b32 exec_lo, exec_hi / s_mov_b32 exec_hi, s44",
            ),
            _ => self.lines("s_ff1_i32_mask s44, exec / s_lshl_mask exec, 1, s44"),
        }
        self.body(Flow::Divergent);
        emit!(self, "s_mov_mask exec, {saved}");
    }

    pub fn save_exec(&mut self, opcode: Opcode) {
        let (outer, inner) = (self.saved(0), self.frame() + 2);
        self.condition();
        // GFX10 has each of these at both widths, in either size of wave.
        let dwords = opcode.signature().src[0].dwords();
        let source = match self.isa.is_rdna() {
            true => self.scalar_source(dwords),
            false => self.mask_source(),
        };
        emit!(
            self,
            "s_and_saveexec_mask {outer}, vcc / {opcode} {}, {source}",
            sgprs(inner, dwords)
        );
        emit!(self, "s_cselect_b32 {}, 1, 0", self.counter());
        self.body(Flow::Divergent);
        emit!(self, "s_mov_mask exec, {outer}");
        self.absorb(&self.counter());
        match dwords == self.isa.mask_dwords() {
            true => self.absorb_mask(&sgprs(inner, dwords)),
            false => self.absorb(&sgprs(inner + dwords - 1, 1)),
        }
    }

    pub fn cross_lanes(&mut self) {
        use Opcode::*;
        match self.rng.u8(..8) {
            0 => self.waterfall(),
            1 => {
                let source = self.exact(1);
                self.rank("v7", ["exec_lo", "exec_hi"], &format!("v{source}"));
                self.absorb("v7");
            }
            _ => {
                let choices = [
                    VReadlaneB32,
                    VReadfirstlaneB32,
                    VWritelaneB32,
                    DsSwizzleB32,
                    DsSwizzleB32,
                ];
                let opcode = match self.gfx10_one_in(2) {
                    true => {
                        self.pick(&[VPermlane16B32, VPermlanex16B32, DsPermuteB32, DsBpermuteB32])
                    }
                    false => self.pick(&choices),
                };
                self.operation(opcode);
            }
        }
    }

    pub fn lane_access(&mut self, opcode: Opcode) {
        let constant = self.rng.u8(..64).to_string();
        let variable = sgprs(self.scalar(1), 1);
        let lane = self.pick(&[constant.clone(), variable]);
        let (vector, scalar) = (self.exact(1), self.scalar(1));
        let dst = if self.keeps_scalars() { scalar } else { 44 };
        match opcode {
            Opcode::VWritelaneB32 => {
                // Only one of the two may be a register.
                let value = if lane == constant {
                    sgprs(scalar, 1)
                } else {
                    constant
                };
                return self
                    .exact_result(1, |it, dst| emit!(it, "{opcode} {dst}, {value}, {lane}"));
            }
            Opcode::VReadlaneB32 => emit!(self, "{opcode} s{dst}, v{vector}, {lane}"),
            _ => {
                self.condition();
                emit!(
                    self,
                    "s_and_saveexec_mask s[46:47], vcc / {opcode} s{dst}, v{vector}"
                );
                self.lines("s_mov_mask exec, s[46:47]");
            }
        }
        self.absorb(&sgprs(dst, 1));
    }

    /// Runs an instruction that reads other lanes, with some of them off, or none.
    pub fn among_some_lanes(&mut self, write: impl FnOnce(&mut Self, String)) {
        self.condition();
        self.exact_result(1, |it, dst| {
            emit!(
                it,
                "s_and_saveexec_mask s[44:45], {}",
                it.pick(&["vcc", "exec"])
            );
            write(it, dst);
            it.lines("s_mov_mask exec, s[44:45]");
        });
    }

    pub fn permute_rows(&mut self, opcode: Opcode) {
        let (source, low) = (self.exact(1), self.scalar(1));
        let high = match self.rng.u8(..3) {
            0 => "-1".into(),
            1 => format!("{:#x}", self.rng.u32(..)),
            _ => sgprs(self.scalar(1), 1),
        };
        let [inactive, zero] = [(); 2].map(|()| self.rng.u8(..2));
        self.among_some_lanes(|it, dst| {
            emit!(
                it,
                "{opcode} {dst}, v{source}, s{low}, {high} op_sel:[{inactive},{zero}]"
            )
        });
    }

    /// Spills a scalar to a lane and fetches it again, which makes no lane depend on another.
    pub fn park_scalar(&mut self) {
        let (scalar, lane) = (self.scalar(1), self.rng.u8(..self.lanes() as u8));
        emit!(
            self,
            "v_writelane_b32 v44, s{scalar}, {lane} / v_readlane_b32 s44, v44, {lane}"
        );
        self.absorb("s44");
    }

    /// Serves one value of a varying index in each turn.
    fn waterfall(&mut self) {
        let (top, end) = (self.label(), self.label());
        self.masked(2, 3);
        emit!(
            self,
            "s_mov_mask s[16:17], exec / s_cbranch_execz {end} / {top}: / v_readfirstlane_b32 s44, v2
             v_cmp_eq_u32 vcc, s44, v2 / s_and_saveexec_mask s[18:19], vcc / s_mulk_i32 s44, 77"
        );
        self.absorb("s44");
        emit!(
            self,
            "s_andn2_mask exec, s[18:19], exec / s_cbranch_execnz {top} / {end}:
             s_mov_mask exec, s[16:17]"
        );
    }

    /// Code that looks like a compiler's, but whose result depends on the other lanes.
    pub fn subtle_dependence(&mut self) {
        let scalar = sgprs(self.scalar(1), 1);
        match self.rng.u8(..7) {
            // A scalar, or a mask, is written in a region that some waves skip.
            0 | 1 => self.skipped(|it| emit!(it, "s_addk_i32 {scalar}, 0x123")),
            2 => {
                self.skipped(|it| it.lines("v_cmp_ne_u32 s[40:41], v8, v9"));
                return self.absorb_mask("s[40:41]");
            }
            // The turns of the slowest lane.
            3 => {
                self.divergent_loop();
                emit!(self, "s_mov_b32 {scalar}, {}", self.counter());
            }
            // Votes, through `SCC` and through a branch.
            4 => {
                self.condition();
                emit!(
                    self,
                    "s_and_mask vcc, exec, vcc / s_addc_u32 {scalar}, {scalar}, 0"
                );
            }
            5 => {
                let end = self.label();
                self.condition();
                emit!(self, "s_cbranch_{} {end}", self.pick(&["vccz", "vccnz"]));
                self.absorb("0x55");
                return emit!(self, "{end}:");
            }
            // A register that was uniform until some lanes wrote it.
            _ => {
                emit!(self, "v_mov_b32 v2, {scalar}");
                self.skipped(|it| it.lines("v_mov_b32 v2, 9"));
                emit!(self, "v_readfirstlane_b32 {scalar}, v2");
            }
        }
        self.absorb(&scalar);
    }
}
