//! Swizzles within quads, and the reductions and scans that ACO, LLVM and Neo code make of swizzles, DPP and permutes.
//! A tree works on `v2`, with `v3` for what it has moved, and keeps `EXEC` in `s[46:47]`.

use mersey_gcn::{Isa, Type};

use super::Builder;

/// An operation that a tree repeats, and the bits that change nothing in it.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub name: &'static str,
    neutral: u32,
}

pub(super) const ADD: Operation = Operation {
    name: "add_i32",
    neutral: 0,
};
pub(super) const INTEGERS: [Operation; 8] = [
    ADD,
    Operation {
        name: "xor_b32",
        neutral: 0,
    },
    Operation {
        name: "or_b32",
        neutral: 0,
    },
    Operation {
        name: "and_b32",
        neutral: !0,
    },
    Operation {
        name: "min_u32",
        neutral: !0,
    },
    Operation {
        name: "max_u32",
        neutral: 0,
    },
    Operation {
        name: "min_i32",
        neutral: !0 >> 1,
    },
    Operation {
        name: "max_i32",
        neutral: 1 << 31,
    },
];
const FLOATS: [Operation; 3] = [
    Operation {
        name: "min_f32",
        neutral: 0x7f80_0000,
    },
    Operation {
        name: "max_f32",
        neutral: 0xff80_0000,
    },
    Operation {
        name: "add_f32",
        neutral: 0,
    },
];

/// The offset of `ds_swizzle_b32` that reads lane `(lane & and | or) ^ xor`.
fn swizzle(and: u32, or: u32, xor: u32) -> u32 {
    and | or << 5 | xor << 10
}

impl Builder {
    pub(super) fn quads(&mut self, miss: u8) {
        for _ in 0..self.rng.u8(1..4) {
            let low = [(); 3].map(|()| self.rng.u32(..4));
            let offset = match self.rng.bool() {
                _ if miss == 1 => swizzle(self.rng.u32(..32), low[1], 16 | low[2]),
                true => 0x8000 | self.rng.u32(..256),
                false => swizzle(28 | low[0], low[1], low[2]),
            };
            emit!(
                self,
                "ds_swizzle_b32 v2, v{} offset:{offset} / s_waitcnt 0",
                self.varying()
            );
            self.absorb("v2");
        }
    }

    fn combine(&mut self, op: Operation, other: &str, modifiers: &str) {
        let name = if op.name == ADD.name { "add" } else { op.name };
        let form = if modifiers.is_empty() { "" } else { "_dpp" };
        emit!(self, "v_{name}{form} v2, {other}, v2 {modifiers}");
    }

    fn set_exec(&mut self, mask: u64) {
        emit!(self, "s_mov_b32 exec_lo, {:#x}", mask as u32);
        if self.lanes() == 64 {
            emit!(self, "s_mov_b32 exec_hi, {:#x}", mask >> 32);
        }
    }

    /// Wakes all lanes, with `source` in those that were on and `filler` in the others.
    fn wake(&mut self, source: u8, filler: u32) {
        match self.rng.bool() {
            true => emit!(
                self,
                "s_or_saveexec_mask s[46:47], -1 / v_mov_b32 v2, {filler:#x} / v_cndmask_b32 v2, v2, v{source}, s[46:47]"
            ),
            false => emit!(
                self,
                "v_mov_b32 v2, v{source} / s_not_mask exec, exec / v_mov_b32 v2, {filler:#x} / s_not_mask exec, exec / s_or_saveexec_mask s[46:47], -1"
            ),
        }
    }

    fn operation_and_source(&mut self) -> (Operation, u8) {
        let source = self.varying();
        if !self.one_in(4) {
            return (self.pick(&INTEGERS), source);
        }
        self.moderate(4, source, Type::F32);
        // A sum in a directed rounding mode is hundreds of instructions.
        let count = if self.mode_bits(0) == 0 { 3 } else { 2 };
        (self.pick(&FLOATS[..count]), 4)
    }

    /// Leaves the reduction of `source` in `s44`. The near misses leave out a step, take one twice,
    /// take one with another operation, and give the idle lanes a number that counts.
    pub(super) fn reduce(&mut self, op: Operation, source: u8, miss: u8) {
        self.wake(source, op.neutral ^ u32::from(miss == 4) << 27);
        let (mut steps, odd) = (vec![1, 2, 4, 8, 16], self.rng.usize(..5));
        match miss {
            1 => _ = steps.remove(odd),
            2 => steps.push(steps[odd]),
            _ if self.rng.bool() => steps.reverse(),
            _ => {}
        }
        let has_dpp = self.isa != Isa::Base && !self.one_in(3);
        let has_xmask = self.gfx10_one_in(2);
        for (at, bit) in steps.into_iter().enumerate() {
            let op = if miss == 3 && at == odd && source != 4 {
                self.pick(&INTEGERS)
            } else {
                op
            };
            let xmask = format!("row_xmask:{}", bit % 16);
            let modifiers = match bit {
                _ if has_xmask => &xmask,
                1 => "quad_perm:[1,0,3,2]",
                2 => "quad_perm:[2,3,0,1]",
                4 => "row_half_mirror",
                _ => "row_ror:8",
            };
            if has_dpp && bit < 16 {
                self.combine(op, "v2", modifiers);
            } else if has_dpp && self.isa.is_rdna() {
                // Once a row agrees, any of its lanes will do.
                match at {
                    4 => emit!(
                        self,
                        "v_permlanex16_b32 v3, v2, {0}, {0}",
                        self.pick(&[0, -1])
                    ),
                    _ => self.lines(
                        "s_mov_b32 s45, 0x76543210 / v_permlanex16_b32 v3, v2, s45, 0xfedcba98",
                    ),
                }
                self.combine(op, "v3", "");
            } else {
                emit!(
                    self,
                    "ds_swizzle_b32 v3, v2 offset:{} / s_waitcnt 0",
                    swizzle(31, 0, bit)
                );
                self.combine(op, "v3", "");
            }
        }
        let [low, high] = [0, 32].map(|first| first + self.rng.u8(..32));
        emit!(self, "v_readlane_b32 s44, v2, {low}");
        if self.lanes() == 64 {
            self.combine(op, "s44", "");
            emit!(self, "v_readlane_b32 s44, v2, {high}");
        }
        self.lines("s_mov_mask exec, s[46:47]");
    }

    pub(super) fn reduction(&mut self, miss: u8) {
        let (op, source) = self.operation_and_source();
        self.reduce(op, source, miss);
        self.absorb("s44");
    }

    /// Moves `v2` up by one lane, as ACO does on GFX7 and LLVM on GFX10, and gives lane 0 the `filler`.
    fn shift_up(&mut self, filler: u32) {
        if self.isa.is_rdna() {
            emit!(
                self,
                "v_mov_b32 v3, {filler:#x} / v_mov_b32_dpp v3, v2 row_shr:1"
            );
            for first in (16..self.lanes()).step_by(16) {
                emit!(
                    self,
                    "v_readlane_b32 s45, v2, {} / v_writelane_b32 v3, s45, {first}",
                    first - 1
                );
            }
            return self.lines("v_mov_b32 v2, v3");
        }
        emit!(self, "ds_swizzle_b32 v3, v2 offset:0x8090 / s_waitcnt 0");
        for (xor, firsts) in [(7, 0x1010_1010u64), (8, 0x0100_0100), (16, 0x0001_0000)] {
            emit!(
                self,
                "ds_swizzle_b32 v2, v2 offset:{} / s_waitcnt 0",
                swizzle(31, 0, xor)
            );
            self.set_exec(firsts << 32 | firsts);
            self.lines("v_mov_b32 v3, v2 / s_mov_mask exec, -1");
        }
        emit!(
            self,
            "s_mov_b32 s45, {filler:#x} / v_writelane_b32 v3, s45, 0 / v_readlane_b32 s45, v2, 0 / v_writelane_b32 v3, s45, 32 / v_mov_b32 v2, v3"
        );
    }

    /// Leaves the scan of `source` in `v2`. The near misses give a step a wrong mask, carry the wrong
    /// lane into the upper half, and shift in a number that counts.
    pub(super) fn prefixes(&mut self, op: Operation, source: u8, is_exclusive: bool, miss: u8) {
        self.wake(source, op.neutral);
        let shifts_first = self.rng.bool();
        let filler = op.neutral ^ u32::from(miss == 3) << 27;
        if is_exclusive && shifts_first {
            self.shift_up(filler);
        }
        let (has_dpp, odd) = (self.isa != Isa::Base && !self.one_in(3), self.rng.u32(..5));
        for step in 0..5 {
            let (bit, is_odd) = (1 << step, miss == 1 && step == odd);
            if has_dpp && step < 4 {
                let banks = if is_odd { 0xd } else { 0xf };
                self.combine(op, "v2", &format!("row_shr:{bit} bank_mask:{banks:#x}"));
                continue;
            }
            if has_dpp && self.isa.is_rdna() {
                self.lines("v_permlanex16_b32 v3, v2, -1, -1");
            } else {
                emit!(
                    self,
                    "ds_swizzle_b32 v3, v2 offset:{} / s_waitcnt 0",
                    swizzle(31 & !(2 * bit - 1), bit - 1, 0)
                );
            }
            let takers = (0..64)
                .filter(|lane| lane & bit != 0)
                .fold(0u64, |mask, lane| mask | 1 << lane);
            self.set_exec(takers ^ u64::from(is_odd) << 21);
            self.combine(op, "v3", "");
            self.lines("s_mov_mask exec, -1");
        }
        if self.lanes() == 64 {
            emit!(self, "v_readlane_b32 s45, v2, {}", 31 - u8::from(miss == 2));
            self.set_exec(!0 << 32);
            self.combine(op, "s45", "");
            self.lines("s_mov_mask exec, -1");
        }
        if is_exclusive && !shifts_first {
            self.shift_up(filler);
        }
        self.lines("s_mov_mask exec, s[46:47]");
    }

    pub(super) fn scan(&mut self, miss: u8) {
        let (op, source) = self.operation_and_source();
        let is_exclusive = miss == 3 || source != 4 && self.rng.bool();
        self.prefixes(op, source, is_exclusive, miss);
        self.absorb("v2");
    }
}
