//! Loads and stores whose data have 16 bits in a register.

use mersey_gcn::{Half, NumberFormat, Rounding, Type};

use crate::float::Format;
use crate::memory::{Bits, low_bits, sign_extend};
use crate::wave::join;

/// Where the data lie, and what they stand for in memory.
#[derive(Clone, Copy)]
pub(crate) struct D16 {
    pub half: Half,
    pub components: u8,
    pub number: NumberFormat,
}

impl D16 {
    /// Bytes that have no format.
    pub fn raw(half: Half) -> Self {
        Self {
            half,
            components: 1,
            number: NumberFormat::Uint,
        }
    }

    fn shift(self, component: u8) -> u32 {
        16 * (u32::from(component) + u32::from(self.half == Half::High))
    }

    /// What a store takes from its `registers`, with a dword for each component.
    pub fn widen(self, registers: Bits) -> Bits {
        join(self.components, |i| {
            let bits = registers >> self.shift(i) & 0xffff;
            match self.number {
                NumberFormat::Uint => bits as u32,
                NumberFormat::Sint => sign_extend(bits, 16) as u32,
                _ => (Format::plain(Type::F16).read(bits) as f32).to_bits(),
            }
        })
    }

    /// What a load of these `dwords` leaves in registers that held `old`.
    pub fn narrow(self, dwords: Bits, old: Bits) -> Bits {
        let half = Format::plain(Type::F16).with_rounding(Rounding::TowardZero);
        (0..self.components).fold(old, |registers, i| {
            let dword = (dwords >> (32 * i)) as u32;
            let bits = match self.number.is_integer() {
                true => Bits::from(dword as u16),
                false => half.write(f64::from(f32::from_bits(dword))),
            };
            registers & !(low_bits(16) << self.shift(i)) | bits << self.shift(i)
        })
    }
}
