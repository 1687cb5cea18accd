//! Control flow that always ends.

use mersey_gcn::{BranchCondition, Family, Opcode, Type};

use super::builder::{Builder, Flow};
use super::{Style, sgprs};

impl Builder {
    /// The first of the eight scalar registers that belong to this depth of nesting.
    pub fn frame(&self) -> u8 {
        48 + 8 * self.depth
    }

    /// One of this depth's three register pairs.
    pub fn saved(&self, pair: u8) -> String {
        sgprs(self.frame() + 2 * pair, 2)
    }

    /// This depth's scalar counter.
    pub fn counter(&self) -> String {
        sgprs(self.frame() + 6, 1)
    }

    /// Sets `VCC` by a test that may hold for no lane of a wave, for some or for all.
    pub fn condition(&mut self) {
        let test = self.pick(&["lt", "gt", "ge", "eq", "ne"]);
        let (a, b) = (self.exact(1), self.exact(1));
        match self.rng.u8(..6) {
            0 | 1 => emit!(
                self,
                "v_cmp_{test}_u32 vcc, {}, v1",
                self.rng.u32(..=self.slots())
            ),
            2 => emit!(self, "v_and_b32 v7, 3, v{a} / v_cmp_{test}_u32 vcc, 1, v7"),
            3 => emit!(self, "v_cmp_{test}_i32 vcc, v{a}, v{b}"),
            4 => emit!(self, "v_cmp_lt_f32 vcc, v{a}, v{}", self.float(Type::F32)),
            _ => emit!(self, "s_and_mask vcc, exec, {}", self.mask_source()),
        }
    }

    /// Sets `SCC`.
    fn scalar_condition(&mut self) {
        let (a, b) = (self.scalar_source(1), self.scalar_source(1));
        match self.rng.bool() {
            true => emit!(self, "s_bitcmp1_b32 {a}, {}", self.rng.u8(..4)),
            false => emit!(
                self,
                "s_cmp_{} {a}, {b}",
                self.pick(&["lt_i32", "ge_u32", "lg_u32"])
            ),
        }
    }

    pub fn structure(&mut self) {
        use BranchCondition::*;
        match self.rng.u8(..18) {
            0..5 if self.style == Style::Wild => self.exec_trick(),
            0..8 => self.divergent_if(),
            8 | 9 => {
                let condition = self.pick(&[Scc0, Scc1, Vccz, Vccnz]);
                self.uniform_if(condition);
            }
            10 | 11 => self.divergent_loop(),
            12 => self.counted_loop(),
            13 | 14 => self.tangle(),
            15 | 16 => self.switch(),
            _ => self.subroutine(Opcode::SSwappcB64, Opcode::SSetpcB64),
        }
    }

    /// The opcodes of the scalar ALU's encodings that are not arithmetic.
    pub fn control(&mut self, opcode: Opcode) {
        use {BranchCondition::*, Opcode::*};
        match (opcode, opcode.family()) {
            (_, Family::Branch(Execz)) => self.skipped(|it| it.body(Flow::Divergent)),
            (_, Family::Branch(Execnz)) => self.divergent_loop(),
            (_, Family::Branch(Always)) | (SGetpcB64, _) => self.switch(),
            (_, Family::Branch(Debug)) => {
                let end = self.label();
                emit!(self, "{opcode} {end} / v_xor_b32 v31, 1, v31 / {end}:");
            }
            (_, Family::Branch(condition)) => self.uniform_if(condition),
            (_, Family::SaveExec(_) | Family::WriteExec(_)) => self.save_exec(opcode),
            (SSwappcB64 | SCallB64, _) => self.subroutine(opcode, SSetpcB64),
            (SSetpcB64 | SRfeB64, _) => self.subroutine(SSwappcB64, opcode),
            (SSubvectorLoopBegin | SSubvectorLoopEnd, _) => self.half_waves(),
            (SRoundMode, _) => self.in_another_mode(opcode, 0),
            (SDenormMode, _) => self.in_another_mode(opcode, 4),
            (SCbranchIFork | SCbranchGFork | SCbranchJoin, _) => self.fork(opcode),
            (SBarrier | SEndpgm | SEndpgmSaved | SEndpgmOrderedPsDone | SCodeEnd, _) => {
                self.exchange(opcode)
            }
            (SSetvskip, _) => {
                emit!(self, "s_setvskip s{}, 0", self.scalar(1));
                self.lines("v_xor_b32 v31, 1, v31 / s_setvskip 0, 0");
            }
            (SGetregB32 | SSetregB32 | SSetregImm32B32, _) => {
                let field = "hwreg(HW_REG_MODE, 4, 2)";
                emit!(self, "s_mov_b32 s44, 3 / s_setreg_b32 {field}, s44");
                emit!(self, "s_getreg_b32 s44, hwreg(HW_REG_MODE, 2, 8)");
                emit!(self, "s_setreg_imm32_b32 {field}, {}", self.mode_bits(4));
                self.absorb("s44");
                if self.gfx10_one_in(2) {
                    self.lines("s_getreg_b32 s44, hwreg(HW_REG_SH_MEM_BASES, 8, 24)");
                    self.absorb("s44");
                }
            }
            (SWaitcntVscnt | SWaitcntVmcnt | SWaitcntExpcnt | SWaitcntLgkmcnt, _) => {
                emit!(self, "{opcode} null, 0")
            }
            (SIcacheInv | STtracedata | SWakeup | SWaitIdle, _) => emit!(self, "{opcode}"),
            _ => emit!(self, "{opcode} 0"),
        }
    }

    /// Multiplies under a random value of the four bits of `MODE` from `offset`.
    fn in_another_mode(&mut self, opcode: Opcode, offset: u32) {
        emit!(self, "{opcode} {}", self.rng.u8(..16));
        self.operation(Opcode::VMulF32);
        let usual = self.mode_bits(offset) | self.mode_bits(offset + 2) << 2;
        emit!(
            self,
            "s_getreg_b32 s44, hwreg(HW_REG_MODE, 0, 8) / {opcode} {usual}"
        );
        self.absorb("s44");
    }

    /// A body that runs once for each half of the wave in which a lane passes a test.
    fn half_waves(&mut self) {
        let (saved, half, top, end) = (self.saved(0), self.counter(), self.label(), self.label());
        self.condition();
        emit!(
            self,
            "s_and_saveexec_mask {saved}, vcc / s_subvector_loop_begin {half}, {end} / {top}:"
        );
        self.absorb("exec_lo");
        self.body(Flow::Divergent);
        emit!(self, "s_subvector_loop_end {half}, {top} / {end}:");
        self.absorb("exec_hi");
        emit!(self, "s_mov_mask exec, {saved}");
    }

    /// Runs `inside` for the lanes that pass a test, and jumps over it if there are none.
    pub fn skipped(&mut self, inside: impl FnOnce(&mut Self)) {
        let (saved, end) = (self.saved(0), self.label());
        self.condition();
        emit!(
            self,
            "s_and_saveexec_mask {saved}, vcc / s_cbranch_execz {end}"
        );
        inside(self);
        emit!(self, "{end}: / s_or_mask exec, exec, {saved}");
    }

    /// An `if`, perhaps with an `else`, in the manner of LLVM or of ACO.
    fn divergent_if(&mut self) {
        let saved = self.saved(0);
        let arm = |it: &mut Self| {
            let end = it.label();
            if !it.one_in(3) {
                emit!(it, "s_cbranch_execz {end}");
            }
            it.body(Flow::Divergent);
            emit!(it, "{end}:");
        };
        self.condition();
        emit!(self, "s_and_saveexec_mask {saved}, vcc");
        match self.rng.u8(..4) {
            0 => {
                emit!(self, "s_xor_mask {saved}, exec, {saved}");
                arm(self);
                emit!(
                    self,
                    "s_or_saveexec_mask {saved}, {saved} / s_xor_mask exec, exec, {saved}"
                );
            }
            1 => {
                arm(self);
                emit!(self, "s_andn2_mask exec, {saved}, exec");
            }
            _ => {}
        }
        arm(self);
        emit!(self, "s_or_mask exec, exec, {saved}");
    }

    fn uniform_if(&mut self, condition: BranchCondition) {
        use BranchCondition::*;
        match condition {
            Scc0 | Scc1 => self.scalar_condition(),
            _ if self.style == Style::Wild || self.style == Style::Directed => self.condition(),
            // There is no scalar float unit, so this is how a uniform float is tested.
            _ => emit!(
                self,
                "v_mov_b32 v7, s{} / v_cmp_lt_f32 vcc, s{}, v7",
                self.scalar(1),
                self.scalar(1)
            ),
        }
        let (other, end) = (self.label(), self.label());
        emit!(
            self,
            "s_cbranch_{} {other}",
            format!("{condition:?}").to_lowercase()
        );
        self.body(Flow::Wave);
        if self.rng.bool() {
            return emit!(self, "{other}:");
        }
        emit!(self, "s_branch {end} / {other}:");
        self.body(Flow::Wave);
        emit!(self, "{end}:");
    }

    fn counted_loop(&mut self) {
        let (counter, top) = (self.counter(), self.label());
        let flow = self.pick(&[Flow::Group, Flow::Wave]);
        match flow {
            Flow::Group => emit!(self, "s_mov_b32 {counter}, {}", self.rng.u8(1..4)),
            _ => emit!(self, "s_and_b32 {counter}, {}, 3", self.scalar_source(1)),
        }
        emit!(self, "{top}:");
        self.body(flow);
        self.absorb(&counter);
        emit!(
            self,
            "s_sub_u32 {counter}, {counter}, 1 / s_cbranch_scc0 {top}"
        );
    }

    /// A loop that lanes leave one by one. Its scalar counter has the number of turns.
    pub fn divergent_loop(&mut self) {
        let (saved, staying, counter) = (self.saved(0), self.saved(1), self.counter());
        let (left, top, end) = (28 + self.depth, self.label(), self.label());
        self.masked(left, 3);
        emit!(
            self,
            "s_mov_mask {saved}, exec / s_mov_b32 {counter}, 0 / {top}:"
        );
        emit!(self, "s_add_u32 {counter}, {counter}, 1");
        self.body(Flow::Divergent);
        match self.rng.u8(..4) {
            0 => {
                self.condition();
                emit!(self, "s_andn2_mask exec, exec, vcc / s_cbranch_execz {end}");
                self.body(Flow::Divergent);
            }
            // A `break` at the end of an `if`.
            1 => {
                self.condition();
                emit!(self, "s_and_saveexec_mask {staying}, vcc");
                self.body(Flow::Divergent);
                emit!(
                    self,
                    "s_andn2_mask {staying}, {staying}, exec / s_cbranch_scc0 {end}"
                );
                emit!(self, "s_mov_mask exec, {staying}");
            }
            2 => self.absorb(&counter),
            _ => {}
        }
        emit!(
            self,
            "v_subrev_i32 v{left}, vcc, 1, v{left} / s_andn2_mask exec, exec, vcc
             s_cbranch_execnz {top} / {end}: / s_mov_mask exec, {saved}"
        );
    }

    /// Blocks that jump to each other at random, which is often irreducible, until fuel runs out.
    fn tangle(&mut self) {
        let (fuel, end) = (self.counter(), self.label());
        let blocks: Vec<_> = (0..self.rng.u8(2..=3)).map(|_| self.label()).collect();
        emit!(self, "s_mov_b32 {fuel}, {}", self.rng.u8(2..8));
        for block in &blocks {
            self.scalar_condition();
            emit!(self, "s_cbranch_scc1 {} / {block}:", self.pick(&blocks));
            emit!(self, "s_sub_u32 {fuel}, {fuel}, 1 / s_cbranch_scc1 {end}");
            self.body(Flow::Wave);
        }
        emit!(self, "s_bitcmp1_b32 {:#x}, {fuel}", self.rng.u8(..));
        emit!(self, "s_cbranch_scc1 {} / {end}:", self.pick(&blocks));
    }

    /// Leaves the address of a later label in `s[44:45]`.
    fn address_of(&mut self, target: &str) {
        let here = self.label();
        emit!(
            self,
            "s_getpc_b64 s[44:45] / {here}: / s_add_u32 s44, s44, {target}-{here}
             s_addc_u32 s45, s45, 0"
        );
    }

    /// A jump through a table of offsets, into a row of branches, or to one of two addresses.
    fn switch(&mut self) {
        let (cases, [here, table, end]) = (
            [(); 3].map(|()| self.label()),
            [(); 3].map(|()| self.label()),
        );
        let ([a, b, c], index) = (&cases, self.scalar_source(1));
        match self.rng.u8(..3) {
            0 => emit!(self, "s_and_b32 s46, {index}, 7 / s_min_u32 s46, s46, 2"),
            1 => emit!(self, "s_and_b32 s46, {index}, 2"),
            _ => emit!(
                self,
                "s_mov_b32 s46, {index} / s_cmp_gt_u32 s46, 2 / s_cbranch_scc1 {c}"
            ),
        }
        emit!(
            self,
            "s_lshl_b32 s46, s46, 2 / s_getpc_b64 s[44:45] / {here}:"
        );
        let jump = "s_add_u32 s44, s44, s46 / s_addc_u32 s45, s45, 0 / s_setpc_b64 s[44:45]";
        match self.rng.u8(..3) {
            0 => emit!(
                self,
                "s_add_u32 s46, s46, {table}-{here} / s_load_dword s46, s[44:45], s46 / s_waitcnt 0 / {jump}
                 {table}: / .long {a}-{here}, {b}-{here}, {c}-{here}"
            ),
            1 => emit!(self, "s_add_u32 s46, s46, {table}-{here} / {jump} / {table}: / s_branch {a} / s_branch {b} / s_branch {c}"),
            _ => emit!(self, "s_cmp_eq_u32 s46, 0 / s_mov_b32 s46, {a}-{here} / s_cselect_b32 s46, s46, {b}-{here} / {jump}"),
        }
        for case in &cases {
            emit!(self, "{case}:");
            self.body(Flow::Wave);
            if !self.one_in(4) {
                emit!(self, "s_branch {end}");
            }
        }
        emit!(self, "{end}:");
    }

    fn subroutine(&mut self, calls: Opcode, returns: Opcode) {
        let (back, entry, end) = (self.saved(0), self.label(), self.label());
        for _ in 0..self.rng.u8(1..=2) {
            if calls == Opcode::SCallB64 {
                emit!(self, "{calls} {back}, {entry}");
                continue;
            }
            self.address_of(&entry);
            emit!(self, "s_swappc_b64 {back}, s[44:45]");
        }
        emit!(self, "s_branch {end} / {entry}:");
        self.body(Flow::Group);
        emit!(self, "{returns} {back} / {end}:");
    }

    /// The stack of forks lies in `s[0:3]`, which only the prologue reads.
    fn fork(&mut self, opcode: Opcode) {
        let (depth, taken, join) = (self.counter(), self.label(), self.label());
        emit!(
            self,
            "s_mov_mask {}, exec / s_mov_b32 {depth}, 0",
            self.saved(0)
        );
        self.condition();
        if opcode == Opcode::SCbranchGFork {
            self.address_of(&taken);
            self.lines("s_cbranch_g_fork vcc, s[44:45]");
        } else {
            emit!(self, "s_cbranch_i_fork vcc, {taken}");
        }
        self.body(Flow::Divergent);
        emit!(self, "s_branch {join} / {taken}:");
        self.body(Flow::Divergent);
        emit!(
            self,
            "{join}: / s_cbranch_join {depth} / s_mov_mask exec, {}",
            self.saved(0)
        );
    }
}
