//! Unformatted buffer and flat accesses.
//!
//! `source` is only read. A thread has 32 bytes of `own` to itself. All threads meet in `shared`,
//! where each kind of commutative atomic has cells of its own.

use mersey_gcn::{
    Access, AtomicOp, BufferDescriptor, DataSize, Encoding, Layout, Opcode, RangeCheck,
};

use super::builder::{Builder, LDS_SPARE};
use super::{Style, values, vgprs};
use crate::program::SCRATCH;

pub(super) const OWN_BYTES: u32 = 32;

/// Where an access goes, as the operands that say so.
pub(super) enum Place {
    Buffer(String),
    Flat {
        /// `flat`, `global` or `scratch`.
        segment: &'static str,
        /// What comes before the data, and what comes after them.
        address: &'static str,
        rest: String,
    },
}

impl Place {
    /// The instruction that does `action` here, such as `load_dword`.
    pub fn instruction(&self, action: &str, dst: Option<&str>, data: Option<&str>) -> String {
        let glc = if dst.is_some() && data.is_some() {
            " glc"
        } else {
            ""
        };
        let (family, operands, rest) = match self {
            Self::Buffer(address) => ("buffer", [data.or(dst), Some(address.as_str()), None], ""),
            Self::Flat {
                segment,
                address,
                rest,
            } => (*segment, [dst, Some(*address), data], rest.as_str()),
        };
        let operands = Vec::from_iter(operands.into_iter().flatten()).join(", ");
        format!("{family}_{action} {operands}{rest}{glc} / s_waitcnt 0")
    }
}

impl Builder {
    pub fn source_region(&mut self) -> u64 {
        // Some of GFX10's range checks let an access go further.
        self.region(
            "source",
            if self.isa.is_rdna() { 2048 } else { 1024 },
            values::word,
        )
    }

    pub fn own_region(&mut self) -> u64 {
        self.region("own", self.slots() * OWN_BYTES / 4, values::word)
    }

    /// Loads a V#, which on GFX10 often has some other range check than its usual one.
    pub fn load_checked_buffer(&mut self, buffer: BufferDescriptor) {
        let mut buffer = buffer.to(self.isa.generation());
        if self.gfx10_one_in(2) {
            let check = RangeCheck::from_bits(self.rng.u32(..4));
            let records = if check == RangeCheck::Bytes {
                buffer.bytes() as u32
            } else {
                buffer.records()
            };
            buffer = buffer.with_range_check(check).with_records(records);
        }
        self.load_buffer(buffer);
    }

    pub fn memory(&mut self, opcode: Opcode, access: Access) {
        let (_, action) = opcode
            .mnemonic()
            .split_once('_')
            .expect("a mnemonic has a family");
        let encoding = opcode.encoding();
        match access {
            _ if opcode.signature().layout == Layout::AddsLane => self.global_row(),
            Access::Load(size) | Access::Store(size)
                if encoding == Encoding::Flat && self.gfx10_one_in(3) =>
            {
                self.transient_access(action, access, size)
            }
            Access::LoadFormat(count) => self.load_format(opcode, count),
            Access::StoreFormat(count) => self.store_format(opcode, count),
            Access::Load(size) => {
                let place = match self.one_in(3) {
                    true => self.own_place(opcode, size),
                    false => self.source_place(opcode, size),
                };
                match &place {
                    _ if size != DataSize::B32 || self.style != Style::Wild => {}
                    Place::Buffer(address) => return self.load_through_lds("buffer", address),
                    Place::Flat {
                        segment: "global",
                        address,
                        rest,
                    } if !rest.contains("offset") => {
                        return self.load_through_lds("global", &format!("{address}{rest}"));
                    }
                    Place::Flat { .. } => {}
                }
                self.exact_result(size.dwords(), |it, dst| {
                    it.lines(&place.instruction(action, Some(&dst), None));
                });
            }
            Access::Store(size) => {
                let (place, data) = (
                    self.own_place(opcode, size),
                    self.exact_vgprs(size.dwords()),
                );
                self.lines(&place.instruction(action, None, Some(&data)));
            }
            Access::Atomic(op, size) => self.atomic(opcode, action, op, size),
        }
    }

    fn atomic(&mut self, opcode: Opcode, action: &str, op: AtomicOp, size: DataSize) {
        use AtomicOp::*;
        let dwords = size.dwords();
        if matches!(op, Add | Sub | SMin | UMin | SMax | UMax | And | Or | Xor) && self.one_in(3) {
            let cells = 64 * op as u64 + 32 * u64::from(dwords - 1);
            let address = self.region("shared", 256, values::word) + cells;
            self.masked(2, 0x18);
            let (place, data) = (
                self.raw_place(opcode, address, 32),
                self.exact_vgprs(dwords),
            );
            return self.lines(&place.instruction(action, None, Some(&data)));
        }
        self.atomic_operands(op, size);
        let is_local =
            opcode.encoding() == Encoding::Flat && op != ClampedSub && self.gfx10_one_in(4);
        let place = if is_local {
            self.lds_aperture(size)
        } else {
            self.own_place(opcode, size)
        };
        let store = if dwords == 2 {
            "store_dwordx2"
        } else {
            "store_dword"
        };
        self.lines(&place.instruction(store, None, Some(&vgprs(4, dwords))));
        let data = vgprs(self.swap_order(op, dwords), op.operands() * dwords);
        let returned = (op == ClampedSub || !self.one_in(3)).then(|| vgprs(36, dwords));
        self.lines(&place.instruction(action, returned.as_deref(), Some(&data)));
        if is_local {
            let load = store.replace("store", "load");
            self.exact_result(dwords, |it, dst| {
                it.lines(&place.instruction(&load, Some(&dst), None))
            });
        }
        if returned.is_some() {
            (36..36 + dwords).for_each(|register| self.absorb(&vgprs(register, 1)));
        }
    }

    /// Copies an atomic's data into consecutive registers, with the value to compare last.
    pub fn swap_order(&mut self, op: AtomicOp, dwords: u8) -> u8 {
        let sources = [34, 32].into_iter().skip(2 - usize::from(op.operands()));
        for (register, source) in (36..).zip(sources.flat_map(|first| first..first + dwords)) {
            emit!(self, "v_mov_b32 v{register}, v{source}");
        }
        36
    }

    /// The byte whose offset from `address` is in `v2`. A buffer ends after `bytes`.
    fn raw_place(&mut self, opcode: Opcode, address: u64, bytes: u32) -> Place {
        self.load_checked_buffer(BufferDescriptor::raw(address, bytes));
        if opcode.encoding() == Encoding::Flat {
            self.flat_place(opcode)
        } else if !self.isa.is_rdna() && self.one_in(6) {
            self.lines("v_mov_b32 v3, 0");
            Place::Buffer("v[2:3], s[16:19], 0 addr64".into())
        } else {
            Place::Buffer("v2, s[16:19], 0 offen".into())
        }
    }

    /// A place in the thread's own bytes, which for the last threads may be out of range.
    fn own_place(&mut self, opcode: Opcode, size: DataSize) -> Place {
        let address = self.own_region();
        let records = self.slots() - self.pick(&[0, 0, self.slots() / 3]);
        self.masked(3, OWN_BYTES - u32::from(size.bytes()).next_power_of_two());
        if opcode.encoding() == Encoding::Flat || self.rng.bool() {
            emit!(self, "v_mad_u32_u24 v2, v1, {OWN_BYTES}, v3");
            return self.raw_place(opcode, address, records * OWN_BYTES);
        }
        self.load_checked_buffer(BufferDescriptor::raw(address, records).with_stride(OWN_BYTES));
        Place::Buffer(match self.rng.bool() {
            true => format!("v1, s[16:19], 0 idxen offset:{}", self.pick(&[0, 16])),
            false => {
                self.lines("v_mov_b32 v2, v1");
                "v[2:3], s[16:19], 0 idxen offen".into()
            }
        })
    }

    /// Any place in `source`, by any kind of addressing. It is often out of range.
    fn source_place(&mut self, opcode: Opcode, size: DataSize) -> Place {
        let address = self.source_region() + 4 * self.rng.u64(..8);
        let (bytes, offset) = (4 * self.rng.u32(..80), 4 * self.rng.u32(..4));
        let aligned = !(u32::from(size.bytes()).min(4) - 1);
        let raw = BufferDescriptor::raw(address, bytes);
        let choice = if opcode.encoding() == Encoding::Flat {
            0
        } else {
            self.rng.u8(..6)
        };
        let (buffer, operands) = match choice {
            0 => {
                self.masked(2, 0xff & aligned);
                return self.raw_place(opcode, address, bytes);
            }
            1 => {
                self.masked(2, 0xff);
                emit!(self, "s_and_b32 s44, s{}, 0x3c", self.scalar(1));
                (raw, "v2, s[16:19], s44 offen")
            }
            2 => (raw, "off, s[16:19], 64"),
            _ => {
                self.masked(2, 0x1f);
                self.masked(3, 0x1f & aligned);
                let swizzled = choice == 3 && size == DataSize::B32;
                let records = if swizzled { 64 } else { self.rng.u32(..64) };
                let buffer = (raw
                    .with_stride(self.pick(&[16, 24, 32]))
                    .with_records(records))
                .with_add_tid(self.one_in(3))
                .with_swizzled(swizzled)
                .with_element_size_code(1)
                .with_index_stride_code(self.rng.u32(..4));
                (
                    buffer,
                    self.pick(&["v2, s[16:19], 0 idxen", "v[2:3], s[16:19], 0 idxen offen"]),
                )
            }
        };
        self.load_checked_buffer(buffer);
        Place::Buffer(format!("{operands} offset:{offset}"))
    }

    fn load_through_lds(&mut self, family: &str, address: &str) {
        // Whether an instruction's offset also moves the place in LDS is not certain.
        let address = address.split(" offset:").next().unwrap_or(address);
        self.uses_lds = true;
        emit!(
            self,
            "v_readlane_b32 s45, v0, 0 / s_lshl_b32 s45, s45, 2 / s_add_u32 m0, s45, {LDS_SPARE}
             {family}_load_dword {address} lds / s_waitcnt 0 / s_mov_b32 m0, -1
             v_lshlrev_b32 v2, 2, v0 / ds_read_b32 v{}, v2 offset:{LDS_SPARE} / s_waitcnt 0",
            self.exact(1)
        );
    }

    pub fn scratch_region(&mut self) -> u64 {
        self.region(SCRATCH, 6 * 256 * self.scratch_units(), |_| 0)
    }

    /// A private array of two dwords, indexed at run time.
    pub fn scratch(&mut self) {
        let buffer = BufferDescriptor::raw(self.scratch_region(), u32::MAX)
            .with_swizzled(true)
            .with_add_tid(true)
            .with_element_size_code(1)
            .with_index_stride_code(self.lanes().ilog2() - 3);
        self.load_buffer(buffer);
        for offset in [8, 12] {
            emit!(
                self,
                "buffer_store_dword v{}, off, s[16:19], s15 offset:{offset}",
                self.exact(1)
            );
        }
        self.masked(2, 4);
        emit!(
            self,
            "buffer_load_dword v{}, v2, s[16:19], s15 offen offset:8 / s_waitcnt 0",
            self.exact(1)
        );
    }
}
