//! LDS and GDS. A statement first writes what it reads, since neither starts with known contents.
//!
//! Each thread has a cell of 16 bytes in each of two planes.

use mersey_gcn::{AtomicOp, DataSize, DsOperation, Layout, Opcode, Stride, Type};

use super::builder::{Builder, LDS_PLANE, LDS_SPARE};
use super::{Style, vgprs};

const COUNTER: u32 = LDS_SPARE + 192 * 4;

fn float_type(size: DataSize) -> Type {
    if size == DataSize::B64 {
        Type::F64
    } else {
        Type::F32
    }
}

impl Builder {
    /// Prepares an atomic on a thread's own memory: the value to start from in `v[4:5]`, and the
    /// data in `v[32:33]` and `v[34:35]`. The first datum often equals the value. Floats are
    /// moderate, so that the result is exact.
    pub fn atomic_operands(&mut self, op: AtomicOp, size: DataSize) {
        use AtomicOp::*;
        let dwords = size.dwords();
        for first in [4, 32, 34] {
            let source = self.exact(dwords);
            match op {
                FMin | FMax | FCmpSwap | FAdd => self.moderate(first, source, float_type(size)),
                _ => (0..dwords)
                    .for_each(|i| emit!(self, "v_mov_b32 v{}, v{}", first + i, source + i)),
            }
        }
        self.lines("v_and_b32 v7, 3, v1 / v_cmp_eq_u32 vcc, 0, v7");
        (0..dwords).for_each(|i| emit!(self, "v_cndmask_b32 v{0}, v{0}, v{1}, vcc", 32 + i, 4 + i));
    }

    pub fn data_share(&mut self, opcode: Opcode, operation: DsOperation) {
        use DsOperation::*;
        match operation {
            Swizzle => {
                let (source, pattern) = (self.exact(1), self.rng.u16(..));
                // GFX10 has two more kinds of pattern, from 0xc000 on.
                let pattern = if pattern < 0x8000 || pattern >= 0xc000 && self.isa.is_rdna() {
                    pattern
                } else {
                    pattern & 0x80ff
                };
                self.among_some_lanes(|it, dst| {
                    emit!(
                        it,
                        "{opcode} {dst}, v{source} offset:{pattern:#x} / s_waitcnt 0"
                    )
                });
            }
            Push | Pull => {
                let (address, data, offset) =
                    (self.exact(1), self.exact(1), self.pick(&[0, 0, 4, 0x1fe]));
                self.among_some_lanes(|it, dst| {
                    emit!(
                        it,
                        "{opcode} {dst}, v{address}, v{data} offset:{offset} / s_waitcnt 0"
                    )
                });
            }
            _ if opcode.signature().layout == Layout::AddsLane => self.lds_row(),
            Append | Consume | OrderedCount => self.wave_counter(opcode),
            Read(size)
            | Write(size)
            | Read2(size, _)
            | Write2(size, _)
            | Exchange2(size, _)
            | Atomic { size, .. }
            | AtomicSrc2 { size, .. } => self.own_cell(opcode, operation, size),
            Nop | WaveSync => emit!(self, "{opcode}"),
        }
    }

    fn own_cell(&mut self, opcode: Opcode, operation: DsOperation, size: DataSize) {
        use DsOperation::*;
        let (gds, thread, m0) = match self.rng.u8(..8) {
            0 | 1 => (" gds", "v1", self.pick(&[0x8000, 0x4000_3000])),
            2 => ("", "v0", 16 * self.rng.u32(..=self.threads())),
            _ => ("", "v0", u32::MAX),
        };
        self.uses_lds |= gds.is_empty();
        emit!(
            self,
            "s_mov_b32 m0, {m0:#x} / v_lshlrev_b32 v2, 4, {thread}"
        );

        let dwords = size.dwords();
        let (whole, bytes) = (
            format!("b{}", 32 * u32::from(dwords)),
            u32::from(size.bytes()),
        );
        let (places, offsets) = match operation {
            Read2(_, stride) | Write2(_, stride) | Exchange2(_, stride) => {
                let distance = if stride == Stride::Element {
                    bytes
                } else {
                    LDS_PLANE
                };
                let mut units = [0, distance / stride.bytes(size)];
                self.rng.shuffle(&mut units);
                (
                    vec![0, distance],
                    format!("offset0:{} offset1:{}", units[0], units[1]),
                )
            }
            AtomicSrc2 { .. } => (vec![0, LDS_PLANE], format!("offset:{}", LDS_PLANE / 4)),
            _ => {
                let plane = self.pick(&[0, LDS_PLANE]);
                let within = self.rng.u32(..4) / bytes * bytes;
                (vec![plane], format!("offset:{}", plane + within))
            }
        };
        let mut data = [(); 4].map(|()| self.exact_vgprs(dwords));
        if let Atomic { op, .. } | AtomicSrc2 { op, .. } = operation {
            self.atomic_operands(op, size);
            data = [4, 32, 32, 34].map(|first| vgprs(first, dwords));
        }
        for (place, start) in places.iter().zip(&data) {
            emit!(self, "ds_write_{whole} v2, {start} offset:{place}{gds}");
        }
        let signature = opcode.signature();
        let operands = ["v2", &data[2], &data[3]][..signature.src.len()].join(", ");
        match signature.dst {
            Some(ty) => self.exact_result(ty.dwords(), |it, dst| {
                emit!(
                    it,
                    "{opcode} {dst}, {operands} {offsets}{gds} / s_waitcnt 0"
                );
            }),
            None => emit!(self, "{opcode} {operands} {offsets}{gds}"),
        }
        if !matches!(operation, Read(_) | Read2(..)) {
            for place in places {
                self.exact_result(dwords, |it, dst| {
                    emit!(
                        it,
                        "ds_read_{whole} {dst}, v2 offset:{place}{gds} / s_waitcnt 0"
                    );
                });
            }
        }
    }

    /// Writes the lane's dword of a row by the lane's number and reads it by its address, then the other way round.
    fn lds_row(&mut self) {
        self.uses_lds = true;
        let [write, read] = [self.exact(1), self.exact(1)];
        emit!(
            self,
            "v_readlane_b32 s44, v0, 0 / s_lshl_b32 m0, s44, 2 / v_lshlrev_b32 v2, 2, v0
    ds_write_addtid_b32 v{write} offset:{LDS_SPARE}"
        );
        self.exact_result(1, |it, dst| {
            emit!(it, "ds_read_b32 {dst}, v2 offset:{LDS_SPARE} / s_waitcnt 0")
        });
        emit!(self, "ds_write_b32 v2, v{read} offset:{LDS_SPARE}");
        self.exact_result(1, |it, dst| {
            emit!(
                it,
                "ds_read_addtid_b32 {dst} offset:{LDS_SPARE} / s_waitcnt 0"
            )
        });
    }

    /// A counter that only this wave uses.
    fn wave_counter(&mut self, opcode: Opcode) {
        let ordered = opcode == Opcode::DsOrderedCount;
        // On GFX10, `M0` gives a counter in LDS its base and not a limit.
        let mut base = 0;
        let place = if !ordered && self.threads() <= self.lanes() && self.rng.bool() {
            self.uses_lds = true;
            if self.isa.is_rdna() {
                base = self.pick(&[0, 64]);
                emit!(self, "s_mov_b32 m0, {base}");
            } else {
                self.lines("s_mov_b32 m0, -1");
            }
            format!("offset:{}", COUNTER - base)
        } else {
            self.lines(
                "v_readlane_b32 s44, v1, 0 / s_lshl_b32 s44, s44, 16
                 s_add_u32 m0, s44, 0x80000000",
            );
            if !ordered {
                self.lines("s_or_b32 m0, m0, 16");
            }
            // On GFX10 it may count up to four dwords.
            let more = if ordered && self.gfx10_one_in(2) {
                self.rng.u32(1..4)
            } else {
                0
            };
            format!("offset:{} gds", 4 | more << 14)
        };
        emit!(self, "v_mov_b32 v2, {base} / v_mov_b32 v3, 40");
        if !ordered {
            emit!(self, "ds_write_b32 v2, v3 {place}");
        }
        for _ in 0..2 {
            self.condition();
            self.exact_result(1, |it, dst| {
                match ordered {
                    true => emit!(it, "{opcode} {dst}, v3 {place}"),
                    false => emit!(
                        it,
                        "s_and_saveexec_mask s[44:45], vcc / {opcode} {dst} {place}
                         s_mov_mask exec, s[44:45]"
                    ),
                }
                it.lines("s_waitcnt 0");
            });
        }
    }

    /// Passes values between threads. With `s_endpgm` or its kin, one wave ends before the barrier.
    pub fn exchange(&mut self, opcode: Opcode) {
        self.uses_lds = true;
        let (value, threads) = (self.exact(1), self.threads());
        emit!(
            self,
            "s_mov_b32 m0, -1 / v_lshlrev_b32 v2, 4, v0 / ds_write_b32 v2, v{value} / s_waitcnt 0"
        );
        if opcode != Opcode::SBarrier {
            let (stay, wave) = (self.label(), self.rng.u32(..threads.div_ceil(self.lanes())));
            emit!(
                self,
                "v_readfirstlane_b32 s44, v1 / s_cmpk_eq_u32 s44, {} / s_cbranch_scc0 {stay}
                 {opcode} / {stay}:",
                self.lanes() * wave
            );
        }
        // A compiler leaves the barriers out of a group of one wave.
        let barrier =
            match threads <= self.lanes() && self.style != Style::Directed && self.rng.bool() {
                true => "s_waitcnt 0",
                false => "s_waitcnt 0 / s_barrier",
            };
        emit!(
            self,
            "v_mul_u32_u24 v3, 0x9e3779, v{} / v_mov_b32 v4, {threads} / v_mul_hi_u32 v3, v3, v4
             v_lshlrev_b32 v3, 4, v3 / {barrier}",
            self.exact(1)
        );
        if self.rng.bool() {
            let atomic = self.pick(&["add_u32", "max_i32", "min_u32", "xor_b32", "or_b32"]);
            emit!(self, "ds_{atomic} v3, v{} / {barrier}", self.exact(1));
        }
        self.exact_result(1, |it, dst| emit!(it, "ds_read_b32 {dst}, v3 / {barrier}"));
    }
}
