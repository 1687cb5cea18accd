//! Formatted loads and stores. `tame` is only read, and has no awkward float in any format.

use mersey_gcn::{
    BufferDescriptor, DataFormat, Encoding, NumberFormat, Opcode, Select, Type, UnifiedFormat,
};

use super::buffer::OWN_BYTES;
use super::builder::Builder;
use super::operand::RESULT;
use super::{precision, values, vgprs};
use crate::tolerance::Comparison;

impl Builder {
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
            let has_number = !self.isa.is_rdna() || UnifiedFormat::of(data, number).is_some();
            if exists && has_number && wanted(data, number) {
                return (data, number);
            }
        }
    }

    /// Loads a formatted buffer's descriptor. Returns what a `tbuffer` instruction says instead.
    fn typed(&mut self, opcode: Opcode, buffer: BufferDescriptor) -> String {
        if opcode.encoding() == Encoding::Mubuf {
            self.load_checked_buffer(buffer);
            return String::new();
        }
        let (data, number) = buffer.format();
        let Some(unified) = UnifiedFormat::of(data, number).filter(|_| self.isa.is_rdna()) else {
            self.load_buffer(buffer.with_data_format(DataFormat::F8));
            return format!(" format:{}", data.bits() | number.bits() << 4);
        };
        self.load_checked_buffer(
            buffer
                .with_data_format(DataFormat::F8)
                .with_number_format(NumberFormat::Uint),
        );
        format!(" format:{}", unified.0)
    }

    pub fn load_format(&mut self, opcode: Opcode, count: u8) {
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
        let is_d16 = opcode.signature().d16.is_some();
        let count = count.div_ceil(1 + u8::from(is_d16));
        if is_d16 {
            emit!(self, "v_mov_b32 v{}, v12", RESULT + count - 1);
        }
        emit!(
            self,
            "{opcode} {}, v2, s[16:19], 0{format} idxen / s_waitcnt 0",
            vgprs(RESULT, count)
        );
        let comparison = match number {
            _ if is_d16 && !number.is_integer() => Comparison::Halves(1),
            _ if number.is_integer() || data.component_bits()[0] == 32 => Comparison::Bits,
            NumberFormat::Float => Comparison::Rounded(Type::F32),
            _ => precision::near(Type::F32, 0.5),
        };
        (RESULT..RESULT + count).for_each(|register| self.observe(register, comparison));
    }

    pub fn store_format(&mut self, opcode: Opcode, count: u8) {
        use NumberFormat::*;
        let (data, number) = self.format(|data, number| {
            data.components() == u32::from(count)
                && !matches!(number, Uscaled | Sscaled | SnormNoZero)
        });
        let is_d16 = opcode.signature().d16.is_some();
        match is_d16 {
            true => self.short_values(number),
            false => self.values_of_format(data, number),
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
            vgprs(4, count.div_ceil(1 + u8::from(is_d16)))
        );
    }

    /// Leaves values in `v[4:7]` that were loaded in a format, so that no rounding to it is in doubt.
    fn values_of_format(&mut self, data: DataFormat, number: NumberFormat) {
        use NumberFormat::*;
        let tame = self.region("tame", 256, values::tame_word);
        self.load_buffer(BufferDescriptor::typed(tame, 16, 64, data, number));
        self.masked(2, 0x3f);
        self.lines("buffer_load_format_xyzw v[4:7], v2, s[16:19], 0 idxen / s_waitcnt 0");
        if matches!(number, Unorm | Snorm) {
            emit!(
                self,
                "v_mul_f32 v4, {}, v4",
                self.pick(&["-1.0", "2.0", "-4.0"])
            );
        }
    }

    /// Leaves four 16-bit values in `v[4:5]`. Halves have so few bits that scaling them is exact.
    fn short_values(&mut self, number: NumberFormat) {
        for register in [4, 5] {
            self.masked(
                register,
                if number.is_integer() {
                    0x80ff_80ff
                } else {
                    0x9f00_9f00
                },
            );
            if !number.is_integer() {
                emit!(self, "v_or_b32 v{register}, 0x20002000, v{register}");
            }
        }
    }
}
