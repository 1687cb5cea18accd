//! Buffer and flat accesses.
//!
//! `source` and `tame` are only read. A thread has 32 bytes of `own` to itself. All threads meet in
//! `shared`, where each kind of commutative atomic has cells of its own.

use mersey_gcn::{
    Access, AtomicOp, BufferDescriptor, DataFormat, DataSize, Encoding, NumberFormat, Opcode,
    Select, Type,
};

use super::builder::Builder;
use super::builder::LDS_SPARE;
use super::operand::RESULT;
use super::{Style, precision, values, vgprs};
use crate::program::SCRATCH;
use crate::tolerance::Comparison;

const OWN_BYTES: u32 = 32;

/// Where an access goes, as the operands that say so.
enum Place {
    Buffer(String),
    /// The address is in `v[2:3]`.
    Flat,
}

impl Place {
    /// The instruction that does `action` here, such as `load_dword`.
    fn instruction(&self, action: &str, dst: Option<&str>, data: Option<&str>) -> String {
        let glc = if dst.is_some() && data.is_some() {
            " glc"
        } else {
            ""
        };
        let operands = match self {
            Self::Buffer(address) => [data.or(dst), Some(address), None],
            Self::Flat => [dst, Some("v[2:3]"), data],
        };
        let family = if matches!(self, Self::Flat) {
            "flat"
        } else {
            "buffer"
        };
        let operands = Vec::from_iter(operands.into_iter().flatten()).join(", ");
        format!("{family}_{action} {operands}{glc} / s_waitcnt 0")
    }
}

impl Builder {
    pub fn source_region(&mut self) -> u64 {
        self.region("source", 1024, values::word)
    }

    fn own_region(&mut self) -> u64 {
        self.region("own", self.slots() * OWN_BYTES / 4, values::word)
    }

    pub fn memory(&mut self, opcode: Opcode, access: Access) {
        let (_, action) = opcode
            .mnemonic()
            .split_once('_')
            .expect("a mnemonic has a family");
        let encoding = opcode.encoding();
        match access {
            Access::LoadFormat(count) => self.load_format(opcode, count),
            Access::StoreFormat(count) => self.store_format(opcode, count),
            Access::Load(size) => {
                let place = match self.one_in(3) {
                    true => self.own_place(encoding, size),
                    false => self.source_place(encoding, size),
                };
                if let (Place::Buffer(address), DataSize::B32, Style::Wild) =
                    (&place, size, self.style)
                {
                    return self.load_through_lds(address);
                }
                self.exact_result(size.dwords(), |it, dst| {
                    it.lines(&place.instruction(action, Some(&dst), None));
                });
            }
            Access::Store(size) => {
                let (place, data) = (
                    self.own_place(encoding, size),
                    self.exact_vgprs(size.dwords()),
                );
                self.lines(&place.instruction(action, None, Some(&data)));
            }
            Access::Atomic(op, size) => self.atomic(encoding, action, op, size),
        }
    }

    fn atomic(&mut self, encoding: Encoding, action: &str, op: AtomicOp, size: DataSize) {
        use AtomicOp::*;
        let dwords = size.dwords();
        if matches!(op, Add | Sub | SMin | UMin | SMax | UMax | And | Or | Xor) && self.one_in(3) {
            let cells = 64 * op as u64 + 32 * u64::from(dwords - 1);
            let address = self.region("shared", 256, values::word) + cells;
            self.masked(2, 0x18);
            let (place, data) = (
                self.raw_place(encoding, address, 32),
                self.exact_vgprs(dwords),
            );
            return self.lines(&place.instruction(action, None, Some(&data)));
        }
        self.atomic_operands(op, size);
        let place = self.own_place(encoding, size);
        let store = if dwords == 2 {
            "store_dwordx2"
        } else {
            "store_dword"
        };
        self.lines(&place.instruction(store, None, Some(&vgprs(4, dwords))));
        let data = vgprs(self.swap_order(op, dwords), op.operands() * dwords);
        let returned = (!self.one_in(3)).then(|| vgprs(36, dwords));
        self.lines(&place.instruction(action, returned.as_deref(), Some(&data)));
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
    fn raw_place(&mut self, encoding: Encoding, address: u64, bytes: u32) -> Place {
        self.load_words(16, &BufferDescriptor::raw(address, bytes).0);
        if encoding == Encoding::Flat {
            self.lines(
                "v_add_i32 v2, vcc, s16, v2 / v_mov_b32 v3, s17 / v_addc_u32 v3, vcc, 0, v3, vcc",
            );
            Place::Flat
        } else if self.one_in(6) {
            self.lines("v_mov_b32 v3, 0");
            Place::Buffer("v[2:3], s[16:19], 0 addr64".into())
        } else {
            Place::Buffer("v2, s[16:19], 0 offen".into())
        }
    }

    /// A place in the thread's own bytes, which for the last threads may be out of range.
    fn own_place(&mut self, encoding: Encoding, size: DataSize) -> Place {
        let address = self.own_region();
        let records = self.slots() - self.pick(&[0, 0, self.slots() / 3]);
        self.masked(3, OWN_BYTES - u32::from(size.bytes()).next_power_of_two());
        if encoding == Encoding::Flat || self.rng.bool() {
            emit!(self, "v_mad_u32_u24 v2, v1, {OWN_BYTES}, v3");
            return self.raw_place(encoding, address, records * OWN_BYTES);
        }
        self.load_words(
            16,
            &BufferDescriptor::raw(address, records)
                .with_stride(OWN_BYTES)
                .0,
        );
        Place::Buffer(match self.rng.bool() {
            true => format!("v1, s[16:19], 0 idxen offset:{}", self.pick(&[0, 16])),
            false => {
                self.lines("v_mov_b32 v2, v1");
                "v[2:3], s[16:19], 0 idxen offen".into()
            }
        })
    }

    /// Any place in `source`, by any kind of addressing. It is often out of range.
    fn source_place(&mut self, encoding: Encoding, size: DataSize) -> Place {
        let address = self.source_region() + 4 * self.rng.u64(..8);
        let (bytes, offset) = (4 * self.rng.u32(..80), 4 * self.rng.u32(..4));
        let aligned = !(u32::from(size.bytes()).min(4) - 1);
        let raw = BufferDescriptor::raw(address, bytes);
        let choice = if encoding == Encoding::Flat {
            0
        } else {
            self.rng.u8(..6)
        };
        let (buffer, operands) = match choice {
            0 => {
                self.masked(2, 0xff & aligned);
                return self.raw_place(encoding, address, bytes);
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
        self.load_words(16, &buffer.0);
        Place::Buffer(format!("{operands} offset:{offset}"))
    }

    fn load_through_lds(&mut self, address: &str) {
        // Whether an instruction's offset also moves the place in LDS is not certain.
        let address = address.split(" offset:").next().unwrap_or(address);
        self.uses_lds = true;
        emit!(
            self,
            "v_readlane_b32 s45, v0, 0 / s_lshl_b32 s45, s45, 2 / s_add_u32 m0, s45, {LDS_SPARE}
             buffer_load_dword {address} lds / s_waitcnt 0 / s_mov_b32 m0, -1
             v_lshlrev_b32 v2, 2, v0 / ds_read_b32 v{}, v2 offset:{LDS_SPARE} / s_waitcnt 0",
            self.exact(1)
        );
    }

    /// A format that passes a test, among those that hardware has.
    fn format(
        &mut self,
        wanted: impl Fn(DataFormat, NumberFormat) -> bool,
    ) -> (DataFormat, NumberFormat) {
        use NumberFormat::*;
        loop {
            let data = DataFormat::from_bits(self.rng.u32(1..=14));
            let number = NumberFormat::from_bits(self.rng.u32(..8));
            let exists = match data.component_bits() {
                [32, ..] => matches!(number, Uint | Sint | Float),
                [_, 11, _] => number == Float,
                [16, ..] => true,
                _ => number != Float,
            };
            if exists && wanted(data, number) {
                return (data, number);
            }
        }
    }

    /// Loads a formatted buffer's descriptor. Returns what a `tbuffer` instruction says instead.
    fn typed(&mut self, opcode: Opcode, buffer: BufferDescriptor) -> String {
        if opcode.encoding() == Encoding::Mubuf {
            self.load_words(16, &buffer.0);
            return String::new();
        }
        self.load_words(16, &buffer.with_data_format(DataFormat::F8).0);
        let (data, number) = (buffer.data_format().bits(), buffer.number_format().bits());
        format!(" format:{}", data | number << 4)
    }

    fn load_format(&mut self, opcode: Opcode, count: u8) {
        let any = opcode.encoding() == Encoding::Mubuf;
        let (data, number) = self.format(|data, _| any || data.components() >= count.into());
        let stride = self.pick(&[data.bytes(), 16]);
        let mut buffer = BufferDescriptor::typed(self.source_region(), stride, 56, data, number);
        if self.rng.bool() {
            let choices = [
                &[Select::Zero, Select::One],
                &Select::IDENTITY[..data.components() as usize],
            ];
            buffer = buffer.with_dst_sel([(); 4].map(|()| self.pick(&choices.concat())));
        }
        let format = self.typed(opcode, buffer);
        self.masked(2, 0x3f);
        emit!(
            self,
            "{opcode} {}, v2, s[16:19], 0{format} idxen / s_waitcnt 0",
            vgprs(RESULT, count)
        );
        let comparison = match number {
            _ if number.is_integer() || data.component_bits()[0] == 32 => Comparison::Bits,
            NumberFormat::Float => Comparison::Rounded(Type::F32),
            _ => precision::near(Type::F32, 0.5),
        };
        (RESULT..RESULT + count).for_each(|register| self.observe(register, comparison));
    }

    /// Stores values that were loaded in the same format, so that no rounding is in doubt.
    fn store_format(&mut self, opcode: Opcode, count: u8) {
        use NumberFormat::*;
        let (data, number) = self.format(|data, number| {
            data.components() == u32::from(count)
                && !matches!(number, Uscaled | Sscaled | SnormNoZero)
        });
        let tame = self.region("tame", 256, values::tame_word);
        self.load_words(16, &BufferDescriptor::typed(tame, 16, 64, data, number).0);
        self.masked(2, 0x3f);
        self.lines("buffer_load_format_xyzw v[4:7], v2, s[16:19], 0 idxen / s_waitcnt 0");
        if matches!(number, Unorm | Snorm) {
            emit!(
                self,
                "v_mul_f32 v4, {}, v4",
                self.pick(&["-1.0", "2.0", "-4.0"])
            );
        }
        let mut buffer =
            BufferDescriptor::typed(self.own_region(), OWN_BYTES, self.slots(), data, number);
        if data.component_bits() == [data.component_bits()[0]; 4] {
            let mut order = Select::IDENTITY;
            self.rng.shuffle(&mut order);
            buffer = buffer.with_dst_sel(order);
        }
        let format = self.typed(opcode, buffer);
        let offset = data.bytes() * self.rng.u32(..2);
        emit!(
            self,
            "{opcode} {}, v1, s[16:19], 0{format} idxen offset:{offset}",
            vgprs(4, count)
        );
    }

    /// A private array of two dwords, indexed at run time.
    pub fn scratch(&mut self) {
        let buffer = BufferDescriptor::raw(self.region(SCRATCH, 6 * 256, |_| 0), u32::MAX)
            .with_swizzled(true)
            .with_add_tid(true)
            .with_element_size_code(1)
            .with_index_stride_code(3);
        self.load_words(16, &buffer.0);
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
